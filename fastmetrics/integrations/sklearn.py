"""Any metric as a scorer, for scikit-learn's cross-validation and searches."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.metrics import make_scorer
from sklearn.metrics._scorer import _Scorer

import fastmetrics as fm
from fastmetrics._engine.truth import find_classes
from fastmetrics._functions.displays.estimators import check_classifier
from fastmetrics._inputs.batches import Arguments
from fastmetrics._inputs.columns import read_labels
from fastmetrics._inputs.errors import bad_option, warn
from fastmetrics._inputs.options import Data, Label, read_label
from fastmetrics._metrics.lookup import find_metric
from fastmetrics._metrics.metric import Metric
from fastmetrics._metrics.of_counts import COUNTS, fill_undefined
from fastmetrics._metrics.of_curves import SCORES
from fastmetrics._metrics.preparing import prepare
from fastmetrics._predictions.predictions import Predictions
from fastmetrics._predictions.task import Form, ScoreType, Task

__all__ = ["scorer"]

_PREDICT, _PROBA, _DECISION = "predict", "predict_proba", "decision_function"


class _Alias(NamedTuple):
    metric: Metric
    methods: tuple[str, ...] = ()  # where scikit-learn asks for others than `_methods_for` would


# The scorer names of scikit-learn that are not plainly the name of one of our metrics.
_ALIASES = {
    "average_precision": _Alias(fm.metric("average_precision"), (_DECISION, _PROBA)),
    "matthews_corrcoef": _Alias(fm.metric("mcc")),
    "neg_brier_score": _Alias(fm.metric("brier_score")),
    "neg_log_loss": _Alias(fm.metric("log_loss")),
    "neg_negative_likelihood_ratio": _Alias(fm.metric("negative_likelihood_ratio")),
    "roc_auc_ovr": _Alias(fm.metric("roc_auc", average="macro"), (_PROBA,)),
    "roc_auc_ovr_weighted": _Alias(fm.metric("roc_auc", average="weighted"), (_PROBA,)),
    "top_k_accuracy": _Alias(fm.metric("top_k_accuracy", k=2), (_DECISION, _PROBA)),
    **{
        f"{name}_{average}": _Alias(fm.metric(name, average=average))
        for name in ("f1", "jaccard", "precision", "recall")
        for average in ("macro", "micro", "weighted")
    },
}
# Those that no Metric gives: the function, and the options of `make_scorer`.
_OF_PAIRS = {"response_method": _PROBA, "multi_class": "ovo"}
_FUNCTIONS: dict[str, tuple[Callable[..., Any], dict[str, Any]]] = {
    "d2_brier_score": (fm.d2_brier_score, {"response_method": _PROBA}),
    "d2_log_loss_score": (fm.d2_log_loss_score, {"response_method": _PROBA}),
    "roc_auc_ovo": (fm.roc_auc_score, _OF_PAIRS),
    "roc_auc_ovo_weighted": (fm.roc_auc_score, {**_OF_PAIRS, "average": "weighted"}),
    **{
        f"{name}_samples": (getattr(fm, f"{name}_score"), {"average": "samples", "pos_label": None})
        for name in ("f1", "jaccard", "precision", "recall")
    },
}


def scorer(metric: str | Metric, *, pos_label: Label | None = None) -> Any:
    """Make a scorer for the `scoring` of `cross_validate`, `GridSearchCV` and the like.

    The scorer asks the classifier for what the metric needs: its predictions, its probabilities or
    its decision function. Higher is always better, so a loss is negated. It can be pickled, and it
    takes `sample_weight` as scikit-learn's own scorers do, with or without metadata routing.

    Parameters
    ----------
    metric : str or Metric
        One of `metric_names()`, the name of one of scikit-learn's classification scorers, such as
        "f1_macro" or "neg_log_loss", or a `Metric`. A metric per class is that of the positive
        class if there are two, and otherwise the macro average, unless it has its own `average`.
    pos_label : label, optional
        The positive one of two classes. By default it is 1. If neither class is 1, a metric per
        class is the macro average, and any other takes the greater class as positive.

    Returns
    -------
    callable
        A scikit-learn scorer, to be called as `scorer(estimator, X, y)`.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from sklearn.linear_model import LogisticRegression
    >>> from sklearn.model_selection import cross_val_score
    >>> from fastmetrics.integrations.sklearn import scorer
    >>> X, y = make_classification(300, random_state=0)
    >>> areas = cross_val_score(LogisticRegression(), X, y, scoring=scorer("roc_auc"))
    >>> print(areas.mean().round(2))
    0.9...
    """
    pos_label = read_label("pos_label", pos_label)
    if isinstance(metric, Metric):
        found = _Alias(metric)
    elif not isinstance(metric, str) or metric not in {*_FUNCTIONS, *_ALIASES, *fm.metric_names()}:
        expected = "a Metric, one of metric_names(), or a classification scorer of scikit-learn"
        raise bad_option("metric", metric, expected)
    elif metric in _FUNCTIONS:
        return _from_function(metric, pos_label)
    else:
        found = _ALIASES.get(metric) or _Alias(find_metric(metric))
    found.metric._check_single("A scorer")
    options = {"metric": found.metric, "pos_label": pos_label}
    return _MetricScorer(
        _measure_predictions, 1, options, found.methods or _methods_for(found.metric)
    )


def _from_function(name: str, pos_label: Label | None) -> Any:
    if pos_label is not None:
        raise ValueError(f"pos_label does not apply to {name}.")
    function, options = _FUNCTIONS[name]
    return make_scorer(function, **options)


def _methods_for(metric: Metric) -> tuple[str, ...]:
    """Those of an estimator that suit the metric, the best first."""
    if metric.source.key == COUNTS:
        return (_PREDICT,)
    lack = metric.source.refusal(Task(score_type="raw"), Form(False, False, 1))
    # A user's function of rows cannot tell a margin from the probability that it expects.
    return (_PROBA,) if lack or metric.origin.function else (_PROBA, _DECISION)


class _MetricScorer(_Scorer):  # type: ignore[misc]
    """Unlike the result of `make_scorer`, this tells the metric the estimator's classes.

    A fold may lack some. Only this base class works in multi-metric and threshold searches.
    Pickles name this class and `_measure_predictions`, so both stay.
    """

    def __repr__(self) -> str:
        metric, pos_label = self._kwargs["metric"], self._kwargs["pos_label"]
        options = "" if pos_label is None else f", pos_label={pos_label!r}"
        return f"scorer({metric.name!r}{options})"

    def _score(self, ask: Any, estimator: Any, X: Data, y_true: Data, **metadata: Any) -> float:
        metric, pos_label = self._kwargs["metric"], self._kwargs["pos_label"]
        classes = None if _is_multilabel(y_true) else _classes_of(estimator)
        is_binary = classes is not None and len(classes) == 2
        pos_label = _positive_class(classes, pos_label)
        methods = self._response_method
        if metric.source.key == SCORES and (is_binary or classes is None) and _DECISION in methods:
            methods = (_DECISION, _PROBA)  # they rank alike, but probabilities saturate into ties
        method = next((name for name in methods if hasattr(estimator, name)), None)
        if method is None:
            raise AttributeError(
                f"{metric.name} needs {' or '.join(methods)}, which {type(estimator).__name__} "
                "lacks."
            )
        if classes is None and _has_two_plain_classes(estimator):
            output = getattr(estimator, method)(X)  # `ask` would keep only the second label
        else:
            # Scorers share the answers, filed under this tuple of names to try. The column depends
            # on the positive class, so a second name, which is never tried, keeps them apart.
            filed_as = (method, "" if method == _PREDICT else f"for {pos_label!r}")
            output = ask(estimator, filed_as, X, pos_label=pos_label)
        return _measure_output(metric, y_true, output, method, classes, pos_label, **metadata)


def _is_multilabel(y_true: Data) -> bool:
    return math.prod(np.shape(y_true)[1:]) > 1


def _has_two_plain_classes(estimator: Any) -> bool:
    """As `OneVsRestClassifier` has for two labels. A forest lists each label's classes instead."""
    return getattr(getattr(estimator, "classes_", None), "shape", None) == (2,)


