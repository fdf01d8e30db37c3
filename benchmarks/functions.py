"""scikit-learn's functions: the core suite, then every function, dtype, container and score."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import scipy.sparse
import sklearn.calibration
import torch

import fastmetrics as fm
from benchmarks import peers
from benchmarks.case import MILLION, OURS, READING, SKLEARN, add, drop_in
from benchmarks.data import SCORES, SEED, Binary, Multiclass, Multilabel
from fastmetrics._engine.dispatch import kernels


def matrix(classes, peers_for=peers.for_matrix, name="confusion_matrix", **options):
    def build(rows):
        d = Binary(rows) if classes == 2 else Multiclass(rows, classes)
        contenders = drop_in(name, d.y, d.pred, **options) | peers_for(d.y, d.pred, classes)
        return contenders | {READING: lambda: (d.y.sum(), d.pred.sum())}

    return build


def ranking(name, scores=lambda d: d.score, prevalence=0.1, weighted=False):
    def build(rows):
        d = Binary(rows, prevalence)
        score, weights = scores(d), d.weights if weighted else None
        contenders = drop_in(name, d.y, score, sample_weight=weights)
        if getattr(score, "dtype", None) == np.float16:  # for which scikit-learn 1.10 can give NaN
            wide = drop_in(name, d.y, score.astype(np.float32), sample_weight=weights)
            contenders[SKLEARN] = wide[SKLEARN]
        return contenders | peers.for_ranking(name, d.y, score, weights)

    return build


def call(name, task, output="pred", convert=lambda column: column, weighted=False, **options):
    def build(rows):
        d = task(rows)
        weights = {"sample_weight": d.weights} if weighted else {}
        return drop_in(name, convert(d.y), convert(getattr(d, output)), **weights, **options)

    return build


AUC_FLOOR = {"avx512": 130, "avx2": 95, "baseline": 60}[kernels.__name__.rpartition(".")[2]]

for rows in (256, 10_000, MILLION, 10 * MILLION):
    # The floors at 256 rows, 1M and 10M.
    for title, build, floors, more in [
        ("confusion_matrix, binary", matrix(2), (100, 200, 100), {}),
        ("confusion_matrix, 10 classes", matrix(10), (100, 100, 100), {"NumPy": 2}),
        (
            "f1_score, macro",
            matrix(10, peers.for_macro_f1, "f1_score", average="macro"),
            (100,) * 3,
            {},
        ),
        ("roc_auc_score", ranking("roc_auc_score"), (100, AUC_FLOOR, AUC_FLOOR), {"scors": 8}),
        ("roc_auc_score, weighted", ranking("roc_auc_score", weighted=True), (100, 30, 30), {}),
        ("average_precision_score", ranking("average_precision_score"), (100, 100, 100), {}),
        ("roc_curve", call("roc_curve", Binary, "score"), (30, 45, 45), {}),
        (
            "precision_recall_curve",
            call("precision_recall_curve", Binary, "score"),
            (30, 40, 40),
            {},
        ),
    ]:
        wanted = {}
        if rows == 256:
            wanted = {SKLEARN: floors[0]} | ({"scors": 2} if "scors" in more else {})
        elif rows >= MILLION:
            wanted = {SKLEARN: floors[1 if rows == MILLION else 2]} | more
        if rows == 10 * MILLION and "NumPy" in more:
            wanted[READING] = 1 / 1.25
        add("core", title, rows, build, wanted)


def add_both(suite, title, build, floor=25):
    add(suite, title, 10_000, build)
    add(suite, title, MILLION, build, {SKLEARN: floor})


MACRO = {"average": "macro"}
for name, options in {
    "accuracy_score": {},
    "zero_one_loss": {},
    "hamming_loss": {},
    "precision_score": MACRO,
    "recall_score": {"average": "weighted"},
    "fbeta_score": {"beta": 2, "average": "micro"},
    "jaccard_score": MACRO,
    "precision_recall_fscore_support": {},
    "multilabel_confusion_matrix": {},
    "classification_report": {},
}.items():
    floor = 100 if name == "classification_report" else 25
    add_both("functions", f"{name}, 10 classes", call(name, Multiclass, **options), floor)
    add_both("functions", f"{name}, multilabel", call(name, Multilabel, **options))
    sparse = call(name, Multilabel, convert=scipy.sparse.csr_array, **options)
    add_both("functions", f"{name}, sparse", sparse, 10)


def log_loss(task):
    def build(rows):
        d = task(rows)
        by_hand = {"NumPy": lambda: peers.numpy_log_loss(d.y, d.score)}
        return drop_in("log_loss", d.y, d.score) | by_hand

    return build


def area(rows):
    x, y = np.sort(Binary(rows).score), Binary(rows).weights
    by_hand = {"NumPy": lambda: np.trapezoid(y, x), READING: lambda: (x.sum(), y.sum())}
    return drop_in("auc", x, y) | by_hand


def calibration(strategy):
    def build(rows):
        d, libraries = Binary(rows), {OURS: fm, SKLEARN: sklearn.calibration}
        return {
            title: lambda library=library: library.calibration_curve(
                d.y, d.score, strategy=strategy
            )
            for title, library in libraries.items()
        }

    return build


def at_thresholds(rows):
    d = Binary(rows)
    return {
        title: lambda library=library: library.metric_at_thresholds(
            d.y, d.score.round(1), library.f1_score
        )
        for title, library in {OURS: fm, SKLEARN: sklearn.metrics}.items()
    }


for title, build, floor in [
    ("accuracy_score, binary", call("accuracy_score", Binary), 25),
    ("f1_score, binary", call("f1_score", Binary), 25),
    ("f1_score, weighted rows", call("f1_score", Multiclass, weighted=True, **MACRO), 25),
    ("f1_score, samples", call("f1_score", Multilabel, average="samples"), 25),
    ("balanced_accuracy_score", call("balanced_accuracy_score", Multiclass), 25),
    ("matthews_corrcoef", call("matthews_corrcoef", Multiclass), 100),
    ("matthews_corrcoef, weighted", call("matthews_corrcoef", Binary, weighted=True), 100),
    ("cohen_kappa_score", call("cohen_kappa_score", Multiclass, weights="quadratic"), 25),
    ("class_likelihood_ratios", call("class_likelihood_ratios", Binary), 25),
    ("confusion_matrix_at_thresholds", call("confusion_matrix_at_thresholds", Binary, "score"), 20),
    ("metric_at_thresholds, 11 distinct", at_thresholds, 25),
    ("auc", area, 25),
    ("roc_auc_score, max_fpr", call("roc_auc_score", Binary, "score", max_fpr=0.1), 25),
    (
        "roc_auc_score, one-vs-rest",
        call("roc_auc_score", Multiclass, "score", multi_class="ovr"),
        40,
    ),
    (
        "roc_auc_score, one-vs-one",
        call("roc_auc_score", Multiclass, "score", multi_class="ovo"),
        25,
    ),
    ("roc_auc_score, multilabel", call("roc_auc_score", Multilabel, "score"), 25),
    ("roc_auc_score, micro", call("roc_auc_score", Multilabel, "score", average="micro"), 25),
    (
        "average_precision_score, 10 classes",
        call("average_precision_score", Multiclass, "score"),
        25,
    ),
    ("log_loss, binary", log_loss(Binary), 40),
    ("log_loss, 10 classes", log_loss(Multiclass), 40),
    ("brier_score_loss, binary", call("brier_score_loss", Binary, "score"), 25),
    ("brier_score_loss, 10 classes", call("brier_score_loss", Multiclass, "score"), 25),
    ("d2_log_loss_score", call("d2_log_loss_score", Multiclass, "score"), 25),
    ("d2_brier_score", call("d2_brier_score", Binary, "score"), 25),
    ("hinge_loss, binary", call("hinge_loss", Binary, "logits"), 25),
    ("hinge_loss, 10 classes", call("hinge_loss", Multiclass, "logits"), 25),
    ("top_k_accuracy_score", call("top_k_accuracy_score", Multiclass, "score"), 25),
    ("calibration_curve", calibration("uniform"), 25),
    ("calibration_curve, quantile", calibration("quantile"), 25),
]:
    add_both("functions", title, build, floor)
for title, build, floor in [
    ("det_curve", call("det_curve", Binary, "score"), 40),
    ("roc_curve, weighted", call("roc_curve", Binary, "score", weighted=True), 30),
]:
    add_both("functions", title, build, floor)
    add("functions", title, 10 * MILLION, build, {SKLEARN: floor})
add(
    "functions",
    "roc_auc_score, samples",
    2000,
    call("roc_auc_score", Multilabel, "score", average="samples"),
)


def queries(name, columns, convert=None, **options):
    def build(rows):
        d = Multilabel(rows, columns)
        grades = np.random.default_rng(SEED + 1).integers(1, 5, d.y.shape)
        truth = d.y * grades if name.endswith("dcg_score") else d.y
        score = convert(d.score) if convert else d.score
        contenders = drop_in(name, truth, score, **options)
        if name == "ndcg_score" and options and not convert:  # the peer ignores ties
            contenders["NumPy"] = lambda: peers.numpy_ndcg(truth, score, **options)
        return contenders

    return build


for name, options, floors in [
    ("ndcg_score", {"k": 10}, {SKLEARN: 50, "NumPy": 2}),
    ("ndcg_score", {}, {}),
    ("dcg_score", {"k": 10}, {}),
    ("label_ranking_average_precision_score", {}, {SKLEARN: 50}),
    ("label_ranking_loss", {}, {SKLEARN: 25}),
    ("coverage_error", {}, {SKLEARN: 10}),
]:
    title = f"{name}, top 10" if options else name
    add("functions", f"{title}, 100 columns", 10_000, queries(name, 100, **options), floors)
    if not floors:
        continue
    for rows, columns in (256, 10), (100, 10_000):
        add("inputs", f"{title}, {columns:,} columns", rows, queries(name, columns, **options))
    for kind, convert in {"11 distinct": lambda s: s.round(1), "float32": np.float32}.items():
        build = queries(name, 100, convert, **options)
        add("scores", f"{title}, 100 columns, {kind}", 10_000, build)

for classes in (100, 1000):
    add_both("inputs", f"confusion_matrix, {classes} classes", matrix(classes))
    f1 = matrix(classes, peers.for_macro_f1, "f1_score", **MACRO)
    add_both("inputs", f"f1_score, {classes} classes", f1)
for name, options in {
    "log_loss": {},
    "top_k_accuracy_score": {"k": 5},
    "roc_auc_score": {"multi_class": "ovr"},
}.items():
    wide = call(name, lambda rows: Multiclass(rows, 1000), "score", **options)
    add("inputs", f"{name}, 1000 classes", 10_000, wide)

WORDS = np.array(
    ["airplane", "automobile", "bird", "cat", "deer", "dog", "frog", "horse", "ship", "truck"]
)
for title, convert, floor in [
    *(
        (dtype, lambda c, dtype=dtype: c.astype(dtype), 25)
        for dtype in ("int8", "int32", "float32", "float64")
    ),
    ("big-endian", lambda c: c.astype(">i8"), 25),
    ("strided", lambda c: np.column_stack([c, c])[:, 0], 25),
    ("sparse ids", lambda c: c * 10**12, 25),
    ("lists", np.ndarray.tolist, 25),
    ("pandas", pd.Series, 25),
    ("pandas Int64", lambda c: pd.Series(c, dtype="Int64"), 25),
    ("polars", pl.Series, 25),
    ("pyarrow", pa.array, 25),
    ("torch", torch.from_numpy, 25),
    ("fixed-width strings", WORDS.take, 50),
    ("object strings", lambda c: WORDS[c].astype(object), 200),
    ("lists of strings", lambda c: WORDS[c].tolist(), 25),
    ("pandas strings", lambda c: pd.Series(WORDS[c]), 200),
    ("pandas categorical", lambda c: pd.Series(WORDS[c], dtype="category"), 200),
]:
    add_both(
        "inputs",
        f"confusion_matrix, {title}",
        call("confusion_matrix", Multiclass, convert=convert),
        floor,
    )
add_both(
    "inputs", "confusion_matrix, bool", call("confusion_matrix", Binary, convert=lambda c: c > 0)
)
add_both(
    "inputs", "confusion_matrix, weighted", call("confusion_matrix", Multiclass, weighted=True)
)
add_both(
    "inputs", "log_loss, Fortran order", call("log_loss", Multiclass, "score", np.asfortranarray)
)
add_both(
    "inputs", "roc_auc_score, lists", call("roc_auc_score", Binary, "score", np.ndarray.tolist)
)


def polars_strings(rows):
    d = Multiclass(rows)
    frame = pl.DataFrame({"y": WORDS[d.y], "pred": WORDS[d.pred]})
    return {
        OURS: lambda: np.sort(fm.confusion_matrix(frame["y"], frame["pred"]), axis=None),
        "polars": lambda: frame.group_by("y", "pred").len()["len"].sort(),
    }


def bfloat16_scores(rows):
    d = Binary(rows)
    tensor = torch.from_numpy(d.score).bfloat16()
    widened = ranking("roc_auc_score", lambda _: tensor.float().numpy())(rows)
    return widened | {OURS: lambda: fm.roc_auc_score(d.y, tensor)}


add("inputs", "confusion_matrix, polars strings", MILLION, polars_strings, {"polars": 2})
add_both("scores", "roc_auc_score, ordinary", ranking("roc_auc_score"))
add_both("scores", "roc_auc_score, bfloat16", bfloat16_scores)
for title, scores in SCORES.items():
    add_both("scores", f"roc_auc_score, {title}", ranking("roc_auc_score", scores))
for prevalence in (0.0001, 0.01, 0.5, 0.9):
    for name in ("roc_auc_score", "average_precision_score"):
        add_both(
            "scores",
            f"{name}, {100 * prevalence:g}% positive",
            ranking(name, prevalence=prevalence),
        )
