"""Metrics that are a sum over the rows of scores."""

import math
from typing import Literal

import numpy as np

from fastmetrics._engine.counting import count_labels
from fastmetrics._engine.losses import Loss, LossSum, comparable, sum_loss
from fastmetrics._engine.multilabel import read_indicators
from fastmetrics._engine.truth import find_classes, orient, split_two_classes
from fastmetrics._formulas.chance import chance_brier, chance_log_loss
from fastmetrics._functions.columns import encode_for_scores
from fastmetrics._functions.counts import accuracy_score
from fastmetrics._functions.parameters import documented
from fastmetrics._inputs.columns import Array, Labels, label_values, read_labels, read_once
from fastmetrics._inputs.errors import warn, warn_not_normalized
from fastmetrics._inputs.options import Data, check_flag, check_integer, read_label
from fastmetrics._inputs.positive import is_conventional
from fastmetrics._inputs.rows import (
    check_weight_total,
    classes_scored,
    read_scored_rows,
    read_scores,
    refusal,
)


def _sum(
    loss: Loss, codes: Array, scores: Array, weights: Array | None, name: str, k: int = 1
) -> LossSum:
    found = sum_loss(loss, codes, scores, weights, name, parameter=k)
    check_weight_total(found.weight)
    if not found.normalized and loss in (Loss.LOG, Loss.BRIER):
        warn_not_normalized(name)
    return found


class _Probabilities:
    """Probabilities beside the truth: one class per row, or an indicator matrix such as one-hot."""

    def __init__(
        self,
        y_true: Data,
        y_proba: Data,
        sample_weight: Data,
        labels: Data,
        pos_label: object = None,
        orients: bool = False,
    ) -> None:
        y_proba = read_once(y_proba, "y_proba", False)
        truth, self.scores, self.weights = read_scored_rows(
            y_true, y_proba, sample_weight, "y_proba", multilabel=True
        )
        shape = truth[0].shape
        pos_label = read_label("pos_label", pos_label)
        if len(shape) == 2:
            if shape != self.scores.shape:
                raise ValueError(
                    f"y_true has shape {shape} and y_proba {self.scores.shape}; indicators "
                    "need one probability each."
                )
            self.truth = read_indicators(label_values(truth), "y_true")
        elif orients and self.scores.ndim == 1:
            self.truth = _positives(truth, pos_label)
        else:
            self.truth = encode_for_scores(truth, self.scores, y_proba, labels, "y_proba")

    def sum(self, loss: Loss) -> LossSum:
        if self.truth.ndim == 1:
            return _sum(loss, self.truth, self.scores, self.weights, "y_proba")
        checked = _sum(loss, np.zeros(len(self.scores), bool), self.scores, self.weights, "y_proba")
        truth, scores = self.truth.ravel(), self.scores.ravel()
        weights = None if self.weights is None else self.weights.repeat(self.scores.shape[1])
        if loss == Loss.BRIER:  # each cell is a binary task, whose loss counts its error twice
            return checked._replace(loss=sum_loss(loss, truth, scores, weights, "y_proba").loss / 2)
        weights = truth if weights is None else weights * truth
        return checked._replace(loss=sum_loss(loss, truth, scores, weights, "y_proba").loss)

    def skill(self, loss: Loss) -> float:
        """One minus the loss over that of always predicting the classes' shares."""
        found = self.sum(loss)
        if self.truth.ndim == 2:
            weights = np.ones(len(self.truth)) if self.weights is None else self.weights
            on, off = (weights.astype(np.float64) @ side for side in (self.truth, ~self.truth))
            shares = on / (on + off)
        else:
            column = (self.truth, None)
            sums = count_labels(column, column, self.weights, False)[1][3]
            shares = sums / sums.sum()  # a total summed in another order would miss a share of 1
        chance = chance_log_loss(shares) if loss == Loss.LOG else chance_brier(shares)
        if not chance:
            warn("A D-squared score is undefined where y_true has only one class.")
            return -math.inf if found.loss else math.nan
        return float(1 - found.loss / found.weight / chance)


