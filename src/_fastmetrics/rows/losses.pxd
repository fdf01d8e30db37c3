# The loss of each row of scores, and the weighted sum of those.
#
# A block of rows is read one class at a time, so every step is a vector operation across rows,
# whatever the number of classes and the memory order. Log loss needs little but a check of each
# score, so it reads a matrix in C order straight through.

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

from _fastmetrics.common.bounds cimport all_within
from _fastmetrics.common.columns cimport (
    BLOCK, Column, count_blocks, load, load_codes, load_doubles, load_weights,
)
from _fastmetrics.common.pieces cimport MAX_PIECES, piece_start
from _fastmetrics.common.sums cimport sum_of
from _fastmetrics.rows.logarithms cimport log_of
from _fastmetrics.rows.matrix cimport class_of

cdef enum:  # which loss to compute
    NO_LOSS = 0  # only check the scores
    LOG_LOSS = 1  # `parameter` is the least probability
    BRIER = 2  # summed over the classes, and times `parameter`; 0.5 gives the usual binary score
    HINGE = 3
    TOP_K = 4  # `parameter` is k; the value is 1 for a hit

cdef enum:
    THROUGH_SCORES = 4 * BLOCK

cdef struct LossJob:
    Column codes  # each row's true class
    Column scores  # of the first class
    Column weights  # optional
    Py_ssize_t classes  # 1 means scores of the positive class
    Py_ssize_t class_stride  # bytes from one class to the next
    Py_ssize_t pieces  # that threads share
    int loss  # one of the enum above
    double parameter  # of that loss
    double least, greatest  # the bounds of a valid score
    double sum_tolerance  # how far from 1 a row's scores may sum
    double* per_row  # receives the unweighted losses, or NULL
    double[MAX_PIECES] loss_sums, weight_sums  # each piece's result
    bint bad  # a code, score or weight was invalid
    bint unnormalised  # some row's scores did not sum to 1


cdef inline double clip(double value, double low, double high) noexcept nogil:
    return min(max(value, low), high)


cdef inline bint binary_terms(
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


cdef inline void sum_rows(
    const double* scores, Py_ssize_t rows, Py_ssize_t classes, double* sums
) noexcept nogil:
    """Of two classes or more. Each row adds up pairs, which every instruction set loads whole."""
    cdef double[2 * BLOCK] pairs
    cdef const double* four
    cdef Py_ssize_t i, c, lane
    for i in range(rows):
        pairs[2 * i], pairs[2 * i + 1] = scores[i * classes], scores[i * classes + 1]
    for c in range((classes - 2) // 4):
        four = scores + 2 + 4 * c
        for i in range(rows):
            for lane in range(2):
                pairs[2 * i + lane] += four[i * classes + lane] + four[i * classes + 2 + lane]
    for i in range(rows):
        sums[i] = pairs[2 * i] + pairs[2 * i + 1]
    for c in range(classes - (classes - 2) % 4, classes):
        for i in range(rows):
            sums[i] += scores[i * classes + c]


cdef inline bint is_read_through(const LossJob* job) noexcept nogil:
    return (
        (job.loss == LOG_LOSS or job.loss == NO_LOSS)
        and job.class_stride == job.scores.itemsize
        and job.scores.stride == job.classes * job.class_stride
        and 4 * job.classes <= THROUGH_SCORES
    )


cdef inline bint terms_read_through(
    LossJob* job, Py_ssize_t start, Py_ssize_t size, const int64_t* codes, double* terms
) noexcept nogil:
    cdef double[THROUGH_SCORES] spare
    cdef double[BLOCK] sums
    cdef const double* scores
    cdef Column flat = job.scores
    cdef Py_ssize_t i, rows, count, done = 0, classes = job.classes
    cdef bint valid = True
    flat.stride = flat.itemsize
    while done < size:
        rows = min((THROUGH_SCORES // classes) & ~3, size - done)
        count = rows * classes
        scores = load_doubles(&flat, (start + done) * classes, min(BLOCK, count), spare)
        if scores == spare:
            for i in range(1, count_blocks(count)):
                load_doubles(
                    &flat, (start + done) * classes + i * BLOCK, min(BLOCK, count - i * BLOCK),
                    &spare[i * BLOCK],
                )
        valid &= all_within(scores, count, job.least, job.greatest)
        sum_rows(scores, rows, classes, &sums[done])
        for i in range(rows):
            terms[done + i] = scores[i * classes + codes[done + i]]
        done += rows
    if not all_within(sums, size, 1 - job.sum_tolerance, 1 + job.sum_tolerance):
        job.unnormalised = True
    return valid


cdef inline bint matrix_terms(
    LossJob* job, Py_ssize_t start, Py_ssize_t size, const int64_t* codes, double* terms
) noexcept nogil:
    cdef double[BLOCK] spare, own, sums
    cdef int64_t[BLOCK] offsets
    cdef const double* scores
    cdef Column column
    cdef double error
    cdef bint valid = True
    cdef Py_ssize_t i, c
    if is_read_through(job):
        return terms_read_through(job, start, size, codes, terms)
    for i in range(size):
        offsets[i] = codes[i] * job.class_stride
        sums[i], terms[i] = 0, -INFINITY if job.loss == HINGE else 0
    if job.loss != BRIER and job.loss != NO_LOSS:
        load(&job.scores, start, size, offsets, <double*>own)
    for c in range(job.classes):
        column = class_of(&job.scores, job.class_stride, c, start, size)
        scores = load_doubles(&column, start, size, spare)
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
    elif job.loss == BRIER:
        for i in range(size):
            terms[i] *= parameter
    elif job.loss == TOP_K:
        for i in range(size):
            terms[i] = 1.0 if terms[i] < parameter else 0.0


cdef inline void loss_task(void* context, Py_ssize_t piece, void* _scratch) noexcept nogil:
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
