# The entry points of summary.pxd.

cimport numpy as cnp
from libc.stdint cimport int64_t

from _fastmetrics.common.arrays cimport buffer_of, empty, zeros
from _fastmetrics.common.pieces cimport count_pieces
from _fastmetrics.sort.buckets cimport BUCKETS_PER_TASK, Bucket, Partition, count_tasks
from _fastmetrics.sort.job cimport SortJob, open_sort
from _fastmetrics.sort.leaf cimport LEAF_ROWS
from _fastmetrics.sort.partition cimport DIRECT_ROWS, open_partition, partition_rows
from _fastmetrics.sort.ranking cimport RANKED_BUCKET_ROWS, Ranker, claim_ranker
from _fastmetrics.sort.summary cimport (
    Segments, SummaryJob, claim_segment, room_for, segments_task, summary_task,
)
from _fastmetrics.sort.sweep cimport Summary, Sweep, join_sweeps, start_sweep, summary_tuple
from _fastmetrics.tasks cimport run_tasks


def summarize_scores(
    cnp.ndarray is_positive not None, cnp.ndarray scores not None, cnp.ndarray weights,
    double max_fpr, bint with_precision, bint masks=False,
):
    """Return what `summarize_table` would, without making the table. None means bad data.

    Here and in the other sorts, `masks` takes -inf as the lowest score.
    """
    cdef SortJob rows
    cdef Partition partition
    cdef Ranker ranker
    open_sort(&rows, is_positive, scores, weights, masks)
    open_partition(&partition, &rows)
    _memory = partition_rows(&partition, RANKED_BUCKET_ROWS)
    if rows.bad:
        return None
    cdef Py_ssize_t index, tasks = count_tasks(partition.count)
    cdef cnp.ndarray sweeps = empty(tasks * sizeof(Sweep), cnp.NPY_UINT8)
    cdef SummaryJob job = SummaryJob(&partition, 0, <Sweep*>sweeps.data)
    cdef Sweep sweep = start_sweep(partition.positive, partition.negative, max_fpr, with_precision)
    cdef const Bucket* bucket
    for index in range(partition.count):
        bucket = partition.buckets + index
        job.capacity = max(job.capacity, room_for(bucket, &sweep))
        if index % BUCKETS_PER_TASK == 0:
            sweep.tp, sweep.fp = bucket.tp, bucket.fp
            job.sweeps[index // BUCKETS_PER_TASK] = sweep
    cdef size_t scratch_bytes = 0
    claim_ranker(&ranker, &scratch_bytes, job.capacity, rows.carries)
    run_tasks(summary_task, &job, tasks, rows.scores.size, scratch_bytes)
    return summary_tuple(join_sweeps(job.sweeps, tasks))


def summarize_segments(
    cnp.ndarray is_positive not None, cnp.ndarray scores not None, cnp.ndarray weights,
    cnp.ndarray starts not None, double max_fpr, bint masks=False,
):
    """Return one row of `summarize_scores` for each range of rows starts[i]:starts[i + 1]."""
    cdef SortJob job
    cdef Partition partition
    cdef Ranker ranker
    cdef Py_ssize_t i, capacity = 0, count = cnp.PyArray_SIZE(starts) - 1
    cdef const int64_t* bounds = <int64_t*>buffer_of(starts, cnp.NPY_INT64, count + 1)
    cdef cnp.ndarray summaries = zeros(count, 4, cnp.NPY_DOUBLE)
    open_sort(&job, is_positive, scores, weights, masks)
    for i in range(count):
        if not 0 <= bounds[i] <= bounds[i + 1] <= job.scores.size:
            raise TypeError("A kernel got segments outside its rows.")
        if bounds[i + 1] - bounds[i] <= LEAF_ROWS:
            capacity = max(capacity, bounds[i + 1] - bounds[i])
            continue
        rows = slice(bounds[i], bounds[i + 1])
        summary = summarize_scores(
            is_positive[rows], scores[rows], None if weights is None else weights[rows],
            max_fpr, True, masks,
        )
        if summary is None:
            return None
        summaries[i] = summary
    cdef Py_ssize_t pieces = count_pieces(job.scores.size, DIRECT_ROWS)
    cdef Segments segments = Segments(
        &job, bounds, count, pieces, capacity, max_fpr, <Summary*>summaries.data
    )
    cdef size_t scratch_bytes = claim_segment(&segments, &partition, &ranker, 0)
    run_tasks(segments_task, &segments, pieces, job.scores.size, scratch_bytes)
    return None if job.bad else summaries
