# The entry point of grouping.pxd.

cimport numpy as cnp
from libc.stdint cimport int64_t
from libc.string cimport memset

from _fastmetrics.common.arrays cimport buffer_of
from _fastmetrics.common.columns cimport open_column
from _fastmetrics.sort.grouping cimport Grouping, grouping_task
from _fastmetrics.tasks cimport run_tasks


def walk_keys(
    cnp.ndarray keys not None, int64_t low, cnp.ndarray cursors not None, cnp.ndarray values,
    cnp.ndarray out,
):
    """For each row, add 1 to cursors[its piece, its key - low]. False means a key out of range.

    Given `values`, each first goes to the place in `out` that its cursor holds.
    """
    cdef Grouping job
    cdef Py_ssize_t rows = cnp.PyArray_SIZE(keys)
    memset(&job, 0, sizeof(Grouping))
    job.low, job.pieces, job.span = low, len(cursors), cursors[0].size
    job.cursors = <int64_t*>buffer_of(cursors, cnp.NPY_INT64, job.pieces * job.span)
    open_column(&job.keys, keys, rows)
    if values is not None:
        open_column(&job.values, values, rows)
        if out is None or job.values.itemsize > 8:
            raise TypeError("A kernel got values that it cannot move.")
        job.out = <char*>buffer_of(out, cnp.PyArray_TYPE(values), rows)
    run_tasks(grouping_task, &job, job.pieces, rows, 0)
    return not job.bad
