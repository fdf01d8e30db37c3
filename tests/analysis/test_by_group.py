import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import metrics as sk

import fastmetrics as fm
from fastmetrics._stats.grouping import Grouping
from support.metrics import METRICS, OF_ONE_SCORE


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("score_type", ["probability", "logit"])
@pytest.mark.parametrize(
    ("classes", "average"),
    [(1, "binary"), (1, "macro"), (2, "binary"), (4, "macro"), (4, "weighted")],
)
def test_every_metric_equals_a_report_per_group(classes, average, score_type, weighted):
    rng = np.random.default_rng(0)
    y, keys = rng.integers(max(classes, 2), size=300), rng.geometric(0.2, size=300)
    scores = rng.random(300).round(1) if classes == 1 else rng.dirichlet(np.ones(classes), 300)
    weights = rng.random(300) if weighted else np.ones(300, int)
    names = OF_ONE_SCORE if classes == 1 else METRICS.keys() - {"calibration_ratio"}
    metrics = [METRICS[name] for name in names]
    groups = fm.by_group(
        y,
        y_score=scores,
        groups=keys,
        metrics=metrics,
        average=average,
        score_type=score_type,
        sample_weight=weights if weighted else None,
    )
    assert groups.ids.tolist() == sorted(set(keys))
    for place, key in list(enumerate(groups.ids))[::3]:
        rows = keys == key
        report = fm.Report(
            y[rows],
            y_score=scores[rows],
            score_type=score_type,
            sample_weight=weights[rows],
            metrics=metrics,
        )
        assert groups.sizes[place] == pytest.approx(weights[rows].sum())
        for metric in metrics:
            own = fm.metric(metric, average=average) if metric.per_class else metric
            assert groups[metric][place] == pytest.approx(report[own], nan_ok=True)


def test_groups_with_one_class_are_left_out_and_counted():
    y = [0, 1, 1, 0, 1, 0, 1, 1, 1]
    score = [0.1, 0.9, 0.2, 0.3, 0.4, 0.1, 0.5, 0.6, 0.7]
    groups = fm.by_group(y, y_score=score, groups=list("aabbbbccc"))
    np.testing.assert_equal(groups["roc_auc"], [1, 0.75, np.nan])
    assert groups.undefined == {"roc_auc": 1}
    assert groups.mean("roc_auc") == 0.875
    assert groups.mean("roc_auc", weights="size") == pytest.approx(5 / 6)
    assert groups.mean("roc_auc", weights="positives") == pytest.approx(2.5 / 3)
    assert repr(groups).splitlines()[-1].split() == ["(undefined)", "1"]
    assert groups.to_pandas().loc["b"].tolist() == [4, 2, 0.75]
    assert groups.to_polars().row(1) == ("b", 4, 2, 0.75)


def test_a_group_without_weight_is_undefined():
    groups = fm.by_group(
        [0, 1, 1], [0, 1, 1], groups=[1, 1, 2], metrics=["mcc"], sample_weight=[1, 1, 0]
    )
    np.testing.assert_equal(groups["mcc"], [1, np.nan])


KEYS = np.random.default_rng(0).integers(200, size=1000)
WORDS = np.array([f"<b>{key:03}" for key in KEYS])


@pytest.mark.parametrize(
    "keys",
    [
        KEYS + np.iinfo(np.int64).min,
        KEYS * 10**15,
        (KEYS - 100).astype(np.int8),
        KEYS.astype(">u2"),
        KEYS.astype(np.uint64) + 2**63,
        KEYS.astype(float),
        KEYS.repeat(2)[::2],
        KEYS.astype("M8[D]"),
        WORDS.tolist(),
        pd.Series(WORDS),
        pd.Categorical(WORDS, ["unused", *sorted(set(WORDS), reverse=True)]),
        pl.Series(WORDS, dtype=pl.Categorical),
    ],
)
def test_keys_of_any_kind(keys):
    y, score = np.arange(1000) % 2, np.random.default_rng(1).random(1000)
    groups = fm.by_group(y, y_score=score, groups=keys)
    np.testing.assert_equal(groups["roc_auc"], fm.by_group(y, None, score, groups=KEYS)["roc_auc"])
    assert groups.ids.tolist() == np.unique(np.asarray(keys)).tolist()
    assert len(groups.to_polars()) == len(groups.to_pandas()) == len(set(KEYS))
    assert "<b>" not in groups._repr_html_()
    assert len(repr(groups).splitlines()) < 30


