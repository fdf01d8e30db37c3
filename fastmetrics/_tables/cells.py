"""The growing counts behind a ConfusionMatrix: a square matrix, or four cells per label."""

from typing import Any, Self

import numpy as np

from fastmetrics._engine import dispatch
from fastmetrics._engine.checks import check_batch_weights
from fastmetrics._engine.counting import NAMES, check_matrix_size, count_labels
from fastmetrics._engine.losses import top_classes
from fastmetrics._engine.multilabel import count_indicators
from fastmetrics._engine.truth import encode
from fastmetrics._formulas.counts import Counts
from fastmetrics._formulas.registry import Metric
from fastmetrics._inputs.batches import Batch, find_ignored, mask_indicators
from fastmetrics._inputs.columns import Array, Labels, recode, share_classes, union_classes
from fastmetrics._inputs.errors import RowError
from fastmetrics._inputs.options import locate, read_classes
from fastmetrics._inputs.positive import ask_for_average, find_positive
from fastmetrics._inputs.rows import changed_input, check_columns, check_weight_total
from fastmetrics._tables.base import require, require_amounts

_FEW_ROWS = 8192  # up to here, adding rows in place beats counting them and adding the counts


def predict_before_dropping(batch: Batch) -> Batch:
    """Replace scores by their best classes, so that dropping ignored rows copies no scores."""
    if batch.scores is None or batch.scores.ndim == 1:
        return batch
    try:
        top = top_classes(batch.scores), batch.scores.shape[1]
    except RowError:  # perhaps only in rows that are about to be dropped
        return batch
    return Batch(batch.truth, None, None, batch.weights, top)


def _code_by_used_classes(truth: Labels, predicted: Labels) -> tuple[Array, Array, Array]:
    """Like `share_classes`, but without the categories that no row has."""
    a, b, classes = share_classes(truth, predicted, NAMES)
    used = count_labels((a, None), (b, None), None, False)[0]
    places = np.searchsorted(used, np.arange(len(classes)))
    return recode(a, places), recode(b, places), classes[used]


class SquareCells:
    """Rows are truth and columns predictions. Without fixed labels, the classes grow, sorted."""

    def __init__(self, labels: Array | None) -> None:
        self.fixed = labels
        check_matrix_size(0 if labels is None else len(labels))
        classes = np.empty(0, np.int64) if labels is None else labels
        self.replace(classes, np.zeros((len(classes), len(classes)), np.int64))

    def replace(self, classes: Array, counts: Array) -> None:
        self.classes, self.counts = classes, counts
        self.labels_are_places = classes.tolist() == list(range(len(classes)))

    def class_counts(self) -> Counts:
        return Counts.of_matrix(self.counts)

    def outcomes(self, pos_label: object) -> Counts:
        """The positive class's counts, or each class's if none stands out."""
        if pos_label is None and len(self.classes) > 2:
            return self.class_counts()
        place = find_positive(self.classes.tolist(), pos_label)
        if place is None:
            return Counts(*np.array([self.total(), 0.0, 0.0, 0.0]))
        return self.class_counts().of_class(place)

    def counts_for(self, metric: Metric, average: str | None, pos_label: object) -> Counts:
        if not metric.per_class or average != "binary":
            return self.class_counts()
        if len(self.classes) > 2:
            raise ask_for_average(self.classes)
        return self.outcomes(pos_label).with_negative_class()

    def total(self) -> Any:
        return self.counts.sum()

    def _make_room(self, classes: Array, weighted: bool) -> Array:
        """Return each class's place, after adding the new ones."""
        places = locate(classes, self.classes, ("y_true", "the table's classes"))
        if (places < 0).any():
            union, old, places = union_classes(self.classes, classes, ("the table", "the batch"))
            check_matrix_size(len(union))
            counts = np.zeros((len(union), len(union)), self.counts.dtype)
            counts[np.ix_(old, old)] = self.counts
            self.replace(union, counts)
        if weighted:
            self.counts = self.counts.astype(np.float64, copy=False)
        return places

    def add_counts(self, classes: Array, counts: Array) -> None:
        places = self._make_room(classes, counts.dtype.kind == "f")
        if np.array_equal(places, np.arange(len(self.classes))):
            self.counts += counts
        else:
            self.counts[np.ix_(places, places)] += counts

    def add_step(self, truth: Array, scores: Array) -> bool:
        """Add a training step's (rows,) and (rows, classes), or leave it to `add_batch`."""
        return self.labels_are_places and dispatch.kernels.add_top_classes(
            self.counts, truth, scores, _FEW_ROWS
        )

    def add_batch(self, batch: Batch, _ignore_label: object = None) -> None:
        """The best class of each row of scores is predicted, unless the batch has predictions."""
        truth, scores = batch.truth, batch.scores
        columns = scores.shape[1] if scores is not None and scores.ndim > 1 else None
        columns = batch.top[1] if batch.top else columns
        if columns is not None:
            check_columns(columns, self.fixed)
        if batch.predicted is not None:
            self._add_rows(truth, batch.predicted, batch.weights, columns)
            return
        if batch.top:
            top = batch.top[0]
        elif scores is not None and columns:
            top = top_classes(scores)
        else:
            raise ValueError(
                "y_score needs a class axis. For one score per row, pass y_pred=score >= threshold "
                "or use a ThresholdCurve."
            )
        if self.fixed is None or self.labels_are_places:
            self._add_rows(truth, (top, None), batch.weights, columns)
        else:
            self._add_places(encode(truth, self.fixed)[0], top, self.fixed, batch.weights)

    def _add_rows(
        self, truth: Labels, predicted: Labels, weights: Array | None, columns: int | None
    ) -> None:
        (a, a_classes), (b, b_classes), size = truth, predicted, len(self.classes)
        if (  # the labels index the matrix, unless the kernel finds otherwise
            self.labels_are_places
            and a_classes is None
            and b_classes is None
            and columns in (None, size)
            and len(a) <= max(_FEW_ROWS, size * size)
            and (weights is None or self.counts.dtype.kind == "f")
            and dispatch.kernels.add_pairs(self.counts, a, b, weights)
        ):
            return
        allowed = np.arange(columns) if self.fixed is None and columns else self.fixed
        if allowed is not None:
            a, b = encode(truth, allowed)[0], encode(predicted, allowed, "y_pred")[0]
            self._add_places(a, b, allowed, weights)
        elif size * size > max(_FEW_ROWS, len(a)):  # a matrix of the batch would be mostly zeros
            self._add_places(*_code_by_used_classes(truth, predicted), weights)
        else:
            check_batch_weights(weights)
            self.add_counts(*count_labels(truth, predicted, weights, True))

    def _add_places(self, a: Array, b: Array, classes: Array, weights: Array | None) -> None:
        """Add rows given as places in `classes`, all of which the table then has."""
        check_batch_weights(weights)
        if len(a) > max(_FEW_ROWS, len(classes) ** 2):
            used, counts = count_labels((a, None), (b, None), weights, True)
            self._make_room(classes, False)
            self.add_counts(classes[used.astype(np.intp)], counts)
            return
        places = self._make_room(classes, weights is not None)
        a, b = (places[column.astype(np.intp)] for column in (a, b))
        if not dispatch.kernels.add_pairs(self.counts, a, b, weights):
            raise changed_input()

    def absorb(self, other: Self) -> None:
        would_wrap = sum(cells.counts.sum(dtype=np.float64) for cells in (self, other)) >= 2.0**63
        self.add_counts(other.classes, other.counts.astype(float) if would_wrap else other.counts)

    def dump(self) -> dict[str, Any]:
        return {"classes": self.classes, "counts": self.counts.copy()}

    def load(self, state: dict[str, Any]) -> None:
        classes = read_classes(state["classes"]) if len(state["classes"]) else self.classes
        expected = np.sort(classes) if self.fixed is None else self.fixed
        require(classes.tolist() == expected.tolist())
        self.replace(classes, require_amounts(state["counts"], len(classes), len(classes)))


