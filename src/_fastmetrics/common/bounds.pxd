# Check that values lie in a range.

from libc.stdint cimport int64_t

from _fastmetrics.common.columns cimport BLOCK, Column, load_doubles
from _fastmetrics.common.pieces cimport piece_start

cdef struct BoundsJob:
    Column values  # to check
    double low, high  # both are allowed
    Py_ssize_t pieces  # that threads share
    bint is_within  # the result


cdef inline bint all_within(
    const double* values, Py_ssize_t size, double low, double high
) noexcept nogil:
    cdef int64_t outside = 0
    cdef Py_ssize_t i
    for i in range(size):
        outside |= not ((values[i] >= low) & (values[i] <= high))
    return not outside


cdef inline bint rows_within(
    const Column* values, Py_ssize_t start, Py_ssize_t stop, double low, double high
) noexcept nogil:
    cdef double[BLOCK] spare
    cdef Py_ssize_t size
    while start < stop:
        size = min(BLOCK, stop - start)
        if not all_within(load_doubles(values, start, size, spare), size, low, high):
            return False
        start += size
    return True


cdef inline void bounds_task(void* context, Py_ssize_t piece, void* _scratch) noexcept nogil:
    cdef BoundsJob* job = <BoundsJob*>context
    cdef Py_ssize_t start = piece_start(job.values.size, job.pieces, piece)
    cdef Py_ssize_t stop = piece_start(job.values.size, job.pieces, piece + 1)
    if not rows_within(&job.values, start, stop, job.low, job.high):
        job.is_within = False
