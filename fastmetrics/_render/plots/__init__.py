"""The matplotlib drawing behind the tables' `plot` methods and the Displays.

Every function draws on `ax`, or on a new pyplot figure without one. `draw_intervals` and
`draw_trend` return the Axes; the others return their artists, with the Axes as `.ax`.
"""

from fastmetrics._render.plots.intervals import draw_intervals, draw_trend
from fastmetrics._render.plots.lines import draw_curve
from fastmetrics._render.plots.matrix import draw_matrix

__all__ = ["draw_curve", "draw_intervals", "draw_matrix", "draw_trend"]
