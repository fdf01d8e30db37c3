# Turn a column of two labels into a mask.

from libc.stdint cimport int64_t, uint8_t, uint64_t

from _fastmetrics.common.columns cimport BLOCK, Column, load_labels
from _fastmetrics.common.pieces cimport MAX_PIECES, piece_start

cdef struct MaskJob:
    Column column  # the labels
    Py_ssize_t pieces  # that threads share
    int64_t low, high  # the two labels expected
    uint8_t* mask  # the result: whether each row holds `high`
    Py_ssize_t[MAX_PIECES] highs  # how many do in each piece; -1 where a third label was met


cdef inline void mask_task(void* context, Py_ssize_t piece, void* _scratch) noexcept nogil:
    cdef MaskJob* job = <MaskJob*>context
    cdef Py_ssize_t start = piece_start(job.column.size, job.pieces, piece)
    cdef Py_ssize_t stop = piece_start(job.column.size, job.pieces, piece + 1)
    cdef int64_t[BLOCK] spare
    cdef const int64_t* labels
    cdef int64_t low = job.low, high = job.high, highs = 0, strays = 0, is_high
    cdef uint64_t unlike
    cdef uint8_t* mask
    cdef Py_ssize_t i, size
    job.highs[piece] = -1
    while start < stop:
        size = min(BLOCK, stop - start)
        labels = load_labels(&job.column, start, size, spare)
        if not labels:
            return
        mask = job.mask + start
        for i in range(size):
            unlike = labels[i] ^ high
            is_high = ((unlike - 1) & ~unlike) >> 63  # SSE2 cannot compare 64 bits
            strays |= unlike ^ ((low ^ high) & (is_high - 1))
            highs += is_high
            mask[i] = is_high
        if strays:
            return
        start += size
    job.highs[piece] = highs
