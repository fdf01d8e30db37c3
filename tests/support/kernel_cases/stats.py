"""Cases for the kernels that work on tables."""

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from _fastmetrics import constants
from support import twins
from support.awkward import SCORES, awkward, labels, mask, pick, weights
from support.kernel_cases.harness import BUILDS, close, run, spoiled


def ratio(rng, rows):
    a, b = rng.integers(-2, 3, (2, rows)) / 3
    assert_array_equal(run("ratio", awkward(rng, a), awkward(rng, b)), twins.ratio(a, b))


def trapezoids(rng, rows):
    x, y = rng.integers(200, size=(2, rows))
    x = pick(rng, [x, np.sort(x), np.sort(x)[::-1] / 3])
    close(run("trapezoids", awkward(rng, x), awkward(rng, y)), twins.trapezoids(x, y), 1e4)


def join_negatives(rng, rows):
    table = np.array([mask(rng, rows) * rng.integers(3, size=rows) for _ in range(2)], float)
    used = table[:, table.any(axis=0)]
    is_first = (used[0] > 0) | np.append(True, used[0, :-1] > 0)[: used.shape[1]]
    expected = [np.bincount(is_first.cumsum() - 1, side) for side in used]
    assert_array_equal(run("join_negatives", *table), expected)


def sum_runs(rng, rows):
    values, ends = rng.random((2, rows)), np.append(mask(rng, rows)[1:], True)
    starts = np.flatnonzero(np.append(True, ends[:-1]))
    close(run("sum_runs", *values, ends), np.add.reduceat(values, starts, axis=1))


def weigh_boundaries(rng, rows):
    ends = np.unique(SCORES[pick(rng, ["logits", "all decades"])](rng, 2 * min(rows, 300)))[::-1]
    highs, lows = ends[: len(ends) & ~1].reshape(-1, 2).T
    above = np.append(0, rng.random(len(lows)).cumsum())
    close(run("weigh_boundaries", lows, highs, above), twins.weigh_boundaries(lows, highs, above))


def resample(rng, rows):
    """`draw_weights`, `add_to_cells` and `summarize_tables`, in the order that they are used."""
    centres, slopes = mask(rng, rows) * (1 + rng.random(rows)), rng.random(rows)
    quantiles = rng.random((2, constants.QUANTILES), "f4")
    drawing = centres, slopes, quantiles, int(rng.integers(2**63)), 5, 3
    drawn = run("draw_weights", *drawing)
    close(drawn, twins.draw_weights(*drawing))
    size = pick(rng, [1, 7, 300])
    links = labels(rng, rows, rows), labels(rng, rows, 2 * size), pick(rng, [None, slopes])
    for build in BUILDS:
        tables = np.zeros((3, 2, size))
        build.add_to_cells(tables, drawn, *links)
        close(tables.reshape(3, -1), twins.add_to_cells(2 * size, drawn, *links))
    close(run("summarize_tables", tables, True), [twins.summarize_table(*t, 1) for t in tables], 1)


def slopes(rng, rows):
    """Against differences of the summary, in two curves that lie end to end."""
    size = min(rows, 40) + 1
    tables = rng.integers(3, size=(2, 2, size)) * rng.uniform(1, 2, (2, 2, size))
    tables[:, :, rng.integers(size)] += 3
    of_precision, max_fpr = pick(rng, [(True, 1.0), (False, 1.0), (False, rng.uniform(0.05, 1))])
    joined, starts = np.hstack(tables), np.array([0, size, 2 * size])
    arguments = tuple(joined), tuple(joined), starts, of_precision, max_fpr, 3.0
    expected = [twins.slopes(table, of_precision, max_fpr) for table in tables]
    values, each = 3 * np.array([x[0] for x in expected]), 3 * np.hstack([x[1] for x in expected])
    variances = np.add.reduceat((joined * each**2).sum(axis=0), starts[:-1])
    found = run("curve_slopes", *arguments, None)
    assert_allclose(found, np.column_stack([values, variances, tables.sum(axis=2)]), 1e-4, 1e-9)
    for build in BUILDS:
        out = np.empty(joined.shape)
        build.curve_slopes(*arguments, out)
        assert_allclose(out * joined, each * joined, 1e-4, 1e-6)


def places(rng, rows):
    """`add_by_place`, `look_up` and `sum_squared_gaps`, in the order that they are used."""
    shape = pick(rng, [1, 2, 50]), pick(rng, [1, 300])
    firsts, seconds = (labels(rng, rows, size) for size in shape)
    values, w = rng.normal(size=rows), weights(rng, rows)
    factors, expected = np.ones(rows) if w is None else w.astype(float), np.zeros(shape)
    np.add.at(expected, (firsts, seconds), values * factors)
    given = None if shape[0] == 1 else awkward(rng, firsts), awkward(rng, seconds)
    for build in BUILDS:
        table = np.zeros(shape)
        assert build.add_by_place(table, *given, values, awkward(rng, w), rows)
        assert_allclose(table, expected, 1e-9, 1e-12 * abs(values * factors).sum() + 1e-300)
        assert not build.add_by_place(
            table, None, spoiled(rng, seconds, [-1, 300]), None, None, rows
        )
    assert_array_equal(run("look_up", expected, *given, rows), expected[firsts, seconds])
    assert run("look_up", expected, spoiled(rng, firsts, [-1, 50]), None, rows) is None
    columns, centres = rng.normal(size=(3, rows)), rng.normal(size=3)
    centred = columns - centres[:, None]
    gaps = np.tril((centred[:, None] - centred) ** 2 @ factors) + np.diag(centred**2 @ factors)
    assert_allclose(
        run("sum_squared_gaps", list(columns), centres, awkward(rng, w)), gaps, 1e-9, 1e-300
    )
