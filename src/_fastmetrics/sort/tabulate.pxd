# Read a stretch of the threshold table off sorted rows.

from libc.stdint cimport INT64_MAX, int32_t, int64_t, uint8_t

from _fastmetrics.common.bits cimport bits_of, double_of
from _fastmetrics.common.scratch cimport claim

cdef struct Table:
    int64_t* keys  # distinct, from the least up
    double* positive  # the positive weight at each key
    double* negative  # the negative weight
    Py_ssize_t size  # the number of keys


cdef inline Table claim_table(size_t* address, int64_t* keys, Py_ssize_t capacity) noexcept nogil:
    cdef double* positive = <double*>claim(address, 8 * capacity)
    return Table(keys, positive, <double*>claim(address, 8 * capacity), 0)


cdef inline void merge_ties(Table* table) noexcept nogil:
    cdef int64_t* keys = table.keys
    cdef double* positive = table.positive
    cdef double* negative = table.negative
    cdef Py_ssize_t i = 0, count = 0, size = table.size
    cdef double tied_positive, tied_negative
    cdef int64_t key
    while i < size:
        key, tied_positive, tied_negative = keys[i], positive[i], negative[i]
        i += 1
        while i < size and keys[i] == key:
            tied_positive += positive[i]
            tied_negative += negative[i]
            i += 1
        keys[count], positive[count], negative[count] = key, tied_positive, tied_negative
        count += tied_positive + tied_negative > 0
    table.size = count


cdef inline void tabulate(
    Table* table, Py_ssize_t size, const uint8_t* is_positive, const double* weights
) noexcept nogil:
    """Given the keys of sorted rows, leave one table row per distinct key that has weight."""
    cdef const int64_t* keys = table.keys
    cdef double* positive = table.positive
    cdef double* negative = table.negative
    cdef int64_t weight, irregular = 0
    cdef Py_ssize_t i
    if weights:
        for i in range(size):
            weight = bits_of(weights[i]) & INT64_MAX  # it may be -0.0
            positive[i] = double_of(weight & -<int64_t>(is_positive[i] & 1))
            negative[i] = double_of(weight & (<int64_t>(is_positive[i] & 1) - 1))
            irregular |= weight == 0
    else:
        for i in range(size):
            positive[i] = <int32_t>(is_positive[i] & 1)
            negative[i] = 1 - positive[i]
    for i in range(1, size):
        irregular |= keys[i] == keys[i - 1]
    table.size = size
    if irregular:
        merge_ties(table)
