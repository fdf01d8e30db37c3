"""Scored rows as binary tasks: each class against the rest."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from fastmetrics._engine.sorting import columns_of, each_against_rest
from fastmetrics._inputs.columns import Array

IGNORED = -1  # in a multilabel truth


def flag(scores: Array, cut: Any) -> Array:
    """The rows whose score is at least a threshold that `read_threshold` has rounded."""
    if scores.dtype.kind in "iu" and math.isfinite(cut):
        cut = math.ceil(cut)  # beside a float, NumPy would round large integers
    return np.asarray(scores >= cut)


class Side(NamedTuple):
    """The rows of one curve. A curve that pools the classes has a column for each."""

    is_positive: Array
    scores: Array
    weights: Array | None

    def mirrored(self, turn: Callable[[Array], Array]) -> "Side":
        """The negative class's rows, given a function that reverses the order of scores."""
        return Side(~self.is_positive, turn(self.scores), self.weights)

    @staticmethod
    def pooled(sides: Sequence["Side"]) -> "Side":
        masks, scores, weights = zip(*sides, strict=True)
        joined = None if weights[0] is None else np.column_stack(weights)
        return Side(np.column_stack(masks), np.column_stack(scores), joined)

    def flat(self) -> "Side":
        weights = None if self.weights is None else self.weights.reshape(-1)
        return Side(self.is_positive.reshape(-1), self.scores.reshape(-1), weights)


class ScoredRows(NamedTuple):
    # Beside one score per row a mask, beside a matrix column numbers, and in a multilabel task a
    # matrix of 0, 1 and IGNORED.
    truth: Array
    scores: Array
    weights: Array | None

    def sides(self) -> Iterator[Side]:
        truth, scores, weights = self
        if scores.ndim == 1:
            yield Side(truth, scores, weights)
        elif truth.ndim == 1 or truth.dtype == bool:
            yield from (Side(*side, weights) for side in each_against_rest(truth, scores))
        else:
            for marks, column in zip(columns_of(truth), columns_of(scores), strict=True):
                counted = marks != IGNORED
                yield Side(marks == 1, column, counted if weights is None else counted * weights)
