"""RocCurveDisplay."""

from typing import TYPE_CHECKING, Any, Self

from fastmetrics._functions.curves import auc, roc_curve
from fastmetrics._functions.displays.curve_display import (
    CurveDisplay,
    Names,
    Style,
    Styles,
    positive_label,
    read_arguments,
)
from fastmetrics._functions.displays.estimators import positive_scores
from fastmetrics._functions.displays.folds import score_folds

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class RocCurveDisplay(CurveDisplay):
    """A plot of one ROC curve, or of several given as lists.

    Drawing sets `ax_`, `figure_`, `line_` and `chance_level_`. A very long curve is thinned in
    `line_` with no visible change; `fpr` and `tpr` keep every point.
    """

    def __init__(
        self, *, fpr: Any, tpr: Any, roc_auc: Any = None, name: Names = None, pos_label: Any = None
    ) -> None:
        self.fpr = fpr
        self.tpr = tpr
        self.roc_auc = roc_auc
        self.name = name
        self.pos_label = pos_label

    def plot(
        self,
        ax: "Axes | None" = None,
        *,
        name: Names = None,
        curve_kwargs: Styles = None,
        plot_chance_level: bool = False,
        chance_level_kw: Style | None = None,
        despine: bool = False,
    ) -> Self:
        """Draw on `ax`, or on a new figure.

        `curve_kwargs` and `chance_level_kw` are matplotlib line properties. Several curves share a
        style and a legend entry unless `curve_kwargs` is a list. `despine` opens the frame.
        """
        self._draw(
            "roc",
            ("fpr", "tpr"),
            ax,
            self.name if name is None else name,
            curve_kwargs,
            metric=("AUC", "roc_auc"),
            chance=plot_chance_level,
            chance_style=chance_level_kw,
            despine=despine,
        )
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
        plot_chance_level: bool = False,
        chance_level_kw: Style | None = None,
        despine: bool = False,
    ) -> Self:
        """Compute the curve from binary truth and scores, and draw it."""
        display = cls._of_rows(y_true, y_score, sample_weight, pos_label, drop_intermediate)
        display.name = "Classifier" if name is None else name
        return display.plot(
            ax,
            curve_kwargs=curve_kwargs,
            plot_chance_level=plot_chance_level,
            chance_level_kw=chance_level_kw,
            despine=despine,
        )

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
        plot_chance_level: bool = False,
        chance_level_kw: Style | None = None,
        despine: bool = False,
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
            plot_chance_level=plot_chance_level,
            chance_level_kw=chance_level_kw,
            despine=despine,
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
        ax: "Axes | None" = None,
        name: Names = None,
        curve_kwargs: Styles = None,
        plot_chance_level: bool = False,
        chance_level_kwargs: Style | None = None,
        despine: bool = False,
    ) -> Self:
        """x"""
        folds, pos_label = score_folds(cv_results, X, y, sample_weight, response_method, pos_label)
        each = [cls._of_rows(*fold, pos_label, drop_intermediate) for fold in folds]
        display = cls(
            fpr=[one.fpr for one in each],
            tpr=[one.tpr for one in each],
            roc_auc=[one.roc_auc for one in each],
            name=name,
            pos_label=pos_label,
        )
        return display.plot(
            ax,
            curve_kwargs=curve_kwargs,
            plot_chance_level=plot_chance_level,
            chance_level_kw=chance_level_kwargs,
            despine=despine,
        )

    @classmethod
    def _of_rows(
        cls, y_true: Any, y_score: Any, sample_weight: Any, pos_label: Any, drop_intermediate: bool
    ) -> Self:
        y_true, y_score, sample_weight = read_arguments(y_true, y_score, sample_weight)
        positive = positive_label(y_true, pos_label)
        fpr, tpr, _ = roc_curve(
            y_true,
            y_score,
            pos_label=pos_label,
            sample_weight=sample_weight,
            drop_intermediate=drop_intermediate,
        )
        return cls(fpr=fpr, tpr=tpr, roc_auc=auc(fpr, tpr), pos_label=positive)
