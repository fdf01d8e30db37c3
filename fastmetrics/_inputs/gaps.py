"""Read the truth once, with its declared order and the missing values that are to be ignored."""

from typing import Any

import numpy as np

from fastmetrics._inputs.classes import Column
from fastmetrics._inputs.columns import Array, is_sparse, read_labels, read_once, repeatable
from fastmetrics._inputs.errors import Missing, RowError
from fastmetrics._inputs.frames import column_names, declared_order
from fastmetrics._inputs.objects import is_missing
from fastmetrics._inputs.options import Data

# How a series of pandas, polars or Arrow finds and drops its missing values.
_SERIES_METHODS = [("isna", "dropna"), ("is_null", "drop_nulls"), ("is_null", "drop_null")]


def read_truth(data: Data, takes_gaps: bool) -> Any:
    truth = _read_with_gaps(data, "y_true") if takes_gaps else read_once(data, "y_true")
    if truth is not data:
        truth.declared_order = declared_order(data)
    return truth


def _read_with_gaps(data: Data, name: str) -> Any:
    """Return what reads as `data` does, but with NaN or a mask of `gaps` where it has no value."""
    if is_sparse(data) or isinstance(data, Column):
        return data
    data = repeatable(data)
    try:
        return Column.of(read_labels(data, name))
    except RowError as error:
        if not isinstance(error.args[2], Missing):
            raise
    gaps, rest = _split(data)
    found, classes = read_labels(rest, name)
    values = np.zeros(gaps.shape + found.shape[1:], found.dtype)
    values[~gaps] = found
    gaps = np.broadcast_to(gaps.reshape(gaps.shape + (1,) * (found.ndim - 1)), values.shape)
    return Column.of((values, classes), column_names(data), gaps)


def _split(data: Data) -> tuple[Array, Data]:
    """Return the mask of the missing values, and the others."""
    if isinstance(data, np.ma.MaskedArray):
        return np.ma.getmaskarray(data), data.compressed()
    for find, drop in () if column_names(data) else _SERIES_METHODS:
        if hasattr(data, find) and hasattr(data, drop):
            return np.asarray(getattr(data, find)()), getattr(data, drop)()
    cells = np.asarray(data, object)
    gaps = np.fromiter(map(is_missing, cells.flat), bool, cells.size).reshape(cells.shape)
    return gaps, cells[~gaps]
