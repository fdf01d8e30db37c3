# The entry point of bounds.pxd.

cimport numpy as cnp

from _fastmetrics.common.bounds cimport BoundsJob, bounds_task
from _fastmetrics.common.columns cimport open_column
from _fastmetrics.common.pieces cimport PIECE_ROWS, count_pieces
from _fastmetrics.tasks cimport run_tasks


def is_within(cnp.ndarray values not None, double low, double high):
    """Whether every value of a column lies from `low` to `high`; NaN does not."""
    cdef BoundsJob job
    open_column(&job.values, values, cnp.PyArray_SIZE(values))
    job.low, job.high, job.is_within = low, high, True
    job.pieces = count_pieces(job.values.size, 2 * PIECE_ROWS)
    if job.pieces == 1:  # a small training step would notice the cost of a queue
        bounds_task(&job, 0, NULL)
    else:
        run_tasks(bounds_task, &job, job.pieces, job.values.size, 0)
    return job.is_within
