"""Values with their confidence intervals, side by side."""

from collections.abc import Sequence
from textwrap import fill
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from fastmetrics._render.plots.canvas import GREY, drawable, new_axes, plain
from fastmetrics._render.text import format_number

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def draw_intervals(
    names: Sequence[str],
    values: ArrayLike,
    lows: ArrayLike,
    highs: ArrayLike,
    *,
    xlabel: str,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw one value with its interval per name, from the top down in the order given."""
    labels = [fill(label, 36) if len(label) > 36 else label for label in map(drawable, names)]
    lines = max((label.count("\n") + 1 for label in labels), default=1)
    ax = ax or new_axes(height=min(0.3 + 0.04 * (lines + 1) * len(names), 4))
    rows = np.arange(len(names))
    ax.hlines(rows, lows, highs, color="C0", linewidth=2.5, alpha=0.55)
    ax.plot(values, rows, "o", color="C0")
    ax.set_yticks(rows, labels, **plain(labels))
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.set_xlabel(drawable(xlabel), **plain([drawable(xlabel)]))
    has_interval = ~np.isnan(lows)
    for row, value in enumerate(np.asarray(values, float).tolist()):
        ax.text(1.02, row, format_number(value), va="center", transform=ax.get_yaxis_transform())
        # Beside intervals, a bare dot would look like the most precise value.
        if has_interval.any() and not has_interval[row] and value == value:
            ax.text(value, row - 0.1, "no interval", ha="center", color=GREY, size="small")
    ax.grid(True, axis="x", color=GREY, alpha=0.15)
    ax.tick_params(axis="y", length=0)
    ax.spines[["left", "top", "right"]].set_visible(False)
    return ax


def draw_trend(
    x: ArrayLike,
    values: ArrayLike,
    lows: ArrayLike,
    highs: ArrayLike,
    *,
    xlabel: str,
    ylabel: str,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw values along numbers or times, in the band of their intervals."""
    from matplotlib import dates

    ax = ax or new_axes(1.2, 0.8)
    ax.plot(x, values, color="C0", marker="o" if np.size(values) <= 100 else "", markersize=3.5)
    ax.fill_between(x, lows, highs, color="C0", alpha=0.2, linewidth=0)
    if isinstance(locator := ax.xaxis.get_major_locator(), dates.DateLocator):
        ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
    for set_label, text in ((ax.set_xlabel, drawable(xlabel)), (ax.set_ylabel, drawable(ylabel))):
        set_label(text, **plain([text]))
    ax.grid(True, color=GREY, alpha=0.15)
    ax.spines[["top", "right"]].set_visible(False)
    return ax
