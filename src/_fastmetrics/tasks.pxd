cdef enum:
    RELEASE_GIL_ROWS = 16384

ctypedef void (*Task)(void* job, Py_ssize_t index, void* scratch) noexcept nogil

# Calls task(job, index, scratch) for each index below `count`. Each thread has its own scratch,
# aligned to a cache line. `rows` is the size of the whole job: below RELEASE_GIL_ROWS, it keeps the
# GIL and the calling thread.
cdef int run_tasks(
    Task task, void* job, Py_ssize_t count, Py_ssize_t rows, size_t scratch_bytes
) except -1

# Tasks start in the order of their indices, so one may wait for its turn at a part that must go in
# that order. `turn` starts at 0, and every task must take its turn.
cdef void wait_for_turn(Py_ssize_t* turn, Py_ssize_t index) noexcept nogil
cdef void end_turn(Py_ssize_t* turn) noexcept nogil
