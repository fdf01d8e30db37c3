"""Read the truth once, with its declared order, and the missing values of rows that are ignored."""

from collections.abc import Callable
from typing import Any

import numpy as np

from fastmetrics._inputs.classes import Column
from fastmetrics._inputs.columns import (
    Array,
    Labels,
    is_sparse,
    read_labels,
    read_named,
    read_once,
    repeatable,
)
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
    gaps, (found, classes) = _read_others(data, name, read_labels)
    values = np.zeros(gaps.shape + found.shape[1:], found.dtype)
    values[~gaps] = found
    gaps = np.broadcast_to(gaps.reshape(gaps.shape + (1,) * (found.ndim - 1)), values.shape)
    return Column.of((values, classes), column_names(data), gaps)


def read_padded(data: Data, name: str, as_labels: bool) -> Labels:
    """Read predictions, scores or weights, with NaN for a missing number.

    That is refused later, but only in a row that is not ignored.
    """
    data, read = repeatable(data), read_labels if as_labels else read_named
    try:
        return read(data, name)
    except RowError as error:
        if not isinstance(error.args[2], Missing):
            raise
        gaps, (found, classes) = _read_others(data, name, read)
        if classes is not None or (found.dtype.kind in "iu" and (abs(found) > 2**53).any()):
            raise
    values = np.full(gaps.shape + found.shape[1:], np.nan, np.result_type(found, np.float16))
    values[~gaps] = found
    return Column.of((values, None), column_names(data))


def read_beside(data: Data, name: str, as_labels: bool, ignores_rows: bool) -> Any:
    """`read_once` for what goes with the truth."""
    if not ignores_rows or data is None or type(data) is Column or is_sparse(data):
        return read_once(data, name, as_labels)
    return Column.of(read_padded(data, name, as_labels))


def _read_others(
    data: Data, name: str, read: Callable[[Data, str], Labels]
) -> tuple[Array, Labels]:
    """Return the mask of the missing values, and the others as they are read."""
    gaps, rest = _split(data)
    try:
        return gaps, read(rest, name)
    except RowError as error:
        _, place, cause = error.args
        error.args = name, int(np.argwhere(~gaps)[place, 0]), cause
        raise


def _split(data: Data) -> tuple[Array, Data]:
    """Return the mask of the missing values, and the others."""
    if isinstance(data, np.ma.MaskedArray):
        return np.ma.getmaskarray(data), data.compressed()
    for find, drop in () if column_names(data) else _SERIES_METHODS:
        if hasattr(data, find) and hasattr(data, drop):
            gaps, rest = np.asarray(getattr(data, find)()), getattr(data, drop)()
            if len(rest) < len(gaps):  # else they lie deeper, in lists or in an Arrow dictionary
                return gaps, rest
    cells = np.asarray(data, object)
    gaps = np.fromiter(map(is_missing, cells.flat), bool, cells.size).reshape(cells.shape)
    return gaps, cells[~gaps]
