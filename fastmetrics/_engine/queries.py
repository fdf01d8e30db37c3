"""Rank the rows of each query by their scores, and measure that ranking."""

import sys
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from _fastmetrics import constants
from fastmetrics._engine import dispatch
from fastmetrics._engine.sorting import to_ranks
from fastmetrics._inputs.columns import Array
from fastmetrics._inputs.rows import FINITE, MASKED, changed_input, check_range


class Measure(IntEnum):
    GAINS = constants.GAINS  # the fields of `Ranked`, then whether a tie reaches the top k
    SIGNED_GAINS = constants.SIGNED_GAINS  # the same without the ideal; gains may be negative
    LABEL_PRECISION = constants.LABEL_PRECISION  # these three give tied rows their worst rank
    LABEL_LOSS = constants.LABEL_LOSS
    COVERAGE = constants.COVERAGE


class Ranked(NamedTuple):
    """A float64 per query. Where scores tie, each is the mean over the orders of those rows."""

    dcg: Array  # the truth is the gain, and 1 / log2(rank + 1) the discount
    ideal_dcg: Array
    reciprocal_rank: Array  # of the first relevant row, whose truth is above 0; 0 beyond k
    hit: Array  # whether any relevant row is in the top k
    found: Array  # the number of relevant rows in the top k
    relevant: Array  # the number in the whole query


def measure_queries(
    measure: Measure,
    truth: Array,
    scores: Array,
    starts: Array | None = None,
    k: int | None = None,
    name: str = "y_score",
    masks: bool = False,
) -> Array:
    """Return a row per field and a column per query. `masks` allows -inf, as the lowest score."""
    if scores.itemsize > 8:
        scores = to_ranks(scores, name, masks)[1].reshape(scores.shape)
    cut = sys.maxsize if k is None else min(k, sys.maxsize)
    found = dispatch.kernels.measure_queries(truth, scores, starts, measure, cut, masks)
    if found is None:
        least = FINITE[0] if measure == Measure.SIGNED_GAINS else 0
        check_range(truth, "y_true", (least, FINITE[1]), "a negative value")
        check_range(scores, name, MASKED if masks else FINITE)
        raise changed_input()
    return found


def rank_rows(truth: Array, scores: Array, k: int | None, name: str = "y_score") -> Ranked:
    """Each row of two matrices is a query. `k` is at least 1, or None for no cut-off."""
    return Ranked(*measure_queries(Measure.GAINS, truth, scores, None, k, name, True)[:-1])


def rank_segments(
    truth: Array, scores: Array, starts: Array, k: int | None, name: str = "y_score"
) -> Ranked:
    """Query i is rows starts[i]:starts[i + 1] of two columns."""
    starts = np.asarray(starts, np.int64)
    return Ranked(*measure_queries(Measure.GAINS, truth, scores, starts, k, name, True)[:-1])
