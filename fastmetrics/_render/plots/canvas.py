"""Getting an Axes, and putting users' text on it as plain text."""

from collections.abc import Iterable
from functools import lru_cache
from importlib import import_module
from typing import TYPE_CHECKING, Any

from fastmetrics._render.text import printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

GREY = "0.5"
CHANCE_ID = "chance"
_ESCAPED = "\u200b"


def _matplotlib(module: str) -> Any:
    try:
        return import_module(f"matplotlib.{module}")
    except ImportError as error:
        raise ImportError(
            "Plots need matplotlib, which is the 'plot' extra: run `pip install matplotlib`, "
            'or `pip install ".[plot]"` in a clone of fastmetrics.'
        ) from error


def new_axes(width: float = 1, height: float = 1) -> "Axes":
    """The Axes of a new pyplot figure, sized in multiples of the user's default size."""
    pyplot = _matplotlib("pyplot")
    inches = pyplot.rcParams["figure.figsize"]
    # Not "constrained", under which a later call of tight_layout() fails beside a colour bar.
    figure = pyplot.figure(figsize=(inches[0] * width, inches[1] * height), layout="tight")
    ax: Axes = figure.add_subplot()
    return ax


def detached_axes() -> "Axes":
    """The Axes of a figure that pyplot does not know of."""
    ax: Axes = _matplotlib("figure").Figure(figsize=(4.8, 4.4), layout="tight").add_subplot()
    return ax


def drawable(text: str) -> str:
    """Spell out control characters, except the line breaks that users put in long labels."""
    return "\n".join(map(printable, text.split("\n")))


def plain(texts: Iterable[str]) -> dict[str, Any]:
    """Text properties that show `texts` letter for letter, in fonts that have the letters."""
    from matplotlib import font_manager, rcParams

    font = font_manager.get_font(font_manager.findfont(font_manager.FontProperties()))
    letters = set("".join(texts)) - {"\n"}
    missing = frozenset(c for c in letters if not font.get_char_index(ord(c)))
    families = [*rcParams["font.family"], *_families_with(missing)]
    return {"parse_math": False, "usetex": False, "fontfamily": families}


@lru_cache(maxsize=64)
def _families_with(letters: frozenset[str]) -> tuple[str, ...]:
    from matplotlib import font_manager, ft2font

    families = []
    entries = font_manager.fontManager.ttflist
    for entry in sorted(entries, key=lambda e: ("Sans" not in e.name, "Mono" in e.name, e.name)):
        if not letters:
            break
        # "Last Resort" claims every letter and draws a box for each.
        if (entry.style, entry.weight) != ("normal", 400) or "Last" in entry.name:
            continue
        try:
            font = ft2font.FT2Font(entry.fname)
        except (OSError, RuntimeError):  # matplotlib's font cache outlives removed fonts.
            continue
        if found := {letter for letter in letters if font.get_char_index(ord(letter))}:
            families.append(entry.name)
            letters -= found
    return tuple(families)


def legend_label(name: str) -> str:
    """A label that any legend, the user's own too, shows as `name`.

    matplotlib hides labels that begin with "_" and parses those with "$" as mathematics.
    """
    name = drawable(name)
    return _ESCAPED + name.replace("$", r"\$") if "$" in name or name.startswith("_") else name


def draw_legend(ax: "Axes", location: Any) -> None:
    """A legend of the labelled artists, if any; chance lines come last, once per label."""
    handles = ax.get_legend_handles_labels()[0]
    if not handles:
        return
    chance = [line for line in ax.lines if str(line.get_gid()).startswith(CHANCE_ID)]
    once = {line.get_label(): line for line in chance if line in handles}
    handles = [*(handle for handle in handles if handle not in chance), *once.values()]
    for text in ax.legend(handles=handles, loc=location, fontsize="small").get_texts():
        label = text.get_text()
        if label.startswith(_ESCAPED):
            text.set(text=label[1:].replace(r"\$", "$"), **plain([label[1:]]))
        elif "$" not in label:  # Otherwise it is the user's own mathematics.
            text.set(**plain([drawable(label)]))
