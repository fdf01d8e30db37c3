"""Turn a batch of scores into what a Report keeps: rankings, losses and calibration."""

import math
from typing import NamedTuple

import numpy as np

from _fastmetrics.pool import map_in_threads
from fastmetrics._engine.binning import sum_bins
from fastmetrics._engine.checks import check_scores
from fastmetrics._engine.losses import Loss, pick_columns, sum_loss, top_classes
from fastmetrics._formulas.calibration import even_edges
from fastmetrics._formulas.links import class_log_odds, sigmoid, softplus
from fastmetrics._inputs.columns import Array
from fastmetrics._inputs.errors import RowError, bad_row, warn
from fastmetrics._inputs.options import read_threshold

_DEFAULT_CUTS = {"probability": 0.5, "logit": 0.0, "raw": None}
SCORE_TYPES = tuple(_DEFAULT_CUTS)
CALIBRATION_EDGES = even_edges(15)
# Row losses are kept as a histogram with each bin's mean and variance, so they can be resampled.
LOSS_EDGES = 2.0 ** np.arange(-10, 5)


class RowScores(NamedTuple):
    """Per row. Raw scores have only the first two."""

    ranking: Array  # the scores, or for a matrix of logits each class's log-odds
    top: Array | None  # the best column of a matrix
    log_loss: Array | None = None
    brier_score: Array | None = None  # halved for two classes, as in brier_score_loss
    probabilities: Array | None = None


def choose_cut(threshold: float | None, score_type: str) -> float | None:
    return _DEFAULT_CUTS[score_type] if threshold is None else threshold


def flag_rows(scores: Array, threshold: float | None) -> Array:
    cut = read_threshold(threshold, scores.dtype)
    if scores.dtype.kind in "iu" and math.isfinite(cut):
        cut = math.ceil(cut)  # beside a float, NumPy would round large integers
    flagged: Array = scores >= cut
    return flagged


def score_rows(codes: Array, scores: Array, score_type: str, name: str = "y_score") -> RowScores:
    """`codes` are columns of a score matrix, or the mask of positives beside 1-D scores."""
    top = top_classes(scores, name) if scores.ndim == 2 else None
    if score_type == "raw" or (score_type == "logit" and top is None):
        check_scores(scores, name)
    if score_type == "raw":
        return RowScores(scores, top)
    log_loss, brier = np.empty(len(scores)), np.empty(len(scores))
    if score_type == "logit":
        ranking, probabilities = _from_logits(codes, scores, top, log_loss)
    else:
        ranking = probabilities = scores
        try:
            normalized = sum_loss(Loss.LOG, codes, scores, None, name, per_row=log_loss).normalized
        except RowError as error:
            hint = ', which needs score_type="logit" or "raw",' * ("outside" in error.args[2])
            raise bad_row(name, error.args[1], error.args[2] + hint) from None
        if not normalized:
            warn(f"Some rows of {name} do not sum to 1; are they probabilities?", UserWarning)
    sum_loss(Loss.BRIER, codes, probabilities, None, name, per_row=brier)
    if scores.ndim == 1 or scores.shape[1] == 2:
        brier *= 0.5
    return RowScores(ranking, top, log_loss, brier, probabilities)


def _from_logits(
    codes: Array, logits: Array, top: Array | None, log_loss: Array
) -> tuple[Array, Array]:
    probabilities = np.empty(logits.shape, order="F")
    ranking = logits if top is None else np.empty_like(probabilities)

    def convert(rows: slice) -> None:
        if top is None:
            log_odds = logits[rows].astype(np.float64)
            own = log_odds * (2.0 * codes[rows] - 1)
        else:
            ranking[rows] = log_odds = class_log_odds(logits[rows], top[rows])
            own = pick_columns(log_odds, codes[rows])
        probabilities[rows], log_loss[rows] = sigmoid(log_odds), softplus(-own)

    step = max(64, (1 << 15) * len(logits) // logits.size)  # rows whose temporaries fit in L2
    map_in_threads(convert, [slice(start, start + step) for start in range(0, len(logits), step)])
    return ranking, probabilities


def sum_rows(rows: RowScores, codes: Array, weights: Array | None) -> dict[str, Array]:
    """The histograms of both losses and of calibration, which add across batches."""
    if rows.probabilities is None or rows.log_loss is None or rows.brier_score is None:
        return {}
    confidence, hits = rows.probabilities, codes
    if rows.top is not None:
        confidence, hits = pick_columns(confidence, rows.top), rows.top == codes
    log_loss = np.minimum(rows.log_loss, 1e100, out=rows.log_loss)  # its square must be finite
    return {
        "log_loss": sum_bins(log_loss, log_loss, weights, LOSS_EDGES),
        "brier_score": sum_bins(rows.brier_score, rows.brier_score, weights, LOSS_EDGES),
        "calibration": sum_bins(confidence, hits, weights, CALIBRATION_EDGES),
    }
