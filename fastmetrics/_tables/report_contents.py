"""Which metrics a Report shows, and which sums it keeps for them."""

from dataclasses import replace
from typing import Any

import numpy as np

from fastmetrics._engine.scanning import Reads
from fastmetrics._metrics.lookup import find_metric, find_metrics
from fastmetrics._metrics.metric import Metric
from fastmetrics._metrics.of_counts import CLASS_COUNTS, COUNTS
from fastmetrics._metrics.of_curves import SCORES
from fastmetrics._metrics.of_rows import ClassLosses, RowValues
from fastmetrics._metrics.preparing import reads_of
from fastmetrics._predictions.predictions import Predictions
from fastmetrics._predictions.task import Form, Task
from fastmetrics._sums.base import Stored, require
from fastmetrics._sums.rows import ClassSums

CLASS_WEIGHTS = "class_weights"  # the sums that give the chance levels where no others do
_FOR_ANY_TASK = ["precision", "recall", "f1", "roc_auc", "average_precision"]
_FOR_ANY_TASK += ["log_loss", "brier_score", "calibration_error"]
_USUAL = find_metrics(["accuracy", "balanced_accuracy", "mcc", "cohen_kappa", *_FOR_ANY_TASK])
# Of one score per row, the usual sums give the ratio too.
_RATIO = replace(find_metric("calibration_ratio"), source=find_metric("calibration_error").source)
_USUAL_MULTILABEL = find_metrics(["accuracy", "hamming_loss", *_FOR_ANY_TASK])


class Contents:
    """For rows of one form. Without `metrics`, they are the usual ones that such rows can give."""

    def __init__(self, metrics: list[Metric] | None, task: Task, form: Form) -> None:
        for metric in metrics or ():
            metric._check(task, form)
        usual = _USUAL_MULTILABEL if form.multilabel else _USUAL
        usual = [*usual, _RATIO] if form.has_one_score else usual
        self.form = form
        self.metrics = metrics or [m for m in usual if not m.source.refusal(task, form)]
        # The sort comes last, so that it reuses the memory of the losses.
        sources = sorted((m.source for m in self.metrics), key=lambda s: s.key == SCORES)
        self.sources = {source.key: source for source in sources}
        if any(source.decides for source in sources):  # the counts know the classes
            self.sources.setdefault(COUNTS, CLASS_COUNTS)
        self.reads = reads_of(self.metrics)
        # A user's function may raise, and a loss may warn that probabilities do not sum to 1.
        has_loss = any(
            isinstance(x, RowValues | ClassLosses) and Reads.SOFTMAX in x.reads for x in sources
        )
        may_warn = has_loss and task.score_type == "probability" and form.columns > 1
        may_raise = any(
            m.origin.maker == "from_rows" or m.source.keeps_images_whole for m in self.metrics
        )
        self.can_wait = not (may_warn or may_raise)
        # An exact curve gives the counts, in the dtype that all batches together promote to.
        is_exact = form.has_one_score and form.is_cut and task.max_bins is None
        self.cuts_when_read = is_exact and {COUNTS, SCORES} <= self.sources.keys()
        self._kept = [
            s for key, s in self.sources.items() if key != COUNTS or not self.cuts_when_read
        ]
        self._weighs_classes = not {COUNTS, SCORES} & self.sources.keys()

    def fill(self, rows: Predictions, at_once: bool) -> dict[str, Any]:
        rows.planned = self.reads
        if self.cuts_when_read:
            _ = rows.codes, rows.cut  # they check the classes and the scores
        sums = {source.key: source.fill(rows, at_once) for source in self._kept}
        if self._weighs_classes:
            sums[CLASS_WEIGHTS] = _weigh_classes(rows)
        return sums

    def fill_squares(self, rows: Predictions) -> dict[str, Any]:
        sources = [source for source in self._kept if not source.keeps_squares]
        rows = rows.with_squared_weights() if sources else rows
        return {source.key: source.fill(rows, True) for source in sources}

    def load(self, stored: dict[str, Stored], task: Task) -> dict[str, Any]:
        form, labels = self.form, task.labels
        require(form.columns > 0 or (form.columns == 0 and form.has_predictions))
        require(labels is None or form.has_one_score or form.columns in (0, len(labels)))
        sums = {source.key: source.load(stored[source.key], task, form) for source in self._kept}
        if self._weighs_classes:
            classes = 2 if form.has_one_score else form.columns
            sums[CLASS_WEIGHTS] = ClassSums.load(stored[CLASS_WEIGHTS], classes, 2)
        return sums


def _weigh_classes(rows: Predictions) -> ClassSums:
    codes, weights = rows.codes, rows.weights_of(rows.codes)
    if rows.form.multilabel:
        counted = np.ones(codes.shape, bool) if weights is None else weights.astype(np.float64)
        sums = np.column_stack([counted.sum(axis=0, where=codes), counted.sum(axis=0)])
    else:
        own = np.bincount(codes.astype(np.intp), weights, len(rows.classes.labels))
        sums = np.column_stack([own, np.full_like(own, own.sum())])
    return ClassSums(sums.astype(np.int64 if rows.weights is None else np.float64))
