"""Everything about a classifier in one table."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from fastmetrics._inputs.batches import (
    Batch,
    read_batch,
    read_multilabel_batch,
    refuse_one_hot,
    without_ignored,
)
from fastmetrics._inputs.columns import Array, read_labels, read_numbers
from fastmetrics._inputs.errors import check_choice
from fastmetrics._inputs.frames import column_names, match_columns
from fastmetrics._inputs.options import (
    CLASS_OPTIONS,
    Data,
    check_flag,
    read_class_options,
    read_threshold,
)
from fastmetrics._render import html
from fastmetrics._render import report as layout
from fastmetrics._render.text import MAX_CLASSES
from fastmetrics._stats.scoring import SCORE_TYPES
from fastmetrics._tables.base import Table
from fastmetrics._tables.curve import ThresholdCurve
from fastmetrics._tables.intervals import add_intervals, require_counted_rows
from fastmetrics._tables.matrix import ConfusionMatrix
from fastmetrics._tables.report_state import Form, ReportState
from fastmetrics._tables.report_values import measure, to_json
from fastmetrics._tables.report_views import FIGURES, curve_of, draw, matrix_of, plot_kinds
from fastmetrics._tables.scores import read_max_bins

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Kind = Literal["matrix", "roc", "precision_recall", "calibration"]


def _looks_multilabel(y_true: Data, y_score: Array | None) -> bool:
    shape = y_true.shape if hasattr(y_true, "shape") else read_labels(y_true, "y_true")[0].shape
    return len(shape) == 2 and shape[1] > 1 and (y_score is None or y_score.ndim == 2)


class Report(Table):
    """The matrix, per-class metrics, AUC, average precision and losses, each beside chance.

    Give `y_pred`, `y_score` or both. `y_score` has one value per row for the positive class, cut at
    `threshold`, or a column for each of `labels`, by default 0..k-1. `score_type` says what it
    holds: "probability", "logit", or "raw", which has no losses. `threshold` is on the scores' own
    scale; its default is probability 0.5, so logit 0.

    A 2-D `y_true` is multilabel unless `y_score` adds a class axis; `multilabel` overrides that.
    See `ConfusionMatrix` and `ThresholdCurve` for the other options.
    """

    def __init__(
        self,
        y_true: Data = None,
        y_pred: Data = None,
        y_score: Data = None,
        *,
        score_type: Literal["probability", "logit", "raw"] = "probability",
        threshold: float | None = None,
        labels: Data = None,
        names: Mapping[Any, str] | Sequence[str] | None = None,
        pos_label: object = None,
        sample_weight: Data = None,
        ignore_label: object = None,
        class_axis: int = 1,
        multilabel: bool | None = None,
        max_bins: int | None = None,
    ) -> None:
        check_choice("score_type", score_type, SCORE_TYPES)
        if multilabel is not None:
            check_flag("multilabel", multilabel)
        super().__init__(
            **read_class_options(labels, names, pos_label, ignore_label),
            score_type=score_type,
            threshold=None if threshold is None else read_threshold(threshold, np.dtype(np.int64)),
            multilabel=None if multilabel is None else bool(multilabel),
            max_bins=read_max_bins(max_bins),
        )
        if not (y_true is None and y_pred is None and y_score is None and sample_weight is None):
            self._update(y_true, y_pred, y_score, sample_weight, class_axis, at_once=True)

    def update(
        self,
        y_true: Data,
        y_pred: Data = None,
        y_score: Data = None,
        *,
        sample_weight: Data = None,
        class_axis: int = 1,
    ) -> None:
        """Add a batch with the same arguments as the others, or raise and change nothing."""
        self._update(y_true, y_pred, y_score, sample_weight, class_axis, at_once=False)

    def _update(
        self,
        y_true: Data,
        y_pred: Data,
        y_score: Data,
        sample_weight: Data,
        class_axis: int,
        at_once: bool,
    ) -> None:
        if y_pred is None and y_score is None:
            raise ValueError("Pass y_pred, y_score or both.")
        given, y_score = y_score, None if y_score is None else read_numbers(y_score, "y_score")
        multilabel = self._settings["multilabel"]
        if multilabel is None:
            multilabel = _looks_multilabel(y_true, y_score)
            if multilabel and self._state is None:
                refuse_one_hot(y_true)
        if not multilabel and column_names(given):
            y_score = match_columns(given, self._settings["labels"], "y_score")
        read = read_multilabel_batch if multilabel else read_batch
        batch = read(y_true, y_pred, y_score, sample_weight, class_axis)
        without_ignored(batch, self._settings["ignore_label"], partial(self._add, at_once=at_once))

    def _state_of(self, form: Form, other: str) -> ReportState:
        if self._state and self._state.form != form:
            raise ValueError(f"The report holds {self._state.form}, but {other} has {form}.")
        return self._state or ReportState(form, self._settings)

    def _add(self, batch: Batch, at_once: bool) -> None:
        with self._lock:
            state = self._state_of(Form.of(batch), "this batch")
            state.add(batch, at_once)
            self._state: ReportState | None = state
            self._note_weights(batch.weights)

    def _clear(self) -> None:
        self._state = None

    def _absorb(self, other: Self) -> None:
        if other._state:
            state = self._state_of(other._state.form, "the other")
            state.absorb(other._state)
            self._state = state

    def _copy_rows(self, other: Self) -> None:
        self._state = other._state and other._state.copy()

    def _dump(self) -> dict[str, Any]:
        return self._state.dump() if self._state else {}

    def _load(self, state: dict[str, Any]) -> None:
        self._state = ReportState.load(state, self._settings) if state else None

    def _filled(self) -> ReportState:
        if self._state is None:
            raise ValueError("The report has no rows yet.")
        return self._state

    @property
    def matrix(self) -> ConfusionMatrix:
        """A copy of the confusion matrix."""
        with self._lock:
            if self._state is None:
                options = {name: self._settings[name] for name in CLASS_OPTIONS}
                return ConfusionMatrix(**options, multilabel=bool(self._settings["multilabel"]))
            if not self._state.has_matrix:
                raise ValueError("Raw scores have no default cut; pass threshold for a matrix.")
            return self._part(matrix_of(self._state))

    def curve(self, label: object = None) -> ThresholdCurve:
        """A copy of the positive class's curve, or of the curve of `label` against the rest."""
        with self._lock:
            return self._part(curve_of(self._filled(), label))

    def _values(self, level: float | None = None) -> dict[str, Any]:
        with self._lock:
            state = self._state
            if level is not None:
                require_counted_rows(self)
            return add_intervals(measure(state), state, level) if state else {"total": 0}

    def to_dict(self, *, level: float | None = None) -> dict[str, Any]:
        """Every number, ready for JSON, in which an undefined value is None.

        Metrics are under their names. `"average"` says how the averaged ones were taken, `"chance"`
        has their chance levels, and `"per_class"` has lists in the order of `"labels"`. With a
        `level` such as 0.95, `"intervals"` has [low, high] from `interval` for each metric.
        """
        return dict(to_json(self._values(level)))

    def to_text(self, *, level: float | None = None) -> str:
        """What `print` shows, with confidence intervals if given a `level`."""
        return layout.format_report(self._values(level))

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        return "".join(body for _, body in layout.html_sections(self._values()))

    def to_html(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        title: str = "Classification report",
        level: float | None = None,
    ) -> str:
        """Return a self-contained page with plots, and write it to `path`. Needs matplotlib."""
        report = self.copy()
        sections = layout.html_sections(report._values(level))
        if state := report._state:
            for kind in plot_kinds(state):
                if kind == "matrix" and len(state.matrix.labels) <= MAX_CLASSES:
                    continue  # the page has it in full, as a shaded table
                figure = html.html_figure(partial(draw, state, kind), FIGURES[kind])
                sections.append((FIGURES[kind], figure))
        page = html.html_page(title, sections)
        if path is not None:
            with open(path, "w", encoding="utf-8") as file:
                file.write(page)
        return page

    def plot(self, kind: Kind | None = None, *, ax: "Axes | None" = None) -> "Axes":
        """Draw one of the report's plots, by default the first that it has.

        Of more than ten classes, the ten with the lowest AUC get a curve.
        """
        with self._lock:
            kinds = plot_kinds(self._filled())
            if not kinds:
                raise ValueError("A multilabel report has plots only if it is given y_score.")
            check_choice("kind", kind or kinds[0], kinds)
            return draw(self._filled(), kind or kinds[0], ax)
