"""best_threshold against trying every threshold."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastmetrics as fm
from support.metrics import METRICS, OF_COUNTS
from support.tables import SCORE_DTYPES, as_dtype, binary_rows, cells

NAMES = OF_COUNTS
CONSTRAINTS = [
    {},
    {"min_precision": 0.6},
    {"min_recall": 0.75},
    {"max_fpr": 0.25},
    {"max_flagged": 4},
    {"max_flagged": 0.5},
    {"min_recall": 0.3, "min_precision": 0.4, "max_fpr": 0.7},
]


def small_cases(count):
    """Few rows, with ties and sometimes one class. Weights are eighths, so sums are exact."""
    rng = np.random.default_rng(0)
    for case in range(count):
        rows = rng.integers(1, 25)
        y = rng.random(rows) < rng.choice([0, 0.2, 0.5, 0.5, 0.8, 1])
        w = rng.integers(0, 20, rows) / 8 + np.eye(rows)[0] if case % 3 == 0 else None
        yield y, rng.integers(rng.choice([3, 12, 100]), size=rows) + rng.integers(-4, 5) * y, w


def candidates(s, w):
    return [np.inf, *sorted(set((s if w is None else s[w > 0]).tolist()), reverse=True)]


def meets(cm, min_precision=None, min_recall=None, max_fpr=None, max_flagged=np.inf):
    flagged = cm.tp + cm.fp
    return (
        (min_precision is None or cm.precision() >= min_precision)
        and (min_recall is None or cm.recall() >= min_recall)
        and (max_fpr is None or cm.fpr() <= max_fpr)
        and (flagged / cm.total if max_flagged < 1 else flagged) <= max_flagged
    )


@pytest.fixture(scope="module")
def problems():
    """Each curve, with the matrix at every threshold that each set of constraints allows."""
    found = []
    for y, s, w in small_cases(60):
        matrices = {
            t: fm.ConfusionMatrix.from_counts(cells(y, s >= t, w)) for t in candidates(s, w)
        }
        for constraints in CONSTRAINTS:
            allowed = [t for t, cm in matrices.items() if meets(cm, **constraints)]
            found.append((fm.ThresholdCurve(y, s, sample_weight=w), matrices, constraints, allowed))
    return found


def check_best(problems, value_of, sign, *metric, **options):
    values_of = {}
    for curve, matrices, constraints, allowed in problems:
        if not curve.prevalence and "cost" not in options:
            with pytest.raises(ValueError, match="no positive row"):
                curve.best_threshold(*metric, **options, **constraints)
            continue
        if id(matrices) not in values_of:
            values_of[id(matrices)] = {t: value_of(cm) for t, cm in matrices.items()}
        values = {t: v for t in allowed if not np.isnan(v := values_of[id(matrices)][t])}
        if not values:
            with pytest.raises(ValueError, match="undefined" if allowed else "No threshold meets"):
                curve.best_threshold(*metric, **options, **constraints)
            continue
        point = curve.best_threshold(*metric, **options, **constraints)
        best = max(sign * value for value in values.values())
        assert sign * point.value == pytest.approx(best, abs=1e-12)
        assert point.threshold == max(t for t, v in values.items() if sign * v >= best - 1e-12)
        assert_array_equal(point.matrix, matrices[point.threshold])


@pytest.mark.parametrize("name", NAMES)
def test_every_metric_under_every_constraint(problems, name):
    beta = 2 if name == "fbeta" else None
    sign = 1 if METRICS[name].higher_is_better else -1
    check_best(problems, lambda cm: cm.metric(name, beta=beta), sign, name, beta=beta)


def test_a_function_of_the_counts(problems):
    def gain(tp, fp, **_):
        return 3 * tp - (fp - 2) ** 2

    check_best(problems, lambda cm: gain(cm.tp, cm.fp), 1, gain)


@pytest.mark.parametrize("cost", [{"fp": 1, "fn": 3}, {"tp": -2, "fp": 0.5}, {"tn": 1, "fn": 1}])
def test_costs(problems, cost):
    check_best(problems, lambda cm: sum(getattr(cm, k) * v for k, v in cost.items()), -1, cost=cost)


def test_a_cost_per_row_does_not_reweight_the_constraints():
    rng = np.random.default_rng(1)
    for y, s, w in small_cases(100):
        amounts, weights = rng.integers(50, size=len(y)), np.ones(len(y)) if w is None else w
        costs = {
            t: (weights * np.where(s >= t, 5 * ~y - y * amounts / 4, y * amounts)).sum()
            for t in candidates(s, w)
            if weights[s >= t].sum() <= 8
        }
        cost = {"fp": 5, "fn": amounts, "tp": list(-amounts / 4)}
        point = fm.best_threshold(y, s, cost=cost, max_flagged=8, sample_weight=w)
        assert (point.threshold, point.value) == min(costs.items(), key=lambda item: item[1])
        assert_allclose(point.matrix, cells(y, s >= point.threshold, w))


def test_costs_of_ignored_rows_may_be_anything():
    y, s = [[0, 1], [-100, 1]], [[0.5, 0.4], [np.nan, 0.9]]
    point = fm.best_threshold(y, s, cost={"fp": 5, "fn": [[1, 2], [np.nan, 9]]}, ignore_label=-100)
    assert (point.threshold, point.value) == (0.9, 2)


@pytest.mark.parametrize("dtype", SCORE_DTYPES)
@pytest.mark.parametrize(
    "options", [{}, {"metric": "mcc"}, {"min_recall": 0.5}, {"max_flagged": 0}]
)
def test_the_threshold_reproduces_the_matrix_in_the_scores_dtype(dtype, options):
    y, probabilities = binary_rows(20_000, decimals=6)
    s = as_dtype(probabilities, dtype)
    point = fm.best_threshold(y, s, **options)
    assert_array_equal(point.matrix, cells(y, s >= point.threshold))
    ranks = np.unique(np.array(s.tolist(), object), return_inverse=True)[1]
    assert_array_equal(point.matrix, fm.best_threshold(y, ranks, **options).matrix)


def test_flagging_nothing_can_be_best():
    point = fm.best_threshold([0, 0, 0, 1], [0.9, 0.8, 0.7, 0.1], "accuracy")
    assert (point.threshold, point.value) == (np.inf, 0.75)


def test_max_flagged_is_rows_or_a_share():
    curve = fm.ThresholdCurve([1, 1, 1, 0], [4, 3, 2, 1])
    assert [curve.best_threshold(max_flagged=most).matrix.tp for most in (1, 1.0, 0.5)] == [1, 3, 2]


def test_confidence_makes_the_floor_hold_in_the_population():
    # A score is its row's chance of being positive, so the precision at t is (1 + t) / 2.
    rng, held = np.random.default_rng(0), {None: 0, 0.95: 0}
    for _ in range(200):
        s = rng.random(2000)
        curve = fm.ThresholdCurve(rng.random(2000) < s, s)
        for confidence in held:
            point = curve.best_threshold("recall", min_precision=0.8, confidence=confidence)
            held[confidence] += point.threshold >= 0.6
    assert held[None] < 130 and held[0.95] >= 184


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (
            {"min_precision": 0.9},
            "min_precision=0.9; the best that any reaches is min_precision=0.666667",
        ),
        (
            {"min_recall": 1, "max_flagged": 2},
            "with max_flagged=2; the best that any reaches is min_recall=0.5",
        ),
        ({"min_recall": 80}, "min_recall"),
        ({"metric": "roc_auc"}, "metric must depend on the threshold"),
        ({"metric": "f1", "beta": 2}, "beta"),
        ({"metric": "f1", "cost": {"fp": 1}}, "either"),
        ({"metric": lambda **_: 1}, "one value for each"),
        ({"cost": {"FP": 1}}, "cost must be"),
        ({"cost": {"fp": np.nan}}, "cost"),
        ({"cost": {"fp": [1, 2]}}, r"cost\['fp'\] has shape"),
        ({"cost": {"fp": [1, 2, np.nan]}}, "NaN.* row 2"),
        ({"confidence": 0.95}, "needs a constraint"),
        (
            {
                "confidence": 0.9,
                "min_recall": 0.1,
                "sample_weight": [0.5, 1, 1],
                "weight_type": "count",
            },
            "fractions",
        ),
        ({"sample_weight": [0, 0, 0]}, "no rows"),
    ],
)
def test_errors(options, message):
    with pytest.raises(ValueError, match=message):
        fm.best_threshold([0, 1, 1], [0.9, 0.5, 0.1], **options)


@pytest.mark.parametrize("rows", [30_000, 600_000])
def test_the_first_best_point_is_found_across_the_parts_of_a_long_curve(rows):
    rng = np.random.default_rng(0)
    y = rng.random(rows) < 0.3
    scores = rng.normal(size=rows) + y
    curve = fm.ThresholdCurve(y, scores)
    point = curve.best_threshold("recall")  # it stays 1 from the last positive on
    assert point.threshold == scores[y].min()
    limited = curve.best_threshold("recall", max_flagged=rows // 2)
    flagged = np.argsort(-scores)[: rows // 2]
    assert limited.threshold == scores[flagged][y[flagged]].min()
