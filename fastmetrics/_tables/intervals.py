"""Choose and run the interval for a metric of a table."""

import math
from typing import Any

import numpy as np

from fastmetrics._formulas.bounds import precision_bounds
from fastmetrics._formulas.counts import Counts, ratio
from fastmetrics._formulas.registry import AVERAGES, METRICS, Metric, average_counts
from fastmetrics._inputs.columns import Array
from fastmetrics._inputs.errors import check_choice
from fastmetrics._inputs.positive import ask_for_pos_label
from fastmetrics._stats import measures
from fastmetrics._stats.intervals import Interval, delong, wilson
from fastmetrics._stats.resampling import Plan, bootstrap, read_plan
from fastmetrics._tables.base import Table
from fastmetrics._tables.matrix import ConfusionMatrix
from fastmetrics._tables.report_state import ReportState
from fastmetrics._tables.report_views import matrix_of, positive_place
from fastmetrics._tables.scores import ScoreStore


class NoIntervalError(ValueError):
    """The table cannot give this metric an honest interval."""


def choose_method(method: str | None, exact: str | None, metric: Metric) -> str:
    """`exact` is the method other than the bootstrap that suits the metric, if any."""
    if method not in (None, "bootstrap", exact):
        suited = " or ".join(repr(name) for name in (exact, "bootstrap") if name)
        raise ValueError(f"method={method!r} does not apply to {metric.name} here; use {suited}.")
    return method or exact or "bootstrap"


_NOT_ROWS = (
    "Intervals read sample_weight as numbers of rows, which must be whole and sum to at most "
    "2**53. For other weights, call fastmetrics.compare with clusters=, which may have a key per "
    "row."
)


def require_rows(*amounts: Array) -> None:
    """Fractions and huge numbers are no counts, and their scale would set the interval's width."""
    for part in amounts:
        if part.dtype.kind == "f" and ((part != np.rint(part)).any() or part.sum() > 2**53):
            raise ValueError(_NOT_ROWS)


def require_counted_rows(table: Table) -> None:
    if table._has_fractions:
        raise ValueError(_NOT_ROWS)


def _undefined(metric: Metric, cause: str) -> NoIntervalError:
    return NoIntervalError(f"{metric.name} has no interval, as {cause}.")


def _per_class(one: Any, classes: int, method: str, level: float) -> Interval:
    """Stack `one(index)` for every class. Where there is no interval, all is NaN."""
    numbers = np.full((4, classes), np.nan)
    for index in range(classes):
        try:
            numbers[:, index] = one(index)[:4]
        except NoIntervalError:
            continue
    return Interval(numbers[0], numbers[1], numbers[2], numbers[3], method, level)


def of_matrix(
    matrix: ConfusionMatrix, metric: Metric, average: str | None, method: str | None, plan: Plan
) -> Interval:
    with matrix._lock:
        counts, cells = matrix._counts_for(metric, average), matrix.counts
    require_rows(cells)
    multilabel = matrix._settings["multilabel"]
    is_averaged = metric.per_class and average not in ("binary", None)
    if is_averaged and multilabel:
        raise NoIntervalError(
            "A multilabel average has no interval: labels of one row vary together, and the table "
            "has lost the rows. Pass average=None for an interval per label."
        )
    exact = "wilson" if metric.proportion and not is_averaged else None
    method = choose_method(method, exact, metric)

    def of_counts(counts: Counts, average: str, cells: Array | None = None) -> Interval:
        value = float(average_counts(metric, counts, average))
        if math.isnan(value) or not np.any(counts):
            raise _undefined(metric, "it is undefined on this table's rows")
        sides = counts.of_class(-1) if metric.per_class else counts.pooled()
        if method == "wilson":
            return wilson(metric, sides, plan.level)
        if cells is None:
            flat = sides if metric.per_class else (0, 0, sides.fn, sides.tp)
            cells = np.array(flat).reshape(2, 2)
        truth, predicted = cells.nonzero()
        sizes, units = cells[truth, predicted].astype(np.float64), np.arange(len(truth))
        statistic = measures.count_statistic(
            metric, average, truth, predicted, len(cells), sizes, units
        )
        return bootstrap(statistic, sizes, value, plan)

    def of_class(index: int) -> Interval:
        return of_counts(counts.of_class(index).with_negative_class(), "binary")

    if metric.per_class and average is None:
        return _per_class(of_class, len(counts.tp), method, plan.level)
    needs_cells = is_averaged or not (metric.per_class or metric.proportion)
    return of_counts(counts, average or "binary", cells if needs_cells else None)


def _method_of_curve(metric: Metric, method: str | None) -> str:
    return choose_method(method, "delong" if metric.name == "roc_auc" else None, metric)


