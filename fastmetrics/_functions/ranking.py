"""ROC AUC and average precision, for binary, multiclass and multilabel tasks."""

import math
from typing import Any, Literal, TypeAlias, overload

import numpy as np

from fastmetrics._engine.checks import check_batch_weights
from fastmetrics._engine.losses import Loss, sum_loss, sum_tolerance
from fastmetrics._engine.multilabel import read_indicators
from fastmetrics._engine.sorting import columns_of, each_against_rest, summarize, summarize_segments
from fastmetrics._engine.truth import orient, split_two_classes
from fastmetrics._formulas.curves import standardize_partial_area
from fastmetrics._functions.columns import encode_for_scores
from fastmetrics._functions.parameters import documented
from fastmetrics._inputs.columns import Array, Labels, label_values, read_once
from fastmetrics._inputs.errors import bad_row, check_choice, warn
from fastmetrics._inputs.options import Data, check_number, read_label
from fastmetrics._inputs.rows import (
    FINITE,
    check_range,
    check_weight_total,
    read_scored_rows,
    refusal,
)

Average: TypeAlias = Literal["micro", "macro", "weighted", "samples"]
MultiClass: TypeAlias = Literal["raise", "ovr", "ovo"]
_AVERAGES = ("macro", "micro", "weighted", "samples", None)
_NO_AUC = "ROC AUC is undefined where y_true has only one class; using NaN."
_NO_PRECISION = "Average precision is undefined where y_true has no positive row; using 0."


def _one_column(scores: Array) -> Array:
    if scores.ndim > 1:
        raise ValueError(
            f"y_true has two classes, so y_score must have one value per row, but its shape is "
            f"{scores.shape}. Pass the positive class's column, such as y_score[:, 1]."
        )
    return scores


def _read_multilabel(truth: Labels, scores: Array, pos_label: object) -> Array:
    if pos_label not in (None, 1):
        raise ValueError(f"pos_label={pos_label!r} is for binary tasks, but y_true is multilabel.")
    if truth[0].shape != scores.shape:
        raise ValueError(
            f"y_true has shape {truth[0].shape} and y_score {scores.shape}; a multilabel task "
            "needs one score per label."
        )
    return read_indicators(label_values(truth), "y_true")


def _summarize_matrix(
    truth: Array,
    scores: Array,
    weights: Array | None,
    average: str | None,
    max_fpr: float,
    with_precision: bool,
) -> tuple[Array, Array | None]:
    """Return the summaries to average and their weights. `truth` is a mask or column numbers."""
    columns = scores.shape[1]
    check_batch_weights(weights, allow_zero=False)
    try:
        if average in ("micro", "samples"):
            mask = (truth if truth.ndim == 2 else truth[:, None] == np.arange(columns)).ravel()
            if average == "micro":
                repeated = None if weights is None else weights.repeat(columns)
                pooled = summarize(mask, scores.ravel(), repeated, max_fpr, with_precision)
                return np.array([pooled]), None
            starts = np.arange(0, scores.size + 1, columns)
            summaries = summarize_segments(mask, scores.ravel(), None, starts, max_fpr)
            if summaries is None:
                raise refusal(scores, "y_score", None)
            return summaries, weights
        sides = each_against_rest(truth, scores)
        summaries = np.array([summarize(*side, weights, max_fpr, with_precision) for side in sides])
    except ValueError:
        check_range(scores, "y_score", FINITE)  # the same error, with the row of the matrix
        raise
    return summaries, summaries[:, 2] if average == "weighted" else None


def _average(values: Array, weights: Array | None, average: str | None) -> Any:
    if average is None:
        return values
    if weights is None:
        return float(values.mean())
    counted = weights > 0
    return float(np.average(values[counted], weights=weights[counted])) if counted.any() else 0.0


