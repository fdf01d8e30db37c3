"""How well probabilities match the frequencies that they promise."""

from typing import Literal

import numpy as np

from fastmetrics._engine import dispatch
from fastmetrics._engine.binning import sum_bins
from fastmetrics._engine.checks import check_batch_weights, check_probabilities
from fastmetrics._engine.losses import pick_columns, top_classes
from fastmetrics._engine.sorting import tabulate
from fastmetrics._engine.truth import encode, find_classes, orient, split_two_classes
from fastmetrics._formulas.calibration import calibration_gap, calibration_points, even_edges
from fastmetrics._inputs.columns import Array
from fastmetrics._inputs.errors import check_choice
from fastmetrics._inputs.frames import match_columns
from fastmetrics._inputs.options import (
    Data,
    check_integer,
    check_number,
    optional_classes,
    read_label,
)
from fastmetrics._inputs.rows import check_columns, read_scored_rows

Strategy = Literal["uniform", "quantile"]


def _equal_mass_edges(
    hits: Array, probabilities: Array, weights: Array | None, n_bins: int
) -> Array:
    table = tabulate(hits, probabilities, weights)
    tp, fp, thresholds = table.accumulate()
    above = np.add(tp, fp, out=tp)
    row = 1 if weights is None else min(1, weights[weights > 0].min())
    # Each edge is the score of the row at its quantile; the margin outweighs rounded sums.
    below = np.arange(1, n_bins) * (above[-1] - row) / n_bins + 1e-6 * row
    edges: Array = thresholds.take(above.searchsorted(above[-1] - below) - 1, mode="clip")
    return edges


def _bin(
    y_true: Data,
    y_prob: Data,
    n_bins: int,
    strategy: str,
    pos_label: object,
    labels: Data,
    sample_weight: Data,
) -> Array:
    n_bins = check_integer("n_bins", n_bins, 1)
    check_number("n_bins", n_bins, 1, 1e6)
    check_choice("strategy", strategy, ("uniform", "quantile"))
    labels = optional_classes(labels)
    y_prob = match_columns(y_prob, labels, "y_prob")
    truth, scores, weights = read_scored_rows(y_true, y_prob, sample_weight, "y_prob")
    check_batch_weights(weights, allow_zero=False)
    check_probabilities(scores, "y_prob")
    if scores.ndim == 2 and pos_label is not None:
        raise ValueError("pos_label needs one probability per row; pass that class's column.")
    if scores.ndim == 1 and labels is not None:
        raise ValueError("labels names the columns of a matrix; for one column, pass pos_label.")
    if scores.ndim == 2:
        classes = np.arange(scores.shape[1]) if labels is None else labels
        check_columns(scores.shape[1], classes, "y_prob")
        top = top_classes(scores)
        hits, scores = top == encode(truth, classes)[0], pick_columns(scores, top)
    elif split := split_two_classes(truth):
        hits = orient(split, read_label("pos_label", pos_label))
    else:
        raise ValueError(
            f"y_true has {len(find_classes(truth))} classes, so y_prob needs a column for each."
        )
    scores = scores if dispatch.kernels.is_within(scores, 0, 1) else scores.clip(0, 1)
    if strategy == "uniform":
        return sum_bins(scores, hits, weights, even_edges(n_bins))
    return sum_bins(scores, hits, weights, _equal_mass_edges(hits, scores, weights, n_bins))


def calibration_curve(
    y_true: Data,
    y_prob: Data,
    *,
    pos_label: object = None,
    n_bins: int = 5,
    strategy: Strategy = "uniform",
    labels: Data = None,
    sample_weight: Data = None,
) -> tuple[Array, Array]:
    """Return the share of positives and the mean probability in each bin that has rows.

    Bins are closed on the right, and of equal width ("uniform") or equal mass ("quantile"). For a
    matrix, whose columns are `labels` or 0..k-1, the top probability is set against being right.
    """
    sums = _bin(y_true, y_prob, n_bins, strategy, pos_label, labels, sample_weight)
    return calibration_points(sums)


def calibration_error(
    y_true: Data,
    y_prob: Data,
    *,
    n_bins: int = 15,
    strategy: Strategy = "uniform",
    norm: Literal["l1", "max"] = "l1",
    pos_label: object = None,
    labels: Data = None,
    sample_weight: Data = None,
) -> float:
    """The gap between the two sides of `calibration_curve`: its mean over rows, or its maximum."""
    check_choice("norm", norm, ("l1", "max"))
    sums = _bin(y_true, y_prob, n_bins, strategy, pos_label, labels, sample_weight)
    return calibration_gap(sums, worst=norm == "max")
