# The entry point of measures.pxd.

cimport numpy as cnp
from libc.stdint cimport int64_t
from libc.string cimport memset

from _fastmetrics.common.arrays cimport buffer_of, empty
from _fastmetrics.common.columns cimport open_axis, open_column
from _fastmetrics.common.pieces cimport count_pieces
from _fastmetrics.queries.measures cimport (
    GAIN_FIELDS, SIGNED_GAINS, QueryJob, fill_discounts, query_task,
)
from _fastmetrics.queries.order cimport sorter_bytes
from _fastmetrics.tasks cimport RELEASE_GIL_ROWS, run_tasks


def measure_queries(
    cnp.ndarray truth not None, cnp.ndarray scores not None, cnp.ndarray starts, int measure,
    Py_ssize_t k, bint masks,
):
    """Return a row per field of `measure`, with a column per query. None means bad data.

    Query i is rows starts[i]:starts[i + 1] of two columns or, without `starts`, row i of two
    matrices. `masks` allows scores of -inf.
    """
    cdef QueryJob job
    cdef Py_ssize_t i, piece, rows = cnp.PyArray_SIZE(scores)
    cdef Py_ssize_t pieces = count_pieces(rows, RELEASE_GIL_ROWS)
    memset(&job, 0, sizeof(QueryJob))
    if starts is None:
        if scores.ndim != 2 or not cnp.PyArray_SAMESHAPE(truth, scores):
            raise TypeError("A kernel got matrices of different shapes.")
        open_axis(&job.truth, truth, 1)
        open_axis(&job.scores, scores, 1)
        job.truth_step, job.score_step = truth.strides[0], scores.strides[0]
        job.count, job.longest = scores.shape[0], scores.shape[1]
    else:
        open_column(&job.truth, truth, rows)
        open_column(&job.scores, scores, rows)
        starts, job.count = starts.copy(), max(cnp.PyArray_SIZE(starts) - 1, 0)
        job.starts = <int64_t*>buffer_of(starts, cnp.NPY_INT64, job.count + 1)
        for i in range(job.count):
            if not 0 <= job.starts[i] <= job.starts[i + 1] <= rows:
                raise TypeError("A kernel got segments outside its rows.")
            job.longest = max(job.longest, job.starts[i + 1] - job.starts[i])
    i = 0
    for piece in range(1, pieces):  # of about as many rows each, however long the queries are
        while i < job.count and (
            job.starts[i] if job.starts else i * job.longest
        ) < rows // pieces * piece:
            i += 1
        job.firsts[piece] = i
    job.firsts[pieces] = job.count
    job.measure, job.k, job.masks = measure, max(min(k, job.longest), 1), masks
    cdef bint has_gains = measure <= SIGNED_GAINS
    cdef Py_ssize_t fields = GAIN_FIELDS if has_gains else 1
    cdef cnp.ndarray discounts = empty(job.k if has_gains else 0, cnp.NPY_DOUBLE)
    cdef cnp.ndarray results = empty(fields * job.count, cnp.NPY_DOUBLE)
    job.discounts, job.results = <double*>discounts.data, <double*>results.data
    fill_discounts(job.discounts, len(discounts))
    run_tasks(query_task, &job, pieces, rows, sorter_bytes(job.longest))
    return None if job.bad else results.reshape(fields, job.count)
