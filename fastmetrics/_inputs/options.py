"""Check options, and read lists of classes."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np

from fastmetrics._inputs.columns import Array, factorize, read_labels, round_to
from fastmetrics._inputs.errors import bad_option
from fastmetrics._inputs.objects import is_missing

# Lists, arrays, series, tensors and sparse matrices share no protocol that a checker could verify.
Data: TypeAlias = Any
Label: TypeAlias = int | float | str | np.generic

_NUMBERS: tuple[Any, ...] = (float, int, Real)  # the first two spare most calls a slow check


def check_flag(name: str, value: object) -> None:
    if not isinstance(value, (bool, np.bool_)):
        raise bad_option(name, value, "True or False")


def check_number(
    name: str,
    value: Any,
    low: float,
    high: float,
    *,
    open_low: bool = False,
    open_high: bool = False,
) -> float:
    if not (
        isinstance(value, _NUMBERS)
        and (low < value if open_low else low <= value)
        and (value < high if open_high else value <= high)
    ):
        bounds = f"{'(' if open_low else '['}{low:g}, {high:g}{')' if open_high else ']'}"
        raise bad_option(name, value, f"a number in {bounds}")
    return float(value)


def check_integer(name: str, value: Any, least: int) -> int:
    if not isinstance(value, (int, Integral)) or int(value) < least:
        raise bad_option(name, value, f"an integer of at least {least}")
    return int(value)


def check_bins(n_bins: Any, name: str = "n_bins") -> int:
    check_number(name, check_integer(name, n_bins, 1), 1, 1e6)
    return int(n_bins)


def as_scalar(value: Any) -> Any:
    """Unwrap one item of an array or a tensor."""
    return value.item() if getattr(value, "ndim", None) == 0 else value


def read_label(name: str, value: Any) -> Any:
    """Return one class as a Python scalar, which compares exactly. None passes."""
    if value is None or type(value) is int:  # the defaults, in calls of a few microseconds
        return value
    value = as_scalar(value)
    if not (isinstance(value, (int, str, float, Real)) and value == value):
        raise bad_option(name, value, "a number, a bool or a string")
    return value


def read_ignored(value: Any) -> Any:
    """Return None, one label, or a sorted tuple in which None stands for missing values."""
    is_several = isinstance(value, (list, tuple, set, frozenset, range)) or np.ndim(value) > 0
    if value is None or not (is_several or is_missing(value)):
        return read_label("ignore_label", value)
    values = list(value) if is_several else [value]
    labels = {read_label("ignore_label", item) for item in values if not is_missing(item)}
    ordered = sorted(labels, key=lambda label: (isinstance(label, str), label))
    if any(map(is_missing, values)):
        return (*ordered, None)
    return tuple(ordered) if len(ordered) > 1 else next(iter(ordered), None)


def read_classes(labels: Data, name: str = "labels") -> Array:
    """Read a list of distinct classes, keeping its order."""
    values, classes = read_labels(labels, name)
    if values.ndim != 1 or not len(values):
        raise ValueError(f"{name} must list at least one class, but its shape is {values.shape}.")
    if classes is None:
        values, classes = factorize(values, name)
    uses = np.bincount(values)
    if uses.max() > 1:
        raise ValueError(f"{name} lists {classes.tolist()[uses.argmax()]!r} more than once.")
    listed: Array = classes[values]
    return listed


def optional_classes(labels: Data) -> Array | None:
    return None if labels is None else read_classes(labels)


def locate(wanted: Array, among: Array, names: tuple[str, str]) -> Array:
    """Return the position of each wanted class in `among`, or -1."""
    sought, known = wanted.tolist(), among.tolist()
    if sought and known and isinstance(sought[0], str) != isinstance(known[0], str):
        raise ValueError(
            f"{names[0]} and {names[1]} must both be strings or both be numbers, but they hold "
            f"{sought[0]!r} and {known[0]!r}."
        )
    positions = {label: position for position, label in enumerate(known)}
    return np.array([positions.get(label, -1) for label in sought], np.intp)


def show_classes(classes: Sequence[object] | Array) -> str:
    shown = classes[:8].tolist() if isinstance(classes, np.ndarray) else classes[:8]
    return "[" + ", ".join(map(repr, shown)) + (", ...]" if len(classes) > 8 else "]")


def read_threshold(threshold: Any, dtype: np.dtype[Any]) -> Any:
    """Round a threshold to the scores' dtype, as a Python number that compares exactly."""
    value = as_scalar(threshold)
    check_number("threshold", value, -np.inf, np.inf)
    return value if dtype.itemsize > 8 else round_to(value, dtype)
