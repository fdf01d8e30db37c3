"""Run a kernel's independent tasks on the pool, without the GIL."""

cimport cython
from cpython.mem cimport PyMem_RawFree, PyMem_RawMalloc

from _fastmetrics.common.cache cimport CACHE_LINE

from _fastmetrics.pool import recruit

cdef extern from "common/compiler.h" nogil:
    Py_ssize_t read_counter(Py_ssize_t* counter)
    Py_ssize_t increment_counter(Py_ssize_t* counter)  # returns the old value
    void yield_thread()


cdef inline void* aligned(void* memory) noexcept nogil:
    return <void*>((<size_t>memory + CACHE_LINE - 1) & ~<size_t>(CACHE_LINE - 1))


@cython.internal
cdef class Queue:
    cdef Task task  # called once for each index
    cdef void* job  # the task's first argument
    cdef Py_ssize_t count  # of indices
    cdef Py_ssize_t taken  # the next index; atomic
    cdef Py_ssize_t finished  # how many calls have returned; atomic
    cdef size_t scratch_bytes  # per thread

    cdef void drain(self, void* memory) noexcept nogil:
        cdef Py_ssize_t index = increment_counter(&self.taken)
        while index < self.count:
            self.task(self.job, index, aligned(memory))
            increment_counter(&self.finished)
            index = increment_counter(&self.taken)

    def help(self):
        cdef void* memory = PyMem_RawMalloc(self.scratch_bytes + CACHE_LINE)
        if memory:  # otherwise the caller does this share
            with nogil:
                self.drain(memory)
            PyMem_RawFree(memory)


cdef int share(Queue queue, void* memory) except -1:
    try:
        if queue.count > 1:
            recruit(queue.help, queue.count)
    finally:
        # The job lives on the caller's stack, so not even Ctrl-C may leave before every task has
        # ended. A helper that starts later finds no task and never touches the job.
        with nogil:
            queue.drain(memory)
            while read_counter(&queue.finished) < queue.count:
                yield_thread()
    return 0


cdef int run_tasks(
    Task task, void* job, Py_ssize_t count, Py_ssize_t rows, size_t scratch_bytes
) except -1:
    cdef Py_ssize_t index
    cdef Queue queue
    cdef void* memory = PyMem_RawMalloc(scratch_bytes + CACHE_LINE)
    if not memory:
        raise MemoryError()
    try:
        if rows < RELEASE_GIL_ROWS:
            for index in range(count):
                task(job, index, aligned(memory))
        else:
            queue = Queue()
            queue.task, queue.job, queue.count = task, job, count
            queue.scratch_bytes = scratch_bytes
            share(queue, memory)
    finally:
        PyMem_RawFree(memory)
    return 0
