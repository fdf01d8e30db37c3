# One value per row of a score matrix: a loss, or the top class.
#
# A block of rows is read one class at a time, so every step is a vector operation across rows,
# whatever the number of classes and the memory order.

cdef enum:
    NO_LOSS = 0
    LOG_LOSS = 1  # `parameter` is the least probability
    BRIER = 2
    HINGE = 3
    TOP_K = 4  # `parameter` is k; the value is 1 for a hit

cdef struct LossJob:
    Column codes, scores, weights
    Py_ssize_t classes, class_stride, pieces  # a single class means scores of the positive class
    int loss
    double parameter, least, greatest, sum_tolerance
    double* per_row
    double[MAX_PIECES] loss_sums, weight_sums
    bint bad, unnormalised


cdef inline double log_of(double value) noexcept nogil:
    """The logarithm of a positive normal number, to about one ulp, in a form that vectorises."""
    cdef int64_t bits = bits_of(value), one = bits_of(1)
    cdef int64_t biased = <uint64_t>(bits - bits_of(M_SQRT1_2) + one) >> 52
    cdef double near_one = double_of(bits - (biased << 52) + one)  # 0.707 to 1.414
    cdef double f = (near_one - 1) / (near_one + 1), s = f * f, series = 1.0 / 21
    cdef int term
    for term in range(9, 0, -1):  # log(x) = 2 atanh((x - 1) / (x + 1))
        series = series * s + 1.0 / (2 * term + 1)
    return (<int32_t>biased - 1023) * M_LN2 + (2 * f + 2 * f * s * series)


cdef inline double clip(double value, double low, double high) noexcept nogil:
    return min(max(value, low), high)


cdef inline bint all_within(
    const double* values, Py_ssize_t size, double low, double high
) noexcept nogil:
    cdef int64_t outside = 0
    cdef Py_ssize_t i
    for i in range(size):
        outside |= not ((values[i] >= low) & (values[i] <= high))
    return not outside


