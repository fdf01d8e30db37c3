"""A curve's rows in runs: each score that has a positive row, and the stretches between those."""

from typing import NamedTuple

import numpy as np

from fastmetrics._engine.places import add_by_place
from fastmetrics._engine.sorting import place_in_runs
from fastmetrics._inputs.columns import Array


class Runs(NamedTuple):
    """Runs are numbered from the highest score down, and group by group. Some may be empty."""

    is_negative: Array
    of_rows: Array
    starts: Array  # group i has the runs starts[i]:starts[i + 1]
    counts: Array  # what `add_up` gives without weights

    @classmethod
    def of(
        cls, is_positive: Array, scores: Array, name: str, groups: Array | None, sizes: Array | None
    ) -> "Runs":
        """`groups` has each row's number, and `sizes` each group's rows."""
        counts, runs = place_in_runs(is_positive, scores, name)
        if groups is None or sizes is None:
            return cls(~is_positive, runs, np.array([0, counts.shape[1]]), counts)
        # Keys that fall from each group to the next give all their runs in one more sort.
        keys = groups * -counts.shape[1]
        keys -= runs
        counts, runs = place_in_runs(is_positive, keys)
        # Two groups can share a run of negatives, so each gets a further run at its end.
        above, ends = (counts[0] + counts[1]).cumsum(), sizes.cumsum()
        places = above.searchsorted(ends, "right")
        positive, above = np.insert(counts[0], places, 0), np.insert(above, places, ends)
        counts = np.array([positive, np.diff(above, prepend=0) - positive])
        starts = np.append(0, places) + np.arange(len(sizes) + 1)
        return cls(~is_positive, np.add(runs, groups, out=keys), starts, counts)

    def add_up(self, weights: Array | None) -> Array:
        """The weights as ([positive, negative], runs)."""
        if weights is None:
            return self.counts
        return add_by_place((2, self.starts[-1]), self.is_negative, self.of_rows, weights)
