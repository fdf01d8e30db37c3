"""The names that a data frame gives its rows and columns."""

from typing import Any

import numpy as np

from fastmetrics._inputs.columns import Array, read_numbers, union_classes
from fastmetrics._inputs.options import Data, read_classes


def column_names(data: Data) -> list[Any]:
    """The names of a pandas, polars or Arrow table's columns; none for anything else."""
    for attribute in ("column_names", "columns"):  # an Arrow table's `columns` are the data
        if hasattr(type(data), attribute):
            return list(getattr(data, attribute))
    return []


def order_by_name(names: list[Any], classes: Array) -> list[int] | None:
    """Each class's place among names that are just the classes in another order, else None."""
    places = {str(name): place for place, name in enumerate(names)}
    order = [places.get(str(label), -1) for label in classes.tolist()] if names else []
    plain = list(range(len(names)))
    return order if order != plain and sorted(order) == plain else None


def match_columns(data: Data, labels: Array | None, name: str) -> Data:
    """Put a frame's columns in the order of `labels`, else 0..k-1, if they are named after them."""
    names = column_names(data)
    if not names:
        return data
    order = order_by_name(names, np.arange(len(names)) if labels is None else labels)
    return data if order is None else read_numbers(data, name)[:, order]


def read_cross_table(counts: Data, labels: Array | None) -> tuple[Array, Array | None]:
    """Return a matrix and, from a pandas frame that names both its axes, the classes.

    `pd.crosstab` leaves out a class on the side where it never occurs, so the axes may differ.
    """
    values, columns = read_numbers(counts, "counts"), column_names(counts)
    if not columns or not hasattr(counts, "index") or type(counts.index).__name__ == "RangeIndex":
        return values, None
    sides = read_classes(counts.index, "counts.index"), read_classes(columns, "counts.columns")
    classes = sides[0]
    if sides[0].tolist() != sides[1].tolist():
        classes, down, across = union_classes(*sides, ("counts.index", "counts.columns"))
        aligned = np.zeros((len(classes), len(classes)), values.dtype)
        aligned[np.ix_(down, across)] = values
        values = aligned
    order = None if labels is None else order_by_name(classes.tolist(), labels)
    return values if order is None else values[np.ix_(order, order)], classes
