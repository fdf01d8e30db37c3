"""One model's rows under a task, and every view of them that a metric can need."""

import math
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, cast

import numpy as np

from fastmetrics._engine.checks import check_batch_weights, check_scores, is_within
from fastmetrics._engine.losses import Loss, pick_columns, sum_loss, top_classes
from fastmetrics._engine.truth import encode, find_classes, split_sides
from fastmetrics._formulas.logits import class_log_odds, in_blocks, sigmoid, softplus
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
    kind_of,
    read_once,
    union_classes,
)
from fastmetrics._inputs.errors import RowError, warn_not_normalized
from fastmetrics._inputs.frames import column_names, is_shuffled
from fastmetrics._inputs.gaps import read_with_gaps
from fastmetrics._inputs.ignoring import find_ignored, mask_indicators, per_row
from fastmetrics._inputs.keys import read_keys
from fastmetrics._inputs.options import Data, read_threshold
from fastmetrics._inputs.positive import check_two_classes
from fastmetrics._inputs.rows import (
    check_columns,
    check_range,
    check_rows,
    check_weight_total,
    probability_range,
)
from fastmetrics._predictions.averaging import Classes
from fastmetrics._predictions.names import (
    classes_named,
    labels_named,
    order_by_labels,
    order_multilabel,
)
from fastmetrics._predictions.sides import IGNORED, ScoredRows
from fastmetrics._predictions.task import Form, Task

if TYPE_CHECKING:
    view = cached_property
else:

    class view(cached_property):
        """Without the lock by which Python 3.11 makes all instances wait for each other."""

        def __get__(self, instance, owner=None):
            return vars(instance).setdefault(self.attrname, self.func(instance))


def _in_order(matrix: Any, order: list[int] | None) -> Any:
    return matrix[:, order] if matrix is not None and is_shuffled(order) else matrix


