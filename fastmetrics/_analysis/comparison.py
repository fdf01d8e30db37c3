"""The results of `compare`."""

from collections.abc import Callable, Iterator, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from fastmetrics._engine.sorting import ThresholdTable
from fastmetrics._formulas.curves import to_draw
from fastmetrics._inputs.columns import Array
from fastmetrics._inputs.docstrings import documented
from fastmetrics._inputs.errors import check_choice
from fastmetrics._metrics.metric import Metric, find_name
from fastmetrics._render import plots
from fastmetrics._render.tabular import Grid, Tabular
from fastmetrics._render.text import Bold, format_estimate, format_number
from fastmetrics._stats.intervals import Interval, is_biased
from fastmetrics._stats.paired import Difference, Pairs, find_pair, with_holm

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TESTS = {
    "delong": "paired DeLong",
    "adjusted_delong": "paired DeLong with Student's t",
    "mcnemar": "McNemar",
    "kosinski": "Kosinski's score test",
    "influence": "the rows' influences",
    "bootstrap": "the paired bootstrap",
}
_CURVES = {"roc": "ROC curves", "precision_recall": "Precision and recall"}


def _span(found: Interval | Difference, digits: int) -> list[str]:
    value, low, high = (format_number(number, digits) for number in found[:3])
    return [value, f"{low} to {high}"]


def _p(p_value: float) -> str:
    return "<0.0001" if p_value < 1e-4 else f"{p_value:.4f}"


def mark(text: str, is_best: bool, gap: Difference | None, level: float) -> str:
    """The cell of a model, given its gap to the best."""
    return Bold(text) if is_best else f"†{text}" if gap and gap.p_adjusted < 1 - level else text


def explain_marks(level: float) -> str:
    return (
        f"† marks a model that is worse than the best of its column at p < {1 - level:.2g}, after "
        "Holm's correction."
    )


