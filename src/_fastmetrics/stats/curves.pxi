# The entry point of curves.pxd.

cimport numpy as cnp
from libc.math cimport fmod
from libc.stdint cimport int64_t

from _fastmetrics.common.arrays cimport buffer_of, empty, first_columns
from _fastmetrics.common.pieces cimport PIECE_ROWS
from _fastmetrics.stats.curves cimport KEEP_ALL, accumulate_rows


def accumulate_table(cnp.ndarray positive not None, cnp.ndarray negative not None, int keep):
    """Return (tp, fp, the table rows that were kept or None for all).

    tp and fp start with an extra 0 for flagging nothing. The first and last row are always kept.
    """
    cdef Py_ssize_t count = -1, size = cnp.PyArray_SIZE(positive)
    cdef const double* positives = <double*>buffer_of(positive, cnp.NPY_DOUBLE, size)
    cdef const double* negatives = <double*>buffer_of(negative, cnp.NPY_DOUBLE, size)
    cdef cnp.ndarray sums, kept
    cdef double* tps
    # Most curves keep under a third, and the pages of a full-size result cost more than a retry.
    # With fractional weights, every point of a ROC curve is a corner.
    cdef Py_ssize_t room = size
    if keep != KEEP_ALL and size >= PIECE_ROWS and fmod(positives[0] + negatives[0], 1) == 0:
        room = size // 3
    while count < 0:
        sums = empty(2 * (room + 1), cnp.NPY_DOUBLE).reshape(2, room + 1)
        kept = empty(0 if keep == KEEP_ALL else room, cnp.NPY_INT64)
        tps = <double*>sums.data
        with nogil:
            count = accumulate_rows(
                positives, negatives, size, keep, tps, tps + room + 1, <int64_t*>kept.data, room
            )
        room = size
    sums = first_columns(sums, count + 1)
    return sums[0], sums[1], None if count == size else kept[:count]
