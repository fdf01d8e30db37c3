"""Every built-in metric, with parameters for those that need some."""

import numpy as np

import fastmetrics as fm

PARAMETERS = {
    "fbeta": {"beta": 2},
    "recall_at_fpr": {"fpr": 0.2},
    "fpr_at_recall": {"recall": 0.6},
    "precision_at_recall": {"recall": 0.6},
    "recall_at_precision": {"precision": 0.6},
    "precision_at_k": {"share": 0.3},
    "recall_at_k": {"share": 0.25},
    "lift_at_k": {"share": 0.3},
    "hit_rate": {"k": 2},
    "top_k_accuracy": {"k": 1},
}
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
EVERY_METRIC = [
    *METRICS.values(),
    MARKEDNESS,
    TRUE_SHARE,
    fm.metric("cohen_kappa", weights="quadratic"),
    fm.metric("roc_auc", max_fpr=0.3),
    fm.metric("precision_at_k", k=7),
    fm.metric("top_k_accuracy", k=2),
    fm.metric("ndcg", k=2),
    fm.metric("calibration_error", n_bins=4, norm="l2", strategy="quantile"),
]
QUERIES = ("ndcg", "mrr", "hit_rate")  # which one score per row can give only in groups
OF_ONE_SCORE = [name for name in METRICS if name not in QUERIES]
