"""What the formula of a curve metric takes: one binary curve, or many along a leading axis."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Protocol

import numpy as np

from fastmetrics._engine import dispatch
from fastmetrics._engine.checks import check_scores
from fastmetrics._engine.sorting import Summary, UnsortedRows, summarize, summarize_segments
from fastmetrics._formulas.counts import Counts, mean_of_defined
from fastmetrics._formulas.curves import counts_at_steps, counts_of_tables
from fastmetrics._inputs.columns import Array
from fastmetrics._inputs.rows import MASKED, refusal
from fastmetrics._metrics.runs import Runs
from fastmetrics._predictions.averaging import Average
from fastmetrics._predictions.sides import Side
from fastmetrics._stats.grouping import Grouping, by_length

if TYPE_CHECKING:
    from fastmetrics._metrics.metric import Metric


class Curves(Protocol):
    """A stored `ScoreTable` is one too."""

    def summary(self, with_precision: bool = True, max_fpr: float = 1.0) -> Summary | Array:
        """From the fused kernel: a `Summary` on the last axis."""

    def sweep(self, formula: Callable[[Counts], Array]) -> Array:
        """Apply a formula to the counts at falling thresholds, which are on the last axis.

        The first point flags nothing. Points may repeat, and those inside a run of negative rows
        may be left out, so the result must not depend on either.
        """


def average_curves(metric: "Metric", curves: Sequence[Curves], how: Average) -> Array:
    """Averages leave out the classes whose value is undefined."""
    if len(curves) == 1 and how is not None:
        return np.asarray(metric.formula(curves[0]))
    values = np.array([metric.formula(curve) for curve in curves]).T
    if how != "weighted":
        return values if how is None else mean_of_defined(values)
    return mean_of_defined(values, np.array([c.summary(False) for c in curves])[..., 2].T)


class RowCurve:
    def __init__(self, side: Side, name: str) -> None:
        self._side, self._name = side.flat(), name

    def summary(self, with_precision: bool = True, max_fpr: float = 1.0) -> Summary:
        return summarize(*self._side, max_fpr, with_precision, self._name, masks=True)

    def sweep(self, formula: Callable[[Counts], Array]) -> Array:
        return formula(counts_at_steps(UnsortedRows(*self._side, self._name, masks=True)))


class DrawnCurves:
    """Tables of one length, as (tables, [positive, negative], scores)."""

    def __init__(self, tables: Array) -> None:
        self._tables = np.ascontiguousarray(tables)

    def summary(self, with_precision: bool = True, max_fpr: float = 1.0) -> Array:
        if max_fpr < 1:
            return np.array(
                [dispatch.kernels.summarize_table(a, b, max_fpr) for a, b in self._tables]
            )
        return dispatch.kernels.summarize_tables(self._tables, with_precision)

    def sweep(self, formula: Callable[[Counts], Array]) -> Array:
        return formula(counts_of_tables(self._tables))


class GroupCurves:
    def __init__(self, side: Side, name: str, grouping: Grouping) -> None:
        self._given, self._name = side.scores, name
        weights = None if side.weights is None else grouping.order(side.weights)
        self._side = Side(grouping.order(side.is_positive), grouping.order(side.scores), weights)
        self._side = self._side.flat()
        self._starts = grouping.starts * side.scores[0].size
        self._summaries: dict[float, Array] = {}
        self._tables: tuple[Array, Array] | None = None

    def summary(self, with_precision: bool = True, max_fpr: float = 1.0) -> Array:
        if max_fpr not in self._summaries:
            found = summarize_segments(*self._side, self._starts, max_fpr, masks=True)
            if found is None:
                raise refusal(self._given, self._name, None, MASKED)
            self._summaries[max_fpr] = found
        return self._summaries[max_fpr]

    def _tabulate(self) -> tuple[Array, Array]:
        """Every group's table end to end and then a row of zeros, and their lengths."""
        check_scores(self._given, self._name, masks=True)  # by the row that the user knows
        weights, sizes = self._side.weights, np.diff(self._starts)
        groups = np.arange(len(sizes)).repeat(sizes)
        runs = Runs.of(self._side, self._name, groups, sizes, places_rows=weights is not None)
        return np.column_stack([runs.add_up(weights), np.zeros(2)]), np.diff(runs.starts)

    def sweep(self, formula: Callable[[Counts], Array]) -> Array:
        sides, lengths = self._tables = self._tables or self._tabulate()
        values = np.empty(len(lengths))
        for chosen, places in by_length(lengths):
            values[chosen] = DrawnCurves(sides[:, places].swapaxes(0, 1)).sweep(formula)
        return values
