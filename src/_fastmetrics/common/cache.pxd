# The processor's cache.

cdef extern from * nogil:
    void __builtin_prefetch(const void* address)

cdef enum:
    CACHE_LINE = 64  # bytes


cdef inline void prefetch(const void* start, Py_ssize_t offset) noexcept nogil:
    __builtin_prefetch(<const void*>(<size_t>start + offset))  # any address is harmless
