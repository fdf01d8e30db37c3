# Check that values lie in a range.

from libc.stdint cimport int64_t


cdef inline bint all_within(
    const double* values, Py_ssize_t size, double low, double high
) noexcept nogil:
    cdef int64_t outside = 0
    cdef Py_ssize_t i
    for i in range(size):
        outside |= not ((values[i] >= low) & (values[i] <= high))
    return not outside
