import contextlib
import json
import math

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics as sk

import fastmetrics as fm
from fastmetrics._formulas.bounds import precision_bounds
from fastmetrics._stats.distributions import critical_value, two_sided_p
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
    found = fm.interval(fm.ThresholdCurve(y.repeat(counts), rating.repeat(counts)), "roc_auc")
    assert (found.value, found.method) == (pytest.approx(2642 / (58 * 51)), "delong")
    assert found.standard_error == pytest.approx(0.030724, abs=5e-7)
    assert fm.interval(fm.ThresholdCurve(y, rating, sample_weight=counts), "roc_auc") == found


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
    found = fm.interval(fm.ConfusionMatrix.from_counts([[50, 3], [0, 7]]), name)
    assert (found.value, found.method) == (hits / rows, "wilson")
    assert found[1:3] == pytest.approx(stats.binomtest(hits, rows).proportion_ci(method="wilson"))


@pytest.mark.parametrize("freedom", [4, 10, 50])
def test_students_t_is_close(freedom):
    exact = stats.t.ppf(0.975, freedom)
    assert critical_value(0.95, freedom) == pytest.approx(exact, rel=0.01)
    assert two_sided_p(exact, freedom) == pytest.approx(0.05, abs=0.002)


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
    for method in (None, "bootstrap"):
        found = fm.interval(report, name, method=method)
        assert found.low < found.value == report[name] < found.high
        assert found.standard_error == pytest.approx(error, rel=0.12)
        if name == "calibration_error":  # its lower end allows for the noise of every bin
            assert 3.92 * error < found.high - found.low < 8 * error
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
    assert found.standard_error == pytest.approx(np.std(values), rel=0.2, abs=1e-12)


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


@pytest.mark.parametrize("name", ["roc_auc", "average_precision", "mcc", "recall", "log_loss"])
def test_whole_weights_are_repeats_and_others_are_refused(name):
    y, score = binary(300)
    weights = np.arange(300) % 4
    weighted = fm.interval(fm.Report(y, y_score=score, sample_weight=weights), name)
    repeated = fm.interval(fm.Report(y.repeat(weights), y_score=score.repeat(weights)), name)
    assert weighted[:4] == pytest.approx(repeated[:4])
    for others in (score, weights * 1e200):
        with pytest.raises(ValueError, match="sample_weight as numbers of rows"):
            fm.interval(fm.Report(y, y_score=score, sample_weight=others), name)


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
        with pytest.raises(ValueError, match="lost the rows"):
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
        (MATRIX, "f1", {"method": "wilson"}, "does not apply to f1"),
        (CURVE, "average_precision", {"method": "delong"}, "does not apply"),
        (MATRIX, "precision", {}, "undefined"),
        (fm.ConfusionMatrix(), "mcc", {}, "undefined"),
        (fm.ThresholdCurve(), "roc_auc", {}, "at least 2 rows of each class"),
        (fm.ThresholdCurve([0, 0, 1], [1, 2, 3]), "roc_auc", {}, "1 positive and 2 negative"),
        (fm.Report([0, 1], [0, 1]), "roc_auc", {}, "no y_score"),
        (fm.Report(multiclass()[0], y_score=multiclass()[1]), "roc_auc", {}, "fastmetrics.compare"),
        (MATRIX, "f1", {"level": 95}, "level must be"),
        (MATRIX, "f1", {"n_resamples": 20}, "at least 39"),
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
