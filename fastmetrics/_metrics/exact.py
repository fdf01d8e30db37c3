"""The intervals and paired tests that a metric can have in place of the bootstrap."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from _fastmetrics.pool import map_in_threads
from fastmetrics._formulas.counts import Counts
from fastmetrics._inputs.columns import Array
from fastmetrics._metrics.of_counts import RIGHT_ROWS
from fastmetrics._metrics.of_curves import THRESHOLD_TABLES, Columns
from fastmetrics._metrics.of_rows import RowValues
from fastmetrics._predictions.averaging import Averaging
from fastmetrics._predictions.predictions import Predictions
from fastmetrics._stats import paired
from fastmetrics._stats.intervals import (
    Interval,
    area_interval,
    delong,
    require_both_classes,
    wilson,
)

if TYPE_CHECKING:
    from fastmetrics._metrics.metric import Metric

# Each model's estimate, and the test of two models by their places.
Results: TypeAlias = tuple[list[Interval], Callable[[int, int], paired.Difference]]
_FEW = 30  # with fewer rows in a class, DeLong's statistic is read as Student's t


class Model(NamedTuple):
    rows: Predictions
    over: Averaging


class Exact(ABC):
    """Methods for independent rows. `method` and `test` are their names for the user."""

    method: str
    test: str | None = None

    def suits(self, over: Averaging) -> bool:
        return over.how == "binary"

    @abstractmethod
    def interval(self, view: Any, over: Averaging, level: float) -> Interval: ...

    def compare(self, metric: "Metric", models: list[Model], level: float) -> Results:
        raise NotImplementedError  # only a method with a `test` is asked


def _weight(mask: Array, weights: Array | None) -> float:
    return float(
        np.count_nonzero(mask) if weights is None else weights.sum(where=mask, dtype=float)
    )


@dataclass(frozen=True)
class Proportion(Exact):
    """The share that some cells of a class's counts have of themselves and some others."""

    hits: str  # names of cells, with spaces between them
    misses: str
    method = "wilson"

    def interval(self, view: Counts, over: Averaging, level: float) -> Interval:
        own = view.of_class(over.place) if over.how == "binary" else view.pooled()
        hits, misses = (
            sum(getattr(own, c) for c in side.split()) for side in (self.hits, self.misses)
        )
        return wilson(float(hits), float(misses), level)


@dataclass(frozen=True)
class ShareOfRows(Proportion):
    """The share of all the rows that are right, or wrong."""

    by_label: bool = False
    test = "mcnemar"

    def suits(self, over: Averaging) -> bool:
        return not (self.by_label and over.classes.multilabel)

    def _counted(self, metric: "Metric", rows: Predictions) -> Array:
        return np.asarray(RIGHT_ROWS.decisions(rows).predicted == metric.higher_is_better)

    def compare(self, metric: "Metric", models: list[Model], level: float) -> Results:
        counted = [self._counted(metric, rows) for rows, _ in models]
        weights = models[0].rows.weights
        total = _weight(np.ones(len(counted[0]), bool), weights)

        def test(a: int, b: int) -> paired.Difference:
            wins, losses = counted[a] > counted[b], counted[a] < counted[b]
            return paired.mcnemar(_weight(wins, weights), _weight(losses, weights), total, level)

        hits = [_weight(mask, weights) for mask in counted]
        return [wilson(own, total - own, level) for own in hits], test


@dataclass(frozen=True)
class ShareOfHits(ShareOfRows):
    """The mean of a value per row that is 0 or 1."""

    hits: str = ""
    misses: str = ""

    def interval(self, view: Any, over: Averaging, level: float) -> Interval:
        return wilson(float(view.value), float(view.weight - view.value), level)

    def _counted(self, metric: "Metric", rows: Predictions) -> Array:
        assert isinstance(metric.source, RowValues)
        return metric.source.values(rows) > 0


@dataclass(frozen=True)
class DeLong(Exact):
    """For `scale` times the ROC AUC, plus `shift`."""

    scale: float = 1
    shift: float = 0
    method = test = "delong"

    def interval(self, view: Columns, over: Averaging, level: float) -> Interval:
        table = view.choose(over)[0]
        return self._scaled(delong(table.table, table.summary(), level))

    def compare(self, metric: "Metric", models: list[Model], level: float) -> Results:
        sides, weights = (
            [THRESHOLD_TABLES.sides(*model)[0] for model in models],
            models[0].rows.weights,
        )
        sizes = _weight(sides[0].is_positive, weights), _weight(~sides[0].is_positive, weights)
        require_both_classes(metric.name, *sizes)

        def sweep(index: int) -> Any:
            return paired.delong_terms(*sides[index][:2], weights, models[index].rows.score_name)

        summaries, variances, terms = zip(*map_in_threads(sweep, range(len(models))), strict=True)
        freedom = min(sizes) - 1 if min(sizes) < _FEW else math.inf

        def test(a: int, b: int) -> paired.Difference:
            gap, error = summaries[a][0] - summaries[b][0], paired.distance(terms[a], terms[b])
            found = paired.normal_difference(gap, error, level, min(sizes), freedom)
            value, low, high, error = (self.scale * number for number in found[:4])
            return found._replace(value=value, low=low, high=high, standard_error=error)

        each = zip(summaries, variances, strict=True)
        return [self._scaled(area_interval(*model, level)) for model in each], test

    def _scaled(self, found: Interval) -> Interval:
        value, low, high = (self.scale * number + self.shift for number in found[:3])
        return Interval(
            value, low, high, self.scale * found.standard_error, self.method, found.level
        )


def choose_method(method: str | None, exact: str | None, metric: "Metric") -> str:
    """`exact` is the method other than the bootstrap that suits the metric, if any."""
    if method not in (None, "bootstrap", exact):
        suited = " or ".join(repr(name) for name in (exact, "bootstrap") if name)
        raise ValueError(f"method={method!r} does not apply to {metric.name} here; use {suited}.")
    return method or exact or "bootstrap"