@documented
class Comparison(Tabular):
    """Models on the same rows, by one metric. `compare` returns it.

    Attributes
    ----------
    ranking : list
        The models' names, best first.
    estimates : dict
        Each model's `Interval`, in that order.
    metric : str
        The metric's name.
    method : str
        The test behind each `difference`.
    level : float
        The confidence level.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> y = [0, 1] * 50
    >>> result = fm.compare(y, {"guess": [0] * 100, "oracle": y}, "accuracy")
    >>> result.ranking, result.method
    (['oracle', 'guess'], 'mcnemar')
    """

    _title = "Model comparison"
    # A pickle may have none of these.
    _label = _remark = ""
    _curves: Mapping[Any, Array] | None = None  # as ([positive, negative], runs) for each model

    def __init__(
        self, metric: Metric, label: str, method: str, estimates: dict[Any, Interval], pairs: Pairs
    ) -> None:
        self.metric, self._label, self.method = metric.name, label, method
        self.ranking = sorted(
            estimates, key=lambda name: metric._direction.merit(estimates[name].value), reverse=True
        )
        self.estimates = {name: estimates[name] for name in self.ranking}
        self.level = estimates[self.ranking[0]].level
        self._pairs = with_holm(pairs)

    def difference(self, a: Any, b: Any) -> Difference:
        """Return one model's value minus another's, as a `Difference` with its test.

        Parameters
        ----------
        a, b
            The names of two of the models.

        Examples
        --------
        >>> import fastmetrics as fm
        >>> y = [0, 1] * 50
        >>> result = fm.compare(y, {"guess": [0] * 100, "oracle": y}, "accuracy")
        >>> result.difference("oracle", "guess").value
        0.5
        """
        return find_pair(self._pairs, a, b, self.ranking)

    def _grid(self, digits: int = 4) -> Grid:
        span, label = f"{100 * self.level:g}% interval", self._label or self.metric
        header = ["Rank", "Model", label, span, "Minus best", span, "p", "Holm p"]
        values = [found.value for found in self.estimates.values()]
        rows: list[list[str]] = []
        for name, found in self.estimates.items():
            gap = self.difference(name, self.ranking[0]) if rows else None
            test = [*_span(gap, digits), _p(gap.p_value), _p(gap.p_adjusted)] if gap else [""] * 4
            rows.append(
                [str(values.index(found.value) + 1), str(name), *_span(found, digits), *test]
            )
        width = 8 if self._pairs else 4
        return Grid(header[:width], [row[:width] for row in rows], 2)

    @property
    def _legend(self) -> str:
        biases = [found.bias for found in self.estimates.values() if is_biased(found)]
        bias = f"{self.metric} has a small-sample bias of about {np.mean(biases or 0):+.2g}"
        bias = f"{bias}, which its intervals allow for." if biases else ""
        return f"{self._remark} {bias}".strip()

    def _note(self) -> str:
        count = len(self._pairs)
        pairs = f"; Holm's correction covers all {count} pairs" if count > 1 else ""
        return f"Differences are tested by {_TESTS[self.method]}{pairs}." if count else ""

    def _figures(self) -> dict[str, Callable[["Axes"], Any]]:
        kinds = {self._label or self.metric: "intervals"}
        kinds |= {title: kind for kind, title in _CURVES.items() if self._curves}
        return {title: partial(self._draw, kind) for title, kind in kinds.items()}

    def to_pandas(self, *, pairs: bool = False) -> Any:
        """Return a DataFrame of the estimates, the best first.

        Parameters
        ----------
        pairs : bool, default False
            Give a row for each pair of models, with its difference, in place of one for each model.

        Examples
        --------
        >>> import fastmetrics as fm
        >>> y = [0, 1] * 50
        >>> result = fm.compare(y, {"guess": [0] * 100, "oracle": y}, "accuracy")
        >>> result.to_pandas()["value"].tolist()
        [1.0, 0.5]
        """
        import pandas as pd

        if pairs:
            names = self.ranking
            each = [(a, b) for i, a in enumerate(names) for b in names[i + 1 :]]
            rows = [(a, b, *self.difference(a, b)) for a, b in each]
            return pd.DataFrame(rows, columns=["a", "b", *Difference._fields]).set_index(["a", "b"])
        index = pd.Index(self.ranking, name="model", tupleize_cols=False)
        numbers = [found[:4] for found in self.estimates.values()]
        return pd.DataFrame(numbers, index, Interval._fields[:4])

    def plot(self, kind: str = "intervals", *, ax: "Axes | None" = None) -> "Axes":
        """Draw the models' intervals, and return the Axes. Their overlap is not a test.

        Parameters
        ----------
        kind : {"intervals", "roc", "precision_recall"}, default "intervals"
            The last two draw the models' curves together, and need a metric of a binary curve.
        {ax}

        Examples
        --------
        >>> import fastmetrics as fm
        >>> y = [0, 1] * 50
        >>> result = fm.compare(y, {"guess": [0] * 100, "oracle": y}, "accuracy")
        >>> ax = result.plot()
        """
        check_choice("kind", kind, ("intervals", *(_CURVES if self._curves else ())))
        return self._draw(kind, ax)

    def _draw(self, kind: str, ax: "Axes | None") -> "Axes":
        if kind == "intervals" or not self._curves:
            values, lows, highs, *_ = zip(*self.estimates.values(), strict=True)
            label = f"{self._label or self.metric} with {100 * self.level:g}% interval"
            names = list(map(str, self.ranking))
            return plots.draw_intervals(names, values, lows, highs, xlabel=label, ax=ax)
        for name in self.ranking:
            runs = self._curves[name]
            positive, negative = np.ascontiguousarray(runs[:, runs.any(axis=0)])
            x, y = to_draw(ThresholdTable(-np.arange(len(positive)), positive, negative), kind)
            prevalence = positive.sum() / runs.sum()
            ax = plots.draw_curve(kind, x, y, label=str(name), prevalence=prevalence, ax=ax).ax
        assert ax is not None
        return ax


