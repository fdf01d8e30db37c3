# How much a curve's area or average precision moves with the weight at each of its scores.

from libc.math cimport sqrt

cdef struct Curve:
    const double* positive  # the weight at each score, highest first
    const double* negative
    const double* positive_squares  # the sums of the squared weights
    const double* negative_squares
    double* positive_slopes  # these receive the result, or are NULL
    double* negative_slopes
    Py_ssize_t start, stop  # the scores of one curve

cdef struct Spread:
    double value  # of the metric, less any constant
    double variance  # of the metric
    double positives, negatives  # how many rows of equal weight each class is worth

cdef struct Totals:
    double positive, negative  # weights


cdef inline Spread weigh_classes(const Curve* curve, Totals* totals) noexcept nogil:
    cdef double positive = 0, negative = 0, positive_squares = 0, negative_squares = 0
    cdef Py_ssize_t i
    for i in range(curve.start, curve.stop):
        positive += curve.positive[i]
        negative += curve.negative[i]
        positive_squares += curve.positive_squares[i]
        negative_squares += curve.negative_squares[i]
    totals.positive, totals.negative = positive, negative
    return Spread(
        0,
        0,
        positive / positive_squares * positive if positive else 0,
        negative / negative_squares * negative if negative else 0,
    )


cdef inline double unbiased(double rows) noexcept nogil:
    """The factor of a slope that divides a class's variance by its rows less one."""
    return sqrt(rows / (rows - 1)) if rows >= 2 else 1


cdef inline double keep_slopes(
    const Curve* curve, Py_ssize_t i, double up, double down
) noexcept nogil:
    """Return what the rows of one score add to the variance."""
    if curve.positive_slopes:
        curve.positive_slopes[i], curve.negative_slopes[i] = up, down
    return curve.positive_squares[i] * up * up + curve.negative_squares[i] * down * down


cdef inline double share_inside(double room, double negative) noexcept nogil:
    """How much of a score's negative weight lies within the limit."""
    return 1 if negative < room else room / negative if room > 0 else 0


cdef inline Spread area_slopes(const Curve* curve, double max_fpr, double scale) noexcept nogil:
    """For the whole area, these are DeLong's placements and his variance."""
    cdef Totals totals
    cdef Spread spread = weigh_classes(curve, &totals)
    cdef double pairs = totals.positive * totals.negative, limit = max_fpr * totals.negative
    cdef double area = 0, height = 0, tp = 0, fp = 0, inside, up, down
    cdef Py_ssize_t i
    for i in range(curve.start, curve.stop):
        inside = 1 if max_fpr == 1 else share_inside(limit - fp, curve.negative[i])
        area += inside * curve.negative[i] * (height + 0.5 * inside * curve.positive[i])
        height += inside * curve.positive[i]
        fp += curve.negative[i]
    cdef double up_scale = scale * unbiased(spread.positives) / pairs
    cdef double down_scale = scale * unbiased(spread.negatives) / pairs
    cdef double mean_up = area / totals.positive
    cdef double mean_down = area / totals.negative - max_fpr * height
    spread.value, fp = scale * area / pairs, 0
    for i in range(curve.start, curve.stop):
        inside = 1 if max_fpr == 1 else share_inside(limit - fp, curve.negative[i])
        fp += curve.negative[i]
        up = max(limit - fp, 0.0) + 0.5 * inside * inside * curve.negative[i] - mean_up
        down = inside * (tp + 0.5 * inside * curve.positive[i] - height) - mean_down
        tp += curve.positive[i]
        spread.variance += keep_slopes(curve, i, up * up_scale, down * down_scale)
    return spread


cdef inline Spread precision_slopes(const Curve* curve, double scale) noexcept nogil:
    """A row changes the precision of every positive row from its own score down."""
    cdef Totals totals
    cdef Spread spread = weigh_classes(curve, &totals)
    cdef double tp = 0, fp = 0, total = 0, rise = 0, fall = 0, per_row, precision, share
    cdef Py_ssize_t i
    for i in range(curve.start, curve.stop):
        tp += curve.positive[i]
        fp += curve.negative[i]
        per_row = 1 / max(tp + fp, 1e-300)
        precision, share = tp * per_row, curve.positive[i] * per_row
        total += curve.positive[i] * precision
        rise += share * (1 - precision)
        fall += share * precision
    cdef double average = total / totals.positive
    cdef double up_scale = scale * unbiased(spread.positives) / totals.positive
    cdef double down_scale = -scale * unbiased(spread.negatives) / totals.positive
    spread.value, tp, fp = scale * average, 0, 0
    for i in range(curve.start, curve.stop):
        tp += curve.positive[i]
        fp += curve.negative[i]
        per_row = 1 / max(tp + fp, 1e-300)
        precision, share = tp * per_row, curve.positive[i] * per_row
        spread.variance += keep_slopes(
            curve, i, (precision + rise - average) * up_scale, fall * down_scale
        )
        rise -= share * (1 - precision)
        fall -= share * precision
    return spread
