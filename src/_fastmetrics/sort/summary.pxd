# Sweep each bucket's runs into a summary while they are in cache.

from libc.math cimport INFINITY
from libc.stdint cimport int64_t

from _fastmetrics.sort.buckets cimport BUCKETS_PER_TASK, Bucket, Partition, gather_bucket
from _fastmetrics.sort.job cimport Rows, SortJob, weights_of
from _fastmetrics.sort.ordering cimport Sorter, sort_given
from _fastmetrics.sort.partition cimport claim_partition, open_partition, split_classes
from _fastmetrics.sort.ranking cimport Ranker, claim_ranker, rank_bucket, rows_to_sort, sort_class
from _fastmetrics.sort.sweep cimport (
    Summary, Sweep, finish_sweep, start_sweep, sweep_rows, sweep_wins,
)
from _fastmetrics.sort.tabulate cimport Table, tabulate
from _fastmetrics.sort.wins cimport sum_ranks

cdef struct SummaryJob:
    const Partition* partition  # the rows
    Py_ssize_t capacity  # the most rows that one thread must sort
    Sweep* sweeps  # the result, per task; each starts from the weight above its buckets

cdef struct Segments:
    SortJob* job  # the rows of all segments
    const int64_t* starts  # each segment's first row, then the end of the last
    Py_ssize_t count  # of segments
    Py_ssize_t pieces  # that threads share, each of whole segments
    Py_ssize_t capacity  # the rows of the longest segment; any longer ones are skipped
    double max_fpr  # where the ROC area ends
    Summary* summaries  # the result, per segment


cdef inline bint sorts_positives(const Bucket* bucket) noexcept nogil:
    return 2 * bucket.positives <= bucket.size


cdef inline bint sorts_all(const Bucket* bucket, const Sweep* sweep) noexcept nogil:
    """The area needs the order of the smaller class, but precision that of the positives."""
    return sweep.with_precision and not sorts_positives(bucket) and not bucket.is_tie


cdef inline Py_ssize_t room_for(const Bucket* bucket, const Sweep* sweep) noexcept nogil:
    if sorts_all(bucket, sweep):
        return bucket.size
    return rows_to_sort(bucket, sorts_positives(bucket))


cdef inline void sweep_sorted(
    Sweep* sweep, Ranker* ranker, const Partition* partition, Py_ssize_t index
) noexcept nogil:
    cdef Sorter* sorter = &ranker.sorter
    cdef Table table = ranker.runs
    gather_bucket(partition, index, &sorter.given)
    sort_given(sorter)
    cdef Rows rows = sorter.ordered
    table.keys = rows.keys
    tabulate(&table, rows.size, sorter.is_positive, weights_of(partition.job, rows))
    sweep_rows(sweep, table.positive, table.negative, table.size)


cdef inline void sweep_bucket(
    Sweep* sweep, Ranker* ranker, const Partition* partition, Py_ssize_t index
) noexcept nogil:
    cdef const Bucket* bucket = partition.buckets + index
    cdef bint of_positives = sorts_positives(bucket)
    cdef bint counts_pairs = not (sweep.with_precision or partition.job.carries)
    cdef double wins = -1
    if sorts_all(bucket, sweep):
        sweep_sorted(sweep, ranker, partition, index)
        return
    sort_class(ranker, partition, index, of_positives)
    if counts_pairs and sweep.fp_limit == INFINITY and ranker.sorter.ordered.size:
        wins = 0.5 * sum_ranks(ranker, partition, index, of_positives)
    if wins >= 0:
        wins = wins if of_positives else bucket.positive * bucket.negative - wins
        sweep_wins(sweep, bucket.positive, bucket.negative, wins)
    else:
        rank_bucket(ranker, partition, index, of_positives, -1)
        sweep_rows(sweep, ranker.runs.positive, ranker.runs.negative, ranker.runs.size)


cdef inline void summary_task(void* context, Py_ssize_t task, void* scratch) noexcept nogil:
    cdef SummaryJob* job = <SummaryJob*>context
    cdef Py_ssize_t bucket, first = task * BUCKETS_PER_TASK
    cdef size_t address = <size_t>scratch
    cdef Sweep sweep = job.sweeps[task]  # which shares its cache lines with other threads
    cdef Ranker ranker
    claim_ranker(&ranker, &address, job.capacity, job.partition.job.carries)
    for bucket in range(first, min(first + BUCKETS_PER_TASK, job.partition.count)):
        sweep_bucket(&sweep, &ranker, job.partition, bucket)
    job.sweeps[task] = sweep


cdef inline size_t claim_segment(
    const Segments* segments, Partition* partition, Ranker* ranker, size_t address
) noexcept nogil:
    open_partition(partition, segments.job)
    claim_partition(partition, &address, segments.capacity)
    claim_ranker(ranker, &address, segments.capacity, segments.job.carries)
    return address


cdef inline void segments_task(void* context, Py_ssize_t piece, void* scratch) noexcept nogil:
    cdef Segments* segments = <Segments*>context
    cdef const int64_t* starts = segments.starts
    cdef Py_ssize_t i, count = segments.count
    cdef Partition partition
    cdef Ranker ranker
    cdef Sweep sweep
    claim_segment(segments, &partition, &ranker, <size_t>scratch)
    for i in range(count * piece // segments.pieces, count * (piece + 1) // segments.pieces):
        if starts[i + 1] - starts[i] <= segments.capacity:
            split_classes(&partition, starts[i], starts[i + 1])
            sweep = start_sweep(partition.positive, partition.negative, segments.max_fpr, True)
            sweep_bucket(&sweep, &ranker, &partition, 0)
            segments.summaries[i] = finish_sweep(&sweep)
