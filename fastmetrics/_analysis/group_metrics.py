"""The result of `by_group`."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from types import MappingProxyType
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from fastmetrics._formulas.counts import mean_of_defined
from fastmetrics._inputs.columns import Array
from fastmetrics._inputs.docstrings import documented
from fastmetrics._inputs.errors import check_choice
from fastmetrics._metrics.metric import Direction, Metric, class_keys, find_name
from fastmetrics._render import plots
from fastmetrics._render.tabular import Grid, Tabular
from fastmetrics._render.text import format_amount, format_estimate, format_number
from fastmetrics._stats.gaps import Gap, widest_gap
from fastmetrics._stats.intervals import Interval

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_SHOWN = 20


@documented
class GroupMetrics(Tabular):
    """Metrics per group. `by_group` returns it, and `groups[metric]` is an array beside `ids`.

    An undefined value is NaN. With `average=None`, a metric has a column for each of `labels`.

    Attributes
    ----------
    ids : ndarray
        The groups' keys, sorted.
    sizes, positives : ndarray
        Each group's rows and positive rows, or their weight. Without a positive class, `positives`
        is None.
    metrics : list of str
        The metrics' names.
    undefined : dict
        For each metric, how many groups have no value.
    labels, names
        The classes, and their names for display.
    level : float or None
        The confidence level of the intervals, if there are any.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> groups = fm.by_group([0, 1, 0, 1], [0, 1, 1, 1], groups=["a", "a", "b", "b"])
    >>> groups["accuracy"], groups.mean("accuracy")
    (array([1. , 0.5]), 0.75)
    """

    _title = "Metrics per group"
    # A pickle may have none of these.
    labels: Array | None = None
    names: Sequence[str] = ()
    _key_names: Sequence[str] = ()
    _headings: Mapping[str, str] = MappingProxyType({})  # the names, with any average
    level: float | None = None
    _errors: Mapping[str, Array] = MappingProxyType({})  # the last axis is (low, high, error)
    _methods: Mapping[str, str] = MappingProxyType({})
    _directions: Mapping[str, Direction] = MappingProxyType({})
    _spans: Mapping[str, float] = MappingProxyType({})  # from each metric's least to its most

    def __init__(
        self, ids: Array, sizes: Array, positives: Array | None, values: dict[str, Array]
    ) -> None:
        self.ids, self.sizes, self.positives, self._values = ids, sizes, positives, values
        self.metrics = list(values)
        self.undefined = {name: np.isnan(x).sum(axis=0).tolist() for name, x in values.items()}

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, metric: str | Metric) -> Array:
        return self._values[find_name(metric, self.metrics)].copy()

    def interval(self, metric: str | Metric) -> Interval:
        """Return each group's interval, as an `Interval` of arrays with NaN where it has none.

        Parameters
        ----------
        metric : str or Metric
            One of those that were measured.

        Examples
        --------
        >>> import fastmetrics as fm
        >>> y, predicted, site = [0, 1] * 50, [0, 1] * 40 + [1] * 20, ["a"] * 50 + ["b"] * 50
        >>> groups = fm.by_group(y, predicted, groups=site, level=0.95)
        >>> groups.interval("accuracy").low.round(2).tolist()
        [0.93, 0.67]
        """
        name = find_name(metric, self.metrics)
        if self.level is None:
            raise ValueError("The groups have no intervals; pass level=0.95 to by_group.")
        low, high, error = np.moveaxis(self._errors[name], -1, 0).copy()
        return Interval(self[name], low, high, error, self._methods[name], self.level)

    def _one_column(self, metric: str | Metric) -> tuple[str, Array, Array, Array]:
        """Return the name, the values, and the ends of the intervals or NaN."""
        name, values = find_name(metric, self.metrics), self[metric]
        if values.ndim > 1:
            raise ValueError(f"{name} has a value per class; measure one class, or an average.")
        ends = np.full((2, len(self)), np.nan) if self.level is None else self.interval(name)[1:3]
        return name, values, ends[0], ends[1]

    def gap(self, metric: str | Metric) -> Gap:
        """Return the highest value of any group minus the lowest, as a `Gap`.

        With a `level`, the gap has an interval and a test, which allow for having picked the two
        groups from all. Groups without an interval are then left out.

        Parameters
        ----------
        metric : str or Metric
            One of those that were measured.

        Examples
        --------
        >>> import fastmetrics as fm
        >>> y, predicted, site = [0, 1] * 50, [0, 1] * 40 + [1] * 20, ["a"] * 50 + ["b"] * 50
        >>> groups = fm.by_group(y, predicted, groups=site, level=0.95)
        >>> format(groups.gap("accuracy"), ".2f")
        '0.20 (0.09 to 0.33)'
        """
        name, values, lows, highs = self._one_column(metric)
        used = np.flatnonzero(np.isfinite(values if self.level is None else lows))
        if len(used) < 2:
            raise ValueError(f"A gap needs two groups in which {name} is known, not {len(used)}.")
        found, highest, lowest = widest_gap(values[used], lows[used], highs[used], self.level)
        found = Gap(*found.within(self._spans.get(name, np.inf))) if self.level else found
        found.left_out = int(np.isfinite(values).sum()) - len(used)
        found.highest, found.lowest = self.ids[used[[highest, lowest]]].tolist()
        return found

    def plot(self, metric: str | Metric | None = None, *, ax: "Axes | None" = None) -> "Axes":
        """Draw a metric with any intervals that it has, and return the Axes.

        More than eight numbers or times as keys give a trend. More than sixty other keys are
        sorted by their values, and not named.

        Parameters
        ----------
        metric : str or Metric, optional
            By default it is the first.
        {ax}

        Examples
        --------
        >>> import fastmetrics as fm
        >>> y, predicted, site = [0, 1] * 50, [0, 1] * 40 + [1] * 20, ["a"] * 50 + ["b"] * 50
        >>> groups = fm.by_group(y, predicted, groups=site, level=0.95)
        >>> ax = groups.plot("accuracy")
        """
        return self._draw(self.metrics[0] if metric is None else metric, ax)

    def _draw(self, metric: str | Metric, ax: "Axes | None") -> "Axes":
        name, *columns = self._one_column(metric)
        label = name if self.level is None else f"{name} with {100 * self.level:g}% interval"
        keys, key_name = self.ids, ", ".join(self._key_names) or "Group"
        if len(self) > 8 and (keys.dtype.kind in "iufM" or hasattr(keys[0], "toordinal")):
            return plots.draw_trend(keys, *columns, xlabel=key_name, ylabel=label, ax=ax)
        if len(self) <= 60:
            return plots.draw_intervals(list(map(str, keys)), *columns, xlabel=label, ax=ax)
        order, key_name = columns[0].argsort(), f"{key_name}, in the order of {name}"
        ranks, columns = np.arange(1, len(self) + 1), [column[order] for column in columns]
        return plots.draw_trend(ranks, *columns, xlabel=key_name, ylabel=label, ax=ax)

    def _figures(self) -> dict[str, Callable[["Axes"], Any]]:
        return {name: partial(self._draw, name) for name, x in self._values.items() if x.ndim == 1}

    def mean(
        self, metric: str | Metric, *, weights: Literal["equal", "size", "positives"] = "equal"
    ) -> Any:
        """Return the mean over the groups where a metric is defined, or NaN if none has weight.

        Parameters
        ----------
        metric : str or Metric
            One of those that were measured.
        weights : {"equal", "size", "positives"}, default "equal"
            What each group counts by.

        Examples
        --------
        >>> import fastmetrics as fm
        >>> y, predicted, site = [0, 1] * 50, [0, 1] * 40 + [1] * 20, ["a"] * 50 + ["b"] * 50
        >>> groups = fm.by_group(y, predicted, groups=site, level=0.95)
        >>> groups.mean("accuracy")
        0.9
        """
        check_choice("weights", weights, ("equal", "size", "positives"))
        if weights == "positives" and self.positives is None:
            raise ValueError('weights="positives" needs a positive class; pass pos_label.')
        values = self[metric].T
        amounts = {"equal": None, "size": self.sizes, "positives": self.positives}[weights]
        means = mean_of_defined(values, amounts)
        if amounts is not None:
            means = np.where((amounts * (values == values)).any(axis=-1), means, np.nan)
        return means if means.ndim else float(means)

    def _measured(self, end: int | None = None) -> dict[str, Array]:
        """The metrics' columns, one per class without an average; or an `end` of the intervals."""
        columns: dict[str, Array] = {}
        for name, values in self._values.items():
            keys = [name] if values.ndim == 1 else class_keys(name, list(self.names))
            values = values if end is None else self._errors[name][..., end]
            columns.update(zip(keys, values.reshape(len(self), -1).T, strict=True))
        return columns

    def _columns(self) -> dict[str, Array]:
        positives = {} if self.positives is None else {"positives": self.positives}
        columns = {"size": self.sizes, **positives}
        ends = {} if self.level is None else {"low": self._measured(0), "high": self._measured(1)}
        for key, values in self._measured().items():
            columns |= {key: values, **{f"{key}_{end}": own[key] for end, own in ends.items()}}
        return columns

    def to_pandas(self) -> Any:
        """Return a DataFrame indexed by group. Intervals are in columns such as "f1_low"."""
        import pandas as pd

        keys = self._keys()
        index = pd.DataFrame(keys).set_index(list(keys)).index
        return pd.DataFrame(self._columns(), index)

    def to_polars(self) -> Any:
        """Return a polars DataFrame whose first columns are the group's keys."""
        import polars as pl

        return pl.DataFrame({**self._keys(), **self._columns()})

    def _keys(self) -> dict[str, Any]:
        ids = self.ids.tolist() if self.ids.dtype == object else self.ids
        is_joint = isinstance(ids[0], tuple)
        columns = [list(keys) for keys in zip(*ids, strict=True)] if is_joint else [ids]
        names = list(self._key_names)
        if len(names) != len(columns) or set(names) & set(self._columns()):
            names = [f"group_{place}" for place in range(len(columns))] if is_joint else ["group"]
        return dict(zip(names, columns, strict=True))

    def _grid(self, digits: int = 4) -> Grid:
        shown, measured = slice(_MOST_SHOWN), self._measured()
        columns = {"size": self.sizes, "positives": self.positives}
        cells = {k: [*map(format_amount, x[shown])] for k, x in columns.items() if x is not None}
        blank, no_ends = [""] * len(cells), dict.fromkeys(measured, np.full(_MOST_SHOWN, np.nan))
        lows, highs = (no_ends if self.level is None else self._measured(end) for end in (0, 1))
        for key, values in measured.items():
            each = zip(values[shown], lows[key], highs[key], strict=False)
            cells[self._headings.get(key, key)] = [
                format_estimate(*numbers, digits) for numbers in each
            ]
        rows = [[*row] for row in zip(map(str, self.ids[shown]), *cells.values(), strict=True)]
        means = (format_number(float(mean_of_defined(x)), digits) for x in measured.values())
        rows.append(["(mean)", *blank, *means])
        if (undefined := np.isnan([*measured.values()]).sum(axis=1)).any():
            rows.append(["(undefined)", *blank, *map(str, undefined)])
        return Grid([", ".join(self._key_names) or "Group", *cells], rows)

    @property
    def _legend(self) -> str:
        parts = []
        if self.level:
            lows = [column[:_MOST_SHOWN] for column in self._measured(0).values()]
            unless = ", unless it has too few rows" if np.isnan(lows).any() else ""
            parts.append(f"Each value has its {100 * self.level:g}% interval{unless}.")
        if len(self) > _MOST_SHOWN:
            parts.append(f"The first {_MOST_SHOWN} of {len(self):,} groups; the mean is of all.")
        return " ".join(parts)
