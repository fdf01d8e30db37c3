# The class with the highest score in each row.

cimport numpy as cnp
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t

from _fastmetrics.common.arrays cimport empty
from _fastmetrics.common.columns cimport BLOCK, Column, open_axis
from _fastmetrics.common.pieces cimport PIECE_ROWS, PIECE_STEP, count_pieces, piece_start
from _fastmetrics.rows.matrix cimport load_class
from _fastmetrics.tasks cimport run_tasks

cdef struct TopJob:
    Column scores  # of the first class, along the inner axis
    Py_ssize_t rows  # outer times inner
    Py_ssize_t classes  # per row
    Py_ssize_t outer_stride, class_stride  # bytes per step along those axes
    Py_ssize_t pieces  # that threads share
    int32_t* top  # the result, per row
    bint bad  # some row had NaN, +inf or nothing but -inf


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


cdef inline cnp.ndarray find_top_classes(cnp.ndarray scores):
    cdef TopJob job
    if not 2 <= scores.ndim <= 3:
        raise TypeError("A kernel got scores of the wrong shape.")
    open_axis(&job.scores, scores, 2 if scores.ndim == 3 else 0)
    job.rows = job.scores.size * (scores.shape[0] if scores.ndim == 3 else 1)
    job.classes, job.class_stride = scores.shape[1], scores.strides[1]
    job.outer_stride, job.bad = scores.strides[0], False
    cdef cnp.ndarray top = empty(job.rows, cnp.NPY_INT32)
    job.top = <int32_t*>top.data
    job.pieces = count_pieces(job.rows, max(2 * PIECE_ROWS // max(job.classes, 1), PIECE_STEP))
    run_tasks(top_task, &job, job.pieces, job.rows * job.classes, 0)
    return None if job.bad else top
