"""The result of `compare`."""

from typing import TYPE_CHECKING, Any

from fastmetrics._inputs.options import show_classes
from fastmetrics._metrics.metric import Metric
from fastmetrics._render import plots
from fastmetrics._render.html import html_note, html_table
from fastmetrics._render.text import format_markdown, format_number, format_table
from fastmetrics._stats.distributions import holm
from fastmetrics._stats.intervals import Interval
from fastmetrics._stats.paired import Difference

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TESTS = {"delong": "paired DeLong", "mcnemar": "McNemar", "bootstrap": "the paired bootstrap"}


def _span(found: Interval | Difference) -> list[str]:
    return [
        format_number(found.value),
        f"{format_number(found.low)} to {format_number(found.high)}",
    ]


def _p(p_value: float) -> str:
    return "<0.0001" if p_value < 1e-4 else f"{p_value:.4f}"


class Comparison:
    """Models on the same rows: `estimates` maps each name to an `Interval`, best first.

    `ranking` lists the names in that order, and `method` is the test behind each `difference`.
    """

    _label = _remark = ""  # a pickle may have neither

    def __init__(
        self,
        metric: Metric,
        label: str,
        method: str,
        estimates: dict[Any, Interval],
        pairs: dict[tuple[Any, Any], Difference],
        remark: str = "",
    ) -> None:
        self.metric, self._label, self.method = metric.name, label, method
        self._remark = remark
        self.ranking = sorted(
            estimates, key=lambda name: metric._merit(estimates[name].value), reverse=True
        )
        self.estimates = {name: estimates[name] for name in self.ranking}
        self.level = estimates[self.ranking[0]].level
        adjusted = holm([pair.p_value for pair in pairs.values()])
        self._pairs = {
            names: pair._replace(p_adjusted=p)
            for (names, pair), p in zip(pairs.items(), adjusted, strict=True)
        }

    def difference(self, a: Any, b: Any) -> Difference:
        """Model `a` minus model `b`."""
        if (a, b) in self._pairs:
            return self._pairs[a, b]
        if (b, a) in self._pairs:
            return self._pairs[b, a].reversed()
        raise KeyError(f"{a!r} and {b!r} are not two of the models {show_classes(self.ranking)}.")

    def _grid(self) -> tuple[list[str], list[list[str]], int]:
        span = f"{100 * self.level:g}% interval"
        header = [
            "Rank",
            "Model",
            self._label or self.metric,
            span,
            "Minus best",
            span,
            "p",
            "Holm p",
        ]
        values = [found.value for found in self.estimates.values()]
        rows: list[list[str]] = []
        for name, found in self.estimates.items():
            gap = self.difference(name, self.ranking[0]) if rows else None
            test = [*_span(gap), _p(gap.p_value), _p(gap.p_adjusted)] if gap else [""] * 4
            rows.append([str(values.index(found.value) + 1), str(name), *_span(found), *test])
        width = 8 if self._pairs else 4
        return header[:width], [row[:width] for row in rows], 2

    def _note(self) -> str:
        count = len(self._pairs)
        pairs = f"; Holm's correction covers all {count} pairs" if count > 1 else ""
        tested = f"Differences are tested by {_TESTS[self.method]}{pairs}." if count else ""
        return f"{self._remark} {tested}".strip()

    def __repr__(self) -> str:
        return f"{format_table(*self._grid())}\n{self._note()}".rstrip()

    def _repr_html_(self) -> str:
        return html_table(*self._grid()) + html_note(self._note())

    def to_markdown(self) -> str:
        """The ranked table that `print` shows."""
        return format_markdown(*self._grid())

    def to_pandas(self, *, pairs: bool = False) -> Any:
        """A DataFrame with a row per model, best first, or with `pairs` a row per pair."""
        import pandas as pd

        if pairs:
            names = self.ranking
            each = [(a, b) for i, a in enumerate(names) for b in names[i + 1 :]]
            rows = [(a, b, *self.difference(a, b)) for a, b in each]
            return pd.DataFrame(rows, columns=["a", "b", *Difference._fields]).set_index(["a", "b"])
        index = pd.Index(self.ranking, name="model", tupleize_cols=False)
        numbers = [found[:4] for found in self.estimates.values()]
        return pd.DataFrame(numbers, index, Interval._fields[:4])

    def plot(self, *, ax: "Axes | None" = None) -> "Axes":
        """Draw each model's value and interval. Overlapping intervals are not a test."""
        values, lows, highs, *_ = zip(*self.estimates.values(), strict=True)
        label = f"{self._label or self.metric} with {100 * self.level:g}% interval"
        names = list(map(str, self.ranking))
        return plots.draw_intervals(names, values, lows, highs, xlabel=label, ax=ax)
