"""Any metric, for XGBoost's evaluation and early stopping."""

from typing import Any

from fastmetrics._inputs.options import Data
from fastmetrics.integrations._boosting import BoostingMetric

__all__ = ["metric"]

_MAXIMISED = ("auc", "map", "ndcg", "pre")


class metric(BoostingMetric):
    """A metric for `custom_metric` in `train` and `cv`, and for `eval_metric` in `XGBClassifier`.

    Early stopping goes the right way by itself. For that, a metric of which more is better is
    logged under a name such as "prefer_high_f1", which is its `__name__`.

    `average` defaults to "binary" for two classes and to "macro" for more. `threshold` cuts the
    score of class 1, by default at probability 0.5. `pos_label=0` makes the first class positive.
    With a custom objective, pass `score_type="logit"`.
    """

    @property
    def __name__(self) -> str:
        # XGBoost takes the direction from how the name starts, and maximises "pre". Negating the
        # value would do too, but would turn a user's maximize=True the wrong way.
        name = self._log_name()
        if self.higher_is_better:
            return f"prefer_high_{name}"
        return f"low_{name}" if name.startswith(_MAXIMISED) else name

    def __call__(self, first: Data, second: Data, sample_weight: Data = None) -> Any:
        """Take (scores, DMatrix) and return (name, value), or (labels, scores) and the value."""
        if not hasattr(second, "get_label"):
            return self._measure(first, second, sample_weight)
        weights = second.get_weight()
        value = self._measure(second.get_label(), first, weights if weights.size else None)
        return self.__name__, value