cdef inline const double* load_class(
    const Column* scores, Py_ssize_t class_stride, Py_ssize_t c, Py_ssize_t start, Py_ssize_t size,
    double* spare,
) noexcept nogil:
    """Load one class of a block, and fetch as much of the next block, which hardware would miss."""
    cdef Column column = scores[0]
    cdef const char* next_block = scores.data + (start + size) * scores.stride
    cdef Py_ssize_t line, share = size * scores.itemsize
    column.data += c * class_stride
    next_block += c * (share if class_stride == scores.itemsize else class_stride)
    for line in range(share // 64):
        prefetch(next_block, 64 * line)
    return load_doubles(&column, start, size, spare)


cdef bint binary_terms(
    const LossJob* job, Py_ssize_t start, Py_ssize_t size, const int64_t* codes, double* terms
) noexcept nogil:
    cdef double[BLOCK] spare
    cdef const double* scores = load_doubles(&job.scores, start, size, spare)
    cdef double error
    cdef Py_ssize_t i
    if job.loss == HINGE:
        for i in range(size):
            terms[i] = scores[i] if codes[i] else -scores[i]
    elif job.loss == BRIER:
        for i in range(size):
            error = clip(scores[i], 0, 1) - <int32_t>codes[i]
            terms[i] = 2 * error * error
    else:
        for i in range(size):
            terms[i] = scores[i] if codes[i] else 1 - scores[i]
    return all_within(scores, size, job.least, job.greatest)


cdef bint matrix_terms(
    LossJob* job, Py_ssize_t start, Py_ssize_t size, const int64_t* codes, double* terms
) noexcept nogil:
    cdef double[BLOCK] spare, own, sums
    cdef int64_t[BLOCK] offsets
    cdef const double* scores
    cdef double error
    cdef bint valid = True
    cdef Py_ssize_t i, c
    for i in range(size):
        offsets[i] = codes[i] * job.class_stride
        sums[i], terms[i] = 0, -INFINITY if job.loss == HINGE else 0
    if job.loss != BRIER and job.loss != NO_LOSS:
        load(&job.scores, start, size, offsets, <double*>own)
    for c in range(job.classes):
        scores = load_class(&job.scores, job.class_stride, c, start, size, spare)
        valid &= all_within(scores, size, job.least, job.greatest)
        for i in range(size):
            sums[i] += scores[i]
        if job.loss == BRIER:
            for i in range(size):
                error = clip(scores[i], 0, 1) - (1.0 if codes[i] == c else 0.0)
                terms[i] += error * error
        elif job.loss == HINGE:
            for i in range(size):
                terms[i] = max(terms[i], -INFINITY if codes[i] == c else scores[i])
        elif job.loss == TOP_K:  # of tied classes, the later ranks higher
            for i in range(size):
                terms[i] += 1.0 if (scores[i] > own[i]) | (
                    (scores[i] == own[i]) & (c > codes[i])
                ) else 0.0
    if job.loss == LOG_LOSS:
        memcpy(terms, own, 8 * size)
    elif job.loss == HINGE:
        for i in range(size):
            terms[i] = own[i] - terms[i]
    if not all_within(sums, size, 1 - job.sum_tolerance, 1 + job.sum_tolerance):
        job.unnormalised = True
    return valid


cdef inline void finish_terms(const LossJob* job, Py_ssize_t size, double* terms) noexcept nogil:
    """Turn the true class's probability, margin or rank into its loss."""
    cdef double parameter = job.parameter
    cdef Py_ssize_t i
    if job.loss == LOG_LOSS:
        for i in range(size):
            terms[i] = -log_of(clip(terms[i], parameter, 1 - parameter))
    elif job.loss == HINGE:
        for i in range(size):
            terms[i] = max(1 - terms[i], 0.0)
    elif job.loss == TOP_K:
        for i in range(size):
            terms[i] = 1.0 if terms[i] < parameter else 0.0


cdef inline bint load_codes(
    const Column* column, Py_ssize_t start, Py_ssize_t size, uint64_t count, int64_t* codes
) noexcept nogil:
    cdef const int64_t* labels = load_labels(column, start, size, codes)
    cdef int64_t outside = 0
    cdef Py_ssize_t i
    if not labels:
        return False
    memmove(codes, labels, 8 * size)
    for i in range(size):
        outside |= <uint64_t>codes[i] >= count
    return not outside


cdef void loss_task(void* context, Py_ssize_t piece, void* _scratch) noexcept nogil:
    cdef LossJob* job = <LossJob*>context
    cdef Py_ssize_t start = piece_start(job.codes.size, job.pieces, piece), size, i
    cdef Py_ssize_t stop = piece_start(job.codes.size, job.pieces, piece + 1)
    cdef int64_t[BLOCK] codes
    cdef double[BLOCK] terms, spare
    cdef const double* weights = NULL
    cdef double loss_sum = 0, weight_sum = 0
    while start < stop:
        size = min(BLOCK, stop - start)
        if job.weights.data:
            weights = load_weights(&job.weights, start, size, spare)
        if not (
            (weights or not job.weights.data)
            and load_codes(&job.codes, start, size, max(job.classes, 2), codes)
            and (
                binary_terms(job, start, size, codes, terms) if job.classes == 1
                else matrix_terms(job, start, size, codes, terms)
            )
        ):
            job.bad = True
            return
        finish_terms(job, size, terms)
        if job.per_row:
            memcpy(job.per_row + start, terms, 8 * size)
        if weights:
            for i in range(size):
                terms[i] *= weights[i]
        loss_sum += sum_of(terms, size)
        weight_sum += sum_of(weights, size) if weights else size
        start += size
    job.loss_sums[piece], job.weight_sums[piece] = loss_sum, weight_sum


def sum_losses(
    cnp.ndarray codes not None, cnp.ndarray scores not None, cnp.ndarray weights, int loss,
    double parameter, double least, double greatest, double sum_tolerance, cnp.ndarray per_row,
):
    """Return (weighted sum of losses, sum of weights, whether every row of scores sums to 1).

    `codes` are columns of 2-D scores, or 0 and 1 beside 1-D scores. `per_row`, if given, receives
    the unweighted losses. None means a bad code or weight, or a score outside least..greatest.
    """
    cdef LossJob job
    cdef Py_ssize_t rows = len(scores)
    if scores.ndim > 2 or not cnp.PyArray_SIZE(scores):
        raise TypeError("A kernel got scores of the wrong shape.")
    open_axis(&job.scores, scores, 0)
    open_column(&job.codes, codes, rows)
    open_column(&job.weights, weights, rows)
    job.classes = scores.shape[1] if scores.ndim == 2 else 1
    job.class_stride = scores.strides[scores.ndim - 1]
    job.loss, job.parameter, job.sum_tolerance = loss, parameter, sum_tolerance
    job.least, job.greatest = least, greatest
    job.per_row = NULL if per_row is None else <double*>buffer_of(per_row, cnp.NPY_DOUBLE, rows)
    job.bad = job.unnormalised = False
    job.pieces = count_pieces(rows, max(PIECE_ROWS // job.classes, BLOCK))
    run_tasks(loss_task, &job, job.pieces, rows * job.classes, 0)
    if job.bad:
        return None
    total = sum_of(job.loss_sums, job.pieces)
    return total, sum_of(job.weight_sums, job.pieces), not job.unnormalised


cdef struct TopJob:
    Column scores
    Py_ssize_t rows, classes, outer_stride, class_stride, pieces
    int32_t* top
    bint bad


cdef inline bint top_across_rows(
    const TopJob* job, Column column, Py_ssize_t start, Py_ssize_t size, int32_t* top
) noexcept nogil:
    # Each class writes to the other half, as updates in place compile to mispredicted branches.
    cdef double[2][BLOCK] best, best_class
    cdef double[BLOCK] spare
    cdef const double* scores
    cdef double score, before, class_before
    cdef int64_t bad = 0
    cdef Py_ssize_t i, c, half = 0
    for i in range(size):
        best[0][i], best_class[0][i] = -INFINITY, 0
    for c in range(job.classes):
        scores = load_class(&column, job.class_stride, c, start, size, spare)
        for i in range(size):
            score, before, class_before = scores[i], best[half][i], best_class[half][i]
            bad |= not score < INFINITY
            best_class[1 - half][i] = <double>c if score > before else class_before
            best[1 - half][i] = max(before, score)
        half = 1 - half
    for i in range(size):
        top[i] = <int32_t>best_class[half][i]
        bad |= best[half][i] == -INFINITY
    return not bad


cdef void top_task(void* context, Py_ssize_t piece, void* _scratch) noexcept nogil:
    cdef TopJob* job = <TopJob*>context
    cdef Py_ssize_t row = piece_start(job.rows, job.pieces, piece), size, inner = job.scores.size
    cdef Py_ssize_t stop = piece_start(job.rows, job.pieces, piece + 1)
    cdef Column column = job.scores
    while row < stop:
        size = min(BLOCK, stop - row, inner - row % inner)
        column.data = job.scores.data + row // inner * job.outer_stride
        if not top_across_rows(job, column, row % inner, size, job.top + row):
            job.bad = True
        row += size


def top_classes(cnp.ndarray scores not None):
    """Return the first best class of each row of (rows, classes) or (outer, classes, inner) scores.

    A masked class may score -inf. None means NaN, +inf or a row with nothing but -inf.
    """
    cdef TopJob job
    if not 2 <= scores.ndim <= 3:
        raise TypeError("A kernel got scores of the wrong shape.")
    open_axis(&job.scores, scores, 2 if scores.ndim == 3 else 0)
    job.rows = job.scores.size * (scores.shape[0] if scores.ndim == 3 else 1)
    job.classes, job.class_stride = scores.shape[1], scores.strides[1]
    job.outer_stride, job.bad = scores.strides[0], False
    cdef cnp.ndarray top = empty(job.rows, cnp.NPY_INT32)
    job.top = <int32_t*>top.data
    job.pieces = count_pieces(job.rows, max(2 * PIECE_ROWS // max(job.classes, 1), 64))
    run_tasks(top_task, &job, job.pieces, job.rows * job.classes, 0)
    return None if job.bad else top
