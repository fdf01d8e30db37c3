"""Everything about a metric, in one frozen object."""

import math
import re
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from inspect import isfunction
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from fastmetrics._engine.binning import Bins
from fastmetrics._formulas.chance import Chance, Support
from fastmetrics._formulas.counts import Counts, mean_of_defined
from fastmetrics._inputs.columns import Array
from fastmetrics._inputs.errors import bad_option
from fastmetrics._inputs.options import check_flag, check_number, show_classes
from fastmetrics._metrics import users
from fastmetrics._metrics.curve_slopes import Slopes
from fastmetrics._metrics.exact import Exact
from fastmetrics._metrics.of_counts import CLASS_COUNTS
from fastmetrics._metrics.of_rows import RowValues, mean
from fastmetrics._metrics.source import Source
from fastmetrics._predictions.averaging import Average, Averaging, Classes
from fastmetrics._predictions.task import Form, Task

SAFE_NAME = re.compile(r"[A-Za-z0-9_.-]+")  # what every logger takes
Limits: TypeAlias = tuple[float, float]


class Origin(NamedTuple):
    """The call that makes a metric again."""

    maker: str  # a built-in name, "from_counts" or "from_rows"
    parameters: tuple[tuple[str, Any], ...] = ()
    function: Callable[..., Any] | None = None  # a user's; bytes never hold it


class Direction(NamedTuple):
    higher_is_better: bool
    target: float | None = None  # the best value, where neither direction is better

    def merit(self, value: float) -> float:
        """A number that is higher for the better of two values."""
        if self.target is not None:  # twice the target is as bad as half of it
            return min(value / self.target, self.target / value) if value else 0.0
        return value if self.higher_is_better else -value


