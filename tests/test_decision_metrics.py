"""Operating points, top-k, ranking and calibration, against brute force and other libraries."""

import itertools
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn import metrics as sk

import fastmetrics as fm
from support.tables import binary_rows, class_rows, multilabel_rows, softmax, weights_for

approx = pytest.approx
Y, S = binary_rows(300, decimals=1)
FINE = binary_rows(300, decimals=9)[1]
K, LOGITS = class_rows(300, 5)
W = weights_for(300)
weighted = pytest.mark.parametrize("w", [None, W], ids=["plain", "weighted"])


def value(name, y, scores, w=None, options=None, **parameters):
    metric = fm.metric(name, **parameters)
    return fm.Report(y, y_score=scores, sample_weight=w, metrics=metric, **options or {})[metric]


@weighted
@pytest.mark.parametrize("scores", [S, FINE], ids=["tied", "distinct"])
@pytest.mark.parametrize("bound", [0, 0.1, 0.5, 0.75, 1])
def test_operating_points_are_the_best_at_any_threshold(scores, bound, w):
    at = [fm.ConfusionMatrix(Y, scores >= t, sample_weight=w) for t in [np.inf, *set(scores)]]
    recall, fpr, precision = (
        np.array([m.metric(n) for m in at]) for n in ("recall", "fpr", "precision")
    )
    found = value("recall_at_fpr", Y, scores, w, fpr=bound)
    assert found == approx(recall[fpr <= bound].max())
    assert found == approx(
        fm.best_threshold(Y, scores, "recall", max_fpr=bound, sample_weight=w).value
    )
    assert value("fpr_at_recall", Y, scores, w, recall=bound) == approx(fpr[recall >= bound].min())
    assert value("precision_at_recall", Y, scores, w, recall=bound) == approx(
        np.nanmax(precision[recall >= bound])
    )
    assert value("recall_at_precision", Y, scores, w, precision=bound) == approx(
        recall[precision >= bound].max(initial=0)
    )


@weighted
def test_summaries_of_the_roc_curve(w):
    fpr, tpr, _ = sk.roc_curve(Y, S, sample_weight=w)
    eer = value("eer", Y, S, w)
    assert np.interp(eer, fpr, tpr) == approx(1 - eer)
    assert value("ks", Y, S, w) == approx((tpr - fpr).max())
    assert value("gini", Y, S, w) == approx(2 * sk.roc_auc_score(Y, S, sample_weight=w) - 1)
    expected = sk.roc_auc_score(Y, S, sample_weight=w, max_fpr=0.2)
    assert value("roc_auc", Y, S, w, max_fpr=0.2) == approx(expected)


def test_gini_has_the_interval_and_the_test_of_the_area():
    area, gini = (fm.compare(Y, {"a": S, "b": FINE}, name) for name in ("roc_auc", "gini"))
    assert gini.estimates["a"].low == approx(2 * area.estimates["a"].low - 1)
    assert gini.estimates["a"][:4] == approx(fm.interval(fm.ThresholdCurve(Y, S), "gini")[:4])
    gaps = area.difference("a", "b"), gini.difference("a", "b")
    assert (2 * gaps[0].high, gaps[0].p_value) == approx((gaps[1].high, gaps[1].p_value))


def mean_over_orders(grades, scores, k):
    """trec_eval's measures at a cut-off, with the grade as the gain, over every order of ties."""
    discounts, found = 1 / np.log2(np.arange(2, len(grades) + 2)), []
    for order in itertools.permutations(range(len(grades))):
        if all(scores[a] >= scores[b] for a, b in itertools.pairwise(order)):
            top = grades[list(order)][:k]
            hits, ideal = top > 0, np.sort(grades)[::-1][:k] @ discounts[:k]
            first = 1 / (hits.argmax() + 1) if hits.any() else 0
            share = hits.sum() / (grades > 0).sum()
            found.append([top @ discounts[:k] / ideal, first, hits.any(), hits.sum() / k, share])
    return np.mean(found, axis=0)


