# Partition rows into buckets.
#
# Each piece of the input is partitioned within its own stretch of memory, which keeps the writes in
# one core's cache. Pieces and buckets depend on the data alone, never on the threads.

cimport numpy as cnp
from libc.stdint cimport int64_t, uint8_t, uint16_t, uint32_t
from libc.string cimport memset

from _fastmetrics.common.arrays cimport empty
from _fastmetrics.common.bits cimport bit_length
from _fastmetrics.common.cache cimport CACHE_LINE, prefetch
from _fastmetrics.common.columns cimport BLOCK
from _fastmetrics.common.pieces cimport count_pieces, piece_start
from _fastmetrics.common.scratch cimport claim
from _fastmetrics.common.sums cimport sum_of
from _fastmetrics.sort.buckets cimport Bucket, Partition, measure_buckets
from _fastmetrics.sort.job cimport Rows, SortJob, claim_rows, load_payload, rows_at, swap_rows
from _fastmetrics.sort.keys cimport load_keys, load_masked_keys
from _fastmetrics.sort.splitters cimport MAX_BUCKETS, choose_splitters, find_buckets
from _fastmetrics.tasks cimport run_tasks

cdef enum:
    DIRECT_ROWS = 12288  # up to here, all rows make one bucket
    BUCKET_ROWS = 3072  # on average, up to MANY_BUCKETS, where all rows are sorted
    FEWEST_BUCKETS = 3
    MANY_BUCKETS = 512  # from here, buckets grow in both number and size
    LEAST_PIECE_ROWS = 16384
    SLICE_ROWS = 256  # of one bucket in one piece, on average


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


cdef inline void partition_task(void* context, Py_ssize_t piece, void* scratch) noexcept nogil:
    cdef Partition* partition = <Partition*>context
    cdef SortJob* job = partition.job
    cdef Py_ssize_t start = piece_start(job.scores.size, partition.pieces, piece)
    cdef Py_ssize_t stop = piece_start(job.scores.size, partition.pieces, piece + 1)
    cdef Py_ssize_t stream, streams = 2 * partition.count
    cdef Py_ssize_t* starts = partition.starts + piece * streams
    cdef uint32_t* cursors = <uint32_t*>scratch
    cdef uint16_t* stream_of_row = <uint16_t*>(cursors + streams)
    cdef uint32_t place = 0
    if partition.stream_of_row:
        stream_of_row = partition.stream_of_row + start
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


cdef inline void claim_partition(
    Partition* partition, size_t* address, Py_ssize_t rows
) noexcept nogil:
    cdef Py_ssize_t streams = 2 * partition.count * partition.pieces
    if partition.room_for_keys:
        partition.rows = Rows(partition.room_for_keys, <int64_t*>claim(address, 8 * rows), 0, 0)
    else:
        partition.rows = claim_rows(address, rows, partition.job.carries)
    partition.starts = <Py_ssize_t*>claim(address, sizeof(Py_ssize_t) * (streams + 1))
    partition.weights = <double*>claim(address, 8 * streams * partition.job.carries)
    partition.buckets = <Bucket*>claim(address, sizeof(Bucket) * partition.count)


cdef inline void open_partition(Partition* partition, SortJob* job) noexcept nogil:
    """Start with one piece and one bucket."""
    memset(partition, 0, sizeof(Partition))
    partition.job, partition.pieces, partition.count = job, 1, 1


cdef inline void split_classes(
    Partition* partition, Py_ssize_t start, Py_ssize_t stop
) noexcept nogil:
    """Fill a partition of one piece and one bucket."""
    cdef SortJob* job = partition.job
    cdef Rows rows = rows_at(partition.rows, 0, stop - start, 0)
    cdef Py_ssize_t i, size, is_positive, front = 0, back = rows.size - 1
    cdef int64_t[BLOCK] keys, spare
    cdef uint8_t[BLOCK] classes
    cdef const int64_t* payload = NULL
    cdef const uint8_t* mask
    while start < stop:
        size, mask = min(BLOCK, stop - start), job.is_positive + start
        if not load_masked_keys(&job.scores, start, size, keys, job.masks):
            job.bad = True
        if rows.payload:
            payload = load_payload(job, start, size, spare)
        if partition.stream_of_row:  # from a copy, as the mask may change
            for i in range(size):
                classes[i] = mask[i] & 1
                partition.stream_of_row[start + i] = classes[i]
            mask = classes
        for i in range(size):  # written to both ends, kept at one
            is_positive = mask[i] & 1
            rows.keys[front] = rows.keys[back] = keys[i]
            if rows.payload:
                rows.payload[front] = rows.payload[back] = payload[i]
            front += 1 - is_positive
            back -= is_positive
        start += size
    if partition.stream_of_row:  # the positives came in from the back
        for i in range((rows.size - front) // 2):
            swap_rows(rows, front + i, rows.size - 1 - i)
    partition.starts[0], partition.starts[1], partition.starts[2] = 0, front, rows.size
    if job.weights.data:
        partition.weights[0] = sum_of(<double*>rows.payload, front)
        partition.weights[1] = sum_of(<double*>rows.payload + front, rows.size - front)
    measure_buckets(partition)


cdef inline tuple partition_rows(Partition* partition, Py_ssize_t bucket_rows):
    """Fill an open partition, which points into the returned arrays, unless the job turns bad."""
    cdef SortJob* job = partition.job
    cdef Py_ssize_t pieces, rows = job.scores.size, buckets = rows // bucket_rows
    cdef size_t address = 0
    splitters = None
    if rows > DIRECT_ROWS:
        buckets = max(buckets, FEWEST_BUCKETS)
        if buckets > MANY_BUCKETS:  # more streams slow the partition, and longer buckets the leaves
            buckets = min((MANY_BUCKETS + buckets) // 2, MAX_BUCKETS)
        splitters = choose_splitters(&partition.splitters, &job.scores, &buckets)
        pieces = count_pieces(rows, max(LEAST_PIECE_ROWS, SLICE_ROWS * buckets))
        partition.pieces = 1 << (bit_length(pieces) - 1)  # a power of two shares out evenly
        partition.count = buckets
    claim_partition(partition, &address, rows)
    cdef cnp.ndarray memory = empty(address, cnp.NPY_UINT8)
    address = <size_t>memory.data
    claim_partition(partition, &address, rows)
    if rows <= DIRECT_ROWS:
        split_classes(partition, 0, rows)
        return splitters, memory
    pieces = partition.pieces
    partition.starts[2 * buckets * pieces] = rows
    cdef Py_ssize_t longest_piece = rows - piece_start(rows, pieces, pieces - 1)
    run_tasks(partition_task, partition, pieces, rows, 8 * buckets + 2 * longest_piece)
    if not job.bad:
        measure_buckets(partition)
    return splitters, memory
