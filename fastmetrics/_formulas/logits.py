"""From logits to probabilities, by way of log-odds, which never saturate."""

from collections.abc import Callable

import numpy as np

from _fastmetrics.pool import map_in_threads
from fastmetrics._inputs.columns import Array


def softplus(x: Array) -> Array:
    """log(1 + e**x), which is the log loss of a class with log-odds -x."""
    result: Array = np.maximum(x, 0) + np.log1p(np.exp(-np.abs(x)))
    return result


def sigmoid(log_odds: Array) -> Array:
    result: Array = 1 / (1 + np.exp(np.minimum(np.negative(log_odds, dtype=np.float64), 709)))
    return result


def in_blocks(function: Callable[..., Array], shape: tuple[int, ...], *columns: Array) -> Array:
    """Apply a function of rows on all threads, to blocks whose temporaries fit in L2."""
    out = np.empty(shape, order="F")
    step = max(64, (1 << 15) * len(out) // columns[0].size)

    def fill(start: int) -> None:
        out[start : start + step] = function(*(part[start : start + step] for part in columns))

    map_in_threads(fill, range(0, len(out), step))
    return out
