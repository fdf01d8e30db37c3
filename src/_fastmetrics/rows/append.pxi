# Check a small batch of labels, scores and weights, and store it for a later sort.

cimport numpy as cnp
from libc.float cimport DBL_MAX
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memmove

from _fastmetrics.common.arrays cimport buffer_of
from _fastmetrics.common.bounds cimport rows_within
from _fastmetrics.common.columns cimport (
    BLOCK, Column, count_blocks, load_codes, native_items, open_column,
)


cdef bint append_column(
    cnp.ndarray kept, Py_ssize_t at, cnp.ndarray given, Py_ssize_t rows, double low, double high
) except -1:
    cdef Column column
    cdef char* out = <char*>buffer_of(kept, cnp.PyArray_TYPE(kept), len(kept))
    if not (
        given.ndim == 1 and given.shape[0] == rows and 0 <= at <= len(kept) - rows
        and cnp.PyArray_EquivArrTypes(kept, given)
    ):
        return False
    open_column(&column, given, rows)
    out += at * column.itemsize
    memmove(out, native_items(&column, 0, rows, NULL, out), rows * column.itemsize)
    column.data, column.stride, column.aligned = out, column.itemsize, True
    return rows_within(&column, 0, rows, low, high)


def append_rows(
    kept, Py_ssize_t at, cnp.ndarray truth not None, cnp.ndarray scores not None,
    cnp.ndarray weights,
):
    """Write rows to the columns (mask, scores, weights or None) of `kept`, from place `at` on.

    False unless the rows have the same columns and dtypes, fit, and are plainly good: labels of 0
    or 1, finite scores, and weights whose sum cannot overflow.
    """
    cdef Py_ssize_t block, start, size, i, rows = cnp.PyArray_SIZE(truth)
    cdef cnp.ndarray mask, kept_scores, kept_weights
    mask, kept_scores, kept_weights = kept
    cdef uint8_t* is_positive = <uint8_t*>buffer_of(mask, cnp.NPY_BOOL, len(kept_scores))
    cdef Column labels
    cdef int64_t[BLOCK] codes
    if not (
        truth.ndim == 1
        and (weights is None) == (kept_weights is None)
        and append_column(kept_scores, at, scores, rows, -DBL_MAX, DBL_MAX)
        and (weights is None or append_column(kept_weights, at, weights, rows, 0, 1e280))
    ):
        return False
    open_column(&labels, truth, rows)
    is_positive += at
    for block in range(count_blocks(rows)):
        start = block * BLOCK
        size = min(BLOCK, rows - start)
        if not load_codes(&labels, start, size, 2, codes):
            return False
        for i in range(size):
            is_positive[start + i] = codes[i]
    return True