def _single_row(y_true: Data, y_proba: Data) -> bool:
    rows = len(read_labels(y_true, "y_true")[0])
    if rows == 1:
        read_scores(y_proba, "y_proba", rows)
        warn("A D-squared score is undefined on a single row; using NaN.")
    return rows == 1


def _positives(truth: Labels, pos_label: object) -> Array:
    """Without `pos_label`, the greater of two numbers is positive; strings need it."""
    split = split_two_classes(truth)
    if split is None:
        raise ValueError(
            f"y_proba has one value per row, for 2 classes, not {len(find_classes(truth))}."
        )
    mask, classes = split
    if pos_label is None and not is_conventional(classes) and not isinstance(classes[0], str):
        return mask
    return orient(split, pos_label)


@documented
def log_loss(
    y_true: Data,
    y_proba: Data,
    *,
    normalize: bool = True,
    sample_weight: Data = None,
    labels: Data = None,
) -> float:
    """The cross-entropy: the mean of minus the natural logarithm of the true class's probability.

    Probabilities are clipped at the epsilon of their dtype, so the loss is always finite.

    Parameters
    ----------
    {probabilities}
    normalize : bool, default True
        False gives the sum over the rows in place of the mean.
    {sample_weight}
    {column_labels}

    Returns
    -------
    float
        The loss, from 0 up. Lower is better.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> fm.log_loss([0, 1], [0.5, 0.5])
    0.693...
    >>> fm.log_loss(["a", "c"], [[0.8, 0.1, 0.1], [0.2, 0.2, 0.6]], labels=["a", "b", "c"])
    0.366...
    """
    check_flag("normalize", normalize)
    found = _Probabilities(y_true, y_proba, sample_weight, labels).sum(Loss.LOG)
    return found.loss / found.weight if normalize else found.loss


@documented
def brier_score_loss(
    y_true: Data,
    y_proba: Data,
    *,
    sample_weight: Data = None,
    pos_label: object = None,
    labels: Data = None,
    scale_by_half: bool | Literal["auto"] = "auto",
) -> float:
    """The mean squared difference between the probabilities and the truth, summed over the classes.

    Parameters
    ----------
    {probabilities}
    {sample_weight}
    {brier_pos_label}
    {column_labels}
    scale_by_half : bool or "auto", default "auto"
        Whether to halve the result, so that it is at most 1 and not 2. "auto" does so for two
        classes.

    Returns
    -------
    float
        The loss. Lower is better.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> fm.brier_score_loss([0, 1], [0.25, 0.75])
    0.0625
    """
    if scale_by_half != "auto":
        check_flag("scale_by_half", scale_by_half)
    data = _Probabilities(y_true, y_proba, sample_weight, labels, pos_label, orients=True)
    found = data.sum(Loss.BRIER)
    if scale_by_half == "auto":
        scale_by_half = classes_scored(data.scores) == 2
    return found.loss / found.weight / (2 if scale_by_half else 1)


@documented
def d2_log_loss_score(
    y_true: Data, y_proba: Data, *, sample_weight: Data = None, labels: Data = None
) -> float:
    """The share of the log loss that the model saves over always predicting the classes' shares.

    Parameters
    ----------
    {probabilities}
    {sample_weight}
    {column_labels}

    Returns
    -------
    float
        The share, which is 1 for a perfect model and below 0 for one that is worse than that
        baseline.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> fm.d2_log_loss_score([0, 1], [0.25, 0.75])
    0.584...
    """
    y_true = read_once(y_true, "y_true")
    if _single_row(y_true, y_proba):
        return math.nan
    return _Probabilities(y_true, y_proba, sample_weight, labels).skill(Loss.LOG)


@documented
def d2_brier_score(
    y_true: Data,
    y_proba: Data,
    *,
    sample_weight: Data = None,
    pos_label: object = None,
    labels: Data = None,
) -> float:
    """The share of the Brier score that the model saves over always predicting the classes' shares.

    Parameters
    ----------
    {probabilities}
    {sample_weight}
    {brier_pos_label}
    {column_labels}

    Returns
    -------
    float
        The share, which is 1 for a perfect model and below 0 for one that is worse than that
        baseline.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> fm.d2_brier_score([0, 1], [0.25, 0.75])
    0.75
    """
    y_true = read_once(y_true, "y_true")
    if _single_row(y_true, y_proba):
        return math.nan
    data = _Probabilities(y_true, y_proba, sample_weight, labels, pos_label, orients=True)
    return data.skill(Loss.BRIER)


