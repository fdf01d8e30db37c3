"""Lay out the numbers of a Report as text or HTML."""

from typing import Any, TypeAlias

import numpy as np

from fastmetrics._render.html import html_matrix, html_note, html_table
from fastmetrics._render.text import format_matrix, format_number, format_table, printable

Grid: TypeAlias = tuple[list[str], list[list[str]]]  # the header and the rows

_TITLES = {
    "accuracy": "Accuracy",
    "hamming_loss": "Hamming loss",
    "balanced_accuracy": "Balanced accuracy",
    "mcc": "MCC",
    "cohen_kappa": "Cohen's kappa",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
    "roc_auc": "ROC AUC",
    "average_precision": "Average precision",
    "log_loss": "Log loss",
    "brier_score": "Brier score",
    "calibration_error": "Calibration error",
}
_AVERAGED = ("precision", "recall", "f1", "roc_auc", "average_precision")
_MOST_CLASSES = 30
_EMPTY = "Empty report"
_CHANCE_NOTE = "Chance is the best that a model which ignores its input can expect."


def headline(values: dict[str, Any]) -> str:
    total = values["total"]
    size = f"{total:,} rows" if isinstance(total, int) else f"total weight {format_number(total)}"
    parts = [f"{values['task'].capitalize()} task", size]
    if values["pos_label"] is None:
        noun = "labels" if values["task"] == "multilabel" else "classes"
        parts.append(f"{len(values['names']):,} {noun}")
    else:
        place = values["labels"].tolist().index(values["pos_label"])
        parts.append(f'positive class "{values["names"][place]}"')
    if values["threshold"] is not None:
        scale = "logit " if values["score_type"] == "logit" else ""
        parts.append(f"{scale}threshold {values['threshold']:g}")
    return ", ".join(parts)


def summary_grid(values: dict[str, Any]) -> Grid:
    intervals = values.get("intervals")
    header = ["Metric", "Value", "Chance"]
    rows = []
    for name, title in _TITLES.items():
        if name not in values:
            continue
        if name in _AVERAGED and values["average"] == "macro":
            title += " (macro)"
        elif name == "accuracy" and values["task"] == "multilabel":
            title += " (all labels right)"
        chance = values["chance"].get(name)
        rows.append([title, _number(values[name]), "" if chance is None else _number(chance)])
        if intervals is not None:
            rows[-1].append(" to ".join(map(_number, intervals.get(name, ()))))
    return header if intervals is None else [*header, f"{100 * values['level']:g}% interval"], rows


def _number(value: Any) -> str:
    return format_number(float(value))


def class_grid(values: dict[str, Any]) -> tuple[Grid, str]:
    """The per-class table and a note. Of many classes, it shows those that do worst."""
    columns, names = values["per_class"], values["names"]
    shown, note = list(range(len(names))), ""
    if len(names) > _MOST_CLASSES:
        key = "f1" if "f1" in columns else "roc_auc"
        shown = np.argsort(columns[key], kind="stable")[:_MOST_CLASSES].tolist()
        note = f"The {_MOST_CLASSES} of {len(names):,} classes with the lowest {_TITLES[key]}:"
    keys = [key for key in (*_AVERAGED, "support") if key in columns]
    rows = [[names[i], *(format_number(columns[key][i]) for key in keys)] for i in shown]
    for average in ("macro", "weighted", "micro"):
        if average in values:
            means = values[average]
            rows.append([f"({average})", *(_number(means[k]) if k in means else "" for k in keys)])
    stub = "Label" if values["task"] == "multilabel" else "Class"
    return ([stub, *(_TITLES.get(key, "Support") for key in keys)], rows), note


def _has_square_matrix(values: dict[str, Any]) -> bool:
    return "confusion_matrix" in values and values["task"] != "multilabel"


def format_report(values: dict[str, Any]) -> str:
    if "task" not in values:
        return _EMPTY
    parts = [printable(headline(values)), format_table(*summary_grid(values))]
    if values["per_class"]:
        grid, note = class_grid(values)
        parts += [f"{note}\n{format_table(*grid)}" if note else format_table(*grid)]
    if _has_square_matrix(values):
        parts.append(format_matrix(values["confusion_matrix"], values["names"]))
    return "\n\n".join(filter(None, [*parts, *map(printable, values["notes"])]))


def html_sections(values: dict[str, Any]) -> list[tuple[str, str]]:
    """The (heading, HTML) pairs of everything but the plots."""
    if "task" not in values:
        return [("", html_note(_EMPTY))]
    notes = "".join(map(html_note, [_CHANCE_NOTE, *values["notes"]]))
    sections = [("", html_note(headline(values))), ("Summary", html_table(*summary_grid(values)))]
    if values["per_class"]:
        grid, note = class_grid(values)
        sections.append(("Per class", (note and html_note(note)) + html_table(*grid)))
    if _has_square_matrix(values):
        sections.append(("Counts", html_matrix(values["confusion_matrix"], values["names"])))
    return [*sections, ("", notes)]
