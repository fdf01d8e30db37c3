"""The numbers of a Report, as a JSON-ready dict."""

from typing import Any

import numpy as np

from _fastmetrics.pool import map_in_threads
from fastmetrics._formulas.calibration import calibration_gap
from fastmetrics._formulas.counts import mean_of_defined, ratio
from fastmetrics._formulas.losses import chance_brier, chance_log_loss
from fastmetrics._formulas.registry import METRICS, average_counts, average_summaries
from fastmetrics._inputs.columns import Array
from fastmetrics._inputs.options import show_classes
from fastmetrics._tables.matrix import ConfusionMatrix
from fastmetrics._tables.report_state import ReportState
from fastmetrics._tables.report_views import matrix_of, positive_place
from fastmetrics._tables.scores import ScoreStore, warn_if_wide

_PER_CLASS = ("precision", "recall", "f1")
_OF_CURVES = ("roc_auc", "average_precision")


def to_json(value: Any) -> Any:
    """JSON has no NaN, so an undefined value is None."""
    if isinstance(value, dict):
        return {key: to_json(item) for key, item in value.items()}
    if isinstance(value, (np.ndarray, np.generic)):
        is_plain = value.dtype.kind in "iubf" and np.isfinite(value).all()
        return value.tolist() if is_plain else to_json(value.tolist())
    if isinstance(value, list):
        return list(map(to_json, value))
    if isinstance(value, float):
        return value if np.isfinite(value) else None
    return value if value is None or isinstance(value, (int, str)) else str(value)


def measure(state: ReportState) -> dict[str, Any]:
    """Everything that the Report shows. Undefined values are still NaN here."""
    matrix, multilabel = matrix_of(state), state.form.multilabel
    positive = positive_place(state, matrix)
    task = "multilabel" if multilabel else "binary" if len(matrix.labels) <= 2 else "multiclass"
    values: dict[str, Any] = {"task": task, "labels": matrix.labels, "names": matrix.names}
    values["pos_label"] = None if positive is None else matrix.labels.tolist()[positive]
    values["average"] = "macro" if positive is None else "binary"
    values["score_type"] = state.settings["score_type"] if state.stores else None
    values["threshold"] = state.threshold
    values["per_class"], values["chance"], values["notes"] = {}, {}, []
    if state.has_matrix:
        _measure_counts(values, matrix, multilabel, positive)
    else:
        values["notes"].append("Raw scores have no default cut; pass threshold for count metrics.")
    if state.stores:
        _measure_scores(values, state, positive)
    return values


def _headline(per_class: Array, positive: int | None) -> Array:
    return mean_of_defined(per_class) if positive is None else per_class[positive]


def _measure_counts(
    values: dict[str, Any], matrix: ConfusionMatrix, multilabel: bool, positive: int | None
) -> None:
    counts, chance = matrix._cells.class_counts(), values["chance"]
    support = counts.tp + counts.fn
    cells = support + counts.tn + counts.fp
    shares = ratio(support, cells)
    values["total"], values["confusion_matrix"] = matrix.total, matrix.counts
    values["accuracy"] = matrix.accuracy()
    if multilabel:
        values["hamming_loss"] = ratio((counts.fp + counts.fn).sum(), cells.sum())
        chance["hamming_loss"] = mean_of_defined(np.minimum(shares, 1 - shares), cells)
    else:
        for name in ("balanced_accuracy", "mcc", "cohen_kappa"):
            values[name] = METRICS[name].formula(counts)
        chance["accuracy"] = shares.max(initial=0)
        chance["balanced_accuracy"] = ratio(1, int(np.count_nonzero(support)))
        chance["mcc"] = chance["cohen_kappa"] = 0.0
    for average in ("macro", "weighted", "micro"):
        values[average] = {
            name: average_counts(METRICS[name], counts, average, multilabel) for name in _PER_CLASS
        }
    for name in _PER_CLASS:
        per_class = values["per_class"][name] = METRICS[name].formula(counts)
        values[name] = values["macro"][name] if positive is None else per_class[positive]
    present = multilabel | (support + counts.fp > 0)
    shares = np.where(present, shares, np.nan)
    chance["precision"] = _headline(shares, positive)
    if multilabel or positive is not None:  # by flagging every row
        chance["f1"] = _headline(2 * shares / (1 + shares), positive)
    else:
        chance["recall"] = ratio(1, int(np.count_nonzero(present)))
    values["per_class"]["support"] = support.astype(matrix._cells.counts.dtype)


def _measure_scores(values: dict[str, Any], state: ReportState, positive: int | None) -> None:
    # Only a sweep of many rows repays its thread.
    each = map_in_threads if len(state.stores[0].bins().highs) > 20_000 else map
    summaries = np.array(list(each(ScoreStore.summary, state.stores)))
    if max_bins := state.settings["max_bins"]:
        widths = [(2 * store.auc_slack(), store.precision_slack()) for store in state.stores]
        area_width, precision_width = np.fmax.reduce(widths)
        warn_if_wide("ROC AUC", area_width, max_bins)
        warn_if_wide("average precision", precision_width, max_bins)
    positives, totals = summaries[:, 2], summaries[:, 2:].sum(axis=1)
    shares, chance = ratio(positives, totals), values["chance"]
    place = 0 if state.form.is_binary else positive
    values.setdefault("total", totals.max() if state.stores[0].weighted else int(totals.max()))
    for name in _OF_CURVES:
        per_class = average_summaries(METRICS[name], summaries, None)
        values[name] = _headline(per_class, place)
        if state.form.is_binary:
            continue
        values["per_class"][name] = per_class
        for average in ("macro", "weighted"):
            mean = average_summaries(METRICS[name], summaries, average)
            values.setdefault(average, {})[name] = mean
    chance["roc_auc"] = 0.5
    chance["average_precision"] = _headline(np.where(positives > 0, shares, np.nan), place)
    undefined = np.flatnonzero(np.isnan(summaries[:, 0])).tolist()
    if undefined and place is None:
        left_out = show_classes([values["names"][index] for index in undefined])
        values["notes"].append(
            f"ROC AUC is undefined for {left_out}, without both positive and negative rows; its "
            f"averages cover {len(summaries) - len(undefined)} of the {len(summaries)} classes. "
            "Average precision likewise leaves out classes without rows."
        )
    if state.sums:
        _measure_losses(values, state, shares, totals)


def _measure_losses(
    values: dict[str, Any], state: ReportState, shares: Array, totals: Array
) -> None:
    """`shares` and `totals` are, per column of scores, the positives' share and all the weight."""
    chance = values["chance"]
    for name in ("log_loss", "brier_score"):
        values[name] = ratio(state.sums[name][:, 1].sum(), state.sums[name][:, 0].sum())
    values["calibration_error"] = calibration_gap(state.sums["calibration"])
    if state.form.is_binary or state.form.multilabel:
        sides = np.column_stack([shares, 1 - shares])
        chance["log_loss"] = mean_of_defined(chance_log_loss(sides), totals)
        chance["brier_score"] = mean_of_defined(chance_brier(sides) / 2, totals)
    else:
        chance["log_loss"] = chance_log_loss(shares)
        chance["brier_score"] = chance_brier(shares) / (2 if len(shares) == 2 else 1)
