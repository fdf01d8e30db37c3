"""Compare models on the same rows."""

import math
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import combinations
from typing import Any, Literal

import numpy as np

from fastmetrics._analysis.comparison import Comparison, Comparisons
from fastmetrics._analysis.groups import measure_groups
from fastmetrics._analysis.judging import Results, by_general_method, judge
from fastmetrics._analysis.sampled import sampling_of
from fastmetrics._engine.checks import has_fractions
from fastmetrics._engine.truth import find_classes
from fastmetrics._inputs.batches import Arguments, shape_of
from fastmetrics._inputs.columns import (
    Array,
    is_sparse,
    read_labels,
    read_numbers,
    repeatable,
)
from fastmetrics._inputs.docstrings import documented
from fastmetrics._inputs.errors import bad_option
from fastmetrics._inputs.frames import column_names, refuse_reordering, value_of, without_affixes
from fastmetrics._inputs.gaps import read_beside, read_truth
from fastmetrics._inputs.options import Data, show_classes
from fastmetrics._metrics.estimating import check_method
from fastmetrics._metrics.lookup import find_metrics
from fastmetrics._metrics.metric import Metric
from fastmetrics._metrics.of_curves import SCORES
from fastmetrics._metrics.preparing import prepare
from fastmetrics._metrics.sample_of_curves import CurveSample
from fastmetrics._metrics.sample_of_rows import MeanSample
from fastmetrics._predictions.averaging import Average, Averaging
from fastmetrics._predictions.predictions import Predictions
from fastmetrics._predictions.task import ScoreType, Task, Threshold, WeightType
from fastmetrics._stats.grouping import Grouping
from fastmetrics._stats.resampling import Plan, Progress, read_plan
from fastmetrics._stats.sampling import Sampling

Method = Literal["delong", "adjusted_delong", "mcnemar", "kosinski", "influence", "bootstrap"]
_LEAST_CLUSTERS = 5


@documented
def compare(
    y_true: Data,
    predictions: Mapping[Any, Data],
    metric: str | Metric | Iterable[str | Metric] = "roc_auc",
    *,
    level: float = 0.95,
    method: Method | None = None,
    clusters: Data = None,
    groups: Data = None,
    average: Average = "auto",
    beta: float | None = None,
    labels: Data = None,
    pos_label: object = None,
    sample_weight: Data = None,
    weight_type: WeightType = "sampling",
    score_type: ScoreType = "probability",
    threshold: Threshold = None,
    ignore_label: object = None,
    class_axis: int | None = None,
    multilabel: bool | None = None,
    n_resamples: int = 2000,
    seed: int = 0,
    progress: Progress = False,
) -> Any:
    """Give each model's value an interval, and test the difference of every pair.

    The intervals cover the choice of test rows. For the variation between training runs, use
    `leaderboard`.

    Parameters
    ----------
    {y_true}
    predictions : mapping or data frame
        Each model's scores by its name. For a count metric they may be predicted labels instead.
    metric : str, Metric or list of them, default "roc_auc"
        Each is one of `metric_names()`, or a `Metric`.
    level : float, default 0.95
        The confidence level.
    method : str, optional
        "delong" or "adjusted_delong" for a binary ROC AUC, "mcnemar" for a proportion of fixed rows
        such as accuracy or recall, "kosinski" for one of flagged rows such as precision,
        "influence" or "bootstrap". The default is the metric's own test if it has one, else
        "influence" where the sample is large enough, else "bootstrap".
    clusters : array-like, optional
        A key for each row, such as its patient, where rows with one key vary together. At least
        five keys are needed. Of masks and tokens, each image or sequence is a cluster by default.
    groups : array-like, optional
        A key for each row, such as its query. The metric is then the mean of its values in the
        groups, and a group is the unit of the error bars.
    {average}
    {beta}
    {labels}
    {pos_label}
    {sample_weight}
    {weight_type}
    {score_type}
    threshold : float or mapping, optional
        For count metrics, a row is flagged if its score is at least this. The default is 0.5 for
        probabilities and 0 for logits. A mapping from models' names gives each its own.
    {ignore_label}
    {class_axis}
    {multilabel}
    {resampling}

    Returns
    -------
    Comparison or Comparisons
        For a list of metrics, a `Comparisons` that maps each to its `Comparison`.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> y = [0, 1] * 50
    >>> models = {"old": [0.2, 0.4, 0.6, 0.8] * 25, "new": [0.2, 0.6, 0.4, 0.8] * 25}
    >>> f"{fm.compare(y, models).difference('new', 'old'):.2f}"
    '0.25 (0.15 to 0.35)'
    """
    wanted = find_metrics(metric, average, beta)
    plan = read_plan(level, n_resamples, seed, progress)
    for found in wanted:
        found._check_single("compare")
    if threshold is not None and not any(found.source.decides for found in wanted):
        raise ValueError(f"threshold applies to count metrics, not to {wanted[0].name}.")
    if groups is not None and clusters is not None:
        raise ValueError("Pass either groups or clusters; a group is resampled whole anyway.")
    names = _names_of(predictions)
    options: dict[str, Any] = {"labels": labels, "pos_label": pos_label, "multilabel": multilabel}
    options |= {"ignore_label": ignore_label, "score_type": score_type, "weight_type": weight_type}
    truth = read_truth(y_true, None in Task.read(**options).ignored)
    has_labels = multilabel is not False and len(shape_of(truth, "y_true")) > 1
    cuts = _thresholds_of(threshold, names, has_labels)
    tasks = [Task.read(threshold=cut, **options) for cut in cuts]
    weights = read_beside(sample_weight, "sample_weight", False, ignore_label is not None)
    shared = Arguments(truth, None, None, weights, class_axis)
    outputs = {name: repeatable(predictions[name]) for name in names}
    if not isinstance(predictions, Mapping):
        _refuse_classes_as_models(outputs, truth)
    clusters, groups = repeatable(clusters), repeatable(groups)
    results = []
    for found in wanted:
        own = tasks if found.source.decides else [replace(t, threshold=None) for t in tasks]
        models = {
            name: _read(task, shared, found, outputs[name], f"predictions[{name!r}]")
            for name, task in zip(names, own, strict=True)
        }
        rankers = [m for m in wanted if m.takes_grades and found.source.key == SCORES]
        _line_up(list(models.values()), [found, *rankers], groups is not None)
        with models[names[0]]:  # every model has the same rows
            for rows in models.values():
                _refuse_scores_as_labels(rows, shared.y_true)
            if groups is None:
                results.append(_over_rows(found, models, clusters, method, plan))
            else:
                results.append(_over_groups(found, models, groups, method, plan))
    return results[0] if isinstance(metric, str | Metric) else Comparisons(results)


