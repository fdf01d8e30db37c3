import pickle
from itertools import product

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from matplotlib.figure import Figure
from scipy import stats
from sklearn import metrics as sk

import fastmetrics as fm
from fastmetrics._stats.distributions import holm, sign_test_mid_p
from fastmetrics._stats.paired import mcnemar
from support.metrics import METRICS, OF_COUNTS, OF_ONE_SCORE


def models(rows=600, seed=0, shifts=(1.5, 1.0, 1.4)):
    rng = np.random.default_rng(seed)
    y, shared = rng.random(rows) < 0.35, rng.normal(size=rows)
    logits = (shared + 0.5 * rng.normal(size=rows) + shift * y - 1 for shift in shifts)
    return y, {name: 1 / (1 + np.exp(-x)) for name, x in zip("abc", logits, strict=False)}


def options_for(name):
    return {"threshold": 0.5} if name in OF_COUNTS else {}


def measure(name, y, score):
    return fm.Report(y, y_score=score, metrics=METRICS[name])[name]


@pytest.mark.parametrize("digits", [1, 12])
def test_paired_delong_equals_its_definition(digits):
    y, scores = models()
    a, b = (scores[name].round(digits) for name in "ab")
    gaps = (np.sign(a[y][:, None] - a[~y]) - np.sign(b[y][:, None] - b[~y])) / 2
    error = np.sqrt(sum(gaps.mean(axis).var(ddof=1) / gaps.shape[1 - axis] for axis in (0, 1)))
    result = fm.compare(y, {"a": a, "b": b})
    p = 2 * stats.norm.sf(abs(gaps.mean()) / error)
    expected = gaps.mean(), *stats.norm.interval(0.95, gaps.mean(), error), error, p, p
    assert result.method == "delong"
    assert result.difference("a", "b") == pytest.approx(expected, rel=1e-9)
    assert result.difference("b", "a")[:3] == pytest.approx(-np.array(expected)[[0, 2, 1]])
    assert result.estimates["a"] == pytest.approx(fm.interval(fm.ThresholdCurve(y, a), "roc_auc"))


@pytest.mark.parametrize(("wins", "losses"), [(1, 7), (0, 4), (300, 350), (600_000, 601_000)])
def test_mid_p_equals_scipy(wins, losses):
    tosses = stats.binom(wins + losses, 0.5)
    expected = 2 * tosses.cdf(wins) - tosses.pmf(wins)
    assert sign_test_mid_p(wins, losses) == pytest.approx(expected, rel=1e-5)


def test_tangos_interval_ends_where_the_score_test_rejects():
    wins, losses, rows = 12, 3, 80
    for gap in mcnemar(wins, losses, rows, 0.95)[1:3]:
        loss = np.linspace(max(0, -gap), (1 - gap) / 2, 200_001)[1:-1]
        cells = np.log([loss + gap, loss, 1 - 2 * loss - gap])
        best = loss[([wins, losses, rows - wins - losses] @ cells).argmax()]
        z = (wins - losses - rows * gap) / np.sqrt(rows * (2 * best + gap * (1 - gap)))
        assert abs(z) == pytest.approx(1.96, abs=1e-3)


def test_mcnemar_on_named_classes():
    y = np.array(["x", "y", "z"] * 10)
    a, b = y.copy(), y.copy()
    a[:1], b[1:8] = "w", "other"
    result = fm.compare(y, {"a": a, "b": b}, "accuracy")
    assert result.method == "mcnemar"
    assert result.difference("a", "b").value == pytest.approx(0.2)
    assert result.difference("a", "b").p_value == pytest.approx(10 / 256)
    assert result.estimates["b"] == fm.interval(fm.ConfusionMatrix(y, b), "accuracy")


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.6]) == pytest.approx([0.09, 0.04, 0.09, 0.6])
    pairs = fm.compare(*models()).to_pandas(pairs=True)
    assert pairs.p_adjusted.tolist() == holm(pairs.p_value.tolist())


