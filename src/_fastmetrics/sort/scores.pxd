# The one sort of scores. Short inputs, and short segments, skip the partition.

from libc.stdint cimport int64_t, uint8_t

from _fastmetrics.common.columns cimport BLOCK
from _fastmetrics.sort.emit cimport Workspace, emit, open_workspace, workspace_bytes
from _fastmetrics.sort.job cimport (
    Output, Rows, SortJob, load_payload, negative_weight, positive_weight,
)
from _fastmetrics.sort.keys cimport load_masked_keys
from _fastmetrics.sort.partition cimport sort_in_buckets
from _fastmetrics.sort.sweep cimport Summary, finish_sweep, start_sweep
from _fastmetrics.tasks cimport run_tasks

cdef enum:
    DIRECT_ROWS = 12288  # up to here, one leaf beats a partition

cdef struct Segments:
    SortJob* job  # the rows of all segments
    const int64_t* starts  # each segment's first row, then the end of the last
    Py_ssize_t count  # of segments
    Py_ssize_t pieces  # that threads share, each of whole segments
    Summary* summaries  # the result, per segment

cdef struct Direct:  # the arguments of `direct_task`
    SortJob* job  # the rows
    Output* out  # the result


cdef inline void sort_directly(
    SortJob* job, Py_ssize_t start, Py_ssize_t stop, void* scratch, Output* out
) noexcept nogil:
    cdef Workspace work
    cdef Rows rows = open_workspace(job, &work, scratch)
    cdef Py_ssize_t i, size, is_positive, front = 0, back = stop - start - 1
    cdef int64_t[BLOCK] keys, spare
    cdef const int64_t* payload = NULL
    cdef const uint8_t* mask
    rows.size = stop - start
    while start < stop:
        size, mask = min(BLOCK, stop - start), job.is_positive + start
        if not load_masked_keys(&job.scores, start, size, keys, job.masks):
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
    emit(job, rows, &work, out)


cdef inline void direct_task(void* context, Py_ssize_t _index, void* scratch) noexcept nogil:
    cdef Direct* direct = <Direct*>context
    sort_directly(direct.job, 0, direct.job.scores.size, scratch, direct.out)


cdef inline void segments_task(void* context, Py_ssize_t piece, void* scratch) noexcept nogil:
    cdef Segments* segments = <Segments*>context
    cdef const int64_t* starts = segments.starts
    cdef Py_ssize_t i, count = segments.count
    cdef Output out
    for i in range(count * piece // segments.pieces, count * (piece + 1) // segments.pieces):
        if starts[i + 1] - starts[i] <= segments.job.capacity:
            sort_directly(segments.job, starts[i], starts[i + 1], scratch, &out)
            segments.summaries[i] = finish_sweep(&out.sweep)


cdef inline int sort_rows(SortJob* job, Output* out) except -1:
    cdef Direct direct = Direct(job, out)
    if job.scores.size > DIRECT_ROWS:
        return sort_in_buckets(job, out)
    job.capacity = job.scores.size
    return run_tasks(direct_task, &direct, 1, job.capacity, workspace_bytes(job))
