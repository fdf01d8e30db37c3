"""Batches of a ConfusionMatrix that wait on a GPU, so that `update` need not wait for it.

A small batch waits as its labels and best classes, and is later checked and counted by the same
code as any other. A large one is counted on the device, and waits as its counts.
"""

import math
from dataclasses import replace
from functools import lru_cache
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np

from fastmetrics._engine import device
from fastmetrics._engine.device import Columns
from fastmetrics._engine.losses import top_classes
from fastmetrics._inputs.batches import Arguments, read_batch, read_multilabel_batch
from fastmetrics._inputs.columns import Array, label_values, read_labels, read_numbers
from fastmetrics._inputs.errors import RowError, bad_row
from fastmetrics._inputs.options import Data, show_classes
from fastmetrics._inputs.rows import changed_input, check_columns, check_weight_total
from fastmetrics._metrics.of_counts import COUNTS
from fastmetrics._predictions.predictions import Predictions
from fastmetrics._predictions.task import Task
from fastmetrics._sums.square import SquareCells
from fastmetrics._tables.base import State, Table

MOST_BATCHES = 256
MOST_BYTES = 64 << 20
MANY_ROWS = 1 << 15  # from here, copying rows to the host costs more than a dozen kernel launches
_ARGUMENTS = ("y_true", "y_pred", "y_score", "sample_weight")


class Waiting(NamedTuple):
    number: int
    rows: int
    score_columns: int
    columns: Columns

    def form(self) -> tuple[Any, ...]:
        """What batches must share to be joined."""
        parts = [(n, c.dtype, c.device, c.shape[1:]) for n, c in self.columns.items()]
        return self.score_columns, parts


@lru_cache(1024)
def _count_rows(
    shapes: tuple[Any, ...], axes: tuple[Any, ...], multilabel: bool
) -> tuple[int, int]:
    """Return the rows and the class axis, by reading stand-ins. 0 rows leave it to the host."""
    stand_ins = [None if shape is None else np.broadcast_to(False, shape) for shape in shapes]
    y_true, y_pred, y_score, weights = stand_ins
    read = read_multilabel_batch if multilabel else read_batch
    batch = read(Arguments(y_true, y_pred, y_score, weights, *axes))
    if batch.scores is not None and (multilabel or batch.scores.ndim == 1):
        return 0, 1
    return len(batch.truth[0]), next(a for a in (batch.class_axis, axes[0], 1) if a is not None)


def _read(name: str, data: Data) -> Any:
    if device.can_wait(data) and data.ndim:
        return data.detach() if data.requires_grad else data
    if name in ("y_score", "sample_weight"):
        return read_numbers(data, name)
    return label_values(read_labels(data, name))


