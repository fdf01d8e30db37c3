"""The Arrow C interface, as Python objects whose buffers are NumPy arrays."""

cimport cython
cimport numpy as cnp
from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.errno cimport ENOMEM
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

import numpy as np

cnp.import_array()

# These three layouts are fixed, and their fields described, by
# https://arrow.apache.org/docs/format/CDataInterface.html.
cdef struct ArrowSchema:
    const char* format
    const char* name
    const char* metadata
    int64_t flags
    int64_t n_children
    ArrowSchema** children
    ArrowSchema* dictionary
    void (*release)(ArrowSchema*) noexcept nogil
    void* private_data

cdef struct ArrowArray:
    int64_t length
    int64_t null_count
    int64_t offset
    int64_t n_buffers
    int64_t n_children
    const void** buffers
    ArrowArray** children
    ArrowArray* dictionary
    void (*release)(ArrowArray*) noexcept nogil
    void* private_data

cdef struct ArrowArrayStream:
    int (*get_schema)(ArrowArrayStream*, ArrowSchema*) noexcept nogil
    int (*get_next)(ArrowArrayStream*, ArrowArray*) noexcept nogil
    const char* (*get_last_error)(ArrowArrayStream*) noexcept nogil
    void (*release)(ArrowArrayStream*) noexcept nogil
    void* private_data


@cython.final
cdef class Received:
    """Owns what a stream hands over, as a capsule does for a single array."""

    cdef ArrowSchema schema
    cdef ArrowArray array

    def __dealloc__(self):
        if self.schema.release:
            self.schema.release(&self.schema)
        if self.array.release:
            self.array.release(&self.array)


@cython.final
cdef class Chunk:
    """One Arrow array. Its memory lives as long as the Chunk or any of its buffers."""

    cdef ArrowArray* array
    cdef object owner
    cdef readonly str format, name
    cdef readonly dict metadata  # from bytes to bytes
    cdef readonly Py_ssize_t length, offset, null_count, buffer_count
    cdef readonly tuple children
    cdef readonly Chunk dictionary

    def has_buffer(self, Py_ssize_t index):
        return 0 <= index < self.buffer_count and self.array.buffers[index] != NULL

    def buffer(self, Py_ssize_t index, dtype, Py_ssize_t start, Py_ssize_t count):
        """A read-only view. The interface gives no sizes: the caller takes them from the format."""
        cdef Py_ssize_t width = dtype.itemsize
        cdef cnp.npy_intp size = count * width
        cdef cnp.ndarray view
        if count == 0:
            return np.empty(0, dtype)
        if start < 0 or count < 0 or not self.has_buffer(index):
            raise BufferError("a buffer is missing")
        view = cnp.PyArray_SimpleNewFromData(
            1, &size, cnp.NPY_UINT8, <char*>self.array.buffers[index] + start * width
        )
        cnp.PyArray_CLEARFLAGS(view, cnp.NPY_ARRAY_WRITEABLE)
        cnp.set_array_base(view, self.owner)
        return view.view(dtype)


cdef int32_t take_size(const char** cursor) except -1:
    cdef int32_t size
    memcpy(&size, cursor[0], sizeof(size))
    cursor[0] += sizeof(size)
    if size < 0:
        raise BufferError("its metadata is damaged")
    return size


cdef bytes take_text(const char** cursor):
    cdef int32_t size = take_size(cursor)
    cursor[0] += size
    return (cursor[0] - size)[:size]


cdef dict read_metadata(const char* cursor):
    cdef dict metadata = {}
    for _ in range(take_size(&cursor) if cursor else 0):
        key = take_text(&cursor)
        metadata[key] = take_text(&cursor)
    return metadata


cdef Chunk wrap(const ArrowSchema* schema, ArrowArray* array, object owner, int depth):
    cdef Chunk chunk = Chunk.__new__(Chunk)
    if depth > 64:
        raise BufferError("it is nested too deeply")
    if (
        array.length < 0
        or array.offset < 0
        or array.n_children != schema.n_children
        or (array.dictionary == NULL) != (schema.dictionary == NULL)
    ):
        raise BufferError("an array does not match its schema")
    chunk.array, chunk.owner, chunk.format = array, owner, schema.format.decode()
    chunk.name = schema.name.decode(errors="replace") if schema.name else ""
    chunk.metadata = read_metadata(schema.metadata)
    chunk.length, chunk.offset = array.length, array.offset
    chunk.null_count, chunk.buffer_count = array.null_count, array.n_buffers
    chunk.children = tuple([
        wrap(schema.children[i], array.children[i], owner, depth + 1)
        for i in range(array.n_children)
    ])
    if array.dictionary:
        chunk.dictionary = wrap(schema.dictionary, array.dictionary, owner, depth + 1)
    return chunk


cdef int check(ArrowArrayStream* stream, int status) except -1:
    cdef const char* message
    if status == ENOMEM:
        raise MemoryError()
    if status:
        message = stream.get_last_error(stream)
        raise BufferError(message.decode(errors="replace") if message else f"error {status}")
    return 0


cdef list read_stream(capsule):
    cdef ArrowArrayStream* stream = <ArrowArrayStream*>PyCapsule_GetPointer(
        capsule, "arrow_array_stream"
    )
    cdef Received header = Received(), part
    cdef int status
    cdef list chunks = []
    if not stream.release:
        raise BufferError("the stream was already read")
    with nogil:  # a producer may wait for threads that need the GIL
        status = stream.get_schema(stream, &header.schema)
    check(stream, status)
    while True:
        part = Received()
        with nogil:
            status = stream.get_next(stream, &part.array)
        check(stream, status)
        if not part.array.release:
            return chunks
        chunks.append(wrap(&header.schema, &part.array, part, 0))


def read_chunks(data):
    """Import an object that offers the Arrow PyCapsule interface. Bad data is a BufferError."""
    cdef ArrowSchema* schema
    cdef ArrowArray* array
    if not hasattr(data, "__arrow_c_array__"):
        return read_stream(data.__arrow_c_stream__())
    schema_capsule, array_capsule = data.__arrow_c_array__()
    schema = <ArrowSchema*>PyCapsule_GetPointer(schema_capsule, "arrow_schema")
    array = <ArrowArray*>PyCapsule_GetPointer(array_capsule, "arrow_array")
    if not schema.release or not array.release:
        raise BufferError("the array was already read")
    return [wrap(schema, array, array_capsule, 0)]
