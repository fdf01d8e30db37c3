"""Find the values that `ignore_label` skips, and read multilabel indicators around them."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from fastmetrics._inputs.columns import Array, Labels, is_sparse, kind_of
from fastmetrics._inputs.errors import bad_row


def find_ignored(truth: Labels, labels: Sequence[Any], gaps: Array | None = None) -> Any:
    """The mask of the ignored values, or None if there are none. The label None is a gap."""
    values, classes = truth
    if is_sparse(values):
        stored = find_ignored((np.asarray(values.data), None), labels)
        return None if stored is None else _with_data(values, stored) != 0
    ignored = gaps
    for label in () if gaps is not None and gaps.all() else labels:
        if label is None:
            found = np.isnan(values) if values.dtype.kind == "f" and classes is None else None
        else:
            found = _find_label(values, classes, label)
        if found is not None:
            ignored = found if ignored is None else ignored | found
    return ignored if ignored is not None and ignored.any() else None


def _with_data(matrix: Any, data: Array) -> Any:
    return type(matrix)((data, matrix.indices, matrix.indptr), matrix.shape)


def _find_label(values: Array, classes: Array | None, label: Any) -> Array | None:
    kind = "numbers" if classes is None else kind_of(classes)
    if isinstance(label, str) != (kind == "strings"):
        if not values.size or (values.dtype.kind == "f" and np.isnan(values).all()):
            return None
        raise ValueError(f"ignore_label={label!r} cannot occur in y_true, which holds {kind}.")
    if classes is not None:
        listed = classes.tolist()
        label = listed.index(label) if label in listed else -1
    elif values.dtype.kind in "bf" and values.size:
        # NumPy would cast the label to a dtype in which it overflows.
        limit = 1 if values.dtype.kind == "b" else float(np.finfo(values.dtype).max)
        if abs(label) > limit and abs(label) != math.inf:
            return None
        if values.dtype.type(label).item() != label:  # it would match a neighbour
            return None
    found: Array = values == label
    return found


def mask_indicators(values: Any, ignored: Any, name: str) -> Any:
    """The positive cells. Only 1 is positive, as a batch may not show both values."""
    if is_sparse(values):
        return _mask_sparse(values, ignored, name)
    positive: Array = values == 1
    if values.dtype.kind != "b":
        settled = positive if ignored is None else positive | ignored
        if not (settled | (values == 0)).all():
            # Beside 0, a -1 means something else, such as "unknown".
            negative = 0 if (~settled & (values == 0)).any() else -1
            for place in np.argwhere(~settled & (values != negative))[:1]:
                raise _no_indicator(name, int(place[0]), values[tuple(place)])
    return positive if ignored is None else positive & ~ignored


def _mask_sparse(values: Any, ignored: Any, name: str) -> Any:
    positive, others = (
        _with_data(values, m) != 0 for m in (values.data == 1, ~np.isin(values.data, (0, 1)))
    )
    if ignored is not None:
        positive, others = positive > ignored, others > ignored
    for row, column in np.transpose(others.nonzero())[:1].tolist():
        raise _no_indicator(name, row, values[row, column])
    return positive


def _no_indicator(name: str, row: int, value: object) -> ValueError:
    cause = (
        f"{value}, which is no multilabel indicator (use ignore_label to skip it, or "
        "multilabel=False for masks and token sequences),"
    )
    return bad_row(name, row, cause)


def per_row(mask: Any) -> Array:
    """How many cells of each row are marked, in a dense or a sparse matrix."""
    return np.ravel(mask.sum(axis=1))
