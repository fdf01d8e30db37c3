# Find the probabilities at a few ranks without sorting them all: count the rows in narrow cells,
# then gather those of the cells that hold a rank.

from libc.stdint cimport int32_t, int64_t, uint8_t
from libc.string cimport memcpy

from _fastmetrics.common.bits cimport bits_of
from _fastmetrics.common.columns cimport BLOCK, Column, load_doubles
from _fastmetrics.common.pieces cimport MAX_PIECES, piece_start

cdef enum:
    ODDS_CELLS = 8192  # for 32 powers of two on each side of 0.5
    ODDS_SHIFT = 45  # leaves a float64 the 7 bits that tell 128 cells per power of two

cdef struct Selection:
    Column values  # the probabilities
    Py_ssize_t pieces  # that threads share
    int64_t* counts  # [piece][cell]
    uint8_t[ODDS_CELLS] is_wanted  # whether the cell holds a rank
    double* gathered  # the values in those cells
    Py_ssize_t[MAX_PIECES + 1] firsts  # each piece's first place in `gathered`, then its size
    bint bad  # the values changed between the two passes


cdef inline void find_odds_cells(
    const double* values, Py_ssize_t size, int32_t* cells
) noexcept nogil:
    """Cells rise with the values, and narrow towards 0 and 1, where probabilities crowd."""
    cdef int32_t cell, half = ODDS_CELLS // 2, first = (bits_of(0.5) >> ODDS_SHIFT) - half
    cdef Py_ssize_t i
    for i in range(size):
        cell = <int32_t>(bits_of(min(values[i], 1 - values[i])) >> ODDS_SHIFT) - first
        cell = min(max(cell, 0), half - 1)
        cells[i] = cell if values[i] < 0.5 else ODDS_CELLS - 1 - cell


cdef inline void count_odds_task(void* context, Py_ssize_t piece, void* _scratch) noexcept nogil:
    cdef Selection* job = <Selection*>context
    cdef Py_ssize_t start = piece_start(job.values.size, job.pieces, piece), size, i
    cdef Py_ssize_t stop = piece_start(job.values.size, job.pieces, piece + 1)
    cdef int64_t* counts = job.counts + piece * ODDS_CELLS
    cdef double[BLOCK] spare
    cdef int32_t[BLOCK] cells
    while start < stop:
        size = min(BLOCK, stop - start)
        find_odds_cells(load_doubles(&job.values, start, size, spare), size, cells)
        for i in range(size):
            counts[cells[i]] += 1
        start += size


cdef inline void gather_odds_task(void* context, Py_ssize_t piece, void* _scratch) noexcept nogil:
    cdef Selection* job = <Selection*>context
    cdef Py_ssize_t start = piece_start(job.values.size, job.pieces, piece), size, i, found
    cdef Py_ssize_t stop = piece_start(job.values.size, job.pieces, piece + 1)
    cdef Py_ssize_t place = job.firsts[piece]
    cdef double[BLOCK] spare, kept
    cdef int32_t[BLOCK] cells
    cdef const double* values
    while start < stop:
        size, found = min(BLOCK, stop - start), 0
        values = load_doubles(&job.values, start, size, spare)
        find_odds_cells(values, size, cells)
        for i in range(size):
            kept[found] = values[i]
            found += job.is_wanted[cells[i]]
        if place + found > job.firsts[piece + 1]:
            break
        memcpy(job.gathered + place, kept, 8 * found)
        place += found
        start += size
    if start < stop or place < job.firsts[piece + 1]:
        job.bad = True
