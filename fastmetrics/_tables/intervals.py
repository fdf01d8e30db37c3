"""Choose and run the interval for a metric of a table."""

import math
from contextlib import suppress
from typing import Any

import numpy as np

from fastmetrics._metrics.exact import choose_method
from fastmetrics._metrics.metric import Metric
from fastmetrics._predictions.averaging import Averaging
from fastmetrics._stats.intervals import Interval, NoIntervalError, no_interval, require_counts
from fastmetrics._stats.resampling import Plan, bootstrap
from fastmetrics._tables.base import Table


def interval_of(table: Table, metric: Metric, method: str | None, plan: Plan) -> Interval:
    with table._lock:
        sums, view, over = table._view_for(metric)
        require_counts(table._read().has_fractions, sums.total())
        if not metric.per_class or over.how is not None:
            return _interval(metric, sums, view, over, method, plan)
        method = _choose(metric, over._replace(how="binary"), method)
        numbers = np.full((len(over.classes.labels), 4), np.nan)  # where a class has no interval
        for row, place in zip(numbers, over.classes.places.tolist(), strict=True):
            if place in over.classes.skipped:
                continue
            with suppress(NoIntervalError):
                own = Averaging(over.classes, "binary", place)
                row[:] = _interval(metric, sums, view, own, method, plan)[:4]
    value, low, high, error = numbers.T.copy()
    return Interval(value, low, high, error, method, plan.level)


def _choose(metric: Metric, over: Averaging, method: str | None) -> str:
    exact = metric.exact.method if metric.exact and metric.exact.suits(over) else None
    return choose_method(method, exact, metric)


def _interval(
    metric: Metric, sums: Any, view: Any, over: Averaging, method: str | None, plan: Plan
) -> Interval:
    source, method = metric.source, _choose(metric, over, method)
    source.check_interval(metric, view, over)
    value = float(metric._evaluate(view, over))
    if not math.isfinite(value):
        raise no_interval(
            metric.name,
            f"it is {'undefined' if math.isnan(value) else 'infinite'} on this table's rows",
        )
    if metric.exact and method == metric.exact.method:
        found = metric.exact.interval(view, over, plan.level)
    else:
        statistic, units = source.resample_sums(metric, sums, view, over)
        found = bootstrap(statistic, units.sizes, value, plan)
    (below, above), (least, most) = source.slack(metric, view, over), metric.limits
    return found._replace(low=max(found.low - below, least), high=min(found.high + above, most))
