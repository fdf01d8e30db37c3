"""Turn any container into NumPy arrays that the kernels can read."""

from typing import Any

import numpy as np

from _fastmetrics.recode import recode
from _fastmetrics.views import is_plain, view_plain
from fastmetrics._inputs.classes import (
    Array,
    BadRowError,
    Column,
    Labels,
    coded,
    kind_of,
    label_values,
    row_of,
    share_classes,
    union_classes,
)
from fastmetrics._inputs.containers import (
    UnreadableError,
    is_sparse,
    reader_for,
)
from fastmetrics._inputs.errors import OptionError
from fastmetrics._inputs.float_formats import BFLOAT16, epsilon, is_bfloat16, round_to
from fastmetrics._inputs.objects import BytesError, text_fault

__all__ = [
    "BFLOAT16",
    "Array",
    "Column",
    "Labels",
    "dense",
    "epsilon",
    "factorize",
    "is_bfloat16",
    "is_sparse",
    "kind_of",
    "label_values",
    "read_labels",
    "read_named",
    "read_numbers",
    "read_once",
    "recode",
    "repeatable",
    "round_to",
    "share_classes",
    "union_classes",
]

_ndarray = np.ndarray


def read_labels(data: Any, name: str) -> Labels:
    """Read class labels of any shape."""
    if (plain := view_plain(data)) is not None:
        return plain, None
    return _read(data, name, True)


def read_numbers(data: Any, name: str) -> Array:
    """Read scores or weights of any shape as bool, integer or float, not yet checked for NaN."""
    if (plain := view_plain(data)) is not None:
        return plain
    return read_named(data, name)[0]


def read_named(data: Any, name: str) -> Labels:
    """`read_numbers`, as a `Column` if the container names its columns."""
    if (plain := view_plain(data)) is not None:
        return plain, None
    labels = values, classes = _read(data, name, False)
    if classes is None:
        return labels
    if not values.size:
        return np.empty(values.shape), None
    if kind_of(classes) != "strings":
        raise ValueError(f"{name} must hold numbers, not {kind_of(classes)}.")
    fault = text_fault(label_values(labels).ravel().tolist())
    raise BadRowError(row_of(fault.row, values.shape), fault.cause).named(name)


def read_once(data: Any, name: str, as_labels: bool = True) -> Any:
    """Return what reads as `data` does, but at no cost. A sparse matrix and None pass."""
    if data is None or (type(data) is _ndarray and is_plain(data)) or is_sparse(data):
        return data
    if as_labels and type(data) is Column:
        return data
    return Column.of(read_labels(data, name) if as_labels else read_named(data, name))


def repeatable(data: Any) -> Any:
    """An Arrow stream can be read only once, unlike the table that it gives."""
    return data.read_all() if hasattr(data, "read_all") else data


def dense(data: Any) -> Any:
    return data.toarray() if is_sparse(data) else data


def factorize(values: Array, name: str) -> tuple[Array, Array]:
    """Return (codes, sorted classes) for labels of any dtype."""
    return coded(read_labels(values, name), name)


def _read(data: Any, name: str, exact: bool) -> Labels:
    try:
        labels = reader_for(type(data))(data, exact)
        if labels[0].ndim:
            return labels
        found = "a single value"
    except UnreadableError as error:
        found = str(error)
    except RecursionError:
        found = "a sequence nested without end"
    except BadRowError as error:
        raise error.named(name) from None
    except BytesError:
        if exact:
            raise TypeError(f"{name} holds bytes. Decode them to strings first.") from None
        found = "bytes"
    except BufferError as error:
        raise ValueError(f"{name} is Arrow data that cannot be read: {error}.") from None
    raise OptionError(
        f"{name} must be an array of {'labels' if exact else 'real numbers'}, not {found}."
    )
