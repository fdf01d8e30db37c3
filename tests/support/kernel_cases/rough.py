"""Cases with any data at all, on which a kernel must only return."""

import threading

import numpy as np

import fastmetrics
from _fastmetrics import constants
from fastmetrics._engine.losses import Loss
from fastmetrics._engine.queries import Measure
from fastmetrics._engine.sorting import Coordinates, Keep
from fastmetrics._inputs.rows import FINITE
from support.awkward import FLOATS, INTEGERS, SCORES, labels, mask, pick
from support.kernel_cases.harness import (
    BUILDS,
    any_max_fpr,
)


def _call_unchecked(rng, y, codes, scores, w):
    """Whatever the data, each kernel must return, and any table must fit its rows."""
    build, rows = pick(rng, BUILDS), len(y)
    fastmetrics.set_num_threads(3)
    matrix = scores[: rows - rows % 3].reshape(-1, 3)
    build.mask_greater_label(codes)
    build.count_pairs(codes, codes[::-1], w, rng.random() < 0.5, pick(rng, [0, 3]))
    build.add_pairs(np.zeros((3, 3)), codes, codes[::-1], w)
    build.summarize_scores(y, scores, w, any_max_fpr(rng), True)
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
