"""Confusion counts with one class per row."""

from typing import Any, NamedTuple, Self

import numpy as np

from _fastmetrics.constants import MAX_MATRIX_CLASSES
from fastmetrics._engine import dispatch
from fastmetrics._engine.counting import check_matrix_size, count_labels
from fastmetrics._engine.truth import are_places, find_classes
from fastmetrics._formulas.counts import Counts
from fastmetrics._inputs.caching import cached
from fastmetrics._inputs.columns import Array
from fastmetrics._inputs.options import locate
from fastmetrics._inputs.rows import changed_input
from fastmetrics._predictions.predictions import Predictions
from fastmetrics._sums.base import Stored, Sums, require, require_amounts
from fastmetrics._sums.per_class import ClassCells, join_axes, load_axis

FEW_ROWS = 8192  # up to here, adding rows to a matrix beats counting them and adding the counts
_MOST_STEP_CLASSES = 4096
_MOST_WAITING, _MOST_PARTS = 1 << 20, 4096  # rows and batches, before equal pairs are joined


class Counted(NamedTuple):
    """A matrix over some of the classes."""

    classes: Array
    counts: Array


class Pairs(NamedTuple):
    """Rows as places in some of the classes, where a matrix of them would be mostly zeros."""

    classes: Array
    truth: Array
    predicted: Array
    weights: Array | None  # integers are numbers of rows


