"""The plots of a ThresholdCurve."""

from typing import TYPE_CHECKING, Any, Literal, get_args

from fastmetrics._formulas import curves
from fastmetrics._formulas.counts import Counts
from fastmetrics._inputs.columns import Array
from fastmetrics._inputs.errors import check_choice
from fastmetrics._render import plots
from fastmetrics._stats.bands import find_band
from fastmetrics._stats.resampling import read_plan
from fastmetrics._tables.intervals import require_independent
from fastmetrics._tables.points import OperatingPoint

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from fastmetrics._tables.curve import ThresholdCurve

Kind = Literal["roc", "precision_recall", "det", "gain", "lift"]
_SUMMARIES = {"roc": ("AUC", "roc_auc"), "precision_recall": ("AP", "average_precision")}


def draw(
    curve: "ThresholdCurve",
    kind: Kind,
    threshold: float | OperatingPoint | None,
    level: float | None,
    label: str | None,
    ax: "Axes | None",
    line_style: dict[str, Any],
) -> "Axes":
    check_choice("kind", kind, get_args(Kind))
    x, y = curves.to_draw(curve._scores().table, kind)
    point = None
    if threshold is not None:
        cut = threshold.threshold if isinstance(threshold, OperatingPoint) else threshold
        counts = Counts(*curve.at(cut).counts.ravel().astype(float))
        point = (*curves.place_of(counts, kind), f"threshold {cut:.4g}")
    if kind in _SUMMARIES:
        title, metric = _SUMMARIES[kind]
        score = f"{title} {curve._format(metric, 3)}"
        label = score if label is None else f"{label} ({score})"
    if level is not None:
        line_style["band"] = _find_band(curve, kind, level)
    options = {"label": label, "prevalence": curve.prevalence, "point": point, **line_style}
    return plots.draw_curve(kind, x, y, ax=ax, **options).ax


def _find_band(curve: "ThresholdCurve", kind: str, level: float) -> tuple[Array, Array, Array]:
    plan, scores = read_plan(level), curve._scores()
    check_choice("With a level, kind", kind, _SUMMARIES)
    require_independent(curve._state, sum(scores.totals()))
    return find_band(scores.bins, kind == "roc", plan)
