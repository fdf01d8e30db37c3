# The entry point of pairs.pxd.

cimport numpy as cnp
from libc.stdint cimport INT64_MAX, INT64_MIN, uint64_t

from _fastmetrics.common.bits cimport bit_length
from _fastmetrics.common.columns cimport open_column
from _fastmetrics.count.pairs cimport (
    MAX_COUNTED_CLASSES, MAX_MATRIX_CLASSES, SMALL_TABLE_CELLS, SMALL_WINDOW, CountJob,
    count_window,
)
from _fastmetrics.count.ranges cimport GUESS_FROM_ROWS, Range, scan_range


def count_pairs(
    cnp.ndarray truth not None, cnp.ndarray predicted not None, cnp.ndarray weights, bint dense,
    Py_ssize_t n_codes,
):
    """Return (the labels that occur, their matrix or their float rows of tn, fp, fn and tp).

    `n_codes`, unless 0, promises labels from 0 to below it. None means bad labels, bad weights,
    or labels spread too widely for a window.
    """
    cdef CountJob job
    cdef Range found = Range(INT64_MAX, INT64_MIN, False)
    cdef Py_ssize_t rows = cnp.PyArray_SIZE(truth)
    cdef uint64_t width
    open_column(&job.truth, truth, rows)
    open_column(&job.predicted, predicted, rows)
    open_column(&job.weights, weights, rows)
    job.wants_matrix = dense
    if n_codes:
        if n_codes > (MAX_MATRIX_CLASSES if dense else MAX_COUNTED_CLASSES):
            return None
        return count_window(&job, 0, n_codes)
    if rows >= GUESS_FROM_ROWS:
        scan_range(&found, &job.truth, True)
        scan_range(&found, &job.predicted, True)
        if -SMALL_WINDOW < found.low and found.high < SMALL_WINDOW and not found.bad:
            found.low = min(found.low, 0)
            counts = count_window(
                &job, found.low, 1 << bit_length(max(found.high, 1) - found.low)
            )
            if counts is not None or job.bad_weight:
                return counts
    found = Range(INT64_MAX, INT64_MIN, False)
    scan_range(&found, &job.truth, False)
    scan_range(&found, &job.predicted, False)
    width = <uint64_t>found.high - <uint64_t>found.low
    if found.bad or not rows or width >= (2048 if dense else 1 << 22):
        return None
    if (width * width if dense else width) > SMALL_TABLE_CELLS + 4 * <uint64_t>rows:
        # The table would be large beside the rows, so its classes must at least be real.
        job.wants_matrix = False
        counts = count_window(&job, found.low, width + 1) if dense else None
        if counts is None or 2 * <uint64_t>len(counts[0]) <= width:
            return None
        job.wants_matrix = True
    return count_window(&job, found.low, width + 1)
