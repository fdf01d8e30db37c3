# The entry points of sweep.pxd.

cimport numpy as cnp

from _fastmetrics.common.arrays cimport buffer_of, zeros
from _fastmetrics.common.pieces cimport PIECE_ROWS, count_pieces
from _fastmetrics.sort.sweep cimport (
    Summary, Sweep, TableSweep, join_sweeps, start_sweep, summarize_rows, summary_tuple, sweep_task,
    weigh_task,
)
from _fastmetrics.tasks cimport run_tasks


def summarize_table(cnp.ndarray positive not None, cnp.ndarray negative not None, double max_fpr):
    """Return (ROC area up to `max_fpr`, average precision, positives, negatives)."""
    cdef TableSweep job
    cdef Py_ssize_t piece, size = cnp.PyArray_SIZE(positive)
    cdef double tp = 0, fp = 0
    job.positive = <double*>buffer_of(positive, cnp.NPY_DOUBLE, size)
    job.negative = <double*>buffer_of(negative, cnp.NPY_DOUBLE, size)
    job.size, job.pieces = size, count_pieces(size, PIECE_ROWS)
    run_tasks(weigh_task, &job, job.pieces, size, 0)
    for piece in range(job.pieces):  # from each piece's own weight to that above it
        job.sweeps[piece].tp, tp = tp, tp + job.sweeps[piece].tp
        job.sweeps[piece].fp, fp = fp, fp + job.sweeps[piece].fp
    cdef Sweep sweep = start_sweep(tp, fp, max_fpr, True)
    for piece in range(job.pieces):
        sweep.tp, sweep.fp = job.sweeps[piece].tp, job.sweeps[piece].fp
        job.sweeps[piece] = sweep
    run_tasks(sweep_task, &job, job.pieces, size, 0)
    return summary_tuple(join_sweeps(job.sweeps, job.pieces))


def summarize_tables(cnp.ndarray tables not None, bint with_precision):
    """Return a summary for each of the tables, which have the shape (tables, 2, scores)."""
    cdef Py_ssize_t i, count = len(tables), size = tables[0, 0].size
    cdef const double* table = <double*>buffer_of(tables, cnp.NPY_DOUBLE, 2 * count * size)
    cdef cnp.ndarray summaries = zeros(count, 4, cnp.NPY_DOUBLE)
    with nogil:
        for i in range(count):
            (<Summary*>summaries.data)[i] = summarize_rows(
                table + 2 * i * size, table + (2 * i + 1) * size, size, 1, with_precision
            )
    return summaries
