"""How a batch waits on a GPU as rows, which the host later checks and adds as it does any other."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fastmetrics._engine import device
from fastmetrics._engine.device import Columns
from fastmetrics._engine.scanning import Reads, Scan, refuse_best
from fastmetrics._engine.truth import are_places
from fastmetrics._inputs.batches import (
    Arguments,
    looks_multilabel,
    read_batch,
    read_multilabel_batch,
)
from fastmetrics._inputs.columns import Array, label_values, read_labels, read_numbers
from fastmetrics._inputs.frames import column_names
from fastmetrics._inputs.options import Data
from fastmetrics._inputs.rows import check_columns
from fastmetrics._predictions.predictions import Predictions
from fastmetrics._predictions.task import Task

if TYPE_CHECKING:
    from fastmetrics._tables.base import Table

MANY_ROWS = 1 << 15  # from here, copying rows to the host costs more than a dozen kernel launches
MANY_COLUMNS = 17  # and from here, a row's scores take more room than what is found from them
_ARGUMENTS = ("y_true", "y_pred", "y_score", "sample_weight")


class Layout(NamedTuple):
    rows: int
    cells: tuple[int, ...]  # the shape of each image or sequence
    columns: int  # of the scores, as in `Form`
    multilabel: bool
    class_axis: int


class Waiting(NamedTuple):
    number: int
    layout: Layout
    columns: Columns  # each has the rows as its first axis

    def form(self) -> tuple[Any, ...]:
        """What batches must share to be joined."""
        parts = [(n, c.dtype, c.device, c.shape[1:]) for n, c in self.columns.items()]
        return self.layout[1:4], parts


@lru_cache(1024)
def _find_layout(shapes: tuple[Any, ...], axes: tuple[Any, ...], multilabel: bool | None) -> Layout:
    """By reading stand-ins, so that a wrong shape raises at once."""
    stand_ins = [None if shape is None else np.broadcast_to(False, shape) for shape in shapes]
    y_true, y_pred, y_score, weights = stand_ins
    given = Arguments(y_true, y_pred, y_score, weights, *axes)
    multilabel = looks_multilabel(given) if multilabel is None else multilabel
    batch = (read_multilabel_batch if multilabel else read_batch)(given)
    columns = 0 if batch.scores is None else (*batch.scores.shape, 1)[1]
    axis = next(axis for axis in (batch.class_axis, axes[0], 1) if axis is not None)
    return Layout(math.prod(batch.shape), batch.shape[1:], columns, multilabel, int(axis))


def _read(name: str, data: Data) -> Any:
    if device.can_wait(data) and data.ndim:
        return data.detach() if data.requires_grad else data
    if name in ("y_score", "sample_weight"):
        return read_numbers(data, name)
    return label_values(read_labels(data, name))


def _flatten(name: str, column: Any, layout: Layout) -> Any:
    rows, is_array = layout.rows, isinstance(column, np.ndarray)
    is_matrix = layout.multilabel or (name == "y_score" and layout.columns > 1)
    if is_matrix and name != "sample_weight":
        if column.ndim == 2 and layout.class_axis in (1, -1):
            return column
        move = np.moveaxis if is_array else type(column).movedim
        return move(column, layout.class_axis, -1).reshape(rows, -1)
    if column.ndim != 1:
        column = column.reshape(-1)
    items = column.shape[0]
    if items == rows:
        return column
    if is_array:  # one weight per image or sequence
        return column.repeat(rows // items)
    return column[:, None].expand(items, rows // items).reshape(-1)


class Carrier:
    """Unless `reads` has the matrix, a large one is reduced to a few values for each row."""

    def __init__(self, task: Task, reads: Reads, takes: Callable[[Layout], bool]) -> None:
        """`takes` says whether the table could take such rows, as it must refuse others at once."""
        self._task, self._reads, self._takes = task, reads, takes

    def pack(self, given: Arguments, number: int) -> Waiting | None:
        """None leaves the batch to the host."""
        if not device.can_wait(given.y_true) and column_names(given.y_true):
            return None  # which matches the columns by name
        columns = {
            name: _read(name, data)
            for name, data in zip(_ARGUMENTS, given, strict=False)
            if data is not None or name == "y_true"
        }
        shapes = tuple([columns[name].shape if name in columns else None for name in _ARGUMENTS])
        layout = _find_layout(shapes, given[4:6], self._task.multilabel)
        if not (layout.rows and self._takes(layout)):
            return None
        scores = columns.pop("y_score") if self._is_reduced(layout, columns) else None
        columns = {name: _flatten(name, column, layout) for name, column in columns.items()}
        found = {}
        if scores is not None:
            check_columns(layout.columns, self._task.labels)
            found = device.scan(scores, layout.class_axis, columns["y_true"], self._reads)
        return Waiting(number, layout, self._keep(layout, columns, found))

    def _is_reduced(self, layout: Layout, columns: Columns) -> bool:
        reads, task = self._reads, self._task
        needs_matrix = Reads.MATRIX in reads or (
            Reads.SOFTMAX in reads and task.score_type != "logit"
        )
        if needs_matrix or layout.multilabel or layout.columns < 2:
            return False
        if not reads:
            return True
        scores, truth = columns["y_score"], columns["y_true"]
        has_codes = device.can_wait(truth) and truth.device == scores.device
        has_codes = has_codes and (task.labels is None or are_places(task.labels))
        is_large = layout.columns >= MANY_COLUMNS or layout.rows >= MANY_ROWS
        return has_codes and is_large and scores.is_floating_point()

    def _keep(self, layout: Layout, borrowed: Columns, found: Columns) -> Columns:
        """The caller may refill its buffers."""
        own = {n: x.copy() if isinstance(x, np.ndarray) else x.clone() for n, x in borrowed.items()}
        return own | found

    def unpack(self, table: "Table", layout: Layout, columns: dict[str, Array]) -> None:
        shaped = {n: x.reshape(-1, *layout.cells, *x.shape[1:]) for n, x in columns.items()}
        if "top" in columns:  # nothing will look at the scores themselves
            shaped["y_score"] = np.broadcast_to(0.0, (*shaped["top"].shape, layout.columns))
        has_axis = layout.multilabel or layout.columns > 1
        y_true, y_pred, y_score, weights = map(shaped.get, _ARGUMENTS)
        given = Arguments(y_true, y_pred, y_score, weights, -1 if has_axis else None)
        task = self._task
        if layout.cells and not layout.multilabel:  # as its shape once told
            task = replace(task, multilabel=False)
        rows = Predictions(task, given)
        if "top" in columns and rows.size:
            with rows:
                refuse_best(rows.keep(columns["best"]), rows.score_name)
            softmax = columns["softmax"].T.astype(np.float64, "C") if "softmax" in columns else None
            found = Scan(columns["top"], columns.get("ranks"), softmax)
            rows.scanned = found if rows.kept is None else found.take(rows.kept)
        table._add(rows)