@pytest.mark.parametrize("k", [1, 3, 8])
def test_ranking_per_query_on_rows_in_any_order(k):
    rng = np.random.default_rng(k)
    query = rng.permutation(np.arange(30).repeat(rng.integers(1, 7, 30)))
    grades = rng.choice(4, len(query), p=[0.6, 0.2, 0.1, 0.1])
    scores = rng.choice([-np.inf, 1, 2, 3], len(query))
    names = ["ndcg", "mrr", "hit_rate", "precision_at_k", "recall_at_k"]
    metrics = [fm.metric(name, k=k) for name in names]
    groups = fm.by_group(
        grades, y_score=scores, groups=query, metrics=[*metrics, "average_precision"]
    )
    for place in range(30):
        own, ranks = grades[query == place], np.maximum(scores[query == place], 0)
        found = [groups[metric][place] for metric in groups.metrics]
        if not own.any():
            assert np.isnan(found).all()
            continue
        assert found[:5] == approx(mean_over_orders(own, ranks, k))
        assert found[5] == approx(
            sk.average_precision_score(own > 0, ranks) if not own.all() else 1
        )
    assert set(groups.undefined.values()) == {np.sum(groups.positives == 0)} != {0}


@weighted
def test_ranking_along_the_rows_of_a_matrix(w):
    rng = np.random.default_rng(0)
    grades, scores = (
        rng.integers(3, size=(300, 4)) * (rng.random((300, 4)) < 0.5),
        LOGITS[:, :4].round(),
    )
    defined = grades.any(axis=1)
    expected = sk.ndcg_score(
        grades[defined], scores[defined], k=2, sample_weight=None if w is None else w[defined]
    )
    assert value("ndcg", grades, scores, w, k=2) == approx(expected)
    ranks = (LOGITS[np.arange(300), K, None] <= LOGITS).sum(axis=1)
    for truth in (K, np.eye(5)[K]):
        assert value("mrr", truth, LOGITS, w) == approx(np.average(1 / ranks, weights=w))


def test_two_classes_are_not_taken_for_grades():
    top = fm.metric("precision_at_k", k=1)
    with pytest.raises(ValueError, match="pos_label"):
        fm.by_group([1, 2], y_score=[0.9, 0.1], groups=[0, 0], metrics=top)
    with pytest.raises(ValueError, match="needs queries"):
        fm.Report(Y, y_score=S, metrics="ndcg")


@pytest.mark.parametrize("metric", [fm.metric("ndcg", k=3), "roc_auc"])
def test_comparing_the_mean_over_groups(metric):
    y, scores = binary_rows(2000, decimals=9)
    query, other = np.arange(2000) % 200, scores + np.random.default_rng(1).normal(0, 0.2, 2000)
    result = fm.compare(y, {"a": scores, "b": other}, metric, groups=query)
    a, b = (
        fm.by_group(y, y_score=s, groups=query, metrics=metric)[metric] for s in (scores, other)
    )
    gaps, gap = (a - b)[a == a], result.difference("a", "b")
    assert result.estimates["a"].value == approx(np.nanmean(a)) and gap.value == approx(gaps.mean())
    assert gap.standard_error == approx(gaps.std(ddof=1) / len(gaps) ** 0.5, rel=0.07)
    assert (
        f"mean over {len(gaps)} groups; it is undefined or infinite in {200 - len(gaps)} more"
        in str(result)
    )


@weighted
def test_the_highest_scores(w):
    weights, order = np.ones(300) if w is None else w, np.argsort(-FINE)
    taken = np.diff(np.minimum(np.append(0, weights[order].cumsum()), 0.1 * weights.sum()))
    precision = taken @ Y[order] / taken.sum()
    assert value("precision_at_k", Y, FINE, w, share=0.1) == approx(precision)
    assert value("recall_at_k", Y, FINE, w, share=0.1) == approx(taken @ Y[order] / (weights @ Y))
    assert value("lift_at_k", Y, FINE, w, share=0.1) == approx(precision / np.average(Y, weights=w))


@weighted
def test_top_k_accuracy(w):
    for k in (1, 2, 4):
        expected = sk.top_k_accuracy_score(K, LOGITS, k=k, sample_weight=w)
        assert value("top_k_accuracy", K, LOGITS, w, k=k) == approx(expected)
    tied = np.where(LOGITS < -1, -np.inf, LOGITS.round())
    tied[:, 0] = np.maximum(tied[:, 0], 0)
    assert value("top_k_accuracy", K, tied, w, k=1) == approx(value("accuracy", K, tied, w))
    in_top = (np.argsort(-tied, kind="stable")[:, :3] == K[:, None]).any(axis=1)
    assert value("top_k_accuracy", K, tied, w, k=3) == approx(np.average(in_top, weights=w))


def test_top_k_accuracy_is_a_proportion():
    models = {"a": LOGITS, "b": LOGITS.round()}
    top, plain = (fm.compare(K, models, m) for m in (fm.metric("top_k_accuracy", k=1), "accuracy"))
    assert (top.method, top.estimates) == ("mcnemar", plain.estimates)
    assert top.difference("a", "b") == plain.difference("a", "b")


