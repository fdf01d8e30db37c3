# The entry points of the one sort. Short inputs, and short segments, skip the partition.

cdef enum:
    DIRECT_ROWS = 12288

cdef struct Segments:
    SortJob* job
    const int64_t* starts
    Py_ssize_t count, pieces
    Summary* summaries

cdef struct Direct:
    SortJob* job
    Output* out


cdef void sort_directly(
    SortJob* job, Py_ssize_t start, Py_ssize_t stop, void* scratch, Output* out
) noexcept nogil:
    cdef Leaf leaf
    cdef Rows rows = open_workspace(job, &leaf, scratch)
    cdef Py_ssize_t i, size, is_positive, front = 0, back = stop - start - 1
    cdef int64_t[BLOCK] keys, spare
    cdef const int64_t* payload = NULL
    cdef const uint8_t* mask
    rows.size = stop - start
    while start < stop:
        size, mask = min(BLOCK, stop - start), job.is_positive + start
        if not load_keys(&job.scores, start, size, NULL, keys):
            job.bad = True
        if rows.payload:
            payload = load_payload(job, start, size, spare)
        for i in range(size):  # written to both ends, kept at one
            is_positive = mask[i] & 1
            rows.keys[front] = rows.keys[back] = keys[i]
            if rows.payload:
                rows.payload[front] = rows.payload[back] = payload[i]
            front += 1 - is_positive
            back -= is_positive
        start += size
    rows.negatives = front
    out.next_entry = out.next_row = 0
    out.sweep = start_sweep(
        positive_weight(job, rows), negative_weight(job, rows), job.max_fpr, job.with_precision
    )
    emit(job, rows, &leaf, out)


cdef void direct_task(void* context, Py_ssize_t _index, void* scratch) noexcept nogil:
    cdef Direct* direct = <Direct*>context
    sort_directly(direct.job, 0, direct.job.scores.size, scratch, direct.out)


cdef void segments_task(void* context, Py_ssize_t piece, void* scratch) noexcept nogil:
    cdef Segments* segments = <Segments*>context
    cdef const int64_t* starts = segments.starts
    cdef Py_ssize_t i, count = segments.count
    cdef Output out
    for i in range(count * piece // segments.pieces, count * (piece + 1) // segments.pieces):
        if starts[i + 1] - starts[i] <= segments.job.capacity:
            sort_directly(segments.job, starts[i], starts[i + 1], scratch, &out)
            segments.summaries[i] = finish_sweep(&out.sweep)


cdef int sort_rows(SortJob* job, Output* out) except -1:
    cdef Direct direct = Direct(job, out)
    if job.scores.size > DIRECT_ROWS:
        return sort_in_buckets(job, out)
    job.capacity = job.scores.size
    return run_tasks(direct_task, &direct, 1, job.capacity, workspace_bytes(job))


cdef int open_sort(
    SortJob* job, cnp.ndarray is_positive, cnp.ndarray scores, cnp.ndarray weights
) except -1:
    cdef Py_ssize_t rows = cnp.PyArray_SIZE(scores)
    memset(job, 0, sizeof(SortJob))
    job.is_positive = <uint8_t*>buffer_of(is_positive, cnp.NPY_BOOL, rows)
    job.carries = weights is not None
    open_column(&job.scores, scores, rows)
    return open_column(&job.weights, weights, rows)


def summarize_scores(
    cnp.ndarray is_positive not None, cnp.ndarray scores not None, cnp.ndarray weights,
    double max_fpr, bint with_precision,
):
    """Return what `summarize_table` would, without making the table. None means bad data."""
    cdef SortJob job
    cdef Output out
    open_sort(&job, is_positive, scores, weights)
    job.max_fpr, job.with_precision = max_fpr, with_precision
    sort_rows(&job, &out)
    return None if job.bad else summary_tuple(finish_sweep(&out.sweep))


def summarize_segments(
    cnp.ndarray is_positive not None, cnp.ndarray scores not None, cnp.ndarray weights,
    cnp.ndarray starts not None, double max_fpr,
):
    """Return one row of `summarize_scores` for each range of rows starts[i]:starts[i + 1]."""
    cdef SortJob job
    cdef Py_ssize_t i, count = cnp.PyArray_SIZE(starts) - 1
    cdef const int64_t* bounds = <int64_t*>buffer_of(starts, cnp.NPY_INT64, count + 1)
    cdef cnp.ndarray summaries = zeros(count, 4, cnp.NPY_DOUBLE)
    open_sort(&job, is_positive, scores, weights)
    job.max_fpr, job.with_precision = max_fpr, True
    for i in range(count):
        if not 0 <= bounds[i] <= bounds[i + 1] <= job.scores.size:
            raise TypeError("A kernel got segments outside its rows.")
        if bounds[i + 1] - bounds[i] <= LEAF_ROWS:
            job.capacity = max(job.capacity, bounds[i + 1] - bounds[i])
            continue
        rows = slice(bounds[i], bounds[i + 1])
        summary = summarize_scores(
            is_positive[rows], scores[rows], None if weights is None else weights[rows],
            max_fpr, True,
        )
        if summary is None:
            return None
        summaries[i] = summary
    cdef Segments segments = Segments(
        &job, bounds, count, count_pieces(job.scores.size, DIRECT_ROWS), <Summary*>summaries.data
    )
    run_tasks(segments_task, &segments, segments.pieces, job.scores.size, workspace_bytes(&job))
    return None if job.bad else summaries


def tabulate_scores(
    cnp.ndarray is_positive not None, cnp.ndarray scores not None, cnp.ndarray weights,
    bint with_order,
):
    """Return (distinct scores from high to low, positive weight, negative weight, row order).

    Scores come back as float64 unless they were 64-bit integers, and without those that have no
    weight. The row order, or None, is for unweighted rows only. None means bad data.
    """
    cdef SortJob job
    cdef Output out
    open_sort(&job, is_positive, scores, None if with_order else weights)
    cdef Py_ssize_t rows = job.scores.size
    # As one block the table stays in malloc's hands between calls; three would be returned to the
    # system and faulted in again, which takes as long as the sort.
    cdef cnp.ndarray table = empty(3 * rows, cnp.NPY_DOUBLE).reshape(3, rows)
    cdef cnp.ndarray order = empty(rows, cnp.NPY_INT64) if with_order else None
    job.thresholds = <int64_t*>table.data
    job.positive, job.negative = <double*>table.data + rows, <double*>table.data + 2 * rows
    if with_order:
        job.order, job.carries = <int64_t*>order.data, True
    sort_rows(&job, &out)
    if job.bad:
        return None
    table = first_columns(table, out.next_entry)
    thresholds = table[0].view(scores.dtype.char) if has_integer_keys(&job.scores) else table[0]
    return thresholds, table[1], table[2], order
