"""The confusion matrix as a heat map."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastmetrics._render.plots.canvas import draw_legend, drawable, legend_label, new_axes, plain
from fastmetrics._render.text import MAX_CLASSES, display_width, worst_confusions

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.image import AxesImage

_LETTER = 0.64  # The width of a digit, in font sizes.
_SMALLEST_FONT = 5
_SMALLEST_CELL = 1.5  # In points; smaller cells fade as the image is resampled.


class MatrixArtists(NamedTuple):
    ax: "Axes"
    image: "AxesImage"
    texts: NDArray[np.object_] | None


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

    Unless `complete`, values and names too small to read are left out, and the worst confusions of
    a large matrix are ringed and listed. By default, names turn when they would collide.
    """
    size = len(counts)
    zoom = min(max(1, size / 12), 1.75)
    ax = ax or new_axes(zoom, zoom)
    ax.set(xlabel="Predicted label", ylabel="True label")
    ax.grid(False)
    image = _draw_image(ax, counts, cmap, colorbar, im_kw)
    if not size:
        ax.set(xticks=[], yticks=[])
        return MatrixArtists(ax, image, None)

    labels = [drawable(name) if complete else _shortened(name, 40) for name in names]
    side = min(ax.bbox.size) * 72 / ax.figure.dpi
    # Long names get smaller letters, and the layout takes part of their room from the matrix.
    name_font = min(_font_size(), max(0.55 * side / _longest(labels), _SMALLEST_FONT))
    cell = max(side - 0.6 * _longest(labels) * name_font, 0.6 * side) / size
    step = 1 if complete or cell >= _SMALLEST_FONT else _round_step(size)
    _draw_names(ax, labels, step, cell * step, name_font, xticks_rotation)

    texts = None
    if include_values and (complete or cell >= 2 * _SMALLEST_FONT):
        cells = [[_format(value, values_format) for value in row] for row in counts.tolist()]
        font = 0.85 * cell / (_LETTER * max(2, *(len(text) for row in cells for text in row)))
        if complete or font >= _SMALLEST_FONT:
            texts = _draw_values(ax, image, cells, font, text_kw)
    if cell < _SMALLEST_CELL:
        _enlarge_cells(ax, image, counts)
    if texts is None and size > MAX_CLASSES and not complete:
        _ring_confusions(ax, counts, names)
    return MatrixArtists(ax, image, texts)


def _draw_image(
    ax: "Axes", counts: NDArray[Any], cmap: Any, colorbar: bool, im_kw: Mapping[str, Any] | None
) -> "AxesImage":
    from matplotlib.ticker import MaxNLocator

    options = {"cmap": cmap, "interpolation": "nearest", **(im_kw or {})}
    if not {"norm", "vmin", "vmax", "clim"} & options.keys() and not np.any(counts < 0):
        # Starting at the least count would paint a full cell like an empty one.
        options.update(vmin=0, vmax=None if np.any(counts > 0) else 1)
    image = ax.imshow(counts if len(counts) else [[np.nan]], **options)
    if colorbar and len(counts):
        whole = counts.dtype.kind in "iu" and "norm" not in options
        ticks = MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]) if whole else None
        ax.figure.colorbar(image, ax=ax, fraction=0.046, pad=0.04, ticks=ticks)
    return image


def _font_size() -> float:
    from matplotlib import rcParams

    return float(rcParams["font.size"])


def _longest(labels: Sequence[str]) -> float:
    """The width of the widest label, in font sizes."""
    return _LETTER * max(1, *map(display_width, "\n".join(labels).split("\n")))


def _round_step(size: int) -> int:
    """The step, such as 5, 20 or 100, that names at most 15 classes."""
    return next(m * int(10**p) for p in range(9) for m in (1, 2, 5) if size <= 15 * m * 10**p)


def _shortened(name: str, most: int) -> str:
    name = drawable(name)
    if display_width(name) > 1.5 * len(name):
        most //= 2
    return name if len(name) <= most else f"{name[: most // 2]}…{name[1 - most // 2 :]}"


def _format(value: float, spec: str | None) -> str:
    if spec is None:
        spec = "d" if isinstance(value, int) else ".0f" if 10 <= abs(value) < 1e12 else ".2g"
    return format(value, spec)


def _draw_names(
    ax: "Axes",
    labels: Sequence[str],
    step: int,
    room: float,
    font: float,
    rotation: str | float | None,
) -> None:
    ticks, labels = range(0, len(labels), step), labels[::step]
    font, level_font = min(font, 0.9 * room), 0.85 * room / _longest(labels)
    if rotation is None:
        rotation = 0 if level_font >= 0.7 * font else 45 if room > 1.6 * font else 90
    if rotation in (0, "horizontal") and level_font >= _SMALLEST_FONT:
        font = min(font, level_font)
    style = plain(labels)
    if font < _font_size():
        style["fontsize"] = font
    ax.set_yticks(ticks, labels, **style)
    if not isinstance(rotation, str) and 0 < rotation < 90:
        style.update(horizontalalignment="right", rotation_mode="anchor")
    ax.set_xticks(ticks, labels, rotation=rotation, **style)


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
    style: dict[str, Any] = {
        "horizontalalignment": "center",
        "verticalalignment": "center",
        "fontsize": min(font, _font_size()),
        "in_layout": False,
        **normalize_kwargs(dict(text_kw or {}), Text),
    }
    texts = np.empty(dark.shape, object)
    for row, column in np.ndindex(dark.shape):
        ink: dict[str, Any] = {"color": "white" if dark[row, column] else "black"}
        texts[row, column] = ax.text(column, row, cells[row][column], **(ink | style))
    return texts


def _enlarge_cells(ax: "Axes", image: "AxesImage", counts: NDArray[Any]) -> None:
    """Repaint the diagonal and the largest mistakes as dots, the fullest on top."""
    cells = [(index, index) for index in range(len(counts))] + worst_confusions(counts, 2000)
    rows, columns = np.array(sorted(cells, key=counts.__getitem__)).T
    colours = image.to_rgba(counts[rows, columns])
    ax.scatter(columns, rows, (1.5 * _SMALLEST_CELL) ** 2, colours, marker="s", linewidths=0)


def _ring_confusions(ax: "Axes", counts: NDArray[Any], names: Sequence[str]) -> None:
    for marker, (row, column) in zip("osD^v", worst_confusions(counts, 5), strict=False):
        story = f"{_shortened(names[row], 18)} as {_shortened(names[column], 18)}"
        label = legend_label(f"{story}: {_format(counts[row, column].item(), None)}")
        ax.plot(column, row, marker, color="#e8590c", markersize=9, fillstyle="none", label=label)
    draw_legend(ax, "best")
