# The entry points of scan.pxd.

cimport numpy as cnp
from libc.stdint cimport int32_t

from _fastmetrics.common.arrays cimport empty
from _fastmetrics.common.columns cimport open_column
from _fastmetrics.rows.scan cimport LONG_ROW, ScanJob, open_scan, run_scan


def scan_rows(
    cnp.ndarray scores not None, cnp.ndarray codes=None, bint with_ranks=False,
    bint with_softmax=False, bint is_bfloat16=False,
):
    """Return (best classes, ranks, softmax) of (rows, classes) or (outer, classes, inner) scores.

    `codes` has the true classes, and -1 for a row to skip. The softmax of logits is the top
    probability, the log loss and the Brier score of each row. A masked class may score -inf. None
    means NaN, +inf or a row with nothing but -inf.
    """
    cdef ScanJob job
    cdef cnp.ndarray ranks = None, softmax = None
    open_scan(&job, scores, is_bfloat16)
    open_column(&job.codes, codes, job.rows)
    if with_ranks:
        ranks = empty(job.rows, cnp.NPY_INT32)
        job.ranks = <int32_t*>ranks.data
    if with_softmax:
        softmax = empty(3 * job.rows, cnp.NPY_DOUBLE).reshape(3, job.rows)
        job.softmax = <double*>softmax.data
    top = run_scan(&job)
    return None if top is None else (top, ranks, softmax)


def class_log_odds(cnp.ndarray logits not None):
    """Return each class's log-odds against the rest, as (rows, classes). None is as above."""
    cdef ScanJob job
    open_scan(&job, logits, False)
    job.is_across = job.classes < LONG_ROW  # equal rows must tie, however they lie in memory
    cdef cnp.ndarray odds = empty(job.rows * job.classes, cnp.NPY_DOUBLE)
    job.log_odds = <double*>odds.data
    if run_scan(&job) is None:
        return None
    return odds.reshape(job.rows, job.classes, order="F" if job.is_across else "C")
