# Order the rows of one query, or only the best k of them.

from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcpy

from _fastmetrics.common.columns cimport BLOCK
from _fastmetrics.sort.keys cimport KeyRange, key_range
from _fastmetrics.sort.leaf cimport LEAF_ROWS, Leaf, leaf_bytes, open_leaf, padded_rows, sort_leaf

cdef extern from "queries/places.h" nogil:
    void count_places(const int64_t* keys, Py_ssize_t size, int64_t* places)
    Py_ssize_t find_marked(const int32_t* marks, Py_ssize_t size, int32_t* places)

cdef enum:
    LANES = 16  # hands that `find_cut` deals to at once
    COUNTED_ROWS = 64  # up to here, comparing every pair beats a leaf

cdef struct Query:
    int64_t* keys  # per row; the best has the least
    double* gains  # beside each key
    Py_ssize_t size  # in rows

cdef struct Sorter:  # one thread's memory
    Query whole  # the query as it was read
    Query best  # the rows that may be among its best k
    Query spare  # the input of one leaf
    Leaf leaf


cdef inline size_t sorter_bytes(Py_ssize_t longest) noexcept nogil:
    cdef Py_ssize_t leaf_rows = min(longest, LEAF_ROWS)
    return 32 * padded_rows(longest) + 16 * padded_rows(leaf_rows) + leaf_bytes(leaf_rows)


cdef inline void* open_query(Query* query, void* memory, Py_ssize_t capacity) noexcept nogil:
    query.keys = <int64_t*>memory
    query.gains = <double*>memory + padded_rows(capacity)
    return query.gains + padded_rows(capacity)


cdef inline void open_sorter(Sorter* sorter, void* memory, Py_ssize_t longest) noexcept nogil:
    memory = open_query(&sorter.whole, memory, longest)
    memory = open_query(&sorter.best, memory, longest)
    memory = open_query(&sorter.spare, memory, min(longest, LEAF_ROWS))
    open_leaf(&sorter.leaf, memory, min(longest, LEAF_ROWS))


cdef inline void place_by_counting(Query rows, Query out) noexcept nogil:
    cdef int64_t[COUNTED_ROWS] places
    cdef Py_ssize_t i
    count_places(rows.keys, rows.size, places)
    for i in range(rows.size):
        out.keys[places[i]], out.gains[places[i]] = rows.keys[i], rows.gains[i]


cdef inline void sort_in_halves(Sorter* sorter, Query rows) noexcept nogil:
    """Split at the middle of the range of keys, which no input can make deeper than 64 levels."""
    cdef KeyRange found = key_range(rows.keys, rows.size)
    cdef int64_t key, middle = found.low + <int64_t>((<uint64_t>found.high - found.low) >> 1)
    cdef Py_ssize_t i, front = 0
    if found.low == found.high:
        return
    for i in range(rows.size):
        key = rows.keys[i]
        rows.keys[i], rows.keys[front] = rows.keys[front], key
        rows.gains[i], rows.gains[front] = rows.gains[front], rows.gains[i]
        front += key <= middle
    sort_query(sorter, Query(rows.keys, rows.gains, front))
    sort_query(sorter, Query(rows.keys + front, rows.gains + front, rows.size - front))


cdef inline void sort_query(Sorter* sorter, Query rows) noexcept nogil:
    cdef Query spare = Query(sorter.spare.keys, sorter.spare.gains, rows.size)
    cdef Py_ssize_t i
    if rows.size < 2:
        return
    if rows.size > LEAF_ROWS:
        sort_in_halves(sorter, rows)
        return
    memcpy(spare.keys, rows.keys, 8 * rows.size)
    memcpy(spare.gains, rows.gains, 8 * rows.size)
    if rows.size <= COUNTED_ROWS:
        place_by_counting(spare, rows)
        return
    sort_leaf(&sorter.leaf, spare.keys, rows.size, key_range(spare.keys, rows.size), rows.keys)
    for i in range(rows.size):
        rows.gains[i] = spare.gains[sorter.leaf.order[i] & sorter.leaf.index_mask]


cdef inline int64_t find_cut(Sorter* sorter, Py_ssize_t k, Py_ssize_t hands) noexcept nogil:
    """A key that k rows reach, and seldom many more: deal the rows out and rank the hands."""
    cdef const int64_t* keys = sorter.whole.keys
    cdef int64_t[LANES] least
    cdef Py_ssize_t block, turn, lane
    for block in range(hands // LANES):
        memcpy(least, keys, 8 * LANES)
        for turn in range(1, sorter.whole.size // hands):
            for lane in range(LANES):
                least[lane] = min(least[lane], keys[turn * hands + lane])
        memcpy(sorter.best.keys + block * LANES, least, 8 * LANES)
        keys += LANES
    sort_query(sorter, Query(sorter.best.keys, sorter.best.gains, hands))
    return sorter.best.keys[k - 1]


cdef inline void keep_rows(
    Query rows, int64_t cut, bint tied, Py_ssize_t most, Query* kept
) noexcept nogil:
    """Append the rows whose key is less than `cut`, or if `tied` equal to it, up to `most`."""
    cdef int32_t[BLOCK] is_kept
    cdef int32_t[BLOCK + 16] places
    cdef Py_ssize_t i, size, row, found, start = 0, end = kept.size
    while start < rows.size and end < most:
        size = min(BLOCK, rows.size - start)
        for i in range(size):
            is_kept[i] = rows.keys[start + i] == cut if tied else rows.keys[start + i] < cut
        found = min(find_marked(is_kept, size, places), most - end)
        for i in range(found):
            row = start + places[i]
            kept.keys[end + i], kept.gains[end + i] = rows.keys[row], rows.gains[row]
        start += size
        end += found
    kept.size = end


cdef inline Query sort_best(Sorter* sorter, Py_ssize_t k, bint with_ties) noexcept nogil:
    """Return at least the best k rows in order and, `with_ties`, all that tie with the last."""
    cdef Query whole = sorter.whole, best = Query(sorter.best.keys, sorter.best.gains, 0)
    cdef Py_ssize_t hands = (k + k // 2 + LANES - 1) // LANES * LANES
    if whole.size < 2 * hands:
        sort_query(sorter, whole)
        return whole
    cdef int64_t cut = find_cut(sorter, k, hands)
    keep_rows(whole, cut, False, whole.size, &best)
    sort_query(sorter, best)
    if best.size < k:  # the rows at the cut need no sort, however many they are
        keep_rows(whole, cut, True, whole.size if with_ties else k, &best)
    return best
