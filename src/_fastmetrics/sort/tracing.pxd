# Trace a curve on all threads, from a threshold table or straight from rows in buckets.
#
# The first pass sorts each bucket, puts it back where it lay and marks its points. The result is
# then allocated at its exact size, and the second pass writes it. The whole table never exists.

cimport numpy as cnp
from libc.math cimport INFINITY, fmod, ldexp
from libc.stdint cimport int64_t, uint8_t

from _fastmetrics.common.arrays cimport empty, zeros
from _fastmetrics.common.columns cimport BLOCK, count_blocks
from _fastmetrics.sort.buckets cimport (
    BUCKETS_PER_TASK, Bucket, Partition, count_tasks, gather_bucket, gather_payload, put_back,
)
from _fastmetrics.sort.counted cimport Cursor, mark_rows, write_rows
from _fastmetrics.sort.job cimport Rows, weights_of
from _fastmetrics.sort.keys cimport has_integer_keys
from _fastmetrics.sort.ordering cimport Sorter, claim_sorter, sort_given
from _fastmetrics.sort.points cimport (
    AS_DET, AS_PRECISION, AS_ROC, AS_TABLE, KEEP_ROC_CORNERS, Curve, Stretch, Weights,
    join_stretches, mark_corners_in_turn, mark_points, write_points,
)
from _fastmetrics.sort.tabulate cimport Table, claim_table, tabulate
from _fastmetrics.tasks cimport run_tasks

cdef enum:
    STRETCH_ROWS = 8192  # of a table

cdef struct Trace:
    Curve curve  # the options and the result
    const Partition* partition  # the input with a stretch per bucket, or NULL
    Table table  # the input otherwise, without keys
    Py_ssize_t count  # of stretches
    Stretch* stretches  # what is known of each
    uint8_t* marks  # per row of a stretch; the lowest bit is the class of a bucket's sorted row
    int64_t* order  # a further result, or NULL: row numbers from the highest score down
    Py_ssize_t capacity  # the most rows that one thread must hold

cdef struct Tracer:  # of one thread
    Sorter sorter  # orders a bucket
    Table table  # of that bucket


cdef inline size_t claim_tracer(Tracer* tracer, const Trace* trace, size_t address) noexcept nogil:
    cdef bint carries = trace.partition and trace.partition.job.carries
    claim_sorter(&tracer.sorter, &address, trace.capacity, carries)
    tracer.table = claim_table(&address, tracer.sorter.ordered.keys, trace.capacity)
    return address


cdef inline Table read_stretch(
    const Trace* trace, Tracer* tracer, Py_ssize_t index, bint is_at_hand
) noexcept nogil:
    """A bucket `is_at_hand` if it was the last that this thread sorted."""
    cdef Table table = trace.table
    cdef Py_ssize_t start = index * STRETCH_ROWS
    if not trace.partition:
        return Table(
            NULL, table.positive + start, table.negative + start,
            min(STRETCH_ROWS, table.size - start),
        )
    cdef const Bucket* bucket = trace.partition.buckets + index
    cdef Rows* rows = &tracer.sorter.ordered
    table = tracer.table
    if bucket.is_tie:
        table.keys[0] = trace.partition.splitters.keys[index]
        table.positive[0], table.negative[0] = bucket.positive, bucket.negative
        table.size = bucket.positive + bucket.negative > 0
        return table
    if not is_at_hand:
        gather_bucket(trace.partition, index, rows)
    cdef const double* weights = weights_of(trace.partition.job, rows[0])
    tabulate(&table, rows.size, trace.marks + bucket.start, weights)
    return table


cdef inline bint is_counted(const Trace* trace, Py_ssize_t index) noexcept nogil:
    """Whether a stretch has sorted rows without weights."""
    if not trace.partition or trace.curve.weighted:
        return False
    return trace.partition.buckets[index].size and not trace.partition.buckets[index].is_tie


cdef inline void mark_stretch(const Trace* trace, Tracer* tracer, Py_ssize_t index) noexcept nogil:
    cdef Stretch* stretch = trace.stretches + index
    cdef const Bucket* bucket = trace.partition.buckets + index if trace.partition else NULL
    stretch.first_row = bucket.start if bucket else index * STRETCH_ROWS
    cdef uint8_t* marks = trace.marks + stretch.first_row
    if bucket and not bucket.is_tie:
        gather_bucket(trace.partition, index, &tracer.sorter.given)
        tracer.sorter.is_positive = marks
        sort_given(&tracer.sorter)
        put_back(trace.partition, index, tracer.sorter.ordered)
    if trace.order:
        gather_payload(trace.partition, index, trace.order + stretch.first_row)
    if is_counted(trace, index):
        mark_rows(&trace.curve, stretch, tracer.table, bucket.size, marks)
        stretch.own = Weights(bucket.positive, bucket.negative)
    else:
        mark_points(&trace.curve, stretch, read_stretch(trace, tracer, index, True), marks)


cdef inline void write_stretch(const Trace* trace, Tracer* tracer, Py_ssize_t index) noexcept nogil:
    cdef const Stretch* stretch = trace.stretches + index
    cdef const uint8_t* marks = trace.marks + stretch.first_row
    if not is_counted(trace, index):
        write_points(&trace.curve, stretch, read_stretch(trace, tracer, index, False), marks)
        return
    cdef Cursor cursor
    cdef Rows rows = tracer.sorter.ordered
    cdef Py_ssize_t block, start
    cursor.above = cursor.written = stretch.above
    cursor.next_point = stretch.first_point
    rows.payload = NULL  # row numbers have done their work
    gather_bucket(trace.partition, index, &rows)
    for block in range(count_blocks(rows.size)):
        start = block * BLOCK
        write_rows(
            &trace.curve, &cursor, rows.keys + start, marks + start, min(BLOCK, rows.size - start)
        )


