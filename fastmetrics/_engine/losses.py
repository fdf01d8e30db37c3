"""Sum a loss over the rows of scores."""

import math
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from _fastmetrics import constants
from fastmetrics._engine import dispatch
from fastmetrics._inputs.columns import Array, epsilon
from fastmetrics._inputs.rows import FINITE, probability_range, refusal


class Loss(IntEnum):
    NONE = constants.NO_LOSS  # only check the scores
    LOG = constants.LOG_LOSS
    BRIER = constants.BRIER  # summed over the classes, so twice the usual binary score
    HINGE = constants.HINGE
    TOP_K = constants.TOP_K  # 1 for a hit


class LossSum(NamedTuple):
    loss: float
    weight: float
    normalized: bool  # every row of a score matrix sums to 1, within its rounding


def least_probability(scores: Array) -> float:
    """Where log loss clips, as in scikit-learn: the epsilon of the scores' dtype."""
    is_narrow = scores.dtype.kind == "f" and scores.itemsize < 8
    return float(np.finfo(scores.dtype if is_narrow else np.float64).eps)


def sum_tolerance(loss: Loss, scores: Array) -> float:
    """How far from 1 a row may sum. A loss only warns, and scikit-learn allows it more."""
    rounding = epsilon(scores.dtype)
    return max(1.001e-4, 2 * rounding if loss == Loss.NONE else math.sqrt(rounding))


def sum_loss(
    loss: Loss,
    codes: Array,
    scores: Array,
    weights: Array | None,
    name: str,
    *,
    parameter: float = 1,
    per_row: Array | None = None,
    bounds: tuple[float, float] = FINITE,
) -> LossSum:
    """`codes` are columns of a score matrix, or the mask of positives beside 1-D scores.

    `parameter` is the k of TOP_K, or a factor of BRIER. `per_row`, a float64 array, receives each
    row's unweighted loss.
    """
    bounds = probability_range(scores) if loss in (Loss.LOG, Loss.BRIER) else bounds
    parameter = least_probability(scores) if loss == Loss.LOG else parameter
    found = dispatch.kernels.sum_losses(
        codes, scores, weights, loss, parameter, *bounds, sum_tolerance(loss, scores), per_row
    )
    if found is None:
        raise refusal(scores, name, weights, bounds)
    return LossSum(*found)


def comparable(scores: Array) -> Array:
    """Return the scores, or their ranks where the kernels' float64 would merge some."""
    if scores.itemsize <= (8 if scores.dtype.kind == "f" else 4) or not np.isfinite(scores).all():
        return scores
    if (
        scores.dtype.kind != "f"
        and scores.min(initial=0) >= -(2**53)
        and scores.max(initial=0) <= 2**53
    ):
        return scores
    return np.unique(scores, return_inverse=True)[1].reshape(scores.shape)


def pick_columns(scores: Array, columns: Array) -> Array:
    """Each row's value in its own column."""
    if not scores.flags.c_contiguous:
        return np.asarray(scores[np.arange(len(scores)), columns.astype(np.intp)])
    places = np.arange(0, scores.size, scores.shape[1])  # flat indices are twice as fast
    return scores.take(np.add(places, columns, out=places, casting="unsafe"))
