# Draw random weights, to be added into the cells of many tables.

from libc.stdint cimport uint16_t, uint64_t
from libc.string cimport memcpy

cdef enum:
    QUANTILES = 4096  # per distribution
    WORDS = 256  # of random bits at a time
    DRAWS = 4 * WORDS  # each takes 16 bits


cdef inline uint64_t scramble(uint64_t key, uint64_t counter) noexcept nogil:
    """SplitMix64, whose every output can be had directly, so threads share no state."""
    cdef uint64_t bits = key + counter * 0x9E3779B97F4A7C15ULL
    bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9ULL
    bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EBULL
    return bits ^ (bits >> 31)


cdef inline void draw_row(
    uint64_t key, const double* centre, const double* slope, const float* quantiles,
    Py_ssize_t units, double* out,
) noexcept nogil:
    cdef uint64_t[WORDS] words
    cdef uint16_t[DRAWS] picks
    cdef Py_ssize_t i, size, start = 0
    cdef double root
    while start < units:
        size = min(DRAWS, units - start)
        for i in range((size + 3) // 4):
            words[i] = scramble(key, start // 4 + i)
        memcpy(picks, words, 2 * size)
        for i in range(size):
            picks[i] = picks[i] % QUANTILES + QUANTILES * (centre[start + i] == 0)
        for i in range(size):
            out[start + i] = quantiles[picks[i]]
        for i in range(start, start + size):
            root = centre[i] + slope[i] * out[i]
            out[i] = root * root * root
        start += size
