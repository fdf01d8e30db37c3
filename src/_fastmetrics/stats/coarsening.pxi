# Shorten a threshold table by joining neighbouring rows into bins.

cimport numpy as cnp
from libc.stdint cimport int64_t, uint8_t

from _fastmetrics.common.arrays cimport buffer_of, empty, first_columns
from _fastmetrics.common.bits cimport bit_length, bits_of, double_of
from _fastmetrics.common.columns cimport BLOCK, Column, count_blocks, open_column
from _fastmetrics.sort.keys cimport load_keys

# A boundary's level is the highest bit in which the keys beside it differ, from 0 to 64.
cdef enum:
    END_LEVEL = 65  # of the table's end, which closes every subtree
    FLOOR_LEVEL = 66  # of the stack's first entry, which is never taken off


def weigh_boundaries(cnp.ndarray lows not None, cnp.ndarray highs not None, cnp.ndarray above):
    """For the boundary after each bin, return the weight of all bins that share its key prefix.

    The bins of a prefix form a subtree of the binary trie of keys. Erasing the lightest boundaries
    therefore merges whole subtrees, which nest with those of any other table. `above` is the
    running weight, starting with 0.
    """
    cdef Py_ssize_t i, block, start, size, depth = 0, bins = cnp.PyArray_SIZE(lows)
    cdef const double* running = <double*>buffer_of(above, cnp.NPY_DOUBLE, bins + 1)
    cdef cnp.ndarray result = empty(bins - 1, cnp.NPY_DOUBLE)
    cdef double* weights = <double*>result.data
    cdef int64_t[BLOCK] upper, lower
    cdef Py_ssize_t[FLOOR_LEVEL + 1] waiting  # boundaries of falling level, whose subtree goes on
    cdef int[FLOOR_LEVEL + 1] levels
    cdef int level
    cdef Column low, high
    open_column(&low, lows, bins)
    open_column(&high, highs, bins)
    waiting[0], levels[0] = -1, FLOOR_LEVEL
    for block in range(count_blocks(bins)):
        start = block * BLOCK
        size = min(BLOCK, bins - 1 - start)
        load_keys(&low, start, size, NULL, upper)
        load_keys(&high, start + 1, size, NULL, lower)
        for i in range(start, min(start + BLOCK, bins)):
            level = bit_length(upper[i - start] ^ lower[i - start]) if i < bins - 1 else END_LEVEL
            while levels[depth] <= level:
                weights[waiting[depth]] = running[i + 1] - running[waiting[depth - 1] + 1]
                depth -= 1
            depth += 1
            waiting[depth], levels[depth] = i, level
    return result


def sum_runs(
    cnp.ndarray positive not None, cnp.ndarray negative not None, cnp.ndarray ends_run not None
):
    """Sum both columns over each run of rows up to and with a marked one, without branches."""
    cdef Py_ssize_t i, count = 0, size = cnp.PyArray_SIZE(positive)
    cdef const double* positives = <double*>buffer_of(positive, cnp.NPY_DOUBLE, size)
    cdef const double* negatives = <double*>buffer_of(negative, cnp.NPY_DOUBLE, size)
    cdef const uint8_t* ends = <uint8_t*>buffer_of(ends_run, cnp.NPY_BOOL, size)
    cdef cnp.ndarray sums = empty(2 * size, cnp.NPY_DOUBLE).reshape(2, size)
    cdef double* out = <double*>sums.data
    cdef double tp = 0, fp = 0, goes_on
    for i in range(size):
        tp, fp = tp + positives[i], fp + negatives[i]
        out[count], out[size + count] = tp, fp
        count += ends[i] & 1
        goes_on = 1 - (ends[i] & 1)
        tp, fp = tp * goes_on, fp * goes_on
    return first_columns(sums, count)


def join_negatives(cnp.ndarray positive not None, cnp.ndarray negative not None):
    """Return both columns without empty rows, and with each stretch of negative rows as one."""
    cdef Py_ssize_t i, count = 0, size = cnp.PyArray_SIZE(positive)
    cdef const double* positives = <double*>buffer_of(positive, cnp.NPY_DOUBLE, size)
    cdef const double* negatives = <double*>buffer_of(negative, cnp.NPY_DOUBLE, size)
    cdef cnp.ndarray sums = empty(2 * (size + 1), cnp.NPY_DOUBLE).reshape(2, size + 1)
    cdef double* out = <double*>sums.data + 1  # any empty rows at the top go before this
    cdef double fp = 0
    cdef int64_t tp = 0, is_positive, is_filled, starts, was_positive = 1
    with nogil:
        for i in range(size):
            is_positive, is_filled = positives[i] > 0, positives[i] + negatives[i] > 0
            starts = is_filled & (is_positive | was_positive)
            was_positive = is_positive | (was_positive & ~is_filled)
            count += starts
            tp = (tp & (starts - 1)) | bits_of(positives[i])
            fp = double_of(bits_of(fp) & (starts - 1)) + negatives[i]
            out[count - 1], out[size + count] = double_of(tp), fp
    return first_columns(sums[:, 1:], count)
