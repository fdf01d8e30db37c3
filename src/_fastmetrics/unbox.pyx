"""Copy Python numbers into an array, several times faster than `np.asarray` and never rounding."""

cimport numpy as cnp
from cpython.object cimport PyObject, PyTypeObject
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from _fastmetrics.common.items cimport items_of

import numpy as np

cdef extern from "Python.h":
    """
    #if PY_VERSION_HEX >= 0x030C0000
    #define is_one_digit(item) PyUnstable_Long_IsCompact((PyLongObject*)(item))
    #define one_digit(item) PyUnstable_Long_CompactValue((PyLongObject*)(item))
    #else
    #define is_one_digit(item) ((size_t)(Py_SIZE(item) + 1) < 3)
    #define one_digit(item) (Py_SIZE(item) * (Py_ssize_t)((PyLongObject*)(item))->ob_digit[0])
    #endif
    """
    bint is_one_digit(PyObject* item)
    Py_ssize_t one_digit(PyObject* item)
    PyObject* Py_True
    PyTypeObject* Py_TYPE(PyObject* item)
    bint PyBool_Check(PyObject* item)
    bint PyLong_Check(PyObject* item)
    bint PyFloat_Check(PyObject* item)
    double PyFloat_AS_DOUBLE(PyObject* item)
    long long PyLong_AsLongLongAndOverflow(PyObject* item, int* overflow)

cdef extern from "numpy/arrayscalars.h":
    ctypedef struct PyByteScalarObject:
        signed char obval

cnp.import_array()

cdef int64_t EXACT_IN_FLOAT = 1LL << 53
cdef tuple WIDENING = (np.dtype(bool), np.dtype(np.int64), np.dtype(np.float64))


cdef inline bint read_integer(PyObject* item, int64_t* out) noexcept:
    cdef int overflow = 0
    if not PyLong_Check(item):
        return False
    out[0] = (
        one_digit(item) if is_one_digit(item) else PyLong_AsLongLongAndOverflow(item, &overflow)
    )
    return not overflow


cdef inline void copy_scalar(PyObject* item, char* out, Py_ssize_t width) noexcept:
    # NumPy scalars of up to 8 bytes all keep their value right after the object's header.
    cdef void* value = &(<PyByteScalarObject*>item).obval
    if width == 8:  # a constant size makes one instruction
        memcpy(out, value, 8)
    else:
        memcpy(out, value, width)


cdef bint copy_row(
    PyObject** items, Py_ssize_t count, cnp.ndarray out, Py_ssize_t first, PyTypeObject* scalar_type
) noexcept:
    cdef Py_ssize_t i, width = cnp.PyArray_ITEMSIZE(out)
    cdef char* row = cnp.PyArray_BYTES(out) + first * width
    cdef int64_t integer = 0
    if not items:
        return False
    if scalar_type:
        for i in range(count):
            if not items[i] or Py_TYPE(items[i]) != scalar_type:
                return False
            copy_scalar(items[i], row + i * width, width)
    elif cnp.PyArray_ISBOOL(out):
        for i in range(count):
            if not items[i] or not PyBool_Check(items[i]):
                return False
            row[i] = items[i] == Py_True
    elif cnp.PyArray_ISINTEGER(out):
        for i in range(count):
            if not items[i] or not read_integer(items[i], <int64_t*>row + i):
                return False
    else:
        for i in range(count):
            if not items[i]:
                return False
            if read_integer(items[i], &integer) and -EXACT_IN_FLOAT <= integer <= EXACT_IN_FLOAT:
                (<double*>row)[i] = integer
            elif PyFloat_Check(items[i]):
                (<double*>row)[i] = PyFloat_AS_DOUBLE(items[i])
            else:
                return False
    return True


cdef bint copy_all(object values, cnp.ndarray out, PyTypeObject* scalar_type) noexcept:
    cdef Py_ssize_t row, width, rows = cnp.PyArray_DIM(out, 0)
    cdef PyObject** items = items_of(values, rows)
    if cnp.PyArray_NDIM(out) == 1 or not items:
        return copy_row(items, rows, out, 0, scalar_type)
    width = cnp.PyArray_DIM(out, 1)
    for row in range(rows):
        if not items[row] or not isinstance(<object>items[row], (list, tuple)):
            return False
        if not copy_row(items_of(<object>items[row], width), width, out, row * width, scalar_type):
            return False
    return True


def unbox(values):
    """Convert a list, tuple or contiguous 1-D object array of numbers, or of equal lists of them.

    Returns None unless bool, int64, float64 or the items' one NumPy type holds them all exactly.
    """
    shape = (len(values),)
    first = values[0] if len(values) else None
    if isinstance(first, (list, tuple)) and len(first):
        shape, first = (len(values), len(first)), first[0]
    if isinstance(first, np.generic) and first.dtype.kind in "biuf" and first.itemsize <= 8:
        out = np.empty(shape, first.dtype)
        return out if copy_all(values, out, Py_TYPE(<PyObject*>first)) else None
    if isinstance(first, (int, float)):
        for dtype in WIDENING[2 if isinstance(first, float) else 0 if type(first) is bool else 1:]:
            out = np.empty(shape, dtype)
            if copy_all(values, out, NULL):
                return out
    return None
