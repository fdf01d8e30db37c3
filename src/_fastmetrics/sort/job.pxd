# What one sort reads, and its rows on the way.

cimport numpy as cnp
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy, memset

from _fastmetrics.common.arrays cimport buffer_of
from _fastmetrics.common.columns cimport Column, load_weights, open_column
from _fastmetrics.common.scratch cimport claim

cdef struct SortJob:
    const uint8_t* is_positive  # per row
    Column scores  # per row
    Column weights  # optional
    bint masks  # whether -inf is a valid score
    bint carries  # whether rows have a payload: their weight, or else their number
    bint bad  # a score or a weight was invalid

cdef struct Rows:
    int64_t* keys  # negative rows first
    int64_t* payload  # beside each key, the bits of a weight or a row number; or NULL
    Py_ssize_t size  # the number of rows
    Py_ssize_t negatives  # how many of them are negative


cdef inline int open_sort(
    SortJob* job, cnp.ndarray is_positive, cnp.ndarray scores, cnp.ndarray weights, bint masks
) except -1:
    cdef Py_ssize_t rows = cnp.PyArray_SIZE(scores)
    memset(job, 0, sizeof(SortJob))
    job.is_positive = <uint8_t*>buffer_of(is_positive, cnp.NPY_BOOL, rows)
    job.masks, job.carries = masks, weights is not None
    open_column(&job.scores, scores, rows)
    return open_column(&job.weights, weights, rows)


cdef inline const int64_t* load_payload(
    SortJob* job, Py_ssize_t start, Py_ssize_t size, int64_t* spare
) noexcept nogil:
    cdef const double* weights
    cdef Py_ssize_t i
    if job.weights.data:
        weights = load_weights(&job.weights, start, size, <double*>spare)
        if weights:
            return <const int64_t*>weights
        job.bad = True
    for i in range(size):
        spare[i] = start + i
    return spare


cdef inline Rows claim_rows(size_t* address, Py_ssize_t capacity, bint carries) noexcept nogil:
    cdef Rows rows = Rows(<int64_t*>claim(address, 8 * capacity), NULL, 0, 0)
    if carries:
        rows.payload = <int64_t*>claim(address, 8 * capacity)
    return rows


cdef inline Rows rows_at(
    Rows rows, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t negatives
) noexcept nogil:
    if rows.payload:
        rows.payload += start
    return Rows(rows.keys + start, rows.payload, stop - start, negatives)


cdef inline void extend_rows(Rows* rows, Rows more) noexcept nogil:
    memcpy(rows.keys + rows.size, more.keys, 8 * more.size)
    if rows.payload:
        memcpy(rows.payload + rows.size, more.payload, 8 * more.size)
    rows.size += more.size


cdef inline void swap_rows(Rows rows, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
    rows.keys[i], rows.keys[j] = rows.keys[j], rows.keys[i]
    if rows.payload:
        rows.payload[i], rows.payload[j] = rows.payload[j], rows.payload[i]


cdef inline const double* weights_of(const SortJob* job, Rows rows) noexcept nogil:
    return <double*>(rows.payload if job.weights.data else <int64_t*>NULL)
