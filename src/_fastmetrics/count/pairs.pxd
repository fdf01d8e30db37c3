# Count (truth, prediction) pairs into a matrix, or into per-class counts.
#
# A label's place in the table is its offset in a window of consecutive integers. The window is
# guessed from a sample and checked while counting, so the labels are usually read only once.

cimport numpy as cnp
from libc.stdint cimport INT64_MIN, int32_t, int64_t, uint32_t, uint64_t

from _fastmetrics.common.arrays cimport empty, zeros
from _fastmetrics.common.columns cimport BLOCK, Column, load_labels, load_weights
from _fastmetrics.common.pieces cimport PIECE_ROWS, count_pieces, piece_start
from _fastmetrics.count.cells cimport add_cells
from _fastmetrics.count.ranges cimport GUESS_FROM_ROWS
from _fastmetrics.tasks cimport run_tasks

cdef enum:
    MAX_MATRIX_CLASSES = 1 << 15  # so that a cell's index fits 32 bits
    MAX_COUNTED_CLASSES = 1 << 30  # the same for per-class counts
    SMALL_WINDOW = 32  # a sample is trusted only if its labels are this close to 0
    SMALL_TABLE_CELLS = 4096  # a table of this size is cheap however few the rows
    SMALL_MATRIX_CLASSES = 128  # up to here, a matrix can also serve per-class counts
    EIGHT_WAY_CELLS = 256  # up to here, eight copies of a table stay in L1
    FOUR_WAY_CELLS = 1024  # and up to here four
    SPARE_CELLS = 8  # per-class counting sends the rows that are no false positive here

ctypedef fused Count:
    int64_t
    double

cdef struct CountJob:
    Column truth, predicted  # labels
    Column weights  # optional; with them the tables hold float64, and otherwise int64
    int64_t low, span  # the window's first label and its number of labels
    bint wants_matrix  # as the result, in place of per-class counts
    bint dense  # cells are [truth][prediction], or else [class][tp, fn, fp]
    int way_bits  # each cell has 2**way_bits copies, so that runs of one cell do not stall
    Py_ssize_t pieces  # that threads share
    Py_ssize_t cells  # per table, without the copies
    char* tables  # one per piece
    bint stray  # a label was outside the window, or no int64
    bint bad_weight  # a weight was negative or not finite


cdef inline int64_t count_two_classes(
    const int64_t* truth, const int64_t* predicted, Py_ssize_t size, uint64_t low, int64_t* sums
) noexcept nogil:
    """Add up rows of the greater class in truth, prediction and both. Nonzero if one is neither."""
    cdef uint64_t a, b, seen = 0, packed = 0
    cdef Py_ssize_t i
    for i in range(size):
        a, b = truth[i] - low, predicted[i] - low
        seen |= a | b
        packed += a + (b << 16) + ((a & b) << 32)
    for i in range(3):
        sums[i] += (packed >> (16 * i)) & 0xFFFF
    return seen >> 1


cdef inline bint find_cells(
    const CountJob* job, const int64_t* truth, const int64_t* predicted, Py_ssize_t size,
    uint32_t* cells,
) noexcept nogil:
    """Write each row's cell; per-class counting has a second one, `size` places on."""
    cdef uint32_t[BLOCK] rows, columns
    cdef uint64_t a, b, outside = 0, low = job.low, last = job.span - 1
    cdef uint32_t span = job.span, way_bits = job.way_bits, way_mask = (1 << way_bits) - 1
    cdef uint32_t way, wrong, second, spare_cell = 3 * span
    cdef int32_t i
    for i in range(<int32_t>size):
        a, b = truth[i] - low, predicted[i] - low
        outside |= a | b | (last - a) | (last - b)
        rows[i], columns[i] = a, b
    if job.dense:
        for i in range(<int32_t>size):
            cells[i] = ((rows[i] * span + columns[i]) << way_bits) | (i & way_mask)
    else:
        for i in range(<int32_t>size):
            way, wrong = i & way_mask, rows[i] != columns[i]
            second = 3 * columns[i] + 2 if wrong else spare_cell + (i & (SPARE_CELLS - 1))
            cells[i] = ((3 * rows[i] + wrong) << way_bits) | way
            cells[size + i] = (second << way_bits) | way
    return not (outside >> 63)


