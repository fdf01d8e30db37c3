"""The growing threshold table of one binary task."""

from bisect import bisect_left
from copy import copy
from typing import Any, Self

import numpy as np

from fastmetrics._engine.binning import Bins, merge_bins
from fastmetrics._engine.sorting import Summary, ThresholdTable, summarize, tabulate
from fastmetrics._formulas.bounds import area_slack, precision_bounds
from fastmetrics._inputs.columns import BFLOAT16, Array, is_bfloat16
from fastmetrics._inputs.errors import warn
from fastmetrics._inputs.options import check_integer, read_threshold
from fastmetrics._tables.base import require, require_amounts
from fastmetrics._tables.unsorted import UnsortedRows

_EMPTY = ThresholdTable(np.empty(0, bool), np.empty(0), np.empty(0))  # bool promotes to any dtype
_TABLE_COST = 32  # a waiting table takes at least the memory of this many rows
_WIDE_BOUNDS = 0.01


def read_max_bins(max_bins: int | None) -> int | None:
    return None if max_bins is None else check_integer("max_bins", max_bins, 2)


def warn_if_wide(metric: str, width: float, max_bins: int | None) -> None:
    if width > _WIDE_BOUNDS:
        warn(
            f"With max_bins={max_bins}, {metric} is only known to a range of {width:.2g}. Raise "
            "max_bins, or leave it out for the exact value.",
            UserWarning,
        )


