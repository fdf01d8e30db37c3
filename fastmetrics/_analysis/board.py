"""The result of `leaderboard`."""

import math
from collections.abc import Callable
from functools import partial
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np

from fastmetrics._analysis.comparison import explain_marks, mark
from fastmetrics._inputs.columns import Array
from fastmetrics._inputs.docstrings import documented
from fastmetrics._inputs.options import show_classes
from fastmetrics._metrics.metric import Direction, Metric, find_name
from fastmetrics._render import plots
from fastmetrics._render.tabular import Grid, Tabular
from fastmetrics._render.text import format_number
from fastmetrics._stats.distributions import critical_value
from fastmetrics._stats.paired import Difference, find_pair, with_holm
from fastmetrics._stats.training_runs import corrected_t, error_over_folds, mean_of, welch

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Standing:
    """The models' runs on one data set, by one metric. `test_over_train` is None for seeds."""

    def __init__(
        self,
        runs: dict[Any, Array],
        direction: Direction,
        test_over_train: float | None,
        level: float,
    ) -> None:
        self.runs, self.test_over_train, self.level = runs, test_over_train, level
        self.means = {name: mean_of(values) for name, values in runs.items()}
        self.spreads = {
            k: float(x.std(ddof=1)) if len(x) > 1 else math.nan for k, x in runs.items()
        }
        merits = np.array([direction.merit(mean) for mean in self.means.values()])
        # Tied models share their ranks.
        ranks = 0.5 + (merits > merits[:, None]).sum(1) + (merits == merits[:, None]).sum(1) / 2
        self.ranks = dict(zip(runs, ranks.tolist(), strict=True))
        self.best = list(runs)[merits.argmax()]
        self.pairs = with_holm({(a, b): self._test(a, b) for a, b in combinations(runs, 2)})

    def _test(self, a: Any, b: Any) -> Difference:
        if self.test_over_train is None:
            return welch(self.runs[a], self.runs[b], self.level)
        return corrected_t(self.runs[a], self.runs[b], self.test_over_train, self.level)

    def reach(self, name: Any) -> float:
        """Half the width of the interval of a model's mean."""
        values = self.runs[name]
        if len(values) < 2:
            return math.nan
        error = error_over_folds(values, self.test_over_train or 0)
        return critical_value(self.level, len(values) - 1) * error

    def cell(self, name: Any, digits: int) -> str:
        if name not in self.runs:
            return ""
        text, spread = format_number(self.means[name], digits), self.spreads[name]
        text += "" if math.isnan(spread) else f" ± {spread:.{digits}f}"
        gap = None if name == self.best else find_pair(self.pairs, name, self.best, [])
        return mark(text, self.ranks[name] == self.ranks[self.best], gap, self.level)


