"""Confusion counts of more classes than a matrix holds."""

from typing import Any, NoReturn, Self

import numpy as np

from _fastmetrics.constants import MAX_MATRIX_CLASSES
from fastmetrics._engine.counting import check_matrix_size
from fastmetrics._formulas.counts import Counts
from fastmetrics._inputs.columns import Array, union_classes
from fastmetrics._inputs.options import locate, read_classes
from fastmetrics._sums.base import Stored, Sums, require, require_amounts


def join_axes(a: Array, b: Array) -> Array:
    """Fixed labels keep their order, and may gain ignored ones at their end."""
    short, long = (b, a) if len(b) <= len(a) else (a, b)
    if a.dtype == b.dtype != object:  # between dtypes, NumPy may round
        if long[: len(short)].tobytes() == short.tobytes():
            return long
        if 8 * len(b) < len(a):  # a batch of few classes need not sort the table's again
            is_new = a.take(a.searchsorted(b), mode="clip") != b
            return np.sort(np.concatenate([a, b[is_new]]), kind="stable") if is_new.any() else a
    elif long[: len(short)].tolist() == short.tolist():
        return long
    return union_classes(a, b, ("the table", "the batch"))[0]


def load_axis(stored: Stored, labels: Array | None, ignored: tuple[Any, ...]) -> Array:
    classes = read_classes(stored["classes"]) if len(stored["classes"]) else np.empty(0, int)
    listed, expected = classes.tolist(), (np.sort(classes) if labels is None else labels).tolist()
    require(listed[: len(expected)] == expected and set(listed[len(expected) :]) <= set(ignored))
    return classes


class ClassCells(Sums):
    """The false positives, false negatives and true positives of each class, as three rows."""

    def __init__(self, classes: Array, cells: Array) -> None:
        self.classes, self._cells = classes, cells

    @classmethod
    def of(cls, sums: Any) -> Self:
        """From these, or from the cells of a matrix."""
        if isinstance(sums, cls):
            return sums
        truth, predicted, amounts = sums.filled()
        cells, is_right = np.zeros((3, len(sums.classes)), amounts.dtype), truth == predicted
        np.add.at(cells, (1 + is_right, truth), amounts)
        np.add.at(cells[0], predicted[~is_right], amounts[~is_right])
        return cls(sums.classes, cells)

    def plus(self, other: Any) -> Self:
        parts = self, self.of(other)
        classes = join_axes(self.classes, other.classes)
        cells = np.zeros((3, len(classes)), np.result_type(*(part._cells for part in parts)))
        for part in parts:
            is_whole = len(part.classes) == len(classes)
            places = ... if is_whole else locate(part.classes, classes, ("the batch", "the table"))
            cells[:, places] += part._cells
        return type(self)(classes, cells)

    def dtype(self) -> type:
        return self._cells.dtype.type

    def counts(self) -> NoReturn:
        check_matrix_size(len(self.classes))
        raise AssertionError("a matrix holds these classes")

    def class_counts(self) -> Counts:
        fp, fn, tp = self._cells.astype(np.float64)
        return Counts(np.maximum(self.total() - tp - fn - fp, 0), fp, fn, tp)

    def total(self) -> float:
        total: float = self._cells[1:].sum().item()
        return total

    def is_filled_like(self, squares: Self) -> bool:
        return type(squares) is type(self) and np.array_equal(self.classes, squares.classes)

    def dump(self) -> Stored:
        return {"classes": self.classes, "per_class": self._cells}

    @classmethod
    def load(cls, stored: Stored, labels: Array | None, ignored: tuple[Any, ...]) -> Self:
        classes = load_axis(stored, labels, ignored)
        require(len(classes) > MAX_MATRIX_CLASSES)
        return cls(classes, require_amounts(stored["per_class"], 3, len(classes)))
