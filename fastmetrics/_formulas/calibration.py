"""Calibration, from the per-bin sums of weight, probability and hits."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from fastmetrics._formulas.counts import over_classes, ratio
from fastmetrics._inputs.columns import Array


@lru_cache(16)
def even_edges(n_bins: int) -> Array:
    return np.linspace(0, 1, n_bins + 1)[1:-1]


class BinSums(NamedTuple):
    """Weighted sums over the rows of each bin, which is the last axis."""

    weight: Array
    probability: Array
    hits: Array


def calibration_points(bins: BinSums) -> tuple[Array, Array]:
    """The share of hits and the mean probability of each bin that has weight."""
    weight, probability, hits = (sums[bins.weight > 0] for sums in bins)
    return hits / weight, np.clip(probability / weight, 0, 1)


def calibration_gap(bins: BinSums, norm: str = "l1") -> Array:
    gaps = np.abs(bins.hits - bins.probability)
    if norm == "max":
        worst: Array = np.fmax.reduce(ratio(gaps, bins.weight), axis=-1)
        return worst
    if norm == "l2":
        squares = np.nan_to_num(ratio(gaps, bins.weight)) * gaps
        return np.asarray(np.sqrt(ratio(over_classes(squares), over_classes(bins.weight))))
    return ratio(over_classes(gaps), over_classes(bins.weight))


def calibration_ratio(bins: BinSums) -> Array:
    return ratio(over_classes(bins.probability), over_classes(bins.hits))


def points_by_score(probabilities: Array, hits: Array, weight: Array) -> tuple[Array, Array]:
    """`calibration_points` of rising probabilities, in bins that follow them.

    Each bin has about as much squared error, by the mean of that predicted and that observed. So
    both ends get as many points as their rows can settle. Bins of equal width would put nearly all
    the rows of a rare event in one.
    """
    misses = weight - hits
    predicted = weight * probabilities * (1 - probabilities)
    observed = hits * (1 - probabilities) ** 2 + misses * probabilities**2
    shares = np.nansum([ratio(errors, errors.sum()) for errors in (predicted, observed)], axis=0)
    rows_per_weight = np.fmax(ratio(float(np.count_nonzero(weight)), weight.sum()), 1)
    n_bins = int(np.clip(observed.sum() * rows_per_weight // 12, 3, 15))
    middles = (shares.cumsum() - shares / 2) / (shares.sum() or 1)
    bins = np.minimum(middles * n_bins, n_bins - 1).astype(int)
    sums = (np.bincount(bins, column) for column in (weight, weight * probabilities, hits))
    return calibration_points(BinSums(*sums))
