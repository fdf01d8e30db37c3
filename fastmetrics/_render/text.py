"""Aligned plain text and Markdown."""

import math
import re
import unicodedata
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

MAX_CLASSES = 30
"""A matrix with more classes is shown by its worst confusions."""

_MAX_WIDTH = 120
_BLOCK_CELLS = 1 << 16

# Controls, line breaks, direction overrides and lone surrogates, which no output shows as they are.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_MARKDOWN = re.compile(r"[\\`*\[\]<>|~&$]|(?<![^\W_])_|_(?![^\W_])")


class Bold(str):
    """A cell that stands out, in the formats that can show it."""


def printable(text: str) -> str:
    """Spell out the characters that would break a line or move the cursor."""
    return _UNSAFE.sub(lambda match: match[0].encode("unicode_escape").decode(), text)


def display_width(text: str) -> int:
    """The number of terminal columns that printable text takes."""
    if text.isascii():
        return len(text)
    widths = [0]
    for previous, char in zip(" " + text, text, strict=False):
        category = unicodedata.category(char)
        skin_tone = "\U0001f3fb" <= char <= "\U0001f3ff" and widths[-1] > 0
        if char == "\ufe0f" or skin_tone or (previous == "\u200d" and category == "So"):
            widths[-1] = 2  # These continue an emoji.
        elif category in ("Mn", "Me", "Cf") or "\u1160" <= char <= "\u11ff":
            continue  # Marks, and the vowels and finals of decomposed Hangul, join the last letter.
        else:
            widths.append(2 if unicodedata.east_asian_width(char) in "WF" else 1)
    return sum(widths)


def _isolated(text: str) -> str:
    """Fence in right-to-left text, which would otherwise reverse the columns after it."""
    if text.isascii() or not {"R", "AL", "AN"} & set(map(unicodedata.bidirectional, text)):
        return text
    return f"\u2068{text}\u2069"


def _padded(table: Sequence[Sequence[str]], left: int, least: int = 0) -> list[list[str]]:
    widths = [max(least, *map(display_width, column)) for column in zip(*table, strict=True)]

    def pad(column: int, cell: str) -> str:
        space = " " * (widths[column] - display_width(cell))
        return _isolated(cell) + space if column < left else space + _isolated(cell)

    return [[pad(column, cell) for column, cell in enumerate(row)] for row in table]


def format_table(header: Sequence[str], rows: Sequence[Sequence[str]], left: int = 1) -> str:
    """Columns of text: the first `left` are aligned left, the others right."""
    table = [[printable(cell) for cell in row] for row in (header, *rows)]
    return "\n".join("  ".join(row).rstrip(" ") for row in _padded(table, left))


def format_markdown(header: Sequence[str], rows: Sequence[Sequence[str]], left: int = 1) -> str:
    """A Markdown table whose cells render as the text given."""

    def cell(text: str) -> str:
        escaped = _MARKDOWN.sub(r"\\\g<0>", printable(text))
        return f"**{escaped}**" if isinstance(text, Bold) else escaped

    table = [list(map(cell, row)) for row in (header, *rows)]
    head, *body = _padded(table, left, least=3)
    dashes = ["-" * (display_width(cell) - 1) for cell in head]
    rule = [f":{dash}" if column < left else f"{dash}:" for column, dash in enumerate(dashes)]
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, rule, *body))


def format_number(value: float | np.number[Any], digits: int = 4) -> str:
    """An integer in full, a float to `digits` decimals, NaN as "undefined".

    A small float keeps three significant digits. One that is huge or tiny has an exponent.
    """
    if isinstance(value, Integral):
        return str(int(value))
    number = float(value)
    if math.isnan(number):
        return "undefined"
    if abs(number) >= 1e15 or 0 < abs(number) < 1e-5:
        return f"{number:.2e}"
    if 0 < abs(number) < 10.0 ** (2 - digits) and digits > 2:
        return f"{number:#.3g}" if abs(number) >= 1e-4 else f"{number:.7f}"
    return f"{number:z.{digits}f}"


def format_amount(value: Any, digits: int = 4) -> str:
    """A number of rows or a weight, which has decimals only where it needs them."""
    return format_number(int(value) if value % 1 == 0 and value < 1e15 else value, digits)


def format_range(low: float, high: float, digits: int = 4) -> str:
    """Both ends, or one number where they print alike."""
    return " to ".join(dict.fromkeys(format_number(end, digits) for end in (low, high)))


def format_estimate(value: float, low: float, high: float, digits: int = 4) -> str:
    """A value, and behind it the interval if it has one."""
    shown, least, most = (format_number(number, digits) for number in (value, low, high))
    return shown if math.isnan(low) else f"{shown} ({least} to {most})"


