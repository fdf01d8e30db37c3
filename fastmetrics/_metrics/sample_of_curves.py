"""The error bars of the metrics of curves."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from fastmetrics._engine import dispatch
from fastmetrics._engine.places import add_by_place, look_up
from fastmetrics._engine.sorting import number_runs
from fastmetrics._formulas.counts import ratio
from fastmetrics._formulas.curves import counts_of_tables
from fastmetrics._inputs.columns import Array
from fastmetrics._metrics.runs import Runs, around
from fastmetrics._metrics.sample import Sample, harmonic_mean
from fastmetrics._metrics.sweeps import DrawnCurves, average_curves
from fastmetrics._predictions.sides import Side
from fastmetrics._stats.influence import LARGE, Influence, Spread
from fastmetrics._stats.links import Links
from fastmetrics._stats.resampling import Statistic, Units, small_sample_factor
from fastmetrics._stats.sampling import Sampling, Worth, effective, fourth_powers
from fastmetrics._sums.score_table import ScoreTable

_FEW_RUNS = 400  # up to here, each is resampled alone


class Slopes(NamedTuple):
    """Says that a metric is `scale` times average precision or the ROC area, plus a constant."""

    of_precision: bool = False
    max_fpr: float = 1.0
    scale: float = 1.0


class _Curve(NamedTuple):
    side: Side
    runs: Runs
    weights: Array  # as ([positive, negative], runs)
    squares: Array


def _sizes_for_precision(sample: Sample, of_rows: Worth) -> Array:
    """A precision sets the classes against each other, so a heavy negative is worth many positives.

    Average precision rests most on the few rows at the top.
    """
    slopes = sample.metric.slopes
    share = 0.5 if slopes and slopes.of_precision else 1
    return np.hstack([sample.worth.sizes, share * of_rows.sizes_across])


def _per_cell(values: Array, side: Side) -> Array:
    """From a value per row to one for each of a side's scores."""
    return values if side.scores.ndim == 1 else values.repeat(side.scores.shape[1])


@dataclass
class CurveSample(Sample):
    sides: list[Side]  # whose weights are only the mask of the cells that count
    name: str = "y_score"

    @property
    def needs_both_classes(self) -> bool:
        return self.over.how == "binary"

    def _tabulate(self, side: Side) -> _Curve:
        sampling, (is_positive, scores, counted) = self.sampling, side.flat()
        groups = sizes = None
        if sampling.grouping is not None and sampling.groups is not None:
            groups = _per_cell(sampling.groups, side)
            sizes = sampling.grouping.sizes * side.scores[0].size
        runs = Runs.of(is_positive, scores, self.name, groups, sizes)

        def add_up(values: Array | None) -> Array:
            if values is None:
                return runs.add_up(counted)
            values = _per_cell(values, side)
            return runs.add_up(values if counted is None else values * counted)

        weights = add_up(sampling.weights)
        squares = weights if sampling.squares is None else add_up(sampling.squares)
        return _Curve(side, runs, weights, squares)

    @cached_property
    def first(self) -> _Curve:
        return self._tabulate(self.sides[0])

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

    @cached_property
    def worth(self) -> Worth:
        return self._find_worth(of_rows=False)

    @cached_property
    def sizes(self) -> Array:
        if self.over.how != "binary" or self.metric.counts_pairs:
            return self.worth.sizes
        return _sizes_for_precision(self, self._find_worth(of_rows=True))

    def class_size(self) -> Array | None:
        if self.over.how == "binary":
            return None
        masks = (x.reshape(len(x), -1).max(axis=1) for x, _, _ in self.sides)
        each = [self.sampling.worth(mask, of_rows=True).sizes[:, 1] for mask in masks]
        return harmonic_mean(np.column_stack(each))

    def influence(self) -> Influence | None:
        if not (self.metric.slopes or (self.metric.cut and self.sampling.grouping is None)):
            return None
        terms, mean, tables = [], _MeanOfCurves(self), []
        for curve in self._curves():
            found = self._slopes(curve)
            if found is None:
                return None
            tables.append(DrawnCurves(curve.weights[None]))
            if len(self.sides) == 1:
                terms = [_look_up(curve, found[1])]
            else:
                mean.add(curve, *found)
        value = None
        if self.sampling.grouping is None:
            value = average_curves(self.metric, tables, self.over.how).item()
        return Influence(terms[0] if terms else mean.terms(), value=value)

    def _slopes(self, curve: _Curve) -> tuple[Array, Array] | None:
        """Each group's value up to a constant, and the slopes at each of the runs."""
        if (kind := self.metric.slopes) is None:
            return self._slopes_at_cut(curve)
        slopes, starts = np.empty(curve.weights.shape), curve.runs.starts
        found = dispatch.kernels.curve_slopes(
            (*curve.weights,), (*curve.squares,), starts, *kind, slopes
        )
        return found[:, 0], slopes

    def _find_cut(self, weights: Array) -> int:
        assert self.metric.cut
        return int(self.metric.cut(counts_of_tables(weights)))

    def _slopes_at_cut(self, curve: _Curve) -> tuple[Array, Array] | None:
        """A metric at a cut moves in steps, so its slopes are taken over two standard errors.

        Only the weight of each class on each side of the cut matters to it.
        """
        cut, size = self._find_cut(curve.weights), curve.weights.shape[1]
        starts = around(cut, size, 1.02)
        weights, squares = (np.add.reduceat(x, starts, axis=1) for x in curve[2:])
        parts = np.zeros((2, 2, *weights.shape))  # by the class, and by the side of the cut
        parts[0, :, 0] = parts[1, :, 1] = starts < cut, starts >= cut
        parts = parts.reshape(4, *weights.shape)
        totals, variances = ((parts * x).sum(axis=(1, 2)) for x in (weights, squares))
        rows = effective(totals, variances)
        if rows.min() < LARGE:
            return None
        moves = parts * (2 / np.sqrt(rows))[:, None, None]
        moved = weights * np.concatenate([1 + moves, 1 - moves, np.ones_like(moves[:1])])
        values = self.metric.formula(DrawnCurves(moved))
        up, down, value = values[:4], values[4:8], values[8:]
        errors = (up - down) / 4
        if not abs(up + down - 2 * value).max() <= 1.5 * np.hypot.reduce(errors):
            return None  # a heavy tie is within reach
        return value, (errors / np.sqrt(variances)).reshape(2, 2).repeat([cut, size - cut], axis=1)

    def _join_runs(self, curve: _Curve) -> Array:
        """Number the rows from 1, sharing a number where their order changes little or nothing."""
        has_positive, has_negative = curve.weights > 0
        used = np.flatnonzero(has_positive | has_negative)
        is_first = np.zeros(len(has_positive), bool)
        if self.metric.cut and len(used) > _FEW_RUNS:
            is_first[used[around(self._find_cut(curve.weights[:, used]), len(used), 1.1)]] = True
        else:
            joins = ~has_positive[used[1:]] & ~has_positive[used[:-1]]
            if self.metric.counts_pairs:  # precision, on the other hand, rises along positives
                joins |= ~has_negative[used[1:]] & ~has_negative[used[:-1]]
            is_first[used] = np.append(True, ~joins)
        numbers = np.maximum(is_first.cumsum(), 1).take(curve.runs.of_rows)
        return np.asarray(numbers.reshape(curve.side.scores.shape))

    @cached_property
    def _numbered(self) -> list[Side]:
        """An average leaves out the classes without rows."""
        curves = (c for c in self._curves() if len(self.sides) == 1 or c.weights[0].any())
        return [curve.side._replace(scores=self._join_runs(curve)) for curve in curves]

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
            jumps=self.metric.cut is not None,
        )


