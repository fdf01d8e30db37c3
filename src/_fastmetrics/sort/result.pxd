# Allocate the columns of a curve, once its points are counted.

cimport numpy as cnp
from libc.math cimport INFINITY
from libc.stdint cimport int64_t

from _fastmetrics.common.arrays cimport empty
from _fastmetrics.sort.keys cimport has_integer_keys
from _fastmetrics.sort.points cimport (
    AS_CONFUSION, AS_DET, AS_PRECISION, AS_ROC, AS_TABLE, Curve, Weights, sums_upward,
)


cdef inline cnp.ndarray column_of(cnp.ndarray block, void* start, cnp.npy_intp size, int type_num):
    cdef cnp.ndarray column = cnp.PyArray_SimpleNewFromData(1, &size, type_num, start)
    cnp.set_array_base(column, block)
    return column


cdef inline int narrow_type(char kind) noexcept:
    if kind == b"f":
        return cnp.NPY_FLOAT
    return cnp.NPY_INT32 if kind == b"i" else cnp.NPY_UINT32


cdef inline cnp.ndarray allocate_thresholds(Curve* curve, Py_ssize_t more_doubles):
    """The column lies at the end of its base, after room for so many other values."""
    cdef int key_type = cnp.NPY_INT64
    cdef Py_ssize_t lead = 0
    if curve.scores and not has_integer_keys(curve.scores):
        lead = curve.form == AS_ROC or curve.form == AS_DET
        curve.narrows = not lead and curve.scores.itemsize == 4
        key_type = narrow_type(curve.scores.kind) if curve.narrows else cnp.NPY_DOUBLE
    cdef Py_ssize_t size = lead + curve.points.size
    cdef Py_ssize_t room = (size + 1) // 2 if curve.narrows else size
    cdef cnp.ndarray block = empty(more_doubles + room, cnp.NPY_DOUBLE)
    cdef double* start = <double*>block.data + more_doubles
    if lead:
        start[0] = INFINITY
    curve.points.keys = <int64_t*>start + lead
    return column_of(block, start, size, key_type)


cdef inline Py_ssize_t count_columns(const Curve* curve) noexcept:
    return 4 if curve.form == AS_CONFUSION else 2


cdef inline Py_ssize_t column_size(const Curve* curve) noexcept:
    """Except in a table, coordinates start with the point that flags nothing."""
    return curve.points.size + (curve.form != AS_TABLE)


cdef inline list allocate_coordinates(Curve* curve, cnp.ndarray block):
    """Return the columns, which lie at the start of `block`, or of a new one if that is None."""
    cdef Py_ssize_t i, size = column_size(curve), lead = size - curve.points.size
    if block is None:
        block = empty(count_columns(curve) * size, cnp.NPY_DOUBLE)
    cdef double* values = <double*>block.data
    cdef Weights total = curve.total_upward if sums_upward(curve) else curve.total
    curve.points.positive, curve.points.negative = values + lead, values + size + lead
    if lead:
        values[0] = curve.form == AS_DET and total.positive > 0
        values[size] = curve.form == AS_PRECISION
    if curve.form == AS_CONFUSION:
        values[2 * size], values[3 * size] = total.positive, total.negative
        curve.unflagged.positive = values + 2 * size + lead
        curve.unflagged.negative = values + 3 * size + lead
    return [
        column_of(block, values + i * size, size, cnp.NPY_DOUBLE)
        for i in range(count_columns(curve))
    ]


cdef inline tuple allocate_points(Curve* curve):
    """Return the coordinates and the thresholds."""
    # As one block the result stays in malloc's hands between calls; three would be returned to the
    # system and faulted in again, which takes as long as the sort.
    thresholds = allocate_thresholds(curve, count_columns(curve) * column_size(curve))
    return (*allocate_coordinates(curve, cnp.get_array_base(thresholds)), thresholds)
