"""The threshold table of a binary task, and everything that is read from it."""

import math
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self

import numpy as np

from fastmetrics._engine.checks import check_batch_weights, check_scores
from fastmetrics._engine.sorting import Summary, ThresholdTable
from fastmetrics._engine.truth import split_sides
from fastmetrics._formulas import curves
from fastmetrics._formulas.counts import Counts, ratio
from fastmetrics._inputs.batches import Batch, read_batch, without_ignored
from fastmetrics._inputs.columns import Array, read_labels, read_numbers
from fastmetrics._inputs.errors import check_choice, warn
from fastmetrics._inputs.options import Data, check_number, read_label, read_threshold
from fastmetrics._inputs.positive import check_positive, join_classes
from fastmetrics._render import plots
from fastmetrics._render.text import format_number, format_table
from fastmetrics._tables.base import Table
from fastmetrics._tables.binary_matrix import binary_matrix
from fastmetrics._tables.matrix import ConfusionMatrix
from fastmetrics._tables.scores import ScoreStore, read_max_bins, warn_if_wide
from fastmetrics._tables.search import Search

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Kind = Literal["roc", "precision_recall", "det", "gain", "lift"]
_ZERO_AND_ONE = ([0, 1], [1, 0])


class OperatingPoint(NamedTuple):
    """A chosen threshold, the metric's value or the cost there, and the matrix there."""

    threshold: float
    value: float
    matrix: ConfusionMatrix

    def __repr__(self) -> str:
        return f"Threshold {self.threshold!r}, value {format_number(self.value)}\n{self.matrix}"


