# A sum with the same bits on every instruction set.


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
