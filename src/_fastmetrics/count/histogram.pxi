# The entry point of histogram.pxd.

cimport numpy as cnp

from _fastmetrics.common.arrays cimport buffer_of, zeros
from _fastmetrics.common.bits cimport bit_length
from _fastmetrics.common.columns cimport open_column
from _fastmetrics.common.pieces cimport PIECE_ROWS, count_pieces
from _fastmetrics.count.histogram cimport BinJob, bin_task, count_doublings
from _fastmetrics.count.ranges cimport GUESS_FROM_ROWS
from _fastmetrics.tasks cimport run_tasks


def sum_bins(
    cnp.ndarray values not None, cnp.ndarray others not None, cnp.ndarray weights,
    cnp.ndarray edges not None,
):
    """Bin checked rows by value; return per bin the weighted sums of 1, value, other and both.

    Bins are closed on the right. `edges` are the inner ones, padded with inf to a power of two.
    """
    cdef BinJob job
    cdef Py_ssize_t rows = cnp.PyArray_SIZE(values)
    job.levels = bit_length(len(edges)) - 1
    job.edges = <double*>buffer_of(edges, cnp.NPY_DOUBLE, 1 << max(job.levels, 0))
    job.doublings = count_doublings(job.edges, len(edges))
    open_column(&job.values, values, rows)
    open_column(&job.others, others, rows)
    open_column(&job.weights, weights, rows)
    job.pieces = count_pieces(rows, max(PIECE_ROWS, 4 * len(edges)))
    job.way_bits = 3 if job.levels < 7 and rows >= GUESS_FROM_ROWS else 0
    cdef cnp.ndarray sums = zeros(job.pieces << job.way_bits, 4 * len(edges), cnp.NPY_DOUBLE)
    job.sums = <double*>sums.data
    run_tasks(bin_task, &job, job.pieces, rows, 0)
    return sums.sum(axis=0).reshape(-1, 4)
