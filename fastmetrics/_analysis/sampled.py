"""How the rows of a call were sampled, and the estimate for one model of them."""

import numpy as np

from fastmetrics._engine.places import squared
from fastmetrics._inputs.columns import Array, Labels
from fastmetrics._metrics.metric import Metric
from fastmetrics._predictions.averaging import Averaging
from fastmetrics._predictions.predictions import Predictions
from fastmetrics._stats.grouping import Grouping, number_keys
from fastmetrics._stats.intervals import require_usable_weights
from fastmetrics._stats.sampling import Sampling


def sampling_of(
    rows: Predictions, clusters: Labels | None = None, grouping: Grouping | None = None
) -> Sampling:
    """Without `clusters`, each image or sequence is one, as its cells are not independent."""
    squares = numbers = None
    if rows.weights is not None:
        require_usable_weights(rows.weights.sum(dtype=np.float64), rows.has_fractional_counts)
        squares = squared(rows.weights) if rows.is_sampled else None
    if clusters is None and rows.has_cells:
        clusters = rows.read_keys(np.arange(rows.shape[0]), "clusters")
    if clusters is not None:
        numbers = number_keys(clusters, "clusters")
        if grouping is not None:  # an image may lie in several groups
            keys = numbers * len(grouping.ids) + grouping.of_rows(slice(None))
            numbers = number_keys((keys, None), "clusters")
    return Sampling(rows.size, rows.weights, squares, numbers, grouping)


def value_of(metric: Metric, rows: Predictions, over: Averaging) -> Array:
    return metric._evaluate(metric.source.view_rows(rows), over)
