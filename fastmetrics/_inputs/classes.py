"""Labels as integer codes into sorted classes."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from _fastmetrics.factorize import Coder
from _fastmetrics.recode import recode
from fastmetrics._inputs.errors import MISSING, NAN, Continuous, bad_row

Array: TypeAlias = NDArray[Any]
# (values, classes). Without classes, the values are the labels: bool, integer or float, not yet
# checked for NaN or fractions. With classes, which are sorted, distinct and perhaps not all used,
# the values are integer indices into them. A plain tuple, because small calls count nanoseconds.
Labels: TypeAlias = tuple[Array, Array | None]
Coded: TypeAlias = tuple[Array, Array]

_FEW_ROWS = 4096
_MOST_PADDING = 1 << 16  # characters


class Column(tuple[Array, Array | None]):
    """Labels with what else their container said. As an argument, they are read at no cost."""

    column_names: Sequence[Any] = ()
    declared_order: Sequence[Any] | None = None  # of an ordered categorical
    gaps: Array | None = None  # the missing values, where those are allowed

    @classmethod
    def of(cls, labels: Labels, names: Sequence[Any] = (), gaps: Array | None = None) -> "Column":
        if isinstance(labels, cls) and not names and gaps is None:
            return labels
        column = cls(labels)
        column.column_names, column.gaps = names, gaps
        return column


class BadRowError(Exception):
    """A bad value, on its way out of nested containers that each translate its row."""

    def __init__(self, row: int, cause: str = MISSING) -> None:
        self.row, self.cause = int(row), cause

    def named(self, name: str) -> ValueError:
        return bad_row(name, self.row, self.cause)


def row_of(position: int, shape: tuple[int, ...]) -> int:
    """The index along axis 0 of a position in C order."""
    return int(np.unravel_index(position, shape)[0])


def refuse_any(bad: Array, cause: str = MISSING) -> None:
    if bad.any():
        raise BadRowError(row_of(int(bad.argmax()), bad.shape), cause)


def kind_of(classes: Array) -> str:
    """What the classes are, in words. Classes of different kinds cannot be compared."""
    kind = classes.dtype.kind
    if kind in "UT" or (kind == "O" and classes.size and isinstance(classes.flat[0], str)):
        return "strings"
    return {"M": "dates", "m": "durations"}.get(kind, "numbers")


def text_array(texts: list[str]) -> Array:
    """Fixed-width strings, unless they would lose a trailing NUL or be mostly padding."""
    joined = "".join(texts)
    width = max(map(len, texts), default=0)
    if "\0" in joined or width * len(texts) > 8 * len(joined) + _MOST_PADDING:
        return np.array(texts, object)
    return np.array(texts, f"U{width or 1}")


def integer_array(integers: list[int]) -> Array:
    """The first of int64, uint64 and object that holds them all."""
    least, greatest = min(integers, default=0), max(integers, default=0)
    if least >= -(2**63) and greatest < 2**63:
        return np.array(integers, np.int64)
    return np.array(integers, np.uint64 if least >= 0 and greatest < 2**64 else object)


def rank(values: Array) -> Coded:
    """Factorize a few values by sorting them."""
    order = values.argsort(kind="stable" if values.dtype.kind in "OU" else None)
    ordered = values[order]
    is_new = np.empty(len(values), bool)
    is_new[:1] = True
    is_new[1:] = ordered[1:] != ordered[:-1]
    positions = np.empty(len(values), np.intp)
    positions[order] = is_new.cumsum() - 1
    return positions, ordered[is_new]


def _renumber(codes: Array, positions: Array, classes: Array) -> Array:
    return recode(codes, positions.astype(np.uint8 if len(classes) <= 256 else np.int32))


def sort_codes(codes: Array, values: Array) -> Coded:
    """Turn codes into values that may repeat, in any order, into codes into sorted classes."""
    positions, classes = rank(values)
    if codes.size > _FEW_ROWS and (positions == np.arange(len(positions))).all():
        return codes, classes
    return _renumber(codes, positions, classes), classes


def check_whole(values: Array) -> None:
    """Refuse floats that cannot be class labels."""
    with np.errstate(invalid="ignore"):
        bad = (np.trunc(values) != values) | np.isinf(values)
    if bad.any():
        position = int(bad.argmax())
        raise BadRowError(row_of(position, values.shape), float_fault(values.flat[position]))


def float_fault(value: Any) -> str:
    if value != value:
        return NAN
    if abs(value) == np.inf:
        return "an infinite value"
    return Continuous(f"a continuous value ({value!s}), not a class label,")


def code_array(values: Array) -> Coded:
    """Factorize an array of numbers, times or NumPy strings."""
    kind = values.dtype.kind
    if kind == "f":
        check_whole(values[:256])  # scores passed as labels are refused before they are hashed
    elif kind in "mM":
        refuse_any(np.isnat(values))
    elif values.itemsize == 0:
        values = values.astype("U1")
    values = np.ascontiguousarray(values)
    coder, codes = Coder(), np.empty(values.shape, np.int32)
    if kind == "T":
        if (done := coder.add_packed(values, codes)) < values.size:
            raise BadRowError(row_of(done, values.shape))
        return sort_codes(codes, text_array(coder.texts()))
    coder.add_fixed(values, codes)
    found = np.frombuffer(coder.joined(), values.dtype).astype(values.dtype.newbyteorder("="))
    if kind == "b":
        found = found.view(np.uint8) != 0
    elif kind == "f":
        try:
            check_whole(found)
        except BadRowError:
            check_whole(values)
            raise
        found += 0  # -0.0 becomes 0.0
        if found.itemsize > 8:
            found = integer_array([int(value) for value in found])
    return sort_codes(codes, found)


def common_dtype(arrays: list[Array]) -> np.dtype[Any]:
    """What the arrays promote to, or object if that would round an integer."""
    dtype = np.result_type(*arrays)
    if dtype.kind == "f":
        for array in arrays:
            is_wide = array.dtype.kind in "iu" and array.itemsize == 8 and array.size
            if is_wide and max(int(array.max()), -int(array.min())) > 2**53:
                return np.dtype(object)
    return dtype


def _needs_python_integers(parts: list[Array]) -> bool:
    kind = common_dtype(parts).kind
    # NumPy promotes signed integers and uint64 to float.
    return kind == "O" or (kind == "f" and all(part.dtype.kind != "f" for part in parts))


def union_classes(a: Array, b: Array, names: tuple[str, str]) -> tuple[Array, Array, Array]:
    """Merge two arrays of distinct classes: (sorted union, a's positions in it, b's)."""
    parts = [part for part in (a, b) if len(part)] or [a]
    kind = kind_of(parts[0])
    if kind != kind_of(parts[-1]):
        raise ValueError(
            f"{names[0]} holds {kind} and {names[1]} holds {kind_of(b)}, which never match. "
            "Give both the same type of label."
        )
    if kind == "strings" and not a.dtype.kind == b.dtype.kind == "U":
        joined = text_array(a.tolist() + b.tolist())
    elif kind == "numbers" and _needs_python_integers(parts):
        joined = integer_array([int(value) for part in parts for value in part.tolist()])
    else:
        joined = np.concatenate(parts)
    positions, classes = rank(joined)
    return classes, positions[: len(a)], positions[len(a) :]


def share_classes(a: Labels, b: Labels, names: tuple[str, str]) -> tuple[Array, Array, Array]:
    """Code two columns by the union of their classes: (a's codes, b's codes, classes)."""
    codes_a, classes_a = coded(a, names[0])
    codes_b, classes_b = coded(b, names[1])
    if classes_a.dtype == classes_b.dtype and classes_a.tobytes() == classes_b.tobytes():
        return codes_a, codes_b, classes_a
    classes, positions_a, positions_b = union_classes(classes_a, classes_b, names)
    if len(classes) > len(classes_a):
        codes_a = _renumber(codes_a, positions_a, classes)
    if len(classes) > len(classes_b):
        codes_b = _renumber(codes_b, positions_b, classes)
    return codes_a, codes_b, classes


def coded(labels: Labels, name: str) -> Coded:
    """Factorize labels that are not coded yet."""
    values, classes = labels
    try:
        return code_array(values) if classes is None else (values, classes)
    except BadRowError as error:
        raise error.named(name) from None


def label_values(labels: Labels) -> Array:
    """The labels themselves, whether or not they were coded."""
    values, classes = labels
    return values if classes is None else classes[values, ...]  # an array even of no dimension


def decode(codes: Array, dictionary: Labels) -> Labels:
    """Read a categorical column whose categories may be in any order."""
    values, classes = dictionary
    if values.ndim != 1:
        raise BadRowError(0, "a sequence as a category")
    try:
        if classes is None:
            return recode(codes, values), None
        return _renumber(codes, values, classes), classes
    except IndexError:
        refuse_any((codes < 0) | (codes >= len(values)), "a code outside its categories")
        raise
