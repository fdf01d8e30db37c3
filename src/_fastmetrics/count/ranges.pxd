# Find the least and the greatest label of a column.

from libc.stdint cimport INT64_MAX, INT64_MIN, int64_t

from _fastmetrics.common.columns cimport BLOCK, Column, load_labels
from _fastmetrics.common.pieces cimport MAX_PIECES, PIECE_ROWS, count_pieces, piece_start
from _fastmetrics.tasks cimport run_tasks

cdef enum:
    GUESS_FROM_ROWS = 4096  # shorter columns are scanned whole

cdef struct Range:
    int64_t low, high  # the least and the greatest label so far
    bint bad  # a label was no int64

cdef struct RangeJob:
    Column column  # the labels
    Py_ssize_t pieces  # that threads share
    Range[MAX_PIECES] found  # each piece's result


cdef inline void widen_range(
    Range* found, const Column* column, Py_ssize_t start, Py_ssize_t stop
) noexcept nogil:
    cdef int64_t[BLOCK] spare
    cdef const int64_t* labels
    cdef int64_t low = found.low, high = found.high
    cdef Py_ssize_t i, size
    while start < stop:
        size = min(BLOCK, stop - start)
        labels = load_labels(column, start, size, spare)
        if not labels:
            found.bad = True
            return
        for i in range(size):
            low = min(low, labels[i])
            high = max(high, labels[i])
        start += size
    found.low, found.high = low, high


cdef inline void range_task(void* context, Py_ssize_t piece, void* _scratch) noexcept nogil:
    cdef RangeJob* job = <RangeJob*>context
    job.found[piece] = Range(INT64_MAX, INT64_MIN, False)
    widen_range(
        &job.found[piece], &job.column,
        piece_start(job.column.size, job.pieces, piece),
        piece_start(job.column.size, job.pieces, piece + 1),
    )


cdef inline int scan_range(Range* found, const Column* column, bint guess) except -1:
    """Widen `found` by a whole column or, for a guess, by one block of evenly spaced rows."""
    cdef RangeJob job
    cdef Py_ssize_t piece
    job.column = column[0]
    if guess:
        job.column.stride *= (column.size // BLOCK - 1) | 1
        job.column.size = BLOCK
    if job.column.size < GUESS_FROM_ROWS:
        widen_range(found, &job.column, 0, job.column.size)
        return 0
    job.pieces = count_pieces(column.size, PIECE_ROWS)
    run_tasks(range_task, &job, job.pieces, column.size, 0)
    for piece in range(job.pieces):
        found.low = min(found.low, job.found[piece].low)
        found.high = max(found.high, job.found[piece].high)
        found.bad |= job.found[piece].bad
    return 0
