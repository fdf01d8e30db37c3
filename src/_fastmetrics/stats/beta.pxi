# The incomplete beta function, for the tails of Student's t and of the sign test.

from libc.math cimport fabs


def beta_fraction(double a, double b, double x):
    """Its continued fraction (DLMF 8.17.22), by Lentz's method. It may take hundreds of steps."""
    cdef double top, term, value = 1, upper = 1, lower = 0
    cdef int step, m
    for step in range(1, 100_000):
        m = step // 2
        top = -(a + m) * (a + b + m) if step % 2 else m * (b - m)
        term = top * x / ((a + step - 1) * (a + step))
        upper, lower = (1 + term / upper) or 1e-300, 1 / ((1 + term * lower) or 1e-300)
        value *= upper * lower
        if fabs(upper * lower - 1) < 1e-15 and step % 2:
            break
    return 1 / value
