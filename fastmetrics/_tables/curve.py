"""The threshold table of a binary task, and everything that is read from it."""

import math
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from fastmetrics._engine import device
from fastmetrics._engine.scanning import Reads
from fastmetrics._formulas.counts import ratio
from fastmetrics._inputs.batches import Arguments
from fastmetrics._inputs.columns import Array, Column, read_labels, read_numbers
from fastmetrics._inputs.errors import warn
from fastmetrics._inputs.options import Data
from fastmetrics._inputs.positive import check_positive
from fastmetrics._metrics import lookup
from fastmetrics._metrics.lookup import find_metric
from fastmetrics._metrics.metric import Metric
from fastmetrics._metrics.of_curves import SCORES, bounds_of
from fastmetrics._predictions.averaging import Classes
from fastmetrics._predictions.predictions import Predictions
from fastmetrics._predictions.task import Form, Task, WeightType
from fastmetrics._render.text import format_amount, format_number, format_range, format_table
from fastmetrics._sums.base import Stored
from fastmetrics._sums.score_table import ScoreTable
from fastmetrics._sums.scores import ScoreSums
from fastmetrics._tables.base import Table
from fastmetrics._tables.compiling import opaque_to_compiler
from fastmetrics._tables.curve_methods import CurveMethods, documented
from fastmetrics._tables.curve_plots import Kind, draw
from fastmetrics._tables.device_rows import Carrier
from fastmetrics._tables.intervals import require_independent
from fastmetrics._tables.matrix import ConfusionMatrix
from fastmetrics._tables.points import OperatingPoint
from fastmetrics._tables.search import Search
from fastmetrics._tables.state import State

__all__ = ["OperatingPoint", "ThresholdCurve"]  # pickles look for both here

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_ZERO_AND_ONE = ((0, 1), (1, 0))


