"""A Report's parts as the user sees them: its matrix, its curves and its plots."""

from typing import TYPE_CHECKING, Any

import numpy as np

from fastmetrics._formulas.calibration import calibration_gap, calibration_points
from fastmetrics._inputs.options import show_classes
from fastmetrics._inputs.positive import find_positive, is_conventional, positive_or_default
from fastmetrics._render import plots
from fastmetrics._render.text import format_number
from fastmetrics._tables.binary_matrix import binary_matrix
from fastmetrics._tables.curve import ThresholdCurve
from fastmetrics._tables.matrix import ConfusionMatrix
from fastmetrics._tables.report_state import ReportState

if TYPE_CHECKING:
    from matplotlib.axes import Axes

FIGURES = {
    "matrix": "Confusion matrix",
    "roc": "ROC curve",
    "precision_recall": "Precision and recall",
    "calibration": "Calibration",
}
_MOST_CURVES = 10


def matrix_of(state: ReportState) -> ConfusionMatrix:
    """A copy of the matrix, under the classes' own labels."""
    if not state.form.is_binary:
        return state.matrix.copy()
    counts, settings = state.matrix.counts, state.settings
    if state.cuts_when_read:
        counts = state.stores[0].counts(state.stores[0].bins_from(state.threshold))
    order = sorted(state.classes) if settings["labels"] is None else settings["labels"].tolist()
    return binary_matrix(counts, state.classes, settings["pos_label"], settings["names"], order)


def positive_place(state: ReportState, matrix: ConfusionMatrix) -> int | None:
    """The positive one of two classes, if that is known."""
    classes, pos_label = matrix.labels.tolist(), matrix._settings["pos_label"]
    if state.form.multilabel or len(classes) != 2:
        return None
    if pos_label is None and not is_conventional(classes):
        return None
    return find_positive(classes, pos_label)


def _curve(state: ReportState, column: int, pos_label: Any, classes: list[Any]) -> ThresholdCurve:
    curve = ThresholdCurve(pos_label=pos_label, max_bins=state.settings["max_bins"])
    curve._load({"classes": classes, "scores": state.stores[column].dump()})
    return curve


def curve_of(state: ReportState, label: object = None) -> ThresholdCurve:
    """A copy of the positive class's curve, or of the curve of `label` against the rest."""
    if not state.stores:
        raise ValueError("The report has no curves, as it was given no y_score.")
    if state.form.is_binary:
        pos_label = state.settings["pos_label"]
        positive = positive_or_default(pos_label)
        if label not in (None, positive):
            raise ValueError(f"Only the positive class {positive!r} has a curve, not {label!r}.")
        return _curve(state, 0, pos_label, state.classes)
    classes = state.matrix.labels.tolist()
    if label is None and (place := positive_place(state, state.matrix)) is not None:
        label = classes[place]
    if label not in classes:
        raise ValueError(f"label must be one of {show_classes(classes)}, not {label!r}.")
    if state.form.multilabel:  # a column of indicators, in which 1 is positive
        return _curve(state, classes.index(label), None, [])
    return _curve(state, classes.index(label), label, classes)


def plot_kinds(state: ReportState) -> list[str]:
    has_matrix = state.has_matrix and not state.form.multilabel
    available = (has_matrix, state.stores, state.stores, state.sums)
    return [kind for kind, exists in zip(FIGURES, available, strict=True) if exists]


def draw(state: ReportState, kind: Any, ax: "Axes | None") -> "Axes":
    if kind == "matrix":
        return matrix_of(state).plot(ax=ax)
    if kind == "calibration":
        return _draw_calibration(state, ax)
    if state.form.is_binary or positive_place(state, state.matrix) is not None:
        marked = state.threshold if state.settings["max_bins"] is None else None
        return curve_of(state).plot(kind, threshold=marked, ax=ax)
    return _draw_class_curves(state, kind, ax)


def _draw_calibration(state: ReportState, ax: "Axes | None") -> "Axes":
    sums, form = state.sums["calibration"], state.form
    subject = "Positive class" if form.is_binary else "Top class"
    if form.multilabel:
        subject = "All labels"
    label = f"{subject} (error {format_number(calibration_gap(sums), 3)})"
    hits, probabilities = calibration_points(sums)
    return plots.draw_curve("calibration", probabilities, hits, label=label, ax=ax).ax


def _draw_class_curves(state: ReportState, kind: Any, ax: "Axes | None") -> "Axes":
    labels, names = state.matrix.labels.tolist(), state.matrix.names
    areas = np.array([store.summary()[0] for store in state.stores])
    for place in np.sort(areas.argsort(kind="stable")[:_MOST_CURVES]).tolist():
        # Each class has its own prevalence, and ten such lines would hide the curves.
        curve = curve_of(state, labels[place])
        ax = curve.plot(kind, label=names[place], ax=ax, chance=kind == "roc")
    assert ax is not None
    if len(areas) > _MOST_CURVES:
        title = f"The {_MOST_CURVES} of {len(areas):,} classes with the lowest ROC AUC"
        ax.set_title(title, fontsize="medium")
    return ax
