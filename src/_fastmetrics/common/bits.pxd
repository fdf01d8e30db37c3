# Bit casts and bit counts.

from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

cdef extern from "common/compiler.h" nogil:
    int leading_zeros(uint64_t value)  # undefined for 0


cdef inline int64_t bits_of(double value) noexcept nogil:
    cdef int64_t bits
    memcpy(&bits, &value, 8)
    return bits


cdef inline double double_of(int64_t bits) noexcept nogil:
    cdef double value
    memcpy(&value, &bits, 8)
    return value


cdef inline int bit_length(uint64_t value) noexcept nogil:
    return 64 - leading_zeros(value) if value else 0
