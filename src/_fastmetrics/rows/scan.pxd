# One read of each row of a score matrix: its best class, the truth's rank, and its softmax.
#
# Few classes are read one at a time across a block of rows, and many along each row, so that every
# step is a vector operation. The softmax is summed relative to the second best score, so that the
# best class's log-odds never saturate.

cimport numpy as cnp
from cython cimport floating
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t
from libc.string cimport memcpy, memset

from _fastmetrics.common.arrays cimport empty
from _fastmetrics.common.columns cimport (
    BLOCK, Column, load_doubles, load_labels, native_items, open_axis,
)
from _fastmetrics.common.pieces cimport PIECE_ROWS, count_pieces
from _fastmetrics.common.sums cimport sum_of
from _fastmetrics.rows.logarithms cimport exp_of, log1p_of, log_of
from _fastmetrics.rows.matrix cimport class_of
from _fastmetrics.tasks cimport run_tasks

cdef enum:
    LONG_ROW = 48  # from so many classes, a row that lies together in memory is read along itself
    MOST_ACROSS = 512  # and from so many, any row

cdef struct ScanJob:
    Column scores  # of the first class, along the inner axis
    Column codes  # each row's true class, or -1 to skip the row; optional
    Py_ssize_t rows  # outer times inner
    Py_ssize_t classes  # per row
    Py_ssize_t outer_stride, class_stride  # bytes per step along those axes
    Py_ssize_t pieces  # that threads share
    bint is_bfloat16  # the scores are the bits of such numbers
    bint is_across  # the rows are read in blocks
    int32_t* top  # the results, per row; all but this may be NULL
    int32_t* ranks  # how many classes come before the true one, where the first of a tie wins
    double* softmax  # [the top probability, log loss, Brier score][row]
    double* log_odds  # [class][row] if `is_across`, else [row][class]
    bint bad  # some row had NaN, +inf or nothing but -inf, or a code was no class

cdef struct Block:
    double[BLOCK] code, own  # the true class and its score
    double[BLOCK] top, best  # the best class and its score
    double[BLOCK] rank
    double[BLOCK] second  # the best of the other scores
    double[BLOCK] rest, squares  # the sums of exp(score - second) over the others, and squared


cdef inline double unmasked(double score) noexcept nogil:
    return max(score, -1e300)  # so that no difference of two is NaN


cdef inline double odds_of(
    double score, double share, double best, double rest, double scale
) noexcept nogil:
    """The log-odds of a class that is not the best. `scale` is exp(second - best)."""
    return unmasked(score) - best - log1p_of(max(rest - share, 0.0) * scale)


cdef inline const double* load_scores(
    const ScanJob* job, const Column* column, Py_ssize_t start, Py_ssize_t size, double* out
) noexcept nogil:
    cdef uint16_t[BLOCK] spare
    cdef const uint16_t* halves
    cdef uint32_t bits
    cdef float value
    cdef Py_ssize_t i
    if not job.is_bfloat16:
        return load_doubles(column, start, size, out)
    halves = <const uint16_t*>native_items(column, start, size, NULL, <char*>spare)
    for i in range(size):
        bits = <uint32_t>halves[i] << 16
        memcpy(&value, &bits, 4)
        out[i] = value
    return out


