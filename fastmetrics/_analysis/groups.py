"""Metrics per segment, fold or user."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from fastmetrics._analysis.group_intervals import group_intervals
from fastmetrics._analysis.group_metrics import GroupMetrics
from fastmetrics._engine.truth import split_sides
from fastmetrics._inputs.batches import Arguments
from fastmetrics._inputs.columns import Array
from fastmetrics._inputs.docstrings import documented
from fastmetrics._inputs.options import Data
from fastmetrics._inputs.positive import check_positive, is_conventional
from fastmetrics._metrics.lookup import find_metrics
from fastmetrics._metrics.metric import Metric
from fastmetrics._metrics.of_curves import SCORES
from fastmetrics._metrics.preparing import prepare
from fastmetrics._predictions.averaging import Average
from fastmetrics._predictions.predictions import Predictions
from fastmetrics._predictions.task import ScoreType, Task, Threshold, WeightType
from fastmetrics._stats.grouping import Grouping
from fastmetrics._stats.resampling import read_plan

__all__ = ["GroupMetrics", "by_group"]  # pickles look for both here


@documented
def by_group(
    y_true: Data,
    y_pred: Data = None,
    y_score: Data = None,
    *,
    groups: Data,
    metrics: str | Metric | Iterable[str | Metric] | None = None,
    level: float | None = None,
    average: Average = "auto",
    beta: float | None = None,
    labels: Data = None,
    names: Mapping[Any, str] | Sequence[str] | None = None,
    pos_label: object = None,
    sample_weight: Data = None,
    weight_type: WeightType = "sampling",
    score_type: ScoreType = "probability",
    threshold: Threshold = None,
    ignore_label: object = None,
    class_axis: int | None = None,
    multilabel: bool | None = None,
) -> GroupMetrics:
    """Measure the rows of each group, such as each segment, week or user.

    Parameters
    ----------
    {y_true}
    {y_pred}
    {y_score}
    groups : array-like, data frame or list of series
        Each row's key, of any values that sort. Several columns give tuples. Of masks and tokens,
        it has a key per image or sequence, or the truth's shape.
    metrics : str, Metric or list of them, optional
        The default is "accuracy" with `y_pred` and "roc_auc" with `y_score`. Count metrics use
        `y_pred`, or else the class that `y_score` predicts.
    level : float, optional
        A confidence level such as 0.95, which gives every value an interval.
    {average}
    {beta}
    {labels}
    {names}
    {pos_label}
    {sample_weight}
    {weight_type}
    {score_type}
    {threshold}
    {ignore_label}
    {class_axis}
    {multilabel}

    Returns
    -------
    GroupMetrics

    Examples
    --------
    >>> import fastmetrics as fm
    >>> y, predicted, site = [0, 1] * 50, [0, 1] * 40 + [1] * 20, ["a"] * 50 + ["b"] * 50
    >>> groups = fm.by_group(y, predicted, groups=site, metrics="fpr", level=0.95)
    >>> f"{groups.interval('fpr'):.2f}"
    '[0.00 (0.00 to 0.13), 0.40 (0.23 to 0.59)]'
    """
    plan = None if level is None else read_plan(level)
    task = Task.read(
        labels=labels,
        names=names,
        pos_label=pos_label,
        ignore_label=ignore_label,
        score_type=score_type,
        threshold=threshold,
        multilabel=multilabel,
        weight_type=weight_type,
    )
    rows = Predictions(task, Arguments(y_true, y_pred, y_score, sample_weight, class_axis))
    if metrics is None:
        outputs = {"accuracy": y_pred, "roc_auc": y_score}
        metrics = [name for name, output in outputs.items() if output is not None]
    wanted = find_metrics(metrics, average, beta)
    prepare(rows, wanted, has_groups=True)
    rows.require_rows()
    for metric in wanted:
        metric._check(task, rows.form)
        if metric.name in ("size", "positives", "group"):
            raise ValueError(
                f"The groups have their own {metric.name}; give the metric another name."
            )
    keys = rows.read_keys(groups, "groups")
    grouping = Grouping(keys, "groups")
    sizes = grouping.sizes if rows.weights is None else grouping.sum(rows.weights).astype(float)
    with rows:
        values, positives = measure_groups(wanted, rows, grouping)
    positives = None if positives is None else positives.astype(sizes.dtype)
    found = GroupMetrics(grouping.ids, sizes, positives, values)
    found._key_names = [str(name) for name in keys.column_names]
    found.labels, found.names = rows.classes.labels, rows.classes.names
    found._headings = {m.name: m._label(m._averaging(rows.classes)) for m in wanted}
    found._directions = {metric.name: metric._direction for metric in wanted}
    found._spans = {metric.name: metric.limits[1] - metric.limits[0] for metric in wanted}
    if plan:
        with rows:
            each = group_intervals(wanted, rows, grouping, values, plan)
        found.level, found._methods = plan.level, {name: x.method for name, x in each.items()}
        found._errors = {name: np.stack(x[1:4], axis=-1) for name, x in each.items()}
    return found


def measure_groups(
    metrics: list[Metric], rows: Predictions, grouping: Grouping
) -> tuple[dict[str, Array], Array | None]:
    """Return the metrics' values and the groups' positives."""
    overs = {metric: metric._averaging(rows.classes) for metric in metrics}
    values: dict[str, Array] = {}
    for metric, over in overs.items():
        width = [len(rows.classes.labels)] if metric.per_class and over.how is None else []
        values[metric.name] = np.empty((len(grouping.ids), *width))
    positives = None
    for source in dict.fromkeys(metric.source for metric in metrics):
        own = {metric: over for metric, over in overs.items() if metric.source == source}
        by_class = any(m.per_class and over.how in (None, "binary") for m, over in own.items())
        for groups, view, numbers, counted in source.view_groups(rows, grouping, by_class):
            positives = positives if counted is None else counted
            for metric, over in own.items():
                values[metric.name][groups] = metric._evaluate(view, over._replace(numbers=numbers))
                if source.key == SCORES and over.how == "binary":  # the sweep has counted them
                    positives = view.choose(over)[0].summary()[:, 2]
    if rows.weights is not None:
        is_empty = grouping.sum(rows.weights) == 0
        for column in values.values():
            column[is_empty] = np.nan
    return values, _count_positives(rows, grouping) if positives is None else positives


def _count_positives(rows: Predictions, grouping: Grouping) -> Array | None:
    pos_label = rows.task.pos_label
    if rows.form.multilabel:
        return None
    if rows.form.has_one_score:
        return grouping.sum(rows.ranked().truth, rows.weights)
    if pos_label is None and not is_conventional(rows.classes.labels.tolist()):
        return None
    check_positive(rows.classes.labels.tolist(), pos_label)
    return grouping.sum(split_sides(rows.truth, pos_label)[0], rows.weights)
