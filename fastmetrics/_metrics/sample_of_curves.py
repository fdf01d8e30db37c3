"""The error bars of the metrics of curves."""

from abc import abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastmetrics._formulas.counts import ratio
from fastmetrics._inputs.caching import cached
from fastmetrics._inputs.columns import Array
from fastmetrics._metrics.curve_slopes import Sloped, find_slopes, join_runs
from fastmetrics._metrics.runs import Runs
from fastmetrics._metrics.sample import Sample, harmonic_mean
from fastmetrics._metrics.sweeps import DrawnCurves, average_curves
from fastmetrics._predictions.sides import Side
from fastmetrics._stats.influence import Influence, Spread
from fastmetrics._stats.links import Links
from fastmetrics._stats.resampling import Statistic, Units, small_sample_factor
from fastmetrics._stats.sampling import Sampling, Worth, fourth_powers
from fastmetrics._sums.score_table import ScoreTable


class _Curve(NamedTuple):
    side: Side
    runs: Runs
    weights: Array  # as ([positive, negative], runs)
    squares: Array


class _SampleOfCurve(Sample):
    @abstractmethod
    def _worth_of_rows(self) -> Worth:
        """As `worth`, but whatever the clusters."""

    @property
    def needs_both_classes(self) -> bool:
        return self.over.how == "binary"

    @property
    def _is_average_precision(self) -> bool:
        slopes = self.metric.slopes
        return self.over.how == "binary" and bool(slopes and slopes.of_precision)

    @cached
    def sizes(self) -> Array:
        if self.over.how != "binary" or self.metric.counts_pairs:
            return self.worth.sizes
        # A precision sets the classes against each other, so a heavy negative is worth many
        # positives. Average precision rests most on the few rows at the top.
        share = 0.5 if self._is_average_precision else 1
        return np.hstack([self.worth.sizes, share * self._worth_of_rows().sizes_across])

    def _spread_of(self, variance: Array) -> Spread:
        spread = super()._spread_of(variance)
        if not self._is_average_precision:
            return spread
        # A sample often lacks the few heavy negatives that belong near the top.
        worth = self._worth_of_rows()
        across, own = (np.maximum(sizes[:, 1], 1) for sizes in (worth.sizes_across, worth.sizes))
        return spread._replace(excess=2 * (across**-0.5 - own**-0.5))  # set by simulation


def _per_cell(values: Array, side: Side) -> Array:
    """From a value per row to one for each of a side's scores."""
    return values if side.scores.ndim == 1 else values.repeat(side.scores.shape[1])


