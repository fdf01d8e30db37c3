# Trace a curve on all threads, from a threshold table or straight from rows in buckets.
#
# The first pass sorts each bucket, puts it back where it lay and marks its points. The result is
# then allocated at its exact size, and the second pass writes it. The whole table never exists.
#
# Weighted rows take twice the room. Where they are many, their thresholds are written in a pass of
# their own, and the keys are then freed. Their ties are marked for the steps that have no keys.

cimport numpy as cnp
from libc.math cimport fmod, ldexp
from libc.stdint cimport int64_t, uint8_t

from _fastmetrics.common.arrays cimport empty, zeros
from _fastmetrics.common.columns cimport BLOCK, count_blocks
from _fastmetrics.sort.buckets cimport (
    BUCKETS_PER_TASK, Bucket, Partition, count_tasks, gather_bucket, gather_payload, put_back,
)
from _fastmetrics.sort.counted cimport Cursor, mark_rows, mark_tie_ends, write_rows
from _fastmetrics.sort.job cimport Rows, weights_of
from _fastmetrics.sort.ordering cimport Sorter, claim_sorter, sort_given
from _fastmetrics.sort.points cimport (
    AS_DET, ENDS_TIE, KEEP_ROC_CORNERS, Curve, Stretch, Weights, join_stretches, mark_points,
    mark_steps, place_points, round_steps, skip_ends,
)
from _fastmetrics.sort.tabulate cimport Table, claim_table, tabulate
from _fastmetrics.sort.writing cimport write_coordinates, write_thresholds
from _fastmetrics.tasks cimport end_turn, run_tasks, wait_for_turn

cdef enum:
    STRETCH_ROWS = 8192  # of a table
    # With fewer rows, glibc's malloc would keep two large blocks between calls but not four, and
    # fresh pages cost more than the sort. With so many, it takes fresh pages in any case.
    FREED_KEYS_ROWS = 1 << 21

cdef struct Trace:
    Curve curve  # the options and the result
    const Partition* partition  # the input with a stretch per bucket, or NULL
    Table table  # the input otherwise, without keys
    Py_ssize_t rows  # of the input
    Py_ssize_t count  # of stretches
    Stretch* stretches  # what is known of each
    uint8_t* marks  # per row of a stretch; the lowest bit is the class of a bucket's sorted row
    int64_t* order  # a further result, or NULL: row numbers from the highest score down
    Py_ssize_t capacity  # the most rows that one thread must hold
    Py_ssize_t turn  # the stretch that continues the running sums next, if they are `in_turn`

cdef struct Tracer:  # of one thread
    Sorter sorter  # orders a bucket
    Table table  # of that bucket

ctypedef void (*Step)(const Trace* trace, Tracer* tracer, Py_ssize_t index) noexcept nogil

cdef struct Pass:
    const Trace* trace  # the stretches
    Step step  # what to do with each
    bint writes  # then it passes over those without points


cdef inline size_t claim_tracer(Tracer* tracer, const Trace* trace, size_t address) noexcept nogil:
    cdef bint carries = trace.partition and trace.partition.job.carries
    claim_sorter(&tracer.sorter, &address, trace.capacity, carries)
    tracer.table = claim_table(&address, tracer.sorter.ordered.keys, trace.capacity)
    return address


cdef inline void recall_bucket(
    const Partition* partition, Py_ssize_t index, const uint8_t* marks, Rows rows
) noexcept nogil:
    """Gather a sorted bucket's weights, beside stand-ins for its keys that tie as they do."""
    cdef Py_ssize_t i, ties = 0
    gather_payload(partition, index, rows.payload)
    for i in range(partition.buckets[index].size):
        rows.keys[i] = ties
        ties += marks[i] & ENDS_TIE


cdef inline Table read_stretch(const Trace* trace, Tracer* tracer, Py_ssize_t index) noexcept nogil:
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
    cdef const uint8_t* marks = trace.marks + bucket.start
    if bucket.size:
        recall_bucket(trace.partition, index, marks, rows[0])
    tabulate(&table, bucket.size, marks, weights_of(trace.partition.job, rows[0]))
    return table


cdef inline bint needs_sorting(const Trace* trace, Py_ssize_t index) noexcept nogil:
    if not trace.partition:
        return False
    return trace.partition.buckets[index].size and not trace.partition.buckets[index].is_tie


cdef inline void mark_bucket(const Trace* trace, Tracer* tracer, Py_ssize_t index) noexcept nogil:
    cdef Stretch* stretch = trace.stretches + index
    cdef const Bucket* bucket = trace.partition.buckets + index
    cdef uint8_t* marks = trace.marks + bucket.start
    cdef Table table = tracer.table
    gather_bucket(trace.partition, index, &tracer.sorter.given)
    tracer.sorter.is_positive = marks
    sort_given(&tracer.sorter)
    if trace.curve.weighted:
        mark_tie_ends(table.keys, bucket.size, ENDS_TIE, marks)
        tabulate(&table, bucket.size, marks, weights_of(trace.partition.job, tracer.sorter.ordered))
        mark_points(&trace.curve, stretch, table, marks)
        put_back(trace.partition, index, tracer.sorter.ordered)  # by now with the table's keys
    else:
        put_back(trace.partition, index, tracer.sorter.ordered)
        mark_rows(&trace.curve, stretch, table, bucket.size, marks)
        stretch.own = Weights(bucket.positive, bucket.negative)


