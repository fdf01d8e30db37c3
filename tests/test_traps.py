"""Small inputs that metric libraries get wrong, each with its right value."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal

import fastmetrics as fm
from support.calls import assert_same

approx = pytest.approx
BIG = 2**53


def test_the_greater_of_two_multilabel_values_is_positive():
    a, b = np.array([[-1, 1], [1, -1]]), np.array([[1, -1], [-1, 1]])
    assert fm.f1_score(a, b, average="micro") == 0
    assert fm.f1_score(scipy.sparse.csr_array(a), scipy.sparse.csr_array(b), average="micro") == 0
    assert fm.average_precision_score(a, a, average="micro") == 1


def test_stored_zeros_are_negative():
    sparse = scipy.sparse.csr_array([[1, 1], [0, 1]])
    sparse[0, 1] = 0
    assert fm.f1_score(sparse, sparse, average="micro") == 1
    assert sparse.nnz == 3


@pytest.mark.parametrize("classes", [(-1, 1), (3, 7), ("a", "b")])
@pytest.mark.parametrize("metric", [fm.accuracy_score, lambda y, p: (y == p).mean()])
def test_a_sweep_predicts_the_classes_of_the_truth(classes, metric):
    assert fm.metric_at_thresholds(classes * 2, [0.1, 0.9, 0.2, 0.8], metric)[0].max() == 1


def test_integers_do_not_pass_through_float64():
    ids = pd.array([BIG, BIG + 1], "Int64")
    assert fm.accuracy_score(ids, ids[::-1]) == 0
    assert fm.roc_auc_score([0, 1], ids) == 1
    assert fm.top_k_accuracy_score([0, 1, 2], BIG + np.eye(3, dtype=int), k=1) == 1
    assert fm.auc([BIG, BIG + 1], [1, 1]) == fm.auc([-BIG, -BIG - 1], [1, 1]) == 1
    assert fm.confusion_matrix([0, 1], [0, 1], sample_weight=[BIG + 1, 1])[0, 0] == BIG + 1


def test_arithmetic_is_not_in_a_narrow_dtype():
    weights = np.uint8([100] * 3)
    assert fm.accuracy_score([0, 1, 1], [0, 1, 1], sample_weight=weights, normalize=False) == 300
    assert fm.auc(np.uint8([2, 1, 0]), [1, 1, 1]) == 2
    assert fm.confusion_matrix(np.uint8([16]), np.uint8([16]), labels=range(17))[16, 16] == 1


@pytest.mark.parametrize("weights", [np.float32([2**25, 1]), [1e30, 1]])
def test_no_cell_is_lost_in_a_subtraction(weights):
    for y in ([1, 0], np.array([[0, 1], [1, 0]]), scipy.sparse.csr_array([[0, 1], [1, 0]])):
        assert fm.multilabel_confusion_matrix(y, y, sample_weight=weights)[1, 0, 0] == 1
    assert fm.confusion_matrix_at_thresholds([0, 0], [2, 1], sample_weight=weights)[0][0] == 1


@pytest.mark.parametrize("weight", [5e-324, 1e-90, 1e290])
def test_products_stay_in_range(weight):
    y, options = [1, 1, 0, 0], {"sample_weight": [weight] * 4}
    assert fm.matthews_corrcoef(y, [1, 1, 0, 1], **options) == approx(3**-0.5)
    assert fm.cohen_kappa_score(y, [1, 1, 0, 1], **options) == approx(0.5)
    assert fm.roc_auc_score(y, [1, 1, 0, 1], **options) == approx(0.75)
    assert fm.average_precision_score(y, [1, 1, 0, 1], **options) == approx(2 / 3)


def test_large_counts():
    weights = [10**8, 1, 1, 3]
    assert round(fm.matthews_corrcoef([0, 0, 1, 1], [0, 1, 0, 1], sample_weight=weights), 7) == 0.75


@pytest.mark.parametrize(
    "labels",
    [
        ["a", "b", np.nan],
        ["a", "b", None],
        pd.array([0, 1, pd.NA]),
        pa.array([0, 1, None]),
        np.ma.array([0, 1, 1], mask=[0, 0, 1]),
    ],
)
def test_missing_values_are_no_class(labels):
    with pytest.raises(ValueError, match=r"y_true has a missing value.* at row 2"):
        fm.accuracy_score(labels, labels)


def test_ambiguous_calls_raise():
    with pytest.raises(ValueError, match=r"sample_weight has a negative value .* at row 1"):
        fm.roc_auc_score([0, 1, 0, 1], [0.1, 0.2, 0.3, 0.4], sample_weight=[1, -0.5, 1, 1])
    with pytest.raises(ValueError, match="labels lists 1 more than once"):
        fm.f1_score([0, 1], [0, 1], labels=[0, 1, 1], average="macro")
    with pytest.raises(ValueError, match="ambiguous"):
        fm.log_loss(["b", "a"], [[0.9, 0.1], [0.1, 0.9]], labels=["b", "a"])
    with pytest.raises(ValueError, match="target_names"):
        fm.classification_report(["accuracy", "x"], ["accuracy", "x"], output_dict=True)
    with pytest.raises(ValueError, match="pos_label=1 is not among"):
        fm.average_precision_score(["a", "a"], [0.1, 0.2])


def test_ordinary_input_is_accepted():
    y, p = np.array([0, 1, 1]), np.array([0, 1, 0])
    for dtype in (object, np.dtypes.StringDType()):
        assert_same(
            fm.confusion_matrix(y.astype(dtype), p.astype(dtype)), fm.confusion_matrix(y, p)
        )


def test_tensors_from_a_training_step_are_accepted():
    torch = pytest.importorskip("torch")
    scores = torch.tensor([0.25, 0.5, 0.125], dtype=torch.bfloat16, requires_grad=True)
    assert fm.roc_auc_score(torch.tensor([0, 1, 1]), scores) == 0.5


def test_ties_and_near_ties(kernels):
    assert fm.roc_auc_score([0, 1, 0, 0], [3.0] * 4) == 0.5
    assert fm.average_precision_score([0, 1, 0, 0], [3.0] * 4) == 0.25
    assert fm.roc_auc_score([0, 1], [0.0, -0.0]) == 0.5
    assert fm.roc_auc_score([0, 1, 0], [0, 1e-300, 0]) == 1
    for start in (-1.0, 0.0, 1.0):
        scores = start + np.arange(-500, 500) * np.spacing(start)
        is_positive = scores.argsort().argsort() % 2
        assert fm.roc_auc_score(is_positive, scores) == 501 / 1000


def test_a_nan_in_the_last_row_of_the_last_thread(kernels):
    scores = np.random.default_rng(0).random(300_001)
    scores[-1] = np.nan
    for function in (fm.roc_auc_score, fm.roc_curve, fm.log_loss):
        with pytest.raises(ValueError, match=r"missing value .* at row 300000"):
            function(scores > 0.5, scores)


def test_minus_one_is_a_negative():
    scores = [0.1, 0.4, 0.35, 0.8]
    assert fm.average_precision_score([-1, -1, 1, 1], scores) == approx(5 / 6)


def test_labels_drop_no_row_from_a_per_class_metric():
    assert fm.precision_score([0, 1, 2], [0, 1, 0], labels=[0, 1], average=None)[0] == 0.5


def test_a_fold_of_one_class():
    assert (
        fm.hinge_loss([1, 1], [2.0, 3.0]) == fm.hinge_loss([1, 1], [2.0, 3.0], labels=[0, 1]) == 0
    )
    weights = np.random.default_rng(1).random(999)
    for y, proba in ([0] * 999, [0.1] * 999), ([[1, 0]] * 999, [[0.9, 0.1]] * 999):
        for function in (fm.d2_log_loss_score, fm.d2_brier_score):
            with pytest.warns(fm.UndefinedMetricWarning):
                assert function(y, proba, sample_weight=weights, labels=[0, 1]) == -np.inf
    with pytest.warns(fm.UndefinedMetricWarning):
        assert np.isnan(fm.roc_auc_score([1, 1], [0.1, 0.2]))
    with pytest.warns(fm.UndefinedMetricWarning):
        assert np.isnan(fm.roc_curve(["a", "b"], [0.1, 0.2], pos_label="c")[1]).all()


@pytest.mark.parametrize("function", [fm.log_loss, fm.brier_score_loss, fm.d2_log_loss_score])
@pytest.mark.parametrize(
    ("dtype", "slack", "too_much"), [("f8", 1e-4, 2e-4), ("f4", 1e-4, 2e-4), ("f2", 2**-10, 2**-9)]
)
def test_probabilities_that_are_slightly_off_are_clipped(function, dtype, slack, too_much):
    def proba(off, columns):
        matrix = np.array([[-off, 1 + off], [1 + off, -off], [0.5, 0.5], [1 + off, -off]], dtype)
        return matrix[:, columns]

    for columns in (1, slice(None)):
        assert function([1, 0, 1, 1], proba(slack, columns)) == function(
            [1, 0, 1, 1], proba(0, columns)
        )
        with pytest.raises(ValueError, match=r"y_proba has a probability outside 0 to 1 .* row 0"):
            function([1, 0, 1, 1], proba(too_much, columns))


def test_only_a_dense_matrix_has_a_limit_on_classes():
    ids = np.arange(32_769)
    for data, options in [(ids, {}), (ids.astype(str), {}), (ids[:3], {"labels": ids})]:
        with pytest.raises(ValueError, match=r"32,769 classes.* ids or scores"):
            fm.confusion_matrix(data, data, **options)
    assert_array_equal(fm.confusion_matrix(ids, ids, labels=[7, 3]), np.eye(2))