@documented
class Leaderboard(Tabular):
    """Models over training runs and data sets. `leaderboard` returns it.

    It prints each model's mean and standard deviation for every data set and metric.

    Attributes
    ----------
    ranking : list
        The models' names, by their mean rank.
    mean_rank : dict
        Each model's rank by its mean, averaged over the columns that every model has. 1 is best.
    metrics, datasets : list
        Those of the columns. Without data sets, `datasets` is `[None]`.
    method : str
        The test behind each `difference`: "welch" or "corrected_t".
    level : float
        The confidence level.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> runs = {"model": ["a", "b", "a", "b"], "data": ["x", "x", "y", "y"]}
    >>> runs["log_loss"] = [0.3, 0.4, 0.6, 0.7]
    >>> fm.leaderboard(runs, dataset="data").mean_rank
    {'a': 1.0, 'b': 2.0}
    """

    _title = "Leaderboard"

    def __init__(
        self, standings: dict[tuple[Any, str], Standing], level: float, left_out: list[Any]
    ) -> None:
        self._standings, self.level, self._left_out = standings, level, left_out
        self.datasets, self.metrics = (list(dict.fromkeys(x)) for x in zip(*standings, strict=True))
        each = list(standings.values())
        self.method = "welch" if each[0].test_over_train is None else "corrected_t"
        names = dict.fromkeys(name for standing in each for name in standing.runs)
        self._complete = [standing for standing in each if len(standing.runs) == len(names)]
        if not self._complete:
            raise ValueError("No data set has runs of every model, so they cannot be ranked.")
        ranks = {name: float(np.mean([x.ranks[name] for x in self._complete])) for name in names}
        self.ranking = sorted(ranks, key=ranks.__getitem__)
        self.mean_rank = {name: ranks[name] for name in self.ranking}

    def _find(self, metric: str | Metric | None, dataset: Any) -> tuple[Any, str]:
        if metric is None and len(self.metrics) > 1:
            raise ValueError(f"Pass a metric, one of {show_classes(self.metrics)}.")
        dataset = self.datasets[0] if dataset is None and len(self.datasets) == 1 else dataset
        if dataset not in self.datasets:
            raise ValueError(
                f"dataset must be one of {show_classes(self.datasets)}, not {dataset!r}."
            )
        return dataset, self.metrics[0] if metric is None else find_name(metric, self.metrics)

    def difference(
        self, a: Any, b: Any, metric: str | Metric | None = None, dataset: Any = None
    ) -> Difference:
        """Return one model's mean minus another's, as a `Difference` with its test.

        A model with a single run has no test, so those numbers are NaN.

        Parameters
        ----------
        a, b
            The names of two of the models.
        metric, dataset : optional
            Which column to take. Each may be left out where there is only one.

        Examples
        --------
        >>> import fastmetrics as fm
        >>> runs = {"model": ["a", "a", "b", "b"], "seed": [0, 1, 0, 1]}
        >>> board = fm.leaderboard(runs | {"f1": [0.75, 1.0, 0.25, 0.5]})
        >>> board.difference("a", "b").value
        0.5
        """
        standing = self._standings[self._find(metric, dataset)]
        return find_pair(standing.pairs, a, b, list(standing.runs))

    def _heading(self, dataset: Any, metric: str) -> str:
        return metric if dataset is None else f"{dataset} {metric}"

    def _grid(self, digits: int = 4) -> Grid:
        columns = self._standings
        rows = [
            [str(name), *(x.cell(name, digits) for x in columns.values()), f"{rank:.2f}"]
            for name, rank in self.mean_rank.items()
        ]
        return Grid(["Model", *(self._heading(*key) for key in columns), "Mean rank"], rows)

    @property
    def _legend(self) -> str:
        counts = {len(runs) for x in self._standings.values() for runs in x.runs.values()}
        if max(counts) == 1:
            return "Each value is of one run, so no difference is tested."
        runs = " to ".join(map(str, sorted({min(counts), max(counts)})))
        test = "Welch's" if self.method == "welch" else "the corrected resampled t-test"
        marks = explain_marks(self.level)
        return f"Mean ± standard deviation over {runs} runs. {marks} The test is {test}."

    def _note(self) -> str:
        parts = []
        if len(self._complete) < len(self._standings):
            parts.append("The mean rank is over the columns that every model has.")
        if self._left_out:
            parts.append(
                f"Not shown, for lack of higher_is_better: {show_classes(self._left_out)}."
            )
        return " ".join(parts)

    def to_pandas(self) -> Any:
        """Return a DataFrame with the mean, std, runs and rank per data set, metric and model."""
        import pandas as pd

        rows = [
            (*key, name, x.means[name], x.spreads[name], len(x.runs[name]), x.ranks[name])
            for key, x in self._standings.items()
            for name in self.ranking
            if name in x.runs
        ]
        keys = ["dataset", "metric", "model"]
        frame = pd.DataFrame(rows, columns=[*keys, "mean", "std", "runs", "rank"]).set_index(keys)
        return frame.droplevel(0) if self.datasets == [None] else frame

    def plot(
        self, metric: str | Metric | None = None, dataset: Any = None, *, ax: "Axes | None" = None
    ) -> "Axes":
        """Draw each model's mean with its interval, and return the Axes.

        Parameters
        ----------
        metric : str or Metric, optional
            By default it is the first.
        dataset : optional
            Of several data sets, the one to draw. Without it, the plot shows the mean ranks.
        {ax}

        Examples
        --------
        >>> import fastmetrics as fm
        >>> runs = {"model": ["a", "a", "b", "b"], "seed": [0, 1, 0, 1]}
        >>> board = fm.leaderboard(runs | {"f1": [0.75, 1.0, 0.25, 0.5]})
        >>> ax = board.plot()
        """
        if dataset is not None or len(self.datasets) == 1:
            return self._draw(self._find(metric or self.metrics[0], dataset), ax)
        each = self._complete
        if metric is not None:
            own = [self._standings[self._find(metric, data)] for data in self.datasets]
            each = [standing for standing in own if standing in each]
        ranks = np.array([[standing.ranks[name] for name in self.ranking] for standing in each])
        names, label = list(map(str, self.ranking)), "Mean rank, with the best and the worst"
        return plots.draw_intervals(
            names, ranks.mean(0), ranks.min(0), ranks.max(0), xlabel=label, ax=ax
        )

    def _draw(self, key: tuple[Any, str], ax: "Axes | None") -> "Axes":
        standing = self._standings[key]
        names = sorted(standing.ranks, key=standing.ranks.__getitem__)
        means, reaches = np.array([(standing.means[x], standing.reach(x)) for x in names]).T
        label = f"{self._heading(*key)} with {100 * self.level:g}% interval"
        ends = means - reaches, means + reaches
        return plots.draw_intervals(list(map(str, names)), means, *ends, xlabel=label, ax=ax)

    def _figures(self) -> dict[str, Callable[["Axes"], Any]]:
        return {self._heading(*key): partial(self._draw, key) for key in self._standings}
