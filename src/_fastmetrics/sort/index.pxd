# Find the rank of any key among a few sorted ones.
#
# The range of the keys is cut into equal cells, many per key, and a table says how many keys lie
# before each cell. That settles most ranks. Where keys crowd, a binary search goes on from there.

from libc.stdint cimport INT16_MAX, INT64_MAX, INT64_MIN, int64_t, uint16_t, uint32_t, uint64_t

from _fastmetrics.common.bits cimport bit_length
from _fastmetrics.common.columns cimport BLOCK
from _fastmetrics.sort.keys cimport KeyRange, close_gap

cdef enum:
    FILL_CELLS = 64  # are written at once, which is more than lie between most neighbouring keys

cdef struct Index:
    int64_t* keys  # sorted, then one INT64_MAX
    Py_ssize_t size  # the number of keys
    uint16_t* entries  # per cell, twice the keys in earlier cells, plus 1 if it holds any
    KeyRange covered  # by the cells, with the gap closed; other keys fall in the first or the last
    int cell_shift  # a cell is 2**cell_shift keys wide
    int search_steps  # of the binary search


cdef inline size_t cell_bytes(int cell_bits) noexcept nogil:
    return 2 * ((<size_t>1 << cell_bits) + FILL_CELLS + 1)


cdef inline void find_cells(
    const Index* index, const int64_t* keys, Py_ssize_t size, uint32_t* cells
) noexcept nogil:
    cdef int64_t key, low = index.covered.low, high = index.covered.high, gap = index.covered.gap
    cdef uint64_t distance, width = <uint64_t>high - <uint64_t>low, outside = 0
    cdef int shift = index.cell_shift
    cdef Py_ssize_t i
    if not gap:  # most blocks then need no 64-bit comparison, which SSE2 lacks
        for i in range(size):
            distance = <uint64_t>keys[i] - <uint64_t>low
            outside |= distance | (width - distance)
            cells[i] = distance >> shift
        if not outside >> 63:
            return
    for i in range(size):
        key = max(min(<int64_t>close_gap(keys[i], gap), high), low)
        cells[i] = (<uint64_t>key - <uint64_t>low) >> shift


cdef inline KeyRange with_margins(KeyRange found) noexcept nogil:
    """Few other keys then lie outside, and those that do fall in an empty cell."""
    cdef int64_t low = close_gap(found.low, found.gap), high = close_gap(found.high, found.gap)
    cdef int64_t margin = ((<uint64_t>high - <uint64_t>low) >> 4) + 1
    return KeyRange(
        max(low, INT64_MIN + margin) - margin, min(high, INT64_MAX - margin) + margin, found.gap
    )


cdef inline Py_ssize_t fill_index(
    Index* index, Py_ssize_t size, KeyRange usual, int cell_bits
) noexcept nogil:
    """Cover the `usual` keys with up to 2**cell_bits cells. Returns the most keys in one cell."""
    cdef uint32_t[BLOCK] cells
    cdef uint16_t* entries = index.entries
    cdef Py_ssize_t i, j, block, cell, entry, start = 0, filled = 0, first = 0, most = 0
    index.size, index.keys[size] = size, INT64_MAX
    if size > INT16_MAX:  # too many for an entry
        index.covered, index.cell_shift, entries[0] = KeyRange(0, 0, 0), 0, 1
        return size
    index.covered = with_margins(usual)
    cdef uint64_t width = <uint64_t>index.covered.high - <uint64_t>index.covered.low
    index.cell_shift = max(bit_length(width) - cell_bits, 0)
    while start < size:
        block = min(BLOCK, size - start)
        find_cells(index, index.keys + start, block, cells)
        for i in range(block):
            cell, entry = cells[i], 2 * (start + i)
            first ^= (first ^ entry) & -(cell >= filled)  # the entry of this cell's first key
            most = max(most, entry - first)
            while True:
                for j in range(FILL_CELLS):
                    entries[filled + j] = entry
                filled += FILL_CELLS
                if filled >= cell:
                    break
            entries[cell], filled = first + 1, cell + 1
        start += block
    for cell in range(filled, <Py_ssize_t>(width >> index.cell_shift) + 1):
        entries[cell] = 2 * size
    return most // 2 + 1


cdef inline void search_index(
    const Index* index, const int64_t* keys, Py_ssize_t size, uint32_t* ranks
) noexcept nogil:
    """Raise ranks that were read from the cells by the steps of a binary search."""
    cdef const int64_t* ends = index.keys
    cdef uint32_t step, last = index.size
    cdef int level
    cdef Py_ssize_t i
    for level in range(index.search_steps - 1, -1, -1):
        step = <uint32_t>1 << level
        for i in range(size):
            ranks[i] += step * (ends[min(ranks[i] + step - 1, last)] < keys[i])
