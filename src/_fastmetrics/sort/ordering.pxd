# Sort any number of rows on one thread, by halving their range of keys until the parts fit a leaf.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memset

from _fastmetrics.common.scratch cimport claim
from _fastmetrics.sort.job cimport Rows, claim_rows, extend_rows, rows_at, swap_rows
from _fastmetrics.sort.keys cimport KeyRange, key_range
from _fastmetrics.sort.leaf cimport LEAF_ROWS, Leaf, leaf_bytes, open_leaf, sort_leaf

cdef struct Sorter:
    Leaf leaf  # does the work
    Rows given  # room for the input
    Rows ordered  # the result, in which the classes are mixed
    uint8_t* is_positive  # beside `ordered`


cdef inline void claim_sorter(
    Sorter* sorter, size_t* address, Py_ssize_t capacity, bint carries
) noexcept nogil:
    cdef Py_ssize_t leaf_rows = min(capacity, LEAF_ROWS)
    open_leaf(&sorter.leaf, claim(address, leaf_bytes(leaf_rows)), leaf_rows)
    sorter.given = claim_rows(address, capacity, carries)
    sorter.ordered = claim_rows(address, capacity, carries)
    sorter.is_positive = <uint8_t*>claim(address, capacity)


cdef inline void append_leaf(Sorter* sorter, Rows rows, KeyRange found) noexcept nogil:
    cdef Rows out = rows_at(sorter.ordered, sorter.ordered.size, sorter.ordered.size, 0)
    cdef uint8_t* is_positive = sorter.is_positive + sorter.ordered.size
    sort_leaf(&sorter.leaf, rows.keys, rows.size, found, out.keys)
    cdef const int32_t* order = sorter.leaf.order
    cdef int32_t mask = sorter.leaf.index_mask, negatives = rows.negatives
    cdef Py_ssize_t i
    if rows.payload:
        for i in range(rows.size):
            out.payload[i] = rows.payload[order[i] & mask]
    for i in range(rows.size):
        is_positive[i] = (order[i] & mask) >= negatives
    sorter.ordered.size += rows.size


cdef inline void append_tie(Sorter* sorter, Rows rows) noexcept nogil:
    cdef uint8_t* is_positive = sorter.is_positive + sorter.ordered.size
    memset(is_positive, 0, rows.negatives)
    memset(is_positive + rows.negatives, 1, rows.size - rows.negatives)
    extend_rows(&sorter.ordered, rows)


cdef inline Py_ssize_t move_low_keys_first(
    Rows rows, Py_ssize_t start, Py_ssize_t stop, int64_t pivot
) noexcept nogil:
    cdef Py_ssize_t i, end = start
    cdef bint is_low
    for i in range(start, stop):
        is_low = rows.keys[i] <= pivot
        swap_rows(rows, i, end)
        end += is_low
    return end - start


cdef inline void append_in_order(Sorter* sorter, Rows rows) noexcept nogil:
    cdef Py_ssize_t i, low_negatives, low_positives, size = rows.size
    cdef KeyRange found = key_range(rows.keys, size)
    if found.low >= found.high:
        append_tie(sorter, rows)
        return
    if size <= LEAF_ROWS:
        append_leaf(sorter, rows, found)
        return
    cdef int64_t pivot = found.low + <int64_t>((<uint64_t>found.high - <uint64_t>found.low) >> 1)
    low_negatives = move_low_keys_first(rows, 0, rows.negatives, pivot)
    low_positives = move_low_keys_first(rows, rows.negatives, size, pivot)
    for i in range(min(low_positives, rows.negatives - low_negatives)):
        swap_rows(rows, low_negatives + i, rows.negatives + low_positives - 1 - i)
    size = low_negatives + low_positives
    append_in_order(sorter, Rows(rows.keys, rows.payload, size, low_negatives))
    append_in_order(sorter, rows_at(rows, size, rows.size, rows.negatives - low_negatives))


cdef inline void sort_given(Sorter* sorter) noexcept nogil:
    sorter.ordered.size = 0
    append_in_order(sorter, sorter.given)
