"""The mean of a count metric over images or sequences, each measured alone."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from fastmetrics._inputs.columns import Array
from fastmetrics._metrics.entries import Totals
from fastmetrics._metrics.of_rows import RowValues
from fastmetrics._metrics.sample import Sample
from fastmetrics._metrics.sample_of_rows import MeanSample
from fastmetrics._metrics.source import GroupView
from fastmetrics._predictions.averaging import Averaging
from fastmetrics._predictions.predictions import Predictions
from fastmetrics._predictions.task import Form, Task
from fastmetrics._stats.grouping import Grouping
from fastmetrics._stats.sampling import Sampling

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

    def _per_image(self, rows: Predictions) -> tuple[Array, Array, Grouping]:
        """Each image's value, whether that counts, and which rows are its cells."""
        values, images = measure_images(self.metric, rows)
        counted = np.isfinite(values)
        return np.where(counted, values, 0), counted * 1.0, images

    def _keys_of(self, images: Grouping, keys: Array, name: str) -> Array:
        """Each image's key, from its cells'."""
        ordered = images.order(keys)
        own: Array = ordered[images.starts[:-1]]
        if not np.array_equal(ordered, own.repeat(images.sizes)):
            raise ValueError(
                f"{name} differs within an image, but {self.metric.name} is measured per image. "
                "Give one key for each image."
            )
        return own

    def _regroup(self, images: Grouping, grouping: Grouping) -> Grouping:
        keys = self._keys_of(images, grouping.of_rows(slice(None)), "groups")
        return Grouping((keys, None), "groups")

    def view_groups(
        self, rows: Predictions, grouping: Grouping, by_class: bool
    ) -> Iterator[GroupView[Totals]]:
        values, counted, images = self._per_image(rows)
        own = self._regroup(images, grouping)
        yield GroupView(slice(None), Totals(own.sum(counted), own.sum(values)))

    def sample(
        self, metric: "Metric", rows: Predictions, over: Averaging, sampling: Sampling
    ) -> Sample:
        """Its rows are the images."""
        assert sampling.clusters is not None
        values, counted, images = self._per_image(rows)
        grouping = sampling.grouping and self._regroup(images, sampling.grouping)
        clusters = self._keys_of(images, sampling.clusters, "clusters")
        own = Sampling(len(values), clusters=clusters, grouping=grouping)
        return MeanSample(metric, over, own, values, counted)


def image_values(metric: "Metric") -> ImageValues:
    def values(rows: Predictions) -> Array:
        return measure_images(metric, rows)[0]

    return ImageValues(f"images_{metric.name}", values, needs=metric.source.reads, metric=metric)
