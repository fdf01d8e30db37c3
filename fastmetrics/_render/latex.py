"""Tables in LaTeX."""

import re
from collections.abc import Sequence

from fastmetrics._render.text import Bold, printable

_SPELLED = {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    "±": r"$\pm$",
    "†": r"\dag{}",
    **{char: f"\\{char}" for char in "{}$&#_%"},
    **{char: f"{{{char}}}" for char in "[*"},  # which would continue the line break before them
}


def _cell(text: str) -> str:
    spelled = "".join(_SPELLED.get(char, char) for char in printable(text))
    spelled = re.sub(r"([-',])(?=\1)", r"\1{}", spelled)  # two would become one dash or quote
    return rf"\textbf{{{spelled}}}" if isinstance(text, Bold) else spelled


def format_latex(header: Sequence[str], rows: Sequence[Sequence[str]], left: int, note: str) -> str:
    """A `tabular` whose cells render as the text given. The note goes above it as a comment."""
    head, *body = (" & ".join(map(_cell, row)) + r" \\" for row in (header, *rows))
    columns = "l" * left + "r" * (len(header) - left)
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\hline", head, r"\hline", *body, r"\hline"]
    return "\n".join([*([f"% {printable(note)}"] if note else []), *lines, r"\end{tabular}"])
