# Cut rows into the pieces that threads share.

cdef enum:
    MAX_PIECES = 64  # jobs keep one result per piece on the stack
    PIECE_ROWS = 65536  # the fewest rows of light work that repay a piece
    PIECE_STEP = 64  # each piece starts at a multiple of this many rows


cdef inline Py_ssize_t count_pieces(Py_ssize_t rows, Py_ssize_t least) noexcept nogil:
    # The cuts depend on the input alone, so sums have the same bits on any number of threads.
    return max(1, min(rows // least, MAX_PIECES))


cdef inline Py_ssize_t piece_start(
    Py_ssize_t rows, Py_ssize_t pieces, Py_ssize_t index
) noexcept nogil:
    return rows if index == pieces else ((rows // pieces) & ~(PIECE_STEP - 1)) * index