def _look_up(curve: _Curve, slopes: Array) -> Array:
    terms = look_up(slopes, curve.runs.is_negative, curve.runs.of_rows)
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
class TableSample(Sample):
    """The positive class's curve in a table. Its rows are only made if they are needed."""

    table: ScoreTable

    @property
    def needs_both_classes(self) -> bool:
        return True

    @cached_property
    def as_rows(self) -> CurveSample:
        runs = number_runs(self.table.table.positive)
        size = int(runs[-1]) + 1
        weights = np.vstack([add_by_place((1, size), None, runs, x) for x in self.table.table[1:]])
        side, run = weights.nonzero()
        squares = None
        if own := self.table.bins.squares:
            squares = np.vstack([add_by_place((1, size), None, runs, x) for x in own])[side, run]
        sampling = Sampling(len(run), weights[side, run], squares)
        return CurveSample(self.metric, self.over, sampling, [Side(side == 0, -run, None)])

    @cached_property
    def worth(self) -> Worth:
        weights, bins = np.array([self.table.summary()[:1:-1]]), self.table.bins
        if bins.squares is None:
            return Worth(weights, weights, weights)
        unit, each = weights.max(), zip(bins.table[1:], bins.squares, strict=True)
        sums = np.array([(own.sum(), fourth_powers(x, own, unit).sum()) for x, own in each])[::-1]
        return Worth(weights / unit, sums[None, :, 0] / unit / unit, sums[None, :, 1])

    @cached_property
    def sizes(self) -> Array:
        sizes = self.worth.sizes
        return sizes if self.metric.counts_pairs else _sizes_for_precision(self, self.worth)

    def spread(self, least: float = 0) -> Spread | None:
        if self.sizes.min() < least:
            return None
        if (kind := self.metric.slopes) is None:
            return self.as_rows.spread(least)
        weights, squares = self.table.table[1:], self.table.bins.variances
        starts = np.array([0, len(weights[0])])
        variance = dispatch.kernels.curve_slopes(weights, squares, starts, *kind, None)[:, 1]
        return Spread(variance, self.sizes, None, self.worth.evenness)

    def influence(self) -> Influence | None:
        return self.as_rows.influence()

    def units(self) -> Units:
        return self.as_rows.units()

    def statistic(self, units: Units) -> Statistic:
        return self.as_rows.statistic(units)
