"""Confusion matrices, and the metrics of all classes at once."""

import math
from typing import Literal

import numpy as np

from fastmetrics._engine.checks import check_batch_weights
from fastmetrics._engine.counting import NAMES, check_matrix_size, count_labels
from fastmetrics._engine.truth import find_classes
from fastmetrics._formulas import counts as formulas
from fastmetrics._formulas.counts import Counts, over_classes
from fastmetrics._functions.parameters import documented
from fastmetrics._functions.tally import Tally, plain, read_columns, tally, tally_one_label
from fastmetrics._inputs.columns import Array, Labels, share_classes
from fastmetrics._inputs.errors import bad_option, check_choice, warn
from fastmetrics._inputs.frames import shared_order
from fastmetrics._inputs.options import (
    Data,
    check_flag,
    check_number,
    locate,
    optional_classes,
    read_classes,
    show_classes,
)
from fastmetrics._inputs.rows import check_weight_total, read_weights


def _count_matrix(
    truth: Labels,
    predicted: Labels,
    weights: Array | None,
    names: tuple[str, str],
    only: Array | None,
) -> tuple[Array, Array]:
    classes, matrix = count_labels(truth, predicted, weights, True, names, only)
    if weights is None:
        return classes, matrix
    total = np.add.reduce(matrix, axis=None)
    check_weight_total(total)
    if weights.dtype.kind == "f" or total >= 2.0**63:
        return classes, matrix
    if total < 2.0**53:
        return classes, matrix.astype(np.int64)
    matrix = np.zeros(matrix.shape, np.int64)
    for shift in (0, 21, 42):  # float64 adds 21-bit digits exactly
        digits = (weights.astype(np.int64) >> shift) & (2**21 - 1)
        sums = count_labels(truth, predicted, digits, True, names, only)[1]
        matrix += sums.astype(np.int64) << shift
    return classes, matrix


def _matrix(a: Data, b: Data, labels: Data, sample_weight: Data, names: tuple[str, str]) -> Array:
    wanted = None if labels is None else read_classes(labels)
    if wanted is not None:
        check_matrix_size(len(wanted))
    if type(a) is Tally:
        classes = a.classes
        matrix = np.stack(a.counts.of_class(1), axis=-1).reshape(-1, 2, 2)
        matrix = matrix.astype(np.int64) if a.weights is None else matrix
    else:
        truth, predicted = read_columns(a, b, names)
        weights = None if sample_weight is None else read_weights(sample_weight, len(truth[0]))
        classes, matrix = _count_matrix(truth, predicted, weights, names, wanted)
    if wanted is None:
        return matrix
    positions = locate(wanted, classes, ("labels", names[0]))
    occurs = positions >= 0
    is_empty = not matrix[..., positions[occurs], :].any()
    if is_empty and sample_weight is not None:  # rows of no weight are still rows
        is_empty = locate(wanted, find_classes(truth), ("labels", names[0])).max() < 0
    if is_empty:
        raise ValueError(f"None of labels {show_classes(wanted)} has a row in {names[0]}.")
    if np.array_equal(positions, np.arange(len(classes))):
        return matrix
    matrix = matrix.take(positions, axis=-2).take(positions, axis=-1)
    matrix[..., ~occurs, :] = matrix[..., ~occurs] = 0
    return matrix


@documented
def confusion_matrix(
    y_true: Data,
    y_pred: Data,
    *,
    labels: Data = None,
    sample_weight: Data = None,
    normalize: Literal["true", "pred", "all"] | None = None,
) -> Array:
    """Count the rows for each pair of a true class and a predicted class.

    Parameters
    ----------
    {one_label}
    {matrix_labels}
    {sample_weight}
    {normalize_matrix}

    Returns
    -------
    ndarray of shape (k, k)
        The cell [i, j] counts the rows of the i-th class that are predicted as the j-th. For two
        classes that is [[tn, fp], [fn, tp]].

    Examples
    --------
    >>> import fastmetrics as fm
    >>> fm.confusion_matrix(["cat", "cat", "dog", "dog"], ["cat", "dog", "dog", "dog"])
    array([[1, 1],
           [0, 2]])
    """
    if normalize is not None:
        check_choice("normalize", normalize, ("true", "pred", "all", None))
    matrix = _matrix(y_true, y_pred, labels, sample_weight, NAMES)
    if matrix.size == 1:
        warn(
            "Only one class occurs, so the matrix is 1 by 1. Pass labels to list all.", UserWarning
        )
    if normalize is None:
        return matrix
    return np.nan_to_num(formulas.normalize_matrix(matrix, normalize), copy=False)


