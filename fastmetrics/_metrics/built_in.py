"""Every metric that can be asked for by name. docs/architecture.md shows how to add one."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fastmetrics._engine.queries import Ranked
from fastmetrics._engine.scanning import Reads
from fastmetrics._formulas import bounds, chance, counts, sweeps
from fastmetrics._formulas.calibration import calibration_gap, calibration_ratio
from fastmetrics._formulas.curves import standardize_partial_area
from fastmetrics._inputs.errors import check_choice
from fastmetrics._inputs.options import check_bins, check_integer, check_number
from fastmetrics._metrics.curve_slopes import Slopes
from fastmetrics._metrics.exact import (
    DeLong,
    Jackknife,
    Overlap,
    Proportion,
    ShareOfHits,
    ShareOfRows,
)
from fastmetrics._metrics.metric import Metric
from fastmetrics._metrics.of_calibration import PositiveReliability, reliability
from fastmetrics._metrics.of_counts import CLASS_COUNTS, RIGHT_LABELS, RIGHT_ROWS
from fastmetrics._metrics.of_curves import THRESHOLD_TABLES
from fastmetrics._metrics.of_orders import OrderedCounts
from fastmetrics._metrics.of_queries import query_values
from fastmetrics._metrics.of_rows import ClassLosses, RowValues, mean, normalized_entropy
from fastmetrics._metrics.sweeps import Curves
from fastmetrics._predictions.predictions import Predictions

SIGNED, UNBOUNDED = (-1.0, 1.0), (0.0, math.inf)
_RATIO: Any = {"limits": UNBOUNDED, "chance": chance.constant(1), "is_monotone": False}


def of_class(name: str, formula: Callable[..., Any], **options: Any) -> Metric:
    return Metric(name, CLASS_COUNTS, formula, per_class=True, **{"is_monotone": True, **options})


def of_matrix(name: str, formula: Callable[..., Any], **options: Any) -> Metric:
    return Metric(name, CLASS_COUNTS, formula, takes_multilabel=False, **options)


def of_curve(name: str, formula: Callable[..., Any], **options: Any) -> Metric:
    return Metric(name, THRESHOLD_TABLES, formula, per_class=True, **options)


def loss(
    name: str,
    values: Callable[..., Any],
    worst: Any = None,
    needs: Reads = Reads.MATRIX,
    **options: Any,
) -> Metric:
    return Metric(
        name, RowValues(name, values, worst, needs=needs), mean, higher_is_better=False, **options
    )


def swept(name: str, formula: Callable[..., Any], *parameters: Any, **options: Any) -> Metric:
    """From a formula of `_formulas/sweeps.py`."""

    def measure(curves: Curves) -> Any:
        return curves.sweep(lambda c: formula(c, *parameters).value)

    return of_curve(name, measure, cut=lambda c: formula(c, *parameters).point, **options)


def of_top(
    formula: Callable[..., Any], k: int | None, share: float | None, **options: Any
) -> Metric:
    if (k is None) == (share is None):
        raise ValueError(
            f"{formula.__name__} needs either k, a number of rows, or a share of them."
        )
    size = _read_k(k), None if share is None else check_number("share", share, 0, 1, open_low=True)
    return swept(formula.__name__, formula, *size, takes_grades=True, **options)


def of_query(name: str, measure: Callable[[Ranked], Any], k: int | None) -> Metric:
    return Metric(name, query_values(name, measure, _read_k(k)), mean, takes_grades=True)


def _read_k(k: int | None) -> int | None:
    return None if k is None else check_integer("k", k, 1)


def _area(curves: Curves, max_fpr: float = 1.0) -> Any:
    return standardize_partial_area(np.asarray(curves.summary(False, max_fpr))[..., 0], max_fpr)


# The metrics that have parameters.


def fbeta(*, beta: float) -> Metric:
    return of_class("fbeta", partial(counts.fbeta, beta=check_number("beta", beta, 0, math.inf)))


def cohen_kappa(*, weights: str | None = None) -> Metric:
    check_choice("weights", weights, ("linear", "quadratic", None))

    def formula(view: Any) -> Any:
        if isinstance(view, counts.Counts):  # as for two classes, which have one distance
            return counts.cohen_kappa(view)
        return counts.weighted_kappa(view, 1 if weights == "linear" else 2)

    options: Any = {"title": "Cohen's kappa", "limits": SIGNED, "chance": chance.constant(0)}
    found = of_matrix("cohen_kappa", formula, **options)
    return found if weights is None else replace(found, source=OrderedCounts())


def roc_auc(*, max_fpr: float | None = None) -> Metric:
    limit = 1.0 if max_fpr is None else check_number("max_fpr", max_fpr, 0, 1, open_low=True)
    slopes = Slopes(False, limit, 0.5 / (limit - limit * limit / 2))
    whole = {"exact": DeLong(), "counts_pairs": True, "bounds": bounds.area_bounds}
    options = {"title": "ROC AUC", "chance": chance.constant(0.5), **(whole if limit == 1 else {})}
    return of_curve("roc_auc", partial(_area, max_fpr=limit), slopes=slopes, **options)


def recall_at_fpr(*, fpr: float) -> Metric:
    return swept("recall_at_fpr", sweeps.recall_at_fpr, check_number("fpr", fpr, 0, 1))


def fpr_at_recall(*, recall: float) -> Metric:
    bound = check_number("recall", recall, 0, 1)
    return swept("fpr_at_recall", sweeps.fpr_at_recall, bound, higher_is_better=False)


def precision_at_recall(*, recall: float) -> Metric:
    bound = check_number("recall", recall, 0, 1)
    return swept(
        "precision_at_recall", sweeps.precision_at_recall, bound, chance=chance.share_if_true
    )


def recall_at_precision(*, precision: float) -> Metric:
    bound = check_number("precision", precision, 0, 1)
    return swept("recall_at_precision", sweeps.recall_at_precision, bound)


def precision_at_k(*, k: int | None = None, share: float | None = None) -> Metric:
    return of_top(sweeps.precision_at_k, k, share, chance=chance.of_top(k, chance.share_if_true))


def recall_at_k(*, k: int | None = None, share: float | None = None) -> Metric:
    return of_top(sweeps.recall_at_k, k, share)


def lift_at_k(*, k: int | None = None, share: float | None = None) -> Metric:
    level = chance.of_top(k, chance.constant(1))
    return of_top(sweeps.lift_at_k, k, share, limits=UNBOUNDED, chance=level)


def ndcg(*, k: int | None = None) -> Metric:
    return of_query("ndcg", lambda ranked: counts.ratio(ranked.dcg, ranked.ideal_dcg), k)


def mrr(*, k: int | None = None) -> Metric:
    return of_query("mrr", lambda ranked: ranked.reciprocal_rank, k)


def hit_rate(*, k: int) -> Metric:
    return of_query("hit_rate", lambda ranked: ranked.hit, check_integer("k", k, 1))


def top_k_accuracy(*, k: int) -> Metric:
    k = check_integer("k", k, 1)
    source = RowValues(
        f"top_{k}", partial(Predictions.top_hits, k=k), takes_raw_scores=True, needs=Reads.RANKS
    )
    options: Any = {"chance": chance.commonest_classes(k), "exact": ShareOfHits()}
    return Metric("top_k_accuracy", source, mean, takes_multilabel=False, **options)


def calibration_error(*, n_bins: int = 15, norm: str = "l1", strategy: str = "uniform") -> Metric:
    check_choice("norm", norm, ("l1", "l2", "max"))
    check_choice("strategy", strategy, ("uniform", "quantile"))
    source, formula = reliability(check_bins(n_bins), strategy), partial(calibration_gap, norm=norm)
    options: Any = {"title": "Calibration error", "higher_is_better": False, "is_distance": True}
    return Metric("calibration_error", source, formula, **options)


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
        exact=Jackknife(),
    ),
    of_matrix(
        "mcc", counts.mcc, title="MCC", limits=SIGNED, chance=chance.constant(0), is_monotone=True
    ),
    cohen_kappa,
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
    of_class(
        "f1",
        counts.fbeta,
        title="F1",
        chance=chance.f1_of_flagging_all,
        exact=Overlap(is_dice=True),
    ),
    fbeta,
    of_class("jaccard", counts.jaccard, exact=Overlap()),
    of_class("iou", counts.jaccard, exact=Overlap()),
    of_class("youden_j", counts.youden_j, limits=SIGNED),
    of_class("dice", counts.fbeta, chance=chance.f1_of_flagging_all, exact=Overlap(is_dice=True)),
    of_class("tpr", counts.recall, exact=Proportion("tp", "fn")),
    of_class("sensitivity", counts.recall, exact=Proportion("tp", "fn")),
    of_class(
        "fdr", counts.false_discovery_rate, higher_is_better=False, exact=Proportion("fp", "tp")
    ),
    of_class(
        "selection_rate",
        counts.selection_rate,
        exact=Proportion("tp fp", "tn fn"),
        is_monotone=False,
    ),
    of_class("positive_likelihood_ratio", counts.positive_likelihood_ratio, **_RATIO),
    of_class(
        "negative_likelihood_ratio",
        counts.negative_likelihood_ratio,
        higher_is_better=False,
        **_RATIO,
    ),
    roc_auc,
    of_curve(
        "gini",
        lambda curves: 2 * _area(curves) - 1,
        limits=SIGNED,
        chance=chance.constant(0),
        exact=DeLong(),
        slopes=Slopes(scale=2),
        counts_pairs=True,
    ),
    of_curve(
        "average_precision",
        lambda curves: np.asarray(curves.summary())[..., 1],
        title="Average precision",
        chance=chance.share_if_true,
        bounds=bounds.precision_bounds,
        slopes=Slopes(of_precision=True),
    ),
    swept("ks", sweeps.ks, chance=chance.constant(0)),
    swept("eer", sweeps.equal_error_rate, higher_is_better=False, chance=chance.constant(0.5)),
    *(recall_at_fpr, fpr_at_recall, precision_at_recall, recall_at_precision),
    *(precision_at_k, recall_at_k, lift_at_k, ndcg, mrr, hit_rate, top_k_accuracy),
    loss(
        "log_loss",
        Predictions.log_losses,
        worst=np.log1p,  # the true class is given a chance of one in the number of rows
        needs=Reads.SOFTMAX,
        title="Log loss",
        limits=UNBOUNDED,
        chance=chance.log_loss_of_shares,
    ),
    loss(
        "brier_score",
        Predictions.brier_scores,
        worst=lambda _rows: 1.0,
        needs=Reads.SOFTMAX,
        title="Brier score",
        limits=(0.0, 2.0),
        chance=chance.brier_of_shares,
    ),
    Metric(
        "normalized_entropy",
        ClassLosses("log_loss_by_class"),
        normalized_entropy,
        higher_is_better=False,
        limits=UNBOUNDED,
        chance=chance.constant(1),
    ),
    calibration_error,
    Metric(
        "calibration_ratio",
        PositiveReliability("positive_probability", 15),
        calibration_ratio,
        title="Calibration ratio",
        limits=UNBOUNDED,
        target=1.0,
    ),
]