@dataclass
class CurveSample(_SampleOfCurve):
    sides: list[Side]  # whose weights are only the mask of the cells that count
    name: str = "y_score"

    def _tabulate(self, side: Side, places_rows: bool = True) -> _Curve:
        sampling, flat = self.sampling, side.flat()
        counted = flat.weights
        groups = sizes = None
        if sampling.grouping is not None and sampling.groups is not None:
            groups = _per_cell(sampling.groups, side)
            sizes = sampling.grouping.sizes * side.scores[0].size
        runs = Runs.of(flat, self.name, groups, sizes, places_rows)

        def add_up(values: Array | None) -> Array:
            if values is None:
                return runs.add_up(counted)
            values = _per_cell(values, side)
            return runs.add_up(values if counted is None else values * counted)

        weights = add_up(sampling.weights)
        squares = weights if sampling.squares is None else add_up(sampling.squares)
        return _Curve(side, runs, weights, squares)

    @cached
    def first(self) -> _Curve:
        return self._tabulate(self.sides[0])

    @cached
    def weights(self) -> Array:
        """Those of the first curve's runs."""
        return self.first.weights

    def _curves(self) -> Iterator[_Curve]:
        """One at a time, as each has a number for every row."""
        yield self.first
        yield from map(self._tabulate, self.sides[1:])

    def _find_worth(self, of_rows: bool) -> Worth:
        is_positive, _, counted = self.sides[0]
        if self.over.how != "binary":
            return self.sampling.worth()
        if counted is None:
            return self.sampling.worth(is_positive, 2, of_rows)
        found = self.sampling.worth(np.where(counted, is_positive, np.int8(2)), 3, of_rows)
        return Worth(*(sums[:, :2] for sums in found))

    @cached
    def worth(self) -> Worth:
        return self._find_worth(of_rows=False)

    def _worth_of_rows(self) -> Worth:
        return self._find_worth(of_rows=True)

    def class_size(self) -> Array | None:
        if self.over.how == "binary":
            return None
        masks = (x.reshape(len(x), -1).max(axis=1) for x, _, _ in self.sides)
        each = [self.sampling.worth(mask, of_rows=True).sizes[:, 1] for mask in masks]
        return harmonic_mean(np.column_stack(each))

    @property
    def _is_smooth(self) -> bool:
        return bool(self.metric.slopes or (self.metric.cut and self.sampling.grouping is None))

    def _slopes(self, curve: _Curve, are_kept: bool = True) -> Sloped | None:
        return find_slopes(self.metric, curve.weights, curve.squares, curve.runs.starts, are_kept)

    def influence(self) -> Influence | None:
        if not self._is_smooth:
            return None
        if len(self.sides) == 1:
            return self._influence_on_one()
        mean = _MeanOfCurves(self)
        for curve in self._curves():
            if (found := self._slopes(curve)) is None:
                return None
            mean.add(curve, found.values, found.slopes)
        return Influence(mean.terms())

    def _influence_on_one(self) -> Influence | None:
        if (found := self._slopes(self.first)) is None:
            return None
        terms, tables = _look_up(self.first, found.slopes), DrawnCurves(self.weights[None])
        del self.first  # so that the next model's runs can take the memory of these
        if self.sampling.grouping is not None:
            return Influence(terms)
        values = found.values if self.metric.slopes is None else self.metric.formula(tables)
        return Influence(terms, value=float(values[0]))

    def spread(self, least: float = 0) -> Spread | None:
        if self.over.how != "binary" or self.sampling.clusters is not None:
            return super().spread(least)
        # Where each row is one unit of one curve, the runs tell as much as the rows.
        if not (self._is_smooth and self.sizes.min() >= least):
            return None
        is_plain = self.sampling.weights is None and self.sides[0].weights is None
        curve = self._tabulate(self.sides[0], False) if is_plain else self.first
        found = self._slopes(curve, are_kept=False)
        return found and self._spread_of(found.variances)

    @cached
    def _numbered(self) -> list[Side]:
        """An average leaves out the classes without rows."""
        curves = (c for c in self._curves() if len(self.sides) == 1 or c.weights[0].any())
        return [
            side._replace(
                scores=runs.look_up(join_runs(self.metric, weights)).reshape(side.scores.shape)
            )
            for side, runs, weights, _ in curves
        ]

    def patterns(self) -> tuple[Array, ...]:
        is_positive, numbers, counted = self._numbered[0]
        is_plain = len(self.sides) == 1 and numbers.ndim == 1 and counted is None
        return (is_positive, numbers) if is_plain else ()

    def statistic(self, units: Units) -> Statistic:
        # A curve's cells are its positive, then its negative weights, with a spare at both ends.
        sides, size = self._numbered, self.worth.sizes.min()
        lengths = np.array([int(side.scores.max()) + 2 for side in sides])
        starts = 2 * (lengths.cumsum() - lengths)
        links, ends, usual = [], [], []
        for side, start, length in zip(sides, starts, lengths, strict=True):
            is_positive, numbers, counted = (x if x is None else x[units.rows] for x in side)
            assert is_positive is not None and numbers is not None
            cells = start + numbers + length * ~is_positive
            links.append(Links.of_rows(units.of_rows, cells, units.amounts, counted))
            ends += [start, start + length - 1, start + length, start + 2 * length - 1]
            kinds = ~is_positive if is_positive.ndim == 1 else None
            usual.append(units.usual_weights(kinds, 2).repeat(2))

        def measure(tables: Array) -> Array:
            parts = np.split(tables, starts[1:], axis=1)
            curves = [DrawnCurves(part.reshape(len(part), 2, -1)) for part in parts]
            return average_curves(self.metric, curves, self.over.how)

        return Statistic(
            Links.joined(*links),
            2 * int(lengths.sum()),
            measure,
            Links(np.arange(len(ends)), np.array(ends), np.concatenate(usual)),
            np.full(len(ends), 0.3 / len(sides)),  # set by simulation
            self.metric.limits,
            remove_bias=not self.metric.counts_pairs,
            # Only the rows near a cut say where it lies.
            widening=small_sample_factor(1.5 * max(size, 2) ** 0.5) if self.metric.cut else 1,
            # Where the negatives weigh much more, precision rests on the few of them near the top.
            is_discrete=self.metric.cut is None and bool(self.sizes.min() < size / 8),
            jumps=self.metric.cut is not None,
        )


