"""Sort scores into a threshold table, or straight into its summaries."""

from collections.abc import Iterator
from enum import IntEnum
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from _fastmetrics import constants
from _fastmetrics.pool import map_in_threads
from fastmetrics._engine import dispatch
from fastmetrics._inputs.columns import Array
from fastmetrics._inputs.rows import FINITE, MASKED, check_range, refusal

# ROC area up to max_fpr, average precision, positive weight, negative weight. Undefined is NaN.
Summary: TypeAlias = tuple[float, float, float, float]


_COPIED_BYTES = 1 << 20


class Keep(IntEnum):
    """Which points of a curve to keep."""

    ALL = constants.KEEP_ALL
    ROC_CORNERS = constants.KEEP_ROC_CORNERS
    RECALL_CHANGES = constants.KEEP_RECALL_CHANGES


class Coordinates(IntEnum):
    """What a curve has at each point. A class without weight has rates of 0."""

    COUNTS = constants.AS_COUNTS  # tp and fp
    ROC = constants.AS_ROC  # the true and the false positive rate
    PRECISION = constants.AS_PRECISION  # recall and precision
    DET = constants.AS_DET  # the false negative and the false positive rate
    CONFUSION = constants.AS_CONFUSION  # tp, fp, fn and tn

    @property
    def start_at_infinity(self) -> bool:
        """Whether flagging nothing, which is always the first point, has a threshold too."""
        return self in (Coordinates.ROC, Coordinates.DET)


def with_flag_nothing(thresholds: Array) -> Array:
    """Put infinity first. Integers become float64, as in scikit-learn."""
    out = np.empty(len(thresholds) + 1, np.promote_types(thresholds.dtype, np.float64))
    out[0], out[1:] = np.inf, thresholds
    return out


class ThresholdTable(NamedTuple):
    """The positive and negative weight per distinct score, highest score first."""

    thresholds: Array
    positive: Array
    negative: Array

    def summarize(self, max_fpr: float = 1.0) -> Summary:
        return dispatch.kernels.summarize_table(self.positive, self.negative, max_fpr)

    def accumulate_rows(self, keep: Keep, coordinates: Coordinates) -> tuple[Any, ...]:
        """Like `accumulate`, but with the numbers of the rows kept, or None for all."""
        return dispatch.kernels.trace_table(self.positive, self.negative, keep, coordinates)

    def accumulate(
        self, keep: Keep = Keep.ALL, coordinates: Coordinates = Coordinates.COUNTS
    ) -> tuple[Array, ...]:
        """Return the coordinates, by default tp and fp, and the thresholds."""
        *columns, kept = self.accumulate_rows(keep, coordinates)
        thresholds = self.thresholds if kept is None else self.thresholds.take(kept)
        if coordinates.start_at_infinity:
            thresholds = with_flag_nothing(thresholds)
        return *columns, thresholds


class UnsortedRows(NamedTuple):
    """Rows that give the curves of their table without making it."""

    is_positive: Array
    scores: Array
    weights: Array | None
    name: str = "y_score"
    masks: bool = False

    def accumulate(
        self, keep: Keep = Keep.ALL, coordinates: Coordinates = Coordinates.COUNTS
    ) -> tuple[Array, ...]:
        if self.scores.itemsize > 8:
            return tabulate(*self).accumulate(keep, coordinates)
        found = dispatch.kernels.trace_scores(*self[:3], keep, coordinates, False, self.masks)
        if found is None:
            raise refusal(self.scores, self.name, self.weights, MASKED if self.masks else FINITE)
        *columns, thresholds = found[0]
        if not coordinates.start_at_infinity:
            thresholds = _restore(thresholds, self.scores)
        elif _has_integer_keys(self.scores):
            thresholds = with_flag_nothing(_restore(thresholds, self.scores))
        return *columns, thresholds


def _has_integer_keys(scores: Array) -> bool:
    return scores.itemsize == 8 and scores.dtype.kind != "f"


def _restore(thresholds: Array, scores: Array) -> Array:
    """A kernel's thresholds in the scores' dtype. They come as floats, or as 64 integer bits."""
    dtype = scores.dtype if scores.dtype.isnative else scores.dtype.newbyteorder()
    if _has_integer_keys(scores):
        return thresholds.view(dtype)
    return thresholds.astype(dtype, copy=False)


def to_ranks(scores: Array, name: str, masks: bool) -> tuple[Array, Array]:
    """Return (distinct scores, ranks) for extended precision, which a 64-bit key cannot hold."""
    check_range(scores, name, MASKED if masks else FINITE)
    return np.unique(scores, return_inverse=True)


def summarize(
    is_positive: Array,
    scores: Array,
    weights: Array | None,
    max_fpr: float = 1.0,
    with_precision: bool = True,
    name: str = "y_score",
    masks: bool = False,
) -> Summary:
    """Here and below, `masks` takes -inf as the lowest score."""
    if scores.itemsize > 8:
        scores = to_ranks(scores, name, masks)[1]
    found = dispatch.kernels.summarize_scores(
        is_positive, scores, weights, max_fpr, with_precision, masks
    )
    if found is None:
        raise refusal(scores, name, weights, MASKED if masks else FINITE)
    return found


