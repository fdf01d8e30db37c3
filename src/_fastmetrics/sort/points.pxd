# Turn a stretch of the threshold table into points of a curve.
#
# Whether a row becomes a point depends on it and on the next row. So each stretch first marks its
# points but the last. Once the stretches are joined, each knows where its points go and the weight
# above them, and can write them in their final form.

from libc.math cimport fabs
from libc.stdint cimport int64_t, uint8_t, uint16_t
from libc.string cimport memcpy

from _fastmetrics.common.cache cimport prefetch
from _fastmetrics.common.columns cimport BLOCK, Column, count_blocks
from _fastmetrics.common.sums cimport sum_of
from _fastmetrics.sort.keys cimport restore_scores
from _fastmetrics.sort.tabulate cimport Table

cdef enum:  # which points to keep, beside the first and the last
    KEEP_ALL = 0
    KEEP_ROC_CORNERS = 1  # drop a point whose step in equals its step out
    KEEP_RECALL_CHANGES = 2  # drop a point with the tp of both its neighbours

cdef enum:  # what to write for each point, one value for each class
    AS_TABLE = 0  # the row's own weights, for KEEP_ALL
    AS_COUNTS = 1  # tp and fp
    AS_ROC = 2  # the true and the false positive rate
    AS_PRECISION = 3  # recall and precision
    AS_DET = 4  # the false negative and the false positive rate

cdef enum:
    IS_POINT = 2  # the bit of a mark; the others are left as they are

cdef struct Weights:  # one for each class
    double positive, negative

cdef struct Curve:
    int keep, form  # from the enums above
    bint weighted  # whether sums may round
    bint in_turn  # whether each stretch continues the running sums of the one before
    Weights slack  # steps that differ by no more than this count as equal
    Weights total  # of the table
    const Column* scores  # to turn keys back into; without, a point has its row's number
    bint narrows  # whether the scores are written as float32
    Table points  # the result; the keys may be NULL

cdef struct Stretch:
    Py_ssize_t first_row  # in the table, or in the marks
    Py_ssize_t rows  # of the table
    Py_ssize_t points  # how many of them are points
    Py_ssize_t first_point  # in the result
    uint8_t* first_mark  # that of its first row
    uint8_t* last_mark  # that of its last row
    Weights first, last  # the steps of its first and last row
    Weights above, own  # the weight in earlier stretches, and in this one


cdef inline bint is_point(
    int keep, Weights slack, double tp_in, double fp_in, double tp_out, double fp_out
) noexcept nogil:
    if keep == KEEP_ROC_CORNERS:
        return (fabs(tp_in - tp_out) > slack.positive) | (fabs(fp_in - fp_out) > slack.negative)
    return tp_in + tp_out > 0