@pytest.mark.parametrize("name", OF_ONE_SCORE)
def test_every_metric_agrees_with_drawing_rows(name):
    y, scores = models()
    a, b = scores["a"], scores["b"]
    draws = np.random.default_rng(1).integers(len(y), size=(150, len(y)))
    error = np.std([measure(name, y[i], a[i]) - measure(name, y[i], b[i]) for i in draws])
    for more in ({}, {"method": "bootstrap"}, {"clusters": np.arange(len(y))}):
        result = fm.compare(
            y,
            {"a": a, "b": b, "copy": a.copy()},
            METRICS[name],
            n_resamples=500,
            **options_for(name),
            **more,
        )
        gap, same = result.difference("a", "b"), result.difference("a", "copy")
        assert result.estimates["a"].value == pytest.approx(measure(name, y, a))
        assert gap.value == pytest.approx(measure(name, y, a) - measure(name, y, b))
        assert gap.standard_error == pytest.approx(error, rel=0.22)
        assert (same.value, same.p_value, same.p_adjusted) == (0, 1, 1)
        assert same.low < 0 < same.high
        values = [found.value for found in result.estimates.values()]
        if METRICS[name].target is None:
            assert values == sorted(values, reverse=METRICS[name].higher_is_better)


def test_multiclass_scores_with_labels_in_any_order():
    rng = np.random.default_rng(0)
    codes, labels = rng.integers(3, size=400), np.array(["z", "x", "y"])
    logits = rng.normal(size=(400, 3)) + np.eye(3)[codes]
    shares = np.exp(logits) / np.exp(logits).sum(axis=1, keepdims=True)
    for name, expected in {
        "roc_auc": sk.roc_auc_score(codes, shares, multi_class="ovr", average="weighted"),
        "average_precision": sk.average_precision_score(codes, shares, average="weighted"),
        "f1": sk.f1_score(codes, shares.argmax(1), average="weighted"),
        "log_loss": sk.log_loss(codes, shares),
    }.items():
        for kind, scores in [("logit", logits), ("probability", shares)]:
            options = {"labels": labels, "score_type": kind, "average": "weighted"}
            found = fm.compare(
                labels[codes], {0: scores}, name, n_resamples=99, **options
            ).estimates[0]
            assert found.low < found.value == pytest.approx(expected)
            assert found.value < found.high


@pytest.mark.parametrize("name", ["roc_auc", "accuracy", "f1", "log_loss", "average_precision"])
def test_counts_are_repeats(name):
    y, scores = models()
    weights, options = np.arange(len(y)) % 3, options_for(name)
    weighted = fm.compare(y, scores, name, sample_weight=weights, weight_type="count", **options)
    repeats = {key: score.repeat(weights) for key, score in scores.items()}
    a, b = (
        r.difference("a", "b")
        for r in (weighted, fm.compare(y.repeat(weights), repeats, name, **options))
    )
    assert a.value == pytest.approx(b.value)
    assert a.standard_error == pytest.approx(b.standard_error, rel=1e-9)


@pytest.mark.parametrize("name", ["roc_auc", "f1", "brier_score"])
def test_copies_within_a_cluster_add_no_certainty(name):
    y, scores = models(300)
    keys, options = np.arange(300), options_for(name)
    once = fm.compare(y, scores, name, clusters=keys, **options)
    copies = {key: score.repeat(5) for key, score in scores.items()}
    patients = [f"patient {key:03}" for key in keys.repeat(5)]
    five_times = fm.compare(y.repeat(5), copies, name, clusters=patients, **options)
    scaled = fm.compare(y, scores, name, clusters=keys, sample_weight=np.full(300, 1e-9), **options)
    for other in (five_times, scaled):
        assert other.difference("a", "b")[:4] == pytest.approx(
            once.difference("a", "b")[:4], rel=0.03
        )


def test_a_perfect_score_on_few_clusters_is_not_certain():
    y, keys = np.arange(10_000) % 2, np.arange(10_000) // 1000
    assert fm.compare(y, {"a": y}, "accuracy", clusters=keys).estimates["a"].low < 0.8


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_data_frame_names_the_models(frame):
    y, scores = models()
    named = np.where(y, "ill", "well")
    assert repr(fm.compare(named, frame(scores), pos_label="ill")) == repr(fm.compare(y, scores))


