"""Metrics per segment, fold or user."""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

from fastmetrics._analysis.rows import Rows
from fastmetrics._formulas.counts import mean_of_defined, ratio
from fastmetrics._formulas.registry import Metric, average_counts, average_summaries, find_metric
from fastmetrics._inputs.columns import Array
from fastmetrics._inputs.errors import bad_option, check_choice
from fastmetrics._inputs.options import Data, show_classes
from fastmetrics._render.html import html_note, html_table
from fastmetrics._render.text import format_number, format_table
from fastmetrics._stats.grouping import Grouping

_MOST_SHOWN = 20


class GroupMetrics:
    """Metrics per group: `groups["roc_auc"]` is an array beside the sorted `ids`.

    `sizes` and `positives` are each group's rows and positive rows, or their weight; `positives` is
    None without a positive class. An undefined value is NaN, and `undefined` counts those groups.
    """

    def __init__(
        self, ids: Array, sizes: Array, positives: Array | None, values: dict[str, Array]
    ) -> None:
        self.ids, self.sizes, self.positives, self._values = ids, sizes, positives, values
        self.metrics = list(values)
        self.undefined = {name: int(np.isnan(column).sum()) for name, column in values.items()}

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, metric: str) -> Array:
        if metric not in self._values:
            raise KeyError(f"{metric!r} is not among the metrics {show_classes(self.metrics)}.")
        return self._values[metric].copy()

    def mean(
        self, metric: str, *, weights: Literal["equal", "size", "positives"] = "equal"
    ) -> float:
        """The mean over the groups where the metric is defined, NaN if none has weight."""
        check_choice("weights", weights, ("equal", "size", "positives"))
        if weights == "positives" and self.positives is None:
            raise ValueError('weights="positives" needs a positive class; pass pos_label.')
        values = self[metric]
        amounts = {"equal": None, "size": self.sizes, "positives": self.positives}[weights]
        if amounts is not None and not amounts[values == values].any():
            return float("nan")
        return float(mean_of_defined(values, amounts))

    def _columns(self) -> dict[str, Array]:
        positives = {} if self.positives is None else {"positives": self.positives}
        return {"size": self.sizes, **positives, **self._values}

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
        if not isinstance(ids[0], tuple):
            return {"group": ids}
        return {f"group_{place}": list(keys) for place, keys in enumerate(zip(*ids, strict=True))}

    def _grid(self) -> tuple[list[str], list[list[str]]]:
        columns = self._columns()
        rows = [
            [str(self.ids[i]), *(format_number(column[i]) for column in columns.values())]
            for i in range(min(len(self), _MOST_SHOWN))
        ]
        blank = [""] * (len(columns) - len(self.metrics))
        rows.append(["(mean)", *blank, *(format_number(self.mean(m)) for m in self.metrics)])
        if any(self.undefined.values()):
            rows.append(["(undefined)", *blank, *map(str, self.undefined.values())])
        return ["Group", *columns], rows

    def _note(self) -> str:
        is_cut = len(self) > _MOST_SHOWN
        return f"The first {_MOST_SHOWN} of {len(self):,} groups; the mean is of all." * is_cut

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
    metrics: str | Sequence[str] | None = None,
    average: Literal["binary", "micro", "macro", "weighted"] = "binary",
    beta: float | None = None,
    labels: Data = None,
    pos_label: object = None,
    sample_weight: Data = None,
    score_type: Literal["probability", "logit", "raw"] = "probability",
    threshold: float | None = None,
) -> GroupMetrics:
    """Measure the rows of each key in `groups`, a column of any sortable values or several.

    `metrics` are names; the default is "accuracy" with `y_pred` and "roc_auc" with `y_score`. Count
    metrics use `y_pred`, or else the class that `y_score` predicts. See `Report` for the options.
    """
    if y_pred is None and y_score is None:
        raise ValueError("Pass y_pred, y_score or both.")
    if threshold is not None and y_pred is not None:
        raise ValueError("threshold applies to scores without y_pred.")
    if metrics is None:
        metrics = ["accuracy"] * (y_pred is not None) + ["roc_auc"] * (y_score is not None)
    wanted = _find_metrics(metrics, beta)
    rows = Rows(y_true, sample_weight, average, labels, pos_label, score_type, threshold)
    predicted = None if y_pred is None else rows.read_labels(y_pred, "y_pred")
    scores = None if y_score is None else rows.read_scores(y_score, "y_score")
    grouping = Grouping(rows.read_keys(groups, "groups"), "groups")
    weights = None if rows.weights is None else grouping.order(rows.weights)
    sizes = grouping.sizes if rows.weights is None else grouping.sum(rows.weights, None)

    values: dict[str, Array] = {}
    counted = [metric for metric in wanted if metric.table == "matrix"]
    if counted:
        # Codes that suit a per-class metric suit the others too.
        lead = max(counted, key=lambda metric: metric.per_class)
        if predicted is not None:
            codes = rows.coded(lead, predicted, "y_pred")
        elif scores is not None:
            codes = rows.decided(lead, scores, "y_score")
        blocks = [
            [average_counts(metric, counts, average) for metric in counted]
            for counts in grouping.count(*codes, weights)
        ]
        for metric, column in zip(counted, np.concatenate(blocks, axis=1), strict=True):
            values[metric.name] = np.where(sizes > 0, column, np.nan)
    summaries = positives = None
    for metric in (metric for metric in wanted if metric.table != "matrix"):
        if scores is None:
            raise ValueError(f"{metric.name} needs scores; pass them as y_score=.")
        if metric.table == "loss":
            total = grouping.sum(rows.losses(metric, scores, "y_score"), weights)
            values[metric.name] = metric.formula(ratio(total, sizes))
            continue
        if summaries is None:
            curves = rows.curves(metric, scores, "y_score")
            summaries = np.stack([grouping.summarize(*curve, weights) for curve in curves], axis=1)
        values[metric.name] = average_summaries(metric, summaries, average)

    if summaries is not None and summaries.shape[1] == 1:
        positives = summaries[:, 0, 2].astype(sizes.dtype)
    elif rows.has_positive_class():
        positives = grouping.sum(rows.is_positive, weights).astype(sizes.dtype)
    return GroupMetrics(grouping.ids, sizes, positives, {m.name: values[m.name] for m in wanted})


def _find_metrics(metrics: str | Sequence[str], beta: float | None) -> list[Metric]:
    names = [metrics] if isinstance(metrics, str) or not np.iterable(metrics) else list(metrics)
    if not names:
        raise bad_option("metrics", metrics, "at least one name")
    # Without "fbeta" among the names, a stray beta reaches the lookup, which refuses it.
    takers = ["fbeta"] if "fbeta" in names else names
    return [find_metric(name, beta=beta if name in takers else None) for name in names]
