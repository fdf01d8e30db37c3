# One function per layout of strings, each turning a block of rows into keys.

cimport numpy as cnp
from cpython.object cimport PyObject
from libc.stdint cimport uint64_t

from _fastmetrics.common.cache cimport CACHE_LINE, prefetch
from _fastmetrics.strings.hashing cimport TAIL, Key, half_word, make_key, word
from _fastmetrics.strings.hints cimport unlikely

cdef extern from "Python.h" nogil:
    bint PyUnicode_Check(PyObject* item)
    bint PyUnicode_IS_COMPACT(PyObject* text)
    int PyUnicode_KIND(PyObject* text)
    void* PyUnicode_DATA(PyObject* text)
    Py_ssize_t PyUnicode_GET_LENGTH(PyObject* text)

cdef extern from * nogil:
    int load_string "NpyString_load" (
        cnp.npy_string_allocator*, const cnp.npy_packed_static_string*, cnp.npy_static_string*
    )

cdef enum:
    LOOK_AHEAD = 96  # rows from the str being read to the one being fetched
    UTF8 = 0  # in place of the bytes per character

cdef struct Source:
    const char* rows  # strings of fixed width, offsets, views, packed strings or objects
    Py_ssize_t count  # of rows
    Py_ssize_t width  # bytes per row
    const char* text  # what offsets point into
    size_t text_size  # in bytes
    const size_t* buffers  # what views point into: pairs of address and size
    size_t buffer_count  # of pairs
    cnp.npy_string_allocator* allocator  # unpacks StringDType rows
    bint nullable  # whether a null among those is a missing value

# Makes the keys of `count` rows from `first`. Returns how many came before an unreadable row.
ctypedef Py_ssize_t (*Load)(Source s, Py_ssize_t first, Py_ssize_t count, Key* keys) noexcept nogil


cdef inline Py_ssize_t load_fixed(
    Source s, Py_ssize_t first, Py_ssize_t count, Key* keys
) noexcept nogil:
    cdef Py_ssize_t i, at
    for i in range(count):
        at = (first + i) * s.width
        make_key(&keys[i], s.rows + at, s.width, 1, at)
    return count


cdef inline uint64_t offset_at(const char* rows, Py_ssize_t row, Py_ssize_t width) noexcept nogil:
    return word(rows + 8 * row) if width == 8 else half_word(rows + 4 * row)


cdef inline Py_ssize_t load_offsets(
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


cdef inline Py_ssize_t load_views(
    Source s, Py_ssize_t first, Py_ssize_t count, Key* keys
) noexcept nogil:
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
        offset = (half_word(view + 12) & elsewhere) | ((16 * (first + i) + 4) & ~elsewhere)
        if unlikely(buffer >= s.buffer_count or offset + size > s.buffers[2 * buffer + 1]):
            return i
        make_key(&keys[i], <const char*>s.buffers[2 * buffer] + offset, size, UTF8, offset)
    return count


cdef inline Py_ssize_t load_packed(
    Source s, Py_ssize_t first, Py_ssize_t count, Key* keys
) noexcept nogil:
    cdef Py_ssize_t i
    cdef cnp.npy_static_string text
    cdef const char* packed
    cdef size_t before
    cdef int status
    for i in range(count):
        packed = s.rows + (first + i) * s.width
        status = load_string(s.allocator, <const cnp.npy_packed_static_string*>packed, &text)
        if status < 0 or (status and s.nullable):
            return i
        if not text.size:
            text.buf = packed
        # Short strings lie in the array itself, where the earlier rows are readable.
        before = text.buf - s.rows if <size_t>text.buf - <size_t>packed < <size_t>s.width else 0
        make_key(&keys[i], text.buf, text.size, UTF8, before)
    return count


cdef inline PyObject* string_at(const Source* s, Py_ssize_t row) noexcept nogil:
    """The row's object if it is a str, or else NULL."""
    cdef PyObject** items = <PyObject**>s.rows
    cdef PyObject* item = items[row]
    if row + LOOK_AHEAD < s.count:  # each str is a cache miss or two of its own
        prefetch(items[row + LOOK_AHEAD], 8)
        prefetch(items[row + LOOK_AHEAD], CACHE_LINE - 1)
    if unlikely(not item or not PyUnicode_Check(item) or not PyUnicode_KIND(item)):
        return NULL
    return item


cdef inline Py_ssize_t load_objects(
    Source s, Py_ssize_t first, Py_ssize_t count, Key* keys
) noexcept nogil:
    cdef Py_ssize_t i, width
    cdef PyObject* item
    for i in range(count):
        item = string_at(&s, first + i)
        if unlikely(not item):
            return i
        width = PyUnicode_KIND(item)
        # A compact string's characters follow its header, which is longer than a tail.
        make_key(
            &keys[i],
            <const char*>PyUnicode_DATA(item),
            PyUnicode_GET_LENGTH(item) * width,
            width,
            TAIL * PyUnicode_IS_COMPACT(item),
        )
    return count
