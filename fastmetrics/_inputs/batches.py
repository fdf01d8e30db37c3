"""Flatten what a table's `update` is given into rows, without the ignored ones."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

from fastmetrics._inputs.columns import Array, Labels, dense, kind_of, read_labels, read_numbers
from fastmetrics._inputs.errors import RowError, bad_option, bad_row
from fastmetrics._inputs.options import Data
from fastmetrics._inputs.rows import is_matrix

Result = TypeVar("Result")


@dataclass(slots=True)
class Batch:
    """Flat rows. A multilabel batch has a column per label in truth, prediction and scores."""

    truth: Labels
    predicted: Labels | None
    # (rows,) or (rows, classes); (outer, classes, inner) where flattening would need a copy.
    scores: Array | None
    weights: Array | None
    # The best column of each row and the number of columns, where they stand in for the scores.
    top: tuple[Array, int] | None = None

    def score_rows(self) -> Array:
        assert self.scores is not None
        if self.scores.ndim < 3:
            return self.scores
        return self.scores.transpose(1, 0, 2).reshape(self.scores.shape[1], -1).T

    def take(self, rows: Array) -> "Batch":
        return Batch(
            (self.truth[0][rows], self.truth[1]),
            self.predicted and (self.predicted[0][rows], self.predicted[1]),
            None if self.scores is None else self.score_rows()[rows],
            None if self.weights is None else self.weights[rows],
            self.top and (self.top[0][rows], self.top[1]),
        )


def _same_but_for_ones(a: tuple[int, ...], b: tuple[int, ...]) -> bool:
    return a == b or [n for n in a if n != 1] == [n for n in b if n != 1]


def _mismatch(
    name: str, shape: tuple[int, ...], truth: tuple[int, ...], more: str = ""
) -> ValueError:
    return ValueError(f"y_true has shape {truth} but {name} has shape {shape}{more}.")


def _check_axis(class_axis: Any, ndim: int) -> int:
    if not isinstance(class_axis, (int, np.integer)) or not -ndim <= class_axis < ndim:
        raise bad_option("class_axis", class_axis, f"one of the {ndim} axes")
    return int(class_axis) % ndim


def flatten_scores(scores: Array, shape: tuple[int, ...], class_axis: int) -> Array:
    """Scores of the truth's shape become 1-D; others must have one more axis, the classes'."""
    if _same_but_for_ones(scores.shape, shape) or not (scores.size or math.prod(shape)):
        return scores if scores.ndim == 1 else scores.reshape(-1)
    axis = _check_axis(class_axis, scores.ndim) if scores.ndim > 1 else 0
    before, classes, after = scores.shape[:axis], scores.shape[axis], scores.shape[axis + 1 :]
    if scores.ndim == 1 or not classes or not _same_but_for_ones(before + after, shape):
        fits = [a for a in range(scores.ndim) if shape == scores.shape[:a] + scores.shape[a + 1 :]]
        more = f"; pass class_axis={fits[-1]}" if fits and classes else ""
        raise _mismatch("y_score", scores.shape, shape, more)
    inner = math.prod(after)
    if inner == 1:
        return scores if scores.ndim == 2 else scores.reshape(-1, classes)
    return scores.reshape(-1, classes, inner)


def flatten_weights(data: Data, shape: tuple[int, ...], name: str = "sample_weight") -> Array:
    weights = read_numbers(data, name)
    if _same_but_for_ones(weights.shape, shape):
        return weights.reshape(-1)
    if weights.shape != shape[:1]:
        raise _mismatch(name, weights.shape, shape)
    return weights.repeat(math.prod(shape[1:]))  # one weight per image or sequence


def read_batch(
    y_true: Data, y_pred: Data, y_score: Data, sample_weight: Data, class_axis: int
) -> Batch:
    values, classes = read_labels(y_true, "y_true")
    shape = values.shape
    batch = Batch((values if len(shape) == 1 else values.reshape(-1), classes), None, None, None)
    if y_pred is not None:
        values, classes = read_labels(y_pred, "y_pred")
        if not _same_but_for_ones(values.shape, shape):
            hint = "; pass scores as y_score=" if values.ndim > len(shape) else ""
            raise _mismatch("y_pred", values.shape, shape, hint)
        batch.predicted = values if values.ndim == 1 else values.reshape(-1), classes
    if y_score is not None:
        scores = read_numbers(y_score, "y_score")
        is_flat = len(shape) == 1 and scores.shape == shape
        batch.scores = scores if is_flat else flatten_scores(scores, shape, class_axis)
    if sample_weight is not None:
        batch.weights = flatten_weights(sample_weight, shape)
    return batch


def read_multilabel_batch(
    y_true: Data, y_pred: Data, y_score: Data, sample_weight: Data, class_axis: int
) -> Batch:
    truth = read_numbers(dense(y_true), "y_true")
    if truth.ndim < 2 and truth.size:
        raise ValueError(f"y_true needs a column per label, but its shape is {truth.shape}.")
    axis = _check_axis(class_axis, truth.ndim) if truth.size else truth.ndim - 1
    row_shape = truth.shape[:axis] + truth.shape[axis + 1 :] if truth.ndim > 1 else (0,)

    def flatten(data: Data, name: str) -> Array:
        values = read_numbers(dense(data), name)
        if values.shape != truth.shape:
            raise _mismatch(name, values.shape, truth.shape)
        return np.moveaxis(values, axis, -1).reshape(math.prod(row_shape), truth.shape[axis])

    return Batch(
        (flatten(truth, "y_true"), None),
        None if y_pred is None else (flatten(y_pred, "y_pred"), None),
        None if y_score is None else flatten(y_score, "y_score"),
        None if sample_weight is None else flatten_weights(sample_weight, row_shape),
    )


def _is_one_hot(rows: Array) -> bool:
    return bool(np.count_nonzero(rows) == len(rows) and (rows == 1).any(axis=1).all())


def refuse_one_hot(y_true: Data) -> None:
    """One-hot rows read as a mask or as multilabel would give plausible but wrong numbers."""
    is_nested = isinstance(y_true, list) and y_true and isinstance(y_true[0], list)
    if not (is_nested or len(getattr(y_true, "shape", ())) == 2):
        return
    values, classes = read_labels(dense(y_true), "y_true")
    if classes is not None or not is_matrix(values) or len(values) < 8:  # too few prove nothing
        return
    if all(_is_one_hot(rows) for rows in (values[:8], values)):
        raise ValueError(
            "y_true looks one-hot, with a single 1 in every row. For one class per row, pass "
            "y_true.argmax(axis=1). Otherwise pass multilabel=True, or False for a mask."
        )


def find_ignored(truth: Labels, ignore_label: Any) -> Array | None:
    """The mask of the ignored values, or None if there are none."""
    if ignore_label is None:
        return None
    values, classes = truth
    kind = "numbers" if classes is None else kind_of(classes)
    if values.size and isinstance(ignore_label, str) != (kind == "strings"):
        raise ValueError(
            f"ignore_label={ignore_label!r} cannot occur in y_true, which holds {kind}."
        )
    if classes is not None:
        listed = classes.tolist()
        ignore_label = listed.index(ignore_label) if ignore_label in listed else -1
    elif values.dtype.kind in "bf" and values.size:
        # NumPy would cast the label to a dtype in which it overflows.
        limit = 1 if values.dtype.kind == "b" else float(np.finfo(values.dtype).max)
        if abs(ignore_label) > limit and abs(ignore_label) != math.inf:
            return None
        if values.dtype.type(ignore_label).item() != ignore_label:  # it would match a neighbour
            return None
    ignored: Array = values == ignore_label
    return ignored if ignored.any() else None


def without_ignored(
    batch: Batch, ignore_label: Any, use: Callable[[Batch], Result]
) -> Result | None:
    """Call `use` on the rows that count, if any. Its errors name rows of the whole batch."""
    ignored = find_ignored(batch.truth, ignore_label)
    if ignored is None:
        return use(batch) if len(batch.truth[0]) else None
    rows = np.flatnonzero(~ignored if ignored.ndim == 1 else ~ignored.all(axis=1))
    try:
        return use(batch.take(rows)) if len(rows) else None
    except RowError as error:
        name, row, cause = error.args
        raise bad_row(name, int(rows[row]), cause) from None


def mask_indicators(values: Array, ignored: Array | None, name: str) -> Array:
    """The positive cells. Only 1 is positive, as a batch may not show both values."""
    positive: Array = values == 1
    if values.dtype.kind != "b":
        settled = positive if ignored is None else positive | ignored
        if not (settled | (values == 0)).all():
            # Beside 0, a -1 means something else, such as "unknown".
            negative = 0 if (~settled & (values == 0)).any() else -1
            for place in np.argwhere(~settled & (values != negative))[:1]:
                cause = (
                    f"{values[tuple(place)]}, which is no multilabel indicator (use ignore_label "
                    "to skip it, or multilabel=False for masks and token sequences),"
                )
                raise bad_row(name, int(place[0]), cause)
    return positive if ignored is None else positive & ~ignored
