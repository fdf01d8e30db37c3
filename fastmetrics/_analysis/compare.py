"""Compare models on the same rows."""

import math
from collections.abc import Callable, Mapping
from itertools import combinations
from typing import Any, Literal, TypeAlias

import numpy as np

from _fastmetrics.pool import map_in_threads
from fastmetrics._analysis.comparison import Comparison
from fastmetrics._analysis.rows import Rows
from fastmetrics._engine.sorting import tabulate_with_order
from fastmetrics._formulas.counts import Counts
from fastmetrics._formulas.registry import Metric, find_metric
from fastmetrics._inputs.classes import coded
from fastmetrics._inputs.columns import Array, factorize, read_labels
from fastmetrics._inputs.errors import bad_option, bad_row
from fastmetrics._inputs.options import Data
from fastmetrics._inputs.rows import is_matrix
from fastmetrics._stats import measures, paired
from fastmetrics._stats.intervals import Interval, area_interval, wilson
from fastmetrics._stats.resampling import (
    Plan,
    Progress,
    Statistic,
    read_interval,
    read_plan,
    resample,
    small_sample_factor,
)
from fastmetrics._tables.intervals import choose_method, require_both_classes

# Each model's estimate, and the test of two models by their places.
Results: TypeAlias = tuple[list[Interval], Callable[[int, int], paired.Difference]]
_FEW = 30  # with fewer rows in a class, DeLong's statistic is read as Student's t
_LEAST_CLUSTERS = 5


def compare(
    y_true: Data,
    predictions: Mapping[Any, Data],
    metric: str = "roc_auc",
    *,
    level: float = 0.95,
    method: Literal["delong", "mcnemar", "bootstrap"] | None = None,
    clusters: Data = None,
    average: Literal["binary", "micro", "macro", "weighted"] = "binary",
    beta: float | None = None,
    labels: Data = None,
    pos_label: object = None,
    sample_weight: Data = None,
    score_type: Literal["probability", "logit", "raw"] = "probability",
    threshold: float | None = None,
    n_resamples: int = 2000,
    seed: int = 0,
    progress: Progress = False,
) -> Comparison:
    """Estimate a metric for each model, and test the difference of every pair.

    `predictions` maps names, or a data frame's columns, to scores. For a count metric they are
    labels, a score matrix, or scores to cut at `threshold`. The default `method` is paired DeLong
    for a binary "roc_auc", McNemar for "accuracy" and "error_rate", and else the paired bootstrap.

    `clusters` has a key per row, such as a patient, and resamples whole clusters. Without it,
    `sample_weight` must count repeated rows. See `interval` and `Report` for the other options.
    """
    found = find_metric(metric, beta=beta)
    plan = read_plan(level, n_resamples, seed, progress)
    rows = Rows(y_true, sample_weight, average, labels, pos_label, score_type, threshold)
    if threshold is not None and found.table != "matrix":
        raise ValueError(f"threshold applies to count metrics, not to {metric}.")
    keys = list(
        getattr(predictions, "columns", predictions if isinstance(predictions, Mapping) else ())
    )
    if not keys or len(set(keys)) < len(keys):
        raise bad_option(
            "predictions", keys or type(predictions), "a mapping of distinct names to predictions"
        )
    names = [f"predictions[{key!r}]" for key in keys]
    models = [_read(rows, found, predictions[key], n) for key, n in zip(keys, names, strict=True)]

    exact = None
    if clusters is None:
        _require_whole(rows.weights)
        if metric == "roc_auc" and all(len(curves) == 1 for curves in models):
            exact = "delong"
        elif found.proportion and not found.per_class:
            exact = "mcnemar"
    method_used = choose_method(method, exact, found)
    if method_used == "delong":
        estimates, test = _delong(rows, found, models, names, plan.level)
    elif method_used == "mcnemar":
        estimates, test = _mcnemar(rows, found, models, plan.level)
    else:
        estimates, test = _bootstrap(rows, found, models, names, clusters, plan)
    pairs = {(keys[a], keys[b]): test(a, b) for a, b in combinations(range(len(keys)), 2)}
    return Comparison(found, method_used, dict(zip(keys, estimates, strict=True)), pairs)


def _read(rows: Rows, metric: Metric, data: Data, name: str) -> Any:
    if metric.table == "curve":
        return rows.curves(metric, rows.read_scores(data, name), name)
    if metric.table == "loss":
        return rows.losses(metric, rows.read_scores(data, name), name)
    if rows.threshold is not None or is_matrix(read_labels(data, name)[0]):
        return rows.decided(metric, rows.read_scores(data, name), name)
    return rows.coded(metric, rows.read_labels(data, name), name)


def _require_whole(weights: Array | None) -> None:
    if weights is not None and (fractions := weights != np.rint(weights)).any():
        cause = "a fraction, which is no count of rows (pass clusters=, even with a key per row),"
        raise bad_row("sample_weight", int(fractions.argmax()), cause)


def _delong(
    rows: Rows, metric: Metric, models: list[Any], names: list[str], level: float
) -> Results:
    def sweep(index: int) -> Any:
        is_positive, scores = models[index][0]
        return paired.delong_terms(is_positive, scores, rows.weights, names[index])

    smaller = _smaller_class(rows, metric, models[0][0][0])
    summaries, variances, terms = zip(*map_in_threads(sweep, range(len(models))), strict=True)
    freedom = smaller - 1 if smaller < _FEW else math.inf

    def test(a: int, b: int) -> paired.Difference:
        gap, error = summaries[a][0] - summaries[b][0], paired.distance(terms[a], terms[b])
        return paired.normal_difference(gap, error, level, smaller, freedom)

    return [area_interval(s, v, level) for s, v in zip(summaries, variances, strict=True)], test


