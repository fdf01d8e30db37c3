# Draw random weights, add them into the cells of many tables, and sweep those. DeLong's sweep.

cdef enum:
    QUANTILES = 4096
    DRAWS = 1024  # at a time
    WORDS = 256  # of random bits, each good for four draws


cdef inline uint64_t scramble(uint64_t key, uint64_t counter) noexcept nogil:
    """SplitMix64, whose every output can be had directly, so threads share no state."""
    cdef uint64_t bits = key + counter * 0x9E3779B97F4A7C15ULL
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9ULL
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EBULL
    return bits ^ bits >> 31


cdef void draw_row(
    uint64_t key, const double* centre, const double* slope, const float* quantiles,
    Py_ssize_t units, double* out,
) noexcept nogil:
    cdef uint64_t[WORDS] words
    cdef uint16_t[DRAWS] picks
    cdef Py_ssize_t i, size, start = 0
    cdef double root
    while start < units:
        size = min(DRAWS, units - start)
        for i in range((size + 3) // 4):
            words[i] = scramble(key, start // 4 + i)
        memcpy(picks, words, 2 * size)
        for i in range(size):
            picks[i] = picks[i] % QUANTILES + QUANTILES * (centre[start + i] == 0)
        for i in range(size):
            out[start + i] = quantiles[picks[i]]
        for i in range(start, start + size):
            root = centre[i] + slope[i] * out[i]
            out[i] = root * root * root
        start += size


def draw_weights(
    cnp.ndarray centres not None, cnp.ndarray slopes not None, cnp.ndarray quantiles not None,
    uint64_t seed, Py_ssize_t first, Py_ssize_t count,
):
    """Return (centre + slope * a random quantile) ** 3 per unit, for `count` draws from `first`.

    `quantiles` has two rows; the second serves the units whose centre is 0.
    """
    cdef Py_ssize_t draw, units = cnp.PyArray_SIZE(centres)
    cdef const double* centre = <double*>buffer_of(centres, cnp.NPY_DOUBLE, units)
    cdef const double* slope = <double*>buffer_of(slopes, cnp.NPY_DOUBLE, units)
    cdef const float* table = <float*>buffer_of(quantiles, cnp.NPY_FLOAT, 2 * QUANTILES)
    cdef cnp.ndarray weights = empty(count * units, cnp.NPY_DOUBLE).reshape(count, units)
    with nogil:
        for draw in range(count):
            draw_row(
                scramble(seed, first + draw), centre, slope, table, units,
                <double*>weights.data + draw * units,
            )
    return weights


def add_to_cells(
    cnp.ndarray tables not None, cnp.ndarray weights not None, cnp.ndarray units not None,
    cnp.ndarray cells not None, cnp.ndarray amounts,
):
    """For each draw and i, add weights[draw, units[i]] * amounts[i] to tables[draw, cells[i]]."""
    cdef Py_ssize_t _draw, i, size = cnp.PyArray_SIZE(units), count = len(tables)
    cdef size_t unit, cell, n_cells = tables[0].size, n_units = weights[0].size
    cdef double* table = <double*>buffer_of(tables, cnp.NPY_DOUBLE, count * n_cells)
    cdef const double* weight = <double*>buffer_of(weights, cnp.NPY_DOUBLE, count * n_units)
    cdef const int64_t* sources = <int64_t*>buffer_of(units, cnp.NPY_INT64, size)
    cdef const int64_t* targets = <int64_t*>buffer_of(cells, cnp.NPY_INT64, size)
    cdef const double* amount = NULL
    cdef bint bad = False
    if amounts is not None:
        amount = <double*>buffer_of(amounts, cnp.NPY_DOUBLE, size)
    with nogil:
        for _draw in range(count):
            for i in range(size):
                unit, cell = sources[i], targets[i]
                if unit >= n_units or cell >= n_cells:
                    bad = True
                    break
                table[cell] += weight[unit] * amount[i] if amount else weight[unit]
            table += n_cells
            weight += n_units
    if bad:
        raise TypeError("A kernel got an index outside its table.")


def summarize_tables(cnp.ndarray tables not None, bint with_precision):
    """Return a summary for each of the tables, which have the shape (tables, 2, scores)."""
    cdef Py_ssize_t i, count = len(tables), size = tables[0, 0].size
    cdef const double* table = <double*>buffer_of(tables, cnp.NPY_DOUBLE, 2 * count * size)
    cdef cnp.ndarray summaries = zeros(count, 4, cnp.NPY_DOUBLE)
    with nogil:
        for i in range(count):
            (<Summary*>summaries.data)[i] = summarize_rows(
                table + 2 * i * size, table + (2 * i + 1) * size, size, 1, with_precision
            )
    return summaries


cdef struct Placements:
    double area, tp, fp
    double per_positive, per_negative  # the reciprocal of each class's weight
    double[2] scale, term  # for a negative and a positive row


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


def delong_variance(cnp.ndarray positive not None, cnp.ndarray negative not None, tuple summary):
    """Return the variance of the ROC area of a table with this summary."""
    cdef Py_ssize_t i, size = cnp.PyArray_SIZE(positive)
    cdef const double* positives = <double*>buffer_of(positive, cnp.NPY_DOUBLE, size)
    cdef const double* negatives = <double*>buffer_of(negative, cnp.NPY_DOUBLE, size)
    cdef Placements sweep = start_placements(summary)
    cdef double variance = 0
    with nogil:
        for i in range(size):
            variance += place_rows(&sweep, positives[i], negatives[i])
    return variance


def delong_terms(
    cnp.ndarray positive not None, cnp.ndarray negative not None, tuple summary,
    cnp.ndarray order not None, cnp.ndarray is_positive not None, cnp.ndarray sizes,
):
    """Return the variance, and each row's term of it. None means that an input changed.

    `order` lists the rows as the table does. `sizes` has how many each score holds, where that is
    not its weight.
    """
    cdef Py_ssize_t i, size = cnp.PyArray_SIZE(positive)
    cdef size_t row, stop, at = 0, rows = cnp.PyArray_SIZE(order)
    cdef const double* positives = <double*>buffer_of(positive, cnp.NPY_DOUBLE, size)
    cdef const double* negatives = <double*>buffer_of(negative, cnp.NPY_DOUBLE, size)
    cdef const int64_t* ordered = <int64_t*>buffer_of(order, cnp.NPY_INT64, rows)
    cdef const uint8_t* mask = <uint8_t*>buffer_of(is_positive, cnp.NPY_BOOL, rows)
    cdef const double* held = NULL
    cdef cnp.ndarray terms = empty(rows, cnp.NPY_DOUBLE)
    cdef Placements sweep = start_placements(summary)
    cdef double tied, variance = 0
    if sizes is not None:
        held = <double*>buffer_of(sizes, cnp.NPY_DOUBLE, size)
    with nogil:
        for i in range(size):
            variance += place_rows(&sweep, positives[i], negatives[i])
            tied = held[i] if held else positives[i] + negatives[i]
            stop = min(rows, at + <size_t><int64_t>tied)
            while at < stop:
                row = min(<size_t>ordered[at], rows - 1)
                prefetch(terms.data, 8 * ordered[min(at + 24, rows - 1)])
                (<double*>terms.data)[row] = sweep.term[mask[row] & 1]
                at += 1
    return (variance, terms) if at == rows else None
