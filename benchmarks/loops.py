"""A whole epoch of a classifier's metrics, beside a torchmetrics MetricCollection."""

import torch
from torchmetrics import MetricCollection
from torchmetrics import classification as tm

import fastmetrics as fm
from benchmarks.case import OURS, add
from benchmarks.data import SEED

BATCH = 256
USUAL = {
    "accuracy": (tm.MulticlassAccuracy, {"average": "micro"}),
    fm.metric("top_k_accuracy", k=5): (tm.MulticlassAccuracy, {"average": "micro", "top_k": 5}),
    "f1": (tm.MulticlassF1Score, {}),
    "calibration_error": (tm.MulticlassCalibrationError, {}),
}
CURVES = {
    "roc_auc": (tm.MulticlassAUROC, {}),
    "average_precision": (tm.MulticlassAveragePrecision, {}),
}


def epoch(classes, metrics, device="cpu", feed=iter):
    """`feed` goes through the batches, and may do other work between them."""

    def build(rows):
        generator = torch.Generator().manual_seed(SEED)
        y = torch.randperm(rows, generator=generator) % classes
        logits = torch.randn((rows, classes), generator=generator)
        logits[torch.arange(rows), y] += 3
        batches = list(zip(y.to(device).split(BATCH), logits.to(device).split(BATCH), strict=True))
        peers = {
            str(place): make(classes, validate_args=False, **options)
            for place, (make, options) in enumerate(metrics.values())
        }
        report, collection = (
            fm.Report(metrics=list(metrics), score_type="logit"),
            MetricCollection(peers).to(device),
        )

        def ours():
            report.reset()
            for truth, scores in feed(batches):
                report.update(truth, y_score=scores)
            return list(report.scalars().values())

        def theirs():
            collection.reset()
            for truth, scores in feed(batches):
                collection.update(scores, truth)
            return [float(value) for value in collection.compute().values()]

        return {OURS: ours, "torchmetrics": theirs}

    return build


for title, rows, build, floor in [
    ("four metrics, 10 classes", 50_000, epoch(10, USUAL), 15),
    ("four metrics, 100 classes", 50_000, epoch(100, USUAL), None),
    ("four metrics, 1,000 classes", 50_000, epoch(1000, USUAL), 4),
    (
        "those with AUC and average precision, 1,000 classes",
        50_000,
        epoch(1000, USUAL | CURVES),
        15,
    ),
]:
    add("loops", title, rows, build, {"torchmetrics": floor}, tolerance=1e-3)
