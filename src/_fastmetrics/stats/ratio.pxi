# The division that every count formula uses.

cimport cython
from libc.math cimport NAN


@cython.ufunc
cdef double ratio(double numerator, double denominator) noexcept nogil:
    """Division that gives NaN for a denominator of 0, without a floating-point warning."""
    return numerator / (NAN if denominator == 0 else denominator)
