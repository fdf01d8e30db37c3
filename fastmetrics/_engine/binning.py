"""Histograms of rows, and threshold tables of a bounded size."""

from typing import NamedTuple

import numpy as np

from fastmetrics._engine import dispatch
from fastmetrics._engine.checks import has_fractions
from fastmetrics._engine.sorting import ThresholdTable, tabulate
from fastmetrics._inputs.columns import Array
from fastmetrics._inputs.rows import changed_input

_SELECT_FROM_ROWS = 32768  # NumPy sorts fewer sooner


def sum_bins(values: Array, others: Array, weights: Array | None, inner_edges: Array) -> Array:
    """Per bin of `values`, closed on the right: the weighted sums of 1, value, other and both."""
    padded = np.full(1 << len(inner_edges).bit_length(), np.inf)
    padded[: len(inner_edges)] = inner_edges
    return dispatch.kernels.sum_bins(values, others, weights, padded)[: len(inner_edges) + 1]


class Bins(NamedTuple):
    """A threshold table whose rows are ranges of scores that do not overlap."""

    table: ThresholdTable  # its thresholds are the least score of each bin
    highs: Array
    # Of sampling weights, the sums of their squares as (positive, negative).
    squares: tuple[Array, ...] | None = None

    @property
    def variances(self) -> tuple[Array, ...]:
        """Those of the weights. A count is its own."""
        return self.squares or self.table[1:]


def _join(bins: Bins, splits: Array) -> Bins:
    """Merge neighbouring bins except where `splits` marks their boundary."""
    (lows, positive, negative), highs, squares = bins
    ends = np.append(splits, True)
    lasts = np.flatnonzero(ends)
    return Bins(
        ThresholdTable(lows.take(lasts), *dispatch.kernels.sum_runs(positive, negative, ends)),
        highs.take(np.append(0, lasts[:-1] + 1)),
        squares and tuple(dispatch.kernels.sum_runs(squares[0], squares[1], ends)),
    )


def _room_share(highs: Array) -> Array:
    """The running share of the range of scores, from 0 above the first bin to 1 below the last.

    Counting it as weight keeps bins narrow in thin tails, into which a stream may later drift.
    """
    scaled = np.multiply(highs, 0.25, dtype=np.float64)  # so that no difference overflows
    if scaled[-1] == -np.inf:  # which takes no room
        scaled[-1] = scaled[-2]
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


def _extend_lows(lows: Array, highs: Array) -> None:
    """Make `lows` their running minimum. The highs fall, so only the few wide bins can lower it."""
    wide = np.flatnonzero(lows < highs)
    if len(wide):
        reach = np.minimum.accumulate(lows[wide]).repeat(np.diff(wide, append=len(lows)))
        np.minimum(lows[wide[0] :], reach, out=lows[wide[0] :])


def merge_bins(parts: list[Bins], max_bins: int) -> Bins:
    """Join the bins that overlap, then the lightest neighbours, down to at most `max_bins`."""
    columns: list[tuple[Array, ...]] = [(*part.table, part.highs) for part in parts]
    if any(part.squares for part in parts):
        columns = [(*own, *part.variances) for own, part in zip(columns, parts, strict=True)]
    joined = [np.concatenate(column) for column in zip(*columns, strict=True)]
    order = joined[3].argsort(kind="stable")[::-1].copy()
    lows, positive, negative, highs, *squares = (column.take(order) for column in joined)
    _extend_lows(lows, highs)
    bins = Bins(ThresholdTable(lows, positive, negative), highs, tuple(squares) or None)
    bins = _join(bins, highs[1:] < lows[:-1]) if len(lows) else bins
    if len(bins.highs) <= max_bins:
        return bins
    (lows, _, _), highs, _ = bins
    tp, fp, _ = bins.table.accumulate()
    # Each class weighs the same, or a few bins would hold all the positives of a rare class.
    shares = tp / (tp[-1] or 1) + fp / (fp[-1] or 1)
    weights = dispatch.kernels.weigh_boundaries(
        lows, highs, shares + _room_share(highs) + _end_share(tp + fp, max_bins)
    )
    heaviest_erased = np.partition(weights, -max_bins)[-max_bins]
    return _join(bins, weights > heaviest_erased)


def _quantile_ranks(rows: int, n_bins: int) -> Array:
    """The rank, from 0, of the last row up to each inner quantile, as `np.quantile` places them."""
    whole, rest = divmod(rows - 1, n_bins)  # so that nothing rounds or overflows
    steps = np.arange(1, n_bins)
    return steps * whole + steps * rest // n_bins


def _rows_in(weights: Array, n_bins: int) -> int:
    """How many rows of one weight the positive `weights` stand for."""
    total = weights.sum()
    if total < 2**53 and not has_fractions(weights):
        return int(total)
    # Euclid's algorithm finds the greatest weight of which all are multiples, whatever their scale.
    shares = weights / total
    unit = shares.min()
    while unit > 1e-9:
        rests = np.abs(shares - unit * np.rint(shares / unit))
        if rests.max() <= 1e-5 * unit:
            return int(np.rint(shares / unit).sum())
        unit = rests.min(where=rests > 1e-5 * unit, initial=1)
    return n_bins << 30  # as good as continuous, with whole rows to a bin


def edges_of_table(table: ThresholdTable, n_bins: int, is_weighted: bool) -> Array:
    """The `equal_mass_edges` of the rows in a table, which must have some."""
    weights = (table.positive + table.negative)[::-1]
    stops = weights.cumsum()
    rows = _rows_in(weights[weights > 0], n_bins) if is_weighted else int(stops[-1])
    if rows != stops[-1]:
        stops = np.rint(stops / stops[-1] * rows)
    return table.thresholds[::-1][stops.searchsorted(_quantile_ranks(rows, n_bins), "right")]


def equal_mass_edges(probabilities: Array, weights: Array | None, n_bins: int) -> Array:
    """The inner edges of bins, closed on the right, that share checked rows out evenly.

    Whole weights count as repeated rows. Of any others, only the proportions matter.
    """
    rows = len(probabilities)
    if weights is not None:
        return edges_of_table(tabulate(np.zeros(rows, bool), probabilities, weights), n_bins, True)
    ranks = _quantile_ranks(rows, n_bins)
    if rows < _SELECT_FROM_ROWS or probabilities.itemsize > 8:
        return np.sort(probabilities)[ranks]
    edges = dispatch.kernels.select_ranks(probabilities, ranks)
    if edges is None:
        raise changed_input()
    return edges.astype(probabilities.dtype)
