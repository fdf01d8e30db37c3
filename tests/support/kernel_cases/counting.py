"""Cases for the kernels that count."""

from math import isqrt

import numpy as np
from numpy.testing import assert_array_equal

from _fastmetrics import constants
from support import twins
from support.awkward import awkward, labels, mask, pick, weights
from support.kernel_cases.harness import (
    BAD_LABELS,
    BAD_SCORES,
    BAD_WEIGHTS,
    BUILDS,
    bits,
    close,
    run,
    spoiled,
)

# The most classes that each way of counting pairs takes: as a matrix, and as per-class counts.
_WAY_CELLS = [constants.EIGHT_WAY_CELLS, constants.FOUR_WAY_CELLS]
CLASS_SWITCHES = [
    constants.SMALL_WINDOW,
    constants.SMALL_MATRIX_CLASSES,
    *(isqrt(cells) for cells in _WAY_CELLS),
    *((cells - constants.SPARE_CELLS) // 3 for cells in _WAY_CELLS),
]


def mask_greater_label(rng, rows):
    classes = pick(rng, [[0, 1], [-1, 1], [-3, -2], [1, 2], [0, 7], [0, 1, 2], [-5, 0, 9], [4]])
    values = np.array(classes)[labels(rng, rows, len(classes))]
    found, expected = (
        run("mask_greater_label", awkward(rng, values)),
        twins.mask_greater_label(values),
    )
    assert bits(found) == bits(expected)
    ends = np.where(values > values.min(), 2**63 - 1, -(2**63))
    assert bits(run("mask_greater_label", ends)) == bits(twins.mask_greater_label(ends))
    assert run("mask_greater_label", spoiled(rng, values, BAD_LABELS)) is None


def count_pairs(rng, rows):
    dense, coded = rng.random(2) < [0.5, 0.3]
    window = constants.SMALL_WINDOW
    near_switches = sorted({switch + step for switch in CLASS_SWITCHES for step in (0, 1)})
    classes = pick(rng, [1, 2, 2, 2, 3, 10, 64, 700, *near_switches])
    lows = [0, 0, 0, 1, -1, 1 - window, -window, 1000, -(2**63), 2**63 - classes]
    low = 0 if coded else pick(rng, lows)
    a, b = (labels(rng, rows, classes) + low for _ in range(2))
    w, options = weights(rng, rows), (dense, classes if coded else 0)
    recast = abs(low) < 1e15
    found = run("count_pairs", *(awkward(rng, x, recast) for x in (a, b, w)), *options)
    if found is None:  # too wide for a window on so few rows
        assert dense and not coded and classes**2 > constants.SMALL_TABLE_CELLS + 4 * rows
        return
    present, counts = twins.count_pairs(a, b, w, dense)
    assert_array_equal(found[0], present)
    assert found[1].dtype == (np.int64 if dense and w is None else np.float64)
    assert not np.signbit(found[1]).any()
    close(found[1], counts, 0 if dense else counts[:, 0].sum())
    assert run("count_pairs", a, spoiled(rng, b, BAD_LABELS), w, *options) is None
    assert run("count_pairs", a, b, spoiled(rng, np.ones(rows), BAD_WEIGHTS), *options) is None
    if coded:
        assert run("count_pairs", spoiled(rng, a, [-1, classes]), b, w, *options) is None


def add_pairs(rng, rows):
    classes, w = pick(rng, [1, 2, 10, 300]), weights(rng, rows)
    a, b = (labels(rng, rows, classes) for _ in range(2))
    present, counts = twins.count_pairs(a, b, w, True)
    expected = np.zeros((classes, classes))
    expected[np.ix_(present, present)] = 2 * counts
    for build in BUILDS:
        matrix = np.zeros((classes, classes), pick(rng, [int, float]) if w is None else float)
        for _ in range(2):
            assert build.add_pairs(matrix, *(awkward(rng, x) for x in (a, b, w)))
        assert not build.add_pairs(matrix, a, spoiled(rng, b, [-1, classes, *BAD_LABELS]), w)
        assert w is None or not build.add_pairs(matrix, a, b, spoiled(rng, w, BAD_WEIGHTS))
        close(matrix, expected)


def count_indicators(rng, rows):
    narrow = constants.MARKED_CELLS // constants.BLOCK  # a whole block of such rows can be marked
    widths = 1, 2, 7, narrow, narrow + 1, 300, 1100, constants.MANY_LABELS
    columns = pick(rng, [n for n in widths if n * rows < 10**6])
    a, b = (mask(rng, rows * columns).reshape(rows, columns) for _ in range(2))
    w = weights(rng, rows)
    expected = twins.count_indicators(a, b, w)
    sparse = [(np.append(0, m.sum(1).cumsum()), m.nonzero()[1].astype(np.int32)) for m in (a, b)]
    for pair, first in ((a, b), 0), (sparse, 1):  # sparse counting leaves tn to the caller
        found = run("count_indicators", *pair, awkward(rng, w), rows, columns, True)
        close(found[0][first:], expected[0][first:])
        close(found[1], expected[1])
        close(found[2:], expected[2:])
        bad = spoiled(rng, np.ones(rows), BAD_WEIGHTS)
        assert run("count_indicators", *pair, bad, rows, columns, False) is None
    if a.any():
        sparse[0][1][-1] = pick(rng, [-1, columns])
        assert run("count_indicators", *sparse, w, rows, columns, False) is None


def add_top_classes(rng, rows):
    classes = pick(rng, [2, 10])
    y, scores = rng.integers(classes, size=rows), rng.normal(size=(rows, classes))
    expected = np.bincount(y * classes + scores.argmax(axis=1), minlength=classes**2)
    for build in BUILDS:
        matrix = np.zeros((classes, classes), np.int64)
        assert build.add_top_classes(matrix, awkward(rng, y), scores, rows)
        assert not build.add_top_classes(matrix, y, scores, rows - 1)
        assert not build.add_top_classes(matrix, y, scores[:, 1:], rows)
        assert not build.add_top_classes(matrix, y, scores.astype(np.int64), rows)
        assert not build.add_top_classes(matrix, y, spoiled(rng, scores, [np.nan]), rows)
        assert_array_equal(matrix.ravel(), expected)


def is_within(rng, rows):
    values = rng.integers(3, size=rows)
    assert run("is_within", awkward(rng, values), 0, 2)
    assert not run("is_within", spoiled(rng, values, [-5e-324, 2.001, *BAD_SCORES]), 0, 2)


def sum_bins(rng, rows):
    values, others, w = rng.random(rows).round(2), mask(rng, rows), weights(rng, rows)
    edges = np.append(np.sort(rng.random(pick(rng, [0, 1, 15, 255])).round(2)), np.inf)
    if rng.random() < 0.3:  # edges that double, with values on them and beyond both ends
        values, edges = (8 * values).round() / 4 - 0.5, np.append(2.0 ** np.arange(-2, 1), np.inf)
        values = np.where(mask(rng, rows), np.nextafter(values, 2), values)
    found = run("sum_bins", *(awkward(rng, x) for x in (values, others, w)), edges)
    close(found, twins.sum_bins(values, others, w, edges))
