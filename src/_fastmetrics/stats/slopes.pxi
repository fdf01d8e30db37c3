# The entry point of slopes.pxd.

cimport numpy as cnp
from libc.stdint cimport int64_t

from _fastmetrics.common.arrays cimport buffer_of, zeros
from _fastmetrics.stats.slopes cimport Curve, Spread, area_slopes, precision_slopes


def curve_slopes(
    tuple weights not None, tuple squares not None, cnp.ndarray starts not None, bint of_precision,
    double max_fpr, double scale, cnp.ndarray slopes,
):
    """Return (value, variance, effective positives and negatives) for each curve of a table.

    `weights` and `squares` are (positive, negative), and a curve is starts[i]:starts[i + 1] of
    them. `slopes`, if given, receives those of `scale` times average precision or the ROC area.
    """
    cdef Curve curve
    cdef Py_ssize_t i, size = len(weights[0]), count = cnp.PyArray_SIZE(starts) - 1
    cdef const int64_t* bounds = <int64_t*>buffer_of(starts, cnp.NPY_INT64, count + 1)
    cdef cnp.ndarray found = zeros(count, 4, cnp.NPY_DOUBLE)
    cdef Spread* spreads = <Spread*>found.data
    curve.positive = <double*>buffer_of(weights[0], cnp.NPY_DOUBLE, size)
    curve.negative = <double*>buffer_of(weights[1], cnp.NPY_DOUBLE, size)
    curve.positive_squares = <double*>buffer_of(squares[0], cnp.NPY_DOUBLE, size)
    curve.negative_squares = <double*>buffer_of(squares[1], cnp.NPY_DOUBLE, size)
    curve.positive_slopes = curve.negative_slopes = NULL
    if slopes is not None:
        curve.positive_slopes = <double*>buffer_of(slopes, cnp.NPY_DOUBLE, 2 * size)
        curve.negative_slopes = curve.positive_slopes + size
    with nogil:
        for i in range(count):
            curve.start, curve.stop = max(bounds[i], 0), min(bounds[i + 1], size)
            if of_precision:
                spreads[i] = precision_slopes(&curve, scale)
            else:
                spreads[i] = area_slopes(&curve, max_fpr, scale)
    return found
