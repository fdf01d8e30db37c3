"""Metrics of probabilities in bins, beside whether they came true. Formulas take `BinSums`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from fastmetrics._engine.binning import edges_of_table, equal_mass_edges, sum_bins
from fastmetrics._engine.scanning import Reads
from fastmetrics._formulas.calibration import BinSums, even_edges
from fastmetrics._formulas.counts import ratio
from fastmetrics._inputs.columns import Array
from fastmetrics._metrics.entries import Entries
from fastmetrics._metrics.of_rows import Histogram, counted_cells
from fastmetrics._metrics.sample import Sample
from fastmetrics._metrics.sample_of_rows import CalibrationSample
from fastmetrics._metrics.source import GroupView, Held
from fastmetrics._predictions.averaging import Averaging
from fastmetrics._predictions.predictions import Predictions
from fastmetrics._predictions.sides import Side
from fastmetrics._predictions.task import Form, Task
from fastmetrics._stats.grouping import Grouping
from fastmetrics._stats.sampling import Sampling
from fastmetrics._sums.base import Stored
from fastmetrics._sums.rows import RowSums
from fastmetrics._sums.score_table import sort_side
from fastmetrics._sums.scores import ScoreSums

if TYPE_CHECKING:
    from fastmetrics._metrics.metric import Metric


@dataclass(frozen=True)
class Reliability(Histogram[BinSums]):
    """Bins of equal width."""

    n_bins: int

    @property
    def edges(self) -> Array:
        return even_edges(self.n_bins)

    def confidences(self, rows: Predictions) -> tuple[Array, Array]:
        return rows.confidences()

    def fill(self, rows: Predictions, at_once: bool) -> Any:
        return RowSums(sum_bins(*rows.flat(*self.confidences(rows)), self.edges))

    def view(self, sums: Any, task: Task) -> BinSums:
        return BinSums(*sums.cells.T[:3])

    def _find_bins(
        self, probabilities: Array, rows: Predictions, grouping: Grouping | None
    ) -> Array:
        # A product is nearly right, and far quicker than a search.
        bins = np.minimum(
            (probabilities * np.float64(self.n_bins)).astype(np.int32), self.n_bins - 1
        )
        bins -= probabilities <= np.append(-np.inf, self.edges).take(bins)
        bins += probabilities > np.append(self.edges, np.inf).take(bins)
        return np.asarray(bins)

    def _entries(self, rows: Predictions, grouping: Grouping | None = None) -> Entries:
        (probabilities, hits), counted = self.confidences(rows), counted_cells(rows)
        bins = self._find_bins(probabilities, rows, grouping)
        return Entries(bins, self.n_bins, (counted, probabilities * counted, hits * counted))

    def view_groups(
        self, rows: Predictions, grouping: Grouping, by_class: bool
    ) -> Iterator[GroupView[BinSums]]:
        for groups, sums in self._entries(rows, grouping).per_group(grouping, rows.weights):
            yield GroupView(groups, BinSums(*sums))

    def sample(
        self, metric: "Metric", rows: Predictions, over: Averaging, sampling: Sampling
    ) -> Sample:
        return self._sample(metric, over, sampling, self._entries(rows, sampling.grouping))

    def _view_squares(self, held: Held[Any, BinSums]) -> BinSums | None:
        return None if held.squares is None else self.view(held.squares, held.task)

    def sample_sums(self, metric: "Metric", held: Held[Any, BinSums], over: Averaging) -> Sample:
        # Each bin becomes its misses and its hits, all with the bin's mean probability.
        view, squares = held.view, self._view_squares(held)
        weights, variances = (
            np.array([x.weight - x.hits, x.hits]) for x in (view, squares or view)
        )
        hits, bins = (weights > 0).nonzero()
        amounts = np.ones(len(bins)), ratio(view.probability, view.weight)[bins], hits
        own = squares and np.maximum(variances[hits, bins], 1e-280)
        sampling = Sampling(len(bins), weights[hits, bins], own)
        return self._sample(metric, over, sampling, Entries(bins, self.n_bins, amounts))

    def _sample(
        self, metric: "Metric", over: Averaging, sampling: Sampling, entries: Entries
    ) -> Sample:
        hits = entries.amounts[2]
        is_hit = None if metric.is_distance or hits.ndim > 1 else hits > 0
        return CalibrationSample(
            metric, over, sampling, entries, lambda sums: metric.formula(BinSums(*sums)), is_hit
        )


@dataclass(frozen=True)
class PositiveReliability(Reliability):
    """Of two columns, the positive class's probability and not the best one."""

    @property
    def reads(self) -> Reads:
        return Reads.MATRIX

    def confidences(self, rows: Predictions) -> tuple[Array, Array]:
        if rows.form.multilabel or rows.form.has_one_score:
            return rows.confidences()
        place = rows.classes.averaging("binary").place
        return rows.probabilities[:, place], rows.codes == place

    def refusal(self, task: Task, form: Form) -> str | None:
        if form.columns > 2 and not form.multilabel:
            return "two classes; pass one class's scores, and whether each row is of it"
        return super().refusal(task, form)


@dataclass(frozen=True)
class EqualMass(Reliability):
    """Bins of equal mass. Their edges move with every row, so a table keeps each probability."""

    keeps_squares = True

    def refusal(self, task: Task, form: Form) -> str | None:
        return "every probability, so no max_bins" if task.max_bins else super().refusal(task, form)

    def fill(self, rows: Predictions, at_once: bool) -> Any:
        probabilities, hits, weights = rows.flat(*self.confidences(rows))
        table = sort_side(Side(np.ascontiguousarray(hits), probabilities, weights), rows.is_sampled)
        return ScoreSums(
            None, rows.weights is not None, False, ([table],), waiting=len(table.highs)
        )

    def load(self, stored: Stored, task: Task, form: Form) -> Any:
        return ScoreSums.load(stored, 1, None)

    def view(self, sums: Any, task: Task) -> BinSums:
        return self._add_up(sums, *sums.tables()[0].table[1:])

    def _view_squares(self, held: Held[Any, BinSums]) -> BinSums | None:
        squares = held.sums.tables()[0].bins.squares
        return squares and self._add_up(held.sums, *squares)

    def _add_up(self, sums: ScoreSums, hits: Array, misses: Array) -> BinSums:
        table = sums.tables()[0].table
        if not len(scores := table.thresholds):
            return BinSums(*np.zeros((3, self.n_bins)))
        bins = edges_of_table(table, self.n_bins, sums.is_weighted).searchsorted(scores)
        columns = hits + misses, (hits + misses) * scores.astype(np.float64), hits
        return BinSums(*(np.bincount(bins, column, self.n_bins) for column in columns))

    def _find_bins(
        self, probabilities: Array, rows: Predictions, grouping: Grouping | None
    ) -> Array:
        weights, bins = rows.weights_of(probabilities), np.zeros(probabilities.shape, np.int64)
        parts = [np.arange(rows.size)]
        if grouping is not None:
            parts = np.split(grouping.order(parts[0]), grouping.starts[1:-1])
        for part in parts:
            own = None if weights is None else weights[part].ravel()
            if own is None or own.any():
                edges = equal_mass_edges(probabilities[part].ravel(), own, self.n_bins)
                bins[part] = edges.searchsorted(probabilities[part])
        return bins


def reliability(n_bins: int = 15, strategy: str = "uniform") -> Reliability:
    if strategy == "uniform":
        return Reliability(f"calibration_{n_bins}", n_bins)
    return EqualMass("confidences", n_bins)
