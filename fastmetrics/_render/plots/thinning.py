"""Dropping the points of a long curve that no picture could show."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

_MAX_POINTS = 30_000
_COLUMNS = 4096


def thin(x: NDArray[Any], y: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Keep the first, lowest, highest and last point of each narrow column of the plot.

    A line through those covers the same pixels. Short curves, and curves whose `x` is out of
    order, are returned whole.
    """
    if len(x) <= _MAX_POINTS:
        return x, y
    if x[0] > x[-1]:
        x, y = thin(x[::-1], y[::-1])
        return x[::-1], y[::-1]
    if not np.all(x[1:] >= x[:-1]):
        return x, y
    # Columns narrow towards both ends, which logarithmic and normal-deviate axes magnify.
    tail = np.geomspace(1e-9, 0.1, _COLUMNS // 2)
    shares = np.concatenate([np.linspace(0, 1, _COLUMNS + 1), tail, 1 - tail])
    edges = (x[0] + shares * (x[-1] - x[0])).astype(x.dtype)
    keep = []
    for start, stop in pairwise(sorted({0, len(x), *np.searchsorted(x, edges).tolist()})):
        column = y[start:stop]
        keep += [start, start + int(column.argmin()), start + int(column.argmax()), stop - 1]
    rows = np.unique(keep)
    return x[rows], y[rows]
