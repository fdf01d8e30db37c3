# Measure how well the scores of each query rank its rows.

from libc.float cimport DBL_MAX
from libc.math cimport INFINITY, M_LN2
from libc.stdint cimport INT64_MAX, INT64_MIN, int64_t

from _fastmetrics.common.bits cimport bits_of
from _fastmetrics.common.columns cimport BLOCK, Column, load_doubles
from _fastmetrics.common.pieces cimport MAX_PIECES
from _fastmetrics.queries.order cimport Query, Sorter, open_sorter, sort_best, sort_query
from _fastmetrics.rows.logarithms cimport log_of
from _fastmetrics.sort.keys cimport load_masked_keys

cdef enum:  # what to measure
    GAINS = 0  # the fields below
    SIGNED_GAINS = 1  # the same but for the ideal, and a gain may be negative
    LABEL_PRECISION = 2  # these three have one field, and give tied rows their worst rank
    LABEL_LOSS = 3
    COVERAGE = 4

cdef enum:  # the fields of GAINS; where rows tie, each is the mean over their orders
    DCG, IDEAL_DCG, RECIPROCAL_RANK, HIT, FOUND, RELEVANT
    HAS_TIES  # whether a tie reaches into the best k rows
    GAIN_FIELDS

cdef struct QueryJob:
    Column truth, scores  # of all rows, or of the first row of two matrices
    Py_ssize_t truth_step, score_step  # bytes from one row of a matrix to the next
    const int64_t* starts  # each query's first row, then the end of the last; NULL for matrices
    Py_ssize_t count  # of queries
    Py_ssize_t longest  # the most rows of a query
    Py_ssize_t[MAX_PIECES + 1] firsts  # each piece's first query, then `count`
    int measure  # one of the first enum
    Py_ssize_t k  # from 1 to `longest`
    bint masks  # whether a score may be -inf
    double* discounts  # of the first k ranks
    double* results  # [field][query]
    bint bad  # a score or a gain was invalid


