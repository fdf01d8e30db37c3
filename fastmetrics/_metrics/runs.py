"""A curve's rows in runs: each score that has a positive row, and the stretches between those."""

from typing import NamedTuple

import numpy as np

from fastmetrics._engine.places import add_by_place, look_up
from fastmetrics._engine.sorting import count_runs, place_in_runs
from fastmetrics._inputs.columns import Array
from fastmetrics._predictions.sides import Side


class Runs(NamedTuple):
    """Runs are numbered from the highest score down, and group by group. Some may be empty."""

    starts: Array  # group i has the runs starts[i]:starts[i + 1]
    counts: Array  # what `add_up` gives without weights
    is_negative: Array | None = None  # these two have a value per row, if the rows were placed
    of_rows: Array | None = None

    @classmethod
    def of(
        cls, side: Side, name: str, groups: Array | None, sizes: Array | None, places_rows: bool
    ) -> "Runs":
        """`groups` has each row's number, and `sizes` each group's rows."""
        is_positive, keys, _ = side
        if groups is not None and sizes is not None:
            is_positive, keys = _order_by_group(side, name, groups, len(sizes))
        if places_rows:
            counts, runs = place_in_runs(is_positive, keys, name)
        else:
            counts = count_runs(is_positive, keys, name)
        starts = np.array([0, counts.shape[1]])
        if sizes is not None:
            closing = (counts[0] + counts[1]).cumsum().searchsorted((sizes + 1).cumsum())
            counts[0, closing] = 0
            starts = np.append(0, closing + 1)
            counts = counts[:, : starts[-1]]
        if not places_rows:
            return cls(starts, counts)
        return cls(starts, counts, ~side.is_positive, runs[: len(side.scores)])

    def add_up(self, weights: Array | None) -> Array:
        """The weights as ([positive, negative], runs)."""
        if weights is None:
            return self.counts
        return add_by_place((2, self.starts[-1]), self.is_negative, self.of_rows, weights)

    def look_up(self, table: Array) -> Array:
        """Each row's value in a table of one row, or of two as from `add_up`."""
        assert self.of_rows is not None
        if table.ndim == 1:
            return table.take(self.of_rows)
        return look_up(table, self.is_negative, self.of_rows)


def _order_by_group(side: Side, name: str, groups: Array, count: int) -> tuple[Array, Array]:
    """Return rows whose scores fall from each group to the next, so one sort gives all the runs.

    A further positive row closes each group, or two could share a run of negatives.
    """
    counts, runs = place_in_runs(side.is_positive, side.scores, name)
    span, keys = counts.shape[1] + 1, np.empty(len(runs) + count, np.int64)
    own = np.multiply(groups, -span, out=keys[: len(runs)])
    own -= runs
    keys[len(runs) :] = 1 - span * np.arange(1, count + 1)
    return np.append(side.is_positive, np.ones(count, bool)), keys
