"""Tests of two models over training runs."""

import math

import numpy as np

from fastmetrics._inputs.columns import Array
from fastmetrics._stats.paired import Difference, t_difference


def _untested(value: float) -> Difference:
    return Difference(value, *[math.nan] * 4)


def mean_of(values: Array) -> float:
    """Rounded, so that the error of a sum neither breaks a tie nor passes for a difference."""
    return float(f"{math.fsum(values) / len(values):.14g}")


def welch(a: Array, b: Array, level: float) -> Difference:
    """For independent runs, whose variances may differ."""
    value = mean_of(a) - mean_of(b)
    if min(len(a), len(b)) < 2:
        return _untested(value)
    parts, freedoms = np.array([[x.var(ddof=1) / len(x), len(x) - 1] for x in (a, b)]).T
    shares = parts / parts.sum() if parts.any() else np.full(2, 0.5)
    return t_difference(
        value, math.sqrt(parts.sum()), level, float(1 / (shares**2 / freedoms).sum())
    )


def error_over_folds(values: Array, test_over_train: float) -> float:
    """Nadeau and Bengio's error of a mean, which allows for the rows that training sets share."""
    return math.sqrt(values.var(ddof=1) * (1 / len(values) + test_over_train))


def corrected_t(a: Array, b: Array, test_over_train: float, level: float) -> Difference:
    """For runs on the same splits of one data set."""
    value = mean_of(a) - mean_of(b)
    if len(a) < 2:
        return _untested(value)
    return t_difference(value, error_over_folds(a - b, test_over_train), level, len(a) - 1)
