# Read the items of a Python sequence where they lie.

cimport numpy as cnp
from cpython.object cimport PyObject

cdef extern from "Python.h":
    PyObject** PySequence_Fast_ITEMS(object sequence)
    Py_ssize_t PySequence_Fast_GET_SIZE(object sequence)


cdef inline PyObject** items_of(object values, Py_ssize_t count) noexcept:
    """The items of a list, tuple or contiguous object array that has `count`, or else NULL.

    They are borrowed: valid until Python code runs or the GIL is released.
    """
    if isinstance(values, (list, tuple)):
        if PySequence_Fast_GET_SIZE(values) == count:
            return PySequence_Fast_ITEMS(values)
    elif (
        cnp.PyArray_Check(values)
        and cnp.PyArray_TYPE(<cnp.ndarray>values) == cnp.NPY_OBJECT
        and cnp.PyArray_ISCARRAY_RO(<cnp.ndarray>values)
        and cnp.PyArray_SIZE(<cnp.ndarray>values) == count
    ):
        return <PyObject**>cnp.PyArray_DATA(<cnp.ndarray>values)
    return NULL
