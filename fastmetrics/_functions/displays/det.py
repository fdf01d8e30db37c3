"""DetCurveDisplay."""

from typing import TYPE_CHECKING, Any, Self

from fastmetrics._functions.curves import det_curve
from fastmetrics._functions.displays.curve_display import (
    CurveDisplay,
    Names,
    Styles,
    positive_label,
    read_arguments,
)
from fastmetrics._functions.displays.estimators import positive_scores
from fastmetrics._functions.displays.folds import score_folds

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class DetCurveDisplay(CurveDisplay):
    """A plot of the two error rates against each other, on normal-deviate axes.

    Drawing sets `ax_`, `figure_` and `line_`. A very long curve is thinned in `line_` with no
    visible change; `fpr` and `fnr` keep every point.
    """

    def __init__(
        self,
        *,
        fpr: Any,
        fnr: Any,
        name: Names = None,
        pos_label: Any = None,
        estimator_name: Names = None,
    ) -> None:
        if name is not None and estimator_name is not None:
            raise ValueError("name and estimator_name are the same argument; pass only name.")
        self.fpr = fpr
        self.fnr = fnr
        self.estimator_name = estimator_name if name is None else name
        self.pos_label = pos_label

    @property
    def name(self) -> Names:
        """The curve's name in the legend, which is also `estimator_name`."""
        return self.estimator_name

    @name.setter
    def name(self, name: Names) -> None:
        self.estimator_name = name

    def plot(
        self,
        ax: "Axes | None" = None,
        *,
        name: Names = None,
        curve_kwargs: Styles = None,
        **kwargs: Any,
    ) -> Self:
        """Draw on `ax`, or on a new figure. `kwargs` are matplotlib line properties."""
        if curve_kwargs and kwargs:
            raise ValueError(f"Pass {', '.join(kwargs)} inside curve_kwargs, not beside it.")
        name = self.name if name is None else name
        self._draw("det", ("fpr", "fnr"), ax, name, kwargs or curve_kwargs)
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
        curve_kwargs: Styles = None,
        **kwargs: Any,
    ) -> Self:
        """Compute the curve from binary truth and scores, and draw it."""
        display = cls._of_rows(y_true, y_score, sample_weight, pos_label, drop_intermediate)
        display.name = "Classifier" if name is None else name
        return display.plot(ax, curve_kwargs=curve_kwargs, **kwargs)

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
        curve_kwargs: Styles = None,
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
            curve_kwargs=curve_kwargs,
            **kwargs,
        )

    @classmethod
    def from_cv_results(
        cls,
        cv_results: Any,
        X: Any,
        y: Any,
        *,
        sample_weight: Any = None,
        drop_intermediate: bool = True,
        response_method: str = "auto",
        pos_label: Any = None,
        name: Names = None,
        ax: "Axes | None" = None,
        curve_kwargs: Styles = None,
    ) -> Self:
        """x"""
        folds, pos_label = score_folds(cv_results, X, y, sample_weight, response_method, pos_label)
        each = [cls._of_rows(*fold, pos_label, drop_intermediate) for fold in folds]
        display = cls(
            fpr=[one.fpr for one in each],
            fnr=[one.fnr for one in each],
            name=name,
            pos_label=pos_label,
        )
        return display.plot(ax, curve_kwargs=curve_kwargs)

    @classmethod
    def _of_rows(
        cls, y_true: Any, y_score: Any, sample_weight: Any, pos_label: Any, drop_intermediate: bool
    ) -> Self:
        y_true, y_score, sample_weight = read_arguments(y_true, y_score, sample_weight)
        positive = positive_label(y_true, pos_label)
        fpr, fnr, _ = det_curve(
            y_true,
            y_score,
            pos_label=pos_label,
            sample_weight=sample_weight,
            drop_intermediate=drop_intermediate,
        )
        return cls(fpr=fpr, fnr=fnr, pos_label=positive)
