# Write the marked points of one stretch in their final form.

from libc.stdint cimport int64_t, uint8_t, uint32_t
from libc.string cimport memcpy

from _fastmetrics.common.cache cimport prefetch
from _fastmetrics.common.columns cimport BLOCK, count_blocks
from _fastmetrics.sort.keys cimport restore_scores
from _fastmetrics.sort.points cimport (
    AS_CONFUSION, AS_COUNTS, AS_DET, AS_PRECISION, AS_ROC, AS_TABLE, IS_POINT, Curve, Stretch,
    Weights, plus, sums_upward,
)
from _fastmetrics.sort.tabulate cimport Table


cdef inline void prefetch_point(const Curve* curve, Py_ssize_t point) noexcept nogil:
    """A loop of running sums has time to spare for this, and the stores after it would wait."""
    prefetch(curve.points.positive, 8 * (point + BLOCK))
    prefetch(curve.points.negative, 8 * (point + BLOCK))
    if curve.points.keys:
        prefetch(curve.points.keys, (4 if curve.narrows else 8) * (point + BLOCK))


cdef inline void subtract(
    double total, const double* counts, Py_ssize_t size, double* out
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        out[i] = total - counts[i]


cdef inline void write_values(
    const Curve* curve, Weights base, const double* tps, const double* fps, Py_ssize_t size,
    Py_ssize_t at,
) noexcept nogil:
    """Write points whose counts are `base` plus these. A class without weight has rates of 0.

    Where the curve `sums_upward`, what comes from fn and tn is left to `write_upward`.
    """
    cdef double* first = curve.points.positive + at
    cdef double* second = curve.points.negative + at
    cdef double positives = curve.total.positive or 1, negatives = curve.total.negative or 1
    cdef double tp, total = curve.total.positive
    cdef Py_ssize_t i
    if curve.form == AS_COUNTS or curve.form == AS_CONFUSION:
        for i in range(size):
            first[i], second[i] = base.positive + tps[i], base.negative + fps[i]
        if curve.form == AS_CONFUSION and not sums_upward(curve):
            subtract(total, first, size, curve.unflagged.positive + at)
            subtract(curve.total.negative, second, size, curve.unflagged.negative + at)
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
            second[i] = (base.negative + fps[i]) / negatives
        if not sums_upward(curve):
            for i in range(size):
                first[i] = (total - (base.positive + tps[i])) / positives


cdef inline void write_keys(
    const Curve* curve, const int64_t* keys, Py_ssize_t size, Py_ssize_t at
) noexcept nogil:
    cdef double[BLOCK] scores
    cdef Py_ssize_t i
    if curve.narrows:
        restore_scores(curve.scores, keys, size, <int64_t*>scores)
        if curve.scores.kind == b"f":
            for i in range(size):
                (<float*>curve.points.keys)[at + i] = <float>scores[i]
        else:
            for i in range(size):
                (<uint32_t*>curve.points.keys)[at + i] = <uint32_t><int64_t>scores[i]
    elif curve.scores:
        restore_scores(curve.scores, keys, size, curve.points.keys + at)
    else:
        memcpy(curve.points.keys + at, keys, 8 * size)


cdef inline void write_thresholds(
    const Curve* curve, const Stretch* stretch, const int64_t* keys, const uint8_t* marks
) noexcept nogil:
    """Without `keys`, write the numbers of the points' rows."""
    cdef int64_t[BLOCK] numbers, kept
    cdef const int64_t* given
    cdef Py_ssize_t i, block, start, size, count, at = stretch.first_point
    for block in range(count_blocks(stretch.rows)):
        start = block * BLOCK
        size = count = min(BLOCK, stretch.rows - start)
        if keys:
            given = keys + start
        else:
            for i in range(size):
                numbers[i] = stretch.first_row + start + i
            given = numbers
        if stretch.points < stretch.rows:
            count = 0
            for i in range(size):  # a row that is no point is overwritten
                kept[count] = given[i]
                count += (marks[start + i] & IS_POINT) // IS_POINT
            given = kept
        write_keys(curve, given, count, at)
        at += count


cdef inline void write_upward(
    const Curve* curve, const Stretch* stretch, Table table, const uint8_t* marks
) noexcept nogil:
    """Write fn and tn, or for AS_DET the false negative rate."""
    cdef bint is_det = curve.form == AS_DET, keeps_all = stretch.points == stretch.rows
    cdef double* fns = (curve.points if is_det else curve.unflagged).positive + stretch.first_point
    cdef double* tns = NULL if is_det else curve.unflagged.negative + stretch.first_point
    cdef Weights sums = Weights(0, 0), below = stretch.below
    cdef Py_ssize_t row = table.size - 1, point = stretch.points - 1
    while point >= 0:  # a row that is no point is overwritten
        fns[point] = below.positive + sums.positive
        if tns:
            tns[point] = below.negative + sums.negative
        sums = plus(sums, Weights(table.positive[row], table.negative[row]))
        point -= 1 if keeps_all else (marks[row] & IS_POINT) // IS_POINT
        row -= 1
    cdef double positives = curve.total_upward.positive or 1
    if is_det:
        for point in range(stretch.points):
            fns[point] /= positives


cdef inline void write_coordinates(
    const Curve* curve, const Stretch* stretch, Table table, const uint8_t* marks
) noexcept nogil:
    cdef Weights base = stretch.above
    if curve.in_turn:  # the running sums then start from the weight above
        base = Weights(0, 0)
    cdef double tp = stretch.above.positive - base.positive
    cdef double fp = stretch.above.negative - base.negative
    cdef double[BLOCK] tps, fps
    cdef const double* positive
    cdef const double* negative
    cdef Py_ssize_t i, block, start, size, count, at = stretch.first_point
    for block in range(count_blocks(table.size)):
        start = block * BLOCK
        size = count = min(BLOCK, table.size - start)
        positive, negative = table.positive + start, table.negative + start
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
                    tps[count], fps[count] = tp, fp
                    count += (marks[start + i] & IS_POINT) // IS_POINT
            write_values(curve, base, tps, fps, count, at)
        at += count
    if sums_upward(curve):
        write_upward(curve, stretch, table, marks)
