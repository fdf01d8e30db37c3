"""The intervals and paired tests that some metrics have, in place of those that suit any."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np

from fastmetrics._engine.places import add_by_place
from fastmetrics._formulas.counts import Counts, mean_of_defined, over_classes, ratio
from fastmetrics._inputs.columns import Array
from fastmetrics._metrics.sample import Sample
from fastmetrics._predictions.averaging import Averaging
from fastmetrics._stats import paired
from fastmetrics._stats.influence import Spread, area_interval, influence_interval
from fastmetrics._stats.intervals import Interval
from fastmetrics._stats.proportions import Tally, tally, wilson
from fastmetrics._stats.sampling import effective

Test: TypeAlias = Callable[[int, int], paired.Difference]  # of two models, by their places


class Exact:
    """Methods for independent rows, which read a view of the sums. Its leading axes are groups."""

    methods: tuple[str, ...]  # the names that the user may ask for

    @property
    def tests(self) -> tuple[str, ...]:
        return ()

    def suits(self, over: Averaging) -> bool:
        return over.how == "binary"

    def interval(
        self, view: Any, squares: Any, over: Averaging, level: float, method: str | None = None
    ) -> Interval:
        """`squares` is the same view of the squared weights, if they are sampling weights."""
        raise NotImplementedError

    def test(self, samples: list[Any], level: float) -> Test:
        raise NotImplementedError  # only one that has `tests` is asked


def _packed(sample: Sample, mask: Array) -> Array:
    """A mask for `_weigh`. Many models have very many pairs, which are quickly counted as bits."""
    if sample.sampling.weights is not None:
        return mask
    padding = np.zeros(-len(mask) % 64 // 8, np.uint8)
    return np.append(np.packbits(mask), padding).view(np.uint64)


def _count_kinds(masks: tuple[Array, ...], rows: int) -> Array:
    kinds = [~masks[0], masks[0]]
    for bits in masks[1:]:
        kinds = [part for kind in kinds for part in (kind & ~bits, kind & bits)]
    counts = [int(np.bitwise_count(kind).sum(dtype=np.uint64)) for kind in kinds[1:]]
    return np.array([rows - sum(counts), *counts], np.float64)


def _weigh(sample: Sample, *masks: Array) -> tuple[Array, Array]:
    """The weights and their variances, by the masks as the digits of a binary number."""
    shape, sampling = (1, 2 ** len(masks)), sample.sampling
    if sampling.weights is None:
        return (_count_kinds(masks, sampling.rows),) * 2
    kinds = masks[0].astype(np.uint8)
    for mask in masks[1:]:
        kinds = kinds + kinds + mask
    weights = add_by_place(shape, None, kinds, sampling.weights)[0]
    if sampling.squares is None:
        return weights, weights
    return weights, add_by_place(shape, None, kinds, sampling.squares)[0]


def _mcnemar(weights: Array, squares: Array, level: float) -> paired.Difference:
    """From the rows that neither model counts, only the second, only the first, and both."""
    usual = squares.sum() / weights.sum()
    scale = float(Tally.of(weights[1:3].sum(), squares[1:3].sum(), usual).scale)
    _, losses, wins, _ = (weights / scale).tolist()
    return paired.mcnemar(wins, losses, float(weights.sum()) / scale, level)


@dataclass(frozen=True)
class Proportion(Exact):
    """The share that some cells of a class's counts have of themselves and some others."""

    hits: str  # names of cells, with spaces between them
    misses: str
    methods = ("wilson", "adjusted_wilson")

    @property
    def tests(self) -> tuple[str, ...]:
        whole = {*self.hits.split(), *self.misses.split()}
        return ("kosinski",) if whole in ({"tp", "fp"}, {"tn", "fn"}) else ("mcnemar",)

    def interval(
        self, view: Any, squares: Any, over: Averaging, level: float, method: str | None = None
    ) -> Interval:
        own, squares = view.of_class(over.place), squares and squares.of_class(over.place)
        hits, misses = tally(own, squares, self.hits), tally(own, squares, self.misses)
        return wilson(hits, misses, level, method != "wilson")

    def test(self, samples: list[Any], level: float) -> Test:
        is_hit, is_miss = (np.isin(Counts._fields, x.split()) for x in (self.hits, self.misses))
        # The cell of each model, for every combination of the truth and their two predictions.
        first, second = np.arange(8) // 2, np.arange(8) // 4 * 2 + np.arange(8) % 2
        is_in, truth = is_hit | is_miss, _packed(samples[0], samples[0].found.truth)
        flags = [_packed(sample, sample.found.predicted) for sample in samples]

        def test(a: int, b: int) -> paired.Difference:
            weights, squares = _weigh(samples[a], truth, flags[a], flags[b])
            if self.tests == ("mcnemar",):
                kinds = 2 * is_hit[first] + is_hit[second]
                sums = (np.bincount(kinds, x * is_in[first], 4) for x in (weights, squares))
                return _mcnemar(next(sums), next(sums), level)
            pooled, variances = (
                Counts(*np.bincount(first, x) + np.bincount(second, x)) for x in (weights, squares)
            )
            return paired.kosinski(
                (float(weights @ is_in[first]), float(weights @ is_in[second])),
                (float(weights @ is_hit[first]), float(weights @ is_hit[second])),
                [float(squares @ (x[first] & x[second])) for x in (is_hit, is_miss)],
                (tally(pooled, variances, self.hits), tally(pooled, variances, self.misses)),
                level,
            )

        return test


