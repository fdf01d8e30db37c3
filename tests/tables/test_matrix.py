"""ConfusionMatrix and examples."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import metrics as sk

import fastmetrics as fm
from support.tables import class_rows, multilabel_rows, weights_for

DIGITS = [[53892, 687], [1891, 3530]]
PER_CLASS = {
    "precision": sk.precision_score,
    "recall": sk.recall_score,
    "f1": sk.f1_score,
    "jaccard": sk.jaccard_score,
    "iou": sk.jaccard_score,
}


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("rows", "classes"), [(50, 2), (50, 30), (20_000, 5), (3000, 200)])
@pytest.mark.filterwarnings("ignore:y_pred contains classes", "ignore:The number of unique")
def test_matches_scikit_learn(rows, classes, weighted):
    y, logits = class_rows(rows, classes)
    p, w = logits.argmax(axis=1), weights_for(rows) + 0.1 if weighted else None
    cm = fm.ConfusionMatrix(y, p, sample_weight=w)
    assert cm.counts.dtype == (np.float64 if weighted else np.int64)
    assert_allclose(cm.counts, sk.confusion_matrix(y, p, sample_weight=w))
    for found, function in [
        (cm.accuracy(), sk.accuracy_score),
        (cm.error_rate(), sk.zero_one_loss),
        (cm.balanced_accuracy(), sk.balanced_accuracy_score),
        (cm.mcc(), sk.matthews_corrcoef),
        (cm.cohen_kappa(), sk.cohen_kappa_score),
    ]:
        assert found == pytest.approx(function(y, p, sample_weight=w))
    for average in ["macro", "micro", "weighted", *["binary"] * (classes == 2)]:
        options = {"average": average, "sample_weight": w, "zero_division": 0}
        for name, function in PER_CLASS.items():
            assert getattr(cm, name)(average=average) == pytest.approx(function(y, p, **options))
        expected = sk.fbeta_score(y, p, beta=2, **options)
        assert cm.fbeta(2, average=average) == pytest.approx(expected)


def test_named_cells_totals_and_the_metrics_that_scikit_learn_lacks():
    cm = fm.ConfusionMatrix.from_counts(DIGITS)
    assert (
        [cm.tn, cm.fp, cm.fn, cm.tp] == np.asarray(cm).ravel().tolist() == [*DIGITS[0], *DIGITS[1]]
    )
    assert type(cm.tp) is type(cm.total) is int
    assert (cm.row_totals.tolist(), cm.column_totals.tolist()) == ([54579, 5421], [55783, 4217])
    assert (cm.specificity(), cm.npv()) == (53892 / 54579, 53892 / 55783)
    assert (cm.fpr(), cm.fnr()) == (687 / 54579, 1891 / 5421)
    assert cm.youden_j() == pytest.approx(3530 / 5421 - 687 / 54579)
    assert_allclose(cm.normalized("true").sum(axis=1), 1)
    assert_allclose(cm.normalized("pred").sum(axis=0), 1)
    assert_allclose(cm.normalized("all"), np.array(DIGITS) / 60000)


def test_cells_are_per_class_beyond_two_classes():
    y, logits = class_rows()
    p = logits.argmax(axis=1)
    cm, expected = fm.ConfusionMatrix(y, p), sk.multilabel_confusion_matrix(y, p).reshape(-1, 4)
    assert_array_equal([cm.tn, cm.fp, cm.fn, cm.tp], expected.T)
    assert fm.ConfusionMatrix(y, p, pos_label=2).fp == expected[2, 1]
    with pytest.raises(ValueError, match="needs two classes"):
        cm.f1()


def test_the_positive_class_is_never_guessed():
    y, p = ["fraud", "ok", "ok"], ["fraud", "fraud", "ok"]
    for read in (lambda cm: cm.tp, lambda cm: cm.precision()):
        with pytest.raises(ValueError, match="pass pos_label"):
            read(fm.ConfusionMatrix(y, p))
        with pytest.raises(ValueError, match="not among the classes"):
            read(fm.ConfusionMatrix(y, p, pos_label="Fraud"))
    assert fm.ConfusionMatrix(y, p, pos_label="fraud").precision() == 0.5
    assert fm.ConfusionMatrix([1, -1, -1], [1, 1, -1]).precision() == 0.5
    assert fm.ConfusionMatrix([1, 0, 0], [1, 1, 0], labels=[1, 0]).precision() == 0.5
    negatives, positives = fm.ConfusionMatrix([0, 0], [0, 0]), fm.ConfusionMatrix([True], [True])
    assert (negatives.tn, negatives.tp, positives.tn, positives.tp) == (2, 0, 0, 1)


def test_undefined_values_and_averages():
    cm = fm.ConfusionMatrix([0] * 95 + [1] * 5, [0] * 100, labels=[0, 1, 2])
    assert_array_equal(cm.precision(average=None), [0.95, np.nan, np.nan])
    assert cm.precision(average="macro") == 0.475
    assert np.isnan(cm.normalized("pred")[:, 1]).all()


def test_labels_order_the_classes_and_refuse_others():
    cm = fm.ConfusionMatrix(["a", "b", "b"], ["a", "a", "b"], labels=["c", "b", "a"])
    assert cm.counts.tolist() == [[0, 0, 0], [0, 1, 1], [0, 0, 1]]
    assert fm.ConfusionMatrix(np.uint8([16]), np.uint8([16]), labels=range(17)).counts[16, 16] == 1
    with pytest.raises(ValueError, match=r"y_true has 2, which is not in labels .* at row 2"):
        fm.ConfusionMatrix([0, 1, 2], [0, 1, 0], labels=[0, 1])
    with pytest.raises(ValueError, match="y_pred has 2"):
        fm.ConfusionMatrix([0, 1], [0, 2], names=["no", "yes"])


def test_scores_predict_their_best_column():
    y, logits = class_rows(classes=3)
    expected, words = sk.confusion_matrix(y, logits.argmax(axis=1)), np.array(["z", "a", "m"])
    assert_array_equal(fm.ConfusionMatrix(y, y_score=logits), expected)
    assert_array_equal(fm.ConfusionMatrix(words[y], y_score=logits, labels=words), expected)
    assert_array_equal(fm.ConfusionMatrix(y, y_score=logits.T, class_axis=0), expected)
    assert fm.ConfusionMatrix([0], y_score=[[1, 1, -np.inf]]).counts.diagonal().tolist() == [
        1,
        0,
        0,
    ]


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    "code", [np.asarray, lambda x: x == 1, lambda x: 2 * x - 1, sparse.csr_array]
)
def test_multilabel(code, weighted):
    y, scores = multilabel_rows()
    p, w = (scores > 0.5).astype(int), weights_for(len(y)) if weighted else None
    y[:, 0] = p[:, 0] = 0
    cm = fm.ConfusionMatrix(code(y), code(p), sample_weight=w, multilabel=True)
    assert_allclose(cm.counts, sk.multilabel_confusion_matrix(y, p, sample_weight=w))
    assert cm.accuracy() == pytest.approx(sk.accuracy_score(y, p, sample_weight=w))
    assert cm.error_rate() == pytest.approx(1 - cm.accuracy())
    for average in ("macro", "micro", "weighted"):
        expected = sk.f1_score(y, p, average=average, sample_weight=w, zero_division=0)
        assert cm.f1(average=average) == pytest.approx(expected)
    assert list(cm.to_pandas()) == ["tn", "fp", "fn", "tp"] == str(cm).split()[1:5]


def test_an_unknown_indicator_is_ignored_only_on_request():
    y, p = [[1, -1], [0, 1]], [[1, 7], [1, 1]]
    with pytest.raises(ValueError, match=r"y_true has -1, which is no multilabel indicator"):
        fm.ConfusionMatrix(y, np.ones((2, 2)), multilabel=True)
    cm = fm.ConfusionMatrix(y, p, multilabel=True, ignore_label=-1)
    assert cm.counts.tolist() == [[[0, 1], [0, 1]], [[0, 0], [0, 1]]]
    assert cm.accuracy() == 0.5


def test_an_ignore_label_too_large_for_the_truths_dtype_matches_nothing():
    for dtype in (bool, np.uint8, np.float16):
        assert fm.ConfusionMatrix(np.ones(2, dtype), [0, 1], ignore_label=2**70).total == 2


def test_from_counts():
    assert fm.ConfusionMatrix.from_counts([[10**8, 1], [1, 3]]).mcc() == pytest.approx(
        0.75, abs=1e-7
    )
    assert fm.ConfusionMatrix.from_counts([[0.5, 1], [0, 2]]).tn == 0.5
    assert fm.ConfusionMatrix.from_counts(np.uint8([[200, 200], [0, 0]])).total == 400
    merged = fm.ConfusionMatrix.from_counts(np.asfortranarray(DIGITS)) + fm.ConfusionMatrix(
        [0], [1]
    )
    merged.update([0], [1])
    assert merged.fp == 689


@pytest.mark.parametrize(
    ("counts", "options", "message"),
    [
        ([1, 2], {}, "square"),
        ([[1, -1], [0, 0]], {}, "negative"),
        ([[1, np.nan], [0, 0]], {}, "NaN"),
        (DIGITS, {"labels": [1, 2, 3]}, "labels has 3 classes"),
        (DIGITS, {"names": ["a"]}, "names has 1"),
        (DIGITS, {"pos_label": 2}, "pos_label"),
    ],
)
def test_from_counts_refuses(counts, options, message):
    with pytest.raises(ValueError, match=message):
        fm.ConfusionMatrix.from_counts(counts, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "either y_pred or y_score"),
        ({"y_pred": [0]}, "shape"),
        ({"y_pred": [0.2, 0.7]}, "continuous"),
        ({"y_pred": ["a", "b"]}, "strings"),
        ({"y_pred": np.eye(2)}, "pass scores as y_score"),
        ({"y_score": [0.2, 0.7]}, "class axis"),
        ({"y_score": np.eye(2), "labels": [0, 1, 2]}, "2 columns"),
        ({"y_score": np.eye(2), "class_axis": 2}, "class_axis"),
        ({"y_pred": [0, 1], "labels": [0, 1, 1]}, "more than once"),
        ({"y_pred": [0, 1], "names": "ab"}, "names"),
        ({"y_pred": [0, 1], "ignore_label": "pad"}, "cannot occur"),
        ({"y_pred": [0, 1], "sample_weight": [1, -1]}, "negative value .* row 1"),
        ({"y_pred": [0, 1], "labels": range(40_000)}, "at most 32,768"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(ValueError, match=message):
        fm.ConfusionMatrix([0, 1], **options)


def test_names_and_pandas():
    cm = fm.ConfusionMatrix([3, 3, 7], [3, 7, 7], names={7: "seven", 9: "nine"})
    frame = cm.to_pandas()
    assert cm.names == list(frame.index) == list(frame.columns) == ["3", "seven"]
    assert (frame.index.name, frame.columns.name) == ("true", "predicted")
    assert cm.to_pandas(normalize="true").loc["3", "seven"] == 0.5
    assert fm.ConfusionMatrix([0], [1], names=pd.Series(["a", "b"], [5, 4])).names == ["a", "b"]


def test_a_large_matrix_shows_its_worst_confusions():
    counts = 50 * np.eye(1000, dtype=int)
    counts[7, 900], counts[900, 7], counts[3, 4] = 9, 30, 1
    cm = fm.ConfusionMatrix.from_counts(counts, labels=[f"c{i}" for i in range(1000)])
    assert cm.most_confused(2) == [("c900", "c7", 30), ("c7", "c900", 9)]
    assert len(cm.most_confused(10)) == 3
    assert str(cm).splitlines()[2].split()[:3] == ["c900", "c7", "30"]
    assert len(cm._repr_html_()) < 10_000


def test_hostile_names_stay_text():
    names = ["<script>x</script>", "$a^$", "a\nb\x1b[0m"]
    cm = fm.ConfusionMatrix([0, 1, 2], [0, 2, 1], names=names)
    assert "<script>" not in cm._repr_html_() and "&lt;script&gt;" in cm._repr_html_()
    assert "\x1b" not in str(cm) and len(str(cm).splitlines()) == 8
    ax = cm.plot(ax=Figure().add_subplot())
    ax.figure.draw_without_rendering()
    assert ax.get_yticklabels()[1].get_text() == "$a^$"


@pytest.mark.parametrize("multilabel", [False, True])
def test_empty(multilabel):
    cm = fm.ConfusionMatrix([], [], multilabel=multilabel)
    assert cm.total == cm.counts.size == len(cm.to_pandas()) == 0
    assert np.isnan([cm.accuracy(), cm.f1(average="macro"), cm.recall(average="micro")]).all()
    assert str(cm) and cm._repr_html_()
    if not multilabel:
        assert (cm.tp, cm.most_confused(), cm.normalized().shape) == (0, [], (0, 0))
        assert np.isnan([cm.f1(), cm.balanced_accuracy(), cm.cohen_kappa()]).all()


@pytest.mark.parametrize("classes", [3, 40])
def test_examples(classes):
    y, logits = class_rows(2000, classes)
    y, p = y.astype(str), logits.argmax(axis=1).astype(str)
    found = fm.examples(pd.Series(y, index=np.arange(2000)[::-1]), p, per_cell=4)
    assert list(found) == sorted(set(zip(y.tolist(), p.tolist(), strict=True)))
    for (true, predicted), rows in found.items():
        assert_array_equal(rows, np.flatnonzero((y == true) & (p == predicted))[:4])


@pytest.mark.parametrize(("label", "pos_label"), [(1, "1"), ("1", 1)])
def test_pos_label_of_the_wrong_type_is_refused_even_beside_one_class(label, pos_label):
    with pytest.raises(ValueError, match="not among the classes"):
        fm.ConfusionMatrix([label], [label], pos_label=pos_label).recall()
