# A sum with the same bits on every instruction set, and the square of a weight.


cdef inline double square_of(double weight) noexcept nogil:
    """No square overflows, and only that of 0 is 0. Intervals refuse weights at these ends."""
    cdef double bounded = min(max(weight, 1e-140), 1e140)
    return bounded * bounded if weight != 0 else 0


cdef inline double sum_of(const double* values, Py_ssize_t size) noexcept nogil:
    # Explicit lanes let the compiler vectorise without changing the order of additions.
    cdef double[16] lanes
    cdef double total = 0
    cdef Py_ssize_t i, lane
    for lane in range(16):
        lanes[lane] = 0
    for i in range(size // 16):
        for lane in range(16):
            lanes[lane] += values[16 * i + lane]
    for i in range(size & ~15, size):
        total += values[i]
    for lane in range(16):
        total += lanes[lane]
    return total
