"""Sums over rows into a fixed number of cells."""

from typing import Self

import numpy as np

from fastmetrics._inputs.columns import Array
from fastmetrics._sums.base import Stored, Sums, require, require_amounts


class RowSums(Sums):
    """A row per cell. The first column is the cell's weight, and the others are weighted sums."""

    def __init__(self, cells: Array) -> None:
        self.cells = cells

    def plus(self, other: Self) -> Self:
        return type(self)(self.cells + other.cells)

    def total(self) -> float:
        return float(self.cells[:, 0].sum())

    def is_filled_like(self, squares: Self) -> bool:
        return np.array_equal(self.cells[:, 0] > 0, squares.cells[:, 0] > 0)

    def dump(self) -> Stored:
        return {"cells": self.cells}

    @classmethod
    def load(cls, stored: Stored, *shape: int) -> Self:
        cells = stored["cells"]
        require(cells.shape == shape)
        require_amounts(cells[:, 0], len(cells))
        return cls(cells)


class ClassSums(RowSums):
    """Sums whose cells follow the classes or labels, with equally many for each."""

    def reordered(self, order: list[int]) -> Self:
        return type(self)(self.cells.reshape(len(order), -1)[order].reshape(self.cells.shape))
