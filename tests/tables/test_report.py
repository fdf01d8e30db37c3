"""Report: its numbers, its chance levels and its three forms of output."""

import json
import re

import numpy as np
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics as sk

import fastmetrics as fm
from support.tables import (
    assert_same,
    binary_rows,
    class_rows,
    multilabel_rows,
    softmax,
    weights_for,
)


def check_counts(values, y, p, w):
    assert values["accuracy"] == pytest.approx(sk.accuracy_score(y, p, sample_weight=w))
    names = ("precision", "recall", "f1", "support")
    for average in (None, "macro", "micro", "weighted", values["average"]):
        expected = sk.precision_recall_fscore_support(y, p, average=average, sample_weight=w)
        found = values.get(average or "per_class", values)
        for name, value in zip(names if average is None else names[:3], expected, strict=False):
            assert found[name] == pytest.approx(value)
    assert values["f1"] == values.get(values["average"], values)["f1"]
    if values["task"] != "multilabel":
        assert_allclose(values["confusion_matrix"], sk.confusion_matrix(y, p, sample_weight=w))
        assert values["mcc"] == pytest.approx(sk.matthews_corrcoef(y, p, sample_weight=w))
        assert values["cohen_kappa"] == pytest.approx(sk.cohen_kappa_score(y, p, sample_weight=w))


def check_rankings(values, indicators, s, w):
    functions = {"roc_auc": sk.roc_auc_score, "average_precision": sk.average_precision_score}
    for name, function in functions.items():
        assert values[name] == pytest.approx(function(indicators, s, sample_weight=w))
        for average in (None, "weighted") if s.ndim == 2 else ():
            expected = function(indicators, s, average=average, sample_weight=w)
            assert values[average or "per_class"][name] == pytest.approx(expected)


def check_losses(values, y, s, w):
    assert values["log_loss"] == pytest.approx(sk.log_loss(y, s, sample_weight=w))
    assert values["brier_score"] == pytest.approx(sk.brier_score_loss(y, s, sample_weight=w))
    assert values["calibration_error"] == pytest.approx(fm.calibration_error(y, s, sample_weight=w))


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("score_type", ["probability", "logit"])
class TestAgainstScikitLearn:
    def test_binary(self, score_type, weighted):
        y, s = binary_rows(decimals=4)
        w = weights_for(len(y)) if weighted else None
        given = s if score_type == "probability" else np.log(s / (1 - s))
        values = fm.Report(y, y_score=given, score_type=score_type, sample_weight=w).to_dict()
        assert (values["task"], values["average"], values["pos_label"]) == ("binary", "binary", 1)
        check_counts(values, y, s >= 0.5, w)
        check_rankings(values, y, s, w)
        check_losses(values, y, s, w)

    @pytest.mark.parametrize("rows", [400, 20_000])
    def test_multiclass(self, score_type, weighted, rows):
        y, logits = class_rows(rows)
        s, w = softmax(logits), weights_for(rows) if weighted else None
        given = s if score_type == "probability" else logits
        values = fm.Report(y, y_score=given, score_type=score_type, sample_weight=w).to_dict()
        check_counts(values, y, s.argmax(axis=1), w)
        check_rankings(values, np.eye(4)[y], s, w)
        check_losses(values, y, s, w)

    def test_multilabel(self, score_type, weighted):
        y, s = multilabel_rows()
        s, w = s.clip(0.01, 0.99) + 1e-4, weights_for(len(y)) if weighted else None
        given = s if score_type == "probability" else np.log(s / (1 - s))
        values = fm.Report(y, y_score=given, score_type=score_type, sample_weight=w).to_dict()
        check_counts(values, y, s >= 0.5, w)
        check_rankings(values, y, s, w)
        check_losses(values, y.ravel(), s.ravel(), None if w is None else w.repeat(4))
        assert values["hamming_loss"] == pytest.approx(
            sk.hamming_loss(y, s >= 0.5, sample_weight=w)
        )


def test_two_columns_give_the_values_of_the_positive_one():
    y, s = binary_rows(decimals=6)
    one, two = (fm.Report(y, y_score=x).to_dict() for x in (s, np.column_stack([1 - s, s])))
    for name in ("f1", "roc_auc", "average_precision", "log_loss", "brier_score", "chance"):
        assert_same(one[name], two[name])


