"""Measure everything that a Report shows, and give it as plain values."""

from typing import TYPE_CHECKING, Any

import numpy as np

from fastmetrics._formulas.chance import Support
from fastmetrics._inputs.options import show_classes
from fastmetrics._metrics.metric import Metric, class_keys
from fastmetrics._metrics.of_counts import CLASS_COUNTS, COUNTS, RIGHT_ROWS
from fastmetrics._metrics.of_curves import SCORES, THRESHOLD_TABLES
from fastmetrics._metrics.users import UnmetMetricError
from fastmetrics._predictions.averaging import Averaging, Classes
from fastmetrics._predictions.task import Form
from fastmetrics._render.report import Findings, Result
from fastmetrics._render.text import note_misses
from fastmetrics._stats.intervals import NoIntervalError, is_biased
from fastmetrics._stats.resampling import read_plan
from fastmetrics._sums.per_class import ClassCells
from fastmetrics._tables.intervals import interval_of
from fastmetrics._tables.report_contents import CLASS_WEIGHTS

if TYPE_CHECKING:
    from fastmetrics._tables.report import Report

# The keys of `as_dict` that are no metric's.
RESERVED = {"task", "total", "labels", "names", "pos_label", "average", "score_type", "threshold"}
RESERVED |= {"confusion_matrix", "per_class", "macro", "weighted", "micro", "chance", "notes"}
RESERVED |= {"level", "intervals", "bounds", "support"}


class _Reading:
    """One look at a report whose lock is held. Each source is viewed once."""

    def __init__(self, report: "Report", form: Form) -> None:
        self.report, self.form, self.classes = report, form, report._classes()
        self.notes: list[str] = []
        self._views: dict[Any, Any] = {}
        kept = report._contents().sources
        self.cells = report._sums_for(CLASS_COUNTS, "") if COUNTS in kept else None
        self.support, self.total = self._weigh(kept)

    def view(self, source: Any) -> Any:
        if source not in self._views:
            is_counts = source.key == COUNTS
            sums = self.cells if is_counts else self.report._sums_for(source, "")
            self._views[source] = source.view(sums, self.report._task)
        return self._views[source]

    def _weigh(self, kept: dict[str, Any]) -> tuple[Support, float]:
        multilabel, order = self.form.multilabel, self.classes.places
        if self.cells:
            counts = self.view(CLASS_COUNTS).of_class(order)
            rows = counts.tp + counts.fn
            is_present = multilabel | (rows + counts.fp > 0)
            is_present &= ~np.isin(order, self.classes.skipped) if self.classes.skipped else True
            support = Support(rows, rows + counts.tn + counts.fp, is_present, multilabel)
            return support, self.cells.total()
        if SCORES in kept:
            tables = self.view(THRESHOLD_TABLES).columns
            sides = np.array([table.totals() for table in tables])
            sides = sides if tables[0].is_weighted else sides.astype(np.int64)
            sides = np.vstack([sides[:, ::-1], sides]) if self.form.has_one_score else sides
            rows, totals = sides[:, 0], sides.sum(axis=1)
        else:
            rows, totals = self.report._state.sums[CLASS_WEIGHTS].cells.T
        rows, totals = rows[order], totals[order]
        return Support(rows, totals, multilabel | (rows > 0), multilabel), totals.max().item()

    def result(self, metric: Metric) -> Result:
        view, over = self.view(metric.source), metric._averaging(self.classes)
        value = metric._evaluate(view, over)
        shown = metric.source.shown_averages(self.form) if metric.per_class else ()
        averages = {
            how: value if how == over.how else metric._evaluate(view, Averaging(self.classes, how))
            for how in (shown if metric.average == "auto" else ())
        }
        per_class = value if value.ndim else averages.pop(None, None)
        below, above = self.report._warn_if_rough(metric, view, over)
        if metric.source.key == SCORES and over.how == "macro":
            self._note_undefined(metric, per_class)
        title = metric._label(over, metric.title)
        if metric.source == RIGHT_ROWS and self.form.multilabel:
            title += " (all labels right)"
        return Result(
            metric.name,
            title,
            metric.title or metric.name,
            value if value.ndim else float(value),
            metric.higher_is_better,
            metric.limits,
            metric._chance_level(self.support, over),
            per_class,
            {str(how): float(mean) for how, mean in averages.items()},
            (below, above),
        )

    def _note_undefined(self, metric: Metric, per_class: Any) -> None:
        if per_class is not None and (undefined := np.isnan(per_class)).any():
            left_out = show_classes(np.array(self.classes.names, object)[undefined])
            self.notes.append(
                f"{metric.title or metric.name} is undefined for {left_out}, for lack of positive "
                f"or negative rows; its averages cover {np.count_nonzero(~undefined)} of the "
                f"{len(undefined)} classes."
            )


