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

    # LightGBM's estimators count the parameters, and pass weights and queries only to these.
    def __call__(
        self, first: Data, second: Data, weight: Data = None, group: Data = None
    ) -> tuple[str, float, bool]:
        """Take (scores, Dataset) or (labels, scores, weights, the sizes of the queries)."""
        if hasattr(second, "get_label"):
            first, second, weight, group = (
                second.get_label(),
                first,
                second.get_weight(),
                second.get_group(),
            )
        value = self._measure_queries(first, second, weight, group)
        return self._log_name(), value, self.higher_is_better
