# The vector kernels. baseline.pyx, avx2.pyx and avx512.pyx compile this one source.
#
# A kernel that meets bad data returns None. The caller then finds the row and words the error,
# which keeps the loops free of bookkeeping. Another thread may write to an input at any time, so a
# value is copied before it is checked and used as an index.

cimport cython
cimport numpy as cnp
from libc.float cimport DBL_MAX
from libc.math cimport INFINITY, M_LN2, M_SQRT1_2, NAN, fabs, fmod, frexp, ldexp, sqrt
from libc.stdint cimport (
    INT64_MAX, INT64_MIN, int8_t, int16_t, int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t,
)
from libc.string cimport memcpy, memmove, memset

from _fastmetrics.tasks cimport count_pieces, piece_start, run_tasks

cnp.import_array()

include "arrays.pxi"
include "columns.pxi"
include "labels.pxi"
include "counting.pxi"
include "multilabel.pxi"
include "sweep.pxi"
include "leaf.pxi"
include "ranking.pxi"
include "splitters.pxi"
include "emit.pxi"
include "partition.pxi"
include "sorting.pxi"
include "rows.pxi"
include "streaming.pxi"
include "resampling.pxi"
include "grouping.pxi"
