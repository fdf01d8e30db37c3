# Sum rows into bins with given edges.

from libc.float cimport DBL_MIN
from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint32_t, uint64_t

from _fastmetrics.common.bits cimport bits_of
from _fastmetrics.common.columns cimport BLOCK, Column, load_doubles
from _fastmetrics.common.pieces cimport piece_start

cdef struct BinJob:
    Column values  # these choose the bin
    Column others  # summed beside them
    Column weights  # optional
    const double* edges  # the upper edge of each bin
    Py_ssize_t doublings  # the number of finite edges if each is twice the one before, else 0
    int levels  # there are 2**levels bins
    int way_bits  # each bin has 2**way_bits copies, so that runs of one bin do not stall
    Py_ssize_t pieces  # that threads share
    double* sums  # [piece][copy][bin][1, value, other, value * other]


cdef inline Py_ssize_t count_doublings(const double* edges, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t count = 1
    while count < size and edges[count] == 2 * edges[count - 1] < INFINITY:
        count += 1
    return count if count < size and edges[count] == INFINITY and edges[0] >= DBL_MIN else 0


cdef inline void find_doubling_bins(
    const BinJob* job, const double* values, Py_ssize_t size, int64_t* bins
) noexcept nogil:
    """Each doubling adds one to a float's exponent, which lies above its 52 bits of digits."""
    cdef double first = job.edges[0]
    cdef uint64_t offset = (<uint64_t>1 << 52) - 1 - bits_of(first)
    cdef uint32_t exponent, last = job.doublings
    cdef Py_ssize_t i
    for i in range(size):
        exponent = (bits_of(max(values[i], first)) + offset) >> 52
        bins[i] = min(exponent, last)


cdef inline void find_bins(
    const BinJob* job, const double* values, Py_ssize_t size, int64_t* bins
) noexcept nogil:
    cdef const double* edges
    cdef double[15] coarse
    cdef int64_t passed, last_bin = (<int64_t>1 << job.levels) - 1
    cdef int level, fine_levels = max(job.levels - 4, 0)
    cdef Py_ssize_t i, j
    # Comparing with 15 edges as vectors is faster than the first four steps of a search.
    for j in range(15):
        coarse[j] = job.edges[min(((j + 1) << fine_levels) - 1, last_bin)]
    for i in range(size):
        passed = 0
        for j in range(15):
            passed += coarse[j] < values[i]
        bins[i] = min(passed << fine_levels, last_bin)
    for level in range(fine_levels - 1, -1, -1):
        edges = job.edges + (1 << level) - 1
        for i in range(size):
            bins[i] += <int64_t>(edges[bins[i]] < values[i]) << level


cdef inline void bin_task(void* context, Py_ssize_t piece, void* _scratch) noexcept nogil:
    cdef BinJob* job = <BinJob*>context
    cdef Py_ssize_t start = piece_start(job.values.size, job.pieces, piece), size, i, j
    cdef Py_ssize_t stop = piece_start(job.values.size, job.pieces, piece + 1)
    cdef double* sums = job.sums + ((4 * piece) << (job.way_bits + job.levels))
    cdef double[BLOCK] spare_values, spare_others, spare_weights
    cdef int64_t[BLOCK] bins
    cdef const double* values
    cdef const double* others
    cdef const double* weights = spare_weights
    cdef double* cell
    cdef double[4 * BLOCK] amounts
    cdef double[4] held
    cdef int64_t levels = job.levels, way_mask = (1 << job.way_bits) - 1
    cdef double weight, value, other
    for i in range(BLOCK):
        spare_weights[i] = 1
    while start < stop:
        size = min(BLOCK, stop - start)
        values = load_doubles(&job.values, start, size, spare_values)
        others = load_doubles(&job.others, start, size, spare_others)
        if job.weights.data:
            weights = load_doubles(&job.weights, start, size, spare_weights)
        if job.doublings:
            find_doubling_bins(job, values, size, bins)
        else:
            find_bins(job, values, size, bins)
        for i in range(size):
            bins[i] |= (i & way_mask) << levels
        for i in range(size):  # apart from the additions, which would wait for these stores
            weight, value, other = weights[i], values[i], others[i]
            amounts[4 * i], amounts[4 * i + 1] = weight, weight * value
            amounts[4 * i + 2], amounts[4 * i + 3] = weight * other, weight * value * other
        for i in range(size):
            cell = sums + 4 * bins[i]
            for j in range(4):
                held[j] = cell[j] + amounts[4 * i + j]
            for j in range(4):
                cell[j] = held[j]
        start += size
