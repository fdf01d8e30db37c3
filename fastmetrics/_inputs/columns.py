"""Turn any container into NumPy arrays that the kernels can read."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
# (values, classes). Without classes, the values are the labels: bool, integer or float, not yet
# checked for NaN or fractions. With classes, which are sorted, distinct and perhaps not all used,
# the values are integer indices into them. A plain tuple, because small calls count nanoseconds.
Labels: TypeAlias = tuple[Array, Array | None]


def read_labels(data: object, name: str) -> Labels:
    """Read class labels of any shape."""
    values = np.asarray(data)
    return (values, None) if values.dtype.kind in "biuf" else factorize(values, name)


def read_numbers(data: object, name: str) -> Array:
    """Read scores or weights of any shape as bool, integer or float, not yet checked for NaN."""
    return np.asarray(data)


def factorize(values: Array, name: str) -> tuple[Array, Array]:
    """Return (codes, sorted classes) for labels of any dtype."""
    classes, codes = np.unique(values, return_inverse=True)
    return codes, classes


def share_classes(a: Labels, b: Labels, names: tuple[str, str]) -> tuple[Array, Array, Array]:
    """Code two columns by the union of their classes: (a's codes, b's codes, classes)."""
    plain = [values if classes is None else classes[values] for values, classes in (a, b)]
    codes, classes = factorize(np.concatenate(plain), names[0])
    return codes[: len(a[0])], codes[len(a[0]) :], classes
