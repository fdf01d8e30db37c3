"""Every container gives the labels and numbers of the plain array, or a clear error."""

import array
import collections
import enum
import gc
import subprocess
import sys
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.sparse
from numpy.dtypes import StringDType

from fastmetrics._inputs.columns import (
    BFLOAT16,
    epsilon,
    is_bfloat16,
    is_sparse,
    read_labels,
    read_numbers,
    round_to,
)
from fastmetrics._inputs.errors import OptionError

WORDS = [
    "cat",
    "",
    "猫",
    "é",
    "cat",
    "🐈 on a very long and winding road",
    "ab",
    "扡",
    "twelve bytes",
]


def labels(data):
    values, classes = read_labels(data, "y")
    if classes is None:
        return values.tolist()
    assert classes.tolist() == sorted(set(classes.tolist()))
    return classes[values].tolist()


def chunked(items, convert):
    return pa.chunked_array([convert(items[:2]), convert(items)[:0], convert(items)[2:]])


def objects(items):
    return np.array(items, object)


ANY_TYPE = {
    "list": list,
    "tuple": tuple,
    "deque": collections.deque,
    "object": objects,
    "object reversed": lambda x: objects(x[::-1])[::-1],
    "pandas object": lambda x: pd.Series(x, dtype=object, index=range(len(x), 0, -1)),
    "pandas nullable": lambda x: pd.Series(pd.array(x)),
    "pandas array": pd.array,
    "pandas index": lambda x: pd.Index(pd.array(x)),
    "pandas categorical": lambda x: pd.Series(pd.array(x), dtype="category"),
    "pandas arrow": lambda x: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(x))),
    "polars": pl.Series,
    "polars object": lambda x: pl.Series(x, dtype=pl.Object),
    "polars chunks": lambda x: pl.concat([pl.Series(x)[:3], pl.Series(x)[3:]], rechunk=False),
    "arrow": pa.array,
    "arrow sliced": lambda x: pa.array(x[:1] * 11 + x + x)[11 : 11 + len(x)],
    "arrow chunked": lambda x: chunked(x, pa.array),
    "arrow dictionary": lambda x: pa.array(x).dictionary_encode(),
    "arrow dictionaries": lambda x: chunked(x, lambda part: pa.array(part).dictionary_encode()),
    "arrow null entry": lambda x: pa.array([*x, None]).dictionary_encode("encode")[:-1],
    "arrow run ends": lambda x: pa.RunEndEncodedArray.from_arrays(range(1, len(x) + 1), x),
}
STRINGS = {
    **ANY_TYPE,
    "StringDType": lambda x: np.array(x, StringDType(na_object=None)),
    "pandas str": pd.Series,
    "pandas python": lambda x: pd.Series(x, dtype="string[python]"),
    "pandas reordered": lambda x: pd.Categorical(x, ["unused", *dict.fromkeys(WORDS)]),
    "polars categorical": lambda x: pl.Series(x, dtype=pl.Categorical),
    "polars enum": lambda x: pl.Series(x, dtype=pl.Enum(list(dict.fromkeys(WORDS)))),
    "arrow large": lambda x: pa.array(x, pa.large_string()),
    "arrow views": lambda x: chunked(x, lambda part: pa.array(part, pa.string_view())),
}


@pytest.mark.parametrize("container", STRINGS)
@pytest.mark.parametrize("repeats", [1, 8000])
def test_strings(container, repeats):
    assert labels(STRINGS[container](WORDS * repeats)) == WORDS * repeats


@pytest.mark.parametrize("container", ANY_TYPE)
@pytest.mark.parametrize(
    "items", [[2**53 + 1, 2**53, -1, 0, 2**53], [True, False, False, True], [0.5, 2.0, -1.25, 0.5]]
)
def test_numbers(container, items):
    data = ANY_TYPE[container](items)
    assert labels(data) == items
    assert read_numbers(data, "s").tolist() == items
    assert read_numbers(data, "s").dtype == np.array(items).dtype


@pytest.mark.parametrize("container", STRINGS)
def test_missing_string(container):
    with pytest.raises(ValueError, match="y has a missing value at row 3"):
        labels(STRINGS[container](["cat", "é", "ab", None, "cat", None]))


