# Add rows to the cells of a table.

from libc.math cimport fabs
from libc.stdint cimport int64_t, uint32_t


cdef inline void add_cells(
    void* table, const uint32_t* cells, const double* weights, Py_ssize_t size
) noexcept nogil:
    """The table holds float64 if there are weights, and otherwise int64."""
    cdef Py_ssize_t i
    if weights:
        for i in range(size):
            (<double*>table)[cells[i]] += fabs(weights[i])
    else:
        for i in range(size):
            (<int64_t*>table)[cells[i]] += 1
