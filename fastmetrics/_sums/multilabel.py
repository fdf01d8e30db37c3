"""Confusion counts with any number of labels per row."""

from typing import Self

import numpy as np

from fastmetrics._engine.multilabel import count_indicators
from fastmetrics._formulas.counts import Counts
from fastmetrics._inputs.columns import Array
from fastmetrics._inputs.rows import check_columns
from fastmetrics._predictions.predictions import Predictions
from fastmetrics._sums.base import Stored, Sums, require, require_amounts


class MultilabelCells(Sums):
    """[[tn, fp], [fn, tp]] per label, and the weight of the rows with every label right and not."""

    def __init__(self, counts: Array, exact_and_inexact: Array) -> None:
        self._counts, self.exact_and_inexact = counts, exact_and_inexact
        self.classes = np.arange(len(counts))

    @classmethod
    def empty(cls, labels: int) -> Self:
        return cls(np.zeros((labels, 2, 2), np.int64), np.zeros(2))

    @classmethod
    def of(cls, rows: Predictions) -> Self:
        truth, predicted = rows.codes, rows.decided
        weights, ignored = rows.weights, rows.ignored_cells
        found = count_indicators(truth, predicted, weights, False)
        if ignored is not None:  # which were counted as true negatives
            others = truth + predicted + ignored
            found.per_label[0] = count_indicators(others, others, weights, False).per_label[0]
        counts = found.per_label.T.reshape(-1, 2, 2).astype(np.int64 if weights is None else float)
        return cls(counts, np.array([found.exact, found.inexact]))

    def plus(self, other: Self) -> Self:
        if not (len(self.classes) and len(other.classes)):
            return self if len(self.classes) else other
        check_columns(len(other.classes), self.classes, "y_true")
        return type(self)(
            self._counts + other._counts, self.exact_and_inexact + other.exact_and_inexact
        )

    def reordered(self, order: list[int]) -> Self:
        return type(self)(self._counts[order], self.exact_and_inexact)

    def dtype(self) -> type:
        return self._counts.dtype.type

    def counts(self) -> Array:
        return self._counts

    def class_counts(self) -> Counts:
        return Counts(*self._counts.reshape(-1, 4).T.astype(np.float64))

    def total(self) -> float:
        total: float = self.exact_and_inexact.sum().astype(self._counts.dtype).item()
        return total

    def is_filled_like(self, squares: Self) -> bool:
        return len(self.classes) == len(squares.classes)

    def dump(self) -> Stored:
        return {"counts": self._counts, "exact_and_inexact": self.exact_and_inexact}

    @classmethod
    def load(cls, stored: Stored, labels: Array | None) -> Self:
        size = len(stored["counts"])
        require(labels is None or len(labels) == size)
        return cls(
            require_amounts(stored["counts"], size, 2, 2),
            require_amounts(stored["exact_and_inexact"], 2),
        )