@documented
def multilabel_confusion_matrix(
    y_true: Data,
    y_pred: Data,
    *,
    sample_weight: Data = None,
    labels: Data = None,
    samplewise: bool = False,
) -> Array:
    """A two-by-two confusion matrix for each class against the rest, or for each label.

    Parameters
    ----------
    {any_labels}
    {sample_weight}
    {chosen_labels}
    samplewise : bool, default False
        Whether to give a matrix for each row of a multilabel task, counted over its labels.

    Returns
    -------
    ndarray of shape (k, 2, 2) or (n, 2, 2)
        Each matrix is [[tn, fp], [fn, tp]].

    Examples
    --------
    >>> import fastmetrics as fm
    >>> fm.multilabel_confusion_matrix([[1, 0], [1, 1]], [[1, 1], [0, 1]]).tolist()
    [[[0, 0], [1, 1]], [[0, 1], [0, 1]]]
    """
    check_flag("samplewise", samplewise)
    wanted = optional_classes(labels)
    found = tally(y_true, y_pred, sample_weight, wanted, samplewise, needs_tn=True)
    if not samplewise:
        cells = np.stack(found.counts if wanted is None else found.select(wanted), axis=-1)
    elif found.multilabel is None or found.multilabel.per_row is None:
        raise ValueError("samplewise=True needs multilabel input, but there is one label per row.")
    else:
        cells = found.multilabel.per_row.T
        cells = cells if found.weights is None else cells * found.weights[:, None]
    is_whole = found.weights is None or (
        samplewise and found.weights.dtype.kind != "f" and cells.max() < 2.0**53
    )
    cells = cells.astype(np.int64 if is_whole else np.float64, order="C", copy=False)
    return cells.reshape(*cells.shape[:-1], 2, 2)


def _right_and_wrong(y_true: Data, y_pred: Data, sample_weight: Data) -> tuple[Array, Array]:
    found = tally(y_true, y_pred, sample_weight)
    if found.multilabel is None:
        return over_classes(found.counts.tp), over_classes(found.counts.fn)
    return np.asarray(found.multilabel.exact), np.asarray(found.multilabel.inexact)


@documented
def accuracy_score(
    y_true: Data, y_pred: Data, *, normalize: bool = True, sample_weight: Data = None
) -> float:
    """The share of the rows that are predicted correctly.

    A multilabel row is correct only if all its labels are.

    Parameters
    ----------
    {any_labels}
    normalize : bool, default True
        False gives the number of correct rows, or their weight, in place of their share.
    {sample_weight}

    Returns
    -------
    float
        The share or the number.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> fm.accuracy_score([0, 1, 2, 2], [0, 1, 1, 2])
    0.75
    """
    check_flag("normalize", normalize)
    right, wrong = _right_and_wrong(y_true, y_pred, sample_weight)
    return plain(right / (right + wrong) if normalize else right)


@documented
def zero_one_loss(
    y_true: Data, y_pred: Data, *, normalize: bool = True, sample_weight: Data = None
) -> float:
    """The share of the rows that are predicted wrongly.

    A multilabel row is wrong if any of its labels is.

    Parameters
    ----------
    {any_labels}
    normalize : bool, default True
        False gives the number of wrong rows, or their weight, in place of their share.
    {sample_weight}

    Returns
    -------
    float
        The share or the number.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> fm.zero_one_loss([0, 1, 2, 2], [0, 1, 1, 2])
    0.25
    """
    check_flag("normalize", normalize)
    right, wrong = _right_and_wrong(y_true, y_pred, sample_weight)
    return plain(wrong / (right + wrong) if normalize else wrong)