def require_both_classes(
    metric: Metric, positives: float, negatives: float, unit: str = "rows"
) -> None:
    if min(positives, negatives) < 2:
        found = f"{positives:g} positive and {negatives:g} negative"
        cause = f"it needs at least 2 {unit} of each class, not {found}"
        raise _undefined(metric, cause)


def of_scores(store: ScoreStore, metric: Metric, method: str | None, plan: Plan) -> Interval:
    table, summary = store.table(), store.summary()
    value = float(metric.formula(np.array(summary)))
    method = _method_of_curve(metric, method)
    if store.weighted:
        require_rows(table.positive, table.negative)
    require_both_classes(metric, *summary[2:])
    if method == "delong":
        found = delong(table, summary, plan.level)
    else:
        runs = measures.number_runs(metric, table)
        sizes = np.column_stack([np.bincount(runs, side) for side in table[1:]])
        run, side = sizes.nonzero()
        curves, units = [(side == 0, run)], np.arange(len(run))
        statistic = measures.curve_statistic(metric, "macro", curves, units)
        found = bootstrap(statistic, sizes[run, side], value, plan)
    if store.max_bins is None:
        return found
    slack = store.auc_slack()
    is_area = metric.name == "roc_auc"
    least, most = (value - slack, value + slack) if is_area else precision_bounds(store.bins())
    low, high = found.low - max(value - least, 0), found.high + max(most - value, 0)
    return found._replace(low=max(low, 0.0), high=min(high, 1.0))


def _of_loss(state: ReportState, metric: Metric, method: str | None, plan: Plan) -> Interval:
    choose_method(method, None, metric)
    if not state.sums:
        raise _undefined(metric, "the report has no probabilities or logits")
    if state.form.multilabel:
        raise _undefined(
            metric, "labels of one row vary together, and the report has lost the rows"
        )
    bins = state.sums[metric.name]
    require_rows(bins[:, 0])
    rows, total, _, squares = bins[bins[:, 0] > 0].T
    if rows.sum() < 2:
        raise _undefined(metric, "it needs at least 2 rows")
    # Each bin becomes two groups of equal rows with the bin's mean and variance.
    mean = total / rows
    spread = np.sqrt(np.maximum(squares / rows - mean * mean, 0))
    sizes = np.array([np.ceil(rows / 2), np.floor(rows / 2)])
    losses = mean + [[-1], [1]] * spread * np.sqrt(ratio(sizes[::-1], sizes))
    sizes, losses = sizes[sizes > 0], losses[sizes > 0]
    statistic = measures.loss_statistic(metric, losses, rows.sum(), np.arange(len(sizes)))
    return bootstrap(statistic, sizes, float(bins[:, 1].sum() / rows.sum()), plan)


def of_report(
    state: ReportState, metric: Metric, average: str | None, method: str | None, plan: Plan
) -> Interval:
    """`average="auto"` is what the report shows: the positive class if it has one, else macro."""
    matrix = matrix_of(state)
    positive = positive_place(state, matrix)
    if average == "auto":
        average = "macro" if positive is None else "binary"
    check_choice("average", average, AVERAGES)
    if metric.table == "loss":
        return _of_loss(state, metric, method, plan)
    if metric.table == "matrix":
        if not state.has_matrix:
            raise _undefined(metric, "raw scores have no default cut; pass threshold to the report")
        return of_matrix(matrix, metric, average, method, plan)
    if not state.stores:
        raise _undefined(metric, "the report was given no y_score")

    def of_class(index: int) -> Interval:
        return of_scores(state.stores[index], metric, method, plan)

    if state.form.is_binary and average in ("binary", None):
        return of_class(0)
    if average is None:
        return _per_class(of_class, len(state.stores), _method_of_curve(metric, method), plan.level)
    if average == "binary" and positive is not None:
        return of_class(positive)
    if average == "binary" and len(state.stores) == 2 and not state.form.multilabel:
        raise ask_for_pos_label(matrix.labels.tolist())
    hint = "" if state.form.multilabel else ", or the rows to fastmetrics.compare"
    raise NoIntervalError(
        f"An average of {metric.name} over classes has no interval: their curves vary together, "
        f"and the report has lost the rows. Pass average=None for an interval per class{hint}."
    )


def add_intervals(
    values: dict[str, Any], state: ReportState, level: float | None
) -> dict[str, Any]:
    """Give a report's values the default interval of each metric that can have one."""
    if level is None:
        return values
    plan, intervals, left_out = read_plan(level), {}, []
    for name in filter(values.__contains__, METRICS):
        try:
            intervals[name] = list(of_report(state, METRICS[name], "auto", None, plan)[1:3])
        except NoIntervalError as error:
            left_out.append(str(error).split(". Pass")[0].removesuffix(".") + ".")
    values["notes"] += dict.fromkeys(left_out)
    return values | {"level": plan.level, "intervals": intervals}
