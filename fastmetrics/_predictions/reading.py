"""Read the arguments of a call into the rows that count."""

import math
from dataclasses import replace
from typing import Any, Self

import numpy as np

from fastmetrics._engine.checks import check_batch_weights, has_fractions, is_within
from fastmetrics._inputs.batches import (
    Arguments,
    count_one_hot,
    looks_multilabel,
    read_batch,
    read_multilabel_batch,
    refuse_one_hot,
)
from fastmetrics._inputs.columns import (
    Array,
    Column,
    is_sparse,
)
from fastmetrics._inputs.containers import read_packed
from fastmetrics._inputs.errors import RowError
from fastmetrics._inputs.float_formats import from_bfloat16
from fastmetrics._inputs.frames import are_default, column_names, is_shuffled
from fastmetrics._inputs.gaps import read_beside, read_truth
from fastmetrics._inputs.ignoring import find_ignored, per_row
from fastmetrics._inputs.keys import read_keys
from fastmetrics._inputs.options import Data, read_classes
from fastmetrics._inputs.rows import (
    FINITE,
    check_columns,
    check_rows,
    check_weight_total,
)
from fastmetrics._predictions.names import (
    classes_named,
    labels_named,
    order_by_labels,
    order_multilabel,
    refuse_negative_column,
)
from fastmetrics._predictions.task import Form, Task


def _in_order(matrix: Any, order: list[int] | None) -> Any:
    return matrix[:, order] if matrix is not None and is_shuffled(order) else matrix


