"""Rows that wait to be sorted into threshold tables."""

from typing import Self

import numpy as np

from fastmetrics._engine import dispatch
from fastmetrics._inputs.columns import Array
from fastmetrics._predictions.sides import ScoredRows


class RowBuffer:
    """Columns with room to grow, which promote as in `np.concatenate`. They hold `size` rows."""

    def __init__(self, columns: ScoredRows, size: int) -> None:
        self._columns, self.size = columns, size

    @property
    def has_weights(self) -> bool:
        return self._columns.weights is not None

    def rows(self) -> ScoredRows:
        truth, scores, weights = self._columns
        if len(scores) == self.size:
            return self._columns
        used = slice(self.size)
        return ScoredRows(truth[used], scores[used], None if weights is None else weights[used])

    def plus(self, more: ScoredRows, most: int, least: int = 0) -> Self:
        """Copy rows in behind these. The columns grow by steps from `least` to `most` rows."""
        start, stop = self.size, self.size + len(more.scores)

        def extend(column: Array, part: Array) -> Array:
            dtype = np.promote_types(column.dtype, part.dtype)
            if stop > len(column) or dtype != column.dtype:
                old, column = column, np.empty((room, *part.shape[1:]), dtype)
                column[:start] = old[:start] if start else 0
            column[start:stop] = part
            return column

        truth, scores, weights = self._columns
        room = len(scores) if stop <= len(scores) else max(stop, least, min(4 * stop, most))
        if weights is not None or more.weights is not None:
            weights = extend(
                np.ones(start) if weights is None else weights,
                np.ones(stop - start) if more.weights is None else more.weights,
            )
        columns = ScoredRows(extend(truth, more.truth), extend(scores, more.scores), weights)
        return type(self)(columns, stop)

    def add_step(self, labels: Array, scores: Array) -> bool:
        """Check and copy 0/1 labels and their scores in one call, if they fit as they are."""
        mask, kept, weights = self._columns
        if weights is None and dispatch.kernels.append_rows(mask, kept, self.size, labels, scores):
            self.size += len(labels)
            return True
        return False


NO_ROWS = RowBuffer(ScoredRows(np.empty(0, bool), np.empty(0, bool), None), 0)  # bool promotes