@pytest.mark.parametrize("container", ANY_TYPE)
@pytest.mark.parametrize("read", [read_labels, read_numbers])
def test_missing_number(container, read):
    with pytest.raises(ValueError, match="y has a missing value at row 3"):
        read(ANY_TYPE[container]([1, 2, 3, None, 1, None]), "y")


@pytest.mark.parametrize(
    "data",
    [
        *(["a", "b", gap] for gap in (np.nan, pd.NA, pd.NaT, np.ma.masked, np.float32("nan"))),
        [1, 2, pd.NA],
        [[1, 2], [3, 4], [5, None]],
        np.ma.array([[1, 2]] * 3, mask=[[0, 0], [0, 0], [0, 1]]),
        np.array(["2020", "2021", "NaT"], "M8[Y]"),
        np.array(["a", "b", np.nan], StringDType(na_object=np.nan)),
        pd.Series(pd.to_datetime(["2020", "2021", None], utc=True)),
        pd.DataFrame({"a": pd.array([1, 2, 3, None]), "b": pd.array([1, 2, None, 4])}),
        pl.DataFrame({"a": [1, 2, 3, None], "b": [1, 2, None, 4]}),
        pa.table({"a": [1, 2, 3, None], "b": [1, 2, None, 4]}),
        pa.array([[1, 2], [3, 4], [5, None], None], pa.list_(pa.int8(), 2)),
        pa.array([[1, 2], [3, 4], None, [5, None]]),
    ],
)
def test_other_missing_values(data):
    with pytest.raises(ValueError, match="y has a missing value at row 2"):
        labels(data)


@pytest.mark.parametrize("container", ["list", "StringDType", "arrow", "polars"])
def test_trailing_nuls_make_other_classes(container):
    words = ["a", "a\0", "\0", "", "a\0\0", "a\0b", "\0a"]
    assert labels(STRINGS[container](words)) == words


def test_equal_views_in_two_chunks_point_to_different_strings():
    words = ["the same start, one", "the same start, two"]
    chunks = [pa.repeat(pa.scalar(word, pa.string_view()), 9000) for word in words]
    assert labels(pa.chunked_array(chunks)) == words[:1] * 9000 + words[1:] * 9000


def test_separate_strings_with_the_same_bytes():
    words = ["ab", "扡", "\0ab", "", "\0", "sixteen letters.", "?sixteen letters."]
    items = [word.encode().decode() for word in words[:1] * 9000 + words * 300]
    assert labels(items) == items


def test_other_strings():
    pet = enum.StrEnum("Pet", ["cat", "dog"])
    assert labels([pet.dog, np.str_("cat"), "dog", "\ud800"]) == ["dog", "cat", "dog", "\ud800"]
    assert labels(np.array(WORDS, ">U40")[::-2]) == WORDS[::-2]
    assert labels(np.array(WORDS).reshape(3, 3).T) == np.reshape(WORDS, (3, 3)).T.tolist()
    assert labels(np.empty(2, StringDType())) == ["", ""]
    assert labels(pd.DataFrame({"y": WORDS})) == [[word] for word in WORDS]
    assert labels(pl.DataFrame({"a": ["x", "y"], "b": ["z", "x"]})) == [["x", "z"], ["y", "x"]]


def test_one_long_string_does_not_widen_every_class():
    _, classes = read_labels(["x" * 100_000, *map(str, range(1000))], "y")
    assert classes.nbytes < 100_000


@pytest.mark.parametrize(
    "items",
    [
        [2**63, 2**63 + 1, -1],
        [2**63, 2**63 + 1, 0],
        [2**70 + 1, 2**70, True],
        [2**53 + 1, 2.0**53],
        [np.uint64(2**63 + 1), np.int8(-1)],
        [np.int64(2**53 + 1), np.float32(1)],
        [[2**63 + 1, -1], [0, 2**63]],
        [Decimal(2**53 + 1), Fraction(4, 2)],
    ],
)
def test_integers_are_never_rounded(items):
    assert (
        labels(items) == labels(objects(items)) == np.frompyfunc(int, 1, 1)(objects(items)).tolist()
    )


