"""The matplotlib drawing behind the tables' `plot` methods and the Displays.

Every function draws on `ax`, or on a new pyplot figure without one. `draw_intervals` returns the
Axes; the others return their artists, with the Axes as `.ax`.
"""

import math
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastmetrics._render.canvas import draw_legend, legend_label, new_axes, plain, size_in_points
from fastmetrics._render.text import (
    MAX_CLASSES,
    display_width,
    format_counts,
    format_number,
    printable,
    worst_confusions,
)
from fastmetrics._render.thinning import thin

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.image import AxesImage
    from matplotlib.lines import Line2D


class MatrixArtists(NamedTuple):
    ax: "Axes"
    image: "AxesImage"
    texts: NDArray[np.object_] | None


class CurveArtists(NamedTuple):
    ax: "Axes"
    line: "Line2D"
    chance: "Line2D | None"


class _Kind(NamedTuple):
    xlabel: str
    ylabel: str
    legend: str  # A fixed corner, as matplotlib's search for the best one reads every point.
    chance: str = "Chance"


_KINDS = {
    "roc": _Kind("False positive rate", "True positive rate", "lower right", "Chance (AUC = 0.5)"),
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
_GREY = "0.5"
_LETTER = 0.64  # The width of a digit, in font sizes.
_SMALLEST_FONT = 5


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
    style: Mapping[str, Any] | None = None,
    ax: "Axes | None" = None,
    **line_kwargs: Any,
) -> CurveArtists:
    """Draw a "roc", "precision_recall", "det", "gain", "lift" or "calibration" curve.

    `x` and `y` are plain rates, for "det" too. The chance line of "precision_recall" needs
    `prevalence`. `point` is (x, y, text) of a chosen threshold. `label` is plain text, while
    `style` and `line_kwargs` go to matplotlib as they are.
    """
    ax = ax or new_axes()
    xs, ys = thin(np.asarray(x), np.asarray(y))
    if kind == "det":
        xs, ys = _deviates(xs), _deviates(ys)
    defaults = {
        # Each precision holds back to the next lower recall, as average precision assumes.
        "precision_recall": {
            "drawstyle": "steps-pre" if len(xs) and xs[0] < xs[-1] else "steps-post"
        },
        "calibration": {"marker": "o", "markersize": 4},
    }.get(kind, {})
    named = {"label": legend_label(label)} if label else {}
    (line,) = ax.plot(xs, ys, **line_style(defaults, named, style, line_kwargs))  # type: ignore[arg-type]
    baseline = _draw_chance(ax, kind, prevalence, chance_style) if chance else None
    _frame_curve(ax, kind)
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
    ax.grid(True, color=_GREY, alpha=0.15)
    limits = (-_DET_LIMIT, _DET_LIMIT) if kind == "det" else (-0.01, 1.01)
    if kind == "det":
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_ticks(_deviates(_DET_TICKS), [f"{100 * rate:g}%" for rate in _DET_TICKS])
        ax.tick_params(labelsize="small")
    ax.set_xlim(limits)
    if kind != "lift":
        ax.set(ylim=limits, aspect="equal")


def _draw_chance(
    ax: "Axes", kind: str, prevalence: float | None, style: Mapping[str, Any] | None
) -> "Line2D | None":
    x, y, label = [0.0, 1.0], [0.0, 1.0], _KINDS[kind].chance
    if kind == "precision_recall":
        if prevalence is None or math.isnan(prevalence):
            return None
        y, label = [prevalence, prevalence], f"Chance (AP = {prevalence:.3g})"
    elif kind == "lift":
        y = [1, 1]
    elif kind == "det":
        x, y = [-_DET_LIMIT, _DET_LIMIT], [_DET_LIMIT, -_DET_LIMIT]
    # Curves share a chance line unless theirs lie apart, as with different prevalences.
    name = f"chance-{kind}-{y[0]:.6g}"
    line = next((line for line in ax.lines if line.get_gid() == name), None)
    if line is None:
        (line,) = ax.plot(x, y, "--", color=_GREY, linewidth=1, zorder=1.9, label=label, gid=name)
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
    ax = ax or new_axes(height=min(0.3 + 0.08 * len(names), 4))
    rows = np.arange(len(names))
    labels = [printable(name) for name in names]
    ax.hlines(rows, lows, highs, color="C0", linewidth=2.5, alpha=0.55)
    ax.plot(values, rows, "o", color="C0")
    ax.set_yticks(rows, labels, **plain(labels))
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.set_xlabel(printable(xlabel), **plain([printable(xlabel)]))
    for row, value in enumerate(np.asarray(values, float).tolist()):
        ax.text(1.02, row, format_number(value), va="center", transform=ax.get_yaxis_transform())
    ax.grid(True, axis="x", color=_GREY, alpha=0.15)
    ax.tick_params(axis="y", length=0)
    ax.spines[["left", "top", "right"]].set_visible(False)
    return ax