class ThresholdCurve(Table):
    """The positive and negative weight at every distinct score of a binary task.

    Build it from data, or empty and grow it with `update`, `+=` and `+`. A row is flagged when
    `score >= threshold`. `pos_label` is the class that high scores stand for, needed unless the
    classes are bool, 0/1 or -1/+1; all others are negative. Rows whose truth is `ignore_label` are
    dropped. It is exact, in memory that grows with the distinct scores, unless `max_bins` bounds
    it. Undefined values are NaN.
    """

    _classes: list[Any]

    def __init__(
        self,
        y_true: Data = None,
        y_score: Data = None,
        *,
        pos_label: object = None,
        sample_weight: Data = None,
        ignore_label: object = None,
        max_bins: int | None = None,
    ) -> None:
        super().__init__(
            pos_label=read_label("pos_label", pos_label),
            ignore_label=read_label("ignore_label", ignore_label),
            max_bins=read_max_bins(max_bins),
        )
        self._takes_steps = ignore_label is None and self._settings["pos_label"] in (None, 1)
        if not (y_true is None and y_score is None and sample_weight is None):
            self._update(y_true, y_score, sample_weight, at_once=True)
            check_positive(self._classes, self._settings["pos_label"])

    def update(self, y_true: Data, y_score: Data, *, sample_weight: Data = None) -> None:
        """Add a batch of any shape with one score per label, or raise and change nothing."""
        if sample_weight is None and y_score is not None and self._takes_steps:
            truth, classes = read_labels(y_true, "y_true")
            y_true = y_true if classes is not None else truth
            y_score = read_numbers(y_score, "y_score")
            with self._lock:  # for a small batch, half the time of the full path
                knows_both = classes is None and self._classes in _ZERO_AND_ONE
                if knows_both and self._store.add_step(truth, y_score):
                    return
        self._update(y_true, y_score, sample_weight, at_once=False)

    def _update(self, y_true: Data, y_score: Data, sample_weight: Data, at_once: bool) -> None:
        if y_score is None:
            raise ValueError("Pass y_score, one score per row of y_true.")
        batch = read_batch(y_true, None, y_score, sample_weight, 1)
        ignore_label = self._settings["ignore_label"]
        without_ignored(batch, ignore_label, lambda rows: self._add(rows, at_once))

    def _add(self, batch: Batch, at_once: bool) -> None:
        scores, pos_label = batch.scores, self._settings["pos_label"]
        if scores is None or scores.ndim > 1:
            raise ValueError(
                "y_score has a column per class, but a curve takes one score per row. Pass the "
                "positive class's column, or use a Report."
            )
        is_positive, classes = split_sides(batch.truth, pos_label)
        if not at_once:  # or the sort checks them, in a table that nobody holds yet
            check_scores(scores)
        check_batch_weights(batch.weights)
        with self._lock:
            known = self._classes
            if classes != known:
                known = join_classes(known, classes, pos_label)
            self._store.add(is_positive, scores, batch.weights, at_once)
            self._classes = known
            self._note_weights(batch.weights)

    def _clear(self) -> None:
        self._store = ScoreStore(self._settings["max_bins"])
        self._classes = []

    def _absorb(self, other: Self) -> None:
        self._classes = join_classes(self._classes, other._classes, self._settings["pos_label"])
        self._store.absorb(other._store)

    def _copy_rows(self, other: Self) -> None:
        self._classes, self._store = other._classes, other._store.copy()

    def _dump(self) -> dict[str, Any]:
        return {"classes": self._classes, "scores": self._store.dump()}

    def _load(self, state: dict[str, Any]) -> None:
        classes = [read_label("A class", label) for label in state["classes"]]
        self._classes = join_classes([], classes, self._settings["pos_label"])
        self._store.load(state["scores"])

    def _table(self) -> ThresholdTable:
        with self._lock:
            return self._store.table()

    def _summary(self) -> Summary:
        with self._lock:
            return self._store.summary()

    @property
    def thresholds(self) -> Array:
        """The distinct scores from high to low; with `max_bins`, the least score of each bin."""
        return self._table().thresholds.copy()

    @property
    def prevalence(self) -> float:
        """The share of positive rows, which is the average precision of random scores."""
        _, _, positives, negatives = self._summary()
        return float(ratio(positives, positives + negatives))

    def roc_auc(self, *, max_fpr: float | None = None) -> float:
        """The area under the ROC curve, or with `max_fpr` the standardised area up to that rate.

        With `max_bins` this is the middle of `roc_auc_bounds`, and warns if they are far apart.
        """
        with self._lock:
            warn_if_wide("ROC AUC", 2 * self._store.auc_slack(), self._store.max_bins)
            if max_fpr is None:
                return self._store.area()
        limit = check_number("max_fpr", max_fpr, 0, 1, open_low=True)
        return float(curves.standardize_partial_area(self._table().summarize(limit)[0], limit))

    def roc_auc_bounds(self) -> tuple[float, float]:
        """The least and greatest that the exact AUC can be; equal without `max_bins`."""
        with self._lock:
            area, slack = self._summary()[0], self._store.auc_slack()
        return max(area - slack, 0.0), min(area + slack, 1.0)

    def average_precision(self) -> float:
        """The mean, over positive rows, of the precision at that row's score."""
        with self._lock:
            warn_if_wide("average precision", self._store.precision_slack(), self._store.max_bins)
            return self._summary()[1]

    def ks(self) -> float:
        """The Kolmogorov-Smirnov statistic: the widest gap between the classes' distributions."""
        fpr, tpr, _ = curves.roc(self._table(), True)
        return float(np.abs(tpr - fpr).max())

    def roc(self, *, drop_intermediate: bool = False) -> tuple[Array, Array, Array]:
        """False positive rates, true positive rates and thresholds, falling from infinity."""
        return curves.roc(self._table(), drop_intermediate)

    def precision_recall(self, *, drop_intermediate: bool = False) -> tuple[Array, Array, Array]:
        """Precision, recall and rising thresholds; a last point (1, 0) has no threshold."""
        precision, recall, thresholds = curves.precision_recall(self._table(), drop_intermediate)
        return precision, recall, thresholds.copy()

    def det(self, *, drop_intermediate: bool = False) -> tuple[Array, Array, Array]:
        """False positive rates, false negative rates and rising thresholds."""
        return curves.det(self._table(), drop_intermediate, self._store.weighted)

    def gain(self) -> tuple[Array, Array, Array]:
        """The share of rows flagged, the share of positives found, and thresholds from infinity."""
        return curves.gain(self._table())

    def lift(self) -> tuple[Array, Array, Array]:
        """The share of rows flagged, their precision over the prevalence, and the thresholds."""
        flagged, found, thresholds = (column[1:] for column in self.gain())
        return flagged, ratio(found, flagged), thresholds

    def at(self, threshold: float | np.number[Any]) -> ConfusionMatrix:
        """The matrix of `score >= threshold`, with the threshold rounded to the scores' dtype.

        The negative class comes first. With `max_bins`, a threshold inside a bin warns and is
        raised to the next edge.
        """
        with self._lock:
            (lows, _, _), highs = self._store.bins()
            flagged = self._store.bins_from(threshold)
            cut = read_threshold(threshold, self._store.dtype())
            if flagged < len(lows) and highs[flagged].item() >= cut:
                edge = lows[flagged - 1].item() if flagged else math.inf
                warn(f"{threshold} is inside a bin; these are the counts at {edge}.", UserWarning)
            return self._matrix_of(self._store.counts(flagged))

    def _matrix_of(self, counts: Array) -> ConfusionMatrix:
        return self._part(binary_matrix(counts, self._classes, self._settings["pos_label"]))

    def best_threshold(
        self,
        metric: str | Callable[..., Any] | None = None,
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

        `metric` is a count metric's name, by default "f1", or a function to maximise that takes the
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
            table = self._store.table()
            weighted = self._store.weighted
            flagged, value, cells = search.run(table, weighted, self._has_fractions, values)
            # Weights are summed again as `at` sums them, so that the two agree to the last bit.
            counts = self._store.counts(flagged) if weighted else cells.astype(np.int64)
            threshold = table.thresholds[flagged - 1].item() if flagged else math.inf
            return OperatingPoint(threshold, value, self._matrix_of(counts))

    def plot(
        self,
        kind: Kind = "roc",
        *,
        threshold: float | OperatingPoint | None = None,
        label: str | None = None,
        ax: "Axes | None" = None,
        **line_style: Any,
    ) -> "Axes":
        """Draw a curve beside chance, and mark `threshold`: a number or an OperatingPoint."""
        check_choice("kind", kind, ("roc", "precision_recall", "det", "gain", "lift"))
        x, y = curves.to_draw(self._table(), kind)
        point = None
        if threshold is not None:
            cut = threshold.threshold if isinstance(threshold, OperatingPoint) else threshold
            counts = Counts(*self.at(cut).counts.ravel().astype(float))
            point = (*curves.place_of(counts, kind), f"threshold {cut:.4g}")
        summary = {"roc": ("AUC", 0), "precision_recall": ("AP", 1)}.get(kind)
        if summary:
            score = f"{summary[0]} {format_number(self._summary()[summary[1]], 3)}"
            label = score if label is None else f"{label} ({score})"
        options = {"label": label, "prevalence": self.prevalence, "point": point, **line_style}
        return plots.draw_curve(kind, x, y, ax=ax, **options).ax

    def __repr__(self) -> str:
        area, precision, positives, negatives = self._summary()
        if not self._store.weighted:
            positives, negatives = int(positives), int(negatives)
        rows = [
            ["ROC AUC", format_number(area), format_number(0.5)],
            ["Average precision", format_number(precision), format_number(self.prevalence)],
        ]
        sizes = f"{format_number(positives)} positive, {format_number(negatives)} negative"
        return f"ThresholdCurve: {sizes}\n{format_table(['', 'Value', 'Chance'], rows)}"
