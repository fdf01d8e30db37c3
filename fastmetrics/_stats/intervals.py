"""What an interval is, when there is none, and those without resampling: Wilson's and DeLong's."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastmetrics._engine import dispatch
from fastmetrics._engine.sorting import Summary, ThresholdTable
from fastmetrics._formulas.counts import ratio
from fastmetrics._stats.distributions import critical_value

_ENOUGH_ROWS = 20  # of a kind, for an estimate to be about normal


class Interval(NamedTuple):
    """A metric's value, its confidence interval at `level`, and the method that gave it.

    The first four are floats, or with `average=None` arrays with one entry per class.
    """

    value: Any
    low: Any
    high: Any
    standard_error: Any
    method: str
    level: float

    def __repr__(self) -> str:
        digits: Any = {"float": "{:#.4g}".format}
        value, low, high = (np.array2string(np.asarray(x), formatter=digits) for x in self[:3])
        return f"{value} ({100 * self.level:g}% interval {low} to {high}, {self.method})"


class NoIntervalError(ValueError):
    """These rows cannot give a metric an honest interval."""

    def __init__(self, reason: str, advice: str = "") -> None:
        super().__init__(f"{reason} {advice}".rstrip())
        self.reason = reason


def no_interval(metric: str, cause: str, advice: str = "") -> NoIntervalError:
    return NoIntervalError(f"{metric} has no interval, as {cause}.", advice)


def require_both_classes(
    metric: str, positives: float, negatives: float, unit: str = "rows"
) -> None:
    if min(positives, negatives) < 2:
        found = f"{positives:g} positive and {negatives:g} negative"
        raise no_interval(metric, f"it needs at least 2 {unit} of each class, not {found}")


def require_counts(has_fractions: bool, total: float) -> None:
    """Fractions and huge numbers are no counts, and their scale would set the interval's width."""
    if has_fractions or total > 2**53:
        raise ValueError(
            "Intervals read sample_weight as numbers of rows, which must be whole and sum to at "
            "most 2**53. For other weights, call fastmetrics.compare with clusters=, which may "
            "have a key per row."
        )


def bisect_edge(is_inside: Callable[[float], bool], inside: float, outside: float) -> float:
    """The edge of an interval, from a point within it and the end of the range."""
    for _ in range(52):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if is_inside(middle) else (inside, middle)
    return inside


def usable_error(variance: float, low: float, high: float, z: float) -> float:
    """A sample without any spread is no proof of none, so its interval gives the error."""
    return math.sqrt(variance) if variance > 1e-30 else (high - low) / (2 * z)


def wilson(hits: float, misses: float, level: float) -> Interval:
    rows, z = hits + misses, critical_value(level)
    value = float(ratio(hits, rows))
    variance = float(ratio(value * (1 - value), rows))
    centre = (hits + z * z / 2) / (rows + z * z)
    reach = z * math.sqrt(rows * value * (1 - value) + z * z / 4) / (rows + z * z)
    low, high = centre - reach if hits else value, centre + reach if misses else value
    return Interval(value, low, high, usable_error(variance, low, high, z), "wilson", level)


def delong(table: ThresholdTable, summary: Summary, level: float) -> Interval:
    variance = dispatch.kernels.delong_variance(table.positive, table.negative, summary)
    return area_interval(summary, variance, level)


def area_interval(summary: Summary, variance: float, level: float) -> Interval:
    """The area plus and minus z errors where that covers, else the areas that a test accepts.

    Near 0 or 1, or with a small class, a sample that looks too good also looks too certain. As in
    Wilson's interval, the test therefore uses the variance at the area under test. The constants
    are set by simulation; benchmarks/coverage.py checks them.
    """
    area, _, positives, negatives = summary
    z, smaller = critical_value(level), min(positives, negatives)
    # As many independent mistakes would make the distance to a perfect ranking this precise.
    mistakes = min(area, 1 - area) ** 2 / variance if variance > 1e-30 else 0
    if min(mistakes, smaller) >= _ENOUGH_ROWS * max(1, (z / 1.96) ** 2):
        reach = z * math.sqrt(variance)
        return Interval(area, area - reach, area + reach, math.sqrt(variance), "delong", level)

    # Few rows give a noisy variance, so two rows' worth comes from a model that is exact at 0.5.
    spread = area * (1 - area)
    modelled = spread * (1 / positives + 1 / negatives) / 3
    steadied = ((smaller - 1) * variance + 2 * modelled) / (smaller + 1)

    def is_plausible(other: float) -> bool:
        change = other * (1 - other) - spread
        # Towards 0.5 lie rows that the sample missed, each misranked against half the other class.
        slope = 0.5 / smaller if change >= 0 else steadied / spread
        return (other - area) ** 2 <= z * z * (steadied + slope * change)

    low, high = (bisect_edge(is_plausible, area, end) for end in (0.0, 1.0))
    return Interval(area, low, high, usable_error(variance, low, high, z), "delong", level)
