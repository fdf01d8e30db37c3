# Order a few thousand keys in cache.
#
# The sort packs the leading bits of each key with its index into 32 bits, places those by counting,
# finishes with vector compare-exchanges and only then looks at the whole keys of the few rows whose
# leading bits collide.

from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memset

from _fastmetrics.common.bits cimport bit_length, leading_zeros
from _fastmetrics.common.cache cimport CACHE_LINE
from _fastmetrics.sort.keys cimport KeyRange, close_gap, key_range, width_of

cdef enum:
    LEAF_ROWS = 32768  # indices and counts must fit 16 bits
    EXCHANGE_ROUNDS = 16  # these settle every cell of up to 16 rows

cdef struct Leaf:
    const int64_t* keys  # the input, which stays as it is
    int32_t index_mask  # the low bits of an entry, which are an index into `keys`
    int32_t* order  # the result: one entry per key, from the least key up
    uint16_t* cells  # the counters of the counting sort
    int32_t* spare  # a value per key, for any step; it holds nothing between steps


cdef inline Py_ssize_t padded_rows(Py_ssize_t capacity) noexcept nogil:
    """Add room for vector loops to overrun, and round so that arrays end on a cache line."""
    return (capacity + 2 * CACHE_LINE - 1) & ~(CACHE_LINE - 1)


cdef inline size_t leaf_bytes(Py_ssize_t capacity) noexcept nogil:
    return 12 * padded_rows(capacity)


cdef inline void open_leaf(Leaf* leaf, void* scratch, Py_ssize_t capacity) noexcept nogil:
    cdef Py_ssize_t room = padded_rows(capacity)
    leaf.order = <int32_t*>scratch
    leaf.spare = leaf.order + room
    leaf.cells = <uint16_t*>(leaf.spare + room)  # up to two per key


cdef inline int32_t leading_bits(int64_t key, int64_t gap, uint64_t low, int shift) noexcept nogil:
    """The first 31 bits of a key's distance from `low`, after dropping `shift` unused ones."""
    return ((close_gap(key, gap) - low) << shift) >> 33


