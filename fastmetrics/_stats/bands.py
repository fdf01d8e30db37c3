"""Pointwise confidence bands of ROC and precision-recall curves."""

import numpy as np

from fastmetrics._engine.binning import Bins
from fastmetrics._formulas.counts import ratio
from fastmetrics._inputs.columns import Array
from fastmetrics._stats.intervals import require_both_classes
from fastmetrics._stats.resampling import Plan
from fastmetrics._stats.sampling import effective

# Shares from 0 to 1 that lie closer towards both ends.
_GRID = (1 - np.cos(np.linspace(0, np.pi, 201))) / 2
_UNSEEN = 0.3  # rows of each class, above and below all the others


def _class_sizes(bins: Bins) -> Array:
    return effective(np.sum(bins.table[1:], axis=1), np.sum(bins.variances, axis=1))


def has_band(bins: Bins) -> bool:
    return bool(_class_sizes(bins).min() >= 2)


def find_band(bins: Bins, is_roc: bool, plan: Plan) -> tuple[Array, Array, Array]:
    """Return (x, low, high): the range of the curve's height at each x, by the bootstrap."""
    weights, variances = np.array(bins.table[1:]), np.array(bins.variances)
    require_both_classes("The curve", *_class_sizes(bins))
    # Neighbouring scores share a cell as long as it holds a small share of both classes.
    edges = np.concatenate([own.searchsorted(_GRID * own[-1]) for own in weights.cumsum(axis=1)])
    starts = np.unique(np.clip([0, *edges, *edges + 1], 0, weights.shape[1] - 1))
    usual = (variances.sum(axis=1) / weights.sum(axis=1))[:, None]
    weights, variances = (
        np.hstack([unseen, np.add.reduceat(own, starts, axis=1), unseen])
        for own, unseen in ((weights, _UNSEEN * usual), (variances, _UNSEEN * usual**2))
    )
    shapes, scales = effective(weights, variances), np.nan_to_num(ratio(variances, weights))
    drawn = np.random.default_rng(plan.seed).gamma(shapes, scales, (1000, *shapes.shape))
    plain, x = drawn[..., 1:-1], _GRID[1:-1]
    shares = [(1 - plan.level) / 2, (1 + plan.level) / 2]
    # As for an interval, the unseen rows may only widen it.
    heights = [[_heights(table, x, is_roc) for table in tables] for tables in (plain, drawn)]
    lows, highs = np.quantile(heights, shares, axis=1)
    return x, lows.min(axis=0), highs.max(axis=0)


def _heights(table: Array, x: Array, is_roc: bool) -> Array:
    tp, fp = np.hstack([np.zeros((2, 1)), table.cumsum(axis=1)])
    if is_roc:
        return np.asarray(np.interp(x * fp[-1], fp, tp) / tp[-1])
    after = tp.searchsorted(x * tp[-1])  # the precision that the drawn steps have at this recall
    return ratio(tp[after], tp[after] + fp[after])
