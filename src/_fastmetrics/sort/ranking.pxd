# Tabulate a bucket by runs: sort one class, and look the other's rows up among its distinct keys.
#
# Run 2r holds the rows that follow r of those keys, and run 2r + 1 the rows that have the next one.
# The last run is for rows whose key is INT64_MAX.

from libc.stdint cimport int64_t, uint16_t, uint32_t
from libc.string cimport memset

from _fastmetrics.common.bits cimport bit_length
from _fastmetrics.common.columns cimport BLOCK
from _fastmetrics.common.scratch cimport claim
from _fastmetrics.count.cells cimport add_cells
from _fastmetrics.sort.buckets cimport Bucket, Partition, gather_class, prefetch_next, slice_of
from _fastmetrics.sort.index cimport Index, cell_bytes, fill_index, find_cells, search_index
from _fastmetrics.sort.job cimport Rows, weights_of
from _fastmetrics.sort.keys cimport KeyRange, key_range, width_of
from _fastmetrics.sort.ordering cimport Sorter, claim_sorter, sort_given
from _fastmetrics.sort.tabulate cimport Table, claim_table, tabulate

cdef enum:
    RANKED_BUCKET_ROWS = 8192  # on average, where only one class is sorted
    CELLS_PER_KEY = 24  # about; a row in a cell that holds a key costs several of the others
    MIN_CELL_BITS = 12
    MAX_CELL_BITS = 15
    WALKED_KEYS = 7  # a cell with more than this calls for a binary search
    FEW_KEYS = 4
    OUTLIERS = 2  # keys at each end that the cells need not cover, such as a score of -999

cdef struct Ranker:  # of one thread
    Sorter sorter  # orders one class
    Index index  # its distinct keys
    Table runs  # the result, without keys


cdef inline int cell_bits_for(Py_ssize_t keys) noexcept nogil:
    return min(max(bit_length(CELLS_PER_KEY * keys), MIN_CELL_BITS), MAX_CELL_BITS)


cdef inline void claim_ranker(
    Ranker* ranker, size_t* address, Py_ssize_t capacity, bint carries
) noexcept nogil:
    """Make room to sort `capacity` rows, and to look up any number."""
    claim_sorter(&ranker.sorter, address, capacity + 1, carries)
    ranker.index.keys = ranker.sorter.ordered.keys
    ranker.index.entries = <uint16_t*>claim(address, cell_bytes(cell_bits_for(capacity)))
    ranker.runs = claim_table(address, NULL, 2 * capacity + 2)


cdef inline Py_ssize_t rows_to_sort(const Bucket* bucket, bint sorts_positives) noexcept nogil:
    """With none, the bucket is one run."""
    if bucket.is_tie:
        return 0
    return bucket.positives if sorts_positives else bucket.size - bucket.positives


cdef inline KeyRange usual_range(const int64_t* keys, Py_ssize_t size) noexcept nogil:
    """That of sorted keys, without outliers if they would take up most of it."""
    cdef KeyRange inner, whole = key_range(keys, size) if size else KeyRange(0, 0, 0)
    if size <= 8 * OUTLIERS:
        return whole
    inner = key_range(keys + OUTLIERS, size - 2 * OUTLIERS)
    return inner if width_of(inner) < width_of(whole) // 4 else whole


cdef inline void index_keys(Index* index, Py_ssize_t size, Py_ssize_t lookups) noexcept nogil:
    cdef KeyRange usual = usual_range(index.keys, size)
    cdef int cell_bits = min(cell_bits_for(size), bit_length(2 * (size + lookups)))
    cdef Py_ssize_t most = fill_index(index, size, usual, cell_bits)
    index.search_steps = bit_length(most) if most > WALKED_KEYS else 0


