"""Run a kernel in every way that must agree, and spoil its inputs."""

from importlib import import_module

import numpy as np
from numpy.testing import assert_allclose

import fastmetrics
from _fastmetrics import constants
from _fastmetrics.cpu import instruction_sets
from support.awkward import awkward, pick

BUILDS = [import_module(f"_fastmetrics.{name}") for name in instruction_sets()]
# The numbers of rows at which some kernel changes its method.
SWITCHES = [
    constants.BLOCK,
    constants.DRAWS,
    constants.GUESS_FROM_ROWS,
    constants.STRETCH_ROWS,
    constants.DIRECT_ROWS,
    constants.RELEASE_GIL_ROWS,
    constants.LEAF_ROWS,
    constants.PIECE_ROWS,
    2 * constants.PIECE_ROWS,  # two pieces
]


def bits(result):
    if isinstance(result, tuple):
        return [bits(part) for part in result]
    return None if result is None else np.asarray(result).tobytes()


def run(name, *arguments):
    """Call a kernel on each instruction set and on 1 and 3 threads; all must give the same bits."""
    results = []
    for build, threads in [(BUILDS[-1], 1), *((build, 3) for build in BUILDS)]:
        fastmetrics.set_num_threads(threads)
        results.append(getattr(build, name)(*arguments))
    assert all(bits(result) == bits(results[0]) for result in results[1:])
    return results[0]


def close(found, expected, scale=0):
    """`scale` is the size of the terms, where the result is a difference."""
    expected = np.asarray(expected, np.float64)
    assert np.shape(found) == expected.shape
    assert_allclose(found, expected, rtol=1e-10, atol=float(scale) * 1e-11 + 1e-317)


def spoiled(rng, values, bad):
    """A copy with one bad value, most often at an end."""
    values = values.astype(np.float64)
    values.flat[pick(rng, [0, -1, rng.integers(values.size)])] = pick(rng, bad)
    return awkward(rng, values, recast=False)


BAD_LABELS = [0.5, np.nan, np.inf, -1e300]
BAD_SCORES = [np.nan, -np.nan, np.inf, -np.inf]
BAD_WEIGHTS = [-1, -5e-324, np.nan, np.inf]


def any_max_fpr(rng):
    return pick(rng, [1.0, 1.0, 0.5, 1e-3, rng.random()])
