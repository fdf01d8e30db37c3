"""Metrics of sums over rows, such as the mean of a value per row."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from fastmetrics._engine.binning import sum_bins
from fastmetrics._engine.scanning import Reads
from fastmetrics._formulas.chance import chance_log_loss
from fastmetrics._formulas.counts import over_classes, ratio
from fastmetrics._inputs.columns import Array
from fastmetrics._metrics.entries import Entries, Totals
from fastmetrics._metrics.sample import Sample
from fastmetrics._metrics.sample_of_rows import ClassLossSample, MeanSample, as_two_points
from fastmetrics._metrics.source import GroupView, Held, Source, View
from fastmetrics._predictions.averaging import Averaging
from fastmetrics._predictions.predictions import Predictions
from fastmetrics._predictions.task import Form, Task
from fastmetrics._stats.grouping import Grouping
from fastmetrics._stats.intervals import no_interval
from fastmetrics._stats.sampling import Sampling
from fastmetrics._sums.base import Stored
from fastmetrics._sums.rows import ClassSums, RowSums

if TYPE_CHECKING:
    from fastmetrics._metrics.metric import Metric

# A table keeps values as a histogram with each bin's mean and variance, so they can be resampled.
_VALUE_EDGES = 2.0 ** np.arange(-10, 5)


def counted_cells(rows: Predictions) -> Array:
    return np.ones(rows.truth[0].shape, bool) if rows.ignored_cells is None else ~rows.ignored_cells


def normalized_entropy(totals: Totals) -> Array:
    weights = over_classes(totals.weight)
    chance = chance_log_loss(np.nan_to_num(ratio(totals.weight, weights[..., None])))
    return ratio(totals.value.sum(axis=(-2, -1)), over_classes(weights * chance))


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

    @property
    def reads(self) -> Reads:
        return Reads.SOFTMAX

    def refusal(self, task: Task, form: Form) -> str | None:
        if not form.columns:
            return "scores, but there is no y_score"
        return 'probabilities or logits, not score_type="raw"' if task.score_type == "raw" else None

    def load(self, stored: Stored, task: Task, form: Form) -> RowSums:
        return RowSums.load(stored, len(self.edges) + 1, 4)

    def check_interval(self, metric: "Metric", view: View, over: Averaging) -> None:
        if over.classes.multilabel and not (self.keeps_rows_whole or self.keeps_images_whole):
            cause = "labels of one row vary together, and a report keeps only their sums"
            raise no_interval(metric.name, cause, "Pass the rows to fastmetrics.compare.")


@dataclass(frozen=True)
class RowValues(Histogram[Totals]):
    """A value per row, or in a multilabel task per cell. The formula takes their `Totals`."""

    values: Callable[[Predictions], Array]
    worst: Callable[[Any], Any] | None = None  # as in MeanSample
    takes_raw_scores: bool = False
    needs: Reads = Reads.MATRIX

    @property
    def reads(self) -> Reads:
        return self.needs

    def refusal(self, task: Task, form: Form) -> str | None:
        return None if form.columns and self.takes_raw_scores else super().refusal(task, form)

    def _weighed(self, rows: Predictions) -> tuple[Array, Array | None]:
        """The values and their weights. An undefined value has none."""
        values = self.values(rows)
        weights = rows.weights_of(values)
        if not self.keeps_rows_whole:  # only a query can be undefined
            return values, weights
        return np.nan_to_num(values), (values == values) * (1.0 if weights is None else weights)

    def fill(self, rows: Predictions, at_once: bool) -> RowSums:
        values, weights = self._weighed(rows)
        values, weights = values.reshape(-1), None if weights is None else weights.reshape(-1)
        return RowSums(sum_bins(values, values, weights, self.edges))

    def view(self, sums: RowSums, task: Task) -> Totals:
        return Totals(sums.cells[:, 0].sum(), sums.cells[:, 1].sum())

    def view_rows(self, rows: Predictions) -> Totals:
        values, weights = self._weighed(rows)
        if weights is None:
            return Totals(np.float64(values.size), values.sum())
        return Totals(weights.sum(dtype=np.float64), (values * weights).sum())

    def _per_row(self, rows: Predictions) -> tuple[Array, Array | None]:
        """Each row's sum, and the number of its values unless that is 1."""
        values = self.values(rows)
        if self.keeps_rows_whole:
            return np.nan_to_num(values), (values == values) * 1.0
        if values.ndim == 1:
            return values, None
        counted = counted_cells(rows)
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

    def sample(
        self, metric: "Metric", rows: Predictions, over: Averaging, sampling: Sampling
    ) -> Sample:
        return MeanSample(metric, over, sampling, *self._per_row(rows), self.worst)

    def sample_sums(self, metric: "Metric", held: Held[RowSums, Totals], over: Averaging) -> Sample:
        _, values, sampling = as_two_points(held.sums, held.squares)
        return MeanSample(metric, over, sampling, values, None, self.worst)


