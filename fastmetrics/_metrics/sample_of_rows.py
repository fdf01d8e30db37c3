"""The error bars of sums over rows."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from fastmetrics._engine.places import add_by_place, look_up
from fastmetrics._formulas.calibration import BinSums
from fastmetrics._formulas.counts import ratio
from fastmetrics._inputs.caching import cached
from fastmetrics._inputs.columns import Array
from fastmetrics._metrics.entries import Entries
from fastmetrics._metrics.sample import Sample
from fastmetrics._stats.influence import Influence, gradient
from fastmetrics._stats.links import Links
from fastmetrics._stats.resampling import Statistic, Units
from fastmetrics._stats.sampling import Sampling, Worth, effective
from fastmetrics._sums.rows import RowSums


def as_two_points(sums: RowSums, squares: RowSums | None) -> tuple[Array, Array, Sampling]:
    """Each bin as two rows that add as much to a mean and to its variance: (bins, values, rows)."""
    used = np.flatnonzero(sums.cells[:, 0])
    weight, total, _, _ = sums.cells[used].T
    square, first, _, second = (squares or sums).cells[used].T
    centre, lean = total / weight, ratio(first, square) - total / weight
    reach = np.sqrt(np.maximum(ratio(second, square) - centre * (centre + 2 * lean), 0))
    has_two = (reach > 0) & (effective(weight, square) > 1)
    upper = np.where(has_two, np.clip(0.5 + 0.5 * ratio(lean, reach), 0.001, 0.999), 1)
    values = centre + [[1], [-1]] * reach * has_two
    weights = weight * np.array([1 - 0.5 * has_two, 0.5 * has_two])
    kept = weights > 0
    own = None if squares is None else (square * np.array([upper, 1 - upper]))[kept]
    return np.array([used, used])[kept], values[kept], Sampling(kept.sum(), weights[kept], own)


@dataclass
class MeanSample(Sample):
    values: Array  # each row's sum
    cells: Array | None = None  # the number of each row's values, unless that is 1
    # The value of a confident mistake among so many rows, where the limits do not give it.
    worst: Callable[[Any], Any] | None = None

    def _extremes(self, rows: Any) -> tuple[Any, Any]:
        """The values of the best and the worst unseen row: the limits, or else those seen."""
        low, high = self.metric.limits
        high = self.worst(rows) if self.worst else high
        if np.isfinite(low + high).all():
            return low, high
        cells, weights = self.cells, self.sampling.weights
        seen = self.values if cells is None else ratio(self.values, cells)
        seen = seen if weights is None else seen[weights > 0]
        low = low if low > -np.inf else np.fmin.reduce(seen)
        return low, np.where(high < np.inf, high, np.fmax.reduce(seen))

    @cached
    def sizes(self) -> Array:
        if self.cells is None:
            return self.worth.sizes
        return self.sampling.worth(self.cells > 0).sizes[:, 1:]

    def influence(self) -> Influence:
        sampling, cells = self.sampling, self.cells
        rows = np.maximum(sampling.worth(of_rows=True).sizes[:, 0], 1)
        weights = sampling.add_up(cells)
        means = ratio(sampling.add_up(self.values), weights)
        low, high = self._extremes(rows)
        step = 0.35 * (high - low) / rows
        if sampling.groups is None and cells is None:  # which spares two passes
            return Influence(self.values, means.item(), ratio(1.0, weights), step, means.item())
        centres = means if sampling.groups is None else look_up(means[None], None, sampling.groups)
        terms = self.values - (centres if cells is None else centres * cells)
        return Influence(terms, 0, ratio(1.0, weights), step)

    def statistic(self, units: Units) -> Statistic:
        values = self.values[units.rows]
        cells = None if self.cells is None else self.cells[units.rows]
        links = Links.joined(
            Links.of_rows(units.of_rows, np.zeros(len(values), int), units.amounts, cells),
            Links.of_rows(units.of_rows, np.ones(len(values), int), units.amounts, values),
        )
        low, high = self._extremes(units.n_rows)
        amounts = units.usual_weights() * np.array([1, high, 1, low])
        return Statistic(
            links.compact(2),
            2,
            lambda tables: ratio(tables[:, 1], tables[:, 0]),
            Links(np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1]), amounts),
            np.full(2, 0.5),
            self.metric.limits,
        )


@dataclass
class _EntrySample(Sample):
    entries: Entries
    evaluate: Callable[[list[Array]], Array]  # of the sums of each amount
    is_positive: Array | None = None  # where the rarer of two classes limits the precision

    def _measure(self, tables: Array) -> Array:
        return self.evaluate(self.entries.read(tables))

    @cached
    def worth(self) -> Worth:
        return self.sampling.worth(self.is_positive)

    def influence(self) -> Influence | None:
        (bins, n_bins, amounts), sampling = self.entries, self.sampling
        if bins.ndim > 1 or sampling.n_groups * n_bins > sampling.rows:
            return self._influence_by_cells(self.entries, partial(gradient, self._measure))
        shape, groups = (sampling.n_groups, n_bins), sampling.groups
        tables = np.hstack(
            [add_by_place(shape, groups, bins, x, sampling.weights) for x in amounts]
        )
        terms = np.zeros(sampling.rows)
        for slopes, amount in zip(
            self.entries.read(gradient(self._measure, tables)), amounts, strict=True
        ):
            part = look_up(slopes, groups, bins)
            terms += np.multiply(part, amount, out=part)
        return Influence(terms, value=None if sampling.grouping else self._measure(tables).item())

    def _statistic(self, units: Units, place: int, *amounts: Any) -> Statistic:
        """Two unseen rows add these amounts to a bin."""
        entries = self.entries
        unseen = Entries(np.full(2, place), entries.n_bins, tuple(map(np.array, amounts)))
        return Statistic(
            entries.links(units.rows, units.of_rows, units.amounts).compact(entries.n_cells),
            entries.n_cells,
            self._measure,
            unseen.links(slice(None), np.arange(2), units.usual_weights().repeat(2)),
            np.full(2, 0.5),
            self.metric.limits,
        )


class ClassLossSample(_EntrySample):
    def statistic(self, units: Units) -> Statistic:
        # The unseen rows are a confident mistake and a confident hit, of the commonest class.
        place = int(np.bincount(self.entries.bins[units.rows].ravel()).argmax())
        return self._statistic(units, place, [1, 1], [math.log1p(units.n_rows), 0])


class CalibrationSample(_EntrySample):
    """The amounts are those of `BinSums`."""

    def influence(self) -> Influence | None:
        return None if self.metric.is_distance else super().influence()  # it has a corner at 0

    def patterns(self) -> tuple[Array, ...]:
        bins, _, (_, _, hits) = self.entries
        return (bins, hits) if self.metric.is_distance and bins.ndim == 1 else ()

    def statistic(self, units: Units) -> Statistic:
        bins, n_bins, (counted, _, hits) = self.entries
        weights = self.sampling.weights
        weights = weights if weights is None else weights.repeat(bins[0].size)
        each = (x.reshape(-1) for x in self.entries.amounts)
        sample = BinSums(
            *(add_by_place((1, n_bins), None, bins.reshape(-1), x, weights) for x in each)
        )
        if self.patterns():  # as in a table, each row has the mean probability of its bin
            means = np.nan_to_num(ratio(sample.probability, sample.weight))[0]
            self.entries = Entries(bins, n_bins, (counted, means[bins], hits))
        gaps = np.nan_to_num(ratio(sample.hits - sample.probability, sample.weight))

        def noise(tables: Array) -> Array:
            weight, probability, hits = self.entries.read(tables)
            return self.evaluate([weight, probability, hits - gaps * weight])

        # The unseen rows are certain, once wrongly and once rightly.
        found = self._statistic(units, n_bins - 1, [1, 1], [1, 1], [0, 1])
        return found._replace(noise=noise) if self.metric.is_distance else found