def _thresholds_of(threshold: Threshold, names: list[Any], has_labels: bool) -> list[Threshold]:
    """A mapping has a threshold per model, unless it names none and the task has labels."""
    keys = list(threshold.keys()) if hasattr(threshold, "keys") else []
    if not keys or (has_labels and not any(key in names for key in keys)):
        return [threshold] * len(names)
    if strays := [key for key in keys if key not in names]:
        raise ValueError(f"threshold names {strays[0]!r}, which is not in {show_classes(names)}.")
    return [threshold.get(name) for name in names]


def _refuse_classes_as_models(columns: dict[Any, Data], y_true: Data) -> None:
    """Names alone do not tell, as models and classes may both be "a" and "b", or numbered."""

    def add_up_to_one(rows: slice) -> bool:
        values = np.array([read_numbers(own[rows], "predictions") for own in columns.values()])
        return has_fractions(values) and np.allclose(values.sum(axis=0), 1, atol=0.01)

    are_classes = False
    with suppress(ValueError, TypeError):  # each model's reader words any fault later
        if add_up_to_one(slice(64)) and add_up_to_one(slice(None)):
            classes = {*map(value_of, _classes_of(read_labels(y_true, "y_true")))}
            spellings = list(columns), without_affixes(list(columns))
            are_classes = any(len(classes & {*map(value_of, names)}) > 1 for names in spellings)
    if are_classes:
        raise ValueError(
            "predictions takes a column for each model, but its columns are one model's "
            'probabilities of the classes. Pass it in a mapping, as in {"model": frame}.'
        )


def _line_up(models: list[Predictions], metrics: list[Metric], has_groups: bool) -> None:
    for model in models:
        prepare(model, metrics, has_groups)
    for a, b in combinations(models, 2):
        refuse_reordering(a.header, b.header)
    models[0].require_rows()
    with models[0]:
        for model in models[1:]:
            model.share_truth(models[0])