def _one_vs_one(codes: Array, scores: Array, average: str | None) -> float:
    """Hand and Till's mean over the pairs of classes that occur."""
    codes = codes.astype(np.min_scalar_type(scores.shape[1]))
    sizes = np.bincount(codes)
    present = np.flatnonzero(sizes)
    if len(present) < 2:
        warn(_NO_AUC)
        return math.nan
    by_class = scores.take(codes.argsort(kind="stable"), axis=0)
    ends = sizes.cumsum()
    areas = np.zeros((len(sizes), len(sizes)))
    for a, column in zip(range(len(sizes)), columns_of(by_class), strict=False):
        own = column[ends[a] - sizes[a] : ends[a]]
        for b in present[present != a] if sizes[a] else ():
            pair = np.concatenate([own, column[ends[b] - sizes[b] : ends[b]]])
            mask = np.zeros(len(pair), bool)
            mask[: len(own)] = True
            areas[a, b] = summarize(mask, pair, None, 1.0, False)[0]
    pairs = np.outer(sizes > 0, sizes > 0) & ~np.eye(len(sizes), dtype=bool)
    weights = (sizes[:, None] + sizes)[pairs] if average == "weighted" else None
    return float(np.average(areas[pairs], weights=weights))


def _check_multiclass_options(
    average: str | None, multi_class: str, max_fpr: float, weighted: bool, pos_label: object
) -> None:
    if max_fpr != 1 or pos_label is not None:
        name = "max_fpr" if max_fpr != 1 else "pos_label"
        raise ValueError(f"{name} does not apply to a task of more than two classes.")
    if multi_class == "raise":
        raise ValueError('The task has more than two classes; pass multi_class="ovr" or "ovo".')
    if average == "samples" or (average == "micro" and multi_class == "ovo"):
        raise ValueError(f"average={average!r} does not apply to multi_class={multi_class!r}.")
    if multi_class == "ovo" and average is None:
        raise NotImplementedError('multi_class="ovo" needs average="macro" or "weighted".')
    if multi_class == "ovo" and weighted:
        raise ValueError('multi_class="ovo" takes no sample_weight.')


def _check_rows_sum_to_one(codes: Array, scores: Array) -> None:
    if not sum_loss(Loss.NONE, codes, scores, None, "y_score").normalized:
        sums = scores.sum(axis=1, dtype=np.float64)
        row = int((abs(sums - 1) > sum_tolerance(Loss.NONE, scores)).argmax())
        cause = f"a sum of {sums[row]:g}, where multiclass AUC needs probabilities that sum to 1,"
        raise bad_row("y_score", row, cause)


