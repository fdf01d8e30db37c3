"""Read the keys of groups or clusters, which may be far more kinds of value than class labels."""

import sys
from typing import Any

import numpy as np

from fastmetrics._inputs.classes import coded
from fastmetrics._inputs.columns import Array, Labels, factorize, read_labels
from fastmetrics._inputs.errors import MISSING, Missing, RowError, bad_row
from fastmetrics._inputs.frames import column_names
from fastmetrics._inputs.options import Data
from fastmetrics._inputs.rows import as_column, is_matrix


def read_keys(data: Data, name: str) -> Labels:
    """One key per row. Several columns give tuples."""
    if names := column_names(data):
        columns = [data[column] for column in names]
    elif isinstance(data, np.ndarray) and data.ndim == 2:
        columns = list(data.T)
    else:
        columns = [data]
    keys = [_read_column(column, name) for column in columns]
    return keys[0] if len(keys) == 1 else _combine([coded(key, name) for key in keys], name)


def _read_column(data: Data, name: str) -> Labels:
    dtype = getattr(data, "dtype", None)
    # As labels, times would lose their zone and categories their order.
    is_special = any(getattr(dtype, mark, None) for mark in ("tz", "time_zone", "ordered"))
    if not is_special:
        try:
            values, classes = read_labels(data, name)
            if not is_matrix(values):
                values = as_column(values, name)
                return factorize(values, name) if values.dtype.kind == "f" else (values, classes)
        except RowError as error:
            if isinstance(error.args[2], Missing):
                raise
    if hasattr(type(data), "factorize"):
        codes, keys = sys.modules["pandas"].factorize(data, sort=True)
    else:
        codes, keys = _by_value(data, name)
    if len(codes) and codes.min() < 0:
        raise bad_row(name, int(codes.argmin()), MISSING)
    return codes, _objects(list(keys))


def _by_value(data: Data, name: str) -> tuple[Array, list[Any]]:
    convert = next((m for m in ("to_pylist", "to_list", "tolist") if hasattr(data, m)), None)
    items = [_hashable(item) for item in (getattr(data, convert)() if convert else data)]
    try:
        keys = sorted(key for key in set(items) if key is not None and key == key)
    except TypeError as error:
        raise ValueError(f"{name} must hold keys that can be sorted, but {error}.") from None
    places = {key: place for place, key in enumerate(keys)}
    return np.array([places.get(item, -1) for item in items], np.intp), keys


def _hashable(item: Any) -> Any:
    fields = item.values() if isinstance(item, dict) else item
    return tuple(fields) if isinstance(item, (dict, list)) else item


def _objects(items: list[Any]) -> Array:
    return np.fromiter(items, object, len(items))


def _combine(columns: list[tuple[Array, Array]], name: str) -> Labels:
    joint = np.zeros(len(columns[0][0]), np.int64)
    for codes, keys in columns:
        joint, found = factorize(joint.astype(np.int64) * len(keys) + codes, name)
    some_row = np.empty(len(found), np.intp)
    some_row[joint] = np.arange(len(joint))
    parts = (keys[codes[some_row]] for codes, keys in columns)
    listed = [list(part) if part.dtype.kind in "mM" else part.tolist() for part in parts]
    return joint, _objects(list(zip(*listed, strict=True)))
