"""The growing threshold tables of a task, one for each column of scores."""

from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain
from typing import Any, Self

import numpy as np

from _fastmetrics.pool import map_in_threads
from fastmetrics._engine.binning import Bins
from fastmetrics._engine.checks import check_scores
from fastmetrics._engine.sorting import Summary, ThresholdTable, summarize
from fastmetrics._inputs.columns import Array, is_bfloat16
from fastmetrics._predictions.predictions import Predictions
from fastmetrics._predictions.sides import ScoredRows, Side
from fastmetrics._sums.base import Stored, Sums, require, require_amounts
from fastmetrics._sums.row_buffer import NO_ROWS, RowBuffer, RowChunks
from fastmetrics._sums.score_table import ScoreTable, merge, sort_side
from fastmetrics._sums.unsorted_table import UnsortedTable

_NO_SCORES = np.empty(0, bool)  # bool promotes
_EMPTY = Bins(ThresholdTable(_NO_SCORES, np.empty(0), np.empty(0)), _NO_SCORES)
_LEAST_BINNED_ROOM = 1 << 15  # rows
_PART_COST = 32  # a waiting part takes at least the memory of this many rows


def _sort(
    rows: ScoredRows | RowBuffer | RowChunks, is_sampled: bool, name: str = "y_score"
) -> list[Bins]:
    return [sort_side(side, is_sampled, name) for side in rows.sides()]


def _seldom_ties(rows: RowBuffer | RowChunks) -> bool:
    """Whether more than a tenth of a sample's scores occur once in it."""
    sample = np.sort(rows.sample(8))
    differs = sample[1:] != sample[:-1]
    return bool(10 * np.count_nonzero(differs[1:] & differs[:-1]) > len(sample))


def _length(part: list[Bins]) -> int:
    return max(len(bins.highs) for bins in part)


def _unsorted_columns(rows: RowChunks, is_bfloat16: bool) -> list[ScoreTable]:
    """The summaries are found at once, as a few columns are copied out as quickly as one."""

    def summarize_block(columns: slice) -> list[Summary]:
        return [summarize(*side, masks=True) for side in rows.sides(columns)]

    summaries = chain.from_iterable(map_in_threads(summarize_block, rows.blocks()))
    return [
        UnsortedTable(partial(rows.side, place), is_bfloat16, summary)
        for place, summary in enumerate(summaries)
    ]


