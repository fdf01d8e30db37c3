"""Results that must not depend on the scale of the weights, or on how their sums round."""

import numpy as np
import pytest

import fastmetrics as fm

SCALES = pytest.mark.parametrize("weight", [1, 0.1, 0.3, 1 / 7, 100])


@SCALES
def test_a_point_on_the_limit_meets_it(weight):
    y, weights = [1, 1, 1, 0, 1, 0], [weight] * 6
    scores = [6, 5, 4, 3, 2, 1]
    assert (
        fm.best_threshold(y, scores, "recall", min_precision=0.8, sample_weight=weights).value == 1
    )
    point = fm.best_threshold(
        [1, 0] * 5, np.arange(10)[::-1], "recall", max_flagged=0.3, sample_weight=[weight] * 10
    )
    assert point.value == pytest.approx(0.4)


@SCALES
@pytest.mark.parametrize("metric", ["youden_j", "balanced_accuracy"])
def test_the_highest_of_equal_thresholds_wins(weight, metric):
    point = fm.best_threshold([1, 0] * 3, [6, 5, 4, 3, 2, 1], metric, sample_weight=[weight] * 6)
    assert point.threshold == 6


@SCALES
def test_equal_mass_bins(weight):
    options = {"strategy": "quantile", "n_bins": 3, "sample_weight": [weight] * 10}
    assert fm.calibration_error([0, 1] * 5, np.arange(10) / 10, **options) == pytest.approx(0.23)


def test_fractions_are_remembered_though_their_sums_are_whole():
    y, weights = [0] * 4 + [1] * 4, {"sample_weight": [0.5] * 8, "weight_type": "count"}
    curve, report = (
        fm.ThresholdCurve(y, y, **weights),
        fm.Report(y, y, y, **weights),
    )
    matrix = fm.ConfusionMatrix(y, y, **weights)
    derived = (
        curve.at(1),
        report.matrix,
        fm.ConfusionMatrix() + matrix,
        fm.from_bytes(matrix.to_bytes()),
    )
    for table in (matrix, report, *derived):
        with pytest.raises(ValueError, match="numbers of rows"):
            fm.interval(table, "recall")
    with pytest.raises(ValueError, match="numbers of rows"):
        report.to_dict(level=0.95)
    with pytest.raises(ValueError, match="fractions"):
        report.curve().best_threshold(min_recall=0.1, confidence=0.9)
    matrix.reset()
    matrix.update(y, y)
    assert fm.interval(matrix, "recall").value == 1


def test_small_weights_survive_beside_a_huge_one():
    groups = fm.by_group(
        [1, 0, 2], [1, 0, 0], groups=[0] * 3, sample_weight=[1e16, 1, 1], metrics="mcc"
    )
    assert groups["mcc"][0] == pytest.approx(0.75)
    assert fm.d2_brier_score([0, 1], [0.1, 0.9], sample_weight=[1e17, 1]) == pytest.approx(-1e15)
    fpr, fnr, _ = fm.det_curve([1, 0, 1, 0], [0.9, 0.5, 0.4, 0.1], sample_weight=[1e17, 1, 1, 1])
    assert (fpr.tolist(), fnr.tolist()) == ([0.5, 0.5, 0], [0, 1e-17, 1e-17])


def test_large_integers_neither_wrap_nor_merge():
    huge = fm.ConfusionMatrix.from_counts([[2**62, 0], [0, 1]])
    assert (huge + huge).counts[0, 0] == 2.0**63
    assert fm.roc_auc_score([0, 1], [2**63, 2**63 + 1]) == 1
    labels = np.float32([0, 2**24])
    assert fm.ConfusionMatrix(labels, labels, ignore_label=2**24 + 1).total == 2


def test_masked_logits_rank_in_groups_too():
    logits = [[0, -np.inf], [0, 1]]
    assert fm.by_group([0, 1], y_score=logits, score_type="logit", groups=[0, 0])["roc_auc"] == [1]
