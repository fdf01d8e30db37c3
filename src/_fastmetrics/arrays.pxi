# Allocation, bit casts and sums.

cdef extern from * nogil:
    int __builtin_clzll(uint64_t value)
    void __builtin_prefetch(const void* address)


cdef inline cnp.ndarray empty(cnp.npy_intp size, int type_num):
    return cnp.PyArray_EMPTY(1, &size, type_num, 0)


cdef inline cnp.ndarray zeros(cnp.npy_intp rows, cnp.npy_intp columns, int type_num):
    cdef cnp.npy_intp[2] shape = [rows, columns]
    return cnp.PyArray_ZEROS(2, shape, type_num, 0)


cdef inline cnp.ndarray first_columns(cnp.ndarray matrix, Py_ssize_t count):
    """Cut off the unused end of each row, with a copy where that frees much memory."""
    if count == matrix.shape[1]:
        return matrix
    return matrix[:, :count] if 4 * count > 3 * matrix.shape[1] else matrix[:, :count].copy()


cdef inline void* buffer_of(cnp.ndarray array, int type_num, Py_ssize_t size) except NULL:
    if not (
        cnp.PyArray_EquivTypenums(cnp.PyArray_TYPE(array), type_num)
        and cnp.PyArray_ISCARRAY_RO(array)
        and cnp.PyArray_SIZE(array) == size
    ):
        raise TypeError("A kernel got an array of the wrong dtype, layout or size.")
    return array.data


cdef inline int64_t bits_of(double value) noexcept nogil:
    cdef int64_t bits
    memcpy(&bits, &value, 8)
    return bits


cdef inline double double_of(int64_t bits) noexcept nogil:
    cdef double value
    memcpy(&value, &bits, 8)
    return value


cdef inline int bit_length(uint64_t value) noexcept nogil:
    return 64 - __builtin_clzll(value) if value else 0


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


cdef inline void prefetch(const void* start, Py_ssize_t offset) noexcept nogil:
    __builtin_prefetch(<const void*>(<size_t>start + offset))  # any address is harmless


@cython.ufunc
cdef double ratio(double numerator, double denominator) noexcept nogil:
    """Division that gives NaN for a denominator of 0, without a floating-point warning."""
    return numerator / (NAN if denominator == 0 else denominator)
