"""A weighted row is one observation, by every route, unless the weights are declared counts."""

from pathlib import Path

import numpy as np
import pytest
from scipy import stats

import fastmetrics as fm
from support.metrics import METRICS, OF_COUNTS, OF_ONE_SCORE

QUANTILE_BINS = fm.metric("calibration_error", strategy="quantile")
NAMES = ["roc_auc", "average_precision", "accuracy", "precision", "f1", "mcc", "log_loss", "ks"]


def rows(size=3000, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.random(size) < 0.4
    score = (1 / (1 + np.exp(1 - rng.normal(size=size) - 1.4 * y))).round(3)
    return y, score, rng.uniform(1, 2, size) * np.where(score > 0.6, 1, 3)


def test_downsampled_negatives_count_once():
    y, p = np.repeat([1, 0, 0], [100, 20, 1980]), np.repeat([1, 1, 0], [100, 20, 1980])
    weights = np.where(y, 1, 100)
    sampled, counted = (
        fm.interval(fm.ConfusionMatrix(y, p, sample_weight=weights, weight_type=kind), "fpr")
        for kind in ("sampling", "count")
    )
    assert sampled[1:3] == pytest.approx(stats.binomtest(20, 2000).proportion_ci(method="wilson"))
    assert counted[1:3] == pytest.approx([0.0096, 0.0105], abs=1e-4)


def test_an_unseen_mistake_weighs_as_its_class_does():
    y = np.arange(200) < 100
    matrix = fm.ConfusionMatrix(y, y, sample_weight=np.where(y, 1, 100))
    assert fm.interval(matrix, "precision").low < 0.3
    assert fm.interval(matrix, "recall").low > 0.96


@pytest.mark.parametrize("name", OF_ONE_SCORE)
def test_every_error_agrees_with_drawing_rows(name):
    (y, score, weights), metric = rows(1500), METRICS[name]

    def report(i=slice(None)):
        return fm.Report(y[i], y_score=score[i], sample_weight=weights[i], metrics=metric)

    draws = np.random.default_rng(1).integers(1500, size=(200, 1500))
    error = np.std([report(i)[name] for i in draws])
    options = {"sample_weight": weights, **({"threshold": 0.5} if name in OF_COUNTS else {})}
    found = [fm.interval(report(), name, method=m, n_resamples=400) for m in (None, "bootstrap")]
    found.append(fm.compare(y, {0: score}, metric, n_resamples=400, **options).estimates[0])
    assert [x.standard_error for x in found] == pytest.approx(
        [error] * 3, rel=0.5 if metric.cut else 0.2
    )


@pytest.mark.parametrize("metric", [*NAMES, "calibration_error", QUANTILE_BINS])
@pytest.mark.parametrize("size", [90, 3000])
def test_equal_weights_of_any_scale_change_nothing(metric, size):
    y, score, _ = rows(size)
    plain = fm.interval(fm.Report(y, y_score=score, metrics=metric), metric)
    for scale in (1, 7, 1e-60, 1e60):
        report = fm.Report(y, y_score=score, metrics=metric, sample_weight=np.full(size, scale))
        found = fm.interval(report, metric)
        assert found.method == plain.method
        assert found[:4] == pytest.approx(plain[:4], rel=1e-3)


@pytest.mark.parametrize("name", NAMES)
def test_every_route_gives_one_interval(name):
    y, score, weights = rows()
    weights[:500] = 1  # these arrive without any
    options = {"y_score": score, "sample_weight": weights}
    whole, streamed, parts = fm.Report(y, **options), fm.Report(), []
    for part in np.split(np.arange(3000), 6):
        own = {"y_score": score[part], "sample_weight": weights[part] if part[0] else None}
        streamed.update(y[part], **own)
        parts.append(fm.from_bytes(fm.Report(y[part], **own).to_bytes()))
    tables = [streamed, sum(parts), sum(parts[::-1]), fm.Report(y, score >= 0.5, **options)]
    if name in OF_COUNTS:
        steps = fm.ConfusionMatrix(labels=[0, 1])
        for part in np.split(np.arange(3000), 12):
            own = weights[part] if part[0] >= 500 else None
            steps.update(y[part] * 1, (score[part] >= 0.5) * 1, sample_weight=own)
        tables += [whole.matrix, whole.curve().at(0.5), steps, fm.from_bytes(steps.to_bytes())]
    found = [fm.interval(table, name)[:4] for table in tables]
    found.append(fm.compare(y, {0: score}, name, sample_weight=weights).estimates[0][:4])
    groups = fm.by_group(y, groups=np.zeros(3000), metrics=name, level=0.95, **options)
    found.append(np.ravel(groups.interval(name)[:4]))
    np.testing.assert_allclose(found, [fm.interval(whole, name)[:4]] * len(found), rtol=2e-4)


@pytest.mark.parametrize("name", NAMES)
def test_counts_are_repeats_also_beside_sampling_weights(name):
    y, score, weights = rows(600)
    counts = np.arange(600) % 4
    counted = fm.Report(y, y_score=score, sample_weight=counts, weight_type="count")
    repeated = fm.Report(y.repeat(counts), y_score=score.repeat(counts))
    assert fm.interval(counted, name) == pytest.approx(fm.interval(repeated, name))
    expected = fm.interval(repeated + fm.Report(y, y_score=score, sample_weight=weights), name)
    counted, sampled = counted.empty_copy(), fm.Report()  # whose rows will wait to be sorted
    counted.update(y, y_score=score, sample_weight=counts)
    sampled.update(y, y_score=score, sample_weight=weights)
    for merged in (counted + sampled, sampled + counted):
        assert fm.interval(merged, name) == pytest.approx(expected)


def test_bins_keep_the_squares():
    y, score, weights = rows()
    binned = sum(
        fm.ThresholdCurve(y[i::3], score[i::3], sample_weight=weights[i::3], max_bins=200)
        for i in range(3)
    )
    exact = fm.ThresholdCurve(y, score, sample_weight=weights)
    errors = [fm.interval(x, "roc_auc")[3] for x in (fm.from_bytes(binned.to_bytes()), exact)]
    assert errors[0] == pytest.approx(errors[1], rel=1e-3)


def test_a_confident_threshold_rests_on_the_rows():
    y, score, _ = rows(600)
    options = {"metric": "recall", "max_fpr": 0.1, "confidence": 0.95}
    plain = fm.best_threshold(y, score, **options).threshold
    options["sample_weight"] = np.where(y, 1, 50)
    assert fm.best_threshold(y, score, **options).threshold == plain
    assert fm.best_threshold(y, score, weight_type="count", **options).threshold < plain


def test_weights_whose_squares_would_overflow_are_refused():
    y, score, weights = rows(50)
    for scale in (1e200, 1e-200):
        report = fm.Report(y, y_score=score, sample_weight=weights * scale)
        assert fm.from_bytes(report.to_bytes())["roc_auc"] == report["roc_auc"]
        with pytest.raises(ValueError, match="Rescale"):
            fm.interval(report, "recall")
        with pytest.raises(ValueError, match="Rescale"):
            fm.compare(y, {0: score}, sample_weight=weights * scale)


def test_a_table_of_version_1_keeps_its_counts():
    stored = (Path(__file__).parents[1] / "data" / "v1-matrix.fm").read_bytes()
    matrix = fm.from_bytes(stored)
    labels = matrix.labels
    matrix.update(labels, labels, sample_weight=np.full(len(labels), 50))
    expected = fm.interval(fm.ConfusionMatrix.from_counts(matrix.counts), "accuracy")
    assert fm.interval(matrix, "accuracy") == expected
