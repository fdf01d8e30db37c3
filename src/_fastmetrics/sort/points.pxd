# Find the rows of the threshold table that become points of a curve.
#
# Whether a row becomes a point depends on it and on the next row. So each stretch first marks its
# points but the last. Once the stretches are joined, each knows where its points go and the weight
# above them, and can write them in their final form.

from libc.math cimport fabs
from libc.stdint cimport uint8_t, uint16_t

from _fastmetrics.common.columns cimport BLOCK, Column, count_blocks
from _fastmetrics.common.sums cimport sum_of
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
    AS_CONFUSION = 5  # tp and fp, and in two further columns fn and tn

cdef enum:
    IS_POINT = 2  # a bit of a mark; the others are left as they are
    ENDS_TIE = 4  # another, which says that the next row has another key

cdef struct Weights:  # one for each class
    double positive, negative

cdef struct Curve:
    int keep, form  # from the enums above
    bint weighted  # whether sums may round
    bint in_turn  # whether each stretch continues the running sums of the one before
    Weights slack  # steps that differ by no more than this count as equal
    Weights total  # of the table
    Weights total_upward  # the same, summed from below
    const Column* scores  # to turn keys back into; without, a point has its row's number
    bint narrows  # whether the scores are written in their own 32 bits
    Table points  # the result; the keys may be NULL
    Table unflagged  # the further columns of AS_CONFUSION

cdef struct Stretch:
    Py_ssize_t first_row  # in the table, or in the marks
    Py_ssize_t rows  # of the table
    Py_ssize_t points  # how many of them are points
    Py_ssize_t first_point  # in the result
    uint8_t* first_mark  # that of its first row
    uint8_t* last_mark  # that of its last row
    Weights first, last  # the steps of its first and last row
    Weights above, own, below  # the weight in earlier stretches, in this one, and in later ones
    Weights own_upward  # `own` summed from below, as fn and tn are


cdef inline Weights plus(Weights a, Weights b) noexcept nogil:
    return Weights(a.positive + b.positive, a.negative + b.negative)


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


cdef inline bint sums_upward(const Curve* curve) noexcept nogil:
    """Subtracting tp from the total would lose small weights, which make up the last fn."""
    return curve.weighted and (curve.form == AS_DET or curve.form == AS_CONFUSION)


cdef inline void weigh_stretch(const Curve* curve, Stretch* stretch, Table table) noexcept nogil:
    """Weights are added in the order in which they are written, so that no sum turns at a joint."""
    cdef const double* positive = table.positive
    cdef const double* negative = table.negative
    cdef Py_ssize_t i, last = table.size - 1
    cdef double tp = 0, fp = 0, fn = 0, tn = 0
    if sums_upward(curve):
        for i in range(table.size):
            tp, fp = tp + positive[i], fp + negative[i]
            fn, tn = fn + positive[last - i], tn + negative[last - i]
    elif curve.weighted:
        for i in range(table.size):
            tp, fp = tp + positive[i], fp + negative[i]
    else:
        tp, fp = sum_of(positive, table.size), sum_of(negative, table.size)
    stretch.own, stretch.own_upward = Weights(tp, fp), Weights(fn, tn)


cdef inline void mark_steps(
    const Curve* curve, Stretch* stretch, Table table, uint8_t* marks
) noexcept nogil:
    """Mark the rows that `keep` takes, except the last. There must be a row."""
    cdef const double* positive = table.positive
    cdef const double* negative = table.negative
    cdef Py_ssize_t i, last = table.size - 1
    cdef Weights slack = curve.slack
    cdef int keep = curve.keep
    stretch.first = Weights(positive[0], negative[0])
    stretch.last = Weights(positive[last], negative[last])
    for i in range(last):
        marks[i] = (marks[i] & ~IS_POINT) + IS_POINT * is_point(
            keep, slack, positive[i], negative[i], positive[i + 1], negative[i + 1]
        )
    marks[last] &= ~IS_POINT
    stretch.points = count_points(marks, last)
    stretch.first_mark, stretch.last_mark = marks, marks + last


cdef inline void mark_points(
    const Curve* curve, Stretch* stretch, Table table, uint8_t* marks
) noexcept nogil:
    stretch.rows = stretch.points = table.size
    if curve.form != AS_TABLE:
        weigh_stretch(curve, stretch, table)
    if curve.keep != KEEP_ALL and table.size:
        mark_steps(curve, stretch, table, marks)


cdef inline Weights round_steps(Table table, Weights above, Table steps) noexcept nogil:
    """Continue the running sums, and write by how much each row changes them."""
    cdef Weights before, sums = above
    cdef Py_ssize_t i
    for i in range(table.size):
        before, sums = sums, plus(sums, Weights(table.positive[i], table.negative[i]))
        steps.positive[i] = sums.positive - before.positive
        steps.negative[i] = sums.negative - before.negative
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
            if curve.form != AS_DET:  # whose first point is the one that flags nothing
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
    """Find the weight around each stretch, and return the number of rows that are dropped."""
    cdef Py_ssize_t i, dropped = 0
    if curve.keep != KEEP_ALL:
        mark_joints(curve, stretches, count)
    for i in range(count):
        dropped += stretches[i].rows - stretches[i].points
        if not curve.in_turn:
            stretches[i].above = curve.total
            curve.total = plus(curve.total, stretches[i].own)
    curve.total_upward = Weights(0, 0)
    for i in range(count - 1, -1, -1):
        stretches[i].below = curve.total_upward
        curve.total_upward = plus(curve.total_upward, stretches[i].own_upward)
    return dropped


cdef inline void skip_ends(Stretch* stretches, Py_ssize_t count) noexcept nogil:
    """Leave out stretches that lie wholly outside a DET curve, apart from the last.

    That curve runs from the last point without a false alarm to the first that misses nothing.
    """
    cdef Stretch* later = NULL
    cdef Stretch* stretch
    cdef Py_ssize_t i
    cdef bint misses_nothing = True
    for i in range(count - 1, -1, -1):
        stretch = stretches + i
        if not stretch.rows:
            continue
        misses_nothing &= not stretch.own.positive
        if later and (misses_nothing or not later.above.negative + later.own.negative):
            stretch.points = 0
        later = stretch


cdef inline void place_points(Curve* curve, Stretch* stretches, Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        stretches[i].first_point = curve.points.size
        curve.points.size += stretches[i].points
