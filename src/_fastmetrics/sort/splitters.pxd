# Choose buckets of about equal size from a sample.
#
# The splitters are an index, in which a key's rank is its bucket. Where whole cells make even
# buckets, it has no search steps. Otherwise bucket b ends with splitter b.

cimport numpy as cnp
from libc.stdint cimport INT64_MAX, INT64_MIN, int64_t, uint16_t, uint32_t, uint64_t

from _fastmetrics.common.arrays cimport empty
from _fastmetrics.common.bits cimport bit_length
from _fastmetrics.common.columns cimport BLOCK, Column
from _fastmetrics.sort.index cimport Index, cell_bytes, fill_index, find_cells, search_index
from _fastmetrics.sort.keys cimport KeyRange, key_range, load_keys
from _fastmetrics.sort.leaf cimport LEAF_ROWS, Leaf, leaf_bytes, open_leaf, sort_leaf

cdef enum:
    MAX_BUCKETS = 8192  # the sample must fit a leaf, and a stream's number 16 bits
    CELLS_PER_BUCKET = 32  # enough that few cells hold more than one splitter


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
    Index* splitters, const Column* scores, Py_ssize_t* buckets
):
    """Fill `splitters`, which point into the returned array. Ties can lower `buckets`."""
    cdef Py_ssize_t i, wanted = buckets[0], per_bucket = min(8, LEAF_ROWS // wanted)
    cdef Py_ssize_t count = wanted - 1, size = wanted * per_bucket
    cdef int cell_bits = min(bit_length(CELLS_PER_BUCKET * wanted - 1), 17)
    cdef cnp.ndarray memory = empty(8 * wanted + cell_bytes(cell_bits), cnp.NPY_UINT8)
    cdef cnp.ndarray scratch = empty(leaf_bytes(size) + 16 * size, cnp.NPY_UINT8)
    cdef int64_t* sample = <int64_t*>(scratch.data + leaf_bytes(size))
    cdef int64_t* ordered = sample + size
    cdef Leaf leaf
    open_leaf(&leaf, scratch.data, size)
    sample_keys(scores, size, sample)
    cdef KeyRange sampled = key_range(sample, size)
    sort_leaf(&leaf, sample, size, sampled, ordered)
    splitters.keys = <int64_t*>memory.data
    splitters.entries = <uint16_t*>(splitters.keys + wanted)
    splitters.search_steps = 0
    for i in range(count):
        splitters.keys[i] = ordered[(i + 1) * per_bucket]
    if fill_index(splitters, count, sampled, cell_bits) > 3:
        count = isolate_ties(splitters.keys, count)
        splitters.search_steps = bit_length(fill_index(splitters, count, sampled, cell_bits))
    buckets[0] = count + 1
    return memory


cdef inline void find_buckets(
    const Index* splitters, const int64_t* keys, Py_ssize_t size, uint32_t* buckets
) noexcept nogil:
    cdef const uint16_t* entries = splitters.entries
    cdef Py_ssize_t i
    find_cells(splitters, keys, size, buckets)
    for i in range(size):
        buckets[i] = entries[buckets[i]]
    for i in range(size):
        buckets[i] >>= 1
    search_index(splitters, keys, size, buckets)


cdef inline bint holds_one_key(const Index* splitters, Py_ssize_t bucket) noexcept nogil:
    if not splitters.search_steps:
        return False
    cdef const int64_t* ends = splitters.keys
    cdef int64_t before = ends[bucket - 1] if bucket else INT64_MAX  # which wraps to INT64_MIN
    return <uint64_t>ends[bucket] - before == 1
