# Order rows by a small integer key, with a stable counting sort whose pieces threads share.

from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t, uint64_t

from _fastmetrics.common.columns cimport BLOCK, Column, load_labels, native_items
from _fastmetrics.common.pieces cimport piece_start

cdef struct Grouping:
    Column keys  # each row's group
    Column values  # what to move; absent while counting
    uint64_t low, span  # the least key and the number of keys
    Py_ssize_t pieces  # that threads share
    int64_t* cursors  # per piece and key: a count, or the next place in `out`
    char* out  # the moved values, or NULL to count
    bint bad  # a key or a cursor was out of range

ctypedef fused Item:
    uint8_t
    uint16_t
    uint32_t
    uint64_t


cdef inline bint move_items(
    Grouping* job, const int64_t* keys, const Item* items, Py_ssize_t size, int64_t* cursors
) noexcept nogil:
    cdef uint64_t key, at, low = job.low, span = job.span, rows = job.keys.size
    cdef Item* out = <Item*>job.out
    cdef Py_ssize_t i
    for i in range(size):
        key = <uint64_t>keys[i] - low
        if key >= span:
            return False
        at = cursors[key]
        if at >= rows:
            return False
        cursors[key] = at + 1
        out[at] = items[i]
    return True


cdef inline bint move_block(
    Grouping* job, const int64_t* keys, Py_ssize_t start, Py_ssize_t size, int64_t* cursors
) noexcept nogil:
    cdef uint64_t[BLOCK] spare
    cdef const void* items = native_items(&job.values, start, size, NULL, <char*>spare)
    if job.values.itemsize == 8:
        return move_items(job, keys, <const uint64_t*>items, size, cursors)
    if job.values.itemsize == 4:
        return move_items(job, keys, <const uint32_t*>items, size, cursors)
    if job.values.itemsize == 2:
        return move_items(job, keys, <const uint16_t*>items, size, cursors)
    return move_items(job, keys, <const uint8_t*>items, size, cursors)


cdef inline bint count_block(
    Grouping* job, const int64_t* keys, Py_ssize_t size, int64_t* counts
) noexcept nogil:
    cdef uint64_t key, low = job.low, span = job.span
    cdef Py_ssize_t i
    for i in range(size):
        key = <uint64_t>keys[i] - low
        if key >= span:
            return False
        counts[key] += 1
    return True


cdef inline void grouping_task(void* context, Py_ssize_t piece, void* _scratch) noexcept nogil:
    cdef Grouping* job = <Grouping*>context
    cdef Py_ssize_t size, start = piece_start(job.keys.size, job.pieces, piece)
    cdef Py_ssize_t stop = piece_start(job.keys.size, job.pieces, piece + 1)
    cdef int64_t* cursors = job.cursors + piece * job.span
    cdef int64_t[BLOCK] spare
    cdef const int64_t* keys
    while start < stop:
        size = min(BLOCK, stop - start)
        keys = load_labels(&job.keys, start, size, spare)
        if not keys or not (
            move_block(job, keys, start, size, cursors) if job.out
            else count_block(job, keys, size, cursors)
        ):
            job.bad = True
            return
        start += size
