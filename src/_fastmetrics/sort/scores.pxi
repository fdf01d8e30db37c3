# The entry points of scores.pxd.

cimport numpy as cnp
from libc.stdint cimport int64_t

from _fastmetrics.common.arrays cimport buffer_of, empty, first_columns, zeros
from _fastmetrics.common.pieces cimport count_pieces
from _fastmetrics.sort.emit cimport workspace_bytes
from _fastmetrics.sort.job cimport Output, SortJob, open_sort
from _fastmetrics.sort.keys cimport has_integer_keys
from _fastmetrics.sort.leaf cimport LEAF_ROWS
from _fastmetrics.sort.scores cimport DIRECT_ROWS, Segments, segments_task, sort_rows
from _fastmetrics.sort.sweep cimport Summary, finish_sweep, summary_tuple
from _fastmetrics.tasks cimport run_tasks


def summarize_scores(
    cnp.ndarray is_positive not None, cnp.ndarray scores not None, cnp.ndarray weights,
    double max_fpr, bint with_precision, bint masks=False,
):
    """Return what `summarize_table` would, without making the table. None means bad data.

    Here and below, `masks` takes -inf as the lowest score.
    """
    cdef SortJob job
    cdef Output out
    open_sort(&job, is_positive, scores, weights)
    job.max_fpr, job.with_precision, job.masks = max_fpr, with_precision, masks
    sort_rows(&job, &out)
    return None if job.bad else summary_tuple(finish_sweep(&out.sweep))


def summarize_segments(
    cnp.ndarray is_positive not None, cnp.ndarray scores not None, cnp.ndarray weights,
    cnp.ndarray starts not None, double max_fpr, bint masks=False,
):
    """Return one row of `summarize_scores` for each range of rows starts[i]:starts[i + 1]."""
    cdef SortJob job
    cdef Py_ssize_t i, count = cnp.PyArray_SIZE(starts) - 1
    cdef const int64_t* bounds = <int64_t*>buffer_of(starts, cnp.NPY_INT64, count + 1)
    cdef cnp.ndarray summaries = zeros(count, 4, cnp.NPY_DOUBLE)
    open_sort(&job, is_positive, scores, weights)
    job.max_fpr, job.with_precision, job.masks = max_fpr, True, masks
    for i in range(count):
        if not 0 <= bounds[i] <= bounds[i + 1] <= job.scores.size:
            raise TypeError("A kernel got segments outside its rows.")
        if bounds[i + 1] - bounds[i] <= LEAF_ROWS:
            job.capacity = max(job.capacity, bounds[i + 1] - bounds[i])
            continue
        rows = slice(bounds[i], bounds[i + 1])
        summary = summarize_scores(
            is_positive[rows], scores[rows], None if weights is None else weights[rows],
            max_fpr, True, masks,
        )
        if summary is None:
            return None
        summaries[i] = summary
    cdef Segments segments = Segments(
        &job, bounds, count, count_pieces(job.scores.size, DIRECT_ROWS), <Summary*>summaries.data
    )
    run_tasks(segments_task, &segments, segments.pieces, job.scores.size, workspace_bytes(&job))
    return None if job.bad else summaries


def tabulate_scores(
    cnp.ndarray is_positive not None, cnp.ndarray scores not None, cnp.ndarray weights,
    bint with_order, bint masks=False,
):
    """Return (distinct scores from high to low, positive weight, negative weight, row order).

    Scores come back as float64 unless they were 64-bit integers, and without those that have no
    weight. The row order, or None, is for unweighted rows only. None means bad data.
    """
    cdef SortJob job
    cdef Output out
    open_sort(&job, is_positive, scores, None if with_order else weights)
    job.masks = masks
    cdef Py_ssize_t rows = job.scores.size
    # As one block the table stays in malloc's hands between calls; three would be returned to the
    # system and faulted in again, which takes as long as the sort.
    cdef cnp.ndarray table = empty(3 * rows, cnp.NPY_DOUBLE).reshape(3, rows)
    cdef cnp.ndarray order = empty(rows, cnp.NPY_INT64) if with_order else None
    job.thresholds = <int64_t*>table.data
    job.positive, job.negative = <double*>table.data + rows, <double*>table.data + 2 * rows
    if with_order:
        job.order, job.carries = <int64_t*>order.data, True
    sort_rows(&job, &out)
    if job.bad:
        return None
    table = first_columns(table, out.next_entry)
    thresholds = table[0].view(scores.dtype.char) if has_integer_keys(&job.scores) else table[0]
    return thresholds, table[1], table[2], order
