"""Reports of many logits: their values, their memory, and the small batches that wait."""

import pickle

import numpy as np
import pytest
from scipy.special import softmax
from sklearn import metrics as sk

import fastmetrics as fm
from _fastmetrics.constants import MAX_MATRIX_CLASSES
from support.tables import assert_same, peak_memory

TOP_5 = fm.metric("top_k_accuracy", k=5)
PER_ROW = ["accuracy", TOP_5, "f1", "log_loss", "brier_score", "calibration_error"]


def logits_of(rows, classes, seed=0):
    rng = np.random.default_rng(seed)
    y, logits = rng.integers(classes, size=rows), rng.standard_normal((rows, classes), np.float32)
    logits[np.arange(rows), y] += np.float32(np.log(classes))
    return y, logits


@pytest.mark.parametrize("classes", [7, 40, 70])
def test_logits_give_what_their_softmax_does(classes):
    y, logits = logits_of(1500, classes)
    shares = softmax(logits.astype(float), axis=1)
    metrics = [
        *PER_ROW,
        "roc_auc",
        "average_precision",
        "ks",
        fm.metric("roc_auc", average="micro"),
    ]
    expected = fm.Report(y, y_score=shares, metrics=metrics).scalars()
    assert expected["roc_auc"] == pytest.approx(sk.roc_auc_score(y, shares, multi_class="ovr"))
    streamed = fm.Report(metrics=metrics, score_type="logit")
    for rows in np.array_split(np.arange(1500), 40):
        streamed.update(y[rows], y_score=logits[rows])
    whole = fm.Report(y, y_score=np.asfortranarray(logits), metrics=metrics, score_type="logit")
    assert whole.curve(3).roc_auc() == pytest.approx(sk.roc_auc_score(y == 3, shares[:, 3]))
    for report in (streamed, whole, whole + streamed, pickle.loads(pickle.dumps(whole))):
        assert report.scalars() == pytest.approx(expected, rel=1e-9)


@pytest.mark.parametrize("classes", [1, 4, 40])
@pytest.mark.parametrize("ignore_label", [None, 1])
def test_small_batches_are_checked_at_once_and_never_lost(classes, ignore_label):
    y, scores = logits_of(2000, max(classes, 2))
    scores = scores if classes > 1 else scores[:, 1].copy()
    options = {"score_type": "logit", "ignore_label": ignore_label}
    report, buffers = fm.Report(**options), (np.empty_like(y[:20]), np.empty_like(scores[:20]))
    for start in range(0, 2000, 20):
        buffers[0][:], buffers[1][:] = y[start : start + 20], scores[start : start + 20]
        report.update(buffers[0], y_score=buffers[1])
        buffers[0][3], buffers[1][3] = 0, np.nan
        with pytest.raises(ValueError, match="row 3"):
            report.update(buffers[0], y_score=buffers[1])
    twin = report.copy()
    report.update(y[:20], y_score=scores[:20])
    assert_same(twin, fm.Report(y, y_score=scores, **options))
    report.reset()
    assert report.to_dict() == {"total": 0}


def test_any_vocabulary_streams_in_little_memory():
    classes = 50_257
    y, logits = logits_of(64, classes)
    y[::5], logits[::10] = -100, np.nan
    tokens, scores = np.tile(y, 2).reshape(2, 64), np.stack([np.vstack([logits, logits[:1]])] * 2)
    report = fm.Report(metrics=PER_ROW, score_type="logit", ignore_label=-100)

    def stream():
        for _ in range(3):
            report.update(tokens, y_score=scores[:, :-1], class_axis=-1)
        return fm.from_bytes((report + report).to_bytes()).scalars()

    values, peak = peak_memory(stream)
    assert peak < scores.nbytes
    y, logits = y[y >= 0], logits[y >= 0]
    own = softmax(logits.astype(float), axis=1)[np.arange(len(y)), y]
    assert values["log_loss"] == pytest.approx(-np.log(own).mean())
    assert values["f1"] == pytest.approx(fm.f1_score(y, logits.argmax(axis=1), average="macro"))
    assert "Accuracy" in repr(report) and "confusion_matrix" not in report.to_dict()
    with pytest.raises(ValueError, match="confusion matrix holds at most"):
        _ = report.matrix


@pytest.mark.parametrize("weighted", [False, True])
def test_classes_may_outgrow_the_matrix(weighted):
    rng = np.random.default_rng(0)
    y = np.arange(MAX_MATRIX_CLASSES + 5000).repeat(2)
    p = np.where(rng.random(len(y)) < 0.6, y, y // 2)
    w, report = rng.random(len(y)) if weighted else None, fm.Report()
    for rows in np.array_split(np.arange(len(y)), 12):
        report.update(y[rows], p[rows], sample_weight=w[rows] if weighted else None)
    report = fm.Report(y[:2], p[:2], sample_weight=[0, 0]) + fm.from_bytes(report.to_bytes())
    assert report["mcc"] == pytest.approx(fm.matthews_corrcoef(y, p, sample_weight=w))
    assert report["f1"] == pytest.approx(fm.f1_score(y, p, average="macro", sample_weight=w))
    expected = fm.interval(fm.ConfusionMatrix(y * 0, y != p, sample_weight=w), "accuracy")
    assert fm.interval(report, "accuracy") == pytest.approx(expected)
    with pytest.raises(ValueError, match=r"fastmetrics\.compare"):
        fm.interval(report, "f1")


def test_large_bfloat16_logits_are_not_widened():
    torch = pytest.importorskip("torch")
    y, logits = logits_of(500, 2000)
    narrow, options = torch.tensor(logits).bfloat16(), {"score_type": "logit"}
    values, peak = peak_memory(
        lambda: fm.Report(y, y_score=narrow, metrics=PER_ROW, **options).scalars()
    )
    assert peak < logits.nbytes / 2
    assert values == fm.Report(y, y_score=narrow.float(), metrics=PER_ROW, **options).scalars()
    assert_same(
        fm.ConfusionMatrix(y, y_score=narrow), fm.ConfusionMatrix(y, y_score=narrow.float())
    )
    for truth, metric in [(y, "roc_auc"), (logits > 1, "f1")]:  # which need all of the scores
        a, b = (
            fm.Report(truth, y_score=x, metrics=metric, **options) for x in (narrow, narrow.float())
        )
        assert a[metric] == b[metric]


def test_many_curves_keep_no_tables():
    y, logits = logits_of(3000, 400)
    _, peak = peak_memory(lambda: fm.Report(y, y_score=logits, score_type="logit").to_dict())
    assert peak < 3 * logits.nbytes + 8e6  # the matrix and its lists take the rest


@pytest.mark.parametrize(("digits", "most_bytes"), [(9, 32), (2, 12)])
def test_a_streamed_curve_takes_few_bytes_a_row(digits, most_bytes):
    rng = np.random.default_rng(0)
    y, scores = rng.random(3_000_000) < 0.1, rng.random(3_000_000).round(digits).astype(np.float32)

    def stream():
        curve = fm.ThresholdCurve()
        for start in range(0, len(y), 5000):
            curve.update(y[start : start + 5000], scores[start : start + 5000])
        return curve.roc_auc()

    area, peak = peak_memory(stream)
    assert area == pytest.approx(fm.roc_auc_score(y, scores)) and peak < most_bytes * len(y)
