"""The threshold table of a binary task, and everything that is read from it."""

import math
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from fastmetrics._formulas import curves
from fastmetrics._formulas.counts import Counts, ratio
from fastmetrics._inputs.batches import Arguments
from fastmetrics._inputs.columns import Array, Column, read_labels, read_numbers
from fastmetrics._inputs.errors import check_choice, warn
from fastmetrics._inputs.options import Data, check_bins
from fastmetrics._inputs.positive import check_positive
from fastmetrics._metrics import lookup
from fastmetrics._metrics.lookup import find_metric
from fastmetrics._metrics.metric import Metric
from fastmetrics._metrics.of_curves import SCORES, bounds_of
from fastmetrics._predictions.averaging import Classes
from fastmetrics._predictions.predictions import Predictions
from fastmetrics._predictions.task import Form, ScoreType, Task, WeightType
from fastmetrics._render import plots
from fastmetrics._render.text import format_amount, format_number, format_range, format_table
from fastmetrics._stats.bands import find_band
from fastmetrics._stats.resampling import read_plan
from fastmetrics._sums.base import Stored
from fastmetrics._sums.score_table import ScoreTable
from fastmetrics._sums.scores import ScoreSums
from fastmetrics._tables.base import State, Table
from fastmetrics._tables.gains import Gains, find_gains
from fastmetrics._tables.intervals import require_independent
from fastmetrics._tables.matrix import ConfusionMatrix
from fastmetrics._tables.points import OperatingPoint
from fastmetrics._tables.search import Search

__all__ = ["OperatingPoint", "ThresholdCurve"]  # pickles look for both here

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Kind = Literal["roc", "precision_recall", "det", "gain", "lift"]
_ZERO_AND_ONE = ((0, 1), (1, 0))


