"""The tables: thresholds, reports and training loops."""

import numpy as np
import sklearn.metrics as sk
import torch
import torcheval.metrics
from torchmetrics import classification as tm

import fastmetrics as fm
from benchmarks.case import MILLION, OURS, SKLEARN, add
from benchmarks.data import SEED, Binary, Multiclass


def best_f1(rows):
    d = Binary(rows)

    def by_hand():
        precision, recall, thresholds = sk.precision_recall_curve(d.y, d.score)
        return thresholds[np.nanargmax(2 * precision * recall / (precision + recall))]

    return {OURS: lambda: fm.best_threshold(d.y, d.score, "f1").threshold, SKLEARN: by_hand}


def operating_point(name, by_hand, **parameters):
    """`by_hand` gets the curve as counts of false and true positives, and is not timed."""

    def build(rows):
        d, metric = Binary(rows), fm.metric(name, **parameters)
        fpr, tpr, _ = sk.roc_curve(d.y, d.score, drop_intermediate=False)
        answer = by_hand(fpr * (d.y == 0).sum(), tpr * d.y.sum())
        return {
            OURS: lambda: fm.Report(d.y, y_score=d.score, metrics=metric)[metric],
            SKLEARN: lambda: sk.roc_curve(d.y, d.score) and answer,
        }

    return build


def report(task):
    def build(rows):
        d = task(rows)
        keys = ["confusion_matrix", "accuracy", "balanced_accuracy", "mcc", "cohen_kappa"]
        keys += ["roc_auc", "average_precision", "log_loss", "brier_score"]

        def ours():
            values = fm.Report(d.y, y_score=d.score).to_dict()
            return [values["per_class"]["f1"], *(values[key] for key in keys)]

        def theirs():
            pred = d.score.argmax(axis=1) if d.score.ndim == 2 else (d.score >= 0.5).astype(int)
            return [
                sk.precision_recall_fscore_support(d.y, pred)[2],
                sk.confusion_matrix(d.y, pred),
                sk.accuracy_score(d.y, pred),
                sk.balanced_accuracy_score(d.y, pred),
                sk.matthews_corrcoef(d.y, pred),
                sk.cohen_kappa_score(d.y, pred),
                sk.roc_auc_score(d.y, d.score, multi_class="ovr"),
                sk.average_precision_score(d.y, d.score),
                sk.log_loss(d.y, d.score),
                sk.brier_score_loss(d.y, d.score),
            ]

        return {OURS: ours, SKLEARN: theirs}

    return build


def matrix_updates(shape, updates, ignore_label=None):
    def build(_rows):
        generator, classes = torch.Generator().manual_seed(SEED), shape[1]
        logits = torch.randn(shape, generator=generator)
        y = torch.randint(classes, shape[:1] + shape[2:], generator=generator)
        if ignore_label is not None:
            y[torch.rand(y.shape, generator=generator) < 0.05] = ignore_label
        table = fm.ConfusionMatrix(ignore_label=ignore_label)
        metric = tm.MulticlassConfusionMatrix(
            classes, ignore_index=ignore_label, validate_args=False
        )

        def ours():
            table.reset()
            for _ in range(updates):
                table.update(y, y_score=logits)
            return table.counts

        def theirs():
            metric.reset()
            for _ in range(updates):
                metric.update(logits, y)
            return metric.compute()

        return {OURS: ours, "torchmetrics": theirs}

    return build


def epoch(max_bins):
    def build(rows):
        d = Binary(rows)
        batches = list(
            zip(torch.tensor(d.y).split(256), torch.tensor(d.score).float().split(256), strict=True)
        )

        def ours():
            curve = fm.ThresholdCurve(max_bins=max_bins)
            for y, score in batches:
                curve.update(y, score)
            return curve.roc_auc()

        def run(metric):
            for y, score in batches:
                metric.update(score, y)
            return metric.compute()

        options = {"thresholds": max_bins and 200, "validate_args": False}
        peers = {"torchmetrics": lambda: run(tm.BinaryAUROC(**options))}
        if max_bins is None:
            peers["torcheval"] = lambda: run(torcheval.metrics.BinaryAUROC())
        return {OURS: ours, **peers}

    return build


for rows in (10_000, MILLION):
    for title, build, floor in [
        ("best_threshold", best_f1, 50),
        ("Report, binary", report(Binary), 50),
        ("Report, 10 classes", report(Multiclass), 50),
    ]:
        add("tables", title, rows, build, {SKLEARN: floor} if rows == MILLION else {})

for name, parameters, by_hand in [
    ("recall_at_fpr", {"fpr": 0.001}, lambda fp, tp: tp[fp <= 0.001 * fp[-1]][-1] / tp[-1]),
    (
        "precision_at_recall",
        {"recall": 0.8},
        lambda fp, tp: (tp[1:] / (tp + fp)[1:])[tp[1:] >= 0.8 * tp[-1] - 1e-6].max(),
    ),
    ("precision_at_k", {"k": 1000}, lambda fp, tp: tp[1000] / 1000),
    ("eer", {}, lambda fp, tp: np.interp(1, fp / fp[-1] + tp / tp[-1], fp / fp[-1])),
]:
    build = operating_point(name, by_hand, **parameters)
    add("tables", f"Report of {name}", 10_000, build)
    add("tables", f"Report of {name}", MILLION, build, {SKLEARN: 40})

IMAGES = (4, 21, 256, 256)
for title, rows, build, floors in [
    (
        "200 updates of 256x10 logits",
        200 * 256,
        matrix_updates((256, 10), 200),
        {"torchmetrics": 4},
    ),
    ("50 updates of 256x1000 logits", 50 * 256, matrix_updates((256, 1000), 50), {}),
    ("4 updates of 4x21x256x256 logits", 4**10, matrix_updates(IMAGES, 4), {"torchmetrics": 20}),
    ("4 updates of those with ignore_label", 4**10, matrix_updates(IMAGES, 4, 255), {}),
    ("epoch of exact AUC", 4000 * 256, epoch(None), {"torchmetrics": 7, "torcheval": 7}),
]:
    add("tables", title, rows, build, floors)
for max_bins in (200, 65_536):  # torchmetrics has 200 thresholds in both
    title = f"epoch of AUC in {max_bins:,} bins"
    add("tables", title, 4000 * 256, epoch(max_bins), {"torchmetrics": 10}, tolerance=2e-3)
