"""The confidence interval of a table's metric."""

from typing import Literal

from fastmetrics._inputs.errors import bad_option
from fastmetrics._metrics.metric import Metric
from fastmetrics._predictions.averaging import Average
from fastmetrics._stats.intervals import Interval
from fastmetrics._stats.resampling import Progress, read_plan
from fastmetrics._tables.base import Table
from fastmetrics._tables.intervals import interval_of


def interval(
    table: Table,
    metric: str | Metric,
    *,
    level: float = 0.95,
    method: Literal["delong", "wilson", "bootstrap"] | None = None,
    average: Average = "auto",
    beta: float | None = None,
    n_resamples: int = 2000,
    seed: int = 0,
    progress: Progress = False,
) -> Interval:
    """A confidence interval for a metric of a table whose rows are independent.

    The default `method` is DeLong's for "roc_auc", Wilson's for a plain proportion, and otherwise
    the bootstrap, whose result depends on `seed` and not on threads. `average` defaults to the
    positive class where there is one, and else to "macro". `beta` goes with "fbeta". Weights must
    be whole numbers, and count as repeated rows. `progress` is True for a line on stderr, or a
    function of (done, total). Where no honest interval exists, a `ValueError` says why.
    """
    if not isinstance(table, Table):
        raise bad_option("table", type(table), "a ConfusionMatrix, a ThresholdCurve or a Report")
    found = table._find(metric, average, beta)
    return interval_of(table, found, method, read_plan(level, n_resamples, seed, progress))
