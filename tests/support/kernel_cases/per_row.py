"""Cases for the kernels that work on each row alone."""

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from _fastmetrics import constants
from fastmetrics._engine.losses import Loss
from fastmetrics._inputs.rows import FINITE
from support import twins
from support.awkward import FLOATS, awkward, labels, mask, pick, weights
from support.kernel_cases.harness import (
    BAD_LABELS,
    BAD_SCORES,
    BAD_WEIGHTS,
    BUILDS,
    close,
    run,
    spoiled,
)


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
