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
from fastmetrics._inputs.docstrings import PARAMETERS, sharing
from fastmetrics._inputs.errors import check_choice
from fastmetrics._inputs.options import Data, check_bins
from fastmetrics._predictions.predictions import Predictions
from fastmetrics._predictions.task import Task

Strategy = Literal["uniform", "quantile"]


documented = sharing(
    PARAMETERS
    | {
        "probabilities": """
            y_true : array-like of shape (n,)
                The true class of each row.
            y_prob : array-like of shape (n,) or (n, k)
                The probability of the positive class, or a column for each class. Of a matrix, each
                row's highest probability is used.
        """,
        "strategy": """
            strategy : {"uniform", "quantile"}, default "uniform"
                Whether the bins have equal widths or equally many rows. They are closed on the
                right.
        """,
        "labels": """
            labels : array-like, optional
                The classes of a matrix's columns. By default they are 0 to k-1.
        """,
    }
)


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


@documented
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
    """Bin the rows by their probability, and find how often each bin's prediction comes true.

    In a well calibrated model, the two results are nearly equal. Bins without rows are left out.

    Parameters
    ----------
    {probabilities}
    n_bins : int or "cube_root", default 5
        The number of bins. "cube_root" takes the cube root of the number of rows, rounded up.
    {strategy}
    {pos_label}
    {labels}
    {sample_weight}

    Returns
    -------
    observed : ndarray
        The share of each bin's rows that are positive, or for a matrix, that are predicted
        correctly.
    predicted : ndarray
        Each bin's mean probability.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> fm.calibration_curve([0, 1, 1, 1], [0.25, 0.25, 1, 1], n_bins=2)
    (array([0.5, 1. ]), array([0.25, 1.  ]))
    """
    sums = _bin(y_true, y_prob, n_bins, strategy, pos_label, labels, sample_weight)
    return calibration_points(sums)


@documented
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
    """How far the probabilities lie from the rates at which they come true.

    The rows are binned by their probability. A bin's gap is the difference between its mean
    probability and its share of positive rows, or for a matrix, of rows that are predicted
    correctly.

    Parameters
    ----------
    {probabilities}
    n_bins : int, default 15
        The number of bins.
    {strategy}
    norm : {"l1", "l2", "max"}, default "l1"
        "l1" takes the mean gap over the rows, which is the expected calibration error. "l2" takes
        the root mean square, and "max" the largest gap.
    {pos_label}
    {labels}
    {sample_weight}

    Returns
    -------
    float
        The error, from 0 to 1. Lower is better.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> fm.calibration_error([0, 1, 1, 1], [0.25, 0.25, 1, 1], n_bins=2)
    0.125
    """
    check_choice("norm", norm, ("l1", "l2", "max"))
    sums = _bin(y_true, y_prob, n_bins, strategy, pos_label, labels, sample_weight)
    return float(calibration_gap(sums, norm))
