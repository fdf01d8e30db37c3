# Count multilabel indicators, dense or CSR, per label and optionally per row.

cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memcpy, memmove, memset

from _fastmetrics.common.arrays cimport buffer_of
from _fastmetrics.common.columns cimport BLOCK, Column, load_labels, load_weights, open_column
from _fastmetrics.common.pieces cimport piece_start
from _fastmetrics.common.sums cimport sum_of

cdef enum:
    MARKED_CELLS = 16384  # sparse rows are laid out densely, about this many cells at a time
    MANY_LABELS = 65536  # from here, one row at a time, which bounds that memory

cdef struct Indicators:
    const uint8_t* mask  # a dense matrix in C order, or NULL for CSR
    Column starts  # CSR: where each row starts in `indices`, then the end of the last
    const int32_t* indices  # CSR: the label of each stored cell
    Py_ssize_t stored  # CSR: the number of those

cdef struct MultilabelJob:
    Indicators truth, predicted  # both dense or both CSR
    Column weights  # optional
    Py_ssize_t rows, labels  # the shape of both matrices
    Py_ssize_t pieces  # that threads share
    Py_ssize_t table_size  # values from one piece's table to the next
    Py_ssize_t block_rows  # rows counted at a time
    double* tables  # per piece: [label][tn, fp, fn, tp], the weight of exact rows, of the others
    double* per_row  # [tn, fp, fn, tp][row], or NULL
    bint bad  # a weight was invalid or a CSR matrix damaged

cdef struct RowCounts:  # for each row of one block
    int32_t[BLOCK] tp  # labels that are both true and predicted
    int32_t[BLOCK] actual  # true labels
    int32_t[BLOCK] predicted  # predicted labels

cdef struct Entries:  # the stored cells of one block of CSR rows
    int64_t[BLOCK] starts  # each row's first cell, then the end of the last
    Py_ssize_t size  # the number of cells
    int32_t* rows  # each cell's row within the block
    int32_t* labels  # each cell's label


cdef inline void count_dense_rows(
    const MultilabelJob* job, Py_ssize_t start, Py_ssize_t size, const double* weights,
    double* table, RowCounts* out,
) noexcept nogil:
    cdef Py_ssize_t row, label, labels = job.labels
    cdef const uint8_t* truth = job.truth.mask + start * labels
    cdef const uint8_t* predicted = job.predicted.mask + start * labels
    cdef uint32_t a, b, tp, actual, flagged
    cdef double weight
    for row in range(size):
        tp, actual, flagged, weight = 0, 0, 0, weights[row]
        for label in range(labels):
            a, b = truth[label] & 1, predicted[label] & 1
            table[4 * label + 2 * a + b] += weight
            tp, actual, flagged = tp + (a & b), actual + a, flagged + b
        out.tp[row], out.actual[row], out.predicted[row] = tp, actual, flagged
        truth += labels
        predicted += labels


cdef inline bint list_entries(
    const Indicators* matrix, Py_ssize_t start, Py_ssize_t size, Py_ssize_t labels, Entries* out
) noexcept nogil:
    """Give each stored cell its row, so that no later loop has a length that varies by row."""
    cdef const int64_t* starts = load_labels(&matrix.starts, start, size + 1, out.starts)
    cdef Py_ssize_t i
    cdef int32_t row = 0, bad = 0
    if not starts:
        return False
    memmove(out.starts, starts, 8 * (size + 1))
    cdef int64_t first = out.starts[0], last = out.starts[size]
    for i in range(size):
        bad |= out.starts[i] > out.starts[i + 1]
    if bad or first < 0 or last > matrix.stored or last - first > size * labels:
        return False
    cdef int32_t* rows = out.rows
    cdef Py_ssize_t count = last - first
    out.size = count
    memcpy(out.labels, matrix.indices + first, 4 * count)
    memset(rows, 0, 4 * (count + 1))
    for i in range(size + 1):
        out.starts[i] -= first
        rows[out.starts[i]] = i
    for i in range(count):
        row = max(row, rows[i])
        rows[i] = row
    for i in range(count):
        bad |= <uint32_t>out.labels[i] >= <uint32_t>labels
    return not bad