@dataclass(frozen=True, eq=False, repr=False)
class Metric:
    """A metric with its parameters, which every `metric=` and `metrics=` takes in place of a name.

    Get a built-in one from `fastmetrics.metric`, and make your own with `from_counts` or
    `from_rows`. The constructor is not public. A metric cannot be changed, and can be a key of a
    dict.

    Attributes
    ----------
    name : str
        The name of its results.
    higher_is_better : bool
        Its direction.
    limits : pair of float
        Its least and greatest possible value.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> loss = fm.metric("log_loss")
    >>> loss.name, loss.higher_is_better, loss.limits
    ('log_loss', False, (0.0, inf))
    """

    name: str
    source: Source[Any, Any]  # the sums that it needs
    formula: Callable[[Any], Array]  # of the source's view, with any leading axes; undefined is NaN
    _: KW_ONLY
    title: str = ""  # in a printed report, if not the name
    higher_is_better: bool = True
    limits: Limits = (0.0, 1.0)
    per_class: bool = False  # so it takes an average
    average: Average = "auto"
    classes: tuple[Any, ...] | None = None  # those that the average takes, if not all
    target: float | None = None  # the best value, where neither direction is better
    chance: Chance | None = None
    exact: Exact | None = None
    takes_multilabel: bool = True
    takes_grades: bool = False  # as the truth of a query, in which any above 0 is relevant
    is_distance: bool = False  # of calibration: noise can only add to it
    # Of counts: whether a further false positive never helps, so a search may skip thresholds.
    is_monotone: bool = False
    averages_classes: bool = False  # of counts: the formula itself is a mean over the true classes
    counts_pairs: bool = False  # of curves: a share of (positive, negative) pairs, so without bias
    bounds: Callable[[Bins, bool], Limits] | None = None  # of curves with max_bins, if tighter
    slopes: Slopes | None = None  # of curves that are smooth, for their error bars
    cut: Callable[[Counts], Array] | None = None  # of the others: the point that decides the value
    origin: Origin = field(default=Origin(""))

    def __post_init__(self) -> None:
        if not (isinstance(self.name, str) and SAFE_NAME.fullmatch(self.name)):
            raise bad_option("name", self.name, 'made of letters, digits, "_", "." and "-"')

    @classmethod
    def from_counts(
        cls,
        name: str,
        function: Callable[[Counts], Any],
        *,
        higher_is_better: bool = True,
        limits: Limits = (-math.inf, math.inf),
    ) -> "Metric":
        """Make a metric from a formula of one class's confusion counts against the rest.

        Like precision, the metric has a value for each class, and takes an `average`.

        Parameters
        ----------
        name : str
            The name of its results, made of letters, digits, "_", "." and "-".
        function : callable
            It gets one object with the float arrays `tn`, `fp`, `fn` and `tp`, which may have any
            shape. It works element by element, and returns NaN where the metric is undefined.
        higher_is_better : bool, default True
            The metric's direction.
        limits : pair of float, default (-inf, inf)
            The least and the greatest possible value. Intervals are clipped to them.

        Returns
        -------
        Metric
            The metric, for any `metric=` or `metrics=`.

        Examples
        --------
        >>> import fastmetrics as fm
        >>> omissions = fm.Metric.from_counts(
        ...     "omission_rate", lambda c: c.fn / (c.fn + c.tn), higher_is_better=False
        ... )
        >>> fm.ConfusionMatrix([0, 1, 1], [0, 0, 1]).metric(omissions)
        0.5
        """
        options = _read_options("from_counts", name, function, higher_is_better, limits)
        formula = partial(users.apply_to_counts, name, function)
        return cls(name, CLASS_COUNTS, formula, per_class=True, **options)

    @classmethod
    def from_rows(
        cls,
        name: str,
        function: Callable[[Array, Array], Any],
        *,
        higher_is_better: bool = True,
        limits: Limits = (-math.inf, math.inf),
    ) -> "Metric":
        """Make a metric that is the weighted mean of a value for each row.

        Parameters
        ----------
        name : str
            The name of its results, made of letters, digits, "_", "." and "-".
        function : callable
            It is called as `function(y_true, y_score)` with NumPy arrays, and returns a finite
            value for each row. With one score per row, `y_true` is 1 for the positive class and
            otherwise 0. With a score matrix, it is the number of the true column. In a multilabel
            task both are matrices, and the result may have a value for each cell. Logits arrive as
            probabilities, and raw scores as they are.
        higher_is_better : bool, default True
            The metric's direction.
        limits : pair of float, default (-inf, inf)
            The least and the greatest possible value. Intervals are clipped to them.

        Returns
        -------
        Metric
            The metric, for any `metric=` or `metrics=`.

        Examples
        --------
        >>> import fastmetrics as fm
        >>> mae = fm.Metric.from_rows("mae", lambda y, s: abs(y - s), higher_is_better=False)
        >>> fm.Report([0, 1], y_score=[0.25, 0.5], metrics=mae)[mae]
        0.375
        """
        options = _read_options("from_rows", name, function, higher_is_better, limits)
        values = partial(users.apply_to_rows, name, function)
        return cls(name, RowValues(f"mean_{name}", values, takes_raw_scores=True), mean, **options)

    def _identity(self) -> tuple[Any, ...]:
        return self.name, self.average, self.classes, self.origin, self.source.keeps_images_whole

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Metric) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash((self.name, self.average))

    def __repr__(self) -> str:
        return f"<Metric {self.name}>"

    def _describe(self) -> dict[str, Any]:
        """All but a user's function, as JSON values."""
        maker, parameters, _ = self.origin
        values = {key: list(v) if isinstance(v, tuple) else v for key, v in parameters}
        own: dict[str, Any] = {
            "name": self.name,
            "average": self.average,
            "classes": self.classes and list(self.classes),
        }
        own |= {"per_image": True} if self.source.keeps_images_whole else {}
        return {**own, "maker": maker, "parameters": values}

    @classmethod
    def _restore(cls, description: dict[str, Any], function: Any = None) -> "Metric":
        """Pickles name this method, so it stays."""
        from fastmetrics._metrics.lookup import restore  # which imports this module

        return restore(description, function)

    def __reduce__(self) -> tuple[Any, ...]:
        return Metric._restore, (self._describe(), self.origin.function)

    # For the routes that measure it.

    def _check_task(self, multilabel: bool) -> None:
        if multilabel and not self.takes_multilabel:
            raise ValueError(f"{self.name} is not defined for a multilabel task.")

    def _check(self, task: Task, form: Form) -> None:
        self._check_task(form.multilabel)
        if lack := self.source.refusal(task, form):
            raise ValueError(f"{self.name} needs {lack}.")

    def _refuse_namesake(self, kept: "Metric") -> None:
        """The sums of a user's function are filed by its name, and would answer for another."""
        functions = self.origin.function, kept.origin.function
        if self.source.key != kept.source.key or self.origin.maker != "from_rows":
            return
        # Pickling by value, as joblib does, copies a function and keeps its code.
        a, b = (f.__code__ if isfunction(f) and not f.__closure__ else f for f in functions)
        if None not in functions and a != b:
            raise ValueError(
                f"The report measured another function under the name {kept.name!r}. Pass that "
                "name for its value, or measure the rows again with this metric."
            )

    def _exact_for(self, over: Averaging) -> Exact | None:
        return self.exact if self.exact and self.exact.suits(over) else None

    def _check_single(self, user: str) -> None:
        if self.average is None:
            raise ValueError(f"{user} needs one number, but {self.name} has average=None.")

    def _averaging(self, classes: Classes) -> Averaging:
        if self.classes is not None:
            return classes.only(self.classes).averaging(self.average)
        over = classes.averaging(self.average if self.per_class else None)
        if self.takes_grades and self.average == "auto" and over.how == "macro":
            raise ValueError(
                f'{self.name} could rank the rows of each class, with average="macro", or the '
                "columns of each row. For that, flatten the matrices and give by_group the rows' "
                "numbers as groups."
            )
        return over

    def _evaluate(self, view: Any, over: Averaging) -> Array:
        values = self.source.evaluate(self, view, over)
        if not self.per_class or over.how is not None:
            return values
        values = np.where(over.includes(values.shape[-1]), values, np.nan)
        return values if over.classes.order is None else values[..., over.classes.order]

    def _chance_level(self, support: Support, over: Averaging) -> float | None:
        if self.chance is None or (self.per_class and over.how not in ("binary", "macro")):
            return None
        level = self.chance(support, over.how == "macro")
        if isinstance(level, np.ndarray) and level.ndim:
            places = over.classes.places.tolist()
            if over.how == "macro":
                is_taken = [place not in over.classes.skipped for place in places]
                return float(mean_of_defined(level[is_taken]))
            return math.nan if over.place is None else float(level[places.index(over.place)])
        return None if level is None else float(level)

    @property
    def _direction(self) -> Direction:
        return Direction(self.higher_is_better, self.target)

    def _label(self, over: Averaging, title: str = "") -> str:
        """The name or a title, with any average that the name does not tell."""
        is_untold = self.average == "auto" or self.name == self.origin.maker
        is_averaged = self.per_class and over.how not in ("binary", None)
        return (title or self.name) + (f" ({over.how})" if is_untold and is_averaged else "")


