"""Metrics of how each row of a score matrix ranks its columns."""

import math

import numpy as np

from fastmetrics._engine.checks import check_batch_weights
from fastmetrics._engine.multilabel import read_indicators
from fastmetrics._engine.queries import Measure, measure_queries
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


def dcg_score(
    y_true: Data,
    y_score: Data,
    *,
    k: int | None = None,
    log_base: float = 2,
    sample_weight: Data = None,
    ignore_ties: bool = False,
) -> float:
    """Discounted cumulative gain: the sum of `y_true / log(rank + 1)`, averaged over rows.

    Each row is a query, whose columns are ranked from the highest score down and cut after `k`.
    Tied columns count as the mean over their orders. `ignore_ties` takes one arbitrary order
    instead, and is never faster.
    """
    base = check_number("log_base", log_base, 0, math.inf, open_low=True, open_high=True)
    truth, scores, weights = _read(y_true, y_score, sample_weight)
    dcg, _ = _gains(Measure.SIGNED_GAINS, truth, scores, k, ignore_ties)
    return _mean(dcg, weights) * math.log2(base)


def ndcg_score(
    y_true: Data,
    y_score: Data,
    *,
    k: int | None = None,
    sample_weight: Data = None,
    ignore_ties: bool = False,
) -> float:
    """Each row's `dcg_score` as a share of the best that any order gives, averaged over rows.

    No gain in `y_true` may be negative. A row whose gains are all 0 counts as 0.
    """
    truth, scores, weights = _read(y_true, y_score, sample_weight)
    dcg, ideal = _gains(Measure.GAINS, truth, scores, k, ignore_ties)
    return _mean(dcg / np.where(ideal > 0, ideal, 1), weights)


def _of_labels(measure: Measure, truth: Array, scores: Array, weights: Array | None) -> float:
    return _mean(measure_queries(measure, read_indicators(truth, "y_true"), scores)[0], weights)


def label_ranking_average_precision_score(
    y_true: Data, y_score: Data, *, sample_weight: Data = None
) -> float:
    """The share of true labels among those that score at least as high as a true one.

    It is averaged over each row's true labels, then over rows. A row with none counts as 1.
    """
    return _of_labels(Measure.LABEL_PRECISION, *_read(dense(y_true), y_score, sample_weight, 1))


def label_ranking_loss(y_true: Data, y_score: Data, *, sample_weight: Data = None) -> float:
    """The share of a row's pairs of a true and a false label where the true one is not higher.

    It is averaged over rows. A row with no such pair counts as 0.
    """
    return _of_labels(Measure.LABEL_LOSS, *_read(dense(y_true), y_score, sample_weight))


def coverage_error(y_true: Data, y_score: Data, *, sample_weight: Data = None) -> float:
    """How many labels score at least as high as a row's lowest true one, averaged over rows.

    A row with no true label counts as 0.
    """
    return _of_labels(Measure.COVERAGE, *_read(y_true, y_score, sample_weight))
