"""The Bayesian bootstrap: every row gets a random weight with mean 1 and variance 1.

Rows that no metric tells apart form one *unit*, whose weight is a single gamma draw, so the cost
follows the table and not the rows. Unlike a draw with replacement, no resample loses a class.
"""

import math
import sys
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple, TypeAlias

import numpy as np

from _fastmetrics.constants import QUANTILES
from _fastmetrics.pool import map_in_threads, num_threads
from fastmetrics._engine import dispatch
from fastmetrics._inputs.columns import Array
from fastmetrics._inputs.errors import bad_option
from fastmetrics._inputs.options import check_integer, check_number
from fastmetrics._stats.distributions import critical_value, normal_quantile
from fastmetrics._stats.intervals import Interval, usable_error
from fastmetrics._stats.links import Links

Progress: TypeAlias = bool | Callable[[int, int], object]
_CHUNK_VALUES = 1 << 19


class Plan(NamedTuple):
    level: float
    n_resamples: int = 2000
    seed: int = 0
    progress: Progress = False


def read_plan(
    level: float, n_resamples: int = 2000, seed: int = 0, progress: Progress = False
) -> Plan:
    if not (callable(progress) or isinstance(progress, (bool, np.bool_))):
        raise bad_option("progress", progress, "True, False or a function of (done, total)")
    return Plan(
        check_number("level", level, 0, 1, open_low=True, open_high=True),
        int(check_number("n_resamples", check_integer("n_resamples", n_resamples, 2), 2, 1e7)),
        check_integer("seed", seed, 0),
        progress,
    )


class Units(NamedTuple):
    """What is resampled: clusters, rows, or sets of rows that every model treats alike."""

    rows: Array  # those that stand for the units
    of_rows: Array  # the unit of each of them
    sizes: Array  # how many rows each unit counts as
    amounts: Array | None = None  # the weight of each of the rows within its unit

    @classmethod
    def of_sizes(cls, sizes: Array) -> "Units":
        """Each row is a unit of its own."""
        return cls(np.arange(len(sizes)), np.arange(len(sizes)), sizes.astype(np.float64))


class Statistic(NamedTuple):
    """A metric as a function of the units' weights."""

    links: Links
    n_cells: int
    measure: Callable[[Array], Array]  # from (resamples, cells) to (resamples,)
    # Fractions of a row of the best and worst kinds stand for what the sample happened to miss.
    # They are Jeffreys' prior for a proportion, and why a perfect score still has an interval.
    unseen: Links
    unseen_sizes: Array
    limits: tuple[float, float]
    remove_bias: bool = False
    widening: float = 1.0  # for what the resamples are known to understate
    # For a distance, which noise only ever adds to: how far a resample lies from the sample.
    noise: Callable[[Array], Array] | None = None

    def tables(self, weights: Array) -> Array:
        return self.links.add(weights, np.zeros((len(weights), self.n_cells)))


@cache
def _quantiles() -> Array:
    shares = (np.arange(QUANTILES) + 0.5) / QUANTILES
    normal = [normal_quantile(share) for share in shares.tolist()]
    return np.array([normal, np.cbrt(-np.log(shares))], np.float32)


def _print_progress(done: int, total: int) -> None:
    end = "\n" if done == total else ""
    print(f"\rResampling: {done:,} of {total:,}", end=end, file=sys.stderr, flush=True)


def resample(statistics: Sequence[Statistic], sizes: Array, plan: Plan) -> Array:
    """Return (statistic, kind, resample), all on the same weights.

    The kinds are the value without the unseen rows, with them, and any noise. `sizes` are the
    units' whole numbers of rows.
    """
    total, least = plan.n_resamples, math.ceil(2 / (1 - plan.level) - 1.001)
    if total < least:
        raise bad_option("n_resamples", total, f"at least {least} for level={plan.level:g}")
    # The cube root of a gamma variable is normal (Wilson and Hilferty); one row has its own table.
    root = np.cbrt(sizes)
    centres = np.where(sizes > 1, root * (1 - 1 / (9 * sizes)), 0.0)
    slopes = np.where(sizes > 1, root / (3 * np.sqrt(sizes)), 1.0)
    quantiles, key = _quantiles(), int(np.random.SeedSequence(plan.seed).generate_state(1, "u8")[0])
    step = max(1, _CHUNK_VALUES // max(len(s.links.units) + s.n_cells for s in statistics))
    draws = np.zeros((len(statistics), 3, total))

    def fill(first: int) -> None:
        count = min(step, total - first)
        weights = dispatch.kernels.draw_weights(centres, slopes, quantiles, key, first, count)
        for statistic, out in zip(statistics, draws[..., first : first + count], strict=True):
            tables, shapes = statistic.tables(weights), statistic.unseen_sizes
            out[0] = statistic.measure(tables)
            if statistic.noise:
                out[2] = statistic.noise(tables)
            rng = np.random.default_rng([key, first])
            unseen = rng.standard_gamma(shapes, (count, len(shapes)))
            out[1] = statistic.measure(statistic.unseen.add(unseen, tables))

    report = plan.progress if callable(plan.progress) else _print_progress
    # Threads get a short round at a time, so that Ctrl-C leaves none with work to do.
    round_size = 8 * num_threads() * step
    for start in range(0, total, round_size):
        stop = min(start + round_size, total)
        map_in_threads(fill, range(start, stop, step))
        if plan.progress:
            report(stop, total)
    return draws


def small_sample_factor(units: float) -> float:
    """The bootstrap's error of a mean of so many units falls short by this factor."""
    return math.sqrt(1 + 2 / (units - 1))


def read_interval(
    statistic: Statistic,
    value: float,
    draws: Array,
    level: float,
    clusters: float = math.inf,
    cluster_rows: float = 1,
) -> Interval:
    """The percentile interval of one statistic's draws, widened for a small number of clusters."""
    plain = draws[0]
    # Unseen rows may only widen it: near a perfect score they would outweigh the real mistakes.
    shares = [(1 - level) / 2, (1 + level) / 2]
    lows, highs = np.quantile(draws[:2], shares, axis=1, method="weibull")
    ends = np.array([lows.min(), highs.max()]) - value
    if statistic.noise:  # by the triangle inequality, the value is too high by at most the noise
        ends[0] = -np.quantile(draws[2], level, method="weibull")
    factor = max(statistic.widening, small_sample_factor(clusters))
    ends *= factor * critical_value(level, clusters - 1) / critical_value(level)
    if np.ptp(plain) < 1e-12:  # nothing shows how alike a cluster's rows are, so assume wholly
        ends *= cluster_rows
    if statistic.remove_bias:
        # The value has the bias once and the resamples twice; it grows with the variance.
        ends -= 2 * statistic.widening**2 * (plain.mean() - value)
    low, high = np.clip(value + ends, *statistic.limits).tolist()
    low, high = min(low, value), max(high, value)
    error = usable_error(factor**2 * plain.var(ddof=1), low, high, critical_value(level))
    return Interval(value, low, high, error, "bootstrap", level)


def bootstrap(statistic: Statistic, sizes: Array, value: float, plan: Plan) -> Interval:
    return read_interval(statistic, value, resample([statistic], sizes, plan)[0], plan.level)
