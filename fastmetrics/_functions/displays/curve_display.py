"""What the three curve Displays share."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from fastmetrics._functions.tally import tally_one_label
from fastmetrics._inputs.columns import read_labels, read_numbers, read_once
from fastmetrics._inputs.errors import bad_option
from fastmetrics._render.plots.canvas import drawable, new_axes, plain
from fastmetrics._render.plots.lines import draw_curve, line_style

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Style = Mapping[str, Any]
Styles = Style | Sequence[Style] | None
Names = str | Sequence[str] | None

_FOLD_STYLE = {"color": "C0", "alpha": 0.5}


def read_arguments(y_true: Any, y_score: Any, weights: Any) -> tuple[Any, Any, Any]:
    """Several functions will take them, and a stream can be read only once."""
    scores = read_once(y_score, "y_score", as_labels=False)
    return read_once(y_true, "y_true"), scores, read_once(weights, "sample_weight", as_labels=False)


def positive_label(y_true: object, pos_label: Any) -> Any:
    """The positive class of binary truth. Without `pos_label`, the curve checks for 0/1 or ±1."""
    if pos_label is None:
        return True if read_labels(y_true, "y_true")[0].dtype == bool else 1
    classes = tally_one_label(y_true, y_true, None, needs_tn=False).classes
    if len(classes) > 2:
        raise ValueError(f"y_true must be binary, but has {len(classes)} classes.")
    return pos_label


def _as_curves(data: Any, name: str) -> list[Any]:
    several = isinstance(data, list) and len(data) > 0 and np.ndim(data[0]) > 0
    return [read_numbers(curve, name) for curve in (data if several else [data])]


def _per_curve(value: Any, name: str, count: int) -> list[Any]:
    if not isinstance(value, list | tuple) and np.ndim(value) == 0:
        return [value] * count
    if len(value) != count:
        raise bad_option(name, value, f"one value, or a list of {count}: one for each curve")
    return list(value)


def _label(name: object, metric: str, values: Sequence[float | None]) -> str | None:
    """A legend entry for one curve, or for the mean and deviation of several."""
    known = [float(value) for value in values if value is not None]
    if not known:
        return None if name is None else str(name)
    summary = f"{metric} = {np.mean(known):.2f}"
    summary += f" +/- {np.std(known):.2f}" if len(known) > 1 else ""
    return summary if name is None else f"{name} ({summary})"


def _labels(name: Names, metric: str, values: list[Any], apart: bool) -> list[str | None]:
    """Curves styled `apart` get an entry each; curves that look alike share one."""
    if isinstance(name, list | tuple) and len(name) == 1:
        name = name[0]
    if apart:
        names = _per_curve(name, "name", len(values))
        return [_label(each, metric, [value]) for each, value in zip(names, values, strict=True)]
    if isinstance(name, list | tuple):
        raise bad_option("name", name, "a single name, unless curve_kwargs is a list too")
    return [_label(name, metric, values)] + [None] * (len(values) - 1)


class CurveDisplay:
    """Draws one curve or a list of them, and keeps the artists."""

    pos_label: Any
    ax_: "Axes"
    figure_: Any
    line_: Any
    chance_level_: Any

    def _draw(
        self,
        kind: str,
        fields: tuple[str, str],
        ax: "Axes | None",
        name: Names,
        curve_kwargs: Styles,
        *,
        metric: tuple[str, str] | None = None,
        prevalence: Any = None,
        chance: bool = False,
        chance_style: Style | None = None,
        despine: bool = False,
    ) -> None:
        """`fields` names the attributes for x and y; `metric` is (legend text, attribute)."""
        xs, ys = (_as_curves(getattr(self, field), field) for field in fields)
        if [x.shape for x in xs] != [y.shape for y in ys] or any(x.ndim != 1 for x in xs):
            raise ValueError(
                f"{fields[0]} and {fields[1]} must be 1-D arrays of one length, or lists of such "
                f"arrays, but have shapes {[x.shape for x in xs]} and {[y.shape for y in ys]}."
            )
        count = len(xs)
        values = [None] * count
        if metric:
            values = _per_curve(getattr(self, metric[1]), metric[1], count)
        apart = isinstance(curve_kwargs, list | tuple)
        labels = _labels(name, metric[0] if metric else "", values, apart)
        styles = _per_curve(curve_kwargs, "curve_kwargs", count)
        if not all(style is None or isinstance(style, Mapping) for style in styles):
            raise bad_option("curve_kwargs", curve_kwargs, "a dict, or a list of dicts")
        prevalences = _per_curve(prevalence, "prevalence_pos_label", count)
        if chance and count > 1 and prevalence is not None:
            shared = _label("Chance level", "AP", prevalences)
            chance_style = {"label": shared, **(chance_style or {})}

        ax = ax or new_axes()
        lines, chances = [], []
        for x, y, label, style, level in zip(xs, ys, labels, styles, prevalences, strict=True):
            style = line_style(_FOLD_STYLE if count > 1 and not apart else None, style)
            drawn = draw_curve(
                kind,
                x,
                y,
                prevalence=level,
                chance=chance,
                chance_style=chance_style,
                style=style,
                label=label,
                ax=ax,
            )
            lines.append(drawn.line)
            if drawn.chance is not None and drawn.chance not in chances:
                chances.append(drawn.chance)
        self._finish(ax, despine)
        self.line_ = lines if count > 1 else lines[0]
        self.chance_level_ = chances or None
        if chances and (count == 1 or prevalence is None):
            self.chance_level_ = chances[0]

    def _finish(self, ax: "Axes", despine: bool) -> None:
        suffix = "" if self.pos_label is None else drawable(f" (Positive label: {self.pos_label})")
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_label_text(axis.get_label_text().title() + suffix, **plain([suffix]))
        if despine:
            ax.spines[["top", "right"]].set_visible(False)
            ax.spines[["left", "bottom"]].set_bounds(0, 1)
        self.ax_, self.figure_ = ax, ax.figure
