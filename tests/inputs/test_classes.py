"""Factorizing, merging and renumbering agree with plain NumPy and Python."""

import re
import runpy
import threading
from pathlib import Path

import numpy as np
import pytest

from _fastmetrics.constants import CODING_PIECE_ROWS, KEY_BLOCK, MEMO_ROWS
from fastmetrics._inputs.columns import factorize, read_labels, recode, share_classes, union_classes

NAMES = ("y_true", "y_pred")
SWITCHES = (KEY_BLOCK, KEY_BLOCK + 1, MEMO_ROWS, 2 * CODING_PIECE_ROWS)


@pytest.mark.parametrize("rows", [1, *(n + step for n in SWITCHES for step in (-1, 0)), 150_001])
@pytest.mark.parametrize("distinct", [2, 256, 257, 3000, 10**6])
@pytest.mark.parametrize("dtype", ["?", "i1", ">i2", "u8", "f8", "U7"])
def test_factorize_matches_unique(rows, distinct, dtype):
    values = np.random.default_rng(0).integers(distinct, size=rows).astype(dtype)
    if dtype == "u8":
        values *= np.uint64(0x9E3779B97F4A7C15)
    codes, classes = factorize(values, "y")
    expected_classes, expected_codes = np.unique(values, return_inverse=True)
    np.testing.assert_array_equal(classes, expected_classes)
    np.testing.assert_array_equal(codes, expected_codes)


@pytest.mark.parametrize("dtype", [object, str, "T"])
def test_strings_that_differ_in_one_character(dtype):
    words = ["a" * i + "b" * (i < n) + "a" * (n - i - 1) for n in range(70) for i in range(n + 1)]
    codes, classes = factorize(np.array(words * 2, dtype), "y")
    assert classes[codes].tolist() == words * 2


def test_class_seen_only_in_the_last_row():
    values = np.full(200_001, 7)
    values[-1] = -(2**62)
    codes, classes = factorize(values, "y")
    assert classes.tolist() == [-(2**62), 7]
    assert codes.sum() == 200_000


@pytest.mark.parametrize("dtype", ["f2", "f4", ">f8", "g"])
def test_floats(dtype):
    codes, classes = factorize(np.array([[-0.0, 2], [0.0, -1]], dtype), "y")
    assert codes.tolist() == [[1, 2], [1, 0]]
    assert np.signbit(classes).tolist() == [True, False, False]


@pytest.mark.parametrize("row", [0, 1000, 99_998])
@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (np.nan, "a missing value (NaN)"),
        (-np.inf, "an infinite value"),
        (0.5, "a continuous value (0.5), not a class label,"),
    ],
)
def test_bad_floats(row, value, cause):
    values = np.ones((100_000, 2), order="F")
    values[row, 1], values[-1, 0] = value, 0.25
    with pytest.raises(ValueError, match=re.escape(f"y has {cause} at row {row}.")):
        factorize(values, "y")


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (["b", "a"], ["a", "b"]),
        (["b", "c"], np.array(["a", "c", "long"])),
        (["a\0", "a"], ["a"]),
        (np.int64([-1, 2**63 - 1]), np.uint64([2**63, 2**63 - 1])),
        (np.int8([-1, 1]), np.uint64([1, 2])),
        (np.int64([2**53 + 1, 1]), np.float64([2**53, 1])),
        (np.int32([2**24 + 1]), np.float32([2**24])),
        ([2**70 + 1, 1], np.float64([2**70, 1e300])),
        ([True, False], [1, 2]),
        (np.arange(200), np.arange(100, 300)),
        ([], ["a"]),
    ],
)
def test_share_classes(a, b):
    codes_a, codes_b, classes = share_classes(read_labels(a, "a"), read_labels(b, "b"), NAMES)
    a, b = (np.array(x, object).tolist() for x in (a, b))
    assert classes.tolist() == sorted({*a, *b})
    assert (classes[codes_a].tolist(), classes[codes_b].tolist()) == (a, b)


def test_equal_classes_keep_their_codes():
    a, b = read_labels(["x", "y"], "a"), read_labels(["y", "x"], "b")
    codes_a, codes_b, _ = share_classes(a, b, NAMES)
    assert codes_a is a[0]
    assert codes_b is b[0]


@pytest.mark.parametrize("numbers", [[1], [2**70], [1.0]])
def test_strings_never_match_numbers(numbers):
    with pytest.raises(ValueError, match="y_true holds strings and y_pred holds numbers"):
        share_classes(read_labels(["1"], "a"), read_labels(numbers, "b"), NAMES)


def test_union_of_unsorted_classes():
    merged = union_classes(np.array(["c", "a"]), np.array(["b", "a"], object), NAMES)
    assert [part.tolist() for part in merged] == [["a", "b", "c"], [2, 0], [1, 0]]


@pytest.mark.parametrize("code", ["i1", "u2", ">i4", "i8"])
@pytest.mark.parametrize("value", ["u1", "i2", "f4", "i8"])
def test_recode(code, value):
    rng = np.random.default_rng(0)
    codes, mapping = (
        rng.integers(100, size=300_000).astype(code),
        rng.permutation(256).astype(value),
    )
    np.testing.assert_array_equal(recode(codes, mapping), mapping[codes], strict=True)
    codes[-1:] = np.array(-1).astype(code)
    with pytest.raises(IndexError):
        recode(codes, mapping)


@pytest.mark.parametrize("make", [str, int])
def test_list_changed_by_another_thread(make):
    items, done = [make(1000)], threading.Event()

    def change():
        while not done.is_set():
            items[:] = [make(1000 + i % 3) for i in range(3000)]
            del items[1:]

    thread = threading.Thread(target=change)
    thread.start()
    try:
        for _ in range(200):
            codes, classes = factorize(items, "y")
            assert set(classes[codes].tolist()) <= {make(1000), make(1001), make(1002)}
    finally:
        done.set()
        thread.join()


def test_first_cases_of_the_fuzzer():
    run_case = runpy.run_path(str(Path(__file__).parents[1] / "fuzz/fuzz_inputs.py"))["run_case"]
    for index in range(100):
        run_case(0, index)  # asserts against each library's own values
