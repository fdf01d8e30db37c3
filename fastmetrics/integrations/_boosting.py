"""A metric by name, measured on the labels and scores that boosting libraries pass."""

import math
from typing import Literal

import numpy as np

from fastmetrics._engine.checks import (
    check_batch_weights,
    check_probabilities,
    check_scores,
)
from fastmetrics._engine.losses import Loss, sum_loss, top_classes
from fastmetrics._engine.sorting import each_against_rest, summarize
from fastmetrics._engine.truth import encode, orient, split_two_classes
from fastmetrics._formulas.registry import Metric, average_summaries, fill_undefined, find_metric
from fastmetrics._inputs.columns import Array
from fastmetrics._inputs.errors import RowError, bad_option, check_choice
from fastmetrics._inputs.options import Data, check_number
from fastmetrics._inputs.positive import is_conventional
from fastmetrics._inputs.rows import check_weight_total, classes_scored, read_scored_rows
from fastmetrics._stats.scoring import choose_cut, flag_rows, ranking_of, score_rows
from fastmetrics._tables.matrix import ConfusionMatrix

_MARGINS = 'A custom objective gives margins, which need score_type="logit".'


class BoostingMetric:
    """Holds only plain options, so that an estimator that keeps one can be pickled and cloned."""

    def __init__(
        self,
        name: str,
        *,
        average: Literal["binary", "micro", "macro", "weighted"] | None = None,
        beta: float | None = None,
        threshold: float | None = None,
        pos_label: Literal[0, 1] = 1,
        score_type: Literal["probability", "logit"] = "probability",
    ) -> None:
        metric = find_metric(name, beta=beta)
        check_choice("average", average, ("binary", "micro", "macro", "weighted", None))
        check_choice("score_type", score_type, ("probability", "logit"))
        if pos_label not in (0, 1):
            raise bad_option("pos_label", pos_label, "0 or 1, as the booster numbers the classes")
        if average is not None and not metric.per_class:
            raise ValueError(f"average does not apply to {name}.")
        if threshold is not None:
            if metric.table != "matrix":
                raise ValueError(f"threshold does not apply to {name}.")
            bounds = (0, 1) if score_type == "probability" else (-math.inf, math.inf)
            check_number("threshold", threshold, *bounds)
        self.name, self.average, self.beta, self.threshold = name, average, beta, threshold
        self.pos_label, self.score_type = int(pos_label), score_type
        self.higher_is_better = metric.higher_is_better

    def _changed_options(self) -> dict[str, object]:
        defaults = BoostingMetric.__init__.__kwdefaults__ or {}
        return {key: vars(self)[key] for key in defaults if vars(self)[key] != defaults[key]}

    def __repr__(self) -> str:
        options = "".join(f", {key}={value!r}" for key, value in self._changed_options().items())
        return f"metric({self.name!r}{options})"

    def _log_name(self) -> str:
        """The libraries file results by name, so variants of a metric must not share one."""
        options = self._changed_options()
        options.pop("score_type", None)
        parts = [
            str(value) if key == "average" else f"{key}={value}" for key, value in options.items()
        ]
        return "_".join([self.name, *parts])

    def _measure(self, y_true: Data, y_score: Data, sample_weight: Data) -> float:
        metric = find_metric(self.name, beta=self.beta)
        truth, scores, weights = read_scored_rows(y_true, y_score, sample_weight, "y_score")
        check_batch_weights(weights, allow_zero=False)
        if scores.ndim == 1:
            split = split_two_classes(truth)
            if split is None or not is_conventional(split[1]):
                raise ValueError(
                    "The objective gives one score per row, which needs the labels 0 and 1. For "
                    'more classes, use one with a score per class, such as "multi:softprob".'
                )
            codes = orient(split, None)
        else:
            codes = encode(truth, np.arange(scores.shape[1]))[0]
        classes = classes_scored(scores)
        average = self.average or ("binary" if classes == 2 else "macro")
        if classes > 2 and (average == "binary" or self.pos_label != 1):
            raise ValueError(f'average="binary" and pos_label need two classes, not {classes}.')
        if metric.table == "matrix":
            return self._of_matrix(metric, codes, scores, weights, average)
        if metric.table == "curve":
            return self._of_curves(metric, codes, scores, weights, average)
        return self._of_losses(codes, scores, weights)

    def _check(self, scores: Array) -> None:
        if self.score_type == "logit":
            return check_scores(scores) if scores.ndim == 1 else None  # top_classes checks the rest
        try:
            check_probabilities(scores, "y_score")
        except RowError as error:
            raise ValueError(f"{error} {_MARGINS}") from None

    def _of_matrix(
        self, metric: Metric, codes: Array, scores: Array, weights: Array | None, average: str
    ) -> float:
        if scores.ndim == 1:
            self._check(scores)
            predicted = flag_rows(scores, choose_cut(self.threshold, self.score_type))
        elif self.threshold is None:
            predicted = top_classes(scores)
        else:
            raise ValueError("threshold needs a binary objective, with one score per row.")
        matrix = ConfusionMatrix(codes, predicted, pos_label=self.pos_label, sample_weight=weights)
        check_weight_total(matrix.total)
        # The first rounds often flag nothing, and no later value would ever beat a NaN.
        return float(fill_undefined(metric, matrix._measure(metric, average)))

    def _of_curves(
        self, metric: Metric, codes: Array, scores: Array, weights: Array | None, average: str
    ) -> float:
        if scores.ndim == 1:  # margins and probabilities rank alike
            if average == "micro":
                raise ValueError(f'average="micro" of {self.name} needs a score per class.')
            sides = [(codes, scores)]
            if average != "binary" or self.pos_label == 0:
                sides.insert(0, (~codes, -scores))
        else:
            self._check(scores)
            sides = list(each_against_rest(codes, ranking_of(scores, self.score_type)))
        if average == "binary":
            sides = [sides[-1 if self.pos_label else 0]]
        elif average == "micro":
            weights = None if weights is None else np.tile(weights, len(sides))
            masks, columns = zip(*sides, strict=True)
            sides = [(np.concatenate(masks), np.concatenate(columns))]
        with_precision = self.name == "average_precision"
        summaries = np.array([summarize(*side, weights, 1.0, with_precision) for side in sides])
        value = float(average_summaries(metric, summaries, average))
        if math.isnan(value):
            raise ValueError(f"{self.name} is undefined, as an evaluation set has only one class.")
        return value

    def _of_losses(self, codes: Array, scores: Array, weights: Array | None) -> float:
        self._check(scores)
        check_batch_weights(weights, allow_zero=False)
        if self.score_type == "logit":
            losses = getattr(score_rows(codes, scores, "logit"), self.name)
            return float(np.average(losses, weights=weights))
        loss = Loss.LOG if self.name == "log_loss" else Loss.BRIER
        total, weight, _ = sum_loss(loss, codes, scores, weights, "y_score")
        is_halved = loss == Loss.BRIER and classes_scored(scores) == 2
        return total / weight / (2 if is_halved else 1)
