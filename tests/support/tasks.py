"""Every kind of table, each with rows that suit it."""

from functools import partial

import numpy as np
import pytest

import fastmetrics as fm
from support.tables import binary_rows, class_rows, multilabel_rows, softmax, weights_for

Matrix, Curve, Report = fm.ConfusionMatrix, fm.ThresholdCurve, fm.Report


def tasks(rows=240):
    """For each name, an empty table's maker and the columns of its update."""
    (y, s), (k, logits), (tags, tag_scores) = (
        binary_rows(rows),
        class_rows(rows),
        multilabel_rows(rows),
    )
    words, top = np.array(["dog", "ant", "cattle", "b"]), logits.argmax(axis=1)
    many, many_logits = class_rows(rows, 150)
    pixels, pixel_logits = class_rows(rows * 6)
    masks, tokens = pixels.reshape(-1, 2, 3), pixels.reshape(-1, 6)
    channels = np.moveaxis(pixel_logits.reshape(-1, 2, 3, 4), -1, 1).copy()
    skip = np.arange(rows) % 3 == 0
    padded = np.where(np.arange(rows * 6).reshape(-1, 6) % 5 == 0, -100, tokens)
    garbage = np.where(padded[..., None] < 0, np.nan, pixel_logits.reshape(-1, 6, 4))
    unknown = np.arange(tags.size).reshape(tags.shape) % 7 < 3
    logit_report = partial(Report, score_type="logit")

    def task(make, y_true, y_pred=None, y_score=None, **fixed):
        columns = {"y_true": y_true, "y_pred": y_pred, "y_score": y_score}
        return make, {name: x for name, x in columns.items() if x is not None}, fixed

    return {
        "matrix": task(Matrix, k, top),
        "matrix of bools": task(Matrix, y == 1, s > 0.5),
        "matrix of strings": task(Matrix, words[k], words[top]),
        "matrix of many": task(Matrix, many, many_logits.argmax(axis=1)),
        "matrix of sparse ids": task(Matrix, many * 10**12 - 7, many[::-1] * 10**12 - 7),
        "matrix with labels": task(partial(Matrix, labels=words), words[k], None, logits),
        "matrix of masks": task(Matrix, masks, None, channels),
        "matrix of tokens": task(
            partial(Matrix, ignore_label=-100), padded, None, garbage, class_axis=-1
        ),
        "matrix ignoring": task(
            partial(Matrix, ignore_label=9), np.where(skip, 9, k), np.where(skip, np.nan, top)
        ),
        "matrix multilabel": task(partial(Matrix, multilabel=True), tags, tag_scores > 0.5),
        "curve": task(Curve, y, None, s),
        "curve of bools": task(Curve, y == 1, None, np.sort(s)[::-1].copy()),
        "curve against the rest": task(partial(Curve, pos_label="b"), words[k], None, logits[:, 3]),
        "curve with spare bins": task(partial(Curve, max_bins=128), 2 * y - 1, None, s),
        "curve ignoring": task(
            partial(Curve, ignore_label=-1), np.where(skip, -1, y), None, np.where(skip, np.inf, s)
        ),
        "report": task(Report, y, None, s),
        "report of bools": task(Report, y == 1, s > 0.2, s.astype(np.float32)),
        "report of predictions": task(Report, words[k], words[top]),
        "report of strings": task(partial(Report, pos_label="ant"), words[y], None, s),
        "report with spare bins": task(partial(Report, max_bins=256), k, None, softmax(logits)),
        "report of masks": task(logit_report, masks, None, channels),
        "report of binary masks": task(
            partial(logit_report, multilabel=False), tags, None, tag_scores - 0.5
        ),
        "report of tokens": task(
            partial(logit_report, ignore_label=-100), padded, None, garbage, class_axis=-1
        ),
        "report multilabel": task(Report, tags == 1, None, np.asfortranarray(tag_scores)),
        "report multilabel ignoring": task(
            partial(Report, ignore_label=-1),
            np.where(unknown, -1, tags),
            None,
            np.where(unknown, np.nan, tag_scores),
        ),
    }


TASKS = tasks()
every_task = pytest.mark.parametrize("name", TASKS)


def rows_of(name, rows=slice(None), weighted=False):
    _, columns, fixed = TASKS[name]
    columns = columns | ({"sample_weight": weights_for(240)} if weighted else {})
    return {key: column[rows].copy("K") for key, column in columns.items()} | fixed
