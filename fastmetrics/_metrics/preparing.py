"""Tell the reader what a call's metrics say about its rows."""

from functools import reduce
from operator import or_

from fastmetrics._engine.scanning import Reads
from fastmetrics._metrics.metric import Metric
from fastmetrics._metrics.of_curves import SCORES
from fastmetrics._predictions.predictions import Predictions


def reads_of(metrics: list[Metric]) -> Reads:
    return reduce(or_, (metric.source.reads for metric in metrics), Reads.NOTHING)


def prepare(rows: Predictions, metrics: list[Metric], has_groups: bool = False) -> None:
    """Call this before any view is used."""
    rows.planned = reads_of(metrics)
    if not any(metric.takes_grades or metric.source.needs_order for metric in metrics):
        return
    are_ranks = all(metric.source.keeps_rows_whole for metric in metrics)
    if are_ranks:  # one relevant candidate per row ranks alike as a class or as a label
        rows.one_hot_rows = None
    if any(metric.source.needs_order for metric in metrics):
        rows.follow_declared_order()
    elif (has_groups or rows.form.multilabel) and all(
        metric.takes_grades or metric.source.key == SCORES for metric in metrics
    ):
        rows.read_grades(needs_zero=not are_ranks)
