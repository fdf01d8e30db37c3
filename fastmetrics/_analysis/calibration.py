"""How well probabilities match the frequencies that they promise."""

import math
from typing import Literal

from fastmetrics._engine.binning import equal_mass_edges, sum_bins
from fastmetrics._formulas.calibration import (
    BinSums,
    calibration_gap,
    calibration_points,
    even_edges,
)
from fastmetrics._inputs.batches import Arguments
from fastmetrics._inputs.columns import Array
from fastmetrics._inputs.errors import check_choice
from fastmetrics._inputs.options import Data, check_bins
from fastmetrics._predictions.predictions import Predictions
from fastmetrics._predictions.task import Task

Strategy = Literal["uniform", "quantile"]


def _bin(
    y_true: Data,
    y_prob: Data,
    n_bins: int | Literal["cube_root"],
    strategy: str,
    pos_label: object,
    labels: Data,
    sample_weight: Data,
) -> BinSums:
    check_choice("strategy", strategy, ("uniform", "quantile"))
    task = Task.read(labels=labels, pos_label=pos_label)
    rows = Predictions(task, Arguments(y_true, None, y_prob, sample_weight, score_name="y_prob"))
    rows.outside = "a probability outside 0 to 1"  # there is no score_type to suggest
    rows.require_rows()
    n_bins = check_bins(math.ceil(rows.size ** (1 / 3)) if n_bins == "cube_root" else n_bins)
    if pos_label is not None and not rows.form.has_one_score:
        raise ValueError("pos_label needs one probability per row; pass that class's column.")
    if labels is not None and pos_label is None and rows.form.has_one_score:
        raise ValueError("labels names the columns of a matrix; for one column, pass pos_label.")
    scores, hits, weights = rows.flat(*rows.confidences())
    if strategy == "uniform":
        edges = even_edges(n_bins)
    else:
        edges = equal_mass_edges(scores, weights, n_bins)
    return BinSums(*sum_bins(scores, hits, weights, edges).T[:3])


def calibration_curve(
    y_true: Data,
    y_prob: Data,
    *,
    pos_label: object = None,
    n_bins: int | Literal["cube_root"] = 5,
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
    norm: Literal["l1", "l2", "max"] = "l1",
    pos_label: object = None,
    labels: Data = None,
    sample_weight: Data = None,
) -> float:
    """The gap between the two sides of `calibration_curve`.

    `norm` takes its mean over rows ("l1"), its root mean square ("l2") or its maximum.
    """
    check_choice("norm", norm, ("l1", "l2", "max"))
    sums = _bin(y_true, y_prob, n_bins, strategy, pos_label, labels, sample_weight)
    return float(calibration_gap(sums, norm))