@documented
class ThresholdCurve(Table, CurveMethods):
    """The positive and negative rows at every distinct score of a binary task.

    Every curve, area and threshold is read from it, with no further pass over your data. Build a
    curve from data, or start it empty and grow it with `update`, `+=` and `+`. A row is flagged, or
    predicted positive, if its score is at least the threshold. An undefined value is NaN.

    Parameters
    ----------
    y_true : array-like, optional
        The true class of each row. Every class but `pos_label` is negative.
    y_score : array-like, optional
        A score for each row, on any scale, that is higher for the positive class.
    {pos_label}
    {sample_weight}
    {weight_type}
    {ignore_label}
    max_bins : int, optional
        Keep the scores in at most this many bins, so that the memory is fixed. By default the curve
        is exact, and grows with the number of distinct scores.

    Examples
    --------
    {curve}
    >>> curve.update([0, 1], [0.1, 0.9])
    >>> curve.roc_auc()
    0.888...
    >>> curve.at(0.5).recall()
    0.666...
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

    @opaque_to_compiler
    def update(self, y_true: Data, y_score: Data, *, sample_weight: Data = None) -> None:
        """Add a batch of rows. If it raises, the curve is unchanged.

        Parameters
        ----------
        y_true : array-like
            The true classes, in any shape.
        y_score : array-like
            A score for each of them.
        {sample_weight}

        Examples
        --------
        >>> import fastmetrics as fm
        >>> curve = fm.ThresholdCurve()
        >>> curve.update([0, 1], [0.2, 0.4])
        >>> curve.update([0, 1], [0.6, 0.8])
        >>> curve.roc_auc()
        0.75
        """
        if device.is_on_device(y_score):
            with self._lock:
                if self._queue.offer(Arguments(y_true, None, y_score, sample_weight), self):
                    return
        elif (
            y_score is not None
            and self._takes_steps
            and (sample_weight is None or self._task.weight_type == "sampling")
        ):
            truth, y_score = read_labels(y_true, "y_true"), read_numbers(y_score, "y_score")
            if sample_weight is not None:
                sample_weight = read_numbers(sample_weight, "sample_weight")
            with self._lock:  # for a small batch, a fraction of the time of the full path
                state = self._state
                is_plain = truth[1] is None and state.seen in _ZERO_AND_ONE
                if is_plain and state.sums[SCORES].add_step(truth[0], y_score, sample_weight):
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

    def _carrier(self) -> Carrier:
        return Carrier(self._task, Reads.MATRIX, lambda layout: layout.columns == 1)

    def _fill(self, rows: Predictions, at_once: bool) -> dict[str, Any]:
        return {SCORES: ScoreSums.of(rows, at_once)}

    def _empty(self) -> State:
        return State({SCORES: ScoreSums(self._task.max_bins)})

    def _load_sums(
        self, stored: dict[str, Stored], form: Form | None, task: Task
    ) -> dict[str, Any]:
        return {SCORES: ScoreSums.load(stored[SCORES], 1, self._task.max_bins)}

    def _classes(self) -> Classes:
        return Classes.of_one_score(self._read().seen, self._task, negative_first=True)

    def _scores(self) -> ScoreTable:
        with self._lock:
            check_positive(list(self._read().seen), self._task.pos_label)
            tables: list[ScoreTable] = self._state.sums[SCORES].tables()
            return tables[0]

    def metric(self, name: str | Metric) -> Any:
        """Measure any metric of sorted scores.

        Parameters
        ----------
        name : str or Metric
            The metric, such as "eer" or `fastmetrics.metric("recall_at_fpr", fpr=0.01)`.

        Returns
        -------
        float or ndarray
            Its value, or one for each class if the metric has `average=None`.

        Examples
        --------
        {curve}
        >>> curve.metric(fm.metric("recall_at_fpr", fpr=0.1))
        0.5
        """
        return self._measure(find_metric(name))

    @property
    def thresholds(self) -> Array:
        """The distinct scores from high to low; with `max_bins`, the least score of each bin."""
        return self._scores().table.thresholds.copy()

    @property
    def prevalence(self) -> float:
        """The share of positive rows, which is the average precision of random scores."""
        positives, negatives = self._scores().totals()
        return float(ratio(positives, positives + negatives))

    def roc_auc(self, *, max_fpr: float | None = None) -> float:
        """The area under the ROC curve: the chance that a positive row outscores a negative one.

        Parameters
        ----------
        max_fpr : float, optional
            Take the area only up to this false positive rate, rescaled so that chance is still 0.5.

        Returns
        -------
        float
            The area. With `max_bins` it is the middle of `roc_auc_bounds`, and warns if those are
            far apart.

        Examples
        --------
        {curve}
        >>> curve.roc_auc()
        0.75
        """
        if max_fpr is not None or self._task.max_bins is not None:
            return float(self._measure(lookup.metric("roc_auc", max_fpr=max_fpr)))
        with self._lock:
            check_positive(list(self._read().seen), self._task.pos_label)
            return float(self._state.sums[SCORES].area())

    def roc_auc_bounds(self) -> tuple[float, float]:
        """The range that contains the exact ROC AUC, as bins lose the order of their rows.

        Returns
        -------
        low : float
            The least that the exact value can be.
        high : float
            The greatest. Without `max_bins`, both are the exact value.

        Examples
        --------
        {curve}
        >>> curve.roc_auc_bounds()
        (0.75, 0.75)
        """
        return bounds_of(find_metric("roc_auc"), self._scores())

    def average_precision(self) -> float:
        """The mean, over the positive rows, of the precision at that row's score.

        Returns
        -------
        float
            The mean, from 0 to 1. Random scores get `prevalence`.

        Examples
        --------
        {curve}
        >>> curve.average_precision()
        0.833...
        """
        return float(self.metric("average_precision"))

    def average_precision_bounds(self) -> tuple[float, float]:
        """The range that contains the exact average precision, as bins lose their rows' order.

        Returns
        -------
        low : float
            The least that the exact value can be.
        high : float
            The greatest. Without `max_bins`, both are the exact value.

        Examples
        --------
        {curve}
        >>> curve.average_precision_bounds()
        (0.833..., 0.833...)
        """
        return bounds_of(find_metric("average_precision"), self._scores())

    def ks(self) -> float:
        """The Kolmogorov-Smirnov statistic of the two classes' scores.

        Returns
        -------
        float
            The widest gap between recall and the false positive rate at any threshold.

        Examples
        --------
        {curve}
        >>> curve.ks()
        0.5
        """
        return float(self.metric("ks"))

    def at(self, threshold: float | np.number[Any] | OperatingPoint) -> ConfusionMatrix:
        """The confusion matrix of flagging the rows whose score is at least a threshold.

        Parameters
        ----------
        threshold : float or OperatingPoint
            The threshold, which is rounded to the scores' dtype. With `max_bins`, one that lies
            inside a bin is raised to the next edge, with a warning.

        Returns
        -------
        ConfusionMatrix
            The matrix, with the negative class first.

        Examples
        --------
        {curve}
        >>> curve.at(0.4).counts
        array([[1, 1],
               [0, 2]])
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
        squares = self._scores().squared_counts(flagged)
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
        """Find the threshold that is best for a metric, or that costs least.

        Every distinct score is tried, and so is infinity, which flags nothing. Of equally good
        thresholds, the highest wins.

        Parameters
        ----------
        {search}

        Returns
        -------
        OperatingPoint
            The threshold, with the value and the confusion matrix there.

        Examples
        --------
        {curve}
        >>> curve.best_threshold("f1").threshold
        0.4
        >>> curve.best_threshold(cost={"fp": 10, "fn": 1}).threshold
        0.8
        """
        search = Search(
            metric, beta, cost, min_precision, min_recall, max_fpr, max_flagged, confidence
        )
        return self._best(search)

    def _best(self, search: Search, values: Array | None = None) -> OperatingPoint:
        with self._lock:
            scores = self._scores()
            table, weighted = scores.table, scores.is_weighted
            has_positive = table.positive[:4096].any() or table.positive.any()  # `any` reads all
            if not search.is_cost and len(table.positive) and not has_positive:
                raise ValueError("y_true has no positive row, so no threshold can be chosen.")
            if search.confidence:
                require_independent(self._state, sum(scores.totals()))
            flagged, value, cells = search.run(table, weighted, scores.squares, values)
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
        """Draw a curve beside that of random scores. This needs matplotlib.

        Parameters
        ----------
        kind : {"roc", "precision_recall", "det", "gain", "lift"}, default "roc"
            The curve to draw.
        threshold : float or OperatingPoint, optional
            A threshold to mark on it.
        level : float, optional
            With a value such as 0.95, "roc" and "precision_recall" get a pointwise confidence band.
        label : str, optional
            The curve's name in the legend.
        ax : matplotlib.axes.Axes, optional
            Where to draw. By default a new figure is made.
        **line_style
            matplotlib's properties for the line, such as `color`.

        Returns
        -------
        matplotlib.axes.Axes
            The axes that were drawn on.

        Examples
        --------
        {curve}
        >>> curve.plot("precision_recall", threshold=0.5).figure.savefig("curve.png")
        """
        return draw(self, kind, threshold, level, label, ax, line_style)

    def _format(self, metric: str, digits: int = 4) -> str:
        """A value, or with `max_bins` the range in which it lies."""
        return format_range(*bounds_of(find_metric(metric), self._scores()), digits)

    def __repr__(self) -> str:
        positives, negatives = self._scores().totals()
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