def summarize_segments(
    is_positive: Array,
    scores: Array,
    weights: Array | None,
    starts: Array,
    max_fpr: float = 1.0,
    masks: bool = False,
) -> Array | None:
    """Return a row of `Summary` for each range starts[i]:starts[i + 1], or None for bad data."""
    if scores.itemsize > 8:
        scores = to_ranks(scores, "y_score", masks)[1]
    return dispatch.kernels.summarize_segments(is_positive, scores, weights, starts, max_fpr, masks)


def _tabulate(
    is_positive: Array,
    scores: Array,
    weights: Array | None,
    with_order: bool,
    name: str,
    masks: bool,
) -> tuple[ThresholdTable, Array | None]:
    distinct, keys = to_ranks(scores, name, masks) if scores.itemsize > 8 else (None, scores)
    found = dispatch.kernels.trace_scores(
        is_positive, keys, weights, Keep.ALL, constants.AS_TABLE, with_order, masks
    )
    if found is None:
        raise refusal(scores, name, weights, MASKED if masks else FINITE)
    columns, order = found
    thresholds = _restore(columns[2], keys)
    if distinct is not None:
        thresholds = distinct[thresholds].astype(distinct.dtype.newbyteorder("="), copy=False)
    return ThresholdTable(thresholds, columns[0], columns[1]), order


def tabulate(
    is_positive: Array,
    scores: Array,
    weights: Array | None,
    name: str = "y_score",
    masks: bool = False,
) -> ThresholdTable:
    """Scores that have no weight are left out. Thresholds keep the scores' dtype."""
    return _tabulate(is_positive, scores, weights, False, name, masks)[0]


def tabulate_with_order(
    is_positive: Array, scores: Array, name: str = "y_score"
) -> tuple[ThresholdTable, Array]:
    """Also return the row numbers from the highest score down, for paired statistics."""
    table, order = _tabulate(is_positive, scores, None, True, name, True)
    assert order is not None
    return table, order


def _tabulate_runs(
    is_positive: Array, scores: Array, result: int, name: str
) -> tuple[Array, Array | None]:
    keys = to_ranks(scores, name, True)[1] if scores.itemsize > 8 else scores
    found = dispatch.kernels.tabulate_runs(is_positive, keys, result, True)
    if found is None:
        raise refusal(scores, name, None, MASKED)
    return found


def count_runs(is_positive: Array, scores: Array, name: str = "y_score") -> Array:
    """Return the rows as ([positive, negative], runs), from the highest score down to -inf.

    A run is one score that has a positive row, or negative rows that no such score lies among. It
    may be empty.
    """
    return _tabulate_runs(is_positive, scores, constants.RUNS, name)[0]


def place_in_runs(is_positive: Array, scores: Array, name: str = "y_score") -> tuple[Array, Array]:
    """Return what `count_runs` does, and each row's run as int64."""
    counts, runs = _tabulate_runs(is_positive, scores, constants.PLACED_RUNS, name)
    assert runs is not None
    return counts, runs


def tabulate_at_positives(is_positive: Array, scores: Array, name: str) -> ThresholdTable:
    """A short table whose running counts are right at each score that has a positive row.

    Only those rows have a threshold. The others hold nothing, or negative rows.
    """
    if scores.itemsize > 8:
        return tabulate(is_positive, scores, None, name, True)
    columns, _ = _tabulate_runs(is_positive, scores, constants.POSITIVE_SCORES, name)
    return ThresholdTable(_restore(columns[2], scores), columns[0], columns[1])


def copy_in_threads(out: Array, values: Array) -> Array:
    """In blocks of rows that fit in L2, which also makes a transposition quick."""
    if out.nbytes <= 2 * _COPIED_BYTES:
        out[...] = values
        return out
    step = max(1, _COPIED_BYTES * len(out) // out.nbytes)
    blocks = [slice(start, start + step) for start in range(0, len(out), step)]
    map_in_threads(lambda block: np.copyto(out[block], values[block]), blocks)
    return out


def columns_of(matrix: Array) -> Iterator[Array]:
    """Yield contiguous columns, transposing a few at a time to bound the copy."""
    if matrix.strides[0] == matrix.itemsize:
        yield from matrix.T
        return
    for first in range(0, matrix.shape[1], 16):
        part = matrix[:, first : first + 16]
        out = np.empty(part.shape[::-1], part.dtype)
        copy_in_threads(out.T, part)
        yield from out


def each_against_rest(truth: Array, scores: Array) -> Iterator[tuple[Array, Array]]:
    """Yield (mask of positives, scores) per column. `truth` is column numbers, or a mask each."""
    masks = columns_of(truth) if truth.ndim == 2 else (truth == c for c in range(scores.shape[1]))
    return zip(masks, columns_of(scores), strict=True)
