ctypedef void (*Task)(void* job, Py_ssize_t index, void* scratch) noexcept nogil

# Calls task(job, index, scratch) for each index below `count`. Each thread has its own scratch,
# aligned to 64 bytes. `rows` is the size of the whole job: a small one keeps the GIL and the
# calling thread.
cdef int run_tasks(
    Task task, void* job, Py_ssize_t count, Py_ssize_t rows, size_t scratch_bytes
) except -1
