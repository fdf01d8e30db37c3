"""Cases for the kernels that sort or rank."""

import numpy as np
from numpy.testing import assert_array_equal

from _fastmetrics import constants
from fastmetrics._engine.queries import Measure
from fastmetrics._engine.sorting import Coordinates, Keep
from support import twins
from support.awkward import SCORES, awkward, labels, mask, pick, weights
from support.kernel_cases.harness import (
    BAD_SCORES,
    BAD_WEIGHTS,
    BUILDS,
    any_max_fpr,
    close,
    run,
    spoiled,
)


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
    y, w, max_fpr = mask(rng, rows), weights(rng, rows), any_max_fpr(rng)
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
    w, max_fpr = weights(rng, rows), any_max_fpr(rng)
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
