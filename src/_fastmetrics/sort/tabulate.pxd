# Read rows of the threshold table off a sorted leaf.
#
# A leaf holds its negative rows first, so a row's index tells its class.

from libc.math cimport fabs
from libc.stdint cimport int32_t, int64_t

from _fastmetrics.common.bits cimport bits_of, double_of
from _fastmetrics.sort.intrinsics cimport find_at_least
from _fastmetrics.sort.leaf cimport Leaf


cdef inline Py_ssize_t merge_ties(
    int64_t* keys, double* positive, double* negative, Py_ssize_t size
) noexcept nogil:
    cdef Py_ssize_t i = 0, count = 0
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
    return count


cdef inline Py_ssize_t tabulate_leaf(
    const Leaf* leaf, Py_ssize_t size, Py_ssize_t negatives, const double* weights,
    int64_t* keys_out, double* positive, double* negative,
) noexcept nogil:
    """Write one table row per distinct key that has weight, and return how many there are."""
    cdef const int64_t* keys = leaf.keys
    cdef const int32_t* order = leaf.order
    cdef int32_t i, index, mask = leaf.index_mask, first_positive = negatives
    cdef int64_t weight, is_positive, irregular = 0
    for i in range(<int32_t>size):
        keys_out[i] = keys[order[i] & mask]
    if weights:
        for i in range(<int32_t>size):
            index = order[i] & mask
            weight, is_positive = bits_of(fabs(weights[index])), index >= first_positive
            positive[i] = double_of(weight & -is_positive)
            negative[i] = double_of(weight & (is_positive - 1))
            irregular |= weight == 0
    else:
        for i in range(<int32_t>size):
            positive[i] = <int32_t>((order[i] & mask) >= first_positive)
            negative[i] = 1 - positive[i]
    for i in range(1, <int32_t>size):
        irregular |= keys_out[i] == keys_out[i - 1]
    return merge_ties(keys_out, positive, negative, size) if irregular else size


cdef inline Py_ssize_t tabulate_positives(
    Leaf* leaf, Py_ssize_t size, Py_ssize_t negatives, double* positive, double* negative
) noexcept nogil:
    """Write a shorter table for unweighted summaries: a run of negatives is one row."""
    cdef const int64_t* keys = leaf.keys
    cdef const int32_t* order = leaf.order
    cdef int32_t* places = leaf.spare32
    cdef int32_t mask = leaf.index_mask
    cdef Py_ssize_t first, stop, tied, i = 0, done = 0, count = 0
    cdef Py_ssize_t found = find_at_least(order, size, mask, negatives, places)
    cdef int64_t key
    while i < found:
        first = places[i]
        stop, key, tied = first + 1, keys[order[first] & mask], 1
        while first > done and keys[order[first - 1] & mask] == key:
            first -= 1
        while stop < size and keys[order[stop] & mask] == key:
            tied += (order[stop] & mask) >= negatives
            stop += 1
        positive[count], negative[count] = 0, first - done
        count += first > done
        positive[count], negative[count] = tied, stop - first - tied
        count += 1
        i += tied
        done = stop
    positive[count], negative[count] = 0, size - done
    return count + 1
