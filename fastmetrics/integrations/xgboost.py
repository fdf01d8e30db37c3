"""Any metric, for XGBoost's evaluation and early stopping."""

import sys
from typing import Any

import numpy as np

from fastmetrics._engine.checks import has_fractions
from fastmetrics._inputs.options import Data
from fastmetrics._metrics.of_counts import COUNTS
from fastmetrics._predictions.predictions import Predictions
from fastmetrics._tables.report import Report
from fastmetrics.integrations._boosting import BoostingMetric, documented
from fastmetrics.integrations._workers import merge_over_workers

__all__ = ["metric"]

_MAXIMISED = ("auc", "map", "ndcg", "pre")


def _collective() -> Any:
    """XGBoost's channel between its workers, if there are several."""
    collective = sys.modules.get("xgboost.collective")
    return collective if collective and collective.get_world_size() > 1 else None


@documented
class metric(BoostingMetric):
    """A metric for `custom_metric` in `train` and `cv`, and for `eval_metric` in `XGBClassifier`.

    Early stopping goes the right way by itself. For that, a metric of which more is better is
    logged under a name such as "prefer_high_f1", which is its `__name__`.

    Parameters
    ----------
    {booster_options}

    Examples
    --------
    >>> import xgboost as xgb
    >>> import numpy as np
    >>> import fastmetrics as fm
    >>> y = np.arange(100) % 2
    >>> X = 2.0 * y.reshape(-1, 1)
    >>> f1 = fm.integrations.xgboost.metric("f1")
    >>> model = xgb.XGBClassifier(n_estimators=3, eval_metric=f1, n_jobs=1)
    >>> model = model.fit(X, y, eval_set=[(X, y)], verbose=False)
    >>> model.evals_result()["validation_0"][f1.__name__]
    [1.0, 1.0, 1.0]
    """

    @property
    def __name__(self) -> str:
        # XGBoost takes the direction from how the name starts, and maximises "pre". Negating the
        # value would do too, but would turn a user's maximize=True the wrong way.
        name = self._log_name
        if self.higher_is_better:
            return f"prefer_high_{name}"
        return f"low_{name}" if name.startswith(_MAXIMISED) else name

    def __call__(self, first: Data, second: Data, sample_weight: Data = None) -> Any:
        """Take (scores, DMatrix) and return (name, value), or (labels, scores) and the value."""
        if not hasattr(second, "get_label"):
            if np.ndim(second) == 1 and self._options[0].source.keeps_rows_whole:
                raise ValueError(
                    f"{self._log_name} needs all the queries at once, which XGBRanker does not "
                    "pass. Use it as the custom_metric of xgboost.train."
                )
            return self._measure(first, second, sample_weight)
        weights = second.get_weight()
        sizes = np.diff(second.get_uint_info("group_ptr"))
        if len(sizes) and _collective() and self._options[0].takes_grades:
            raise ValueError("A metric over queries cannot be merged across XGBoost's workers.")
        weights = weights if weights.size else None
        value = self._measure_queries(second.get_label(), first, weights, sizes)
        return self.__name__, value

    def _read(self, y_true: Data, y_score: Data, sample_weight: Data) -> Predictions:
        rows = super()._read(y_true, y_score, sample_weight)
        needs_scores = self._options[0].source.key != COUNTS
        is_plain = rows.size and rows.form.has_one_score and self.score_type == "probability"
        if needs_scores and is_plain and not has_fractions(rows.scores):
            raise ValueError(
                f"{self._log_name} needs scores, but the objective gives predicted classes. Use "
                '"multi:softprob" or "binary:logistic".'
            )
        return rows

    def _measure(self, y_true: Data, y_score: Data, sample_weight: Data) -> float:
        if (collective := _collective()) is None:
            return super()._measure(y_true, y_score, sample_weight)
        # XGBoost averages its workers' values, so each must give the value over all the rows.
        found, task = self._options

        def make() -> Report:
            report = Report(metrics=found, score_type=task.score_type, threshold=task.threshold)
            report._add(self._read(y_true, y_score, sample_weight), at_once=True)
            return report

        def gather(own: Any) -> list[Any]:
            return [collective.broadcast(own, root) for root in range(collective.get_world_size())]

        _, view, over = merge_over_workers(make, gather, collective.get_rank())._view_for(found)
        return self._finish(found, view, over)
