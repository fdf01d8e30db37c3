"""ThresholdCurve, exact and with max_bins."""

import tracemalloc

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import ks_2samp
from sklearn import metrics as sk

import fastmetrics as fm
from support.tables import SCORE_DTYPES, as_dtype, binary_rows, cells, weights_for

KINDS = ["roc", "precision_recall", "det", "gain", "lift"]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("rows", "decimals"), [(30, 1), (500, 2), (40_000, 12)])
def test_matches_scikit_learn(rows, decimals, weighted):
    y, s = binary_rows(rows, decimals=decimals)
    options = {"sample_weight": weights_for(rows) if weighted else None}
    curve = fm.ThresholdCurve(y, s, **options)
    for max_fpr in (None, 0.13, 1):
        expected = sk.roc_auc_score(y, s, max_fpr=max_fpr, **options)
        assert curve.roc_auc(max_fpr=max_fpr) == pytest.approx(expected)
    assert curve.roc_auc_bounds() == (curve.roc_auc(),) * 2
    assert curve.average_precision() == pytest.approx(sk.average_precision_score(y, s, **options))
    assert curve.prevalence == pytest.approx(np.average(y, weights=options["sample_weight"]))
    for found, function in [
        (curve.roc(), sk.roc_curve),
        (curve.precision_recall(), sk.precision_recall_curve),
        (curve.det(), sk.det_curve),
    ]:
        for pair in zip(found, function(y, s, drop_intermediate=False, **options), strict=True):
            assert_allclose(*pair, atol=1e-12)


def test_gain_lift_and_ks():
    y, s = binary_rows()
    curve = fm.ThresholdCurve(y, s)
    flagged, found, thresholds = curve.gain()
    assert_allclose(flagged, [np.mean(s >= t) for t in thresholds])
    assert_allclose(found, [np.mean(s[y == 1] >= t) for t in thresholds])
    _, lift, thresholds = curve.lift()
    assert_allclose(lift, [y[s >= t].mean() / y.mean() for t in thresholds])
    assert curve.ks() == pytest.approx(ks_2samp(s[y == 0], s[y == 1]).statistic)
    assert fm.ThresholdCurve(y, -s).ks() == pytest.approx(curve.ks())


@pytest.mark.parametrize("dtype", SCORE_DTYPES)
def test_at_counts_the_rows_at_or_above(dtype):
    y, probabilities = binary_rows()
    s, w = as_dtype(probabilities, dtype), weights_for(len(y))
    curve, weighted = fm.ThresholdCurve(y, s), fm.ThresholdCurve(y, s, sample_weight=w)
    assert curve.thresholds.tolist() == sorted(set(s.tolist()), reverse=True)
    for threshold in [*curve.thresholds.tolist(), np.inf, -np.inf, 0.3, 0.7]:
        assert_array_equal(curve.at(threshold), cells(y, s >= threshold))
        assert_allclose(weighted.at(threshold), cells(y, s >= threshold, w))


@pytest.mark.parametrize("dtype", SCORE_DTYPES[:4])
@pytest.mark.parametrize("threshold", [0.1, 0.3, 0.5, 0.7, np.float64(0.7), 0.9])
@pytest.mark.parametrize("max_bins", [None, 16])
def test_a_score_equal_to_the_threshold_is_flagged_on_every_path(dtype, threshold, max_bins):
    y, s = np.array([0, 1, 1, 9]), as_dtype(np.array([0.01, threshold, 0.99, 0.5]), dtype)
    options = {"ignore_label": 9, "max_bins": max_bins}
    whole, streamed = fm.ThresholdCurve(y, s, **options), fm.ThresholdCurve(**options)
    report = fm.Report(threshold=threshold, **options)
    for row in range(4):
        streamed.update(y[row : row + 1], s[row : row + 1])
        report.update(y[row : row + 1], y_score=s[row : row + 1])
    curves = whole, streamed, whole + streamed, fm.from_bytes(streamed.to_bytes()), report.curve()
    matrices = [report.matrix, *(curve.at(threshold) for curve in curves)]
    assert [matrix.recall() for matrix in matrices] == [1] * 6
    for truth in (y.reshape(2, 2), y.reshape(2, 2) % 9):
        multilabel = fm.Report(truth, y_score=s.reshape(2, 2), threshold=threshold, **options)
        assert multilabel.matrix.fn.tolist() == [0, 0]


