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
    counts: Array | None  # what `add_up` gives without weights, if that is known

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
        firsts = (counts[0] + counts[1]).cumsum().searchsorted(sizes.cumsum(), "right")
        # Two groups can share a run of negatives, so each group's are moved on by its number.
        starts = np.append(0, firsts) + np.arange(len(sizes) + 1)
        return cls(~is_positive, np.add(runs, groups, out=keys), starts, None)

    def add_up(self, weights: Array | None) -> Array:
        """The weights as ([positive, negative], runs)."""
        if weights is None and self.counts is not None:
            return self.counts
        return add_by_place((2, self.starts[-1]), self.is_negative, self.of_rows, weights)


def around(cut: int, size: int, growth: float) -> Array:
    """The starts of stretches of `size` runs, which are single at the cut and grow away from it."""
    steps = np.unique((growth ** np.arange(np.log(size + 1) / np.log(growth) + 1)).astype(np.int64))
    starts = np.concatenate([[0], cut - steps[::-1], [cut], cut + steps])
    return np.unique(starts[(starts >= 0) & (starts < size)])
