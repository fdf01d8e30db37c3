"""Choose a threshold in one call."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from numbers import Real
from typing import Any

import numpy as np

from fastmetrics._engine.binning import Bins
from fastmetrics._engine.checks import check_scores
from fastmetrics._engine.sorting import tabulate_at_positives, tabulate_with_order
from fastmetrics._formulas.counts import Counts
from fastmetrics._inputs.batches import Arguments, flatten_weights
from fastmetrics._inputs.columns import Array
from fastmetrics._inputs.docstrings import documented
from fastmetrics._inputs.options import Data, check_flag
from fastmetrics._metrics.metric import Metric
from fastmetrics._metrics.of_curves import SCORES
from fastmetrics._predictions.predictions import Predictions
from fastmetrics._predictions.task import Task, WeightType
from fastmetrics._sums.scores import ScoreSums
from fastmetrics._tables.curve import ThresholdCurve
from fastmetrics._tables.points import OperatingPoints
from fastmetrics._tables.search import Search, check_cost, read_price


class _CurveAtPositives(ThresholdCurve):
    """Takes one batch without ordering its negative rows, and is good only for a search."""

    def _fill(self, rows: Predictions, at_once: bool) -> dict[str, Any]:
        is_positive, scores, _ = rows.ranked()
        table = tabulate_at_positives(is_positive, scores, rows.score_name)
        return {SCORES: ScoreSums(None, parts=([Bins(table, table.thresholds)],))}


@documented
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
    weight_type: WeightType = "sampling",
    ignore_label: object = None,
    multilabel: bool = False,
) -> Any:
    """Find the threshold that is best for a metric, or that costs least.

    Every distinct score is tried, and so is infinity, which flags nothing. Of equally good
    thresholds, the highest wins. Unlike the method of `ThresholdCurve`, this takes a price for each
    row, as in ``cost={"fp": 5, "fn": amounts}``. Prices never reweight the constraints or the
    matrix, while `sample_weight` reweights everything.

    Parameters
    ----------
    y_true : array-like
        The true class of each row. Every class but `pos_label` is negative.
    y_score : array-like
        A score for each row, on any scale, that is higher for the positive class.
    {search}
    {pos_label}
    {sample_weight}
    {weight_type}
    {ignore_label}
    multilabel : bool, default False
        If True, the truth and the scores have a column for each label, and each gets a threshold.

    Returns
    -------
    OperatingPoint or OperatingPoints
        The threshold, with the value and the confusion matrix there; or one for each label.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> fm.best_threshold([0, 1, 0, 1], [0.1, 0.4, 0.6, 0.8], "f1").threshold
    0.4
    """
    if cost is not None:
        check_cost(cost)
    per_row = cost is not None and not all(isinstance(price, Real) for price in cost.values())
    plain_cost = {"fp": 0.0} if per_row else cost
    search = Search(
        metric, beta, plain_cost, min_precision, min_recall, max_fpr, max_flagged, confidence
    )
    check_flag("multilabel", multilabel)
    if multilabel:
        if per_row or pos_label is not None:
            raise ValueError("A multilabel search takes no pos_label, and no cost per row.")
        task = Task.read(
            ignore_label=ignore_label, score_type="raw", multilabel=True, weight_type=weight_type
        )
        rows = Predictions(task, Arguments(y_true, None, y_score, sample_weight))
        return _best_per_label(rows, search)
    curve = ThresholdCurve(pos_label=pos_label, ignore_label=ignore_label, weight_type=weight_type)
    rows = curve._read_rows(y_true, y_score, sample_weight)
    if rows.weights is None and not per_row and search.ends_at_a_positive():
        with suppress(ValueError):  # the whole table words the error
            short = _CurveAtPositives(**curve._options())
            short._add(rows)
            return short._best(search)
    curve._add(rows, at_once=True)
    return curve._best(search, _total_costs(rows, cost) if cost and per_row and rows.size else None)


def _best_per_label(rows: Predictions, search: Search) -> OperatingPoints:
    rows.require_rows()
    points = OperatingPoints()
    points.labels = rows.named_labels
    with rows:
        sides = rows.ranked()._replace(weights=None).sides()
    for label, (is_positive, scores, counted) in zip(rows.labels.tolist(), sides, strict=True):
        kept = slice(None) if counted is None else counted
        weights = None if rows.weights is None else rows.weights[kept]
        try:
            curve = ThresholdCurve(
                is_positive[kept],
                scores[kept],
                sample_weight=weights,
                weight_type=rows.task.weight_type,
            )
            curve._state = curve._state._replace(has_cells=rows.has_cells)
            points.append(curve._best(search))
        except ValueError as error:
            raise ValueError(f"For the label {label!r}: {error}") from None
    return points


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
