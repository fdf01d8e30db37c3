"""Calibration, from the per-bin sums of weight, probability and hits."""

import numpy as np

from fastmetrics._formulas.counts import ratio
from fastmetrics._inputs.columns import Array


def even_edges(n_bins: int) -> Array:
    return np.linspace(0, 1, n_bins + 1)[1:-1]


def calibration_points(sums: Array) -> tuple[Array, Array]:
    """The share of hits and the mean probability of each bin that has weight."""
    weight, probability, hits = sums[sums[:, 0] > 0].T[:3]
    return hits / weight, np.clip(probability / weight, 0, 1)


def calibration_gap(sums: Array, worst: bool = False) -> float:
    gaps = np.abs(np.subtract(*calibration_points(sums)))
    weight = sums[sums[:, 0] > 0, 0]
    return float(gaps.max() if worst else ratio((gaps * weight).sum(), weight.sum()))
