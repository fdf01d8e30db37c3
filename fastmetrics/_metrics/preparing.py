"""Tell the reader what a call's metrics say about its rows."""

from fastmetrics._metrics.metric import Metric
from fastmetrics._metrics.of_curves import SCORES
from fastmetrics._predictions.predictions import Predictions


def prepare(rows: Predictions, metrics: list[Metric], has_groups: bool = False) -> None:
    """Call this before any view is used."""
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
