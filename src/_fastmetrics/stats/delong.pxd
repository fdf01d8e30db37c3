# DeLong's variance of the ROC area, from one sweep of the threshold table.

from libc.math cimport sqrt

cdef struct Placements:
    double area  # under the whole ROC curve
    double tp, fp  # weight above the next score
    double per_positive, per_negative  # the reciprocal of each class's weight
    double[2] scale  # from placement to term, for a negative and a positive row
    double[2] term  # of a negative and a positive row at the last score


cdef inline Placements start_placements(tuple summary):
    cdef Placements sweep
    cdef double positives = summary[2], negatives = summary[3]
    sweep.area, sweep.tp, sweep.fp = summary[0], 0, 0
    sweep.per_positive, sweep.per_negative = 1 / positives, 1 / negatives
    sweep.scale[0] = 1 / sqrt(negatives * (negatives - 1))
    sweep.scale[1] = 1 / sqrt(positives * (positives - 1))
    return sweep


cdef inline double place_rows(Placements* sweep, double positive, double negative) noexcept nogil:
    """Move on to the next score, and return what its rows add to DeLong's variance.

    A row's placement is the share of the other class that it is ranked rightly against. Its term is
    how far that is from the area, scaled so that the squares add up to the variance.
    """
    cdef double down = (sweep.tp + 0.5 * positive) * sweep.per_positive - sweep.area
    cdef double up = 1 - sweep.area - (sweep.fp + 0.5 * negative) * sweep.per_negative
    down, up = down * sweep.scale[0], up * sweep.scale[1]
    sweep.term[0], sweep.term[1] = down, up
    sweep.tp += positive
    sweep.fp += negative
    return negative * down * down + positive * up * up
