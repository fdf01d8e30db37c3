# Rows in buckets, each of which holds one stretch of the scores.
#
# Bucket b is stream 2b, its negative rows, and stream 2b + 1, its positive rows. It has a slice of
# both in every piece of the input.

from libc.stdint cimport int64_t, uint16_t
from libc.string cimport memcpy, memset

from _fastmetrics.common.cache cimport CACHE_LINE, prefetch
from _fastmetrics.common.columns cimport BLOCK
from _fastmetrics.sort.index cimport Index
from _fastmetrics.sort.job cimport Rows, SortJob, extend_rows, rows_at
from _fastmetrics.sort.splitters cimport holds_one_key

cdef enum:
    BUCKETS_PER_TASK = 4

cdef struct Bucket:
    Py_ssize_t start  # the rows in earlier buckets
    Py_ssize_t size, positives  # the number of rows, and of positive ones
    double positive, negative  # the weight of each class
    double tp, fp  # that in earlier buckets
    bint is_tie  # all rows are known to have the key of its splitter

cdef struct Partition:
    SortJob* job  # the input
    Index splitters  # where the buckets end
    Py_ssize_t pieces  # of the input
    Py_ssize_t count  # of buckets
    Rows rows  # all of them, by piece and then by stream
    Py_ssize_t* starts  # in `rows`: [piece][stream], then the end of the last
    double* weights  # the sum per [piece][stream], if rows are weighted
    Bucket* buckets  # from the highest scores down
    double positive, negative  # the weight of each class
    int64_t* room_for_keys  # where to keep those of weighted rows, or NULL for beside the rest
    uint16_t* stream_of_row  # where to keep each row's stream, or NULL


cdef inline Rows slice_of(
    const Partition* partition, Py_ssize_t piece, Py_ssize_t bucket, bint is_positive
) noexcept nogil:
    cdef Py_ssize_t stream = 2 * (piece * partition.count + bucket) + is_positive
    return rows_at(partition.rows, partition.starts[stream], partition.starts[stream + 1], 0)


cdef inline void prefetch_next(
    const Partition* partition, Py_ssize_t piece, Py_ssize_t bucket, bint is_positive
) noexcept nogil:
    """Fetch the start of the slice in the next piece, which the processor cannot foresee."""
    cdef Py_ssize_t line
    cdef Rows rows
    if piece + 1 < partition.pieces:
        rows = slice_of(partition, piece + 1, bucket, is_positive)
        for line in range(min(rows.size, BLOCK) // 8 + 1):
            prefetch(rows.keys, CACHE_LINE * line)


cdef inline void gather_class(
    const Partition* partition, Py_ssize_t bucket, bint is_positive, Rows* rows
) noexcept nogil:
    """Append a bucket's rows of one class."""
    cdef Py_ssize_t piece
    for piece in range(partition.pieces):
        extend_rows(rows, slice_of(partition, piece, bucket, is_positive))


cdef inline void gather_bucket(
    const Partition* partition, Py_ssize_t bucket, Rows* rows
) noexcept nogil:
    rows.size = 0
    gather_class(partition, bucket, False, rows)
    rows.negatives = rows.size
    gather_class(partition, bucket, True, rows)


cdef inline void put_back(const Partition* partition, Py_ssize_t bucket, Rows rows) noexcept nogil:
    """Overwrite a bucket, so that `gather_bucket` gives these rows."""
    cdef Py_ssize_t is_positive, piece, size, done = 0
    cdef Rows part
    for is_positive in range(2):
        for piece in range(partition.pieces):
            part = slice_of(partition, piece, bucket, is_positive)
            size, part.size = part.size, 0
            extend_rows(&part, rows_at(rows, done, done + size, 0))
            done += size


cdef inline void gather_payload(
    const Partition* partition, Py_ssize_t bucket, int64_t* payload
) noexcept nogil:
    cdef Py_ssize_t is_positive, piece
    cdef Rows part
    for is_positive in range(2):
        for piece in range(partition.pieces):
            part = slice_of(partition, piece, bucket, is_positive)
            memcpy(payload, part.payload, 8 * part.size)
            payload += part.size


cdef inline Py_ssize_t count_tasks(Py_ssize_t buckets) noexcept nogil:
    return (buckets + BUCKETS_PER_TASK - 1) // BUCKETS_PER_TASK


cdef inline void measure_buckets(Partition* partition) noexcept nogil:
    cdef Py_ssize_t _piece, index, start = 0
    cdef const Py_ssize_t* starts = partition.starts
    cdef const double* weights = partition.weights
    cdef bint weighted = partition.job.weights.data != NULL
    cdef Bucket* bucket
    memset(partition.buckets, 0, sizeof(Bucket) * partition.count)
    for _piece in range(partition.pieces):
        for index in range(partition.count):
            bucket = partition.buckets + index
            bucket.size += starts[2] - starts[0]
            bucket.positives += starts[2] - starts[1]
            starts += 2
            if weighted:
                bucket.negative += weights[0]
                bucket.positive += weights[1]
                weights += 2
    partition.positive = partition.negative = 0
    for index in range(partition.count):
        bucket = partition.buckets + index
        if not weighted:
            bucket.positive, bucket.negative = bucket.positives, bucket.size - bucket.positives
        bucket.start, bucket.tp, bucket.fp = start, partition.positive, partition.negative
        bucket.is_tie = holds_one_key(&partition.splitters, index)
        start += bucket.size
        partition.positive += bucket.positive
        partition.negative += bucket.negative