@dataclass(frozen=True)
class Overlap(Proportion):
    """Jaccard's index is a proportion, and Dice's, which is F1, rises with it."""

    hits: str = "tp"
    misses: str = "fp fn"
    is_dice: bool = False

    @property
    def tests(self) -> tuple[str, ...]:
        return ()

    def interval(
        self, view: Any, squares: Any, over: Averaging, level: float, method: str | None = None
    ) -> Interval:
        found = super().interval(view, squares, over, level, method)
        if not self.is_dice:
            return found
        value, low, high = (2 * x / (1 + x) for x in found[:3])
        error = found.standard_error * 2 / (1 + found.value) ** 2
        return Interval(value, low, high, error, found.method, level)


@dataclass(frozen=True)
class ShareOfRows(Proportion):
    """The share of all the rows that are right, or wrong."""

    by_label: bool = False

    def suits(self, over: Averaging) -> bool:
        return not (self.by_label and over.classes.multilabel)

    def _split(self, view: Any) -> tuple[Array, Array]:
        pooled = view.pooled()
        return getattr(pooled, self.hits), getattr(pooled, self.misses)

    def _counted(self, sample: Any) -> Array:
        is_right: Array = sample.found.predicted
        return is_right if self.hits == "tp" else ~is_right

    def interval(
        self, view: Any, squares: Any, over: Averaging, level: float, method: str | None = None
    ) -> Interval:
        weights = self._split(view)
        if squares is None:
            return wilson(Tally(weights[0]), Tally(weights[1]), level, method != "wilson")
        variances = self._split(squares)
        usual = ratio(sum(variances), sum(weights))
        hits, misses = (Tally.of(*x, usual) for x in zip(weights, variances, strict=True))
        return wilson(hits, misses, level, method != "wilson")

    def test(self, samples: list[Any], level: float) -> Test:
        counted = [_packed(sample, self._counted(sample)) for sample in samples]
        return lambda a, b: _mcnemar(*_weigh(samples[a], counted[a], counted[b]), level)


@dataclass(frozen=True)
class ShareOfHits(ShareOfRows):
    """The mean of a value per row that is 0 or 1."""

    hits: str = ""
    misses: str = ""

    def _split(self, view: Any) -> tuple[Array, Array]:
        return view.value, np.maximum(view.weight - view.value, 0)

    def _counted(self, sample: Any) -> Array:
        return np.asarray(sample.values > 0)


class Jackknife(Exact):
    """For the mean of the classes' recalls. A class of one row shows no spread to a resample."""

    methods = ("jackknife",)

    def suits(self, over: Averaging) -> bool:
        return len(over.classes.labels) > 2

    def interval(
        self, view: Any, squares: Any, over: Averaging, level: float, method: str | None = None
    ) -> Interval:
        squares, weight = squares or view, view.tp + view.fn
        recall, rows = ratio(view.tp, weight), effective(weight, squares.tp + squares.fn)
        value, classes = mean_of_defined(recall), over_classes(rows > 0)
        # Leaving a row out moves its class's recall, or if it is alone, takes the class away.
        within = ratio(squares.tp * (1 - recall) ** 2 + squares.fn * recall**2, weight * weight)
        alone = (recall - np.asarray(value)[..., None]) ** 2
        parts = np.where(rows > 1.5, within * ratio(rows, rows - 1) ** 2, alone)
        variance, steps = ratio(np.nansum(parts, axis=-1), classes**2), ratio(1.0, rows)
        # An unseen mistake weighs most in the smallest classes.
        size = classes * ratio(np.nansum(steps, axis=-1), np.nansum(steps * steps, axis=-1))
        spread = Spread(variance, np.nan_to_num(size)[..., None])
        return influence_interval(value, spread, (0, 1), level)._replace(method="jackknife")


class DeLong(Exact):
    """For the ROC AUC, stretched to the metric's limits. It reads the influences, not a view."""

    methods = ("delong", "adjusted_delong")

    @property
    def tests(self) -> tuple[str, ...]:
        return self.methods

    def of_spread(
        self, value: Array, spread: Spread, limits: Any, level: float, method: str | None
    ) -> Interval:
        least, span = limits[0], limits[1] - limits[0]
        spread = spread._replace(variance=spread.variance / span**2)
        found = area_interval((value - least) / span, spread, level, method != "delong")
        low, high, error = least + span * found.low, least + span * found.high, span * found[3]
        return Interval(value, low, high, error, found.method, level)
