# Write out the runs of unweighted rows: alone, with each row's run, or as a short threshold table.
#
# Every bucket has room for as many runs as its positives could make, so ties leave empty ones. A
# row's run replaces its key in the partition. Each piece then retraces its scatter to collect them.

from libc.stdint cimport int64_t, uint16_t
from libc.string cimport memcpy, memset

from _fastmetrics.common.cache cimport CACHE_LINE, prefetch
from _fastmetrics.common.pieces cimport piece_start
from _fastmetrics.sort.buckets cimport BUCKETS_PER_TASK, Partition, slice_of
from _fastmetrics.sort.job cimport Rows
from _fastmetrics.sort.keys cimport restore_scores
from _fastmetrics.sort.ranking cimport Ranker, add_to_runs, claim_ranker, rank_bucket, sort_class
from _fastmetrics.sort.tabulate cimport Table

cdef enum:  # what to make
    RUNS = 0  # the positives and negatives per run
    PLACED_RUNS = 1  # those, and each row's run
    POSITIVE_SCORES = 2  # a table that joins pairs of runs, and has scores

cdef struct RunsJob:
    const Partition* partition  # the rows
    Py_ssize_t capacity  # the most positives that one thread must hold
    Py_ssize_t* starts  # each bucket's first place in the table, then the end of the last
    Table table  # the result, whose keys may be NULL
    int64_t* run_of_row  # a further result, or NULL


cdef inline void join_pairs(const RunsJob* job, Ranker* ranker, Py_ssize_t bucket) noexcept nogil:
    """Move the negatives above each of the positives' scores down to it, and write the scores."""
    cdef const Partition* partition = job.partition
    cdef int64_t* keys = job.table.keys + job.starts[bucket]
    cdef Table* runs = &ranker.runs
    cdef Py_ssize_t i
    memset(keys, 0, 8 * (job.starts[bucket + 1] - job.starts[bucket]))
    if partition.buckets[bucket].is_tie:
        restore_scores(&partition.job.scores, partition.splitters.keys + bucket, 1, keys)
    if runs.size == 1:
        return
    runs.size //= 2
    restore_scores(&partition.job.scores, ranker.index.keys, runs.size - 1, keys)
    for i in range(runs.size):
        runs.positive[i] = runs.positive[2 * i + 1]
        runs.negative[i] = runs.negative[2 * i] + runs.negative[2 * i + 1]


cdef inline void write_runs(const RunsJob* job, Table runs, Py_ssize_t bucket) noexcept nogil:
    cdef Py_ssize_t start = job.starts[bucket], unused = job.starts[bucket + 1] - start - runs.size
    memcpy(job.table.positive + start, runs.positive, 8 * runs.size)
    memcpy(job.table.negative + start, runs.negative, 8 * runs.size)
    memset(job.table.positive + start + runs.size, 0, 8 * unused)
    memset(job.table.negative + start + runs.size, 0, 8 * unused)


cdef inline void place_other_rows(
    const RunsJob* job, const Ranker* ranker, Py_ssize_t bucket
) noexcept nogil:
    """Turn into runs the keys that `rank_bucket` did not look up."""
    cdef Py_ssize_t i, piece, is_positive, first_run = job.starts[bucket]
    cdef Rows rows
    for piece in range(job.partition.pieces):
        if ranker.runs.size > 1:
            rows = slice_of(job.partition, piece, bucket, True)
            add_to_runs(&ranker.index, rows, NULL, first_run)
            continue
        for is_positive in range(2):
            rows = slice_of(job.partition, piece, bucket, is_positive)
            for i in range(rows.size):
                rows.keys[i] = first_run


cdef inline void runs_task(void* context, Py_ssize_t task, void* scratch) noexcept nogil:
    cdef RunsJob* job = <RunsJob*>context
    cdef Py_ssize_t bucket, first_run, first = task * BUCKETS_PER_TASK
    cdef size_t address = <size_t>scratch
    cdef Ranker ranker
    claim_ranker(&ranker, &address, job.capacity, False)
    for bucket in range(first, min(first + BUCKETS_PER_TASK, job.partition.count)):
        first_run = job.starts[bucket] if job.run_of_row else -1
        sort_class(&ranker, job.partition, bucket, True)
        rank_bucket(&ranker, job.partition, bucket, True, first_run)
        if job.run_of_row:
            place_other_rows(job, &ranker, bucket)
        elif job.table.keys:
            join_pairs(job, &ranker, bucket)
        write_runs(job, ranker.runs, bucket)


cdef inline void collect_task(void* context, Py_ssize_t piece, void* scratch) noexcept nogil:
    cdef RunsJob* job = <RunsJob*>context
    cdef const Partition* partition = job.partition
    cdef Py_ssize_t row, stream, rows = partition.job.scores.size, streams = 2 * partition.count
    cdef const int64_t** cursors = <const int64_t**>scratch
    cdef const uint16_t* stream_of_row = partition.stream_of_row
    cdef int64_t* run_of_row = job.run_of_row
    cdef const int64_t* run
    for stream in range(streams):
        cursors[stream] = partition.rows.keys + partition.starts[piece * streams + stream]
    for row in range(
        piece_start(rows, partition.pieces, piece), piece_start(rows, partition.pieces, piece + 1)
    ):
        run = cursors[stream_of_row[row]]
        cursors[stream_of_row[row]] = run + 1
        run_of_row[row] = run[0]
        prefetch(run, CACHE_LINE)
