"""Read and count multilabel indicators, dense or sparse."""

from typing import Any, NamedTuple

import numpy as np

from fastmetrics._engine import dispatch
from fastmetrics._engine.counting import mend_true_negatives
from fastmetrics._engine.truth import split_two_classes
from fastmetrics._inputs.columns import Array, dense, factorize, is_sparse, read_labels
from fastmetrics._inputs.rows import check_weights


class IndicatorCounts(NamedTuple):
    per_label: Array  # rows of tn, fp, fn, tp
    per_row: Array | None  # the same, unweighted
    exact: float  # weight of the rows with every label right
    inexact: float

    @property
    def total(self) -> float:
        return self.exact + self.inexact


def split_indicators(data: Any, name: str) -> tuple[Array, list[Any]]:
    """Return (mask of the greater value, the one or two values) of a dense matrix."""
    values, classes = read_labels(data, name)
    if classes is not None:
        raise ValueError(f"{name} has several columns, so it must hold numeric 0/1 indicators.")
    order: Any = "F" if values.flags.f_contiguous else "C"
    try:
        split = split_two_classes((values.ravel(order), None), name)
    except ValueError:
        factorize(values, name)  # the same error, with the row of the matrix
        raise
    if split is None:
        raise ValueError(
            f"{name} has several columns, so it must hold multilabel indicators, but it has more "
            "than two distinct values."
        )
    return split[0].reshape(values.shape, order=order), split[1]


def _positives(split: tuple[Array, list[Any]], other_values: list[Any]) -> Array:
    """Of two values the greater is positive. A lone value takes its meaning from the other side."""
    mask, values = split
    if len(values) == 2:
        return mask
    paired = len(other_values) == 2 and values[0] in other_values
    return mask if (values[0] == other_values[1] if paired else values[0] > 0) else ~mask


def read_indicators(data: Any, name: str) -> Array:
    return _positives(split_indicators(dense(data), name), [])


def _plain_csr(matrix: Any) -> Any:
    """Return the matrix as CSR with just its positives stored, or None if that is not simple."""
    matrix = matrix.tocsr()
    if matrix.has_canonical_format and _stores_one_positive_value(matrix):
        return matrix
    matrix = matrix.copy()
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    return matrix if _stores_one_positive_value(matrix) else None


def _stores_one_positive_value(matrix: Any) -> bool:
    found = dispatch.kernels.mask_greater_label(matrix.data) if matrix.nnz else (None, 1, 1)
    return found is not None and found[1] == found[2] > 0


def read_indicator_pair(y_true: Any, y_pred: Any, names: tuple[str, str]) -> tuple[Any, Any]:
    """Return two masks, or two CSR matrices."""
    if is_sparse(y_true) and is_sparse(y_pred):
        sparse = _plain_csr(y_true), _plain_csr(y_pred)
        if sparse[0] is not None and sparse[1] is not None:
            return sparse
    a, b = split_indicators(dense(y_true), names[0]), split_indicators(dense(y_pred), names[1])
    return _positives(a, b[1]), _positives(b, a[1])


def _for_kernel(matrix: Any) -> Any:
    if isinstance(matrix, np.ndarray):
        return np.ascontiguousarray(matrix)
    return matrix.indptr, np.require(matrix.indices, np.int32, ["C", "A"])


def count_indicators(
    truth: Any, predicted: Any, weights: Array | None, per_row: bool, needs_tn: bool = True
) -> IndicatorCounts:
    rows, labels = truth.shape
    found = dispatch.kernels.count_indicators(
        _for_kernel(truth), _for_kernel(predicted), weights, rows, labels, per_row
    )
    if found is None:
        check_weights(weights)
        raise ValueError("y_true or y_pred is a damaged sparse matrix: an index is out of range.")
    counts = IndicatorCounts(*found)
    if not isinstance(truth, np.ndarray):
        counts.per_label[0] = np.maximum(counts.total - counts.per_label[1:].sum(axis=0), 0)
        if weights is not None and needs_tn:
            mend_true_negatives(
                counts.per_label, lambda label: _weight_without(truth, predicted, weights, label)
            )
    return counts


def _weight_without(truth: Any, predicted: Any, weights: Array, label: int) -> float:
    either = truth[:, [label]].toarray()[:, 0] != 0
    either |= predicted[:, [label]].toarray()[:, 0] != 0
    return float(np.sum(weights, where=~either, dtype=np.float64))
