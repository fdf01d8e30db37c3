"""Read Arrow data through the C interface, without importing the library that made it."""

import json
from typing import NamedTuple

import numpy as np

from _fastmetrics.arrow import Chunk, read_chunks
from _fastmetrics.factorize import Coder
from fastmetrics._inputs.classes import (
    Array,
    BadRowError,
    Column,
    Labels,
    code_array,
    decode,
    refuse_any,
    sort_codes,
    text_array,
)
from fastmetrics._inputs.objects import BytesError, Reader, read_columns

# Keyed by the interface's format strings.
_NUMBERS = {
    **{letter: np.dtype(f"i{2**power}") for power, letter in enumerate("csil")},
    **{letter: np.dtype(f"u{2**power}") for power, letter in enumerate("CSIL")},
    **{letter: np.dtype(f"f{2**power}") for power, letter in enumerate("efg", 1)},
}
_BYTE, _INT32, _INT64 = np.dtype(np.uint8), np.dtype(np.int32), np.dtype(np.int64)
_OFFSETS: dict[str, np.dtype[np.generic]] = {"u": _INT32, "U": _INT64, "+l": _INT32, "+L": _INT64}
_VIEW = np.dtype("V16")
_TIME_UNITS = {"s": "s", "m": "ms", "u": "us", "n": "ns"}
_TIMES = {
    "tdD": "M8[D]",
    "tdm": "M8[ms]",
    **{f"ts{letter}": f"M8[{unit}]" for letter, unit in _TIME_UNITS.items()},
    **{f"tD{letter}": f"m8[{unit}]" for letter, unit in _TIME_UNITS.items()},
}


class UnknownFormatError(Exception):
    """An Arrow type that only its own library can convert."""


class Span(NamedTuple):
    """Consecutive rows of a chunk. `start` includes the chunk's offset."""

    chunk: Chunk
    start: int
    rows: int


def read_arrow(data: object, exact: bool, read: Reader) -> Labels:
    return _read([_span(chunk, 0, chunk.length) for chunk in read_chunks(data)], exact, read)


def _span(chunk: Chunk, start: int, rows: int) -> Span:
    if not 0 <= start <= start + rows <= chunk.length:
        raise BufferError("rows lie outside their array")
    return Span(chunk, chunk.offset + start, rows)


def _read(spans: list[Span], exact: bool, read: Reader) -> Labels:
    spans = [span for span in spans if span.rows]
    rows = 0
    for index, span in enumerate(spans):
        if (nulls := _nulls(span)) is not None and nulls.any():
            row = int(nulls.argmax())
            if span.chunk.children or span.chunk.dictionary:  # they may hide an earlier one
                _read([*spans[:index], span._replace(rows=row)], exact, read)
            raise BadRowError(rows + row)
        rows += span.rows
    return _read_values(spans, exact, read)


def _nulls(span: Span) -> Array | None:
    if span.chunk.format == "n":
        return np.broadcast_to(True, span.rows)
    is_union = span.chunk.format.startswith("+u")  # its first buffer is no bitmap
    if span.chunk.null_count and span.chunk.has_buffer(0) and not is_union:
        return ~_bits(span, 0)
    return None


