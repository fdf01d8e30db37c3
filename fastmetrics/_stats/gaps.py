"""The widest gap between independent groups, from their intervals."""

import math
from typing import Any

import numpy as np

from fastmetrics._formulas.counts import ratio
from fastmetrics._inputs.columns import Array
from fastmetrics._stats.distributions import critical_value, two_sided_p
from fastmetrics._stats.paired import Difference

_CANDIDATES = 300  # for each end of the gap


class Gap(Difference):
    """The highest value of any group minus the lowest. `GroupMetrics.gap` returns it.

    It is a `Difference` whose interval and p-value allow for all the pairs of groups.

    Attributes
    ----------
    highest, lowest
        The keys of the two groups.
    left_out : int
        How many groups have a value but no interval, such as those of one row, and so play no part.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> groups = fm.by_group([0, 1, 0, 1], [0, 1, 1, 1], groups=["a", "a", "b", "b"])
    >>> gap = groups.gap("accuracy")
    >>> gap.value, gap.highest, gap.lowest
    (0.5, 'a', 'b')
    """

    highest: Any
    lowest: Any
    left_out = 0

    def __float__(self) -> float:
        return self.value

    def __repr__(self) -> str:
        test = f" ({self.low:#.4g} to {self.high:#.4g}, p = {self.p_value:.2g})"
        shown = "" if math.isnan(self.low) else test
        rest = f", leaving out {self.left_out:,} without an interval" if self.left_out else ""
        low, high = (repr(x) if isinstance(x, str) else x for x in (self.lowest, self.highest))
        return f"{self.value:#.4g}{shown} from {low} up to {high}{rest}"


def widest_gap(
    values: Array, lows: Array, highs: Array, level: float | None
) -> tuple[Gap, int, int]:
    """Return the gap, and the places of the highest and the lowest value.

    Each pair's interval joins the two groups' distances to their own ends, as Newcombe's does, at
    the level that Bonferroni's correction leaves to one pair.
    """
    highest, lowest = int(values.argmax()), len(values) - 1 - int(values[::-1].argmin())
    value = float(values[highest] - values[lowest])
    if level is None:
        return Gap(value, *[math.nan] * 4), highest, lowest
    pairs, z = len(values) * (len(values) - 1) / 2, critical_value(level)
    down, up = np.maximum(values - lows, 0) / z, np.maximum(highs - values, 0) / z
    reach = critical_value(1 - (1 - level) / pairs)

    def pair_up(tops: Array, bottoms: Array, sign: int) -> tuple[Array, Array]:
        """The gaps and their errors, for the pairs whose own end can be the greatest."""
        a = np.argsort(-values - sign * reach * tops)[:_CANDIDATES, None]
        b = np.argsort(values - sign * reach * bottoms)[:_CANDIDATES]
        return np.where(a == b, np.nan, values[a] - values[b]), np.hypot(tops[a], bottoms[b])

    (gaps, errors), (other_gaps, other_errors) = pair_up(down, up, -1), pair_up(up, down, 1)
    low = max(0.0, float(np.nanmax(gaps - reach * errors)))
    high = float(np.nanmax(other_gaps + reach * other_errors))
    p_value = min(
        1.0, pairs * two_sided_p(float(np.fmax.reduce(ratio(gaps, errors), None, initial=0)))
    )
    error = math.hypot(down[highest] + up[highest], down[lowest] + up[lowest]) / 2
    return Gap(value, low, high, error, p_value, p_value), highest, lowest
