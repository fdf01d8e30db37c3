"""Metric objects, a user's own metrics, and reports that keep only what their metrics need."""

import dataclasses
import pickle
import re

import numpy as np
import pytest
from sklearn import metrics as sk

import fastmetrics as fm
from support.metrics import MARKEDNESS, METRICS, TRUE_SHARE
from support.tables import binary_rows, class_rows, multilabel_rows, softmax

Y, S = binary_rows(decimals=6)
K, LOGITS = class_rows()
MAE = fm.Metric.from_rows("mae", lambda y, s: abs(y - s), higher_is_better=False)
LIFT = fm.Metric.from_counts("lift", lambda c: c.tp / (c.tp + c.fn) / (c.fp / (c.fp + c.tn)))


def test_names_spell_out_the_parameters_in_characters_that_loggers_take():
    made = [
        fm.metric("f1"),
        fm.metric("f1", average="macro"),
        fm.metric("f1", average=None),
        fm.metric("fbeta", beta=0.5),
        fm.metric("fbeta", beta=np.float32(2), average="micro"),
        fm.metric("fbeta", beta=1e30),
        fm.metric("calibration_error", norm="max", n_bins=10),
        fm.metric("calibration_error", n_bins=15),
        fm.metric(MARKEDNESS, average="macro"),
    ]
    assert [metric.name for metric in made] == [
        "f1",
        "f1_macro",
        "f1_per_class",
        "fbeta_beta_0.5",
        "fbeta_beta_2_micro",
        "fbeta_beta_1e30",
        "calibration_error_n_bins_10_max",
        "calibration_error",
        "markedness_macro",
    ]


def test_a_metric_is_a_frozen_value():
    metric = fm.metric("fbeta", beta=2)
    assert {metric: 1}[fm.metric("fbeta", beta=2.0)] == 1
    assert metric != fm.metric("fbeta", beta=3, name=metric.name)
    with pytest.raises(dataclasses.FrozenInstanceError):
        metric.name = "other"
    assert pickle.loads(pickle.dumps(TRUE_SHARE)) == TRUE_SHARE


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: fm.metric("f2"), "metric must be one of accuracy"),
        (lambda: fm.metric(fm.f1_score), "or a Metric"),
        (lambda: fm.metric("fbeta"), "beta must be given"),
        (lambda: fm.metric("f1", beta=2), "beta does not apply to f1"),
        (lambda: fm.metric("mcc", average="macro"), "average does not apply"),
        (lambda: fm.metric("f1", name="val/f1"), "name must be"),
        (lambda: fm.Metric.from_rows("a", 3), "function must be"),
        (lambda: fm.Metric.from_counts("a", abs, limits=(1, 0)), r"limits\[1\]"),
        (lambda: fm.Report(metrics=[]), "at least one"),
        (lambda: fm.Report(metrics=["f1", fm.metric("mcc", name="f1")]), "Two metrics"),
        (lambda: fm.Report(metrics=fm.metric("mcc", name="total")), "another name"),
        (lambda: fm.Report(Y, Y, metrics="roc_auc"), "no y_score"),
        (lambda: fm.Report(Y, y_score=S, metrics="roc_auc")["log_loss"], "metrics="),
        (lambda: fm.Report(metrics="f1")["f1"], "no rows"),
        (lambda: fm.best_threshold(Y, S, "roc_auc"), "depend on the threshold"),
        (lambda: fm.ThresholdCurve(Y, S).metric("f1"), "curve.at"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda y, s: (y - s).mean(), "must be an array"),
        (lambda y, s: s[1:], r"must have shape \(400,\)"),
        (lambda y, s: np.where(np.arange(len(s)) == 7, np.nan, s), "bad has a missing.* row 7"),
        (lambda y, s: np.subtract(s, 1, out=s), "read-only"),
    ],
)
def test_a_bad_function_of_rows_changes_nothing(function, message):
    report, scores = fm.Report(metrics=["f1", fm.Metric.from_rows("bad", function)]), S.copy()
    with pytest.raises(ValueError, match=message):
        report.update(Y, y_score=scores)
    assert report.scalars() == {} and (scores == S).all()


def test_a_function_of_counts_must_keep_their_shape():
    with pytest.raises(ValueError, match="element by element"):
        fm.best_threshold(Y, S, fm.Metric.from_counts("bad", lambda c: c.tp.sum()))


