"""Order rows by group, and measure every group at once."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fastmetrics._engine import dispatch
from fastmetrics._engine.places import add_by_place
from fastmetrics._inputs.classes import coded
from fastmetrics._inputs.columns import Array, Labels
from fastmetrics._inputs.rows import changed_input
from fastmetrics._stats.links import Links

_BLOCK_CELLS = 1 << 20


def _as_codes(keys: Labels, name: str) -> tuple[Array, Array | None, int, int]:
    """Return (values, classes, low, span), where the values less `low` lie below `span`."""
    values, classes = keys
    if classes is None and values.dtype.kind in "iu":
        low, high = int(values.min()), int(values.max())
        if high - low <= len(values) and high < 2**63:  # so they are their own codes
            return values, None, low, high - low + 1
    values, classes = coded(keys, name)
    return values, classes, 0, len(classes)


def _from_zero(values: Array, low: int) -> Array:
    if low == 0 and values.dtype == np.int64:
        return values
    return np.subtract(values, low, dtype=np.int64, casting="unsafe")


def number_keys(keys: Labels, name: str) -> Array:
    """A number from 0 for each row's key. Some numbers may go unused."""
    values, _, low, _ = _as_codes(keys, name)
    return _from_zero(values, low)


class Grouping:
    """`ids` are the sorted keys that occur; in order, group i has rows starts[i]:starts[i + 1]."""

    def __init__(self, keys: Labels, name: str) -> None:
        values, classes, low, span = _as_codes(keys, name)
        self._keys, self._low = values, low
        pieces = max(1, min(dispatch.get_num_threads(), len(values) // max(8 * span, 1 << 15)))
        counts = self._walk(np.zeros((pieces, span), np.int64))
        sizes = counts.sum(axis=0)
        ends = sizes.cumsum()
        self._stops = ends - sizes + counts.cumsum(axis=0)
        self._cursors = self._stops - counts
        (used,) = sizes.nonzero()
        self.ids = (used + low).astype(values.dtype.type) if classes is None else classes[used]
        self._places = None if len(used) == span else np.cumsum(sizes > 0) - 1
        self.sizes = sizes[used]
        self.starts = np.concatenate([[0], ends[used]])

    def _walk(self, cursors: Array, values: Array | None = None, out: Array | None = None) -> Array:
        if not dispatch.kernels.walk_keys(self._keys, self._low, cursors, values, out):
            raise changed_input()
        return cursors

    def order(self, values: Array) -> Array:
        """A copy of a column or matrix, group by group. Rows keep their order within a group."""
        if values.itemsize > 8 or values.ndim > 1:
            return values.take(self.order(np.arange(len(values))), axis=0)
        out = np.empty(len(values), values.dtype.type)
        if self._walk(self._cursors.copy(), values, out).tobytes() != self._stops.tobytes():
            raise changed_input()
        return out

    def sum(self, values: Array, weights: Array | None = None) -> Array:
        if values.dtype == bool and weights is None:  # only the marked rows need a look
            return np.bincount(self.of_rows(np.flatnonzero(values)), minlength=len(self.ids))
        weighted = values if weights is None else np.multiply(values, weights, dtype=np.float64)
        return np.add.reduceat(self.order(weighted), self.starts[:-1], dtype=np.float64)

    def blocks(self, cells: int) -> Iterator["Block"]:
        """Runs of groups, short enough that a table of so many cells for each takes little room."""
        step = max(1, max(_BLOCK_CELLS, len(self._keys)) // cells)
        if step >= len(self.ids):  # then the rows need no order
            yield Block(slice(None), slice(None), self.of_rows(slice(None)), len(self.ids))
            return
        rows = self.order(np.arange(len(self._keys)))
        for first in range(0, len(self.ids), step):
            sizes = self.sizes[first : first + step]
            own = rows[self.starts[first] : self.starts[first + len(sizes)]]
            yield Block(
                slice(first, first + step), own, np.arange(len(sizes)).repeat(sizes), len(sizes)
            )

    def block_of(self, chosen: Array, groups: Array) -> "Block":
        """The block of some of the groups, given each row's group."""
        numbers = np.full(len(self.ids), -1)
        numbers[chosen] = np.arange(len(chosen))
        rows = np.flatnonzero(numbers[groups] >= 0)
        return Block(chosen, rows, numbers[groups[rows]], len(chosen))

    def of_rows(self, rows: Array | slice) -> Array:
        """Each row's group."""
        offsets = _from_zero(self._keys[rows], self._low)
        return offsets if self._places is None else self._places.take(offsets, mode="clip")


def by_length(lengths: Array, least: int = 1) -> Iterator[tuple[Array, Array]]:
    """Pad runs of like length to one, which at most doubles them.

    Yield the runs' numbers and the places of their items, end to end, with -1 for the padding.
    """
    starts, scales = lengths.cumsum() - lengths, np.frexp(np.maximum(lengths, least))[1]
    for scale in np.flatnonzero(np.bincount(scales)):
        chosen = np.flatnonzero(scales == scale)
        steps = np.arange(max(lengths[chosen].max(), least))
        yield chosen, np.where(steps < lengths[chosen, None], starts[chosen, None] + steps, -1)


class Block(NamedTuple):
    chosen: Array | slice  # its groups
    rows: Array | slice
    groups: Array  # that of each of the rows, counted from the block's first
    size: int  # in groups

    def add_up(self, links: Links, cells: int) -> Array:
        """A table of so many cells for each group, from links whose units are `groups`."""
        return add_by_place((self.size, cells), *links)
