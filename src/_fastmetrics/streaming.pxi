# What the tables need to take in a batch: small in-place updates, checks and histograms.


cdef inline Py_ssize_t count_blocks(Py_ssize_t rows) noexcept nogil:
    return (rows + BLOCK - 1) // BLOCK


def add_pairs(
    cnp.ndarray matrix not None, cnp.ndarray truth not None, cnp.ndarray predicted not None,
    cnp.ndarray weights,
):
    """Add rows whose labels index `matrix`. Returns False, with nothing added, for any other."""
    cdef Column a, b, w
    cdef Py_ssize_t rows = cnp.PyArray_SIZE(truth), classes = len(matrix), block, start, size, i
    cdef bint weighted = weights is not None or cnp.PyArray_TYPE(matrix) == cnp.NPY_DOUBLE
    cdef char* table = <char*>buffer_of(
        matrix, cnp.NPY_DOUBLE if weighted else cnp.NPY_INT64, classes * classes
    )
    # Everything is read into this copy first, so a bad row leaves the matrix as it was.
    cdef cnp.ndarray staged = empty(2 * rows, cnp.NPY_DOUBLE)
    cdef double* amounts = <double*>staged.data
    cdef uint32_t* cells = <uint32_t*>(amounts + rows)
    cdef int64_t[BLOCK] true_codes, predicted_codes
    cdef const double* loaded
    open_column(&a, truth, rows)
    open_column(&b, predicted, rows)
    open_column(&w, weights, rows)
    for block in range(count_blocks(rows)):
        start = block * BLOCK
        size = min(BLOCK, rows - start)
        if not (
            load_codes(&a, start, size, classes, true_codes)
            and load_codes(&b, start, size, classes, predicted_codes)
        ):
            return False
        for i in range(size):
            cells[start + i] = <uint32_t>true_codes[i] * <uint32_t>classes + predicted_codes[i]
        if w.data:
            loaded = load_weights(&w, start, size, amounts + start)
            if not loaded:
                return False
            memmove(amounts + start, loaded, 8 * size)
        elif weighted:
            for i in range(size):
                amounts[start + i] = 1
    if weighted and not sum_of(amounts, rows) < 1e300:
        return False
    if not weighted:
        amounts = NULL
    add_cells(table, cells, amounts, rows)
    return True


def add_top_classes(
    cnp.ndarray matrix not None, cnp.ndarray truth not None, cnp.ndarray scores not None,
    Py_ssize_t most_rows,
):
    """`add_pairs` for the best classes of (rows, classes) scores that float64 holds exactly."""
    cdef Py_ssize_t itemsize = cnp.PyArray_ITEMSIZE(scores)
    if not (
        truth.ndim == 1 and scores.ndim == 2 and truth.shape[0] == scores.shape[0] <= most_rows
        and scores.shape[1] == len(matrix) > 1
        and (itemsize <= 4 or cnp.PyArray_TYPE(scores) == cnp.NPY_DOUBLE)
    ):
        return False
    top = top_classes(scores)
    return top is not None and add_pairs(matrix, truth, top, None)


def append_rows(
    cnp.ndarray mask not None, cnp.ndarray kept not None, Py_ssize_t at,
    cnp.ndarray truth not None, cnp.ndarray scores not None,
):
    """Write labels to `mask` and scores to `kept`, from place `at` on.

    False unless they are columns of 0 or 1 and of finite scores, of the dtype of `kept`, that fit.
    """
    cdef Py_ssize_t block, start, size, i, rows = cnp.PyArray_SIZE(truth), room = len(kept)
    cdef uint8_t* is_positive = <uint8_t*>buffer_of(mask, cnp.NPY_BOOL, room)
    cdef char* out = <char*>buffer_of(kept, cnp.PyArray_TYPE(kept), room)
    cdef Column labels, values
    cdef int64_t[BLOCK] codes
    cdef double[BLOCK] spare
    if not (
        truth.ndim == scores.ndim == 1 and scores.shape[0] == rows and 0 <= at <= room - rows
        and cnp.PyArray_EquivArrTypes(kept, scores)
    ):
        return False
    open_column(&labels, truth, rows)
    open_column(&values, scores, rows)
    out += at * values.itemsize
    is_positive += at
    for block in range(count_blocks(rows)):
        start = block * BLOCK
        size = min(BLOCK, rows - start)
        if not (
            load_codes(&labels, start, size, 2, codes)
            and all_within(load_doubles(&values, start, size, spare), size, -DBL_MAX, DBL_MAX)
        ):
            return False
        for i in range(size):
            is_positive[start + i] = codes[i]
        memmove(out, native_items(&values, start, size, NULL, out), size * values.itemsize)
        out += size * values.itemsize
    return True


