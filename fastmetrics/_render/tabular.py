"""A result that shows as one table: as text, HTML, Markdown or LaTeX."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

from fastmetrics._inputs.docstrings import documented
from fastmetrics._inputs.options import check_integer, check_number
from fastmetrics._render.html import html_figure, html_note, html_page, html_table, write_page
from fastmetrics._render.latex import format_latex
from fastmetrics._render.text import format_markdown, format_table

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Grid(NamedTuple):
    header: list[str]
    rows: list[list[str]]
    left: int = 1  # so many columns are aligned left


@documented
class Tabular(ABC):
    _title: str

    @abstractmethod
    def _grid(self, digits: int = 4) -> Grid: ...

    @property
    def _legend(self) -> str:
        """What the table cannot be read without, and so goes wherever it does."""
        return ""

    def _note(self) -> str:
        return ""

    def _figures(self) -> dict[str, Callable[["Axes"], Any]]:
        """What draws each of the page's plots, by its heading."""
        return {}

    def _checked_grid(self, digits: int) -> Grid:
        return self._grid(int(check_number("digits", check_integer("digits", digits, 0), 0, 17)))

    def _caption(self) -> str:
        return f"{self._legend} {self._note()}".strip()

    def __repr__(self) -> str:
        return f"{format_table(*self._grid())}\n{self._caption()}".rstrip()

    def _repr_html_(self) -> str:
        return html_table(*self._grid()) + html_note(self._caption())

    def to_markdown(self, *, digits: int = 4) -> str:
        """Return the printed table as Markdown. Names stay plain text.

        Parameters
        ----------
        {digits}

        Examples
        --------
        >>> import fastmetrics as fm
        >>> y = [0, 1] * 50
        >>> result = fm.compare(y, {"guess": [0] * 100, "oracle": y}, "accuracy")
        >>> text = result.to_markdown(digits=2)
        """
        return f"{format_markdown(*self._checked_grid(digits))}\n\n{self._legend}".rstrip()

    def to_latex(self, *, digits: int = 4) -> str:
        """Return the printed table as a LaTeX `tabular` that needs no package.

        Parameters
        ----------
        {digits}

        Examples
        --------
        >>> import fastmetrics as fm
        >>> y = [0, 1] * 50
        >>> result = fm.compare(y, {"guess": [0] * 100, "oracle": y}, "accuracy")
        >>> text = result.to_latex(digits=2)
        """
        return format_latex(*self._checked_grid(digits), self._legend)

    def to_html(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        title: str | None = None,
        digits: int = 4,
    ) -> str:
        """Return a self-contained page with the table and its plots. It needs matplotlib.

        Parameters
        ----------
        {path}
        title : str, optional
            The page's heading.
        {digits}

        Examples
        --------
        >>> import fastmetrics as fm
        >>> y = [0, 1] * 50
        >>> result = fm.compare(y, {"guess": [0] * 100, "oracle": y}, "accuracy")
        >>> page = result.to_html("models.html")
        """
        sections = [("", html_table(*self._checked_grid(digits)) + html_note(self._caption()))]
        sections += [(name, html_figure(draw, name)) for name, draw in self._figures().items()]
        return write_page(html_page(self._title if title is None else title, sections), path)