def test_y_pred_takes_the_place_of_the_cut():
    y, s = binary_rows()
    expected = fm.Report(y, y_score=s, threshold=0.3).to_dict()
    assert_same(fm.Report(y, s >= 0.3, s).to_dict(), expected | {"threshold": None})
    alone = fm.Report(y, s >= 0.3).to_dict()
    assert alone["f1"] == expected["f1"] and "roc_auc" not in alone


@pytest.mark.parametrize("task", ["binary", "multiclass", "multilabel"])
def test_chance_is_what_predicting_the_shares_achieves(task):
    y = {"binary": binary_rows, "multiclass": class_rows, "multilabel": multilabel_rows}[task]()[0]
    shares = np.bincount(y) / len(y) if task == "multiclass" else y.mean(axis=0)
    values = fm.Report(y, y_score=np.broadcast_to(shares, (len(y), *np.shape(shares)))).to_dict()
    assert {"roc_auc", "average_precision", "log_loss", "brier_score"} < values["chance"].keys()
    for name in values["chance"].keys() - {"precision", "f1"}:
        assert values[name] == pytest.approx(values["chance"][name], abs=1e-12)
    if task != "multiclass":
        flag_all = fm.Report(y, np.ones_like(y)).to_dict()
        assert_same(*([x["precision"], x["f1"]] for x in (flag_all, values["chance"])))


def test_95_percent_accuracy_does_not_look_good():
    report = fm.Report([0] * 95 + [1] * 5, [0] * 100)
    assert re.search(r"Accuracy +0.9500 +0.9500", str(report))
    assert report.to_dict()["precision"] is None
    assert report.to_dict()["macro"]["precision"] == 0.475


def test_a_class_that_never_occurs():
    report = fm.Report([0, 1, 1], y_score=np.eye(3)[[0, 1, 1]])
    assert report.to_dict()["per_class"]["roc_auc"] == [1, 1, None]
    assert report.to_dict()["roc_auc"] == 1
    assert "cover 2 of the 3 classes" in str(report)


def test_labels_name_the_columns():
    report = fm.Report(["b", "a"], y_score=[[0.9, 0.1], [0.1, 0.9]], labels=["b", "a"])
    assert report.to_dict()["log_loss"] == pytest.approx(-np.log(0.9))
    assert report.curve("a").at(0.5).tp == 1


@pytest.mark.parametrize("labels", [None, ["ok", "fraud"], ["fraud", "ok"]])
def test_binary_classes_are_ordered_as_in_a_matrix(labels):
    y, options = ["fraud", "ok", "ok"], {"pos_label": "fraud", "labels": labels}
    report = fm.Report(y, y_score=[0.9, 0.6, 0.1], **options)
    assert_same(report.matrix, fm.ConfusionMatrix(y, ["fraud", "fraud", "ok"], **options))
    assert report.to_dict()["precision"] == 0.5
    assert report.curve("fraud").roc_auc() == 1


def test_logits_never_saturate():
    values = fm.Report([0, 1], y_score=[40, 50], score_type="logit").to_dict()
    assert (values["roc_auc"], values["log_loss"]) == (1, pytest.approx(20))
    logits = [[0, 800, -np.inf], [0, 900, -np.inf]]
    values = fm.Report([0, 1], y_score=logits, score_type="logit").to_dict()
    assert (values["roc_auc"], values["log_loss"]) == (1, pytest.approx(400))


def test_raw_scores_have_no_losses_and_no_default_cut():
    report = fm.Report([0, 1], y_score=[3, 70], score_type="raw")
    assert report.to_dict()["roc_auc"] == 1
    assert not {"log_loss", "accuracy"} & report.to_dict().keys()
    with pytest.raises(ValueError, match="pass threshold"):
        _ = report.matrix


