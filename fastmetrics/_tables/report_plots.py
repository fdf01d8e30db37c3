"""The plots of a Report whose lock is held."""

from typing import TYPE_CHECKING, Any

import numpy as np

from _fastmetrics.constants import MAX_MATRIX_CLASSES
from fastmetrics._formulas.calibration import (
    calibration_gap,
    calibration_points,
    calibration_ratio,
    points_by_score,
)
from fastmetrics._inputs.errors import check_choice
from fastmetrics._metrics.of_calibration import Reliability
from fastmetrics._metrics.of_counts import COUNTS
from fastmetrics._metrics.of_curves import SCORES
from fastmetrics._render import plots
from fastmetrics._render.text import format_number
from fastmetrics._stats.bands import has_band
from fastmetrics._tables.report_contents import Contents

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from fastmetrics._tables.report import Report

FIGURES = {
    "matrix": "Confusion matrix",
    "roc": "ROC curve",
    "precision_recall": "Precision and recall",
    "calibration": "Calibration",
}
CURVES = ("roc", "precision_recall")
_MOST_CURVES = 10


def _reliability(contents: Contents) -> Reliability | None:
    return next((s for s in contents.sources.values() if isinstance(s, Reliability)), None)


def plot_kinds(contents: Contents, classes: int) -> list[str]:
    kept, form = contents.sources, contents.form
    has_matrix, has_curves = COUNTS in kept, SCORES in kept
    exists = (
        has_matrix and not form.multilabel and classes <= MAX_MATRIX_CLASSES,
        has_curves,
        has_curves,
        _reliability(contents),
    )
    return [kind for kind, is_there in zip(FIGURES, exists, strict=True) if is_there]


def draw(report: "Report", kind: Any, ax: "Axes | None", level: float | None = None) -> "Axes":
    if level is not None:
        check_choice("With a level, kind", kind, CURVES)
    if kind == "matrix":
        return report.matrix.plot(ax=ax)
    if kind == "calibration":
        return _draw_calibration(report, ax)
    if report._classes().averaging("auto").how == "binary":
        marked = report._task.cut if report._contents().cuts_when_read else None
        return report.curve().plot(kind, threshold=marked, level=level, ax=ax)
    return _draw_class_curves(report, kind, ax, level)


def _draw_calibration(report: "Report", ax: "Axes | None") -> "Axes":
    source, form = _reliability(report._contents()), report._contents().form
    assert source
    bins = source.view(report._state.sums[source.key], report._task)
    if form.has_one_score:
        ratio = format_number(float(calibration_ratio(bins)), 2)
        label = f"Positive class (predicted / observed = {ratio})"
    else:
        subject = "All labels" if form.multilabel else "Top class"
        label = f"{subject} (error {format_number(float(calibration_gap(bins)), 3)})"
    if form.has_one_score and SCORES in report._state.sums:
        scores = report._state.sums[SCORES].tables()[0]
        _, positive, negative = scores.table
        columns = scores.probabilities(report._task.score_type), positive, positive + negative
        hits, probabilities = points_by_score(*(column[::-1] for column in columns))
    else:
        hits, probabilities = calibration_points(bins)
    return plots.draw_curve("calibration", probabilities, hits, label=label, ax=ax).ax


def _draw_class_curves(
    report: "Report", kind: Any, ax: "Axes | None", level: float | None
) -> "Axes":
    classes, tables = report._classes(), report._state.sums[SCORES].columns()
    labels, names = classes.labels.tolist(), classes.names
    areas = np.array([table.summary()[0] for table in tables])
    for place in np.sort(areas.argsort(kind="stable")[:_MOST_CURVES]).tolist():
        curve = report.curve(labels[place])
        own_level = level if level is not None and has_band(curve._scores().bins) else None
        # Each class has its own prevalence, and ten such lines would hide the curves.
        ax = curve.plot(kind, label=names[place], level=own_level, ax=ax, chance=kind == "roc")
    assert ax is not None
    if len(areas) > _MOST_CURVES:
        title = f"The {_MOST_CURVES} of {len(areas):,} classes with the lowest ROC AUC"
        ax.set_title(title, fontsize="medium")
    return ax
