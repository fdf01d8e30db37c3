"""Read lists, tuples and object arrays, item by item where they are not all of one type."""

import math
import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from numbers import Integral, Number, Real
from typing import Any, TypeAlias

import numpy as np

from _fastmetrics.factorize import Coder
from _fastmetrics.unbox import unbox
from fastmetrics._inputs.classes import (
    Array,
    BadRowError,
    Labels,
    common_dtype,
    float_fault,
    integer_array,
    label_values,
    rank,
    sort_codes,
    text_array,
)
from fastmetrics._inputs.float_formats import BFLOAT16, is_bfloat16

Items: TypeAlias = list[Any] | tuple[Any, ...] | Array
# Reads any container; the flag is true for labels, whose integers must stay exact.
Reader: TypeAlias = Callable[[Any, bool], Labels]

_NUMBER = re.compile(r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?\s*")
_MISSING_TYPES = {"NoneType", "NAType", "NaTType", "MaskedConstant"}


class BytesError(Exception):
    """The values are bytes, whose encoding is unknown."""


def read_items(items: Items, exact: bool, read: Reader) -> Labels:
    """Read a list, a tuple or a contiguous 1-D object array. `read` reads the rows nested in it."""
    if (numbers := unbox(items)) is not None:
        return numbers, None
    if not len(items):
        return np.empty(0), None
    if isinstance(items[0], str):
        coder, codes = Coder(), np.empty(len(items), np.int32)
        if coder.add_objects(items, codes) == len(codes):
            return sort_codes(codes, text_array(coder.texts()))
    items = list(items)
    types = set(map(type, items))
    if len(types) == 1 and isinstance(items[0], np.generic):
        return read(np.array(items), exact)
    kinds = set(map(_kind, types))
    if kinds == {"a sequence"}:
        return _read_rows(items, types, exact, read)
    if "a sequence" in kinds:  # perhaps 0-d tensors among numbers
        items = [_scalar(item, row, exact, read) for row, item in enumerate(items)]
        kinds = set(map(_kind, set(map(type, items))))
    if kinds == {"a number"}:
        if exact:
            return _read_labels(items)
        if types == {int} and (integers := integer_array(items)).dtype != object:
            return integers, None
        return np.array(list(map(_float, items))), None
    if kinds == {"a string"}:
        return read_items(items, exact, read)
    raise _first_fault(items, exact)


def _classify(cls: type) -> str:
    if cls.__name__ in _MISSING_TYPES:
        return "a missing value"
    if issubclass(cls, str):
        return "a string"
    if issubclass(cls, bytes | bytearray):
        return "bytes"
    if cls is not np.timedelta64 and (
        issubclass(cls, Real | np.bool_)
        or (issubclass(cls, Number) and hasattr(cls, "as_integer_ratio"))  # Decimal
        or cls.__module__ == "ml_dtypes"
    ):
        return "a number"
    if issubclass(cls, Sequence) or (hasattr(cls, "__array__") and not issubclass(cls, np.generic)):
        return "a sequence"
    return f"a value of type {cls.__name__}"


_kind: Callable[[type], str] = lru_cache(256)(_classify)


def _scalar(item: Any, row: int, exact: bool, read: Reader) -> Any:
    if _kind(type(item)) != "a sequence" or getattr(item, "ndim", None) != 0:
        return item
    return label_values(_read_row(item, row, exact, read)).item()


def is_missing(item: Any) -> bool:
    kind = _kind(type(item))
    return kind == "a missing value" or (kind == "a number" and math.isnan(_float(item)))


def text_fault(texts: Sequence[Any]) -> BadRowError:
    """Name the text that turned a column of numbers into text, or else its first."""
    found = [(row, text) for row, text in enumerate(texts) if isinstance(text, str)]
    row, text = next((pair for pair in found if not _NUMBER.fullmatch(pair[1])), found[0])
    return BadRowError(row, f"the text {str(text)[:40]!r}, where a number belongs,")


def _first_fault(items: list[Any], exact: bool) -> Exception:
    kinds = [_kind(type(item)) for item in items]
    for row, item in enumerate(items):
        if is_missing(item):
            return BadRowError(row)
    if "bytes" in kinds:
        return BytesError()
    if "a string" in kinds and not exact:
        return text_fault(items)
    for row, kind in enumerate(kinds):
        if kind not in ("a string", "a number", "a sequence"):
            return BadRowError(row, f"{kind}, not a real number or a string,")
        if kind != kinds[0]:
            return BadRowError(row, f"mixed types: {kinds[0]} at row 0 and {kind}")
    return BadRowError(0, "a sequence where a single value belongs")


def _float(number: Any) -> float:
    try:
        return float(number)
    except OverflowError:
        return math.inf if number > 0 else -math.inf
    except ValueError:  # Decimal's signalling NaN
        return math.nan


def _read_labels(numbers: list[Any]) -> Labels:
    plain = [number.item() if isinstance(number, np.generic) else number for number in numbers]
    if (values := unbox(plain)) is not None:
        return values, None
    values = integer_array([_whole(number, row) for row, number in enumerate(plain)])
    return rank(values) if values.dtype.kind == "O" else (values, None)


def _whole(number: Any, row: int) -> int:
    if not isinstance(number, Integral):
        if not math.isfinite(rounded := _float(number)):
            raise BadRowError(row, float_fault(rounded))
        if int(number) != number:
            raise BadRowError(row, float_fault(number))
    return int(number)


def _read_row(item: Any, row: int, exact: bool, read: Reader) -> Labels:
    try:
        return read(item, exact)
    except BadRowError as error:
        raise BadRowError(row, error.cause) from None


def _read_rows(items: list[Any], types: set[type], exact: bool, read: Reader) -> Labels:
    if types <= {list, tuple} and len(widths := set(map(len, items))) == 1:
        cells = [cell for row in items for cell in row]
        return read_flat(cells, (len(items), *widths), exact, read)
    rows = [_read_row(item, row, exact, read) for row, item in enumerate(items)]
    first = rows[0][0].shape
    for row, (values, _) in enumerate(rows):
        if values.shape != first:
            raise BadRowError(row, f"ragged rows: shape {first} at row 0 and {values.shape}")
    return stack(rows, 0, exact, read)


def read_flat(cells: Items, shape: tuple[int, ...], exact: bool, read: Reader) -> Labels:
    """Read the cells of an array of this shape, given in C order."""
    try:
        values, classes = read_items(cells, exact, read)
    except BadRowError as error:
        raise BadRowError(error.row // math.prod(shape[1:]), error.cause) from None
    return values.reshape(shape + values.shape[1:]), classes


def stack(parts: list[Labels], axis: int, exact: bool, read: Reader) -> Labels:
    """Join parts of one shape along a new axis: 0 if they are rows, 1 if they are columns."""
    if len(parts) == 1:
        return np.expand_dims(parts[0][0], axis), parts[0][1]
    arrays = [values for values, _ in parts]
    if all(classes is None for _, classes in parts):
        dtypes = {values.dtype for values in arrays}
        if len(dtypes) == 1 or not exact or common_dtype(arrays).kind != "O":
            joined = np.array(arrays).swapaxes(0, axis)
            if all(is_bfloat16(values.dtype) for values in arrays):
                return joined.view(BFLOAT16), None
            return joined.view(joined.dtype.str), None  # without a mark taken from one part
    cells = np.stack([label_values(part).astype(object) for part in parts], axis)
    return read_flat(cells.ravel(), cells.shape, exact, read)


def read_columns(
    columns: Sequence[Any], read_column: Callable[[Any], Labels], exact: bool, read: Reader
) -> Labels:
    """Read a table as a matrix. Of several bad values, the one in the earliest row is raised."""
    parts, errors = [], []
    for column in columns:
        try:
            parts.append(read_column(column))
        except BadRowError as error:
            errors.append((error.row, error.cause))
    if errors:
        raise BadRowError(*min(errors))
    if len({values.shape for values, _ in parts}) > 1:
        raise BadRowError(0, "columns of different shapes")
    return stack(parts, 1, exact, read) if parts else (np.empty((0, 0)), None)
