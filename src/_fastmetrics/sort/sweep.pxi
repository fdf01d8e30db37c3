# The entry points of sweep.pxd.

cimport numpy as cnp

from _fastmetrics.common.arrays cimport buffer_of, zeros
from _fastmetrics.sort.sweep cimport Summary, summarize_rows, summary_tuple


def summarize_table(cnp.ndarray positive not None, cnp.ndarray negative not None, double max_fpr):
    """Return (ROC area up to `max_fpr`, average precision, positives, negatives)."""
    cdef Py_ssize_t size = cnp.PyArray_SIZE(positive)
    cdef const double* positives = <double*>buffer_of(positive, cnp.NPY_DOUBLE, size)
    cdef const double* negatives = <double*>buffer_of(negative, cnp.NPY_DOUBLE, size)
    cdef Summary summary
    with nogil:
        summary = summarize_rows(positives, negatives, size, max_fpr, True)
    return summary_tuple(summary)


def summarize_tables(cnp.ndarray tables not None, bint with_precision):
    """Return a summary for each of the tables, which have the shape (tables, 2, scores)."""
    cdef Py_ssize_t i, count = len(tables), size = tables[0, 0].size
    cdef const double* table = <double*>buffer_of(tables, cnp.NPY_DOUBLE, 2 * count * size)
    cdef cnp.ndarray summaries = zeros(count, 4, cnp.NPY_DOUBLE)
    with nogil:
        for i in range(count):
            (<Summary*>summaries.data)[i] = summarize_rows(
                table + 2 * i * size, table + (2 * i + 1) * size, size, 1, with_precision
            )
    return summaries