def test_integer_columns_are_never_rounded():
    frame = pd.DataFrame({"a": [2**53 + 1, -1], "b": np.uint64([2**63 + 1, 0]), "c": [1.0, 2.0]})
    assert labels(frame) == [[2**53 + 1, 2**63 + 1, 1], [-1, 0, 2]]


@pytest.mark.skipif(not hasattr(pl, "Int128"), reason="needs a newer polars")
def test_128_bit_integers_are_never_rounded():
    assert labels(pl.Series([2**100 + 1, 0], dtype=pl.Int128)) == [2**100 + 1, 0]


MATRIX = np.float32([[0.25, 0.75], [0.5, 0.5], [1, 0]])
COLUMNS = {"a": MATRIX[:, 0], "b": MATRIX[:, 1]}


@pytest.mark.parametrize(
    "data",
    [
        MATRIX.tolist(),
        list(MATRIX),
        [list(row) for row in MATRIX],
        MATRIX.astype(object),
        MATRIX.astype(np.longdouble),
        MATRIX.view(np.matrix),
        np.ma.array(MATRIX),
        memoryview(MATRIX),
        [[Decimal(cell) for cell in row] for row in MATRIX.tolist()],
        pd.DataFrame(COLUMNS),
        pd.DataFrame(COLUMNS).astype({"a": "Float32", "b": "double[pyarrow]"}),
        pd.DataFrame(MATRIX, columns=["same", "same"]).convert_dtypes(),
        pd.Series(list(MATRIX)),
        pl.DataFrame(COLUMNS),
        pl.DataFrame(COLUMNS).cast(pl.Decimal(5, 2)),
        pl.Series(np.vstack([MATRIX, MATRIX]))[3:],
        pl.Series(MATRIX.tolist()),
        pa.table(COLUMNS),
        pa.table(COLUMNS).cast(pa.schema({"a": pa.decimal128(5, 2), "b": pa.float16()})),
        pa.record_batch(COLUMNS),
        pa.array([{"a": a, "b": b} for a, b in MATRIX.tolist() * 2])[3:],
        chunked(MATRIX.tolist(), pa.array),
        chunked(MATRIX.tolist(), lambda rows: pa.array(rows, pa.list_(pa.float32(), 2))),
    ],
)
def test_matrices(data):
    values = read_numbers(data, "s")
    assert type(values) is np.ndarray
    assert values.dtype.kind == "f"
    assert values.tolist() == MATRIX.tolist()


def test_other_sequences():
    assert labels(range(5, 0, -2)) == [5, 3, 1]
    assert labels(range(2**63, 2**63 + 2)) == [2**63, 2**63 + 1]
    assert labels(array.array("h", [1, -2])) == [1, -2]
    assert read_numbers([10**400, 2**64, 0.5], "s").tolist() == [np.inf, 2.0**64, 0.5]


@pytest.mark.parametrize("data", [[], np.array([], str), objects([]), pl.Series([], dtype=str)])
def test_empty(data):
    assert labels(data) == read_numbers(data, "s").tolist() == []


@pytest.mark.parametrize(
    "wrap", [np.asarray, pl.Series, pa.array, lambda x: pd.Series(x, copy=False)]
)
def test_numbers_are_not_copied(wrap):
    values = np.arange(100.0)
    assert np.shares_memory(read_numbers(wrap(values), "s"), values)


def test_memory_map(tmp_path):
    np.save(tmp_path / "s.npy", MATRIX)
    mapped = np.load(tmp_path / "s.npy", mmap_mode="r")
    assert np.shares_memory(read_numbers(mapped, "s"), mapped)


