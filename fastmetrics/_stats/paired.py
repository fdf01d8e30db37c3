"""Tests of the difference between two models on the same rows."""

import math
from typing import NamedTuple

import numpy as np

from fastmetrics._engine import dispatch
from fastmetrics._engine.sorting import Summary, ThresholdTable, places_of_rows, tabulate_with_order
from fastmetrics._inputs.columns import Array
from fastmetrics._inputs.rows import changed_input
from fastmetrics._stats.distributions import critical_value, sign_test_mid_p, two_sided_p
from fastmetrics._stats.intervals import bisect_edge


class Difference(NamedTuple):
    """One model's value minus another's, its interval, and the two-sided test against 0.

    `p_adjusted` is Holm's correction for all the pairs of the comparison.
    """

    value: float
    low: float
    high: float
    standard_error: float
    p_value: float
    p_adjusted: float = math.nan

    def within(self, span: float) -> "Difference":
        return self._replace(low=max(self.low, -span), high=min(self.high, span))

    def reversed(self) -> "Difference":
        return self._replace(value=0 - self.value, low=0 - self.high, high=0 - self.low)


def normal_difference(
    value: float, error: float, level: float, units: float, freedom: float = math.inf
) -> Difference:
    """`units` is the number of independent rows that limits what the sample can show."""
    reach = critical_value(level, freedom)
    if not error > 1e-15:
        # No spread was seen, so allow for the share of rows that a sample of this size can miss.
        error = reach / (units + reach * reach)
    p_value = two_sided_p(value / error, freedom)
    return Difference(value, value - reach * error, value + reach * error, error, p_value)


def mcnemar(wins: float, losses: float, rows: float, level: float) -> Difference:
    """The mid-p test and Tango's score interval, from the rows that only one model counts."""
    value, z = (wins - losses) / rows, critical_value(level)

    def is_plausible(gap: float) -> bool:
        linear = gap * (2 - value) - (wins + losses) / rows
        root = math.sqrt(max(0, linear * linear + 8 * losses / rows * gap * (1 - gap)))
        likeliest_losses = (root - linear) / 4
        return rows * (value - gap) ** 2 <= z * z * (2 * likeliest_losses + gap * (1 - gap))

    low, high = (bisect_edge(is_plausible, value, end) for end in (-1.0, 1.0))
    variance = max(0, (wins + losses) / rows - value * value) / rows
    error = math.sqrt(variance) or (high - low) / (2 * z)
    return Difference(value, low, high, error, sign_test_mid_p(int(wins), int(losses)))


def delong_terms(
    is_positive: Array, scores: Array, weights: Array | None, name: str
) -> tuple[Summary, float, Array]:
    """Return (summary, variance, terms). The products of two models' terms sum to a covariance."""
    table, order = tabulate_with_order(is_positive, scores, name)
    sizes = None
    if weights is not None:
        sizes, places = table.positive + table.negative, places_of_rows(table, order)
        sides = (np.bincount(places, weights * side) for side in (is_positive, ~is_positive))
        table = ThresholdTable(table.thresholds, *sides)
    summary = table.summarize()
    found = dispatch.kernels.delong_terms(*table[1:], summary, order, is_positive, sizes)
    if found is None:
        raise changed_input()
    variance, terms = found
    return (
        summary,
        variance,
        terms if weights is None else terms * np.sqrt(weights, dtype=np.float64),
    )


def distance(a: Array, b: Array) -> float:
    """The error of the difference of two areas, from their terms, without a large temporary."""
    gaps = (a[i : i + 16384] - b[i : i + 16384] for i in range(0, len(a), 16384))
    return math.sqrt(sum(float(np.einsum("i,i", gap, gap)) for gap in gaps))
