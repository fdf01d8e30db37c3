"""The few tail areas and quantiles that intervals and tests need."""

import math

import numpy as np


def normal_quantile(share: float) -> float:
    from statistics import NormalDist  # slow to import

    return NormalDist().inv_cdf(share)


def _wallace(freedom: float) -> float:
    """Wallace's factor, by which Student's t maps to a normal deviate in closed form."""
    return (8 * freedom + 1) / (8 * freedom + 3)


def critical_value(level: float, freedom: float = math.inf) -> float:
    """How many standard errors a two-sided interval spans on each side."""
    z = -normal_quantile((1 - level) / 2)
    if freedom == math.inf:
        return z
    return math.sqrt(freedom * math.expm1((z / _wallace(freedom)) ** 2 / freedom))


def two_sided_p(statistic: float, freedom: float = math.inf) -> float:
    if freedom < math.inf:
        statistic = _wallace(freedom) * math.sqrt(freedom * math.log1p(statistic**2 / freedom))
    return math.erfc(abs(statistic) / math.sqrt(2))


def sign_test_mid_p(wins: int, losses: int) -> float:
    """The two-sided chance of so uneven a split of fair tosses, counting this split by half."""
    if wins == losses:
        return 1.0
    fewer, tosses = min(wins, losses), wins + losses
    if tosses > 10**6:  # where the normal curve agrees, and log-gamma starts to lose digits
        return two_sided_p((wins - losses) / math.sqrt(tosses))
    log_ways = math.lgamma(tosses + 1) - math.lgamma(fewer + 1) - math.lgamma(tosses - fewer + 1)
    counts = np.arange(fewer, max(fewer - 10_000, 0), -1)
    with np.errstate(under="ignore"):
        beyond = float(np.cumprod(counts / (tosses - counts + 1)).sum())
    return min(1.0, math.exp(log_ways - tosses * math.log(2)) * (1 + 2 * beyond))


def holm(p_values: list[float]) -> list[float]:
    """Adjust p-values so that the chance of any false rejection stays at the level of one."""
    adjusted, floor = list(p_values), 0.0
    for rank, index in enumerate(sorted(range(len(p_values)), key=p_values.__getitem__)):
        adjusted[index] = floor = max(floor, min(1.0, (len(p_values) - rank) * p_values[index]))
    return adjusted