@pytest.mark.parametrize("read", [read_labels, read_numbers])
@pytest.mark.parametrize(
    "data",
    [
        *(None, 3, 0.5, "abc", b"abc", {1: 2}, {1}, iter([1]), np.array(1), np.float32(1)),
        *(np.array("a"), objects({1}), np.array([1j]), np.zeros(2, "i,i"), pa.scalar(1)),
        *(pl.LazyFrame({"a": [1]}), scipy.sparse.eye_array(2), scipy.sparse.dok_matrix((2, 2))),
    ],
)
def test_not_an_array(read, data):
    with pytest.raises(OptionError, match="y must be an array of"):
        read(data, "y")


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (["a", "b", 1], "mixed types: a string at row 0 and a number at row 2"),
        ([1, "1"], "mixed types: a number at row 0 and a string at row 1"),
        ([1, [2]], "mixed types: a number at row 0 and a sequence at row 1"),
        ([[1, 2], [3]], r"ragged rows: shape \(2,\) at row 0 and \(1,\) at row 1"),
        (pa.array([[1, 2], [3]]), r"ragged rows: shape \(2,\) at row 0 and \(1,\) at row 1"),
        ([1, 1j], "type complex, not a real number or a string, at row 1"),
        ([{1}, {2}], "type set"),
        ([2**70, 0.5], r"continuous value \(0.5\), not a class label, at row 1"),
        (
            pd.Categorical.from_codes([0, 5], ["a"], validate=False),
            "outside its categories at row 1",
        ),
    ],
)
def test_bad_items(data, message):
    with pytest.raises(ValueError, match=f"^y has .*{message}"):
        labels(data)


def test_list_that_holds_itself():
    items = []
    items.append(items)
    with pytest.raises(ValueError, match="nested without end"):
        labels(items)


@pytest.mark.parametrize("container", [list, objects, np.array, pd.Series, pl.Series, pa.array])
def test_bytes_and_text(container):
    with pytest.raises(TypeError, match="y holds bytes"):
        labels(container([b"a", b"b"]))
    with pytest.raises(ValueError, match="s has the text"):
        read_numbers(container(["0.5", "1"]), "s")


def test_dates():
    days = np.array(["2021-03-04", "1960-01-01", "2021-03-04"], "M8[D]")
    for data in (days, list(days), pa.array(days), pl.Series(days), pd.Series(days)):
        codes, classes = read_labels(data, "y")
        assert (classes[codes] == days).all()


@pytest.mark.parametrize(
    "dtype", [pl.Date, pl.Datetime("ns"), pl.Datetime("ms", "Asia/Tokyo"), pl.Duration("us")]
)
def test_polars_times(dtype):
    series = pl.Series([7, -2, 7, None]).cast(dtype)
    codes, classes = read_labels(series[:3], "y")
    assert classes.dtype.kind in "mM"
    assert classes[codes].astype(np.int64).tolist() == [7, -2, 7]
    with pytest.raises(ValueError, match="y has a missing value at row 3"):
        labels(series)


@pytest.mark.parametrize("dtype", [pl.Categorical, pl.Enum(["z", "y", "x"])])
def test_polars_categories_in_slices_frames_and_lists(dtype):
    series, rows = pl.Series(["z", "x", "y", "x"], dtype=dtype), [["z", "y"], ["x", "x"]]
    assert labels(pl.concat([series[2:], series[:1]], rechunk=False)) == ["y", "x", "z"]
    assert labels(pl.DataFrame({"a": series[:2], "b": series[2:]})) == rows
    assert labels(pl.Series(rows).cast(pl.List(dtype))) == rows


def test_is_sparse():
    assert is_sparse(scipy.sparse.eye_array(2))
    assert is_sparse(scipy.sparse.dok_matrix((2, 2)))
    assert not is_sparse(np.eye(2))
    assert not is_sparse(None)


def test_arrow_memory_is_held_while_needed_and_released_after_errors():
    gc.collect()
    before = pa.total_allocated_bytes()
    values = read_numbers(pa.chunked_array([range(1000)]), "s")
    assert pa.total_allocated_bytes() > before
    assert values.sum() == 499_500
    del values
    for items in (["a", None], [b"a"], [[1], [2, 3]]):
        for wrap in (pa.array, lambda x: pa.chunked_array([x, x])):
            with pytest.raises((ValueError, TypeError)):
                labels(wrap(items))
    gc.collect()
    assert pa.total_allocated_bytes() == before


def test_failing_arrow_stream():
    batch = pa.record_batch({"y": [1]})

    def batches():
        yield batch
        raise OSError("disk gone")

    with pytest.raises(ValueError, match=r"y is Arrow data that cannot be read: .*disk gone"):
        labels(pa.RecordBatchReader.from_batches(batch.schema, batches()))