@documented
def hinge_loss(
    y_true: Data, pred_decision: Data, *, labels: Data = None, sample_weight: Data = None
) -> float:
    """The mean of max(0, 1 - margin), which is the loss of a support vector machine.

    With two classes, the margin is the decision value, negated for a negative row. With more, it is
    the true class's value minus the best other.

    Parameters
    ----------
    y_true : array-like of shape (n,)
        The true class of each row.
    pred_decision : array-like of shape (n,) or (n, k)
        One value per row for the greater of two classes, or else a column for each class in sorted
        order.
    {column_labels}
    {sample_weight}

    Returns
    -------
    float
        The loss, from 0 up. Lower is better.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> fm.hinge_loss([0, 1], [-2.0, 0.5])
    0.25
    """
    pred_decision = read_once(pred_decision, "pred_decision", False)
    truth, scores, weights = read_scored_rows(y_true, pred_decision, sample_weight, "pred_decision")
    if scores.ndim == 2 and scores.shape[1] == 2:
        raise ValueError("pred_decision must have one value per row for two classes, not two.")
    split = split_two_classes(truth) if scores.ndim == 1 and labels is None else None
    if split:
        codes = split[0] if len(split[1]) == 2 or split[1] == [1] else ~split[0]
    else:
        codes = encode_for_scores(truth, scores, pred_decision, labels, "pred_decision")
    found = _sum(Loss.HINGE, codes, scores, weights, "pred_decision")
    return found.loss / found.weight


@documented
def top_k_accuracy_score(
    y_true: Data,
    y_score: Data,
    *,
    k: int = 2,
    normalize: bool = True,
    sample_weight: Data = None,
    labels: Data = None,
) -> float:
    """The share of the rows whose true class is among the `k` with the highest scores.

    Of tied classes, the later column ranks higher.

    Parameters
    ----------
    y_true : array-like of shape (n,)
        The true class of each row.
    y_score : array-like of shape (n, classes) or (n,)
        A column for each class in sorted order. Two classes take one score per row, which predicts
        the greater class above 0.5, or above 0 if any score lies outside 0 to 1.
    k : int, default 2
        How many classes count as predicted.
    normalize : bool, default True
        False gives the number of such rows, or their weight, in place of their share.
    {sample_weight}
    {column_labels}

    Returns
    -------
    float
        The share or the number.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> scores = [[0.6, 0.3, 0.1], [0.5, 0.4, 0.1], [0.5, 0.3, 0.2]]
    >>> fm.top_k_accuracy_score([0, 1, 2], scores, k=2)
    0.666...
    """
    k = check_integer("k", k, 1)
    check_flag("normalize", normalize)
    y_score = read_once(y_score, "y_score", False)
    truth, scores, weights = read_scored_rows(y_true, y_score, sample_weight, "y_score")
    codes = encode_for_scores(truth, scores, y_score, labels, "y_score")
    classes = classes_scored(scores)
    if scores.ndim == 2 and classes == 2:
        raise ValueError("y_score must have one value per row for two classes, not two.")
    if k >= classes:
        warn(f"With k={k} and {classes} classes, every row counts as right.")
    if scores.ndim == 2:
        found = _sum(Loss.TOP_K, codes, comparable(scores), weights, "y_score", min(k, classes))
        return found.loss / found.weight if normalize else found.loss
    low, high = scores.min(), scores.max()
    if not (math.isfinite(low) and math.isfinite(high)):
        raise refusal(scores, "y_score", None)
    predicted = codes if k > 1 else scores > (0.5 if low >= 0 and high <= 1 else 0)
    return accuracy_score(codes, predicted, normalize=normalize, sample_weight=weights)