def _classes_of(estimator: Any) -> list[Any]:
    check_classifier(estimator)
    if not hasattr(estimator, "classes_"):
        raise NotFittedError(f"{type(estimator).__name__} is not fitted, as it has no classes_.")
    return list(np.asarray(estimator.classes_).tolist())


def _positive_class(classes: list[Any] | None, pos_label: Any) -> Any:
    """As in scikit-learn, 1 is positive beside any other class, not only beside 0 or -1."""
    if classes is not None and len(classes) == 2:
        return 1 if pos_label is None and 1 in classes else pos_label
    if pos_label is not None:
        raise ValueError(f"pos_label={pos_label!r} needs a classifier of two classes.")
    return None


def _measure_predictions(
    y_true: Data, y_pred: Data, *, metric: Metric, pos_label: Any, sample_weight: Data = None
) -> float:
    """The score of predicted classes, as `TunedThresholdClassifierCV` asks for it.

    scikit-learn also reads from this signature that the scorer takes weights.
    """
    classes = find_classes(read_labels(y_true, "y_true")).tolist()
    pos_label = _positive_class(classes, pos_label) if len(classes) == 2 else pos_label
    return _measure_output(metric, y_true, y_pred, _PREDICT, classes, pos_label, sample_weight)


def _measure_output(
    metric: Metric,
    y_true: Data,
    output: Data,
    method: str,
    classes: list[Any] | None,  # None in a multilabel task
    pos_label: Any,
    sample_weight: Data = None,
) -> float:
    if method == _PREDICT:
        if classes is not None and len(classes) > 2:
            metric = find_metric(metric, "macro")  # even in a fold of only the classes 0 and 1
        task = Task.read(pos_label=pos_label, multilabel=classes is None)
        given = Arguments(y_true, output, None, sample_weight)
    else:
        task = _task_of_scores(method, classes, pos_label)
        given = Arguments(y_true, None, output, sample_weight)
    rows = Predictions(task, given)
    prepare(rows, [metric])
    rows.require_rows()
    metric._check(task, rows.form)
    with rows:
        # The task may name a positive class only to say whose scores these are.
        over = metric._averaging(replace(rows.classes, pos_label=pos_label))
        value = metric._evaluate(metric.source.view_rows(rows), over)
    if np.isnan(value):
        value = fill_undefined(metric, value) if metric.source.key == COUNTS else value
        warn(f"{metric.name} is undefined on these rows; using {float(value):g}.")
    return metric._direction.merit(float(value))


def _task_of_scores(method: str, classes: list[Any] | None, pos_label: Any) -> Task:
    score_type: ScoreType = "probability" if method == _PROBA else "raw"
    if classes is None or len(classes) != 2:
        return Task.read(labels=classes, score_type=score_type, multilabel=classes is None)
    return Task.read(
        labels=classes,
        pos_label=classes[1] if pos_label is None else pos_label,
        score_type=score_type,
        threshold=None if method == _PROBA else 0,
    )