@overload
def roc_auc_score(
    y_true: Data,
    y_score: Data,
    *,
    average: Average = "macro",
    sample_weight: Data = None,
    max_fpr: float | None = None,
    multi_class: MultiClass = "raise",
    labels: Data = None,
    pos_label: object = None,
) -> float: ...
@overload
def roc_auc_score(
    y_true: Data,
    y_score: Data,
    *,
    average: None,
    sample_weight: Data = None,
    max_fpr: float | None = None,
    multi_class: MultiClass = "raise",
    labels: Data = None,
    pos_label: object = None,
) -> float | Array: ...
@documented
def roc_auc_score(
    y_true: Data,
    y_score: Data,
    *,
    average: Average | None = "macro",
    sample_weight: Data = None,
    max_fpr: float | None = None,
    multi_class: MultiClass = "raise",
    labels: Data = None,
    pos_label: object = None,
) -> Any:
    """The area under the ROC curve: the chance that a positive row outscores a negative one.

    A tie counts half. With more than two classes, each row of scores must be probabilities that sum
    to 1.

    Parameters
    ----------
    {any_scores}
    {score_average}
    {sample_weight}
    max_fpr : float, optional
        Take the area only up to this false positive rate, rescaled so that chance is still 0.5.
    multi_class : {"raise", "ovr", "ovo"}, default "raise"
        More than two classes need either "ovr", which measures each class against the rest, or
        "ovo", which measures each pair of classes and takes no weights.
    {column_labels}
    pos_label : label, optional
        The positive one of two classes. By default it is the greater.

    Returns
    -------
    float or ndarray
        The area, or with `average=None` one for each class. Where `y_true` has only one class, it
        is NaN with a warning.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> fm.roc_auc_score([0, 1, 0, 1], [0.2, 0.4, 0.6, 0.8])
    0.75
    """
    check_choice("average", average, _AVERAGES)
    check_choice("multi_class", multi_class, ("raise", "ovr", "ovo"))
    limit = 1.0 if max_fpr is None else check_number("max_fpr", max_fpr, 0, 1, open_low=True)
    pos_label = read_label("pos_label", pos_label)
    y_score = read_once(y_score, "y_score", False)
    truth, scores, weights = read_scored_rows(y_true, y_score, sample_weight, "y_score", True)
    if truth[0].ndim == 2:
        targets = _read_multilabel(truth, scores, pos_label)
    elif (scores.ndim == 1 or scores.shape[1] == 2) and (split := split_two_classes(truth)):
        mask = split[0] if pos_label is None else orient(split, pos_label)
        column = _one_column(scores)
        area, _, positives, negatives = summarize(mask, column, weights, limit, False)
        if weights is not None:
            check_weight_total(positives + negatives)
        if area != area:
            warn(_NO_AUC)
        return area if limit == 1 else standardize_partial_area(area, limit)
    else:
        targets = encode_for_scores(truth, scores, y_score, labels, "y_score")
        _check_multiclass_options(average, multi_class, limit, weights is not None, pos_label)
        _check_rows_sum_to_one(targets, scores)
        if multi_class == "ovo":
            return _one_vs_one(targets, scores, average)
    summaries, shares = _summarize_matrix(targets, scores, weights, average, limit, False)
    areas = np.array(standardize_partial_area(summaries[:, 0], limit))
    if np.isnan(areas).any():
        warn(_NO_AUC)
    return _average(areas, shares, average)


@overload
def average_precision_score(
    y_true: Data,
    y_score: Data,
    *,
    average: Average = "macro",
    pos_label: object = 1,
    sample_weight: Data = None,
) -> float: ...
@overload
def average_precision_score(
    y_true: Data, y_score: Data, *, average: None, pos_label: object = 1, sample_weight: Data = None
) -> float | Array: ...
@documented
def average_precision_score(
    y_true: Data,
    y_score: Data,
    *,
    average: Average | None = "macro",
    pos_label: object = 1,
    sample_weight: Data = None,
) -> Any:
    """The mean, over the positive rows, of the precision with that row's score as the threshold.

    This is the area under the precision-recall curve, taken in steps and not interpolated.

    Parameters
    ----------
    {any_scores}
    {score_average}
    pos_label : label, default 1
        The positive one of two classes.
    {sample_weight}

    Returns
    -------
    float or ndarray
        The mean, or with `average=None` one for each class. Without a positive row, it is 0 with a
        warning.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> fm.average_precision_score([0, 1, 0, 1], [0.2, 0.4, 0.6, 0.8])
    0.833...
    """
    check_choice("average", average, _AVERAGES)
    pos_label = read_label("pos_label", pos_label)
    y_score = read_once(y_score, "y_score", False)
    truth, scores, weights = read_scored_rows(y_true, y_score, sample_weight, "y_score", True)
    if truth[0].ndim == 2:
        targets = _read_multilabel(truth, scores, pos_label)
    elif split := split_two_classes(truth):
        mask, column = orient(split, pos_label), _one_column(scores)
        _, precision, positives, negatives = summarize(mask, column, weights)
        if weights is not None:
            check_weight_total(positives + negatives)
        if not positives:
            warn(_NO_PRECISION)
        return precision if positives else 0.0
    elif pos_label != 1:
        raise ValueError(
            f"pos_label={pos_label!r} is for binary tasks, but y_true has more classes."
        )
    else:
        targets = encode_for_scores(truth, scores, y_score, None, "y_score")
    summaries, shares = _summarize_matrix(targets, scores, weights, average, 1.0, True)
    if not summaries[:, 2].all():
        warn(_NO_PRECISION)
    return _average(np.nan_to_num(summaries[:, 1]), shares, average)
