"""The points of each curve, from a threshold table. Undefined is NaN."""

from bisect import bisect_left
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

import numpy as np

from _fastmetrics.pool import map_in_threads
from fastmetrics._engine.sorting import (
    Coordinates,
    Keep,
    ThresholdTable,
    UnsortedRows,
    with_flag_nothing,
)
from fastmetrics._formulas import counts as formulas
from fastmetrics._formulas.counts import Counts, ratio
from fastmetrics._inputs.columns import Array

Traceable: TypeAlias = ThresholdTable | UnsortedRows
_THREADED_POINTS = 1 << 19
Result = TypeVar("Result")


def _rate(running: Array) -> Array:
    """Divide running totals by their last, in place."""
    running /= running[-1] or np.nan
    return running


def _or_nan(rates: Array) -> Array:
    """Rates go from 0 to 1 or back, unless their class has no weight."""
    if rates[0] == rates[-1]:
        rates[:] = np.nan
    return rates


def roc(source: Traceable, drop_intermediate: bool) -> tuple[Array, Array, Array]:
    keep = Keep.ROC_CORNERS if drop_intermediate else Keep.ALL
    tpr, fpr, thresholds = source.accumulate(keep, Coordinates.ROC)
    return _or_nan(fpr), _or_nan(tpr), thresholds


def precision_recall(source: Traceable, drop_intermediate: bool) -> tuple[Array, Array, Array]:
    """From the lowest threshold up, ending with precision 1 at recall 0."""
    keep = Keep.RECALL_CHANGES if drop_intermediate else Keep.ALL
    recall, precision, thresholds = source.accumulate(keep, Coordinates.PRECISION)
    return precision[::-1], _or_nan(recall)[::-1], thresholds[::-1]


def det(source: Traceable, drop_intermediate: bool) -> tuple[Array, Array, Array]:
    """From the highest threshold that misses nothing up to the lowest with no false alarm."""
    keep = Keep.RECALL_CHANGES if drop_intermediate else Keep.ALL
    fnr, fpr, thresholds = source.accumulate(keep, Coordinates.DET)
    last = bisect_left(fnr, True, key=lambda x: x == 0)
    first = min(int(fpr.searchsorted(0, "right")) - 1, last)  # a tiny weight's rate can be 0
    span = slice(first, last + 1)
    return _or_nan(fpr)[span][::-1], _or_nan(fnr)[span][::-1], thresholds[span][::-1]


def gain(table: ThresholdTable) -> tuple[Array, Array, Array]:
    """The share of rows flagged against the share of positives found."""
    tp, fp, thresholds = table.accumulate()
    return _rate(tp + fp), _rate(tp), with_flag_nothing(thresholds)


def standardize_partial_area(area: Array | float, max_fpr: float) -> Array | float:
    """McClish's correction: chance is 0.5 and a perfect ranking 1, as for the whole area."""
    if max_fpr == 1:
        return area
    chance = max_fpr * max_fpr / 2
    return 0.5 + 0.5 * (area - chance) / (max_fpr - chance)


def counts_at_thresholds(source: Traceable, keep: Keep = Keep.ALL) -> tuple[Counts, Any]:
    """The positive class's counts at the thresholds kept, after those for flagging nothing.

    Beside them come the thresholds, or for a table the numbers of its rows, or None for all.
    """
    accumulate = source.accumulate_rows if isinstance(source, ThresholdTable) else source.accumulate
    tp, fp, fn, tn, kept = accumulate(keep, Coordinates.CONFUSION)
    return Counts(tn, fp, fn, tp), kept


def counts_at_steps(source: Traceable) -> Counts:
    """The counts at the thresholds on both sides of every positive row, and at the ends."""
    return counts_at_thresholds(source, Keep.RECALL_CHANGES)[0]


def counts_of_tables(tables: Array) -> Counts:
    """`counts_at_thresholds` for many tables, given as (..., [positive, negative], scores)."""
    nothing = np.zeros((*tables.shape[:-1], 1))
    above = np.concatenate([nothing, tables], axis=-1).cumsum(axis=-1)
    below = np.concatenate([nothing, tables[..., ::-1]], axis=-1).cumsum(axis=-1)[..., ::-1]
    return Counts(below[..., 1, :], above[..., 1, :], below[..., 0, :], above[..., 0, :])


def cache_sized_parts(points: int, size: int = 8000) -> list[slice]:
    """NumPy formulas run several times faster on parts whose temporaries stay in cache."""
    return [slice(start, start + size) for start in range(0, points, size)]


def for_each_part(function: Callable[[slice], Result], points: int) -> list[Result]:
    """Threads take longer parts, or they would mostly wait for the GIL."""
    if points >= _THREADED_POINTS:
        return map_in_threads(function, cache_sized_parts(points, 1 << 15))
    return [function(part) for part in cache_sized_parts(points)]


def to_draw(table: ThresholdTable, kind: str) -> tuple[Array, Array]:
    """The x and y of a curve, without points that add nothing to its picture."""
    if kind == "precision_recall":
        precision, recall, _ = precision_recall(table, True)
        return recall, precision
    if kind in ("roc", "det"):
        fpr, tpr, _ = roc(table, True)
        return fpr, tpr if kind == "roc" else 1 - tpr
    flagged, found, _ = gain(table)
    return (flagged, found) if kind == "gain" else (flagged[1:], ratio(found[1:], flagged[1:]))


def place_of(c: Counts, kind: str) -> tuple[float, float]:
    """Where one threshold's counts lie on a curve."""
    flagged, found = ratio(c.tp + c.fp, sum(c)), formulas.recall(c)
    x, y = {
        "roc": (formulas.false_positive_rate(c), found),
        "precision_recall": (found, formulas.precision(c) if flagged else 1),
        "det": (formulas.false_positive_rate(c), 1 - found),
        "gain": (flagged, found),
        "lift": (flagged, ratio(found, flagged)),
    }[kind]
    return float(x), float(y)
