import pickle

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

import fastmetrics as fm
from support.metrics import METRICS, OF_ONE_SCORE


def rows(size=1200, groups=4):
    rng = np.random.default_rng(0)
    y, keys = rng.random(size) < 0.4, rng.integers(groups, size=size)
    return y, (1 / (1 + np.exp(1 - rng.normal(size=size) - 1.4 * y))).round(2), keys


@pytest.mark.parametrize("name", OF_ONE_SCORE)
@pytest.mark.parametrize("weighted", [False, True])
def test_each_group_has_the_interval_of_its_own_rows(name, weighted):
    (y, score, keys), metric = rows(600, 3), METRICS[name]
    weights = (np.arange(600) % 3 * 1.5) if weighted else None
    groups = fm.by_group(
        y, y_score=score, groups=keys, metrics=metric, level=0.9, sample_weight=weights
    )
    found = groups.interval(name)
    for key in range(3):
        own = keys == key
        options = {"level": 0.9, "sample_weight": weights[own] if weighted else None}
        options["method"] = found.method if found.method in ("influence", "bootstrap") else None
        alone = fm.compare(y[own], {0: score[own]}, metric, **options).estimates[0]
        assert [number[key] for number in found[:4]] == pytest.approx(alone[:4], rel=1e-6)


@pytest.mark.parametrize("name", ["f1", "roc_auc", "average_precision", "balanced_accuracy"])
@pytest.mark.parametrize("average", [None, "macro", "weighted"])
def test_classes(name, average):
    rng = np.random.default_rng(0)
    y, keys = rng.integers(3, size=900), np.arange(900) % 2
    logits, options = rng.normal(size=(900, 3)) + np.eye(3)[y], {"score_type": "logit"}
    groups = fm.by_group(
        y, y_score=logits, groups=keys, metrics=name, average=average, level=0.95, **options
    )
    found = groups.interval(name)
    options["method"] = "influence" if found.method == "influence" else None
    if found.value.ndim == 2:
        report = fm.Report(y[1::2], y_score=logits[1::2], score_type="logit")
        alone = fm.interval(report, name, average=None, method=options["method"])
        assert f"{name}_2_high" in groups.to_pandas()
    else:
        alone = fm.compare(y[1::2], {0: logits[1::2]}, name, average=average or "auto", **options)
        alone = alone.estimates[0]
    np.testing.assert_allclose([number[1] for number in found[:4]], alone[:4], rtol=1e-6)


def test_each_image_is_a_cluster():
    y, score, _ = rows(60)
    masks, flags = (x.repeat(16).reshape(60, 4, 4) for x in (y, score > 0.5))
    keys, options = np.arange(60) % 2, {"metrics": "accuracy", "level": 0.95}
    by_pixel = fm.by_group(masks, flags, groups=keys, **options).interval("accuracy")
    by_image = fm.by_group(y, score > 0.5, groups=keys, **options).interval("accuracy")
    np.testing.assert_allclose(by_pixel[:3], by_image[:3], atol=0.015)


def test_groups_too_small_have_no_interval():
    y, score, keys = (
        [0, 1, 1, 1, 0, 0, 0, 1, 1],
        np.linspace(0.1, 0.9, 9),
        [0, 0, 1, 1, 2, 3, 3, 3, 3],
    )
    names = ["roc_auc", "average_precision", "ks", "log_loss", "recall"]
    groups = fm.by_group(y, y_score=score, groups=keys, metrics=names, level=0.95)
    has_one = {
        name: (groups.interval(name).high > groups.interval(name).low).tolist() for name in names
    }
    assert has_one["roc_auc"] == has_one["ks"] == [0, 0, 0, 1] == has_one["average_precision"]
    assert has_one["log_loss"] == has_one["recall"] == [1, 1, 0, 1]


def test_the_gap_of_two_groups_has_newcombes_interval():
    y, p = np.ones(150, int), np.repeat([1, 0, 1, 0], [56, 14, 48, 32])
    groups = fm.by_group(y, p, groups=np.repeat(["a", "b"], [70, 80]), metrics="recall", level=0.95)
    gap = pickle.loads(pickle.dumps(groups.gap("recall")))
    a, b = (stats.binomtest(*x).proportion_ci(method="wilson") for x in [(56, 70), (48, 80)])
    low, high = 0.2 - np.hypot(0.8 - a.low, b.high - 0.6), 0.2 + np.hypot(a.high - 0.8, 0.6 - b.low)
    assert gap[:3] == pytest.approx([0.2, low, high])
    assert (gap.highest, gap.lowest, gap.p_value < 0.05) == ("a", "b", True)


def test_the_widest_of_many_equal_groups_is_no_finding():
    y, score, keys = rows(100_000, 1000)
    groups = fm.by_group(y, y_score=score, groups=keys, metrics="accuracy", level=0.95)
    gap = groups.gap("accuracy")
    assert gap.value == np.ptp(groups["accuracy"]) > 0.2
    assert gap.low == 0 and gap.p_value > 0.05 and gap.high > gap.value


def test_without_a_level():
    y, score, keys = rows()
    groups = fm.by_group(y, y_score=score, groups=keys)
    assert float(groups.gap("roc_auc")) == np.ptp(groups["roc_auc"])
    with pytest.raises(ValueError, match="pass level"):
        groups.interval("roc_auc")
    with pytest.raises(ValueError, match="compare with groups="):
        fm.by_group(y, y_score=score, groups=keys, metrics="ndcg", level=0.95)


