"""Every kernel against its twin and scikit-learn, with the same bits on every path."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_array_equal
from sklearn import metrics

import fastmetrics as fm
from _fastmetrics import constants
from _fastmetrics.factorize import Coder
from _fastmetrics.recode import recode
from support import twins
from support.awkward import FLOATS, INTEGERS, LAYOUTS, SCORES, laid_out
from support.kernel_cases import CASES, counting, sorting
from support.kernel_cases.harness import SWITCHES, close, run

every_case = pytest.mark.parametrize("case", CASES)


@every_case
@given(seed=st.integers(0), rows=st.integers(1, 70) | st.integers(1, 1100))
def test_short_columns(case, seed, rows):
    case(np.random.default_rng(seed), rows)


@every_case
def test_both_sides_of_every_switch(case):
    for switch in SWITCHES:
        for rows in (switch - 1, switch, switch + 1):
            case(np.random.default_rng(rows), rows)


@pytest.mark.parametrize("case", [counting.count_pairs, counting.mask_greater_label])
def test_labels_guessed_from_a_sample(case):
    for seed in range(100):
        case(np.random.default_rng(seed), constants.GUESS_FROM_ROWS + seed)


@pytest.mark.parametrize("kind", SCORES)
def test_sort_of_hard_scores(kind):
    crowded, threaded = constants.EXCHANGE_ROUNDS + 1, constants.RELEASE_GIL_ROWS
    for seed, rows in enumerate([crowded, 1000, 1000, threaded, threaded + 1, 20_000, 80_000]):
        sorting.sort(np.random.default_rng([seed, len(kind)]), rows, kind)
        sorting.tabulate_runs(np.random.default_rng([seed, len(kind)]), rows, kind)


@pytest.mark.parametrize("kind", SCORES)
def test_a_search_at_the_positives_finds_what_the_whole_table_would(kind):
    rng = np.random.default_rng(len(kind))
    y, scores = rng.random(40_000) < rng.choice([0.001, 0.1, 0.7]), SCORES[kind](rng, 40_000)
    curve = fm.ThresholdCurve(y, scores)
    for options in (
        {},
        {"metric": "mcc"},
        {"metric": "accuracy", "min_recall": 0.3},
        {"metric": "recall", "max_fpr": 0.01},
        {"cost": {"fp": 1, "fn": 9}},
    ):
        found, expected = fm.best_threshold(y, scores, **options), curve.best_threshold(**options)
        assert (found.threshold, found.value) == (expected.threshold, expected.value)
        assert_array_equal(found.matrix.counts, expected.matrix.counts)


@pytest.mark.parametrize("drops", [False, True])
def test_weighted_curves_are_the_same_where_their_keys_are_freed(drops):
    rng, rows = np.random.default_rng(0), constants.FREED_KEYS_ROWS
    y, w = rng.random(rows) < 0.1, rng.integers(3, size=rows)
    scores = (y + rng.random(rows, "f4") * 2).clip(0.3, None)  # with ties, and ends of one class
    # Whole weights stand for so many rows, which take the other way.
    repeated = y.repeat(w), scores.repeat(w)
    for curve in (fm.roc_curve, fm.precision_recall_curve, fm.det_curve):
        found = curve(y, scores, sample_weight=w, drop_intermediate=drops)
        for column, expected in zip(found, curve(*repeated, drop_intermediate=drops), strict=True):
            assert_array_equal(column, expected, strict=True)
    found = fm.confusion_matrix_at_thresholds(y, scores, sample_weight=w)
    assert_array_equal(found, fm.confusion_matrix_at_thresholds(*repeated))


@pytest.mark.parametrize("shift", [-2, 0, 0.5, 0.99, 2])
@pytest.mark.parametrize("drops", [False, True])
def test_a_long_det_curve_ends_where_that_of_scikit_learn_does(shift, drops):
    rng = np.random.default_rng(0)
    y = rng.random(60_000) < 0.3
    scores = rng.random(len(y)) + shift * y
    for w in (None, rng.integers(3, size=len(y))):
        options = {"sample_weight": w, "drop_intermediate": drops}
        close(fm.det_curve(y, scores, **options), metrics.det_curve(y, scores, **options))


@pytest.mark.parametrize("drops", [False, True])
def test_a_det_curve_whose_rates_underflow_keeps_a_point(drops):
    found = fm.det_curve([1, 0, 1, 0], [3, 2, 1, 0], None, [3, 5e-324, 5e-324, 3], drops)
    assert_array_equal(found, [[0], [0], [3]])


@pytest.mark.parametrize("dtype", ["i4", "u4", ">i4"])
def test_integer_thresholds_keep_their_extremes(dtype):
    limits = np.iinfo(dtype)
    scores = np.array([limits.min, 5, limits.max - 1, limits.max], dtype)
    thresholds = fm.precision_recall_curve([1, 0, 1, 0], scores)[2]
    assert_array_equal(thresholds, scores.astype(dtype.lstrip(">")), strict=True)


@pytest.mark.parametrize("weights", ["none", "whole", "balanced", "random"])
def test_a_long_roc_curve_has_the_corners_of_scikit_learn(weights):
    rng = np.random.default_rng(0)
    y, scores, w = rng.random(100_000) < 0.1, rng.random(100_000), rng.random(100_000)
    w = {"whole": w // 0.5, "balanced": 0.5 / np.where(y, y.mean(), 1 - y.mean()), "random": w}
    expected = metrics.roc_curve(y, scores, sample_weight=w.get(weights))
    curve = fm.ThresholdCurve(y, scores, sample_weight=w.get(weights))
    close(fm.roc_curve(y, scores, sample_weight=w.get(weights)), expected)
    close(curve.roc(drop_intermediate=True), expected)


@pytest.mark.parametrize("share", [0.01, 0.1, 0.5, 0.9])
def test_summary_of_a_good_model_whose_buckets_differ_in_their_larger_class(share):
    rng = np.random.default_rng(0)
    y = rng.random(200_000) < share
    scores = rng.normal(size=len(y)) + 3 * y
    for w in (None, rng.random(len(y))):
        expected = twins.summarize_scores(y, scores, w, 1.0)
        close(run("summarize_scores", y, scores, w, 1.0, True), expected)
        close(run("summarize_scores", y, scores, w, 1.0, False)[0], expected[0])


def test_sort_with_many_buckets():
    rng = np.random.default_rng(0)
    positives = (constants.MANY_BUCKETS + 50) * constants.RANKED_BUCKET_ROWS // 10
    scores = rng.permutation(10 * positives)
    is_positive = scores % 10 == 0
    pairs_won = (scores[is_positive] // 10 * 9).sum()
    area = run("summarize_scores", is_positive, scores / 7, None, 1.0, False)[0]
    assert area == pairs_won / (positives * 9 * positives)
    assert_array_equal(fm.ThresholdCurve(is_positive, scores).thresholds, np.sort(scores)[::-1])


@pytest.mark.parametrize("crowd", [constants.WALKED_KEYS, constants.WALKED_KEYS + 1, 100])
@pytest.mark.parametrize("step", [0, 1])
def test_ranks_among_positives_that_share_a_cell(crowd, step):
    spread, crowded = np.arange(200) << 40, (1 << 39) + step * np.arange(crowd)
    scores = np.concatenate([spread, crowded, spread + 1, crowded, crowded - 1, crowded + 1])
    y = np.arange(len(scores)) < 200 + crowd
    twins.check_runs(y, scores, *run("tabulate_runs", y, scores, constants.PLACED_RUNS, False))
    for side in (y, ~y):
        area = run("summarize_scores", side, scores, None, 1.0, False)[0]
        close(area, twins.summarize_scores(side, scores, None, 1.0)[0])


def test_a_bucket_with_more_positives_than_cells_can_count():
    rng = np.random.default_rng(1)
    scores, y = SCORES["unsampled"](rng, 150_000), rng.random(150_000) < 0.5
    scores = np.where(scores < 100, rng.random(150_000), scores)
    twins.check_runs(y, scores, *run("tabulate_runs", y, scores, constants.PLACED_RUNS, False))
    expected = twins.summarize_scores(y, scores, None, 1.0)
    close(run("summarize_scores", y, scores, None, 1.0, True), expected)
    close(run("summarize_scores", y, scores, None, 1.0, False)[0], expected[0])


def test_more_rows_than_the_most_pieces_need():
    rows = (constants.MAX_PIECES + 1) * 2 * constants.PIECE_ROWS
    y = np.resize(np.uint8([0, 1, 1, 1]), rows)
    assert run("mask_greater_label", y)[0].sum() == 0.75 * rows
    assert run("sum_losses", y, y, None, constants.BRIER, 0, 0, 1, 0, None)[:2] == (0, rows)
    codes, coder = np.empty(rows, np.int32), Coder()
    assert coder.add_fixed(y, codes) == rows
    assert_array_equal(recode(codes, np.frombuffer(coder.joined(), np.uint8)), y)


@pytest.mark.parametrize("dtype", ["?", *INTEGERS, *FLOATS])
def test_every_dtype_in_every_layout(dtype):
    rng = np.random.default_rng(0)
    a, b, w = rng.integers(2 if dtype == "?" else 100, size=(3, 600))
    for layout in LAYOUTS:
        odd = [laid_out(column.astype(dtype), layout) for column in (a, b, w)]
        close(run("count_pairs", *odd, True, 100)[1], twins.count_pairs(a, b, w, True)[1])
        found = run("summarize_scores", a % 2 == 0, *odd[1:], 1.0, True)
        close(found, twins.summarize_scores(a % 2 == 0, b, w, 1.0))


def test_every_float16_keeps_its_value():
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    finite = halves[np.isfinite(halves)]
    thresholds = sorting.tabulate(np.ones(len(finite), bool), finite)[0]
    assert_array_equal(thresholds, np.unique(finite)[::-1])


@given(st.data(), st.sampled_from(["f2", "f4", "f8", "i1", "i8", "u8"]), st.integers(2, 60))
def test_ranking_of_any_values(kernels, data, dtype, rows):
    finite = {"allow_nan": False, "allow_infinity": False}
    scores = data.draw(arrays(dtype, rows, elements=finite))
    y = np.append([False, True], data.draw(arrays(bool, rows - 2)))
    w = data.draw(st.none() | arrays(float, rows, elements=st.floats(0.01, 100)))
    ranks = np.unique(scores, return_inverse=True)[1]  # scikit-learn subtracts scores
    for name in ("roc_auc_score", "average_precision_score"):
        expected = getattr(metrics, name)(y, ranks, sample_weight=w)
        close(getattr(fm, name)(y, scores, sample_weight=w), expected, 1)


@given(st.data(), st.sampled_from(INTEGERS), st.integers(1, 60))
@pytest.mark.filterwarnings("ignore::UserWarning")
def test_counting_of_any_labels(kernels, data, dtype, rows):
    pair = data.draw(arrays(dtype, (2, rows)))
    codes = np.unique(pair, return_inverse=True)[1].reshape(2, rows)
    for name in ("confusion_matrix", "multilabel_confusion_matrix"):
        assert_array_equal(getattr(fm, name)(*pair), getattr(metrics, name)(*codes))


@given(arrays(float, 8, elements=st.floats(0, 1)))
def test_log_loss_of_any_probability(kernels, p):
    y = np.arange(8) % 2
    close(fm.log_loss(y, p), metrics.log_loss(y, p), 1e-4)


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("count_pairs", (np.zeros(3), np.zeros(4), None, True, 0)),
        ("count_pairs", (np.zeros(3), np.zeros(3, object), None, True, 0)),
        ("summarize_scores", (np.zeros(3), np.zeros(3), None, 1, True)),
        ("summarize_scores", (np.zeros(6, bool)[::2], np.zeros(3), None, 1, True)),
        ("summarize_segments", (np.zeros(3, bool), np.zeros(3), None, np.array([0, 4]), 1)),
        ("measure_queries", (np.zeros(3), np.zeros(3), np.array([0, 4]), 0, 1, True)),
        ("measure_queries", (np.zeros(3), np.zeros(3), np.zeros(0, np.int64), 0, 1, True)),
        ("measure_queries", (np.zeros((2, 3)), np.zeros((2, 4)), None, 0, 1, True)),
        ("summarize_table", (np.zeros(3), np.zeros(2), 1)),
        ("add_pairs", (np.zeros((2, 3)), np.zeros(3), np.zeros(3), None)),
        ("scan_rows", (np.zeros(3),)),
    ],
)
def test_kernels_refuse_arrays_that_they_would_misread(kernels, name, arguments):
    with pytest.raises(TypeError, match="A kernel got"):
        getattr(kernels, name)(*arguments)