def sum_runs(
    cnp.ndarray positive not None, cnp.ndarray negative not None, cnp.ndarray ends_run not None
):
    """Sum both columns over each run of rows up to and with a marked one, without branches."""
    cdef Py_ssize_t i, count = 0, size = cnp.PyArray_SIZE(positive)
    cdef const double* positives = <double*>buffer_of(positive, cnp.NPY_DOUBLE, size)
    cdef const double* negatives = <double*>buffer_of(negative, cnp.NPY_DOUBLE, size)
    cdef const uint8_t* ends = <uint8_t*>buffer_of(ends_run, cnp.NPY_BOOL, size)
    cdef cnp.ndarray sums = empty(2 * size, cnp.NPY_DOUBLE).reshape(2, size)
    cdef double* out = <double*>sums.data
    cdef double tp = 0, fp = 0, goes_on
    for i in range(size):
        tp, fp = tp + positives[i], fp + negatives[i]
        out[count], out[size + count] = tp, fp
        count += ends[i] & 1
        goes_on = 1 - (ends[i] & 1)
        tp, fp = tp * goes_on, fp * goes_on
    return first_columns(sums, count)


def is_within(cnp.ndarray values not None, double low, double high):
    """Whether every value of a column lies from `low` to `high`; NaN does not."""
    cdef Column column
    cdef double[BLOCK] spare
    cdef Py_ssize_t block, start, size
    open_column(&column, values, cnp.PyArray_SIZE(values))
    for block in range(count_blocks(column.size)):
        start = block * BLOCK
        size = min(BLOCK, column.size - start)
        if not all_within(load_doubles(&column, start, size, spare), size, low, high):
            return False
    return True


cdef struct BinJob:
    Column values, others, weights
    const double* edges
    int levels, way_bits  # as in counting, each bin has copies against runs of it
    Py_ssize_t pieces
    double* sums  # [piece][copy][bin][4]


cdef inline void find_bins(
    const BinJob* job, const double* values, Py_ssize_t size, int64_t* bins
) noexcept nogil:
    cdef const double* edges
    cdef double[15] coarse
    cdef int64_t passed
    cdef int level, fine_levels = max(job.levels - 4, 0)
    cdef Py_ssize_t i, j
    # Comparing with 15 edges as vectors is faster than the first four steps of a search.
    for j in range(15):
        coarse[j] = job.edges[min((j + 1 << fine_levels) - 1, (<Py_ssize_t>1 << job.levels) - 1)]
    for i in range(size):
        passed = 0
        for j in range(15):
            passed += coarse[j] < values[i]
        bins[i] = min(passed << fine_levels, (<int64_t>1 << job.levels) - 1)
    for level in range(fine_levels - 1, -1, -1):
        edges = job.edges + (1 << level) - 1
        for i in range(size):
            bins[i] += <int64_t>(edges[bins[i]] < values[i]) << level


