import contextlib
import json
import math

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats
from sklearn import metrics as sk

import fastmetrics as fm
from fastmetrics._formulas.bounds import precision_bounds
from fastmetrics._stats.distributions import critical_value, two_sided_p
from fastmetrics._tables.curve_plots import _find_band
from support.metrics import METRICS, OF_COUNTS, OF_ONE_SCORE


def binary(rows=2000, prevalence=0.3, shift=1.2, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.random(rows) < prevalence
    return y, 1 / (1 + np.exp(1 - rng.normal(size=rows) - shift * y))


def multiclass(rows=900, classes=3):
    rng = np.random.default_rng(0)
    y = rng.integers(classes, size=rows)
    shares = np.exp(rng.normal(size=(rows, classes)) + 1.5 * np.eye(classes)[y])
    return y, shares / shares.sum(axis=1, keepdims=True)


def beta_for(name):
    return {"beta": 2} if name == "fbeta" else {}


def report_of(y, score):
    return fm.Report(y, y_score=score, metrics=[METRICS[name] for name in OF_ONE_SCORE])


def test_hanley_and_mcneil_ratings():
    counts = [33, 6, 6, 11, 2, 3, 2, 2, 11, 33]
    y, rating = np.repeat([0, 1], 5), np.tile([1, 2, 3, 4, 5], 2)
    curve = fm.ThresholdCurve(y.repeat(counts), rating.repeat(counts))
    found, adjusted = (fm.interval(curve, "roc_auc", method=method) for method in ("delong", None))
    assert found[1:3] == pytest.approx([0.833, 0.953], abs=5e-4)
    assert adjusted[1:3] == pytest.approx([0.818, 0.940], abs=5e-4)
    assert adjusted.method == "adjusted_delong"
    assert (found.value, found.method) == (pytest.approx(2642 / (58 * 51)), "delong")
    assert found.standard_error == pytest.approx(0.030724, abs=5e-7)
    counted = fm.ThresholdCurve(y, rating, sample_weight=counts, weight_type="count")
    assert fm.interval(counted, "roc_auc", method="delong") == found


def test_delong_equals_its_definition_over_all_pairs():
    y, score = binary(400)
    score = score.round(1)
    wins = (np.sign(score[y][:, None] - score[~y]) + 1) / 2
    error = math.sqrt(sum(wins.mean(a).var(ddof=1) / wins.shape[1 - a] for a in (0, 1)))
    found = fm.interval(fm.ThresholdCurve(y, score), "roc_auc", level=0.9)
    assert found.standard_error == pytest.approx(error, rel=1e-12)
    assert found[1:3] == pytest.approx(stats.norm.interval(0.9, wins.mean(), error), rel=1e-12)


@pytest.mark.parametrize(
    ("name", "hits", "rows"),
    [
        ("accuracy", 57, 60),
        ("error_rate", 3, 60),
        ("recall", 7, 7),
        ("fnr", 0, 7),
        ("npv", 50, 50),
        ("precision", 7, 10),
    ],
)
def test_wilson_equals_scipy(name, hits, rows):
    found = fm.interval(fm.ConfusionMatrix.from_counts([[50, 3], [0, 7]]), name, method="wilson")
    assert (found.value, found.method) == (hits / rows, "wilson")
    assert found[1:3] == pytest.approx(stats.binomtest(hits, rows).proportion_ci(method="wilson"))


@pytest.mark.parametrize("freedom", [0.4, 1, 2, 3.7, 30, 199, 201, 5e3, 99_999, 1e5, 1e9, 1e15])
def test_students_t_equals_scipy(freedom):
    for level in (0.1, 0.95, 0.999999):
        exact = stats.t.isf((1 - level) / 2, freedom)
        assert critical_value(level, freedom) == pytest.approx(exact, rel=1e-10)
    for statistic in (0, 1e-3, 1, -1.75, 4, 20):
        exact = 2 * stats.t.sf(abs(statistic), freedom)
        assert two_sided_p(statistic, freedom) == pytest.approx(exact, rel=1e-10, abs=0)


@pytest.fixture(scope="module")
def redrawn_reports():
    y, score = binary()
    draws = np.random.default_rng(1).integers(len(y), size=(400, len(y)))
    return [report_of(y[rows], score[rows]) for rows in draws]


@pytest.mark.parametrize("name", OF_ONE_SCORE)
def test_every_metric_agrees_with_drawing_rows(name, redrawn_reports):
    y, score = binary()
    report = report_of(y, score)
    error = np.std([redrawn[name] for redrawn in redrawn_reports])
    is_smooth = not (METRICS[name].cut or METRICS[name].is_distance)
    for method in (None, "bootstrap", *["influence"] * is_smooth):
        found = fm.interval(report, name, method=method)
        assert found.low < found.value == report[name] < found.high
        assert found.standard_error == pytest.approx(error, rel=0.12)
        if name == "calibration_error" or METRICS[name].cut:  # for each bin's noise, or a jump
            assert 3.5 * error < found.high - found.low < 8 * error
        else:
            assert found.high - found.low == pytest.approx(3.92 * error, rel=0.14)


@pytest.mark.parametrize("average", ["macro", "weighted", "micro"])
@pytest.mark.parametrize("name", [name for name in METRICS if name in OF_COUNTS])
def test_multiclass_agrees_with_drawing_cells(name, average):
    counts = np.array([[300, 40, 10], [30, 150, 20], [15, 25, 90]])
    options = {"average": average, **beta_for(name)}
    drawn = np.random.default_rng(0).multinomial(counts.sum(), counts.ravel() / counts.sum(), 200)
    values = [
        fm.ConfusionMatrix.from_counts(c.reshape(3, 3)).metric(name, **options) for c in drawn
    ]
    matrix = fm.ConfusionMatrix.from_counts(counts)
    found = fm.interval(matrix, name, **options)
    assert found.value == matrix.metric(name, **options)
    assert found.low < found.value < found.high or np.ptp(values) < 1e-12  # a third are selected
    assert found.standard_error == pytest.approx(np.std(values), rel=0.2, abs=1e-10)


def test_one_interval_per_class():
    y, scores = multiclass()
    report = fm.Report(y, y_score=np.column_stack([scores, 0 * y]))
    for name, table in [
        ("roc_auc", fm.ThresholdCurve(y == 1, scores[:, 1])),
        ("f1", fm.ConfusionMatrix(y == 1, scores.argmax(1) == 1)),
    ]:
        found = np.array(fm.interval(report, name, average=None)[:4])
        assert tuple(found[:, 1]) == fm.interval(table, name)[:4]
        assert np.isnan(found[:, 3]).all()


def test_a_class_without_rows_changes_no_average():
    y, scores = multiclass()
    tables = (fm.ConfusionMatrix(y, scores.argmax(1), labels=range(n)) for n in (3, 6))
    a, b = (fm.interval(table, "f1", average="macro") for table in tables)
    assert a[:4] == pytest.approx(b[:4])


@pytest.mark.parametrize("name", OF_ONE_SCORE)
@pytest.mark.parametrize("is_perfect", [False, True])
def test_three_positives_give_an_honest_interval(name, is_perfect):
    y = np.arange(100) < 3
    score = y * 1.0 if is_perfect else np.linspace(0.9, 0, 100)[np.roll(np.arange(100), -1)]
    if is_perfect and name == "positive_likelihood_ratio":  # it divides by the false positives
        with pytest.raises(ValueError, match="infinite"):
            fm.interval(report_of(y, score), name)
        return
    for method in (None, "bootstrap"):
        found = fm.interval(report_of(y, score), name, method=method)
        assert found.low <= found.value <= found.high
        assert found.high - found.low > 0.01
        assert found.standard_error > 0


@pytest.mark.parametrize(
    ("name", "method"), [("roc_auc", None), ("roc_auc", "bootstrap"), ("average_precision", None)]
)
@pytest.mark.parametrize(("prevalence", "shift"), [(0.04, 1.5), (0.5, 3.3)])
def test_coverage_where_the_plain_intervals_fail(name, method, prevalence, shift):
    truth = getattr(fm.ThresholdCurve(*binary(10**6, prevalence, shift)), name)()
    curves = (fm.ThresholdCurve(*binary(300, prevalence, shift, seed)) for seed in range(300))
    found = [fm.interval(curve, name, method=method, n_resamples=199) for curve in curves]
    assert np.mean([one.low <= truth <= one.high for one in found]) >= 0.92


def test_constant_scores_are_not_certain():
    found = fm.interval(fm.ThresholdCurve([0, 1] * 30, np.zeros(60)), "roc_auc")
    assert found.low < 0.49 and found.high > 0.51


@pytest.mark.parametrize("name", ["roc_auc", "average_precision", "f1"])
def test_seed_decides_and_threads_and_batches_do_not(name):
    y, score = binary(30_000)
    merged = sum(fm.Report(y[part::3], y_score=score[part::3]) for part in range(3))
    whole, options = fm.Report(y, y_score=score), {"method": "bootstrap", "n_resamples": 200}
    results = set()
    try:
        for threads, table in [(1, whole), (3, whole), (2, fm.from_bytes(merged.to_bytes()))]:
            fm.set_num_threads(threads)
            results.add(fm.interval(table, name, seed=5, **options))
    finally:
        fm.set_num_threads(None)
    assert len(results) == 1
    assert fm.interval(whole, name, seed=6, **options) not in results


@pytest.mark.parametrize("bins", [4, 30, 500])
def test_a_binned_interval_allows_for_the_lost_order(bins):
    y, score = binary(50_000)
    exact, binned = fm.ThresholdCurve(y, score), fm.ThresholdCurve(y, score, max_bins=bins)
    least, most = precision_bounds(binned._scores().bins, False)
    assert least <= sk.average_precision_score(y, score) <= most
    for name in ("roc_auc", "average_precision"):
        wide, narrow = (fm.interval(table, name, n_resamples=400) for table in (binned, exact))
        assert wide.low <= narrow.low + 1e-3 and wide.high >= narrow.high - 1e-3


def test_multilabel_has_intervals_only_where_rows_are_not_needed():
    y, score = (column.reshape(-1, 4) for column in binary())
    report = fm.Report(y, y_score=score)
    for name in ("f1", "roc_auc", "log_loss"):
        with pytest.raises(ValueError, match="vary together"):
            fm.interval(report, name)
    one_label = fm.interval(fm.ConfusionMatrix(y[:, 2], score[:, 2] >= 0.5), "recall")
    assert fm.interval(report, "recall", average=None).low[2] == one_label.low
    assert fm.interval(report, "accuracy").value == sk.accuracy_score(y, score >= 0.5)


CURVE, MATRIX = fm.ThresholdCurve(*binary(50)), fm.ConfusionMatrix([0, 1, 1], [0, 0, 0])


@pytest.mark.parametrize(
    ("table", "name", "options", "message"),
    [
        (CURVE, "f1", {}, "curve.at"),
        (MATRIX, "roc_auc", {}, "needs a ThresholdCurve"),
        (CURVE, "log_loss", {}, "needs a Report"),
        ([1, 2], "f1", {}, "table must be"),
        (MATRIX, "mcc", {"method": "wilson"}, "does not apply to mcc"),
        (CURVE, "average_precision", {"method": "delong"}, "does not apply"),
        (MATRIX, "precision", {}, "undefined"),
        (fm.ConfusionMatrix(), "mcc", {}, "undefined"),
        (fm.ThresholdCurve(), "roc_auc", {}, "undefined"),
        (fm.ThresholdCurve([0, 0, 1], [1, 2, 3]), "roc_auc", {}, "1 positive and 2 negative"),
        (fm.Report([0, 1], [0, 1]), "roc_auc", {}, "no y_score"),
        (fm.Report(multiclass()[0], y_score=multiclass()[1]), "roc_auc", {}, "fastmetrics.compare"),
        (MATRIX, "f1", {"level": 95}, "level must be"),
        (MATRIX, "mcc", {"n_resamples": 20}, "at least 39"),
        (MATRIX, "f1", {"seed": -1}, "seed must be"),
    ],
)
def test_refusals(table, name, options, message):
    with pytest.raises(ValueError, match=message):
        fm.interval(table, name, **options)


def test_report_shows_intervals():
    y, scores = multiclass()
    report = fm.Report(y, y_score=scores)
    values = json.loads(json.dumps(report.to_dict(level=0.9), allow_nan=False))
    assert values["intervals"]["f1"] == list(fm.interval(report, "f1", level=0.9)[1:3])
    assert "roc_auc over classes has no interval" in values["notes"][-2]
    assert "intervals" not in report.to_dict()
    assert f"{values['intervals']['f1'][0]:.4f} to" in report.to_text(level=0.9)
    assert "90% interval" in report.to_html(level=0.9)


def test_a_confident_precision_floor_holds_where_most_samples_are_refused():
    held = []
    for seed in range(1500):
        rng = np.random.default_rng(seed)
        y = rng.random(1000) < 0.5
        score = rng.normal(size=1000) + 0.95 * y
        with contextlib.suppress(ValueError):
            cut = fm.best_threshold(
                y, score, "recall", min_precision=0.8, confidence=0.95
            ).threshold
            held.append(stats.norm.sf(cut - 0.95) >= 4 * stats.norm.sf(cut))
    assert len(held) > 150 and np.mean(held) >= 0.95


@pytest.mark.parametrize("name", ["mcc", "balanced_accuracy", "specificity", "f1"])
def test_a_sample_of_one_class_is_not_certain(name):
    found = fm.interval(fm.ConfusionMatrix([0] * 50, [0] * 50), name, average="macro")
    assert found.high - found.low > 0.02


@pytest.mark.parametrize("expected_misses", [0.17, 0.54, 1.0, 1.55, 2.1])
def test_a_proportion_is_covered_where_few_misses_are_expected(expected_misses):
    """These lie just beyond the ends of Wilson's own interval, which covers 84 to 93% there."""
    misses, rate = np.arange(20), expected_misses / 400
    found = [
        fm.interval(fm.ConfusionMatrix.from_counts([[400 - m, m], [0, 0]]), "error_rate")
        for m in misses
    ]
    covers = [x.low <= rate <= x.high for x in found]
    assert stats.binom.pmf(misses, 400, rate) @ covers >= 0.95
    assert (found[1].method, found[12].method) == ("adjusted_wilson", "wilson")


def test_an_interval_takes_a_format():
    found = fm.interval(fm.ConfusionMatrix.from_counts([[50, 3], [2, 45]]), "accuracy")
    assert f"{found:.1%}" == "95.0% (88.8% to 98.0%)"
    assert f"{found}" == repr(found)


def test_f1_has_wilsons_interval_of_jaccard():
    found = fm.interval(fm.ConfusionMatrix.from_counts([[50, 3], [4, 7]]), "f1", method="wilson")
    ends = np.array(stats.binomtest(7, 14).proportion_ci(method="wilson"))
    assert (found.value, found.method) == (pytest.approx(2 / 3), "wilson")
    assert found[1:3] == pytest.approx(2 * ends / (1 + ends))


def test_balanced_accuracy_has_the_jackknifes_error():
    y, scores = multiclass(300)
    p = scores.argmax(axis=1)
    left_out = [fm.balanced_accuracy_score(np.delete(y, i), np.delete(p, i)) for i in range(300)]
    found = fm.interval(fm.ConfusionMatrix(y, p), "balanced_accuracy")
    assert found.method == "jackknife"
    assert found.standard_error == pytest.approx(np.std(left_out) * math.sqrt(299), rel=0.01)


def test_the_bias_of_many_small_classes_is_shown():
    rng = np.random.default_rng(0)
    y = rng.integers(4000, size=40_000)
    p = np.where(rng.random(len(y)) < 0.7, y, rng.permutation(y))
    found = fm.interval(fm.ConfusionMatrix(y, p), "f1", n_resamples=200)
    assert found.value < found.low < 0.7 < found.high  # in the population, every class has 0.7
    assert found.bias < 0 and "small-sample bias" in repr(found)
    report = fm.Report(y[:8000] % 800, p[:8000] % 800, metrics="f1")
    assert "too low in a sample this small" in report.to_text(level=0.9)


@pytest.mark.parametrize("name", ["average_precision", "mcc", "log_loss", "ks"])
def test_only_a_small_sample_is_resampled(name):
    small, large = (fm.interval(report_of(*binary(rows)), name) for rows in (80, 5000))
    assert (small.method, large.method) == ("bootstrap", "influence")


def test_a_heavy_tie_at_the_cut_is_resampled():
    sizes = [300, 200, 400, 300, 300, 4500]
    curve = fm.ThresholdCurve(np.repeat([1, 0] * 3, sizes), np.repeat([3, 3, 2, 2, 1, 1], sizes))
    found = fm.interval(curve, fm.metric("recall_at_fpr", fpr=0.1))
    assert found.method == "bootstrap" and found.low < 0.33 and found.high > 0.65


def test_pixels_are_not_independent():
    y, score = (column.reshape(20, 10, 10) for column in binary())
    matrix, curve = fm.ConfusionMatrix(y, score > 0.5), fm.ThresholdCurve(y, score)
    report = fm.Report(y, y_score=score)
    flat = fm.interval(fm.ConfusionMatrix(y.ravel(), score.ravel() > 0.5), "recall")
    derived = curve.at(0.5), report.matrix, fm.ConfusionMatrix() + matrix
    for table in (matrix, report, *derived, fm.from_bytes(matrix.to_bytes())):
        with pytest.raises(ValueError, match=r"fastmetrics\.compare.*independent=True"):
            fm.interval(table, "recall")
        assert fm.interval(table, "recall", independent=True) == flat
    assert report.to_dict(level=0.95)["intervals"] == {}
    assert "masks or tokens" in report.to_html(level=0.95)
    with pytest.raises(ValueError, match="masks or tokens"):
        fm.best_threshold(y, score, min_recall=0.5, confidence=0.9)
    with pytest.raises(ValueError, match="masks or tokens"):
        report.curve().plot(level=0.95)


def test_a_band_holds_the_populations_curve():
    population, inside = fm.ThresholdCurve(*binary(10**6)), []
    (fpr, tpr, _), (precision, recall, _) = population.roc(), population.precision_recall()
    for seed in range(6):
        curve = fm.ThresholdCurve(*binary(400, seed=seed))
        for kind, x, y in [("roc", fpr, tpr), ("precision_recall", recall[::-1], precision[::-1])]:
            grid, low, high = _find_band(curve, kind, 0.95)
            truth = np.interp(grid, x, y)
            inside.append((low <= truth) & (truth <= high))
            assert 0.05 < np.median(high - low) < 0.3
    assert np.mean(inside) > 0.9
    assert len(curve.plot(level=0.95, ax=Figure().subplots()).collections) == 1
    with pytest.raises(ValueError, match="kind"):
        curve.plot("lift", level=0.95)
