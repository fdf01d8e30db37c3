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
        if groups is not None:
            # Keys that fall from each group to the next give all their runs in one more sort.
            counts, runs = place_in_runs(is_positive, keys, name)
            keys = groups * -counts.shape[1]
            keys -= runs
        if places_rows:
            counts, runs = place_in_runs(is_positive, keys, name)
        else:
            counts = count_runs(is_positive, keys, name)
        starts = np.array([0, counts.shape[1]])
        if sizes is not None:
            starts, counts = _part_groups(counts, sizes)
        if not places_rows:
            return cls(starts, counts)
        of_rows = runs if groups is None else np.add(runs, groups, out=runs)
        return cls(starts, counts, ~is_positive, of_rows)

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


def _part_groups(counts: Array, sizes: Array) -> tuple[Array, Array]:
    """Two groups can share a run of negatives, so each gets a further run at its end."""
    above, ends = (counts[0] + counts[1]).cumsum(), sizes.cumsum()
    places = above.searchsorted(ends, "right")
    positive, above = np.insert(counts[0], places, 0), np.insert(above, places, ends)
    starts = np.append(0, places) + np.arange(len(sizes) + 1)
    return starts, np.array([positive, np.diff(above, prepend=0) - positive])
