"""The threshold table of rows that are still at hand.

Metrics and their error bars need the order of the positive rows alone, which takes a third of the
time. They get the same numbers as from the whole table.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from _fastmetrics.pool import map_in_threads
from fastmetrics._engine.binning import Bins
from fastmetrics._engine.sorting import Summary, ThresholdTable, count_runs, summarize
from fastmetrics._formulas.curves import cache_sized_parts
from fastmetrics._inputs.caching import cached
from fastmetrics._inputs.columns import Array
from fastmetrics._predictions.sides import Side, flag
from fastmetrics._sums.score_table import ScoreTable, sort_side

_BLOCK_ROWS = 1 << 18


class UnsortedTable(ScoreTable):
    """Of rows without weights. It sorts them all only for what needs every score."""

    max_bins, is_weighted, squares = None, False, None

    def __init__(
        self, read_side: Callable[[], Side], is_bfloat16: bool, summary: Summary | None = None
    ) -> None:
        """One column of a matrix is a copy, so it is made for each use and not kept."""
        self._read_side, self.is_bfloat16, self._summary = read_side, is_bfloat16, summary
        self._flagged: dict[Any, tuple[int, int]] = {}  # tp and fp by threshold

    @cached
    def bins(self) -> Bins:  # type: ignore[override]
        return sort_side(self._read_side(), False)

    def summary(self, with_precision: bool = True, max_fpr: float = 1.0) -> Summary:
        if max_fpr < 1:
            return super().summary(with_precision, max_fpr)
        if self._summary is None:
            # Average precision costs little more, and a report would ask for it next.
            self._summary = summarize(*self._read_side(), masks=True)
        return self._summary

    def totals(self) -> tuple[float, float]:
        return self._totals if self._summary is None else self._summary[2:]

    @cached
    def _totals(self) -> tuple[float, float]:
        is_positive = self._read_side().is_positive
        positives = np.count_nonzero(is_positive)
        return float(positives), float(len(is_positive) - positives)

    def _sides(self) -> Sequence[Array]:
        return self._counted_runs

    @cached
    def _counted_runs(self) -> list[Array]:
        is_positive, scores, counted = self._read_side()
        if counted is not None:  # a multilabel task has ignored cells
            is_positive, scores = is_positive[counted], scores[counted]
        positive, negative = count_runs(is_positive, scores)
        self._summary = self._summary or ThresholdTable(positive, positive, negative).summarize()
        return [positive, negative]

    def counts_at(self, threshold: Any) -> Array:
        if threshold not in self._flagged:
            is_positive, scores, _ = self._read_side()
            cut = self._round(threshold, scores)

            def count(block: slice) -> tuple[int, int]:
                flagged = flag(scores[block], cut)
                tp = int(np.count_nonzero(flagged & is_positive[block]))
                return tp, int(np.count_nonzero(flagged)) - tp

            blocks = cache_sized_parts(len(scores), _BLOCK_ROWS)
            tps, fps = zip(*map_in_threads(count, blocks), strict=True)
            self._flagged[threshold] = sum(tps), sum(fps)
        return self._counts_of(*self._flagged[threshold])
