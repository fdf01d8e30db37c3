# Find the range of a label column, and turn a column of two labels into a mask.

cdef enum:
    PIECE_ROWS = 65536
    MAX_PIECES = 64
    GUESS_FROM_ROWS = 4096  # shorter columns are scanned whole

cdef struct Range:
    int64_t low, high
    bint bad

cdef struct RangeJob:
    Column column
    Py_ssize_t pieces
    Range[MAX_PIECES] found


cdef void widen_range(
    Range* found, const Column* column, Py_ssize_t start, Py_ssize_t stop
) noexcept nogil:
    cdef int64_t[BLOCK] spare
    cdef const int64_t* labels
    cdef int64_t low = found.low, high = found.high
    cdef Py_ssize_t i, size
    while start < stop:
        size = min(BLOCK, stop - start)
        labels = load_labels(column, start, size, spare)
        if not labels:
            found.bad = True
            return
        for i in range(size):
            low = min(low, labels[i])
            high = max(high, labels[i])
        start += size
    found.low, found.high = low, high


cdef void range_task(void* context, Py_ssize_t piece, void* _scratch) noexcept nogil:
    cdef RangeJob* job = <RangeJob*>context
    job.found[piece] = Range(INT64_MAX, INT64_MIN, False)
    widen_range(
        &job.found[piece], &job.column,
        piece_start(job.column.size, job.pieces, piece),
        piece_start(job.column.size, job.pieces, piece + 1),
    )


cdef int scan_range(Range* found, const Column* column, bint guess) except -1:
    """Widen `found` by a whole column or, for a guess, by one block of evenly spaced rows."""
    cdef RangeJob job
    cdef Py_ssize_t piece
    job.column = column[0]
    if guess:
        job.column.stride *= (column.size // BLOCK - 1) | 1
        job.column.size = BLOCK
    if job.column.size < GUESS_FROM_ROWS:
        widen_range(found, &job.column, 0, job.column.size)
        return 0
    job.pieces = count_pieces(column.size, PIECE_ROWS)
    run_tasks(range_task, &job, job.pieces, column.size, 0)
    for piece in range(job.pieces):
        found.low = min(found.low, job.found[piece].low)
        found.high = max(found.high, job.found[piece].high)
        found.bad |= job.found[piece].bad
    return 0


cdef struct MaskJob:
    Column column
    Py_ssize_t pieces
    int64_t low, high
    uint8_t* mask
    Py_ssize_t[MAX_PIECES] highs  # -1 where a third label was met


cdef void mask_task(void* context, Py_ssize_t piece, void* _scratch) noexcept nogil:
    cdef MaskJob* job = <MaskJob*>context
    cdef Py_ssize_t start = piece_start(job.column.size, job.pieces, piece)
    cdef Py_ssize_t stop = piece_start(job.column.size, job.pieces, piece + 1)
    cdef int64_t[BLOCK] spare
    cdef const int64_t* labels
    cdef int64_t low = job.low, high = job.high, highs = 0, strays = 0, is_high
    cdef uint8_t* mask
    cdef Py_ssize_t i, size
    job.highs[piece] = -1
    while start < stop:
        size = min(BLOCK, stop - start)
        labels = load_labels(&job.column, start, size, spare)
        if not labels:
            return
        mask = job.mask + start
        for i in range(size):
            is_high = labels[i] == high
            strays |= labels[i] ^ (high if is_high else low)
            highs += is_high
            mask[i] = is_high
        if strays:
            return
        start += size
    job.highs[piece] = highs


def mask_greater_label(cnp.ndarray labels not None):
    """Return (rows that hold the greater label, the lesser label, the greater label).

    The two are equal if there is one label. None means more than two, or bad labels.
    """
    cdef MaskJob job
    cdef Range found
    cdef Py_ssize_t piece, highs, rows = cnp.PyArray_SIZE(labels)
    cdef cnp.ndarray mask = empty(rows, cnp.NPY_BOOL)
    cdef bint guess = rows >= GUESS_FROM_ROWS
    open_column(&job.column, labels, rows)
    job.mask = <uint8_t*>mask.data
    job.pieces = count_pieces(rows, PIECE_ROWS)
    while True:
        found = Range(INT64_MAX, INT64_MIN, False)
        scan_range(&found, &job.column, guess)
        if found.bad:
            return None
        job.low, job.high = found.low, found.high
        if guess and job.low == job.high:  # the sample may have missed a rare class
            job.low, job.high = min(job.low, 0), max(job.high, 1)
        run_tasks(mask_task, &job, job.pieces, rows, 0)
        highs = 0
        for piece in range(job.pieces):
            highs = -1 if min(highs, job.highs[piece]) < 0 else highs + job.highs[piece]
        if highs > 0:
            return mask, job.high if highs == rows else job.low, job.high
        if not guess or found.low < found.high:
            return None
        guess = False
