"""The few tail areas and quantiles that intervals and tests need."""

import math
from functools import cache, lru_cache

import numpy as np

from fastmetrics._engine.dispatch import kernels
from fastmetrics._inputs.columns import Array

_MUCH_FREEDOM = 1e5  # from here, a series is more exact than the continued fraction


def normal_quantile(share: float) -> float:
    from statistics import NormalDist  # slow to import

    return NormalDist().inv_cdf(share)


def _log_half_step(a: float) -> float:
    """The logarithm of gamma(a + 1/2) / gamma(a), whose two parts cancel for a large `a`."""
    if a < 100:
        return math.lgamma(a + 0.5) - math.lgamma(a)
    return math.log(a) / 2 - 1 / (8 * a) + 1 / (192 * a**3) - 1 / (640 * a**5)


def two_sided_p(statistic: float, freedom: float = math.inf) -> float:
    """The two tails of Student's t, or with infinite `freedom` of the normal distribution."""
    size = abs(float(statistic))
    if not 0 < size < 1e150:
        return size if math.isnan(size) else float(size == 0)
    if freedom == math.inf:
        return math.erfc(size / math.sqrt(2))
    odds, a = size * size / freedom, freedom / 2
    if freedom >= _MUCH_FREEDOM:  # the series for the normal deviate with the same tails
        square, b = (freedom - 0.5) * math.log1p(odds), 48 * (freedom - 0.5) * (freedom - 0.5)
        return math.erfc(math.sqrt(square / 2) * (1 + (square + 3) / b))
    x, rest = 1 / (1 + odds), odds / (1 + odds)
    front = math.exp(_log_half_step(a) - a * math.log1p(odds)) * math.sqrt(rest / math.pi)
    if x < (a + 1) / (a + 2.5):
        return front * kernels.beta_fraction(a, 0.5, x) / a
    return 1 - 2 * front * kernels.beta_fraction(0.5, a, rest)


@lru_cache(1024)
def critical_value(level: float, freedom: float = math.inf) -> float:
    """How many standard errors a two-sided interval spans on each side."""
    value = -normal_quantile((1 - level) / 2)
    if freedom == math.inf:
        return value
    # The tails are convex, so Newton's steps rise from the normal value and never overshoot.
    peak = math.exp(_log_half_step(freedom / 2)) / math.sqrt(freedom * math.pi)
    while True:
        density = peak * math.exp(-(freedom + 1) / 2 * math.log1p(value * value / freedom))
        step = (two_sided_p(value, freedom) - (1 - level)) / (2 * density) if density else 0
        value += step
        if step <= 1e-9 * value:
            return value


@cache
def _critical_table(level: float) -> tuple[Array, Array]:
    inverses = np.concatenate([np.linspace(0, 1 / 8, 17), 1 / np.arange(7, 0.9, -0.5)])
    values = [critical_value(level, 1 / x if x else math.inf) for x in inverses.tolist()]
    return inverses, np.log(values)


def critical_values(level: float, freedom: Array) -> Array:
    """`critical_value` for many degrees of freedom from 1 up, interpolated."""
    return np.asarray(np.exp(np.interp(1 / freedom, *_critical_table(level))))


def sign_test_mid_p(wins: float, losses: float) -> float:
    """The two-sided chance of so uneven a split of fair tosses, counting this split by half.

    Weighted rows stand for numbers of tosses that need not be whole.
    """
    if wins == losses:
        return 1.0
    fewer, more, tosses = min(wins, losses), max(wins, losses), wins + losses
    if tosses > 10**6:  # where the normal curve agrees, and log-gamma starts to lose digits
        return two_sided_p((wins - losses) / math.sqrt(tosses))
    log_ways = math.lgamma(tosses + 1) - math.lgamma(fewer + 1) - math.lgamma(more + 1)
    beyond = fewer / (2 * (more + 1)) * kernels.beta_fraction(more + 1, fewer, 0.5)
    return min(1.0, math.exp(log_ways - tosses * math.log(2)) * (1 + 2 * beyond))


def holm(p_values: list[float]) -> list[float]:
    """Adjust p-values so that the chance of any false rejection stays at the level of one."""
    adjusted, floor = list(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        adjusted[index] = floor = max(floor, min(1.0, (len(p_values) - rank) * p_values[index]))
    return adjusted