@weighted
def test_count_metrics(w):
    predicted, cm = LOGITS.argmax(1), fm.ConfusionMatrix(Y, S >= 0.5, sample_weight=w)
    ratios = [cm.metric(f"{side}_likelihood_ratio") for side in ("positive", "negative")]
    assert ratios == approx(sk.class_likelihood_ratios(Y, S >= 0.5, sample_weight=w))
    assert cm.metric("selection_rate") == approx(np.average(S >= 0.5, weights=w))
    assert (cm.metric("fdr"), cm.metric("dice")) == approx((1 - cm.precision(), cm.f1()))
    assert cm.metric("tpr") == cm.metric("sensitivity") == cm.recall()
    for weights in ("linear", "quadratic"):
        expected = sk.cohen_kappa_score(K, predicted, weights=weights, sample_weight=w)
        assert value("cohen_kappa", K, LOGITS, w, weights=weights) == approx(expected)


def test_weighted_kappa_follows_a_declared_order_or_asks_for_one():
    order, kappa = ["low", "mid", "high"], fm.metric("cohen_kappa", weights="quadratic")
    y, p = (
        pd.Categorical.from_codes(c, order, True) for c in ([0, 0, 1, 1, 2, 2], [0, 1, 1, 2, 2, 1])
    )
    found = [
        fm.from_bytes(fm.Report(y, p, metrics=kappa).to_bytes())[kappa],
        fm.by_group(y, p, groups=[0] * 6, metrics=kappa)[kappa][0],
        fm.compare(y, {"a": p}, kappa).estimates["a"].value,
        fm.ConfusionMatrix(list(y), list(p), labels=order).metric(kappa),
    ]
    assert found == approx([4 / 7] * 4)
    with pytest.raises(ValueError, match="pass it as labels="):
        fm.ConfusionMatrix(list(y), list(p)).metric(kappa)


@weighted
def test_calibration_and_normalized_entropy(w):
    shares = softmax(LOGITS)
    for y, scores in ((Y, FINE), (K, shares)):
        skill = sk.d2_log_loss_score(y, scores, sample_weight=w)
        assert value("normalized_entropy", y, scores, w) == approx(1 - skill)
        for options in ({"norm": "l2", "n_bins": 7}, {"strategy": "quantile", "norm": "max"}):
            expected = fm.calibration_error(y, scores, sample_weight=w, **options)
            assert value("calibration_error", y, scores, w, **options) == approx(expected)
    ratio = np.average(FINE, weights=w) / np.average(Y, weights=w)
    assert value("calibration_ratio", Y, FINE, w) == approx(ratio)
    assert fm.Report(Y, y_score=FINE, sample_weight=w)[fm.metric("calibration_ratio")] == approx(
        ratio
    )


def test_the_calibration_ratio_is_best_at_one():
    scaled = FINE * Y.mean() / FINE.mean()
    models = {"low": 0.6 * scaled, "high": 1.2 * scaled, "right": scaled}
    assert fm.compare(Y, models, "calibration_ratio").ranking == ["right", "high", "low"]
    with pytest.raises(ValueError, match="best at 1"):
        fm.integrations.lightgbm.metric("calibration_ratio")


def test_torchmetrics_agrees():
    torch, tm = pytest.importorskip("torch"), pytest.importorskip("torchmetrics.functional")
    binary, of = (torch.tensor(FINE), torch.tensor(Y)), tm.classification
    for ours, theirs in [
        (
            value("recall_at_precision", Y, FINE, precision=0.6),
            of.binary_recall_at_fixed_precision(*binary, 0.6)[0],
        ),
        (
            value("precision_at_recall", Y, FINE, recall=0.6),
            of.binary_precision_at_fixed_recall(*binary, 0.6)[0],
        ),
        (
            value("recall_at_fpr", Y, FINE, fpr=0.2),
            of.binary_sensitivity_at_specificity(*binary, 0.8)[0],
        ),
        (
            1 - value("fpr_at_recall", Y, FINE, recall=0.6),
            of.binary_specificity_at_sensitivity(*binary, 0.6)[0],
        ),
        (
            value("calibration_error", Y, FINE, norm="l2"),
            of.binary_calibration_error(*binary, norm="l2"),
        ),
        (
            value("precision_at_k", Y, FINE, k=20),
            tm.retrieval.retrieval_precision(*binary, top_k=20),
        ),
        (value("recall_at_k", Y, FINE, k=20), tm.retrieval.retrieval_recall(*binary, top_k=20)),
        (
            value("ndcg", Y[None], FINE[None], k=20),
            tm.retrieval.retrieval_normalized_dcg(*binary, top_k=20),
        ),
    ]:
        assert ours == approx(float(theirs), abs=1e-6)