cdef inline void store_two_classes(
    int64_t* table, Py_ssize_t rows, const int64_t* sums
) noexcept nogil:
    cdef int64_t tp = sums[2], fn = sums[0] - tp, fp = sums[1] - tp
    table[0], table[1], table[2], table[3] = rows - tp - fn - fp, fp, fn, tp


cdef inline void count_task(void* context, Py_ssize_t piece, void* _scratch) noexcept nogil:
    cdef CountJob* job = <CountJob*>context
    cdef Py_ssize_t first = piece_start(job.truth.size, job.pieces, piece), start = first
    cdef Py_ssize_t stop = piece_start(job.truth.size, job.pieces, piece + 1), size, i
    cdef char* table = job.tables + 8 * piece * (job.cells << job.way_bits)
    cdef int64_t[BLOCK] spare_truth, spare_predicted
    cdef double[BLOCK] spare_weights
    cdef uint32_t[2 * BLOCK] cells
    cdef int64_t[3] sums = [0, 0, 0]
    cdef const int64_t* truth
    cdef const int64_t* predicted
    cdef const double* weights = NULL
    cdef bint two_classes = job.span == 2 and not job.weights.data
    if job.weights.data:
        # -0.0 + 0.0 is 0.0, so the sign shows which cells had rows, even rows of no weight.
        for i in range(job.cells << job.way_bits):
            (<double*>table)[i] = -0.0
    while start < stop and not job.stray:
        size = min(BLOCK, stop - start)
        truth = load_labels(&job.truth, start, size, spare_truth)
        predicted = load_labels(&job.predicted, start, size, spare_predicted)
        if job.weights.data:
            weights = load_weights(&job.weights, start, size, spare_weights)
            if not weights:
                job.bad_weight = True
                return
        if not truth or not predicted:
            job.stray = True
        elif two_classes:
            if count_two_classes(truth, predicted, size, job.low, sums):
                job.stray = True
        elif find_cells(job, truth, predicted, size, cells):
            add_cells(table, cells, weights, size)
            if not job.dense:
                add_cells(table, cells + size, weights, size)
        else:
            job.stray = True
        start += size
    if two_classes:
        store_two_classes(<int64_t*>table, stop - first, sums)


cdef inline void merge_tables(const CountJob* job, Count* tables) noexcept nogil:
    """Sum the pieces and the copies of each cell, in a fixed order, into the first cells."""
    cdef Py_ssize_t piece, cell, way, ways = 1 << job.way_bits, size = job.cells * ways
    cdef Count total
    for piece in range(1, job.pieces):
        for cell in range(size):
            tables[cell] += tables[piece * size + cell]
    if ways > 1:
        for cell in range(job.cells):
            total = tables[cell * ways]
            for way in range(1, ways):
                total += tables[cell * ways + way]
            tables[cell] = total


cdef inline bint has_rows(const CountJob* job, Py_ssize_t offset) noexcept nogil:
    cdef const int64_t* table = <const int64_t*>job.tables
    cdef int64_t untouched = INT64_MIN if job.weights.data else 0
    cdef Py_ssize_t i, span = job.span
    if not job.dense:
        table += 3 * offset
        return table[0] != untouched or table[1] != untouched or table[2] != untouched
    if table[offset * span + offset] != untouched:  # usually, which spares reading the rest
        return True
    for i in range(span):
        if table[offset * span + i] != untouched:
            return True
    for i in range(span):
        if table[i * span + offset] != untouched:
            return True
    return False