def _bits(span: Span, buffer: int) -> Array:
    chunk, start, rows = span
    skipped = start % 8
    packed = chunk.buffer(buffer, _BYTE, start // 8, (skipped + rows + 7) // 8)
    return np.unpackbits(packed, bitorder="little")[skipped : skipped + rows].view(bool)


def _join(parts: list[Array]) -> Array:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _numbers(spans: list[Span], dtype: np.dtype[np.generic]) -> Array:
    values = _join([chunk.buffer(1, dtype, start, rows) for chunk, start, rows in spans])
    return values if values.flags.aligned else values.copy()


def _read_values(spans: list[Span], exact: bool, read: Reader) -> Labels:
    if not spans:
        return np.empty(0), None
    first = spans[0].chunk
    form = first.format
    extension = first.metadata.get(b"ARROW:extension:name")
    if first.dictionary:
        return _read_dictionary(spans, exact, read)
    if extension == b"arrow.bool8":
        return _numbers(spans, _BYTE) != 0, None
    if extension == b"arrow.fixed_shape_tensor":
        return _read_tensors(spans, exact, read)
    if form.startswith("d:"):
        return _read_decimals(spans, exact, read)
    if form in _NUMBERS:
        return _numbers(spans, _NUMBERS[form]), None
    if form == "b":
        return _join([_bits(span, 1) for span in spans]), None
    if form in ("u", "U", "vu"):
        return _read_strings(spans)
    if form[:3] in _TIMES:
        ticks = _numbers(spans, _INT32 if form == "tdD" else _INT64)
        return code_array(ticks.astype(_TIMES[form[:3]]))
    if form in ("+l", "+L") or form.startswith("+w:"):
        return _read_lists(spans, exact, read)
    if form == "+s":
        fields = [
            [_span(chunk.children[field], start, rows) for chunk, start, rows in spans]
            for field in range(len(first.children))
        ]
        labels = read_columns(fields, lambda field: _read(field, exact, read), exact, read)
        return Column.of(labels, [child.name for child in first.children])
    if form in ("z", "Z", "vz") or form.startswith("w:"):
        raise BytesError
    raise UnknownFormatError(form)


def _read_tensors(spans: list[Span], exact: bool, read: Reader) -> Labels:
    """Each row is an array, whose axes may be stored in another order."""
    values, classes = _read_lists(spans, exact, read)
    layout = json.loads(spans[0].chunk.metadata[b"ARROW:extension:metadata"])
    axes = layout.get("permutation") or list(range(len(layout["shape"])))
    if axes != np.argsort(axes).tolist():  # pyarrow writes the inverse of what the format says
        raise BufferError("libraries disagree on this permutation of a fixed_shape_tensor")
    return values.reshape(-1, *layout["shape"]).transpose(0, *(axis + 1 for axis in axes)), classes


def _read_decimals(spans: list[Span], exact: bool, read: Reader) -> Labels:
    _, scale, bits = (*map(int, spans[0].chunk.format[2:].split(",")), 128)[:3]
    items = _numbers(spans, np.dtype(f"V{bits // 8}"))
    words = np.frombuffer(items.tobytes(), _INT32 if bits == 32 else _INT64).reshape(len(items), -1)
    low = words[:, 0].astype(np.int64)
    if (words[:, 1:] == low[:, None] >> 63).all():  # every value fits in its lowest word
        if not scale:
            return low, None
        if 0 < scale <= 22 and -(2**53) <= low.min() <= low.max() <= 2**53:
            return low / 10.0**scale, None  # both are exact, so the quotient is the nearest float
    from fractions import Fraction  # slow to import

    numbers = (int.from_bytes(item, "little", signed=True) for item in items.tolist())
    return read([number / Fraction(10) ** scale for number in numbers], exact)


def _read_strings(spans: list[Span]) -> Labels:
    coder, codes = Coder(), np.empty(sum(span.rows for span in spans), np.int32)
    first = 0
    for chunk, start, rows in spans:
        out = codes[first : first + rows]
        if chunk.format == "vu":
            # The buffers are the bitmap, the views, the texts, and last the texts' sizes.
            sizes = chunk.buffer(chunk.buffer_count - 1, _INT64, 0, chunk.buffer_count - 3).tolist()
            texts = tuple(chunk.buffer(2 + i, _BYTE, 0, size) for i, size in enumerate(sizes))
            done = coder.add_views(chunk.buffer(1, _VIEW, start, rows), texts, out)
        else:
            count = chunk.offset + chunk.length - start + 1
            offsets = chunk.buffer(1, _OFFSETS[chunk.format], start, count)
            text = chunk.buffer(2, _BYTE, 0, int(offsets[-1]))
            done = coder.add_offsets(offsets, text, out)
        if done < rows:
            raise BufferError("a string lies outside its buffer")
        first += rows
    try:
        return sort_codes(codes, text_array(coder.texts()))
    except UnicodeDecodeError:
        raise BufferError("a string is not valid UTF-8") from None


def _read_dictionary(spans: list[Span], exact: bool, read: Reader) -> Labels:
    # Each chunk has a dictionary of its own, so they are read end to end and the codes shifted.
    dictionaries, codes = [], []
    rows = entries = 0
    for span in spans:
        dictionary = span.chunk.dictionary
        assert dictionary
        whole = _span(dictionary, 0, dictionary.length)
        indices = _numbers([span], _NUMBERS[span.chunk.format])
        nulls = _nulls(whole)
        if len(spans) > 1 or nulls is not None:
            try:
                if indices.min() < 0 or indices.max() >= whole.rows:
                    outside = (indices < 0) | (indices >= whole.rows)
                    refuse_any(outside, "a code outside its categories")
                if nulls is not None:
                    refuse_any(nulls[indices])
            except BadRowError as error:
                raise BadRowError(rows + error.row, error.cause) from None
            indices = np.add(indices, entries, dtype=np.intp, casting="unsafe")
        dictionaries.append(whole)
        codes.append(indices)
        rows, entries = rows + span.rows, entries + whole.rows
    return decode(_join(codes), _read_values([d for d in dictionaries if d.rows], exact, read))


def _read_lists(spans: list[Span], exact: bool, read: Reader) -> Labels:
    form = spans[0].chunk.format
    width = int(form[3:]) if form.startswith("+w:") else None
    cells, first = [], 0
    for chunk, start, rows in spans:
        if form in _OFFSETS:
            offsets = chunk.buffer(1, _OFFSETS[form], start, rows + 1)
            widths = np.diff(offsets)
            width = int(widths[0]) if width is None else width
            if (ragged := widths != width).any():
                row = int(ragged.argmax())
                cause = f"ragged rows: shape ({width},) at row 0 and ({widths[row]},)"
                raise BadRowError(first + row, cause)
            cells.append(_span(chunk.children[0], int(offsets[0]), rows * width))
        else:
            assert width is not None
            cells.append(_span(chunk.children[0], start * width, rows * width))
        first += rows
    assert width is not None
    try:
        values, classes = _read(cells, exact, read)
    except BadRowError as error:
        raise BadRowError(error.row // width, error.cause) from None
    return values.reshape(first, width, *values.shape[1:]), classes
