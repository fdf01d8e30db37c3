"""Metrics of how each row of a score matrix ranks its columns."""

import math

import numpy as np

from fastmetrics._engine.checks import check_batch_weights
from fastmetrics._engine.multilabel import read_indicators
from fastmetrics._engine.queries import Measure, measure_queries
from fastmetrics._functions.parameters import documented
from fastmetrics._inputs.columns import Array, dense, read_named
from fastmetrics._inputs.frames import column_names, refuse_other_order
from fastmetrics._inputs.options import Data, check_flag, check_integer, check_number
from fastmetrics._inputs.rows import check_rows, read_weights


def _read(
    y_true: Data, y_score: Data, sample_weight: Data, least_columns: int = 2
) -> tuple[Array, Array, Array | None]:
    """Return two matrices of one shape, and checked weights."""
    given = read_named(y_true, "y_true"), read_named(y_score, "y_score")
    refuse_other_order(column_names(given[1]), column_names(given[0]), "y_score")
    (truth, _), (scores, _) = given
    check_rows(len(truth), len(scores), ("y_true", "y_score"))
    if truth.shape != scores.shape or truth.ndim != 2 or truth.shape[1] < least_columns:
        raise ValueError(
            f"y_true and y_score must be matrices of one shape, with {least_columns} or more "
            f"columns to rank in each row, but their shapes are {truth.shape} and {scores.shape}."
        )
    weights = read_weights(sample_weight, len(truth))
    check_batch_weights(weights, allow_zero=False)
    return truth, scores, weights


def _mean(values: Array, weights: Array | None) -> float:
    if weights is None:
        return float(values.sum() / len(values))
    # At most 1, so that no product overflows or vanishes.
    scaled = np.divide(weights, weights.max(), dtype=np.float64)
    return float((values * scaled).sum() / scaled.sum())


def _gains(
    measure: Measure, truth: Array, scores: Array, k: int | None, ignore_ties: bool
) -> tuple[Array, Array]:
    """Return each row's DCG and its ideal."""
    k = None if k is None else check_integer("k", k, 1)
    check_flag("ignore_ties", ignore_ties)
    dcg, ideal, *_, has_ties = measure_queries(measure, truth, scores, k=k)
    if ignore_ties and has_ties.any():  # only NumPy's sort breaks them as scikit-learn does
        rows = np.flatnonzero(has_ties)
        ordered = np.take_along_axis(truth[rows], scores[rows].argsort(), axis=1)
        places = np.broadcast_to(np.arange(truth.shape[1]), ordered.shape)
        dcg[rows] = measure_queries(Measure.SIGNED_GAINS, ordered, places, k=k)[0]
    return dcg, ideal


@documented
def dcg_score(
    y_true: Data,
    y_score: Data,
    *,
    k: int | None = None,
    log_base: float = 2,
    sample_weight: Data = None,
    ignore_ties: bool = False,
) -> float:
    """Discounted cumulative gain: the sum of each candidate's gain over log(rank + 1).

    Parameters
    ----------
    {gains}
    log_base : float, default 2
        The base of the logarithm.
    {sample_weight}

    Returns
    -------
    float
        The mean over the rows. Higher is better.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> fm.dcg_score([[3, 0, 2]], [[0.9, 0.5, 0.1]])
    4.0
    """
    base = check_number("log_base", log_base, 0, math.inf, open_low=True, open_high=True)
    truth, scores, weights = _read(y_true, y_score, sample_weight)
    dcg, _ = _gains(Measure.SIGNED_GAINS, truth, scores, k, ignore_ties)
    return _mean(dcg, weights) * math.log2(base)


@documented
def ndcg_score(
    y_true: Data,
    y_score: Data,
    *,
    k: int | None = None,
    sample_weight: Data = None,
    ignore_ties: bool = False,
) -> float:
    """Discounted cumulative gain, as a share of what the best order of each row would give.

    A candidate adds its gain over log(rank + 1). No gain may be negative, and a row whose gains are
    all 0 counts as 0.

    Parameters
    ----------
    {gains}
    {sample_weight}

    Returns
    -------
    float
        The mean over the rows, from 0 to 1.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> fm.ndcg_score([[3, 0, 2]], [[0.9, 0.5, 0.1]])
    0.938...
    """
    truth, scores, weights = _read(y_true, y_score, sample_weight)
    dcg, ideal = _gains(Measure.GAINS, truth, scores, k, ignore_ties)
    return _mean(dcg / np.where(ideal > 0, ideal, 1), weights)


def _of_labels(measure: Measure, truth: Array, scores: Array, weights: Array | None) -> float:
    return _mean(measure_queries(measure, read_indicators(truth, "y_true"), scores)[0], weights)


@documented
def label_ranking_average_precision_score(
    y_true: Data, y_score: Data, *, sample_weight: Data = None
) -> float:
    """The share of true labels among those that score at least as high as a true one.

    The share is averaged over each row's true labels. A row with no true label counts as 1.

    Parameters
    ----------
    {ranked_labels}
    {sample_weight}

    Returns
    -------
    float
        The mean over the rows, which is 1 if every true label outranks every false one.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> fm.label_ranking_average_precision_score([[1, 0, 1]], [[0.9, 0.5, 0.1]])
    0.833...
    """
    return _of_labels(Measure.LABEL_PRECISION, *_read(dense(y_true), y_score, sample_weight, 1))


@documented
def label_ranking_loss(y_true: Data, y_score: Data, *, sample_weight: Data = None) -> float:
    """The share of a row's pairs of a true and a false label in which the true one is not higher.

    A row with no such pair counts as 0.

    Parameters
    ----------
    {ranked_labels}
    {sample_weight}

    Returns
    -------
    float
        The mean over the rows, from 0 to 1. Lower is better.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> fm.label_ranking_loss([[1, 0, 1]], [[0.9, 0.5, 0.1]])
    0.5
    """
    return _of_labels(Measure.LABEL_LOSS, *_read(dense(y_true), y_score, sample_weight))


@documented
def coverage_error(y_true: Data, y_score: Data, *, sample_weight: Data = None) -> float:
    """How far down a row's ranking one must go to take in all its true labels.

    Labels that tie with the last true one count too. A row with no true label counts as 0.

    Parameters
    ----------
    {ranked_labels}
    {sample_weight}

    Returns
    -------
    float
        The mean number of labels. At best it is the mean number of true labels.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> fm.coverage_error([[1, 0, 1, 0]], [[0.9, 0.5, 0.3, 0.1]])
    3.0
    """
    return _of_labels(Measure.COVERAGE, *_read(y_true, y_score, sample_weight))
