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
    return ratio(over_classes(gaps), over_classes(bins.weight))
