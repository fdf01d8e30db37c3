"""The confidence interval of a table's metric."""

from fastmetrics._inputs.docstrings import documented
from fastmetrics._inputs.errors import bad_option
from fastmetrics._inputs.options import check_flag
from fastmetrics._metrics.estimating import IntervalMethod
from fastmetrics._metrics.metric import Metric
from fastmetrics._predictions.averaging import Average
from fastmetrics._stats.intervals import Interval
from fastmetrics._stats.resampling import Progress, read_plan
from fastmetrics._tables.base import Table
from fastmetrics._tables.intervals import interval_of


@documented
def interval(
    table: Table,
    metric: str | Metric,
    *,
    level: float = 0.95,
    method: IntervalMethod | None = None,
    average: Average = "auto",
    beta: float | None = None,
    independent: bool = False,
    n_resamples: int = 2000,
    seed: int = 0,
    progress: Progress = False,
) -> Interval:
    """Give a metric of a table its confidence interval.

    The rows are taken to be independent; for clustered rows, use `compare` with one model. The
    table's `weight_type` says what its weights mean.

    Parameters
    ----------
    table : ConfusionMatrix, ThresholdCurve or Report
        It may have been streamed, merged or stored.
    {metric}
    level : float, default 0.95
        The confidence level.
    method : str, optional
        "wilson" or "adjusted_wilson" for a proportion or F1, "delong" or "adjusted_delong" for ROC
        AUC, "jackknife" for balanced accuracy, "influence" or "bootstrap". The default is the
        metric's own method if it has one, adjusted where the sample needs that. Otherwise it is
        "influence" where the sample is large enough, else "bootstrap".
    {average}
    {beta}
    independent : bool, default False
        Declares that the cells of masks or token sequences are independent. They seldom are, so
        without this a table of them is refused.
    {resampling}

    Returns
    -------
    Interval
        With `average=None` it holds arrays, with NaN for a class that has no interval.

    Raises
    ------
    ValueError
        If no honest interval exists, as for an undefined value. The message says why.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> matrix = fm.ConfusionMatrix.from_counts([[50, 3], [7, 40]])
    >>> fm.interval(matrix, "recall")
    0.8511 (95% interval 0.7231 to 0.9302, adjusted_wilson)
    """
    if not isinstance(table, Table):
        raise bad_option("table", type(table), "a ConfusionMatrix, a ThresholdCurve or a Report")
    check_flag("independent", independent)
    found, plan = table._find(metric, average, beta), read_plan(level, n_resamples, seed, progress)
    return interval_of(table, found, method, plan, independent)