def test_the_positive_class():
    s = [0.9, 0.1, 0.5]
    for y in (["fraud", "ok", "ok"], [2, 1, 1], [0, 1, 2], [-1, 0, 1]):
        with pytest.raises(ValueError, match="pass pos_label"):
            fm.ThresholdCurve(y, s)
    with pytest.raises(ValueError, match="not among the classes"):
        fm.ThresholdCurve(["fraud", "ok", "ok"], s, pos_label="Fraud")
    matrix = fm.ThresholdCurve(["fraud", "ok", "ok"], s, pos_label="fraud").at(0.5)
    assert (matrix.names, matrix.tp, matrix.fp) == (["ok", "fraud"], 1, 1)
    matrix = fm.ThresholdCurve(["a", "b", "c"], s, pos_label="a").at(0.5)
    assert (matrix.names, matrix.tp, matrix.fp) == (["not a", "a"], 1, 1)
    assert fm.ThresholdCurve([0, 1, 1], s, pos_label=0).roc_auc() == 1
    assert fm.ThresholdCurve([1, -1, -1], s).average_precision() == 1


@pytest.mark.parametrize("max_bins", [None, 8])
@pytest.mark.parametrize(
    ("y", "weights"), [([], None), ([0, 0], None), ([1, 1], None), ([0, 1], [0, 0])]
)
def test_without_both_classes_values_are_nan(y, weights, max_bins):
    curve = fm.ThresholdCurve(y, [0.2, 0.4][: len(y)], sample_weight=weights, max_bins=max_bins)
    values = [curve.roc_auc(), curve.roc_auc(max_fpr=0.1), curve.ks(), *curve.roc_auc_bounds()]
    assert np.isnan(values).all()
    assert curve.at(0.3).total == (0 if weights else len(y))
    assert "undefined" in repr(curve)
    for kind in KINDS:
        x, values, _ = getattr(curve, kind)()
        assert len(x) == len(values)
        curve.plot(kind, threshold=0.3, ax=Figure().add_subplot())


@pytest.mark.parametrize(
    ("scores", "message"),
    [
        ([0.1, np.nan], "NaN.* row 1"),
        ([np.inf, 0], "infinite"),
        (np.eye(2), "column"),
        ([1], "shape"),
    ],
)
def test_bad_scores(scores, message):
    with pytest.raises(ValueError, match=message):
        fm.ThresholdCurve([0, 1], scores)


@pytest.mark.parametrize("kind", KINDS)
def test_plots_mark_the_threshold_on_the_curve(kind):
    curve = fm.ThresholdCurve(*binary_rows())
    ax = curve.plot(kind, threshold=curve.best_threshold(), label="$a^$", ax=Figure().add_subplot())
    ax.figure.draw_without_rendering()
    line, chance, point = ax.lines
    assert np.abs(line.get_xydata() - point.get_xydata()).sum(axis=1).min() < 1e-9
    assert chance.get_label().startswith("Chance")
    assert ax.get_legend().get_texts()[0].get_text().startswith("$a^$")


def draw(distribution, rows=400_000):
    rng = np.random.default_rng(5)
    y = rng.random(rows) < 0.3
    logits = rng.normal(size=rows) + 1.5 * y - 0.5
    if distribution == "logits":
        return y, 4 * logits
    s = 1 / (1 + np.exp(-logits * (12 if distribution.startswith("saturated") else 1)))
    if distribution == "shared":
        s[rng.random(rows) < 1 / 3] = 0.37
    return y, s.astype(np.float32) if distribution.endswith("32") else s


