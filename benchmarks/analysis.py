"""Intervals, comparisons and groups."""

import numpy as np
import polars as pl
import rapidstats
import torch
from MLstatkit import Delong_test
from sklearn.metrics import f1_score
from torchmetrics.retrieval import RetrievalNormalizedDCG

import fastmetrics as fm
from benchmarks.case import MILLION, OURS, SKLEARN, add
from benchmarks.data import Binary

LOOPED = 5  # of the 1,000 resamples; the loop's time is scaled up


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

    def loop():
        draws = (d.random.integers(rows, size=rows) for _ in range(LOOPED))
        return np.mean([f1_score(d.y[draw], d.pred[draw]) for draw in draws])

    return {
        OURS: lambda: fm.interval(fm.ConfusionMatrix(d.y, d.pred), "f1", n_resamples=1000).value,
        SKLEARN: loop,
    }


add("analysis", "1,000 bootstrap AUCs", 100_000, bootstrap_auc, {"rapidstats": 30}, tolerance=2e-3)
add("analysis", "paired DeLong test", MILLION, paired_delong, {"MLstatkit": 50})
add("analysis", "AUC of 10,000 groups", MILLION, grouped_auc, {"polars": 4})
add(
    "analysis", "NDCG@10 of 10,000 queries", MILLION, query_ndcg, {"polars": 4, "torchmetrics": 100}
)
add(
    "analysis",
    "F1 interval",
    MILLION,
    f1_interval,
    {SKLEARN: 1000},
    tolerance=0.02,
    peer_scale=1000 / LOOPED,
)
