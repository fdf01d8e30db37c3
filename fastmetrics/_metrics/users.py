"""Call a user's function, and check what it returns."""

from collections.abc import Callable
from typing import Any, NoReturn

import numpy as np

from fastmetrics._engine.checks import check_scores
from fastmetrics._formulas.counts import Counts
from fastmetrics._inputs.columns import Array, read_numbers
from fastmetrics._predictions.predictions import Predictions


class UnmetMetricError(ValueError):
    """A table was loaded without the function of a user's metric."""


def unmet(name: str, *_arguments: object) -> NoReturn:
    raise UnmetMetricError(
        f"The function of the metric {name} is not stored in bytes. Pass the metric to "
        "from_bytes(data, metrics=[...])."
    )


def _read_only(values: Array) -> Array:
    """Other metrics, or the user's own array, may share the memory."""
    return np.broadcast_to(values, np.shape(values))


def apply_to_counts(name: str, function: Callable[..., Any], counts: Counts) -> Array:
    with np.errstate(divide="ignore", invalid="ignore"):  # 0 / 0 is how a value is undefined
        values = np.array(function(Counts(*map(_read_only, counts))), np.float64)
    if values.shape != np.shape(counts.tp):
        raise ValueError(
            f"The metric {name} must work element by element, but for counts of shape "
            f"{np.shape(counts.tp)} it returned shape {values.shape}."
        )
    return values


def apply_to_rows(name: str, function: Callable[..., Any], rows: Predictions) -> Array:
    truth = rows.codes.astype(np.int64)
    if rows.task.score_type == "raw":
        check_scores(rows.scores, rows.score_name, masks=True)
    scores = rows.scores if rows.task.score_type == "raw" else rows.probabilities
    result = f"The result of the metric {name}"
    values = read_numbers(function(truth, _read_only(scores)), result).astype(np.float64)
    takes_whole_rows = rows.task.ignore_label is None
    if not (values.shape == truth.shape or (takes_whole_rows and values.shape == (rows.size,))):
        raise ValueError(f"{result} must have shape {truth.shape}, not {values.shape}.")
    if rows.ignored_cells is not None:
        values[rows.ignored_cells] = 0
    check_scores(values, result)
    return values
