# Sort a long input: partition it into buckets, then emit each bucket.
#
# Each piece of the input is partitioned within its own stretch of memory, which keeps the writes in
# one core's cache. Bucket b is stream 2b, its negative rows, and stream 2b + 1, its positive rows,
# gathered from every piece. Pieces and buckets depend on the data alone, never on the threads.

cimport numpy as cnp
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memcpy, memmove, memset

from _fastmetrics.common.arrays cimport empty, zeros
from _fastmetrics.common.bits cimport bit_length
from _fastmetrics.common.cache cimport CACHE_LINE, prefetch
from _fastmetrics.common.columns cimport BLOCK
from _fastmetrics.common.pieces cimport count_pieces, piece_start
from _fastmetrics.common.sums cimport sum_of
from _fastmetrics.sort.emit cimport Workspace, emit, emit_tie, open_workspace, workspace_bytes
from _fastmetrics.sort.job cimport Output, Rows, SortJob, load_payload, rows_at
from _fastmetrics.sort.keys cimport load_keys, load_masked_keys
from _fastmetrics.sort.splitters cimport (
    MAX_BUCKETS, Splitters, choose_splitters, find_buckets, holds_one_key,
)
from _fastmetrics.sort.sweep cimport Sweep, start_sweep
from _fastmetrics.tasks cimport run_tasks

cdef enum:
    BUCKET_ROWS = 4096  # on average, up to MANY_BUCKETS
    MANY_BUCKETS = 1024  # from here, buckets grow in both number and size
    SLICE_ROWS = 256  # of one bucket in one piece, on average
    BUCKETS_PER_TASK = 8

cdef struct Bucket:
    Py_ssize_t start  # the rows in earlier buckets, and so its first place in the table
    Py_ssize_t size  # in rows
    double positive, negative  # the weight of each class
    Output out  # starts from the weight of earlier buckets

cdef struct Partition:
    SortJob* job  # the input and the output
    Splitters splitters  # where the buckets end
    Py_ssize_t pieces  # of the input
    Py_ssize_t streams  # two per bucket
    Rows rows  # all of them, by piece and then by stream
    Py_ssize_t* starts  # in `rows`: [piece][stream], then the end of the last
    double* weights  # the sum per [piece][stream], if rows are weighted
    Bucket* buckets  # from the highest scores down


cdef inline void prefetch_row(const Partition* partition, Py_ssize_t row) noexcept nogil:
    # Spread over the counting loop, these fetches cost nothing.
    cdef const SortJob* job = partition.job
    prefetch(job.scores.data, (row + 2 * BLOCK) * job.scores.stride)
    if job.weights.data:
        prefetch(job.weights.data, row * job.weights.stride)


cdef inline bint in_one_bucket(const uint16_t* streams, Py_ssize_t size) noexcept nogil:
    """True for most blocks of sorted input, where each row would wait for one counter."""
    cdef uint16_t differences = streams[0] ^ streams[size - 1]
    cdef Py_ssize_t i
    if differences < 2:
        for i in range(size):
            differences |= streams[0] ^ streams[i]
    return differences < 2


cdef inline void scatter_one_bucket(
    const int64_t* keys, const uint16_t* streams, Py_ssize_t size, uint32_t* cursors, int64_t* out
) noexcept nogil:
    cdef uint32_t negative = cursors[0], positive = cursors[1], is_positive
    cdef Py_ssize_t i
    for i in range(size):
        is_positive = streams[i] & 1
        out[negative + ((positive - negative) & -is_positive)] = keys[i]
        positive += is_positive
        negative += 1 - is_positive
    cursors[0], cursors[1] = negative, positive


