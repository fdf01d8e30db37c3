"""What an interval is, and when there is none."""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from fastmetrics._inputs.columns import Array


def format_span(value: Any, low: Any, high: Any, spec: str) -> str:
    """Such as "89.3% (83.3% to 95.3%)", or a list of those."""
    if np.ndim(value):
        each = zip(value, low, high, strict=True)
        return f"[{', '.join(format_span(*numbers, spec) for numbers in each)}]"
    return f"{value:{spec}} ({low:{spec}} to {high:{spec}})"


class _Interval(NamedTuple):
    value: Any
    low: Any
    high: Any
    standard_error: Any
    method: str
    level: float


class Interval(_Interval):
    """A metric's value with its confidence interval.

    A format applies to all three numbers: ``f"{found:.1%}"`` gives ``89.3% (83.3% to 95.3%)``.

    Attributes
    ----------
    value, low, high, standard_error : float or ndarray
        These are arrays where there is a value per class or per group.
    method : str
        The method that made the interval. Arrays can name several, joined by "and".
    level : float
        The confidence level, such as 0.95.
    bias : float
        How much too high the value is expected to be in a sample this small, where the method
        measures that, and otherwise 0. The ends allow for it, so the value can lie outside them.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> found = fm.interval(fm.ConfusionMatrix.from_counts([[50, 3], [2, 45]]), "accuracy")
    >>> f"{found:.1%}"
    '95.0% (88.8% to 98.0%)'
    """

    bias = 0.0

    def __repr__(self) -> str:
        digits: Any = {"float": "{:#.4g}".format}
        value, low, high = (np.array2string(np.asarray(x), formatter=digits) for x in self[:3])
        bias = f"; small-sample bias {self.bias:+.2g}" if is_biased(self) else ""
        return f"{value} ({100 * self.level:g}% interval {low} to {high}, {self.method}{bias})"

    def __format__(self, spec: str) -> str:
        return format_span(*self[:3], spec) if spec else repr(self)


def is_biased(found: Interval) -> bool:
    """Whether the value lies plainly off the centre of its interval."""
    return bool(found.bias and abs(found.bias) > 0.75 * found.standard_error)


def as_floats(found: Interval) -> Interval:
    """From arrays of one item."""
    value, low, high, error = (np.asarray(number).item() for number in found[:4])
    return Interval(value, low, high, error, found.method, found.level)


def join_methods(methods: Iterable[str]) -> str:
    return " and ".join(
        sorted({name for method in methods for name in method.split(" and ") if name})
    )


class NoIntervalError(ValueError):
    """These rows cannot give a metric an honest interval."""

    def __init__(self, reason: str, advice: str = "") -> None:
        super().__init__(f"{reason} {advice}".rstrip())
        self.reason = reason


def no_interval(metric: str, cause: str, advice: str = "") -> NoIntervalError:
    return NoIntervalError(f"{metric} has no interval, as {cause}.", advice)


def require_both_classes(
    metric: str, positives: float, negatives: float, unit: str = "rows"
) -> None:
    if min(positives, negatives) < 2 - 1e-9:
        found = f"{positives:.3g} positive and {negatives:.3g} negative"
        raise no_interval(metric, f"it needs at least 2 {unit} of each class, not {found}")


def require_usable_weights(total: float, has_fractional_counts: bool) -> None:
    if has_fractional_counts:
        raise ValueError(
            'Error bars need whole numbers of rows under weight_type="count", but sample_weight '
            'has fractions. For other weights, use weight_type="sampling".'
        )
    if total and not 1e-100 <= total <= 1e100:  # their squares would leave the range of floats
        raise ValueError(
            f"Error bars need sample_weight to sum to between 1e-100 and 1e100, not {total:.3g}. "
            "Rescale the weights."
        )


def bisect_edge(is_inside: Callable[[float], bool], inside: float, outside: float) -> float:
    """The edge of an interval, from a point within it and the end of the range."""
    for _ in range(52):
        middle = (inside + outside) / 2
        inside, outside = (middle, outside) if is_inside(middle) else (inside, middle)
    return inside


def usable_error(variance: Any, low: Any, high: Any, z: float) -> Array:
    """A sample without any spread is no proof of none, so its interval gives the error."""
    error: Array = np.where(variance > 1e-30, np.sqrt(np.abs(variance)), (high - low) / (2 * z))
    return error