cdef inline Py_ssize_t count_points(const uint8_t* marks, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t i, block, points = 0
    cdef uint16_t in_block  # narrow, so that a vector holds many
    for block in range(count_blocks(size)):
        in_block = 0
        for i in range(block * BLOCK, min((block + 1) * BLOCK, size)):
            in_block += marks[i] & IS_POINT
        points += in_block // IS_POINT
    return points


cdef inline void mark_points(
    const Curve* curve, Stretch* stretch, Table table, uint8_t* marks
) noexcept nogil:
    cdef const double* positive = table.positive
    cdef const double* negative = table.negative
    cdef Py_ssize_t i, last = table.size - 1
    cdef double tp = 0, fp = 0
    cdef Weights slack = curve.slack
    cdef int keep = curve.keep
    stretch.rows = stretch.points = table.size
    if curve.form == AS_TABLE:
        return
    if curve.weighted:  # in the order of `write_points`, so that no sum falls at a joint
        for i in range(table.size):
            tp, fp = tp + positive[i], fp + negative[i]
    else:
        tp, fp = sum_of(positive, table.size), sum_of(negative, table.size)
    stretch.own = Weights(tp, fp)
    if keep == KEEP_ALL or not table.size:
        return
    stretch.first = Weights(positive[0], negative[0])
    stretch.last = Weights(positive[last], negative[last])
    for i in range(last):
        marks[i] = (marks[i] & ~IS_POINT) + IS_POINT * is_point(
            keep, slack, positive[i], negative[i], positive[i + 1], negative[i + 1]
        )
    marks[last] &= ~IS_POINT
    stretch.points = count_points(marks, last)
    stretch.first_mark, stretch.last_mark = marks, marks + last


cdef inline Weights mark_corners_in_turn(
    Stretch* stretch, Table table, uint8_t* marks, Weights above
) noexcept nogil:
    """`mark_points` by the steps of the rounded running sums, which are returned."""
    cdef Weights step = Weights(0, 0), before, sums = above
    cdef Py_ssize_t i, points = 0
    cdef bint is_corner
    for i in range(table.size):
        before = step
        step.positive = (sums.positive + table.positive[i]) - sums.positive
        step.negative = (sums.negative + table.negative[i]) - sums.negative
        sums = Weights(sums.positive + table.positive[i], sums.negative + table.negative[i])
        if not i:
            stretch.first = step
            continue
        is_corner = is_point(
            KEEP_ROC_CORNERS, Weights(0, 0), before.positive, before.negative, step.positive,
            step.negative,
        )
        marks[i - 1] = (marks[i - 1] & ~IS_POINT) + IS_POINT * is_corner
        points += is_corner
    if table.size:
        marks[table.size - 1] &= ~IS_POINT
    stretch.above, stretch.last, stretch.points = above, step, points
    return sums


cdef inline void add_point(Stretch* stretch, uint8_t* mark) noexcept nogil:
    stretch.points += not mark[0] & IS_POINT
    mark[0] |= IS_POINT


cdef inline void mark_joints(
    const Curve* curve, Stretch* stretches, Py_ssize_t count
) noexcept nogil:
    cdef Stretch* previous = NULL
    cdef Stretch* stretch
    cdef Py_ssize_t i
    for i in range(count):
        stretch = stretches + i
        if not stretch.rows:
            continue
        if not previous:
            add_point(stretch, stretch.first_mark)
        elif is_point(
            curve.keep, curve.slack, previous.last.positive, previous.last.negative,
            stretch.first.positive, stretch.first.negative,
        ):
            add_point(previous, previous.last_mark)
        previous = stretch
    if previous:
        add_point(previous, previous.last_mark)


cdef inline Py_ssize_t join_stretches(
    Curve* curve, Stretch* stretches, Py_ssize_t count
) noexcept nogil:
    """Find where each stretch's points go, and return the number of rows that are dropped."""
    cdef Py_ssize_t i, dropped = 0
    if curve.keep != KEEP_ALL:
        mark_joints(curve, stretches, count)
    curve.points.size = 0
    for i in range(count):
        stretches[i].first_point = curve.points.size
        curve.points.size += stretches[i].points
        dropped += stretches[i].rows - stretches[i].points
        if not curve.in_turn:
            stretches[i].above = curve.total
            curve.total.positive += stretches[i].own.positive
            curve.total.negative += stretches[i].own.negative
    return dropped


cdef inline void prefetch_point(const Curve* curve, Py_ssize_t point) noexcept nogil:
    """A loop of running sums has time to spare for this, and the stores after it would wait."""
    prefetch(curve.points.positive, 8 * (point + BLOCK))
    prefetch(curve.points.negative, 8 * (point + BLOCK))
    if curve.points.keys:
        prefetch(curve.points.keys, (4 if curve.narrows else 8) * (point + BLOCK))


cdef inline void write_values(
    const Curve* curve, Weights base, const double* tps, const double* fps, Py_ssize_t size,
    Py_ssize_t at,
) noexcept nogil:
    """Write points whose counts are `base` plus these. A class without weight has rates of 0."""
    cdef double* first = curve.points.positive + at
    cdef double* second = curve.points.negative + at
    cdef double positives = curve.total.positive or 1, negatives = curve.total.negative or 1
    cdef double tp, total = curve.total.positive
    cdef Py_ssize_t i
    if curve.form == AS_COUNTS:
        for i in range(size):
            first[i], second[i] = base.positive + tps[i], base.negative + fps[i]
    elif curve.form == AS_ROC:
        for i in range(size):
            first[i] = (base.positive + tps[i]) / positives
            second[i] = (base.negative + fps[i]) / negatives
    elif curve.form == AS_PRECISION:
        for i in range(size):
            tp = base.positive + tps[i]
            first[i], second[i] = tp / positives, tp / (tp + (base.negative + fps[i]))
    else:
        for i in range(size):
            first[i] = (total - (base.positive + tps[i])) / positives
            second[i] = (base.negative + fps[i]) / negatives


cdef inline void write_keys(
    const Curve* curve, const int64_t* keys, Py_ssize_t size, Py_ssize_t at
) noexcept nogil:
    cdef double[BLOCK] scores
    cdef Py_ssize_t i
    if curve.narrows:
        restore_scores(curve.scores, keys, size, <int64_t*>scores)
        for i in range(size):
            (<float*>curve.points.keys)[at + i] = <float>scores[i]
    elif curve.scores:
        restore_scores(curve.scores, keys, size, curve.points.keys + at)
    elif curve.points.keys:
        memcpy(curve.points.keys + at, keys, 8 * size)


cdef inline void write_points(
    const Curve* curve, const Stretch* stretch, Table table, const uint8_t* marks
) noexcept nogil:
    cdef Weights base = stretch.above
    if curve.in_turn:  # the running sums then start from the weight above
        base = Weights(0, 0)
    cdef double tp = stretch.above.positive - base.positive
    cdef double fp = stretch.above.negative - base.negative
    cdef double[BLOCK] tps, fps
    cdef int64_t[BLOCK] numbers, kept_keys
    cdef const int64_t* keys
    cdef const double* positive
    cdef const double* negative
    cdef Py_ssize_t i, block, start, size, count, at = stretch.first_point
    for block in range(count_blocks(table.size)):
        start = block * BLOCK
        size = count = min(BLOCK, table.size - start)
        positive, negative = table.positive + start, table.negative + start
        if table.keys:
            keys = table.keys + start
        else:
            for i in range(size):
                numbers[i] = stretch.first_row + start + i
            keys = numbers
        if curve.form == AS_TABLE:
            memcpy(curve.points.positive + at, positive, 8 * size)
            memcpy(curve.points.negative + at, negative, 8 * size)
        else:
            if stretch.points == stretch.rows:
                for i in range(size):
                    tp, fp = tp + positive[i], fp + negative[i]
                    tps[i], fps[i] = tp, fp
                    if i % 8 == 0:
                        prefetch_point(curve, at + i)
            else:
                count = 0
                for i in range(size):  # a row that is no point is overwritten
                    tp, fp = tp + positive[i], fp + negative[i]
                    tps[count], fps[count], kept_keys[count] = tp, fp, keys[i]
                    count += (marks[start + i] & IS_POINT) // IS_POINT
                keys = kept_keys
            write_values(curve, base, tps, fps, count, at)
        write_keys(curve, keys, count, at)
        at += count
