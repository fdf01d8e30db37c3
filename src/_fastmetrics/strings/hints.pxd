# Cython's own macros that tell the compiler which way a branch mostly goes.

cdef extern from * nogil:
    bint likely(bint condition)
    bint unlikely(bint condition)