def test_a_users_metrics_have_their_own_values_limits_and_direction():
    report = fm.Report(Y, y_score=S, metrics=[MAE, LIFT])
    expected = sk.class_likelihood_ratios(Y, S >= 0.5)[0]
    assert report.scalars() == pytest.approx({"mae": abs(Y - S).mean(), "lift": expected})
    found = fm.interval(report, LIFT)
    assert 1 < found.low < expected < found.high
    error = fm.interval(report, "mae").standard_error
    assert error == pytest.approx(abs(Y - S).std() / 20, rel=0.1)
    assert fm.compare(Y, {"worse": S[::-1], "better": S}, MAE).ranking == ["better", "worse"]
    point = fm.best_threshold(Y, S, MARKEDNESS)
    values = [fm.ConfusionMatrix(Y, cut <= S).metric(MARKEDNESS) for cut in S]
    assert point.value == pytest.approx(np.nanmax(values))


def test_a_threshold_for_a_macro_average():
    values = [sk.f1_score(Y, cut <= S, average="macro") for cut in S[:60]]
    point = fm.best_threshold(Y, S, fm.metric("f1", average="macro"))
    assert point.value == pytest.approx(point.matrix.f1(average="macro"))
    assert point.value >= max(values)


def test_xgboost_minimises_a_loss_whatever_its_name():
    metric = fm.Metric.from_rows("prediction_gap", abs, higher_is_better=False)
    assert fm.integrations.xgboost.metric(metric).__name__ == "low_prediction_gap"


def test_a_report_keeps_only_the_sums_that_it_needs():
    y, logits = class_rows(20_000, 50)
    report = fm.Report(y, y_score=logits, score_type="logit", metrics="log_loss")
    assert len(report.to_bytes()) < 2000
    full = fm.Report(y, y_score=logits, score_type="logit").to_dict()
    values = report.to_dict()
    assert values["log_loss"] == full["log_loss"] and values["total"] == 20_000
    assert values["chance"] == {"log_loss": pytest.approx(full["chance"]["log_loss"])}
    assert "accuracy" not in values and "Log loss" in str(report) and report.to_html()


def test_flat_views_of_a_report():
    metrics = ["accuracy", fm.metric("recall", average=None), "roc_auc"]
    report = fm.Report(K, y_score=softmax(LOGITS), names=list("abcd"), metrics=metrics)
    scalars = report.scalars(prefix="val/")
    keys = ["accuracy", *(f"recall_per_class_{name}" for name in "abcd"), "roc_auc"]
    assert list(scalars) == [f"val/{key}" for key in keys]
    assert {type(value) for value in scalars.values()} == {float}
    assert [*scalars.values()][1:5] == report[metrics[1]].tolist()
    frame = report.to_pandas(level=0.9)
    assert frame.value.to_dict() == report.scalars() and frame.chance["roc_auc"] == 0.5
    assert frame.low["accuracy"] == fm.interval(report, "accuracy", level=0.9).low
    assert list(fm.Report().to_pandas()) == ["value", "chance"]
    odd = fm.Report(K, K, names=["a b", "/", "c", "d"], metrics=metrics[1])
    assert all(re.fullmatch(r"recall_per_class_\d", key) for key in odd.scalars())


def test_a_stored_report_meets_a_users_metrics_again():
    def new():
        return fm.Report(Y, y_score=S, metrics=[MAE, MARKEDNESS, "f1"])

    data, expected = new().to_bytes(), new().scalars()
    alone = fm.from_bytes(data)
    assert alone.scalars() == {"mae": expected["mae"], "f1": expected["f1"]}
    assert alone[MARKEDNESS] == expected["markedness"] and alone.to_bytes() == data
    assert "from_bytes(data, metrics=" in str(alone)
    with pytest.raises(ValueError, match=r"mae is not stored.*metrics="):
        alone.update(Y, y_score=S)
    for met in (fm.from_bytes(data, metrics=[MAE, MARKEDNESS]), alone + new(), new() + alone):
        met.update(Y, y_score=S)
        assert met.scalars() == pytest.approx(expected)
    with pytest.raises(ValueError, match="The stored metric is"):
        fm.from_bytes(data, metrics=[fm.Metric.from_counts("mae", abs)])
    with pytest.raises(ValueError, match="cannot be merged: metrics"):
        alone + fm.Report(metrics="f1")


def test_a_pickled_report_keeps_a_users_function():
    report = pickle.loads(pickle.dumps(fm.Report(metrics=[TRUE_SHARE])))
    report.update([0, 1], y_score=[0.25, 0.5])
    assert report["true_share"] == 0.625


def test_public_names_pickle_under_their_public_path():
    for name in set(fm.__all__) - {"integrations"}:
        assert b"fastmetrics._" not in pickle.dumps(getattr(fm, name))


