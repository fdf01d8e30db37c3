# Cut rows into the pieces that threads share.

cdef enum:
    MAX_PIECES = 64
    PIECE_ROWS = 65536


cdef inline Py_ssize_t count_pieces(Py_ssize_t rows, Py_ssize_t least) noexcept nogil:
    # The cuts depend on the input alone, so sums have the same bits on any number of threads.
    return max(1, min(rows // least, 64))


cdef inline Py_ssize_t piece_start(
    Py_ssize_t rows, Py_ssize_t pieces, Py_ssize_t index
) noexcept nogil:
    return rows if index == pieces else (rows // pieces & ~63) * index
