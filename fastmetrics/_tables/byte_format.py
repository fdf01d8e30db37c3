"""The stored form of a table. docs/byte-format.md specifies it; tests/data has examples."""

import json
import math
import re
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from fastmetrics._inputs.classes import integer_array, text_array
from fastmetrics._tables import version_1

MAGIC = b"FASTMTRX"
VERSION = 2
_PREFIX = struct.Struct("<8sIQ")  # magic, version, bytes of JSON
_CHECKSUM = struct.Struct("<I")
_RAW_DTYPE = re.compile(r"\|[biu]1|<[iuf][248]|<f1[26]|<[Mm]8\[([1-9]\d{0,8})?[a-zA-Z]+\]")


def pack(document: dict[str, Any]) -> bytes:
    """Store JSON values, with arrays anywhere among them."""
    blocks: list[bytes] = []

    def describe(array: Any) -> dict[str, Any]:
        if array.dtype.kind in "OU":
            return {"$items": array.tolist()}
        array = array.astype(array.dtype.newbyteorder("<"), copy=False)
        blocks.append(array.tobytes())
        return {"$dtype": array.dtype.str, "shape": array.shape}

    text = json.dumps(document, default=describe, separators=(",", ":")).encode()
    body = b"".join([_PREFIX.pack(MAGIC, VERSION, len(text)), text, *blocks])
    return body + _CHECKSUM.pack(zlib.crc32(body))


@contextmanager
def unpacked(data: bytes) -> Iterator[Any]:
    """Give the stored document. Whatever goes wrong in using it is reported as damage."""
    if len(data) < _PREFIX.size + _CHECKSUM.size or not data.startswith(MAGIC):
        raise ValueError("data is not a table stored by fastmetrics, or is cut short.")
    _, version, length = _PREFIX.unpack_from(data)
    if version > VERSION:
        raise ValueError(
            f"data has format version {version}, newer than the version {VERSION} that this "
            "fastmetrics reads. Upgrade fastmetrics; if that is current, the data is damaged."
        )
    body = memoryview(data)[: -_CHECKSUM.size]
    if not version or _CHECKSUM.pack(zlib.crc32(body)) != data[-_CHECKSUM.size :]:
        raise ValueError("data is damaged or cut short: its checksum does not match.")
    blocks = body[_PREFIX.size + length :]

    def restore(item: dict[str, Any]) -> Any:
        nonlocal blocks
        if "$items" in item:
            items = item["$items"]
            if {type(value) for value in items} not in ({str}, {int}):
                raise ValueError("a list of classes is neither strings nor integers")
            return text_array(items) if isinstance(items[0], str) else integer_array(items)
        if "$dtype" not in item:
            return item
        if not _RAW_DTYPE.fullmatch(item["$dtype"]):
            raise ValueError("an array has an unknown dtype")
        shape = item["shape"]
        if len(shape) > 3 or not all(type(size) is int and size >= 0 for size in shape):
            raise ValueError("an array has an impossible shape")
        array = np.frombuffer(blocks, item["$dtype"], math.prod(shape))
        blocks = blocks[array.nbytes :]  # each byte is read once, which bounds the memory
        return array.astype(array.dtype.newbyteorder("=")).reshape(shape)

    try:
        text = str(body[_PREFIX.size : _PREFIX.size + length], "ascii")
        document = json.loads(text, object_hook=restore)
        if len(blocks):
            raise ValueError("some bytes belong to no array")
        yield version_1.upgrade(document) if version == 1 else document
    except (
        ArithmeticError,
        AttributeError,
        LookupError,
        RecursionError,
        TypeError,
        ValueError,
    ) as error:
        raise ValueError(f"data is damaged, or needs a newer fastmetrics: {error}") from error
