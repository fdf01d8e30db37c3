# Assign keys to buckets of about equal size, chosen from a sample.

cimport numpy as cnp
from libc.stdint cimport INT64_MAX, INT64_MIN, int64_t, uint16_t, uint32_t, uint64_t

from _fastmetrics.common.arrays cimport empty
from _fastmetrics.common.bits cimport bit_length
from _fastmetrics.common.columns cimport BLOCK, Column
from _fastmetrics.sort.keys cimport KeyRange, close_gap, key_range, load_keys
from _fastmetrics.sort.leaf cimport LEAF_ROWS, Leaf, key_at, leaf_bytes, open_leaf, sort_leaf

cdef enum:
    MAX_BUCKETS = 8192  # the sample must fit a leaf, and a stream's number 16 bits
    CELLS_PER_BUCKET = 32  # enough that few cells hold more than one splitter

cdef struct Splitters:
    Py_ssize_t buckets  # one more than the splitters
    int64_t* keys  # bucket b ends with keys[b]; padded with INT64_MAX
    uint16_t* first_bucket  # that each cell touches; a cell is a short stretch of the key range
    KeyRange sampled  # the range that the cells cover
    int cell_shift  # a cell is 2**cell_shift keys wide
    int search_steps  # from a cell's first bucket; 0 where whole cells make even buckets


cdef inline uint32_t cell_of(int64_t key, KeyRange sampled, int cell_shift) noexcept nogil:
    key = max(min(key, sampled.high), sampled.low)
    return (close_gap(key, sampled.gap) - close_gap(sampled.low, sampled.gap)) >> cell_shift


cdef inline void sample_keys(const Column* scores, Py_ssize_t size, int64_t* keys) noexcept nogil:
    """Take one row from each stretch of the column, at a scrambled place in case rows repeat."""
    cdef Column spaced = scores[0]
    cdef uint64_t step = scores.size // size, scrambled = 0
    cdef int64_t[BLOCK] offsets
    cdef Py_ssize_t i, start = 0
    spaced.stride *= step
    while start < size:
        for i in range(BLOCK):
            scrambled += <uint64_t>0x9E3779B97F4A7C15
            offsets[i] = <int64_t>(((scrambled >> 32) * step) >> 32) * scores.stride
        load_keys(&spaced, start, min(BLOCK, size - start), offsets, keys + start)
        start += BLOCK


cdef inline Py_ssize_t index_cells(Splitters* splitters, Py_ssize_t count) noexcept nogil:
    """Fill `first_bucket` from `count` splitters, and return the most that share a cell."""
    cdef Py_ssize_t i, cell, last, filled = 0, shared = 0, most = 0
    for i in range(count + 1):
        last = cell_of(
            splitters.keys[i] if i < count else INT64_MAX, splitters.sampled, splitters.cell_shift
        )
        shared = 1 if last >= filled else shared + 1
        most = max(most, shared) if i < count else most
        for cell in range(filled, last + 1):
            splitters.first_bucket[cell] = i
        filled = last + 1
    return most


cdef inline Py_ssize_t isolate_ties(int64_t* keys, Py_ssize_t count) noexcept nogil:
    """Replace each run of equal splitters by a pair that gives that key a bucket of its own."""
    cdef Py_ssize_t first, i = 0, kept = 0
    cdef int64_t key
    while i < count:
        first, key = i, keys[i]
        while i < count and keys[i] == key:
            i += 1
        if i - first > 1 and key > INT64_MIN:
            keys[kept] = key - 1
            kept += 1
        keys[kept] = key
        kept += 1
    return kept


cdef inline cnp.ndarray choose_splitters(
    Splitters* splitters, const Column* scores, Py_ssize_t buckets
):
    """Fill `splitters`, which point into the returned array."""
    cdef Py_ssize_t i, count = buckets - 1, per_bucket = min(8, LEAF_ROWS // buckets)
    cdef Py_ssize_t size = buckets * per_bucket
    cdef int cell_bits = min(bit_length(CELLS_PER_BUCKET * buckets - 1), 17)
    cdef cnp.ndarray memory = empty(24 * buckets + (2 << cell_bits), cnp.NPY_UINT8)
    cdef cnp.ndarray scratch = empty(leaf_bytes(size) + 8 * size, cnp.NPY_UINT8)
    cdef int64_t* sample = <int64_t*>(scratch.data + leaf_bytes(size))
    cdef Leaf leaf
    open_leaf(&leaf, scratch.data, size)
    sample_keys(scores, size, sample)
    cdef KeyRange sampled = key_range(sample, size)
    sort_leaf(&leaf, sample, size, sampled)
    cdef uint64_t width = close_gap(sampled.high, sampled.gap) - close_gap(sampled.low, sampled.gap)
    splitters.sampled = sampled
    splitters.cell_shift = max(bit_length(width) - cell_bits, 0)
    splitters.keys = <int64_t*>memory.data
    splitters.first_bucket = <uint16_t*>(splitters.keys + 3 * buckets)
    splitters.search_steps = 0
    for i in range(count):
        splitters.keys[i] = key_at(&leaf, leaf.order[(i + 1) * per_bucket])
    if index_cells(splitters, count) > 3:
        count = isolate_ties(splitters.keys, count)
        splitters.search_steps = bit_length(index_cells(splitters, count))
    for i in range(count, 3 * buckets):
        splitters.keys[i] = INT64_MAX
    splitters.buckets = count + 1
    return memory


cdef inline void find_buckets(
    const Splitters* splitters, const int64_t* keys, Py_ssize_t size, uint32_t* buckets
) noexcept nogil:
    cdef const uint16_t* first_bucket = splitters.first_bucket
    cdef const int64_t* ends
    cdef KeyRange sampled = splitters.sampled
    cdef int level, cell_shift = splitters.cell_shift
    cdef Py_ssize_t i
    for i in range(size):
        buckets[i] = cell_of(keys[i], sampled, cell_shift)
    for i in range(size):
        buckets[i] = first_bucket[buckets[i]]
    for level in range(splitters.search_steps - 1, -1, -1):
        ends = splitters.keys + (1 << level) - 1
        for i in range(size):
            buckets[i] += <uint32_t>(ends[buckets[i]] < keys[i]) << level


cdef inline bint holds_one_key(const Splitters* splitters, Py_ssize_t bucket) noexcept nogil:
    cdef const int64_t* ends = splitters.keys
    cdef int64_t before = ends[bucket - 1] if bucket else INT64_MAX  # which wraps to INT64_MIN
    return splitters.search_steps and <uint64_t>ends[bucket] - before == 1
