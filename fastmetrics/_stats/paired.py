"""Tests of the difference between two models on the same rows."""

import math
from typing import Any, NamedTuple, TypeAlias

from fastmetrics._inputs.options import show_classes
from fastmetrics._stats.distributions import critical_value, holm, sign_test_mid_p, two_sided_p
from fastmetrics._stats.intervals import bisect_edge, format_span
from fastmetrics._stats.proportions import Tally


class Difference(NamedTuple):
    """One model's value minus another's, with its interval and the two-sided test against 0.

    Attributes
    ----------
    value, low, high, standard_error : float
        The interval is for this pair alone.
    p_value : float
        The chance of so large a difference between equally good models.
    p_adjusted : float
        The same after Holm's correction for all the pairs of models.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> y = [0, 1] * 50
    >>> gap = fm.compare(y, {"a": y, "b": [0] * 100}, "accuracy").difference("a", "b")
    >>> f"{gap:.2f}", gap.p_value < 0.05
    ('0.50 (0.40 to 0.60)', True)
    """

    value: float
    low: float
    high: float
    standard_error: float
    p_value: float
    p_adjusted: float = math.nan

    def __format__(self, spec: str) -> str:
        return format_span(*self[:3], spec) if spec else repr(self)

    def within(self, span: float) -> "Difference":
        return self._replace(low=max(self.low, -span), high=min(self.high, span))

    def reversed(self) -> "Difference":
        return self._replace(value=0 - self.value, low=0 - self.high, high=0 - self.low)


Pairs: TypeAlias = dict[tuple[Any, Any], Difference]


def with_holm(pairs: Pairs) -> Pairs:
    tested = [names for names, pair in pairs.items() if not math.isnan(pair.p_value)]
    adjusted = zip(tested, holm([pairs[names].p_value for names in tested]), strict=True)
    return pairs | {names: pairs[names]._replace(p_adjusted=p) for names, p in adjusted}


def find_pair(pairs: Pairs, a: Any, b: Any, models: list[Any]) -> Difference:
    if (a, b) in pairs:
        return pairs[a, b]
    if (b, a) in pairs:
        return pairs[b, a].reversed()
    raise KeyError(f"{a!r} and {b!r} are not two of the models {show_classes(models)}.")


def t_difference(value: float, error: float, level: float, freedom: float) -> Difference:
    reach = critical_value(level, freedom) * error
    p_value = two_sided_p(value / error, freedom) if error else float(value == 0)
    return Difference(value, value - reach, value + reach, error, p_value)


def normal_difference(
    value: float, error: float, level: float, units: float, freedom: float = math.inf
) -> Difference:
    """`units` is the number of independent rows that limits what the sample can show."""
    reach = critical_value(level, freedom)
    if not error > 1e-15 + 1e-12 * abs(value):
        # No spread was seen, so allow for the share of rows that a sample of this size can miss.
        error = max(1, abs(value)) * reach / (units + reach * reach)
    return t_difference(value, error, level, freedom)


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
    return _in_line(Difference(value, low, high, error, sign_test_mid_p(wins, losses)), level)


def kosinski(
    flagged: tuple[float, float],
    hits: tuple[float, float],
    shared_squares: list[float],
    pooled: tuple[Tally, Tally],
    level: float,
) -> Difference:
    """The score test of two shares whose wholes differ, such as precisions, and its inversion.

    `shared_squares` sums the squared weights of the hits and the misses that both models flag, and
    `pooled` has the hits and the misses of both.
    """
    (size_a, size_b), z = flagged, critical_value(level)
    value, share = hits[0] / size_a - hits[1] / size_b, sum(hits) / sum(flagged)
    hit_scale, miss_scale = (float(side.scale) for side in pooled)

    # One row of a model that flags few moves the gap by a large step, and all to one side.
    slack = abs(1 / size_a - 1 / size_b) * min(hit_scale, miss_scale) / 4

    def variance_at(gap: float) -> float:
        a = min(max(share + gap * size_b / sum(flagged), gap, 0), 1 + gap, 1)
        b = a - gap
        own = sum(
            x * (1 - x) * (hit_scale * (1 - x) + miss_scale * x) / size
            for x, size in ((a, size_a), (b, size_b))
        )
        both = shared_squares[0] * (1 - a) * (1 - b) + shared_squares[1] * a * b
        # No gap can arise without rows that only one model flags.
        least = abs(gap) * (1 - abs(gap)) * min(hit_scale, miss_scale) / max(flagged)
        return max(own - 2 * both / (size_a * size_b), least, 0)

    def is_plausible(gap: float) -> bool:
        return abs(value - gap) - slack <= z * math.sqrt(variance_at(gap))

    low, high = (bisect_edge(is_plausible, value, end) for end in (-1.0, 1.0))
    error = math.sqrt(variance_at(0)) if variance_at(0) > 1e-15 / sum(flagged) else 0
    error = error or (high - low) / (2 * z)
    p_value = two_sided_p((abs(value) - slack) / error) if abs(value) > slack else 1.0
    return _in_line(Difference(value, low, high, error, p_value), level)


def _in_line(found: Difference, level: float) -> Difference:
    """Move an end of an interval to 0 or just past it, so that it says what the test says."""
    if found.value < 0:
        return _in_line(found.reversed(), level).reversed()
    is_real = found.p_value < 1 - level
    return found._replace(
        low=max(found.low, math.ulp(found.value)) if is_real else min(found.low, 0.0)
    )
