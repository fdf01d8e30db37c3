"""Run a kernel's independent tasks on helper threads that never take the GIL.

A step of a kernel may last only 100 µs. Python's threads would each take the GIL to start it and
again to end it, one after another, so that more of them would make the step slower.

A caller posts its queue of tasks, and works on it too. Helpers look for posts with a free seat.
"""

cimport cython
from cpython.mem cimport PyMem_RawFree, PyMem_RawMalloc
from cpython.pythread cimport (
    WAIT_LOCK, PyThread_acquire_lock, PyThread_allocate_lock, PyThread_free_lock,
    PyThread_release_lock, PyThread_start_new_thread, PyThread_type_lock,
)
from libc.stdlib cimport free, malloc
from libc.string cimport memset

from _fastmetrics.common.cache cimport CACHE_LINE

from _fastmetrics.pool import call_after_fork, count_helpers

cdef extern from "common/compiler.h" nogil:
    Py_ssize_t read_counter(Py_ssize_t* counter)
    Py_ssize_t add_to_counter(Py_ssize_t* counter, Py_ssize_t amount)  # returns the old value
    Py_ssize_t swap_counter(Py_ssize_t* counter, Py_ssize_t value)  # likewise
    void yield_thread()

cdef enum:
    MAX_HELPERS = 255
    MAX_POSTS = 16  # further callers at the same time work alone
    LOOKS_BEFORE_SLEEP = 256  # about 0.1 ms, which outlasts the gaps between a call's steps

# Posts are never freed, so a helper may come late. It reads `queue` only once it has a seat.
cdef struct Post:
    void* queue  # borrowed from the caller, or NULL; changed under the GIL
    Py_ssize_t seats  # for how many more helpers; atomic
    Py_ssize_t visitors  # helpers that have a seat or are trying for one; atomic

cdef struct Helper:
    PyThread_type_lock bell  # held, except to wake the helper
    Py_ssize_t is_asleep  # atomic; whoever clears it for a sleeping helper must ring

cdef Post[MAX_POSTS] posts
cdef Helper[MAX_HELPERS] helpers
cdef Py_ssize_t started = 0  # the number of helpers; changed under the GIL


cdef inline void* aligned(void* memory) noexcept nogil:
    return <void*>((<size_t>memory + CACHE_LINE - 1) & ~<size_t>(CACHE_LINE - 1))


@cython.final
@cython.internal
cdef class Queue:
    cdef Task task  # called once for each index
    cdef void* job  # the task's first argument
    cdef Py_ssize_t count  # of indices
    cdef Py_ssize_t taken  # the next index; atomic
    cdef Py_ssize_t helpers  # how many are wanted
    cdef size_t scratch_bytes  # per thread
    cdef void* memory  # the caller's scratch

    cdef void drain(self, void* memory) noexcept nogil:
        wake_helpers(self.helpers)  # those that wake first help to wake the rest
        cdef Py_ssize_t index = add_to_counter(&self.taken, 1)
        while index < self.count:
            self.task(self.job, index, aligned(memory))
            index = add_to_counter(&self.taken, 1)

    cdef void help(self) noexcept nogil:
        if read_counter(&self.taken) >= self.count:
            return
        # Under tracemalloc, Python's allocators take the GIL, and can crash if tracing then stops.
        cdef void* memory = malloc(self.scratch_bytes + CACHE_LINE)
        if memory:  # otherwise the other threads do this share
            self.drain(memory)
            free(memory)


cdef void wake_helpers(Py_ssize_t count) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(count):
        if read_counter(&helpers[i].is_asleep) and swap_counter(&helpers[i].is_asleep, False):
            PyThread_release_lock(helpers[i].bell)


cdef Post* find_seat() noexcept nogil:
    cdef Py_ssize_t i
    for i in range(MAX_POSTS):
        if read_counter(&posts[i].seats) > 0:
            return &posts[i]
    return NULL


cdef void visit(Post* post) noexcept nogil:
    add_to_counter(&post.visitors, 1)
    if add_to_counter(&post.seats, -1) > 0:
        (<Queue>post.queue).help()
    add_to_counter(&post.visitors, -1)


cdef void sleep(Helper* helper) noexcept nogil:
    swap_counter(&helper.is_asleep, True)
    # A caller that posted just before saw this helper awake, and will not ring.
    if not (find_seat() and swap_counter(&helper.is_asleep, False)):
        PyThread_acquire_lock(helper.bell, WAIT_LOCK)


cdef void serve(void* helper) noexcept nogil:
    cdef Post* post
    cdef int looks = 0
    while True:
        post = find_seat()
        if post:
            visit(post)
            looks = 0
        elif looks < LOOKS_BEFORE_SLEEP:
            yield_thread()
            looks += 1
        else:
            sleep(<Helper*>helper)
            looks = 0


cdef Py_ssize_t start_helpers(Py_ssize_t wanted) noexcept:
    """Return how many of them there are, which is fewer if the system refuses a thread."""
    global started
    cdef Helper* helper
    while started < min(wanted, MAX_HELPERS):
        helper = &helpers[started]
        helper.bell, helper.is_asleep = PyThread_allocate_lock(), False
        if not helper.bell:
            break
        PyThread_acquire_lock(helper.bell, WAIT_LOCK)
        if <long>PyThread_start_new_thread(serve, helper) == -1:
            PyThread_free_lock(helper.bell)
            break
        started += 1
    return min(wanted, started)


cdef Post* find_free_post() noexcept:
    cdef Py_ssize_t i
    for i in range(MAX_POSTS):
        if not posts[i].queue:
            return &posts[i]
    return NULL


def share(Queue queue not None):
    """The job lives on the caller's stack, so nothing may raise until every helper has left.

    This is a `def` so that benchmarks/scaling.py can time the work that threads share.
    """
    cdef Py_ssize_t wanted = count_helpers(queue.count)
    cdef Post* post = find_free_post()
    if not (wanted and post):
        with nogil:
            queue.drain(queue.memory)
        return
    queue.helpers, post.queue = start_helpers(wanted), <void*>queue
    with nogil:
        swap_counter(&post.seats, queue.helpers)
        queue.drain(queue.memory)
        swap_counter(&post.seats, 0)
        while read_counter(&post.visitors):
            yield_thread()
    post.queue = NULL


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
            queue.scratch_bytes, queue.memory = scratch_bytes, memory
            share(queue)
    finally:
        PyMem_RawFree(memory)
    return 0


cdef void wait_for_turn(Py_ssize_t* turn, Py_ssize_t index) noexcept nogil:
    while read_counter(turn) < index:
        yield_thread()


cdef void end_turn(Py_ssize_t* turn) noexcept nogil:
    add_to_counter(turn, 1)


def _forget_parent():
    global started
    started = 0
    memset(posts, 0, sizeof(posts))


call_after_fork(_forget_parent)