class MultilabelCells:
    """[[tn, fp], [fn, tp]] per label, and the weight of the rows with every label right and not."""

    def __init__(self, labels: Array | None) -> None:
        self.classes = np.empty(0, np.int64) if labels is None else labels
        self.counts = np.zeros((len(self.classes), 2, 2), np.int64)
        self.exact_and_inexact = np.zeros(2)

    def class_counts(self) -> Counts:
        return Counts(*self.counts.reshape(-1, 4).T.astype(np.float64))

    def outcomes(self, _pos_label: object) -> Counts:
        return self.class_counts()

    def counts_for(self, metric: Metric, average: str | None, _pos_label: object) -> Counts:
        if metric.per_class:
            if average == "binary":
                raise ask_for_average(self.classes, multilabel=True)
            return self.class_counts()
        if metric.proportion is None:
            raise ValueError(f"{metric.name} is not defined for a multilabel task.")
        exact, inexact = self.exact_and_inexact[:, None]
        return Counts(0 * exact, inexact, inexact, exact)

    def total(self) -> Any:
        return self.exact_and_inexact.sum()

    def _add(self, counts: Array, exact_and_inexact: Array, name: str) -> None:
        if len(self.classes):
            check_columns(len(counts), self.classes, name)
            self.counts = self.counts + counts
        else:
            self.classes, self.counts = np.arange(len(counts)), counts
        self.exact_and_inexact = self.exact_and_inexact + exact_and_inexact

    def add_batch(self, batch: Batch, ignore_label: object = None) -> None:
        if batch.predicted is None:
            raise ValueError("A multilabel matrix needs y_pred, such as y_score >= threshold.")
        ignored, weights = find_ignored(batch.truth, ignore_label), batch.weights
        truth = mask_indicators(batch.truth[0], ignored, "y_true")
        predicted = mask_indicators(batch.predicted[0], ignored, "y_pred")
        found = count_indicators(truth, predicted, weights, False)
        check_weight_total(found.total, allow_zero=True)
        if ignored is not None:
            unflagged = ~(truth | predicted | ignored)
            found.per_label[0] = count_indicators(unflagged, unflagged, weights, False).per_label[3]
        counts = found.per_label.T.reshape(-1, 2, 2).astype(np.int64 if weights is None else float)
        self._add(counts, np.array([found.exact, found.inexact]), "y_true")

    def absorb(self, other: Self) -> None:
        if len(other.classes):
            self._add(other.counts, other.exact_and_inexact, "The other table")

    def dump(self) -> dict[str, Any]:
        return {"counts": self.counts, "exact_and_inexact": self.exact_and_inexact}

    def load(self, state: dict[str, Any]) -> None:
        counts = require_amounts(state["counts"], len(state["counts"]), 2, 2)
        self._add(counts, require_amounts(state["exact_and_inexact"], 2), "The stored table")