def find(report: "Report", level: float | None, with_matrix: bool) -> Findings | None:
    """None for a report without rows. The caller holds its lock."""
    plan = None if level is None else read_plan(level)
    task, form = report._task, report._read().form
    if form is None:
        return None
    reading, results = _Reading(report, form), []
    classes, notes, cells = reading.classes, reading.notes, reading.cells
    if report._metrics is None and not cells:
        notes.append("Raw scores have no default cut; pass threshold for count metrics.")
    for metric in report._contents().metrics:
        try:
            if plan and (sums := report._state.sums.get(metric.source.key)) is not None:
                metric.source.expect_interval(sums)
            results.append(reading.result(metric))
            if plan:
                found = interval_of(report, metric, None, plan)
                results[-1] = results[-1]._replace(interval=(found.low, found.high))
                if is_biased(found):
                    notes.append(_note_bias(results[-1].title, found.bias))
        except UnmetMetricError as error:
            notes.append(str(error))
        except NoIntervalError as error:
            notes.append(error.reason)
    over, order = classes.averaging("auto"), classes.places
    matrix = None
    if cells and with_matrix and not isinstance(cells, ClassCells):
        matrix = cells.counts().copy() if form.multilabel else classes.square(cells.counts())
        if len(matrix) < len(cells.classes):
            notes += filter(None, [note_misses(np.delete(cells.counts(), order, 1).sum())])
    return Findings(
        task="multilabel" if form.multilabel else _name_task(classes),
        total=reading.total,
        labels=classes.labels,
        names=classes.names,
        positive=None if over.place is None else order.tolist().index(over.place),
        average=str(over.how),
        score_type=task.score_type if form.columns else None,
        threshold=task.cut if form.is_cut and cells else None,
        matrix=matrix,
        support=cells and reading.support.rows.astype(cells.dtype()),
        results=results,
        notes=list(dict.fromkeys(notes)),
        level=plan and plan.level,
    )


def _note_bias(title: str, bias: float) -> str:
    side = "high" if bias > 0 else "low"
    return (
        f"{title} is about {abs(bias):.2g} too {side} in a sample this small, which its interval "
        "allows for."
    )


def _name_task(classes: Classes) -> str:
    return "binary" if len(classes.labels) <= 2 else "multiclass"


def as_dict(found: Findings) -> dict[str, Any]:
    keys = ("task", "total", "labels", "names", "average", "score_type", "threshold", "notes")
    values: dict[str, Any] = {key: getattr(found, key) for key in keys}
    values["pos_label"] = None if found.positive is None else found.labels.tolist()[found.positive]
    values["per_class"] = {r.name: r.per_class for r in found.results if r.per_class is not None}
    values["chance"] = {r.name: r.chance for r in found.results if r.chance is not None}
    if found.matrix is not None:
        values["confusion_matrix"] = found.matrix
    if found.support is not None:
        values["per_class"]["support"] = found.support
    for result in found.results:
        values[result.name] = result.value
        for average, value in result.averages.items():
            values.setdefault(average, {})[result.name] = value
    if rough := [result for result in found.results if any(result.slack)]:
        values["bounds"] = {r.name: [r.value - r.slack[0], r.value + r.slack[1]] for r in rough}
    if found.level is not None:
        values["level"] = found.level
        values["intervals"] = {r.name: list(r.interval) for r in found.results if r.interval}
    return dict(_to_json(values))


def _to_json(value: Any) -> Any:
    """JSON has no NaN, so an undefined value is None."""
    if isinstance(value, float):
        return float(value) if abs(value) < np.inf else None
    if isinstance(value, dict):
        return {key: _to_json(item) for key, item in value.items()}
    if isinstance(value, (np.ndarray, np.generic)):
        is_plain = value.dtype.kind in "iubf" and np.isfinite(value).all()
        return value.tolist() if is_plain else _to_json(value.tolist())
    if isinstance(value, list | tuple):
        return list(map(_to_json, value))
    return value if value is None or isinstance(value, (int, str)) else str(value)


def flat_results(found: Findings) -> dict[str, list[float]]:
    """[value, chance, low, high] by name. A value per class is spread over a name for each."""
    flat: dict[str, list[float]] = {}
    for result in found.results:
        numbers = result.value, result.chance, *(result.interval or (None, None))
        columns = np.broadcast_arrays(*(np.nan if x is None else x for x in numbers))
        keys = class_keys(result.name, found.names) if np.ndim(result.value) else [result.name]
        flat.update(zip(keys, np.reshape(columns, (4, -1)).T.tolist(), strict=True))
    return flat