def _look_up(curve: _Curve, slopes: Array) -> Array:
    terms = curve.runs.look_up(slopes)
    if curve.side.weights is not None:
        terms *= curve.side.weights.reshape(-1)
    return terms if curve.side.scores.ndim == 1 else terms.reshape(len(curve.side[0]), -1).sum(1)


class _MeanOfCurves:
    """The influence on a mean over classes, which leaves out those whose value is undefined."""

    def __init__(self, sample: CurveSample) -> None:
        self._is_weighted, groups = sample.over.how == "weighted", sample.sampling.groups
        self._groups = 0 if groups is None else groups
        self._terms, self._positives = np.zeros((2, sample.sampling.rows))
        self._weights, self._total = np.zeros((2, sample.sampling.n_groups))

    def add(self, curve: _Curve, values: Array, slopes: Array) -> None:
        starts = curve.runs.starts
        weights, values = (values == values) * 1.0, np.nan_to_num(values)
        if self._is_weighted:  # a positive row also gives its class more say
            is_counted = curve.side.is_positive * weights[self._groups]
            self._positives += is_counted
            self._terms += is_counted * values[self._groups]
            weights *= np.add.reduceat(curve.weights[0], starts[:-1])
        self._terms += _look_up(curve, np.nan_to_num(slopes) * weights.repeat(np.diff(starts)))
        self._weights += weights
        self._total += weights * values

    def terms(self) -> Array:
        centred = self._terms - self._positives * ratio(self._total, self._weights)[self._groups]
        return ratio(centred, self._weights[self._groups])


@dataclass
class TableSample(_SampleOfCurve):
    """The positive class's curve in a table. Its rows are only made if they are needed."""

    table: ScoreTable

    @cached
    def as_rows(self) -> CurveSample:
        numbers = join_runs(self.metric, self.table.runs[0])
        starts = np.flatnonzero(np.diff(numbers, prepend=0))
        weights, squares = (np.add.reduceat(x, starts, axis=1) for x in self.table.runs)
        side, run = weights.nonzero()
        own = squares[side, run] if self.table.squares else None
        sampling = Sampling(len(run), weights[side, run], own)
        return CurveSample(self.metric, self.over, sampling, [Side(side == 0, -run, None)])

    @cached
    def worth(self) -> Worth:
        weights, squares = np.array([self.table.totals()[::-1]]), self.table.squares
        if squares is None:
            return Worth(weights, weights, weights)
        unit, each = weights.max(), zip(self.table.table[1:], squares, strict=True)
        sums = np.array([(own.sum(), fourth_powers(x, own, unit).sum()) for x, own in each])[::-1]
        return Worth(weights / unit, sums[None, :, 0] / unit / unit, sums[None, :, 1])

    def _worth_of_rows(self) -> Worth:
        return self.worth

    def spread(self, least: float = 0) -> Spread | None:
        if self.sizes.min() < least:
            return None
        weights, squares = self.table.runs
        starts = np.array([0, weights.shape[1]])
        found = find_slopes(self.metric, weights, squares, starts, keeps_slopes=False)
        return found and self._spread_of(found.variances)

    def influence(self) -> Influence | None:
        return self.as_rows.influence()

    def units(self) -> Units:
        return self.as_rows.units()

    def statistic(self, units: Units) -> Statistic:
        return self.as_rows.statistic(units)
