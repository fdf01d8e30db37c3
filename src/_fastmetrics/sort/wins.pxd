# The whole ROC area of unweighted rows is a count of pairs, so a sum of ranks. It needs no runs.
#
# The index here holds a key as often as it occurs, so that a cell's entry is already twice a rank.

from libc.stdint cimport int64_t, uint16_t, uint32_t

from _fastmetrics.common.columns cimport BLOCK, count_blocks
from _fastmetrics.sort.buckets cimport Partition, prefetch_next, slice_of
from _fastmetrics.sort.index cimport Index, find_cells
from _fastmetrics.sort.job cimport Rows
from _fastmetrics.sort.ranking cimport Ranker, index_keys

cdef enum:
    KEYS_PER_REPEAT = 16  # with more repeats than this allows, runs are faster


cdef inline int64_t sum_block(
    const Index* index, const int64_t* keys, Py_ssize_t size
) noexcept nogil:
    cdef const int64_t* ends = index.keys
    cdef const uint16_t* entries = index.entries
    cdef uint32_t[BLOCK] cells, unsure
    cdef Py_ssize_t i, entry, rank, count = 0
    cdef int64_t key, total = 0
    find_cells(index, keys, size, cells)
    for i in range(size):
        entry = entries[cells[i]]
        total += entry
        unsure[count] = i
        count += entry & 1
    for i in range(count):
        key, entry = keys[unsure[i]], entries[cells[unsure[i]]]
        rank = entry >> 1
        rank += ends[rank] < key
        while ends[rank] < key:
            rank += 1
        total += 2 * rank - entry
        while ends[rank] == key and rank < index.size:
            total += 1
            rank += 1
    return total


cdef inline int64_t sum_ranks(
    Ranker* ranker, const Partition* partition, Py_ssize_t bucket, bint sorts_positives
) noexcept nogil:
    """Count 2 for each pair in which the sorted class has the higher score, and 1 for a tie.

    Returns -1 where the sorted keys repeat or crowd too much.
    """
    cdef Rows rows = ranker.sorter.ordered
    cdef Py_ssize_t i, piece, block, repeats = 0
    cdef int64_t total = 0
    for i in range(1, rows.size):
        repeats += rows.keys[i] == rows.keys[i - 1]
    if repeats * KEYS_PER_REPEAT > rows.size:
        return -1
    index_keys(&ranker.index, rows.size, partition.buckets[bucket].size - rows.size)
    if ranker.index.search_steps:
        return -1
    for piece in range(partition.pieces):
        prefetch_next(partition, piece, bucket, not sorts_positives)
        rows = slice_of(partition, piece, bucket, not sorts_positives)
        for block in range(count_blocks(rows.size)):
            total += sum_block(
                &ranker.index, rows.keys + block * BLOCK, min(BLOCK, rows.size - block * BLOCK)
            )
    return total
