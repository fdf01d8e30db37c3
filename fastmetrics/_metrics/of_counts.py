"""Metrics of confusion counts. Their formulas take `Counts`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from fastmetrics._engine.scanning import Reads
from fastmetrics._formulas.counts import Counts, mean_of_defined, over_classes
from fastmetrics._inputs.columns import Array, dense
from fastmetrics._inputs.ignoring import per_row
from fastmetrics._metrics.decisions import Decisions
from fastmetrics._metrics.sample import Sample
from fastmetrics._metrics.sample_of_counts import CountSample
from fastmetrics._metrics.source import GroupView, Held, Source
from fastmetrics._predictions.averaging import Average, Averaging
from fastmetrics._predictions.predictions import Predictions
from fastmetrics._predictions.task import Form, Task
from fastmetrics._stats.grouping import Grouping
from fastmetrics._stats.intervals import NoIntervalError, no_interval
from fastmetrics._stats.sampling import Sampling
from fastmetrics._sums.base import Stored, require
from fastmetrics._sums.multilabel import MultilabelCells
from fastmetrics._sums.per_class import ClassCells
from fastmetrics._sums.square import SquareCells

if TYPE_CHECKING:
    from fastmetrics._metrics.metric import Metric

COUNTS = "counts"
Cells: TypeAlias = SquareCells | ClassCells | MultilabelCells


def fill_undefined(metric: "Metric", values: Array) -> Array:
    """An undefined value counts as a bad one, so that skipping a hard class never pays."""
    low, high = metric.limits
    bad = 0.0 if metric.higher_is_better else high if high < np.inf else 1.0
    return np.where(values == values, values, min(max(bad, low), high))


@dataclass(frozen=True)
class ClassCounts(Source[Cells, Counts]):
    """Each class against the rest."""

    key = COUNTS
    tables = "a ConfusionMatrix, such as curve.at(threshold), or a Report"
    decides = True
    is_pooled = False

    @property
    def reads(self) -> Reads:
        return Reads.NOTHING

    def refusal(self, task: Task, form: Form) -> str | None:
        if form.is_cut and task.cut is None:
            return "a cut, of which raw scores have no default; pass threshold"
        return None

    def fill(self, rows: Predictions, at_once: bool) -> Cells:
        return (MultilabelCells if rows.form.multilabel else SquareCells).of(rows)

    def load(self, stored: Stored, task: Task, form: Form) -> Cells:
        # Checked first, as a damaged number of columns could fill the memory.
        require(form.columns <= len(stored["counts" if form.multilabel else "classes"]))
        labels = task.column_labels(form.columns) if form.columns else task.labels
        if form.multilabel:
            return MultilabelCells.load(stored, labels)
        if form.has_one_score:
            return SquareCells.load(stored, np.arange(2), (2,))
        return (ClassCells if "per_class" in stored else SquareCells).load(
            stored, labels, task.ignored
        )

    def view(self, sums: Cells, task: Task) -> Counts:
        return sums.class_counts()

    def view_rows(self, rows: Predictions) -> Counts:
        cells = MultilabelCells.of(rows) if rows.form.multilabel else SquareCells.of_codes(rows)
        return self.view(cells, rows.task)

    def _decide(self, truth: Array, predicted: Array, classes: int) -> Decisions:
        return Decisions(truth, predicted, classes)

    def decisions(self, rows: Predictions) -> Decisions:
        if not rows.form.multilabel:
            return self._decide(rows.codes, rows.decided, len(rows.labels))
        counted = None if rows.ignored_cells is None else ~dense(rows.ignored_cells)
        return Decisions(dense(rows.codes), dense(rows.decided), 2, counted)

    def view_groups(
        self, rows: Predictions, grouping: Grouping, by_class: bool
    ) -> Iterator[GroupView[Counts]]:
        found = self.decisions(rows)
        if not (by_class or self.needs_order) and found.classes > max(
            8, 2 * rows.size // len(grouping.ids)
        ):
            yield from found.add_up_own_classes(grouping, rows.weights)
            return
        for block in grouping.blocks(found.n_cells):
            counts = found.add_up(block, rows.weights)
            yield GroupView(
                block.chosen, counts.of_class(np.arange(1)) if found.classes == 1 else counts
            )

    def evaluate(self, metric: "Metric", view: Counts, over: Averaging) -> Array:
        """An average leaves out a class absent from both truth and prediction, but no label."""
        if over.how is None:
            return metric.formula(view)
        if over.how == "binary":
            return metric.formula(view.of_class(over.place))
        present = (view.tp + view.fn + view.fp > 0) | over.classes.multilabel
        present &= over.includes(present.shape[-1])
        if over.how == "micro":
            values = metric.formula(Counts(*(cell * present for cell in view)).pooled())
            return np.where(present.any(axis=-1), fill_undefined(metric, values), np.nan)
        values = np.where(present, fill_undefined(metric, metric.formula(view)), np.nan)
        return mean_of_defined(values, view.tp + view.fn if over.how == "weighted" else None)

    def shown_averages(self, form: Form) -> tuple[Average, ...]:
        return None, "macro", "weighted", "micro"

    def sample(
        self, metric: "Metric", rows: Predictions, over: Averaging, sampling: Sampling
    ) -> Sample:
        found = self.decisions(rows)
        if over.how == "binary" and found.truth.ndim == 2:  # one label
            kept = None if found.counted is None else found.counted[:, over.place]
            found = Decisions(found.truth[:, over.place], found.predicted[:, over.place], 2, kept)
        elif over.how == "binary":
            place = -1 if over.place is None else over.place
            found = Decisions(found.truth == place, found.predicted == place)
        return CountSample(metric, over, sampling, found, self.evaluate, self.is_pooled)

    def check_interval(self, metric: "Metric", view: Counts, over: Averaging) -> None:
        if over.classes.multilabel and over.how != "binary":
            raise NoIntervalError(
                "A multilabel average has no interval: labels of one row vary together, and a "
                "table keeps only their sums.",
                "Pass average=None for an interval per label, or the rows to fastmetrics.compare.",
            )
        if not np.any(view):
            raise no_interval(metric.name, "it is undefined without rows")

    def sample_sums(self, metric: "Metric", held: Held[Cells, Counts], over: Averaging) -> Sample:
        sums, squares = held.sums, None
        needs_matrix = over.how != "binary" and not self.is_pooled
        if needs_matrix and isinstance(sums, ClassCells):
            cause = "so many classes keep no matrix of which was taken for which"
            raise no_interval(metric.name, cause, "Pass the rows to fastmetrics.compare.")
        if needs_matrix and isinstance(sums, SquareCells):
            truth, predicted, weights = sums.filled()
            found = self._decide(truth, predicted, len(sums.classes))
            if isinstance(held.squares, SquareCells):
                squares = held.squares.filled()[2]
        else:
            place = over.place if over.how == "binary" else 0
            weights = np.array(held.view.of_class(place))
            found = Decisions(*np.divmod(np.arange(4), 2))
            if held.squares is not None:
                squares = np.array(self.view(held.squares, held.task).of_class(place))
        sampling = Sampling(len(weights), weights, squares)
        return CountSample(metric, over, sampling, found, self.evaluate, self.is_pooled)


@dataclass(frozen=True)
class Agreement(ClassCounts):
    """Right rows as true positives and wrong ones as false negatives, whatever their class.

    A multilabel row is right if all its labels are, unless each is counted `by_label`.
    """

    by_label: bool = False
    is_pooled = True

    def view(self, sums: Cells, task: Task) -> Counts:
        if not isinstance(sums, MultilabelCells):
            counts = sums.class_counts()
            right, wrong = over_classes(counts.tp), over_classes(counts.fn)
        elif self.by_label:
            pooled = sums.class_counts().pooled()
            right, wrong = pooled.tp + pooled.tn, pooled.fn + pooled.fp
        else:
            right, wrong = sums.exact_and_inexact
        return Counts(*np.array([[0], [0], [wrong], [right]], np.float64))

    def decisions(self, rows: Predictions) -> Decisions:
        if rows.form.multilabel and not self.by_label:
            is_right, counted = per_row(rows.codes != rows.decided) == 0, None
        else:
            truth, predicted, _, counted = super().decisions(rows)
            is_right = truth == predicted
        return Decisions(np.broadcast_to(True, is_right.shape), is_right, 2, counted)

    def check_interval(self, metric: "Metric", view: Counts, over: Averaging) -> None:
        if self.by_label:
            super().check_interval(metric, view, over)


CLASS_COUNTS, RIGHT_ROWS, RIGHT_LABELS = ClassCounts(), Agreement(), Agreement(by_label=True)