cdef inline void mark_task(void* context, Py_ssize_t task, void* scratch) noexcept nogil:
    cdef Trace* trace = <Trace*>context
    cdef Py_ssize_t index, first = task * BUCKETS_PER_TASK
    cdef Tracer tracer
    claim_tracer(&tracer, trace, <size_t>scratch)
    for index in range(first, min(first + BUCKETS_PER_TASK, trace.count)):
        mark_stretch(trace, &tracer, index)


cdef inline void mark_in_turn_task(void* context, Py_ssize_t _task, void* scratch) noexcept nogil:
    cdef Trace* trace = <Trace*>context
    cdef Weights sums = Weights(0, 0)
    cdef Py_ssize_t index
    cdef Tracer tracer
    claim_tracer(&tracer, trace, <size_t>scratch)
    for index in range(trace.count):
        sums = mark_corners_in_turn(
            trace.stretches + index, read_stretch(trace, &tracer, index, False),
            trace.marks + trace.stretches[index].first_row, sums,
        )
    trace.curve.in_turn, trace.curve.total = True, sums
    trace.curve.slack = Weights(0, 0)


cdef inline void write_task(void* context, Py_ssize_t task, void* scratch) noexcept nogil:
    cdef Trace* trace = <Trace*>context
    cdef Py_ssize_t index, first = task * BUCKETS_PER_TASK
    cdef Tracer tracer
    claim_tracer(&tracer, trace, <size_t>scratch)
    for index in range(first, min(first + BUCKETS_PER_TASK, trace.count)):
        write_stretch(trace, &tracer, index)


cdef inline bint has_exact_sums(const Trace* trace) noexcept nogil:
    """Taken from whole sums in several stretches; a single one is quickly marked again."""
    cdef Weights own
    cdef Py_ssize_t index
    if not trace.curve.weighted:
        return True
    for index in range(trace.count):
        own = trace.stretches[index].own
        if fmod(own.positive, 1) or fmod(own.negative, 1):
            return False
    return trace.count > 2 and max(trace.curve.slack.positive, trace.curve.slack.negative) < 1


cdef inline cnp.ndarray column_of(cnp.ndarray block, void* start, cnp.npy_intp size, int type_num):
    cdef cnp.ndarray column = cnp.PyArray_SimpleNewFromData(1, &size, type_num, start)
    cnp.set_array_base(column, block)
    return column


cdef inline tuple allocate_points(Curve* curve, bint has_keys):
    """Return the columns of the result, with the point that flags nothing already in them."""
    cdef Py_ssize_t lead = curve.form != AS_TABLE, size = lead + curve.points.size
    cdef int key_type = cnp.NPY_INT64
    cdef Py_ssize_t key_lead = 0
    if curve.scores and not has_integer_keys(curve.scores):
        key_lead = curve.form == AS_ROC or curve.form == AS_DET
        curve.narrows = not key_lead and curve.scores.kind == b"f" and curve.scores.itemsize == 4
        key_type = cnp.NPY_FLOAT if curve.narrows else cnp.NPY_DOUBLE
    cdef Py_ssize_t key_room = (size + 1) // 2 if curve.narrows else size * has_keys
    # As one block the result stays in malloc's hands between calls; three would be returned to the
    # system and faulted in again, which takes as long as the sort.
    cdef cnp.ndarray block = empty(2 * size + key_room, cnp.NPY_DOUBLE)
    cdef double* values = <double*>block.data
    curve.points.positive, curve.points.negative = values + lead, values + size + lead
    if lead:
        values[0] = curve.form == AS_DET and curve.total.positive > 0
        values[size] = curve.form == AS_PRECISION
    if key_lead:
        values[2 * size] = INFINITY
    keys = None
    if has_keys:
        curve.points.keys = <int64_t*>values + 2 * size + key_lead
        keys = column_of(block, values + 2 * size, key_lead + curve.points.size, key_type)
    return (
        column_of(block, values, size, cnp.NPY_DOUBLE),
        column_of(block, values + size, size, cnp.NPY_DOUBLE),
        keys,
    )


cdef inline tuple run_trace(Trace* trace, Py_ssize_t rows, Weights total):
    """Return the three columns of the result. `total` need only be near each class's weight."""
    cdef Curve* curve = &trace.curve
    cdef Tracer tracer
    cdef Py_ssize_t tasks = count_tasks(trace.count)
    cdef size_t scratch_bytes = claim_tracer(&tracer, trace, 0)
    cdef cnp.ndarray stretches = zeros(trace.count, sizeof(Stretch), cnp.NPY_UINT8)
    cdef cnp.ndarray marks = empty(rows, cnp.NPY_UINT8)
    trace.stretches, trace.marks = <Stretch*>stretches.data, <uint8_t*>marks.data
    curve.slack = Weights(ldexp(total.positive, -50), ldexp(total.negative, -50))
    run_tasks(mark_task, trace, tasks, rows, scratch_bytes)
    cdef Py_ssize_t dropped = join_stretches(curve, trace.stretches, trace.count)
    # scikit-learn finds corners in running sums, so where steps are equal but for rounding, only
    # the very same additions keep the same points.
    if dropped and curve.keep == KEEP_ROC_CORNERS and not has_exact_sums(trace):
        run_tasks(mark_in_turn_task, trace, 1, rows, scratch_bytes)
        dropped = join_stretches(curve, trace.stretches, trace.count)
    columns = allocate_points(curve, trace.partition != NULL or dropped > 0)
    run_tasks(write_task, trace, tasks, rows, scratch_bytes)
    return columns
