"""Binary curves: one point per distinct score."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from fastmetrics._engine import dispatch
from fastmetrics._engine.checks import check_batch_weights
from fastmetrics._engine.sorting import UnsortedRows, tabulate
from fastmetrics._engine.truth import find_classes, mask_positives, orient, split_two_classes
from fastmetrics._formulas import curves
from fastmetrics._formulas.counts import Counts
from fastmetrics._functions import averaged, counts
from fastmetrics._functions.parameters import documented
from fastmetrics._functions.tally import Tally
from fastmetrics._inputs.columns import Array, Labels, label_values, read_numbers
from fastmetrics._inputs.errors import bad_option, warn
from fastmetrics._inputs.options import Data, check_flag, read_label
from fastmetrics._inputs.positive import is_conventional
from fastmetrics._inputs.rows import as_column, check_rows, read_scored_rows

_SWEEPABLE: list[object] = [
    counts.accuracy_score,
    counts.balanced_accuracy_score,
    counts.cohen_kappa_score,
    counts.confusion_matrix,
    counts.hamming_loss,
    counts.matthews_corrcoef,
    counts.multilabel_confusion_matrix,
    counts.zero_one_loss,
    averaged.f1_score,
    averaged.fbeta_score,
    averaged.jaccard_score,
    averaged.precision_score,
    averaged.recall_score,
]


def _read_binary(
    y_true: Data, y_score: Data, sample_weight: Data
) -> tuple[Labels, Array, Array | None]:
    truth, scores, weights = read_scored_rows(y_true, y_score, sample_weight, "y_score")
    return truth, as_column(scores, "y_score"), weights


def _unsorted(is_positive: Array, scores: Array, weights: Array | None) -> UnsortedRows:
    check_batch_weights(weights, allow_zero=False)
    return UnsortedRows(is_positive, scores, weights)


def _read_rows(y_true: Data, y_score: Data, pos_label: object, sample_weight: Data) -> UnsortedRows:
    truth, scores, weights = _read_binary(y_true, y_score, sample_weight)
    return _unsorted(mask_positives(truth, read_label("pos_label", pos_label)), scores, weights)


@documented
def roc_curve(
    y_true: Data,
    y_score: Data,
    *,
    pos_label: object = None,
    sample_weight: Data = None,
    drop_intermediate: bool = True,
) -> tuple[Array, Array, Array]:
    """The false and true positive rates at each threshold.

    A row is predicted positive if its score is at least the threshold.

    Parameters
    ----------
    {binary_scores}
    {pos_label}
    {sample_weight}
    drop_intermediate : bool, default True
        Whether to leave out the points that lie midway between their neighbours.

    Returns
    -------
    fpr : ndarray
        The share of the negative rows that are predicted positive, rising from 0 to 1.
    tpr : ndarray
        The share of the positive rows that are predicted positive.
    thresholds : ndarray
        The distinct scores in falling order, after infinity, at which no row is positive.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> y_true, y_score = [0, 1, 0, 1], [0.2, 0.4, 0.6, 0.8]
    >>> fpr, tpr, thresholds = fm.roc_curve(y_true, y_score)
    >>> fpr, tpr
    (array([0. , 0. , 0.5, 0.5, 1. ]), array([0. , 0.5, 0.5, 1. , 1. ]))
    >>> thresholds
    array([inf, 0.8, 0.6, 0.4, 0.2])
    """
    check_flag("drop_intermediate", drop_intermediate)
    rows = _read_rows(y_true, y_score, pos_label, sample_weight)
    fpr, tpr, thresholds = curves.roc(rows, drop_intermediate)
    if fpr[0] != 0:
        warn("The false positive rate is undefined, as y_true has no negative row.")
    if tpr[0] != 0:
        warn("The true positive rate is undefined, as y_true has no positive row.")
    return fpr, tpr, thresholds


@documented
def precision_recall_curve(
    y_true: Data,
    y_score: Data,
    *,
    pos_label: object = None,
    sample_weight: Data = None,
    drop_intermediate: bool = False,
) -> tuple[Array, Array, Array]:
    """Precision and recall at each threshold.

    A row is predicted positive if its score is at least the threshold.

    Parameters
    ----------
    {binary_scores}
    {pos_label}
    {sample_weight}
    drop_intermediate : bool, default False
        Whether to leave out the points that have the same recall as both their neighbours.

    Returns
    -------
    precision : ndarray
        The precision at each threshold, and then a last value of 1.
    recall : ndarray
        The recall at each threshold, and then a last value of 0.
    thresholds : ndarray
        The distinct scores in rising order. The last point has none, so this is one shorter.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> y_true, y_score = [0, 1, 0, 1], [0.2, 0.4, 0.6, 0.8]
    >>> precision, recall, thresholds = fm.precision_recall_curve(y_true, y_score)
    >>> precision.round(2), recall
    (array([0.5 , 0.67, 0.5 , 1.  , 1.  ]), array([1. , 1. , 0.5, 0.5, 0. ]))
    >>> thresholds
    array([0.2, 0.4, 0.6, 0.8])
    """
    check_flag("drop_intermediate", drop_intermediate)
    rows = _read_rows(y_true, y_score, pos_label, sample_weight)
    precision, recall, thresholds = curves.precision_recall(rows, drop_intermediate)
    if recall[-1] != 0:
        warn("Recall is undefined, as y_true has no positive row; using 1.")
        recall[:-1], recall[-1] = 1, 0
    return precision, recall, thresholds


@documented
def det_curve(
    y_true: Data,
    y_score: Data,
    pos_label: object = None,
    sample_weight: Data = None,
    drop_intermediate: bool = False,
) -> tuple[Array, Array, Array]:
    """The false positive and false negative rates at each threshold: the detection error tradeoff.

    A row is predicted positive if its score is at least the threshold. The curve runs from the
    highest threshold that misses no positive row to the lowest that flags no negative one.

    Parameters
    ----------
    {binary_scores}
    {pos_label}
    {sample_weight}
    drop_intermediate : bool, default False
        Whether to leave out the points that have the same false negative rate as both their
        neighbours.

    Returns
    -------
    fpr : ndarray
        The share of the negative rows that are predicted positive.
    fnr : ndarray
        The share of the positive rows that are predicted negative.
    thresholds : ndarray
        The scores in rising order. The last is infinity if a negative row has the highest score.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> y_true, y_score = [0, 1, 0, 1], [0.2, 0.4, 0.6, 0.8]
    >>> fm.det_curve(y_true, y_score)
    (array([0.5, 0.5, 0. ]), array([0. , 0.5, 0.5]), array([0.4, 0.6, 0.8]))
    """
    check_flag("drop_intermediate", drop_intermediate)
    truth, scores, weights = _read_binary(y_true, y_score, sample_weight)
    split = split_two_classes(truth)
    if split is None or len(split[1]) != 2:
        raise ValueError(f"y_true must have 2 classes, but it has {len(find_classes(truth))}.")
    pos_label = read_label("pos_label", pos_label)
    is_known = pos_label is None or pos_label in split[1]
    is_positive = orient(split, pos_label) if is_known else mask_positives(truth, pos_label)
    fpr, fnr, thresholds = curves.det(_unsorted(is_positive, scores, weights), drop_intermediate)
    if np.isnan(fpr[0] + fnr[0]):
        warn("An error rate is undefined, as one class of y_true has no weight.")
    return fpr, fnr, thresholds


@documented
def confusion_matrix_at_thresholds(
    y_true: Data, y_score: Data, *, pos_label: object = None, sample_weight: Data = None
) -> tuple[Array, Array, Array, Array, Array]:
    """The four confusion counts at each threshold.

    A row is predicted positive if its score is at least the threshold.

    Parameters
    ----------
    {binary_scores}
    {pos_label}
    {sample_weight}

    Returns
    -------
    tn : ndarray
        The negative rows that are predicted negative, or their weight.
    fp : ndarray
        The negative rows that are predicted positive.
    fn : ndarray
        The positive rows that are predicted negative.
    tp : ndarray
        The positive rows that are predicted positive.
    thresholds : ndarray
        The distinct scores in falling order.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> y_true, y_score = [0, 1, 0, 1], [0.2, 0.4, 0.6, 0.8]
    >>> tn, fp, fn, tp, thresholds = fm.confusion_matrix_at_thresholds(y_true, y_score)
    >>> tp, thresholds
    (array([1., 1., 2., 2.]), array([0.8, 0.6, 0.4, 0.2]))
    """
    rows = _read_rows(y_true, y_score, pos_label, sample_weight)
    (tn, fp, fn, tp), thresholds = curves.counts_at_thresholds(rows)
    return tn[1:], fp[1:], fn[1:], tp[1:], thresholds


@documented
def metric_at_thresholds(
    y_true: Data,
    y_score: Data,
    metric_func: Callable[..., Any],
    *,
    sample_weight: Data = None,
    metric_params: dict[str, Any] | None = None,
) -> tuple[Array, Array]:
    """Any metric of predicted classes, at each threshold.

    A row whose score is at least the threshold is predicted as the greater class. The count metrics
    of this package take one sweep for all thresholds. Any other function is called once for each.

    Parameters
    ----------
    {binary_scores}
    metric_func : callable
        The metric, which is called as `metric_func(y_true, y_pred, **metric_params)`.
    {sample_weight}
    metric_params : dict, optional
        Further arguments for `metric_func`.

    Returns
    -------
    values : ndarray
        The metric at each threshold, along the first axis.
    thresholds : ndarray
        The distinct scores in falling order.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> y_true, y_score = [0, 1, 0, 1], [0.2, 0.4, 0.6, 0.8]
    >>> fm.metric_at_thresholds(y_true, y_score, fm.accuracy_score)
    (array([0.75, 0.5 , 0.75, 0.5 ]), array([0.8, 0.6, 0.4, 0.2]))
    """
    if not callable(metric_func):
        raise bad_option("metric_func", metric_func, "a function")
    if not isinstance(metric_params, dict | None):
        raise bad_option("metric_params", metric_params, "a dict or None")
    truth, scores, weights = _read_binary(y_true, y_score, sample_weight)
    split = split_two_classes(truth)
    table = tabulate(*_unsorted(split[0] if split else np.ones(len(scores), bool), scores, weights))
    present = split[1] if split else [0, 1]
    if len(present) == 1 and is_conventional(present):
        present = [min(present[0], 0), 1]
    elif len(present) == 1:
        raise ValueError(f"y_true holds only {present[0]!r}, so the other class is unknown.")
    classes, options = np.array(present), dict(metric_params or {})

    function, fixed = metric_func, options
    if isinstance(metric_func, partial) and not metric_func.args:
        function, fixed = metric_func.func, metric_func.keywords | options
    if function in _SWEEPABLE and "sample_weight" not in fixed and split and len(split[1]) == 2:
        cells, _ = curves.counts_at_thresholds(table)

        def measure(part: slice) -> Array:
            both = Counts(*(cell[1:][part] for cell in cells)).with_negative_class()
            return np.asarray(metric_func(Tally(classes, both, weights), None, **options))

        parts = map(measure, curves.cache_sized_parts(len(table.thresholds)))
        return np.concatenate(list(parts)), table.thresholds

    labels = label_values(truth)
    if weights is not None:
        kept = weights != 0
        labels, scores, options["sample_weight"] = labels[kept], scores[kept], weights[kept]
    predictions = (classes.take(scores >= threshold) for threshold in table.thresholds)
    return np.asarray([metric_func(labels, p, **options) for p in predictions]), table.thresholds


def auc(x: Data, y: Data) -> float:
    """The area under a line through the given points, by the trapezoid rule.

    Parameters
    ----------
    x : array-like of shape (n,)
        The positions of at least two points. They must only rise or only fall.
    y : array-like of shape (n,)
        The heights of the points.

    Returns
    -------
    float
        The area, which is the same for either direction of `x`.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> fm.auc([0, 0.5, 1], [0, 1, 1])
    0.75
    """
    xs, ys = as_column(read_numbers(x, "x"), "x"), as_column(read_numbers(y, "y"), "y")
    check_rows(len(xs), len(ys), ("x", "y"))
    if len(xs) < 2:
        raise ValueError("x and y have one point, but an area needs at least two.")
    if xs.itemsize == 8 and xs.dtype.kind != "f":  # float64 holds their distances better
        xs = xs.astype(np.uint64) - xs.min().astype(np.uint64)
    area, rises, falls = dispatch.kernels.trapezoids(xs, ys)
    if rises and falls:
        steps = np.sign(np.diff(xs.astype(np.float64)))
        row = max((steps > 0).argmax(), (steps < 0).argmax()) + 1
        raise ValueError(f"x must only rise or only fall, but it turns at row {row}.")
    return -area if falls else area
