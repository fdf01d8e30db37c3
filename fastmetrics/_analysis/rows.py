"""Read the rows that `compare` and `by_group` measure, in the form that each metric needs."""

from functools import cached_property
from typing import Any

import numpy as np

from fastmetrics._engine.checks import check_batch_weights, check_scores
from fastmetrics._engine.losses import top_classes
from fastmetrics._engine.sorting import each_against_rest
from fastmetrics._engine.truth import encode, find_classes, split_sides
from fastmetrics._formulas.registry import AVERAGES, Metric
from fastmetrics._inputs.columns import Array, Labels, union_classes
from fastmetrics._inputs.errors import check_choice
from fastmetrics._inputs.frames import match_columns
from fastmetrics._inputs.keys import read_keys
from fastmetrics._inputs.options import Data, optional_classes, read_label
from fastmetrics._inputs.positive import (
    ask_for_average,
    check_one_score_suffices,
    check_positive,
    find_positive,
    is_conventional,
)
from fastmetrics._inputs.rows import (
    check_columns,
    check_rows,
    read_label_column,
    read_scores,
    read_weights,
)
from fastmetrics._stats.scoring import SCORE_TYPES, choose_cut, flag_rows, ranking_of, score_rows


class Rows:
    """The truth and the options. Its methods take one model's output and that argument's name."""

    def __init__(
        self,
        y_true: Data,
        sample_weight: Data,
        average: str,
        labels: Data,
        pos_label: object,
        score_type: str,
        threshold: float | None,
    ) -> None:
        check_choice("average", average, [choice for choice in AVERAGES if choice])
        check_choice("score_type", score_type, SCORE_TYPES)
        self.truth = read_label_column(y_true)
        self.size = len(self.truth[0])
        self.weights = read_weights(sample_weight, self.size)
        check_batch_weights(self.weights, allow_zero=not self.size)
        if self.weights is not None:
            self.weights = self.weights.astype(np.float64)
        self.labels = optional_classes(labels)
        self.pos_label = read_label("pos_label", pos_label)
        self.average, self.score_type, self.threshold = average, score_type, threshold

    def read_labels(self, data: Data, name: str) -> Labels:
        labels = read_label_column(data, name)
        check_rows(self.size, len(labels[0]), ("y_true", name))
        return labels

    def read_scores(self, data: Data, name: str) -> Array:
        return read_scores(match_columns(data, self.labels, name), name, self.size)

    def read_keys(self, data: Data, name: str) -> Labels:
        keys = read_keys(data, name)
        check_rows(self.size, len(keys[0]), ("y_true", name))
        return keys

    @cached_property
    def _sides(self) -> tuple[Array, list[Any]]:
        is_positive, classes = split_sides(self.truth, self.pos_label)
        if self.labels is not None:
            classes = encode(self.truth, self.labels)[1].tolist()
        check_positive(classes, self.pos_label)
        return is_positive, classes

    def has_positive_class(self) -> bool:
        return self.pos_label is not None or is_conventional(find_classes(self.truth)[:3].tolist())

    @property
    def is_positive(self) -> Array:
        return self._sides[0]

    def _two_sides(self, name: str) -> Array:
        is_positive, classes = self._sides
        check_one_score_suffices(classes, name)
        return is_positive

    def _columns(self, scores: Array, name: str) -> tuple[Array, Array]:
        check_columns(scores.shape[1], self.labels, name)
        classes = np.arange(scores.shape[1]) if self.labels is None else self.labels
        return encode(self.truth, classes)

    def _positive_place(self, classes: Array) -> int:
        """Where the positive class is, or -1 if it never occurs."""
        if len(classes) > 2:
            raise ask_for_average(classes)
        place = find_positive(classes.tolist(), self.pos_label)
        return -1 if place is None else place

    def coded(self, metric: Metric, predicted: Labels, name: str) -> tuple[Array, Array, int]:
        """Return (true codes, predicted codes, classes). Under "binary", 1 is positive."""
        classes = self.labels
        if classes is None:
            found = encode(predicted, None, name)[1]
            classes = union_classes(find_classes(self.truth), found, ("y_true", name))[0]
        truth, codes = encode(self.truth, classes)[0], encode(predicted, classes, name)[0]
        return self._oriented(metric, truth, codes, classes)

    def _oriented(
        self, metric: Metric, truth: Array, predicted: Array, classes: Array
    ) -> tuple[Array, Array, int]:
        if metric.per_class and self.average == "binary":
            positive = self._positive_place(classes)
            return truth == positive, predicted == positive, 2
        return truth.astype(np.int32), predicted.astype(np.int32), max(len(classes), 2)

    def decided(self, metric: Metric, scores: Array, name: str) -> tuple[Array, Array, int]:
        """Like `coded`, for the classes that scores predict."""
        if scores.ndim == 2:
            if self.threshold is not None:
                raise ValueError(f"threshold applies to one score per row, but {name} has more.")
            truth, classes = self._columns(scores, name)
            return self._oriented(metric, truth, top_classes(scores, name), classes)
        cut = choose_cut(self.threshold, self.score_type)
        if cut is None:
            raise ValueError(f"Raw scores have no default cut; pass threshold for {metric.name}.")
        is_positive = self._two_sides(name)
        if self.threshold is None:  # the default cut is right only for scores of the stated type
            score_rows(is_positive, scores, self.score_type, name)
        check_scores(scores, name)
        return is_positive, flag_rows(scores, cut), 2

    def curves(self, metric: Metric, scores: Array, name: str) -> list[tuple[Array, Array]]:
        """The (mask of positives, scores) of each curve that the metric averages."""
        if scores.ndim == 1:
            return [(self.is_positive, scores)]
        if self.average == "micro":
            raise ValueError(f'{metric.name} takes average="macro" or "weighted", not "micro".')
        codes, classes = self._columns(scores, name)
        scores = ranking_of(scores, self.score_type, name)
        check_scores(scores, name)
        if self.average == "binary":
            positive = self._positive_place(classes)
            return [(codes == positive, scores[:, positive])]
        return list(each_against_rest(codes, scores))

    def losses(self, metric: Metric, scores: Array, name: str) -> Array:
        codes = self._two_sides(name) if scores.ndim == 1 else self._columns(scores, name)[0]
        scored = score_rows(codes, scores, self.score_type, name)
        losses: Array | None = getattr(scored, metric.name)
        if losses is None:
            raise ValueError(f'{metric.name} needs probabilities or logits, not score_type="raw".')
        return losses
