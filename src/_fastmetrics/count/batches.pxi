# Add a small batch to a confusion matrix in place.

cimport numpy as cnp
from libc.stdint cimport int64_t, uint32_t
from libc.string cimport memmove

from _fastmetrics.common.arrays cimport buffer_of, empty
from _fastmetrics.common.columns cimport (
    BLOCK, Column, count_blocks, load_codes, load_weights, open_column,
)
from _fastmetrics.common.sums cimport square_of, sum_of
from _fastmetrics.count.cells cimport add_cells
from _fastmetrics.rows.scan cimport ScanJob, open_scan, run_scan


def add_pairs(
    cnp.ndarray matrix not None, cnp.ndarray truth not None, cnp.ndarray predicted not None,
    cnp.ndarray weights, cnp.ndarray squares=None,
):
    """Add rows whose labels index `matrix`. Returns False, with nothing added, for any other.

    `squares` is a second matrix, which gets the squared weights.
    """
    cdef Column a, b, w
    cdef Py_ssize_t rows = cnp.PyArray_SIZE(truth), classes = len(matrix), block, start, size, i
    cdef bint weighted = weights is not None or cnp.PyArray_TYPE(matrix) == cnp.NPY_DOUBLE
    cdef void* table = buffer_of(
        matrix, cnp.NPY_DOUBLE if weighted else cnp.NPY_INT64, classes * classes
    )
    cdef void* second = NULL
    if squares is not None:
        second = buffer_of(squares, cnp.NPY_DOUBLE, classes * classes if weighted else -1)
    # Every row's amount and cell is staged first, so a bad row leaves the matrix as it was.
    cdef cnp.ndarray staged = empty(rows * (sizeof(double) + sizeof(uint32_t)), cnp.NPY_UINT8)
    cdef double* amounts = <double*>staged.data
    cdef uint32_t* cells = <uint32_t*>(amounts + rows)
    cdef int64_t[BLOCK] true_codes, predicted_codes
    cdef const double* loaded
    open_column(&a, truth, rows)
    open_column(&b, predicted, rows)
    open_column(&w, weights, rows)
    for block in range(count_blocks(rows)):
        start = block * BLOCK
        size = min(BLOCK, rows - start)
        if not (
            load_codes(&a, start, size, classes, true_codes)
            and load_codes(&b, start, size, classes, predicted_codes)
        ):
            return False
        for i in range(size):
            cells[start + i] = <uint32_t>true_codes[i] * <uint32_t>classes + predicted_codes[i]
        if w.data:
            loaded = load_weights(&w, start, size, amounts + start)
            if not loaded:
                return False
            memmove(amounts + start, loaded, 8 * size)
        elif weighted:
            for i in range(size):
                amounts[start + i] = 1
    if weighted and not sum_of(amounts, rows) < 1e300:
        return False
    if not weighted:
        amounts = NULL
    add_cells(table, cells, amounts, rows)
    if second:
        for i in range(rows):
            amounts[i] = square_of(amounts[i])
        add_cells(second, cells, amounts, rows)
    return True


def add_top_classes(
    cnp.ndarray matrix not None, cnp.ndarray truth not None, cnp.ndarray scores not None,
    Py_ssize_t most_rows,
):
    """`add_pairs` for the best classes of (rows, classes) scores that float64 holds exactly."""
    cdef ScanJob job
    cdef Py_ssize_t itemsize = cnp.PyArray_ITEMSIZE(scores)
    if not (
        truth.ndim == 1 and scores.ndim == 2 and truth.shape[0] == scores.shape[0] <= most_rows
        and scores.shape[1] == len(matrix) > 1
        and (itemsize <= 4 or cnp.PyArray_TYPE(scores) == cnp.NPY_DOUBLE)
    ):
        return False
    open_scan(&job, scores, False)
    top = run_scan(&job)
    return top is not None and add_pairs(matrix, truth, top, None)
