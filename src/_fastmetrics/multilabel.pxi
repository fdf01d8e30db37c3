# Count multilabel indicators, dense or CSR, per label and optionally per row.

cdef struct Indicators:
    const uint8_t* mask  # dense, in C order
    const int64_t* starts  # CSR
    const int32_t* indices
    Py_ssize_t stored

cdef struct MultilabelJob:
    Indicators truth, predicted
    Column weights
    Py_ssize_t rows, labels, pieces, table_size
    double* tables  # per piece: [label][tn, fp, fn, tp], the weight of exact rows, of the others
    double* per_row  # [tn, fp, fn, tp][row], or NULL
    bint bad


cdef inline uint64_t count_dense_row(
    const MultilabelJob* job, Py_ssize_t row, double weight, double* table
) noexcept nogil:
    """Add one row to `table`. Returns its tp in the high half and its mistakes in the low."""
    cdef const uint8_t* truth = job.truth.mask + row * job.labels
    cdef const uint8_t* predicted = job.predicted.mask + row * job.labels
    cdef uint64_t a, b, tally = 0
    cdef Py_ssize_t label
    for label in range(job.labels):
        a, b = truth[label] & 1, predicted[label] & 1
        table[4 * label + 2 * a + b] += weight
        tally += (a & b) << 32 | (a ^ b)
    return tally


cdef inline bint mark_row(
    const Indicators* matrix, Py_ssize_t row, Py_ssize_t labels, uint8_t bit, uint8_t* marks,
    int32_t* marked, Py_ssize_t* n_marked,
) noexcept nogil:
    cdef int64_t i, start = matrix.starts[row], stop = matrix.starts[row + 1]
    cdef int32_t label
    cdef Py_ssize_t count = n_marked[0]
    if start < 0 or stop > matrix.stored:
        return False
    for i in range(start, stop):
        label = matrix.indices[i]
        if not 0 <= label < labels:
            return False
        marked[count] = label
        count += not marks[label]
        marks[label] |= bit
    n_marked[0] = count
    return True


cdef void multilabel_task(void* context, Py_ssize_t piece, void* scratch) noexcept nogil:
    cdef MultilabelJob* job = <MultilabelJob*>context
    cdef Py_ssize_t start = piece_start(job.rows, job.pieces, piece), size, row, i, n_marked
    cdef Py_ssize_t stop = piece_start(job.rows, job.pieces, piece + 1), labels = job.labels
    cdef double* table = job.tables + piece * job.table_size
    cdef int32_t* marked = <int32_t*>scratch
    cdef uint8_t* marks = <uint8_t*>(marked + labels + 1)
    cdef double[BLOCK] spare
    cdef const double* weights = NULL
    cdef double weight, exact = 0, inexact = 0
    cdef int64_t cell, tp, mistakes, true_labels
    cdef uint64_t tally
    memset(marks, 0, labels)
    while start < stop:
        size = min(BLOCK, stop - start)
        if job.weights.data:
            weights = load_weights(&job.weights, start, size, spare)
            if not weights:
                job.bad = True
                return
        for row in range(start, start + size):
            weight = weights[row - start] if weights else 1
            true_labels = 0
            if job.truth.mask:
                tally = count_dense_row(job, row, weight, table)
                tp, mistakes = tally >> 32, <uint32_t>tally
                if job.per_row:
                    for i in range(labels):
                        true_labels += job.truth.mask[row * labels + i] & 1
            else:
                n_marked = tp = 0
                if not (
                    mark_row(&job.truth, row, labels, 2, marks, marked, &n_marked)
                    and mark_row(&job.predicted, row, labels, 1, marks, marked, &n_marked)
                ):
                    job.bad = True
                    return
                for i in range(n_marked):
                    cell, marks[marked[i]] = marks[marked[i]], 0
                    table[4 * <Py_ssize_t>marked[i] + cell] += weight
                    tp += cell == 3
                    true_labels += cell >> 1
                mistakes = n_marked - tp
            exact += weight * (mistakes == 0)
            inexact += weight * (mistakes != 0)
            if job.per_row:
                job.per_row[row] = labels - tp - mistakes
                job.per_row[job.rows + row] = mistakes - (true_labels - tp)
                job.per_row[2 * job.rows + row] = true_labels - tp
                job.per_row[3 * job.rows + row] = tp
        start += size
    table[4 * labels], table[4 * labels + 1] = exact, inexact


cdef int open_indicators(Indicators* out, matrix, Py_ssize_t rows, Py_ssize_t labels) except -1:
    out.mask = NULL
    if isinstance(matrix, tuple):
        starts, indices = matrix
        out.stored = len(indices)
        out.starts = <int64_t*>buffer_of(starts, cnp.NPY_INT64, rows + 1)
        out.indices = <int32_t*>buffer_of(indices, cnp.NPY_INT32, out.stored)
    else:
        out.mask = <uint8_t*>buffer_of(matrix, cnp.NPY_BOOL, rows * labels)
    return 0


def count_indicators(
    truth, predicted, cnp.ndarray weights, Py_ssize_t rows, Py_ssize_t labels, bint per_row
):
    """Return (tn, fp, fn, tp per label; the same per row or None; exact and inexact weight).

    Both matrices are masks or both are CSR (starts, indices), for which tn per label is left at 0.
    The counts per row ignore the weights. None means bad weights or a damaged CSR matrix.
    """
    cdef MultilabelJob job
    cdef cnp.ndarray tables, row_counts = zeros(4, rows, cnp.NPY_DOUBLE) if per_row else None
    open_indicators(&job.truth, truth, rows, labels)
    open_indicators(&job.predicted, predicted, rows, labels)
    if (job.truth.mask == NULL) != (job.predicted.mask == NULL):
        raise TypeError("A kernel got one dense and one sparse matrix.")
    open_column(&job.weights, weights, rows)
    cdef Py_ssize_t work = rows * labels if job.truth.mask else rows + job.truth.stored
    job.rows, job.labels, job.bad, job.table_size = rows, labels, False, 4 * labels + 16
    job.pieces = min(count_pieces(work, max(PIECE_ROWS, 16 * labels)), max(rows // 64, 1))
    tables = zeros(job.pieces, job.table_size, cnp.NPY_DOUBLE)
    job.tables = <double*>tables.data
    job.per_row = <double*>row_counts.data if per_row else NULL
    run_tasks(multilabel_task, &job, job.pieces, work, 5 * labels + 4)
    if job.bad:
        return None
    table = tables.sum(axis=0)
    return table[:4 * labels].reshape(-1, 4).T, row_counts, table[4 * labels], table[4 * labels + 1]
