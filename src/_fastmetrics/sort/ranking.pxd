# A summary needs no order among negatives. Where a leaf has few positives, only those are sorted,
# and each negative finds its place among them in a search tree of their keys' leading bits.

from libc.stdint cimport INT32_MAX, int32_t, int64_t, uint32_t, uint64_t
from libc.string cimport memset

from _fastmetrics.common.bits cimport bit_length, leading_zeros
from _fastmetrics.common.columns cimport BLOCK
from _fastmetrics.count.cells cimport add_cells
from _fastmetrics.sort.intrinsics cimport (
    MET_EQUAL, MOST_LEVELS, QUICK_LEVELS, descend, find_at_least,
)
from _fastmetrics.sort.keys cimport KeyRange, close_gap, key_range
from _fastmetrics.sort.leaf cimport Leaf, leading_bits, padded_rows, sort_leaf
from _fastmetrics.sort.tabulate cimport tabulate_leaf

cdef struct Tree:
    int64_t* keys  # of the positives, distinct and sorted
    double* weights  # the positive weight at each key
    Py_ssize_t size  # the number of keys
    int32_t* levels  # the keys' leading bits; the level of width w starts at entry w
    int depth  # the number of levels
    int64_t gap  # this and the next two are the arguments of `leading_bits`
    uint64_t low  # the leaf's least key, with the gap closed
    int shift  # the leading bits that no key of the leaf uses


cdef inline Py_ssize_t tree_room(Py_ssize_t capacity) noexcept nogil:
    return padded_rows(min(capacity, 1 << MOST_LEVELS))


cdef inline size_t tree_bytes(Py_ssize_t capacity) noexcept nogil:
    return 20 * tree_room(capacity)


cdef inline void open_tree(Tree* tree, void* scratch, Py_ssize_t capacity) noexcept nogil:
    """Lay out a tree for leaves of up to `capacity` rows."""
    cdef Py_ssize_t room = tree_room(capacity)
    tree.keys = <int64_t*>scratch
    tree.weights = <double*>(tree.keys + room)
    tree.levels = <int32_t*>(tree.weights + room)


cdef inline bint grow_tree(Tree* tree, KeyRange found, int32_t* sorted_bits) noexcept nogil:
    """False if the keys are so crowded that their leading bits do not tell them apart."""
    cdef int64_t gap = found.gap
    cdef uint64_t low = close_gap(found.low, gap)
    cdef int level, shift = leading_zeros(close_gap(found.high, gap) - low)
    cdef Py_ssize_t i, width, size = tree.size
    cdef int32_t* entries
    cdef int32_t crowded = 0
    tree.gap, tree.low, tree.shift, tree.depth = gap, low, shift, bit_length(size)
    for i in range(size):
        sorted_bits[i] = leading_bits(tree.keys[i], gap, low, shift)
    for i in range(size, 1 << tree.depth):
        sorted_bits[i] = INT32_MAX
    for i in range(size - 4):
        crowded |= sorted_bits[i] == sorted_bits[i + 4]
    for level in range(tree.depth - 1, -1, -1):  # each level takes every other key that is left
        width, entries = 1 << level, tree.levels + (1 << level)
        for i in range(width):
            entries[i], sorted_bits[i] = sorted_bits[2 * i], sorted_bits[2 * i + 1]
    return not crowded


cdef inline void find_slots(
    const Tree* tree, const int64_t* keys, Py_ssize_t size, int32_t* slots
) noexcept nogil:
    """Write 2r for a key that follows r of the tree's keys, and 2r + 1 if it ties with the next."""
    cdef int32_t[BLOCK] bits
    cdef int32_t[BLOCK + 16] unsure
    cdef int64_t key, gap = tree.gap
    cdef uint64_t low = tree.low
    cdef int level, shift = tree.shift
    cdef Py_ssize_t i, rank, n_unsure
    if gap:
        for i in range(size):
            bits[i] = leading_bits(keys[i], gap, low, shift)
    else:
        for i in range(size):
            bits[i] = leading_bits(keys[i], 0, low, shift)
    for i in range(BLOCK):
        slots[i] = 0
    for level in range(tree.depth):
        descend(tree.levels + (1 << level), 1 << level, bits, size, slots)
    n_unsure = find_at_least(slots, size, -1, MET_EQUAL, unsure)
    for i in range(size):
        slots[i] = 2 * (slots[i] & (MET_EQUAL - 1))
    for i in range(n_unsure):
        key, rank = keys[unsure[i]], slots[unsure[i]] // 2
        while rank < tree.size and tree.keys[rank] < key:
            rank += 1
        slots[unsure[i]] = 2 * rank + (rank < tree.size and tree.keys[rank] == key)


cdef inline void sum_negatives(
    const Tree* tree, const int64_t* keys, Py_ssize_t size, const double* weights, int way_bits,
    int64_t* counts, double* sums,
) noexcept nogil:
    """Write the weight in each slot to `sums`. Without weights, rows go to `counts` first."""
    cdef Py_ssize_t i, block, start = 0, n_slots = 2 * tree.size + 1
    cdef int32_t[BLOCK] slots
    cdef int32_t j, way_mask = (1 << way_bits) - 1
    cdef void* table = <void*>sums if weights else <void*>counts
    cdef const double* block_weights = NULL
    memset(table, 0, (8 * n_slots) << way_bits)
    while start < size:
        block = min(BLOCK, size - start)
        find_slots(tree, keys + start, block, slots)
        for j in range(<int32_t>block):
            slots[j] = (slots[j] << way_bits) | (j & way_mask)
        if weights:
            block_weights = weights + start
        add_cells(table, <uint32_t*>slots, block_weights, block)
        start += block
    if not weights:
        for i in range(n_slots << way_bits):
            sums[i] = <int32_t>counts[i]
    if way_bits:
        for i in range(n_slots):
            sums[i] = sums[4 * i] + sums[4 * i + 1] + sums[4 * i + 2] + sums[4 * i + 3]


cdef inline Py_ssize_t tabulate_by_rank(
    Leaf* leaf, Tree* tree, const int64_t* keys, Py_ssize_t size, Py_ssize_t negatives,
    const double* weights, KeyRange found, bint rounds, double* positive, double* negative,
) noexcept nogil:
    """Write a table with the negatives between two positives as one row, or decline with 0."""
    cdef Py_ssize_t i, positives = size - negatives
    # Where the sweep `rounds`, the two ways differ, so every instruction set must choose alike.
    if bit_length(positives) > (MOST_LEVELS if rounds else QUICK_LEVELS) or positives > negatives:
        return 0
    cdef const double* positive_weights = NULL
    tree.size = 0
    if positives:
        if weights:
            positive_weights = weights + negatives
        sort_leaf(leaf, keys + negatives, positives, key_range(keys + negatives, positives))
        tree.size = tabulate_leaf(
            leaf, positives, 0, positive_weights, tree.keys, tree.weights, negative
        )
    if not grow_tree(tree, found, leaf.spare32):
        return 0
    cdef Py_ssize_t rows = 2 * tree.size + 1
    for i in range(tree.size):
        positive[2 * i], positive[2 * i + 1] = 0, tree.weights[i]
    positive[rows - 1] = 0
    # Where there is room, each slot has four copies, so that runs of one slot do not stall.
    cdef int way_bits = 2 if 16 * rows <= size else 0
    sum_negatives(tree, keys, negatives, weights, way_bits, leaf.spare64, negative)
    return rows
