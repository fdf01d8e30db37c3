# The entry point of top.pxd.

cimport numpy as cnp
from libc.stdint cimport int32_t

from _fastmetrics.common.arrays cimport empty
from _fastmetrics.common.columns cimport open_axis
from _fastmetrics.common.pieces cimport PIECE_ROWS, PIECE_STEP, count_pieces
from _fastmetrics.rows.top cimport TopJob, top_task
from _fastmetrics.tasks cimport run_tasks


def top_classes(cnp.ndarray scores not None):
    """Return the first best class of each row of (rows, classes) or (outer, classes, inner) scores.

    A masked class may score -inf. None means NaN, +inf or a row with nothing but -inf.
    """
    cdef TopJob job
    if not 2 <= scores.ndim <= 3:
        raise TypeError("A kernel got scores of the wrong shape.")
    open_axis(&job.scores, scores, 2 if scores.ndim == 3 else 0)
    job.rows = job.scores.size * (scores.shape[0] if scores.ndim == 3 else 1)
    job.classes, job.class_stride = scores.shape[1], scores.strides[1]
    job.outer_stride, job.bad = scores.strides[0], False
    cdef cnp.ndarray top = empty(job.rows, cnp.NPY_INT32)
    job.top = <int32_t*>top.data
    job.pieces = count_pieces(job.rows, max(2 * PIECE_ROWS // max(job.classes, 1), PIECE_STEP))
    run_tasks(top_task, &job, job.pieces, job.rows * job.classes, 0)
    return None if job.bad else top
