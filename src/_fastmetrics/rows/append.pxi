# Check a small batch of labels and scores, and store it for a later sort.

cimport numpy as cnp
from libc.float cimport DBL_MAX
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memmove

from _fastmetrics.common.arrays cimport buffer_of
from _fastmetrics.common.bounds cimport all_within
from _fastmetrics.common.columns cimport (
    BLOCK, Column, count_blocks, load_codes, load_doubles, native_items, open_column,
)


def append_rows(
    cnp.ndarray mask not None, cnp.ndarray kept not None, Py_ssize_t at,
    cnp.ndarray truth not None, cnp.ndarray scores not None,
):
    """Write labels to `mask` and scores to `kept`, from place `at` on.

    False unless they are columns of 0 or 1 and of finite scores, of the dtype of `kept`, that fit.
    """
    cdef Py_ssize_t block, start, size, i, rows = cnp.PyArray_SIZE(truth), room = len(kept)
    cdef uint8_t* is_positive = <uint8_t*>buffer_of(mask, cnp.NPY_BOOL, room)
    cdef char* out = <char*>buffer_of(kept, cnp.PyArray_TYPE(kept), room)
    cdef Column labels, values
    cdef int64_t[BLOCK] codes
    cdef double[BLOCK] spare
    if not (
        truth.ndim == scores.ndim == 1 and scores.shape[0] == rows and 0 <= at <= room - rows
        and cnp.PyArray_EquivArrTypes(kept, scores)
    ):
        return False
    open_column(&labels, truth, rows)
    open_column(&values, scores, rows)
    out += at * values.itemsize
    is_positive += at
    for block in range(count_blocks(rows)):
        start = block * BLOCK
        size = min(BLOCK, rows - start)
        if not (
            load_codes(&labels, start, size, 2, codes)
            and all_within(load_doubles(&values, start, size, spare), size, -DBL_MAX, DBL_MAX)
        ):
            return False
        for i in range(size):
            is_positive[start + i] = codes[i]
        memmove(out, native_items(&values, start, size, NULL, out), size * values.itemsize)
        out += size * values.itemsize
    return True
