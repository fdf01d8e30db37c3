"""Any metric, for LightGBM's evaluation and early stopping."""

from fastmetrics._inputs.options import Data
from fastmetrics.integrations._boosting import BoostingMetric

__all__ = ["metric"]


class metric(BoostingMetric):
    """A metric for `feval` in `train` and `cv`, and for `eval_metric` in `LGBMClassifier.fit`.

    LightGBM stops once any metric stalls, so set its parameter `metric="None"` to stop on this one.

    `average` defaults to "binary" for two classes and to "macro" for more. `threshold` cuts the
    score of class 1, by default at probability 0.5. `pos_label=0` makes the first class positive.
    With a custom objective, pass `score_type="logit"`.
    """

    # LightGBM's estimators count the parameters, and pass weights only if there is a third.
    def __call__(self, first: Data, second: Data, weight: Data = None) -> tuple[str, float, bool]:
        """Take (scores, Dataset) or (labels, scores, weights)."""
        if hasattr(second, "get_label"):
            first, second, weight = second.get_label(), first, second.get_weight()
        return self._log_name(), self._measure(first, second, weight), self.higher_is_better
