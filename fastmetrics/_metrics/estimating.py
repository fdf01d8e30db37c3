"""Choose and run the method that gives one sample its interval."""

import math
from collections.abc import Sequence
from typing import Literal, TypeAlias

import numpy as np

from fastmetrics._inputs.columns import Array
from fastmetrics._metrics.exact import DeLong, Exact
from fastmetrics._metrics.metric import Metric
from fastmetrics._metrics.sample import Sample
from fastmetrics._stats.influence import LARGE, Spread, influence_interval, is_large
from fastmetrics._stats.intervals import Interval, as_floats, no_interval, require_both_classes
from fastmetrics._stats.resampling import Plan, Statistic, Units, read_interval, resample

IntervalMethod: TypeAlias = Literal[
    "wilson", "adjusted_wilson", "delong", "adjusted_delong", "jackknife", "influence", "bootstrap"
]
GENERAL = ("influence", "bootstrap")


def check_method(method: str | None, own: Sequence[str], metric: Metric) -> None:
    if method not in (None, *own, *GENERAL):
        suited = " or ".join(repr(name) for name in (*own, *GENERAL))
        raise ValueError(f"method={method!r} does not apply to {metric.name} here; use {suited}.")


def check_value(metric: Metric, value: float, where: str) -> float:
    if not math.isfinite(value):
        state = "undefined" if math.isnan(value) else "infinite"
        raise no_interval(metric.name, f"it is {state} {where}")
    if not metric.limits[0] - 1e-6 <= value <= metric.limits[1] + 1e-6:
        raise no_interval(metric.name, f"it is {value:g} {where}, outside its limits")
    return value


def count_independent(sample: Sample) -> float:
    """How many rows or clusters the scarcest kind of row that the metric rests on comes from."""
    sizes, unit = sample.sizes[0], "rows" if sample.sampling.clusters is None else "clusters"
    if sample.needs_both_classes:
        require_both_classes(sample.metric.name, sizes[1], sizes[0], unit)
    if sizes[:2].sum() < 1.5:
        raise no_interval(sample.metric.name, f"it needs at least 2 {unit} of like weight")
    return max(2.0, float(sizes.min(where=sizes > 0, initial=np.inf)))


def least_size(exact: Exact | None, method: str | None) -> float:
    """From which size on the rows' influences are worth finding."""
    if method == "bootstrap":
        return math.inf
    return 0 if method or isinstance(exact, DeLong) else LARGE


def by_spread(
    metric: Metric,
    exact: Exact | None,
    value: Array,
    spread: Spread,
    method: str | None,
    level: float,
) -> Interval:
    spread = spread._replace(sizes=np.asfortranarray(spread.sizes))  # for sums over a short axis
    if isinstance(exact, DeLong) and method != "influence":
        return exact.of_spread(value, spread, metric.limits, level, method)
    return influence_interval(value, spread, metric.limits, level)


def one_by_spread(
    metric: Metric,
    exact: Exact | None,
    value: float,
    spread: Spread,
    method: str | None,
    level: float,
) -> Interval:
    found = as_floats(by_spread(metric, exact, np.array([value]), spread, method, level))
    if math.isnan(found.low):
        raise no_interval(metric.name, "no row influences it", "Pass method='bootstrap'.")
    return found


def holds(
    metric: Metric,
    exact: Exact | None,
    value: float,
    spread: Spread | None,
    method: str | None,
    level: float,
) -> bool:
    """Whether to answer from the influences, and not to resample."""
    if spread is None and method == "influence":
        raise ValueError(
            f"method='influence' does not apply to {metric.name} on these rows, where it is not "
            "smooth; use 'bootstrap'."
        )
    is_asked = not least_size(exact, method)
    return spread is not None and (is_asked or is_large(value, spread, metric.limits, level))


def by_draws(
    sample: Sample, statistic: Statistic, units: Units, value: float, draws: Array, level: float
) -> Interval:
    if sample.sampling.clusters is None:
        return read_interval(statistic, value, draws, level)
    cluster_rows = len(units.rows) / len(units.weights)
    return read_interval(statistic, value, draws, level, count_independent(sample), cluster_rows)


def estimate(
    sample: Sample, exact: Exact | None, value: float, method: str | None, plan: Plan
) -> Interval:
    """By DeLong's method or a general one."""
    count_independent(sample)
    metric, spread = sample.metric, sample.spread(least_size(exact, method))
    if holds(metric, exact, value, spread, method, plan.level):
        assert spread is not None
        return one_by_spread(metric, exact, value, spread, method, plan.level)
    units = sample.units()
    statistic = sample.statistic(units)
    draws = resample([statistic], units, plan)[0]
    return by_draws(sample, statistic, units, value, draws, plan.level)
