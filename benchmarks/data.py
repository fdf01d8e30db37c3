"""Synthetic predictions. Each run draws a fresh seed unless one is given."""

import os
from functools import cached_property

import numpy as np

SEED = int(os.environ.get("BENCHMARK_SEED", 0))


def sigmoid(logits):
    return 1 / (1 + np.exp(-logits))


class Binary:
    """int64 labels and float64 probabilities with an AUC near 0.86."""

    def __init__(self, rows, prevalence=0.1):
        self.rows, self.random = rows, np.random.default_rng(SEED)
        self.y = (self.random.random(rows) < prevalence).astype(np.int64)
        self.y[:2] = 0, 1
        self.logits = self.random.normal(size=rows) + 1.5 * self.y - 2
        self.score = sigmoid(self.logits)
        self.pred = (self.score >= 0.5).astype(np.int64)
        self.weights = self.random.random(rows)

    def variants(self, count):
        """The probabilities of so many models that are alike."""
        return {
            i: sigmoid(self.logits + 0.5 * self.random.normal(size=self.rows)) for i in range(count)
        }

    def some(self, share):
        return self.random.random(self.rows) < share


class Multiclass:
    """Evenly spread int64 classes, 70% of them predicted rightly."""

    def __init__(self, rows, classes=10):
        self.rows, self.classes, self.random = rows, classes, np.random.default_rng(SEED)
        self.y = self.random.permutation(np.arange(rows) % classes)
        self.pred = np.where(self.random.random(rows) < 0.7, self.y, np.roll(self.y, 1))
        self.weights = self.random.random(rows)

    @cached_property
    def logits(self):
        logits = self.random.normal(size=(self.rows, self.classes))
        logits[np.arange(self.rows), self.y] += 2
        return logits

    @cached_property
    def score(self):
        shares = np.exp(self.logits)
        return shares / shares.sum(axis=1, keepdims=True)


class Multilabel:
    """int64 indicators."""

    def __init__(self, rows, classes=10):
        random = np.random.default_rng(SEED)
        self.y = (random.random((rows, classes)) < 0.2).astype(np.int64)
        self.y[:, :2] = self.y[:, :1] ^ [0, 1]  # so that each row has an AUC
        self.score = sigmoid(random.normal(size=self.y.shape) + 2 * self.y - 1.5)
        self.pred = (self.score >= 0.5).astype(np.int64)
        self.weights = random.random(rows)


SCORES = {
    "logits": lambda d: d.logits,
    "saturated": lambda d: sigmoid(15 * (d.logits + 1)),
    "100 distinct": lambda d: d.score.round(2),
    "a third tied": lambda d: np.where(d.some(1 / 3), 0.25, d.score),
    "sorted": lambda d: np.sort(d.score),
    "300 decades": lambda d: 10 ** (300 * d.score - 150),
    "cluster and sentinels": lambda d: np.where(d.some(0.1), -999, 1 + 1e-9 * d.logits),
    "float32": lambda d: d.score.astype(np.float32),
    "float16": lambda d: d.score.astype(np.float16),
    "int64": lambda d: (1e6 * d.logits).astype(np.int64),
    "strided": lambda d: np.column_stack([1 - d.score, d.score])[:, 1],
}
