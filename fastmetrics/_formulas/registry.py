"""Every metric that can be asked for by name."""

from collections.abc import Callable
from functools import partial
from typing import Literal, NamedTuple

import numpy as np

from fastmetrics._formulas import counts as formulas
from fastmetrics._formulas.counts import Counts, mean_of_defined
from fastmetrics._inputs.columns import Array
from fastmetrics._inputs.errors import check_choice
from fastmetrics._inputs.options import check_number


class Metric(NamedTuple):
    name: str
    # What the formula takes. "matrix": Counts. "curve": an array whose last axis is a Summary.
    # "loss": the mean of the rows' losses.
    table: Literal["matrix", "curve", "loss"]
    formula: Callable[..., Array]
    higher_is_better: bool = True
    per_class: bool = False  # so it takes an `average`
    # For a plain proportion, the cells that are its successes and its failures.
    proportion: tuple[str, str] | None = None
    # Whether a further false positive never helps, which lets a threshold search skip points.
    monotone: bool = True


def _per_class(
    name: str, formula: Callable[..., Array], *cells: str, higher_is_better: bool = True
) -> Metric:
    proportion = (cells[0], cells[1]) if cells else None
    return Metric(name, "matrix", formula, higher_is_better, True, proportion)


METRICS = {
    metric.name: metric
    for metric in [
        Metric("accuracy", "matrix", formulas.accuracy, proportion=("tp", "fn")),
        Metric("error_rate", "matrix", formulas.error_rate, False, proportion=("fn", "tp")),
        Metric("balanced_accuracy", "matrix", formulas.balanced_accuracy),
        Metric("mcc", "matrix", formulas.mcc),
        Metric("cohen_kappa", "matrix", formulas.cohen_kappa, monotone=False),
        _per_class("precision", formulas.precision, "tp", "fp"),
        _per_class("recall", formulas.recall, "tp", "fn"),
        _per_class("specificity", formulas.specificity, "tn", "fp"),
        _per_class("npv", formulas.npv, "tn", "fn"),
        _per_class("fpr", formulas.false_positive_rate, "fp", "tn", higher_is_better=False),
        _per_class("fnr", formulas.false_negative_rate, "fn", "tp", higher_is_better=False),
        _per_class("f1", formulas.fbeta),
        _per_class("fbeta", formulas.fbeta),
        _per_class("jaccard", formulas.jaccard),
        _per_class("iou", formulas.jaccard),
        _per_class("youden_j", formulas.youden_j),
        Metric("roc_auc", "curve", lambda summary: summary[..., 0], per_class=True),
        Metric("average_precision", "curve", lambda summary: summary[..., 1], per_class=True),
        Metric("log_loss", "loss", lambda mean: mean, False),
        Metric("brier_score", "loss", lambda mean: mean, False),
    ]
}
AVERAGES = ("binary", "micro", "macro", "weighted", None)


def find_metric(name: str, *, table: str | None = None, beta: float | None = None) -> Metric:
    """Look a metric up, among those of one table if given. `beta` goes with "fbeta" alone."""
    check_choice("metric", name, [m.name for m in METRICS.values() if table in (None, m.table)])
    metric = METRICS[name]
    if (name == "fbeta") != (beta is not None):
        raise ValueError('beta must be given with the metric "fbeta", and with no other.')
    if beta is None:
        return metric
    beta = check_number("beta", beta, 0, np.inf)
    return metric._replace(formula=partial(metric.formula, beta=beta))


def average_counts(
    metric: Metric, counts: Counts, average: str | None, keep_absent: bool = False
) -> Array:
    """Apply a count metric as the tables do. "binary" takes the last class as positive.

    In a macro or weighted average, an undefined value counts as 0 (1 for an error rate), and a
    class absent from both truth and prediction is left out, except a multilabel column, for
    which `keep_absent` is set.
    """
    if not metric.per_class or average is None:
        return metric.formula(counts)
    if average == "binary":
        return metric.formula(counts.of_class(-1))
    present = (counts.tp + counts.fn + counts.fp > 0) | keep_absent
    if average == "micro":
        values = metric.formula(Counts(*(cell * present for cell in counts)).pooled())
        return np.where(present.any(axis=-1), fill_undefined(metric, values), np.nan)
    values = np.where(present, fill_undefined(metric, metric.formula(counts)), np.nan)
    return mean_of_defined(values, counts.tp + counts.fn if average == "weighted" else None)


def fill_undefined(metric: Metric, values: Array) -> Array:
    return np.where(values == values, values, 0.0 if metric.higher_is_better else 1.0)


def average_summaries(metric: Metric, summaries: Array, average: str | None) -> Array:
    """Apply a curve metric to (..., class, Summary). Averages leave out undefined classes."""
    values = metric.formula(summaries)
    if average is None:
        return values
    return mean_of_defined(values, summaries[..., 2] if average == "weighted" else None)
