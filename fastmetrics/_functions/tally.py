"""Read and count the two label arguments of scikit-learn's count metrics."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastmetrics._engine.counting import NAMES, count_labels, mend_true_negatives, weight_without
from fastmetrics._engine.multilabel import IndicatorCounts, count_indicators, read_indicator_pair
from fastmetrics._formulas.counts import Counts
from fastmetrics._inputs.columns import Array, Labels, is_sparse, read_labels
from fastmetrics._inputs.frames import column_names, refuse_other_order
from fastmetrics._inputs.options import Data, locate
from fastmetrics._inputs.rows import (
    as_column,
    check_rows,
    check_weight_total,
    is_matrix,
    read_weights,
)


@dataclass(slots=True)
class Tally:
    """Per-class counts.

    `metric_at_thresholds` passes one with a batch axis as `y_true`, to evaluate every threshold in
    one call.
    """

    classes: Array
    counts: Counts
    weights: Array | None
    multilabel: IndicatorCounts | None = None
    truth: Labels | None = None

    def select(self, labels: Array) -> Counts:
        """The counts of these classes; one that never occurs has only true negatives."""
        positions = locate(labels, self.classes, ("labels", "y_true"))
        chosen, occurs = self.counts.of_class(positions), positions >= 0
        if occurs.all():
            return chosen
        total = (self.counts.tp + self.counts.fn).sum(axis=-1, keepdims=True)
        return Counts(np.where(occurs, chosen.tn, total), *(cell * occurs for cell in chosen[1:]))


def read_columns(a: Data, b: Data, names: tuple[str, str] = NAMES) -> tuple[Labels, Labels]:
    return _as_columns(read_labels(a, names[0]), read_labels(b, names[1]), names)


def _as_columns(a: Labels, b: Labels, names: tuple[str, str]) -> tuple[Labels, Labels]:
    if a[0].ndim != 1 or b[0].ndim != 1:
        a, b = (as_column(a[0], names[0]), a[1]), (as_column(b[0], names[1]), b[1])
    if len(a[0]) != len(b[0]) or not len(a[0]):
        check_rows(len(a[0]), len(b[0]), names)
    return a, b


def tally_columns(
    truth: Labels,
    predicted: Labels,
    sample_weight: Data,
    needs_tn: bool,
    names: tuple[str, str] = NAMES,
) -> Tally:
    weights = read_weights(sample_weight, len(truth[0]))
    classes, counts = count_labels(truth, predicted, weights, False, names)
    if weights is not None:
        check_weight_total(sum(counts[:, 0].tolist()))
        if needs_tn:
            mend_true_negatives(
                counts,
                lambda c: weight_without(truth, predicted, weights, classes.tolist()[c]),
            )
    return Tally(classes, Counts(counts[0], counts[1], counts[2], counts[3]), weights, None, truth)


def tally_one_label(
    a: Data, b: Data, sample_weight: Data, needs_tn: bool, names: tuple[str, str] = NAMES
) -> Tally:
    """For the metrics that take no multilabel input."""
    if type(a) is Tally:
        return a
    return tally_columns(*read_columns(a, b, names), sample_weight, needs_tn, names)


def tally(
    y_true: Data,
    y_pred: Data,
    sample_weight: Data,
    labels: Array | None = None,
    per_row: bool = False,
    needs_tn: bool = False,
) -> Tally:
    """Count one label per row, or multilabel indicators, of which `labels` picks columns."""
    if type(y_true) is Tally:
        return y_true
    truth = (y_true, None) if is_sparse(y_true) else read_labels(y_true, "y_true")
    predicted = (y_pred, None) if is_sparse(y_pred) else read_labels(y_pred, "y_pred")
    if truth[0].ndim == 2 and (is_matrix(truth[0]) or is_matrix(predicted[0])):
        for (_, classes), name in zip((truth, predicted), NAMES, strict=True):
            if classes is not None:
                raise ValueError(f"{name} must hold numeric 0/1 indicators for a multilabel task.")
        refuse_other_order(column_names(predicted), column_names(truth), "y_pred")
        return _tally_multilabel(truth[0], predicted[0], sample_weight, labels, per_row, needs_tn)
    if not (isinstance(truth[0], np.ndarray) and isinstance(predicted[0], np.ndarray)):
        raise TypeError("y_true and y_pred may be sparse only as multilabel indicator matrices.")
    truth, predicted = _as_columns(truth, predicted, NAMES)
    return tally_columns(truth, predicted, sample_weight, needs_tn)


def _tally_multilabel(
    truth: Any,
    predicted: Any,
    sample_weight: Data,
    labels: Array | None,
    per_row: bool,
    needs_tn: bool,
) -> Tally:
    check_rows(truth.shape[0], predicted.shape[0], NAMES)
    if truth.shape != predicted.shape:
        raise ValueError(
            f"y_true has shape {truth.shape} and y_pred {predicted.shape}; multilabel indicators "
            "must have the same shape."
        )
    weights = read_weights(sample_weight, truth.shape[0])
    truth, predicted = read_indicator_pair(truth, predicted, NAMES)
    columns = np.arange(truth.shape[1])
    if labels is not None:
        picked = locate(labels, columns, ("labels", "the columns"))
        if picked.min() < 0:
            raise ValueError(
                f"labels must be columns from 0 to {len(columns) - 1} for multilabel input, but it "
                f"lists {labels.tolist()[picked.argmin()]!r}."
            )
        truth, predicted, columns = truth[:, picked], predicted[:, picked], labels
    found = count_indicators(truth, predicted, weights, per_row, needs_tn)
    check_weight_total(found.total)
    return Tally(columns, Counts(*found.per_label), weights, found)


def plain(values: Any) -> float:
    """A float; only a batch from `metric_at_thresholds` stays an array."""
    return values if values.ndim else float(values)
