"""Metrics per segment, fold or user."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

import numpy as np

from fastmetrics._engine.truth import split_sides
from fastmetrics._formulas.counts import mean_of_defined
from fastmetrics._inputs.batches import Arguments
from fastmetrics._inputs.columns import Array
from fastmetrics._inputs.errors import check_choice
from fastmetrics._inputs.options import Data, show_classes
from fastmetrics._inputs.positive import check_positive, is_conventional
from fastmetrics._metrics.lookup import find_metrics
from fastmetrics._metrics.metric import Metric, class_keys
from fastmetrics._metrics.of_curves import SCORES
from fastmetrics._metrics.preparing import prepare
from fastmetrics._predictions.averaging import Average
from fastmetrics._predictions.predictions import Predictions
from fastmetrics._predictions.task import ScoreType, Task, Threshold
from fastmetrics._render.html import html_note, html_table
from fastmetrics._render.text import format_amount, format_number, format_table
from fastmetrics._stats.grouping import Grouping

_MOST_SHOWN = 20


class GroupMetrics:
    """Metrics per group: `groups["roc_auc"]` is an array beside the sorted `ids`.

    `sizes` and `positives` are each group's rows and positive rows, or their weight; `positives` is
    None without a positive class. An undefined value is NaN, and `undefined` counts those groups.
    With `average=None`, a metric has a column for each of `labels`, whose names are `names`.
    """

    # A pickle may have none of these.
    labels: Array | None = None
    names: Sequence[str] = ()
    _key_names: Sequence[str] = ()
    _macro: Sequence[str] = ()  # the metrics whose average was chosen for the user

    def __init__(
        self, ids: Array, sizes: Array, positives: Array | None, values: dict[str, Array]
    ) -> None:
        self.ids, self.sizes, self.positives, self._values = ids, sizes, positives, values
        self.metrics = list(values)
        self.undefined = {name: np.isnan(x).sum(axis=0).tolist() for name, x in values.items()}

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, metric: str | Metric) -> Array:
        name = metric.name if isinstance(metric, Metric) else metric
        if name not in self._values:
            raise KeyError(f"{name!r} is not among the metrics {show_classes(self.metrics)}.")
        return self._values[name].copy()

    def mean(
        self, metric: str | Metric, *, weights: Literal["equal", "size", "positives"] = "equal"
    ) -> Any:
        """The mean over the groups where the metric is defined, NaN if none has weight."""
        check_choice("weights", weights, ("equal", "size", "positives"))
        if weights == "positives" and self.positives is None:
            raise ValueError('weights="positives" needs a positive class; pass pos_label.')
        values = self[metric].T
        amounts = {"equal": None, "size": self.sizes, "positives": self.positives}[weights]
        means = mean_of_defined(values, amounts)
        if amounts is not None:
            means = np.where((amounts * (values == values)).any(axis=-1), means, np.nan)
        return means if means.ndim else float(means)

    def _measured(self) -> dict[str, Array]:
        """The metrics' columns, one per class where there is no average."""
        columns: dict[str, Array] = {}
        for name, values in self._values.items():
            keys = [name] if values.ndim == 1 else class_keys(name, list(self.names))
            columns.update(zip(keys, values.reshape(len(self), -1).T, strict=True))
        return columns

    def _columns(self) -> dict[str, Array]:
        positives = {} if self.positives is None else {"positives": self.positives}
        return {"size": self.sizes, **positives, **self._measured()}

    def to_pandas(self) -> Any:
        """A DataFrame indexed by group."""
        import pandas as pd

        keys = self._keys()
        index = pd.DataFrame(keys).set_index(list(keys)).index
        return pd.DataFrame(self._columns(), index)

    def to_polars(self) -> Any:
        """A DataFrame whose first columns are the group's keys."""
        import polars as pl

        return pl.DataFrame({**self._keys(), **self._columns()})

    def _keys(self) -> dict[str, Any]:
        ids = self.ids.tolist() if self.ids.dtype == object else self.ids
        is_joint = isinstance(ids[0], tuple)
        columns = [list(keys) for keys in zip(*ids, strict=True)] if is_joint else [ids]
        names = list(self._key_names)
        if len(names) != len(columns) or set(names) & set(self._columns()):
            names = [f"group_{place}" for place in range(len(columns))] if is_joint else ["group"]
        return dict(zip(names, columns, strict=True))

    def _grid(self) -> tuple[list[str], list[list[str]]]:
        columns = self._columns()
        amounts = 1 if self.positives is None else 2
        shows: list[Any] = [format_amount] * amounts + [format_number] * (len(columns) - amounts)
        rows = [
            [
                str(self.ids[i]),
                *(show(x[i]) for show, x in zip(shows, columns.values(), strict=True)),
            ]
            for i in range(min(len(self), _MOST_SHOWN))
        ]
        measured = self._measured().values()
        blank, undefined = [""] * (len(columns) - len(measured)), np.isnan([*measured]).sum(axis=1)
        rows.append(
            ["(mean)", *blank, *(format_number(float(mean_of_defined(x))) for x in measured)]
        )
        if undefined.any():
            rows.append(["(undefined)", *blank, *map(str, undefined)])
        return [
            ", ".join(self._key_names) or "Group",
            *(f"{key} (macro)" if key in self._macro else key for key in columns),
        ], rows

    def _note(self) -> str:
        if len(self) <= _MOST_SHOWN:
            return ""
        return f"The first {_MOST_SHOWN} of {len(self):,} groups; the mean is of all."

    def __repr__(self) -> str:
        return f"{format_table(*self._grid())}\n{self._note()}".rstrip()

    def _repr_html_(self) -> str:
        return html_table(*self._grid()) + html_note(self._note())


def by_group(
    y_true: Data,
    y_pred: Data = None,
    y_score: Data = None,
    *,
    groups: Data,
    metrics: str | Metric | Iterable[str | Metric] | None = None,
    average: Average = "auto",
    beta: float | None = None,
    labels: Data = None,
    names: Mapping[Any, str] | Sequence[str] | None = None,
    pos_label: object = None,
    sample_weight: Data = None,
    score_type: ScoreType = "probability",
    threshold: Threshold = None,
    ignore_label: object = None,
    class_axis: int | None = None,
    multilabel: bool | None = None,
) -> GroupMetrics:
    """Measure the rows of each key in `groups`, a column of any sortable values or several.

    `metrics` are names or `Metric` objects; the default is "accuracy" with `y_pred` and "roc_auc"
    with `y_score`. Count metrics use `y_pred`, or else the class that `y_score` predicts. Of masks
    and tokens, `groups` has a key per image or sequence, or the truth's shape. `average=None` gives
    a value per class. See `Report` for the other options.
    """
    task = Task.read(
        labels=labels,
        names=names,
        pos_label=pos_label,
        ignore_label=ignore_label,
        score_type=score_type,
        threshold=threshold,
        multilabel=multilabel,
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
    found._macro = [m.name for m in wanted if m._label(m._averaging(rows.classes)) != m.name]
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
