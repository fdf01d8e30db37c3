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
    """A threshold that `best_threshold` chose, with the results there.

    It unpacks as `(threshold, value, matrix)`, and any `threshold=` takes the point itself.

    Attributes
    ----------
    threshold : float
        The least score that is predicted positive. It is infinity if no row is.
    value : float
        The metric's value, or the total cost.
    matrix : ConfusionMatrix
        The counts at the threshold.
    metric : str
        The name of the value.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> point = fm.best_threshold([0, 1, 0, 1], [0.2, 0.4, 0.6, 0.8], "f1")
    >>> point.threshold, point.value, point.matrix.recall()
    (0.4, 0.8, 1.0)
    """

    metric = "value"

    def __repr__(self) -> str:
        value = format_number(self.value)
        return f"Threshold {self.threshold!r}, {self.metric} {value}\n{self.matrix}"


class OperatingPoints(list[OperatingPoint]):
    """A list with an `OperatingPoint` for each label of a multilabel task.

    `best_threshold(..., multilabel=True)` returns it, and `Report(threshold=...)` takes it.

    Attributes
    ----------
    labels : ndarray or None
        The labels' names, if the columns of a data frame gave any.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> tags, scores = [[0, 1], [1, 1], [1, 0]], [[0.2, 0.9], [0.4, 0.7], [0.6, 0.5]]
    >>> fm.best_threshold(tags, scores, multilabel=True).threshold
    array([0.4, 0.7])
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