cdef inline bint classify_rows(
    const Partition* partition, Py_ssize_t start, Py_ssize_t stop, uint16_t* streams,
    uint32_t* counts,
) noexcept nogil:
    cdef int64_t[BLOCK] keys
    cdef uint32_t[BLOCK] buckets
    cdef const uint8_t* mask
    cdef uint16_t positives
    cdef Py_ssize_t i, j, size
    while start < stop:
        size, mask = min(BLOCK, stop - start), partition.job.is_positive + start
        if not load_masked_keys(&partition.job.scores, start, size, keys, partition.job.masks):
            return False
        find_buckets(&partition.splitters, keys, size, buckets)
        for i in range(size):
            streams[i] = 2 * buckets[i] + (mask[i] & 1)
        if in_one_bucket(streams, size):
            for i in range(size // 8):
                prefetch_row(partition, start + 8 * i)
            positives = 0
            for i in range(size):
                positives += streams[i] & 1
            counts[streams[0] | 1] += positives
            counts[streams[0] & ~1] += size - positives
        else:
            for i in range(size // 8):
                prefetch_row(partition, start + 8 * i)
                for j in range(8):
                    counts[streams[8 * i + j]] += 1
            for i in range(size & ~7, size):
                counts[streams[i]] += 1
        start += size
        streams += size
    return True


cdef inline void scatter_rows(
    SortJob* job, Py_ssize_t start, const uint16_t* streams, uint32_t* cursors, Rows out
) noexcept nogil:
    cdef int64_t[BLOCK] keys, spare
    cdef const int64_t* payload
    cdef Py_ssize_t i, size, stream, stop = start + out.size
    cdef uint32_t place
    while start < stop:
        size = min(BLOCK, stop - start)
        load_keys(&job.scores, start, size, NULL, keys)
        if out.payload:
            payload = load_payload(job, start, size, spare)
            for i in range(size):
                stream = streams[i]
                place = cursors[stream]
                cursors[stream] = place + 1
                out.keys[place], out.payload[place] = keys[i], payload[i]
                prefetch(out.keys + place, CACHE_LINE)
                prefetch(out.payload + place, CACHE_LINE)
        elif in_one_bucket(streams, size):
            scatter_one_bucket(keys, streams, size, cursors + (streams[0] & ~1), out.keys)
        else:
            for i in range(size):
                stream = streams[i]
                place = cursors[stream]
                cursors[stream] = place + 1
                out.keys[place] = keys[i]
                prefetch(out.keys + place, CACHE_LINE)
        start += size
        streams += size


cdef inline Rows slice_of(
    const Partition* partition, Py_ssize_t piece, Py_ssize_t bucket
) noexcept nogil:
    cdef const Py_ssize_t* starts = partition.starts + piece * partition.streams + 2 * bucket
    return rows_at(partition.rows, starts[0], starts[2], starts[1] - starts[0])


cdef inline void partition_task(void* context, Py_ssize_t piece, void* scratch) noexcept nogil:
    cdef Partition* partition = <Partition*>context
    cdef SortJob* job = partition.job
    cdef Py_ssize_t start = piece_start(job.scores.size, partition.pieces, piece)
    cdef Py_ssize_t stop = piece_start(job.scores.size, partition.pieces, piece + 1)
    cdef Py_ssize_t stream, streams = partition.streams
    cdef Py_ssize_t* starts = partition.starts + piece * streams
    cdef uint32_t* cursors = <uint32_t*>scratch
    cdef uint16_t* stream_of_row = <uint16_t*>(cursors + streams)
    cdef uint32_t place = 0
    memset(cursors, 0, 4 * streams)
    if not classify_rows(partition, start, stop, stream_of_row, cursors):
        job.bad = True
        return
    for stream in range(streams):
        starts[stream] = start + place
        cursors[stream], place = place, place + cursors[stream]
    # One long memset takes these cache lines over from other cores without fetching them, which
    # the scatter would do one slow line at a time.
    memset(partition.rows.keys + start, 0, 8 * (stop - start))
    if job.carries:
        memset(partition.rows.payload + start, 0, 8 * (stop - start))
    scatter_rows(job, start, stream_of_row, cursors, rows_at(partition.rows, start, stop, 0))
    if job.weights.data:
        for stream in range(streams):
            partition.weights[piece * streams + stream] = sum_of(
                <double*>partition.rows.payload + starts[stream],
                start + cursors[stream] - starts[stream],
            )


cdef inline bint needs_rows(const Partition* partition, Py_ssize_t bucket) noexcept nogil:
    if partition.job.order:
        return True
    # No summary depends on the order among negatives.
    if not partition.job.thresholds and not partition.buckets[bucket].positive:
        return False
    return not holds_one_key(&partition.splitters, bucket)


cdef inline void measure_buckets(Partition* partition) noexcept nogil:
    """Give each bucket its size, its weight, the weight above it and its place in the table."""
    cdef SortJob* job = partition.job
    cdef Py_ssize_t piece, index, stream, start = 0
    cdef const Py_ssize_t* starts = partition.starts
    cdef double positives = 0, negatives = 0
    cdef Bucket* bucket
    for piece in range(partition.pieces):
        for index in range(partition.splitters.buckets):
            bucket, stream = partition.buckets + index, piece * partition.streams + 2 * index
            bucket.size += starts[stream + 2] - starts[stream]
            if job.weights.data:
                bucket.negative += partition.weights[stream]
                bucket.positive += partition.weights[stream + 1]
            else:
                bucket.negative += starts[stream + 1] - starts[stream]
                bucket.positive += starts[stream + 2] - starts[stream + 1]
    for index in range(partition.splitters.buckets):
        negatives += partition.buckets[index].negative
        positives += partition.buckets[index].positive
    cdef Sweep sweep = start_sweep(positives, negatives, job.max_fpr, job.with_precision)
    for index in range(partition.splitters.buckets):
        bucket = partition.buckets + index
        bucket.start, bucket.out.sweep = start, sweep
        bucket.out.next_entry = bucket.out.next_row = start
        sweep.fp += bucket.negative
        sweep.tp += bucket.positive
        start += bucket.size
        if needs_rows(partition, index):
            job.capacity = max(job.capacity, bucket.size)


cdef inline void extend_rows(Rows* rows, Rows more) noexcept nogil:
    memcpy(rows.keys + rows.size, more.keys, 8 * more.size)
    if rows.payload:
        memcpy(rows.payload + rows.size, more.payload, 8 * more.size)
    rows.size += more.size


cdef inline void gather_bucket(
    const Partition* partition, Py_ssize_t bucket, Rows* rows
) noexcept nogil:
    cdef Py_ssize_t piece
    cdef Rows part
    rows.size = 0
    for piece in range(partition.pieces):
        part = slice_of(partition, piece, bucket)
        extend_rows(rows, rows_at(part, 0, part.negatives, 0))
    rows.negatives = rows.size
    for piece in range(partition.pieces):
        part = slice_of(partition, piece, bucket)
        extend_rows(rows, rows_at(part, part.negatives, part.size, 0))


cdef inline void buckets_task(void* context, Py_ssize_t task, void* scratch) noexcept nogil:
    cdef Partition* partition = <Partition*>context
    cdef Py_ssize_t index, first = task * BUCKETS_PER_TASK
    cdef Py_ssize_t stop = min(first + BUCKETS_PER_TASK, partition.splitters.buckets)
    cdef Workspace work
    cdef Rows rows = open_workspace(partition.job, &work, scratch)
    cdef Bucket* bucket
    for index in range(first, stop):
        bucket = partition.buckets + index
        if needs_rows(partition, index):
            gather_bucket(partition, index, &rows)
            emit(partition.job, rows, &work, &bucket.out)
        else:
            emit_tie(
                partition.job, partition.splitters.keys[index], bucket.positive, bucket.negative,
                &bucket.out,
            )


cdef inline void join_outputs(const Partition* partition, Output* out) noexcept nogil:
    """Add up the buckets' sums, and close the gaps that ties left in the table."""
    cdef const SortJob* job = partition.job
    cdef const Bucket* bucket
    cdef Py_ssize_t index, count
    out.sweep = partition.buckets[partition.splitters.buckets - 1].out.sweep
    out.sweep.area = out.sweep.precision_sum = 0
    out.next_entry = 0
    for index in range(partition.splitters.buckets):
        bucket = partition.buckets + index
        out.sweep.area += bucket.out.sweep.area
        out.sweep.precision_sum += bucket.out.sweep.precision_sum
        count = bucket.out.next_entry - bucket.start
        if count and bucket.start != out.next_entry:
            memmove(job.thresholds + out.next_entry, job.thresholds + bucket.start, 8 * count)
            memmove(job.positive + out.next_entry, job.positive + bucket.start, 8 * count)
            memmove(job.negative + out.next_entry, job.negative + bucket.start, 8 * count)
        out.next_entry += count


cdef inline int sort_in_buckets(SortJob* job, Output* out) except -1:
    cdef Partition partition
    cdef Py_ssize_t rows = job.scores.size, buckets = rows // BUCKET_ROWS
    if buckets > MANY_BUCKETS:  # more streams slow the partition, and longer buckets the leaves
        buckets = min((MANY_BUCKETS + buckets) // 2, MAX_BUCKETS)
    _splitter_memory = choose_splitters(&partition.splitters, &job.scores, buckets)
    buckets = partition.splitters.buckets
    cdef Py_ssize_t pieces = count_pieces(rows, max(4 * BUCKET_ROWS, SLICE_ROWS * buckets))
    pieces = 1 << (bit_length(pieces) - 1)  # a power of two shares out evenly
    cdef cnp.ndarray per_row = empty(rows * (1 + job.carries), cnp.NPY_INT64)
    cdef cnp.ndarray starts = empty(pieces * 2 * buckets + 1, cnp.NPY_INTP)
    cdef cnp.ndarray weights = empty(pieces * 2 * buckets * job.carries, cnp.NPY_DOUBLE)
    cdef cnp.ndarray per_bucket = zeros(buckets, sizeof(Bucket), cnp.NPY_UINT8)
    partition.job, partition.pieces, partition.streams = job, pieces, 2 * buckets
    partition.rows = Rows(<int64_t*>per_row.data, NULL, rows, 0)
    if job.carries:
        partition.rows.payload = partition.rows.keys + rows
    partition.starts, partition.weights = <Py_ssize_t*>starts.data, <double*>weights.data
    partition.starts[pieces * 2 * buckets] = rows
    partition.buckets = <Bucket*>per_bucket.data

    cdef Py_ssize_t longest_piece = rows - piece_start(rows, pieces, pieces - 1)
    run_tasks(partition_task, &partition, pieces, rows, 8 * buckets + 2 * longest_piece)
    if job.bad:
        return 0
    measure_buckets(&partition)
    cdef Py_ssize_t tasks = (buckets + BUCKETS_PER_TASK - 1) // BUCKETS_PER_TASK
    run_tasks(buckets_task, &partition, tasks, rows, workspace_bytes(job))
    with nogil:
        join_outputs(&partition, out)
    return 0
