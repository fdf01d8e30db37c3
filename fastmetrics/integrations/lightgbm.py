"""Any metric, for LightGBM's evaluation and early stopping."""

from fastmetrics._inputs.options import Data
from fastmetrics.integrations._boosting import BoostingMetric, documented

__all__ = ["metric"]


@documented
class metric(BoostingMetric):
    """A metric for `feval` in `train` and `cv`, and for `eval_metric` in `LGBMClassifier.fit`.

    LightGBM stops once any metric stalls, so set its parameter `metric="None"` to stop on this one.

    Parameters
    ----------
    {booster_options}

    Examples
    --------
    >>> import lightgbm as lgb
    >>> import numpy as np
    >>> import fastmetrics as fm
    >>> y = np.arange(100) % 2
    >>> X = 2.0 * y.reshape(-1, 1)
    >>> rows, f1 = lgb.Dataset(X, y), fm.integrations.lightgbm.metric("f1")
    >>> settings = {"objective": "binary", "metric": "None", "verbose": -1, "num_threads": 1}
    >>> booster = lgb.train(settings, rows, 3, valid_sets=[rows], feval=f1)
    >>> booster.best_score["training"]["f1"]
    1.0
    """

    # LightGBM's estimators count the parameters, and pass weights and queries only to these.
    def __call__(
        self, first: Data, second: Data, weight: Data = None, group: Data = None
    ) -> tuple[str, float, bool]:
        """Take (scores, Dataset) or (labels, scores, weights, the sizes of the queries)."""
        if hasattr(second, "get_label"):
            weight, group = second.get_weight(), second.get_group()
            first, second = second.get_label(), first
        value = self._measure_queries(first, second, weight, group)
        return self._log_name, value, self.higher_is_better
