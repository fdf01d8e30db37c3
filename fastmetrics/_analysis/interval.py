"""The confidence interval of a table's metric."""

from typing import Literal

from fastmetrics._formulas.registry import AVERAGES, find_metric
from fastmetrics._inputs.errors import bad_option, check_choice
from fastmetrics._stats.intervals import Interval
from fastmetrics._stats.resampling import Progress, read_plan
from fastmetrics._tables import intervals
from fastmetrics._tables.base import Table
from fastmetrics._tables.count_methods import Average
from fastmetrics._tables.curve import ThresholdCurve
from fastmetrics._tables.matrix import ConfusionMatrix
from fastmetrics._tables.report import Report

_NEEDS = {
    "matrix": "a ConfusionMatrix, such as curve.at(threshold), or a Report",
    "curve": "a ThresholdCurve or a Report",
    "loss": "a Report",
}


def interval(
    table: ConfusionMatrix | ThresholdCurve | Report,
    metric: str,
    *,
    level: float = 0.95,
    method: Literal["delong", "wilson", "bootstrap"] | None = None,
    average: Average | Literal["auto"] = "auto",
    beta: float | None = None,
    n_resamples: int = 2000,
    seed: int = 0,
    progress: Progress = False,
) -> Interval:
    """A confidence interval for a metric of a table whose rows are independent.

    The default `method` is DeLong's for "roc_auc", Wilson's for a plain proportion, and otherwise
    the bootstrap, whose result depends on `seed` and not on threads. `average` defaults to that of
    the table: "binary", or what a `Report` shows. `beta` goes with "fbeta". Weights must be whole
    numbers, and count as repeated rows. `progress` is True for a line on stderr, or a function of
    (done, total). Where no honest interval exists, a `ValueError` says why.
    """
    found = find_metric(metric, beta=beta)
    plan = read_plan(level, n_resamples, seed, progress)
    check_choice("average", average, ("auto", *AVERAGES))
    if isinstance(table, Table):
        intervals.require_counted_rows(table)
    if isinstance(table, Report):
        with table._lock:
            return intervals.of_report(table._filled(), found, average, method, plan)
    if isinstance(table, ConfusionMatrix):
        if found.table == "matrix":
            chosen = "binary" if average == "auto" else average
            return intervals.of_matrix(table, found, chosen, method, plan)
    elif not isinstance(table, ThresholdCurve):
        raise bad_option("table", type(table), "a ConfusionMatrix, a ThresholdCurve or a Report")
    elif found.table == "curve":
        check_choice("average", average, ("auto", "binary"))
        with table._lock:
            return intervals.of_scores(table._store, found, method, plan)
    raise ValueError(f"{metric} needs {_NEEDS[found.table]}, not a {type(table).__name__}.")
