"""Fill a table from a Spark DataFrame, or measure its groups."""

import pickle
from collections.abc import Callable, Iterator
from functools import partial
from inspect import signature
from operator import iadd
from typing import Any

import pyarrow as pa
from pyspark import cloudpickle
from pyspark.ml.functions import vector_to_array
from pyspark.ml.linalg import VectorUDT
from pyspark.sql import functions

from fastmetrics._analysis.groups import GroupMetrics
from fastmetrics._tables.base import AnyTable, check_table
from fastmetrics.integrations._partitions import (
    Columns,
    Part,
    by_group_in_partitions,
    documented,
    read_columns,
)

__all__ = ["accumulate", "by_group"]

_Work = Callable[[Iterator[Any]], Iterator[Any]]  # from a partition's Arrow batches to its results


@documented
def accumulate(
    table: AnyTable,
    frame: Any,
    y_true: Columns,
    y_pred: Columns | None = None,
    y_score: Columns | None = None,
    *,
    sample_weight: str | None = None,
) -> AnyTable:
    """Add the rows of a Spark DataFrame to a copy of a table.

    Each partition fills a table, the executors merge those as a tree, and only the last few reach
    the driver. The job runs at once. A column of arrays or of MLlib vectors is read as a matrix.

    Parameters
    ----------
    table : ConfusionMatrix, ThresholdCurve or Report
        The table whose options are used. It does not change, and its rows count once.
    frame : pyspark.sql.DataFrame
        The rows.
    {columns}

    Returns
    -------
    ConfusionMatrix, ThresholdCurve or Report
        A new table with the rows of both `table` and `frame`.

    Examples
    --------
    >>> from pyspark.sql import SparkSession
    >>> import fastmetrics as fm
    >>> spark = SparkSession.builder.getOrCreate()
    >>> frame = spark.createDataFrame([(0, 0.2), (1, 0.4), (0, 0.6), (1, 0.8)], ["label", "score"])
    >>> curve = fm.integrations.spark.accumulate(
    ...     fm.ThresholdCurve(), frame, y_true="label", y_score="score"
    ... )
    >>> curve.roc_auc()
    0.75
    """
    check_table(table)
    rows = _select(
        frame, y_true=y_true, y_pred=y_pred, y_score=y_score, sample_weight=sample_weight
    )
    empty: Any = table.empty_copy()
    signature(empty.update).bind(**dict.fromkeys(rows.columns))  # a curve takes no y_pred
    tables = _run(partial(_fill, empty), rows).rdd.map(_load)
    merged: AnyTable = tables.treeReduce(iadd) if tables.getNumPartitions() else empty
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
    """Measure each group of a Spark DataFrame, as `fastmetrics.by_group` does in memory.

    The frame is read twice, and shuffled once on the key. Each partition of the shuffle must fit in
    an executor's memory, and the result in the driver's.

    Parameters
    ----------
    frame : pyspark.sql.DataFrame
        The rows.
    {columns}
    {group_options}

    Returns
    -------
    GroupMetrics
        The metrics of each group, in the order of the keys.

    Examples
    --------
    >>> from pyspark.sql import SparkSession
    >>> import fastmetrics as fm
    >>> spark = SparkSession.builder.getOrCreate()
    >>> rows = [("a", 0, 0), ("b", 1, 0), ("a", 1, 1), ("b", 0, 0)]
    >>> frame = spark.createDataFrame(rows, ["shop", "label", "answer"])
    >>> fm.integrations.spark.by_group(frame, "label", "answer", groups="shop")["accuracy"]
    array([1. , 0.5])
    """
    outputs = {"y_pred": y_pred, "y_score": y_score, "sample_weight": sample_weight}
    rows = _select(frame, y_true=y_true, groups=groups, **outputs)

    def map_parts(function: Callable[[Part], Any], shuffle: bool) -> list[Any]:
        parts = rows.repartition("groups") if shuffle else rows
        return [_load(row) for row in _run(partial(_on_whole, function), parts).collect()]

    return by_group_in_partitions(map_parts, options)


def _select(frame: Any, **given: Any) -> Any:
    """A frame with a column for each argument, and a struct where it names several."""
    if not hasattr(type(frame), "mapInArrow"):
        raise TypeError(f"frame must be a Spark DataFrame, not {type(frame).__name__}.")

    def column(name: str) -> Any:
        found = frame["`" + name.replace("`", "``") + "`"]  # a bare dot would mean a field
        is_vector = isinstance(frame.schema[name].dataType, VectorUDT)
        return (vector_to_array(found) if is_vector else found).alias(name)

    def one_or_struct(names: Columns) -> Any:
        return column(names) if isinstance(names, str) else functions.struct(*map(column, names))

    columns = read_columns(frame.columns, **given)
    return frame.select(*(one_or_struct(names).alias(key) for key, names in columns.items()))


def _fill(empty: Any, batches: Iterator[Any]) -> Iterator[Any]:
    table = empty.empty_copy()
    for batch in batches:
        table.update(**dict(zip(batch.column_names, batch.columns, strict=True)))
    yield table


def _on_whole(function: Callable[[Part], Any], batches: Iterator[Any]) -> Iterator[Any]:
    if filled := [batch for batch in batches if len(batch)]:
        yield function(pa.Table.from_batches(filled))


def _run(work: _Work, rows: Any) -> Any:
    """A frame with a row for each result, for `_load`."""

    def store(batches: Iterator[Any]) -> Iterator[Any]:
        for result in work(batches):
            yield pa.record_batch({"result": [cloudpickle.dumps(result)]})

    return rows.mapInArrow(store, "result binary")


def _load(row: Any) -> Any:
    return pickle.loads(row.result)
