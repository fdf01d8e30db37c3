"""Compare models on the same rows."""

import math
from collections.abc import Mapping
from itertools import combinations
from typing import Any, Literal

import numpy as np

from fastmetrics._analysis.comparison import Comparison
from fastmetrics._analysis.resampled import by_bootstrap, over_groups
from fastmetrics._engine.checks import has_fractions
from fastmetrics._engine.truth import find_classes
from fastmetrics._inputs.batches import Arguments, shape_of
from fastmetrics._inputs.classes import coded
from fastmetrics._inputs.columns import Array, is_sparse, read_labels, read_once
from fastmetrics._inputs.errors import bad_option
from fastmetrics._inputs.frames import column_names, refuse_reordering
from fastmetrics._inputs.gaps import read_truth
from fastmetrics._inputs.options import Data
from fastmetrics._metrics.exact import Model, Results, choose_method
from fastmetrics._metrics.lookup import find_metric
from fastmetrics._metrics.metric import Metric
from fastmetrics._metrics.of_counts import COUNTS
from fastmetrics._metrics.preparing import prepare
from fastmetrics._predictions.averaging import Average
from fastmetrics._predictions.predictions import Predictions
from fastmetrics._predictions.task import ScoreType, Task, Threshold
from fastmetrics._stats.grouping import Grouping
from fastmetrics._stats.intervals import require_counts
from fastmetrics._stats.resampling import Progress, read_plan


def compare(
    y_true: Data,
    predictions: Mapping[Any, Data],
    metric: str | Metric = "roc_auc",
    *,
    level: float = 0.95,
    method: Literal["delong", "mcnemar", "bootstrap"] | None = None,
    clusters: Data = None,
    groups: Data = None,
    average: Average = "auto",
    beta: float | None = None,
    labels: Data = None,
    pos_label: object = None,
    sample_weight: Data = None,
    score_type: ScoreType = "probability",
    threshold: Threshold = None,
    ignore_label: object = None,
    class_axis: int | None = None,
    multilabel: bool | None = None,
    n_resamples: int = 2000,
    seed: int = 0,
    progress: Progress = False,
) -> Comparison:
    """Estimate a metric for each model, and test the difference of every pair.

    `predictions` maps names, or a data frame's columns, to scores. For a count metric they may be
    labels instead. The default `method` is paired DeLong for a binary "roc_auc", McNemar for
    "accuracy" and "error_rate", and else the paired bootstrap.

    `clusters` has a key per row, such as a patient, and resamples whole clusters. Of masks and
    tokens, each image or sequence is a cluster by default. Without clusters, `sample_weight` must
    count repeated rows. With `groups`, such as a query per row, the metric is the mean of its
    values in each, and a group is the unit. See `interval` and `Report` for the other options.
    """
    found, plan = find_metric(metric, average, beta), read_plan(level, n_resamples, seed, progress)
    found._check_single("compare")
    task = Task.read(
        labels=labels,
        pos_label=pos_label,
        ignore_label=ignore_label,
        score_type=score_type,
        threshold=threshold,
        multilabel=multilabel,
    )
    if threshold is not None and found.source.key != COUNTS:
        raise ValueError(f"threshold applies to count metrics, not to {found.name}.")
    keys = _names_of(predictions)
    weights = read_once(sample_weight, "sample_weight", as_labels=False)
    truth = read_truth(y_true, None in task.ignored)
    shared = Arguments(truth, None, None, weights, class_axis)
    models = [_read(task, shared, found, predictions[key], f"predictions[{key!r}]") for key in keys]
    first = models[0]
    for model in models:
        prepare(model, [found], has_groups=groups is not None)
    for a, b in combinations(models, 2):
        refuse_reordering(a.header, b.header)
    first.require_rows()
    if groups is not None:
        if clusters is not None:
            raise ValueError("Pass either groups or clusters; a group is resampled whole anyway.")
        grouping = Grouping(first.read_keys(groups, "groups"), "groups")
        with first:
            results, remark = over_groups(found, models, grouping, plan)
        label, method_used = (
            found._label(found._averaging(first.classes)),
            choose_method(method, None, found),
        )
        return _conclude(found, label, method_used, keys, results, remark)
    units = _read_clusters(first, clusters)
    if units is None and first.weights is not None:
        require_counts(has_fractions(first.weights), first.weights.sum(dtype=np.float64))

    with first:  # every model has the same rows
        for model in models[1:]:
            model.share_truth(first)
        overs = [found._averaging(model.classes) for model in models]
        if len({over.how for over in overs}) > 1:  # some model predicts a third class
            overs = [model.classes.averaging("macro") for model in models]
        exact = (
            found.exact if units is None and found.exact and found.exact.suits(overs[0]) else None
        )
        method_used = choose_method(method, exact.test if exact else None, found)
        paired = list(map(Model, models, overs))
        if exact and method_used == exact.test:
            results = exact.compare(found, paired, plan.level)
        else:
            results = by_bootstrap(found, paired, units, plan)
    return _conclude(found, found._label(overs[0]), method_used, keys, results)