def test_a_value_per_class_in_groups():
    keys = np.arange(len(K)) % 3
    options = {"metrics": ["f1", "accuracy"], "average": None, "names": list("abcd")}
    groups = fm.by_group(K, LOGITS.argmax(1), groups=keys, **options)
    expected = [
        sk.f1_score(K[keys == g], LOGITS.argmax(1)[keys == g], average=None) for g in range(3)
    ]
    np.testing.assert_allclose(groups["f1"], expected)
    np.testing.assert_allclose(groups.mean("f1"), np.mean(expected, axis=0))
    assert list(groups.to_pandas()) == ["size", "f1_a", "f1_b", "f1_c", "f1_d", "accuracy"]
    assert groups.undefined == {"f1": [0] * 4, "accuracy": 0} and "f1_d" in str(groups)


def test_an_average_that_the_user_did_not_choose_is_shown():
    predicted = LOGITS.argmax(1)
    assert "f1 (macro)" in str(fm.by_group(K, predicted, groups=K % 2, metrics="f1"))
    assert "f1 (macro)" in str(fm.compare(K, {"a": predicted}, "f1"))


def test_masks_take_a_key_per_image_or_per_pixel_and_images_are_clusters():
    y, predicted = K.reshape(25, 4, 4), LOGITS.argmax(1).reshape(25, 4, 4)
    images = np.arange(25).repeat(16)
    expected = fm.by_group(K, predicted.ravel(), groups=images)["accuracy"]
    for keys in (range(25), images.reshape(y.shape)):
        assert (fm.by_group(y, predicted, groups=keys)["accuracy"] == expected).all()
    flat = fm.compare(K, {"a": predicted.ravel()}, "accuracy", clusters=images)
    assert fm.compare(y, {"a": predicted}, "accuracy").estimates == flat.estimates


@pytest.mark.parametrize("name", ["f1", "roc_auc", "hamming_loss", "log_loss"])
def test_multilabel_rows_are_resampled_whole(name):
    y, scores = multilabel_rows(200, 2)
    y, scores = np.tile(y, 3), np.tile(scores.clip(0.01, 0.99), 3)  # labels that vary together
    draws = np.random.default_rng(0).integers(200, size=(300, 200))
    error = np.std([fm.Report(y[i], y_score=scores[i], metrics=name)[name] for i in draws])
    found = fm.compare(y, {"a": scores}, name).estimates["a"]
    assert found.standard_error == pytest.approx(error, rel=0.15)


@pytest.mark.parametrize("name", [n for n, m in METRICS.items() if m.source.key == "scores"])
@pytest.mark.filterwarnings("ignore:With max_bins")
def test_a_binned_interval_holds_the_exact_value(name):
    y, scores = binary_rows(20_000, decimals=9)
    found = fm.interval(fm.ThresholdCurve(y, scores, max_bins=6), METRICS[name], n_resamples=99)
    assert found.low <= fm.ThresholdCurve(y, scores).metric(METRICS[name]) <= found.high


def test_a_report_does_not_answer_for_another_function_of_the_same_name():
    absolute = fm.Metric.from_rows("error", lambda y, score: abs(y - score))
    squared = fm.Metric.from_rows("error", lambda y, score: (y - score) ** 2)
    report = fm.Report([0, 1], y_score=[0.25, 0.75], metrics=[absolute])
    assert report[absolute] == report["error"] == 0.25
    for read in (report.__getitem__, lambda metric: fm.interval(report, metric)):
        with pytest.raises(ValueError, match="another function under the name 'error'"):
            read(squared)


def test_compare_reads_grades_beside_a_ranking_metric_as_by_group_does():
    grades, scores = [0, 1, 2, 0, 3, 1] * 5, [0.1, 0.5, 0.7, 0.6, 0.9, 0.2] * 5
    query, metrics = np.arange(30) // 6, ["ndcg", "average_precision"]
    found = fm.compare(grades, {0: scores}, metrics, groups=query)[metrics[1]].estimates[0].value
    grouped = fm.by_group(grades, y_score=scores, groups=query, metrics=metrics).mean(metrics[1])
    assert found == pytest.approx(grouped) == (1 + 1 + 3 / 4 + 4 / 5) / 4
    with pytest.raises(ValueError, match="Grades of relevance need groups"):
        fm.compare(grades, {0: scores}, "ndcg")


@pytest.mark.parametrize("average", ["macro", "weighted", "micro"])
def test_an_average_of_curves_refuses_only_ignored_classes(average):
    report = fm.Report([0, 1, 2], y_score=np.eye(3), ignore_label=0)
    with pytest.raises(ValueError, match="ignore_label leaves no class"):
        report[fm.metric("roc_auc", average=average, classes=[0])]
