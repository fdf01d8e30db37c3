"""Check the shapes of columns, and find the row that made a kernel refuse its data."""

import sys

import numpy as np

from fastmetrics._inputs.columns import Array, Labels, epsilon, read_labels, read_numbers, read_once
from fastmetrics._inputs.errors import NAN, bad_row
from fastmetrics._inputs.frames import column_names, refuse_other_order
from fastmetrics._inputs.options import Data

FINITE = (-sys.float_info.max, sys.float_info.max)
MASKED = (-np.inf, FINITE[1])  # -inf is the lowest score, as of a candidate that was ruled out


def as_column(values: Array, name: str) -> Array:
    if values.ndim == 1:
        return values
    if values.ndim == 2 and values.shape[1] == 1:
        return values[:, 0]
    raise ValueError(f"{name} must have one value per row, but its shape is {values.shape}.")


def is_matrix(values: Array) -> bool:
    return values.ndim == 2 and values.shape[1] > 1


def check_rows(truth_rows: int, rows: int, names: tuple[str, str]) -> None:
    if truth_rows != rows:
        raise ValueError(
            f"{names[0]} has {truth_rows} rows but {names[1]} has {rows}, so row "
            f"{min(truth_rows, rows)} has no partner."
        )
    if not rows:
        raise ValueError(f"{names[0]} and {names[1]} are empty; at least one row is needed.")


def read_weights(sample_weight: Data, rows: int) -> Array | None:
    if sample_weight is None:
        return None
    weights = as_column(read_numbers(sample_weight, "sample_weight"), "sample_weight")
    if len(weights) != rows:
        check_rows(rows, len(weights), ("y_true", "sample_weight"))
    return weights


def read_scores(data: Data, name: str, truth_rows: int) -> Array:
    """Read one score per row, or a matrix of at least two columns."""
    scores = read_numbers(data, name)
    if scores.ndim != 1 and not is_matrix(scores):
        scores = as_column(scores, name)
    if len(scores) != truth_rows or not truth_rows:
        check_rows(truth_rows, len(scores), ("y_true", name))
    return scores


def read_scored_rows(
    y_true: Data, y_score: Data, sample_weight: Data, name: str, multilabel: bool = False
) -> tuple[Labels, Array, Array | None]:
    """Read truth, the scores called `name`, and weights. `multilabel` allows a matrix of truth."""
    truth = values, classes = read_labels(y_true, "y_true")
    if values.ndim != 1 and multilabel and is_matrix(values):
        y_score = read_once(y_score, name, as_labels=False)
        refuse_other_order(column_names(y_score), column_names(truth), name)
    elif values.ndim != 1:
        values = as_column(values, "y_true")
    scores = read_scores(y_score, name, len(values))
    weights = None if sample_weight is None else read_weights(sample_weight, len(values))
    return (values, classes), scores, weights


def classes_scored(scores: Array) -> int:
    """One score per row stands for two classes."""
    return 2 if scores.ndim == 1 else int(scores.shape[1])


def check_columns(columns: int, labels: Array | None, name: str = "y_score") -> None:
    if labels is not None and columns != len(labels):
        raise ValueError(
            f"{name} has {columns} columns of classes, but the table has {len(labels)}."
        )


def probability_range(scores: Array) -> tuple[float, float]:
    """The range that is accepted and then clipped: saved probabilities are often slightly off."""
    slack = max(1e-4, epsilon(scores.dtype))
    # The margin covers the rounding of a value such as 1.0001 itself.
    return -slack * 1.001, 1 + slack * 1.001


def check_weight_total(total: float, *, allow_zero: bool = False) -> None:
    if not total < 1e300:
        raise ValueError("sample_weight adds up to more than 1e300; scale it down.")
    if not total and not allow_zero:
        raise ValueError("sample_weight is 0 in every row, so there is nothing to measure.")


def check_range(values: Array, name: str, bounds: tuple[float, float], outside: str = "") -> None:
    """The slow check that words an error, for use once a kernel has refused."""
    low, high = map(np.float64, bounds)
    bad = ~((values >= low) & (values <= high))
    if bad.any():
        place = np.unravel_index(bad.argmax(), bad.shape)
        value = values[place]
        if np.isnan(value):
            cause: str = NAN
        elif np.isinf(value) or not outside:
            cause = "an infinite value"
        else:
            cause = f"{outside} ({value})"
        raise bad_row(name, int(place[0]), cause)


def check_weights(weights: Array | None) -> None:
    if weights is not None:
        check_range(weights, "sample_weight", (0, FINITE[1]), "a negative value")


def changed_input() -> ValueError:
    return ValueError("An input changed while it was being read; is another thread writing to it?")


def refusal(
    scores: Array, name: str, weights: Array | None, bounds: tuple[float, float] = FINITE
) -> ValueError:
    """Raise the error behind a kernel's refusal, or return the one for finding none."""
    check_range(
        scores, name, bounds, "" if bounds in (FINITE, MASKED) else "a probability outside 0 to 1"
    )
    check_weights(weights)
    return changed_input()
