"""Lay out the numbers of a Report as text or HTML."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

from fastmetrics._inputs.columns import Array
from fastmetrics._render.html import html_matrix, html_note, html_table
from fastmetrics._render.text import (
    MAX_CLASSES,
    format_amount,
    format_matrix,
    format_number,
    format_range,
    format_table,
    printable,
)

Grid: TypeAlias = tuple[list[str], list[list[str]]]  # the header and the rows

_EMPTY = "Empty report"
_CHANCE_NOTE = "Chance is the best that a model which ignores its input can expect."


class Result(NamedTuple):
    """One metric. Undefined values are NaN."""

    name: str
    title: str  # with the average that gave `value`
    short_title: str
    value: Any  # a float, or without an average an array
    higher_is_better: bool
    limits: tuple[float, float]
    chance: float | None
    per_class: Array | None
    averages: dict[str, float]
    slack: tuple[float, float]  # with max_bins, how far below and above the exact values may lie
    interval: tuple[Any, Any] | None = None


class Findings(NamedTuple):
    task: str
    total: float
    labels: Array
    names: list[str]
    positive: int | None  # its place in the labels
    average: str
    score_type: str | None
    threshold: float | tuple[float, ...] | None
    matrix: Array | None
    support: Array | None
    results: list[Result]
    notes: list[str]
    level: float | None


def headline(found: Findings) -> str:
    total = found.total
    size = f"{total:,} rows" if isinstance(total, int) else f"total weight {format_amount(total)}"
    parts = [f"{found.task.capitalize()} task", size]
    if found.positive is None:
        parts.append(
            f"{len(found.names):,} {'labels' if found.task == 'multilabel' else 'classes'}"
        )
    else:
        parts.append(f'positive class "{found.names[found.positive]}"')
    if isinstance(found.threshold, tuple):
        parts.append("a threshold per label")
    elif found.threshold is not None:
        scale = "logit " if found.score_type == "logit" else ""
        parts.append(f"{scale}threshold {found.threshold:g}")
    return ", ".join(parts)


def _number(value: float | None) -> str:
    return "" if value is None else format_number(value)


def _value(result: Result, value: float | None) -> str:
    """A value that is only known to a range is shown as that."""
    if value is None or not any(result.slack):
        return _number(value)
    return format_range(
        *np.clip([value - result.slack[0], value + result.slack[1]], *result.limits)
    )


def summary_grid(found: Findings) -> Grid:
    rows = [
        [
            r.title,
            _value(r, r.value),
            _number(r.chance),
            " to ".join(map(_number, r.interval or ())),
        ]
        for r in found.results
        if not np.ndim(r.value)
    ]
    if found.level is None:
        return ["Metric", "Value", "Chance"], [row[:3] for row in rows]
    return ["Metric", "Value", "Chance", f"{100 * found.level:g}% interval"], rows


def class_grid(found: Findings) -> tuple[Grid, str] | None:
    """The per-class table and a note. Of many classes, it shows those that do worst."""
    results = [result for result in found.results if result.per_class is not None]
    if not results:
        return None
    header, names = [r.short_title for r in results], found.names
    columns: list[Any] = [result.per_class for result in results]
    shown, note = list(range(len(names))), ""
    if len(names) > MAX_CLASSES:
        # The last metric of counts, as F1 follows precision and recall; else the first of any kind.
        lead = next((r for r in results[::-1] if "micro" in r.averages), results[0])
        badness = np.asarray(lead.per_class) * (1 if lead.higher_is_better else -1)
        shown = badness.argsort(kind="stable")[:MAX_CLASSES].tolist()
        end = "lowest" if lead.higher_is_better else "highest"
        note = f"The {MAX_CLASSES} of {len(names):,} classes with the {end} {lead.short_title}:"
    rows = [
        [names[i], *(_value(r, x[i]) for r, x in zip(results, columns, strict=True))] for i in shown
    ]
    if found.support is not None:
        header.append("Support")
        for row, index in zip(rows, shown, strict=True):
            row.append(format_amount(found.support[index]))
    for average in ("macro", "weighted", "micro"):
        means = [_value(result, result.averages.get(average)) for result in results]
        if any(means):
            rows.append([f"({average})", *means, *[""] * (len(header) - len(means))])
    return (["Label" if found.task == "multilabel" else "Class", *header], rows), note


def format_report(found: Findings | None) -> str:
    if found is None:
        return _EMPTY
    parts, summary = [printable(headline(found))], summary_grid(found)
    if summary[1]:
        parts.append(format_table(*summary))
    if classes := class_grid(found):
        parts.append(f"{classes[1]}\n{format_table(*classes[0])}".lstrip("\n"))
    if found.matrix is not None and found.matrix.ndim == 2:
        parts.append(format_matrix(found.matrix, found.names))
    return "\n\n".join([*parts, *map(printable, found.notes)])


def html_sections(found: Findings | None) -> list[tuple[str, str]]:
    """The (heading, HTML) pairs of everything but the plots."""
    if found is None:
        return [("", html_note(_EMPTY))]
    sections, summary = [("", html_note(headline(found)))], summary_grid(found)
    if summary[1]:
        sections.append(("Summary", html_table(*summary)))
    if classes := class_grid(found):
        grid, note = classes
        sections.append(("Per class", (note and html_note(note)) + html_table(*grid)))
    if found.matrix is not None and found.matrix.ndim == 2:
        sections.append(("Counts", html_matrix(found.matrix, found.names)))
    return [*sections, ("", "".join(map(html_note, [_CHANCE_NOTE, *found.notes])))]
