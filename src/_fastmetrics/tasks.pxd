ctypedef void (*Task)(void* job, Py_ssize_t index, void* scratch) noexcept nogil

# Calls task(job, index, scratch) for each index below `count`. Each thread has its own scratch,
# aligned to 64 bytes. `rows` is the size of the whole job: a small one keeps the GIL and the
# calling thread.
cdef int run_tasks(
    Task task, void* job, Py_ssize_t count, Py_ssize_t rows, size_t scratch_bytes
) except -1


cdef inline Py_ssize_t count_pieces(Py_ssize_t rows, Py_ssize_t least) noexcept nogil:
    # The cuts depend on the input alone, so sums have the same bits on any number of threads.
    return max(1, min(rows // least, 64))


cdef inline Py_ssize_t piece_start(
    Py_ssize_t rows, Py_ssize_t pieces, Py_ssize_t index
) noexcept nogil:
    return rows if index == pieces else (rows // pieces & ~63) * index
