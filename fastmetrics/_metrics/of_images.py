"""The mean of a count metric over images or sequences, each measured alone."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from fastmetrics._inputs.columns import Array
from fastmetrics._metrics.of_rows import RowValues
from fastmetrics._predictions.predictions import Predictions
from fastmetrics._predictions.task import Form, Task
from fastmetrics._stats.grouping import Grouping

if TYPE_CHECKING:
    from fastmetrics._metrics.metric import Metric


def measure_images(metric: "Metric", rows: Predictions) -> tuple[Array, Grouping]:
    if len(rows.shape) < 2:
        raise ValueError(
            f"{metric.name} needs masks or sequences, with the images along the first axis of "
            f"y_true, but its rows have shape {rows.shape}."
        )
    if rows.weights is not None:
        raise ValueError(
            f"sample_weight does not apply to {metric.name}, in which images are equal."
        )
    is_open = rows.fixed_labels is None and not rows.form.columns and rows.truth[0].dtype != bool
    if is_open and (metric.average == "auto" or metric.classes is not None):
        raise ValueError(
            f"{metric.name} needs labels=, such as [0, 1], as a batch may lack some of the classes."
        )
    grouping = Grouping(rows.read_keys(np.arange(rows.shape[0]), "y_true"), "y_true")
    values, over = np.empty(len(grouping.ids)), metric._averaging(rows.classes)
    for groups, view, numbers, _ in metric.source.view_groups(rows, grouping, over.how == "binary"):
        values[groups] = metric._evaluate(view, over._replace(numbers=numbers))
    return values, grouping


@dataclass(frozen=True, kw_only=True)
class ImageValues(RowValues):
    """An image in which the metric is undefined or infinite is left out."""

    metric: "Metric"
    decides = keeps_images_whole = True

    def refusal(self, task: Task, form: Form) -> str | None:
        return self.metric.source.refusal(task, form)

    def _weighed(self, rows: Predictions) -> tuple[Array, Array | None]:
        values = self.values(rows)
        return values[np.isfinite(values)], None

    def _per_row(self, rows: Predictions) -> tuple[Array, Array | None]:
        """Each cell gets its share of its image."""
        values, grouping = measure_images(self.metric, rows)
        shares, images = np.isfinite(values) / grouping.sizes, grouping.of_rows(slice(None))
        return (np.where(shares, values, 0) * shares)[images], shares[images]


def image_values(metric: "Metric") -> ImageValues:
    def values(rows: Predictions) -> Array:
        return measure_images(metric, rows)[0]

    return ImageValues(f"images_{metric.name}", values, needs=metric.source.reads, metric=metric)
