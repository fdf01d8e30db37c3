"""How rows add to the cells of a table, for many groups or resamples at once."""

from typing import NamedTuple

import numpy as np

from fastmetrics._engine import dispatch
from fastmetrics._inputs.columns import Array


class Links(NamedTuple):
    """Which unit adds to which cell of a table, and how much for each of its rows (else 1)."""

    units: Array
    cells: Array
    amounts: Array | None = None

    @classmethod
    def of_rows(
        cls, units: Array, cells: Array, weights: Array | None, factors: Array | None = None
    ) -> "Links":
        """`units` and `weights` have a value per row; `cells` and `factors` may have several."""
        if cells.ndim > 1:
            units = units.repeat(cells.shape[1])
            weights = None if weights is None else weights.repeat(cells.shape[1])
        if factors is not None:
            weights = np.multiply(factors.ravel(), 1 if weights is None else weights, dtype=float)
        return cls(units, cells.astype(np.int64, copy=False).ravel(), weights)

    @classmethod
    def joined(cls, *parts: "Links") -> "Links":
        units = np.concatenate([part.units for part in parts])
        cells = np.concatenate([part.cells for part in parts])
        if all(part.amounts is None for part in parts):
            return cls(units, cells)
        amounts = [np.ones(len(p.units)) if p.amounts is None else p.amounts for p in parts]
        return cls(units, cells, np.concatenate(amounts))

    def compact(self, n_cells: int) -> "Links":
        """Join the links between the same unit and cell, if few units make that worth while."""
        if 2 * (int(self.units.max()) + 1) * n_cells > len(self.units):
            return self
        sums = np.bincount(self.units * n_cells + self.cells, self.amounts)
        used = np.flatnonzero(sums)
        return Links(used // n_cells, used % n_cells, sums[used].astype(np.float64))

    def add(self, weights: Array, tables: Array) -> Array:
        """Add to each table, given its own weight for every unit."""
        dispatch.kernels.add_to_cells(tables, weights, *self)
        return tables