cdef inline double greatest_of(const double* values, Py_ssize_t size) noexcept nogil:
    cdef double[16] lanes
    cdef double greatest = -INFINITY
    cdef Py_ssize_t i, lane
    for lane in range(16):
        lanes[lane] = -INFINITY
    for i in range(size // 16):
        for lane in range(16):
            lanes[lane] = max(lanes[lane], values[16 * i + lane])
    for i in range(size & ~15, size):
        greatest = max(greatest, values[i])
    for lane in range(16):
        greatest = max(greatest, lanes[lane])
    return greatest


cdef inline bint scan_along(
    const ScanJob* job, const char* data, Py_ssize_t row, Block* block, Py_ssize_t at,
    double* scores,
) noexcept nogil:
    """Scan one row into place `at` of the block. `scores` has room for two rows."""
    cdef Column column = job.scores
    cdef Py_ssize_t i, size, top = 0, start = 0, classes = job.classes
    cdef Py_ssize_t code = <Py_ssize_t>block.code[at]
    cdef double* shares = scores + classes
    cdef const double* loaded
    cdef double own, part, second, rest, scale, best = -INFINITY
    cdef int64_t bad = 0, rank = 0
    column.data, column.stride, column.size = data, job.class_stride, classes
    while start < classes:
        size = min(BLOCK, classes - start)
        loaded = load_scores(job, &column, start, size, scores + start)
        if loaded != scores + start:
            memcpy(scores + start, loaded, 8 * size)
        for i in range(start, start + size):
            bad |= not scores[i] < INFINITY
        part = greatest_of(scores + start, size)
        if part > best:
            best, top = part, start
        start += size
    if bad or best == -INFINITY:
        return False
    while scores[top] != best:
        top += 1
    own = scores[code]
    if job.ranks:
        for i in range(code):
            rank += scores[i] >= own
        for i in range(code, classes):
            rank += scores[i] > own
    block.top[at], block.best[at], block.own[at], block.rank[at] = top, best, own, rank
    if not (job.softmax or job.log_odds):
        return True
    scores[top] = -INFINITY
    second = unmasked(greatest_of(scores, classes))
    for i in range(classes):
        shares[i] = exp_of(unmasked(scores[i]) - second)
    shares[top] = 0
    rest = sum_of(shares, classes)
    if job.log_odds:
        scale = exp_of(second - unmasked(best))
        for i in range(classes):
            scores[i] = odds_of(scores[i], shares[i], best, rest, scale)
        scores[top] = best - second - log_of(rest)
        memcpy(job.log_odds + row * classes, scores, 8 * classes)
    for i in range(classes):
        shares[i] *= shares[i]
    block.second[at], block.rest[at], block.squares[at] = second, rest, sum_of(shares, classes)
    return True


cdef inline const floating* load_across(
    const ScanJob* job, const Column* column, Py_ssize_t c, Py_ssize_t start, Py_ssize_t size,
    floating* spare,
) noexcept nogil:
    """Load one class of a block. Only float32 scores may be loaded as such."""
    cdef Column own = class_of(column, job.class_stride, c, start, size)
    if floating is float:
        return <const float*>native_items(&own, start, size, NULL, <char*>spare)
    else:
        return load_scores(job, &own, start, size, spare)


cdef inline bint top_across(
    const ScanJob* job, const Column* column, Py_ssize_t start, Py_ssize_t size, Block* block,
    floating* kept,
) noexcept nogil:
    """Unless `kept` is NULL, it receives the block's scores, class by class."""
    # Each class writes to the other half, as updates in place compile to mispredicted branches.
    cdef floating[2][BLOCK] best, best_class
    cdef floating[BLOCK] spare
    cdef const floating* scores
    cdef floating score, before, class_before, infinity = INFINITY
    cdef int32_t bad = 0
    cdef Py_ssize_t i, c, half = 0
    for i in range(size):
        best[0][i], best_class[0][i] = -infinity, 0
    for c in range(job.classes):
        scores = load_across(job, column, c, start, size, &spare[0])
        if kept:
            memcpy(kept + c * BLOCK, scores, sizeof(floating) * size)
        for i in range(size):
            score, before, class_before = scores[i], best[half][i], best_class[half][i]
            bad |= not score < infinity
            best_class[1 - half][i] = <floating>c if score > before else class_before
            best[1 - half][i] = max(before, score)
        half = 1 - half
    for i in range(size):
        block.top[i], block.best[i] = best_class[half][i], best[half][i]
        bad |= best[half][i] == -infinity
    return not bad


cdef inline void rank_across(
    Py_ssize_t classes, Py_ssize_t size, Block* block, const double* kept
) noexcept nogil:
    cdef double[BLOCK] rank
    cdef const double* scores
    cdef Py_ssize_t i, c
    for i in range(size):
        block.own[i], rank[i] = kept[<Py_ssize_t>max(block.code[i], 0.0) * BLOCK + i], 0
    for c in range(classes):
        scores = kept + c * BLOCK
        for i in range(size):
            rank[i] += 1.0 if (scores[i] > block.own[i]) | (
                (scores[i] == block.own[i]) & (<double>c < block.code[i])
            ) else 0.0
    memcpy(block.rank, rank, 8 * size)


cdef inline void sum_across(
    Py_ssize_t classes, Py_ssize_t size, Block* block, double* kept
) noexcept nogil:
    cdef double[BLOCK] second, rest, squares
    cdef const double* scores
    cdef double share
    cdef Py_ssize_t i, c
    for i in range(size):
        kept[<Py_ssize_t>block.top[i] * BLOCK + i] = -INFINITY
        second[i], rest[i], squares[i] = unmasked(-INFINITY), 0, 0
    for c in range(classes):
        scores = kept + c * BLOCK
        for i in range(size):
            second[i] = max(second[i], scores[i])
    for c in range(classes):
        scores = kept + c * BLOCK
        for i in range(size):
            share = exp_of(unmasked(scores[i]) - second[i])
            share = 0.0 if block.top[i] == <double>c else share
            rest[i] += share
            squares[i] += share * share
    for i in range(size):
        block.second[i], block.rest[i], block.squares[i] = second[i], rest[i], squares[i]


cdef inline void odds_across(
    const ScanJob* job, Py_ssize_t row, Py_ssize_t size, const Block* block, const double* kept
) noexcept nogil:
    cdef double[BLOCK] scale, odds
    cdef const double* scores
    cdef double share
    cdef Py_ssize_t i, c
    for i in range(size):
        scale[i] = exp_of(block.second[i] - unmasked(block.best[i]))
    for c in range(job.classes):
        scores = kept + c * BLOCK
        for i in range(size):
            share = exp_of(unmasked(scores[i]) - block.second[i])
            odds[i] = odds_of(scores[i], share, block.best[i], block.rest[i], scale[i])
        memcpy(job.log_odds + c * job.rows + row, odds, 8 * size)
    for i in range(size):
        odds[i] = block.best[i] - block.second[i] - log_of(block.rest[i])
    for i in range(size):
        job.log_odds[<Py_ssize_t>block.top[i] * job.rows + row + i] = odds[i]


cdef inline void write_softmax(
    const ScanJob* job, Py_ssize_t row, Py_ssize_t size, const Block* block
) noexcept nogil:
    cdef double[3][BLOCK] found
    cdef double scale, tail, top, others, own, loss
    cdef Py_ssize_t i
    for i in range(size):
        scale = exp_of(block.second[i] - unmasked(block.best[i]))
        tail, others = block.rest[i] * scale, block.squares[i] * scale * scale
        top, own = 1 / (1 + tail), exp_of(block.own[i] - block.best[i])
        loss = min(block.best[i] - block.own[i] + log1p_of(tail), 1e100)  # its square is finite
        # A true class that is masked loses what a probability of 0 does.
        found[0][i], found[1][i] = top, loss if block.own[i] > -INFINITY else 36.04365338911715
        found[2][i] = (
            top * top * (tail * tail + others) if block.top[i] == block.code[i]
            else top * top * (1 + others) + 1 - 2 * own * top
        )
    for i in range(3):
        memcpy(job.softmax + i * job.rows + row, found[i], 8 * size)


cdef inline bint load_truth(
    const ScanJob* job, Py_ssize_t row, Py_ssize_t size, Block* block
) noexcept nogil:
    cdef int64_t[BLOCK] spare
    cdef const int64_t* codes
    cdef int64_t code, outside = 0
    cdef Py_ssize_t i
    if not job.codes.data:
        memset(block.code, 0, 8 * size)
        return True
    codes = load_labels(&job.codes, row, size, spare)
    for i in range(size if codes else 0):
        code = codes[i]
        outside |= (code < -1) | (code >= job.classes)
        block.code[i] = <int32_t>code
    return codes != NULL and not outside


cdef inline bint scan_block(
    const ScanJob* job, Py_ssize_t row, Py_ssize_t size, double* scratch
) noexcept nogil:
    cdef Block block
    cdef Column column = job.scores
    cdef Py_ssize_t i, start = row % column.size
    cdef bint sums = job.softmax != NULL or job.log_odds != NULL
    cdef double* kept = scratch if sums or job.ranks else NULL
    column.data += row // column.size * job.outer_stride
    if not load_truth(job, row, size, &block):
        return False
    cdef bint is_float32 = column.kind == b"f" and column.itemsize == 4
    if job.is_across and (
        top_across(job, &column, start, size, &block, <float*>NULL)  # with twice the lanes
        if is_float32 and not kept else top_across(job, &column, start, size, &block, kept)
    ):
        if kept:
            rank_across(job.classes if job.ranks else 0, size, &block, kept)
        if sums:
            sum_across(job.classes, size, &block, kept)
        if job.log_odds:
            odds_across(job, row, size, &block, kept)
    elif job.is_across and not job.codes.data:
        return False
    else:  # which also sees whether a bad score lay in a row that is skipped
        memset(&block.own, 0, sizeof(Block) - sizeof(block.code))
        for i in range(size):
            if block.code[i] >= 0 and not scan_along(
                job, column.data + (start + i) * column.stride, row + i, &block, i, scratch
            ):
                return False
    for i in range(size):
        job.top[row + i] = <int32_t>block.top[i]
    for i in range(size if job.ranks else 0):
        job.ranks[row + i] = <int32_t>block.rank[i]
    if job.softmax:
        write_softmax(job, row, size, &block)
    return True


cdef inline void scan_task(void* context, Py_ssize_t piece, void* scratch) noexcept nogil:
    cdef ScanJob* job = <ScanJob*>context
    cdef Py_ssize_t row = job.rows * piece // job.pieces, size, inner = job.scores.size
    cdef Py_ssize_t stop = job.rows * (piece + 1) // job.pieces
    while row < stop:
        size = min(BLOCK, stop - row, inner - row % inner)
        if not scan_block(job, row, size, <double*>scratch):
            job.bad = True
        row += size


cdef inline int open_scan(ScanJob* job, cnp.ndarray scores, bint is_bfloat16) except -1:
    memset(job, 0, sizeof(ScanJob))
    if not 2 <= scores.ndim <= 3 or (is_bfloat16 and cnp.PyArray_ITEMSIZE(scores) != 2):
        raise TypeError("A kernel got scores of the wrong shape.")
    open_axis(&job.scores, scores, 2 if scores.ndim == 3 else 0)
    job.rows = job.scores.size * (scores.shape[0] if scores.ndim == 3 else 1)
    job.classes, job.class_stride = scores.shape[1], scores.strides[1]
    job.outer_stride, job.is_bfloat16 = scores.strides[0], is_bfloat16
    job.is_across = job.classes < (
        LONG_ROW if job.class_stride == job.scores.itemsize else MOST_ACROSS
    )
    return 0


cdef inline cnp.ndarray run_scan(ScanJob* job):
    """Return each row's best class, or None for bad data."""
    cdef cnp.ndarray top = empty(job.rows, cnp.NPY_INT32)
    cdef bint keeps_block = job.is_across and (job.ranks or job.softmax or job.log_odds)
    job.top = <int32_t*>top.data
    job.pieces = count_pieces(job.rows, max(PIECE_ROWS // max(job.classes, 1), 1))
    run_tasks(
        scan_task, job, job.pieces, job.rows * job.classes,
        8 * job.classes * (BLOCK if keeps_block else 2),
    )
    return None if job.bad else top