def test_views_keep_names_as_text():
    y, scores = models()
    result = fm.compare(y, {"$a^$": scores["b"], "<b>|": scores["a"]})
    assert result.ranking == result.to_pandas().index.tolist() == ["<b>|", "$a^$"]
    assert repr(result).splitlines()[1].split()[:2] == ["1", "<b>|"]
    assert r"\<b\>\|" in result.to_markdown()
    assert "<b>" not in result._repr_html_()
    ax = result.plot(ax=Figure().subplots())
    ax.figure.draw_without_rendering()
    assert [label.get_text() for label in ax.get_yticklabels()] == result.ranking
    with pytest.raises(KeyError, match="not two of the models"):
        result.difference("<b>|", "other")


def test_progress_and_interruption(capsys):
    y, scores = models(20_000)
    fm.compare(y, scores, "f1", threshold=0.5)
    assert not capsys.readouterr().err
    fm.compare(y, scores, "f1", threshold=0.5, method="bootstrap", progress=True)
    assert capsys.readouterr().err.endswith("2,000 of 2,000\n")

    def interrupt(done, total):
        assert 0 < done < total
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fm.compare(
            y,
            scores,
            "average_precision",
            method="bootstrap",
            n_resamples=10**6,
            progress=interrupt,
        )


def test_delongs_test_is_plain_at_any_size_and_the_default_says_what_it_is():
    y, scores = models(40)
    plain, adjusted = (fm.compare(y, scores, method=method) for method in ("delong", None))
    gap, wider = plain.difference("a", "b"), adjusted.difference("a", "b")
    assert (plain.method, adjusted.method) == ("delong", "adjusted_delong")
    assert gap[1:3] == pytest.approx(stats.norm.interval(0.95, gap.value, gap.standard_error))
    signs = [np.sign(scores[name][y][:, None] - scores[name][~y]) / 2 for name in "ab"]
    sizes = np.array(signs[0].shape)
    parts = np.array([(signs[0] - signs[1]).mean(axis).var(ddof=1) for axis in (1, 0)]) / sizes
    freedom = parts.sum() ** 2 / (parts**2 / (sizes - 1)).sum()
    assert wider[1:3] == pytest.approx(
        stats.t.interval(0.95, freedom, gap.value, parts.sum() ** 0.5)
    )


@pytest.mark.parametrize("options", [{}, {"clusters": range(1000)}, {"method": "bootstrap"}])
def test_one_flagged_row_each_proves_nothing(options):
    flags = {"a": [1] + [0] * 999, "b": [0] * 999 + [1]}
    gap = fm.compare([1] * 500 + [0] * 500, flags, "precision", **options).difference("a", "b")
    assert gap.value == 1 and gap.p_value > 0.1 and gap.low < 0


def test_precisions_of_equally_many_rows_get_kosinskis_statistic():
    y, scores = models()
    a, b = (scores[name] > np.median(scores[name]) for name in "ab")
    pooled, both = (y[a].sum() + y[b].sum()) / 600, a & b
    variance = (pooled * (1 - pooled) - 2 * ((y[both] - pooled) ** 2).sum() / 600) * 2 / 300
    result = fm.compare(y, {"a": a, "b": b}, "precision")
    expected = stats.chi2.sf((y[a].mean() - y[b].mean()) ** 2 / variance, 1)
    assert (result.method, result.difference("a", "b").p_value) == (
        "kosinski",
        pytest.approx(expected),
    )


@pytest.mark.parametrize("name", ["accuracy", "recall", "precision"])
def test_a_test_and_its_interval_agree(name):
    y = np.arange(60) < 40
    for wins, losses, level in product(range(9), range(3), (0.5, 0.95)):
        a, b = np.arange(60) % 4 > 0, np.arange(60) % 4 > 0
        a[: 4 * wins : 4], b[41 : 41 + losses] = True, False
        gap = fm.compare(y, {"a": a, "b": b}, name, level=level).difference("a", "b")
        assert (gap.p_value < 1 - level) == (gap.low > 0 or gap.high < 0)
        assert gap.low <= gap.value <= gap.high