@documented
def hamming_loss(y_true: Data, y_pred: Data, *, sample_weight: Data = None) -> float:
    """The share of the labels that are predicted wrongly.

    In a multilabel task each cell counts on its own. With one class per row, this is the error
    rate.

    Parameters
    ----------
    {any_labels}
    {sample_weight}

    Returns
    -------
    float
        The share, from 0 to 1.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> fm.hamming_loss([[1, 0], [1, 1]], [[1, 1], [1, 1]])
    0.25
    """
    found = tally(y_true, y_pred, sample_weight)
    if found.multilabel is None:
        return plain(formulas.error_rate(found.counts))
    wrong = over_classes(found.counts.fp + found.counts.fn)
    return plain(wrong / (found.multilabel.total * len(found.classes)))


@documented
def balanced_accuracy_score(
    y_true: Data, y_pred: Data, *, sample_weight: Data = None, adjusted: bool = False
) -> float:
    """The mean recall of the classes in `y_true`, so that a rare class counts as much as any.

    Parameters
    ----------
    {one_label}
    {sample_weight}
    adjusted : bool, default False
        Whether to rescale the result so that guessing scores 0. A perfect model still scores 1.

    Returns
    -------
    float
        The mean recall, which is at most 1.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> fm.balanced_accuracy_score([0, 0, 0, 1], [0, 0, 0, 0])
    0.5
    """
    check_flag("adjusted", adjusted)
    counts = tally_one_label(y_true, y_pred, sample_weight, False).counts
    true_classes = over_classes(counts.tp + counts.fn > 0)
    if np.any(true_classes < counts.tp.shape[-1]):
        warn("y_pred has classes that y_true lacks; they have no recall to average.", UserWarning)
    score = formulas.balanced_accuracy(counts)
    if not adjusted:
        return plain(score)
    if np.any(true_classes == 1):
        warn("Adjusted balanced accuracy is undefined where y_true has only one class.")
    with np.errstate(divide="ignore", invalid="ignore"):
        return plain((score * true_classes - 1) / (true_classes - 1))


@documented
def matthews_corrcoef(y_true: Data, y_pred: Data, *, sample_weight: Data = None) -> float:
    """Matthews' correlation between the true and the predicted classes.

    Parameters
    ----------
    {one_label}
    {sample_weight}

    Returns
    -------
    float
        The correlation, from -1 to 1. Guessing gives 0, and so does a side that holds only one
        class.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> fm.matthews_corrcoef([0, 0, 1, 1], [0, 1, 1, 1])
    0.577...
    """
    return plain(formulas.mcc(tally_one_label(y_true, y_pred, sample_weight, True).counts))


def _count_among(
    a: Data, b: Data, labels: Data, sample_weight: Data, names: tuple[str, str]
) -> Counts:
    """Per-class counts of the rows that have one of `labels` on both sides."""
    wanted = read_classes(labels)
    if len(wanted) <= 1024 or type(a) is Tally:
        return Counts.of_matrix(_matrix(a, b, wanted, sample_weight, names))
    # A matrix would grow with the square of the classes, so the other rows get no weight instead.
    *codes, classes = share_classes(*read_columns(a, b, names), names)
    is_wanted = locate(classes, wanted, (names[0], "labels")) >= 0
    kept = is_wanted[codes[0]] & is_wanted[codes[1]]
    weights = read_weights(sample_weight, len(kept))
    check_batch_weights(weights, allow_zero=False)
    kept = kept if weights is None else kept * weights
    if not kept.any():
        return Counts(*np.zeros((4, 1)))
    return tally_one_label(codes[0], codes[1], kept, True, names).counts