@pytest.mark.parametrize(
    ("offsets", "text", "message"),
    [([0, 9, 2], b"ab", "outside its buffer"), ([0, 1, 2], b"a\xff", "not valid UTF-8")],
)
def test_corrupt_arrow_strings(offsets, text, message):
    buffers = [None, pa.py_buffer(np.int32(offsets)), pa.py_buffer(text)]
    with pytest.raises(ValueError, match=message):
        labels(pa.Array.from_buffers(pa.string(), 2, buffers))


def test_torch():
    torch = pytest.importorskip("torch")
    plain = torch.tensor(MATRIX)
    assert np.shares_memory(read_numbers(plain, "s"), plain.numpy())
    for tensor in (
        torch.nn.Parameter(plain),
        plain.half(),
        plain.to(torch.float8_e4m3fn),
        plain.to_sparse(),
        plain.T.contiguous().T.bfloat16().requires_grad_(),
        list(plain.clone().requires_grad_()),
        [list(row) for row in plain.bfloat16()],
    ):
        assert read_numbers(tensor, "s").tolist() == MATRIX.tolist()
    assert is_bfloat16(read_numbers(plain.bfloat16(), "s").dtype)
    assert is_bfloat16(read_numbers(list(plain.bfloat16()[0]), "s").dtype)
    assert not is_bfloat16(read_numbers([plain[0].bfloat16(), plain[1]], "s").dtype)
    assert labels([torch.tensor(2), 3]) == [2, 3]
    for tensor in (torch.tensor(1), torch.tensor([1j]), torch.empty(2, device="meta")):
        with pytest.raises(OptionError, match="y must be an array"):
            labels(tensor)


def test_jax():
    jnp = pytest.importorskip("jax.numpy")
    for dtype in (jnp.float32, jnp.float16, jnp.float8_e5m2, jnp.bfloat16):
        values = read_numbers(MATRIX.astype(dtype.dtype), "s")
        assert values.tolist() == MATRIX.tolist()
    assert epsilon(values.dtype) == 2**-7
    assert is_bfloat16(read_numbers(list(MATRIX.astype(dtype.dtype)[0]), "s").dtype)
    # In a new process, as JAX's threads make every later fork warn.
    code = """if True:
        import jax.numpy as jnp
        from fastmetrics._inputs.columns import read_numbers
        print(read_numbers(jnp.array([0.7], jnp.bfloat16), "s").tolist())
    """
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[0.69921875]\n"


def test_no_other_library_is_imported():
    code = """if True:
        import sys
        from fastmetrics._inputs.columns import read_labels
        read_labels(["a"], "y"), read_labels([2**70], "y")
        print({"pandas", "polars", "pyarrow", "scipy", "torch", "numpy.ma"} & set(sys.modules))
    """
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_epsilon():
    dtypes = [BFLOAT16, *map(np.dtype, ["f2", ">f4", "f8", "i1", "?"])]
    assert [epsilon(dtype) for dtype in dtypes] == [2.0**-n for n in (7, 10, 23, 52, 52, 52)]


@pytest.mark.parametrize(
    ("value", "dtype", "rounded"),
    [
        (0.7, np.dtype("f4"), float(np.float32(0.7))),
        (np.float64(0.7), np.dtype("f8"), 0.7),
        (0.7, np.dtype("i8"), 0.7),
        (-1e6, np.dtype("f2"), -np.inf),
        (0.7, BFLOAT16, 0.69921875),
        (1 + 2**-8, BFLOAT16, 1.0),
        (1 + 2**-8 + 2**-40, BFLOAT16, 1 + 2**-7),
        (0.75 * 2.0**-133, BFLOAT16, 2.0**-133),
        (3.39e38, BFLOAT16, (2 - 2**-7) * 2.0**127),
        (3.4e38, BFLOAT16, np.inf),
        (-np.inf, BFLOAT16, -np.inf),
    ],
)
def test_round_to(value, dtype, rounded):
    assert round_to(value, dtype) == rounded
