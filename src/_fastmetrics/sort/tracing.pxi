# The entry points of tracing.pxd.

cimport numpy as cnp
from libc.stdint cimport int64_t
from libc.string cimport memset

from _fastmetrics.common.arrays cimport buffer_of, empty
from _fastmetrics.common.sums cimport sum_of
from _fastmetrics.sort.buckets cimport Partition
from _fastmetrics.sort.job cimport SortJob, open_sort
from _fastmetrics.sort.partition cimport BUCKET_ROWS, open_partition, partition_rows
from _fastmetrics.sort.points cimport AS_TABLE, KEEP_ALL, KEEP_ROC_CORNERS, Weights
from _fastmetrics.sort.result cimport allocate_coordinates, allocate_points, allocate_thresholds
from _fastmetrics.sort.tabulate cimport Table
from _fastmetrics.sort.tracing cimport (
    FREED_KEYS_ROWS, STRETCH_ROWS, Trace, mark_trace, run_pass, write_stretch,
    write_stretch_coordinates, write_stretch_thresholds,
)


cdef int open_trace(Trace* trace, int keep, int form, bint weighted) except -1:
    if form == AS_TABLE and keep != KEEP_ALL:
        raise TypeError("A kernel got a form that keeps every point.")
    memset(trace, 0, sizeof(Trace))
    trace.curve.keep, trace.curve.form, trace.curve.weighted = keep, form, weighted
    return 0


cdef tuple write_trace(Trace* trace):
    columns = allocate_points(&trace.curve)
    run_pass(trace, write_stretch, writes=True)
    return columns


cdef list write_only_coordinates(Trace* trace):
    columns = allocate_coordinates(&trace.curve, None)
    run_pass(trace, write_stretch_coordinates, writes=True)
    return columns


def trace_scores(
    cnp.ndarray is_positive not None, cnp.ndarray scores not None, cnp.ndarray weights, int keep,
    int form, bint with_order, bint masks=False,
):
    """Return ((the columns of the `form`, the points' scores), row order), or None for bad data.

    Except in a table, the columns start with a point that flags nothing. Scores that have no
    weight are left out. The others come as int64 bits if they were 64-bit integers. Otherwise, for
    AS_ROC and AS_DET they are float64 after an infinity, and for the rest 32-bit types stay.
    AS_DET may lack points that `skip_ends` finds outside the curve. The row order, or None, is
    for unweighted rows only.
    """
    cdef SortJob job
    cdef Partition partition
    cdef Trace trace
    open_sort(&job, is_positive, scores, None if with_order else weights, masks)
    open_trace(&trace, keep, form, job.carries)
    job.carries |= with_order
    open_partition(&partition, &job)
    cdef Py_ssize_t index, rows = job.scores.size
    cdef cnp.ndarray keys = None
    if trace.curve.weighted and rows >= FREED_KEYS_ROWS:
        keys = empty(rows, cnp.NPY_INT64)
        partition.room_for_keys = <int64_t*>keys.data
    _memory = partition_rows(&partition, BUCKET_ROWS)
    if job.bad:
        return None
    cdef cnp.ndarray order = empty(rows, cnp.NPY_INT64) if with_order else None
    if with_order:
        trace.order = <int64_t*>order.data
    trace.partition, trace.count, trace.capacity = &partition, partition.count, 1
    trace.rows, trace.curve.scores = rows, &job.scores
    for index in range(partition.count):
        if not partition.buckets[index].is_tie:
            trace.capacity = max(trace.capacity, partition.buckets[index].size)
    _marks = mark_trace(&trace, Weights(partition.positive, partition.negative))
    if keys is None:
        return write_trace(&trace), order
    thresholds = allocate_thresholds(&trace.curve, 0)
    run_pass(&trace, write_stretch_thresholds, writes=True)
    keys = None  # before the larger part of the result is allocated
    return (*write_only_coordinates(&trace), thresholds), None


def trace_table(cnp.ndarray positive not None, cnp.ndarray negative not None, int keep, int form):
    """Return the columns of `trace_scores`, and the rows that were kept or None for all."""
    cdef Trace trace
    cdef Py_ssize_t rows = cnp.PyArray_SIZE(positive)
    cdef double* positives = <double*>buffer_of(positive, cnp.NPY_DOUBLE, rows)
    cdef double* negatives = <double*>buffer_of(negative, cnp.NPY_DOUBLE, rows)
    cdef Weights total = Weights(0, 0)
    open_trace(&trace, keep, form, True)
    trace.table = Table(NULL, positives, negatives, rows)
    trace.rows, trace.count = rows, (rows + STRETCH_ROWS - 1) // STRETCH_ROWS
    if keep == KEEP_ROC_CORNERS:
        total = Weights(sum_of(positives, rows), sum_of(negatives, rows))
    _marks = mark_trace(&trace, total)
    if trace.curve.points.size < rows:
        return write_trace(&trace)
    return (*write_only_coordinates(&trace), None)