class SquareCells(Sums):
    """Rows are truth and columns predictions. Without fixed labels, the classes grow, sorted.

    Parts wait until they are read or outweigh the matrix, so a batch costs by its own size.
    """

    def __init__(self, classes: Array, *parts: Counted | Pairs, waiting: int = 0) -> None:
        self.classes, self._parts, self._waiting = classes, parts, waiting
        self._matrix: Array | None = None  # once it is the only part
        self._order: Array | None = None  # that sorts the classes

    @classmethod
    def of(cls, rows: Predictions) -> Self:
        if rows.predicted and not rows.form.columns and rows.fixed_labels is None:
            sample = rows.truth[0][:: max(rows.size // 1024, 1)], rows.truth[1]
            if cls._has_few_classes(sample, max(rows.size, FEW_ROWS)):
                # One pass finds the classes as it counts.
                names = "y_true", rows.pred_name
                found = count_labels(rows.truth, rows.predicted, rows.weights, True, names)
                return cls.of_matrix(found[1], found[0])
        return cls.of_codes(rows)

    @classmethod
    def of_matrix(cls, counts: Array, classes: Array | None = None) -> Self:
        classes = np.arange(len(counts)) if classes is None else classes
        return cls(classes, Counted(classes, counts))

    @staticmethod
    def _has_few_classes(sample: tuple[Array, Array | None], rows: int) -> bool:
        if sample[1] is not None:
            return len(sample[1]) ** 2 <= rows
        try:
            return len(find_classes(sample)) ** 2 <= rows
        except ValueError:  # counting all the rows raises it again, with the right row
            return True

    @classmethod
    def of_codes(cls, rows: Predictions) -> Self:
        classes, truth, predicted, weights = rows.labels, rows.codes, rows.decided, rows.weights
        if rows.size > max(FEW_ROWS, len(classes) ** 2):
            used, counts = count_labels((truth, None), (predicted, None), weights, True)
            return cls(classes, Counted(classes[used.astype(np.intp)], counts))
        weights = None if weights is None else weights.astype(np.float64)
        pairs = Pairs(classes, truth.astype(np.int32), predicted.astype(np.int32), weights)
        return cls(classes, pairs, waiting=max(rows.size, 4 * len(classes)))

    def plus(self, other: Any) -> Any:
        """Beyond the classes that a matrix holds, only each class's own counts are kept."""
        classes = join_axes(self.classes, other.classes)
        if len(classes) > MAX_MATRIX_CLASSES:
            return ClassCells.of(self).plus(other)
        more = sum(part.counts.size for part in other._parts if isinstance(part, Counted))
        waiting = self._waiting + other._waiting + (more if self._parts else 0)
        joined = type(self)(classes, *self._parts, *other._parts, waiting=waiting)
        if waiting >= len(classes) ** 2:
            joined.counts()
        elif len(joined._parts) > _MOST_PARTS or (
            waiting > _MOST_WAITING and waiting > 2 * joined._parts[0][1].size
        ):
            joined.filled()
        return joined

    def kept(self) -> Any:
        return ClassCells.of(self) if len(self.classes) > MAX_MATRIX_CLASSES else self

    def _places(self, classes: Array) -> Array | None:
        """Where a part's classes lie, or None if it has all of them."""
        if len(classes) == len(self.classes):
            return None
        if classes.dtype != self.classes.dtype:
            return locate(classes, self.classes, ("the batch", "the table"))
        if self._order is None:
            self._order = self.classes.argsort(kind="stable")
        places: Array = self._order[self.classes.searchsorted(classes, sorter=self._order)]
        return places

    def dtype(self) -> type:
        amounts = [part[-1] for part in self._parts if part[-1] is not None]
        if "f" in [part.dtype.kind for part in amounts]:
            return np.float64
        would_wrap = len(amounts) > 1 and sum([int(np.add.reduce(x, None)) for x in amounts]) >> 63
        return np.float64 if would_wrap else np.int64

    def counts(self) -> Array:
        """The matrix itself, which a later step may change."""
        if self._matrix is None:
            matrix = self._add_parts()
            self._matrix, self._parts, self._waiting = matrix, (Counted(self.classes, matrix),), 0
        return self._matrix

    def _add_parts(self) -> Array:
        size, parts = len(self.classes), self._parts
        check_matrix_size(size)
        if len(parts) == 1 and isinstance(parts[0], Counted) and len(parts[0].classes) == size:
            return parts[0].counts
        matrix: Array = np.zeros((size, size), self.dtype())
        for part in parts:
            places = self._places(part.classes)
            if isinstance(part, Counted):
                matrix[... if places is None else np.ix_(places, places)] += part.counts
                continue
            rows = part[1:3] if places is None else (places[part.truth], places[part.predicted])
            if part.weights is not None and part.weights.dtype.kind == "i":
                np.add.at(matrix, rows, part.weights)
            elif not dispatch.kernels.add_pairs(matrix, *rows, part.weights):
                raise changed_input()
        return matrix

    # Shortcuts for a small batch whose labels are places. They add it in place, in one call, or
    # return False to leave it to `plus`.

    @cached
    def _are_places(self) -> bool:
        return are_places(self.classes)

    def _is_worth_a_matrix(self) -> bool:
        """A second batch shows a stream, whose steps will repay a matrix of a modest size."""
        return len(self.classes) <= (_MOST_STEP_CLASSES if self._parts else 256)

    def add_scores(self, truth: Array, scores: Array) -> bool:
        fits = self._matrix is not None or (
            self._is_worth_a_matrix()
            and scores.shape == (min(len(truth), FEW_ROWS), len(self.classes))
        )
        if not fits:
            return False
        add = dispatch.kernels.add_top_classes
        return self._are_places and add(self.counts(), truth, scores, FEW_ROWS)

    def add_rows(
        self,
        truth: Array,
        predicted: Array,
        weights: Array | None,
        is_fixed: bool,
        squares: Self | None,
    ) -> bool:
        """`squares` are the cells that get the squared weights."""
        shape = (min(len(truth), FEW_ROWS),)
        if not (self._are_places and truth.shape == predicted.shape == shape):
            return False
        # While classes may still arrive, making the matrix for every batch would take cubic time.
        matrix = self._matrix
        if matrix is None and is_fixed and self._is_worth_a_matrix():
            matrix = self.counts()
        if matrix is None or not (
            weights is None or (weights.shape == shape and matrix.dtype == float)
        ):
            return False
        return dispatch.kernels.add_pairs(
            matrix, truth, predicted, weights, None if squares is None else squares.counts()
        )

    def _is_sparse(self) -> bool:
        """Whether the parts are far smaller than their matrix."""
        cells = len(self.classes) ** 2
        return cells > FEW_ROWS and cells > 8 * sum(part[1].size for part in self._parts)

    def filled(self) -> tuple[Array, Array, Array]:
        """The row, the column and the count of each cell that is not 0, in the matrix's order."""
        if not self._is_sparse():
            truth, predicted = self.counts().nonzero()
            return truth, predicted, self.counts()[truth, predicted]
        size, dtype = len(self.classes), self.dtype()
        cells: list[Array] = [np.empty(0, np.int64)]
        amounts: list[Array] = [np.empty(0, dtype)]
        for part in self._parts:
            if isinstance(part, Counted):
                truth, predicted = part.counts.nonzero()
                part = Pairs(part.classes, truth, predicted, part.counts[truth, predicted])
            places = self._places(part.classes)
            truth, predicted = part[1:3] if places is None else (places[part[1]], places[part[2]])
            cells.append(truth.astype(np.int64) * size + predicted)
            amounts.append(np.ones(len(truth), dtype) if part.weights is None else part.weights)
        distinct, numbers = np.unique(np.concatenate(cells), return_inverse=True)
        sums: Array = np.zeros(len(distinct), dtype)
        np.add.at(sums, numbers, np.concatenate(amounts, dtype=dtype))
        truth, predicted = np.divmod(distinct[sums > 0], size)
        sums = sums[sums > 0]
        self._parts, self._waiting = (Pairs(self.classes, truth, predicted, sums),), len(truth)
        return truth, predicted, sums

    def class_counts(self) -> Counts:
        if self._is_sparse():
            return Counts.of_pairs(*self.filled(), len(self.classes))
        return Counts.of_matrix(self.counts())

    def total(self) -> float:
        total: float = (self.filled()[2] if self._is_sparse() else self.counts()).sum().item()
        return total

    def is_filled_like(self, squares: Self) -> bool:
        if type(squares) is not type(self):
            return False
        own, other = ((cells.classes, *cells.filled()[:2]) for cells in (self, squares))
        return squares.dtype() is np.float64 and all(map(np.array_equal, own, other))

    def copy(self) -> Self:
        parts = [
            Counted(p[0], p.counts.copy()) if isinstance(p, Counted) else p for p in self._parts
        ]
        return type(self)(self.classes, *parts, waiting=self._waiting)

    def dump(self) -> Stored:
        size = len(self.classes)
        if size**2 > FEW_ROWS:
            truth, predicted, amounts = self.filled()
            if 4 * len(amounts) < size**2:
                return {
                    "classes": self.classes,
                    "cells": truth * size + predicted,
                    "counts": amounts,
                }
        return {"classes": self.classes, "counts": self.counts().copy()}

    @classmethod
    def load(cls, stored: Stored, labels: Array | None, ignored: tuple[Any, ...]) -> Self:
        classes, counts = load_axis(stored, labels, ignored), stored["counts"]
        size = len(classes)
        if "cells" not in stored:
            return cls.of_matrix(require_amounts(counts, size, size), classes)
        cells = require_amounts(stored["cells"], len(counts))
        require(cells.dtype == np.int64 and cells.max(initial=0) < size**2)
        pairs = Pairs(classes, *np.divmod(cells, size), require_amounts(counts, len(cells)))
        check_matrix_size(size)
        return cls(classes, pairs, waiting=len(cells))
