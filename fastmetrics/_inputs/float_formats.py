"""The float precision that scores were made in."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

# NumPy has no bfloat16, but float32 holds it exactly. This dtype compares equal to float32.
# Views and copies keep its mark; arithmetic and concatenation may drop it.
BFLOAT16 = np.dtype(np.float32, metadata={"precision": "bfloat16"})
_BFLOAT16_DIGITS = 8
_BFLOAT16_LEAST_EXPONENT = -133
_BFLOAT16_OVERFLOW = (2 - 2.0**-_BFLOAT16_DIGITS) * 2.0**127


def is_bfloat16(dtype: np.dtype[Any]) -> bool:
    return dtype.metadata == BFLOAT16.metadata


def from_bfloat16(bits: NDArray[Any]) -> NDArray[Any]:
    """Widen bfloat16 values, given as any two-byte dtype."""
    return np.asarray(np.left_shift(bits.view(np.uint16), 16, dtype=np.uint32)).view(BFLOAT16)


def epsilon(dtype: np.dtype[Any]) -> float:
    """The machine epsilon of the original precision; float64's for integers."""
    if is_bfloat16(dtype):
        return 2.0 ** (1 - _BFLOAT16_DIGITS)
    return float(np.finfo(dtype if dtype.kind == "f" else np.float64).eps)


def round_to(value: float, dtype: np.dtype[Any]) -> float:
    """Round a threshold to the nearest value that scores of this float dtype can take."""
    if dtype.kind != "f":
        return value
    value = float(value)
    if dtype.itemsize >= 8 or not math.isfinite(value):
        return value
    if not is_bfloat16(dtype):
        with np.errstate(over="ignore", under="ignore"):
            return float(dtype.type(value))
    if abs(value) >= _BFLOAT16_OVERFLOW:
        return math.copysign(math.inf, value)
    # Not by way of float32, which would round twice.
    exponent = max(math.frexp(value)[1] - _BFLOAT16_DIGITS, _BFLOAT16_LEAST_EXPONENT)
    return math.ldexp(round(math.ldexp(value, -exponent)), exponent)
