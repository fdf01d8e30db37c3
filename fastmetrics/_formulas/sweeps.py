"""One number from the counts at falling thresholds, which are on the last axis."""

from typing import NamedTuple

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


class Found(NamedTuple):
    value: Array
    point: Array  # the threshold that decides it


def _if_both_classes(c: Counts, values: Array) -> Array:
    return np.where((c.tp[..., -1] > 0) & (c.fp[..., -1] > 0), values, np.nan)


def _at(values: Array, points: Array) -> Array:
    return np.take_along_axis(values, points[..., None], axis=-1)[..., 0]


def _reach(x: Array, y: Array, at: Array | float) -> Found:
    at = np.minimum(at, x[..., -1])
    after = (x >= at[..., None]).argmax(axis=-1)
    before = np.maximum(after - 1, 0)
    part = np.nan_to_num(ratio(_at(x, after) - at, _at(x, after) - _at(x, before)))
    return Found(_at(y, after) - part * (_at(y, after) - _at(y, before)), after)


def _greatest(values: Array) -> Found:
    point = values.argmax(axis=-1)
    return Found(_at(values, point), point)


def ks(c: Counts) -> Found:
    return _greatest(abs(youden_j(c)))


def equal_error_rate(c: Counts) -> Found:
    fpr = false_positive_rate(c)
    rate, point = _reach(fpr - false_negative_rate(c), fpr, 0.0)
    return Found(_if_both_classes(c, rate), point)


# The best value at any real threshold that meets a bound.


def recall_at_fpr(c: Counts, bound: float) -> Found:
    last = (c.fp <= bound * (1 + _ROUNDING) * c.fp[..., -1:]).sum(axis=-1) - 1
    return Found(_if_both_classes(c, ratio(_at(c.tp, last), c.tp[..., -1])), last)


def fpr_at_recall(c: Counts, bound: float) -> Found:
    first = (c.tp >= bound * (1 - _ROUNDING) * c.tp[..., -1:]).argmax(axis=-1)
    return Found(_if_both_classes(c, ratio(_at(c.fp, first), c.fp[..., -1])), first)


def precision_at_recall(c: Counts, bound: float) -> Found:
    is_allowed = (recall(c) >= bound * (1 - _ROUNDING)) & (c.tp + c.fp > 0)
    best, point = _greatest(np.where(is_allowed, precision(c), -1))
    return Found(np.where(best < 0, np.nan, best), point)


def recall_at_precision(c: Counts, bound: float) -> Found:
    """0 where no threshold is so precise."""
    found, point = _greatest(c.tp * (c.tp >= bound * (1 - _ROUNDING) * (c.tp + c.fp)))
    return Found(ratio(found, c.tp[..., -1]), point)


# Of the highest scores: `k` rows, or a `share` of them. Tied rows count by their mean.


def _top(c: Counts, k: float | None, share: float | None) -> tuple[Array, Found, Array]:
    """Return the size of the top, its positives, and all the positives or NaN for none."""
    flagged, positives = c.tp + c.fp, c.tp[..., -1]
    size = np.asarray(k if share is None else share * flagged[..., -1])
    return size, _reach(flagged, c.tp, size), np.where(positives > 0, positives, np.nan)


def precision_at_k(c: Counts, k: float | None, share: float | None) -> Found:
    size, (found, point), positives = _top(c, k, share)
    return Found(np.where(positives > 0, ratio(found, size), np.nan), point)


def recall_at_k(c: Counts, k: float | None, share: float | None) -> Found:
    _, (found, point), positives = _top(c, k, share)
    return Found(ratio(found, positives), point)


def lift_at_k(c: Counts, k: float | None, share: float | None) -> Found:
    size, (found, point), positives = _top(c, k, share)
    prevalence = ratio(positives, c.tp[..., -1] + c.fp[..., -1])
    return Found(ratio(ratio(found, size), prevalence), point)
