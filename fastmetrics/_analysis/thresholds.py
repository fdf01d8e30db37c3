"""Choose a threshold in one call."""

from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any

import numpy as np

from fastmetrics._engine.checks import check_scores
from fastmetrics._engine.sorting import tabulate_with_order
from fastmetrics._engine.truth import split_sides
from fastmetrics._formulas.counts import Counts
from fastmetrics._inputs.batches import find_ignored, flatten_weights, read_batch
from fastmetrics._inputs.columns import Array, read_labels
from fastmetrics._inputs.options import Data
from fastmetrics._tables.curve import OperatingPoint, ThresholdCurve
from fastmetrics._tables.search import Search, check_cost, read_price


def best_threshold(
    y_true: Data,
    y_score: Data,
    metric: str | Callable[..., Any] | None = None,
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
    curve = ThresholdCurve(
        y_true, y_score, pos_label=pos_label, sample_weight=sample_weight, ignore_label=ignore_label
    )
    if cost is None or not per_row:
        return curve._best(search)
    return curve._best(search, _total_costs(y_true, y_score, sample_weight, cost, curve._settings))


def _total_costs(
    y_true: Data,
    y_score: Data,
    sample_weight: Data,
    cost: Mapping[str, Any],
    settings: dict[str, Any],
) -> Array:
    """The cost of flagging nothing, then of each distinct score that has weight."""
    batch = read_batch(y_true, None, y_score, sample_weight, 1)
    ignored = find_ignored(batch.truth, settings["ignore_label"])
    counted = np.ones(len(batch.truth[0]), bool) if ignored is None else ~ignored
    counted &= True if batch.weights is None else batch.weights != 0
    if not counted.any():
        return np.zeros(1)
    shape = read_labels(y_true, "y_true")[0].shape
    prices = {cell: _read_price(cost.get(cell, 0), cell, shape, counted) for cell in Counts._fields}
    batch = batch if counted.all() else batch.take(counted)
    is_positive = split_sides(batch.truth, settings["pos_label"])[0]
    table, order = tabulate_with_order(is_positive, batch.score_rows())
    ends = np.append(0, np.cumsum(table.positive + table.negative, dtype=np.int64))

    def in_order(if_positive: str, if_negative: str) -> Array:
        price = np.where(is_positive, prices[if_positive], prices[if_negative])
        return np.take(price if batch.weights is None else price * batch.weights, order)

    flagged = np.append(0, in_order("tp", "fp").cumsum())
    unflagged = np.append(in_order("fn", "tn")[::-1].cumsum()[::-1], 0)
    return np.take(flagged + unflagged, ends)


def _read_price(price: Any, cell: str, shape: tuple[int, ...], counted: Array) -> Array:
    """One price, or those of the rows that count. The other rows may hold anything."""
    name = f"cost[{cell!r}]"
    if isinstance(price, Real):
        return np.array(read_price(cell, price))
    values = flatten_weights(price, shape, name).astype(np.float64, copy=False)
    is_all = counted.all()
    check_scores(values if is_all else np.where(counted, values, 0), name)
    return values if is_all else values[counted]
