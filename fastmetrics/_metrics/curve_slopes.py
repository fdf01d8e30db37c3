"""How a curve's metric moves with its weights, which are given as ([positive, negative], runs)."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fastmetrics._engine import dispatch
from fastmetrics._engine.sorting import ThresholdTable
from fastmetrics._formulas.curves import counts_at_thresholds
from fastmetrics._inputs.columns import Array
from fastmetrics._metrics.sweeps import DrawnCurves
from fastmetrics._stats.influence import LARGE
from fastmetrics._stats.sampling import effective

if TYPE_CHECKING:
    from fastmetrics._metrics.metric import Metric

_FEW_RUNS = 400  # up to here, each is resampled alone


class Slopes(NamedTuple):
    """Says that a metric is `scale` times average precision or the ROC area, plus a constant."""

    of_precision: bool = False
    max_fpr: float = 1.0
    scale: float = 1.0


class Sloped(NamedTuple):
    values: Array  # of each group, less any constant
    variances: Array  # of those, where the rows are independent
    slopes: Array  # beside the weights


def find_slopes(
    metric: "Metric", weights: Array, squares: Array, starts: Array, keeps_slopes: bool = True
) -> Sloped | None:
    """Group i has the runs starts[i]:starts[i + 1]. A metric at a cut takes only one group."""
    if metric.slopes is None:
        return _slopes_at_cut(metric, weights, squares) if metric.cut else None
    slopes = np.empty(weights.shape) if keeps_slopes else None
    found = dispatch.kernels.curve_slopes((*weights,), (*squares,), starts, *metric.slopes, slopes)
    return Sloped(found[:, 0], found[:, 1], np.empty((2, 0)) if slopes is None else slopes)


def _around_cut(metric: "Metric", weights: Array, growth: float) -> tuple[int, Array]:
    """Return the cut, and the starts of stretches that are single runs there and grow from it."""
    assert metric.cut
    counts, _ = counts_at_thresholds(ThresholdTable(weights[0], *weights))
    cut, size = int(metric.cut(counts)), weights.shape[1]
    steps = (growth ** np.arange(np.log(size + 1) / np.log(growth) + 1)).astype(np.int64)
    starts = np.concatenate([[0, cut], cut - steps, cut + steps])
    return cut, np.unique(starts[(starts >= 0) & (starts < size)])


def _slopes_at_cut(metric: "Metric", weights: Array, squares: Array) -> Sloped | None:
    """A metric at a cut moves in steps, so its slopes are taken over two standard errors.

    Only the weight of each class on each side of the cut matters to it.
    """
    size, (cut, starts) = weights.shape[1], _around_cut(metric, weights, 1.02)
    weights, squares = (np.add.reduceat(x, starts, axis=1) for x in (weights, squares))
    parts = np.zeros((2, 2, *weights.shape))  # by the class, and by the side of the cut
    parts[0, :, 0] = parts[1, :, 1] = starts < cut, starts >= cut
    parts = parts.reshape(4, *weights.shape)
    totals, variances = ((parts * x).sum(axis=(1, 2)) for x in (weights, squares))
    rows = effective(totals, variances)
    if rows.min() < LARGE:
        return None
    moves = parts * (2 / np.sqrt(rows))[:, None, None]
    moved = weights * np.concatenate([1 + moves, 1 - moves, np.ones_like(moves[:1])])
    values = metric.formula(DrawnCurves(moved))
    up, down, value = values[:4], values[4:8], values[8:]
    errors = (up - down) / 4
    if not abs(up + down - 2 * value).max() <= 1.5 * np.hypot.reduce(errors):
        return None  # a heavy tie is within reach
    slopes = (errors / np.sqrt(variances)).reshape(2, 2).repeat([cut, size - cut], axis=1)
    return Sloped(value, np.array([errors @ errors]), slopes)


def join_runs(metric: "Metric", weights: Array) -> Array:
    """Number the runs from 1, sharing a number where their order changes little or nothing."""
    used = np.flatnonzero(weights[0] + weights[1])
    is_first, weights = np.zeros(weights.shape[1], bool), weights.take(used, axis=1)
    if metric.cut and len(used) > _FEW_RUNS:
        is_first[used[_around_cut(metric, weights, 1.15)[1]]] = True
    else:
        lacks = (weights[:, 1:] == 0) & (weights[:, :-1] == 0)
        # Precision rises along a run of positives, but a share of pairs does not change.
        is_first[used] = np.append(True, ~(lacks.any(axis=0) if metric.counts_pairs else lacks[0]))
    return np.asarray(np.maximum(is_first.cumsum(), 1))
