"""Self-contained HTML. Fragments have inline styles only and inherit the text colour, so they
suit light and dark notebooks alike."""

import base64
import io
import os
from collections.abc import Callable, Sequence
from html import escape
from itertools import groupby
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from fastmetrics._render.plots.canvas import detached_axes
from fastmetrics._render.text import (
    MAX_CLASSES,
    Bold,
    format_counts,
    format_matrix,
    printable,
    summarize_matrix,
    with_totals,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Notebooks typeset text between dollar signs unless it is inside these classes.
_NO_MATH = 'class="tex2jax_ignore mathjax_ignore"'
_CELL = "padding:.35em .8em;white-space:pre;"
_RULE = "1px solid rgba(128,128,128,.55)"
_FAINT_RULE = "1px solid rgba(128,128,128,.18)"
_RIGHT_RGB, _WRONG_RGB = "47,125,225", "235,104,52"

_PAGE_STYLE = """
:root{color-scheme:light dark}
body{font:15px/1.5 system-ui,sans-serif;max-width:76rem;margin:0 auto;padding:1.5rem;
color:#1d2530;background:#fff}
h1{font-size:1.7rem;margin:.5rem 0 1rem;overflow-wrap:anywhere}
h2{font-size:1.1rem;margin:1.8rem 0 .6rem;overflow-wrap:anywhere}
.tables{display:flex;flex-wrap:wrap;gap:0 2.5rem}
.tables>section{min-width:0}
.figures{display:grid;gap:0 1.5rem;
grid-template-columns:repeat(auto-fill,minmax(min(21rem,100%),1fr))}
@media (prefers-color-scheme:dark){body{color:#e3e7ec;background:#15181d}}
"""


def _text(text: str) -> str:
    return escape(printable(text))


def _cell(tag: str, text: str, style: str, attributes: str = "") -> str:
    style += ";font-weight:bold" if isinstance(text, Bold) else ""
    # dir="auto" keeps a right-to-left name's own punctuation in order.
    direction = "" if text.isascii() else ' dir="auto"'
    return f'<{tag}{attributes}{direction} style="{_CELL}{style}">{_text(text)}</{tag}>'


def _table(head: Sequence[Sequence[str]], body: Sequence[Sequence[str]]) -> str:
    def rows(table: Sequence[Sequence[str]]) -> str:
        # Notebooks stripe rows, which would distort the shading.
        return "".join(f'<tr style="background:none">{"".join(row)}</tr>\n' for row in table)

    return (
        f'<div {_NO_MATH} style="overflow-x:auto"><table style="border-collapse:collapse;'
        'border:none;table-layout:auto;margin:0 0 .5em;font-variant-numeric:tabular-nums">\n'
        f"<thead>{rows(head)}</thead><tbody>{rows(body)}</tbody></table></div>"
    )


def html_note(text: str) -> str:
    """A paragraph of muted text."""
    return f'<p {_NO_MATH} style="margin:.4em 0;font-size:.92em;opacity:.75">{_text(text)}</p>'


def html_table(header: Sequence[str], rows: Sequence[Sequence[str]], left: int = 1) -> str:
    """A table of text: the first `left` columns are aligned left, the others right."""

    def cells(tag: str, row: Sequence[str], rule: str) -> list[str]:
        return [
            _cell(tag, text, f"text-align:{'left' if i < left else 'right'};border-bottom:{rule}")
            for i, text in enumerate(row)
        ]

    return _table([cells("th", header, _RULE)], [cells("td", row, _FAINT_RULE) for row in rows])


def html_matrix(counts: NDArray[Any], names: Sequence[str]) -> str:
    """A confusion matrix shaded by each cell's share of its row, or its worst confusions."""
    size = len(counts)
    if not size:
        return html_note(format_matrix(counts, names))
    if size > MAX_CLASSES:
        caption, header, rows = summarize_matrix(counts, names)
        return html_note(caption) + (html_table(header, rows, left=2) if rows else "")

    table = with_totals(counts)
    texts = format_counts(table)
    labels = [*names, "Total"]

    def count(row: int, column: int) -> str:
        style, tip = "text-align:right;", ""
        if size in (row, column):
            style += "opacity:.75;" + (f"border-top:{_RULE}" if row == size else "")
        elif table[row, column] > 0:
            share = table[row, column] / table[row, size]
            # The root keeps rare mistakes visible; the cap keeps either text colour legible.
            rgb = _RIGHT_RGB if row == column else _WRONG_RGB
            style += f"background:rgba({rgb},{0.05 + 0.55 * share**0.5:.2f})"
            story = f"{share:.1%} of true {names[row]} predicted as {names[column]}"
            tip = f' title="{_text(story)}"'
        else:
            style += "opacity:.5"
        return _cell("td", texts[row][column], style, tip)

    def label(index: int, style: str, scope: str) -> str:
        muted = ";font-weight:normal;opacity:.75" if index == size else ""
        return _cell("th", labels[index], style + muted, f' scope="{scope}"')

    axis = "font-weight:normal;font-style:italic;"
    under = f"border-bottom:{_RULE}"
    head = [
        [
            _cell("th", "", ""),
            _cell("th", "Predicted", f"{axis}text-align:center", f' colspan="{size}"'),
            _cell("th", "", ""),
        ],
        [
            _cell("th", "True", f"{axis}text-align:left;{under}"),
            *(label(column, f"text-align:right;{under}", "col") for column in range(size + 1)),
        ],
    ]
    body = [
        [
            label(row, "text-align:left" + (f";border-top:{_RULE}" if row == size else ""), "row"),
            *(count(row, column) for column in range(size + 1)),
        ]
        for row in range(size + 1)
    ]
    return _table(head, body)


def html_figure(draw: "Callable[[Axes], object]", alt: str) -> str:
    """An embedded picture of what `draw` puts on the Axes that it is given."""
    ax = detached_axes()
    draw(ax)
    png = io.BytesIO()
    ax.figure.canvas.print_figure(
        png, format="png", dpi=160, facecolor=ax.figure.get_facecolor(), metadata={"Software": None}
    )
    source = "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()
    return (
        f'<figure style="margin:0 0 .5em"><img alt="{_text(alt)}" src="{source}" '
        'style="width:100%;max-width:32rem;border-radius:6px"></figure>'
    )


def write_page(page: str, path: str | os.PathLike[str] | None) -> str:
    if path is not None:
        with open(path, "w", encoding="utf-8") as file:
            file.write(page)
    return page


def _kind_of(body: str) -> str:
    return "figures" if body.startswith("<figure") else "tables" if "<table" in body else ""


def html_page(title: str, sections: Sequence[tuple[str, str]]) -> str:
    """A whole document from (heading text, trusted HTML) pairs; a heading may be empty.

    Neighbouring sections that begin with a figure share a grid, and those with a table a row.
    """
    parts = []
    for kind, group in groupby(sections, lambda section: _kind_of(section[1])):
        run = "".join(
            f"<section>{f'<h2>{_text(heading)}</h2>' if heading else ''}{body}</section>\n"
            for heading, body in group
        )
        parts.append(f'<div class="{kind}">\n{run}</div>\n' if kind else run)
    return (
        '<!DOCTYPE html>\n<html lang="en">\n<head>\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width,initial-scale=1">\n'
        f"<title>{_text(title)}</title>\n<style>{_PAGE_STYLE}</style>\n</head>\n"
        f"<body>\n<h1>{_text(title)}</h1>\n{''.join(parts)}</body>\n</html>\n"
    )
