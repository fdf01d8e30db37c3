"""The share that hits have among hits and misses, of rows that may have sampling weights."""

from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from fastmetrics._formulas.counts import Counts, ratio
from fastmetrics._inputs.columns import Array
from fastmetrics._stats.distributions import critical_value, critical_values, normal_quantile
from fastmetrics._stats.intervals import Interval, usable_error

_SAME_TRUTH = {"tp": "fn", "fn": "tp", "fp": "tn", "tn": "fp"}
_FEW = 8.5  # hits or misses, below which Wilson's end lies too near to the value
_UNSEEN = 0.5  # rows of each cell


class Tally(NamedTuple):
    """Rows of one kind. Their weight varies as that of `rows` rows of the weight `scale` would."""

    weight: Any
    scale: Any = 1.0
    is_uneven: Any = False  # their weights differ, so that `scale` is itself uncertain

    @property
    def rows(self) -> Any:
        return self.weight / self.scale

    @classmethod
    def of(cls, weight: Any, square: Any, usual: Any) -> "Tally":
        """Of rows that could as well have had the `usual` weight, if that is more than theirs."""
        unseen = np.fmax(ratio(square, weight), usual)
        return cls(
            weight,
            (square + _UNSEEN * unseen * unseen) / (weight + _UNSEEN * unseen),
            _differ(ratio(square, weight), usual),
        )


def _differ(scale: Any, usual: Any) -> Any:
    return abs(scale - usual) > 1e-6 * usual


def tally(counts: Counts, squares: Counts | None, cells: str) -> Tally:
    """Of the cells named in `cells`. `squares` sums the squared weights, unless they are counts.

    A further row of a cell could weigh as those of its true class do, but the cell's own rows, if
    it has any, show that it is not much heavier than they are.
    """
    weight = reduce(np.add, (getattr(counts, cell) for cell in cells.split()))
    if squares is None:
        return Tally(weight)
    overall, above, below = ratio(sum(squares), sum(counts)), 0, 0
    is_uneven = False
    for cell in cells.split():
        own, square, other = getattr(counts, cell), getattr(squares, cell), _SAME_TRUTH[cell]
        scale = ratio(square, own)
        usual = ratio(square + getattr(squares, other), own + getattr(counts, other))
        usual = np.where(usual > 0, usual, overall)
        is_uneven |= _differ(scale, usual)
        scale = np.where(scale > 0, np.clip(usual, scale, 2 * scale), usual)
        above, below = above + square + _UNSEEN * scale * scale, below + own + _UNSEEN * scale
    return Tally(weight, above / below, is_uneven)


def weighed_share(share: Any, hits: Tally, misses: Tally) -> Array:
    """From a share of the rows to one of their weight."""
    return ratio(hits.scale * share, hits.scale * share + misses.scale * (1 - share))


def _least_share(hits: Any, rows: Any, z: Any) -> Any:
    reach = z * np.sqrt(ratio(hits * (rows - hits), rows) + z * z / 4)
    return np.where(hits > 0, (hits + z * z / 2 - reach) / (rows + z * z), 0 * reach)


def _least_of_few(hits: Any, rows: Any, level: float) -> Any:
    """Poisson's one-sided bound, by Wilson and Hilferty's cube root; infinite for many hits."""
    few = np.clip(hits, 1e-9, _FEW)
    root = 1 - 1 / (9 * few) - normal_quantile(level) / (3 * np.sqrt(few))
    return np.where(hits < _FEW, ratio(few * np.maximum(root, 0) ** 3, rows), np.inf)


def wilson(hits: Tally, misses: Tally, level: float, may_adjust: bool) -> Interval:
    """Wilson's interval of the effective rows, carried over to their weights.

    Where one or two misses are expected, a 95% interval covers as little as 84% unless adjusted.
    """
    z: Any = critical_value(level)
    rows, total = hits.rows + misses.rows, hits.weight + misses.weight
    if np.any(is_uneven := hits.is_uneven | misses.is_uneven):
        z = np.where(is_uneven, critical_values(level, np.maximum(rows / 2, 2)), z)
    method, least = "wilson", [_least_share(side.rows, rows, z) for side in (hits, misses)]
    for place, side in enumerate((hits, misses) if may_adjust else ()):
        if np.any(side.rows < _FEW):
            bound = _least_of_few(side.rows, rows, level)
            method = "adjusted_wilson" if np.any(bound < least[place]) else method
            least[place] = np.minimum(least[place], bound)
    low, high = weighed_share(least[0], hits, misses), 1 - weighed_share(least[1], misses, hits)
    value = ratio(hits.weight, total)
    variance = ratio(value * (1 - value) * (hits.scale * (1 - value) + misses.scale * value), total)
    return Interval(value, low, high, usable_error(variance, low, high, z), method, level)


def lower_bound(hits: Tally, misses: Tally, z: float) -> Array:
    """Wilson's one-sided bound with a continuity correction, which keeps it near the exact one."""
    share = _least_share(np.maximum(hits.rows - 0.5, 0), hits.rows + misses.rows, z)
    return weighed_share(share, hits, misses)
