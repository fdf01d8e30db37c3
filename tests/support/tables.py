"""Data and comparisons that the tests of the three tables share."""

import tracemalloc

import numpy as np
import pytest

import fastmetrics as fm

SCORE_DTYPES = ["float64", "float32", "float16", "bfloat16", "int64", "uint64", "int8", "bool"]


def binary_rows(rows=400, seed=0, decimals=2):
    """Truth and probabilities, with ties."""
    rng = np.random.default_rng(seed)
    y = (rng.random(rows) < 0.3).astype(np.int64)
    return y, (1 / (1 + np.exp(1 - 1.5 * y - rng.normal(size=rows)))).round(decimals)


def class_rows(rows=400, classes=4, seed=0):
    """Truth and logits."""
    rng = np.random.default_rng(seed)
    y = rng.integers(classes, size=rows)
    return y, rng.normal(size=(rows, classes)) + 1.5 * np.eye(classes)[y]


def multilabel_rows(rows=300, labels=4, seed=0):
    y, scores = binary_rows(rows * labels, seed)
    return y.reshape(rows, labels), scores.reshape(rows, labels)


def softmax(logits):
    shares = np.exp(logits - logits.max(axis=1, keepdims=True))
    return shares / shares.sum(axis=1, keepdims=True)


def weights_for(rows, seed=1):
    """Fractions, a tenth of them 0."""
    rng = np.random.default_rng(seed)
    return rng.random(rows) * (rng.random(rows) > 0.1)


def as_dtype(probabilities, dtype):
    """Scores in the same order. The wide integers differ only beyond float64's precision."""
    if dtype == "bfloat16":
        torch = pytest.importorskip("torch")
        return torch.tensor(probabilities).bfloat16()
    if dtype == "bool":
        return probabilities > 0.4
    if dtype.startswith("float"):
        return probabilities.astype(dtype)
    start = {"int64": -(2**62), "uint64": 2**63 + 5, "int8": -50}[dtype]
    return (probabilities * 100).astype(dtype) + np.dtype(dtype).type(start)


def cells(y, flagged, weights=None):
    """[[tn, fp], [fn, tp]] by brute force."""
    y, flagged = np.asarray(y, bool), np.asarray(flagged, bool)
    weights = np.ones(len(y), int) if weights is None else weights
    return np.array([[weights[(y == t) & (flagged == p)].sum() for p in (0, 1)] for t in (0, 1)])


def contents(table):
    """Everything that can be read from a table, as plain values."""
    if isinstance(table, fm.Report):
        return table.to_dict()
    if isinstance(table, fm.ConfusionMatrix):
        parts = table.labels.tolist(), table.names, table.counts.tolist(), table.total
        return [*parts, str(table.counts.dtype)]
    curves = [column.tolist() for column in table.roc()]
    return [*curves, table.thresholds.tolist(), contents(table.at(np.inf)), table.roc_auc_bounds()]


def assert_same(a, b):
    """Equal throughout, floats to within rounding."""
    if isinstance(a, fm.ConfusionMatrix | fm.ThresholdCurve | fm.Report):
        assert type(a) is type(b)
        assert_same(contents(a), contents(b))
    elif isinstance(a, dict):
        assert a.keys() == b.keys()
        for key in a:
            assert_same(a[key], b[key])
    elif isinstance(a, list | tuple):
        for pair in zip(a, b, strict=True):
            assert_same(*pair)
    else:
        assert a == b or (type(a) is float and a == pytest.approx(b, 1e-10, 1e-13, nan_ok=True))


def peak_memory(call):
    tracemalloc.start()
    try:
        return call(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
