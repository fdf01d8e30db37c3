# The entry points of resampling.pxd.

cimport numpy as cnp
from libc.stdint cimport int64_t, uint64_t

from _fastmetrics.common.arrays cimport buffer_of, empty
from _fastmetrics.stats.resampling cimport QUANTILES, draw_row, scramble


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
