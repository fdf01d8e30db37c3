# The class with the highest score in each row.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t

from _fastmetrics.common.columns cimport BLOCK, Column
from _fastmetrics.common.pieces cimport piece_start
from _fastmetrics.rows.matrix cimport load_class

cdef struct TopJob:
    Column scores
    Py_ssize_t rows, classes, outer_stride, class_stride, pieces
    int32_t* top
    bint bad


cdef inline bint top_across_rows(
    const TopJob* job, Column column, Py_ssize_t start, Py_ssize_t size, int32_t* top
) noexcept nogil:
    # Each class writes to the other half, as updates in place compile to mispredicted branches.
    cdef double[2][BLOCK] best, best_class
    cdef double[BLOCK] spare
    cdef const double* scores
    cdef double score, before, class_before
    cdef int64_t bad = 0
    cdef Py_ssize_t i, c, half = 0
    for i in range(size):
        best[0][i], best_class[0][i] = -INFINITY, 0
    for c in range(job.classes):
        scores = load_class(&column, job.class_stride, c, start, size, spare)
        for i in range(size):
            score, before, class_before = scores[i], best[half][i], best_class[half][i]
            bad |= not score < INFINITY
            best_class[1 - half][i] = <double>c if score > before else class_before
            best[1 - half][i] = max(before, score)
        half = 1 - half
    for i in range(size):
        top[i] = <int32_t>best_class[half][i]
        bad |= best[half][i] == -INFINITY
    return not bad


cdef inline void top_task(void* context, Py_ssize_t piece, void* _scratch) noexcept nogil:
    cdef TopJob* job = <TopJob*>context
    cdef Py_ssize_t row = piece_start(job.rows, job.pieces, piece), size, inner = job.scores.size
    cdef Py_ssize_t stop = piece_start(job.rows, job.pieces, piece + 1)
    cdef Column column = job.scores
    while row < stop:
        size = min(BLOCK, stop - row, inner - row % inner)
        column.data = job.scores.data + row // inner * job.outer_stride
        if not top_across_rows(job, column, row % inner, size, job.top + row):
            job.bad = True
        row += size
