"""Per-class metrics and their averages."""

import math
from collections.abc import Collection
from functools import partial
from typing import Any, overload

from fastmetrics._formulas import counts as formulas
from fastmetrics._functions.averaging import choose
from fastmetrics._functions.parameters import documented
from fastmetrics._functions.signatures import Average, ZeroDivision, averaged, averaged_with_beta
from fastmetrics._inputs.columns import Array
from fastmetrics._inputs.errors import bad_option
from fastmetrics._inputs.options import Data, Label, check_number


@documented
@averaged
def precision_score(
    y_true: Data,
    y_pred: Data,
    *,
    labels: Data = None,
    pos_label: Label | None = 1,
    average: Average | None = "binary",
    sample_weight: Data = None,
    zero_division: ZeroDivision = "warn",
) -> Any:
    """The share of the rows predicted positive that are truly positive: tp / (tp + fp).

    Parameters
    ----------
    {any_labels}
    {chosen_labels}
    {averaging}
    {sample_weight}
    {zero_division}

    Returns
    -------
    {averaged_result}

    Examples
    --------
    >>> import fastmetrics as fm
    >>> fm.precision_score([0, 0, 1, 1], [0, 1, 1, 1])
    0.666...
    >>> fm.precision_score(["a", "b", "c", "c"], ["a", "b", "b", "c"], average=None)
    array([1. , 0.5, 1. ])
    """
    chosen = choose(y_true, y_pred, labels, pos_label, average, sample_weight)
    return chosen.average(formulas.precision, "precision", zero_division)


@documented
@averaged
def recall_score(
    y_true: Data,
    y_pred: Data,
    *,
    labels: Data = None,
    pos_label: Label | None = 1,
    average: Average | None = "binary",
    sample_weight: Data = None,
    zero_division: ZeroDivision = "warn",
) -> Any:
    """The share of the truly positive rows that are predicted positive: tp / (tp + fn).

    Parameters
    ----------
    {any_labels}
    {chosen_labels}
    {averaging}
    {sample_weight}
    {zero_division}

    Returns
    -------
    {averaged_result}

    Examples
    --------
    >>> import fastmetrics as fm
    >>> fm.recall_score([0, 0, 1, 1], [0, 0, 0, 1])
    0.5
    >>> fm.recall_score(["ham", "ham", "spam"], ["ham", "spam", "spam"], pos_label="spam")
    1.0
    """
    chosen = choose(y_true, y_pred, labels, pos_label, average, sample_weight)
    return chosen.average(formulas.recall, "recall", zero_division)


@documented
@averaged
def f1_score(
    y_true: Data,
    y_pred: Data,
    *,
    labels: Data = None,
    pos_label: Label | None = 1,
    average: Average | None = "binary",
    sample_weight: Data = None,
    zero_division: ZeroDivision = "warn",
) -> Any:
    """The harmonic mean of precision and recall: 2 tp / (2 tp + fp + fn).

    Parameters
    ----------
    {any_labels}
    {chosen_labels}
    {averaging}
    {sample_weight}
    {zero_division}

    Returns
    -------
    {averaged_result}

    Examples
    --------
    >>> import fastmetrics as fm
    >>> fm.f1_score([0, 0, 1, 1], [0, 1, 1, 1])
    0.8
    >>> fm.f1_score([0, 1, 2, 2], [0, 1, 1, 2], average="macro")
    0.777...
    """
    chosen = choose(y_true, y_pred, labels, pos_label, average, sample_weight)
    return chosen.average(formulas.fbeta, "f-score", zero_division)


@documented
@averaged_with_beta
def fbeta_score(
    y_true: Data,
    y_pred: Data,
    *,
    beta: float,
    labels: Data = None,
    pos_label: Label | None = 1,
    average: Average | None = "binary",
    sample_weight: Data = None,
    zero_division: ZeroDivision = "warn",
) -> Any:
    """The harmonic mean of precision and recall in which recall matters `beta` times as much.

    Parameters
    ----------
    {any_labels}
    {beta}
    {chosen_labels}
    {averaging}
    {sample_weight}
    {zero_division}

    Returns
    -------
    {averaged_result}

    Examples
    --------
    >>> import fastmetrics as fm
    >>> fm.fbeta_score([0, 0, 1, 1], [0, 1, 1, 1], beta=2)
    0.909...
    """
    formula = partial(formulas.fbeta, beta=check_number("beta", beta, 0, math.inf))
    chosen = choose(y_true, y_pred, labels, pos_label, average, sample_weight)
    return chosen.average(formula, "f-score", zero_division, 0 < beta < math.inf)