@pytest.mark.parametrize("max_bins", [None, 8])
def test_large_integer_scores_are_cut_exactly(max_bins):
    options = {"score_type": "raw", "threshold": 2.0**60, "max_bins": max_bins}
    assert fm.Report([0, 1], y_score=[2**60 - 1, 2**60], **options).matrix.accuracy() == 1


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        ([0, 1], {}, "Pass y_pred, y_score or both"),
        ([0, 1], {"y_score": [0.9, 1.5]}, 'score_type="logit".* row 1'),
        ([0, 1], {"y_score": [0.1, 0.2], "score_type": "logits"}, "score_type"),
        ([0, 1], {"y_pred": [0, 1], "threshold": 0.2}, "threshold needs"),
        (["a", "b"], {"y_score": [0.1, 0.2]}, "pass pos_label"),
        (["a", "b"], {"y_score": [0.1, 0.2], "pos_label": "c"}, "not among"),
        (["a", "b"], {"y_score": np.eye(2)}, "labels"),
        ([0, 1, 2], {"y_score": [0.1, 0.2, 0.3]}, "column of scores per class"),
        (
            [0, 2],
            {"y_score": [0.1, 0.2], "labels": [0, 1]},
            "y_true has 2, .* not in labels .* row 1",
        ),
        ([0, 2], {"y_score": np.eye(2)}, "not in labels"),
        ([[0, 1], [1, 2]], {"y_pred": np.eye(2)}, "multilabel=False"),
        (np.eye(2), {"y_score": [[0, 1], [np.nan, 0]]}, "NaN.* row 1"),
    ],
)
def test_bad_input(y, options, message):
    with pytest.raises(ValueError, match=message):
        fm.Report(y, **options)


AWKWARD = {
    "empty": lambda: fm.Report(),
    "one row": lambda: fm.Report([1], y_score=[0.3]),
    "one class": lambda: fm.Report(["a"], ["a"]),
    "only negatives": lambda: fm.Report(["a"], y_score=[0.3], pos_label="b"),
    "no weight": lambda: fm.Report([0, 1], y_score=[0.3, 0.6], sample_weight=[0, 0]),
    "no weight, 3 classes": lambda: fm.Report([0], y_score=np.eye(3)[:1], sample_weight=[0]),
    "flag nothing": lambda: fm.Report([0, 1], y_score=[0.3, 0.6], threshold=np.inf),
    "raw multilabel": lambda: fm.Report(np.eye(2), y_score=np.eye(2), score_type="raw"),
    "multilabel predictions": lambda: fm.Report(np.eye(2), np.zeros((2, 2))),
    "an ignored label": lambda: fm.Report([[1, 9], [0, 9]], y_score=np.eye(2), ignore_label=9),
    "dates": lambda: fm.Report(*[np.array(["2020-01-01", "2021-01-01"], "M8[D]")] * 2),
    "many classes": lambda: fm.Report(np.arange(40), y_score=np.eye(40)),
}


@pytest.mark.parametrize("make", AWKWARD.values(), ids=AWKWARD)
def test_every_output_of_an_awkward_report(make):
    report = make()
    values = report.to_dict()
    assert json.loads(json.dumps(values, allow_nan=False)) == values
    assert not re.search(r"\bnan\b", str(report) + report._repr_html_())
    assert report.to_html().endswith("</html>\n")


def test_an_empty_report_has_an_empty_matrix():
    assert_array_equal(fm.Report(names=["a", "b"]).matrix, np.zeros((2, 2)))


def test_the_page_is_self_contained_and_names_stay_text(tmp_path):
    y, logits = class_rows(classes=3)
    names = ["<script>x</script>", '$a^$"', "спаниель\x1b"]
    report = fm.Report(y, y_score=logits, score_type="logit", names=names)
    page = report.to_html(tmp_path / "report.html", title="<i>")
    assert (tmp_path / "report.html").read_text(encoding="utf-8") == page
    assert re.findall(r'(?:src|href)="(.{14})', page) == ["data:image/png"] * 3
    assert not re.search("<script|<i>|\x1b", page + report._repr_html_())
    assert "\x1b" not in str(report) and report.to_dict()["names"] == names


def test_of_many_classes_the_worst_are_drawn_and_the_plot_says_so():
    y, logits = class_rows(2000, 12)
    logits[:, 11] *= -1
    report = fm.Report(y, y_score=logits, score_type="raw")
    ax = report.plot("roc", ax=Figure().add_subplot())
    assert ax.get_title() == "The 10 of 12 classes with the lowest ROC AUC"
    assert ax.get_legend().get_texts()[-2].get_text().startswith("11 (AUC 0.1")
    with pytest.raises(ValueError, match="kind must be"):
        report.plot("calibration")
