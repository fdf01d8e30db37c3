"""One random case per kernel, checked against its twin. The tests and the fuzzer share them."""

import threading
from importlib import import_module
from math import isqrt

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import fastmetrics
from _fastmetrics import constants
from _fastmetrics.cpu import instruction_sets
from fastmetrics._engine.losses import Loss
from fastmetrics._engine.queries import Measure
from fastmetrics._engine.sorting import Coordinates, Keep
from fastmetrics._inputs.rows import FINITE
from support import twins
from support.awkward import FLOATS, INTEGERS, SCORES, awkward, labels, mask, pick, weights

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
# The most classes that each way of counting pairs takes: as a matrix, and as per-class counts.
_WAY_CELLS = [constants.EIGHT_WAY_CELLS, constants.FOUR_WAY_CELLS]
CLASS_SWITCHES = [
    constants.SMALL_WINDOW,
    constants.SMALL_MATRIX_CLASSES,
    *(isqrt(cells) for cells in _WAY_CELLS),
    *((cells - constants.SPARE_CELLS) // 3 for cells in _WAY_CELLS),
]


def _bits(result):
    if isinstance(result, tuple):
        return [_bits(part) for part in result]
    return None if result is None else np.asarray(result).tobytes()


def run(name, *arguments):
    """Call a kernel on each instruction set and on 1 and 3 threads; all must give the same bits."""
    results = []
    for build, threads in [(BUILDS[-1], 1), *((build, 3) for build in BUILDS)]:
        fastmetrics.set_num_threads(threads)
        results.append(getattr(build, name)(*arguments))
    assert all(_bits(result) == _bits(results[0]) for result in results[1:])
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


def ratio(rng, rows):
    a, b = rng.integers(-2, 3, (2, rows)) / 3
    assert_array_equal(run("ratio", awkward(rng, a), awkward(rng, b)), twins.ratio(a, b))


def mask_greater_label(rng, rows):
    classes = pick(rng, [[0, 1], [-1, 1], [-3, -2], [1, 2], [0, 7], [0, 1, 2], [-5, 0, 9], [4]])
    values = np.array(classes)[labels(rng, rows, len(classes))]
    found, expected = (
        run("mask_greater_label", awkward(rng, values)),
        twins.mask_greater_label(values),
    )
    assert _bits(found) == _bits(expected)
    ends = np.where(values > values.min(), 2**63 - 1, -(2**63))
    assert _bits(run("mask_greater_label", ends)) == _bits(twins.mask_greater_label(ends))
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


def _max_fpr(rng):
    return pick(rng, [1.0, 1.0, 0.5, 1e-3, rng.random()])


def _scores_of(column, scores):
    return (
        column.view(scores.dtype)
        if scores.dtype.char in "lLqQ" and scores.itemsize == 8
        else column
    )


def tabulate(y, scores, w=None, with_order=False):
    """Return (thresholds, positive, negative, order)."""
    columns, order = run("trace_scores", y, scores, w, Keep.ALL, constants.AS_TABLE, with_order)
    return columns[2], columns[0], columns[1], order


def sort(rng, rows, kind=None):
    """The table, a curve and the summary, which share the sort."""
    scores = SCORES[kind or pick(rng, list(SCORES))](rng, rows)
    y, w, max_fpr = mask(rng, rows), weights(rng, rows), _max_fpr(rng)
    if rng.random() < 0.3:  # so that the share of positives differs from bucket to bucket
        y = np.where(scores > pick(rng, scores), y, mask(rng, rows))
    arguments = y, awkward(rng, scores, recast=False), awkward(rng, w)
    thresholds, *sums = twins.tabulate_scores(y, scores, w)
    *table, order = tabulate(*arguments, w is None and rng.random() < 0.5)
    assert_array_equal(_scores_of(table[0], scores), thresholds)
    close(table[1:], sums)
    options = pick(rng, list(Keep)), pick(rng, list(Coordinates))
    *expected, kept = twins.trace_table(*table[1:3], *options)
    *columns, found = run("trace_scores", *arguments, *options, False)[0]
    lead = int(options[1].start_at_infinity and found.dtype.kind == "f")
    assert (found[:lead] == np.inf).all()
    found = _scores_of(found[lead:], scores)
    if options[1] == Coordinates.DET and len(kept):  # which may lack points beyond its ends
        (fnr, fpr), is_found = expected, np.append(True, np.isin(thresholds[kept], found))
        is_outside = np.append(fpr[1:] == 0, False) | np.append(False, fnr[:-1] == 0)
        assert is_found[-1] and is_outside[~is_found].all()
        expected, kept = [fnr[is_found], fpr[is_found]], kept[is_found[1:]]
    assert_array_equal(found, thresholds[kept])
    close(columns, expected)
    if order is not None:
        assert_array_equal(np.sort(order), np.arange(rows))
        assert (scores[order[:-1]] >= scores[order[1:]]).all()
    expected = twins.summarize_table(*sums, max_fpr)
    for found in (
        run("summarize_scores", *arguments, max_fpr, True),
        run("summarize_table", *table[1:], max_fpr),
    ):
        close(found[:2], expected[:2], 1)
        close(found[2:], expected[2:])
    close(run("summarize_scores", *arguments, max_fpr, False)[0], expected[0], 1)


def tabulate_runs(rng, rows, kind=None):
    y, scores = mask(rng, rows), SCORES[kind or pick(rng, list(SCORES))](rng, rows)
    if scores.dtype.kind == "f" and rng.random() < 0.3:
        scores = np.where(mask(rng, rows), -np.inf, scores)
    placed = run("tabulate_runs", y, awkward(rng, scores, False), constants.PLACED_RUNS, True)
    twins.check_runs(y, scores, *placed)
    unplaced = run("tabulate_runs", y, scores, constants.RUNS, True)[0]
    assert_array_equal(unplaced, placed[0])
    short = run("tabulate_runs", y, scores, constants.POSITIVE_SCORES, True)[0]
    thresholds, *sums = twins.tabulate_scores(y, scores, None)
    found, expected = short[0] > 0, sums[0] > 0
    assert_array_equal(_scores_of(short[2], scores)[found], thresholds[expected])
    assert_array_equal(short[:2].cumsum(axis=1)[:, found], np.cumsum(sums, axis=1)[:, expected])
    assert short[:2].sum() == rows
    assert (
        run("tabulate_runs", y, spoiled(rng, scores, [np.nan, np.inf]), constants.RUNS, True)
        is None
    )


def refuse_to_sort(rng, rows):
    y, scores = mask(rng, rows), SCORES[pick(rng, list(SCORES))](rng, rows)
    for pair in (
        (spoiled(rng, scores, BAD_SCORES), weights(rng, rows)),
        (scores, spoiled(rng, np.ones(rows), BAD_WEIGHTS)),
    ):
        assert run("summarize_scores", y, *pair, 1.0, True) is None
        assert run("trace_scores", y, *pair, Keep.ALL, Coordinates.ROC, False) is None
        assert run("summarize_segments", y, *pair, np.array([0, rows // 9, rows]), 1.0) is None


def summarize_segments(rng, rows):
    y, scores = mask(rng, rows), SCORES[pick(rng, list(SCORES))](rng, rows)
    w, max_fpr = weights(rng, rows), _max_fpr(rng)
    starts = np.sort([0, *rng.integers(rows + 1, size=pick(rng, [0, 1, 3, 40])), rows])
    found = run(
        "summarize_segments", y, awkward(rng, scores, False), awkward(rng, w), starts, max_fpr
    )
    for summary, part in zip(found, map(slice, starts, starts[1:]), strict=True):
        expected = twins.summarize_scores(
            y[part], scores[part], w if w is None else w[part], max_fpr
        )
        close(summary[:2], expected[:2], 1)
        close(summary[2:], expected[2:])


def select_ranks(rng, rows):
    scores = SCORES[pick(rng, ["uniform", "saturated", *SCORES])](rng, rows)
    scores = scores + scores.dtype.type(0)  # on ARM, NumPy's sort orders 0.0 and -0.0 at random
    ranks = rng.integers(rows, size=pick(rng, [0, 1, 8, 300]))
    found = run("select_ranks", awkward(rng, scores, False), ranks)
    assert_array_equal(found, np.sort(scores.astype(np.float64))[ranks])


def measure_queries(rng, rows, kind=None):
    scores = SCORES[kind or pick(rng, list(SCORES))](rng, rows)
    gains = mask(rng, rows) * pick(rng, [1, rng.integers(5, size=rows), rng.random(rows)])
    if scores.dtype.kind == "f" and rng.random() < 0.3:
        scores = np.where(mask(rng, rows), -np.inf, scores)
    k = pick(rng, [1, 3, 10, 10, 40, int(rng.integers(rows)) + 1, 2**62])
    count = min(pick(rng, [1, 1, 3, 40]), rows)
    if rng.random() < 0.5:
        starts = np.sort([0, *rng.integers(rows + 1, size=count - 1), rows])
        queries = list(zip(*(np.split(x, starts[1:-1]) for x in (gains, scores)), strict=True))
    else:
        gains, scores = (x[: rows - rows % count].reshape(count, -1) for x in (gains, scores))
        starts, queries = None, list(zip(gains, scores, strict=True))

    def measure(what, gains=gains, scores=scores, masks=True):
        data = awkward(rng, gains), awkward(rng, scores, False)
        return run("measure_queries", *data, starts, what, k, masks)

    close(measure(Measure.GAINS)[:-1].T, [twins.rank_query(*query, k) for query in queries])
    signed = [twins.rank_query(gain - 1, score, k)[0] for gain, score in queries]
    close(measure(Measure.SIGNED_GAINS, gains - 1)[0], signed, min(k, rows))
    of_labels = Measure.LABEL_PRECISION, Measure.LABEL_LOSS, Measure.COVERAGE
    expected = [twins.rank_labels(gain > 0, score) for gain, score in queries]
    close(np.vstack([measure(what) for what in of_labels]).T, expected)
    assert measure(Measure.GAINS, gains=spoiled(rng, gains, BAD_WEIGHTS)) is None
    assert measure(Measure.SIGNED_GAINS, gains=spoiled(rng, gains, BAD_SCORES)) is None
    what = pick(rng, list(Measure))
    assert measure(what, scores=spoiled(rng, scores, [np.nan, -np.nan, np.inf])) is None
    assert measure(what, scores=spoiled(rng, scores, [-np.inf]), masks=False) is None


def trace_table(rng, rows):
    positive, negative = (
        mask(rng, rows) * pick(rng, [1.0, 0.1, rng.random(rows)]) for _ in range(2)
    )
    for keep in Keep:
        coordinates = pick(rng, list(Coordinates))
        *columns, found = run("trace_table", positive, negative, keep, coordinates)
        *expected, kept = twins.trace_table(positive, negative, keep, coordinates)
        close(columns, expected)
        assert_array_equal(range(rows) if found is None else found, kept)
        assert coordinates != Coordinates.ROC or (np.diff(columns) >= 0).all()
        assert coordinates != Coordinates.DET or (np.diff(columns[0]) <= 0).all()


def sum_losses(rng, rows):
    loss = pick(rng, [Loss.LOG, Loss.BRIER, Loss.HINGE, Loss.TOP_K])
    classes = pick(rng, [2, 2, 3, 10, 70][: 3 if rows > 5000 else 5])
    scores = rng.dirichlet(np.full(classes, pick(rng, [0.02, 1])), rows)
    if loss in (Loss.HINGE, Loss.TOP_K):
        scores = (scores * 8 - 2).round(pick(rng, [0, 9]))
    if classes == 2 and loss != Loss.TOP_K and rng.random() < 0.7:
        scores = scores[:, 1]
    scores = scores.astype(pick(rng, ["f2", "f4", "f8", "f8"]))
    codes, w, per_row = labels(rng, rows, classes), weights(rng, rows), np.empty(rows)
    parameter = 2.0**-52 if loss == Loss.LOG else int(rng.integers(1, 4))
    options = loss, parameter, *FINITE, 0.01
    arguments = awkward(rng, codes), awkward(rng, scores), awkward(rng, w)
    total, weight, normalized = run("sum_losses", *arguments, *options, per_row)
    expected = twins.row_losses(codes, scores, loss, parameter)
    close(per_row, expected, 1e-4)
    close(weight, rows if w is None else w.sum())
    close(total, expected.sum() if w is None else expected @ w.astype(float), weight * 1e-4)
    assert normalized == (scores.ndim == 1 or np.allclose(scores.sum(1, float), 1, 0, 0.01))
    for bad in (
        (spoiled(rng, codes, [-1, classes, *BAD_LABELS]), scores, w),
        (codes, spoiled(rng, scores, BAD_SCORES), w),
        (codes, scores, spoiled(rng, np.ones(rows), BAD_WEIGHTS)),
    ):
        assert run("sum_losses", *bad, *options, None) is None


def scan_rows(rng, rows):
    switches = constants.LONG_ROW, constants.MOST_ACROSS
    widths = [2, 5, 21, *(switch + step for switch in switches for step in (-1, 0))]
    classes, outer = (
        pick(rng, widths[: 2 if rows > 5000 else 5 if rows > 300 else 7]),
        pick(rng, [1, 3]),
    )
    scores = rng.normal(size=pick(rng, [(rows, classes), (outer, classes, rows)]))
    scores = (
        (scores * pick(rng, [1, 400]))
        .round(pick(rng, [0, 9]))
        .astype(pick(rng, ["f2", "f4", "f8"]))
    )
    scores[:, 1:][scores[:, 1:] < pick(rng, [-9e3, 0])] = -np.inf
    given, is_bfloat16 = scores, scores.dtype == "f4" and rng.random() < 0.5
    if is_bfloat16:
        given = (scores.view("u4") >> 16).astype("u2")
        scores = (given.astype("u4") << 16).view("f4")
    flat = np.moveaxis(scores, 1, -1).reshape(-1, classes)
    codes, expected_odds = rng.integers(classes, size=len(flat)), twins.class_log_odds(flat[:20])
    top, ranks, softmax = run(
        "scan_rows", given if is_bfloat16 else awkward(rng, given), codes, True, True, is_bfloat16
    )
    assert_array_equal(top, flat.argmax(axis=1))
    assert_array_equal(run("scan_rows", given, None, False, False, is_bfloat16)[0], top)
    assert_array_equal(ranks, ((-flat).argsort(axis=1, kind="stable") == codes[:, None]).argmax(1))
    assert_allclose(softmax, twins.softmax(flat, codes), 1e-13, 1e-14)
    assert_allclose(
        run("class_log_odds", scores)[:20].clip(-1e9, 1e9),
        expected_odds.clip(-1e9, 1e9),
        1e-12,
        1e-12,
    )
    assert run("scan_rows", spoiled(rng, scores, [np.nan, np.inf])) is None
    assert run("scan_rows", scores, spoiled(rng, codes, [-2, classes]), True) is None
    flat[-1], codes[-1] = pick(rng, [-np.inf, np.nan]), -1
    assert run("scan_rows", flat) is None
    assert_array_equal(run("scan_rows", flat, codes, True)[1][:-1], ranks[:-1])


def trapezoids(rng, rows):
    x, y = rng.integers(200, size=(2, rows))
    x = pick(rng, [x, np.sort(x), np.sort(x)[::-1] / 3])
    close(run("trapezoids", awkward(rng, x), awkward(rng, y)), twins.trapezoids(x, y), 1e4)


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


def join_negatives(rng, rows):
    table = np.array([mask(rng, rows) * rng.integers(3, size=rows) for _ in range(2)], float)
    used = table[:, table.any(axis=0)]
    is_first = (used[0] > 0) | np.append(True, used[0, :-1] > 0)[: used.shape[1]]
    expected = [np.bincount(is_first.cumsum() - 1, side) for side in used]
    assert_array_equal(run("join_negatives", *table), expected)


def append_rows(rng, rows):
    y, scores = mask(rng, rows), rng.normal(size=rows).astype(pick(rng, FLOATS))
    w = pick(rng, [None, rng.random(rows)])
    for build in BUILDS:
        kept = tuple(x if x is None else np.zeros(rows + 3, x.dtype) for x in (y, scores, w))
        truth, strided = awkward(rng, y.astype(int)), np.repeat(scores, 2)[::2]
        assert build.append_rows(kept, 3, truth, pick(rng, [scores, strided]), w)
        for column, given in zip(kept, (y, scores, w), strict=True):
            assert_array_equal(column, None if given is None else np.append([0] * 3, given))
        assert not build.append_rows(kept, 4, y, scores, w)
        assert not build.append_rows(kept, 0, y, scores.astype(int), w)
        assert not build.append_rows(kept, 0, spoiled(rng, y, [-1, 2, 0.5]), scores, w)
        bad = spoiled(rng, scores, BAD_SCORES).astype(scores.dtype)
        assert not build.append_rows(kept, 0, y, bad, w)
        assert not build.append_rows(kept, 0, y, scores, spoiled(rng, np.ones(rows), [-1, np.nan]))


def sum_runs(rng, rows):
    values, ends = rng.random((2, rows)), np.append(mask(rng, rows)[1:], True)
    starts = np.flatnonzero(np.append(True, ends[:-1]))
    close(run("sum_runs", *values, ends), np.add.reduceat(values, starts, axis=1))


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


def walk_keys(rng, rows):
    span, low, pieces = pick(rng, [1, 5, 1000]), pick(rng, [0, -3, 10**9]), pick(rng, [1, 3])
    keys, values = labels(rng, rows, span) + low, awkward(rng, rng.integers(100, size=rows))
    for build in BUILDS:
        counts, out = np.zeros((pieces, span), np.int64), np.empty(rows, values.dtype.name)
        assert build.walk_keys(awkward(rng, keys), low, counts, None, None)
        cursors = (counts.T.cumsum().reshape(span, pieces).T - counts).copy()
        assert build.walk_keys(awkward(rng, keys), low, cursors, values, out)
        assert_array_equal(out, values[keys.argsort(kind="stable")])
        assert not build.walk_keys(
            spoiled(rng, keys, [low - 1, low + span]), low, counts, None, None
        )


def _call_unchecked(rng, y, codes, scores, w):
    """Whatever the data, each kernel must return, and any table must fit its rows."""
    build, rows = pick(rng, BUILDS), len(y)
    fastmetrics.set_num_threads(3)
    matrix = scores[: rows - rows % 3].reshape(-1, 3)
    build.mask_greater_label(codes)
    build.count_pairs(codes, codes[::-1], w, rng.random() < 0.5, pick(rng, [0, 3]))
    build.add_pairs(np.zeros((3, 3)), codes, codes[::-1], w)
    build.summarize_scores(y, scores, w, _max_fpr(rng), True)
    build.summarize_segments(y, scores, w, np.array([0, rows // 7, rows]), 1.0)
    build.select_ranks(scores, np.array([0, rows // 3, rows - 1]))
    ranking = pick(rng, list(Measure)), pick(rng, [1, 10, rows]), True
    build.measure_queries(pick(rng, [y, codes]), scores, np.array([0, rows // 7, rows]), *ranking)
    build.scan_rows(matrix, codes[: len(matrix)], True, True)
    with np.errstate(all="ignore"):
        build.sum_bins(scores, codes, w, np.array([0.5, np.inf]))
    if len(matrix):
        loss = pick(rng, list(Loss))
        build.sum_losses(codes[: len(matrix)], matrix, None, loss, 1e-9, *FINITE, 0.01, None)
    options = pick(rng, list(Keep)), pick(rng, list(Coordinates))
    curve = build.trace_scores(y, scores, w, *options, rng.random() < 0.3)
    assert curve is None or len(curve[0][0]) <= rows + 1
    runs = build.tabulate_runs(y, scores, constants.PLACED_RUNS, True)
    assert runs is None or 0 <= runs[1].min() <= runs[1].max() < runs[0].shape[1]


def random_bytes(rng, rows):
    dtypes = [np.dtype(pick(rng, ["?", *INTEGERS, *FLOATS])) for _ in range(3)]
    codes, scores, w = (np.frombuffer(rng.bytes(rows * d.itemsize), d) for d in dtypes)
    _call_unchecked(rng, np.frombuffer(rng.bytes(rows), bool), codes, scores, pick(rng, [w, None]))


def changing_input(rng, rows):
    """Another thread keeps replacing every input, by good data and by bad."""
    good = [
        mask(rng, rows),
        labels(rng, rows, pick(rng, [2, 3])),
        rng.random(rows),
        rng.random(rows),
    ]
    other = [
        ~good[0],
        good[1] + pick(rng, [0, 1, 2**40, -(2**40)]),
        SCORES[pick(rng, list(SCORES))](rng, rows) * pick(rng, [1.0, 1.0, np.nan]),
        good[3] * pick(rng, [0, 1, -1, np.nan]),
    ]
    inputs, done = [column.copy() for column in good], threading.Event()

    def change():
        while not done.is_set():
            for column, values in zip(inputs * 2, other + good, strict=True):
                column[:] = values

    thread = threading.Thread(target=change)
    thread.start()
    try:
        _call_unchecked(rng, *inputs[:3], pick(rng, [inputs[3], None]))
    finally:
        done.set()
        thread.join()


CASES = [
    ratio,
    mask_greater_label,
    count_pairs,
    add_pairs,
    count_indicators,
    sort,
    tabulate_runs,
    refuse_to_sort,
    summarize_segments,
    select_ranks,
    measure_queries,
    trace_table,
    sum_losses,
    scan_rows,
    trapezoids,
    add_top_classes,
    append_rows,
    join_negatives,
    sum_runs,
    is_within,
    sum_bins,
    weigh_boundaries,
    resample,
    slopes,
    places,
    walk_keys,
    random_bytes,
]