@documented
def cohen_kappa_score(
    y1: Data,
    y2: Data,
    *,
    labels: Data = None,
    weights: Literal["linear", "quadratic"] | None = None,
    sample_weight: Data = None,
    replace_undefined_by: float = math.nan,
) -> float:
    """Cohen's kappa: how far two labellings of the same rows agree beyond chance.

    Parameters
    ----------
    y1 : array-like of shape (n,)
        The classes by one rater or model.
    y2 : array-like of shape (n,)
        The classes by the other.
    {matrix_labels}
    weights : {"linear", "quadratic"}, optional
        A disagreement then costs the distance between the classes' positions, or its square. An
        ordered categorical keeps its order. By default all disagreements cost the same.
    {sample_weight}
    replace_undefined_by : float, default nan
        The result where chance alone gives full agreement, or no row is left. It comes with a
        warning.

    Returns
    -------
    float
        Kappa, which is 1 for full agreement and 0 for that of chance.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> fm.cohen_kappa_score([0, 0, 1, 1], [0, 1, 1, 1])
    0.5
    """
    check_choice("weights", weights, ("linear", "quadratic", None))
    if replace_undefined_by == replace_undefined_by:
        check_number("replace_undefined_by", replace_undefined_by, -1, 1)
    names = ("y1", "y2")
    if weights is not None:
        if labels is None:  # distances follow the order that a categorical declares
            labels = shared_order(y1, y2, names)
        matrix = _matrix(y1, y2, labels, sample_weight, names)
        kappa = formulas.weighted_kappa(matrix, 1 if weights == "linear" else 2)
    elif labels is not None:
        kappa = formulas.cohen_kappa(_count_among(y1, y2, labels, sample_weight, names))
    else:
        kappa = formulas.cohen_kappa(tally_one_label(y1, y2, sample_weight, True, names).counts)
    if np.isnan(kappa).any():
        warn(
            "Cohen's kappa is undefined, as chance alone gives full agreement or no row is left; "
            f"using replace_undefined_by={replace_undefined_by}."
        )
        kappa = np.where(np.isnan(kappa), replace_undefined_by, kappa)
    return plain(kappa)


def _read_stand_ins(replace_undefined_by: float | dict[str, float]) -> tuple[float, float]:
    value = replace_undefined_by
    if isinstance(value, (int, float, np.number)) and (value == 1 or value != value):
        return float(value), float(value)
    if not (isinstance(value, dict) and {"LR+", "LR-"} <= value.keys()):
        raise bad_option("replace_undefined_by", value, 'NaN, 1.0 or {"LR+": ..., "LR-": ...}')
    for key, low, high in (("LR+", 1, math.inf), ("LR-", 0, 1)):
        if value[key] == value[key]:
            check_number(f"replace_undefined_by[{key!r}]", value[key], low, high)
    return float(value["LR+"]), float(value["LR-"])


@documented
def class_likelihood_ratios(
    y_true: Data,
    y_pred: Data,
    *,
    labels: Data = None,
    sample_weight: Data = None,
    replace_undefined_by: float | dict[str, float] = math.nan,
) -> tuple[float, float]:
    """How much a positive prediction, and a negative one, multiply the odds of being positive.

    Parameters
    ----------
    {one_label}
    labels : array-like, optional
        The negative class and the positive class. By default the greater of the two is positive.
    {sample_weight}
    replace_undefined_by : nan, 1.0 or dict, default nan
        The value of a ratio whose denominator is 0, which comes with a warning. A dict gives one
        for "LR+", from 1 up, and one for "LR-", from 0 to 1.

    Returns
    -------
    positive_ratio : float
        LR+, which is recall over the false positive rate. Higher is better.
    negative_ratio : float
        LR-, which is the false negative rate over specificity. Lower is better.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> fm.class_likelihood_ratios([0, 0, 1, 1], [0, 1, 1, 1])
    (2.0, 0.0)
    """
    stand_ins = _read_stand_ins(replace_undefined_by)
    found = tally_one_label(y_true, y_pred, sample_weight, True)
    wanted = optional_classes(labels)
    classes = found.classes if wanted is None else wanted
    if len(classes) != 2 or not set(found.classes.tolist()) <= set(classes.tolist()):
        raise ValueError(
            "Likelihood ratios need exactly two classes, but y_true and y_pred hold "
            f"{show_classes(found.classes)}"
            + ("." if wanted is None else f" and labels is {show_classes(wanted)}.")
        )
    counts = found.select(classes).of_class(1)
    if not counts.tp + counts.fn:
        warn("The likelihood ratios are undefined, as y_true has no positive row.")
    ratios = [
        float(formulas.positive_likelihood_ratio(counts)),
        float(formulas.negative_likelihood_ratio(counts)),
    ]
    causes = "LR+ is undefined without false positives", "LR- is undefined without true negatives"
    for index, cell in enumerate((counts.fp, counts.tn)):
        if not cell:
            warn(f"{causes[index]}; using {stand_ins[index]}, which replace_undefined_by sets.")
            ratios[index] = stand_ins[index]
    return ratios[0], ratios[1]