@pytest.mark.parametrize("average", ["macro", "weighted", "micro"])
def test_an_average_over_some_classes(average):
    predicted, shares, some = LOGITS.argmax(1), softmax(LOGITS), [1, 3, 4]
    options = {"average": average, "classes": some}
    assert value("f1", K, shares, **options) == approx(
        sk.f1_score(K, predicted, labels=some, average=average)
    )
    expected = sk.roc_auc_score(np.eye(5)[K][:, some], shares[:, some], average=average)
    assert value("roc_auc", K, shares, **options) == approx(expected)


def test_classes_are_named_checked_and_stored():
    metric = fm.metric("f1", classes=["B", "I"])
    assert metric.name == "f1_macro_of_B_I" and pickle.loads(pickle.dumps(metric)) == metric
    report = fm.from_bytes(fm.Report([*"OOB"], [*"OBB"], metrics=metric).to_bytes())
    assert report.scalars() == {metric.name: approx(2 / 3)}  # "I" has not come yet
    for matrix in (fm.ConfusionMatrix([0], [0]), fm.ConfusionMatrix(["B"], ["B"], labels=[*"OB"])):
        with pytest.raises(ValueError, match="classes lists"):
            matrix.metric(metric)
    with pytest.raises(ValueError, match="classes needs an average"):
        fm.metric("accuracy", classes=[1])


def test_a_threshold_per_label():
    y, scores = multilabel_rows()
    points = fm.best_threshold(y, scores, multilabel=True)
    alone = [fm.best_threshold(*pair) for pair in zip(y.T, scores.T, strict=True)]
    assert points.threshold.tolist() == [point.threshold for point in alone]
    assert "f1" in str(points).splitlines()[0] and ", f1 0." in str(alone[0])
    assert fm.ThresholdCurve(y[:, 0], scores[:, 0]).at(alone[0]).f1() == alone[0].value
    f1 = fm.metric("f1", average=None)
    for threshold in (points, points.threshold, list(points.threshold)):
        report = fm.from_bytes(fm.Report(y, y_score=scores, threshold=threshold).to_bytes())
        assert report[f1] == approx(points.value) and "a threshold per label" in str(report)
    assert report.to_dict()["threshold"] == points.threshold.tolist()
    with pytest.raises(ValueError, match="threshold has 2 values"):
        fm.Report(y, y_score=scores, threshold=[0.2, 0.7])


def test_thresholds_stay_with_their_labels_in_any_order_of_columns():
    y, scores = (pd.DataFrame(x, columns=[*"abcd"]) for x in multilabel_rows())
    points, turned = fm.best_threshold(y, scores, multilabel=True), [*"dcba"]
    f1, by_name = fm.metric("f1", average=None), dict(zip("abcd", points.threshold, strict=True))
    for threshold in (points, by_name, pd.Series(by_name)):
        assert fm.Report(y[turned], y_score=scores[turned], threshold=threshold)[f1] == approx(
            points.value
        )
    report = fm.Report(y, y_score=scores, threshold=points.threshold)
    report.update(y[turned], y_score=scores[turned])
    assert report[f1] == approx(points.value)


def test_the_gains_table():
    gains, parts = fm.ThresholdCurve(Y, FINE).gains(), np.argsort(-FINE).reshape(10, 30)
    assert gains.rows.tolist() == [30] * 10 and gains.positives == approx(Y[parts].sum(1))
    assert gains.predicted == approx(FINE[parts].mean(1)) and gains.observed == approx(
        Y[parts].mean(1)
    )
    assert gains.threshold.tolist() == FINE[parts].min(1).tolist()
    assert gains.capture[1] == approx(value("recall_at_k", Y, FINE, share=0.2))
    assert gains.lift[1] == approx(value("lift_at_k", Y, FINE, share=0.2))
    at = fm.ConfusionMatrix(Y, gains.threshold[1] <= FINE)
    assert gains.ks[1] == approx(at.youden_j()) and gains.to_pandas().ks[2] == gains.ks[1]
    assert len(str(gains).splitlines()) == 11 and "<table" in gains._repr_html_()
    assert fm.ThresholdCurve([0, 1, 1, 1], [0.5] * 4).gains(2).positives.tolist() == [1.5, 1.5]
    logits = fm.ThresholdCurve(Y, np.log(FINE / (1 - FINE)))
    assert logits.gains(score_type="logit").predicted == approx(gains.predicted)
    assert np.isnan(logits.gains().predicted).all()


