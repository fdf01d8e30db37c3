"""The wording of input errors, and the warning and error classes."""

import os
import sys
import warnings
from collections.abc import Collection
from types import FrameType

_PACKAGE = os.path.dirname(os.path.dirname(__file__)) + os.sep


class Missing(str):
    """The words for a missing value. A cause's type tells code what kind of fault it is."""


class Continuous(str):
    """The words for a fraction among class labels."""


MISSING, NAN = Missing("a missing value"), Missing("a missing value (NaN)")
_HINTS: dict[tuple[str, type], str] = {
    ("y_true", Continuous): " The true classes come first, before any scores.",
    ("y_pred", Continuous): " Cut scores at a threshold first. A Report takes them as y_score.",
    ("groups", Missing): " Fill it or drop the row.",
    ("clusters", Missing): " Fill it or drop the row.",
}


class UndefinedMetricWarning(UserWarning):
    """A metric has no value on this data, so a stand-in such as 0 or NaN was returned.

    This is not scikit-learn's class of the same name, so it needs a filter of its own.

    Examples
    --------
    >>> import warnings
    >>> import fastmetrics as fm
    >>> with warnings.catch_warnings(action="ignore", category=fm.UndefinedMetricWarning):
    ...     fm.precision_score([0, 1], [0, 0])
    0.0
    """


class OptionError(ValueError, TypeError):
    """An option has a wrong value or type."""


def warn(message: str, category: type[Warning] | None = None) -> None:
    """Warn at the caller's own line, by default with `UndefinedMetricWarning`."""
    frame: FrameType | None = sys._getframe()
    level = 1
    while frame and frame.f_code.co_filename.startswith(_PACKAGE):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category or UndefinedMetricWarning, stacklevel=level)


def warn_not_normalized(name: str) -> None:
    warn(f"Some rows of {name} do not sum to 1; are they probabilities?", UserWarning)


def bad_option(name: str, value: object, expected: str) -> OptionError:
    return OptionError(f"{name} must be {expected}, not {value!r}.")


def check_choice(name: str, value: object, choices: Collection[str | None]) -> None:
    if not ((value is None or isinstance(value, str)) and value in choices):
        raise bad_option(name, value, "one of " + ", ".join(map(repr, choices)))


class RowError(ValueError):
    """Bad data, with the argument's name, the row and the cause as its `args`."""

    def __str__(self) -> str:
        name, row, cause = self.args
        return f"{name} has {cause} at row {row}.{_HINTS.get((name, type(cause)), '')}"


def bad_row(name: str, row: int, cause: str) -> ValueError:
    """For example `bad_row("y_true", 3, "a missing value")`."""
    return RowError(name, row, cause)
