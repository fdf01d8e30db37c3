"""Order rows by group, and measure every group at once."""

from collections.abc import Iterator

import numpy as np

from fastmetrics._engine import dispatch
from fastmetrics._engine.sorting import summarize_segments
from fastmetrics._formulas.counts import Counts
from fastmetrics._inputs.classes import coded
from fastmetrics._inputs.columns import Array, Labels
from fastmetrics._inputs.rows import changed_input, refusal
from fastmetrics._stats.measures import class_counts, link_classes

_BLOCK_CELLS = 1 << 20


class Grouping:
    """`ids` are the sorted keys that occur; in order, group i has rows starts[i]:starts[i + 1]."""

    def __init__(self, keys: Labels, name: str) -> None:
        values, classes = keys
        low = span = 0
        if classes is None and values.dtype.kind in "iu":
            low, high = int(values.min()), int(values.max())
            # Integers that lie close together are their own codes.
            span = high - low + 1 if high - low <= len(values) and high < 2**63 else 0
        if not span:
            values, classes = coded(keys, name)
            low, span = 0, len(classes)
        self._keys, self._low = values, low
        pieces = max(1, min(dispatch.get_num_threads(), len(values) // max(8 * span, 1 << 15)))
        counts = self._walk(np.zeros((pieces, span), np.int64))
        sizes = counts.sum(axis=0)
        self._stops = sizes.cumsum() - sizes + counts.cumsum(axis=0)
        self._cursors = self._stops - counts
        used = np.flatnonzero(sizes)
        self.ids = (used + low).astype(values.dtype.name) if classes is None else classes[used]
        self.sizes = sizes[used]
        self.starts = np.append(0, self.sizes.cumsum())

    def _walk(self, cursors: Array, values: Array | None = None, out: Array | None = None) -> Array:
        if not dispatch.kernels.walk_keys(self._keys, self._low, cursors, values, out):
            raise changed_input()
        return cursors

    def order(self, values: Array) -> Array:
        """A copy of a column, group by group. Rows keep their order within a group."""
        if values.itemsize > 8:
            return values.take(self.order(np.arange(len(values))))
        out = np.empty(len(values), values.dtype.name)
        if not np.array_equal(self._walk(self._cursors.copy(), values, out), self._stops):
            raise changed_input()
        return out

    # From here on, `weights` are already in order.

    def sum(self, values: Array, weights: Array | None) -> Array:
        ordered = self.order(values)
        weighted = ordered if weights is None else ordered * weights
        return np.add.reduceat(weighted, self.starts[:-1], dtype=np.float64)

    def summarize(self, is_positive: Array, scores: Array, weights: Array | None) -> Array:
        """A row of `Summary` per group."""
        found = summarize_segments(
            self.order(is_positive), self.order(scores), weights, self.starts
        )
        if found is None:
            raise refusal(scores, "y_score", None)
        return found

    def count(
        self, truth: Array, predicted: Array, classes: int, weights: Array | None
    ) -> Iterator[Counts]:
        """Yield the groups' counts in blocks, which bounds the memory of groups times classes."""
        if classes == 2:  # the usual case takes one narrow column
            cells = self.order(2 * truth.astype(np.uint8) + predicted.astype(np.uint8))
            places = (4 * np.arange(len(self.ids))).repeat(self.sizes)
            tables = np.bincount(np.add(places, cells, out=places), weights, 4 * len(self.ids))
            yield Counts(*tables.astype(np.float64).reshape(-1, 4).T).with_negative_class()
            return
        truth, predicted = self.order(truth), self.order(predicted)
        step = max(1, _BLOCK_CELLS // classes)
        for first in range(0, len(self.ids), step):
            sizes = self.sizes[first : first + step]
            rows = slice(self.starts[first], self.starts[first + len(sizes)])
            offsets = (3 * classes * np.arange(len(sizes))).repeat(sizes)
            amounts = None if weights is None else weights[rows]
            links = link_classes(truth[rows], predicted[rows], classes, offsets, amounts)
            tables = np.bincount(links.units + links.cells, links.amounts, 3 * classes * len(sizes))
            yield class_counts(tables.astype(np.float64).reshape(len(sizes), -1))