@pytest.mark.parametrize("average", ["macro", "weighted", "micro"])
@pytest.mark.parametrize("name", ["roc_auc", "average_precision", "f1"])
@pytest.mark.parametrize("multilabel", [False, True])
def test_influences_of_averages_agree_with_the_bootstrap(name, average, multilabel):
    rng = np.random.default_rng(0)
    codes = rng.choice(3, 1500, p=[0.5, 0.3, 0.2])
    logits = {key: rng.normal(size=(1500, 3)) + np.eye(3)[codes] * [3, 1, 0.3] for key in "ab"}
    y = (
        np.where(rng.random((1500, 3)) < 0.1, -1, np.eye(3, dtype=int)[codes])
        if multilabel
        else codes
    )
    options = {"average": average, "score_type": "logit", "sample_weight": rng.random(1500) + 1}
    options |= {"multilabel": multilabel, "ignore_label": -1, "n_resamples": 800}
    a, b = (fm.compare(y, logits, name, method=m, **options) for m in ("influence", "bootstrap"))
    assert a.estimates["a"].value == pytest.approx(b.estimates["a"].value)
    assert a.estimates["a"][3] == pytest.approx(b.estimates["a"][3], rel=0.1)
    assert a.difference("a", "b")[3] == pytest.approx(b.difference("a", "b")[3], rel=0.1)


def test_several_metrics_and_a_threshold_per_model():
    (y, scores), cuts = models(), {"a": 0.3, "b": 0.6}
    f2 = fm.metric("fbeta", beta=2)
    results = fm.compare(y, scores, ["roc_auc", f2, "log_loss"], threshold=cuts)
    flags = {name: score >= cuts.get(name, 0.5) for name, score in scores.items()}
    assert list(results) == ["roc_auc", f2.name, "log_loss"]
    assert repr(results[f2]) == repr(fm.compare(y, flags, f2))
    assert repr(results["roc_auc"]) == repr(fm.compare(y, scores))
    assert results.to_pandas().loc["log_loss"].equals(results["log_loss"].to_pandas())
    lines = results.to_markdown(digits=2).splitlines()
    assert "**0.85 (0.82 to 0.88)**" in lines[2] and "†0.7" in lines[4] and "Holm" in lines[-1]
    page = pickle.loads(pickle.dumps(results)).to_html()
    assert page.count("<img") == 5 and "ROC curves" in page
    ax = results.plot(kind="roc", ax=Figure().subplots())
    assert np.trapezoid(*ax.lines[0].get_data()[::-1]) == pytest.approx(
        sk.roc_auc_score(y, scores["a"])
    )


def test_latex_keeps_names_as_text(tmp_path):
    y, scores = models()
    result = fm.compare(y, {"[a]_1 & 50%": scores["a"], r"\input{x}--$^~<": scores["b"]})
    lines = result.to_latex(digits=2).splitlines()
    assert lines[0] == r"\begin{tabular}{llrrrrrr}"
    assert lines[4].startswith(r"1 & {[}a]\_1 \& 50\% & 0.85 & ")
    assert r"\textbackslash{}input\{x\}-{}-\$\textasciicircum{}\textasciitilde{}" in lines[5]
    page = result.to_html(tmp_path / "page.html", title="<i>")
    assert "<i>" not in page and (tmp_path / "page.html").read_text("utf-8") == page


Y, SCORES = models(40)
BAD = np.where(np.arange(40) == 7, np.nan, 0.5)


@pytest.mark.parametrize(
    ("predictions", "name", "options", "message"),
    [
        ({}, "roc_auc", {}, "predictions must be"),
        (BAD, "roc_auc", {}, "predictions must be"),
        ({"a": BAD[1:]}, "roc_auc", {}, r"\(40,\) but predictions\['a'\] has shape \(39,\)"),
        *(
            ({"a": BAD}, METRICS[name], options_for(name), r"\['a'\] has a missing.* row 7")
            for name in OF_ONE_SCORE
        ),
        (SCORES, "f1", {"score_type": "raw"}, "pass threshold"),
        (SCORES, "f1", {"average": None}, "needs one number"),
        (SCORES, "roc_auc", {"threshold": 0.5}, "applies to count metrics"),
        ({"a": np.arange(40) % 3}, "f1", {"average": "binary"}, "needs two classes"),
        ({"a": np.zeros(40)}, "precision", {}, "undefined for"),
        (SCORES, "log_loss", {"score_type": "raw"}, "needs probabilities"),
        (SCORES, "roc_auc", {"sample_weight": SCORES["a"], "weight_type": "count"}, "fractions"),
        (SCORES, "roc_auc", {"weight_type": "counts"}, "weight_type must be"),
        (SCORES, "f1", {"threshold": {"a": 0.5, "z": 0.5}}, "names 'z'"),
        (SCORES, "calibration_error", {"method": "influence"}, "not smooth"),
        (SCORES, "roc_auc", {"clusters": np.arange(40) % 3}, "at least 5 keys"),
        (SCORES, "roc_auc", {"clusters": np.arange(40) * ~Y}, "2 clusters of each class"),
        (SCORES, "roc_auc", {"clusters": ["a"] * 39 + [None]}, "clusters has a missing.* row 39"),
        (SCORES, "roc_auc", {"clusters": range(40), "method": "delong"}, "does not apply"),
    ],
)
def test_refusals(predictions, name, options, message):
    with pytest.raises(ValueError, match=message):
        fm.compare(Y, predictions, name, **options)