class Rows:
    """Flat, without the ignored ones, and with the columns of frames in the classes' order.

    Use them inside `with rows:`, so that an error names the row as the user passed it.
    """

    def __init__(self, task: Task, given: Arguments) -> None:
        if given.y_pred is None and given.y_score is None:
            raise ValueError("Pass y_pred, y_score or both.")
        self.task, self.pred_name, self.score_name = task, given.pred_name, given.score_name
        packed = read_packed(given.y_score)
        given = self._read(given if packed is None else given._replace(y_score=packed))
        multilabel = looks_multilabel(given) if task.multilabel is None else task.multilabel
        batch = (read_multilabel_batch if multilabel else read_batch)(given)
        self.shape, self.class_axis = batch.shape, batch.class_axis
        self._given_scores = batch.scores
        columns = 0 if batch.scores is None else (*batch.scores.shape, 1)[1]
        self.form = Form(multilabel, batch.predicted is not None, columns)
        # A large matrix of class scores stays in bfloat16, as bits, until all of it is needed.
        self._is_packed = packed is not None and columns > 1 and not multilabel
        if packed is not None and batch.scores is not None and not self._is_packed:
            self._given_scores = from_bfloat16(batch.scores)

        self.kept: Array | None = None  # the numbers of the rows that count, unless all do
        self.ignored_cells: Any = None  # of a multilabel task
        self.truth, self.predicted, self.weights = batch.truth, batch.predicted, batch.weights
        if task.ignore_label is not None:
            self._drop_ignored(getattr(given.y_true, "gaps", None), given.class_axis)
        self.size = self.truth[0].shape[0]
        self.named_labels: Array | None = None  # where a frame's columns stand in for `labels`
        self.header: tuple[str, ...] | None = None  # of columns that go with y_true by position
        self._declared_order = getattr(given.y_true, "declared_order", None)
        self._grades: Array | None = None
        self.one_hot_rows: int | None = None  # counted while nothing says that it is multilabel
        if not self.size:
            return
        self._check()
        if multilabel and task.multilabel is None:
            self.one_hot_rows = count_one_hot(self.truth[0])
        if multilabel and given.class_axis in (None, 1, -1):
            self._match_multilabel(given)
        elif columns > 1 and batch.class_axis == 1 and (names := column_names(given.y_score)):
            self._match_scores(names)
        elif self.form.has_one_score and (names := column_names(given.y_score)):
            refuse_negative_column(names[0], self.truth, task.pos_label, self.score_name)

    def _read(self, given: Arguments) -> Arguments:
        """Read each container once, as a stream allows no more, and keep its columns' names."""
        ignores, weights = self.task.ignore_label is not None, given.sample_weight
        return Arguments(
            read_truth(given.y_true, None in self.task.ignored),
            read_beside(given.y_pred, self.pred_name, True, ignores),
            read_beside(given.y_score, self.score_name, False, ignores),
            read_beside(weights, "sample_weight", False, True) if ignores else weights,
            *given[4:],
        )

    def _drop_ignored(self, gaps: Array | None, class_axis: int | None) -> None:
        values, multilabel = self.truth[0], self.form.multilabel
        if gaps is not None:
            axis = (1 if class_axis is None else class_axis) if multilabel else -1
            gaps = np.moveaxis(gaps, axis, -1).reshape(values.shape)
        if is_sparse(values) and 0 in self.task.ignored:
            raise ValueError("ignore_label cannot be 0 beside a sparse matrix, most of which is 0.")
        ignored = find_ignored(self.truth, self.task.ignored, gaps)
        if ignored is None:
            return
        self.is_ignored: Array = per_row(ignored) == values.shape[1] if multilabel else ignored
        self.kept = np.flatnonzero(~self.is_ignored)
        self.ignored_cells = ignored[self.kept] if multilabel else None
        self.truth = self.keep(values), self.truth[1]
        self.predicted = self.predicted and (self.keep(self.predicted[0]), self.predicted[1])
        self.weights = None if self.weights is None else self.keep(self.weights)

    def _name_labels(self, labels: Array | None) -> None:
        if labels is not None:
            self.named_labels, self.task = labels, replace(self.task, labels=labels)

    def _match_scores(self, names: list[Any]) -> None:
        if self.task.labels is None:
            with self:
                self._name_labels(classes_named(names, self.truth))
        order = order_by_labels(names, self.task, self.score_name)
        self._given_scores = _in_order(self._given_scores, order)
        self.header = tuple(map(str, names)) if order is None else None

    def _match_multilabel(self, given: Arguments) -> None:
        truth, outputs = column_names(given.y_true), {}
        if self.predicted:
            outputs[self.pred_name] = column_names(given.y_pred)
        if self.form.columns:
            outputs[self.score_name] = column_names(given.y_score)
        if not (truth or any(outputs.values())):
            return
        self._name_labels(labels_named([truth, *outputs.values()], self.task))
        own, *orders = order_multilabel(truth, outputs, self.task)
        if self.named_labels is None and not any([own, *orders]):  # no name is a label's
            self.header = tuple(map(str, next(filter(None, [truth, *outputs.values()]))))
        elif self.named_labels is not None and are_default(truth):
            self.header = tuple(map(str, self.named_labels.tolist()))
        self.truth = _in_order(self.truth[0], own), None
        self.ignored_cells = _in_order(self.ignored_cells, own)
        self.predicted = self.predicted and (_in_order(self.predicted[0], orders[0]), None)
        self._given_scores = _in_order(self._given_scores, orders[-1])

    def _check(self) -> None:
        if self.task.threshold is not None and not self.form.is_cut:
            raise ValueError(
                "threshold needs one score per row or multilabel scores, and no y_pred. Of two "
                "columns, pass the positive class's."
            )
        if isinstance(self.task.threshold, tuple) and not (
            self.form.multilabel and len(self.task.threshold) == self.form.columns
        ):
            cuts = len(self.task.threshold)
            raise ValueError(
                f"threshold has {cuts} values, which needs as many multilabel columns."
            )
        if self.form.multilabel:
            check_columns(self.truth[0].shape[1], self.task.labels, "y_true")
        elif self.form.columns > 1:
            check_columns(self.form.columns, self.task.labels, self.score_name)
        if self.weights is not None:
            with self:
                check_batch_weights(self.weights)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        if isinstance(error, RowError) and self.kept is not None:
            name, row, cause = error.args
            error.args = name, int(self.kept[row]), cause

    @property
    def is_sampled(self) -> bool:
        """Whether the rows have sampling weights."""
        return self.weights is not None and self.task.weight_type == "sampling"

    @property
    def has_fractional_counts(self) -> bool:
        return self.task.weight_type == "count" and has_fractions(self.weights)

    @property
    def has_cells(self) -> bool:
        """Whether the rows are the pixels of images, or the tokens of sequences."""
        return math.prod(self.shape[1:]) > 1

    def keep(self, column: Array) -> Array:
        """Drop the ignored rows from anything that has a value for every row."""
        return column if self.kept is None else column[self.kept]

    def require_rows(self) -> None:
        """For a call that cannot wait for more."""
        if not self.size:
            raise ValueError("y_true is empty, or all ignored; at least one row is needed.")
        refuse_one_hot(self.one_hot_rows)
        if self.weights is not None:
            check_weight_total(float(not is_within(self.weights, (0, 0))))

    def follow_declared_order(self) -> None:
        is_open = self.task.labels is None and not (self.form.columns or self.form.multilabel)
        if is_open and self._declared_order:
            listed = [x for x in self._declared_order if x not in self.task.ignored]
            self._name_labels(read_classes(listed))

    def read_grades(self, needs_zero: bool) -> None:
        """Take a truth that is not negative as degrees of relevance, of which 0 is none."""
        values, classes = self.truth
        has_scores = self.form.has_one_score or (self.form.multilabel and self.form.columns)
        is_named = self.task.pos_label is not None or (
            self.task.labels is not None and not self.form.multilabel
        )
        if classes is not None or self.predicted or is_named or not has_scores:
            return
        values = values if self.ignored_cells is None else np.where(self.ignored_cells, 0, values)
        if values.dtype.kind in "iu" and is_within(values, (0, 255)):
            values = values.astype(np.uint8)  # an eighth as much to put in the order of the groups
        # Without a 0, such as in 1 and 2, they may well be two classes.
        if is_within(values, (0, FINITE[1])) and not (needs_zero and values.all()):
            self._grades, self.truth = values, (values > 0, None)

    def read_keys(self, data: Data, name: str) -> Column:
        """A key for each row, from one per row or one per image or sequence."""
        if self.has_cells and getattr(data, "shape", None) == self.shape and not column_names(data):
            data = data.reshape(-1)
        found = keys, classes = read_keys(data, name, self.shape[0])
        if self.has_cells and len(keys) == self.shape[0]:
            keys = keys.repeat(math.prod(self.shape[1:]))
        check_rows(math.prod(self.shape), len(keys), ("y_true", name))
        return Column.of((self.keep(keys), classes), found.column_names)
