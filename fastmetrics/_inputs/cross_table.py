"""Read counts that come with the names of their rows and columns."""

from typing import Any

import numpy as np

from fastmetrics._inputs.columns import Array, read_numbers, read_once
from fastmetrics._inputs.frames import are_default, column_names, find_columns, value_of
from fastmetrics._inputs.options import Data, read_classes, show_classes


def read_cross_table(counts: Data, labels: Array | None) -> tuple[Array, Array | None]:
    """Return a matrix and its classes: `labels`, else those that a pandas frame names."""
    index = list(counts.index) if column_names(counts) and hasattr(counts, "index") else []
    counts = read_once(counts, "counts", as_labels=False)
    values, columns = read_numbers(counts, "counts"), column_names(counts)
    is_named = bool(index) and not are_default(index)
    if columns and not is_named:
        if are_default(columns):
            return values, labels
        # Unnamed rows are numbered if the columns are, and else in the columns' order.
        is_numbered = are_default(sorted(map(str, columns), key=lambda text: (len(text), text)))
        if not is_numbered and labels is None:
            return values, None
        index = index if is_numbered and index else columns
    if not columns or values.shape != (len(index), len(columns)):
        return values, labels
    _refuse_margins(values, index, columns)
    # A file turns the header into text, but not the first column.
    by_value = {} if isinstance(index[0], str) else {value_of(label): label for label in index}
    columns = [
        by_value.get(value_of(name), value_of(name)) if by_value and isinstance(name, str) else name
        for name in columns
    ]
    down, across = read_classes(index, "counts.index"), read_classes(columns, "counts.columns")
    # `pd.crosstab` leaves out a class on the side where it never occurs, so the axes may differ.
    classes = down if index == columns else _union(index, columns)
    places = _find_places(classes.tolist(), labels)
    size = len(classes if labels is None or places is None else labels)
    place_of = dict(zip(classes.tolist(), places or range(size), strict=True))
    aligned = np.zeros((size, size), values.dtype)
    aligned[np.ix_(*([place_of[label] for label in side.tolist()] for side in (down, across)))] = (
        values
    )
    return aligned, classes if labels is None else labels


def _union(index: list[Any], columns: list[Any]) -> Array:
    return np.sort(read_classes(list(dict.fromkeys(index + columns)), "The two axes of counts"))


def _find_places(classes: list[Any], labels: Array | None) -> list[int] | None:
    """Each class's place in `labels`, or None if those are new names for the classes."""
    if labels is None:
        return None
    if (order := find_columns(classes, labels.tolist(), "counts")) is not None:
        return np.argsort(order).tolist()  # type: ignore[no-any-return]
    places = {value_of(label): place for place, label in enumerate(labels.tolist())}
    found = [places.get(value_of(label), -1) for label in classes]
    return found if min(found) >= 0 else None


def _refuse_margins(values: Array, index: list[Any], columns: list[Any]) -> None:
    def has_totals(table: Array) -> bool:
        return len(table) > 1 and bool(np.allclose(table[:-1].sum(axis=0), table[-1]))

    last = index[-1], columns[-1]
    sums = has_totals(values), has_totals(values.T)
    is_usual = [str(name).casefold() in ("all", "total") for name in last]
    is_proven = (
        all(sums) and isinstance(last[0], str) and last[0] == last[1] and max(values.shape) > 2
    )
    if is_proven or is_usual[0] != is_usual[1] or (all(is_usual) and all(sums)):
        name = last[1] if is_usual[1] else last[0]
        raise ValueError(
            f"counts has margins, the totals called {name!r}, which are no class. Drop them, or "
            f"make the cross table with margins=False. Its rows are {show_classes(index)}."
        )