@pytest.mark.parametrize("arrival", ["at once", "streamed", "sharded", "sorted", "drifting"])
@pytest.mark.parametrize(
    "distribution", ["ordinary", "logits", "saturated", "saturated32", "shared"]
)
def test_65536_bins_bound_the_auc_tightly(distribution, arrival):
    y, s = draw(distribution)
    if arrival in ("sorted", "drifting"):
        noise = np.random.default_rng(0).normal(size=len(s)) * s.std() * (arrival == "drifting")
        order = (s + noise).argsort()
        y, s = y[order], s[order]
    curve = fm.ThresholdCurve(max_bins=65_536)
    for rows in np.array_split(np.arange(len(y)), {"at once": 1, "sharded": 5}.get(arrival, 300)):
        if arrival == "sharded":
            curve += fm.ThresholdCurve(y[rows], s[rows], max_bins=65_536)
        else:
            curve.update(y[rows], s[rows])
    low, high = curve.roc_auc_bounds()
    assert low <= fm.ThresholdCurve(y, s).roc_auc() <= high <= low + 2e-4
    assert low <= curve.roc_auc() <= high and len(curve.thresholds) <= 65_536


@pytest.mark.parametrize("sharpness", [None, 1, 12])
@pytest.mark.parametrize("drift", [-6, 6])
def test_scores_may_drift_into_what_was_a_thin_tail(drift, sharpness):
    y, logits = draw("logits", 1_000_000)
    s = logits / 4 + np.linspace(0, drift, len(y))
    s = 1 / (1 + np.exp(-sharpness * s)) if sharpness else s
    curve = fm.ThresholdCurve(max_bins=65_536)
    for batch in zip(np.split(y, 100), np.split(s, 100), strict=True):
        curve.update(*batch)
    low, high = curve.roc_auc_bounds()
    assert low <= fm.ThresholdCurve(y, s).roc_auc() <= high <= low + 2e-4


def test_a_rare_class_gets_its_share_of_the_bins():
    rng = np.random.default_rng(0)
    y = rng.random(500_000) < 2e-4
    s = rng.normal(size=len(y)) + 3.5 * y
    exact, binned = (fm.ThresholdCurve(y, s, max_bins=n).average_precision() for n in (None, 4096))
    assert binned == pytest.approx(exact, abs=1e-3)


@pytest.mark.parametrize("dtype", SCORE_DTYPES)
@pytest.mark.parametrize("max_bins", [2, 3, 17, 200])
@pytest.mark.parametrize("weighted", [False, True])
def test_any_bins_contain_the_auc_and_are_exact_at_their_edges(dtype, max_bins, weighted):
    y, probabilities = binary_rows(600, max_bins, 4)
    s, w = as_dtype(probabilities, dtype), weights_for(600) if weighted else None
    curve = sum(
        fm.ThresholdCurve(
            y[part], s[part], sample_weight=w[part] if weighted else None, max_bins=max_bins
        )
        for part in (slice(start, start + 50) for start in range(0, 600, 50))
    )
    low, high = curve.roc_auc_bounds()
    assert low <= fm.ThresholdCurve(y, s, sample_weight=w).roc_auc() <= high
    assert len(curve.thresholds) <= max_bins
    for edge in curve.thresholds.tolist():
        assert_allclose(curve.at(edge), cells(y, s >= edge, w))
    point = curve.best_threshold()
    assert_allclose(point.matrix, cells(y, s >= point.threshold, w))


def test_bins_need_no_range_and_warn_when_too_few():
    assert (
        fm.ThresholdCurve([0, 0, 1, 1], [0.001, 0.002, 0.003, 0.004], max_bins=200).roc_auc() == 1
    )
    curve = fm.ThresholdCurve(*binary_rows(decimals=9), max_bins=4)
    for summary in (curve.roc_auc, curve.average_precision):
        with pytest.warns(UserWarning, match="Raise max_bins"):
            summary()
    with pytest.warns(UserWarning, match="inside a bin"):
        assert_array_equal(curve.at(curve.thresholds[1] + 1e-9), curve.at(curve.thresholds[0]))


@pytest.mark.parametrize(("max_bins", "decimals", "most"), [(1024, 15, 1e6), (None, 2, 15e6)])
def test_memory_does_not_grow_with_the_rows(max_bins, decimals, most):
    rng, curve = np.random.default_rng(0), fm.ThresholdCurve(max_bins=max_bins)
    tracemalloc.start()
    try:
        for _ in range(600):
            curve.update(rng.random(5000) < 0.5, rng.random(5000).round(decimals))
            assert tracemalloc.get_traced_memory()[0] < most
    finally:
        tracemalloc.stop()
