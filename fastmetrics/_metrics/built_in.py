"""Every metric that can be asked for by name. docs/architecture.md shows how to add one."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from fastmetrics._formulas import bounds, chance, counts
from fastmetrics._formulas.calibration import calibration_gap
from fastmetrics._inputs.errors import check_choice
from fastmetrics._inputs.options import check_bins, check_number
from fastmetrics._metrics.exact import DeLong, Proportion, ShareOfRows
from fastmetrics._metrics.metric import Metric
from fastmetrics._metrics.of_counts import CLASS_COUNTS, RIGHT_LABELS, RIGHT_ROWS
from fastmetrics._metrics.of_curves import THRESHOLD_TABLES
from fastmetrics._metrics.of_rows import RowValues, mean, reliability
from fastmetrics._predictions.predictions import Predictions

SIGNED = (-1.0, 1.0)


def of_class(name: str, formula: Callable[..., Any], **options: Any) -> Metric:
    return Metric(name, CLASS_COUNTS, formula, per_class=True, **{"is_monotone": True, **options})


def of_matrix(name: str, formula: Callable[..., Any], **options: Any) -> Metric:
    return Metric(name, CLASS_COUNTS, formula, takes_multilabel=False, **options)


def of_curve(name: str, formula: Callable[..., Any], **options: Any) -> Metric:
    return Metric(name, THRESHOLD_TABLES, formula, per_class=True, **options)


def loss(name: str, values: Callable[..., Any], worst: Any = None, **options: Any) -> Metric:
    return Metric(name, RowValues(name, values, worst), mean, higher_is_better=False, **options)


def fbeta(*, beta: float) -> Metric:
    return of_class("fbeta", partial(counts.fbeta, beta=check_number("beta", beta, 0, math.inf)))


def calibration_error(*, n_bins: int = 15, norm: str = "l1") -> Metric:
    check_choice("norm", norm, ("l1", "max"))
    source, formula = reliability(check_bins(n_bins)), partial(calibration_gap, norm=norm)
    return Metric(
        "calibration_error", source, formula, title="Calibration error", higher_is_better=False
    )


# An entry is a Metric, or a function of the same name that makes one from parameters.
ENTRIES: list[Metric | Callable[..., Metric]] = [
    Metric(
        "accuracy",
        RIGHT_ROWS,
        counts.accuracy,
        title="Accuracy",
        chance=chance.commonest_class,
        exact=ShareOfRows("tp", "fn"),
        is_monotone=True,
    ),
    Metric(
        "error_rate",
        RIGHT_ROWS,
        counts.error_rate,
        title="Error rate",
        higher_is_better=False,
        exact=ShareOfRows("fn", "tp"),
        is_monotone=True,
    ),
    Metric(
        "hamming_loss",
        RIGHT_LABELS,
        counts.error_rate,
        title="Hamming loss",
        higher_is_better=False,
        chance=chance.rarer_answer,
        exact=ShareOfRows("fn", "tp", by_label=True),
        is_monotone=True,
    ),
    of_matrix(
        "balanced_accuracy",
        counts.balanced_accuracy,
        title="Balanced accuracy",
        chance=chance.one_in_true_classes,
        is_monotone=True,
        averages_classes=True,
    ),
    of_matrix(
        "mcc", counts.mcc, title="MCC", limits=SIGNED, chance=chance.constant(0), is_monotone=True
    ),
    of_matrix(
        "cohen_kappa",
        counts.cohen_kappa,
        title="Cohen's kappa",
        limits=SIGNED,
        chance=chance.constant(0),
    ),
    of_class(
        "precision",
        counts.precision,
        title="Precision",
        chance=chance.share_if_present,
        exact=Proportion("tp", "fp"),
    ),
    of_class(
        "recall",
        counts.recall,
        title="Recall",
        chance=chance.one_in_present_classes,
        exact=Proportion("tp", "fn"),
    ),
    of_class("specificity", counts.specificity, exact=Proportion("tn", "fp")),
    of_class("npv", counts.npv, exact=Proportion("tn", "fn")),
    of_class(
        "fpr", counts.false_positive_rate, higher_is_better=False, exact=Proportion("fp", "tn")
    ),
    of_class(
        "fnr", counts.false_negative_rate, higher_is_better=False, exact=Proportion("fn", "tp")
    ),
    of_class("f1", counts.fbeta, title="F1", chance=chance.f1_of_flagging_all),
    fbeta,
    of_class("jaccard", counts.jaccard),
    of_class("iou", counts.jaccard),
    of_class("youden_j", counts.youden_j, limits=SIGNED),
    of_curve(
        "roc_auc",
        lambda curves: np.asarray(curves.summary(with_precision=False))[..., 0],
        title="ROC AUC",
        chance=chance.constant(0.5),
        exact=DeLong(),
        counts_pairs=True,
        bounds=bounds.area_bounds,
    ),
    of_curve(
        "average_precision",
        lambda curves: np.asarray(curves.summary())[..., 1],
        title="Average precision",
        chance=chance.share_if_true,
        bounds=bounds.precision_bounds,
    ),
    of_curve("ks", lambda curves: curves.sweep(lambda c: abs(counts.youden_j(c)).max(axis=-1))),
    loss(
        "log_loss",
        Predictions.log_losses,
        worst=math.log1p,  # the true class is given a chance of one in the number of rows
        title="Log loss",
        limits=(0.0, math.inf),
        chance=chance.log_loss_of_shares,
    ),
    loss(
        "brier_score",
        Predictions.brier_scores,
        worst=lambda _rows: 1.0,
        title="Brier score",
        limits=(0.0, 2.0),
        chance=chance.brier_of_shares,
    ),
    calibration_error,
]
