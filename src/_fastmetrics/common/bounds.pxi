# The entry point of bounds.pxd.

cimport numpy as cnp

from _fastmetrics.common.bounds cimport all_within
from _fastmetrics.common.columns cimport BLOCK, Column, count_blocks, load_doubles, open_column


def is_within(cnp.ndarray values not None, double low, double high):
    """Whether every value of a column lies from `low` to `high`; NaN does not."""
    cdef Column column
    cdef double[BLOCK] spare
    cdef Py_ssize_t block, start, size
    open_column(&column, values, cnp.PyArray_SIZE(values))
    for block in range(count_blocks(column.size)):
        start = block * BLOCK
        size = min(BLOCK, column.size - start)
        if not all_within(load_doubles(&column, start, size, spare), size, low, high):
            return False
    return True
