"""Metrics of classes that have an order. Formulas take the matrix, or `Counts` of two."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from fastmetrics._inputs.columns import Array, kind_of
from fastmetrics._metrics.decisions import Decisions
from fastmetrics._metrics.of_counts import Cells, ClassCounts
from fastmetrics._predictions.averaging import Averaging
from fastmetrics._predictions.task import Task
from fastmetrics._stats.grouping import Block
from fastmetrics._stats.links import Links


class _Pairs(Decisions):
    """Rows that add to the cells of a square matrix."""

    @property
    def n_cells(self) -> int:
        return self.classes**2

    def links(self, rows: Array | slice, units: Array, weights: Array | None) -> Links:
        cells = self.truth[rows].astype(np.int64) * self.classes + self.predicted[rows].astype(int)
        return Links.of_rows(units, cells, weights)

    def read(self, tables: Array) -> Any:
        return tables.reshape(len(tables), self.classes, self.classes)

    def _mend_true_negatives(self, counts: Any, block: Block, weights: Array) -> None:
        """A matrix has none."""


@dataclass(frozen=True)
class OrderedCounts(ClassCounts):
    needs_order = True

    def view(self, sums: Cells, task: Task) -> Any:
        return sums.counts().copy() if len(sums.classes) > 2 else sums.class_counts()

    def _decide(self, truth: Array, predicted: Array, classes: int) -> Decisions:
        return (_Pairs if classes > 2 else Decisions)(truth, predicted, classes)

    def evaluate(self, metric: Any, view: Any, over: Averaging) -> Array:
        classes = over.classes
        if isinstance(view, np.ndarray):
            if kind_of(classes.labels) == "strings" and not classes.are_fixed:
                raise ValueError(f"{metric.name} needs the classes' order; pass it as labels=.")
            if view.shape[-1] > len(classes.labels):
                raise ValueError(
                    f"{metric.name} has no distance to an ignored label's predictions."
                )
        return super().evaluate(metric, view, over)