def find_name(metric: str | Metric, names: list[str]) -> str:
    """That of one of a result's metrics."""
    name = metric.name if isinstance(metric, Metric) else metric
    if name not in names:
        raise KeyError(f"{name!r} is not among the metrics {show_classes(names)}.")
    return name


def class_keys(name: str, class_names: list[str]) -> list[str]:
    """A name for each class's value: by the classes' names if loggers take them, else by place."""
    is_safe = len(set(class_names)) == len(class_names) and all(
        map(SAFE_NAME.fullmatch, class_names)
    )
    return [f"{name}_{key}" for key in (class_names if is_safe else range(len(class_names)))]


def _read_options(
    maker: str, name: str, function: Any, higher_is_better: bool, limits: Any
) -> dict[str, Any]:
    if not callable(function):
        raise bad_option("function", function, "a function")
    check_flag("higher_is_better", higher_is_better)
    if not (isinstance(limits, (tuple, list)) and len(limits) == 2):
        raise bad_option("limits", limits, "a pair of the least and the greatest value")
    low = check_number("limits[0]", limits[0], -math.inf, math.inf, open_high=True)
    high = check_number("limits[1]", limits[1], low, math.inf, open_low=True)
    options = {"higher_is_better": bool(higher_is_better), "limits": (low, high)}
    return {**options, "origin": Origin(maker, (("name", name), *options.items()), function)}
