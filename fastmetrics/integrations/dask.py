"""Fill a table from Dask arrays, series and frames, or measure the groups of a frame."""

import warnings
from collections.abc import Callable
from functools import partial
from inspect import signature
from typing import Any

import dask
import dask.array as da
import numpy as np
import pyarrow as pa

from fastmetrics._analysis.groups import GroupMetrics
from fastmetrics._inputs.columns import Array
from fastmetrics._inputs.errors import bad_option
from fastmetrics._inputs.options import Data
from fastmetrics._inputs.rows import check_rows
from fastmetrics._tables.base import AnyTable, check_table
from fastmetrics.integrations._partitions import (
    Columns,
    Part,
    by_group_in_partitions,
    documented,
    read_columns,
)

__all__ = ["accumulate", "by_group"]

_NO_TABLES = np.empty(0, object)
_TABLES_PER_MERGE = 8


def accumulate(table: AnyTable, y_true: Data, *args: Data, **kwargs: Any) -> AnyTable:
    """Add the rows of Dask arrays, series or frames to a copy of a table.

    Each partition fills a table, the workers merge those as a tree, and only the last reaches the
    client. The data is computed at once. Rows lie along the first axis and are matched by position,
    so series with equally many partitions must be partitioned alike, as a frame's columns are.

    Parameters
    ----------
    table : ConfusionMatrix, ThresholdCurve or Report
        The table whose options are used. It does not change, and its rows count once.
    y_true : Dask array, series or frame
        The true classes.
    *args, **kwargs
        The other arguments of the table's `update`, such as `y_score` and `sample_weight`.

    Returns
    -------
    ConfusionMatrix, ThresholdCurve or Report
        A new table with the rows of both `table` and the data.

    Examples
    --------
    >>> import dask.array as da
    >>> import fastmetrics as fm
    >>> y, score = da.from_array([0, 1, 0, 1], 2), da.from_array([0.2, 0.4, 0.6, 0.8], 2)
    >>> fm.integrations.dask.accumulate(fm.ThresholdCurve(), y, score).roc_auc()
    0.75
    """
    check_table(table)
    empty: Any = table.empty_copy()
    given = signature(empty.update).bind(y_true, *args, **kwargs).arguments
    options = {"class_axis": given.pop("class_axis")} if "class_axis" in given else {}
    data = {name: value for name, value in given.items() if value is not None or name == "y_true"}
    fill, (first, *others) = partial(_fill, empty, list(data), options), data.values()
    # Tuning joins partitions, differently in each dataset, so their rows would no longer line up.
    with dask.config.set({"optimization.tune.active": False}):
        if all(_is_frame(part) and part.npartitions == first.npartitions for part in data.values()):
            # As one expression, the columns are read once and cannot come out in different orders.
            tables = first.map_partitions(fill, *others, meta=_NO_TABLES, enforce_metadata=False)
        else:
            tables = _map_rows(fill, data, options.get("class_axis", 1))
    # The sum of an object array is taken with +, which merges tables.
    merged: AnyTable = tables.sum(keepdims=True, split_every=_TABLES_PER_MERGE).compute()[0]
    return table + merged