cdef inline void find_runs(
    const Index* index, const int64_t* keys, Py_ssize_t size, uint32_t* runs
) noexcept nogil:
    cdef const int64_t* ends = index.keys
    cdef const uint16_t* entries = index.entries
    cdef uint32_t[BLOCK] unsure, ranks
    cdef int64_t[BLOCK] unsure_keys
    cdef Py_ssize_t i, rank, entry, count = 0
    cdef int64_t key
    find_cells(index, keys, size, runs)
    for i in range(size):
        entry = entries[runs[i]]
        runs[i], unsure[count] = entry, i
        count += entry & 1
    if index.search_steps:
        for i in range(count):
            unsure_keys[i], ranks[i] = keys[unsure[i]], runs[unsure[i]] // 2
        search_index(index, unsure_keys, count, ranks)
        for i in range(count):
            runs[unsure[i]] = 2 * ranks[i] + (ends[ranks[i]] == unsure_keys[i])
        return
    for i in range(count):
        key, rank = keys[unsure[i]], runs[unsure[i]] // 2
        rank += ends[rank] < key
        while ends[rank] < key:  # seldom, so the processor predicts it
            rank += 1
        runs[unsure[i]] = 2 * rank + (ends[rank] == key)


cdef inline void count_few_runs(
    int64_t* counts, uint32_t n_runs, const uint32_t* runs, Py_ssize_t size
) noexcept nogil:
    """A pass per run, as most rows would otherwise wait for the same counter."""
    cdef uint32_t run, count
    cdef Py_ssize_t i
    for run in range(n_runs):
        count = 0
        for i in range(size):
            count += runs[i] == run
        counts[run] += count


cdef inline void add_to_runs(
    const Index* index, Rows rows, void* sums, Py_ssize_t first_run
) noexcept nogil:
    """Add rows to `sums`, as `add_cells` does. Unless `first_run` is -1, keys turn into runs."""
    cdef uint32_t[BLOCK] runs
    cdef Py_ssize_t i, size, start = 0
    while start < rows.size:
        size = min(BLOCK, rows.size - start)
        find_runs(index, rows.keys + start, size, runs)
        if first_run >= 0:
            for i in range(size):
                rows.keys[start + i] = first_run + runs[i]
        if sums and index.size <= FEW_KEYS and not rows.payload:
            count_few_runs(<int64_t*>sums, 2 * index.size + 2, runs, size)
        elif sums:
            add_cells(sums, runs, <double*>(rows.payload + start if rows.payload else NULL), size)
        start += size


cdef inline void sort_class(
    Ranker* ranker, const Partition* partition, Py_ssize_t bucket, bint sorts_positives
) noexcept nogil:
    ranker.sorter.given.size = ranker.sorter.given.negatives = ranker.sorter.ordered.size = 0
    if rows_to_sort(partition.buckets + bucket, sorts_positives):
        gather_class(partition, bucket, sorts_positives, &ranker.sorter.given)
        sort_given(&ranker.sorter)


cdef inline void rank_bucket(
    Ranker* ranker, const Partition* partition, Py_ssize_t bucket, bint sorts_positives,
    Py_ssize_t first_run,
) noexcept nogil:
    """After `sort_class`, fill `ranker.runs`. The other class's rows go through `add_to_runs`."""
    cdef const Bucket* whole = partition.buckets + bucket
    cdef Table* runs = &ranker.runs
    if not ranker.sorter.ordered.size:
        runs.size, runs.positive[0], runs.negative[0] = 1, whole.positive, whole.negative
        return
    cdef Sorter* sorter = &ranker.sorter
    cdef double* own = runs.positive if sorts_positives else runs.negative
    cdef double* other = runs.negative if sorts_positives else runs.positive
    cdef Table distinct = Table(sorter.ordered.keys, other, own, 0)  # all count as positive here
    cdef Py_ssize_t i, piece
    cdef Rows rows
    rows = sorter.ordered
    tabulate(&distinct, rows.size, sorter.is_positive, weights_of(partition.job, rows))
    runs.size = 2 * distinct.size + 2
    for i in range(distinct.size):
        own[2 * i], own[2 * i + 1] = 0, distinct.positive[i]
    own[runs.size - 2] = own[runs.size - 1] = 0
    index_keys(&ranker.index, distinct.size, whole.size - rows.size)
    memset(other, 0, 8 * runs.size)
    for piece in range(partition.pieces):
        prefetch_next(partition, piece, bucket, not sorts_positives)
        rows = slice_of(partition, piece, bucket, not sorts_positives)
        add_to_runs(&ranker.index, rows, other, first_run)
    if not partition.job.carries:
        for i in range(runs.size):
            other[i] = (<int64_t*>other)[i]