@dataclass(eq=False, slots=True)
class ScoreSums(Sums):
    """Rows and other tables wait until they are read or as large as the tables, and are merged."""

    max_bins: int | None
    is_weighted: bool = False
    is_bfloat16: bool = True  # in every batch
    parts: tuple[list[Bins], ...] = ()  # each has a table per column
    buffer: Any = NO_ROWS  # a RowBuffer, or for several columns RowChunks
    sorted_rows: int = 0  # the length of the first part, if it came from a merge
    waiting: int = 0  # that of the other parts
    is_sampled: bool = False  # the buffer has sampling weights
    reprieve: int = 0  # so many rows may wait, as they came at once or their table would be larger
    _tables: list[ScoreTable] | None = field(default=None, init=False)
    _unsorted: list[ScoreTable] | None = field(default=None, init=False)

    @classmethod
    def of(cls, rows: Predictions, at_once: bool) -> Self:
        """Single scores that are not sorted here are borrowed until `plus` copies them."""
        ranked = rows.ranked()
        sums = cls(rows.task.max_bins, rows.weights is not None, is_bfloat16(ranked.scores.dtype))
        sums.reprieve = rows.size + 1 if at_once else 0
        if at_once and (sums.is_weighted or sums.max_bins):
            sums.parts = (_sort(ranked, rows.is_sampled, rows.score_name),)
            sums.waiting = _length(sums.parts[0])
        elif rows.form.has_one_score:
            check_scores(ranked.scores, rows.score_name, masks=True)
            sums.buffer = RowBuffer(ranked, rows.size)
        else:
            are_log_odds = rows.task.score_type == "logit" and not rows.form.multilabel
            sums.buffer = RowChunks.of(ranked, owns_scores=are_log_odds)
        sums.is_sampled = rows.is_sampled
        return sums

    def _room(self, reprieve: int) -> int:
        """The most rows that may wait."""
        if self.max_bins is None:
            return max(1 << 20, self.sorted_rows, reprieve) - self.waiting
        return max(_LEAST_BINNED_ROOM, 4 * self.max_bins) - self.waiting

    def plus(self, other: Self) -> Self:
        parts, rows, reprieve = other.parts, other.buffer, max(self.reprieve, other.reprieve)
        room, total = self._room(reprieve), self.buffer.size + rows.size
        if total >= room and not (self.max_bins or self.parts or parts):
            longer = max(self.buffer, rows, key=lambda buffer: buffer.size)
            reprieve, room = (2 * total,) * 2 if _seldom_ties(longer) else (reprieve, room)
        # Weights of the two types cannot wait together.
        is_mixed = self.is_sampled != other.is_sampled and self.buffer.has_weights
        if rows.size >= room or (is_mixed and rows.has_weights):  # sorting now spares a copy
            parts, rows = (*parts, _sort(rows, other.is_sampled)), NO_ROWS
        elif total > room:
            self.tables()
            room = self._room(reprieve)
        least = 0
        if self.max_bins and self.sorted_rows:  # a long stream fills the buffer again
            least = min(room, _LEAST_BINNED_ROOM + 8 * self.sorted_rows)  # max_bins may be huge
        sums = type(self)(
            self.max_bins,
            self.is_weighted or other.is_weighted,
            self.is_bfloat16 and other.is_bfloat16,
            self.parts + parts,
            self.buffer.plus(rows, room, least) if rows.size else self.buffer,
            self.sorted_rows,
            self.waiting + sum(max(_length(part), _PART_COST) for part in parts),
            other.is_sampled if rows.has_weights else self.is_sampled,
            reprieve,
        )
        if parts and sums.buffer.size > sums._room(reprieve):
            sums.tables()
        return sums

    def kept(self) -> Self:
        return type(self)(self.max_bins).plus(self)

    def reordered(self, order: list[int]) -> Self:
        tables = self.tables()
        if len(tables) == 1:  # the labels are pooled
            return self
        return replace(self, parts=([tables[place].bins for place in order],))

    def add_step(self, labels: Array, scores: Array, weights: Array | None) -> bool:
        """Add a small batch of 0/1 labels in place, in one call; False leaves it to `plus`.

        Any weights must be sampling weights.
        """
        keeps_dtype = not self.is_bfloat16 or is_bfloat16(scores.dtype)
        self._unsorted = None
        is_alike = weights is None or self.is_sampled
        return keeps_dtype and is_alike and self.buffer.add_step(labels, scores, weights)

    def tables(self) -> list[ScoreTable]:
        """A table per column, with every row in it."""
        if self._tables is None:
            parts = self.parts
            if self._unsorted and len(self._unsorted) == 1:  # which may have sorted them already
                parts = ([self._unsorted[0].bins],)
            elif self.buffer.size:
                parts = (*parts, _sort(self.buffer, self.is_sampled))
            columns = zip(*parts or [[_EMPTY]], strict=True)
            is_merged = len(self.parts) == 1 and not (self.waiting or self.buffer.size)
            merged = parts[0] if is_merged else [merge([*c], self.max_bins) for c in columns]
            tables = [
                ScoreTable(b, self.max_bins, self.is_weighted, self.is_bfloat16) for b in merged
            ]
            new = tables, (merged,), NO_ROWS, _length(merged), 0
            self._tables, self.parts, self.buffer, self.sorted_rows, self.waiting = new
            self._unsorted = None
        return self._tables

    def columns(self) -> list[ScoreTable]:
        """As `tables`, but rows without weights are left unsorted."""
        rows = self.buffer
        if self.parts or self.is_weighted or self.max_bins or not rows.size:
            return self.tables()
        if self._unsorted is None and isinstance(rows, RowChunks):
            self._unsorted = _unsorted_columns(rows, self.is_bfloat16)
        elif self._unsorted is None:
            side = Side(*rows.rows())  # which later steps leave as it is
            self._unsorted = [UnsortedTable(lambda: side, self.is_bfloat16)]
        return self._unsorted

    def area(self) -> float:
        """The ROC AUC of one column. After an epoch it is often all that is read."""
        if self.buffer.size and not (self.parts or self.is_weighted or self._unsorted):
            rows: ScoredRows = self.buffer.rows()
            return summarize(*rows, 1.0, False, masks=True)[0]
        return self.columns()[0].summary()[0]

    def total(self) -> float:
        return sum(self.columns()[0].totals())

    def column(self, index: int) -> Self:
        bins = self.columns()[index].bins
        return type(self)(self.max_bins, self.is_weighted, self.is_bfloat16, ([bins],))

    def copy(self) -> Self:
        """Share the tables, which never change, and sort nothing: `sum` copies at every step."""
        return replace(self, buffer=self.buffer.copy())

    def dump(self) -> Stored:
        tables = [_dump_bins(table.bins, self.max_bins) for table in self.tables()]
        return {"tables": tables, "weighted": self.is_weighted, "bfloat16": self.is_bfloat16}

    @classmethod
    def load(cls, stored: Stored, columns: int, max_bins: int | None) -> Self:
        is_weighted, is_narrow = stored["weighted"], stored["bfloat16"]
        require(type(is_weighted) is type(is_narrow) is bool and len(stored["tables"]) == columns)
        part = [_load_bins(table, max_bins, is_weighted) for table in stored["tables"]]
        return cls(max_bins, is_weighted, is_narrow, (part,), sorted_rows=_length(part))


def _dump_bins(bins: Bins, max_bins: int | None) -> Stored:
    highs = {} if max_bins is None else {"highs": bins.highs}
    squares = {} if bins.squares is None else {"squares": list(bins.squares)}
    return {**bins.table._asdict(), **highs, **squares}


def _load_bins(stored: Stored, max_bins: int | None, is_weighted: bool) -> Bins:
    lows = stored["thresholds"]
    highs = lows if max_bins is None else stored["highs"]
    require(lows.dtype.kind in "biuf" and lows.ndim == 1)
    require(highs.dtype == lows.dtype and highs.shape == lows.shape)
    require((highs[:1] < np.inf).all() and (lows[-1:] == lows[-1:]).all())
    require((highs[1:] < lows[:-1]).all() and (highs is lows or (lows <= highs).all()))
    sides = [
        require_amounts(stored[name], len(lows)).astype(float, copy=False)
        for name in ("positive", "negative")
    ]
    require(np.logical_or(*sides).all())
    require(is_weighted or max(side.sum() for side in sides) <= 2**53)
    squares = tuple(require_amounts(x, len(lows)).astype(float) for x in stored.get("squares", ()))
    if squares:
        require(all(((a > 0) == (b > 0)).all() for a, b in zip(sides, squares, strict=True)))
    return Bins(ThresholdTable(lows, *sides), highs, squares or None)