@documented
def by_group(
    frame: Any,
    y_true: Columns,
    y_pred: Columns | None = None,
    y_score: Columns | None = None,
    *,
    groups: Columns,
    sample_weight: str | None = None,
    **options: Any,
) -> GroupMetrics:
    """Measure each group of a Dask DataFrame, as `fastmetrics.by_group` does in memory.

    The frame is read twice, and shuffled once on the key. Each partition of the shuffle must fit in
    a worker's memory, and the result in the client's.

    Parameters
    ----------
    frame : dask.dataframe.DataFrame
        The rows.
    {columns}
    {group_options}

    Returns
    -------
    GroupMetrics
        The metrics of each group, in the order of the keys.

    Examples
    --------
    >>> import dask.dataframe as dd
    >>> import fastmetrics as fm
    >>> columns = {"shop": ["a", "b", "a", "b"], "label": [0, 1, 1, 0], "answer": [0, 0, 1, 0]}
    >>> frame = dd.from_dict(columns, npartitions=2)
    >>> fm.integrations.dask.by_group(frame, "label", "answer", groups="shop")["accuracy"]
    array([1. , 0.5])
    """
    if not (_is_frame(frame) and frame.ndim == 2):
        raise TypeError(f"frame must be a Dask DataFrame, not {type(frame).__name__}.")
    outputs = {"y_pred": y_pred, "y_score": y_score, "sample_weight": sample_weight}
    columns = read_columns(list(frame.columns), y_true=y_true, groups=groups, **outputs)
    rows = frame[list(dict.fromkeys(np.hstack(list(columns.values())).tolist()))]

    def map_parts(function: Callable[[Part], Any], shuffle: bool) -> list[Any]:
        parts = rows.shuffle(on=columns["groups"], ignore_index=True) if shuffle else rows
        results = parts.map_partitions(
            partial(_on_arrow, function, columns), meta=_NO_TABLES, enforce_metadata=False
        )
        return list(results.compute())

    return by_group_in_partitions(map_parts, options)


def _on_arrow(function: Callable[[Part], Any], columns: dict[str, Columns], part: Any) -> Array:
    def read(names: Columns) -> Any:
        return table[names] if isinstance(names, str) else table.select(names).to_struct_array()

    results = np.empty(min(len(part), 1), object)
    if len(part):
        table = pa.Table.from_pandas(part, preserve_index=False)
        results[0] = function(pa.table({key: read(names) for key, names in columns.items()}))
    return results


def _is_frame(data: Data) -> bool:
    return hasattr(data, "to_dask_array")


def _fill(empty: Any, names: list[str], options: dict[str, Any], *parts: Data) -> Array:
    tables = np.empty(1, object)
    tables[0] = table = empty.empty_copy()
    try:
        table.update(**dict(zip(names, parts, strict=True)), **options)
    except ValueError as error:
        error.add_note("The rows and shapes are those of one Dask partition.")
        raise
    return tables


def _align_rows(data: dict[str, Data]) -> list[Any]:
    """Return Dask arrays whose chunks hold the same rows."""
    with warnings.catch_warnings():  # object arrays lose nothing that a table reads
        warnings.filterwarnings("ignore", ".*converting pandas extension dtypes")
        arrays = [
            part.to_dask_array().compute_chunk_sizes() if _is_frame(part) else da.asarray(part)
            for part in data.values()
        ]
    if all(np.isnan(a.shape[0]) and a.numblocks[0] == arrays[0].numblocks[0] for a in arrays):
        return arrays  # as after one filter; if they do differ, a partition's update says so
    arrays = [a.copy().compute_chunk_sizes() if np.isnan(a.shape[0]) else a for a in arrays]
    for name, array in zip(data, arrays, strict=True):
        if len(array) != len(arrays[0]):
            check_rows(len(arrays[0]), len(array), ("y_true", name))
    finest = max((array.chunks[0] for array in arrays), key=len)
    return [array.rechunk({0: finest}) for array in arrays]


def _map_rows(fill: Any, data: dict[str, Data], class_axis: int) -> Any:
    for name, part in data.items():
        if not np.ndim(part):
            raise bad_option(name, part, "an array, a series or a frame")
        if np.ndim(part) > 1 and class_axis in (0, -np.ndim(part)):
            raise ValueError(f"{name} must have its rows, not its classes, along the first axis.")
    operands: list[Any] = []
    for name, array in zip(data, _align_rows(data), strict=True):
        # Dask joins the chunks along every axis that the result lacks.
        operands += [array, ("rows", *(f"{name}{axis}" for axis in range(1, array.ndim)))]
    options = {"concatenate": True, "align_arrays": False, "adjust_chunks": {"rows": 1}}
    return da.blockwise(fill, ("rows",), *operands, meta=_NO_TABLES, **options)
