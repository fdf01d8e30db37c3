# Take rows that hold one stretch of the scores, order them, and write their table rows or sweep
# them into a summary while they are still in cache.

from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy

from _fastmetrics.sort.job cimport (
    Output, Rows, SortJob, negative_weight, positive_weight, rows_at, weights_of,
)
from _fastmetrics.sort.keys cimport KeyRange, key_range, restore_scores
from _fastmetrics.sort.leaf cimport LEAF_ROWS, Leaf, leaf_bytes, open_leaf, padded_rows, sort_leaf
from _fastmetrics.sort.ranking cimport Tree, open_tree, tabulate_by_rank, tree_bytes
from _fastmetrics.sort.sweep cimport Sweep, sweep_rows
from _fastmetrics.sort.tabulate cimport tabulate_leaf, tabulate_positives

cdef struct Workspace:  # of one thread
    Leaf leaf  # orders the rows
    Tree tree  # ranks the negatives, where only the positives are ordered
    double* positive  # a leaf's stretch of the table, until it is swept
    double* negative  # its other column


cdef inline size_t workspace_bytes(const SortJob* job) noexcept nogil:
    cdef Py_ssize_t leaf_rows = min(job.capacity, LEAF_ROWS)
    cdef size_t table_bytes = 16 * padded_rows(leaf_rows)
    cdef size_t rows_bytes = 8 * job.capacity * (1 + job.carries)
    return leaf_bytes(leaf_rows) + tree_bytes(leaf_rows) + table_bytes + rows_bytes


cdef inline Rows open_workspace(const SortJob* job, Workspace* work, void* scratch) noexcept nogil:
    """Split one thread's scratch memory into a workspace and room for `capacity` rows."""
    cdef Py_ssize_t leaf_rows = min(job.capacity, LEAF_ROWS), room = padded_rows(leaf_rows)
    cdef char* after_leaf = <char*>scratch + leaf_bytes(leaf_rows)
    open_leaf(&work.leaf, scratch, leaf_rows)
    open_tree(&work.tree, after_leaf, leaf_rows)
    work.positive = <double*>(after_leaf + tree_bytes(leaf_rows))
    work.negative = work.positive + room
    cdef Rows rows = Rows(<int64_t*>(work.negative + room), NULL, 0, 0)
    if job.carries:
        rows.payload = rows.keys + job.capacity
    return rows


cdef inline void emit_tie(
    const SortJob* job, int64_t key, double positive, double negative, Output* out
) noexcept nogil:
    if not job.thresholds:
        sweep_rows(&out.sweep, &positive, &negative, 1)
    elif positive + negative > 0:
        job.thresholds[out.next_entry] = key
        restore_scores(&job.scores, job.thresholds + out.next_entry, 1)
        job.positive[out.next_entry], job.negative[out.next_entry] = positive, negative
        out.next_entry += 1


cdef inline void sweep_leaf(
    const SortJob* job, Rows rows, KeyRange found, Workspace* work, Sweep* sweep
) noexcept nogil:
    cdef Leaf* leaf = &work.leaf
    cdef const double* weights = weights_of(job, rows)
    cdef Py_ssize_t size = rows.size, negatives = rows.negatives
    cdef bint rounds = weights != NULL or job.max_fpr < 1
    cdef Py_ssize_t count = tabulate_by_rank(
        leaf, &work.tree, rows.keys, size, negatives, weights, found, rounds,
        work.positive, work.negative,
    )
    if not count:
        sort_leaf(leaf, rows.keys, size, found)
        if weights or 3 * negatives < 2 * size:
            count = tabulate_leaf(
                leaf, size, negatives, weights, leaf.spare64, work.positive, work.negative
            )
        else:
            count = tabulate_positives(leaf, size, negatives, work.positive, work.negative)
    sweep_rows(sweep, work.positive, work.negative, count)


cdef inline void write_leaf(
    const SortJob* job, Rows rows, KeyRange found, Leaf* leaf, Output* out
) noexcept nogil:
    cdef Py_ssize_t i, count, at = out.next_entry
    sort_leaf(leaf, rows.keys, rows.size, found)
    count = tabulate_leaf(
        leaf, rows.size, rows.negatives, weights_of(job, rows),
        job.thresholds + at, job.positive + at, job.negative + at,
    )
    restore_scores(&job.scores, job.thresholds + at, count)
    out.next_entry += count
    if job.order:
        for i in range(rows.size):
            job.order[out.next_row + i] = rows.payload[leaf.order[i] & leaf.index_mask]
        out.next_row += rows.size


cdef inline void swap_rows(Rows rows, Py_ssize_t i, Py_ssize_t j) noexcept nogil:
    rows.keys[i], rows.keys[j] = rows.keys[j], rows.keys[i]
    if rows.payload:
        rows.payload[i], rows.payload[j] = rows.payload[j], rows.payload[i]


cdef inline Py_ssize_t move_low_keys_first(
    Rows rows, Py_ssize_t start, Py_ssize_t stop, int64_t pivot
) noexcept nogil:
    cdef Py_ssize_t i, end = start
    cdef bint is_low
    for i in range(start, stop):
        is_low = rows.keys[i] <= pivot
        swap_rows(rows, i, end)
        end += is_low
    return end - start


cdef inline void emit(const SortJob* job, Rows rows, Workspace* work, Output* out) noexcept nogil:
    """Send a bucket to its output, halving its key range in place until the parts fit a leaf."""
    cdef Py_ssize_t i, low_negatives, low_positives, size = rows.size
    if not size:
        return
    cdef KeyRange found = key_range(rows.keys, size)
    if found.low == found.high:
        emit_tie(job, found.low, positive_weight(job, rows), negative_weight(job, rows), out)
        if job.order:
            memcpy(job.order + out.next_row, rows.payload, 8 * size)
            out.next_row += size
        return
    if size <= LEAF_ROWS:
        if job.thresholds:
            write_leaf(job, rows, found, &work.leaf, out)
        else:
            sweep_leaf(job, rows, found, work, &out.sweep)
        return
    cdef int64_t pivot = found.low + <int64_t>((<uint64_t>found.high - <uint64_t>found.low) >> 1)
    low_negatives = move_low_keys_first(rows, 0, rows.negatives, pivot)
    low_positives = move_low_keys_first(rows, rows.negatives, size, pivot)
    for i in range(min(low_positives, rows.negatives - low_negatives)):
        swap_rows(rows, low_negatives + i, rows.negatives + low_positives - 1 - i)
    size = low_negatives + low_positives
    emit(job, Rows(rows.keys, rows.payload, size, low_negatives), work, out)
    emit(job, rows_at(rows, size, rows.size, rows.negatives - low_negatives), work, out)
