"""What each row's score means under a `score_type`: its decision, its ranking and its losses."""

import math
from typing import NamedTuple

import numpy as np

from _fastmetrics.pool import map_in_threads
from fastmetrics._engine.checks import check_scores
from fastmetrics._engine.losses import Loss, pick_columns, sum_loss, top_classes
from fastmetrics._formulas.logits import class_log_odds, sigmoid, softplus
from fastmetrics._inputs.columns import Array
from fastmetrics._inputs.errors import RowError, bad_row, warn_not_normalized
from fastmetrics._inputs.options import read_threshold
from fastmetrics._inputs.rows import classes_scored

_DEFAULT_CUTS = {"probability": 0.5, "logit": 0.0, "raw": None}
SCORE_TYPES = tuple(_DEFAULT_CUTS)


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


def ranking_of(scores: Array, score_type: str, name: str = "y_score") -> Array:
    """A score matrix in which each column ranks the rows for its class, as logits do not."""
    if score_type != "logit":
        return scores
    top, ranking = top_classes(scores, name), np.empty(scores.shape, order="F")

    def convert(rows: slice) -> None:
        ranking[rows] = class_log_odds(scores[rows], top[rows])

    map_in_threads(convert, _blocks(scores))
    return ranking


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
            _, row, cause = error.args
            hint = ', which needs score_type="logit" or "raw",' * ("outside" in cause)
            raise bad_row(name, row, cause + hint) from None
        if not normalized:
            warn_not_normalized(name)
    sum_loss(Loss.BRIER, codes, probabilities, None, name, per_row=brier)
    if classes_scored(scores) == 2:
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

    map_in_threads(convert, _blocks(logits))
    return ranking, probabilities


def _blocks(logits: Array) -> list[slice]:
    step = max(64, (1 << 15) * len(logits) // logits.size)  # rows whose temporaries fit in L2
    return [slice(start, start + step) for start in range(0, len(logits), step)]