def _total(rows: Rows, mask: Array) -> float:
    return float(np.count_nonzero(mask) if rows.weights is None else rows.weights.sum(where=mask))


def _smaller_class(rows: Rows, metric: Metric, is_positive: Array) -> float:
    positives, negatives = _total(rows, is_positive), _total(rows, ~is_positive)
    if metric.table == "curve":
        require_both_classes(metric, positives, negatives)
    return min(positives, negatives)


def _wilson(rows: Rows, metric: Metric, model: Any, level: float) -> Interval:
    truth, predicted, _ = model
    if not metric.per_class:
        truth, predicted = np.ones(rows.size, bool), truth == predicted
    cells = (_total(rows, a & b) for a in (~truth, truth) for b in (~predicted, predicted))
    return wilson(metric, Counts(*np.array(list(cells))), level)


def _mcnemar(rows: Rows, metric: Metric, models: list[Any], level: float) -> Results:
    counted = [(truth == predicted) == metric.higher_is_better for truth, predicted, _ in models]
    total = _total(rows, np.ones(rows.size, bool))

    def test(a: int, b: int) -> paired.Difference:
        wins, losses = _total(rows, counted[a] > counted[b]), _total(rows, counted[a] < counted[b])
        return paired.mcnemar(wins, losses, total, level)

    return [_wilson(rows, metric, model, level) for model in models], test


def _find_units(
    rows: Rows, metric: Metric, models: list[Any], clusters: Data
) -> tuple[Array, Array, Array, Array | None, float]:
    """Return (the rows to use, their units, the units' sizes, the rows' amounts, clusters)."""
    used = np.arange(rows.size) if rows.weights is None else np.flatnonzero(rows.weights)
    weights = np.ones(rows.size) if rows.weights is None else rows.weights[used]
    if clusters is not None:
        keys = coded(rows.read_labels(clusters, "clusters"), "clusters")[0]
        units = factorize(keys[used], "clusters")[0].astype(np.int64)
        weights = weights / weights.max()
        masses = np.bincount(units, weights)
        if len(masses) < _LEAST_CLUSTERS:
            raise ValueError(f"clusters needs at least {_LEAST_CLUSTERS} keys, not {len(masses)}.")
        # Kish's effective number, as a few large clusters can outweigh all the others.
        effective = max(2.0, float(masses.sum() ** 2 / np.square(masses).sum()))
        # An unseen row has the weight 1, which must be that of a usual row.
        return used, units, np.ones(len(masses)), weights / weights.mean(), effective
    if metric.table != "matrix":
        return used, np.arange(len(used)), weights, None, math.inf
    patterns = models[0][0][used].astype(np.int64)
    for _, predicted, classes in models:
        patterns = factorize(patterns * classes + predicted[used], "y_true")[0].astype(np.int64)
    sizes = np.bincount(patterns, weights)
    examples = np.empty(len(sizes), np.int64)
    examples[patterns] = used
    return examples, np.arange(len(sizes)), sizes, None, math.inf


def _bootstrap(
    rows: Rows, metric: Metric, models: list[Any], names: list[str], clusters: Data, plan: Plan
) -> Results:
    used, units, sizes, amounts, n_clusters = _find_units(rows, metric, models, clusters)
    independent = float(sizes.sum())
    if metric.table == "curve" and len(models[0]) == 1:
        independent = _smaller_class(rows, metric, models[0][0][0])
    elif metric.table == "matrix" and models[0][2] == 2:
        independent = max(2, _smaller_class(rows, metric, models[0][0] == 1))
    if sizes.sum() < 2:
        raise ValueError("An interval needs at least 2 rows.")

    def describe(model: Any, name: str) -> Statistic:
        if metric.table == "loss":
            total = float(sizes.sum()) if amounts is None else len(used)
            return measures.loss_statistic(metric, model[used], total, units, amounts)
        if metric.table == "matrix":
            sides = model[0][used], model[1][used]
            return measures.count_statistic(metric, rows.average, *sides, model[2], units, amounts)
        curves = []
        for is_positive, scores in model:
            table, order = tabulate_with_order(is_positive, scores, name)
            runs = measures.number_runs(metric, table)[paired.places_of_rows(table, order)]
            if is_positive[used].any():  # an average leaves out the classes without rows
                curves.append((is_positive[used], runs[used]))
        return measures.curve_statistic(metric, rows.average, curves, units, amounts)

    statistics = [describe(model, name) for model, name in zip(models, names, strict=True)]
    values = [statistic.value(sizes) for statistic in statistics]
    for value, name in zip(values, names, strict=True):
        if math.isnan(value):
            raise ValueError(f"{metric.name} is undefined for {name} on these rows.")
    draws = resample(statistics, sizes, plan)
    if clusters is None and metric.proportion and metric.per_class and rows.average == "binary":
        estimates = [_wilson(rows, metric, model, plan.level) for model in models]
    else:
        each = zip(statistics, values, draws, strict=True)
        estimates = [read_interval(*parts, plan.level, n_clusters) for parts in each]
    independent = min(independent, n_clusters)

    def test(a: int, b: int) -> paired.Difference:
        error = float((draws[a, 0] - draws[b, 0]).std(ddof=1)) * small_sample_factor(independent)
        gap = values[a] - values[b]
        return paired.normal_difference(gap, error, plan.level, independent, independent - 1)

    return estimates, test
