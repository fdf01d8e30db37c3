"""The three paired methods of `compare`. `models` are as `Rows` gives them for the metric."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from _fastmetrics.pool import map_in_threads
from fastmetrics._analysis.rows import Rows
from fastmetrics._engine.sorting import tabulate_with_order
from fastmetrics._formulas.counts import Counts
from fastmetrics._formulas.registry import Metric
from fastmetrics._inputs.classes import coded
from fastmetrics._inputs.columns import Array, factorize
from fastmetrics._inputs.options import Data
from fastmetrics._stats import measures, paired
from fastmetrics._stats.intervals import Interval, area_interval, wilson
from fastmetrics._stats.resampling import (
    Plan,
    Statistic,
    read_interval,
    resample,
    small_sample_factor,
)
from fastmetrics._tables.intervals import require_both_classes

# Each model's estimate, and the test of two models by their places.
Results: TypeAlias = tuple[list[Interval], Callable[[int, int], paired.Difference]]
_FEW = 30  # with fewer rows in a class, DeLong's statistic is read as Student's t
_LEAST_CLUSTERS = 5


def by_delong(
    rows: Rows, metric: Metric, models: list[Any], names: list[str], level: float
) -> Results:
    def sweep(index: int) -> Any:
        is_positive, scores = models[index][0]
        return paired.delong_terms(is_positive, scores, rows.weights, names[index])

    is_positive = models[0][0][0]
    sizes = _total(rows, is_positive), _total(rows, ~is_positive)
    require_both_classes(metric, *sizes)
    smaller = min(sizes)
    summaries, variances, terms = zip(*map_in_threads(sweep, range(len(models))), strict=True)
    freedom = smaller - 1 if smaller < _FEW else math.inf

    def test(a: int, b: int) -> paired.Difference:
        gap, error = summaries[a][0] - summaries[b][0], paired.distance(terms[a], terms[b])
        return paired.normal_difference(gap, error, level, smaller, freedom)

    return [area_interval(s, v, level) for s, v in zip(summaries, variances, strict=True)], test


def _total(rows: Rows, mask: Array) -> float:
    return float(np.count_nonzero(mask) if rows.weights is None else rows.weights.sum(where=mask))


def _wilson(rows: Rows, metric: Metric, model: Any, level: float) -> Interval:
    truth, predicted, _ = model
    if not metric.per_class:
        truth, predicted = np.ones(rows.size, bool), truth == predicted
    cells = (_total(rows, a & b) for a in (~truth, truth) for b in (~predicted, predicted))
    return wilson(metric, Counts(*np.array(list(cells))), level)


def by_mcnemar(rows: Rows, metric: Metric, models: list[Any], level: float) -> Results:
    counted = [(truth == predicted) == metric.higher_is_better for truth, predicted, _ in models]
    total = _total(rows, np.ones(rows.size, bool))

    def test(a: int, b: int) -> paired.Difference:
        wins, losses = _total(rows, counted[a] > counted[b]), _total(rows, counted[a] < counted[b])
        return paired.mcnemar(wins, losses, total, level)

    return [_wilson(rows, metric, model, level) for model in models], test


class Units(NamedTuple):
    """What is resampled: clusters, rows, or sets of rows that every model treats alike."""

    rows: Array  # those that stand for the units
    of_rows: Array
    sizes: Array
    amounts: Array | None = None


def _find_units(rows: Rows, metric: Metric, models: list[Any], clusters: Data) -> Units:
    used = np.arange(rows.size) if rows.weights is None else np.flatnonzero(rows.weights)
    weights = np.ones(rows.size) if rows.weights is None else rows.weights[used]
    if clusters is not None:
        keys = coded(rows.read_keys(clusters, "clusters"), "clusters")[0]
        units, found = factorize(keys[used], "clusters")
        if len(found) < _LEAST_CLUSTERS:
            raise ValueError(f"clusters needs at least {_LEAST_CLUSTERS} keys, not {len(found)}.")
        # An unseen row has the weight 1, which must be that of a usual row.
        return Units(used, units.astype(np.int64), np.ones(len(found)), weights / weights.mean())
    if metric.table != "matrix":
        return Units(used, np.arange(len(used)), weights)
    patterns = models[0][0][used].astype(np.int64)
    for _, predicted, classes in models:
        patterns = factorize(patterns * classes + predicted[used], "y_true")[0].astype(np.int64)
    sizes = np.bincount(patterns, weights)
    examples = np.empty(len(sizes), np.int64)
    examples[patterns] = used
    return Units(examples, np.arange(len(sizes)), sizes)


def _count_independent(metric: Metric, model: Any, units: Units) -> float:
    """How many rows or clusters the scarcest kind of row that the metric rests on comes from."""
    sides = [np.ones(len(units.rows), bool)]
    if metric.table == "curve" and len(model) == 1:
        sides = [model[0][0][units.rows], ~model[0][0][units.rows]]
    elif metric.table == "matrix" and model[2] == 2 and (metric.per_class or not metric.proportion):
        sides = [model[0][units.rows] == code for code in (1, 0)]
    if units.amounts is None:
        present = effective = [float(units.sizes.sum(where=side)) for side in sides]
    else:
        masses = [np.bincount(units.of_rows, units.amounts * side) for side in sides]
        present = [float(np.count_nonzero(mass)) for mass in masses]
        # Kish's effective number, as a few large clusters can outweigh all the others.
        effective = [float(mass.sum() ** 2 / (np.square(mass).sum() or 1)) for mass in masses]
    if metric.table == "curve" and len(sides) == 2:
        unit = "rows" if units.amounts is None else "clusters"
        require_both_classes(metric, present[0], present[1], unit)
    if units.sizes.sum() < 2:
        raise ValueError("An interval needs at least 2 rows.")
    return max(2.0, min(count for count in effective if count))


def _describe(metric: Metric, average: str, model: Any, name: str, units: Units) -> Statistic:
    used, links = units.rows, (units.of_rows, units.amounts)
    if metric.table == "loss":
        total = max(float(units.sizes.sum()), len(used))
        return measures.loss_statistic(metric, model[used], total, *links)
    if metric.table == "matrix":
        truth, predicted, classes = model
        return measures.count_statistic(
            metric, average, truth[used], predicted[used], classes, units.sizes, *links
        )
    curves = []
    for is_positive, scores in model:
        table, order = tabulate_with_order(is_positive, scores, name)
        runs = measures.number_runs(metric, table)[paired.places_of_rows(table, order)]
        if is_positive[used].any():  # an average leaves out the classes without rows
            curves.append((is_positive[used], runs[used]))
    return measures.curve_statistic(metric, average, curves, *links)


def by_bootstrap(
    rows: Rows, metric: Metric, models: list[Any], names: list[str], clusters: Data, plan: Plan
) -> Results:
    units = _find_units(rows, metric, models, clusters)
    independent = _count_independent(metric, models[0], units)
    statistics, values = [], []
    for model, name in zip(models, names, strict=True):
        statistics.append(_describe(metric, rows.average, model, name, units))
        values.append(statistics[-1].value(units.sizes))
        if math.isnan(values[-1]):
            raise ValueError(f"{metric.name} is undefined for {name} on these rows.")
    draws = resample(statistics, units.sizes, plan)
    if clusters is None and metric.proportion and metric.per_class and rows.average == "binary":
        estimates = [_wilson(rows, metric, model, plan.level) for model in models]
    else:
        widening = () if clusters is None else (independent, len(units.rows) / len(units.sizes))
        each = zip(statistics, values, draws, strict=True)
        estimates = [read_interval(*parts, plan.level, *widening) for parts in each]

    def test(a: int, b: int) -> paired.Difference:
        factor = max(statistics[a].widening, small_sample_factor(independent))
        error = factor * float((draws[a, 0] - draws[b, 0]).std(ddof=1))
        gap = values[a] - values[b]
        return paired.normal_difference(gap, error, plan.level, independent, independent - 1)

    return estimates, test