class ThresholdCurve(Table):
    """The positive and negative weight at every distinct score of a binary task.

    Build it from data, or empty and grow it with `update`, `+=` and `+`. A row is flagged when
    `score >= threshold`. `pos_label` is the class that high scores stand for, needed unless the
    classes are bool, 0/1 or -1/+1; all others are negative. Rows whose truth is `ignore_label` are
    dropped. It is exact, in memory that grows with the distinct scores, unless `max_bins` bounds
    it. Undefined values are NaN.
    """

    _OPTIONS = ("pos_label", "ignore_label", "max_bins", "weight_type")

    def __init__(
        self,
        y_true: Data = None,
        y_score: Data = None,
        *,
        pos_label: object = None,
        sample_weight: Data = None,
        weight_type: WeightType = "sampling",
        ignore_label: object = None,
        max_bins: int | None = None,
    ) -> None:
        options: dict[str, Any] = {"score_type": "raw", "multilabel": False, "max_bins": max_bins}
        options["weight_type"] = weight_type
        super().__init__(Task.read(pos_label=pos_label, ignore_label=ignore_label, **options))
        self._takes_steps = ignore_label is None and self._task.pos_label in (None, 1)
        if not (y_true is None and y_score is None and sample_weight is None):
            self._add(self._read_rows(y_true, y_score, sample_weight), at_once=True)
            check_positive(list(self._state.seen), self._task.pos_label)

    def update(self, y_true: Data, y_score: Data, *, sample_weight: Data = None) -> None:
        """Add a batch of any shape with one score per label, or raise and change nothing."""
        if sample_weight is None and y_score is not None and self._takes_steps:
            truth, y_score = read_labels(y_true, "y_true"), read_numbers(y_score, "y_score")
            with self._lock:  # for a small batch, a fraction of the time of the full path
                state = self._state
                is_plain = truth[1] is None and state.seen in _ZERO_AND_ONE
                if is_plain and state.sums[SCORES].add_step(truth[0], y_score):
                    return
            y_true = Column.of(truth)
        self._add(self._read_rows(y_true, y_score, sample_weight))

    def _read_rows(self, y_true: Data, y_score: Data, sample_weight: Data) -> Predictions:
        if y_score is None:
            raise ValueError("Pass y_score, one score per row of y_true.")
        rows = Predictions(self._task, Arguments(y_true, None, y_score, sample_weight))
        if rows.size and not rows.form.has_one_score:
            raise ValueError(
                "y_score has a column per class, but a curve takes one score per row. Pass the "
                "positive class's column, or use a Report."
            )
        return rows

    def _fill(self, rows: Predictions, at_once: bool) -> dict[str, Any]:
        return {SCORES: ScoreSums.of(rows, at_once)}

    def _empty(self) -> State:
        return State({SCORES: ScoreSums(self._task.max_bins)})

    def _load_sums(
        self, stored: dict[str, Stored], form: Form | None, task: Task
    ) -> dict[str, Any]:
        return {SCORES: ScoreSums.load(stored[SCORES], 1, self._task.max_bins)}

    def _classes(self) -> Classes:
        return Classes.of_one_score(self._state.seen, self._task, negative_first=True)

    def _scores(self) -> ScoreTable:
        with self._lock:
            check_positive(list(self._state.seen), self._task.pos_label)
            tables: list[ScoreTable] = self._state.sums[SCORES].tables()
            return tables[0]

    def metric(self, name: str | Metric) -> Any:
        """Any metric of a curve, by name or as a `Metric`."""
        return self._measure(find_metric(name))

    @property
    def thresholds(self) -> Array:
        """The distinct scores from high to low; with `max_bins`, the least score of each bin."""
        return self._scores().table.thresholds.copy()

    @property
    def prevalence(self) -> float:
        """The share of positive rows, which is the average precision of random scores."""
        _, _, positives, negatives = self._scores().summary()
        return float(ratio(positives, positives + negatives))

    def roc_auc(self, *, max_fpr: float | None = None) -> float:
        """The area under the ROC curve, or with `max_fpr` the standardised area up to that rate.

        With `max_bins` this is the middle of `roc_auc_bounds`, and warns if they are far apart.
        """
        if max_fpr is not None or self._task.max_bins is not None:
            return float(self._measure(lookup.metric("roc_auc", max_fpr=max_fpr)))
        with self._lock:
            check_positive(list(self._state.seen), self._task.pos_label)
            return float(self._state.sums[SCORES].area())

    def roc_auc_bounds(self) -> tuple[float, float]:
        """The least and greatest that the exact AUC can be; equal without `max_bins`."""
        return bounds_of(find_metric("roc_auc"), self._scores())

    def average_precision(self) -> float:
        """The mean, over positive rows, of the precision at that row's score."""
        return float(self.metric("average_precision"))

    def average_precision_bounds(self) -> tuple[float, float]:
        """The least and greatest that the exact average precision can be."""
        return bounds_of(find_metric("average_precision"), self._scores())

    def ks(self) -> float:
        """The Kolmogorov-Smirnov statistic: the widest gap between the classes' distributions."""
        return float(self.metric("ks"))

    def roc(self, *, drop_intermediate: bool = False) -> tuple[Array, Array, Array]:
        """False positive rates, true positive rates and thresholds, falling from infinity."""
        return curves.roc(self._scores().table, drop_intermediate)

    def precision_recall(self, *, drop_intermediate: bool = False) -> tuple[Array, Array, Array]:
        """Precision, recall and rising thresholds; a last point (1, 0) has no threshold."""
        precision, recall, thresholds = curves.precision_recall(
            self._scores().table, drop_intermediate
        )
        return precision, recall, thresholds.copy()

    def det(self, *, drop_intermediate: bool = False) -> tuple[Array, Array, Array]:
        """False positive rates, false negative rates and rising thresholds."""
        return curves.det(self._scores().table, drop_intermediate, self._scores().is_weighted)

    def gain(self) -> tuple[Array, Array, Array]:
        """The share of rows flagged, the share of positives found, and thresholds from infinity."""
        return curves.gain(self._scores().table)

    def lift(self) -> tuple[Array, Array, Array]:
        """The share of rows flagged, their precision over the prevalence, and the thresholds."""
        flagged, found, thresholds = (column[1:] for column in self.gain())
        return flagged, ratio(found, flagged), thresholds

    def gains(self, bins: int = 10, *, score_type: ScoreType = "probability") -> Gains:
        """The table of deciles, or of other equal parts. `score_type` is as in `Report`."""
        check_bins(bins, "bins")
        return find_gains(self._scores(), bins, Task.read(score_type=score_type).score_type)

    def at(self, threshold: float | np.number[Any] | OperatingPoint) -> ConfusionMatrix:
        """The matrix of `score >= threshold`, with the threshold rounded to the scores' dtype.

        The negative class comes first. With `max_bins`, a threshold inside a bin warns and is
        raised to the next edge.
        """
        threshold = threshold.threshold if isinstance(threshold, OperatingPoint) else threshold
        with self._lock:
            scores = self._scores()
            (lows, _, _), highs, _ = scores.bins
            flagged = scores.bins_from(threshold)
            if flagged < len(lows) and highs[flagged].item() >= scores.round(threshold):
                edge = lows[flagged - 1].item() if flagged else math.inf
                warn(f"{threshold} is inside a bin; these are the counts at {edge}.", UserWarning)
            return self._matrix_of(scores.counts(flagged), flagged)

    def _matrix_of(self, counts: Array, flagged: int) -> ConfusionMatrix:
        squares = self._scores().squares(flagged)
        return ConfusionMatrix._of_pair(counts, squares, self._classes(), self)

    def best_threshold(
        self,
        metric: str | Metric | Callable[..., Any] | None = None,
        *,
        beta: float | None = None,
        cost: Mapping[str, float] | None = None,
        min_precision: float | None = None,
        min_recall: float | None = None,
        max_fpr: float | None = None,
        max_flagged: float | None = None,
        confidence: float | None = None,
    ) -> OperatingPoint:
        """The best of every distinct score and flagging nothing (inf); of equals, the highest.

        `metric` is a count metric, by default "f1", or a function to maximise that takes the
        arrays `tn`, `fp`, `fn` and `tp` by keyword. Instead, `cost` such as {"fp": 5, "fn": 100}
        is minimised. `max_flagged` is a number of rows, or a share if it is a float up to 1.
        With `confidence`, the constraints hold for the population that the rows were drawn from.
        """
        search = Search(
            metric, beta, cost, min_precision, min_recall, max_fpr, max_flagged, confidence
        )
        return self._best(search)

    def _best(self, search: Search, values: Array | None = None) -> OperatingPoint:
        with self._lock:
            scores = self._scores()
            table, weighted = scores.table, scores.is_weighted
            if not search.is_cost and len(table.positive) and not table.positive.any():
                raise ValueError("y_true has no positive row, so no threshold can be chosen.")
            if search.confidence:
                require_independent(self._state, sum(scores.summary()[2:]))
            flagged, value, cells = search.run(table, weighted, scores.bins.squares, values)
            # Weights are summed again as `at` sums them, so that the two agree to the last bit.
            counts = scores.counts(flagged) if weighted else cells.astype(np.int64)
            threshold = table.thresholds[flagged - 1].item() if flagged else math.inf
            point = OperatingPoint(threshold, value, self._matrix_of(counts, flagged))
        point.metric = (
            search.metric.name if search.metric else "cost" if search.is_cost else "value"
        )
        return point

    def plot(
        self,
        kind: Kind = "roc",
        *,
        threshold: float | OperatingPoint | None = None,
        level: float | None = None,
        label: str | None = None,
        ax: "Axes | None" = None,
        **line_style: Any,
    ) -> "Axes":
        """Draw a curve beside chance, and mark `threshold`: a number or an OperatingPoint.

        A `level` such as 0.95 adds a pointwise confidence band to "roc" and "precision_recall".
        """
        check_choice("kind", kind, ("roc", "precision_recall", "det", "gain", "lift"))
        x, y = curves.to_draw(self._scores().table, kind)
        point = None
        if threshold is not None:
            cut = threshold.threshold if isinstance(threshold, OperatingPoint) else threshold
            counts = Counts(*self.at(cut).counts.ravel().astype(float))
            point = (*curves.place_of(counts, kind), f"threshold {cut:.4g}")
        summary = {"roc": ("AUC", "roc_auc"), "precision_recall": ("AP", "average_precision")}
        if kind in summary:
            score = f"{summary[kind][0]} {self._format(summary[kind][1], 3)}"
            label = score if label is None else f"{label} ({score})"
        if level is not None:
            line_style["band"] = self._band(kind, level)
        options = {"label": label, "prevalence": self.prevalence, "point": point, **line_style}
        return plots.draw_curve(kind, x, y, ax=ax, **options).ax

    def _band(self, kind: str, level: float) -> tuple[Array, Array, Array]:
        plan, scores = read_plan(level), self._scores()
        check_choice("With a level, kind", kind, ("roc", "precision_recall"))
        require_independent(self._state, sum(scores.summary()[2:]))
        return find_band(scores.bins, kind == "roc", plan)

    def _format(self, metric: str, digits: int = 4) -> str:
        """A value, or with `max_bins` the range in which it lies."""
        return format_range(*bounds_of(find_metric(metric), self._scores()), digits)

    def __repr__(self) -> str:
        _, _, positives, negatives = self._scores().summary()
        rows = [
            ["ROC AUC", self._format("roc_auc"), format_number(0.5)],
            [
                "Average precision",
                self._format("average_precision"),
                format_number(self.prevalence),
            ],
        ]
        sizes = f"{format_amount(positives)} positive, {format_amount(negatives)} negative"
        return f"ThresholdCurve: {sizes}\n{format_table(['', 'Value', 'Chance'], rows)}"
