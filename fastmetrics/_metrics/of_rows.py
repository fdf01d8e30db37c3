"""Metrics of sums over rows: means of a value per row, and calibration."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from fastmetrics._engine.binning import sum_bins
from fastmetrics._formulas.calibration import BinSums, even_edges
from fastmetrics._formulas.counts import ratio
from fastmetrics._inputs.columns import Array
from fastmetrics._metrics.source import GroupView, Sample, Source, View
from fastmetrics._predictions.averaging import Averaging
from fastmetrics._predictions.predictions import Predictions
from fastmetrics._predictions.task import Form, Task
from fastmetrics._stats.grouping import Grouping
from fastmetrics._stats.intervals import no_interval
from fastmetrics._stats.links import Links
from fastmetrics._stats.resampling import Statistic, Units
from fastmetrics._sums.base import Stored
from fastmetrics._sums.rows import RowSums

if TYPE_CHECKING:
    from fastmetrics._metrics.metric import Metric

# A table keeps values as a histogram with each bin's mean and variance, so they can be resampled.
_VALUE_EDGES = 2.0 ** np.arange(-10, 5)


class Totals(NamedTuple):
    weight: Any
    value: Any  # the weighted sum


class Confidences(NamedTuple):
    probabilities: Array
    hits: Array
    counted: Array


def mean(totals: Totals) -> Array:
    return ratio(totals.value, totals.weight)


@dataclass(frozen=True)
class Histogram(Source[RowSums, View]):
    """Per bin of a value x, the weighted sums of 1, x, another value z, and x times z."""

    key: str
    tables = "a Report"

    @property
    def edges(self) -> Array:
        return _VALUE_EDGES

    def refusal(self, task: Task, form: Form) -> str | None:
        if not form.columns:
            return "scores, but there is no y_score"
        return 'probabilities or logits, not score_type="raw"' if task.score_type == "raw" else None

    def _bin(self, rows: Predictions, x: Array, z: Array) -> RowSums:
        return RowSums(sum_bins(*rows.flat(x, z), self.edges))

    def load(self, stored: Stored, task: Task, form: Form) -> RowSums:
        return RowSums.load(stored, len(self.edges) + 1, 4)

    def check_interval(self, metric: "Metric", view: View, over: Averaging) -> None:
        if over.classes.multilabel:
            cause = "labels of one row vary together, and the report has lost the rows"
            raise no_interval(metric.name, cause, "Pass the rows to fastmetrics.compare.")
        if np.sum(view[0]) < 2:  # type: ignore[index]
            raise no_interval(metric.name, "it needs at least 2 rows")


@dataclass(frozen=True)
class RowValues(Histogram[Totals]):
    """A value per row, or in a multilabel task per cell. The formula takes their `Totals`."""

    values: Callable[[Predictions], Array]
    # The value of a confident mistake among so many rows, where the limits do not give it.
    worst: Callable[[float], float] | None = None
    takes_raw_scores: bool = False

    def refusal(self, task: Task, form: Form) -> str | None:
        return None if form.columns and self.takes_raw_scores else super().refusal(task, form)

    def fill(self, rows: Predictions, at_once: bool) -> RowSums:
        values = self.values(rows)
        return self._bin(rows, values, values)

    def view(self, sums: RowSums, task: Task) -> Totals:
        return Totals(sums.cells[:, 0].sum(), sums.cells[:, 1].sum())

    def view_rows(self, rows: Predictions) -> Totals:
        values = self.values(rows)
        if (weights := rows.weights_of(values)) is None:
            return Totals(np.float64(values.size), values.sum())
        return Totals(weights.sum(dtype=np.float64), (values * weights).sum())

    def _per_row(self, rows: Predictions) -> tuple[Array, Array | None]:
        """Each row's sum, and the number of its cells if it has several."""
        values, ignored = self.values(rows), rows.ignored_cells
        if values.ndim == 1:
            return values, None
        counted = np.ones(values.shape, bool) if ignored is None else ~ignored
        return values.sum(axis=1, where=counted), counted.sum(axis=1, dtype=np.float64)

    def view_groups(
        self, rows: Predictions, grouping: Grouping, by_class: bool
    ) -> Iterator[GroupView[Totals]]:
        (values, cells), weights = self._per_row(rows), rows.weights
        if cells is not None:
            sizes = grouping.sum(cells, weights)
        else:
            sizes = grouping.sizes if weights is None else grouping.sum(weights)
        yield GroupView(slice(None), Totals(sizes, grouping.sum(values, weights)))

    def sample(self, metric: "Metric", rows: Predictions, over: Averaging) -> Sample:
        return Sample(partial(self._statistic, metric, *self._per_row(rows)))

    def resample_sums(
        self, metric: "Metric", sums: RowSums, view: Totals, over: Averaging
    ) -> tuple[Statistic, Units]:
        # Each bin becomes two groups of equal rows with the bin's mean and variance.
        rows, total, _, squares = sums.cells[sums.cells[:, 0] > 0].T
        centre = total / rows
        spread = np.sqrt(np.maximum(squares / rows - centre * centre, 0))
        sizes = np.array([np.ceil(rows / 2), np.floor(rows / 2)])
        values = centre + [[-1], [1]] * spread * np.sqrt(ratio(sizes[::-1], sizes))
        units = Units.of_sizes(sizes[sizes > 0])
        return self._statistic(metric, values[sizes > 0], None, units), units

    def _statistic(
        self, metric: "Metric", values: Array, cells: Array | None, units: Units
    ) -> Statistic:
        values, cells = values[units.rows], None if cells is None else cells[units.rows]
        links = Links.joined(
            Links.of_rows(units.of_rows, np.zeros(len(values), int), units.amounts, cells),
            Links.of_rows(units.of_rows, np.ones(len(values), int), units.amounts, values),
        )
        # The unseen rows have the least and the greatest value: the limits, or else those seen.
        seen = values if cells is None else values / cells
        ends = np.where(np.isfinite(metric.limits), metric.limits, [seen.min(), seen.max()])
        if self.worst:
            ends[1] = self.worst(max(float(units.sizes.sum()), len(values)))
        return Statistic(
            links.compact(2),
            2,
            lambda tables: metric.formula(Totals(*tables.T)),
            Links(
                np.array([0, 0, 1, 1]), np.array([0, 1, 0, 1]), np.array([1, ends[1], 1, ends[0]])
            ),
            np.full(2, 0.5),
            metric.limits,
        )


