"""Intervals from the rows' influences: how much a metric moves with the weight of each.

The constants here are set by simulation; benchmarks/coverage.py checks them on other settings.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from fastmetrics._formulas.counts import ratio
from fastmetrics._inputs.columns import Array
from fastmetrics._stats.distributions import critical_value, critical_values
from fastmetrics._stats.intervals import Interval, usable_error

LARGE = 100  # rows or clusters of the scarcest kind, from which the influence holds its level
_HUGE = 10_000  # from here it does so even beside a perfect score
_MISTAKES = 50
_NORMAL_AREA = 20  # rows of each class, and mistakes, from which DeLong's interval holds its level
_BATCH_CELLS = 1 << 18


class Influence(NamedTuple):
    """A row's influence on the metric of its group is (its term - centre) * scale."""

    terms: Array
    centre: float = 0.0
    scale: Any = 1.0  # or one for each group
    step: Any = None  # as in Spread
    value: float | None = None  # of the metric without groups, where it came for nothing
    is_biased: Any = False  # as in Spread


class Spread(NamedTuple):
    """What an interval rests on, for each group."""

    variance: Array
    sizes: Array  # (groups, kinds): how many independent rows of each kind the rows are worth
    # How far part of a row of the worst kind would move the metric, unless its limits tell that.
    step: Any = None
    evenness: Any = 1.0  # of the weights, as in `Worth`
    is_biased: Any = False  # whether the value's bias matters beside its error, so needs resampling
    excess: Any = 0.0  # by how many standard errors the value may be too high

    @property
    def freedom(self) -> Array:
        return np.asarray(np.maximum(self.size * self.evenness - 1, 1))

    @property
    def size(self) -> Array:
        return np.asarray(self.sizes.min(axis=-1))


