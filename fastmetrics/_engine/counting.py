"""Count pairs of labels into a confusion matrix or per-class counts."""

from collections.abc import Callable

import numpy as np

from _fastmetrics.constants import MAX_MATRIX_CLASSES
from fastmetrics._engine import dispatch
from fastmetrics._inputs.columns import Array, Labels, recode, share_classes
from fastmetrics._inputs.options import locate
from fastmetrics._inputs.rows import changed_input, check_weights

NAMES = ("y_true", "y_pred")
_INT64 = np.dtype(np.int64)


def check_matrix_size(classes: int) -> None:
    if classes > MAX_MATRIX_CLASSES:
        raise ValueError(
            f"There are {classes:,} classes, but a confusion matrix holds at most "
            f"{MAX_MATRIX_CLASSES:,}. Were ids or scores passed as labels? A Report, and "
            "functions such as f1_score, give count metrics of any number of classes."
        )


def count_labels(
    truth: Labels,
    predicted: Labels,
    weights: Array | None,
    dense: bool,
    names: tuple[str, str] = NAMES,
    only: Array | None = None,
) -> tuple[Array, Array]:
    """Return the sorted classes that occur and their matrix, or else their rows of tn, fp, fn, tp.

    Classes outside `only` may be counted together as one of them.
    """
    (a, a_classes), (b, b_classes) = truth, predicted
    if a_classes is None and b_classes is None:
        found = dispatch.kernels.count_pairs(a, b, weights, dense, 0)
        if found is not None:
            if a.dtype is _INT64 and b.dtype is _INT64:
                return found
            return found[0].astype(_label_dtype(a, b)), found[1]
        check_weights(weights)
    a, b, classes = share_classes(truth, predicted, names)
    if dense and len(classes) > 64:
        a, b, classes = _shrink(a, b, classes, only)
        check_matrix_size(len(classes))
    found = dispatch.kernels.count_pairs(a, b, weights, dense, len(classes))
    if found is None:
        check_weights(weights)
        raise changed_input()
    return classes[found[0]], found[1]


def _label_dtype(a: Array, b: Array) -> np.dtype[np.generic]:
    dtype = np.result_type(a.dtype, b.dtype)
    if "f" in (a.dtype.kind, b.dtype.kind):
        return np.dtype(np.float64)
    return _INT64 if dtype.kind == "f" else dtype  # NumPy promotes int64 with uint64 to float64


def _shrink(a: Array, b: Array, classes: Array, only: Array | None) -> tuple[Array, Array, Array]:
    """Drop unused categories and lump unwanted classes, as a matrix grows with their square."""
    found = dispatch.kernels.count_pairs(a, b, None, False, len(classes))
    if found is None:
        raise changed_input()
    kept = used = found[0]
    stand_ins = np.zeros(len(classes), np.int64)
    stand_ins[used] = used
    if only is not None:
        unwanted = used[locate(classes[used], only, ("y_true", "labels")) < 0]
        stand_ins[unwanted] = unwanted[:1]
        kept = np.unique(stand_ins[used])
    if len(kept) == len(classes):
        return a, b, classes
    mapping = np.searchsorted(kept, stand_ins).astype(np.int32)
    return recode(a, mapping), recode(b, mapping), classes[kept]


def mend_true_negatives(counts: Array, recount: Callable[[int], float]) -> None:
    """Recount the weighted true negatives that rounding may have lost in a subtraction.

    Only a class that takes part in nearly all the weight is at risk.
    """
    for index in np.flatnonzero(counts[0] < 1e-3 * counts[1:].sum(axis=0)).tolist():
        counts[0, index] = recount(index)


def weight_without(truth: Labels, predicted: Labels, weights: Array, label: object) -> float:
    """The weight of the rows that have this class on neither side."""
    a, b, classes = share_classes(truth, predicted, NAMES)
    code = classes.tolist().index(label)
    return float(np.sum(weights, where=(a != code) & (b != code), dtype=np.float64))
