# The entry point of mask.pxd.

cimport numpy as cnp
from libc.stdint cimport INT64_MAX, INT64_MIN, uint8_t

from _fastmetrics.common.arrays cimport empty
from _fastmetrics.common.columns cimport open_column
from _fastmetrics.common.pieces cimport PIECE_ROWS, count_pieces
from _fastmetrics.count.mask cimport MaskJob, mask_task
from _fastmetrics.count.ranges cimport GUESS_FROM_ROWS, Range, scan_range
from _fastmetrics.tasks cimport run_tasks


def mask_greater_label(cnp.ndarray labels not None):
    """Return (rows that hold the greater label, the lesser label, the greater label).

    The two are equal if there is one label. None means more than two, or bad labels.
    """
    cdef MaskJob job
    cdef Range found
    cdef Py_ssize_t piece, highs, rows = cnp.PyArray_SIZE(labels)
    cdef cnp.ndarray mask = empty(rows, cnp.NPY_BOOL)
    cdef bint guess = rows >= GUESS_FROM_ROWS
    open_column(&job.column, labels, rows)
    job.mask = <uint8_t*>mask.data
    job.pieces = count_pieces(rows, PIECE_ROWS)
    while True:
        found = Range(INT64_MAX, INT64_MIN, False)
        scan_range(&found, &job.column, guess)
        if found.bad:
            return None
        job.low, job.high = found.low, found.high
        if guess and job.low == job.high:  # the sample may have missed a rare class
            job.low, job.high = min(job.low, 0), max(job.high, 1)
        run_tasks(mask_task, &job, job.pieces, rows, 0)
        highs = 0
        for piece in range(job.pieces):
            highs = -1 if min(highs, job.highs[piece]) < 0 else highs + job.highs[piece]
        if highs > 0:
            return mask, job.high if highs == rows else job.low, job.high
        if not guess or found.low < found.high:
            return None
        guess = False
