# Turn scores into keys and back. A key is an int64 that grows as the score falls.

from libc.math cimport INFINITY
from libc.stdint cimport INT64_MAX, INT64_MIN, int64_t, uint64_t

from _fastmetrics.common.bits cimport bits_of
from _fastmetrics.common.columns cimport BLOCK, Column, load

cdef struct KeyRange:
    int64_t low, high  # the least and the greatest key
    int64_t gap  # no key but 0 is this close to 0


cdef inline bint has_integer_keys(const Column* scores) noexcept nogil:
    return scores.kind != b"f" and scores.itemsize == 8  # float64 cannot hold these


cdef inline uint64_t integer_key_flip(const Column* scores) noexcept nogil:
    return INT64_MAX if scores.kind == b"u" else ~<uint64_t>0


cdef inline bint load_keys(
    const Column* scores, Py_ssize_t start, Py_ssize_t size, const int64_t* offsets, int64_t* keys
) noexcept nogil:
    """Write keys that grow as the score falls. False if a score is not finite."""
    cdef double[BLOCK] spare
    cdef const double* floats
    cdef const int64_t* integers
    cdef uint64_t flip, overflow = 0
    cdef int64_t bits, magnitude, sign
    cdef Py_ssize_t i
    if has_integer_keys(scores):
        integers, flip = load(scores, start, size, offsets, keys), integer_key_flip(scores)
        for i in range(size):
            keys[i] = integers[i] ^ flip
        return True
    floats = load(scores, start, size, offsets, <double*>spare)
    for i in range(size):
        bits = bits_of(floats[i])
        magnitude = bits & INT64_MAX
        overflow |= <uint64_t>magnitude + (<uint64_t>1 << 52)
        sign = -<int64_t>(<uint64_t>bits >> 63)  # SSE2 cannot compare 64 bits
        keys[i] = sign - (magnitude ^ sign)
    return not (overflow >> 63)


cdef inline void restore_scores(
    const Column* scores, const int64_t* keys, Py_ssize_t size, int64_t* out
) noexcept nogil:
    """Turn keys back into the bits of int64, uint64 or float64 scores."""
    cdef uint64_t flip = integer_key_flip(scores)
    cdef Py_ssize_t i
    if has_integer_keys(scores):
        for i in range(size):
            out[i] = keys[i] ^ flip
    else:
        for i in range(size):
            out[i] = (keys[i] | INT64_MIN) if keys[i] > 0 else -keys[i]


cdef inline KeyRange key_range(const int64_t* keys, Py_ssize_t size) noexcept nogil:
    cdef int64_t low = INT64_MAX, high = INT64_MIN, gap = INT64_MAX
    cdef uint64_t magnitude
    cdef Py_ssize_t i
    for i in range(size):
        low = min(low, keys[i])
        high = max(high, keys[i])
    if low > 0 or high < 0:
        return KeyRange(low, high, 0)
    for i in range(size):
        magnitude = -<uint64_t>keys[i] if keys[i] < 0 else <uint64_t>keys[i]
        gap = min(gap, <int64_t>((magnitude - 1) & INT64_MAX))
    return KeyRange(low, high, gap)


cdef inline bint load_masked_keys(
    const Column* scores, Py_ssize_t start, Py_ssize_t size, int64_t* keys, bint masks
) noexcept nogil:
    """`load_keys`, which with `masks` takes -inf as the lowest score."""
    cdef KeyRange found
    if load_keys(scores, start, size, NULL, keys):
        return True
    found = key_range(keys, size)
    return masks and found.low > -bits_of(INFINITY) and found.high <= bits_of(INFINITY)


cdef inline uint64_t close_gap(int64_t key, int64_t gap) noexcept nogil:
    # Most of the key range lies between -1e-10 and 1e-10, where logits have no rows.
    return key - max(min(key, gap), -gap)


cdef inline uint64_t width_of(KeyRange found) noexcept nogil:
    return close_gap(found.high, found.gap) - close_gap(found.low, found.gap)
