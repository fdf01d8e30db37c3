# The declarations of intrinsics.h, which describes them.

from libc.stdint cimport int32_t

cdef extern from "sort/intrinsics.h" nogil:
    const int MET_EQUAL
    const int MOST_LEVELS
    const int QUICK_LEVELS  # up to this depth, a search beats sorting unweighted rows

    Py_ssize_t find_at_least(
        const int32_t* values, Py_ssize_t size, int32_t mask, int32_t least, int32_t* places
    )
    void descend(
        const int32_t* level, int width, const int32_t* keys, Py_ssize_t size, int32_t* nodes
    )
