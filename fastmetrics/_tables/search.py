"""Read the options of `best_threshold`, and run the search that they describe."""

import math
from collections.abc import Callable, Mapping
from numbers import Integral
from typing import Any

import numpy as np

from fastmetrics._engine.sorting import Keep, ThresholdTable
from fastmetrics._formulas.counts import Counts
from fastmetrics._formulas.curves import counts_at_thresholds
from fastmetrics._inputs.columns import Array
from fastmetrics._inputs.errors import bad_option
from fastmetrics._inputs.options import check_number
from fastmetrics._metrics.lookup import find_metric
from fastmetrics._metrics.metric import Metric
from fastmetrics._metrics.of_counts import COUNTS
from fastmetrics._predictions.averaging import Classes
from fastmetrics._stats.thresholds import best_point, constraints_of, evaluate, feasible_points

_PLAIN = ("auto", "binary")


def check_cost(cost: object) -> None:
    if not isinstance(cost, Mapping) or not cost or not set(cost) <= set(Counts._fields):
        shown = list(cost) if isinstance(cost, Mapping) else cost
        raise bad_option("cost", shown, 'a mapping with keys among "fp", "fn", "tp" and "tn"')


def read_price(cell: str, price: object) -> float:
    name = f"cost[{cell!r}]"
    return check_number(name, price, -math.inf, math.inf, open_low=True, open_high=True)


class Search:
    """What to optimise and under which constraints, checked before any row is sorted."""

    def __init__(
        self,
        metric: str | Metric | Callable[..., Any] | None,
        beta: float | None,
        cost: Mapping[str, float] | None,
        min_precision: float | None,
        min_recall: float | None,
        max_fpr: float | None,
        max_flagged: float | None,
        confidence: float | None,
    ) -> None:
        if cost is not None and not (metric is None and beta is None):
            raise ValueError("Pass either a metric or a cost.")
        self.metric: Metric | None = None
        self.function = metric if callable(metric) else None
        self.is_cost, self.higher_is_better = cost is not None, cost is None
        self._is_monotone = False  # whether a further false positive never helps
        if cost is not None:
            check_cost(cost)
            prices = {cell: read_price(cell, price) for cell, price in cost.items()}
            self.function = lambda **cells: sum(cells[cell] * prices[cell] for cell in prices)
            self._is_monotone = prices.get("fp", 0) >= prices.get("tn", 0)
        elif not callable(metric):
            default = "f1" if beta is None else "fbeta"
            name = default if metric is None else metric
            self.metric = find_metric(name, beta=beta)
            self.metric._check_single("best_threshold")
            if self.metric.source.key != COUNTS:
                raise ValueError(
                    f"metric must depend on the threshold, as f1 and the other count metrics do, "
                    f"but {self.metric.name} does not."
                )
            self.higher_is_better = self.metric.higher_is_better
            self._is_monotone = self.metric.is_monotone and self.metric.average in _PLAIN

        shares = {"min_precision": min_precision, "min_recall": min_recall, "max_fpr": max_fpr}
        for name, share in shares.items():
            if share is not None:
                check_number(name, share, 0, 1)
        if max_flagged is not None:
            limit = check_number("max_flagged", max_flagged, 0, math.inf)
            max_flagged = int(limit) if isinstance(max_flagged, Integral) else limit
        self.constraints = constraints_of(min_precision, min_recall, max_fpr, max_flagged)
        self.confidence = confidence
        if confidence is not None:
            check_number("confidence", confidence, 0.5, 1, open_low=True, open_high=True)
            if not self.constraints:
                raise ValueError("confidence needs a constraint to hold, such as min_precision.")

    def ends_at_a_positive(self) -> bool:
        """Whether, without weights, the best point flags nothing or has a positive row's score.

        No other point beats the last such one above it, unless flagging nothing is undefined.
        """
        if not self._is_monotone or self.confidence:
            return False
        one, zero = np.ones(1), np.zeros(1)
        has_empty_floor = any(c.is_floor and not c.limit for c in self.constraints)
        return not has_empty_floor and not np.isnan(self._values(Counts(one, zero, one, zero))[0])

    def run(
        self,
        table: ThresholdTable,
        weighted: bool,
        squares: tuple[Array, ...] | None,
        values: Array | None,
    ) -> tuple[int, float, Array]:
        """Return (table rows to flag, value, matrix). `values` replace the metric's."""
        if not len(table.thresholds):
            raise ValueError("The curve has no rows to choose a threshold from.")
        # The inside of a run of negatives is then never better than its start.
        skips_runs = self._is_monotone and values is None and not self.confidence and not weighted
        counts, kept = counts_at_thresholds(table, Keep.RECALL_CHANGES if skips_runs else Keep.ALL)
        feasible = None
        if self.constraints:
            constraints = [c._replace(rounding=1e-10 * weighted) for c in self.constraints]
            variances = None
            if squares and self.confidence:
                variances, _ = counts_at_thresholds(ThresholdTable(table.thresholds, *squares))
            feasible = feasible_points(counts, variances, constraints, self.confidence)
        values = self._values(counts) if values is None else values
        # A cost, a function or a metric without limits has any scale.
        scale = max(map(abs, self.metric.limits)) if self.metric else math.inf
        rounding = 0 if scale == math.inf else scale * (1e-13 if weighted else 1e-15)
        best = best_point(values, self.higher_is_better, feasible, rounding)
        flagged = best if kept is None or not best else int(kept[best - 1]) + 1
        return flagged, float(values[best]), np.reshape([cell[best] for cell in counts], (2, 2))

    def _values(self, counts: Counts) -> Array:
        if metric := self.metric:
            over = metric._averaging(Classes(np.arange(2)))
            if over.how == "binary":  # which needs no class axis
                return evaluate(metric.formula, counts)
            return evaluate(lambda part: metric._evaluate(part.with_negative_class(), over), counts)
        assert self.function
        with np.errstate(divide="ignore", invalid="ignore"):  # 0 / 0 is usual at the ends
            values = np.asarray(self.function(**counts._asdict()), np.float64)
        if values.shape != counts.tp.shape:
            raise ValueError(
                f"metric must return one value for each of the {len(counts.tp)} thresholds, but it "
                f"returned shape {values.shape}."
            )
        return values
