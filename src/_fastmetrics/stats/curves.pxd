# Turn a threshold table into the points of a curve.

from libc.math cimport fabs
from libc.stdint cimport int64_t

from _fastmetrics.common.bits cimport bits_of

cdef enum:  # which points to keep
    KEEP_ALL = 0
    KEEP_ROC_CORNERS = 1  # drop a point whose step in equals its step out
    KEEP_RECALL_CHANGES = 2  # drop a point with the tp of both its neighbours


cdef inline Py_ssize_t accumulate_rows(
    const double* positive, const double* negative, Py_ssize_t size, int keep,
    double* tps, double* fps, int64_t* kept, Py_ssize_t room,
) noexcept nogil:
    """Return the number of points kept, or -1 if they need more `room`."""
    cdef double tp = 0, fp = 0, tp_step = 0, fp_step = 0, next_tp, next_fp, change
    cdef Py_ssize_t i, j, count = 0
    cdef bint has_dropped = False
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
            change = fabs(next_tp - tp - tp_step) + fabs(next_fp - fp - fp_step)
        else:
            change = fabs(next_tp - tp) + fabs(tp_step)
        # A point that is not counted overwrites the one before. Comparing bits spares the two
        # flags of a float comparison, whose partial register writes can chain the iterations.
        count += (bits_of(change) != 0) | (i < 2)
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
