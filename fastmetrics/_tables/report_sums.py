"""The histograms that a Report keeps of its losses and of calibration, which add across batches."""

import numpy as np

from fastmetrics._engine.binning import sum_bins
from fastmetrics._engine.losses import pick_columns
from fastmetrics._formulas.calibration import even_edges
from fastmetrics._inputs.columns import Array
from fastmetrics._stats.scoring import RowScores
from fastmetrics._tables.base import require, require_amounts

# Row losses are kept as a histogram with each bin's mean and variance, so they can be resampled.
_LOSS_EDGES = 2.0 ** np.arange(-10, 5)
_EDGES = {"log_loss": _LOSS_EDGES, "brier_score": _LOSS_EDGES, "calibration": even_edges(15)}


def sum_rows(rows: RowScores, codes: Array, weights: Array | None) -> dict[str, Array]:
    if rows.probabilities is None or rows.log_loss is None or rows.brier_score is None:
        return {}
    confidence, hits = rows.probabilities, codes
    if rows.top is not None:
        confidence, hits = pick_columns(confidence, rows.top), rows.top == codes
    log_loss = np.minimum(rows.log_loss, 1e100, out=rows.log_loss)  # its square must be finite
    return {
        "log_loss": sum_bins(log_loss, log_loss, weights, _LOSS_EDGES),
        "brier_score": sum_bins(rows.brier_score, rows.brier_score, weights, _LOSS_EDGES),
        "calibration": sum_bins(confidence, hits, weights, _EDGES["calibration"]),
    }


def require_sums(stored: dict[str, Array], has_probabilities: bool) -> dict[str, Array]:
    require(stored.keys() == (_EDGES.keys() if has_probabilities else set()))
    for name, sums in stored.items():
        bins = len(_EDGES[name]) + 1
        require(sums.dtype == np.float64 and sums.shape == (bins, 4))
        require_amounts(sums[:, 0], bins)
    return stored
