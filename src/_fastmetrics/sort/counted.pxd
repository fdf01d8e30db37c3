# Mark and write the points of sorted rows that have no weights.
#
# Their sums are counts, so a byte per row does the work of the table: it holds the row's class, and
# says whether a point follows the row.

from libc.stdint cimport int32_t, int64_t, uint8_t

from _fastmetrics.common.columns cimport BLOCK
from _fastmetrics.sort.points cimport (
    AS_TABLE, ENDS_TIE, IS_POINT, KEEP_ALL, KEEP_ROC_CORNERS, Curve, Stretch, Weights, count_points,
    mark_points,
)
from _fastmetrics.sort.tabulate cimport Table, tabulate
from _fastmetrics.sort.writing cimport prefetch_point, write_keys, write_values

cdef struct Cursor:  # in the rows of a stretch
    Weights above  # the rows so far
    Weights written  # those up to the last point
    Py_ssize_t next_point  # in the result


cdef inline void mark_tie_ends(
    const int64_t* keys, Py_ssize_t size, uint8_t bit, uint8_t* marks
) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size - 1):
        marks[i] |= bit if keys[i] != keys[i + 1] else 0
    marks[size - 1] |= bit


cdef inline bint has_ties(const int64_t* keys, Py_ssize_t size) noexcept nogil:
    cdef int64_t ties = 0
    cdef Py_ssize_t i
    for i in range(size - 1):
        ties |= keys[i] == keys[i + 1]
    return ties != 0


cdef inline void mark_distinct_rows(
    int keep, Stretch* stretch, Py_ssize_t size, uint8_t* marks
) noexcept nogil:
    """`mark_points` where each row is a row of the table."""
    cdef Py_ssize_t i
    if keep == KEEP_ROC_CORNERS:
        for i in range(size - 1):
            marks[i] |= IS_POINT * ((marks[i] ^ marks[i + 1]) & 1)
    else:
        for i in range(size - 1):
            marks[i] |= IS_POINT * ((marks[i] | marks[i + 1]) & 1)
    stretch.first = Weights(marks[0] & 1, 1 - (marks[0] & 1))
    stretch.last = Weights(marks[size - 1], 1 - marks[size - 1])
    stretch.rows, stretch.points = size, count_points(marks, size)
    stretch.first_mark, stretch.last_mark = marks, marks + size - 1


cdef inline void mark_rows(
    const Curve* curve, Stretch* stretch, Table table, Py_ssize_t size, uint8_t* marks
) noexcept nogil:
    """`table` has the rows' keys, and room for the rest. There must be a row."""
    cdef Py_ssize_t i, row
    cdef uint8_t ends_tie
    if curve.keep == KEEP_ALL:
        mark_tie_ends(table.keys, size, IS_POINT, marks)
        stretch.rows = stretch.points = count_points(marks, size)
        return
    if not has_ties(table.keys, size):
        mark_distinct_rows(curve.keep, stretch, size, marks)
        return
    mark_tie_ends(table.keys, size, ENDS_TIE, marks)
    tabulate(&table, size, marks, NULL)
    mark_points(curve, stretch, table, marks)
    row = table.size
    for i in range(size - 1, -1, -1):  # move each mark from its row of the table to its tie's end
        ends_tie = marks[i] // ENDS_TIE
        row -= ends_tie
        stretch.first_mark = marks + i if ends_tie else stretch.first_mark
        marks[i] = (marks[i] & 1) | (marks[row] & (IS_POINT * ends_tie))
    stretch.last_mark = marks + size - 1


cdef inline void write_rows(
    const Curve* curve, Cursor* cursor, const int64_t* keys, const uint8_t* marks, Py_ssize_t size
) noexcept nogil:
    """Write the points that follow up to BLOCK rows."""
    cdef int32_t[BLOCK] rows, positives
    cdef int64_t[BLOCK] kept_keys
    cdef double[BLOCK + 1] tps, fps
    cdef int32_t found = 0
    cdef Py_ssize_t i, count = 0, at = cursor.next_point
    if count_points(marks, size) == size:
        count = size
        for i in range(size):
            found += marks[i] & 1
            positives[i] = found
            if i % 8 == 0:
                prefetch_point(curve, at + i)
        for i in range(size):
            rows[i] = i
    else:
        for i in range(size):  # a row that is no point is overwritten
            found += marks[i] & 1
            positives[count], rows[count] = found, i
            count += marks[i] // IS_POINT
        for i in range(count):
            kept_keys[i] = keys[rows[i]]
        keys = kept_keys
    for i in range(count):
        tps[i + 1], fps[i + 1] = positives[i], rows[i] + 1 - positives[i]
    tps[0] = cursor.written.positive - cursor.above.positive
    fps[0] = cursor.written.negative - cursor.above.negative
    if curve.form == AS_TABLE:
        for i in range(count):
            curve.points.positive[at + i] = tps[i + 1] - tps[i]
            curve.points.negative[at + i] = fps[i + 1] - fps[i]
    else:
        write_values(curve, cursor.above, &tps[1], &fps[1], count, at)
    write_keys(curve, keys, count, at)
    cursor.written = Weights(cursor.above.positive + tps[count], cursor.above.negative + fps[count])
    cursor.above = Weights(cursor.above.positive + found, cursor.above.negative + size - found)
    cursor.next_point += count
