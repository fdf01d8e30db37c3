# The entry points of delong.pxd.

cimport numpy as cnp
from libc.stdint cimport int64_t, uint8_t

from _fastmetrics.common.arrays cimport buffer_of, empty
from _fastmetrics.common.cache cimport prefetch
from _fastmetrics.stats.delong cimport Placements, place_rows, start_placements


def delong_variance(cnp.ndarray positive not None, cnp.ndarray negative not None, tuple summary):
    """Return the variance of the ROC area of a table with this summary."""
    cdef Py_ssize_t i, size = cnp.PyArray_SIZE(positive)
    cdef const double* positives = <double*>buffer_of(positive, cnp.NPY_DOUBLE, size)
    cdef const double* negatives = <double*>buffer_of(negative, cnp.NPY_DOUBLE, size)
    cdef Placements sweep = start_placements(summary)
    cdef double variance = 0
    with nogil:
        for i in range(size):
            variance += place_rows(&sweep, positives[i], negatives[i])
    return variance


def delong_terms(
    cnp.ndarray positive not None, cnp.ndarray negative not None, tuple summary,
    cnp.ndarray order not None, cnp.ndarray is_positive not None, cnp.ndarray sizes,
):
    """Return the variance, and each row's term of it. None means that an input changed.

    `order` lists the rows as the table does. `sizes` has how many each score holds, where that is
    not its weight.
    """
    cdef Py_ssize_t i, size = cnp.PyArray_SIZE(positive)
    cdef size_t row, stop, at = 0, rows = cnp.PyArray_SIZE(order)
    cdef const double* positives = <double*>buffer_of(positive, cnp.NPY_DOUBLE, size)
    cdef const double* negatives = <double*>buffer_of(negative, cnp.NPY_DOUBLE, size)
    cdef const int64_t* ordered = <int64_t*>buffer_of(order, cnp.NPY_INT64, rows)
    cdef const uint8_t* mask = <uint8_t*>buffer_of(is_positive, cnp.NPY_BOOL, rows)
    cdef const double* held = NULL
    cdef cnp.ndarray terms = empty(rows, cnp.NPY_DOUBLE)
    cdef Placements sweep = start_placements(summary)
    cdef double tied, variance = 0
    if sizes is not None:
        held = <double*>buffer_of(sizes, cnp.NPY_DOUBLE, size)
    with nogil:
        for i in range(size):
            variance += place_rows(&sweep, positives[i], negatives[i])
            tied = held[i] if held else positives[i] + negatives[i]
            stop = min(rows, at + <size_t><int64_t>tied)
            while at < stop:
                row = min(<size_t>ordered[at], rows - 1)
                prefetch(terms.data, 8 * ordered[min(at + 24, rows - 1)])
                (<double*>terms.data)[row] = sweep.term[mask[row] & 1]
                at += 1
    return (variance, terms) if at == rows else None