class Predictions:
    """The rows that count. Each view checks the values that it rests on, when first used.

    Use views inside `with predictions:`, so that an error names the row as the user passed it.
    """

    outside = 'a value that needs score_type="logit" or "raw", as it is outside 0 to 1'

    def __init__(self, task: Task, given: Arguments) -> None:
        if given.y_pred is None and given.y_score is None:
            raise ValueError("Pass y_pred, y_score or both.")
        self.task, self.pred_name, self.score_name = task, given.pred_name, given.score_name
        given = self._read(given)
        multilabel = looks_multilabel(given) if task.multilabel is None else task.multilabel
        batch = (read_multilabel_batch if multilabel else read_batch)(given)
        self.shape, self.class_axis, self._given_scores = (
            batch.shape,
            batch.class_axis,
            batch.scores,
        )
        columns = 0 if batch.scores is None else (*batch.scores.shape, 1)[1]
        self.form = Form(multilabel, batch.predicted is not None, columns)

        self.kept: Array | None = None  # the numbers of the rows that count, unless all do
        self.ignored_cells: Any = None  # of a multilabel task
        self.truth, self.predicted, self.weights = batch.truth, batch.predicted, batch.weights
        if task.ignore_label is not None:
            self._drop_ignored(getattr(given.y_true, "gaps", None), given.class_axis)
        self.size = self.truth[0].shape[0]
        self.named_labels: Array | None = None  # where a frame's columns stand in for `labels`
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

    def _read(self, given: Arguments) -> Arguments:
        """Read each container once, as a stream allows no more, and keep its columns' names."""
        y_true, y_pred, y_score = given[:3]
        y_true = (read_with_gaps if None in self.task.ignored else read_once)(y_true, "y_true")
        y_pred = read_once(y_pred, self.pred_name)
        return Arguments(y_true, y_pred, read_once(y_score, self.score_name, False), *given[3:])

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
        self.kept = np.flatnonzero(per_row(ignored) < values.shape[1] if multilabel else ~ignored)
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
        self._given_scores = _in_order(
            self._given_scores, order_by_labels(names, self.task, self.score_name)
        )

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

    def read_keys(self, data: Data, name: str) -> Column:
        """A key for each row, from one per row or one per image or sequence."""
        has_cells = math.prod(self.shape[1:]) > 1
        if has_cells and getattr(data, "shape", None) == self.shape and not column_names(data):
            data = data.reshape(-1)
        found = keys, classes = read_keys(data, name, self.shape[0])
        if has_cells and len(keys) == self.shape[0]:
            keys = keys.repeat(math.prod(self.shape[1:]))
        check_rows(math.prod(self.shape), len(keys), ("y_true", name))
        return Column.of((self.keep(keys), classes), found.column_names)

    # The classes.

    @view
    def fixed_labels(self) -> Array | None:
        """The classes, where the options or the columns settle them."""
        if self.form.multilabel:
            return self.task.column_labels(self.truth[0].shape[1])
        if self.form.columns > 1:
            return self.task.column_labels(self.form.columns)
        return self.task.labels

    @property
    def lists_ignored(self) -> bool:
        """Whether an ignored label is among the classes that the options or columns settle."""
        if self.task.ignore_label is None or self.form.multilabel or self.fixed_labels is None:
            return False
        return not set(self.task.ignored).isdisjoint(self.fixed_labels.tolist())

    @view
    def _sides(self) -> tuple[Array, Array | None, list[Any]]:
        """With one score per row: which rows are positive, which y_pred flags, and the classes."""
        is_positive, seen = split_sides(self.truth, self.task.pos_label)
        flagged, labels = None, self.task.labels
        if self.predicted:
            flagged, more = split_sides(self.predicted, self.task.pos_label, self.pred_name)
            seen = list(dict.fromkeys(seen + [x for x in more if x not in self.task.ignored]))
        if labels is not None and not set(seen) <= set(labels.tolist()):
            encode(self.truth, labels)  # one of the two raises, and names the row
            encode(self.predicted or self.truth, self._with_ignored(labels), self.pred_name)
        return is_positive, flagged, seen if labels is None else labels.tolist()

    def share_truth(self, other: "Predictions") -> None:
        """Take over what another model of the same rows has made of the truth."""
        if self.form == other.form == Form(False, False, 1):
            self._sides = other._sides

    @property
    def seen(self) -> list[Any]:
        """The classes behind one score per row; none for any other form."""
        return self._sides[2] if self.form.has_one_score else []

    @view
    def classes(self) -> Classes:
        if self.form.has_one_score:
            return Classes.of_one_score(self.seen, self.task)
        return Classes.of(self.labels, self.task, self.form.multilabel, self.fixed_labels)

    @view
    def labels(self) -> Array:
        """The class axis of the sums. An ignored label is on it if it is predicted: a miss."""
        if self.form.has_one_score:
            return np.arange(2 if self._predicted_ignored is None else 3)
        if self.fixed_labels is not None:
            return self._with_ignored(self.fixed_labels)
        assert self.predicted
        found = find_classes(self.truth), find_classes(self.predicted, self.pred_name)
        return union_classes(*found, ("y_true", self.pred_name))[0]

    @view
    def _predicted_ignored(self) -> Array | None:
        if self.task.ignore_label is None or self.form.multilabel or not self.predicted:
            return None
        is_text = self.predicted[1] is not None and kind_of(self.predicted[1]) == "strings"
        ignored = [x for x in self.task.ignored if x is not None and isinstance(x, str) == is_text]
        found: Array | None = find_ignored(self.predicted, ignored)
        return found

    def _with_ignored(self, labels: Array) -> Array:
        return labels if self._predicted_ignored is None else self.task.with_ignored(labels)

    # What is true and what is predicted, as places in `labels` or as multilabel masks.

    @view
    def codes(self) -> Array:
        if self.form.multilabel:
            return cast(Array, mask_indicators(self.truth[0], self.ignored_cells, "y_true"))
        if self.form.has_one_score:
            check_two_classes(self.seen, self.task.pos_label, self.score_name)
            return self._sides[0]
        return encode(self.truth, self.labels if self.fixed_labels is None else self.fixed_labels)[
            0
        ]

    @view
    def decided(self) -> Array:
        if self.form.is_cut:
            cut = read_threshold(self.cut, self.scores.dtype)
            if self.scores.dtype.kind in "iu" and math.isfinite(cut):
                cut = math.ceil(cut)  # beside a float, NumPy would round large integers
            flagged: Array = self.scores >= cut
            return flagged if self.ignored_cells is None else flagged & ~self.ignored_cells
        if not self.predicted:
            return self.top
        if self.form.multilabel:
            return cast(
                Array, mask_indicators(self.predicted[0], self.ignored_cells, self.pred_name)
            )
        if self.form.has_one_score:
            flags, missed = np.asarray(self._sides[1]), self._predicted_ignored
            return flags if missed is None else np.where(missed, np.int8(2), flags)
        return encode(self.predicted, self.labels, self.pred_name)[0]

    @view
    def cut(self) -> float | None:
        """The threshold, once the scores are known to suit it."""
        if self.task.threshold is None and self.task.score_type == "probability":
            _ = self.probabilities  # the default is right for nothing else
        else:
            check_scores(self.scores, self.score_name)
        return self.task.cut

    @view
    def top(self) -> Array:
        """The first best column of each row of a score matrix."""
        assert self._given_scores is not None
        try:  # before rows are dropped, which would copy the scores
            return self.keep(top_classes(self._given_scores, self.score_name))
        except RowError:  # perhaps only in rows that are ignored
            return top_classes(self.scores, self.score_name)

    # The scores.

    @view
    def scores(self) -> Array:
        """(rows,) or (rows, columns), as they were given."""
        scores = self._given_scores
        assert scores is not None
        if scores.ndim == 3:
            scores = scores.transpose(1, 0, 2).reshape(scores.shape[1], -1).T
        scores = self.keep(scores)
        if self.ignored_cells is not None:
            scores = np.where(self.ignored_cells, 0, scores).astype(scores.dtype)
        return scores

    @property
    def _classes_compete(self) -> bool:
        """Whether a row's scores share out one probability, unlike those of a binary task."""
        return self.form.columns > 1 and not self.form.multilabel

    @view
    def _log_odds(self) -> Array:
        """From logits, each class against the rest. Unlike probabilities, they never saturate."""
        if self._classes_compete:
            return in_blocks(class_log_odds, self.scores.shape, self.scores, self.top)
        check_scores(self.scores, self.score_name)
        return self.scores

    @view
    def probabilities(self) -> Array:
        scores = self.scores
        if self.task.score_type == "logit":
            return in_blocks(sigmoid, scores.shape, self._log_odds)
        if is_within(scores, (0, 1)):
            return scores
        check_range(scores, self.score_name, probability_range(scores), self.outside)
        return scores.clip(0, 1)

    def ranked(self) -> ScoredRows:
        """Scores by which each column ranks the rows. One score per row is not checked yet."""
        if self.form.has_one_score:
            return ScoredRows(self._sides[0], self.scores, self.weights)
        truth, scores = self.codes, self.scores
        if self._classes_compete:
            truth = truth.astype(np.min_scalar_type(self.form.columns))
        elif self.ignored_cells is not None:
            truth = np.where(self.ignored_cells, np.int8(IGNORED), truth)
        if self.task.score_type == "logit":
            scores = self._log_odds
        elif self.task.score_type == "probability" and self._classes_compete:
            _ = self.probabilities  # columns of logits would rank otherwise
        else:
            check_scores(scores, self.score_name)
        return ScoredRows(truth, scores, self.weights)

    # A value per row, or in a multilabel task per cell. These are not kept, so that a later sort
    # can reuse their memory.

    def log_losses(self) -> Array:
        if self.task.score_type != "logit":
            return self._losses(Loss.LOG)

        def of_block(log_odds: Array, codes: Array) -> Array:
            if self._classes_compete:
                own = pick_columns(log_odds, codes)
            else:
                own = log_odds.astype(np.float64) * (2.0 * codes - 1)
            return np.minimum(softplus(-own), 1e100)  # its square must be finite

        return in_blocks(of_block, self.codes.shape, self._log_odds, self.codes)

    def brier_scores(self) -> Array:
        losses = self._losses(Loss.BRIER)
        if self.form.columns == 2 or not self._classes_compete:
            losses *= 0.5  # as in brier_score_loss
        return losses

    def _losses(self, loss: Loss) -> Array:
        codes, losses = self.codes, np.empty(self.codes.shape)
        scores = self.probabilities if self.task.score_type == "logit" else self.scores
        if self.form.multilabel:
            codes, scores = codes.reshape(-1), scores.reshape(-1)
        try:
            found = sum_loss(loss, codes, scores, None, self.score_name, per_row=losses.reshape(-1))
        except RowError:
            _ = self.probabilities  # which words the error
            raise
        if not found.normalized:
            warn_not_normalized(self.score_name)
        return losses

    def confidences(self) -> tuple[Array, Array]:
        """The probability of the positive class, or of the best column, and whether it is true."""
        if self._classes_compete:
            return pick_columns(self.probabilities, self.top), self.top == self.codes
        return self.probabilities, self.codes

    def flat(self, values: Array, others: Array) -> tuple[Array, Array, Array | None]:
        """Two values per row or per cell as plain columns, and their weights."""
        weights = self.weights_of(values)
        return (
            values.reshape(-1),
            others.reshape(-1),
            None if weights is None else weights.reshape(-1),
        )

    def weights_of(self, values: Array) -> Array | None:
        """The weight of each of a value per row, or per cell; ignored cells have none."""
        if values.ndim == 1:
            return self.weights
        weights = None if self.weights is None else self.weights[:, None]
        if self.ignored_cells is not None:
            return cast(Array, ~self.ignored_cells * (1.0 if weights is None else weights))
        return None if weights is None else np.broadcast_to(weights, values.shape)