cdef inline Py_ssize_t place_by_cell(
    const int32_t* packed, Py_ssize_t size, int cell_shift, Py_ssize_t cells, uint16_t* counts,
    int32_t* order,
) noexcept nogil:
    """Counting sort of `packed` by its leading bits. Returns the size of the fullest cell."""
    cdef uint16_t place, fullest = 0
    cdef uint64_t four, sums, before = 0, lanes = 0x0001000100010001
    cdef Py_ssize_t i, cell
    cdef int32_t entry
    memset(counts, 0, 2 * (cells + 4))
    for i in range(size):
        counts[<uint32_t>packed[i] >> cell_shift] += 1
    for i in range(cells):
        fullest = max(fullest, counts[i])
    for i in range((cells + 3) // 4):  # one multiplication gives four running sums
        memcpy(&four, counts + 4 * i, 8)
        sums = four * lanes
        four = sums - four + before
        before += (sums >> 48) * lanes
        memcpy(counts + 4 * i, &four, 8)
    for i in range(size):
        entry = packed[i]
        cell = <uint32_t>entry >> cell_shift
        place = counts[cell]
        counts[cell] = place + 1
        order[place] = entry
    return fullest


cdef inline void exchange_neighbours(
    int32_t* order, Py_ssize_t size, Py_ssize_t rounds, int32_t* spare
) noexcept nogil:
    """Odd-even transposition, on even and odd places held apart so that it is plain min and max."""
    cdef Py_ssize_t i, _round, pairs = size // 2, padded = (pairs + 16) & ~15
    cdef int32_t* even = spare
    cdef int32_t* odd = spare + padded + 16
    cdef int32_t a, b
    for i in range(pairs):
        even[i], odd[i] = order[2 * i], order[2 * i + 1]
    for i in range(17):
        even[pairs + i] = odd[pairs + i] = INT32_MAX
    if size & 1:
        even[pairs] = order[size - 1]
    for _round in range((rounds + 1) // 2):
        for i in range(padded):
            a, b = even[i], odd[i]
            even[i], odd[i] = min(a, b), max(a, b)
        for i in range(padded):
            a, b = odd[i], even[i + 1]
            odd[i], even[i + 1] = min(a, b), max(a, b)
    for i in range(pairs):
        order[2 * i], order[2 * i + 1] = even[i], odd[i]
    if size & 1:
        order[size - 1] = even[pairs]


cdef inline void settle_cell(
    Leaf* leaf, int32_t* order, int64_t* ordered, Py_ssize_t size
) noexcept nogil:
    cdef Py_ssize_t i, j
    cdef int32_t entry
    cdef int64_t key
    if size > EXCHANGE_ROUNDS:
        order_keys(leaf, ordered, size, key_range(ordered, size), order, ordered)
        return
    for i in range(1, size):
        entry, key, j = order[i], ordered[i], i
        while j and ordered[j - 1] > key:
            order[j], ordered[j] = order[j - 1], ordered[j - 1]
            j -= 1
        order[j], ordered[j] = entry, key


cdef inline void settle_collisions(
    Leaf* leaf, int32_t* order, int64_t* ordered, Py_ssize_t size, int cell_shift
) noexcept nogil:
    """Order by whole keys each cell that the packed bits left out of order."""
    cdef Py_ssize_t i = 1, j, stop, first, settled = 0
    cdef uint64_t falls, before, key
    cdef int32_t cell
    while i < size:
        stop = min(i + 32, size)
        if i + 32 <= size:
            falls = 0
            for j in range(32):  # SSE2 cannot compare 64 bits; only unlike signs can overflow
                before, key = ordered[i + j - 1], ordered[i + j]
                falls |= (key - before) | (key ^ before)
            if not falls >> 63:
                i = stop
        while i < stop:
            if ordered[i] < ordered[i - 1]:
                cell, first = order[i] >> cell_shift, i
                while first > settled and (order[first - 1] >> cell_shift) == cell:
                    first -= 1
                while i < size and (order[i] >> cell_shift) == cell:
                    i += 1
                settle_cell(leaf, order + first, ordered + first, i - first)
                settled = i
            i += 1


cdef inline void order_keys(
    Leaf* leaf, const int64_t* keys, Py_ssize_t size, KeyRange found, int32_t* order,
    int64_t* ordered,
) noexcept nogil:
    """Fill `order` and `ordered`. If `keys` are `ordered`, their indices are in `order`."""
    cdef int64_t gap = found.gap
    cdef uint64_t low = close_gap(found.low, gap)
    cdef int shift = leading_zeros(width_of(found) | 1), cell_shift = 31 - bit_length(size - 1)
    cdef int32_t i, mask = leaf.index_mask
    cdef int32_t* packed = leaf.spare
    if gap:
        for i in range(<int32_t>size):
            packed[i] = (leading_bits(keys[i], gap, low, shift) & ~mask) | i
    else:
        for i in range(<int32_t>size):
            packed[i] = (leading_bits(keys[i], 0, low, shift) & ~mask) | i
    if keys == ordered:
        for i in range(<int32_t>size):
            packed[i] = (packed[i] & ~mask) | (order[i] & mask)
    cdef Py_ssize_t cells = (leading_bits(found.high, gap, low, shift) >> cell_shift) + 1
    cdef Py_ssize_t fullest = place_by_cell(packed, size, cell_shift, cells, leaf.cells, order)
    exchange_neighbours(order, size, min(fullest, EXCHANGE_ROUNDS), leaf.spare)
    keys = leaf.keys
    for i in range(<int32_t>size):
        ordered[i] = keys[<uint32_t>(order[i] & mask)]
    settle_collisions(leaf, order, ordered, size, cell_shift)


cdef inline void sort_leaf(
    Leaf* leaf, const int64_t* keys, Py_ssize_t size, KeyRange found, int64_t* ordered
) noexcept nogil:
    """Fill `leaf.order`, and write the sorted keys to `ordered`."""
    leaf.keys, leaf.index_mask = keys, (1 << bit_length(size - 1)) - 1
    order_keys(leaf, keys, size, found, leaf.order, ordered)
