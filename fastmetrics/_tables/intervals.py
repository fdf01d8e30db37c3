"""The interval for a metric of a table."""

from contextlib import suppress
from typing import Any

import numpy as np

from fastmetrics._metrics.estimating import check_method, check_value, estimate
from fastmetrics._metrics.exact import DeLong
from fastmetrics._metrics.metric import Metric
from fastmetrics._metrics.source import Held
from fastmetrics._predictions.averaging import Averaging
from fastmetrics._stats.intervals import (
    Interval,
    NoIntervalError,
    as_floats,
    join_methods,
    require_usable_weights,
)
from fastmetrics._stats.resampling import Plan
from fastmetrics._tables.base import Table
from fastmetrics._tables.state import State


def require_independent(state: State, total: float, is_declared: bool = False) -> None:
    require_usable_weights(total, state.has_fractions)
    if state.has_cells and not is_declared:
        raise NoIntervalError(
            "The table holds masks or tokens, which have no error bar here: the cells of one image "
            "or sequence vary together, and the table has lost which those are.",
            "Pass the masks to fastmetrics.compare, which makes each a cluster. If the cells are "
            "independent, pass independent=True to fastmetrics.interval, or flatten them.",
        )


def interval_of(
    table: Table, metric: Metric, method: str | None, plan: Plan, independent: bool = False
) -> Interval:
    with table._lock:
        sums, view, over = table._view_for(metric)
        independent |= metric.source.keeps_images_whole
        require_independent(table._read(), sums.total(), independent)
        held = Held(table._task, sums, view, table._squares_for(metric.source))
        is_single = not metric.per_class or over.how is not None
        exact = metric._exact_for(over if is_single else over._replace(how="binary"))
        check_method(method, exact.methods if exact else (), metric)
        metric.source.expect_interval(sums)
        if is_single:
            return _interval(metric, held, over, method, plan)
        numbers = np.full((len(over.classes.labels), 4), np.nan)  # where a class has no interval
        methods = []
        for row, place in zip(numbers, over.classes.places.tolist(), strict=True):
            if place in over.classes.skipped:
                continue
            with suppress(NoIntervalError):
                found = _interval(
                    metric, held, Averaging(over.classes, "binary", place), method, plan
                )
                row[:] = found[:4]
                methods.append(found.method)
    value, low, high, error = numbers.T.copy()
    return Interval(value, low, high, error, join_methods(methods), plan.level)


def _interval(
    metric: Metric, held: Held[Any, Any], over: Averaging, method: str | None, plan: Plan
) -> Interval:
    source, exact = metric.source, metric._exact_for(over)
    source.check_interval(metric, held.view, over)
    value = check_value(metric, float(metric._evaluate(held.view, over)), "on this table's rows")
    if exact and not isinstance(exact, DeLong) and method in (None, *exact.methods):
        squares = held.squares and source.view(held.squares, held.task)
        found = exact.interval(held.view, squares, over, plan.level, method)
        return as_floats(found)._replace(value=value)
    found = estimate(source.sample_sums(metric, held, over), exact, value, method, plan)
    (below, above), (least, most) = source.slack(metric, held.view, over), metric.limits
    if below or above:
        return found._replace(low=max(found.low - below, least), high=min(found.high + above, most))
    return found
