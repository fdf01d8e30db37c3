"""Every built-in metric, with parameters for those that need some."""

import numpy as np

import fastmetrics as fm

PARAMETERS = {"fbeta": {"beta": 2}}
METRICS = {
    name: fm.metric(name, name=name, **PARAMETERS.get(name, {})) for name in fm.metric_names()
}
OF_COUNTS = [name for name, metric in METRICS.items() if metric.source.key == "counts"]

MARKEDNESS = fm.Metric.from_counts(
    "markedness", lambda c: c.tp / (c.tp + c.fp) + c.tn / (c.tn + c.fn) - 1, limits=(-1, 1)
)


def true_share(y_true, y_score):
    """The score of the true class, for any task."""
    if y_true.shape == y_score.shape:
        return np.where(y_true, y_score, 1 - y_score)
    return y_score[np.arange(len(y_true)), y_true]


TRUE_SHARE = fm.Metric.from_rows("true_share", true_share)
EVERY_METRIC = [*METRICS.values(), MARKEDNESS, TRUE_SHARE]
