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


def _join(lows: Array, highs: Array, positive: Array, negative: Array, starts: Array) -> Bins:
    """Merge each run of bins from one of `starts` up to the next. `lows` must not rise."""
    lasts = np.append(starts[1:], len(lows)) - 1
    sums = (np.add.reduceat(column, starts) for column in (positive, negative))
    return Bins(ThresholdTable(lows[lasts], *sums), highs[starts])


def merge_bins(parts: list[Bins], max_bins: int) -> Bins:
    """Join the bins that overlap, then the lightest neighbours, down to at most `max_bins`."""
    lows, positive, negative, highs = (
        np.concatenate(columns)
        for columns in zip(*((*p.table, p.highs) for p in parts), strict=True)
    )
    if not len(lows):
        return Bins(ThresholdTable(lows, positive, negative), highs)
    order = highs.argsort(kind="stable")[::-1]
    lows, highs = np.minimum.accumulate(lows[order]), highs[order]
    starts = np.flatnonzero(np.append(True, highs[1:] < lows[:-1]))
    bins = _join(lows, highs, positive[order], negative[order], starts)
    if len(starts) <= max_bins:
        return bins
    (lows, positive, negative), highs = bins
    tp, fp, _ = bins.table.accumulate()
    weights = dispatch.kernels.weigh_boundaries(lows, highs, tp + fp)
    heaviest_erased = np.partition(weights, -max_bins)[-max_bins]
    starts = np.flatnonzero(np.append(True, weights > heaviest_erased))
    return _join(lows, highs, positive, negative, starts)