cdef inline void mark_stretch(const Trace* trace, Tracer* tracer, Py_ssize_t index) noexcept nogil:
    cdef Stretch* stretch = trace.stretches + index
    stretch.first_row = (
        trace.partition.buckets[index].start if trace.partition else index * STRETCH_ROWS
    )
    cdef uint8_t* marks = trace.marks + stretch.first_row
    if needs_sorting(trace, index):
        mark_bucket(trace, tracer, index)
    else:
        mark_points(&trace.curve, stretch, read_stretch(trace, tracer, index), marks)
    if trace.order:
        gather_payload(trace.partition, index, trace.order + stretch.first_row)


cdef inline void write_stretch_thresholds(
    const Trace* trace, Tracer* tracer, Py_ssize_t index
) noexcept nogil:
    cdef const Stretch* stretch = trace.stretches + index
    cdef Rows rows = Rows(tracer.table.keys, NULL, 0, 0)
    if needs_sorting(trace, index):
        gather_bucket(trace.partition, index, &rows)
    else:
        rows.keys = read_stretch(trace, tracer, index).keys
    write_thresholds(&trace.curve, stretch, rows.keys, trace.marks + stretch.first_row)


cdef inline void write_stretch_coordinates(
    const Trace* trace, Tracer* tracer, Py_ssize_t index
) noexcept nogil:
    cdef const Stretch* stretch = trace.stretches + index
    cdef Table table = read_stretch(trace, tracer, index)
    write_coordinates(&trace.curve, stretch, table, trace.marks + stretch.first_row)


cdef inline void write_stretch(const Trace* trace, Tracer* tracer, Py_ssize_t index) noexcept nogil:
    if trace.curve.weighted or not needs_sorting(trace, index):
        write_stretch_thresholds(trace, tracer, index)
        write_stretch_coordinates(trace, tracer, index)
        return
    cdef const Stretch* stretch = trace.stretches + index
    cdef const uint8_t* marks = trace.marks + stretch.first_row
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


cdef inline void pass_task(void* context, Py_ssize_t task, void* scratch) noexcept nogil:
    cdef const Pass* job = <Pass*>context
    cdef Py_ssize_t index, first = task * BUCKETS_PER_TASK
    cdef Tracer tracer
    claim_tracer(&tracer, job.trace, <size_t>scratch)
    for index in range(first, min(first + BUCKETS_PER_TASK, job.trace.count)):
        if job.trace.stretches[index].points or not job.writes:
            job.step(job.trace, &tracer, index)


cdef inline int run_pass(const Trace* trace, Step step, bint writes) except -1:
    cdef Pass job = Pass(trace, step, writes)
    cdef Tracer tracer
    cdef size_t scratch_bytes = claim_tracer(&tracer, trace, 0)
    return run_tasks(pass_task, &job, count_tasks(trace.count), trace.rows, scratch_bytes)


cdef inline void mark_in_turn_task(void* context, Py_ssize_t index, void* scratch) noexcept nogil:
    cdef Trace* trace = <Trace*>context
    cdef Stretch* stretch = trace.stretches + index
    cdef Tracer tracer
    claim_tracer(&tracer, trace, <size_t>scratch)
    cdef Table steps = tracer.table, table = read_stretch(trace, &tracer, index)
    wait_for_turn(&trace.turn, index)
    stretch.above = trace.curve.total
    trace.curve.total = round_steps(table, stretch.above, steps)
    end_turn(&trace.turn)
    steps.size = table.size
    if steps.size:
        mark_steps(&trace.curve, stretch, steps, trace.marks + stretch.first_row)


cdef inline int mark_in_turn(Trace* trace) except -1:
    """Mark the points again, by the steps of sums that run through the whole table."""
    cdef Tracer tracer
    if not trace.partition:
        trace.capacity = min(trace.rows, STRETCH_ROWS)
    trace.curve.in_turn = True
    trace.curve.total = trace.curve.slack = Weights(0, 0)
    run_tasks(mark_in_turn_task, trace, trace.count, trace.rows, claim_tracer(&tracer, trace, 0))
    join_stretches(&trace.curve, trace.stretches, trace.count)
    return 0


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


cdef inline tuple mark_trace(Trace* trace, Weights total):
    """Find the points. The trace then points into the returned arrays.

    `total` need only be near each class's weight.
    """
    cdef Curve* curve = &trace.curve
    cdef cnp.ndarray stretches = zeros(trace.count, sizeof(Stretch), cnp.NPY_UINT8)
    cdef cnp.ndarray marks = empty(trace.rows, cnp.NPY_UINT8)
    trace.stretches, trace.marks = <Stretch*>stretches.data, <uint8_t*>marks.data
    curve.slack = Weights(ldexp(total.positive, -50), ldexp(total.negative, -50))
    run_pass(trace, mark_stretch, writes=False)
    cdef Py_ssize_t dropped = join_stretches(curve, trace.stretches, trace.count)
    # scikit-learn finds corners in running sums, so where steps are equal but for rounding, only
    # the very same additions keep the same points.
    if dropped and curve.keep == KEEP_ROC_CORNERS and not has_exact_sums(trace):
        mark_in_turn(trace)
    if curve.form == AS_DET and trace.partition:
        skip_ends(trace.stretches, trace.count)
    place_points(curve, trace.stretches, trace.count)
    return stretches, marks
