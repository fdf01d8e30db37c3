"""No batch is half taken, and cost follows the data and not the number of cells."""

import sys
import warnings

import numpy as np
import pytest
from scipy import sparse
from sklearn import metrics as sk

import fastmetrics as fm
from support.tables import assert_same, binary_rows, peak_memory, weights_for
from support.tasks import TASKS, every_task, rows_of


def interrupted(call, line):
    """Raise KeyboardInterrupt before the package's line of this number. Return whether it came."""

    def trace(frame, event, _argument):
        nonlocal line
        if "fastmetrics" not in frame.f_globals.get("__name__", ""):
            return None
        line -= event == "line"
        if line == 0 and event == "line":
            raise KeyboardInterrupt
        return trace

    sys.settrace(trace)
    try:
        call()
    except KeyboardInterrupt:
        return True
    finally:
        sys.settrace(None)
    return False


@every_task
@pytest.mark.unchecked
def test_ctrl_c_leaves_the_whole_batch_or_none_of_it(name):
    make, first, second = TASKS[name][0], rows_of(name, slice(20)), rows_of(name, slice(20, 40))

    def filled(*batches):
        table = make()
        for batch in batches:
            table.update(**batch)
        return table

    outcomes = {filled(first, first).to_bytes(), filled(first, first, second).to_bytes()}
    for line in range(1, 10_000, 7):
        table = filled(first, first)
        was_interrupted = interrupted(lambda: table.update(**second), line)  # noqa: B023
        assert table.to_bytes() in outcomes
        if not was_interrupted:
            break


@pytest.mark.parametrize("weighted", [False, True])
def test_many_late_classes_take_no_matrix_until_it_is_asked_for(weighted):
    y = np.arange(8000).repeat(3)
    p, w = np.where(np.arange(len(y)) % 4, y, y // 2), weights_for(len(y)) if weighted else None

    def stream():
        matrix = fm.ConfusionMatrix()
        for rows in np.array_split(np.arange(len(y)), 100):
            matrix.update(y[rows], p[rows], sample_weight=None if w is None else w[rows])
        data = matrix.to_bytes()
        twice = fm.from_bytes(data) + matrix
        return len(data), twice.total, twice.accuracy(), twice.mcc(), twice.tp.dtype

    (size, total, accuracy, mcc, dtype), peak = peak_memory(stream)
    assert (
        size < 400_000 * (1 + weighted)
        and peak < 20e6
        and dtype == (float if weighted else np.int64)
    )
    assert total == pytest.approx(2 * (w.sum() if weighted else len(y)))
    assert accuracy == pytest.approx(np.average(y == p, weights=w))
    assert mcc == pytest.approx(fm.matthews_corrcoef(y, p, sample_weight=w))


def test_sparse_indicators_stay_sparse():
    size = 100_000
    y = sparse.eye_array(size, format="csr") + sparse.eye_array(size, k=1, format="csr")
    p = sparse.eye_array(size, format="csr")
    for call in (
        lambda: fm.ConfusionMatrix(y, p, multilabel=True).f1(average="micro"),
        lambda: fm.Report(y, p, ignore_label=-1)[fm.metric("f1", average="micro")],
    ):
        value, peak = peak_memory(call)
        assert value == pytest.approx(2 * size / (3 * size - 1)) and peak < 100e6


@pytest.mark.parametrize("weighted", [False, True])
def test_sparse_indicators_with_ignored_cells_equal_dense_ones(weighted):
    rng = np.random.default_rng(0)
    y, p = rng.choice([0, 1, -1], (200, 4), p=[0.7, 0.2, 0.1]), rng.random((200, 4)) < 0.2
    y[0] = -1
    options = {"ignore_label": -1, "sample_weight": weights_for(200) if weighted else None}
    pair = sparse.coo_matrix(y), sparse.csc_array(p)
    assert_same(fm.Report(*pair, **options), fm.Report(y, p, **options))
    for name in ("accuracy", "f1"):
        found = [
            fm.by_group(*x, groups=np.arange(200) % 3, metrics=name, **options)
            for x in (pair, (y, p))
        ]
        np.testing.assert_allclose(found[0][name], found[1][name])
    with pytest.raises(ValueError, match="y_true has -1, which is no multilabel indicator"):
        fm.Report(*pair)


@pytest.mark.parametrize("weighted", [False, True])
def test_small_groups_of_many_classes(weighted):
    rng = np.random.default_rng(0)
    y, keys = rng.integers(1000, size=40_000), rng.zipf(1.1, 40_000) % 20_000
    p, w = np.where(rng.random(len(y)) < 0.5, y, y // 9), rng.random(len(y)) if weighted else None
    metrics = ["f1", "mcc", "balanced_accuracy", fm.metric("specificity", average="weighted")]
    options = {"metrics": metrics, "ignore_label": 3}
    groups, peak = peak_memory(lambda: fm.by_group(y, p, groups=keys, sample_weight=w, **options))
    assert peak < 40e6
    for place in [0, 1, 2, 50, 400, len(groups) - 1]:
        rows = keys == groups.ids[place]
        own = None if w is None else w[rows]
        report = fm.Report(y[rows], p[rows], sample_weight=own, **options)
        assert [groups[m][place] for m in metrics] == pytest.approx([report[m] for m in metrics])


def test_too_many_resamples_are_refused_at_once():
    with pytest.raises(ValueError, match="n_resamples must be"):
        fm.interval(fm.ConfusionMatrix([0, 1], [0, 1]), "f1", n_resamples=10**9)


def test_a_bounded_curve_shows_ranges_and_stays_fine_at_its_ends():
    y, scores = binary_rows(400_000, decimals=12)
    exact, curve = sk.average_precision_score(y, scores), fm.ThresholdCurve(max_bins=32)
    for rows in np.array_split(np.arange(len(y)), 40):
        curve.update(y[rows], scores[rows])
    low, high = curve.average_precision_bounds()
    assert low < exact < high and f"{low:.4f} to {high:.4f}" in str(curve)
    ax = curve.plot(
        "precision_recall", ax=pytest.importorskip("matplotlib.figure").Figure().add_subplot()
    )
    assert f"{low:.3f} to {high:.3f}" in ax.get_legend().get_texts()[0].get_text()
    assert curve.best_threshold("recall", max_flagged=100).matrix.tp >= 10
    with warnings.catch_warnings(action="ignore"):
        report = fm.Report(y, y_score=scores, max_bins=32)
        low, high = report.to_dict()["bounds"]["average_precision"]
        assert low < exact < high and f"{low:.4f} to {high:.4f}" in str(report)
