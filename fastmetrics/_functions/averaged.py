"""Per-class metrics and their averages."""

import math
from collections.abc import Collection
from functools import partial
from typing import Any, overload

from fastmetrics._formulas import counts as formulas
from fastmetrics._functions.averaging import choose
from fastmetrics._functions.signatures import Average, ZeroDivision, averaged, averaged_with_beta
from fastmetrics._inputs.columns import Array
from fastmetrics._inputs.errors import bad_option
from fastmetrics._inputs.options import Data, Label, check_number


@averaged
def precision_score(
    y_true: Data,
    y_pred: Data,
    *,
    labels: Data = None,
    pos_label: Label | None = 1,
    average: Average | None = "binary",
    sample_weight: Data = None,
    zero_division: ZeroDivision = "warn",
) -> Any:
    """The share of predicted positives that are right: tp / (tp + fp).

    `average` is "binary" for the class `pos_label` alone, None for every class, "micro" to pool the
    counts, "macro" or "weighted" (by true rows) for a mean over classes, or "samples" for a mean
    over multilabel rows. `labels` picks and orders the classes. An undefined value becomes
    `zero_division`: 0, 1, NaN (left out of means) or "warn", which is 0 with a warning.
    """
    chosen = choose(y_true, y_pred, labels, pos_label, average, sample_weight)
    return chosen.average(formulas.precision, "precision", zero_division)


@averaged
def recall_score(
    y_true: Data,
    y_pred: Data,
    *,
    labels: Data = None,
    pos_label: Label | None = 1,
    average: Average | None = "binary",
    sample_weight: Data = None,
    zero_division: ZeroDivision = "warn",
) -> Any:
    """The share of true positives that are found: tp / (tp + fn). See `precision_score`."""
    chosen = choose(y_true, y_pred, labels, pos_label, average, sample_weight)
    return chosen.average(formulas.recall, "recall", zero_division)


@averaged
def f1_score(
    y_true: Data,
    y_pred: Data,
    *,
    labels: Data = None,
    pos_label: Label | None = 1,
    average: Average | None = "binary",
    sample_weight: Data = None,
    zero_division: ZeroDivision = "warn",
) -> Any:
    """The harmonic mean of precision and recall. See `precision_score`."""
    chosen = choose(y_true, y_pred, labels, pos_label, average, sample_weight)
    return chosen.average(formulas.fbeta, "f-score", zero_division)


@averaged_with_beta
def fbeta_score(
    y_true: Data,
    y_pred: Data,
    *,
    beta: float,
    labels: Data = None,
    pos_label: Label | None = 1,
    average: Average | None = "binary",
    sample_weight: Data = None,
    zero_division: ZeroDivision = "warn",
) -> Any:
    """The F-score in which recall matters `beta` times as much. See `precision_score`."""
    formula = partial(formulas.fbeta, beta=check_number("beta", beta, 0, math.inf))
    chosen = choose(y_true, y_pred, labels, pos_label, average, sample_weight)
    return chosen.average(formula, "f-score", zero_division, 0 < beta < math.inf)


@averaged
def jaccard_score(
    y_true: Data,
    y_pred: Data,
    *,
    labels: Data = None,
    pos_label: Label | None = 1,
    average: Average | None = "binary",
    sample_weight: Data = None,
    zero_division: ZeroDivision = "warn",
) -> Any:
    """Intersection over union: tp / (tp + fp + fn). See `precision_score`."""
    chosen = choose(y_true, y_pred, labels, pos_label, average, sample_weight)
    return chosen.average(formulas.jaccard, "jaccard", zero_division)


@overload
def precision_recall_fscore_support(
    y_true: Data,
    y_pred: Data,
    *,
    beta: float = 1.0,
    labels: Data = None,
    pos_label: Label | None = 1,
    average: None = None,
    warn_for: Collection[str] = ...,
    sample_weight: Data = None,
    zero_division: ZeroDivision = "warn",
) -> tuple[Array, Array, Array, Array]: ...
@overload
def precision_recall_fscore_support(
    y_true: Data,
    y_pred: Data,
    *,
    beta: float = 1.0,
    labels: Data = None,
    pos_label: Label | None = 1,
    average: Average,
    warn_for: Collection[str] = ...,
    sample_weight: Data = None,
    zero_division: ZeroDivision = "warn",
) -> tuple[float, float, float, None]: ...
def precision_recall_fscore_support(
    y_true: Data,
    y_pred: Data,
    *,
    beta: float = 1.0,
    labels: Data = None,
    pos_label: Label | None = 1,
    average: Average | None = None,
    warn_for: Collection[str] = ("precision", "recall", "f-score"),
    sample_weight: Data = None,
    zero_division: ZeroDivision = "warn",
) -> tuple[Any, Any, Any, Array | None]:
    """Return precision, recall, F-beta and the true rows per class, which is None in an average.

    `warn_for` names the metrics that warn when undefined. See `precision_score` for the rest.
    """
    fbeta = partial(formulas.fbeta, beta=check_number("beta", beta, 0, math.inf))
    if not isinstance(warn_for, (list, tuple, set)):
        raise bad_option("warn_for", warn_for, "a list, tuple or set")
    chosen = choose(y_true, y_pred, labels, pos_label, average, sample_weight)
    # At either end of beta's range the F-score is precision or recall, which warn for themselves.
    warns_for_fbeta = "f-score" in warn_for and 0 < beta < math.inf
    return (
        chosen.average(formulas.precision, "precision", zero_division, "precision" in warn_for),
        chosen.average(formulas.recall, "recall", zero_division, "recall" in warn_for),
        chosen.average(fbeta, "f-score", zero_division, warns_for_fbeta),
        chosen.support() if average is None else None,
    )
