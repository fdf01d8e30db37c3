# From rows to the cells of a table and back, and the variances of the rows' influences.

cimport numpy as cnp
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

from _fastmetrics.common.arrays cimport buffer_of
from _fastmetrics.common.columns cimport BLOCK, Column, load_codes, load_doubles, open_column
from _fastmetrics.common.pieces cimport piece_start
from _fastmetrics.common.sums cimport sum_of

cdef enum:
    FEW_CELLS = 32  # up to here, a table gets copies, so that runs of one cell do not stall
    WAYS = 8
    LANES = 16  # explicit, so that every instruction set adds in one order

cdef struct Places:
    Column firsts, seconds  # each row's place along the table's two axes; an absent one is 0
    Py_ssize_t height, width  # of the table
    double* table
    Py_ssize_t rows, pieces
    double* out  # what `look_up_task` finds for each row
    bint bad  # a place was outside the table

cdef struct GapJob:
    const double** columns
    const double* centres  # of the columns
    Column factors  # optional
    Py_ssize_t count, rows, pieces
    double* sums  # [piece][column][column]


cdef inline int open_places(
    Places* job, cnp.ndarray table, cnp.ndarray firsts, cnp.ndarray seconds, Py_ssize_t rows
) except -1:
    if table.ndim != 2 or not cnp.PyArray_SIZE(table):
        raise TypeError("A kernel got a table of the wrong shape.")
    job.height, job.width, job.rows, job.bad = table.shape[0], table.shape[1], rows, False
    job.table = <double*>buffer_of(table, cnp.NPY_DOUBLE, job.height * job.width)
    open_column(&job.firsts, firsts, rows)
    return open_column(&job.seconds, seconds, rows)


cdef inline bint load_cells(
    Places* job, Py_ssize_t start, Py_ssize_t size, int64_t* cells
) noexcept nogil:
    cdef int64_t[BLOCK] firsts
    cdef int64_t width = job.width
    cdef Py_ssize_t i
    if not job.seconds.data:
        memset(cells, 0, 8 * size)
    elif not load_codes(&job.seconds, start, size, width, cells):
        return False
    if job.firsts.data:
        if not load_codes(&job.firsts, start, size, job.height, firsts):
            return False
        for i in range(size):
            cells[i] += firsts[i] * width
    return True


cdef inline bint add_rows(Places* job, const Column* values, const Column* factors) noexcept nogil:
    cdef int64_t[BLOCK] cells
    cdef double[BLOCK] ones, spare_values, spare_factors
    cdef const double* amounts = ones
    cdef const double* scales = ones
    cdef double[FEW_CELLS * WAYS] copies
    cdef Py_ssize_t i, size, start = 0, count = job.height * job.width
    cdef bint has_copies = count <= FEW_CELLS and job.rows > BLOCK
    cdef double* table = <double*>copies if has_copies else job.table
    memset(copies, 0, sizeof(copies))
    for i in range(BLOCK):
        ones[i] = 1
    while start < job.rows:
        size = min(BLOCK, job.rows - start)
        if not load_cells(job, start, size, cells):
            return False
        if values.data:
            amounts = load_doubles(values, start, size, spare_values)
        if factors.data:
            scales = load_doubles(factors, start, size, spare_factors)
        if has_copies:
            for i in range(size):
                cells[i] = cells[i] * WAYS + (i & (WAYS - 1))
        for i in range(size):
            table[cells[i]] += amounts[i] * scales[i]
        start += size
    if has_copies:
        for i in range(count):
            job.table[i] += sum_of(table + i * WAYS, WAYS)
    return True


cdef inline void look_up_task(void* context, Py_ssize_t piece, void* _scratch) noexcept nogil:
    cdef Places* job = <Places*>context
    cdef Py_ssize_t start = piece_start(job.rows, job.pieces, piece), size, i
    cdef Py_ssize_t stop = piece_start(job.rows, job.pieces, piece + 1)
    cdef const double* table = job.table
    cdef double* out = job.out
    cdef int64_t[BLOCK] cells
    while start < stop:
        size = min(BLOCK, stop - start)
        if not load_cells(job, start, size, cells):
            job.bad = True
            return
        for i in range(size):
            out[start + i] = table[cells[i]]
        start += size


cdef inline void add_gaps(
    const double* one, const double* other, double shift, const double* factors, Py_ssize_t size,
    double* sums,
) noexcept nogil:
    cdef double[LANES] lanes
    cdef double gap
    cdef Py_ssize_t i, lane
    memcpy(lanes, sums, sizeof(lanes))
    for i in range(size // LANES):
        for lane in range(LANES):
            gap = one[LANES * i + lane] - other[LANES * i + lane] - shift
            lanes[lane] += factors[LANES * i + lane] * gap * gap
    memcpy(sums, lanes, sizeof(lanes))
    for i in range(size - size % LANES, size):
        gap = one[i] - other[i] - shift
        sums[0] += factors[i] * gap * gap


cdef inline void gap_task(void* context, Py_ssize_t piece, void* scratch) noexcept nogil:
    cdef GapJob* job = <GapJob*>context
    cdef Py_ssize_t start = piece_start(job.rows, job.pieces, piece), size, a, b, i
    cdef Py_ssize_t stop = piece_start(job.rows, job.pieces, piece + 1), count = job.count
    cdef double* lanes = <double*>scratch  # [column][column][lane]
    cdef double[BLOCK] zeros, spare
    cdef const double* factors = spare
    cdef const double* one
    memset(lanes, 0, 8 * LANES * count * count)
    for i in range(BLOCK):
        zeros[i], spare[i] = 0, 1
    while start < stop:
        size = min(BLOCK, stop - start)
        if job.factors.data:
            factors = load_doubles(&job.factors, start, size, spare)
        for a in range(count):
            one = job.columns[a] + start
            add_gaps(one, zeros, job.centres[a], factors, size, lanes + LANES * (a * count + a))
            for b in range(a):
                add_gaps(
                    one, job.columns[b] + start, job.centres[a] - job.centres[b], factors, size,
                    lanes + LANES * (a * count + b),
                )
        start += size
    for i in range(count * count):
        job.sums[piece * count * count + i] = sum_of(lanes + LANES * i, LANES)