@dataclass(frozen=True)
class ClassLosses(Histogram[Totals]):
    """Log loss by the true class. The formula takes `Totals` of shape (..., tasks, classes).

    Each label of a multilabel task is a binary task of its own.
    """

    def _entries(self, rows: Predictions) -> Entries:
        counted, cells = counted_cells(rows), rows.codes.astype(np.int64)
        cells = cells + 2 * np.arange(rows.form.columns) if rows.form.multilabel else cells
        return Entries(cells, self._size(rows.form), (counted, rows.log_losses() * counted))

    def _size(self, form: Form) -> int:
        return 2 * form.columns if form.multilabel or form.has_one_score else form.columns

    def _totals(self, sums: Sequence[Array], multilabel: bool) -> Totals:
        shape = (-1, 2) if multilabel else (1, -1)
        return Totals(*(part.reshape(*part.shape[:-1], *shape) for part in sums))

    def fill(self, rows: Predictions, at_once: bool) -> RowSums:
        cells, size, (counted, losses) = self._entries(rows)
        weights = rows.weights_of(losses)
        weights = counted if weights is None else weights
        columns = weights, weights * losses, weights * losses**2
        sums = [np.bincount(cells.ravel(), column.ravel(), size) for column in columns]
        return ClassSums(np.column_stack([sums[0], sums[1], sums[1], sums[2]]))

    def load(self, stored: Stored, task: Task, form: Form) -> RowSums:
        return ClassSums.load(stored, self._size(form), 4)

    def view(self, sums: RowSums, task: Task) -> Totals:
        return Totals(*sums.cells.T[:2])

    def evaluate(self, metric: "Metric", view: Totals, over: Averaging) -> Array:
        return metric.formula(self._totals(view, over.classes.multilabel))

    def view_groups(
        self, rows: Predictions, grouping: Grouping, by_class: bool
    ) -> Iterator[GroupView[Totals]]:
        for groups, sums in self._entries(rows).per_group(grouping, rows.weights):
            yield GroupView(groups, Totals(*sums))

    def sample(
        self, metric: "Metric", rows: Predictions, over: Averaging, sampling: Sampling
    ) -> Sample:
        return self._sample(metric, over, sampling, self._entries(rows))

    def sample_sums(self, metric: "Metric", held: Held[RowSums, Totals], over: Averaging) -> Sample:
        classes, losses, sampling = as_two_points(held.sums, held.squares)
        entries = Entries(classes, len(held.sums.cells), (np.ones(len(losses)), losses))
        return self._sample(metric, over, sampling, entries)

    def _sample(
        self, metric: "Metric", over: Averaging, sampling: Sampling, entries: Entries
    ) -> Sample:
        def evaluate(sums: list[Array]) -> Array:
            return self.evaluate(metric, Totals(*sums), over)

        is_positive = entries.bins == 1 if entries.n_bins == 2 and entries.bins.ndim == 1 else None
        return ClassLossSample(metric, over, sampling, entries, evaluate, is_positive)
