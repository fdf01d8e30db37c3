# The entry point of runs.pxd.

cimport numpy as cnp
from libc.stdint cimport int64_t, uint16_t

from _fastmetrics.common.arrays cimport empty
from _fastmetrics.sort.buckets cimport Partition, count_tasks
from _fastmetrics.sort.job cimport SortJob, open_sort
from _fastmetrics.sort.partition cimport open_partition, partition_rows
from _fastmetrics.sort.ranking cimport RANKED_BUCKET_ROWS, Ranker, claim_ranker, rows_to_sort
from _fastmetrics.sort.runs cimport PLACED_RUNS, POSITIVE_SCORES, RunsJob, collect_task, runs_task
from _fastmetrics.sort.tabulate cimport Table
from _fastmetrics.tasks cimport run_tasks


def tabulate_runs(
    cnp.ndarray is_positive not None, cnp.ndarray scores not None, int result, bint masks
):
    """Return (a table's columns, each row's run or None), or None for bad data.

    The table has the positives and negatives per run. For POSITIVE_SCORES it has a row for each
    score of a positive, with the negatives from there to the one above, and a third column of
    scores as in `trace_scores`. Its other rows hold only negatives or nothing, and no score.
    """
    cdef SortJob rows
    cdef Partition partition
    cdef Ranker ranker
    cdef RunsJob job
    cdef bint places_rows = result == PLACED_RUNS, has_scores = result == POSITIVE_SCORES
    open_sort(&rows, is_positive, scores, None, masks)
    open_partition(&partition, &rows)
    cdef Py_ssize_t bucket, positives, room, size = rows.scores.size
    cdef cnp.ndarray streams, run_of_row = None
    job.run_of_row = NULL
    if places_rows:
        streams, run_of_row = empty(size, cnp.NPY_UINT16), empty(size, cnp.NPY_INT64)
        partition.stream_of_row, job.run_of_row = <uint16_t*>streams.data, <int64_t*>run_of_row.data
    _memory = partition_rows(&partition, RANKED_BUCKET_ROWS)
    if rows.bad:
        return None
    cdef cnp.ndarray starts = empty(partition.count + 1, cnp.NPY_INTP)
    job.partition, job.capacity, job.starts = &partition, 0, <Py_ssize_t*>starts.data
    job.starts[0] = 0
    for bucket in range(partition.count):
        positives = rows_to_sort(partition.buckets + bucket, True)
        job.capacity = max(job.capacity, positives)
        room = positives + 1 if has_scores or not positives else 2 * positives + 2
        job.starts[bucket + 1] = job.starts[bucket] + room
    cdef Py_ssize_t runs = job.starts[partition.count]
    cdef cnp.ndarray table = empty((2 + has_scores) * runs, cnp.NPY_DOUBLE)
    cdef double* columns = <double*>table.data
    job.table = Table(NULL, columns, columns + runs, runs)
    if has_scores:
        job.table.keys = <int64_t*>columns + 2 * runs
    cdef size_t scratch_bytes = 0
    claim_ranker(&ranker, &scratch_bytes, job.capacity, False)
    run_tasks(runs_task, &job, count_tasks(partition.count), size, scratch_bytes)
    if places_rows:
        run_tasks(collect_task, &job, partition.pieces, size, 2 * partition.count * sizeof(void*))
    return table.reshape(-1, runs), run_of_row
