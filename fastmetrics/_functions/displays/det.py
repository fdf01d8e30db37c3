"""DetCurveDisplay."""

from typing import TYPE_CHECKING, Any, Self

from fastmetrics._functions.curves import det_curve
from fastmetrics._functions.displays.curve_display import (
    CurveDisplay,
    positive_label,
    read_arguments,
)
from fastmetrics._functions.displays.estimators import positive_scores

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class DetCurveDisplay(CurveDisplay):
    """A plot of the two error rates against each other, on normal-deviate axes.

    Drawing sets `ax_`, `figure_` and `line_`. A very long curve is thinned in `line_` with no
    visible change; `fpr` and `fnr` keep every point.
    """

    def __init__(
        self, *, fpr: Any, fnr: Any, estimator_name: str | None = None, pos_label: Any = None
    ) -> None:
        self.fpr = fpr
        self.fnr = fnr
        self.estimator_name = estimator_name
        self.pos_label = pos_label

    def plot(self, ax: "Axes | None" = None, *, name: str | None = None, **kwargs: Any) -> Self:
        """Draw on `ax`, or on a new figure. `kwargs` are matplotlib line properties."""
        self._draw("det", ("fpr", "fnr"), ax, self.estimator_name if name is None else name, kwargs)
        return self

    @classmethod
    def from_predictions(
        cls,
        y_true: Any,
        y_score: Any,
        *,
        sample_weight: Any = None,
        drop_intermediate: bool = True,
        pos_label: Any = None,
        name: str | None = None,
        ax: "Axes | None" = None,
        **kwargs: Any,
    ) -> Self:
        """Compute the curve from binary truth and scores, and draw it."""
        y_true, y_score, sample_weight = read_arguments(y_true, y_score, sample_weight)
        positive = positive_label(y_true, pos_label)
        fpr, fnr, _ = det_curve(
            y_true,
            y_score,
            pos_label=pos_label,
            sample_weight=sample_weight,
            drop_intermediate=drop_intermediate,
        )
        name = "Classifier" if name is None else name
        display = cls(fpr=fpr, fnr=fnr, estimator_name=name, pos_label=positive)
        return display.plot(ax, **kwargs)

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: Any,
        *,
        sample_weight: Any = None,
        drop_intermediate: bool = True,
        response_method: str = "auto",
        pos_label: Any = None,
        name: str | None = None,
        ax: "Axes | None" = None,
        **kwargs: Any,
    ) -> Self:
        """Score `X` with a fitted binary classifier, and draw the curve.

        `response_method` is "predict_proba", "decision_function", or "auto" for the first of those
        that exists. `pos_label` defaults to the second of the estimator's classes.
        """
        y_score, pos_label = positive_scores(estimator, X, response_method, pos_label)
        return cls.from_predictions(
            y,
            y_score,
            sample_weight=sample_weight,
            drop_intermediate=drop_intermediate,
            pos_label=pos_label,
            name=type(estimator).__name__ if name is None else name,
            ax=ax,
            **kwargs,
        )
