"""A metric, measured on the labels and scores that boosting libraries pass."""

import math
from typing import Any, Literal

import numpy as np

from fastmetrics._analysis.groups import by_group
from fastmetrics._formulas.counts import mean_of_defined
from fastmetrics._inputs.batches import Arguments
from fastmetrics._inputs.caching import cached
from fastmetrics._inputs.docstrings import sharing
from fastmetrics._inputs.errors import bad_option
from fastmetrics._inputs.options import Data, as_scalar, check_number
from fastmetrics._inputs.positive import is_conventional
from fastmetrics._metrics.lookup import find_metric
from fastmetrics._metrics.metric import Metric
from fastmetrics._metrics.of_counts import COUNTS, fill_undefined
from fastmetrics._predictions.averaging import Averaging
from fastmetrics._predictions.predictions import Predictions
from fastmetrics._predictions.task import ScoreType, Task

documented = sharing(
    {
        "booster_options": """
            name : str or Metric
                One of `metric_names()`, or a `Metric`.
            average : {"binary", "micro", "macro", "weighted"}, optional
                How the classes' values are combined. The default is "binary" for two classes, and
                "macro" for more.
            beta : float, optional
                The parameter of the metric "fbeta".
            threshold : float, optional
                The least score of class 1 at which it is predicted. The default is a probability of
                0.5.
            pos_label : {0, 1}, default 1
                The positive one of two classes, as the booster numbers them.
            score_type : {"probability", "logit", "raw"}, default "probability"
                The scale of the booster's scores. With a custom objective, pass "logit".
        """,
    }
)


class BoostingMetric:
    """Holds only its options, so that an estimator that keeps one can be pickled and cloned."""

    def __init__(
        self,
        name: str | Metric,
        *,
        average: Literal["binary", "micro", "macro", "weighted"] | None = None,
        beta: float | None = None,
        threshold: float | None = None,
        pos_label: Literal[0, 1] = 1,
        score_type: ScoreType = "probability",
    ) -> None:
        if pos_label not in (0, 1):
            raise bad_option("pos_label", pos_label, "0 or 1, as the booster numbers the classes")
        self.name, self.average, self.beta, self.threshold = name, average, beta, threshold
        self.pos_label, self.score_type = int(pos_label), score_type
        metric, _ = self._options
        metric._check_single("A booster")
        if metric.target is not None:
            raise ValueError(
                f"{metric.name} is best at {metric.target:g}, so it has no direction to stop by."
            )
        if average is not None and not metric.per_class:
            raise ValueError(f"average does not apply to {metric.name}.")
        if threshold is not None and metric.source.key != COUNTS:
            raise ValueError(f"threshold does not apply to {metric.name}.")
        if threshold is not None and score_type == "probability":
            check_number("threshold", as_scalar(threshold), 0, 1)
        self.higher_is_better = metric.higher_is_better

    @cached
    def _options(self) -> tuple[Metric, Task]:
        task = Task.read(score_type=self.score_type, threshold=self.threshold, multilabel=False)
        return find_metric(self.name, self.average or "auto", self.beta), task

    def __setattr__(self, name: str, value: object) -> None:
        for derived in ("_options", "_log_name"):
            vars(self).pop(derived, None)
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if not key.startswith("_")}

    def _changed_options(self) -> dict[str, object]:
        defaults = BoostingMetric.__init__.__kwdefaults__ or {}
        return {key: vars(self)[key] for key in defaults if vars(self)[key] != defaults[key]}

    def __repr__(self) -> str:
        options = "".join(f", {key}={value!r}" for key, value in self._changed_options().items())
        return f"metric({self.name!r}{options})"

    @cached
    def _log_name(self) -> str:
        """The libraries file results by name, so variants of a metric must not share one."""
        options = self._changed_options()
        options.pop("score_type", None)
        parts = [
            str(value) if key == "average" else f"{key}={value}" for key, value in options.items()
        ]
        return "_".join([self._options[0].name, *parts])

    def _read(self, y_true: Data, y_score: Data, sample_weight: Data) -> Predictions:
        metric, task = self._options
        rows = Predictions(task, Arguments(y_true, None, y_score, sample_weight))
        if not rows.size:
            return rows
        metric._check(task, rows.form)
        if len(rows.shape) > 1 and rows.size > rows.shape[0]:
            raise ValueError(f"A booster's labels must have one column, not shape {rows.shape}.")
        if not is_conventional(rows.seen):
            raise ValueError(
                "The objective gives one score per row, which needs the labels 0 and 1. For "
                'more classes, use one with a score per class, such as "multi:softprob".'
            )
        if task.threshold is not None and task.score_type == "probability":
            _ = rows.probabilities  # the user never sees them, so may not know they are margins
        return rows

    def _measure(self, y_true: Data, y_score: Data, sample_weight: Data) -> float:
        metric, rows = self._options[0], self._read(y_true, y_score, sample_weight)
        rows.require_rows()
        return self._finish(metric, metric.source.view_rows(rows), metric._averaging(rows.classes))

    def _measure_queries(self, y_true: Data, y_score: Data, weights: Data, sizes: Data) -> float:
        """The mean over the queries of a ranking data set, which have these sizes."""
        metric = self._options[0]
        if sizes is None or not len(sizes) or not metric.takes_grades:
            return self._measure(y_true, y_score, weights)
        queries = np.arange(len(sizes)).repeat(np.asarray(sizes, np.intp))
        is_per_query = weights is not None and len(weights) == len(sizes)  # as in XGBoost
        options: dict[str, Any] = {"sample_weight": None if is_per_query else weights}
        groups = by_group(y_true, y_score=y_score, groups=queries, metrics=metric, **options)
        values = groups[metric]
        if np.isnan(values).all():
            raise ValueError(f"{metric.name} is undefined, as no query has a relevant row.")
        return float(mean_of_defined(values, np.asarray(weights) if is_per_query else None))

    def _finish(self, metric: Metric, view: Any, over: Averaging) -> float:
        if self.pos_label == 0:  # the scores are still those of class 1
            if len(over.classes.labels) > 2:
                raise ValueError(f"pos_label needs two classes, not {len(over.classes.labels)}.")
            over = over._replace(place=0)
        value = metric._evaluate(view, over)
        if metric.source.key == COUNTS:
            # The first rounds often flag nothing, and no later value would ever beat a NaN.
            return float(fill_undefined(metric, value))
        if math.isnan(value):
            raise ValueError(
                f"{metric.name} is undefined, as an evaluation set has only one class."
            )
        return float(value)
