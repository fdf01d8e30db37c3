"""Add rows into the cells of a table, and look their cells up again."""

import numpy as np

from fastmetrics._engine import dispatch
from fastmetrics._inputs.columns import Array
from fastmetrics._inputs.rows import changed_input


def add_by_place(
    shape: tuple[int, int],
    firsts: Array | None,
    seconds: Array | None,
    values: Array | None = None,
    factors: Array | None = None,
) -> Array:
    """The sum of each row's value times its factor, or else 1. An absent place is 0."""
    rows = len(next(x for x in (firsts, seconds, values, factors) if x is not None))
    table = np.zeros(shape)
    if not dispatch.kernels.add_by_place(table, firsts, seconds, values, factors, rows):
        raise changed_input()
    return table


def look_up(table: Array, firsts: Array | None, seconds: Array) -> Array:
    found = dispatch.kernels.look_up(np.ascontiguousarray(table), firsts, seconds, len(seconds))
    if found is None:
        raise changed_input()
    return found


def squared(weights: Array) -> Array:
    # clang squares each weight before it chooses the bound, which sets these flags.
    with np.errstate(over="ignore", under="ignore"):
        found: Array = dispatch.kernels.squared_weights(weights.astype(np.float64, copy=False))
    return found