def _refuse_scores_as_labels(rows: Predictions, y_true: Data) -> None:
    """Whole scores, such as percentages, look like labels of classes that never occur."""
    if rows.form.columns or rows.form.multilabel or rows.task.labels is not None:
        return
    labels = rows.classes.labels
    is_odd = len(labels) > 4 and labels.dtype.kind in "iuf"
    if is_odd and len(_classes_of(read_labels(y_true, "y_true"))) == 2:
        raise ValueError(
            f"{rows.score_name} has {len(labels) - 2:,} whole numbers that are neither of the two "
            'classes in y_true. If they are scores, pass score_type="raw" and a threshold. If they '
            "are classes, list them all in labels."
        )


def _over_rows(
    metric: Metric, named: dict[Any, Predictions], clusters: Data, method: str | None, plan: Plan
) -> Comparison:
    models = first, *_ = list(named.values())
    sampling = sampling_of(
        first, None if clusters is None else first.read_keys(clusters, "clusters")
    )
    if sampling.clusters is not None and sampling.count_clusters() < _LEAST_CLUSTERS:
        raise ValueError(
            f"clusters needs at least {_LEAST_CLUSTERS} keys, not {sampling.count_clusters()}. By "
            "default, each image or sequence is one."
        )
    overs = [metric._averaging(model.classes) for model in models]
    if len({over.how for over in overs}) > 1:  # some model predicts a third class
        overs = [model.classes.averaging("macro") for model in models]
    each = zip(models, overs, strict=True)
    samples = [metric.source.sample(metric, rows, over, sampling) for rows, over in each]
    found = _conclude(metric, overs[0], list(named), judge(samples, models, method, plan))
    curves = [sample for sample in samples if isinstance(sample, CurveSample)]
    if curves and overs[0].how == "binary":
        found._curves = {name: x.weights for name, x in zip(named, curves, strict=True)}
    return found


def _over_groups(
    metric: Metric, named: dict[Any, Predictions], groups: Data, method: str | None, plan: Plan
) -> Comparison:
    """Compare the means over the groups where every model has a value, and say which those are."""
    check_method(method, (), metric)
    models = first, *_ = list(named.values())
    grouping = Grouping(first.read_keys(groups, "groups"), "groups")
    table = np.array([measure_groups([metric], rows, grouping)[0][metric.name] for rows in models])
    table = np.ascontiguousarray(table[:, np.isfinite(table).all(axis=0)])
    count, left_out = table.shape[1], len(grouping.ids) - table.shape[1]
    if count < _LEAST_CLUSTERS:
        raise ValueError(
            f"{metric.name} is defined in {count} of the groups, but at least {_LEAST_CLUSTERS} "
            "are needed."
        )
    over, sampling = metric._averaging(first.classes), Sampling(count, clusters=np.arange(count))
    samples: list[Any] = [MeanSample(metric, over, sampling, own) for own in table]
    results = by_general_method(samples, lambda i, _: float(table[i].mean()), None, method, plan)
    found = _conclude(metric, over, list(named), results)
    more = f"; it is undefined or infinite in {left_out:,} more" if left_out else ""
    found._remark = f"{metric.name} is the mean over {count:,} groups{more}."
    return found


def _conclude(metric: Metric, over: Averaging, names: list[Any], results: Results) -> Comparison:
    least, most = metric.limits
    pairs = {
        (names[a], names[b]): results.test(a, b).within(most - least)
        for a, b in combinations(range(len(names)), 2)
    }
    estimates = dict(zip(names, results.estimates, strict=True))
    return Comparison(metric, metric._label(over), results.method, estimates, pairs)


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
    if metric.source.decides and task.threshold is None and not are_scores:
        output = read_beside(data, name, True, task.ignore_label is not None)
        if _holds_labels(task, shared.y_true, output, name):
            given = given._replace(y_pred=output, y_score=None)
        else:
            given = given._replace(y_score=output)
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
    if values.ndim > len(shape) and values.size > math.prod(shape):
        return False
    if values.dtype.kind == "f" and any(
        has_fractions(x[x == x]) for x in (values.flat[:64], values)
    ):
        return False
    if task.score_type == "probability":
        return True
    known = [0, 1] if is_sparse(y_true) else _classes_of(read_labels(y_true, "y_true"))
    listed = [] if task.labels is None else task.labels.tolist()
    return set(np.unique(values).tolist()) <= {*known, *listed}


def _classes_of(truth: tuple[Array, Array | None]) -> list[Any]:
    values = truth[0].reshape(-1)
    values = values[values == values] if values.dtype.kind == "f" else values
    return list(find_classes((values, truth[1])).tolist())
