# Sweep a threshold table: the positive and negative weight per score, highest score first.

cdef struct Sweep:
    double tp, fp  # weight above the next score
    double area, precision_sum
    double tp_scale, fp_scale  # powers of two near 1 / total, which keep products in range
    double fp_limit  # the area ends at this scaled fp
    bint with_precision

cdef struct Summary:
    double roc_area, average_precision, positives, negatives


cdef inline double scale_for(double total) noexcept nogil:
    cdef int exponent
    frexp(total, &exponent)
    return ldexp(1, -max(exponent, -1000))


cdef inline Sweep start_sweep(
    double positives, double negatives, double max_fpr, bint with_precision
) noexcept nogil:
    cdef double fp_scale = scale_for(negatives)
    return Sweep(
        0, 0, 0, 0, scale_for(positives), fp_scale,
        max_fpr * (negatives * fp_scale) if max_fpr < 1 else INFINITY, with_precision,
    )


cdef void sweep_rows(
    Sweep* sweep, const double* positive, const double* negative, Py_ssize_t size
) noexcept nogil:
    cdef double tp = sweep.tp, fp = sweep.fp, scale = sweep.tp_scale, limit = sweep.fp_limit
    cdef double area = 0, precision_sum = 0, fp_scale = sweep.fp_scale, left, run, rise, width
    cdef bint with_precision = sweep.with_precision
    cdef Py_ssize_t i
    for i in range(size):
        left, run, rise = fp * fp_scale, negative[i] * fp_scale, positive[i] * scale
        if left + run <= limit:
            area += run * (tp * scale + 0.5 * rise)
        elif left < limit:
            width = limit - left
            area += width * (tp * scale + 0.5 * rise * (width / run))
        tp += positive[i]
        fp += negative[i]
        if with_precision and tp > 0:
            precision_sum += rise * (tp / (tp + fp))
    sweep.tp, sweep.fp = tp, fp
    sweep.area += area
    sweep.precision_sum += precision_sum


cdef inline Summary finish_sweep(const Sweep* sweep) noexcept nogil:
    """Turn the sums into rates. An undefined one is 0 / 0, which is NaN."""
    cdef double positives = sweep.tp * sweep.tp_scale
    cdef double area = sweep.area / (positives * (sweep.fp * sweep.fp_scale))
    cdef double precision = sweep.precision_sum / positives
    # Rounded weights can leave a perfect ranking one step above 1.
    return Summary(1 if area > 1 else area, 1 if precision > 1 else precision, sweep.tp, sweep.fp)


cdef inline Summary summarize_rows(
    const double* positive, const double* negative, Py_ssize_t size, double max_fpr,
    bint with_precision,
) noexcept nogil:
    cdef Sweep sweep = start_sweep(
        sum_of(positive, size), sum_of(negative, size), max_fpr, with_precision
    )
    sweep_rows(&sweep, positive, negative, size)
    return finish_sweep(&sweep)


cdef inline tuple summary_tuple(Summary summary):
    return summary.roc_area, summary.average_precision, summary.positives, summary.negatives


def summarize_table(cnp.ndarray positive not None, cnp.ndarray negative not None, double max_fpr):
    """Return (ROC area up to `max_fpr`, average precision, positives, negatives)."""
    cdef Py_ssize_t size = cnp.PyArray_SIZE(positive)
    cdef const double* positives = <double*>buffer_of(positive, cnp.NPY_DOUBLE, size)
    cdef const double* negatives = <double*>buffer_of(negative, cnp.NPY_DOUBLE, size)
    cdef Summary summary
    with nogil:
        summary = summarize_rows(positives, negatives, size, max_fpr, True)
    return summary_tuple(summary)


cdef enum:
    KEEP_ALL = 0
    KEEP_ROC_CORNERS = 1  # drop a point whose step in equals its step out
    KEEP_RECALL_CHANGES = 2  # drop a point with the tp of both its neighbours


