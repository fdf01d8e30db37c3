"""The paired bootstrap of `compare`."""

import math
from collections.abc import Callable

import numpy as np

from fastmetrics._analysis.groups import measure_groups
from fastmetrics._inputs.columns import Array, factorize
from fastmetrics._metrics.exact import Model, Results
from fastmetrics._metrics.metric import Metric
from fastmetrics._metrics.of_rows import mean_statistic
from fastmetrics._metrics.source import Sample
from fastmetrics._predictions.predictions import Predictions
from fastmetrics._stats import paired
from fastmetrics._stats.grouping import Grouping
from fastmetrics._stats.intervals import require_both_classes
from fastmetrics._stats.resampling import (
    Plan,
    Statistic,
    Units,
    read_interval,
    resample,
    small_sample_factor,
)

_LEAST_CLUSTERS = 5


def _find_units(rows: Predictions, samples: list[Sample], clusters: Array | None) -> Units:
    used = np.arange(rows.size) if rows.weights is None else np.flatnonzero(rows.weights)
    weights = np.ones(rows.size) if rows.weights is None else rows.weights[used].astype(np.float64)
    if clusters is not None:
        units, found = factorize(clusters[used], "clusters")
        if len(found) < _LEAST_CLUSTERS:
            raise ValueError(
                f"clusters needs at least {_LEAST_CLUSTERS} keys, not {len(found)}. By default, "
                "each image or sequence is one."
            )
        # An unseen row has the weight 1, which must be that of a usual row.
        return Units(used, units.astype(np.int64), np.ones(len(found)), weights / weights.mean())
    if not samples[0].patterns:
        return Units(used, np.arange(len(used)), weights)
    patterns = samples[0].patterns[0][used].astype(np.int64)
    for sample in samples:
        own = sample.patterns[1][used].astype(np.int64)
        patterns = factorize(patterns * (own.max() + 1) + own, "y_true")[0].astype(np.int64)
    sizes = np.bincount(patterns, weights)
    examples = np.empty(len(sizes), np.int64)
    examples[patterns] = used
    return Units(examples, np.arange(len(sizes)), sizes)


def _count_independent(metric: Metric, sample: Sample, units: Units) -> float:
    """How many rows or clusters the scarcest kind of row that the metric rests on comes from."""
    sides = [np.ones(len(units.rows), bool)]
    if sample.is_positive is not None:
        sides = [sample.is_positive[units.rows], ~sample.is_positive[units.rows]]
    if units.amounts is None:
        present = effective = [float(units.sizes.sum(where=side)) for side in sides]
    else:
        masses = [np.bincount(units.of_rows, units.amounts * side) for side in sides]
        present = [float(np.count_nonzero(mass)) for mass in masses]
        # Kish's effective number, as a few large clusters can outweigh all the others.
        effective = [float(mass.sum() ** 2 / (np.square(mass).sum() or 1)) for mass in masses]
    if sample.needs_both_classes:
        unit = "rows" if units.amounts is None else "clusters"
        require_both_classes(metric.name, present[0], present[1], unit)
    if units.sizes.sum() < 2:
        raise ValueError("An interval needs at least 2 rows.")
    return max(2.0, min(count for count in effective if count))


def by_bootstrap(
    metric: Metric,
    models: list[Model],
    clusters: Array | None,
    plan: Plan,
) -> Results:
    source = metric.source
    samples = [source.sample(metric, *model) for model in models]
    units = _find_units(models[0].rows, samples, clusters)
    independent = _count_independent(metric, samples[0], units)
    views, values = [source.view_rows(rows) for rows, _ in models], []
    for view, (rows, over) in zip(views, models, strict=True):
        values.append(float(metric._evaluate(view, over)))
        if not math.isfinite(values[-1]):
            state = "undefined" if math.isnan(values[-1]) else "infinite"
            raise ValueError(f"{metric.name} is {state} for {rows.score_name} on these rows.")
    statistics = [sample.statistic(units) for sample in samples]
    draws = resample(statistics, units.sizes, plan)
    exact, overs = metric.exact, [over for _, over in models]
    if clusters is None and exact and not exact.test and exact.suits(overs[0]):
        estimates = [exact.interval(*own, plan.level) for own in zip(views, overs, strict=True)]
    else:
        widening = () if clusters is None else (independent, len(units.rows) / len(units.sizes))
        each = zip(statistics, values, draws, strict=True)
        estimates = [read_interval(*parts, plan.level, *widening) for parts in each]
    return estimates, _paired_test(statistics, values, draws, independent, plan.level)


def _paired_test(
    statistics: list[Statistic], values: list[float], draws: Array, independent: float, level: float
) -> Callable[[int, int], paired.Difference]:
    def test(a: int, b: int) -> paired.Difference:
        factor = max(statistics[a].widening, small_sample_factor(independent))
        error = factor * float((draws[a, 0] - draws[b, 0]).std(ddof=1))
        gap = values[a] - values[b]
        return paired.normal_difference(gap, error, level, independent, independent - 1)

    return test


def over_groups(
    metric: Metric, models: list[Predictions], grouping: Grouping, plan: Plan
) -> tuple[Results, str]:
    """Compare the means over the groups where every model has a value, and say which those are."""
    table = np.array([measure_groups([metric], rows, grouping)[0][metric.name] for rows in models])
    table = table[:, np.isfinite(table).all(axis=0)]
    count, left_out = table.shape[1], len(grouping.ids) - table.shape[1]
    if count < _LEAST_CLUSTERS:
        raise ValueError(
            f"{metric.name} is defined in {count} of the groups, but at least {_LEAST_CLUSTERS} "
            "are needed."
        )
    units, values = Units.of_sizes(np.ones(count)), table.mean(axis=1).tolist()
    statistics = [mean_statistic(metric, own, None, units) for own in table]
    draws = resample(statistics, units.sizes, plan)
    each = zip(statistics, values, draws, strict=True)
    estimates = [read_interval(*parts, plan.level, count) for parts in each]
    more = f"; it is undefined in {left_out:,} more" if left_out else ""
    test = _paired_test(statistics, values, draws, count, plan.level)
    return (estimates, test), f"The metric is the mean over {count:,} groups{more}."