@documented
class Comparisons(Tabular, Mapping[Any, Comparison]):
    """Models on the same rows, by several metrics. It maps each metric to its `Comparison`.

    It prints as one table, in the order of the first metric.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> y = [0, 1] * 50
    >>> results = fm.compare(y, {"guess": [1] * 100, "oracle": y}, ["accuracy", "recall"])
    >>> results["accuracy"].difference("oracle", "guess").value
    0.5
    """

    _title = Comparison._title

    def __init__(self, each: list[Comparison]) -> None:
        self._each = {found.metric: found for found in each}

    @property
    def _legend(self) -> str:
        first = next(iter(self._each.values()))
        marks = f" {explain_marks(first.level)}" if first._pairs else ""
        remarks = [found._legend for found in self._each.values() if found._legend]
        return " ".join([f"Each value has its {100 * first.level:g}% interval.{marks}", *remarks])

    def __getitem__(self, metric: str | Metric) -> Comparison:
        return self._each[find_name(metric, list(self._each))]

    def __iter__(self) -> Iterator[str]:
        return iter(self._each)

    def __len__(self) -> int:
        return len(self._each)

    def _grid(self, digits: int = 4) -> Grid:
        def cell(found: Comparison, name: Any) -> str:
            best, estimate = found.ranking[0], found.estimates[name]
            text = format_estimate(*estimate[:3], digits)
            is_best = estimate.value == found.estimates[best].value and bool(found._pairs)
            return mark(
                text, is_best, None if name == best else found.difference(name, best), found.level
            )

        each = list(self._each.values())
        rows = [[str(name), *(cell(found, name) for found in each)] for name in each[0].ranking]
        return Grid(["Model", *(found._label for found in each)], rows)

    def _note(self) -> str:
        each = self._each.values()
        tests = [f"{found.metric} by {_TESTS[found.method]}" for found in each if found._pairs]
        return f"Tested are {', '.join(tests)}." if tests else ""

    def _figures(self) -> dict[str, Callable[["Axes"], Any]]:
        figures = {k: draw for found in self._each.values() for k, draw in found._figures().items()}
        return dict(sorted(figures.items(), key=lambda item: item[0] not in _CURVES.values()))

    def to_pandas(self, *, pairs: bool = False) -> Any:
        """Return each metric's estimates, stacked under the index level "metric".

        Parameters
        ----------
        pairs : bool, default False
            Give a row for each pair of models, with its difference, in place of one for each model.

        Examples
        --------
        >>> import fastmetrics as fm
        >>> y = [0, 1] * 50
        >>> results = fm.compare(y, {"guess": [1] * 100, "oracle": y}, ["accuracy", "recall"])
        >>> results.to_pandas().loc["accuracy", "value"].tolist()
        [1.0, 0.5]
        """
        import pandas as pd

        frames = {name: found.to_pandas(pairs=pairs) for name, found in self._each.items()}
        return pd.concat(frames, names=["metric"])

    def plot(
        self,
        metric: str | Metric | None = None,
        kind: str = "intervals",
        *,
        ax: "Axes | None" = None,
    ) -> "Axes":
        """Draw the models' intervals for one metric, and return the Axes.

        Parameters
        ----------
        metric : str or Metric, optional
            By default it is the first that has such a plot.
        kind : {"intervals", "roc", "precision_recall"}, default "intervals"
            The last two draw the models' curves together, and need a metric of a binary curve.
        {ax}

        Examples
        --------
        >>> import fastmetrics as fm
        >>> y = [0, 1] * 50
        >>> results = fm.compare(y, {"guess": [1] * 100, "oracle": y}, ["accuracy", "recall"])
        >>> ax = results.plot("recall")
        """
        if metric is None:
            able = (name for name, own in self._each.items() if own._curves or kind == "intervals")
            metric = next(able, next(iter(self)))
        return self[metric].plot(kind, ax=ax)
