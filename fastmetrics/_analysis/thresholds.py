"""Choose a threshold in one call."""

from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from fastmetrics._engine.checks import check_scores
from fastmetrics._engine.sorting import tabulate_with_order
from fastmetrics._formulas.counts import Counts
from fastmetrics._inputs.batches import flatten_weights
from fastmetrics._inputs.columns import Array
from fastmetrics._inputs.options import Data
from fastmetrics._metrics.metric import Metric
from fastmetrics._predictions.predictions import Predictions
from fastmetrics._tables.curve import OperatingPoint, ThresholdCurve
from fastmetrics._tables.search import Search, check_cost, read_price


def best_threshold(
    y_true: Data,
    y_score: Data,
    metric: str | Metric | Callable[..., Any] | None = None,
    *,
    beta: float | None = None,
    cost: Mapping[str, Any] | None = None,
    min_precision: float | None = None,
    min_recall: float | None = None,
    max_fpr: float | None = None,
    max_flagged: float | None = None,
    confidence: float | None = None,
    pos_label: object = None,
    sample_weight: Data = None,
    ignore_label: object = None,
) -> OperatingPoint:
    """`ThresholdCurve(...).best_threshold(...)` in one call.

    Here a `cost` may also have one value per row, such as {"fp": 5, "fn": amounts}. Costs never
    reweight the constraints or the matrix; `sample_weight` reweights everything.
    """
    if cost is not None:
        check_cost(cost)
    per_row = cost is not None and not all(isinstance(price, Real) for price in cost.values())
    plain_cost = {"fp": 0.0} if per_row else cost
    search = Search(
        metric, beta, plain_cost, min_precision, min_recall, max_fpr, max_flagged, confidence
    )
    curve = ThresholdCurve(pos_label=pos_label, ignore_label=ignore_label)
    rows = curve._read_rows(y_true, y_score, sample_weight)
    curve._add(rows, at_once=True)
    return curve._best(search, _total_costs(rows, cost) if cost and per_row and rows.size else None)


def _total_costs(rows: Predictions, cost: Mapping[str, Any]) -> Array:
    """The cost of flagging nothing, then of each distinct score that has weight."""
    is_positive, scores, weights = rows.ranked()
    with rows:
        prices = {cell: _read_price(cost.get(cell, 0), cell, rows) for cell in Counts._fields}
    counted = slice(None) if weights is None or weights.all() else weights != 0
    if not len(scores[counted]):
        return np.zeros(1)
    table, order = tabulate_with_order(is_positive[counted], scores[counted])
    ends = np.append(0, np.cumsum(table.positive + table.negative, dtype=np.int64))

    def in_order(if_positive: str, if_negative: str) -> Array:
        price = np.where(is_positive, prices[if_positive], prices[if_negative])
        return np.take((price if weights is None else price * weights)[counted], order)

    flagged = np.append(0, in_order("tp", "fp").cumsum())
    unflagged = np.append(in_order("fn", "tn")[::-1].cumsum()[::-1], 0)
    return np.take(flagged + unflagged, ends)


def _read_price(price: Any, cell: str, rows: Predictions) -> Array:
    """One price, or one per row. A row without weight may have any."""
    name = f"cost[{cell!r}]"
    if isinstance(price, Real):
        return np.array(read_price(cell, price))
    values = rows.keep(flatten_weights(price, rows.shape, name)).astype(np.float64, copy=False)
    values = values if rows.weights is None else np.where(rows.weights != 0, values, 0)
    check_scores(values, name)
    return values
