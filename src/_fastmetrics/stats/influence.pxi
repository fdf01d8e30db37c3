# The entry points of influence.pxd.

cimport numpy as cnp

from _fastmetrics.common.arrays cimport buffer_of, empty, zeros
from _fastmetrics.common.columns cimport Column, open_column
from _fastmetrics.common.pieces cimport PIECE_ROWS, count_pieces
from _fastmetrics.stats.influence cimport (
    LANES, GapJob, Places, add_rows, gap_task, look_up_task, open_places,
)
from _fastmetrics.tasks cimport run_tasks


def add_by_place(
    cnp.ndarray table not None, cnp.ndarray firsts, cnp.ndarray seconds, cnp.ndarray values,
    cnp.ndarray factors, Py_ssize_t rows,
):
    """Add each row's value times its factor to table[first, second]. False means a bad place.

    An absent place is 0, and an absent value or factor is 1.
    """
    cdef Places job
    cdef Column amounts, scales
    cdef bint is_good
    open_places(&job, table, firsts, seconds, rows)
    open_column(&amounts, values, rows)
    open_column(&scales, factors, rows)
    with nogil:
        is_good = add_rows(&job, &amounts, &scales)
    return is_good


def look_up(cnp.ndarray table not None, cnp.ndarray firsts, cnp.ndarray seconds, Py_ssize_t rows):
    """Return table[first, second] for each row. None means a bad place."""
    cdef Places job
    open_places(&job, table, firsts, seconds, rows)
    cdef cnp.ndarray found = empty(rows, cnp.NPY_DOUBLE)
    job.out, job.pieces = <double*>found.data, count_pieces(rows, PIECE_ROWS)
    run_tasks(look_up_task, &job, job.pieces, rows, 0)
    return None if job.bad else found


def sum_squared_gaps(list columns not None, cnp.ndarray centres not None, cnp.ndarray factors):
    """Return the weighted sums of squares of centred columns, and below those, of their gaps."""
    cdef GapJob job
    cdef tuple held = tuple(columns)  # so that no other thread can free one
    cdef cnp.ndarray pointers = empty(len(held), cnp.NPY_INTP)
    cdef Py_ssize_t i
    job.count, job.rows, job.columns = len(held), len(held[0]), <const double**>pointers.data
    for i in range(job.count):
        job.columns[i] = <double*>buffer_of(held[i], cnp.NPY_DOUBLE, job.rows)
    job.centres = <double*>buffer_of(centres, cnp.NPY_DOUBLE, job.count)
    open_column(&job.factors, factors, job.rows)
    job.pieces = count_pieces(job.rows, PIECE_ROWS)
    cdef cnp.ndarray sums = zeros(job.pieces, job.count * job.count, cnp.NPY_DOUBLE)
    job.sums = <double*>sums.data
    run_tasks(gap_task, &job, job.pieces, job.rows, 8 * LANES * job.count * job.count)
    return sums.sum(axis=0).reshape(job.count, job.count)
