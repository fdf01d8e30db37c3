"""Look codes up in a small table."""

cimport numpy as cnp
from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t

from _fastmetrics.common.pieces cimport MAX_PIECES, PIECE_ROWS, count_pieces, piece_start
from _fastmetrics.tasks cimport run_tasks

cnp.import_array()

ctypedef fused Code:
    uint8_t
    uint16_t
    uint32_t
    uint64_t

ctypedef fused Value:
    uint8_t
    uint16_t
    uint32_t
    uint64_t

cdef struct Job:
    const void* codes  # the input, per row
    const void* mapping  # the value of each code
    void* out  # the result, per row
    Py_ssize_t rows  # in the input
    Py_ssize_t pieces  # that threads share
    Py_ssize_t code_size, value_size  # bytes per item
    uint64_t limit  # valid codes are below this
    bint[MAX_PIECES] in_range  # whether all of a piece's codes were valid


cdef bint take(
    const Code* codes, const Value* mapping, Value* out, Py_ssize_t count, uint64_t limit
) noexcept nogil:
    cdef Py_ssize_t i
    cdef Code code
    for i in range(count):
        code = codes[i]  # read once: another thread may change it after the check
        if code >= limit:
            return False
        out[i] = mapping[code]
    return True


cdef bint take_piece(Job* job, Value* out, Py_ssize_t first, Py_ssize_t count) noexcept nogil:
    cdef const Value* mapping = <const Value*>job.mapping
    if job.code_size == 1:
        return take(<const uint8_t*>job.codes + first, mapping, out + first, count, job.limit)
    if job.code_size == 2:
        return take(<const uint16_t*>job.codes + first, mapping, out + first, count, job.limit)
    if job.code_size == 4:
        return take(<const uint32_t*>job.codes + first, mapping, out + first, count, job.limit)
    return take(<const uint64_t*>job.codes + first, mapping, out + first, count, job.limit)


cdef void recode_piece(void* argument, Py_ssize_t piece, void* scratch) noexcept nogil:
    cdef Job* job = <Job*>argument
    cdef Py_ssize_t first = piece_start(job.rows, job.pieces, piece)
    cdef Py_ssize_t count = piece_start(job.rows, job.pieces, piece + 1) - first
    if job.value_size == 1:
        job.in_range[piece] = take_piece(job, <uint8_t*>job.out, first, count)
    elif job.value_size == 2:
        job.in_range[piece] = take_piece(job, <uint16_t*>job.out, first, count)
    elif job.value_size == 4:
        job.in_range[piece] = take_piece(job, <uint32_t*>job.out, first, count)
    else:
        job.in_range[piece] = take_piece(job, <uint64_t*>job.out, first, count)


cdef cnp.ndarray plain(array):
    return cnp.PyArray_FROM_OF(array, cnp.NPY_ARRAY_CARRAY_RO | cnp.NPY_ARRAY_NOTSWAPPED)


def recode(codes, mapping):
    """`mapping[codes]` for a mapping of numbers. A code out of range, or negative, is an error."""
    cdef Job job
    cdef cnp.ndarray source = plain(codes), table = plain(mapping), out
    job.code_size, job.value_size = cnp.PyArray_ITEMSIZE(source), cnp.PyArray_ITEMSIZE(table)
    if source.dtype.kind not in "biu" or table.dtype.kind not in "biuf" or job.value_size > 8:
        raise TypeError("Expected integer codes and a mapping of numbers.")
    out = cnp.PyArray_EMPTY(source.ndim, source.shape, cnp.PyArray_TYPE(table), 0)
    job.codes, job.mapping = cnp.PyArray_DATA(source), cnp.PyArray_DATA(table)
    job.out = cnp.PyArray_DATA(out)
    job.rows, job.limit = cnp.PyArray_SIZE(source), cnp.PyArray_SIZE(table)
    if cnp.PyArray_ISSIGNED(source):  # read as unsigned, negative codes are the upper half
        job.limit = min(job.limit, <uint64_t>1 << (8 * job.code_size - 1))
    job.pieces = count_pieces(job.rows, 2 * PIECE_ROWS)
    run_tasks(recode_piece, &job, job.pieces, job.rows, 0)
    for piece in range(job.pieces):
        if not job.in_range[piece]:
            raise IndexError("A code is out of range.")
    return out
