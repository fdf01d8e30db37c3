"""Rows as amounts that add to bins."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from fastmetrics._inputs.columns import Array
from fastmetrics._stats.grouping import Grouping
from fastmetrics._stats.links import Links


class Totals(NamedTuple):
    weight: Any
    value: Any  # the weighted sum


class Entries(NamedTuple):
    """Rows, or the cells of multilabel rows, that each add several amounts to one bin."""

    bins: Array
    n_bins: int
    amounts: tuple[Array, ...]

    @property
    def n_cells(self) -> int:
        return self.n_bins * len(self.amounts)

    def links(self, rows: Array | slice, units: Array, weights: Array | None) -> Links:
        cells, starts = self.bins[rows], range(0, self.n_cells, self.n_bins)
        parts = zip(starts, self.amounts, strict=True)
        return Links.joined(
            *(Links.of_rows(units, cells + at, weights, x[rows]) for at, x in parts)
        )

    def read(self, tables: Array) -> list[Array]:
        return np.split(tables, len(self.amounts), axis=-1)

    def per_group(
        self, grouping: Grouping, weights: Array | None
    ) -> Iterator[tuple[Array | slice, list[Array]]]:
        for block in grouping.blocks(self.n_cells):
            own = None if weights is None else weights[block.rows]
            links = self.links(block.rows, block.groups, own)
            yield block.chosen, self.read(block.add_up(links, self.n_cells))
