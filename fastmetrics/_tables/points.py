"""What `best_threshold` returns."""

from typing import Any, NamedTuple

import numpy as np

from fastmetrics._inputs.columns import Array
from fastmetrics._render.text import format_amount, format_number, format_table
from fastmetrics._tables.matrix import ConfusionMatrix


class _Point(NamedTuple):
    threshold: float
    value: float
    matrix: ConfusionMatrix


class OperatingPoint(_Point):
    """A chosen threshold, the metric's value or the cost there, and the matrix there.

    `metric` names the value. Any `threshold=` takes the point itself.
    """

    metric = "value"

    def __repr__(self) -> str:
        value = format_number(self.value)
        return f"Threshold {self.threshold!r}, {self.metric} {value}\n{self.matrix}"


class OperatingPoints(list[OperatingPoint]):
    """A list with an `OperatingPoint` for each label, which `Report(threshold=...)` takes.

    `labels` has their names where the columns of a data frame gave any, and is otherwise None.
    """

    labels: Array | None = None

    @property
    def threshold(self) -> Array:
        """Each label's threshold."""
        return np.array([point.threshold for point in self])

    @property
    def value(self) -> Array:
        """Each label's value there."""
        return np.array([point.value for point in self])

    def __repr__(self) -> str:
        labels: Any = range(len(self)) if self.labels is None else self.labels
        rows = [
            [
                str(label),
                f"{threshold:.6g}",
                format_number(value),
                *map(format_amount, matrix.counts.flat),
            ]
            for label, (threshold, value, matrix) in zip(labels, self, strict=True)
        ]
        metric = self[0].metric if self else OperatingPoint.metric
        return format_table(["Label", "Threshold", metric, "tn", "fp", "fn", "tp"], rows)
