# Read a column of any dtype, stride and byte order as blocks of int64 or float64 that stay in L1.

cimport numpy as cnp
from libc.math cimport INFINITY, NAN, fabs
from libc.stdint cimport int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy, memmove, memset

from _fastmetrics.common.bits cimport bits_of, double_of

cdef enum:
    BLOCK = 256  # rows

ctypedef long double longdouble

ctypedef fused Wide:
    int64_t
    double

ctypedef fused Number:
    int8_t
    int16_t
    int32_t
    int64_t
    uint8_t
    uint16_t
    uint32_t
    uint64_t
    float
    double
    longdouble

cdef struct Column:
    const char* data  # NULL when an optional column is absent
    Py_ssize_t size  # in rows
    Py_ssize_t stride  # bytes from one row to the next
    Py_ssize_t itemsize  # bytes per value
    char kind  # NumPy's letter: b, i, u or f
    bint swapped  # the byte order is not the processor's
    bint aligned  # each value lies at a multiple of its size


cdef inline Py_ssize_t count_blocks(Py_ssize_t rows) noexcept nogil:
    return (rows + BLOCK - 1) // BLOCK


cdef inline int open_axis(Column* column, cnp.ndarray array, int axis) except -1:
    column.kind = array.descr.kind
    if column.kind not in b"biuf":
        raise TypeError("A kernel got an array that is not numeric.")
    column.data = array.data
    column.size = array.shape[axis]
    column.stride = array.strides[axis]
    column.itemsize = cnp.PyArray_ITEMSIZE(array)
    column.swapped = not cnp.PyArray_ISNOTSWAPPED(array)
    column.aligned = cnp.PyArray_ISALIGNED(array)
    return 0


cdef inline int open_column(Column* column, cnp.ndarray array, Py_ssize_t size) except -1:
    if array is None:
        memset(column, 0, sizeof(Column))
        return 0
    if array.ndim != 1 or array.shape[0] != size:
        raise TypeError("A kernel got columns of different shapes.")
    return open_axis(column, array, 0)


