"""Read the keys of groups or clusters, which may be far more kinds of value than class labels."""

import sys
from typing import Any

import numpy as np

from fastmetrics._inputs.classes import coded
from fastmetrics._inputs.columns import Array, Column, Labels, factorize, read_labels, repeatable
from fastmetrics._inputs.errors import MISSING, Missing, RowError, bad_row
from fastmetrics._inputs.frames import column_names, declared_order
from fastmetrics._inputs.options import Data, locate
from fastmetrics._inputs.rows import as_column, check_rows, is_matrix


def read_keys(data: Data, name: str, rows: int) -> Column:
    """One key per row, with the names of its columns if all have one. Several give tuples."""
    data = repeatable(data)
    if names := column_names(data):
        for twice in (n for n in names if names.count(n) > 1):
            raise ValueError(f"{name} has two columns called {twice!r}; rename one.")
        columns = [data[column] for column in names]
    else:
        columns = _split(data, rows)
        names = list(getattr(data, "names", ())) or [getattr(c, "name", None) for c in columns]
    keys = [_read_column(column, name) for column in columns]
    for values, _ in keys[1:]:
        check_rows(len(keys[0][0]), len(values), (f"The first column of {name}", "another"))
    joint = keys[0] if len(keys) == 1 else _combine([coded(key, name) for key in keys], name)
    is_named = all(names) and len(set(names)) == len(names)
    return Column.of((joint[0], joint[1]), names if is_named else ())


def _split(data: Data, rows: int) -> list[Data]:
    """The columns of a matrix or of a list of series. Any other list has a key per row."""
    if isinstance(data, np.ndarray) and data.ndim == 2:
        return list(data.T)
    if isinstance(data, (list, tuple)) and data and hasattr(data[0], "__len__"):
        is_series = hasattr(data[0], "__array__") and not isinstance(data[0], np.ndarray | str)
        if is_series or (not isinstance(data[0], str) and len(data[0]) == rows != len(data)):
            return list(data)
    return [data]


def _read_column(data: Data, name: str) -> Labels:
    dtype, order = getattr(data, "dtype", getattr(data, "type", None)), declared_order(data)
    has_zone = any(getattr(dtype, mark, None) for mark in ("tz", "time_zone"))
    # As labels, times would lose their zone and categories their order.
    if order is None and not has_zone:
        try:
            values, classes = read_labels(data, name)
            if not is_matrix(values):
                values = as_column(values, name)
                return factorize(values, name) if values.dtype.kind == "f" else (values, classes)
        except RowError as error:
            if isinstance(error.args[2], Missing):
                raise
    if hasattr(type(data), "factorize"):
        try:
            codes, keys = sys.modules["pandas"].factorize(data, sort=True)
        except TypeError:  # such as dicts, which it cannot hash
            codes, keys = _by_value(data, name)
    elif has_zone:
        codes, times = coded(read_labels(data, name), name)
        rows = some_rows(codes, len(times))
        keys = _as_list(data.take(rows) if hasattr(data, "to_pylist") else data[rows])
    elif order is not None:
        values, classes = coded(read_labels(data, name), name)
        codes, keys = locate(classes, _objects(order), (name, "its categories"))[values], order
    else:
        codes, keys = _by_value(data, name)
    if len(codes) and codes.min() < 0:
        raise bad_row(name, int(codes.argmin()), MISSING)
    return codes, _objects(list(keys))


def _as_list(data: Data) -> list[Any]:
    convert = next((m for m in ("to_pylist", "to_list", "tolist") if hasattr(data, m)), None)
    return list(getattr(data, convert)() if convert else data)


def some_rows(codes: Array, count: int) -> Array:
    """A row for each of the codes below `count`. One that no row has gets any."""
    rows = np.zeros(count, np.intp)
    rows[codes] = np.arange(len(codes))
    return rows


def _by_value(data: Data, name: str) -> tuple[Array, list[Any]]:
    items = [_hashable(item) for item in _as_list(data)]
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
    examples = some_rows(joint, len(found))
    parts = (keys[codes[examples]] for codes, keys in columns)
    listed = [list(part) if part.dtype.kind in "mM" else part.tolist() for part in parts]
    return joint, _objects(list(zip(*listed, strict=True)))
