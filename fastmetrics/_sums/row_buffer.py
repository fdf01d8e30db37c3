"""Rows that wait to be sorted into threshold tables."""

from collections.abc import Iterator, Sequence
from typing import Any, Self

import numpy as np

from fastmetrics._engine import dispatch
from fastmetrics._engine.sorting import copy_in_threads
from fastmetrics._inputs.columns import Array
from fastmetrics._predictions.sides import ScoredRows, Side

_SMALL_CHUNK = 1 << 16  # scores, up to which batches are joined


class RowBuffer:
    """One score per row, in columns with room to grow that promote as in `np.concatenate`."""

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

    def sides(self) -> Iterator[Side]:
        return self.rows().sides()

    def sample(self, step: int) -> Array:
        return self.rows().scores[::step]

    def copy(self) -> "RowBuffer":
        return NO_ROWS.plus(self, 0)  # type: ignore[return-value]

    def plus(self, other: Any, most: int, least: int = 0) -> "RowBuffer | RowChunks":
        """Copy rows in behind these. The columns grow by steps from `least` to `most` rows."""
        if isinstance(other, RowChunks):  # so there are none here
            return other
        more = other.rows()
        start, stop = self.size, self.size + len(more.scores)

        def extend(column: Array, part: Array) -> Array:
            dtype = np.promote_types(column.dtype, part.dtype)
            if stop > len(column) or dtype != column.dtype:
                old, column = column, np.empty(room, dtype)
                column[:start] = old[:start] if start else 0
            copy_in_threads(column[start:stop], part)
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

    def add_step(self, labels: Array, scores: Array, weights: Array | None) -> bool:
        """Check and copy rows with 0/1 labels in one call, if they fit as they are."""
        if dispatch.kernels.append_rows(self._columns, self.size, labels, scores, weights):
            self.size += len(labels)
            return True
        return False


class RowChunks:
    """Batches with a score per class or label, which are never changed and never copied again."""

    def __init__(self, chunks: tuple[ScoredRows, ...], size: int, has_weights: bool) -> None:
        self._chunks, self.size, self.has_weights = chunks, size, has_weights
        self.columns = chunks[0].scores.shape[1]

    @classmethod
    def of(cls, rows: ScoredRows, owns_scores: bool) -> Self:
        truth, scores, weights = rows
        scores = scores if owns_scores else copy_in_threads(np.empty_like(scores), scores)
        own = ScoredRows(truth.copy("K"), scores, None if weights is None else weights.copy())
        return cls((own,), len(scores), weights is not None)

    def plus(self, other: Self, most: int, least: int = 0) -> Self:
        chunks, last = self._chunks + other._chunks, len(self._chunks) - 1
        pair = chunks[last : last + 2]
        if sum(chunk.scores.size for chunk in pair) <= _SMALL_CHUNK:
            joined = _join(pair, slice(None), np.concatenate([chunk.scores for chunk in pair]))
            chunks = (*chunks[:last], joined, *chunks[last + 2 :])
        return type(self)(chunks, self.size + other.size, self.has_weights or other.has_weights)

    def copy(self) -> Self:
        return self

    def sample(self, step: int) -> Array:
        return np.concatenate([chunk.scores[:, 0] for chunk in self._chunks])[::step]

    def blocks(self) -> list[slice]:
        """Stretches of columns whose scores fill a few cache lines in each row."""
        return [slice(first, first + 16) for first in range(0, self.columns, 16)]

    def side(self, place: int) -> Side:
        return next(self.sides(slice(place, place + 1)))

    def sides(self, columns: slice | None = None) -> Iterator[Side]:
        """Those of some columns, or of all."""
        for block in self.blocks() if columns is None else [columns]:
            parts = [chunk.scores[:, block] for chunk in self._chunks]
            scores = parts[0] if len(parts) == 1 else np.concatenate(parts)
            truth, _, weights = _join(self._chunks, block, scores)
            truth = truth if truth.ndim == 2 else truth.astype(np.int32) - block.start
            yield from ScoredRows(truth, scores, weights).sides()


def _join(chunks: Sequence[ScoredRows], columns: slice, scores: Array) -> ScoredRows:
    """The truth and the weights of several chunks, beside their joined scores of some columns."""
    truth = np.concatenate([x if x.ndim == 1 else x[:, columns] for x, _, _ in chunks])
    if all(chunk.weights is None for chunk in chunks):
        return ScoredRows(truth, scores, None)
    weights = [np.ones(len(x)) if own is None else own for x, _, own in chunks]
    return ScoredRows(truth, scores, np.concatenate(weights))


NO_ROWS = RowBuffer(ScoredRows(np.empty(0, bool), np.empty(0, bool), None), 0)  # bool promotes