cdef inline bint count_sparse_rows(
    const MultilabelJob* job, Py_ssize_t start, Py_ssize_t size, const double* weights,
    double* table, RowCounts* out, int32_t* scratch,
) noexcept nogil:
    cdef Py_ssize_t i, cell, labels = job.labels, room = job.block_rows * labels + 1
    cdef Entries truth, predicted
    cdef int32_t* hits_before = scratch + 4 * room
    cdef int32_t* marks = scratch + 5 * room  # 1 for a true cell, 2 once it is predicted too
    cdef int32_t hit, hits = 0
    truth.rows, truth.labels = scratch, scratch + room
    predicted.rows, predicted.labels = scratch + 2 * room, scratch + 3 * room
    if not (
        list_entries(&job.truth, start, size, labels, &truth)
        and list_entries(&job.predicted, start, size, labels, &predicted)
    ):
        return False
    for i in range(truth.size):
        marks[truth.rows[i] * labels + truth.labels[i]] = 1
    for i in range(predicted.size):
        cell = predicted.rows[i] * labels + predicted.labels[i]
        hit = marks[cell] & 1
        marks[cell] = 2 * hit
        table[4 * <Py_ssize_t>predicted.labels[i] + 1 + 2 * hit] += weights[predicted.rows[i]]
        hits_before[i] = hits
        hits += hit
    hits_before[predicted.size] = hits
    for i in range(truth.size):
        cell = truth.rows[i] * labels + truth.labels[i]
        table[4 * <Py_ssize_t>truth.labels[i] + 2 * (marks[cell] & 1)] += weights[truth.rows[i]]
        marks[cell] = 0
    for i in range(size):
        out.tp[i] = hits_before[predicted.starts[i + 1]] - hits_before[predicted.starts[i]]
        out.actual[i] = truth.starts[i + 1] - truth.starts[i]
        out.predicted[i] = predicted.starts[i + 1] - predicted.starts[i]
    return True


cdef inline size_t sparse_scratch_bytes(const MultilabelJob* job) noexcept nogil:
    return 0 if job.truth.mask else 24 * (job.block_rows * job.labels + 1)


cdef inline void multilabel_task(void* context, Py_ssize_t piece, void* scratch) noexcept nogil:
    cdef MultilabelJob* job = <MultilabelJob*>context
    cdef Py_ssize_t start = piece_start(job.rows, job.pieces, piece), size, i, rows = job.rows
    cdef Py_ssize_t stop = piece_start(job.rows, job.pieces, piece + 1), labels = job.labels
    cdef double* table = job.tables + piece * job.table_size
    cdef double[BLOCK] spare_weights, exact, inexact
    cdef const double* weights = spare_weights
    cdef double* cells
    cdef RowCounts counts
    memset(scratch, 0, sparse_scratch_bytes(job))
    for i in range(BLOCK):
        spare_weights[i] = 1
    while start < stop:
        size = min(job.block_rows, stop - start)
        if job.weights.data:
            weights = load_weights(&job.weights, start, size, spare_weights)
        if weights and job.truth.mask:
            count_dense_rows(job, start, size, weights, table, &counts)
        elif not (
            weights
            and count_sparse_rows(job, start, size, weights, table, &counts, <int32_t*>scratch)
        ):
            job.bad = True
            return
        for i in range(size):
            exact[i] = weights[i] * <int32_t>(
                (counts.tp[i] == counts.actual[i]) & (counts.tp[i] == counts.predicted[i])
            )
            inexact[i] = weights[i] - exact[i]
        table[4 * labels] += sum_of(exact, size)
        table[4 * labels + 1] += sum_of(inexact, size)
        if job.per_row:
            cells = job.per_row + start
            for i in range(size):
                cells[i] = <int32_t>labels - counts.actual[i] - counts.predicted[i] + counts.tp[i]
                cells[rows + i] = counts.predicted[i] - counts.tp[i]
                cells[2 * rows + i] = counts.actual[i] - counts.tp[i]
                cells[3 * rows + i] = counts.tp[i]
        start += size
    if not job.truth.mask:
        for i in range(labels):  # the true cells that were found went here, for want of a branch
            table[4 * i] = 0


cdef inline int open_indicators(
    Indicators* out, matrix, Py_ssize_t rows, Py_ssize_t labels
) except -1:
    out.mask = NULL
    if isinstance(matrix, tuple):
        starts, indices = matrix
        out.stored = len(indices)
        open_column(&out.starts, starts, rows + 1)
        out.indices = <int32_t*>buffer_of(indices, cnp.NPY_INT32, out.stored)
    else:
        out.mask = <uint8_t*>buffer_of(matrix, cnp.NPY_BOOL, rows * labels)
    return 0