def gradient(measure: Callable[[Array], Array], tables: Array) -> Array:
    """The slope of a function of each table by each of its cells, or 0 for an empty one."""
    slopes, filled = np.zeros(tables.shape), np.flatnonzero(tables.any(axis=0))
    batch, step = max(1, _BATCH_CELLS // tables.size), 2.0**-17
    for first in range(0, len(filled), batch):
        cells = filled[first : first + batch]
        moved = np.tile(tables, (2, len(cells), 1, 1))
        moved[:, np.arange(len(cells)), :, cells] *= [[1 + step], [1 - step]]
        up, down = measure(moved.reshape(-1, tables.shape[1])).reshape(2, len(cells), -1)
        with np.errstate(invalid="ignore"):  # a value may be infinite
            slopes[:, cells] = ratio((up - down).T, 2 * step * tables[:, cells])
    return np.nan_to_num(slopes, posinf=0, neginf=0)


def strictness(level: float) -> float:
    """Levels above 95% rest on the far tails, which need more rows."""
    return max(1, (critical_value(level) / 1.96) ** 2)


def is_large(value: float, spread: Spread, limits: tuple[float, float], level: float) -> bool:
    """Whether a metric is about normal, with room on both sides."""
    if np.any(spread.is_biased):
        return False
    size, variance = spread.size.item() / strictness(level), spread.variance.item()
    room = min(value - limits[0], limits[1] - value)
    if room < np.inf:  # as many independent mistakes would make that distance this precise
        mistakes = room * room / variance if variance > 1e-30 else 0
    else:
        mistakes = float(np.squeeze(ratio(variance, 4 * (spread.step or 0) ** 2 or 1e-300)))
    return size >= _HUGE or (size >= LARGE and mistakes >= _MISTAKES * strictness(level))


def _ends_of_share(share: Array, variance: Array, step: Any, z: Any) -> list[Array]:
    """The shares that a test accepts if it takes the variance at the share under test.

    As in Wilson's interval, the variance goes with share * (1 - share). Towards one half it rises
    by at least `step`, as that way lie the mistakes that the sample missed.
    """
    spread, own = share * (1 - share), np.nan_to_num(ratio(variance, share * (1 - share)))

    def end(slope: Array, sign: int) -> Array:
        pull = z * z * slope
        lean = pull * (0.5 - share)
        root = np.sqrt(lean * lean + (1 + pull) * z * z * variance)
        return np.asarray(np.clip(share + (lean + sign * root) / (1 + pull), 0, 1))

    inward = end(np.maximum(own, step), -1), end(np.maximum(own, step), 1)
    each = zip(inward, (-1, 1), strict=True)
    return [np.where(x * (1 - x) >= spread, x, end(own, sign)) for x, sign in each]


def influence_interval(
    value: Array, spread: Spread, limits: tuple[float, float], level: float
) -> Interval:
    """Student's interval, made to lean away from the metric's limits. It is NaN without width."""
    (least, most), size = limits, np.maximum(spread.size, 2)
    variance, t = spread.variance * size / (size - 1), critical_values(level, spread.freedom)
    value = np.where(np.isfinite(value), value, np.nan)

    def reach(step: Any) -> Any:
        lean = t * t * step / 2
        return lean + np.sqrt(lean * lean + t * t * variance)

    if (span := most - least) < np.inf:
        step = 0.5 / size if spread.step is None else spread.step / span
        # A sample without spread, as when nothing is flagged, may have missed a row of any kind.
        scarcest = spread.sizes.min(axis=-1, where=spread.sizes > 0, initial=np.inf)
        is_flat = (variance <= 1e-30) & (least < value) & (value < most)
        variance = np.where(is_flat, (0.5 * span / scarcest) ** 2, variance)
        ends = _ends_of_share((value - least) / span, variance / span**2, step, t)
        low, high = (least + span * end for end in ends)
        low = np.maximum(low - spread.excess * np.sqrt(variance), least)
    else:
        step = 0 if spread.step is None else spread.step
        # Beside one limit, the variance shrinks with the distance to it, and grows faster.
        slope = np.nan_to_num(ratio(variance, np.minimum(value - least, most - value)))
        towards, away = reach(-slope), reach(np.maximum(2 * slope, step))
        low = np.maximum(value - (towards if least > -np.inf else away), least)
        high = np.minimum(value + (towards if most < np.inf else away), most)
    is_told = (high > low) & (spread.sizes.sum(axis=-1) > 1.5)
    low, high = (np.where(is_told, end, np.nan) for end in (low, high))
    error = usable_error(variance, low, high, critical_value(level))
    return Interval(value, low, high, np.where(is_told, error, np.nan), "influence", level)


def area_interval(area: Array, spread: Spread, level: float, may_adjust: bool) -> Interval:
    """DeLong's interval, or where that would cover too rarely, the adjusted one.

    Near 0 or 1, with a small class or with a few heavy rows, a sample that looks too good also
    looks too certain.
    """
    z, is_told = critical_value(level), spread.size > 2 - 1e-9
    variance, smaller = (np.where(is_told, x, np.nan) for x in (spread.variance, spread.size))
    error = np.sqrt(variance)
    is_uneven = may_adjust & (spread.evenness < 0.9) & (spread.freedom < 10 * LARGE)
    t = np.where(is_uneven, critical_values(level, spread.freedom), z) if is_uneven.any() else z
    low, high = np.maximum(area - t * error, 0), np.minimum(area + t * error, 1)
    mistakes = np.where(variance > 1e-30, ratio(np.minimum(area, 1 - area) ** 2, variance), 0)
    is_small = np.minimum(mistakes, smaller) < _NORMAL_AREA * strictness(level)
    if not (may_adjust and (is_small | is_uneven).any()):
        return Interval(area, low, high, error, "delong", level)
    # Few rows give a noisy variance, so two rows' worth comes from a model that is exact at 0.5.
    modelled = area * (1 - area) * ratio(1.0, spread.sizes).sum(axis=-1) / 3
    steadied = ((smaller - 1) * variance + 2 * modelled) / (smaller + 1)
    # An unseen row is misranked against half of the other class.
    ends = _ends_of_share(area, steadied, 0.5 / smaller, np.where(is_small, np.sqrt(z * t), t))
    low, high = np.where(is_small | is_uneven, ends, [low, high])
    return Interval(area, low, high, usable_error(variance, low, high, z), "adjusted_delong", level)
