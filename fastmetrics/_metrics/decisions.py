"""Rows as their true and predicted classes, and the cells of counts that each adds to."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from fastmetrics._formulas.counts import Counts, over_classes
from fastmetrics._inputs.columns import Array
from fastmetrics._metrics.source import GroupView
from fastmetrics._stats.grouping import Block, Grouping, by_length
from fastmetrics._stats.links import Links


class Decisions(NamedTuple):
    """Rows as numbers of `classes`, or as masks with a column per label."""

    truth: Array
    predicted: Array
    classes: int = 2
    counted: Array | None = None  # the cells of the masks that are not ignored

    @property
    def n_cells(self) -> int:
        """tn, fp, fn and tp for each binary task; else tp, then fn, then fp, for each class."""
        return 3 * self.classes if self.classes > 2 else 4 * self.truth[0].size

    def links(self, rows: Array | slice, units: Array, weights: Array | None) -> Links:
        truth, predicted = self.truth[rows], self.predicted[rows]
        if self.classes <= 2:
            cells: Array = 2 * truth.astype(np.uint8) + predicted.astype(np.uint8)
            cells = cells if cells.ndim == 1 else cells + np.arange(0, self.n_cells, 4)
            counted = None if self.counted is None else self.counted[rows]
            return Links.of_rows(units, cells, weights, counted)
        truth, predicted = truth.astype(np.int64), predicted.astype(np.int64)
        is_wrong = truth != predicted
        wrong = np.flatnonzero(is_wrong)
        own = Links(units, truth + self.classes * is_wrong, weights)
        amounts = None if weights is None else weights[wrong]
        return Links.joined(own, Links(units[wrong], predicted[wrong] + 2 * self.classes, amounts))

    def read(self, tables: Array) -> Counts:
        if self.truth.ndim == 2:
            return Counts(*np.moveaxis(tables.reshape(len(tables), -1, 4), -1, 0))
        if self.classes <= 2:
            return Counts(*tables.T).with_negative_class()
        tp, fn, fp = np.split(tables, 3, axis=-1)
        return Counts(np.maximum(over_classes(tp + fn)[:, None] - tp - fn - fp, 0), fp, fn, tp)

    def add_up(self, block: Block, weights: Array | None) -> Counts:
        weights = None if weights is None else weights[block.rows]
        links = self.links(block.rows, block.groups, weights)
        counts = self.read(block.add_up(links, self.n_cells))
        if weights is not None and self.classes > 2:
            self._mend_true_negatives(counts, block, weights)
        return counts

    def add_up_own_classes(
        self, grouping: Grouping, weights: Array | None
    ) -> Iterator[GroupView[Counts]]:
        """Give each group a cell only for the classes that it has, so the cost follows the rows."""
        groups = grouping.of_rows(slice(None))
        keys = groups * self.classes + np.array([self.truth, self.predicted], np.int64)
        pairs, codes = np.unique(keys, return_inverse=True)
        widths = np.bincount(pairs // self.classes)
        truth, predicted = codes.reshape(keys.shape) - (widths.cumsum() - widths)[groups]
        for chosen, places in by_length(widths, least=3):
            own = Decisions(truth, predicted, places.shape[1])
            counts = own.add_up(grouping.block_of(chosen, groups), weights)
            yield GroupView(chosen, counts, pairs[places] % self.classes)

    def _mend_true_negatives(self, counts: Counts, block: Block, weights: Array) -> None:
        """Recount for the classes that take part in nearly all of a group's weight."""
        at_risk = counts.tn < 1e-3 * (counts.tp + counts.fn + counts.fp)
        while at_risk.any():  # twice at most, as a row has two classes
            place, groups = at_risk.argmax(axis=1), np.flatnonzero(at_risk.any(axis=1))
            own = place[block.groups]
            is_apart = (self.truth[block.rows] != own) & (self.predicted[block.rows] != own)
            recounted = np.bincount(block.groups, weights * is_apart, block.size)
            counts.tn[groups, place[groups]] = recounted[groups]
            at_risk[groups, place[groups]] = False
