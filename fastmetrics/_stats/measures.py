"""Each kind of metric as a `Statistic`, from rows that belong to units.

In every function, `units` and `amounts` have one entry per row, as in `Links`.
"""

import math
from collections.abc import Sequence

import numpy as np

from fastmetrics._engine import dispatch
from fastmetrics._engine.sorting import ThresholdTable
from fastmetrics._formulas.counts import Counts, over_classes, ratio
from fastmetrics._formulas.registry import Metric, average_counts, average_summaries
from fastmetrics._inputs.columns import Array
from fastmetrics._stats.resampling import Links, Statistic, small_sample_factor


def limits_of(metric: Metric) -> tuple[float, float]:
    if metric.table == "loss":
        return 0.0, math.inf
    return -1.0 if metric.name in ("mcc", "cohen_kappa", "youden_j") else 0.0, 1.0


def _compact(links: Links, n_cells: int) -> Links:
    """Join the links between the same unit and cell, if few units make that worth while."""
    if 2 * (int(links.units.max()) + 1) * n_cells > len(links.units):
        return links
    sums = np.bincount(links.units * n_cells + links.cells, links.amounts)
    used = np.flatnonzero(sums)
    return Links(used // n_cells, used % n_cells, sums[used].astype(np.float64))


def link_classes(
    truth: Array, predicted: Array, classes: int, units: Array, amounts: Array | None
) -> Links:
    """Link rows to a table of tp, then fn, then fp, per class."""
    truth, predicted = truth.astype(np.int64), predicted.astype(np.int64)
    is_wrong = truth != predicted
    wrong = np.flatnonzero(is_wrong)
    return Links(
        np.concatenate([units, units[wrong]]),
        np.concatenate([truth + classes * is_wrong, predicted[wrong] + 2 * classes]),
        None if amounts is None else np.concatenate([amounts, amounts[wrong]]),
    )


def class_counts(tables: Array) -> Counts:
    """Read the tables of `link_classes`."""
    tp, fn, fp = np.split(tables, 3, axis=-1)
    if tp.shape[-1] == 2:
        return Counts(tp[:, 0], fp[:, 1], fn[:, 1], tp[:, 1]).with_negative_class()
    tn = np.maximum(over_classes(tp + fn)[:, None] - tp - fn - fp, 0)
    # Only the class with the most hits can be so heavy that the others' hits round away.
    heaviest = np.arange(len(tp)), tp.argmax(axis=-1)
    other_hits = tp.copy()
    other_hits[heaviest] = 0
    other_mistakes = np.maximum(over_classes(fn) - fn[heaviest] - fp[heaviest], 0)
    tn[heaviest] = over_classes(other_hits) + other_mistakes
    return Counts(tn, fp, fn, tp)


def count_statistic(
    metric: Metric,
    average: str,
    truth: Array,
    predicted: Array,
    classes: int,
    sizes: Array,
    units: Array,
    amounts: Array | None = None,
) -> Statistic:
    """`truth` and `predicted` are codes, and `sizes` the units' numbers of rows.

    For `average="binary"`, 1 is the positive class.
    """
    classes, support = max(classes, 2), np.bincount(truth, sizes[units])
    # An unseen row must not bring a class into an average that the sample leaves out.
    own, widening = np.flatnonzero(support), 1.0
    is_recall = metric.name in ("accuracy", "error_rate", "balanced_accuracy")
    is_macro = metric.name == "balanced_accuracy" or (metric.per_class and average == "macro")
    if (metric.per_class and average == "binary") or (len(own) == 1 and not is_recall):
        own = np.union1d(own, [int(own[0] == 0)])
    elif len(own) > 2 and is_macro:
        # Each class is a small sample of its own, and the smallest weigh most in the error.
        widening = small_sample_factor(max(2, 1 / np.mean(1 / support[own])))
    other = np.roll(own, 1) if len(own) > 1 else (own + 1) % classes
    sides = np.tile(own, 2), np.concatenate([own, other])
    return Statistic(
        _compact(link_classes(truth, predicted, classes, units, amounts), 3 * classes),
        3 * classes,
        lambda tables: average_counts(metric, class_counts(tables), average),
        link_classes(*sides, classes, np.arange(2 * len(own)), None),
        np.full(2 * len(own), 1 / max(len(own), 2)),
        limits_of(metric),
        remove_bias=classes > 2,
        widening=widening,
    )


def number_runs(metric: Metric, table: ThresholdTable) -> Array:
    """Number the table's scores from 1, sharing a number where their order changes nothing."""
    has_positive, has_negative = table.positive > 0, table.negative > 0
    joins = ~has_positive[1:] & ~has_positive[:-1]
    if metric.name == "roc_auc":  # precision, on the other hand, rises along a run of positives
        joins |= ~has_negative[1:] & ~has_negative[:-1]
    return np.cumsum(np.append(True, ~joins))


def curve_statistic(
    metric: Metric,
    average: str,
    curves: Sequence[tuple[Array, Array]],
    units: Array,
    amounts: Array | None = None,
) -> Statistic:
    """Each curve is (the mask of positive rows, each row's number from `number_runs`)."""
    # A curve's cells are its positive, then its negative weights, with a spare run at both ends.
    lengths = np.array([int(runs.max()) + 2 for _, runs in curves])
    stops = 2 * lengths.cumsum()
    starts = stops - 2 * lengths
    cells = [
        start + runs + length * ~is_positive
        for (is_positive, runs), start, length in zip(curves, starts, lengths, strict=True)
    ]
    repeated = None if amounts is None else np.tile(amounts, len(curves))
    ends = np.concatenate([starts, starts + lengths - 1, starts + lengths, stops - 1])

    def measure(tables: Array) -> Array:
        summaries = []
        for part in np.split(tables, starts[1:], axis=1):
            sides = np.ascontiguousarray(part).reshape(len(part), 2, -1)
            summaries.append(dispatch.kernels.summarize_tables(sides, metric.name != "roc_auc"))
        return average_summaries(metric, np.stack(summaries, axis=1), average)

    return Statistic(
        Links(np.tile(units, len(curves)), np.concatenate(cells), repeated),
        int(stops[-1]),
        measure,
        Links(np.arange(len(ends)), ends),
        np.full(len(ends), 0.3 / len(curves)),  # set by simulation
        limits_of(metric),
        remove_bias=metric.name != "roc_auc",
    )


def loss_statistic(
    metric: Metric, losses: Array, rows: float, units: Array, amounts: Array | None = None
) -> Statistic:
    """The mean of the losses of that many `rows`."""
    amounts = np.ones(len(losses)) if amounts is None else amounts
    cells = np.repeat([0, 1], len(losses))
    # The unseen bad row is a confident mistake; for log loss, one given a chance of 1 in `rows`.
    worst = math.log1p(rows) if metric.name == "log_loss" else 1.0
    return Statistic(
        _compact(Links(np.tile(units, 2), cells, np.concatenate([losses * amounts, amounts])), 2),
        2,
        lambda tables: metric.formula(ratio(tables[:, 0], tables[:, 1])),
        Links(np.array([0, 0, 1]), np.array([0, 1, 1]), np.array([worst, 1, 1])),
        np.full(2, 0.5),
        limits_of(metric),
    )