@dataclass(frozen=True)
class Reliability(Histogram[BinSums]):
    """Probabilities in bins of equal width, beside whether they came true."""

    n_bins: int

    @property
    def edges(self) -> Array:
        return even_edges(self.n_bins)

    def fill(self, rows: Predictions, at_once: bool) -> RowSums:
        return self._bin(rows, *rows.confidences())

    def view(self, sums: RowSums, task: Task) -> BinSums:
        return BinSums(*sums.cells.T[:3])

    def _links(
        self, confidences: Confidences, rows: Array | slice, units: Array, weights: Array | None
    ) -> Links:
        probabilities, hits, counted = (column[rows] for column in confidences)
        bins = self.edges.searchsorted(probabilities)
        factors = counted, probabilities * counted, hits * counted
        return Links.joined(
            *(Links.of_rows(units, bins + i * self.n_bins, weights, factors[i]) for i in range(3))
        )

    def _read(self, tables: Array) -> BinSums:
        return BinSums(*np.split(tables, 3, axis=-1))

    def _confidences(self, rows: Predictions) -> Confidences:
        probabilities, hits = rows.confidences()
        ignored = rows.ignored_cells
        counted = np.ones(hits.shape, bool) if ignored is None else ~ignored
        return Confidences(probabilities, hits, counted)

    def view_groups(
        self, rows: Predictions, grouping: Grouping, by_class: bool
    ) -> Iterator[GroupView[BinSums]]:
        confidences = self._confidences(rows)
        for block in grouping.blocks(3 * self.n_bins):
            weights = None if rows.weights is None else rows.weights[block.rows]
            links = self._links(confidences, block.rows, block.groups, weights)
            yield GroupView(block.chosen, self._read(block.add_up(links, 3 * self.n_bins)))

    def sample(self, metric: "Metric", rows: Predictions, over: Averaging) -> Sample:
        return Sample(partial(self._statistic, metric, self._confidences(rows)))

    def resample_sums(
        self, metric: "Metric", sums: RowSums, view: BinSums, over: Averaging
    ) -> tuple[Statistic, Units]:
        # Each bin becomes its hits and its misses, all with the bin's mean probability.
        sizes = np.array([view.weight - view.hits, view.hits])
        hits, bins = sizes.nonzero()
        edges = np.concatenate([[-1], self.edges, [1]])
        inside = np.nextafter(edges[bins], 1), edges[bins + 1]  # rounding must not change the bin
        probabilities = np.clip(ratio(view.probability, view.weight)[bins], *inside)
        units = Units.of_sizes(sizes[hits, bins])
        return self._statistic(metric, Confidences(probabilities, hits, hits >= 0), units), units

    def _statistic(self, metric: "Metric", confidences: Confidences, units: Units) -> Statistic:
        cells = 3 * self.n_bins
        links = self._links(confidences, units.rows, units.of_rows, units.amounts).compact(cells)
        sample = self._read(links.add(units.sizes[None], np.zeros((1, cells))))
        gaps = np.nan_to_num(ratio(sample.hits - sample.probability, sample.weight))

        def noise(tables: Array) -> Array:
            drawn = self._read(tables)
            return metric.formula(drawn._replace(hits=drawn.hits - gaps * drawn.weight))

        certain = Confidences(np.ones(2), np.array([0, 1]), np.ones(2))  # wrongly, and rightly
        return Statistic(
            links,
            cells,
            lambda tables: metric.formula(self._read(tables)),
            self._links(certain, slice(None), np.arange(2), None),
            np.full(2, 0.5),
            metric.limits,
            noise=noise,
        )


def reliability(n_bins: int = 15) -> Reliability:
    return Reliability(f"calibration_{n_bins}", n_bins)
