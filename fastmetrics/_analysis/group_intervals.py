"""An interval for every group: for all at once, wherever the metric is smooth."""

from contextlib import suppress

import numpy as np

from fastmetrics._analysis.sampled import sampling_of
from fastmetrics._inputs.columns import Array
from fastmetrics._metrics.estimating import by_spread, estimate
from fastmetrics._metrics.exact import DeLong, Exact
from fastmetrics._metrics.metric import Metric
from fastmetrics._predictions.averaging import Averaging
from fastmetrics._predictions.predictions import Predictions
from fastmetrics._stats.grouping import Grouping
from fastmetrics._stats.intervals import Interval, NoIntervalError, join_methods
from fastmetrics._stats.resampling import Plan
from fastmetrics._stats.sampling import Sampling


def group_intervals(
    metrics: list[Metric],
    rows: Predictions,
    grouping: Grouping,
    values: dict[str, Array],
    plan: Plan,
) -> dict[str, Interval]:
    sampling, found = sampling_of(rows, grouping=grouping), {}
    for metric in metrics:
        if metric.source.keeps_rows_whole and rows.form.has_one_score:
            raise ValueError(
                f"Each group is one query for {metric.name}, so it has no interval of its own. For "
                "that of the mean over the groups, use compare with groups=."
            )
        over, own = metric._averaging(rows.classes), values[metric.name]
        if own.ndim == 1:
            found[metric.name] = _of_all(metric, rows, over, sampling, own, plan)
            continue
        each = [
            _of_all(metric, rows, Averaging(over.classes, "binary", place), sampling, column, plan)
            for place, column in zip(over.classes.places.tolist(), own.T, strict=True)
        ]
        low, high, error = np.array([x[1:4] for x in each]).transpose(1, 2, 0)
        method = join_methods(x.method for x in each)
        found[metric.name] = Interval(own, low, high, error, method, plan.level)
    return found


def _of_all(
    metric: Metric,
    rows: Predictions,
    over: Averaging,
    sampling: Sampling,
    values: Array,
    plan: Plan,
) -> Interval:
    assert sampling.grouping is not None
    exact = metric._exact_for(over) if sampling.clusters is None else None
    if exact and not isinstance(exact, DeLong):
        numbers, method = _by_exact(exact, metric, rows, over, sampling.grouping, plan.level)
    else:
        sample = metric.source.sample(metric, rows, over, sampling)
        if spread := sample.spread():
            found = by_spread(metric, exact, values, spread, None, plan.level)
            numbers, method = np.array(found[1:4]), found.method
            if (is_biased := spread.is_biased & np.isfinite(numbers[0])).any():
                wanted = np.where(is_biased, values, np.nan)
                resampled, other = _one_by_one(metric, rows, over, sampling, wanted, plan)
                numbers = np.where(is_biased, resampled, numbers)
                method = other if is_biased.all() else join_methods([method, other])
            if sample.needs_both_classes:
                numbers[:, sample.worth.sizes.min(axis=1) < 2 - 1e-9] = np.nan
            if sampling.clusters is not None:
                numbers[:, sampling.worth().sizes[:, 0] < 1.5] = np.nan
        else:
            numbers, method = _one_by_one(metric, rows, over, sampling, values, plan)
    low, high, error = np.where(np.isfinite(values), numbers, np.nan)
    return Interval(values, low, high, error, method, plan.level)


def _by_exact(
    exact: Exact,
    metric: Metric,
    rows: Predictions,
    over: Averaging,
    grouping: Grouping,
    level: float,
) -> tuple[Array, str]:
    numbers, by_class = np.empty((3, len(grouping.ids))), over.how == "binary"
    blocks = metric.source.view_groups(rows, grouping, by_class)
    twins = None
    if rows.is_sampled:
        twins = metric.source.view_groups(rows.with_squared_weights(), grouping, by_class)
    for block in blocks:
        squares = twins and next(twins).view
        numbers[:, block.groups] = exact.interval(block.view, squares, over, level)[1:4]
    return numbers, exact.methods[-1]  # the adjusted one, as some group may need that


def _one_by_one(
    metric: Metric,
    rows: Predictions,
    over: Averaging,
    sampling: Sampling,
    values: Array,
    plan: Plan,
) -> tuple[Array, str]:
    """For a metric that moves in steps, has a corner or is biased. NaN values are skipped."""
    grouping = sampling.grouping
    assert grouping is not None
    numbers, methods = np.full((3, len(values)), np.nan), []
    parts = np.split(grouping.order(np.arange(rows.size)), grouping.starts[1:-1])
    for group in np.flatnonzero(np.isfinite(values)).tolist():
        sample = metric.source.sample(
            metric, rows.take(parts[group]), over, sampling.take(parts[group])
        )
        with suppress(NoIntervalError):
            found = estimate(sample, None, float(values[group]), None, plan)
            numbers[:, group] = found[1:4]
            methods.append(found.method)
    return numbers, join_methods(methods)
