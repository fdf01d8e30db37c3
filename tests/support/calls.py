"""Random calls of the 35 functions that scikit-learn also has, over every argument and target."""

import inspect

import numpy as np
import scipy.sparse
from sklearn import metrics

import fastmetrics as fm
from support.awkward import pick

FUNCTIONS = [name for name in fm.__all__ if name.islower() and hasattr(metrics, name)]
OF_LABELS = [
    name
    for name in FUNCTIONS
    if {"y_pred", "y2"} & {*inspect.signature(getattr(fm, name)).parameters}
]
CURVES = [name for name in FUNCTIONS if name.endswith(("curve", "thresholds"))]
OF_GAINS = ["dcg_score", "ndcg_score"]
OF_QUERIES = [*OF_GAINS, "coverage_error", *(name for name in FUNCTIONS if "ranking" in name)]
CLASSES = [
    [0, 1, 2, 3],
    [0, 1, 2, 3],
    [-1, 1, 5, 10**6],
    [1, 2, 3, 4],
    [0.0, 1.0, 2.0, 4.0],
    ["a", "bb", "c", "猫"],
]
OPTIONS = {
    "adjusted": [False, True],
    "average": ["binary", "micro", "macro", "weighted", "samples", None],
    "beta": [0, 0.5, 1, 2.0, np.inf],
    "digits": [0, 4, 13],
    "drop_intermediate": [False, True],
    "ignore_ties": [False, True],
    "k": [1, 1, 2, 3],
    "log_base": [2, 10, 0.5, np.e],
    "max_fpr": [None, 0.1, 0.5, 1],
    "multi_class": ["ovr", "ovr", "ovo"],
    "normalize": [False, True],
    "output_dict": [False, True],
    "replace_undefined_by": [np.nan, 1.0],
    "samplewise": [False, True],
    "scale_by_half": ["auto", False, True],
    "warn_for": [(), ("recall",), ["precision", "f-score"]],
    "weights": [None, "linear", "quadratic"],
    "zero_division": ["warn", 0, 1.0, np.nan],
}
SPECIAL_OPTIONS = {
    ("confusion_matrix", "normalize"): [None, "true", "pred", "all"],
    ("class_likelihood_ratios", "replace_undefined_by"): [np.nan, 1.0, {"LR+": 9.0, "LR-": 0.5}],
}


def parameters(name):
    return inspect.signature(getattr(fm, name)).parameters


def _scores(rng, name, rows, columns):
    scores = rng.integers(1, pick(rng, [4, 1000]), (rows, max(columns, 2))).astype(float)
    scores /= scores.sum(axis=1, keepdims=True)
    if "y_proba" not in parameters(name) and name != "roc_auc_score":
        scores = scores * 4 - 1 if rng.random() < 0.5 else scores
    return scores[:, 1] if columns == 1 else scores


def draw(rng, name):
    """Return (data, options). Some calls are invalid, as when an option misfits the target."""
    rows = pick(rng, [1, 2, 5, 12, 40, 40])
    if name == "auc":
        x = rng.integers(9, size=rows) / 8
        return [pick(rng, [x, np.sort(x), np.sort(x)[::-1]]), rng.normal(size=rows)], {}
    target = pick(rng, ["binary", "binary", "multiclass", "multilabel"])
    if name in OF_QUERIES and rng.random() < 0.9:
        target = "multilabel"
    if target == "multilabel":
        classes = np.arange(pick(rng, [2, 3, 9, 70]) if name in OF_QUERIES else rng.integers(2, 5))
        truth, other = (rng.random((2, rows, len(classes))) < rng.random()).astype(pick(rng, "?lf"))
        if name in OF_GAINS:
            truth = truth * pick(rng, [1, rng.integers(-1, 5), rng.random(truth.shape)])
        elif name in OF_QUERIES:
            truth = pick(rng, [np.array, scipy.sparse.csr_array, scipy.sparse.csc_matrix])(truth)
        elif name in OF_LABELS:
            truth, other = (
                pick(rng, [np.array, scipy.sparse.csr_array, scipy.sparse.csc_matrix])(m)
                for m in (truth, other)
            )
    else:
        classes = np.array(pick(rng, CLASSES)[: 2 if target == "binary" else rng.integers(3, 5)])
        classes = (
            classes.astype(bool) if classes.tolist() == [0, 1] and rng.random() < 0.3 else classes
        )
        truth, other = (
            rng.choice(classes, rows, p=rng.dirichlet(np.ones(len(classes)))) for _ in range(2)
        )
    if name not in OF_LABELS:
        is_flat = name in CURVES or (target == "binary" and rng.random() < 0.8)
        other = _scores(rng, name, rows, 1 if is_flat else len(classes))

    some = rng.permutation(classes)[: rng.integers(len(classes)) + 1]
    weights = rng.integers(target == "multilabel", 9, size=rows)  # eighths add up exactly
    choices = OPTIONS | {
        "labels": [classes, some, some.tolist()] if name in OF_LABELS else [classes],
        "pos_label": classes.tolist(),
        "sample_weight": [weights, weights / 8, (weights / 8).tolist()],
        "target_names": [[f"the class number {i}" for i in range(len(classes))]],
    }
    options = {
        option: pick(rng, SPECIAL_OPTIONS.get((name, option), choices[option]))
        for option in parameters(name)
        if option in choices
        and (option in ("beta", "average", "multi_class") or rng.random() < 0.5)
        and (name, option) != ("roc_auc_score", "pos_label")
    }
    if options.get("average") == "binary" and name not in OF_LABELS:
        del options["average"]
    return [truth, other], options


def assert_same(found, expected, dtypes=True, note=""):
    """Equal in type, shape and dtype, and in value up to rounding."""
    assert not isinstance(found, Exception), (note, found)
    if isinstance(expected, dict):
        assert list(found) == list(expected), note
        found, expected = tuple(found.values()), tuple(expected.values())
    if isinstance(expected, tuple):
        for pair in zip(found, expected, strict=True):
            assert_same(*pair, dtypes, note)
    elif expected is None or isinstance(expected, str):
        assert found == expected, note
    else:
        if isinstance(expected, np.ndarray):
            assert found.shape == expected.shape, note
            assert found.dtype == expected.dtype or not dtypes, note
        else:
            assert type(found) is float, note
        np.testing.assert_allclose(found, expected, 1e-10, 1e-12, err_msg=note)
