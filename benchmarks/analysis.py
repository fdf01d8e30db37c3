"""Intervals, comparisons and groups."""

from functools import partial

import numpy as np
import polars as pl
import rapidstats
import torch
from MLstatkit import Delong_test
from torchmetrics.retrieval import RetrievalNormalizedDCG

import fastmetrics as fm
from benchmarks.case import MILLION, NO_LEVEL, ONE_AUC, OURS, TWO_MODELS, add
from benchmarks.data import Binary


def bootstrap_auc(rows):
    d = Binary(rows)
    peer = rapidstats.Bootstrap(iterations=1000, sampling_method="multinomial", seed=0)

    def ours():
        curve = fm.ThresholdCurve(d.y, d.score)
        found = fm.interval(curve, "roc_auc", method="bootstrap", n_resamples=1000)
        return found.low, found.value, found.high

    return {OURS: ours, "rapidstats": lambda: peer.roc_auc(d.y, d.score)}


def paired_delong(rows):
    d = Binary(rows)
    a, b = (d.logits + 0.5 * d.random.normal(size=rows) for _ in range(2))
    return {
        OURS: lambda: fm.compare(d.y, {"a": a, "b": b}).difference("a", "b").p_value,
        "MLstatkit": lambda: Delong_test(d.y, a, b)[1],
    }


def grouped_auc(rows):
    d = Binary(rows)
    user = d.random.integers(rows // 100, size=rows)
    frame = pl.DataFrame({"y": d.y, "score": d.score, "user": user})
    positives = pl.col("y").sum()
    wins = (pl.col("score").rank() * pl.col("y")).sum() - positives * (positives + 1) / 2
    auc = wins / (positives * (pl.len() - positives))

    def ours():
        return fm.by_group(d.y, y_score=d.score, groups=user, metrics=["roc_auc"]).mean("roc_auc")

    return {
        OURS: ours,
        "polars": lambda: frame.group_by("user").agg(auc=auc)["auc"].fill_nan(None).mean(),
    }


def query_ndcg(rows):
    d = Binary(rows)
    query, grade = d.random.integers(rows // 100, size=rows), d.y * d.random.integers(1, 4, rows)
    frame = pl.DataFrame({"grade": grade, "score": d.score, "query": query})
    ndcg = fm.metric("ndcg", k=10)

    def dcg(top):
        return (top / (pl.int_range(top.len()) + 2).log(2)).sum()

    best = pl.col("grade").top_k(10).sort(descending=True)
    found = dcg(pl.col("grade").sort_by("score", descending=True).head(10)) / dcg(best)
    tensors = [torch.tensor(column) for column in (d.score, grade, query)]
    return {
        OURS: lambda: fm.by_group(grade, y_score=d.score, groups=query, metrics=ndcg).mean(ndcg),
        "polars": lambda: frame.group_by("query").agg(ndcg=found)["ndcg"].fill_nan(None).mean(),
        "torchmetrics": lambda: RetrievalNormalizedDCG("skip", top_k=10)(*tensors),
    }


def f1_interval(rows):
    d = Binary(rows)

    def by_hand():
        cells = np.bincount(2 * d.y + d.pred, minlength=4)
        _, fp, fn, tp = d.random.multinomial(rows, cells / rows, 1000).T
        return np.quantile(2 * tp / (2 * tp + fp + fn), [0.025, 0.975])

    return {OURS: lambda: fm.interval(fm.ConfusionMatrix(d.y, d.pred), "f1")[1:3], "NumPy": by_hand}


def in_aucs(call):
    """`call` gets the rows, and as `d.models` two models' probabilities."""

    def build(rows):
        d = Binary(rows)
        d.models, d.keys = d.variants(2), d.random.integers(10_000, size=rows)
        return {OURS: lambda: call(d), ONE_AUC: lambda: fm.roc_auc_score(d.y, d.score)}

    return build


def ten_models(metric):
    def build(rows):
        d = Binary(rows)
        ten, two = d.variants(10), d.variants(2)
        return {
            OURS: lambda: fm.compare(d.y, ten, metric),
            TWO_MODELS: lambda: fm.compare(d.y, two, metric),
        }

    return build


def group_intervals(metric):
    def build(rows):
        d = Binary(rows)
        keys = d.random.integers(10_000, size=rows)
        call = partial(fm.by_group, d.y, y_score=d.score, groups=keys, metrics=metric)
        return {OURS: partial(call, level=0.95), NO_LEVEL: call}

    return build


def interval_of(metric):
    return lambda d: fm.interval(fm.ThresholdCurve(d.y, d.score), metric)


def compare_by(metric):
    return lambda d: fm.compare(d.y, d.models, metric)


AT_A_CUT = [
    fm.metric("recall_at_fpr", fpr=0.01),
    fm.metric(
        "recall_at_fpr", fpr=0.0001
    ),  # so few rows lie above this cut that they are resampled
    fm.metric("precision_at_recall", recall=0.8),
    fm.metric("precision_at_k", k=100),
]
for title, call, most in [
    ("interval of average_precision", interval_of("average_precision"), 6),
    ("Report", lambda d: fm.Report(d.y, y_score=d.score).to_dict(), 4),
    ("Report with intervals", lambda d: fm.Report(d.y, y_score=d.score).to_dict(level=0.95), 12),
    ("compare by log_loss", compare_by("log_loss"), 2),
    ("compare by roc_auc", compare_by("roc_auc"), 10),
    ("compare by average_precision", compare_by("average_precision"), 12),
    (
        "compare by roc_auc, 10,000 clusters and weights",
        lambda d: fm.compare(d.y, d.models, clusters=d.keys, sample_weight=d.weights),
        20,
    ),
    *((f"interval of {metric.name}", interval_of(metric), 50) for metric in AT_A_CUT),
    *((f"compare by {metric.name}", compare_by(metric), 50) for metric in AT_A_CUT),
]:
    add("analysis", title, MILLION, in_aucs(call), {ONE_AUC: 1 / most})
for name in ("roc_auc", "log_loss", "accuracy"):
    add("analysis", f"ten models by {name}", MILLION, ten_models(name), {TWO_MODELS: 1 / 6})
for name in ("roc_auc", "average_precision", "f1", "mcc", "log_loss"):
    title = f"intervals of {name} in 10,000 groups"
    add("analysis", title, MILLION, group_intervals(name), {NO_LEVEL: 1 / 3})

add("analysis", "1,000 bootstrap AUCs", 100_000, bootstrap_auc, {"rapidstats": 30}, tolerance=2e-3)
add("analysis", "paired DeLong test", MILLION, paired_delong, {"MLstatkit": 50})
add("analysis", "AUC of 10,000 groups", MILLION, grouped_auc, {"polars": 4})
add(
    "analysis", "NDCG@10 of 10,000 queries", MILLION, query_ndcg, {"polars": 4, "torchmetrics": 100}
)
add("analysis", "F1 interval", MILLION, f1_interval, {"NumPy": 2}, tolerance=0.005)