def draw_matrix(
    counts: NDArray[Any],
    names: Sequence[str],
    *,
    cmap: Any = "Blues",
    colorbar: bool = True,
    include_values: bool = True,
    values_format: str | None = None,
    xticks_rotation: str | float | None = None,
    complete: bool = False,
    im_kw: Mapping[str, Any] | None = None,
    text_kw: Mapping[str, Any] | None = None,
    ax: "Axes | None" = None,
) -> MatrixArtists:
    """Draw a confusion matrix, with truth down the side.

    Values and names too small to read are left out, unless `complete`; the worst confusions of a
    large matrix are then ringed and listed. Names turn when they would collide.
    """
    size = len(counts)
    zoom = min(max(1, size / 12), 2)
    ax = ax or new_axes(zoom, zoom)
    from matplotlib import rcParams

    options = {"cmap": cmap, "interpolation": "nearest" if size <= 200 else "antialiased"}
    image = ax.imshow(counts if size else np.full((1, 1), np.nan), **{**options, **(im_kw or {})})
    if colorbar and size:
        ax.figure.colorbar(image, ax=ax, fraction=0.046, pad=0.04)
    ax.set(xlabel="Predicted label", ylabel="True label")
    ax.grid(False)

    cell = 0.9 * min(size_in_points(ax)) / max(size, 1)
    step = 1 if complete or cell >= _SMALLEST_FONT else _round_step(size)
    labels = [_shortened(name, 200 if complete else 24) for name in names[::step]]
    font = min(rcParams["font.size"], cell * step)
    if xticks_rotation is None:
        crowded = max(map(display_width, labels), default=0) * _LETTER * font > cell * step
        xticks_rotation = 0 if not crowded else 45 if cell * step > 1.6 * font else 90
    slanted = not isinstance(xticks_rotation, str) and 0 < xticks_rotation < 90
    anchor: dict[str, Any] = {"ha": "right", "rotation_mode": "anchor"} if slanted else {}
    style = plain(labels) | ({"fontsize": font} if font < rcParams["font.size"] else {})
    ax.set_xticks(range(0, size, step), labels, rotation=xticks_rotation, **anchor, **style)
    ax.set_yticks(range(0, size, step), labels, **style)

    texts = None
    if include_values and size and (complete or cell >= 2 * _SMALLEST_FONT):
        cells = (
            format_counts(counts)
            if values_format is None
            else [[format(value, values_format) for value in row] for row in counts.tolist()]
        )
        fit = cell / (_LETTER * max(2, *(len(text) for row in cells for text in row)))
        if complete or fit >= _SMALLEST_FONT:
            texts = _draw_values(ax, image, cells, min(fit, rcParams["font.size"]), text_kw)
    if texts is None and size > MAX_CLASSES and not complete:
        _ring_confusions(ax, counts, names)
    return MatrixArtists(ax, image, texts)


def _round_step(size: int) -> int:
    """The step, such as 5, 20 or 100, that labels at most 20 classes."""
    return next(m * int(10**p) for p in range(9) for m in (1, 2, 5) if size <= 20 * m * 10**p)


def _shortened(name: str, most: int) -> str:
    name = printable(name)
    return name if len(name) <= most else f"{name[: most // 2]}…{name[1 - most // 2 :]}"


def _draw_values(
    ax: "Axes",
    image: "AxesImage",
    cells: list[list[str]],
    font: float,
    text_kw: Mapping[str, Any] | None,
) -> NDArray[np.object_]:
    from matplotlib.cbook import normalize_kwargs
    from matplotlib.text import Text

    colours = image.to_rgba(np.ma.asarray(image.get_array()))
    opacity = colours[..., 3] * (1 if image.get_alpha() is None else image.get_alpha())
    dark = (1 - colours[..., :3] @ [0.299, 0.587, 0.114]) * opacity > 0.5
    style = {"horizontalalignment": "center", "verticalalignment": "center", "fontsize": font}
    chosen = normalize_kwargs(dict(text_kw or {}), Text)
    texts = np.empty(dark.shape, object)
    for row, column in np.ndindex(dark.shape):
        ink = {"color": "white" if dark[row, column] else "black", "in_layout": False}
        texts[row, column] = ax.text(column, row, cells[row][column], **(style | ink | chosen))
    return texts


def _ring_confusions(ax: "Axes", counts: NDArray[Any], names: Sequence[str]) -> None:
    """Point out the worst mistakes, whose cells may be smaller than a pixel."""
    for rank, (row, column) in enumerate(worst_confusions(counts, 5)):
        count = format_counts(counts[row : row + 1, column : column + 1])[0][0]
        label = f"{_shortened(names[row], 18)} as {_shortened(names[column], 18)}: {count}"
        ring: dict[str, Any] = {"marker": "osD^v"[rank], "markersize": 9, "fillstyle": "none"}
        ax.plot(column, row, ls="", color="#e8590c", label=legend_label(label), **ring)
    draw_legend(ax, "best")
