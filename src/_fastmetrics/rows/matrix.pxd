# Read a block of a score matrix one class at a time.

from _fastmetrics.common.cache cimport CACHE_LINE, prefetch
from _fastmetrics.common.columns cimport Column


cdef inline Column class_of(
    const Column* scores, Py_ssize_t class_stride, Py_ssize_t c, Py_ssize_t start, Py_ssize_t size
) noexcept nogil:
    """Return one class, and fetch its share of the next block, which hardware would miss."""
    cdef Column column = scores[0]
    cdef const char* next_block = scores.data + (start + size) * scores.stride
    cdef Py_ssize_t line, share = size * scores.itemsize
    column.data += c * class_stride
    next_block += c * (share if class_stride == scores.itemsize else class_stride)
    for line in range(share // CACHE_LINE):
        prefetch(next_block, CACHE_LINE * line)
    return column
