"""Evaluate a classifier on a million rows, and time each metric beside scikit-learn."""

import timeit
from collections.abc import Callable
from functools import partial

import numpy as np
import sklearn.metrics
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression

import fastmetrics as fm

TRAIN, TEST = 20_000, 1_000_000


def milliseconds(call: Callable[[], object], repeat: int) -> float:
    return 1000 * min(timeit.repeat(call, number=1, repeat=repeat))


features, labels = make_classification(
    TRAIN + TEST, n_features=8, n_informative=5, weights=[0.9], random_state=0
)
model = LogisticRegression().fit(features[:TRAIN], labels[:TRAIN])
y = labels[TRAIN:]
predicted = model.predict(features[TRAIN:])
score = model.predict_proba(features[TRAIN:])[:, 1]

print(fm.ConfusionMatrix(y, predicted, names=["normal", "fault"]))
print(f"\n{'':24}{'value':>8}{'fastmetrics':>14}{'scikit-learn':>15}{'faster':>9}")
for name, output in [
    ("confusion_matrix", predicted),
    ("accuracy_score", predicted),
    ("precision_score", predicted),
    ("recall_score", predicted),
    ("f1_score", predicted),
    ("matthews_corrcoef", predicted),
    ("roc_auc_score", score),
    ("average_precision_score", score),
    ("log_loss", score),
]:
    ours, theirs = (partial(getattr(library, name), y, output) for library in (fm, sklearn.metrics))
    value = ours()
    np.testing.assert_allclose(value, theirs(), rtol=1e-9)
    fast, slow = milliseconds(ours, 20), milliseconds(theirs, 3)
    shown = "above" if np.ndim(value) else f"{value:.4f}"
    print(f"{name:24}{shown:>8}{fast:>11.2f} ms{slow:>12.1f} ms{slow / fast:>8.0f}x")
print(f"\n{len(y):,} rows; threads: {fm.get_num_threads()}. Every value matches scikit-learn's.")