cdef Py_ssize_t accumulate_rows(
    const double* positive, const double* negative, Py_ssize_t size, int keep,
    double* tps, double* fps, int64_t* kept, Py_ssize_t room,
) noexcept nogil:
    """Return the number of points kept, or -1 if they need more `room`."""
    cdef double tp = 0, fp = 0, tp_step = 0, fp_step = 0, next_tp, next_fp
    cdef Py_ssize_t i, j, count = 0
    cdef bint matters, has_dropped = False
    tps[0] = fps[0] = 0
    if keep == KEEP_ALL:
        for i in range(size):
            tp += positive[i]
            fp += negative[i]
            tps[i + 1], fps[i + 1] = tp, fp
        return size
    for i in range(size):
        next_tp, next_fp = tp + positive[i], fp + negative[i]
        if keep == KEEP_ROC_CORNERS:
            matters = (next_tp - tp != tp_step) | (next_fp - fp != fp_step)
        else:
            matters = (next_tp != tp) | (tp_step != 0)
        count += matters | (i < 2)  # otherwise this point overwrites the one before
        if count > room:
            return -1
        tp_step, fp_step, tp, fp = next_tp - tp, next_fp - fp, next_tp, next_fp
        tps[count], fps[count] = tp, fp
        if count <= i:  # until a point is dropped, the pages of `kept` stay untouched
            if not has_dropped:
                for j in range(count):
                    kept[j] = j
                has_dropped = True
            kept[count - 1] = i
    return count


def accumulate_table(cnp.ndarray positive not None, cnp.ndarray negative not None, int keep):
    """Return (tp, fp, the table rows that were kept or None for all).

    tp and fp start with an extra 0 for flagging nothing. The first and last row are always kept.
    """
    cdef Py_ssize_t count = -1, size = cnp.PyArray_SIZE(positive)
    cdef const double* positives = <double*>buffer_of(positive, cnp.NPY_DOUBLE, size)
    cdef const double* negatives = <double*>buffer_of(negative, cnp.NPY_DOUBLE, size)
    cdef cnp.ndarray sums, kept
    cdef double* tps
    # Most curves keep under a third, and the pages of a full-size result cost more than a retry.
    # With fractional weights, every point of a ROC curve is a corner.
    cdef Py_ssize_t room = size
    if keep and size >= PIECE_ROWS and fmod(positives[0] + negatives[0], 1) == 0:
        room = size // 3
    while count < 0:
        sums = empty(2 * (room + 1), cnp.NPY_DOUBLE).reshape(2, room + 1)
        kept, tps = empty(room if keep else 0, cnp.NPY_INT64), <double*>sums.data
        with nogil:
            count = accumulate_rows(
                positives, negatives, size, keep, tps, tps + room + 1, <int64_t*>kept.data, room
            )
        room = size
    sums = first_columns(sums, count + 1)
    return sums[0], sums[1], None if count == size else kept[:count]


def trapezoids(cnp.ndarray x not None, cnp.ndarray y not None):
    """Return (the signed area under the points, whether x ever rises, whether it ever falls)."""
    cdef Column across, up
    cdef Py_ssize_t i, size, start = 0, points = cnp.PyArray_SIZE(x)
    cdef double[BLOCK] spare_x, spare_y, areas
    cdef const double* xs
    cdef const double* ys
    cdef double area = 0
    cdef int64_t rises = 0, falls = 0
    open_column(&across, x, points)
    open_column(&up, y, points)
    with nogil:
        while start + 1 < points:
            size = min(BLOCK, points - start)
            xs = load_doubles(&across, start, size, spare_x)
            ys = load_doubles(&up, start, size, spare_y)
            for i in range(size - 1):
                areas[i] = (xs[i + 1] - xs[i]) * (ys[i + 1] + ys[i])
                rises |= xs[i + 1] > xs[i]
                falls |= xs[i + 1] < xs[i]
            area += sum_of(areas, size - 1)
            start += size - 1
    return area / 2, rises != 0, falls != 0
