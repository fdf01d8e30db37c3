"""Metrics of confusion counts. Their formulas take `Counts`."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np

from fastmetrics._formulas.counts import Counts, mean_of_defined, over_classes
from fastmetrics._inputs.columns import Array, dense
from fastmetrics._inputs.ignoring import per_row
from fastmetrics._metrics.source import GroupView, Sample, Source
from fastmetrics._predictions.averaging import Average, Averaging
from fastmetrics._predictions.predictions import Predictions
from fastmetrics._predictions.task import Form, Task
from fastmetrics._stats.grouping import Block, Grouping, by_length
from fastmetrics._stats.intervals import NoIntervalError, no_interval
from fastmetrics._stats.links import Links
from fastmetrics._stats.resampling import Statistic, Units, small_sample_factor
from fastmetrics._sums.base import Stored, require
from fastmetrics._sums.multilabel import MultilabelCells
from fastmetrics._sums.square import SquareCells

if TYPE_CHECKING:
    from fastmetrics._metrics.metric import Metric

COUNTS = "counts"
Cells: TypeAlias = SquareCells | MultilabelCells


class Decisions(NamedTuple):
    """Rows as numbers of `classes`, or as masks with a column per label."""

    truth: Array
    predicted: Array
    classes: int = 2
    counted: Array | None = None  # the cells of the masks that are not ignored

    @property
    def n_cells(self) -> int:
        """tn, fp, fn and tp for each binary task; else tp, then fn, then fp, for each class."""
        return 3 * self.classes if self.classes > 2 else 4 * self.truth[0].size

    def links(self, rows: Array | slice, units: Array, weights: Array | None) -> Links:
        truth, predicted = self.truth[rows], self.predicted[rows]
        if self.classes <= 2:
            cells: Array = 2 * truth.astype(np.uint8) + predicted.astype(np.uint8)
            cells = cells if cells.ndim == 1 else cells + np.arange(0, self.n_cells, 4)
            counted = None if self.counted is None else self.counted[rows]
            return Links.of_rows(units, cells, weights, counted)
        truth, predicted = truth.astype(np.int64), predicted.astype(np.int64)
        is_wrong = truth != predicted
        wrong = np.flatnonzero(is_wrong)
        own = Links(units, truth + self.classes * is_wrong, weights)
        amounts = None if weights is None else weights[wrong]
        return Links.joined(own, Links(units[wrong], predicted[wrong] + 2 * self.classes, amounts))

    def read(self, tables: Array) -> Counts:
        if self.truth.ndim == 2:
            return Counts(*np.moveaxis(tables.reshape(len(tables), -1, 4), -1, 0))
        if self.classes <= 2:
            return Counts(*tables.T).with_negative_class()
        tp, fn, fp = np.split(tables, 3, axis=-1)
        return Counts(np.maximum(over_classes(tp + fn)[:, None] - tp - fn - fp, 0), fp, fn, tp)

    def add_up(self, block: Block, weights: Array | None) -> Counts:
        weights = None if weights is None else weights[block.rows]
        links = self.links(block.rows, block.groups, weights)
        counts = self.read(block.add_up(links, self.n_cells))
        if weights is not None and self.classes > 2:
            self._mend_true_negatives(counts, block, weights)
        return counts

    def add_up_own_classes(
        self, grouping: Grouping, weights: Array | None
    ) -> Iterator[GroupView[Counts]]:
        """Give each group a cell only for the classes that it has, so the cost follows the rows."""
        groups = grouping.of_rows(slice(None))
        keys = groups * self.classes + np.array([self.truth, self.predicted], np.int64)
        pairs, codes = np.unique(keys, return_inverse=True)
        widths = np.bincount(pairs // self.classes)
        truth, predicted = codes.reshape(keys.shape) - (widths.cumsum() - widths)[groups]
        for chosen, places in by_length(widths, least=3):
            own = Decisions(truth, predicted, places.shape[1])
            counts = own.add_up(grouping.block_of(chosen, groups), weights)
            yield GroupView(chosen, counts, pairs[places] % self.classes)

    def _mend_true_negatives(self, counts: Counts, block: Block, weights: Array) -> None:
        """Recount for the classes that take part in nearly all of a group's weight."""
        at_risk = counts.tn < 1e-3 * (counts.tp + counts.fn + counts.fp)
        while at_risk.any():  # twice at most, as a row has two classes
            place, groups = at_risk.argmax(axis=1), np.flatnonzero(at_risk.any(axis=1))
            own = place[block.groups]
            is_apart = (self.truth[block.rows] != own) & (self.predicted[block.rows] != own)
            recounted = np.bincount(block.groups, weights * is_apart, block.size)
            counts.tn[groups, place[groups]] = recounted[groups]
            at_risk[groups, place[groups]] = False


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
        return SquareCells.load(stored, labels, task.ignored)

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

    def sample(self, metric: "Metric", rows: Predictions, over: Averaging) -> Sample:
        found = self.decisions(rows)
        if over.how == "binary":
            place = -1 if over.place is None else over.place
            found = Decisions(found.truth == place, found.predicted == place)
        if found.truth.ndim == 2:
            return Sample(partial(self._statistic, metric, found, over))
        is_positive = found.truth == 1 if found.classes == 2 else None
        return Sample(partial(self._statistic, metric, found, over), is_positive, False, found[:2])

    def check_interval(self, metric: "Metric", view: Counts, over: Averaging) -> None:
        if over.classes.multilabel and over.how != "binary":
            raise NoIntervalError(
                "A multilabel average has no interval: labels of one row vary together, and the "
                "table has lost the rows.",
                "Pass average=None for an interval per label, or the rows to fastmetrics.compare.",
            )
        if not np.any(view):
            raise no_interval(metric.name, "it is undefined without rows")

    def resample_sums(
        self, metric: "Metric", sums: Cells, view: Counts, over: Averaging
    ) -> tuple[Statistic, Units]:
        if isinstance(sums, SquareCells) and self._needs_matrix(over):
            truth, predicted, sizes = sums.filled()
            found = self._decide(truth, predicted, len(sums.classes))
        else:
            own = view.of_class(over.place if over.how == "binary" else 0)
            sizes = np.array(own)[np.flatnonzero(own)]
            found = Decisions(*np.divmod(np.flatnonzero(own), 2))
        units = Units.of_sizes(sizes)
        return self._statistic(metric, found, over, units), units

    def _needs_matrix(self, over: Averaging) -> bool:
        return over.how != "binary"

    def _statistic(
        self, metric: "Metric", found: Decisions, over: Averaging, units: Units
    ) -> Statistic:
        links = found.links(units.rows, units.of_rows, units.amounts).compact(found.n_cells)
        weights = units.sizes[units.of_rows]
        if found.truth.ndim == 2:
            support = weights @ found.truth[units.rows]
        else:
            support = np.bincount(found.truth[units.rows].astype(np.intp), weights)
        own = np.flatnonzero(support)
        is_macro = metric.averages_classes or over.how == "macro"
        # Each class is a small sample of its own, and the smallest weigh most in the error.
        smallest = max(2, 1 / np.mean(1 / support[own])) if is_macro and len(own) > 2 else np.inf
        unseen, sizes = self._unseen(metric, found, own)
        over = over._replace(place=1)  # the rows of "binary" are masks of its class
        return Statistic(
            links,
            found.n_cells,
            lambda tables: self.evaluate(metric, found.read(tables), over),
            unseen,
            sizes,
            metric.limits,
            remove_bias=found.n_cells > 4,
            widening=small_sample_factor(smallest),
        )

    def _unseen(self, metric: "Metric", found: Decisions, own: Array) -> tuple[Links, Array]:
        """A right and a wrong row of each class. None may add a class to an average."""
        if found.truth.ndim == 2:
            own = own if len(own) else np.arange(found.truth.shape[1])
            cells = (4 * own[:, None] + np.arange(4)).ravel()
            return Links(np.arange(len(cells)), cells), np.full(len(cells), 0.5 / len(own))
        if len(own) == 1 and self._needs_two_classes(metric):
            own = np.union1d(own, [int(own[0] == 0)])
        other = np.roll(own, 1) if len(own) > 1 else (own + 1) % max(found.classes, 2)
        rows = found._replace(truth=np.tile(own, 2), predicted=np.concatenate([own, other]))
        links = rows.links(slice(None), np.arange(2 * len(own)), None)
        return links, np.full(2 * len(own), 1 / max(len(own), 2))

    def _needs_two_classes(self, metric: "Metric") -> bool:
        return not metric.averages_classes


@dataclass(frozen=True)
class Agreement(ClassCounts):
    """Right rows as true positives and wrong ones as false negatives, whatever their class.

    A multilabel row is right if all its labels are, unless each is counted `by_label`.
    """

    by_label: bool = False

    def view(self, sums: Cells, task: Task) -> Counts:
        if isinstance(sums, SquareCells):
            pooled = sums.class_counts().pooled()
            right, wrong = pooled.tp, pooled.fn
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
        return Decisions(np.ones(is_right.shape, bool), is_right, 2, counted)

    def check_interval(self, metric: "Metric", view: Counts, over: Averaging) -> None:
        if self.by_label:
            super().check_interval(metric, view, over)

    def _needs_matrix(self, over: Averaging) -> bool:
        return False

    def _needs_two_classes(self, metric: "Metric") -> bool:
        return False


CLASS_COUNTS, RIGHT_ROWS, RIGHT_LABELS = ClassCounts(), Agreement(), Agreement(by_label=True)
