# Allocate NumPy arrays, and check those that a kernel reads through a plain pointer.

cimport numpy as cnp


cdef inline cnp.ndarray empty(cnp.npy_intp size, int type_num):
    return cnp.PyArray_EMPTY(1, &size, type_num, 0)


cdef inline cnp.ndarray zeros(cnp.npy_intp rows, cnp.npy_intp columns, int type_num):
    cdef cnp.npy_intp[2] shape = [rows, columns]
    return cnp.PyArray_ZEROS(2, shape, type_num, 0)


cdef inline cnp.ndarray first_columns(cnp.ndarray matrix, Py_ssize_t count):
    """Cut off the unused end of each row, with a copy where that frees much memory."""
    if count == matrix.shape[1]:
        return matrix
    return matrix[:, :count] if 4 * count > 3 * matrix.shape[1] else matrix[:, :count].copy()


cdef inline void* buffer_of(cnp.ndarray array, int type_num, Py_ssize_t size) except NULL:
    if not (
        cnp.PyArray_EquivTypenums(cnp.PyArray_TYPE(array), type_num)
        and cnp.PyArray_ISCARRAY_RO(array)
        and cnp.PyArray_SIZE(array) == size
    ):
        raise TypeError("A kernel got an array of the wrong dtype, layout or size.")
    return array.data
