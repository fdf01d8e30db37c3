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
from fastmetrics._engine.places import add_by_place
from fastmetrics._formulas.counts import ratio
from fastmetrics._inputs.columns import Array, factorize
from fastmetrics._inputs.errors import bad_option
from fastmetrics._inputs.keys import some_rows
from fastmetrics._inputs.options import check_integer, check_number
from fastmetrics._stats.distributions import critical_value, normal_quantile
from fastmetrics._stats.intervals import Interval, usable_error
from fastmetrics._stats.links import Links
from fastmetrics._stats.sampling import Sampling, effective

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


def _join(patterns: Sequence[Array]) -> tuple[Array, int]:
    """Number the rows by all the patterns at once, and say what the numbers lie below."""
    joint, size = np.zeros(len(patterns[0]), np.int64), 1
    for pattern in {id(pattern): pattern for pattern in patterns}.values():  # models share a truth
        span = int(pattern.max()) + 1
        joint *= span
        np.add(joint, pattern, out=joint, casting="unsafe")
        size *= span
        if size > max(len(joint), 1 << 12):
            codes, distinct = factorize(joint, "y_true")
            joint, size = codes.astype(np.int64), len(distinct)
    return joint, size


class Units(NamedTuple):
    """What is resampled: clusters, rows, or sets of rows that every model treats alike."""

    rows: Array  # those that stand for the units
    of_rows: Array  # the unit of each of them
    weights: Array  # of the units
    variances: Array  # of those weights, which are the weights themselves if they count rows
    amounts: Array | None = None  # the weight of each of the rows within its unit

    @classmethod
    def of(cls, sampling: Sampling, patterns: Sequence[Array] = ()) -> "Units":
        """Rows that agree in every one of `patterns` are interchangeable."""
        weights, variances = sampling.weights, sampling.variances
        if patterns and sampling.clusters is None:
            joint, size = _join(patterns)
            examples = some_rows(joint, size)
            weights, variances = (
                add_by_place((1, size), None, joint, x)[0] for x in (weights, variances)
            )
            used = np.flatnonzero(weights)
            return cls(examples[used], np.arange(len(used)), weights[used], variances[used])
        used = np.arange(sampling.rows) if weights is None else np.flatnonzero(weights)
        weights, variances = (
            np.ones(len(used)) if x is None else x[used].astype(np.float64)
            for x in (weights, variances)
        )
        if sampling.clusters is None:
            return cls(used, np.arange(len(used)), weights, variances)
        units, keys = factorize(sampling.clusters[used], "clusters")
        return cls(used, units.astype(np.int64), np.ones(len(keys)), np.ones(len(keys)), weights)

    @property
    def row_weights(self) -> Array:
        return np.asarray(self.weights[self.of_rows] if self.amounts is None else self.amounts)

    def usual_weights(self, kinds: Array | None = None, n_kinds: int = 1) -> Array:
        """What a further row of each kind would weigh. `kinds` goes with `rows`."""
        weights = self.row_weights
        squares = self.variances[self.of_rows] if self.amounts is None else weights * weights
        each = ratio(*(add_by_place((1, n_kinds), None, kinds, x)[0] for x in (squares, weights)))
        return np.where(each > 0, each, squares.sum() / weights.sum())

    @property
    def n_rows(self) -> float:
        """How many rows there are, by their weights' worth."""
        return float(self.row_weights.sum() / self.usual_weights()[0])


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
    is_discrete: bool = False  # so that a few rows can all agree, and show no spread
    jumps: bool = False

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


def resample(statistics: Sequence[Statistic], units: Units, plan: Plan) -> Array:
    """Return (statistic, kind, resample), all on the same weights.

    The kinds are the value without the unseen rows, with them, and any noise.
    """
    total, least = plan.n_resamples, math.ceil(2 / (1 - plan.level) - 1.001)
    if total < least:
        raise bad_option("n_resamples", total, f"at least {least} for level={plan.level:g}")
    # The cube root of a gamma variable is normal (Wilson and Hilferty); one row has its own table.
    sizes, root = effective(units.weights, units.variances), np.cbrt(units.weights)
    has_several, sizes = sizes > 1.7, np.maximum(sizes, 2)
    centres = np.where(has_several, root * (1 - 1 / (9 * sizes)), 0.0)
    slopes = np.where(has_several, root / (3 * np.sqrt(sizes)), root)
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
    is_flat = np.ptp(plain) < 1e-12
    if statistic.noise and not is_flat:
        # By the triangle inequality, the value is too high by at most the noise.
        ends[0] = -np.quantile(draws[2], level, method="weibull")
    factor = max(statistic.widening, small_sample_factor(clusters))
    ends *= factor * critical_value(level, clusters - 1) / critical_value(level)
    if is_flat:  # nothing shows how alike a cluster's rows are, so assume wholly
        ends *= cluster_rows
    # The value has the bias once and the resamples twice; it grows with the variance.
    bias = statistic.widening**2 * float(plain.mean() - value) if statistic.remove_bias else 0.0
    if statistic.jumps:  # what looks like bias may then be the other side of a jump
        ends -= 2 * np.array([max(bias, 0), min(bias, 0)])
    else:
        ends -= 2 * bias
    has_small_classes = statistic.is_discrete and statistic.widening > 1
    if has_small_classes:  # whose bias is itself uncertain
        ends += np.multiply([-0.5, 0.5], abs(bias))
    low, high = np.clip(value + ends, *statistic.limits).tolist()
    if not has_small_classes or value in statistic.limits:  # nothing else moves the truth so far
        low, high = min(low, value), max(high, value)
    error = float(usable_error(factor**2 * plain.var(ddof=1), low, high, critical_value(level)))
    found = Interval(value, low, high, error, "bootstrap", level)
    found.bias = bias
    return found