def _conclude(
    metric: Metric, label: str, method: str, keys: list[Any], results: Results, remark: str = ""
) -> Comparison:
    (estimates, test), (least, most) = results, metric.limits
    pairs = {
        (keys[a], keys[b]): test(a, b).within(most - least)
        for a, b in combinations(range(len(keys)), 2)
    }
    by_name = dict(zip(keys, estimates, strict=True))
    return Comparison(metric, label, method, by_name, pairs, remark)


def _names_of(predictions: Any) -> list[Any]:
    keys = list(predictions) if isinstance(predictions, Mapping) else column_names(predictions)
    if not keys or len(set(keys)) < len(keys):
        expected = "a mapping or a data frame with one or more distinct names"
        raise bad_option("predictions", keys or type(predictions), expected)
    return keys


def _read(task: Task, shared: Arguments, metric: Metric, data: Data, name: str) -> Predictions:
    given = shared._replace(y_score=data, pred_name=name, score_name=name)
    # The reader of labels refuses fractions in extended precision.
    is_extended = isinstance(data, np.ndarray) and data.dtype.kind == "f" and data.itemsize > 8
    are_scores = is_extended and has_fractions(data[data == data])
    if metric.source.key == COUNTS and task.threshold is None and not are_scores:
        output = read_once(data, name)
        is_labels = _holds_labels(task, shared.y_true, output, name)
        given = (
            given._replace(y_pred=output, y_score=None)
            if is_labels
            else given._replace(y_score=output)
        )
    rows = Predictions(task, given)
    metric._check(task, rows.form)
    return rows


def _holds_labels(task: Task, y_true: Data, output: Data, name: str) -> bool:
    """Labels are whole and have no class axis. Whole logits are told by the truth's classes."""
    if is_sparse(output):
        return True
    values, classes = read_labels(output, name)
    shape = shape_of(y_true, "y_true")
    if classes is not None:
        return True
    if has_fractions(values[values == values]) or (
        values.ndim > len(shape) and values.size > math.prod(shape)
    ):
        return False
    if task.score_type == "probability":
        return True
    known = [0, 1] if is_sparse(y_true) else _classes_of(read_labels(y_true, "y_true"))
    listed = [] if task.labels is None else task.labels.tolist()
    return set(np.unique(values).tolist()) <= {*known, *listed}


def _classes_of(truth: tuple[Array, Array | None]) -> list[Any]:
    values = truth[0].reshape(-1)
    return list(find_classes((values[values == values], truth[1])).tolist())


def _read_clusters(rows: Predictions, clusters: Data) -> Array | None:
    if clusters is None and math.prod(rows.shape[1:]) > 1:
        clusters = np.arange(rows.shape[0])  # the pixels of an image are not independent
    return None if clusters is None else coded(rows.read_keys(clusters, "clusters"), "clusters")[0]
