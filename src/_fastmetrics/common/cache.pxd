# The processor's cache.

cdef extern from "common/compiler.h" nogil:
    void prefetch_address(const void* address)

cdef enum:
    CACHE_LINE = 64  # bytes


cdef inline void prefetch(const void* start, Py_ssize_t offset) noexcept nogil:
    prefetch_address(<const void*>(<size_t>start + offset))  # any address is harmless
