"""Each model's interval and the paired tests, by whichever method suits the metric and the rows."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from _fastmetrics.pool import map_in_threads
from fastmetrics._analysis.sampled import value_of
from fastmetrics._inputs.columns import Array
from fastmetrics._metrics.estimating import (
    GENERAL,
    by_draws,
    check_method,
    check_value,
    count_independent,
    holds,
    least_size,
    one_by_spread,
)
from fastmetrics._metrics.exact import DeLong, Exact, Test
from fastmetrics._metrics.sample import Sample
from fastmetrics._predictions.predictions import Predictions
from fastmetrics._stats import paired
from fastmetrics._stats.influence import LARGE, Influence, Spread
from fastmetrics._stats.intervals import Interval, as_floats
from fastmetrics._stats.resampling import Plan, Units, resample, small_sample_factor

_FEW = 30  # with fewer rows in a class, DeLong's statistic is read as Student's t


class Results(NamedTuple):
    estimates: list[Interval]
    test: Test
    method: str  # of the test


def judge(
    samples: list[Sample], models: list[Predictions], method: str | None, plan: Plan
) -> Results:
    """`models` has the rows behind each sample."""
    metric, over = samples[0].metric, samples[0].over
    exact = metric._exact_for(over) if samples[0].sampling.clusters is None else None

    def measure(place: int, known: float | None) -> float:
        rows = models[place]
        value = value_of(metric, rows, samples[place].over).item() if known is None else known
        return check_value(metric, value, f"for {rows.score_name} on these rows")

    check_method(method, exact.tests if exact else (), metric)
    if exact is None or isinstance(exact, DeLong) or method in GENERAL:
        return by_general_method(samples, measure, exact, method, plan)
    estimates = [_by_exact(exact, *own, plan.level) for own in zip(samples, models, strict=True)]
    for place, found in enumerate(estimates):
        measure(place, found.value)
    if exact.tests:
        return Results(estimates, exact.test(samples, plan.level), exact.tests[0])
    return by_general_method(samples, measure, None, None, plan)._replace(estimates=estimates)


def _by_exact(exact: Exact, sample: Sample, rows: Predictions, level: float) -> Interval:
    metric, over = sample.metric, sample.over
    view = metric.source.view_rows(rows)
    value = float(metric._evaluate(view, over))
    squares = metric.source.view_rows(rows.with_squared_weights()) if rows.is_sampled else None
    return as_floats(exact.interval(view, squares, over, level))._replace(value=value)


def by_general_method(
    samples: list[Sample],
    measure: Callable[[int, float | None], float],
    exact: Exact | None,
    method: str | None,
    plan: Plan,
) -> Results:
    """`measure` gives the checked value of a model, from its place and the value if it is known."""
    metric, sampling, level = samples[0].metric, samples[0].sampling, plan.level
    independent = list(map(count_independent, samples))
    assessed = map_in_threads(lambda sample: sample.assess(least_size(exact, method)), samples)
    values = [measure(place, found and found[0].value) for place, found in enumerate(assessed)]
    influences = [found[0] for found in assessed if found]
    spreads: list[Spread | None] = [None] * len(samples)
    if len(influences) == len(samples):
        gaps = sampling.gaps(influences)
        spreads = [
            found and found[1]._replace(variance=gaps[place, place : place + 1])
            for place, found in enumerate(assessed)
        ]
    if not all(
        holds(metric, exact, *own, method, level) for own in zip(values, spreads, strict=True)
    ):
        return _by_bootstrap(samples, values, independent, plan)
    estimates = [
        one_by_spread(metric, exact, value, spread, method, level)
        for value, spread in zip(values, spreads, strict=True)
        if spread
    ]
    is_delong = isinstance(exact, DeLong) and method != "influence"
    evenness = samples[0].worth.evenness.item()
    is_uneven = evenness < 0.9 and evenness * independent[0] < 10 * LARGE
    is_small = is_delong and method != "delong" and (independent[0] < _FEW or is_uneven)

    def test(a: int, b: int) -> paired.Difference:
        variance, size = gaps[max(a, b), min(a, b)], min(independent[a], independent[b])
        freedom = math.inf
        if is_small:
            freedom = max(1, evenness * _satterthwaite(samples[0], influences[a], influences[b]))
        elif not is_delong:
            variance, freedom = variance * size / (size - 1), max(1, evenness * size - 1)
        gap = values[a] - values[b]
        return paired.normal_difference(gap, math.sqrt(variance), level, size, freedom)

    name = "adjusted_delong" if is_small else "delong" if is_delong else "influence"
    return Results(estimates, test, name)


def _satterthwaite(sample: Sample, a: Influence, b: Influence) -> float:
    """The degrees of freedom of a variance that is the sum of the two classes' variances."""
    squares = (a.terms - b.terms) ** 2
    squares = squares if sample.sampling.variances is None else squares * sample.sampling.variances
    parts = np.bincount(sample.sides[0].is_positive, squares, 2)  # type: ignore[attr-defined]
    freedoms = sample.sizes[0] - 1
    if not parts.sum() > 1e-30:
        return float(freedoms.min())
    return float(1 / ((parts / parts.sum()) ** 2 / freedoms).sum())


def _by_bootstrap(
    samples: list[Sample], values: list[float], independent: list[float], plan: Plan
) -> Results:
    patterns = [sample.patterns() for sample in samples]
    shared = [part for own in patterns for part in own] if all(patterns) else []
    units = Units.of(samples[0].sampling, shared)
    statistics = [sample.statistic(units) for sample in samples]
    draws = resample(statistics, units, plan)
    estimates = [
        by_draws(sample, statistic, units, value, own, plan.level)
        for sample, statistic, value, own in zip(samples, statistics, values, draws, strict=True)
    ]

    # With clusters, the resamples are widened enough as they are.
    evenness = samples[0].worth.evenness.item() if samples[0].sampling.clusters is None else 1

    def unseen_variance(own: Array) -> float:
        may_hide_spread = statistics[0].is_discrete or statistics[0].jumps
        return float(np.nanvar(own[1] - own[0])) if may_hide_spread else 0

    def test(a: int, b: int) -> paired.Difference:
        size = min(independent[a], independent[b])
        variance = float((draws[a, 0] - draws[b, 0]).var(ddof=1))
        variance += unseen_variance(draws[a]) + unseen_variance(draws[b])
        error = max(statistics[a].widening, small_sample_factor(size)) * math.sqrt(variance)
        return paired.normal_difference(
            values[a] - values[b], error, plan.level, size, max(1, evenness * size - 1)
        )

    return Results(estimates, test, "bootstrap")
