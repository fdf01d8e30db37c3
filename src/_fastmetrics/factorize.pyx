"""Number the distinct labels of a column by hashing them where they lie."""

cimport cython
cimport numpy as cnp
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.object cimport PyObject
from cpython.unicode cimport PyUnicode_DecodeUTF8, PyUnicode_FromKindAndData

from _fastmetrics.tasks cimport count_pieces, piece_start, run_tasks

import numpy as np

include "hashtable.pxi"
include "items.pxi"
include "memo.pxi"
include "sources.pxi"

cnp.import_array()

cdef enum:
    BLOCK = 64
    SAMPLE_EVERY = 64 * BLOCK
    PIECE_ROWS = 32768
    MEMO_ROWS = 8192  # fewer do not repay clearing the memo

cdef struct Job:
    Table* table
    Memo* memo  # or NULL
    Py_ssize_t (*recall)(Job* job, Py_ssize_t row, Py_ssize_t stop) noexcept nogil
    Source source
    Load load
    int32_t* codes
    Py_ssize_t rows, pieces, done
    bint out_of_memory
    bint[64] has_unknown


# One loop per width, and called by pointer so that it has the registers to itself.
cdef Py_ssize_t recall_8(Job* job, Py_ssize_t row, Py_ssize_t stop) noexcept nogil:
    return recall(job.memo, job.source.rows, 8, job.codes, row, stop)


cdef Py_ssize_t recall_16(Job* job, Py_ssize_t row, Py_ssize_t stop) noexcept nogil:
    return recall(job.memo, job.source.rows, 16, job.codes, row, stop)


cdef Py_ssize_t code_rows(Job* job, Py_ssize_t first, Py_ssize_t stop) noexcept nogil:
    """Code rows, learning new keys. Returns `stop`, or the row that failed."""
    cdef Key[BLOCK] keys
    cdef Table* table = job.table
    cdef Slot* slot
    cdef Py_ssize_t i, count, loaded, width = job.source.width
    cdef int32_t code
    while first < stop:
        if job.memo:
            first = job.recall(job, first, stop)
        count = min(stop - first, BLOCK)
        loaded = job.load(job.source, first, count, keys)
        if table.mask >= CACHED_SLOTS:
            for i in range(loaded):
                __builtin_prefetch(&table.slots[keys[i].hash & table.mask])
        for i in range(loaded):
            slot = find(table, &keys[i])
            code = <int32_t>slot.entry - 1
            if unlikely(code == UNKNOWN):
                code = insert(table, slot, &keys[i])
                if code == UNKNOWN:
                    job.out_of_memory = True
                    return first + i
            job.codes[first + i] = code
        if job.memo and job.memo.count < MEMO_ENTRIES:
            for i in range(first, first + loaded):
                memorize(job.memo, job.source.rows + i * width, width, job.codes[i])
        first += loaded
        if loaded < count:
            break
    return first


cdef void look_up_piece(void* argument, Py_ssize_t piece, void* scratch) noexcept nogil:
    cdef Job* job = <Job*>argument
    cdef Table table = job.table[0]
    cdef Key[BLOCK] keys
    cdef Py_ssize_t i, count, loaded
    cdef Py_ssize_t first = piece_start(job.rows, job.pieces, piece)
    cdef Py_ssize_t stop = piece_start(job.rows, job.pieces, piece + 1)
    cdef int32_t* codes = job.codes
    cdef int32_t code, signs = 0
    while first < stop:
        if job.memo:
            first = job.recall(job, first, stop)
        count = min(stop - first, BLOCK)
        loaded = job.load(job.source, first, count, keys)
        for i in range(loaded):
            code = <int32_t>find(&table, &keys[i]).entry - 1
            codes[first + i] = code
            signs |= code
        for i in range(loaded, count):
            codes[first + i] = signs = UNKNOWN
        first += count
    job.has_unknown[piece] = signs < 0


cdef void code_unknown(void* argument, Py_ssize_t index, void* scratch) noexcept nogil:
    cdef Job* job = <Job*>argument
    cdef Py_ssize_t piece, row, stop, run_stop
    for piece in range(job.pieces):
        row = piece_start(job.rows, job.pieces, piece)
        stop = piece_start(job.rows, job.pieces, piece + 1)
        while job.has_unknown[piece] and row < stop:
            run_stop = row
            while run_stop < stop and job.codes[run_stop] == UNKNOWN:
                run_stop += 1
            job.done = code_rows(job, row, run_stop)
            if job.done < run_stop:
                return
            row = run_stop + 1
    job.done = job.rows


cdef void code_all(void* argument, Py_ssize_t index, void* scratch) noexcept nogil:
    cdef Job* job = <Job*>argument
    job.done = code_rows(job, 0, job.rows)


cdef int code_in_threads(Job* job) except -1:
    # Threads share one table and only read it. It is filled from a sample before they start, and
    # the rows that they do not find are coded afterwards.
    cdef Py_ssize_t block, blocks = job.rows // SAMPLE_EVERY
    cdef size_t known = job.table.count
    job.pieces = count_pieces(job.rows, PIECE_ROWS)
    if job.pieces > 1:
        for block in range(blocks):
            code_rows(job, block * SAMPLE_EVERY, block * SAMPLE_EVERY + BLOCK)
            if job.out_of_memory:
                return 0
        if job.table.count - known < <size_t>(blocks * BLOCK // 2):
            run_tasks(look_up_piece, job, job.pieces, job.rows, 0)
            return run_tasks(code_unknown, job, 1, job.rows, 0)
    return run_tasks(code_all, job, 1, job.rows, 0)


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

    cdef Table table
    cdef Memo* memo

    def __cinit__(self):
        if not resize(&self.table, 512):
            raise MemoryError()

    def __dealloc__(self):
        free_table(&self.table)
        PyMem_RawFree(self.memo)

    cdef int prepare(self, Job* job, Load load, Py_ssize_t width, cnp.ndarray codes) except -1:
        job.table, job.load, job.out_of_memory = &self.table, load, False
        job.rows = cnp.PyArray_SIZE(codes)
        job.codes = <int32_t*>start_of(codes, 4 * job.rows)
        job.source.width, job.memo = width, NULL
        # An offset alone does not tell the string, and a row means another in the next chunk.
        if job.rows >= MEMO_ROWS and width in (8, 16) and load != load_offsets:
            PyMem_RawFree(self.memo)
            job.memo = self.memo = <Memo*>PyMem_RawCalloc(1, sizeof(Memo))
            if not job.memo:
                raise MemoryError()
            job.recall = recall_8 if width == 8 else recall_16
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
        return PyBytes_FromStringAndSize(self.table.text, self.table.text_size)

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
