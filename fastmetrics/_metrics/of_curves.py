"""Metrics of threshold tables. Their formulas take `Curves`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from _fastmetrics.pool import map_in_threads
from fastmetrics._engine.checks import is_within
from fastmetrics._inputs.columns import Array
from fastmetrics._inputs.rows import probability_range
from fastmetrics._metrics.sample import Sample
from fastmetrics._metrics.sample_of_curves import CurveSample, TableSample
from fastmetrics._metrics.source import GroupView, Held, Source
from fastmetrics._metrics.sweeps import Curves, DrawnCurves, GroupCurves, RowCurve, average_curves
from fastmetrics._predictions.averaging import Average, Averaging
from fastmetrics._predictions.predictions import Predictions
from fastmetrics._predictions.sides import Side
from fastmetrics._predictions.task import Form, Task
from fastmetrics._stats.grouping import Grouping
from fastmetrics._stats.intervals import NoIntervalError
from fastmetrics._stats.sampling import Sampling
from fastmetrics._sums.base import Stored
from fastmetrics._sums.score_table import ScoreTable
from fastmetrics._sums.scores import ScoreSums

if TYPE_CHECKING:
    from fastmetrics._metrics.metric import Metric

SCORES = "scores"


def _reverse(scores: Array) -> Array:
    """Scores in the opposite order. Unlike a subtraction from 1, this makes no new ties."""
    if scores.dtype.kind != "f":
        return ~scores
    return np.asarray(np.minimum(-scores, np.finfo(scores.dtype).max))  # +inf is no score


def _other_column(scores: Array, task: Task) -> Array:
    """The negative class's scores, on the scale of the positive's."""
    scores = scores if scores.dtype.kind == "f" else scores.astype(np.float64)
    if task.score_type != "probability":
        return _reverse(scores)
    if not is_within(scores, probability_range(scores)):
        raise ValueError(
            'average="micro" of scores outside 0 to 1 needs score_type="logit" or "raw".'
        )
    return 1 - scores


class Columns:
    """The columns of scores, as `Side` or as `ScoreTable`, and the curves that an average takes."""

    def __init__(self, columns: Sequence[Any], task: Task, wrap: Any = None) -> None:
        self.columns, self._task, self._wrap = columns, task, wrap
        self._chosen: dict[tuple[Any, ...], list[Any]] = {}

    def choose(self, over: Averaging) -> list[Any]:
        how = "macro" if over.how == "weighted" else over.how  # which takes the same curves
        key = how, over.place, over.classes.skipped
        if key not in self._chosen:
            chosen = self._select(over)
            self._chosen[key] = list(map(self._wrap, chosen) if self._wrap else chosen)
        return self._chosen[key]

    def _select(self, over: Averaging) -> Sequence[Any]:
        columns = self.columns
        if len(columns) == 1 and not over.classes.multilabel:  # the positive class's
            if over.how == "binary" and over.place == 1:
                return columns
            if over.classes.is_against_rest:
                raise ValueError(
                    "One score per row ranks only the positive class against the several others. "
                    'Pass average="binary", or a column of scores per class.'
                )
            turn = partial(_other_column, task=self._task) if over.how == "micro" else _reverse
            columns = [columns[0].mirrored(turn), *columns]
        if over.how == "binary":
            assert over.place is not None
            return [columns[over.place]]
        if over.how is not None:
            columns = [c for place, c in enumerate(columns) if place not in over.classes.skipped]
            if not columns:
                raise ValueError("ignore_label leaves no class for the average to take.")
        return [columns[0].pooled(columns)] if over.how == "micro" else columns


def bounds_of(metric: "Metric", table: ScoreTable) -> tuple[float, float]:
    """The range of the exact value, as the order of the rows within a bin is lost."""
    if table.max_bins is None:
        return (float(metric.formula(table)),) * 2
    if metric.bounds:
        return metric.bounds(table.bins, table.is_weighted)
    (lows, positive, negative), highs, _ = table.bins
    extremes = np.zeros((2, 2, len(lows), 2))  # in each bin, the positives first or last
    for order, (first, last) in zip(extremes, [(0, 1), (1, 0)], strict=True):
        order[first, :, 0] = (positive, negative)[first]
        order[last, np.arange(len(lows)), (lows < highs) * 1] = (positive, negative)[last]
    low, high = sorted(metric.formula(DrawnCurves(extremes.reshape(2, 2, -1))).tolist())
    return low, high


@dataclass(frozen=True)
class ThresholdTables(Source[ScoreSums, Columns]):
    key = SCORES
    tables = "a ThresholdCurve or a Report"
    keeps_squares = True

    def refusal(self, task: Task, form: Form) -> str | None:
        return None if form.columns else "scores, but there is no y_score"

    def fill(self, rows: Predictions, at_once: bool) -> ScoreSums:
        return ScoreSums.of(rows, at_once)

    def load(self, stored: Stored, task: Task, form: Form) -> ScoreSums:
        return ScoreSums.load(stored, form.columns, task.max_bins)

    def view(self, sums: ScoreSums, task: Task) -> Columns:
        tables = sums.columns()
        if len(tables) > 1 and sums.sorted_rows > 20_000:  # only a long sweep repays its thread
            map_in_threads(lambda table: table.summary(), tables)
        return Columns(tables, task)

    def _of_rows(self, rows: Predictions, wrap: Callable[[Side], Curves] | None) -> Columns:
        return Columns(list(rows.ranked().sides()), rows.task, wrap)

    def view_rows(self, rows: Predictions) -> Columns:
        return self._of_rows(rows, partial(RowCurve, name=rows.score_name))

    def view_groups(
        self, rows: Predictions, grouping: Grouping, by_class: bool
    ) -> Iterator[GroupView[Columns]]:
        wrap = partial(GroupCurves, name=rows.score_name, grouping=grouping)
        yield GroupView(slice(None), self._of_rows(rows, wrap))

    def sides(self, rows: Predictions, over: Averaging) -> list[Side]:
        """The rows of each curve, with no weights but the mask of the cells that count."""
        return Columns(list(rows.ranked()._replace(weights=None).sides()), rows.task).choose(over)

    def evaluate(self, metric: "Metric", view: Columns, over: Averaging) -> Array:
        return average_curves(metric, view.choose(over), over.how)

    def shown_averages(self, form: Form) -> tuple[Average, ...]:
        return () if form.has_one_score else (None, "macro", "weighted")

    def slack(self, metric: "Metric", view: Columns, over: Averaging) -> tuple[float, float]:
        if view.columns[0].max_bins is None:
            return 0.0, 0.0
        gaps = [np.subtract(bounds_of(metric, t), metric.formula(t)) for t in view.choose(over)]
        below, above = np.fmax.reduce(np.multiply(gaps, [-1, 1]), axis=0, initial=0).tolist()
        return below, above

    def sample(
        self, metric: "Metric", rows: Predictions, over: Averaging, sampling: Sampling
    ) -> Sample:
        return CurveSample(metric, over, sampling, self.sides(rows, over), rows.score_name)

    def sample_sums(
        self, metric: "Metric", held: Held[ScoreSums, Columns], over: Averaging
    ) -> Sample:
        return TableSample(metric, over, Sampling(0), held.view.choose(over)[0])

    def expect_interval(self, sums: ScoreSums) -> None:
        if len(columns := sums.columns()) == 1:
            _ = columns[0].runs  # which give the areas too, so unsorted rows are ranked only once

    def check_interval(self, metric: "Metric", view: Columns, over: Averaging) -> None:
        if over.how != "binary":
            raise NoIntervalError(
                f"An average of {metric.name} over classes has no interval: their curves vary "
                "together, and a report keeps each curve on its own.",
                "Pass average=None for an interval per class, or the rows to fastmetrics.compare.",
            )


THRESHOLD_TABLES = ThresholdTables()