cdef void bin_task(void* context, Py_ssize_t piece, void* _scratch) noexcept nogil:
    cdef BinJob* job = <BinJob*>context
    cdef Py_ssize_t start = piece_start(job.values.size, job.pieces, piece), size, i, j
    cdef Py_ssize_t stop = piece_start(job.values.size, job.pieces, piece + 1)
    cdef double* sums = job.sums + (4 * piece << job.way_bits << job.levels)
    cdef double[BLOCK] spare_values, spare_others, spare_weights
    cdef int64_t[BLOCK] bins
    cdef const double* values
    cdef const double* others
    cdef const double* weights = spare_weights
    cdef double* cell
    cdef double[4] amounts
    cdef int64_t levels = job.levels, way_mask = (1 << job.way_bits) - 1
    cdef double weight, value, other
    for i in range(BLOCK):
        spare_weights[i] = 1
    while start < stop:
        size = min(BLOCK, stop - start)
        values = load_doubles(&job.values, start, size, spare_values)
        others = load_doubles(&job.others, start, size, spare_others)
        if job.weights.data:
            weights = load_doubles(&job.weights, start, size, spare_weights)
        find_bins(job, values, size, bins)
        for i in range(size):
            bins[i] |= (i & way_mask) << levels
        for i in range(size):
            cell, weight, value, other = sums + 4 * bins[i], weights[i], values[i], others[i]
            amounts[0], amounts[1] = weight, weight * value
            amounts[2], amounts[3] = weight * other, weight * value * other
            for j in range(4):
                cell[j] += amounts[j]
        start += size


def sum_bins(
    cnp.ndarray values not None, cnp.ndarray others not None, cnp.ndarray weights,
    cnp.ndarray edges not None,
):
    """Bin checked rows by value; return per bin the weighted sums of 1, value, other and both.

    Bins are closed on the right. `edges` are the inner ones, padded with inf to a power of two.
    """
    cdef BinJob job
    cdef Py_ssize_t rows = cnp.PyArray_SIZE(values)
    job.levels = bit_length(len(edges)) - 1
    job.edges = <double*>buffer_of(edges, cnp.NPY_DOUBLE, 1 << max(job.levels, 0))
    open_column(&job.values, values, rows)
    open_column(&job.others, others, rows)
    open_column(&job.weights, weights, rows)
    job.pieces = count_pieces(rows, max(PIECE_ROWS, 4 * len(edges)))
    job.way_bits = 3 if job.levels < 7 and rows >= GUESS_FROM_ROWS else 0
    cdef cnp.ndarray sums = zeros(job.pieces << job.way_bits, 4 * len(edges), cnp.NPY_DOUBLE)
    job.sums = <double*>sums.data
    run_tasks(bin_task, &job, job.pieces, rows, 0)
    return sums.sum(axis=0).reshape(-1, 4)


def weigh_boundaries(cnp.ndarray lows not None, cnp.ndarray highs not None, cnp.ndarray above):
    """For the boundary after each bin, return the weight of all bins that share its key prefix.

    The bins of a prefix form a subtree of the binary trie of keys. Erasing the lightest boundaries
    therefore merges whole subtrees, which nest with those of any other table. `above` is the
    running weight, starting with 0.
    """
    cdef Py_ssize_t i, block, start, size, depth = 0, bins = cnp.PyArray_SIZE(lows)
    cdef const double* running = <double*>buffer_of(above, cnp.NPY_DOUBLE, bins + 1)
    cdef cnp.ndarray result = empty(bins - 1, cnp.NPY_DOUBLE)
    cdef double* weights = <double*>result.data
    cdef int64_t[BLOCK] upper, lower
    cdef Py_ssize_t[67] waiting  # boundaries of falling level, whose subtree has not ended yet
    cdef int[67] levels
    cdef int level
    cdef Column low, high
    open_column(&low, lows, bins)
    open_column(&high, highs, bins)
    waiting[0], levels[0] = -1, 66
    for block in range(count_blocks(bins)):
        start = block * BLOCK
        size = min(BLOCK, bins - 1 - start)
        load_keys(&low, start, size, NULL, upper)
        load_keys(&high, start + 1, size, NULL, lower)
        for i in range(start, min(start + BLOCK, bins)):
            level = bit_length(upper[i - start] ^ lower[i - start]) if i < bins - 1 else 65
            while levels[depth] <= level:
                weights[waiting[depth]] = running[i + 1] - running[waiting[depth - 1] + 1]
                depth -= 1
            depth += 1
            waiting[depth], levels[depth] = i, level
    return result
