# Logarithms and exponentials that vectorise, with the same bits on every instruction set.

from libc.math cimport M_LN2, M_LOG2E, M_SQRT1_2
from libc.stdint cimport int32_t, int64_t, uint64_t

from _fastmetrics.common.bits cimport bits_of, double_of


cdef inline double log_of(double value) noexcept nogil:
    """The logarithm of a positive normal number, to about one ulp, in a form that vectorises."""
    cdef int64_t bits = bits_of(value), one = bits_of(1)
    cdef int64_t biased = <uint64_t>(bits - bits_of(M_SQRT1_2) + one) >> 52
    cdef double near_one = double_of(bits - (biased << 52) + one)  # 0.707 to 1.414
    # log(x) = 2 atanh(f). Its series is summed in short chains, which the processor overlaps.
    cdef double f = (near_one - 1) / (near_one + 1), s = f * f, s2 = s * s, s4 = s2 * s2
    cdef double early = (1.0 / 3 + s * (1.0 / 5)) + s2 * (1.0 / 7 + s * (1.0 / 9))
    cdef double late = (1.0 / 11 + s * (1.0 / 13)) + s2 * (1.0 / 15 + s * (1.0 / 17))
    cdef double series = early + s4 * (late + s4 * (1.0 / 19 + s * (1.0 / 21)))
    return (<int32_t>biased - 1023) * M_LN2 + (2 * f + 2 * f * s * series)


cdef inline double log1p_of(double value) noexcept nogil:
    """log(1 + value) for a value from 0 up. The second term is what rounding took from the sum."""
    cdef double total = 1 + value
    return log_of(total) + (value - (total - 1)) / total


cdef inline double exp_of(double value) noexcept nogil:
    """The exponential of a value up to 0, to about one ulp. Below -708 it is 0."""
    # Adding this leaves the nearest whole number of doublings in the low bits.
    cdef double bounded = max(value, -708.0), shifted = bounded * M_LOG2E + 6755399441055744.0
    cdef double doublings = shifted - 6755399441055744.0
    # log(2) in two parts, of which the first has so few bits that its product is exact.
    cdef double r = (
        bounded - doublings * 0.693147180369123816490 - doublings * 1.908214929270588e-10
    )
    cdef double s = r * r, even = 1.0 / 479001600, odd = 1.0 / 39916800
    even, odd = even * s + 1.0 / 3628800, odd * s + 1.0 / 362880
    even, odd = even * s + 1.0 / 40320, odd * s + 1.0 / 5040
    even, odd = even * s + 1.0 / 720, odd * s + 1.0 / 120
    even, odd = even * s + 1.0 / 24, odd * s + 1.0 / 6
    cdef double series = 1 + (r + s * (even * s + 0.5 + odd * r))
    cdef double result = series * double_of((<uint64_t>bits_of(shifted) + 1023) << 52)
    return result if value >= -708 else 0.0