@pytest.mark.parametrize("dtype", ["f2", "f4", ">f8", "g", "u1", "i8", "?"])
@pytest.mark.parametrize("threads", [1, 3])
def test_many_rows_in_large_and_small_groups(dtype, threads):
    rng = np.random.default_rng(0)
    y, keys = rng.random(120_000) < 0.3, rng.geometric(0.5, 120_000).clip(max=6)
    score = (3 * rng.random(120_000) + y).astype(dtype)
    fm.set_num_threads(threads)
    try:
        found = fm.by_group(y, y_score=score, groups=keys)["roc_auc"]
    finally:
        fm.set_num_threads(None)
    assert found == pytest.approx(
        [fm.roc_auc_score(y[keys == k], score[keys == k]) for k in range(1, 7)]
    )


def test_many_groups_of_many_named_classes():
    rng = np.random.default_rng(0)
    y, keys = rng.integers(1000, size=9000).astype(str), np.arange(9000) // 3
    predicted = np.where(rng.random(9000) < 0.6, y, "other")
    groups = fm.by_group(y, predicted, groups=keys, metrics=["f1", "accuracy"], average="macro")
    assert groups["accuracy"] == pytest.approx((y == predicted).reshape(-1, 3).mean(axis=1))
    assert groups["f1"][-2] == pytest.approx(
        sk.f1_score(y[-6:-3], predicted[-6:-3], average="macro")
    )
    with pytest.raises(ValueError, match="needs a positive class"):
        groups.mean("f1", weights="positives")


def test_pos_label_and_threshold():
    options = {"groups": [0, 0, 1, 1], "pos_label": "fraud", "metrics": ["recall", "roc_auc"]}
    y, score = ["fraud", "ok", "fraud", "ok"], np.float32([0.7, 0.1, 0.6, 0.8])
    groups = fm.by_group(y, y_score=score, threshold=0.7, **options)
    assert groups["recall"].tolist() == groups["roc_auc"].tolist() == [1, 0]


@pytest.mark.parametrize("changed", [-1, 0, 3, 10**9])
def test_keys_that_change_midway_are_refused(changed):
    keys = np.arange(1000) % 4
    grouping = Grouping((keys, None), "groups")
    keys[500:] = changed
    with pytest.raises(ValueError, match="changed while"):
        grouping.order(np.zeros(1000))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y_score": [0.1, 0.2, np.nan, 0.4]}, "y_score has a missing value .* row 2"),
        ({"groups": ["a", None, "b", "b"]}, "groups has a missing value at row 1"),
        ({"groups": [1.0, 1.0, 2.0, np.nan]}, "groups has a missing value .* row 3"),
        ({"groups": [1, 2]}, "4 rows but groups has 2"),
        ({"sample_weight": [1, 1, -1, 1]}, "sample_weight has a negative .* row 2"),
        ({"y_true": ["a", "b", "a", "b"]}, "pass pos_label"),
        ({"y_true": ["a", "b", "a", "b"], "pos_label": "c"}, "not among"),
        ({"y_true": [], "y_score": [], "groups": []}, "empty"),
        ({"y_score": None}, "Pass y_pred, y_score or both"),
        ({"y_score": None, "y_pred": [0, 1, 0, 1], "metrics": "roc_auc"}, "needs scores"),
        ({"y_score": [3, 1, 2, 0], "metrics": "f1"}, "score_type"),
        ({"score_type": "raw", "metrics": "f1"}, "pass threshold"),
        ({"metrics": ["auc"]}, "metric must be one of"),
        ({"metrics": []}, "at least one name"),
        ({"beta": 2}, "beta must be"),
    ],
)
def test_refusals(options, message):
    usual = {"y_true": [0, 1, 0, 1], "y_score": [0.1, 0.2, 0.3, 0.4], "groups": [2, 2, 1, 1]}
    with pytest.raises(ValueError, match=message):
        fm.by_group(**usual | options)