class ScoreStore:
    """Rows wait in copies until they are read or as many as the table, and are then sorted in."""

    def __init__(self, max_bins: int | None) -> None:
        self.max_bins = max_bins
        self.weighted = False
        self._bins = Bins(_EMPTY, _EMPTY.thresholds)
        self._summary: Summary | None = None
        self._only_bfloat16 = True
        self._forget_waiting()

    def _forget_waiting(self) -> None:
        self._rows = UnsortedRows()
        self._tables: list[Bins] = []
        # The most rows that may wait, less those of the waiting tables.
        if self.max_bins is None:
            self._room = max(1 << 20, len(self._bins.highs))
        else:
            self._room = max(1 << 15, 4 * self.max_bins)

    def add(
        self, is_positive: Array, scores: Array, weights: Array | None, at_once: bool = False
    ) -> None:
        """Take checked rows. `at_once` sorts now, which spares a copy."""
        if self._only_bfloat16:
            self._only_bfloat16 = is_bfloat16(scores.dtype)
        if weights is not None:
            self.weighted = True
        if at_once or len(scores) >= self._room:
            table = tabulate(is_positive, scores, weights)
            self._add_bins(Bins(table, table.thresholds))
            return
        if self._rows.size + len(scores) > self._room:
            self.bins()
        self._rows.append(is_positive, scores, weights, self._room)

    def add_step(self, truth: Array, scores: Array) -> bool:
        """Check and take a training step of 0/1 labels, or leave it to `add`."""
        keeps_dtype = not self._only_bfloat16 or is_bfloat16(scores.dtype)
        return keeps_dtype and self._rows.append_step(truth, scores)

    def _add_bins(self, bins: Bins) -> None:
        self._tables.append(bins)
        self._room -= max(len(bins.highs), _TABLE_COST)
        if self._room <= self._rows.size:
            self.bins()

    def bins(self) -> Bins:
        """The table with every row in it. Its arrays are never changed."""
        if self._rows.size or self._tables:
            parts = [part for part in (self._bins, *self._tables) if len(part.highs)]
            if self._rows.size:
                table = tabulate(*self._rows.columns())
                parts.append(Bins(table, table.thresholds))
            self._bins, self._summary = self._merge(parts or [self._bins]), None
            self._forget_waiting()
        return self._bins

    def _merge(self, parts: list[Bins]) -> Bins:
        if self.max_bins is not None:
            return merge_bins(parts, self.max_bins)
        if len(parts) == 1:
            return parts[0]
        pieces = [rows for part in parts for rows in _as_rows(part.table)]
        is_positive, scores, weights = map(np.concatenate, zip(*pieces, strict=True))
        table = tabulate(is_positive, scores, weights)
        return Bins(table, table.thresholds)

    def table(self) -> ThresholdTable:
        table = self.bins().table
        return table if len(table.thresholds) else table._replace(thresholds=np.empty(0))

    def summary(self) -> Summary:
        table = self.table()
        self._summary = self._summary or table.summarize()
        return self._summary

    def area(self) -> float:
        """The ROC AUC. At the end of an epoch it is often all that is read, and needs no table."""
        is_all_waiting = self._rows.size and not self._tables and not len(self._bins.highs)
        if is_all_waiting and self.max_bins is None and not self.weighted:
            return summarize(*self._rows.columns(), 1.0, False)[0]  # counts give the same bits
        return self.summary()[0]

    def dtype(self) -> np.dtype[Any]:
        thresholds = self.bins().table.thresholds
        return BFLOAT16 if self._only_bfloat16 else np.dtype(thresholds.dtype.str)

    def bins_from(self, threshold: Any) -> int:
        """How many bins lie wholly at or above a threshold, rounded to the scores' dtype."""
        lows, cut = self.table().thresholds, read_threshold(threshold, self.dtype())
        return bisect_left(range(len(lows)), True, key=lambda i: lows[i].item() < cut)

    def counts(self, flagged: int) -> Array:
        """[[tn, fp], [fn, tp]] when the first `flagged` bins are flagged."""
        _, positive, negative = self.table()
        sums = [[side[flagged:].sum(), side[:flagged].sum()] for side in (negative, positive)]
        return np.array(sums, np.float64 if self.weighted else np.int64)

    def auc_slack(self) -> float:
        """How far the exact AUC can be from the table's: the order within a bin is lost."""
        if self.max_bins is None:
            return 0.0
        _, _, positives, negatives = self.summary()
        if not (positives and negatives):
            return 0.0
        slack = area_slack(self.bins(), positives, negatives)
        return slack + 1e-12 if slack or self.weighted else 0.0  # room for rounding

    def precision_slack(self) -> float:
        """The width of the range in which the exact average precision lies."""
        if self.max_bins is None:
            return 0.0
        low, high = precision_bounds(self.bins(), least_weight=0)
        return high - low

    def copy(self) -> Self:
        """Share the tables, which never change, and sort nothing: `sum` copies at every step."""
        twin = copy(self)
        twin._rows, twin._tables = self._rows.copy(), list(self._tables)
        return twin

    def absorb(self, other: Self) -> None:
        self.weighted |= other.weighted
        self._only_bfloat16 &= other._only_bfloat16
        self._add_bins(other.bins())

    def dump(self) -> dict[str, Any]:
        table, highs = self.bins()
        state = {**table._asdict(), "weighted": self.weighted, "bfloat16": self._only_bfloat16}
        return state if self.max_bins is None else {**state, "highs": highs}

    def load(self, state: dict[str, Any]) -> None:
        lows = state["thresholds"]
        highs = lows if self.max_bins is None else state["highs"]
        require(lows.dtype.kind in "biuf" and lows.ndim == 1)
        require(highs.dtype == lows.dtype and highs.shape == lows.shape)
        require(np.isfinite(highs[:1]).all() and np.isfinite(lows[-1:]).all())
        require((highs[1:] < lows[:-1]).all() and (highs is lows or (lows <= highs).all()))
        sums = (require_amounts(state[name], len(lows)) for name in ("positive", "negative"))
        self._bins = Bins(ThresholdTable(lows, *(s.astype(float, copy=False) for s in sums)), highs)
        require(np.logical_or(*self._bins.table[1:]).all())
        self.weighted, self._only_bfloat16 = state["weighted"], state["bfloat16"]
        require(type(self.weighted) is type(self._only_bfloat16) is bool)
        require(self.weighted or max(side.sum() for side in self._bins.table[1:]) <= 2**53)
        self._forget_waiting()


def _as_rows(table: ThresholdTable) -> list[tuple[Array, Array, Array]]:
    """A table as weighted rows, so that merging is just the one sort again."""
    is_positive = table.positive > 0
    both = np.flatnonzero(is_positive & (table.negative > 0))
    return [
        (is_positive, table.thresholds, table.positive + table.negative * ~is_positive),
        (np.zeros(len(both), bool), table.thresholds[both], table.negative[both]),
    ]
