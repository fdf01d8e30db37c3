"""ROC, precision-recall and the other curves."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastmetrics._render.plots.canvas import CHANCE_ID, GREY, draw_legend, legend_label, new_axes
from fastmetrics._render.plots.thinning import thin

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.lines import Line2D


class CurveArtists(NamedTuple):
    ax: "Axes"
    line: "Line2D"
    chance: "Line2D | None"


class _Kind(NamedTuple):
    xlabel: str
    ylabel: str
    legend: str  # A fixed corner, as matplotlib's search for the best one reads every point.
    chance: str = "Chance level"


_KINDS = {
    "roc": _Kind(
        "False positive rate", "True positive rate", "lower right", "Chance level (AUC = 0.5)"
    ),
    "precision_recall": _Kind("Recall", "Precision", "lower left"),
    "det": _Kind("False positive rate", "False negative rate", "upper right"),
    "gain": _Kind("Share of rows flagged", "Share of positives found", "lower right"),
    "lift": _Kind("Share of rows flagged", "Lift", "upper right"),
    "calibration": _Kind(
        "Mean predicted probability", "Observed frequency", "upper left", "Perfectly calibrated"
    ),
}
_DET_TICKS = (0.001, 0.01, 0.05, 0.2, 0.5, 0.8, 0.95, 0.99, 0.999)
_DET_LIMIT = 3.3


def line_style(*styles: Mapping[str, Any] | None) -> dict[str, Any]:
    """Merge line properties, the later winning even under an alias such as `ls`."""
    from matplotlib.cbook import normalize_kwargs
    from matplotlib.lines import Line2D

    return {k: v for s in styles for k, v in normalize_kwargs(dict(s or {}), Line2D).items()}


def draw_curve(
    kind: str,
    x: ArrayLike,
    y: ArrayLike,
    *,
    label: str | None = None,
    prevalence: float | None = None,
    chance: bool = True,
    chance_style: Mapping[str, Any] | None = None,
    point: tuple[float, float, str] | None = None,
    band: tuple[ArrayLike, ArrayLike, ArrayLike] | None = None,
    style: Mapping[str, Any] | None = None,
    ax: "Axes | None" = None,
    **line_kwargs: Any,
) -> CurveArtists:
    """Draw a "roc", "precision_recall", "det", "gain", "lift" or "calibration" curve.

    `x` and `y` are plain rates, for "det" too. The chance line of "precision_recall" needs
    `prevalence`. `point` is (x, y, text) of a chosen threshold. Its text and `label` stay plain
    text, while `style` and `line_kwargs` go to matplotlib as they are. `band` is (x, low, high).
    """
    ax = ax or new_axes()
    xs, ys = thin(np.asarray(x), np.asarray(y))
    if kind == "det":
        xs, ys = _deviates(xs), _deviates(ys)
    defaults: dict[str, Any] = {"label": legend_label(label)} if label else {}
    if kind == "precision_recall":
        # Each precision holds back to the next lower recall, as average precision assumes.
        defaults["drawstyle"] = "steps-pre" if len(xs) and xs[0] < xs[-1] else "steps-post"
    elif kind == "calibration":
        defaults.update(marker="o", markersize=4)
    (line,) = ax.plot(xs, ys, **line_style(defaults, style, line_kwargs))
    if band is not None:
        ax.fill_between(*band, color=line.get_color(), alpha=0.2, linewidth=0)
    baseline = _draw_chance(ax, kind, prevalence, chance_style) if chance else None
    _frame_curve(ax, kind)
    if kind == "calibration":
        _spread_small_rates(ax, xs, ys)
    if point is not None:
        _draw_point(ax, kind, point, line)
    draw_legend(ax, _KINDS[kind].legend)
    return CurveArtists(ax, line, baseline)


def _deviates(rates: ArrayLike) -> NDArray[np.float64]:
    """Standard normal quantiles, finite at 0 and 1 so that lines run off the plot there."""
    from statistics import NormalDist

    quantile, tiny = NormalDist().inv_cdf, np.finfo(float).eps
    clipped = np.clip(np.asarray(rates, float), tiny, 1 - tiny).tolist()
    return np.array([rate if math.isnan(rate) else quantile(rate) for rate in clipped])


def _frame_curve(ax: "Axes", kind: str) -> None:
    ax.set(xlabel=_KINDS[kind].xlabel, ylabel=_KINDS[kind].ylabel)
    ax.grid(True, color=GREY, alpha=0.15)
    limits = (-_DET_LIMIT, _DET_LIMIT) if kind == "det" else (-0.01, 1.01)
    if kind == "det":
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_ticks(_deviates(_DET_TICKS), [f"{100 * rate:g}%" for rate in _DET_TICKS])
        ax.tick_params(labelsize="small")
    ax.set_xlim(limits)
    if kind != "lift":
        ax.set(ylim=limits, aspect="equal")


def _spread_small_rates(ax: "Axes", predicted: NDArray[Any], observed: NDArray[Any]) -> None:
    """Where most points would crowd into a corner, make both axes logarithmic."""
    rates = np.concatenate([predicted, observed])
    rates = rates[rates > 0]
    if len(rates) and np.median(predicted) < 0.1:
        limits = rates.min() / 2, min(2 * rates.max(), 1.05)
        ax.set(xscale="log", yscale="log", xlim=limits, ylim=limits)


def _draw_chance(
    ax: "Axes", kind: str, prevalence: float | None, style: Mapping[str, Any] | None
) -> "Line2D | None":
    x, y, label = [0.0, 1.0], [0.0, 1.0], _KINDS[kind].chance
    if kind == "precision_recall":
        if prevalence is None or math.isnan(prevalence):
            return None
        y, label = [prevalence, prevalence], f"Chance level (AP = {prevalence:#.2g})"
    elif kind == "lift":
        y = [1, 1]
    elif kind == "det":
        x, y = [-_DET_LIMIT, _DET_LIMIT], [_DET_LIMIT, -_DET_LIMIT]
    # Curves share a chance line unless theirs lie apart, as with different prevalences.
    name = f"{CHANCE_ID}-{kind}-{y[0]:.6g}"
    line = next((line for line in ax.lines if line.get_gid() == name), None)
    if line is None:
        (line,) = ax.plot(x, y, "--", color=GREY, linewidth=1, zorder=1.9, label=label, gid=name)
    line.set(**line_style(style))
    return line


def _draw_point(ax: "Axes", kind: str, point: tuple[float, float, str], line: "Line2D") -> None:
    x, y, text = point
    if kind == "det":
        x, y = np.clip(_deviates([x, y]), -_DET_LIMIT, _DET_LIMIT)
    # The text goes in the legend, where it cannot collide with a curve or another point's text.
    ax.plot(
        [x],
        [y],
        "o",
        color=line.get_color(),
        markersize=9,
        markeredgecolor=ax.get_facecolor(),
        markeredgewidth=1.5,
        clip_on=False,
        zorder=6,
        label=legend_label(text),
    )
