# What one sort reads and writes, and its rows on the way.

cimport numpy as cnp
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memset

from _fastmetrics.common.arrays cimport buffer_of
from _fastmetrics.common.columns cimport Column, load_weights, open_column
from _fastmetrics.common.sums cimport sum_of
from _fastmetrics.sort.sweep cimport Sweep

cdef struct SortJob:
    const uint8_t* is_positive  # per row
    Column scores  # per row
    Column weights  # optional
    double max_fpr  # where a summary's ROC area ends
    bint with_precision  # whether a summary needs average precision
    bint masks  # whether -inf is a valid score
    bint bad  # a score or a weight was invalid
    int64_t* thresholds  # the table's scores as bits, or NULL to sweep it into a summary instead
    double* positive  # the table's positive weight per score
    double* negative  # its negative weight
    int64_t* order  # row numbers from the highest score down, or NULL
    bint carries  # whether rows have a payload
    Py_ssize_t capacity  # the most rows that one thread must hold

cdef struct Rows:
    int64_t* keys  # negative rows first
    int64_t* payload  # beside each key, the bits of a weight or a row number; or NULL
    Py_ssize_t size  # the number of rows
    Py_ssize_t negatives  # how many of them are negative

cdef struct Output:  # of one bucket
    Sweep sweep  # the summary so far
    Py_ssize_t next_entry  # the next free place in the table
    Py_ssize_t next_row  # the next free place in SortJob.order


cdef inline int open_sort(
    SortJob* job, cnp.ndarray is_positive, cnp.ndarray scores, cnp.ndarray weights
) except -1:
    cdef Py_ssize_t rows = cnp.PyArray_SIZE(scores)
    memset(job, 0, sizeof(SortJob))
    job.is_positive = <uint8_t*>buffer_of(is_positive, cnp.NPY_BOOL, rows)
    job.carries = weights is not None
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


cdef inline Rows rows_at(
    Rows rows, Py_ssize_t start, Py_ssize_t stop, Py_ssize_t negatives
) noexcept nogil:
    if rows.payload:
        rows.payload += start
    return Rows(rows.keys + start, rows.payload, stop - start, negatives)


cdef inline const double* weights_of(const SortJob* job, Rows rows) noexcept nogil:
    return <double*>(rows.payload if job.weights.data else <int64_t*>NULL)


cdef inline double negative_weight(const SortJob* job, Rows rows) noexcept nogil:
    return sum_of(<double*>rows.payload, rows.negatives) if job.weights.data else rows.negatives


cdef inline double positive_weight(const SortJob* job, Rows rows) noexcept nogil:
    cdef Py_ssize_t size = rows.size - rows.negatives
    return sum_of(<double*>rows.payload + rows.negatives, size) if job.weights.data else size