def test_too_many_predicted_frauds_are_plain_to_see():
    rng = np.random.default_rng(0)
    risk = np.minimum(np.exp(rng.normal(-9.2, 1.5, 1_000_000)), 0.5)
    y = rng.random(len(risk)) < risk
    report = fm.Report(y, y_score=1.6 * risk, sample_weight=np.ones(len(y)))
    assert re.search(r"Calibration ratio +1\.[5-7]", str(report))
    assert re.search(r"Calibration error +0\.000\d{3}\b", str(report))
    assert "total weight 1000000," in str(report)
    ax = report.plot("calibration", ax=Figure().add_subplot())
    predicted, observed = ax.lines[0].get_data()
    assert ax.get_xscale() == "log" and len(predicted) >= 10
    assert np.median(predicted / observed) == approx(1.6, rel=0.2)


@pytest.mark.parametrize("rows", [300, 100_000])
@pytest.mark.parametrize("dtype", ["f8", "f4", "f2", "g"])
def test_minus_infinity_is_the_lowest_score(kernels, rows, dtype):
    y, scores = binary_rows(rows)
    masked, plain = (np.where(scores < 0.3, low, scores).astype(dtype) for low in (-np.inf, -1))
    streamed = fm.ThresholdCurve()
    for part in np.array_split(np.arange(rows), 3):
        streamed.update(y[part], masked[part])
    area, macro = fm.roc_auc_score(y, plain), fm.metric("average_precision", average="macro")
    assert streamed.roc_auc() == fm.from_bytes(streamed.to_bytes()).roc_auc() == approx(area)
    assert streamed.at(-np.inf).recall() == 1 and streamed.thresholds[-1] == -np.inf
    assert streamed.metric(macro) == approx(fm.ThresholdCurve(y, plain).metric(macro))
    assert fm.compare(y, {"a": masked}).estimates["a"].value == approx(area)
    assert fm.by_group(y, y_score=masked, groups=0 * y)["roc_auc"] == approx([area])
    assert fm.Report(y, y_score=masked, score_type="logit")["roc_auc"] == approx(area)
    low, high = fm.ThresholdCurve(y, masked, max_bins=8).roc_auc_bounds()
    assert low <= area <= high
    for call in (lambda: fm.roc_auc_score(y, masked), lambda: fm.ThresholdCurve(y, -masked)):
        with pytest.raises(ValueError, match="an infinite value"):
            call()


def test_a_perfect_model_has_the_best_likelihood_ratio():
    name, y = "positive_likelihood_ratio", [0, 0, 1, 1, 2, 2]
    report = fm.Report(y, y, metrics=name)
    assert report[name] == np.inf and report.to_dict()[name] is None and "inf" in str(report)
    assert fm.best_threshold([0, 0, 1, 1], [0.1, 0.2, 0.8, 0.9], name).threshold > 0.2
    assert fm.Report([0, 1], [0, 0])["negative_likelihood_ratio"] == 1
    assert fm.Report([0, 1], [1, 0])["negative_likelihood_ratio"] == np.inf


@pytest.mark.parametrize("logits", [[-np.inf, 0], [[0, -np.inf], [0, 0]]])
def test_an_impossible_true_class_costs_what_a_probability_of_zero_does(logits):
    found = fm.Report([1, 0], y_score=logits, score_type="logit")["log_loss"]
    assert found == approx(fm.log_loss([1, 0], [0, 0.5]))


def test_an_ignored_candidate_takes_no_rank():
    options = {"ignore_label": -1, "score_type": "raw", "metrics": "mrr"}
    assert fm.Report([[-1, 1, 0]], y_score=[[5, -np.inf, 1]], **options)["mrr"] == 0.5


def test_the_top_of_a_matrix_needs_an_average():
    report = fm.Report([0, 1, 2], y_score=np.eye(3))
    with pytest.raises(ValueError, match='average="macro"'):
        report[fm.metric("precision_at_k", k=1)]
    assert report[fm.metric("precision_at_k", k=1, average="macro")] == 1


@pytest.mark.parametrize("name", ["precision_at_k", "lift_at_k"])
@pytest.mark.parametrize("k", [2, 4, 10])
def test_the_chance_of_a_top_is_the_value_of_a_constant_score(name, k):
    metric = fm.metric(name, k=k)
    found = fm.Report([0, 0, 0, 1], y_score=[0.5] * 4, metrics=metric).to_dict()
    assert found["chance"][metric.name] == pytest.approx(found[metric.name])