@pytest.mark.parametrize(
    ("count", "name_of", "labels"),
    [(3, "$x^{}$".format, 3), (20, lambda day: np.datetime64(20454 + day, "D"), 0), (70, str, 0)],
)
def test_views(count, name_of, labels):
    y, score, keys = rows(3000, count)
    keys = np.array([name_of(key) for key in keys.tolist()])
    groups = fm.by_group(y, y_score=score, groups=keys, level=0.95)
    found = groups.interval("roc_auc")
    assert f"{found.value[0]:.4f} ({found.low[0]:.4f} to {found.high[0]:.4f})" in repr(groups)
    assert groups.to_polars()["roc_auc_low"].to_list() == found.low.tolist()
    ax = groups.plot("roc_auc", ax=Figure().subplots())
    ax.figure.draw_without_rendering()
    assert sorted(ax.lines[0].get_data()[0 if labels else 1]) == sorted(found.value)
    assert sum(label.get_text() in groups.ids.tolist() for label in ax.get_yticklabels()) == labels


def test_a_group_in_which_nothing_is_flagged_counts_in_the_gap():
    y, place = np.arange(400) % 2, np.arange(400)
    score = np.where(place < 200, 0.2, 0.2 + 0.6 * y)
    metric = "balanced_accuracy"
    gap = fm.by_group(y, y_score=score, groups=place // 100, metrics=metric, level=0.95).gap(metric)
    assert gap.value == 0.5
    assert gap.low > 0.1
    assert gap.left_out == 0


def test_a_gap_stays_possible_and_says_what_it_leaves_out():
    groups = fm.by_group([1] * 4, [1, 0, 1, 0], groups=range(4), metrics="accuracy", level=0.95)
    assert groups.gap("accuracy").high == 1
    y, score, keys = rows()
    keys[0] = 9
    gap = fm.by_group(y, y_score=score, groups=keys, metrics="log_loss", level=0.95).gap("log_loss")
    assert "leaving out 1 without" in repr(gap)


def test_a_mean_over_many_small_classes_has_its_bias_removed():
    rng, keys = np.random.default_rng(1), np.arange(6000) // 2000
    y = rng.integers(300, size=6000)
    predicted = np.where(rng.random(6000) < 0.75, y, rng.integers(300, size=6000))
    found = fm.by_group(y, predicted, groups=keys, metrics="f1", level=0.95).interval("f1")
    alone = fm.compare(y[:2000], {"a": predicted[:2000]}, "f1").estimates["a"]
    assert found.method == "bootstrap"
    assert (found.low[0], found.high[0]) == pytest.approx(alone[1:3], abs=0.005)
    assert (found.low < 0.751).all()
    assert (found.high > 0.751).all()


def test_a_metric_per_image_takes_the_images_as_its_rows():
    dice, rng = fm.metric("dice", per_image=True), np.random.default_rng(2)
    y = rng.random((2000, 6, 6)) < 0.5
    predicted = y & (rng.random(2000) > 0.1)[:, None, None]  # a tenth of the images are missed
    options = {"metrics": dice, "level": 0.95, "multilabel": False}
    found = fm.by_group(y, predicted, groups=np.arange(2000) // 10, **options).interval(dice)
    assert np.mean((found.low <= 0.9) & (found.high >= 0.9)) > 0.9
    perfect = fm.compare(y[:200], {"a": y[:200]}, dice, multilabel=False).estimates["a"]
    assert 0.98 < perfect.low < 0.995
    halves = np.broadcast_to(np.arange(6) // 3, y.shape)
    with pytest.raises(ValueError, match="groups differs within an image"):
        fm.by_group(y, predicted, groups=halves, **options)
    with pytest.raises(ValueError, match="clusters differs within an image"):
        fm.compare(
            y,
            {"a": y},
            dice,
            clusters=halves + np.arange(y.size).reshape(y.shape) // 36,
            multilabel=False,
        )


def test_a_group_of_one_image_has_no_interval():
    y = np.random.default_rng(3).random((3, 8, 8)) < 0.5
    options = {"metrics": "dice", "level": 0.95, "multilabel": False}
    found = fm.by_group(y, y | np.eye(8, dtype=bool), groups=[0, 1, 1], **options).interval("dice")
    assert np.isnan(found.low).tolist() == [True, False]


@pytest.mark.parametrize(
    ("metric", "size", "prevalence", "shift"),
    [("roc_auc", 500, 0.15, 1.2), ("average_precision", 1000, 0.02, 1.8)],
)
def test_groups_with_a_few_heavy_rows_are_covered(metric, size, prevalence, shift):
    rng = np.random.default_rng(0)
    y = rng.random(10**6) < prevalence
    score = rng.normal(size=len(y)) + shift * y
    if metric == "roc_auc":
        weights = np.where(score < np.quantile(score, 0.9), 10.0, 1.0)
    else:
        weights = np.where(y, 1.0, 20.0)
    drawn = rng.choice(len(y), 1500 * size, p=1 / weights / np.sum(1 / weights))
    groups = fm.by_group(
        y[drawn],
        y_score=score[drawn],
        groups=np.arange(len(drawn)) // size,
        sample_weight=weights[drawn],
        metrics=metric,
        level=0.95,
    )
    truth = fm.ThresholdCurve(y, score).metric(metric)
    _, low, high, *_ = groups.interval(metric)
    assert np.mean((low <= truth) & (truth <= high)) >= 0.945
