"""The finished threshold table of one binary task."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from fastmetrics._engine import dispatch
from fastmetrics._engine.binning import Bins, merge_bins
from fastmetrics._engine.checks import is_within
from fastmetrics._engine.places import squared
from fastmetrics._engine.sorting import Summary, ThresholdTable, tabulate
from fastmetrics._formulas.counts import Counts
from fastmetrics._formulas.curves import counts_at_steps
from fastmetrics._formulas.logits import sigmoid
from fastmetrics._inputs.caching import cached
from fastmetrics._inputs.columns import BFLOAT16, Array
from fastmetrics._inputs.options import read_threshold
from fastmetrics._inputs.rows import probability_range
from fastmetrics._predictions.sides import Side


class ScoreTable:
    """Its arrays are never changed. Without `max_bins`, each bin is one score."""

    def __init__(
        self, bins: Bins, max_bins: int | None, is_weighted: bool, is_bfloat16: bool
    ) -> None:
        self.bins, self.max_bins = bins, max_bins
        self.is_weighted, self.is_bfloat16 = is_weighted, is_bfloat16
        self._summary: Summary | None = None

    @property
    def table(self) -> ThresholdTable:
        table = self.bins.table
        return table if len(table.thresholds) else table._replace(thresholds=np.empty(0))

    @property
    def squares(self) -> tuple[Array, ...] | None:
        """As in `Bins`."""
        return self.bins.squares

    def summary(self, with_precision: bool = True, max_fpr: float = 1.0) -> Summary:
        if max_fpr < 1:
            return self.table.summarize(max_fpr)
        if self._summary is None:
            self._summary = self.table.summarize()
        return self._summary

    def totals(self) -> tuple[float, float]:
        """The positive and the negative weight."""
        return self.summary()[2:]

    def sweep(self, formula: Callable[[Counts], Array]) -> Array:
        return formula(self._steps)

    @cached
    def _steps(self) -> Counts:
        positive, negative = self._sides()
        return counts_at_steps(ThresholdTable(positive, positive, negative))

    @cached
    def runs(self) -> tuple[Array, Array]:
        """The weights and their variances, with each stretch of negative rows joined."""
        weights, squares = dispatch.kernels.join_negatives(*self._sides()), self.squares
        return weights, weights if squares is None else dispatch.kernels.join_negatives(*squares)

    def _sides(self) -> Sequence[Array]:
        """The two columns, in which a stretch of negative rows may be cut anywhere or be empty."""
        return self.table[1:]

    def probabilities(self, score_type: str) -> Array:
        """That of each bin's middle, or NaN where the scores stand for none."""
        middles = np.add(self.table.thresholds / 2, self.bins.highs / 2, dtype=np.float64)
        if score_type == "logit":
            return sigmoid(middles)
        is_scaled = score_type == "probability" and is_within(
            middles, probability_range(self.bins.highs)
        )
        return middles.clip(0, 1) if is_scaled else np.full(len(middles), np.nan)

    def round(self, threshold: Any) -> Any:
        """A threshold in the scores' own dtype."""
        return self._round(threshold, self.bins.highs)

    def _round(self, threshold: Any, scores: Array) -> Any:
        dtype = np.dtype(scores.dtype.str)  # without a mark of bfloat16 from a single batch
        return read_threshold(threshold, BFLOAT16 if self.is_bfloat16 else dtype)

    def bins_from(self, threshold: Any) -> int:
        """How many bins lie wholly at or above a threshold."""
        lows, cut = self.table.thresholds, self.round(threshold)
        return bisect_left(range(len(lows)), True, key=lambda i: lows[i].item() < cut)

    def counts(self, flagged: int) -> Array:
        """[[tn, fp], [fn, tp]] when the first `flagged` bins are flagged."""
        _, positive, negative = self.table
        if self.is_weighted:  # a subtraction could lose small weights
            return _split((positive, negative), flagged)
        return self._counts_of(positive[:flagged].sum(), negative[:flagged].sum())

    def _counts_of(self, tp: float, fp: float) -> Array:
        positives, negatives = self.totals()
        return np.array([[negatives - fp, fp], [positives - tp, tp]], np.int64)

    def counts_at(self, threshold: Any) -> Array:
        return self.counts(self.bins_from(threshold))

    def squared_counts(self, flagged: int) -> Array | None:
        """The `counts` of the squared weights, if they are sampling weights."""
        return None if self.squares is None else _split(self.squares, flagged)

    def mirrored(self, turn: Callable[[Array], Array]) -> "ScoreTable":
        """The negative class's table, given a function that reverses the order of scores."""
        (lows, positive, negative), highs, squares = self.bins
        table = ThresholdTable(turn(highs)[::-1], negative[::-1].copy(), positive[::-1].copy())
        squares = squares and (squares[1][::-1].copy(), squares[0][::-1].copy())
        bins = Bins(table, turn(lows)[::-1], squares)
        return ScoreTable(bins, self.max_bins, self.is_weighted, self.is_bfloat16)

    @staticmethod
    def pooled(tables: Sequence["ScoreTable"]) -> "ScoreTable":
        first, bins = tables[0], merge([table.bins for table in tables], tables[0].max_bins)
        return ScoreTable(bins, first.max_bins, first.is_weighted, first.is_bfloat16)


def _split(sides: Sequence[Array], flagged: int) -> Array:
    return np.array([[side[flagged:].sum(), side[:flagged].sum()] for side in sides[::-1]])


def sort_side(side: Side, is_sampled: bool, name: str = "y_score") -> Bins:
    """`is_sampled` says that the weights are sampling weights, whose squares are needed too."""
    table, squares = tabulate(*side, name, masks=True), None
    if is_sampled and side.weights is not None:
        if len(table.thresholds) == len(side.scores):  # no ties, so no second sort
            squares = squared(table.positive), squared(table.negative)
        else:
            squares = tabulate(*side[:2], squared(side.weights), name, masks=True)[1:]
    return Bins(table, table.thresholds, squares)


def merge(parts: list[Bins], max_bins: int | None) -> Bins:
    parts = [part for part in parts if len(part.highs)] or parts[:1]
    if max_bins is not None:
        return merge_bins(parts, max_bins)
    if len(parts) == 1:
        return parts[0]
    table, squares = _merge_tables([part.table for part in parts]), None
    if any(part.squares for part in parts):
        squares = _merge_tables([ThresholdTable(part.highs, *part.variances) for part in parts])[1:]
    return Bins(table, table.thresholds, squares)


def _merge_tables(tables: list[ThresholdTable]) -> ThresholdTable:
    pieces = [rows for table in tables for rows in _as_rows(table)]
    is_positive, scores, weights = map(np.concatenate, zip(*pieces, strict=True))
    return tabulate(is_positive, scores, weights, masks=True)


def _as_rows(table: ThresholdTable) -> list[tuple[Array, Array, Array]]:
    """A table as weighted rows, so that merging is just the one sort again."""
    is_positive = table.positive > 0
    both = np.flatnonzero(is_positive & (table.negative > 0))
    return [
        (is_positive, table.thresholds, table.positive + table.negative * ~is_positive),
        (np.zeros(len(both), bool), table.thresholds[both], table.negative[both]),
    ]