cdef inline void pack_matrix(
    const Count* table, Py_ssize_t span, const int64_t* offsets, Py_ssize_t classes, Count* out
) noexcept nogil:
    cdef Py_ssize_t i, j
    cdef Count zero = 0  # adding it turns -0.0 into 0.0
    for i in range(classes):
        for j in range(classes):
            out[i * classes + j] = table[offsets[i] * span + offsets[j]] + zero


cdef inline void pack_class_counts(
    const CountJob* job, const Count* table, const int64_t* offsets, Py_ssize_t classes, double* out
) noexcept nogil:
    cdef double* tn = out
    cdef double* fp = tn + classes
    cdef double* fn = fp + classes
    cdef double* tp = fn + classes
    cdef double cell, total = 0
    cdef Py_ssize_t i, j
    for i in range(classes):
        if job.dense:
            tp[i] += table[offsets[i] * (job.span + 1)]
            for j in range(classes):
                cell = table[offsets[i] * job.span + offsets[j]] if i != j else 0
                fn[i] += cell
                fp[j] += cell
        else:
            tp[i] += table[3 * offsets[i]]
            fn[i] += table[3 * offsets[i] + 1]
            fp[i] += table[3 * offsets[i] + 2]
        total += tp[i] + fn[i]
    for i in range(classes):
        tn[i] = max(total - tp[i] - fn[i] - fp[i], 0.0)


cdef inline tuple pack_counts(const CountJob* job, Count* table, cnp.ndarray memory):
    cdef cnp.ndarray counts, labels = empty(job.span, cnp.NPY_INT64)
    cdef int64_t* offsets = <int64_t*>labels.data
    cdef Py_ssize_t i, classes = 0
    merge_tables(job, table)
    for i in range(job.span):
        offsets[classes] = i
        classes += has_rows(job, i)
    if not job.wants_matrix:
        counts = zeros(4, classes, cnp.NPY_DOUBLE)
        pack_class_counts(job, table, offsets, classes, <double*>counts.data)
    else:
        # Where the table already is the matrix, a large one is spared its copy.
        is_packed = memory.shape[0] == classes and classes == job.span
        counts = memory if is_packed else zeros(classes, classes, cnp.PyArray_TYPE(memory))
        if Count is double or not is_packed:
            pack_matrix(table, job.span, offsets, classes, <Count*>counts.data)
    for i in range(classes):
        offsets[i] += job.low
    return labels if classes == job.span else labels[:classes], counts


cdef inline tuple count_window(CountJob* job, int64_t low, int64_t span):
    cdef Py_ssize_t rows = job.truth.size
    # A matrix takes one addition per row and per-class counts two, so a small one serves both.
    cdef bint is_small = span <= SMALL_MATRIX_CLASSES and span * span <= rows // 8
    job.dense = job.wants_matrix or span == 2 or is_small
    cdef Py_ssize_t width = span if job.dense else 3 * span + SPARE_CELLS
    cdef Py_ssize_t height = span if job.dense else 1
    job.low, job.span, job.cells = low, span, width * height
    job.stray = job.bad_weight = False
    job.way_bits = 0
    if rows >= GUESS_FROM_ROWS and job.cells <= FOUR_WAY_CELLS and (span != 2 or job.weights.data):
        job.way_bits = 3 if job.cells <= EIGHT_WAY_CELLS else 2
    job.pieces = count_pieces(rows, max(PIECE_ROWS, 4 * job.cells))
    cdef cnp.ndarray tables = zeros(
        (job.pieces * height) << job.way_bits, width,
        cnp.NPY_DOUBLE if job.weights.data else cnp.NPY_INT64,
    )
    job.tables = tables.data
    run_tasks(count_task, job, job.pieces, rows, 0)
    if job.stray or job.bad_weight:
        return None
    if job.weights.data:
        return pack_counts(job, <double*>job.tables, tables)
    return pack_counts(job, <int64_t*>job.tables, tables)