def format_counts(counts: NDArray[Any]) -> list[list[str]]:
    """The cells of a matrix, all with the fewest decimals (up to four) that they need."""
    digits = 0
    if counts.dtype.kind == "f":
        # Huge counts have no decimals, and rounding them would overflow.
        small = counts[np.abs(counts) < 1e15]
        fits = (d for d in range(4) if np.allclose(small.round(d), small, rtol=1e-12, atol=0))
        digits = next(fits, 4)
    return [[_format_count(value, digits) for value in row] for row in counts.tolist()]


def _format_count(value: float, digits: int) -> str:
    """Counts line up, so only one that would pass for zero gets more digits."""
    is_plain = isinstance(value, float) and 0.5 * 10.0**-digits <= value < 1
    return f"{value:.{digits}f}" if is_plain else format_number(value, digits)


def with_totals(counts: NDArray[Any]) -> NDArray[Any]:
    """The matrix with a last column and a last row of sums."""
    wider = np.column_stack([counts, counts.sum(axis=1)])
    return np.vstack([wider, wider.sum(axis=0)])


def worst_confusions(counts: NDArray[Any], n: int) -> list[tuple[int, int]]:
    """The `n` largest non-zero cells off the diagonal as (row, column); ties go by position."""
    if n <= 0:
        return []
    size, flat = len(counts), counts.ravel()
    best = np.empty(0, np.intp)
    step = max(_BLOCK_CELLS, n)
    for start in range(0, flat.size, step):
        # Only cells that beat the n-th so far are sorted, so a large matrix costs one read.
        floor = flat[best[-1]] if len(best) == n else 0
        cells = start + np.flatnonzero(flat[start : start + step] > floor)
        cells = np.concatenate([best, cells[cells % (size + 1) != 0]])
        best = cells[np.argsort(-flat[cells], kind="stable")[:n]]
    return [divmod(cell, size) for cell in best.tolist()]


def summarize_matrix(
    counts: NDArray[Any], names: Sequence[str]
) -> tuple[str, list[str], list[list[str]]]:
    """A caption, and the header and rows of the worst confusions: a large matrix in brief."""
    correct, total = counts.trace(), counts.sum()
    worst = worst_confusions(counts, 15)
    right, everything = format_counts(np.array([[correct, total]]))[0]
    caption = f"{len(counts)} classes; {right} of {everything} predicted correctly"
    caption += f" ({correct / total:.2%})." if total else "."
    caption += " The worst confusions:" if worst else " No class is confused with another."
    sizes = np.array([[counts[row, column], counts[row].sum()] for row, column in worst])
    rows = [
        [names[row], names[column], *cells, f"{size[0] / size[1]:.1%}"]
        for (row, column), cells, size in zip(worst, format_counts(sizes), sizes, strict=True)
    ]
    return caption, ["True", "Predicted", "Count", "Class total", "Share"], rows


def format_matrix(counts: NDArray[Any], names: Sequence[str]) -> str:
    """A confusion matrix with its totals, or its worst confusions if it is too large to read."""
    if not len(counts):
        return "Empty confusion matrix"
    if len(counts) > MAX_CLASSES:
        caption, header, rows = summarize_matrix(counts, names)
        return f"{caption}\n{format_table(header, rows, left=2)}" if rows else caption
    cells = format_counts(with_totals(counts))
    text = _grid(cells, names, names)
    if _widest(text) <= _MAX_WIDTH:
        return text
    # Wrapped lines are unreadable, so columns refer to the rows by number if that is narrower.
    keys = [f"#{index + 1}" for index in range(len(names))]
    keyed = [f"{key:<{len(keys[-1])}} {name}" for key, name in zip(keys, names, strict=True)]
    return min(text, _grid(cells, keyed, keys), key=_widest)


def note_misses(weight: float) -> str:
    """For the rows that a matrix has no column for."""
    if not weight:
        return ""
    shown = format_counts(np.array([[weight]]))[0][0]
    return f"Not shown: {shown} predicted as an ignored label, which count as misses."


def _widest(text: str) -> int:
    return max(map(display_width, text.split("\n")))


def _grid(cells: list[list[str]], row_names: Sequence[str], column_names: Sequence[str]) -> str:
    stubs = ["True", *row_names, "Total"]
    rows = [[stub, *row] for stub, row in zip(stubs[1:], cells, strict=True)]
    header, *body, totals = format_table([stubs[0], *column_names, "Total"], rows).split("\n")
    indent = " " * (max(display_width(printable(stub)) for stub in stubs) + 2)
    rule = "-" * display_width(header)
    return "\n".join([f"{indent}Predicted", header, rule, *body, rule, totals])
