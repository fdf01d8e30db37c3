"""Which rows are independent of each other, and what their weights mean."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from fastmetrics._engine import dispatch
from fastmetrics._engine.places import add_by_place
from fastmetrics._formulas.counts import ratio
from fastmetrics._inputs.caching import cached
from fastmetrics._inputs.columns import Array
from fastmetrics._stats.grouping import Block, Grouping
from fastmetrics._stats.influence import Influence


def effective(weights: Array, squares: Array) -> Array:
    """Kish's number of equal rows that would be as precise."""
    return np.asarray(np.where(squares > 0, ratio(weights, squares) * weights, 0))


def fourth_powers(weights: Array, squares: Array, unit: float) -> Array:
    """Their sum for each cell, in units that keep it in range, if its rows weigh alike."""
    powers = ratio(squares, weights + (weights == 0))
    powers *= powers * unit**-2
    powers *= squares * unit**-2
    return powers


class Worth(NamedTuple):
    """The sums of some powers of the weights of independent units, as (groups, kinds)."""

    weights: Array
    squares: Array
    fourths: Array

    @property
    def sizes(self) -> Array:
        return effective(self.weights, self.squares)

    @property
    def sizes_across(self) -> Array:
        """Of two kinds, how many rows of the other each is worth, if those are heavier."""
        usual = ratio(self.squares, self.weights)
        return np.nan_to_num(ratio(self.weights, np.fmax(usual, usual[:, ::-1])))

    @property
    def evenness(self) -> Array:
        """The share of its degrees of freedom that a variance keeps, where few units weigh most."""
        shares = ratio(effective(self.squares, self.fourths), self.sizes)
        return np.asarray(np.fmin.reduce(shares, axis=1, initial=1))


@dataclass
class Sampling:
    """A row may also stand for many equal ones, as a cell of a table does.

    Results have the groups as their first axis, which without `grouping` has one item.
    """

    rows: int
    weights: Array | None = None
    # The variance of each row's weight: its square, or None for a count, which is its own.
    squares: Array | None = None
    clusters: Array | None = None  # numbers from 0; each lies within one group
    grouping: Grouping | None = None
    _worths: dict[Any, tuple[Array | None, Worth]] = field(default_factory=dict, init=False)

    @property
    def n_groups(self) -> int:
        return 1 if self.grouping is None else len(self.grouping.ids)

    @cached
    def groups(self) -> Array | None:
        return None if self.grouping is None else self.grouping.of_rows(slice(None))

    @cached
    def _n_clusters(self) -> int:
        return 0 if self.clusters is None else int(self.clusters.max()) + 1

    @cached
    def _groups_of_clusters(self) -> Array:
        groups = np.zeros(self._n_clusters, np.int64)
        if self.groups is not None:
            groups[self.clusters] = self.groups
        return groups

    def count_clusters(self) -> int:
        """Of those that have any weight."""
        return int(np.count_nonzero(self._masses))

    @cached
    def _masses(self) -> Array:
        return add_by_place((self._n_clusters, 1), self.clusters, None, self.weights)

    @property
    def variances(self) -> Array | None:
        """Those of the rows' weights, or None where all are 1."""
        return self.weights if self.squares is None else self.squares

    def take(self, rows: Array) -> "Sampling":
        """Some of the rows, as one group."""
        columns = self.weights, self.squares, self.clusters
        weights, squares, clusters = (None if x is None else x[rows] for x in columns)
        return Sampling(
            len(rows), weights, squares, None if clusters is None else clusters - clusters.min()
        )

    def blocks(self, cells: int) -> Iterator[Block]:
        if self.grouping is not None:
            return self.grouping.blocks(cells)
        return iter([Block(slice(None), slice(None), np.zeros(self.rows, np.int8), 1)])

    def add_up(self, values: Array | None = None) -> Array:
        """The weighted sum in each group."""
        if values is None and self.weights is None:
            return np.array([self.rows] if self.grouping is None else self.grouping.sizes, float)
        if self.grouping is None and (values is None or self.weights is None):
            own = self.weights if values is None else values
            return np.array([np.sum(own, dtype=np.float64)])  # type: ignore[arg-type]
        return add_by_place((self.n_groups, 1), self.groups, None, values, self.weights)[:, 0]

    def worth(self, kinds: Array | None = None, n_kinds: int = 2, of_rows: bool = False) -> Worth:
        """What the rows of each kind are worth. `of_rows` ignores any clusters."""
        key = id(kinds), n_kinds, of_rows or self.clusters is None
        if key not in self._worths:  # models share their truth
            self._worths[key] = (
                kinds,
                self._find_worth(kinds, 1 if kinds is None else n_kinds, key[2]),
            )
        return self._worths[key][1]

    def _find_worth(self, kinds: Array | None, n_kinds: int, of_rows: bool) -> Worth:
        shape = self.n_groups, n_kinds
        if not of_rows:
            masses = self._masses
            if kinds is not None:
                masses = add_by_place(
                    (self._n_clusters, n_kinds), self.clusters, kinds, self.weights
                )
            masses, sums = masses / masses.max(), np.zeros((3, *shape))
            for total, power in zip(sums, (1, 2, 4), strict=True):
                np.add.at(total, self._groups_of_clusters, masses**power)
            return Worth(*sums)
        if kinds is None:
            weights = self.add_up()[:, None]
        elif kinds.dtype == bool and self.weights is None:
            marked = np.count_nonzero(kinds) if self.grouping is None else self.grouping.sum(kinds)
            weights = np.column_stack([self.add_up() - marked, marked])
        else:
            weights = add_by_place(shape, self.groups, kinds, self.weights)
        if self.weights is None or self.squares is None:
            return Worth(weights, weights, weights)
        unit = weights.max() or 1
        fourths = fourth_powers(self.weights, self.squares, unit)
        squares, fourths = (
            add_by_place(shape, self.groups, kinds, x) for x in (self.squares, fourths)
        )
        return Worth(weights / unit, squares / unit / unit, fourths)

    def of_clusters(self, influence: Influence) -> Influence:
        """The influence of each cluster, if there are any."""
        if self.clusters is None:
            return influence
        terms = influence.terms - influence.centre if influence.centre else influence.terms
        sums = add_by_place((self._n_clusters, 1), self.clusters, None, terms, self.weights)
        return influence._replace(terms=sums[:, 0], centre=0.0)

    def variance(self, influence: Influence) -> Array:
        """Here and below, an influence has been through `of_clusters`."""
        if self.grouping is None:
            return self.gaps([influence]).reshape(1)
        terms, groups, factors = influence.terms, self.groups, influence.terms
        if self.clusters is not None:
            groups = self._groups_of_clusters
        elif self.variances is not None:
            factors = terms * self.variances
        sums: Array = add_by_place((self.n_groups, 1), groups, None, terms, factors)[:, 0]
        sums *= influence.scale**2
        return sums

    def gaps(self, influences: Sequence[Influence]) -> Array:
        """The variance of each model on the diagonal, and below it those of their differences."""
        terms = [influence.terms for influence in influences]
        centres = np.array([influence.centre for influence in influences], np.float64)
        factors = self.variances if self.clusters is None else None
        sums: Array = dispatch.kernels.sum_squared_gaps(terms, centres, factors)
        sums *= influences[0].scale ** 2
        return sums