@pytest.mark.parametrize("metric", ["log_loss", "brier_score", "ndcg", "mrr"])
def test_the_influence_of_rows_that_have_several_cells(metric):
    rng = np.random.default_rng(0)
    y, models = rng.random((3000, 3)) < 0.4, {name: rng.random((3000, 3)) for name in "ab"}
    fast, slow = (fm.compare(y, models, metric, method=how) for how in ("influence", "bootstrap"))
    assert fast.difference("a", "b")[1:3] == pytest.approx(
        slow.difference("a", "b")[1:3], abs=0.003
    )


def test_four_rows_without_spread_prove_little():
    y, models = [0, 0, 1, 1], {"a": [0, 0, 1, 1.0], "b": [1, 1, 0, 0.0]}
    assert fm.compare(y, models, "log_loss").difference("a", "b").p_value > 0.01
    assert fm.compare(y, models, "calibration_error").estimates["b"].low < 0.9


def test_whole_scores_are_not_taken_for_labels():
    y, percent = np.arange(100) % 2, np.arange(100)
    with pytest.raises(ValueError, match=r"predictions\['a'\] has 98 whole numbers"):
        fm.compare(y, {"a": percent}, "accuracy")
    found = fm.compare(y, {"a": percent}, "accuracy", score_type="raw", threshold=50)
    assert found.estimates["a"].value == 0.5


def test_a_value_outside_its_limits_has_no_interval():
    five = fm.Metric.from_rows("five", lambda y_true, y_score: y_score + 5, limits=(0, 1))
    with pytest.raises(ValueError, match="outside its limits"):
        fm.compare([0, 1] * 100, {"a": [0.2, 0.7] * 100}, five)


def test_a_remark_goes_with_the_table_and_curves_come_from_any_metric():
    y, models = [0, 1] * 50, {"a": [0.2, 0.7] * 50}
    assert "mean over 10 groups" in fm.compare(y, models, groups=np.arange(100) // 10).to_markdown()
    ax = fm.compare(y, models, ["f1", "roc_auc"]).plot(kind="roc", ax=Figure().add_subplot())
    assert ax.get_ylabel().startswith("True positive rate")


def test_an_average_that_the_call_gives_heads_its_column():
    y, predicted = [0, 1, 2] * 20, [0, 1, 1] * 20
    assert "f1 (weighted)" in str(fm.compare(y, {"a": predicted}, "f1", average="weighted"))
    groups = fm.by_group(y, predicted, groups=y, metrics=["f1", "accuracy"], average="micro")
    assert "f1 (micro)  accuracy\n" in str(groups)


def test_a_threshold_that_names_no_model_says_so():
    with pytest.raises(ValueError, match=r"threshold names 'typo', which is not in \['a'\]"):
        fm.compare([0, 1] * 9, {"a": [0.2, 0.7] * 9}, "f1", threshold={"typo": 0.3})


def test_equal_models_that_are_nearly_perfect_seldom_differ_at_a_cut():
    rejected = 0
    for seed in range(100):
        rng = np.random.default_rng(seed)
        y = rng.random(2000) < 0.1
        scores = 0.8 * rng.normal(size=2000) + 0.6 * rng.normal(size=(2, 2000)) + 5.3 * y
        result = fm.compare(y, dict(enumerate(scores)), "ks", n_resamples=199)
        rejected += result.difference(0, 1).p_value < 0.05
    assert rejected <= 7
