"""Flatten the arguments of a call into rows."""

import math
from typing import Any, NamedTuple

import numpy as np

from fastmetrics._inputs.columns import (
    Array,
    Labels,
    dense,
    is_sparse,
    kind_of,
    read_labels,
    read_numbers,
)
from fastmetrics._inputs.errors import bad_option, bad_row
from fastmetrics._inputs.options import Data
from fastmetrics._inputs.rows import is_matrix


class Batch(NamedTuple):
    """Flat rows. A multilabel batch has a column per label in truth, prediction and scores."""

    shape: tuple[int, ...]  # of the rows, before they were flattened
    truth: Labels
    predicted: Labels | None
    # (rows,) or (rows, classes); (outer, classes, inner) where flattening would need a copy.
    scores: Array | None
    weights: Array | None


class Arguments(NamedTuple):
    """What the user passed, and what errors call the two outputs of the model."""

    y_true: Data
    y_pred: Data = None
    y_score: Data = None
    sample_weight: Data = None
    class_axis: int = 1
    pred_name: str = "y_pred"
    score_name: str = "y_score"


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


def _flatten_scores(scores: Array, shape: tuple[int, ...], class_axis: int, name: str) -> Array:
    """Scores of the truth's shape become 1-D; others must have one more axis, the classes'."""
    if _same_but_for_ones(scores.shape, shape) or not (scores.size or math.prod(shape)):
        return scores if scores.ndim == 1 else scores.reshape(-1)
    axis = _check_axis(class_axis, scores.ndim) if scores.ndim > 1 else 0
    before, classes, after = scores.shape[:axis], scores.shape[axis], scores.shape[axis + 1 :]
    if scores.ndim == 1 or not classes or not _same_but_for_ones(before + after, shape):
        fits = [a for a in range(scores.ndim) if shape == scores.shape[:a] + scores.shape[a + 1 :]]
        more = f"; pass class_axis={fits[-1]}" if fits and classes else ""
        raise _mismatch(name, scores.shape, shape, more)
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


def read_batch(given: Arguments) -> Batch:
    values, classes = read_labels(given.y_true, "y_true")
    shape = values.shape
    truth = values if len(shape) == 1 else values.reshape(-1), classes
    predicted = scores = weights = None
    if given.y_pred is not None:
        values, classes = read_labels(given.y_pred, given.pred_name)
        if not _same_but_for_ones(values.shape, shape):
            hint = "; pass scores as y_score=" if values.ndim > len(shape) else ""
            raise _mismatch(given.pred_name, values.shape, shape, hint)
        predicted = values if values.ndim == 1 else values.reshape(-1), classes
    if given.y_score is not None:
        scores = read_numbers(given.y_score, given.score_name)
        scores = _flatten_scores(scores, shape, given.class_axis, given.score_name)
    if given.sample_weight is not None:
        weights = flatten_weights(given.sample_weight, shape)
    return Batch(shape, truth, predicted, scores, weights)


def read_multilabel_batch(given: Arguments) -> Batch:
    truth = read_numbers(dense(given.y_true), "y_true")
    if truth.ndim < 2 and truth.size:
        raise ValueError(f"y_true needs a column per label, but its shape is {truth.shape}.")
    axis = _check_axis(given.class_axis, truth.ndim) if truth.size else truth.ndim - 1
    shape = truth.shape[:axis] + truth.shape[axis + 1 :] if truth.ndim > 1 else (0,)

    def flatten(data: Data, name: str) -> Array:
        values = read_numbers(dense(data), name)
        if values.shape != truth.shape:
            raise _mismatch(name, values.shape, truth.shape)
        return np.moveaxis(values, axis, -1).reshape(math.prod(shape), truth.shape[axis])

    return Batch(
        shape,
        (flatten(truth, "y_true"), None),
        None if given.y_pred is None else (flatten(given.y_pred, given.pred_name), None),
        None if given.y_score is None else flatten(given.y_score, given.score_name),
        None if given.sample_weight is None else flatten_weights(given.sample_weight, shape),
    )


def looks_multilabel(given: Arguments) -> bool:
    """Whether the truth is a matrix, and the scores add no class axis to it."""
    shape = shape_of(given.y_true, "y_true")
    if len(shape) != 2 or shape[1] < 2:
        return False
    return given.y_score is None or len(shape_of(given.y_score, given.score_name)) == 2


def shape_of(data: Data, name: str) -> tuple[int, ...]:
    return tuple((data if is_sparse(data) else read_labels(data, name)[0]).shape)


def _is_one_hot(rows: Array) -> bool:
    return bool(np.count_nonzero(rows) == len(rows) and (rows == 1).any(axis=1).all())


def refuse_one_hot(y_true: Data) -> None:
    """One-hot rows read as a mask or as multilabel would give plausible but wrong numbers."""
    if len(shape_of(y_true, "y_true")) != 2:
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
