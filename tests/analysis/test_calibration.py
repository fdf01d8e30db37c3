"""calibration_curve and calibration_error."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.calibration import calibration_curve

import fastmetrics as fm
from support.tables import binary_rows, class_rows, softmax


@pytest.mark.parametrize("strategy", ["uniform", "quantile"])
@pytest.mark.parametrize("n_bins", [1, 5, 10, 16, 100])
@pytest.mark.parametrize(("rows", "decimals"), [(7, 9), (400, 1), (400, 2), (70_000, 9)])
def test_the_curve_matches_scikit_learn(rows, decimals, n_bins, strategy):
    y, s = binary_rows(rows, decimals=decimals)
    options = {"n_bins": n_bins, "strategy": strategy}
    assert_allclose(fm.calibration_curve(y, s, **options), calibration_curve(y, s, **options))


def test_the_error_by_brute_force():
    y, s = binary_rows(decimals=9)
    bins = [np.ceil(s * 15) == place for place in np.unique(np.ceil(s * 15))]
    gaps = [abs(y[rows].mean() - s[rows].mean()) for rows in bins]
    assert fm.calibration_error(y, s) == pytest.approx(np.average(gaps, weights=np.sum(bins, 1)))
    assert fm.calibration_error(y, s, norm="max") == pytest.approx(max(gaps))


def test_bins_are_closed_on_the_right_and_rounding_past_one_is_clipped():
    curve = fm.calibration_curve([0, 1, 1, 1], [0, 0.5, 1, 1.00001], n_bins=2)
    assert np.array(curve).tolist() == [[0.5, 1], [0.25, 1]]


def test_a_matrix_is_judged_by_its_top_class():
    y, logits = class_rows()
    s, words = softmax(logits), np.array(["d", "a", "c", "b"])
    expected = fm.calibration_error(s.argmax(axis=1) == y, s.max(axis=1))
    assert fm.calibration_error(y, s) == expected == fm.calibration_error(words[y], s, labels=words)


@pytest.mark.parametrize("strategy", ["uniform", "quantile"])
def test_whole_weights_equal_repeated_rows(strategy):
    y, s = binary_rows(decimals=9)
    for least in (0, 2):
        w = np.random.default_rng(0).integers(least, 5, len(y))
        found = fm.calibration_curve(y, s, strategy=strategy, sample_weight=w)
        assert_allclose(found, fm.calibration_curve(y.repeat(w), s.repeat(w), strategy=strategy))


def test_pos_label():
    assert fm.calibration_error(["a", "b"], [1, 0], pos_label="a") == 0
    assert fm.calibration_error([0, 0], [0.25, 0.25]) == 0.25


@pytest.mark.parametrize(
    ("y", "s", "options", "message"),
    [
        (["a", "b"], [0.1, 0.2], {}, "pass pos_label"),
        ([0, 1], [0.1, 1.5], {}, "y_prob has a probability outside .* row 1"),
        ([0, 1], [np.nan, 1], {}, "NaN"),
        ([0, 1, 2], [0, 0, 1], {}, "column of scores per class"),
        ([0, 1], np.eye(2), {"pos_label": 1}, "one probability per row"),
        ([0, 1], [0, 1], {"labels": [1, 0]}, "columns of a matrix"),
        ([0, 1], [0, 1], {"n_bins": 0}, "n_bins"),
        ([0, 1], [0, 1], {"n_bins": 10**12}, "n_bins"),
        ([0, 1], [0, 1], {"sample_weight": [0, 0]}, "0 in every row"),
        ([], [], {}, "empty"),
    ],
)
def test_bad_input(y, s, options, message):
    with pytest.raises(ValueError, match=message):
        fm.calibration_error(y, s, **options)