@documented
@averaged
def jaccard_score(
    y_true: Data,
    y_pred: Data,
    *,
    labels: Data = None,
    pos_label: Label | None = 1,
    average: Average | None = "binary",
    sample_weight: Data = None,
    zero_division: ZeroDivision = "warn",
) -> Any:
    """The intersection of true and predicted positives over their union: tp / (tp + fp + fn).

    Parameters
    ----------
    {any_labels}
    {chosen_labels}
    {averaging}
    {sample_weight}
    {zero_division}

    Returns
    -------
    {averaged_result}

    Examples
    --------
    >>> import fastmetrics as fm
    >>> fm.jaccard_score([0, 0, 1, 1], [0, 1, 0, 1])
    0.333...
    """
    chosen = choose(y_true, y_pred, labels, pos_label, average, sample_weight)
    return chosen.average(formulas.jaccard, "jaccard", zero_division)


@overload
def precision_recall_fscore_support(
    y_true: Data,
    y_pred: Data,
    *,
    beta: float = 1.0,
    labels: Data = None,
    pos_label: Label | None = 1,
    average: None = None,
    warn_for: Collection[str] = ...,
    sample_weight: Data = None,
    zero_division: ZeroDivision = "warn",
) -> tuple[Array, Array, Array, Array]: ...
@overload
def precision_recall_fscore_support(
    y_true: Data,
    y_pred: Data,
    *,
    beta: float = 1.0,
    labels: Data = None,
    pos_label: Label | None = 1,
    average: Average,
    warn_for: Collection[str] = ...,
    sample_weight: Data = None,
    zero_division: ZeroDivision = "warn",
) -> tuple[float, float, float, None]: ...
@documented
def precision_recall_fscore_support(
    y_true: Data,
    y_pred: Data,
    *,
    beta: float = 1.0,
    labels: Data = None,
    pos_label: Label | None = 1,
    average: Average | None = None,
    warn_for: Collection[str] = ("precision", "recall", "f-score"),
    sample_weight: Data = None,
    zero_division: ZeroDivision = "warn",
) -> tuple[Any, Any, Any, Array | None]:
    """Precision, recall, F-score and the number of true rows, by default for each class.

    Parameters
    ----------
    {any_labels}
    {beta}
    {chosen_labels}
    {averaging}
    warn_for : list, tuple or set
        Which of "precision", "recall" and "f-score" warn when they are undefined. By default all
        do.
    {sample_weight}
    {zero_division}

    Returns
    -------
    precision : float or ndarray
        The share of the rows predicted positive that are truly positive.
    recall : float or ndarray
        The share of the truly positive rows that are predicted positive.
    fscore : float or ndarray
        Their harmonic mean, weighted by `beta`.
    support : ndarray or None
        The true rows of each class, or their weight. It is None beside an average.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> fm.precision_recall_fscore_support([0, 0, 1, 1], [0, 1, 1, 1], average="binary")
    (0.666..., 1.0, 0.8, None)
    """
    fbeta = partial(formulas.fbeta, beta=check_number("beta", beta, 0, math.inf))
    if not isinstance(warn_for, (list, tuple, set)):
        raise bad_option("warn_for", warn_for, "a list, tuple or set")
    chosen = choose(y_true, y_pred, labels, pos_label, average, sample_weight)
    # At either end of beta's range the F-score is precision or recall, which warn for themselves.
    warns_for_fbeta = "f-score" in warn_for and 0 < beta < math.inf
    return (
        chosen.average(formulas.precision, "precision", zero_division, "precision" in warn_for),
        chosen.average(formulas.recall, "recall", zero_division, "recall" in warn_for),
        chosen.average(fbeta, "f-score", zero_division, warns_for_fbeta),
        chosen.support() if average is None else None,
    )
