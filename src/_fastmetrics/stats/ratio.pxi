# The division that every count formula uses.

cimport cython

from _fastmetrics.common.sums cimport square_of
from libc.math cimport NAN


@cython.ufunc
cdef double ratio(double numerator, double denominator) noexcept nogil:
    """Division that gives NaN for a denominator of 0, without a floating-point warning."""
    return numerator / (NAN if denominator == 0 else denominator)


@cython.ufunc
cdef double squared_weights(double weight) noexcept nogil:
    return square_of(weight)
