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

cdef extern from "Python.h" nogil:
    bint PyUnicode_Check(PyObject* item)
    bint PyUnicode_IS_COMPACT(PyObject* text)
    int PyUnicode_KIND(PyObject* text)
    void* PyUnicode_DATA(PyObject* text)
    Py_ssize_t PyUnicode_GET_LENGTH(PyObject* text)

cnp.import_array()

cdef enum:
    BLOCK = 64
    SAMPLE_EVERY = 64 * BLOCK
    PIECE_ROWS = 32768
    UTF8 = 0  # in place of the bytes per character

cdef struct Source:
    const char* rows
    Py_ssize_t width
    const char* text  # what offsets point into
    size_t text_size
    const size_t* buffers  # what views point into: pairs of address and size
    size_t buffer_count
    cnp.npy_string_allocator* allocator
    bint nullable

# Makes the keys of `count` rows from `first`. Returns how many came before an unreadable row.
ctypedef Py_ssize_t (*Load)(Source s, Py_ssize_t first, Py_ssize_t count, Key* keys) noexcept nogil

cdef struct Job:
    Table* table
    Source source
    Load load
    int32_t* codes
    Py_ssize_t rows, pieces, done
    bint out_of_memory
    bint[64] has_unknown


cdef Py_ssize_t load_fixed(Source s, Py_ssize_t first, Py_ssize_t count, Key* keys) noexcept nogil:
    cdef Py_ssize_t i, at
    for i in range(count):
        at = (first + i) * s.width
        make_key(&keys[i], s.rows + at, s.width, 1, at)
    return count


cdef Py_ssize_t load_offsets(
    Source s, Py_ssize_t first, Py_ssize_t count, Key* keys
) noexcept nogil:
    cdef Py_ssize_t i
    cdef uint64_t stop, start = offset_at(s.rows, first, s.width)
    for i in range(count):
        stop = offset_at(s.rows, first + i + 1, s.width)
        if unlikely(start > stop or stop > s.text_size):
            return i
        make_key(&keys[i], s.text + start, stop - start, UTF8, start)
        start = stop
    return count


cdef inline uint64_t offset_at(const char* rows, Py_ssize_t row, Py_ssize_t width) noexcept nogil:
    return word(rows + 8 * row) if width == 8 else half_word(rows + 4 * row)


cdef inline uint64_t half_word(const char* address) noexcept nogil:
    cdef uint32_t value
    memcpy(&value, address, 4)
    return value


cdef Py_ssize_t load_views(Source s, Py_ssize_t first, Py_ssize_t count, Key* keys) noexcept nogil:
    cdef Py_ssize_t i
    cdef size_t size, buffer, offset, elsewhere
    cdef const char* view
    for i in range(count):
        view = s.rows + 16 * (first + i)
        size = half_word(view)
        # Up to 12 bytes lie in the view, so the views serve as buffer 0. Masks choose between the
        # two cases, because short and long labels alternate at random.
        elsewhere = -<size_t>(size > 12)
        buffer = (half_word(view + 8) + 1) & elsewhere
        offset = half_word(view + 12) & elsewhere | (16 * (first + i) + 4) & ~elsewhere
        if unlikely(buffer >= s.buffer_count or offset + size > s.buffers[2 * buffer + 1]):
            return i
        make_key(&keys[i], <const char*>s.buffers[2 * buffer] + offset, size, UTF8, offset)
    return count


cdef Py_ssize_t load_packed(Source s, Py_ssize_t first, Py_ssize_t count, Key* keys) noexcept nogil:
    cdef Py_ssize_t i
    cdef cnp.npy_static_string text
    cdef const char* packed
    cdef size_t before
    cdef int status
    for i in range(count):
        packed = s.rows + (first + i) * s.width
        status = load_string(s.allocator, <const cnp.npy_packed_static_string*>packed, &text)
        if status < 0 or status and s.nullable:
            return i
        if not text.size:
            text.buf = packed
        # Short strings lie in the array itself, where the earlier rows are readable.
        before = text.buf - s.rows if <size_t>text.buf - <size_t>packed < <size_t>s.width else 0
        make_key(&keys[i], text.buf, text.size, UTF8, before)
    return count


cdef extern from * nogil:
    int load_string "NpyString_load" (
        cnp.npy_string_allocator*, const cnp.npy_packed_static_string*, cnp.npy_static_string*
    )


cdef Py_ssize_t load_objects(
    Source s, Py_ssize_t first, Py_ssize_t count, Key* keys
) noexcept nogil:
    cdef Py_ssize_t i, width
    cdef PyObject** items = <PyObject**>s.rows + first
    cdef PyObject* item
    for i in range(count):
        __builtin_prefetch(items[i])
        __builtin_prefetch(<char*>(<size_t>items[i] + 56))
    for i in range(count):
        item = items[i]
        if unlikely(not item or not PyUnicode_Check(item) or not PyUnicode_KIND(item)):
            return i
        width = PyUnicode_KIND(item)
        # A compact string's characters follow its header.
        make_key(
            &keys[i],
            <const char*>PyUnicode_DATA(item),
            PyUnicode_GET_LENGTH(item) * width,
            width,
            16 * PyUnicode_IS_COMPACT(item),
        )
    return count


cdef Py_ssize_t code_rows(Job* job, Py_ssize_t first, Py_ssize_t stop) noexcept nogil:
    """Code rows, learning new keys. Returns `stop`, or the row that failed."""
    cdef Key[BLOCK] keys
    cdef Table* table = job.table
    cdef Slot* slot
    cdef Py_ssize_t i, count, loaded
    cdef int32_t code
    while first < stop:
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

    def __cinit__(self):
        if not resize(&self.table, 512):
            raise MemoryError()

    def __dealloc__(self):
        free_table(&self.table)

    cdef int prepare(self, Job* job, Load load, cnp.ndarray codes) except -1:
        job.table, job.load, job.out_of_memory = &self.table, load, False
        job.rows = cnp.PyArray_SIZE(codes)
        job.codes = <int32_t*>start_of(codes, 4 * job.rows)
        return 0

    def add_fixed(self, cnp.ndarray values not None, cnp.ndarray codes not None):
        """Code the raw bytes of each item."""
        cdef Job job
        self.prepare(&job, load_fixed, codes)
        job.source.width = cnp.PyArray_ITEMSIZE(values)
        job.source.rows = start_of(values, job.rows * job.source.width)
        code_in_threads(&job)
        return outcome(&job)

    def add_offsets(
        self, cnp.ndarray offsets not None, cnp.ndarray text not None, cnp.ndarray codes not None
    ):
        """Code Arrow strings with 32-bit or 64-bit offsets."""
        cdef Job job
        self.prepare(&job, load_offsets, codes)
        job.source.width = 8 if cnp.PyArray_ITEMSIZE(offsets) == 8 else 4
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
        self.prepare(&job, load_views, codes)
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
        self.prepare(&job, load_packed, codes)
        job.source.width = cnp.PyArray_ITEMSIZE(values)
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
        self.prepare(&job, load_objects, codes)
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
