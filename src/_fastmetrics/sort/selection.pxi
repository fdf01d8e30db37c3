# The entry point of selection.pxd.

cimport numpy as cnp
from libc.stdint cimport int64_t
from libc.string cimport memset

from _fastmetrics.common.arrays cimport empty, zeros
from _fastmetrics.common.columns cimport open_column
from _fastmetrics.common.pieces cimport PIECE_ROWS, count_pieces
from _fastmetrics.sort.selection cimport ODDS_CELLS, Selection, count_odds_task, gather_odds_task
from _fastmetrics.tasks cimport run_tasks


def select_ranks(cnp.ndarray values not None, cnp.ndarray ranks not None):
    """Return `sort(values)[ranks]` as float64, fastest for probabilities. None if they changed."""
    cdef Selection job
    cdef Py_ssize_t piece, cell, rows = cnp.PyArray_SIZE(values)
    memset(&job, 0, sizeof(Selection))
    open_column(&job.values, values, rows)
    job.pieces = count_pieces(rows, 2 * PIECE_ROWS)
    cdef cnp.ndarray counts = zeros(job.pieces, ODDS_CELLS, cnp.NPY_INT64)
    job.counts = <int64_t*>counts.data
    run_tasks(count_odds_task, &job, job.pieces, rows, 0)
    sizes = counts.sum(axis=0)
    cells = sizes.cumsum().searchsorted(ranks, "right")
    sizes[cells] = 0  # which leaves the rows that are passed over, and checks the ranks
    for cell in cells.tolist():
        job.is_wanted[cell] = True
    for piece in range(job.pieces):
        job.firsts[piece + 1] = job.firsts[piece]
        for cell in range(ODDS_CELLS):
            job.firsts[piece + 1] += job.counts[piece * ODDS_CELLS + cell] * job.is_wanted[cell]
    cdef cnp.ndarray gathered = empty(job.firsts[job.pieces], cnp.NPY_DOUBLE)
    job.gathered = <double*>gathered.data
    run_tasks(gather_odds_task, &job, job.pieces, rows, 0)
    if job.bad:
        return None
    gathered.sort()
    return gathered[ranks - sizes.cumsum()[cells]]
