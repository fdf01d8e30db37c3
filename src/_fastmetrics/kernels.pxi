# The vector kernels' entry points. baseline.pyx, avx2.pyx and avx512.pyx compile this one source.
#
# A kernel that meets bad data returns None. The caller then finds the row and words the error,
# which keeps the loops free of bookkeeping. Another thread may write to an input at any time, so a
# value is copied before it is checked and used as an index.

cimport numpy as cnp

cnp.import_array()

include "common/bounds.pxi"

include "rows/append.pxi"
include "rows/losses.pxi"
include "rows/scan.pxi"

include "count/batches.pxi"
include "count/histogram.pxi"
include "count/mask.pxi"
include "count/multilabel.pxi"
include "count/pairs.pxi"

include "sort/grouping.pxi"
include "sort/runs.pxi"
include "sort/selection.pxi"
include "sort/summary.pxi"
include "sort/sweep.pxi"
include "sort/tracing.pxi"

include "queries/measures.pxi"

include "stats/beta.pxi"
include "stats/coarsening.pxi"
include "stats/influence.pxi"
include "stats/ratio.pxi"
include "stats/resampling.pxi"
include "stats/slopes.pxi"
include "stats/trapezoids.pxi"
