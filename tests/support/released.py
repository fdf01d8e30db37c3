"""The objects whose pickles, written by release 0.1.0, are in data/v1-objects.pickle.

That file must never be rewritten. It holds {name: (pickle, what `describe` gave then)}.
"""

from functools import partial

import numpy as np
from sklearn.metrics import make_scorer

import fastmetrics as fm
from fastmetrics.integrations import lightgbm, xgboost
from support.tables import binary_rows, contents
from support.tasks import TASKS, rows_of

Y, S = binary_rows(60)
KEYS = np.arange(60) % 3
MODELS = {"a": S, "b": S.round(1), "c": S[::-1]}


def table_of(task, weighted=False, rows=slice(24)):
    return TASKS[task][0](**rows_of(task, rows, weighted))


TABLES = {
    **{task: partial(table_of, task) for task in TASKS},
    **{f"{task}, weighted": partial(table_of, task, True) for task in TASKS},
    "empty matrix": partial(fm.ConfusionMatrix, names=["no", "yes"]),
    "empty curve": partial(fm.ThresholdCurve, pos_label="b", max_bins=8),
    "empty report": partial(fm.Report, score_type="logit", threshold=1),
    "raw report": partial(fm.Report, Y, y_score=S, score_type="raw"),
    "raw multilabel report": partial(fm.Report, np.eye(3), y_score=np.eye(3), score_type="raw"),
    "binned binary report": partial(fm.Report, Y, y_score=S, max_bins=64),
    "report of counted rows": partial(fm.Report, Y, y_score=S, sample_weight=KEYS),
    "report of one class": partial(fm.Report, ["ok"], y_score=[0.7], pos_label="fraud"),
    "report with labels": partial(
        fm.Report, np.array(["ok", "ill"])[Y], y_score=S, labels=["ill", "ok"], pos_label="ill"
    ),
    "report of two columns": partial(fm.Report, Y, y_score=np.column_stack([1 - S, S])),
    "report of both": partial(fm.Report, KEYS, KEYS[::-1], np.eye(3)[KEYS]),
    "multilabel report of predictions": partial(fm.Report, np.eye(3), np.ones((3, 3))),
}
OTHERS = {
    "scorer": lambda: make_scorer(fm.f1_score, average="macro"),
    "lightgbm metric": lambda: lightgbm.metric("fbeta", beta=2, threshold=0.3, pos_label=0),
    "xgboost metric": lambda: xgboost.metric("roc_auc", average="macro", score_type="logit"),
    "interval": lambda: fm.interval(fm.ConfusionMatrix(Y, S > 0.5), "accuracy"),
    "operating point": lambda: fm.best_threshold(Y, S),
    "comparison": lambda: fm.compare(Y, MODELS, "accuracy", threshold=0.5),
    "difference": lambda: fm.compare(Y, MODELS, "accuracy", threshold=0.5).difference("a", "b"),
    "groups": lambda: fm.by_group(Y, y_score=S, groups=KEYS, metrics=["f1", "log_loss"]),
    "roc display": lambda: fm.RocCurveDisplay(fpr=np.array([0, 1]), tpr=np.array([0, 1])),
    "matrix display": lambda: fm.ConfusionMatrixDisplay(np.eye(2)),
}


class Echo:
    """An estimator that predicts its input."""

    def predict(self, X):
        return X

    def __sklearn_tags__(self):
        from sklearn.utils import Tags, TargetTags

        return Tags(None, TargetTags(False))


def describe(item):
    """What a user can read from a stored object, as plain values."""
    if isinstance(item, fm.Report | fm.ConfusionMatrix | fm.ThresholdCurve):
        return contents(item)
    if isinstance(item, lightgbm.metric | xgboost.metric):
        return [repr(item), item(Y, S), getattr(item, "__name__", None), item.higher_is_better]
    if isinstance(item, fm.OperatingPoint):
        return [item.threshold, item.value, contents(item.matrix)]
    if isinstance(item, fm.Interval | fm.Difference):
        return [np.asarray(field).tolist() for field in item]
    if isinstance(item, fm.Comparison):
        frames = item.to_pandas(), item.to_pandas(pairs=True)
        return [item.metric, item.method, item.ranking, *(f.to_numpy().tolist() for f in frames)]
    if isinstance(item, fm.GroupMetrics):
        return [item.to_pandas().to_dict("list"), item.mean("f1"), item.undefined, item.metrics]
    if isinstance(item, fm.RocCurveDisplay):
        return [item.fpr.tolist(), item.tpr.tolist()]
    if isinstance(item, fm.ConfusionMatrixDisplay):
        return item.confusion_matrix.tolist()
    return item(Echo(), S > 0.5, Y)
