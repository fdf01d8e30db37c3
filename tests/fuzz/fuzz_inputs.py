"""Fuzz the Arrow reader and the factorizer: `python tests/fuzz/fuzz_inputs.py SECONDS SEED`.

Each case must give the values that its own library reports, or the right error. Corrupt and
changing inputs may give any answer but must not crash; FASTMETRICS_CHECKED=1 builds see more.
"""

import threading
from contextlib import suppress

import numpy as np
import polars as pl
import pyarrow as pa

from fastmetrics._inputs.columns import factorize, read_labels, share_classes

ALPHABETS = ["ab", "a\0", "abcé", "a猫扡", "a🐈\0é猫"]
STRING_TYPES = [pa.string(), pa.large_string(), pa.string_view()]
INTEGER_TYPES = [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]


def pick(rng, options):
    return options[rng.integers(len(options))]


def draw(rng, pool):
    rows = int(rng.integers(pick(rng, [4, 70, 70, 300, 300, 300, 20_000, 140_000]))) + 1
    picks = (len(pool) * rng.random(rows) ** pick(rng, [1, 8])).astype(int)
    return [pool[i] for i in (np.sort(picks) if rng.random() < 0.2 else picks).tolist()]


def pool_size(rng):
    return pick(rng, [1, 2, 10, 10, 300, 3000])


def strings(rng):
    letters, longest = pick(rng, ALPHABETS), pick(rng, [3, 14, 36, 90])
    prefix, suffix = ("x" * pick(rng, [0, 0, 0, 4, 33]) for _ in range(2))
    sizes = rng.integers(longest, size=pool_size(rng))
    middles = ("".join([letters[i] for i in rng.integers(len(letters), size=n)]) for n in sizes)
    return draw(rng, [prefix + middle + suffix for middle in middles])


def integers(rng, dtype):
    info = np.iinfo(dtype)
    return draw(rng, rng.integers(info.min, info.max, pool_size(rng), dtype, True).tolist())


def values_of(data):
    values, classes = read_labels(data, "y")
    if classes is None:
        return values.tolist()
    assert classes.tolist() == sorted(set(classes.tolist()))
    return classes[values].tolist()


def check(data, expected):
    gaps = (
        i for i, row in enumerate(expected) if row is None or (type(row) is list and None in row)
    )
    gap = next(gaps, None)
    try:
        found = values_of(data)
    except ValueError as error:
        found = str(error)
    assert found == (expected if gap is None else f"y has a missing value at row {gap}.")


def add_gaps(rng, items):
    for _ in range(pick(rng, [0, 0, 0, 1, 3])):
        items[rng.integers(len(items))] = None
    return items


def arrow_case(rng):
    if rng.random() < 0.6:
        items, kind = strings(rng), pick(rng, STRING_TYPES)
    else:
        name = pick(rng, [*INTEGER_TYPES, "bool"])
        items = draw(rng, [True, False]) if name == "bool" else integers(rng, name)
        kind = pa.type_for_alias(name)
    whole = pa.array(add_gaps(rng, items), kind)
    if rng.random() < 0.4:
        whole = whole.dictionary_encode(pick(rng, ["mask", "encode"]))
    if rng.random() < 0.3:
        width = int(rng.integers(1, 4))
        cells = whole[len(whole) % width :]
        mask = pa.array(rng.random(len(cells) // width) < pick(rng, [0, 0.01]))
        if rng.random() < 0.5:
            whole = pa.FixedSizeListArray.from_arrays(cells, width, mask=mask)
        else:
            whole = pa.ListArray.from_arrays(range(0, len(cells) + 1, width), cells, mask=mask)
    cuts = np.sort(rng.integers(len(whole) + 1, size=(rng.integers(1, 5), 2)))
    data = pa.chunked_array([whole[start:stop] for start, stop in cuts])
    expected = data.to_pylist()
    check(data, expected)
    check(data.chunk(0), data.chunk(0).to_pylist())
    check(
        pa.table({"a": data}),
        [[row] if type(row) is not list or None not in row else None for row in expected],
    )
    if whole.type == kind:
        check(pl.from_arrow(data, rechunk=False), expected)


def object_case(rng):
    items = add_gaps(rng, strings(rng))
    check(items, items)
    check(np.array(items, object)[::-1], items[::-1])
    packed = np.array(items, np.dtypes.StringDType(na_object=None))
    check(packed, items)
    if None not in items:
        check(packed.astype(object), items)
        fixed = np.array(items)
        check(fixed.astype(fixed.dtype.newbyteorder(pick(rng, "<>"))), fixed.tolist())


def union_case(rng):
    dtypes = [pick(rng, INTEGER_TYPES) for _ in range(2)]
    a, b = (np.array(integers(rng, dtype), dtype)[:: pick(rng, [1, -1, 3])] for dtype in dtypes)
    a = a.astype(pick(rng, [a.dtype, a.dtype.newbyteorder(), np.float32, np.float64]))
    codes_a, codes_b, classes = share_classes((a, None), (b, None), ("a", "b"))
    assert classes.tolist() == sorted({*a.tolist(), *b.tolist()})
    assert (classes[codes_a].tolist(), classes[codes_b].tolist()) == (a.tolist(), b.tolist())


def corrupt_case(rng):
    good = pa.array(strings(rng), pick(rng, STRING_TYPES))
    is_dictionary = rng.random() < 0.2
    good = good.dictionary_encode() if is_dictionary else good
    memory = [np.frombuffer(buffer or b"", np.uint8).copy() for buffer in good.buffers()[1:]]
    buffers = [None, *map(pa.py_buffer, memory)]
    if is_dictionary:
        data = pa.DictionaryArray.from_buffers(good.type, len(good), buffers, good.dictionary)
    else:
        data = pa.Array.from_buffers(good.type, len(good), buffers)
    # The last offset is spared: it is the interface's only statement of the text's size.
    target = memory[0][:-8] if rng.random() < 0.8 or is_dictionary else memory[-1][:-8]
    if len(target):
        target[rng.integers(len(target), size=3)] = rng.integers(256, size=3)
    with suppress(ValueError):
        assert len(values_of(data[1:] if rng.random() < 0.5 else data)) >= len(good) - 1


def changing_case(rng):
    items = strings(rng)
    values = np.array(items, pick(rng, [object, str, "T"]))
    fresh, done = np.array(items[::-1], "T"), threading.Event()

    def change():
        while not done.is_set():
            values[:] = fresh
            values[::2] = ""

    thread = threading.Thread(target=change)
    thread.start()
    try:
        codes, classes = factorize(values, "y")
        assert codes.min() >= 0 and codes.max() < len(classes)
    finally:
        done.set()
        thread.join()


def run_case(seed, index):
    rng = np.random.default_rng([seed, index])
    pick(rng, [arrow_case] * 4 + [object_case, union_case, corrupt_case] * 2 + [changing_case])(rng)


if __name__ == "__main__":
    from runner import fuzz

    fuzz(run_case)