cdef inline void copy_items(
    const char* source, Py_ssize_t stride, const int64_t* offsets, Py_ssize_t size,
    Py_ssize_t itemsize, bint swapped, char* out,
) noexcept nogil:
    cdef Py_ssize_t i, j
    cdef char* item
    if offsets:
        for i in range(size):
            memcpy(out + i * itemsize, source + i * stride + offsets[i], itemsize)
    else:
        for i in range(size):
            memcpy(out + i * itemsize, source + i * stride, itemsize)
    if swapped:
        for i in range(size):
            item = out + i * itemsize
            for j in range(itemsize // 2):
                item[j], item[itemsize - 1 - j] = item[itemsize - 1 - j], item[j]


cdef inline const void* native_items(
    const Column* column, Py_ssize_t start, Py_ssize_t size, const int64_t* offsets, char* out
) noexcept nogil:
    """Return the items packed, aligned and in native order, copied to `out` if they were not."""
    cdef const char* source = column.data + start * column.stride
    cdef Py_ssize_t itemsize = column.itemsize
    if column.stride == itemsize and column.aligned and not column.swapped and not offsets:
        return source
    # A constant size turns memcpy into one load and one store.
    if itemsize == 8:
        copy_items(source, column.stride, offsets, size, 8, column.swapped, out)
    elif itemsize == 4:
        copy_items(source, column.stride, offsets, size, 4, column.swapped, out)
    elif itemsize == 2:
        copy_items(source, column.stride, offsets, size, 2, column.swapped, out)
    elif itemsize == 1:
        copy_items(source, column.stride, offsets, size, 1, False, out)
    else:
        copy_items(source, column.stride, offsets, size, itemsize, column.swapped, out)
    return out


cdef inline void widen(const Number* items, Py_ssize_t size, Wide* out) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        out[i] = <Wide>items[i]


cdef inline double from_half(uint16_t half) noexcept nogil:
    cdef int64_t exponent = (half >> 10) & 31
    cdef int32_t digits = (half & 1023) + (1024 if exponent else 0)
    cdef double value = digits * double_of((max(exponent, 1) + 1023 - 25) << 52)
    if exponent == 31:
        value = NAN if half & 1023 else INFINITY
    return -value if half >> 15 else value


cdef inline const Wide* load(
    const Column* column, Py_ssize_t start, Py_ssize_t size, const int64_t* offsets, Wide* out
) noexcept nogil:
    """Return up to BLOCK values, each read `offsets` bytes past its row if those are given.

    Only integer columns may be loaded as int64; uint64 then keeps its bits.
    """
    cdef longdouble[BLOCK] spare
    cdef Py_ssize_t i, itemsize = column.itemsize
    cdef char kind = column.kind
    if itemsize == 8 and (kind == b"f" or Wide is int64_t):
        return <const Wide*>native_items(column, start, size, offsets, <char*>out)
    cdef const void* items = native_items(column, start, size, offsets, <char*>spare)
    if kind == b"b":
        for i in range(size):
            out[i] = (<const uint8_t*>items)[i] != 0
    elif kind == b"i":
        if itemsize == 8:
            widen(<int64_t*>items, size, out)
        elif itemsize == 4:
            widen(<int32_t*>items, size, out)
        elif itemsize == 2:
            widen(<int16_t*>items, size, out)
        else:
            widen(<int8_t*>items, size, out)
    elif kind == b"u":
        if itemsize == 8:
            widen(<uint64_t*>items, size, out)
        elif itemsize == 4:
            widen(<uint32_t*>items, size, out)
        elif itemsize == 2:
            widen(<uint16_t*>items, size, out)
        else:
            widen(<uint8_t*>items, size, out)
    elif Wide is double:
        if itemsize == 4:
            widen(<float*>items, size, out)
        elif itemsize == 2:
            for i in range(size):
                out[i] = from_half((<const uint16_t*>items)[i])
        else:
            widen(<longdouble*>items, size, out)
    return out


cdef inline const double* load_doubles(
    const Column* column, Py_ssize_t start, Py_ssize_t size, double* out
) noexcept nogil:
    return load(column, start, size, <const int64_t*>NULL, out)


cdef inline const int64_t* load_labels(
    const Column* column, Py_ssize_t start, Py_ssize_t size, int64_t* out
) noexcept nogil:
    """Return labels as int64, or NULL if one is a fraction, not finite or too large for that."""
    # Adding this leaves a whole number below 2**51 in the low bits, with no conversion to overflow.
    cdef double shifted, magic = 6755399441055744.0
    cdef double[BLOCK] spare
    cdef const double* floats
    cdef const int64_t* labels
    cdef int64_t bad = 0
    cdef Py_ssize_t i
    if column.kind == b"f":
        floats = load_doubles(column, start, size, spare)
        for i in range(size):
            shifted = floats[i] + magic
            out[i] = <uint64_t>bits_of(shifted) - <uint64_t>bits_of(magic)
            bad |= (shifted - magic != floats[i]) | (not fabs(floats[i]) < 1e15)
        return NULL if bad else out
    labels = load(column, start, size, <const int64_t*>NULL, out)
    if column.kind == b"u" and column.itemsize == 8:
        for i in range(size):
            bad |= labels[i]
    if bad < 0:
        return NULL
    return labels


cdef inline bint load_codes(
    const Column* column, Py_ssize_t start, Py_ssize_t size, uint64_t count, int64_t* codes
) noexcept nogil:
    cdef const int64_t* labels = load_labels(column, start, size, codes)
    cdef int64_t outside = 0
    cdef Py_ssize_t i
    if not labels:
        return False
    memmove(codes, labels, 8 * size)
    for i in range(size):
        outside |= <uint64_t>codes[i] >= count
    return not outside


cdef inline const double* load_weights(
    const Column* column, Py_ssize_t start, Py_ssize_t size, double* out
) noexcept nogil:
    """Return the weights, or NULL if one is negative or not finite."""
    cdef const double* weights = load_doubles(column, start, size, out)
    cdef int64_t bad = 0
    cdef Py_ssize_t i
    for i in range(size):
        bad |= not ((weights[i] >= 0) & (weights[i] < INFINITY))
    if bad:
        return NULL
    return weights
