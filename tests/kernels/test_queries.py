"""Ranking the rows of queries, through the functions that the per-query metrics call."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from _fastmetrics import constants
from fastmetrics._engine.queries import rank_rows, rank_segments
from fastmetrics._inputs.errors import RowError
from support import twins
from support.awkward import SCORES
from support.kernel_cases import sorting
from support.kernel_cases.harness import close

ROWS = st.tuples(st.sampled_from([0, 0, 1, 2.5]), st.sampled_from([-np.inf, -0.0, 0.0, 1.0]))


@settings(max_examples=100)
@given(st.lists(ROWS, min_size=1, max_size=6), st.none() | st.integers(1, 7))
def test_ties_give_the_mean_over_their_orders(kernels, rows, k):
    gains, scores = np.array(rows).T
    expected = twins.rank_by_brute_force(gains, scores, k)
    close(twins.rank_query(gains, scores, k), expected)
    close(np.ravel(rank_rows(gains[None], scores[None], k)), expected)
    close(np.ravel(rank_segments(gains, scores, [0, len(rows)], k)), expected)


@pytest.mark.parametrize("kind", SCORES)
def test_hard_scores(kind):
    few, leaf = constants.COUNTED_ROWS, constants.LEAF_ROWS
    for seed, rows in enumerate([few, few + 1, 200, 1000, 1000, 3 * leaf]):
        sorting.measure_queries(np.random.default_rng([seed, len(kind)]), rows, kind)


@pytest.mark.parametrize("k", [1, 10, 11, 12, 100, 30_000, None])
def test_one_long_query_in_any_order(kernels, k):
    rng = np.random.default_rng(0)
    gains, scores = rng.integers(4, size=100_000), rng.normal(size=100_000).round(3)
    found = rank_segments(gains, scores, [0, len(gains)], k)
    close(np.ravel(found), twins.rank_query(gains, scores, k))
    for order in scores.argsort(), scores.argsort()[::-1], gains.argsort():
        assert_array_equal(rank_segments(gains[order], scores[order], [0, len(gains)], k), found)


def test_a_perfect_ranking_is_exactly_ideal_and_a_sure_hit_exactly_one():
    gains = np.random.default_rng(0).integers(1, 5, size=(50, 300))
    for k in 7, None:
        ranked = rank_rows(gains, gains, k)
        assert_array_equal(ranked.dcg, ranked.ideal_dcg)
    assert (rank_rows(gains > 2, np.zeros(gains.shape), None).hit == 1).all()


@pytest.mark.parametrize("dtype", [np.int64, np.uint64, np.longdouble])
def test_wide_scores_are_compared_exactly(dtype):
    scores = np.array([[2**62, 2**62 + 1]], dtype)
    expected = 1 if scores[0, 0] < scores[0, 1] else 0.75  # some long doubles are float64
    assert rank_rows(np.array([[0, 1]]), scores, None).reciprocal_rank == expected


@pytest.mark.parametrize("dtype", ["f2", "f8", np.longdouble])
def test_bad_data_is_named(dtype):
    good = np.array([[0, 1], [-np.inf, 2], [1, 0]], dtype)
    truth = good > 0
    assert rank_rows(truth, good, 1).hit.tolist() == [1, 1, 1]
    for value, cause in (np.nan, "missing"), (np.inf, "infinite"), (-1, "negative"):
        bad = truth.astype(dtype)
        bad[2, 1] = value
        with pytest.raises(RowError, match=f"^y_true has .*{cause}.* at row 2"):
            rank_rows(bad, good, 1)
        if value != -1:
            bad[1, 0] = -np.inf
            with pytest.raises(RowError, match=f"^model has .*{cause}.* at row 5"):
                rank_segments(truth.ravel(), bad.ravel(), [0, 1, 6], 1, "model")
