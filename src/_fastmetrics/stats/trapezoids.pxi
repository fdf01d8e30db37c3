# The area under any points.

cimport numpy as cnp
from libc.stdint cimport int64_t

from _fastmetrics.common.columns cimport BLOCK, Column, load_doubles, open_column
from _fastmetrics.common.sums cimport sum_of


def trapezoids(cnp.ndarray x not None, cnp.ndarray y not None):
    """Return (the signed area under the points, whether x ever rises, whether it ever falls)."""
    cdef Column across, up
    cdef Py_ssize_t i, size, start = 0, points = cnp.PyArray_SIZE(x)
    cdef double[BLOCK] spare_x, spare_y, areas
    cdef const double* xs
    cdef const double* ys
    cdef double area = 0
    cdef int64_t rises = 0, falls = 0
    open_column(&across, x, points)
    open_column(&up, y, points)
    with nogil:
        while start + 1 < points:
            size = min(BLOCK, points - start)
            xs = load_doubles(&across, start, size, spare_x)
            ys = load_doubles(&up, start, size, spare_y)
            for i in range(size - 1):
                areas[i] = (xs[i + 1] - xs[i]) * (ys[i + 1] + ys[i])
                rises |= xs[i + 1] > xs[i]
                falls |= xs[i + 1] < xs[i]
            area += sum_of(areas, size - 1)
            start += size - 1
    return area / 2, rises != 0, falls != 0
