"""Rows that wait to be sorted into a threshold table."""

from typing import Self

import numpy as np

from fastmetrics._engine import dispatch
from fastmetrics._inputs.columns import Array


class UnsortedRows:
    """Growing columns that promote as `np.concatenate` would. Past `size` they hold nothing."""

    def __init__(self) -> None:
        self.size = 0
        self._is_positive: Array = np.empty(0, bool)
        self._scores: Array = np.empty(0, bool)  # promotes to any dtype
        self._weights: Array | None = None

    def columns(self) -> tuple[Array, Array, Array | None]:
        weights = None if self._weights is None else self._weights[: self.size]
        return self._is_positive[: self.size], self._scores[: self.size], weights

    def append(self, is_positive: Array, scores: Array, weights: Array | None, most: int) -> None:
        """Copy checked rows in. The columns grow to no more than `most`, unless they must."""
        start, stop = self.size, self.size + len(scores)
        dtype = np.promote_types(self._scores.dtype, scores.dtype)
        lacks_weights = weights is not None and self._weights is None
        if stop > len(self._scores) or dtype != self._scores.dtype or lacks_weights:
            room = max(stop, min(4 * stop, most))
            grown = np.empty(room, bool), np.empty(room, dtype)
            grown[0][:start], grown[1][:start], old_weights = self.columns()
            if lacks_weights or old_weights is not None:
                self._weights = np.empty(room)
                self._weights[:start] = 1 if old_weights is None else old_weights
            self._is_positive, self._scores = grown
        self._is_positive[start:stop], self._scores[start:stop] = is_positive, scores
        if self._weights is not None:
            self._weights[start:stop] = 1 if weights is None else weights
        self.size = stop

    def append_step(self, truth: Array, scores: Array) -> bool:
        """Check and copy 0/1 labels and their scores in one call, if they fit as they are."""
        if self._weights is None and dispatch.kernels.append_rows(
            self._is_positive, self._scores, self.size, truth, scores
        ):
            self.size += len(truth)
            return True
        return False

    def copy(self) -> Self:
        twin = type(self)()
        twin.append(*self.columns(), 0)
        return twin
