# The entry point of losses.pxd.

cimport numpy as cnp

from _fastmetrics.common.arrays cimport buffer_of
from _fastmetrics.common.columns cimport BLOCK, open_axis, open_column
from _fastmetrics.common.pieces cimport PIECE_ROWS, count_pieces
from _fastmetrics.common.sums cimport sum_of
from _fastmetrics.rows.losses cimport LossJob, loss_task
from _fastmetrics.tasks cimport run_tasks


def sum_losses(
    cnp.ndarray codes not None, cnp.ndarray scores not None, cnp.ndarray weights, int loss,
    double parameter, double least, double greatest, double sum_tolerance, cnp.ndarray per_row,
):
    """Return (weighted sum of losses, sum of weights, whether every row of scores sums to 1).

    `codes` are columns of 2-D scores, or 0 and 1 beside 1-D scores. `per_row`, if given, receives
    the unweighted losses. None means a bad code or weight, or a score outside least..greatest.
    """
    cdef LossJob job
    cdef Py_ssize_t rows = len(scores)
    if scores.ndim > 2 or not cnp.PyArray_SIZE(scores):
        raise TypeError("A kernel got scores of the wrong shape.")
    open_axis(&job.scores, scores, 0)
    open_column(&job.codes, codes, rows)
    open_column(&job.weights, weights, rows)
    job.classes = scores.shape[1] if scores.ndim == 2 else 1
    job.class_stride = scores.strides[scores.ndim - 1]
    job.loss, job.parameter, job.sum_tolerance = loss, parameter, sum_tolerance
    job.least, job.greatest = least, greatest
    job.per_row = NULL if per_row is None else <double*>buffer_of(per_row, cnp.NPY_DOUBLE, rows)
    job.bad = job.unnormalised = False
    job.pieces = count_pieces(rows, max(PIECE_ROWS // job.classes, BLOCK))
    run_tasks(loss_task, &job, job.pieces, rows * job.classes, 0)
    if job.bad:
        return None
    total = sum_of(job.loss_sums, job.pieces)
    return total, sum_of(job.weight_sums, job.pieces), not job.unnormalised
