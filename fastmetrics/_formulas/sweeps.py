"""One number from the counts at falling thresholds, which are on the last axis."""

import numpy as np

from fastmetrics._formulas.counts import (
    Counts,
    false_negative_rate,
    false_positive_rate,
    precision,
    ratio,
    recall,
    youden_j,
)
from fastmetrics._inputs.columns import Array

_ROUNDING = 1e-12  # of weighted sums, which must not fail a point that is on the bound


def _if_both_classes(c: Counts, values: Array) -> Array:
    return np.where((c.tp[..., -1] > 0) & (c.fp[..., -1] > 0), values, np.nan)


def _at(values: Array, points: Array) -> Array:
    return np.take_along_axis(values, points[..., None], axis=-1)[..., 0]


def _first_with_recall(c: Counts, least: float) -> Array:
    first: Array = (c.tp >= least * (1 - _ROUNDING) * c.tp[..., -1:]).argmax(axis=-1)
    return first


def interpolate(x: Array, y: Array, at: Array | float) -> Array:
    """y where the rising x first reaches a value, or the last y if it never does."""
    at = np.minimum(at, x[..., -1])
    after = (x >= at[..., None]).argmax(axis=-1)
    before = np.maximum(after - 1, 0)
    part = np.nan_to_num(ratio(_at(x, after) - at, _at(x, after) - _at(x, before)))
    found: Array = _at(y, after) - part * (_at(y, after) - _at(y, before))
    return found


def ks(c: Counts) -> Array:
    widest: Array = abs(youden_j(c)).max(axis=-1)
    return widest


def equal_error_rate(c: Counts) -> Array:
    fpr = false_positive_rate(c)
    return _if_both_classes(c, interpolate(fpr - false_negative_rate(c), fpr, 0.0))


# The best value at any real threshold that meets a bound.


def recall_at_fpr(c: Counts, bound: float) -> Array:
    last = (c.fp <= bound * (1 + _ROUNDING) * c.fp[..., -1:]).sum(axis=-1) - 1
    return _if_both_classes(c, ratio(_at(c.tp, last), c.tp[..., -1]))


def fpr_at_recall(c: Counts, bound: float) -> Array:
    return _if_both_classes(c, ratio(_at(c.fp, _first_with_recall(c, bound)), c.fp[..., -1]))


def precision_at_recall(c: Counts, bound: float) -> Array:
    allowed = np.where(recall(c) >= bound * (1 - _ROUNDING), precision(c), np.nan)
    best: Array = np.fmax.reduce(allowed, axis=-1)
    return best


def recall_at_precision(c: Counts, bound: float) -> Array:
    """0 where no threshold is so precise."""
    is_precise = c.tp >= bound * (1 - _ROUNDING) * (c.tp + c.fp)
    return ratio((c.tp * is_precise).max(axis=-1), c.tp[..., -1])


# Of the highest scores: `k` rows, or a `share` of them. Tied rows count by their mean.


def _top(c: Counts, k: float | None, share: float | None) -> tuple[Array, Array, Array]:
    """Return the size of the top, its positives, and all the positives or NaN for none."""
    flagged, positives = c.tp + c.fp, c.tp[..., -1]
    size = np.asarray(k if share is None else share * flagged[..., -1])
    return size, interpolate(flagged, c.tp, size), np.where(positives > 0, positives, np.nan)


def precision_at_k(c: Counts, k: float | None, share: float | None) -> Array:
    size, found, positives = _top(c, k, share)
    return np.where(positives > 0, ratio(found, size), np.nan)


def recall_at_k(c: Counts, k: float | None, share: float | None) -> Array:
    _, found, positives = _top(c, k, share)
    return ratio(found, positives)


def lift_at_k(c: Counts, k: float | None, share: float | None) -> Array:
    size, found, positives = _top(c, k, share)
    return ratio(ratio(found, size), ratio(positives, c.tp[..., -1] + c.fp[..., -1]))
