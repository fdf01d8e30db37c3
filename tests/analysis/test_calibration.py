"""calibration_curve and calibration_error."""

from itertools import product
from math import gcd

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.calibration import calibration_curve

import fastmetrics as fm
from fastmetrics._engine.binning import edges_of_table, equal_mass_edges
from fastmetrics._engine.sorting import tabulate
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


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
def test_quantile_bins_match_scikit_learn_unless_an_edge_falls_on_a_row(dtype):
    for rows, n_bins in product([*range(2, 40), 40_002], range(2, 16)):
        y, s = binary_rows(rows, decimals=rows % 4 + 1)
        data, options = (y, s.astype(dtype)), {"n_bins": n_bins, "strategy": "quantile"}
        if gcd(rows - 1, n_bins) == 1:
            expected = calibration_curve(*data, **options)
            assert_allclose(fm.calibration_curve(*data, **options), expected)


def test_a_row_on_a_quantile_is_in_the_lower_bin():
    for n_bins in range(2, 40):
        s = np.linspace(0, 1, 3 * n_bins + 1)
        assert_array_equal(equal_mass_edges(s, None, n_bins), s[3:-1:3])


@pytest.mark.parametrize(("rows", "decimals"), [(1, 9), (31, 9), (211, 1), (211, 2), (42_001, 9)])
def test_edges_agree_for_rows_tables_repeats_and_any_scale(rows, decimals):
    rng = np.random.default_rng(0)
    y, s = rng.random(rows) < 0.3, rng.random(rows).round(decimals)
    counts, fractions = np.append(1, rng.integers(4, size=rows - 1)), rng.random(rows)
    for n_bins in 1, 2, 3, 7, 10, 30:
        plain = equal_mass_edges(s, None, n_bins)
        assert_array_equal(edges_of_table(tabulate(y, s, None), n_bins, False), plain)
        repeated = equal_mass_edges(s.repeat(counts), None, n_bins)
        uneven = equal_mass_edges(s, fractions, n_bins)
        for weights, expected in (np.ones(rows), plain), (counts, repeated), (fractions, uneven):
            for scaled in (weights * scale for scale in (1, 0.13, np.pi, 1e-290, 1e290)):
                assert_array_equal(equal_mass_edges(s, scaled, n_bins), expected)
                assert_array_equal(edges_of_table(tabulate(y, s, scaled), n_bins, True), expected)


def test_uneven_weights_share_their_mass_out_evenly():
    s, weights = np.random.default_rng(0).random((2, 1000))
    expected = np.quantile(s, np.arange(1, 7) / 7, weights=weights, method="inverted_cdf")
    assert_array_equal(equal_mass_edges(s, weights, 7), expected)
