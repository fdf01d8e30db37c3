"""Every public call, in times of reading a truth and its scores. A test sees that none is missing.

A case's name starts with the public name that it times. Tables and results are made beforehand.
"""

import inspect
from functools import cached_property, partial
from typing import get_args

import numpy as np
from matplotlib.figure import Figure

import fastmetrics as fm
from benchmarks.case import MILLION, OURS, READING, add
from benchmarks.data import Binary, Multiclass, Multilabel


class Data(Binary):
    """Binary rows, and whatever else a call may take."""

    many = cached_property(lambda d: Multiclass(d.rows))
    tags = cached_property(lambda d: Multilabel(d.rows // 10))
    masks = cached_property(lambda d: [x.reshape(10, 10, -1) for x in (d.many.y, d.many.pred)])
    models = cached_property(lambda d: d.variants(2))
    keys = cached_property(lambda d: d.random.integers(max(d.rows // 1000, 6), size=d.rows))
    ConfusionMatrix = cached_property(lambda d: fm.ConfusionMatrix(d.y, d.pred))
    ThresholdCurve = cached_property(lambda d: fm.ThresholdCurve(d.y, d.score))
    Report = cached_property(lambda d: fm.Report(d.y, y_score=d.score))
    Comparison = cached_property(lambda d: fm.compare(d.y, d.models))
    Comparisons = cached_property(lambda d: fm.compare(d.y, d.models, ["roc_auc", "f1"]))
    GroupMetrics = cached_property(lambda d: fm.by_group(d.y, d.pred, groups=d.keys, level=0.95))
    runs = cached_property(
        lambda d: {"model": np.arange(60) % 6, "seed": np.arange(60) // 6, "f1": d.score[:60]}
    )
    Leaderboard = cached_property(lambda d: fm.leaderboard(d.runs))


def axes():
    return {"ax": Figure().subplots()}


CALLS = {
    "auc": lambda d: fm.auc(np.arange(d.rows), d.score),
    "fbeta_score": lambda d: fm.fbeta_score(d.y, d.pred, beta=2),
    "metric_at_thresholds": lambda d: fm.metric_at_thresholds(d.y, d.score.round(1), fm.f1_score),
    "top_k_accuracy_score": lambda d: fm.top_k_accuracy_score(d.many.y, d.many.score),
    "from_bytes": lambda d: fm.from_bytes(d.Report.to_bytes()),
    "leaderboard": lambda d: fm.leaderboard(d.runs),
    "metric": lambda d: fm.metric("fbeta", beta=2),
    "metric_names": lambda d: fm.metric_names(),
    "get_num_threads": lambda d: fm.get_num_threads(),
    "set_num_threads": lambda d: fm.set_num_threads(fm.get_num_threads()),
    "Metric of counts": lambda d: d.Report[fm.Metric.from_counts("hits", lambda c: c.tp)],
    "Metric of rows": lambda d: fm.Report(
        d.y, y_score=d.score, metrics=fm.Metric.from_rows("mae", lambda y, s: abs(y - s))
    ),
    "ConfusionMatrix": lambda d: fm.ConfusionMatrix(d.y, d.pred),
    "ConfusionMatrix, weighted": lambda d: fm.ConfusionMatrix(d.y, d.pred, sample_weight=d.weights),
    "ThresholdCurve": lambda d: fm.ThresholdCurve(d.y, d.score),
    "ThresholdCurve, weighted": lambda d: fm.ThresholdCurve(d.y, d.score, sample_weight=d.weights),
    "Report, binary": lambda d: fm.Report(d.y, y_score=d.score).to_dict(),
    "Report, weighted": lambda d: fm.Report(
        d.y, y_score=d.score, sample_weight=d.weights
    ).to_dict(),
    "Report, one logit": lambda d: fm.Report(d.y, y_score=d.logits, score_type="logit").to_dict(),
    "Report, predictions": lambda d: fm.Report(d.many.y, d.many.pred).to_dict(),
    "Report, 10 classes": lambda d: fm.Report(d.many.y, y_score=d.many.score).to_dict(),
    "Report, 10 logits": lambda d: fm.Report(
        d.many.y, y_score=d.many.logits, score_type="logit"
    ).to_dict(),
    "Report, multilabel": lambda d: fm.Report(d.tags.y, y_score=d.tags.score).to_dict(),
    "Report, masks": lambda d: fm.Report(
        *d.masks, labels=range(10), metrics=fm.metric("iou", per_image=True)
    ).to_dict(),
    "best_threshold with confidence": lambda d: fm.best_threshold(
        d.y, d.score, max_fpr=0.1, confidence=0.95
    ),
    "best_threshold with a cost per row": lambda d: fm.best_threshold(
        d.y, d.score, cost={"fp": 1, "fn": d.weights}
    ),
    "by_group": lambda d: fm.by_group(d.y, d.pred, d.score, groups=d.keys),
    "by_group, 10 classes with a level": lambda d: fm.by_group(
        d.many.y, d.many.pred, groups=d.keys, metrics="f1", level=0.95
    ),
    "compare over groups": lambda d: fm.compare(d.y, d.models, groups=d.keys),
    "compare, 10 classes": lambda d: fm.compare(
        d.many.y, {0: d.many.pred, 1: d.many.y[::-1]}, "f1"
    ),
    "compare, masks": lambda d: fm.compare(d.masks[0], {0: d.masks[1]}, "iou"),
    "compare, multilabel": lambda d: fm.compare(d.tags.y, {0: d.tags.score, 1: d.tags.score[::-1]}),
    "ConfusionMatrixDisplay": lambda d: fm.ConfusionMatrixDisplay.from_predictions(
        d.y, d.pred, **axes()
    ),
}
for name in ("RocCurveDisplay", "PrecisionRecallDisplay", "DetCurveDisplay"):
    CALLS[name] = lambda d, name=name: getattr(fm, name).from_predictions(d.y, d.score, **axes())

# A function of two columns gets the data that the name of its second parameter asks for.
OF_QUERIES = ["coverage_error", "dcg_score", "ndcg_score"]
OF_QUERIES += ["label_ranking_average_precision_score", "label_ranking_loss"]


def of_columns(function, d):
    if function.__name__ in OF_QUERIES:
        return function(d.tags.y, d.tags.score)
    takes_labels = list(inspect.signature(function).parameters)[1] in ("y_pred", "y2")
    return function(d.y, d.pred if takes_labels else d.score)


for name in fm.__all__:
    item = getattr(fm, name)
    if inspect.isfunction(item) and name not in (*CALLS, "compare", "interval"):
        CALLS[name] = partial(of_columns, item)

# Each method of the error bars, on a metric that has it.
METRIC_OF = {
    "wilson": "recall",
    "adjusted_wilson": "recall",
    "mcnemar": "accuracy",
    "kosinski": "precision",
    "bootstrap": "f1",
}


def methods_of(function):
    method, _ = get_args(inspect.signature(function).parameters["method"].annotation)
    return get_args(method)


def interval_by(method, d):
    if method == "jackknife":
        return fm.interval(fm.ConfusionMatrix(d.many.y, d.many.pred), "balanced_accuracy")
    return fm.interval(d.Report.copy(), METRIC_OF.get(method, "roc_auc"), method=method)


def compare_by(metric, method, d):
    return fm.compare(d.y, d.models, metric, method=method)


for method in methods_of(fm.interval):
    CALLS[f"interval, {method}"] = partial(interval_by, method)
for method in methods_of(fm.compare):
    CALLS[f"compare, {method}"] = partial(compare_by, METRIC_OF.get(method, "roc_auc"), method)
for name in ("mcc", "brier_score", "normalized_entropy", "calibration_error", "calibration_ratio"):
    CALLS[f"compare by {name}"] = partial(compare_by, name, None)

# Every method of the tables and the results, with the arguments that it needs.
ARGUMENTS = {
    "ConfusionMatrix.update": lambda d: (d.y, d.pred),
    "ConfusionMatrix.from_counts": lambda d: (np.eye(10),),
    "ConfusionMatrix.fbeta": lambda d: (2,),
    "ConfusionMatrix.metric": lambda d: ("f1",),
    "ThresholdCurve.update": lambda d: (d.y, d.score),
    "ThresholdCurve.at": lambda d: (0.5,),
    "ThresholdCurve.metric": lambda d: ("eer",),
    "Report.update": lambda d: (d.y, None, d.score),
    "Comparison.difference": lambda d: (0, 1),
    "Leaderboard.difference": lambda d: (0, 1),
    **{f"GroupMetrics.{name}": lambda d: ("accuracy",) for name in ("gap", "interval", "mean")},
}


def call_method(owner, method, d):
    item = getattr(d, owner)
    item = item.copy() if method in ("update", "reset") else item
    arguments = ARGUMENTS.get(f"{owner}.{method}", lambda d: ())(d)
    return getattr(item, method)(*arguments, **(axes() if method == "plot" else {}))


for owner in (name for name in vars(Data) if name in fm.__all__):
    for method, member in inspect.getmembers(getattr(fm, owner), inspect.isroutine):
        if not method.startswith("_") and member.__module__.startswith("fastmetrics"):
            CALLS[f"{owner}.{method}"] = partial(call_method, owner, method)


def build(call, rows):
    d = Data(rows)
    return {OURS: partial(call, d), READING: lambda: (d.y.sum(), d.score.sum())}


for name, call in CALLS.items():
    add("calls", name, MILLION, partial(build, call))
