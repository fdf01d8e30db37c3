# Deal out one thread's scratch memory.
#
# A function that lays arrays out from an address returns where they end. From address 0, that is
# the number of bytes which they need.

from _fastmetrics.common.cache cimport CACHE_LINE


cdef inline void* claim(size_t* address, size_t bytes) noexcept nogil:
    cdef size_t start = address[0]
    address[0] += (bytes + CACHE_LINE - 1) & ~<size_t>(CACHE_LINE - 1)
    return <void*>start
