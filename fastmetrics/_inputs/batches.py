"""Flatten the arguments of a call into rows."""

import math
from typing import Any, NamedTuple

import numpy as np

from fastmetrics._inputs.columns import (
    Array,
    Labels,
    dense,
    is_sparse,
    read_labels,
    read_numbers,
)
from fastmetrics._inputs.errors import bad_option
from fastmetrics._inputs.ignoring import per_row
from fastmetrics._inputs.options import Data


class Batch(NamedTuple):
    """Flat rows. A multilabel batch has a column per label in truth, prediction and scores."""

    shape: tuple[int, ...]  # of the rows, before they were flattened
    truth: Labels
    predicted: Labels | None
    # (rows,) or (rows, classes); (outer, classes, inner) where flattening would need a copy.
    scores: Array | None
    weights: Array | None
    class_axis: int | None = None  # of the scores as they were given, if they have one


class Arguments(NamedTuple):
    """What the user passed, and what errors call the two outputs of the model."""

    y_true: Data
    y_pred: Data = None
    y_score: Data = None
    sample_weight: Data = None
    class_axis: int | None = None
    earlier_axis: int | None = None  # that of an earlier batch, which settles a doubt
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


def _choose_axis(scores: tuple[int, ...], shape: tuple[int, ...], given: Arguments) -> int:
    """The class axis is 1 by default, unless the last would fit as well."""
    if given.class_axis is not None:
        return _check_axis(given.class_axis, len(scores))
    if len(scores) < 3 or scores[1] == 1 or not scores[:1] + scores[2:] == scores[:-1] == shape:
        return 1
    if given.earlier_axis is None:
        raise ValueError(
            f"{given.score_name} has shape {scores}, so its classes could lie along axis 1 or "
            "along the last. Pass class_axis=1 or class_axis=-1."
        )
    return _check_axis(given.earlier_axis, len(scores))


def _flatten_scores(
    scores: Array, shape: tuple[int, ...], given: Arguments
) -> tuple[Array, int | None]:
    """Scores of the truth's shape become 1-D; others must have one more axis, the classes'.

    That axis is returned too, as -1 if it is the last of three or more.
    """
    if _same_but_for_ones(scores.shape, shape) or not (scores.size or math.prod(shape)):
        return scores if scores.ndim == 1 else scores.reshape(-1), None
    axis = _choose_axis(scores.shape, shape, given) if scores.ndim > 1 else 0
    before, classes, after = scores.shape[:axis], scores.shape[axis], scores.shape[axis + 1 :]
    if scores.ndim == 1 or not classes or not _same_but_for_ones(before + after, shape):
        fits = [a for a in range(scores.ndim) if shape == scores.shape[:a] + scores.shape[a + 1 :]]
        more = f"; pass class_axis={fits[-1]}" if fits and classes else ""
        raise _mismatch(given.score_name, scores.shape, shape, more)
    inner, axis = math.prod(after), -1 if axis == scores.ndim - 1 > 1 else axis
    if axis == -1 and scores.ndim == 3 and not scores.flags.c_contiguous:
        return scores.transpose(0, 2, 1), axis  # as of logits[:, :-1], which a reshape would copy
    if inner == 1:
        return scores if scores.ndim == 2 else scores.reshape(-1, classes), axis
    return scores.reshape(-1, classes, inner), axis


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
    predicted = scores = weights = axis = None
    if given.y_pred is not None:
        values, classes = read_labels(given.y_pred, given.pred_name)
        if not _same_but_for_ones(values.shape, shape):
            hint = "; pass scores as y_score=" if values.ndim > len(shape) else ""
            raise _mismatch(given.pred_name, values.shape, shape, hint)
        predicted = values if values.ndim == 1 else values.reshape(-1), classes
    if given.y_score is not None:
        scores = read_numbers(given.y_score, given.score_name)
        scores, axis = _flatten_scores(scores, shape, given)
    if given.sample_weight is not None:
        weights = flatten_weights(given.sample_weight, shape)
    return Batch(shape, truth, predicted, scores, weights, axis)


def read_multilabel_batch(given: Arguments) -> Batch:
    class_axis = 1 if given.class_axis is None else given.class_axis
    if given.y_score is None and class_axis in (1, -1) and _are_sparse(given.y_true, given.y_pred):
        return _read_sparse_batch(given)
    truth = read_numbers(dense(given.y_true), "y_true")
    if truth.ndim < 2 and truth.size:
        raise ValueError(f"y_true needs a column per label, but its shape is {truth.shape}.")
    axis = _check_axis(class_axis, truth.ndim) if truth.size else truth.ndim - 1
    shape = truth.shape[:axis] + truth.shape[axis + 1 :] if truth.ndim > 1 else (0,)

    def flatten(data: Data, name: str) -> Array:
        values = read_numbers(dense(data), name)
        if values.shape != truth.shape:
            raise _mismatch(name, values.shape, truth.shape)
        values = values if axis == truth.ndim - 1 else np.moveaxis(values, axis, -1)
        return values.reshape(math.prod(shape), truth.shape[axis])

    return Batch(
        shape,
        (flatten(truth, "y_true"), None),
        None if given.y_pred is None else (flatten(given.y_pred, given.pred_name), None),
        None if given.y_score is None else flatten(given.y_score, given.score_name),
        None if given.sample_weight is None else flatten_weights(given.sample_weight, shape),
    )


def _are_sparse(*matrices: Data) -> bool:
    """A matrix that stores most of its cells, as one of -1 and +1 does, is read as a dense one."""
    return all(is_sparse(m) and m.ndim == 2 and 2 * m.nnz < math.prod(m.shape) for m in matrices)


def _read_sparse_batch(given: Arguments) -> Batch:
    truth, predicted = given.y_true.tocsr(copy=True), given.y_pred.tocsr(copy=True)
    if predicted.shape != truth.shape:
        raise _mismatch(given.pred_name, predicted.shape, truth.shape)
    truth.sum_duplicates()
    predicted.sum_duplicates()
    shape, weights = truth.shape[:1], given.sample_weight
    weights = None if weights is None else flatten_weights(weights, shape)
    return Batch(shape, (truth, None), (predicted, None), None, weights)


def looks_multilabel(given: Arguments) -> bool:
    """Whether the truth is a matrix, and the scores add no class axis to it."""
    shape = shape_of(given.y_true, "y_true")
    if len(shape) != 2 or shape[1] < 2:
        return False
    return given.y_score is None or len(shape_of(given.y_score, given.score_name)) == 2


def shape_of(data: Data, name: str) -> tuple[int, ...]:
    return tuple((data if is_sparse(data) else read_labels(data, name)[0]).shape)


def count_one_hot(values: Any) -> int | None:
    """The number of rows if each has a single 1, else None."""
    is_one_hot = all((per_row(rows == 1) == 1).all() for rows in (values[:8], values))
    return int(values.shape[0]) if is_one_hot else None


def refuse_one_hot(rows: int | None) -> None:
    """One-hot rows read as a mask or as multilabel would give plausible but wrong numbers."""
    if rows is not None and rows >= 8:  # fewer prove nothing
        raise ValueError(
            "y_true looks one-hot, with a single 1 in every row. For one class per row, pass "
            "y_true.argmax(axis=1). Otherwise pass multilabel=True, or False for a mask."
        )
