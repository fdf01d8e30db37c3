"""Histograms of rows, and threshold tables of a bounded size."""

from typing import NamedTuple

import numpy as np

from fastmetrics._engine import dispatch
from fastmetrics._engine.sorting import ThresholdTable
from fastmetrics._inputs.columns import Array


def sum_bins(values: Array, others: Array, weights: Array | None, inner_edges: Array) -> Array:
    """Per bin of `values`, closed on the right: the weighted sums of 1, value, other and both."""
    padded = np.full(1 << len(inner_edges).bit_length(), np.inf)
    padded[: len(inner_edges)] = inner_edges
    return dispatch.kernels.sum_bins(values, others, weights, padded)[: len(inner_edges) + 1]


class Bins(NamedTuple):
    """A threshold table whose rows are ranges of scores that do not overlap."""

    table: ThresholdTable  # its thresholds are the least score of each bin
    highs: Array


def _join(lows: Array, highs: Array, positive: Array, negative: Array, splits: Array) -> Bins:
    """Merge neighbouring bins except where `splits` marks their boundary. `lows` must not rise."""
    ends = np.append(splits, True)
    lasts = np.flatnonzero(ends)
    sums = dispatch.kernels.sum_runs(positive, negative, ends)
    return Bins(ThresholdTable(lows.take(lasts), *sums), highs.take(np.append(0, lasts[:-1] + 1)))


def _room_share(highs: Array) -> Array:
    """The running share of the range of scores, from 0 above the first bin to 1 below the last.

    Counting it as weight keeps bins narrow in thin tails, into which a stream may later drift.
    """
    scaled = np.multiply(highs, 0.25, dtype=np.float64)  # so that no difference overflows
    if highs[-1] >= 0 and highs[0] <= 1:  # probabilities drift by their log-odds
        scaled = np.log((scaled + 1e-300) / (0.25 - scaled + 1e-17))
    gaps = np.concatenate([[0], scaled[:-1] - scaled[1:], [0]])
    few = 1 + len(gaps) // 4096
    widest = np.partition(gaps, -few)[-few]  # or one outlier such as -999 would take it all
    running = np.minimum(gaps, widest).cumsum()
    share: Array = running / (running[-1] or 1)
    return share


def _end_share(above: Array, max_bins: int) -> Array:
    """A running weight that grows by the log-odds of the share of rows above.

    It keeps bins narrow at both ends, where thresholds for a few rows lie. Many bins need little.
    """
    least = max(min(above[1], above[-1] - above[-2]), 1e-9 * above[-1])
    # The bits of a float are a rough logarithm, at a fraction of the time.
    odds = (above + least).view(np.int64) - (above[-1] - above + least).view(np.int64)
    share: Array = (odds - odds[0]) * (min(2, 256 / max_bins) / float(odds[-1] - odds[0]))
    return share


def merge_bins(parts: list[Bins], max_bins: int) -> Bins:
    """Join the bins that overlap, then the lightest neighbours, down to at most `max_bins`."""
    lows, positive, negative, highs = (
        np.concatenate(columns)
        for columns in zip(*((*p.table, p.highs) for p in parts), strict=True)
    )
    if not len(lows):
        return Bins(ThresholdTable(lows, positive, negative), highs)
    order = highs.argsort(kind="stable")[::-1].copy()
    lows, highs = np.minimum.accumulate(lows.take(order)), highs.take(order)
    bins = _join(lows, highs, positive.take(order), negative.take(order), highs[1:] < lows[:-1])
    if len(bins.highs) <= max_bins:
        return bins
    (lows, positive, negative), highs = bins
    tp, fp, _ = bins.table.accumulate()
    # Each class weighs the same, or a few bins would hold all the positives of a rare class.
    shares = tp / (tp[-1] or 1) + fp / (fp[-1] or 1)
    weights = dispatch.kernels.weigh_boundaries(
        lows, highs, shares + _room_share(highs) + _end_share(tp + fp, max_bins)
    )
    heaviest_erased = np.partition(weights, -max_bins)[-max_bins]
    return _join(lows, highs, positive, negative, weights > heaviest_erased)
