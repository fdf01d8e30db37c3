from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

_Array: TypeAlias = NDArray[Any]
_Floats: TypeAlias = NDArray[np.float64]
_Mask: TypeAlias = NDArray[np.bool_]
_Summary: TypeAlias = tuple[float, float, float, float]

ratio: np.ufunc
squared_weights: np.ufunc

def mask_greater_label(labels: _Array) -> tuple[_Mask, int, int] | None: ...
def count_pairs(
    truth: _Array, predicted: _Array, weights: _Array | None, dense: bool, n_codes: int
) -> tuple[NDArray[np.int64], _Array] | None: ...
def count_indicators(
    truth: _Mask | tuple[_Array, _Array],
    predicted: _Mask | tuple[_Array, _Array],
    weights: _Array | None,
    rows: int,
    labels: int,
    per_row: bool,
) -> tuple[_Floats, _Floats | None, float, float] | None: ...
def summarize_table(positive: _Floats, negative: _Floats, max_fpr: float) -> _Summary: ...
def trace_table(positive: _Floats, negative: _Floats, keep: int, form: int) -> tuple[Any, ...]: ...
def summarize_scores(
    is_positive: _Mask,
    scores: _Array,
    weights: _Array | None,
    max_fpr: float,
    with_precision: bool,
    masks: bool = ...,
) -> _Summary | None: ...
def summarize_segments(
    is_positive: _Mask,
    scores: _Array,
    weights: _Array | None,
    starts: NDArray[np.int64],
    max_fpr: float,
    masks: bool = ...,
) -> _Floats | None: ...
def trace_scores(
    is_positive: _Mask,
    scores: _Array,
    weights: _Array | None,
    keep: int,
    form: int,
    with_order: bool,
    masks: bool = ...,
) -> tuple[tuple[_Array, ...], NDArray[np.int64] | None] | None: ...
def tabulate_runs(
    is_positive: _Mask, scores: _Array, result: int, masks: bool
) -> tuple[_Floats, NDArray[np.int64] | None] | None: ...
def select_ranks(values: _Array, ranks: _Array) -> _Floats | None: ...
def measure_queries(
    truth: _Array,
    scores: _Array,
    starts: NDArray[np.int64] | None,
    measure: int,
    k: int,
    masks: bool,
) -> _Floats | None: ...
def sum_losses(
    codes: _Array,
    scores: _Array,
    weights: _Array | None,
    loss: int,
    parameter: float,
    least: float,
    greatest: float,
    sum_tolerance: float,
    per_row: _Floats | None,
) -> tuple[float, float, bool] | None: ...
def scan_rows(
    scores: _Array,
    codes: _Array | None = ...,
    with_ranks: bool = ...,
    with_softmax: bool = ...,
    is_bfloat16: bool = ...,
) -> tuple[NDArray[np.int32], NDArray[np.int32] | None, _Floats | None] | None: ...
def class_log_odds(logits: _Array) -> _Floats | None: ...
def trapezoids(x: _Array, y: _Array) -> tuple[float, bool, bool]: ...
def add_pairs(
    matrix: _Array,
    truth: _Array,
    predicted: _Array,
    weights: _Array | None,
    squares: _Floats | None = ...,
) -> bool: ...
def add_top_classes(matrix: _Array, truth: _Array, scores: _Array, most_rows: int) -> bool: ...
def append_rows(
    kept: tuple[_Array | None, ...], at: int, truth: _Array, scores: _Array, weights: _Array | None
) -> bool: ...
def sum_runs(positive: _Floats, negative: _Floats, ends_run: _Mask) -> _Floats: ...
def join_negatives(positive: _Floats, negative: _Floats) -> _Floats: ...
def beta_fraction(a: float, b: float, x: float) -> float: ...
def is_within(values: _Array, low: float, high: float) -> bool: ...
def sum_bins(values: _Array, others: _Array, weights: _Array | None, edges: _Floats) -> _Floats: ...
def weigh_boundaries(lows: _Array, highs: _Array, above: _Floats) -> _Floats: ...
def draw_weights(
    centres: _Floats, slopes: _Floats, quantiles: _Array, seed: int, first: int, count: int
) -> _Floats: ...
def add_to_cells(
    tables: _Floats, weights: _Floats, units: _Array, cells: _Array, amounts: _Floats | None
) -> None: ...
def summarize_tables(tables: _Floats, with_precision: bool) -> _Floats: ...
def add_by_place(
    table: _Floats,
    firsts: _Array | None,
    seconds: _Array | None,
    values: _Array | None,
    factors: _Array | None,
    rows: int,
) -> bool: ...
def look_up(
    table: _Floats, firsts: _Array | None, seconds: _Array | None, rows: int
) -> _Floats | None: ...
def sum_squared_gaps(
    columns: list[_Floats], centres: _Floats, factors: _Array | None
) -> _Floats: ...
def curve_slopes(
    weights: tuple[_Floats, ...],
    squares: tuple[_Floats, ...],
    starts: NDArray[np.int64],
    of_precision: bool,
    max_fpr: float,
    scale: float,
    slopes: _Floats | None,
) -> _Floats: ...
def walk_keys(
    keys: _Array, low: int, cursors: _Array, values: _Array | None, out: _Array | None
) -> bool: ...