def _flatten(name: str, column: Any, rows: int, label_axis: int | None) -> Any:
    is_array = isinstance(column, np.ndarray)
    if label_axis is not None and name != "sample_weight":
        column = np.moveaxis(column, label_axis, -1) if is_array else column.movedim(label_axis, -1)
        return column.reshape(rows, -1)
    if column.ndim != 1:
        column = column.reshape(-1)
    items = column.shape[0]
    if items == rows:
        return column
    if is_array:  # one weight per image or sequence
        return column.repeat(rows // items)
    return column[:, None].expand(items, rows // items).reshape(-1)


class DeviceQueue:
    """The queue in front of a table's cells. The caller holds the table's lock."""

    def __init__(self, task: Task) -> None:
        self.batches: list[Waiting] = []
        self._task = task
        self._offered = self._bytes = 0
        self._faults: dict[int, ValueError] = {}

    def offer(self, given: Arguments, table: Table) -> bool:
        """Take the arguments of an update, or return False to have them read on the host."""
        number, self._offered = self._offered, self._offered + 1
        prediction, class_axis = (
            given.y_score if given.y_pred is None else given.y_pred,
            given.class_axis,
        )
        if not (device.can_wait(prediction) and isinstance(class_axis, int | np.integer | None)):
            return False
        device.refuse_graph_capture(prediction)
        columns = {
            name: _read(name, data)
            for name, data in zip(_ARGUMENTS, given, strict=False)
            if data is not None or name == "y_true"
        }
        shapes = tuple([columns[name].shape if name in columns else None for name in _ARGUMENTS])
        rows, class_axis = _count_rows(shapes, given[4:6], self._task.multilabel)
        if not rows:
            return False
        batch = self._reduce(number, rows, columns, int(class_axis))
        self.batches.append(batch)
        if rows > len(columns["y_true"]) and not self._task.multilabel:
            table._state = table._state._replace(has_cells=True)
        table._class_axis = class_axis if len(shapes[2] or ()) > 2 else table._class_axis
        self._bytes += sum([column.nbytes for column in batch.columns.values()])
        if len(self.batches) >= MOST_BATCHES or self._bytes >= MOST_BYTES:
            self.flush(table)
        return True

    def _reduce(self, number: int, rows: int, columns: Columns, class_axis: int) -> Waiting:
        score_columns, borrowed = 0, [name for name in columns if name != "y_score"]
        if "y_score" in columns:
            score_columns = columns["y_score"].shape[class_axis]
            check_columns(score_columns, self._task.labels)
            columns["y_score"], columns["top"] = columns["y_score"].max(class_axis)
        label_axis = class_axis if self._task.multilabel else None
        columns = {name: _flatten(name, c, rows, label_axis) for name, c in columns.items()}
        if rows >= MANY_ROWS and self._can_count(columns, rows, score_columns):
            classes = self._classes(score_columns)
            columns = device.count(columns, classes, self._task.ignore_label)
        else:
            for name in borrowed:  # the caller may refill these buffers
                column = columns[name]
                columns[name] = column.copy() if isinstance(column, np.ndarray) else column.clone()
        return Waiting(number, rows, score_columns, columns)

    def _classes(self, score_columns: int) -> Array:
        labels = self._task.column_labels(score_columns)
        return labels if score_columns else self._task.with_ignored(labels)

    def _can_count(self, columns: Columns, rows: int, score_columns: int) -> bool:
        """Whether the classes are known, exact on the device, and few enough to save memory."""
        classes, ignore_label = (
            self._task.column_labels(score_columns),
            self._task.ignore_label or 0,
        )
        return (
            not self._task.multilabel
            and 0 < len(classes) <= math.isqrt(2 * rows)
            and classes.dtype.kind in "biuf"
            and isinstance(ignore_label, int)
            and max(abs(ignore_label), int(classes.max()), -int(classes.min())) < 2**53
            and not any(isinstance(column, np.ndarray) for column in columns.values())
            and len({column.device for column in columns.values()}) == 1
        )

    def flush(self, table: Table) -> None:
        """Add every good batch to the table, and then raise once if there were bad ones."""
        for group in [list(group) for _, group in groupby(self.batches, Waiting.form)]:
            fetched = device.fetch([batch.columns for batch in group])
            columns = {name: _to_array(name, column) for name, column in fetched.items()}
            scratch = table.empty_copy()
            scratch._state = table._state
            self._add_group(scratch, group, columns)
            # In one step, so that a failed copy or Ctrl-C loses nothing and repeats nothing.
            table._state, self.batches = scratch._state, self.batches[len(group) :]
        faults, self._faults, self._bytes = self._faults, {}, 0
        if faults:
            number, error = next(iter(faults.items()))
            others = f" Also bad and left out: {show_classes(list(faults)[1:])}."
            others = others if len(faults) > 1 else ""
            raise ValueError(
                f"Batch {number} from the device (counting from 0) was left out: {error}"
                f"{others} The table holds every other batch, up to the latest."
            ) from error

    def _add_group(self, table: Table, group: list[Waiting], columns: dict[str, Array]) -> None:
        is_counted, start = "counts" in columns, 0
        if not is_counted:
            try:
                return self._add_rows(table, group[0], columns)
            except ValueError:
                pass  # nothing was added, so find the bad batches one by one
        for batch in group:
            stop = start + (1 if is_counted else batch.rows)
            part, start = {name: column[start:stop] for name, column in columns.items()}, stop
            try:
                (self._add_counts if is_counted else self._add_rows)(table, batch, part)
            except ValueError as error:
                self._faults[batch.number] = error

    def _add_rows(self, table: Table, waiting: Waiting, columns: dict[str, Array]) -> None:
        task, y_pred = self._task, columns.get("y_pred")
        if waiting.score_columns:
            task = replace(task, labels=task.column_labels(waiting.score_columns))
            y_pred = task.column_labels(0)[columns["top"]]
        rows = Predictions(
            task, Arguments(columns["y_true"], y_pred, None, columns.get("sample_weight"))
        )
        if "y_score" in columns and rows.size:
            with rows:  # refuse a best score that is not finite
                top_classes(rows.keep(columns["y_score"])[:, None])
        table._add(rows)

    def _add_counts(self, table: Table, waiting: Waiting, columns: dict[str, Array]) -> None:
        if not columns["good"][0]:
            try:  # the bad row alone, to have the error worded as on the host
                self._add_rows(table, waiting, {**columns, "top": np.zeros(1, np.int64)})
            except RowError as error:
                name, _, cause = error.args
                raise bad_row(name, int(columns["row"][0]), cause) from None
            raise changed_input()
        counts, ignored = columns["counts"][0, :-1], columns["counts"][0, -1]
        if ignored < waiting.rows:
            with np.errstate(over="ignore"):
                check_weight_total(counts.sum(), allow_zero=True)
            classes = self._classes(waiting.score_columns)

            def as_sums(name: str) -> dict[str, Any]:
                cells = columns[name][0, :-1].reshape(len(classes), -1).copy()
                return {COUNTS: SquareCells.of_matrix(cells, classes)}

            is_sampled = "squares" in columns and self._task.weight_type == "sampling"
            is_listed = waiting.score_columns > 0 and self._task.ignore_label in classes.tolist()
            found = State(
                as_sums("counts"),
                has_fractions=not is_sampled and bool(columns.get("has_fractions", False)),
                lists_ignored=is_listed,
                squares=as_sums("squares") if is_sampled else {},
            )
            table._add_state(found)


def _to_array(name: str, column: Any) -> Array:
    return column if isinstance(column, np.ndarray) else read_numbers(column, name)
