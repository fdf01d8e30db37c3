"""Check rows that are stored now and sorted later."""

import numpy as np

from fastmetrics._engine import dispatch
from fastmetrics._inputs.columns import Array
from fastmetrics._inputs.rows import (
    FINITE,
    MASKED,
    check_weight_total,
    check_weights,
    refusal,
)


def is_within(values: Array, bounds: tuple[float, float]) -> bool:
    return dispatch.kernels.is_within(values if values.ndim == 1 else values.ravel("K"), *bounds)


def check_scores(scores: Array, name: str = "y_score", masks: bool = False) -> None:
    if not is_within(scores, MASKED if masks else FINITE):
        raise refusal(scores, name, None, MASKED if masks else FINITE)


def check_batch_weights(weights: Array | None, allow_zero: bool = True) -> None:
    if weights is None:
        return
    if not dispatch.kernels.is_within(weights, 0, 1e280):  # then no sum can overflow
        check_weights(weights)
        with np.errstate(over="ignore"):
            check_weight_total(weights.sum(dtype=np.float64))
    if not allow_zero:
        check_weight_total(float(not dispatch.kernels.is_within(weights, 0, 0)))


def has_fractions(weights: Array | None) -> bool:
    if weights is None or weights.dtype.kind != "f":
        return False
    return any((np.rint(part) != part).any() for part in (weights[:64], weights))
