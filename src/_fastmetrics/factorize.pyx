"""Number the distinct labels of a column by hashing them where they lie."""

cimport cython
cimport numpy as cnp
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.mem cimport PyMem_RawCalloc, PyMem_RawFree
from cpython.object cimport PyObject
from cpython.unicode cimport PyUnicode_DecodeUTF8, PyUnicode_FromKindAndData
from libc.stdint cimport int32_t
from libc.string cimport memcpy

from _fastmetrics.common.items cimport items_of
from _fastmetrics.strings.coding cimport (
    MEMO_ROWS, Job, code_all, code_in_threads, recall_16, recall_8, recall_objects,
)
from _fastmetrics.strings.hashing cimport prepare_hashing
from _fastmetrics.strings.hashtable cimport Entry, Table, free_table, resize
from _fastmetrics.strings.memo cimport Memo
from _fastmetrics.strings.sources cimport (
    UTF8, Load, load_fixed, load_objects, load_offsets, load_packed, load_views,
)

import numpy as np

cnp.import_array()
prepare_hashing()


cdef const char* start_of(cnp.ndarray array, Py_ssize_t least_bytes) except? NULL:
    if not cnp.PyArray_IS_C_CONTIGUOUS(array) or cnp.PyArray_NBYTES(array) < least_bytes:
        raise ValueError("Expected a contiguous array that covers every row.")
    return cnp.PyArray_BYTES(array)


@cython.final
cdef class Coder:
    """Gives each distinct key the next free code.

    Each `add_` method fills the int32 array `codes` and returns how many rows came before the
    first unreadable one. One Coder serves one thread and one kind of source.
    """

    cdef Table table  # the keys of all calls so far
    cdef Memo* memo  # owns the last job's memo, or NULL

    def __cinit__(self):
        if not resize(&self.table, 512):
            raise MemoryError()

    def __dealloc__(self):
        free_table(&self.table)
        PyMem_RawFree(self.memo)

    cdef int prepare(self, Job* job, Load load, Py_ssize_t width, cnp.ndarray codes) except -1:
        cdef bint is_objects = load == load_objects
        job.table, job.load, job.out_of_memory = &self.table, load, False
        job.rows = job.source.count = cnp.PyArray_SIZE(codes)
        job.codes = <int32_t*>start_of(codes, 4 * job.rows)
        job.source.width, job.memo = width, NULL
        # An offset alone does not tell the string, and a row means another in the next chunk.
        if job.rows >= MEMO_ROWS and width in (8, 16) and load != load_offsets:
            PyMem_RawFree(self.memo)
            job.memo = self.memo = <Memo*>PyMem_RawCalloc(1 + is_objects, sizeof(Memo))
            if not job.memo:
                raise MemoryError()
            job.recall = recall_objects if is_objects else recall_8 if width == 8 else recall_16
        return 0

    def add_fixed(self, cnp.ndarray values not None, cnp.ndarray codes not None):
        """Code the raw bytes of each item."""
        cdef Job job
        self.prepare(&job, load_fixed, cnp.PyArray_ITEMSIZE(values), codes)
        job.source.rows = start_of(values, job.rows * job.source.width)
        code_in_threads(&job)
        return outcome(&job)

    def add_offsets(
        self, cnp.ndarray offsets not None, cnp.ndarray text not None, cnp.ndarray codes not None
    ):
        """Code Arrow strings with 32-bit or 64-bit offsets."""
        cdef Job job
        self.prepare(&job, load_offsets, 8 if cnp.PyArray_ITEMSIZE(offsets) == 8 else 4, codes)
        job.source.rows = start_of(offsets, (job.rows + 1) * job.source.width)
        job.source.text, job.source.text_size = start_of(text, 0), cnp.PyArray_NBYTES(text)
        code_in_threads(&job)
        return outcome(&job)

    def add_views(self, cnp.ndarray views not None, tuple texts, cnp.ndarray codes not None):
        """Code Arrow string views."""
        cdef Job job
        cdef cnp.ndarray buffers = np.array(
            [(<size_t>start_of(part, 0), part.nbytes) for part in (views, *texts)], np.uintp
        )
        self.prepare(&job, load_views, 16, codes)
        job.source.rows = start_of(views, 16 * job.rows)
        job.source.buffers = <const size_t*>start_of(buffers, 0)
        job.source.buffer_count = len(buffers)
        code_in_threads(&job)
        return outcome(&job)

    def add_packed(self, cnp.ndarray values not None, cnp.ndarray codes not None):
        """Code a StringDType array. A missing value is unreadable."""
        cdef Job job
        cdef object dtype = values.dtype
        if dtype.kind != "T":
            raise TypeError("Expected a StringDType array.")
        self.prepare(&job, load_packed, cnp.PyArray_ITEMSIZE(values), codes)
        job.source.rows = start_of(values, job.rows * job.source.width)
        job.source.nullable = hasattr(dtype, "na_object")
        job.source.allocator = cnp.NpyString_acquire_allocator(
            <cnp.PyArray_StringDTypeObject*><PyObject*>dtype
        )
        code_all(&job, 0, NULL)
        cnp.NpyString_release_allocator(job.source.allocator)
        return outcome(&job)

    def add_objects(self, values, cnp.ndarray codes not None):
        """Code a list, tuple or object array. Whatever is not a str is unreadable."""
        cdef Job job
        self.prepare(&job, load_objects, sizeof(PyObject*), codes)
        job.source.rows = <const char*>items_of(values, job.rows)
        if not job.source.rows:
            return 0
        code_all(&job, 0, NULL)  # holding the GIL keeps the strings alive
        return outcome(&job)

    def joined(self):
        """The bytes of all keys, in the order of their codes."""
        cdef size_t code, at = 0
        cdef const Entry* entry
        cdef bytes out = PyBytes_FromStringAndSize(NULL, self.table.text_size)
        for code in range(self.table.count):
            entry = &self.table.entries[code]
            memcpy(<char*>out + at, self.table.text + entry.start, entry.tag // 8)
            at += entry.tag // 8
        return out

    def texts(self):
        """The keys as strings, in the order of their codes."""
        return [self.text(&self.table.entries[code]) for code in range(self.table.count)]

    cdef text(self, const Entry* entry):
        cdef Py_ssize_t size = entry.tag // 8, width = entry.tag % 8
        cdef const char* start = self.table.text + entry.start
        cdef bytes aligned
        if width == UTF8:
            return PyUnicode_DecodeUTF8(start, size, NULL)
        aligned = start[:size]
        return PyUnicode_FromKindAndData(width, <char*>aligned, size // width)


cdef Py_ssize_t outcome(const Job* job) except -1:
    if job.out_of_memory:
        raise MemoryError()
    return job.done