cdef inline void fill_discounts(double* discounts, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(size):
        discounts[i] = M_LN2 / log_of(i + 2.0)


cdef inline Py_ssize_t read_query(
    const QueryJob* job, Py_ssize_t index, Query* rows
) noexcept nogil:
    """Return the number of relevant rows, or -1 for bad data."""
    cdef Column truth = job.truth, scores = job.scores
    cdef Py_ssize_t i, size, done = 0, first = job.starts[index] if job.starts else 0
    cdef double gain, least = -DBL_MAX if job.measure == SIGNED_GAINS else 0
    cdef double[BLOCK] spare
    cdef const double* gains
    cdef double* copies
    cdef int64_t bad = 0, relevant = 0
    truth.data += index * job.truth_step
    scores.data += index * job.score_step
    rows.size = job.starts[index + 1] - first if job.starts else scores.size
    while done < rows.size:
        size, copies = min(BLOCK, rows.size - done), rows.gains + done
        bad |= not load_masked_keys(&scores, first + done, size, rows.keys + done, job.masks)
        gains = load_doubles(&truth, first + done, size, spare)
        for i in range(size):
            gain = gains[i]
            copies[i] = gain
            bad |= not ((gain >= least) & (gain < INFINITY))
            relevant += gain > 0
        done += size
    return -1 if bad else relevant


cdef inline Py_ssize_t end_of_tie(
    Query rows, Py_ssize_t start, double* gain, Py_ssize_t* relevant
) noexcept nogil:
    """Find the rows that share the score at `start`, with their total gain and relevant number."""
    cdef Py_ssize_t stop = start + 1
    gain[0], relevant[0] = rows.gains[start], rows.gains[start] > 0
    while stop < rows.size and rows.keys[stop] == rows.keys[start]:
        gain[0] += rows.gains[stop]
        relevant[0] += rows.gains[stop] > 0
        stop += 1
    return stop


cdef inline void find_first_hit(Query rows, Py_ssize_t k, double* fields) noexcept nogil:
    cdef Py_ssize_t rank, relevant, stop, start = 0
    cdef double gain, chance, missed = 1  # the chance that no rank so far is relevant
    while start < rows.size and not rows.gains[start] > 0:
        start += 1
    if start == rows.size:
        return
    while start and rows.keys[start - 1] == rows.keys[start]:
        start -= 1
    stop = end_of_tie(rows, start, &gain, &relevant)
    for rank in range(start, min(stop, k)):
        chance = missed * relevant / (stop - rank)
        fields[RECIPROCAL_RANK] += chance / (rank + 1)
        fields[HIT] += chance
        missed *= <double>(stop - rank - relevant) / (stop - rank)
        if missed < 1e-18:  # what is left cannot change a sum
            fields[HIT] = 1
            break
    fields[HIT] = min(fields[HIT], 1.0)


cdef inline void sum_gains(
    Query rows, Py_ssize_t k, const double* discounts, double* fields
) noexcept nogil:
    cdef Py_ssize_t rank, relevant, stop, start = 0
    cdef double gain, dcg = 0, found = 0
    while start < k:
        stop = end_of_tie(rows, start, &gain, &relevant)
        if stop == start + 1:
            dcg += gain * discounts[start]
            found += relevant
        else:
            gain /= stop - start
            for rank in range(start, min(stop, k)):
                dcg += gain * discounts[rank]
            found += <double>relevant * (min(stop, k) - start) / (stop - start)
            fields[HAS_TIES] = 1
        start = stop
    fields[DCG], fields[FOUND] = dcg, found


cdef inline double ideal_dcg(Sorter* sorter, Py_ssize_t k, const double* discounts) noexcept nogil:
    cdef Query rows = sorter.whole
    cdef double total = 0
    cdef Py_ssize_t i
    for i in range(rows.size):
        rows.keys[i] = -(bits_of(rows.gains[i]) & INT64_MAX)
    rows = sort_best(sorter, k, False)
    for i in range(k):
        total += rows.gains[i] * discounts[i]
    return total


cdef inline void measure_gains(
    const QueryJob* job, Sorter* sorter, Py_ssize_t relevant, double* fields
) noexcept nogil:
    cdef Py_ssize_t k = min(job.k, sorter.whole.size)
    if not k or not (relevant or job.measure == SIGNED_GAINS):
        return
    cdef Query best = sort_best(sorter, k, True)
    sum_gains(best, k, job.discounts, fields)
    find_first_hit(best, k, fields)
    fields[RELEVANT] = relevant
    if job.measure == GAINS:
        fields[IDEAL_DCG] = ideal_dcg(sorter, min(k, relevant), job.discounts)
        fields[DCG] = min(fields[DCG], fields[IDEAL_DCG])  # the mean of a tie can round up


cdef inline double measure_labels(Sorter* sorter, Py_ssize_t relevant, int measure) noexcept nogil:
    """The mean, over relevant rows, of the precision there or the share of other rows not below."""
    cdef Query rows = sorter.whole
    cdef Py_ssize_t tied, stop = 0, found = 0
    cdef double gain, total = 0
    if relevant == 0 or relevant == rows.size:  # every order is perfect
        return measure == LABEL_PRECISION
    sort_query(sorter, rows)
    while found < relevant:
        stop = end_of_tie(rows, stop, &gain, &tied)
        found += tied
        total += tied * (<double>found / stop if measure == LABEL_PRECISION else stop - found)
    return total / (<double>relevant * (1 if measure == LABEL_PRECISION else rows.size - relevant))


cdef inline Py_ssize_t coverage(Query rows) noexcept nogil:
    cdef int64_t is_true, worst = INT64_MIN, covered = 0
    cdef Py_ssize_t i
    for i in range(rows.size):
        is_true = -<int64_t>(rows.gains[i] > 0)  # a mask, as a condition compiles to a branch
        worst = max(worst, (rows.keys[i] & is_true) | (INT64_MIN & ~is_true))
    for i in range(rows.size):
        covered += rows.keys[i] <= worst
    return covered


cdef inline void query_task(void* context, Py_ssize_t piece, void* scratch) noexcept nogil:
    cdef QueryJob* job = <QueryJob*>context
    cdef Sorter sorter
    cdef double[GAIN_FIELDS] fields
    cdef Py_ssize_t index, field, relevant
    open_sorter(&sorter, scratch, job.longest)
    for index in range(job.firsts[piece], job.firsts[piece + 1]):
        relevant = read_query(job, index, &sorter.whole)
        if relevant < 0:
            job.bad = True
            return
        if job.measure == COVERAGE:
            job.results[index] = coverage(sorter.whole) if relevant else 0
        elif job.measure > SIGNED_GAINS:
            job.results[index] = measure_labels(&sorter, relevant, job.measure)
        else:
            for field in range(GAIN_FIELDS):
                fields[field] = 0
            measure_gains(job, &sorter, relevant, fields)
            for field in range(GAIN_FIELDS):
                job.results[field * job.count + index] = fields[field]
