"""A large batch of a ConfusionMatrix is counted on its GPU, and waits as its counts."""

import math
from typing import Any

import numpy as np

from fastmetrics._engine import device
from fastmetrics._engine.device import Columns
from fastmetrics._engine.scanning import Reads
from fastmetrics._inputs.columns import Array
from fastmetrics._inputs.errors import RowError, bad_row
from fastmetrics._inputs.rows import changed_input, check_weight_total
from fastmetrics._metrics.of_counts import COUNTS
from fastmetrics._predictions.task import Task
from fastmetrics._sums.square import SquareCells
from fastmetrics._tables import device_rows
from fastmetrics._tables.base import Table
from fastmetrics._tables.device_rows import Carrier, Layout
from fastmetrics._tables.state import State


class CountCarrier(Carrier):
    def __init__(self, task: Task) -> None:
        super().__init__(
            task, Reads.NOTHING, lambda x: x.columns != 1 and not (x.columns and x.multilabel)
        )

    def _keep(self, layout: Layout, borrowed: Columns, found: Columns) -> Columns:
        columns = borrowed | found
        if layout.rows >= device_rows.MANY_ROWS and self._can_count(
            columns, layout.rows, layout.columns
        ):
            return device.count(columns, self._classes(layout.columns), self._task.ignore_label)
        return super()._keep(layout, borrowed, found)

    def _classes(self, score_columns: int) -> Array:
        labels = self._task.column_labels(score_columns)
        return labels if score_columns else self._task.with_ignored(labels)

    def _can_count(self, columns: Columns, rows: int, score_columns: int) -> bool:
        """Whether the classes are known, exact on the device, and few enough to save memory."""
        classes = self._task.column_labels(score_columns)
        ignore_label = self._task.ignore_label or 0
        return (
            not self._task.multilabel
            and 0 < len(classes) <= math.isqrt(2 * rows)
            and classes.dtype.kind in "biuf"
            and isinstance(ignore_label, int)
            and max(abs(ignore_label), int(classes.max()), -int(classes.min())) < 2**53
            and not any(isinstance(column, np.ndarray) for column in columns.values())
            and len({column.device for column in columns.values()}) == 1
        )

    def unpack(self, table: Table, layout: Layout, columns: dict[str, Array]) -> None:
        if "counts" not in columns:
            return super().unpack(table, layout, columns)
        if not columns["good"][0]:
            try:  # the bad row alone, to have the error worded as on the host
                shown = {name: columns[name] for name in columns.keys() - {"counts", "squares"}}
                shown |= {"top": np.zeros(1, np.int64)} if layout.columns else {}
                super().unpack(table, layout._replace(cells=()), shown)
            except RowError as error:
                name, _, cause = error.args
                raise bad_row(name, int(columns["row"][0]), cause) from None
            raise changed_input()
        counts, ignored = columns["counts"][0, :-1], columns["counts"][0, -1]
        if ignored < layout.rows:
            with np.errstate(over="ignore"):
                check_weight_total(counts.sum(), allow_zero=True)
            classes = self._classes(layout.columns)

            def as_sums(name: str) -> dict[str, Any]:
                cells = columns[name][0, :-1].reshape(len(classes), -1).copy()
                return {COUNTS: SquareCells.of_matrix(cells, classes)}

            is_sampled = "squares" in columns and self._task.weight_type == "sampling"
            is_listed = layout.columns > 0 and self._task.ignore_label in classes.tolist()
            found = State(
                as_sums("counts"),
                has_fractions=not is_sampled and bool(columns.get("has_fractions", False)),
                lists_ignored=is_listed,
                has_cells=math.prod(layout.cells) > 1,
                squares=as_sums("squares") if is_sampled else {},
            )
            table._add_state(found)
