# Sweep a threshold table: the positive and negative weight per score, highest score first.

from libc.math cimport INFINITY, frexp, ldexp

from _fastmetrics.common.columns cimport BLOCK, count_blocks
from _fastmetrics.common.pieces cimport MAX_PIECES, piece_start
from _fastmetrics.common.sums cimport sum_of

cdef struct Sweep:
    double tp, fp  # weight above the next score
    double area  # under the scaled ROC curve so far
    # The sum of precision times the scaled rise in tp, so far. Its first part is exact and the rest
    # is tiny, so the whole has the same bits however the table is cut into stretches or runs.
    double precision_sum, precision_rest
    double tp_scale, fp_scale  # powers of two near 1 / total, which keep products in range
    double fp_limit  # the area ends at this scaled fp
    bint with_precision  # whether to keep `precision_sum`

cdef struct Summary:  # also a row of four float64
    double roc_area  # up to the greatest false positive rate asked for
    double average_precision  # meaningful only if it was asked for
    double positives, negatives  # the weight of each class

cdef struct TableSweep:
    const double* positive  # a column of the table
    const double* negative  # the other
    Py_ssize_t size  # in rows
    Py_ssize_t pieces  # that threads share
    Sweep[MAX_PIECES] sweeps  # of each


cdef inline double scale_for(double total) noexcept nogil:
    cdef int exponent
    frexp(total, &exponent)
    return ldexp(1, -max(exponent, -1000))


cdef inline Sweep start_sweep(
    double positives, double negatives, double max_fpr, bint with_precision
) noexcept nogil:
    cdef double fp_scale = scale_for(negatives)
    return Sweep(
        0, 0, 0, 0, 0, scale_for(positives), fp_scale,
        max_fpr * (negatives * fp_scale) if max_fpr < 1 else INFINITY, with_precision,
    )


cdef inline void sweep_block(
    Sweep* sweep, const double* positive, const double* negative, Py_ssize_t size
) noexcept nogil:
    cdef double[BLOCK + 1] tps, fps
    cdef double[BLOCK] terms, rests
    cdef double tp = sweep.tp, fp = sweep.fp, scale = sweep.tp_scale, fp_scale = sweep.fp_scale
    cdef double run, width, term, limit = sweep.fp_limit
    cdef Py_ssize_t i
    tps[0], fps[0] = tp, fp
    for i in range(size):
        tp, fp = tp + positive[i], fp + negative[i]
        tps[i + 1], fps[i + 1] = tp, fp
    sweep.tp, sweep.fp = tp, fp
    if fp * fp_scale <= limit:
        for i in range(size):
            terms[i] = negative[i] * fp_scale * (tps[i] * scale + 0.5 * (positive[i] * scale))
        sweep.area += sum_of(terms, size)
    elif fps[0] * fp_scale < limit:
        for i in range(size):
            run = negative[i] * fp_scale
            width = min(run, limit - fps[i] * fp_scale)
            if width > 0:
                sweep.area += width * (tps[i] * scale + 0.5 * (positive[i] * scale) * (width / run))
    if sweep.with_precision:
        for i in range(size):
            tp = tps[i + 1]
            term = positive[i] * scale * (tp / (tp + fps[i + 1] if tp > 0 else 1))
            terms[i] = (term + 2) - 2  # a multiple of 2**-51, and the terms add up to about 1
            rests[i] = term - terms[i]
        sweep.precision_sum += sum_of(terms, size)
        sweep.precision_rest += sum_of(rests, size)


cdef inline void sweep_rows(
    Sweep* sweep, const double* positive, const double* negative, Py_ssize_t size
) noexcept nogil:
    cdef Py_ssize_t block, start
    for block in range(count_blocks(size)):
        start = block * BLOCK
        sweep_block(sweep, positive + start, negative + start, min(BLOCK, size - start))


cdef inline void sweep_wins(
    Sweep* sweep, double positive, double negative, double wins
) noexcept nogil:
    """Add to the whole area a stretch in which positives win so many of the pairs."""
    sweep.area += (negative * sweep.tp + wins) * sweep.tp_scale * sweep.fp_scale
    sweep.tp += positive
    sweep.fp += negative


cdef inline Summary finish_sweep(const Sweep* sweep) noexcept nogil:
    """Turn the sums into rates. An undefined one is 0 / 0, which is NaN."""
    cdef double positives = sweep.tp * sweep.tp_scale
    cdef double area = sweep.area / (positives * (sweep.fp * sweep.fp_scale))
    cdef double precision = (sweep.precision_sum + sweep.precision_rest) / positives
    # Rounded weights can leave a perfect ranking one step above 1.
    return Summary(1 if area > 1 else area, 1 if precision > 1 else precision, sweep.tp, sweep.fp)


cdef inline Summary join_sweeps(const Sweep* sweeps, Py_ssize_t count) noexcept nogil:
    """Finish the sweeps of consecutive stretches of one table."""
    cdef Sweep whole = sweeps[count - 1]
    cdef Py_ssize_t i
    for i in range(count - 1):
        whole.area += sweeps[i].area
        whole.precision_sum += sweeps[i].precision_sum
        whole.precision_rest += sweeps[i].precision_rest
    return finish_sweep(&whole)


cdef inline Summary summarize_rows(
    const double* positive, const double* negative, Py_ssize_t size, double max_fpr,
    bint with_precision,
) noexcept nogil:
    cdef Sweep sweep = start_sweep(
        sum_of(positive, size), sum_of(negative, size), max_fpr, with_precision
    )
    sweep_rows(&sweep, positive, negative, size)
    return finish_sweep(&sweep)


cdef inline void weigh_task(void* context, Py_ssize_t piece, void* _scratch) noexcept nogil:
    cdef TableSweep* job = <TableSweep*>context
    cdef Py_ssize_t start = piece_start(job.size, job.pieces, piece)
    cdef Py_ssize_t size = piece_start(job.size, job.pieces, piece + 1) - start
    job.sweeps[piece].tp = sum_of(job.positive + start, size)
    job.sweeps[piece].fp = sum_of(job.negative + start, size)


cdef inline void sweep_task(void* context, Py_ssize_t piece, void* _scratch) noexcept nogil:
    cdef TableSweep* job = <TableSweep*>context
    cdef Py_ssize_t start = piece_start(job.size, job.pieces, piece)
    cdef Py_ssize_t size = piece_start(job.size, job.pieces, piece + 1) - start
    cdef Sweep sweep = job.sweeps[piece]  # which shares its cache lines with other threads
    sweep_rows(&sweep, job.positive + start, job.negative + start, size)
    job.sweeps[piece] = sweep


cdef inline tuple summary_tuple(Summary summary):
    return summary.roc_area, summary.average_precision, summary.positives, summary.negatives
