# The entry point of multilabel.pxd.

cimport numpy as cnp

from _fastmetrics.common.arrays cimport zeros
from _fastmetrics.common.columns cimport BLOCK, open_column
from _fastmetrics.common.pieces cimport PIECE_ROWS, PIECE_STEP, count_pieces
from _fastmetrics.count.multilabel cimport (
    MANY_LABELS, MARKED_CELLS, MultilabelJob, multilabel_task, open_indicators,
    sparse_scratch_bytes,
)
from _fastmetrics.tasks cimport run_tasks


def count_indicators(
    truth, predicted, cnp.ndarray weights, Py_ssize_t rows, Py_ssize_t labels, bint per_row
):
    """Return (tn, fp, fn, tp per label; the same per row or None; exact and inexact weight).

    Both matrices are masks or both are CSR (starts, indices), for which tn per label is left at 0.
    The counts per row ignore the weights. None means bad weights or a damaged CSR matrix.
    """
    cdef MultilabelJob job
    cdef cnp.ndarray tables, row_counts = zeros(4, rows, cnp.NPY_DOUBLE) if per_row else None
    open_indicators(&job.truth, truth, rows, labels)
    open_indicators(&job.predicted, predicted, rows, labels)
    if (job.truth.mask == NULL) != (job.predicted.mask == NULL):
        raise TypeError("A kernel got one dense and one sparse matrix.")
    open_column(&job.weights, weights, rows)
    cdef Py_ssize_t work = rows * labels if job.truth.mask else rows + job.truth.stored
    job.rows, job.labels, job.bad, job.table_size = rows, labels, False, 4 * labels + 16
    job.pieces = count_pieces(work, max(PIECE_ROWS, 16 * labels))
    job.pieces = min(job.pieces, max(rows // PIECE_STEP, 1))
    job.block_rows = max(MARKED_CELLS // max(labels, 1), 16 if labels < MANY_LABELS else 1)
    job.block_rows = min(job.block_rows, BLOCK - 1)
    tables = zeros(job.pieces, job.table_size, cnp.NPY_DOUBLE)
    job.tables = <double*>tables.data
    job.per_row = <double*>row_counts.data if per_row else NULL
    run_tasks(multilabel_task, &job, job.pieces, work, sparse_scratch_bytes(&job))
    if job.bad:
        return None
    table = tables.sum(axis=0)
    return table[:4 * labels].reshape(-1, 4).T, row_counts, table[4 * labels], table[4 * labels + 1]
