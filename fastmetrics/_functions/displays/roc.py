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
from fastmetrics._functions.displays.parameters import documented

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@documented
class RocCurveDisplay(CurveDisplay):
    """A plot of the true positive rate against the false positive rate.

    `from_predictions`, `from_estimator` and `from_cv_results` compute the curve and draw it. The
    constructor takes curves that you already have, for `plot`.

    Parameters
    ----------
    fpr : ndarray or list of ndarray
        The false positive rates of a curve, or of each of several.
    tpr : ndarray or list of ndarray
        The true positive rates.
    roc_auc : float or list of float, optional
        The area under each curve, for the legend.
    {name}
    {shown_pos_label}

    Attributes
    ----------
    {artists}
    {line}
    {chance_line}

    Examples
    --------
    >>> import fastmetrics as fm
    >>> display = fm.RocCurveDisplay(fpr=[0, 0.2, 1], tpr=[0, 0.8, 1], roc_auc=0.8)
    >>> display.plot().figure_.savefig("curve.png")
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
        """Draw the curve, or all the curves.

        Parameters
        ----------
        {ax}
        {name}
        {curve_kwargs}
        {frame}
        {chance_level_kw}

        Returns
        -------
        {drawn}

        Examples
        --------
        >>> import fastmetrics as fm
        >>> display = fm.RocCurveDisplay(fpr=[0, 0.2, 1], tpr=[0, 0.8, 1], roc_auc=0.8)
        >>> display.plot(curve_kwargs={"color": "red"}).line_.get_color()
        'red'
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
        """Compute the ROC curve of true classes and scores, and draw it.

        Parameters
        ----------
        {binary_scores}
        {sample_weight}
        {drop_intermediate}
        {pos_label}
        name : str, default "Classifier"
            The name in the legend.
        {ax}
        {curve_kwargs}
        {frame}
        {chance_level_kw}

        Returns
        -------
        {drawn}

        Examples
        --------
        >>> import fastmetrics as fm
        >>> y_true, y_score = [0, 1, 0, 1], [0.2, 0.4, 0.6, 0.8]
        >>> display = fm.RocCurveDisplay.from_predictions(y_true, y_score)
        >>> display.roc_auc
        0.75
        """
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
        """Score rows with a binary classifier, and draw its ROC curve.

        Parameters
        ----------
        {estimator}
        {sample_weight}
        {drop_intermediate}
        {response}
        name : str, optional
            The name in the legend. By default it is that of the estimator's class.
        {ax}
        {curve_kwargs}
        {frame}
        {chance_level_kw}

        Returns
        -------
        {drawn}

        Examples
        --------
        {fitted_model}
        >>> fm.RocCurveDisplay.from_estimator(model, X[100:], y[100:]).name
        'LogisticRegression'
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
        """Draw a ROC curve for each fold of a cross-validation, from its test rows.

        Parameters
        ----------
        {cv_results}
        {sample_weight}
        {drop_intermediate}
        {response}
        {name}
        {ax}
        {curve_kwargs}
        {frame}
        {chance_level_kwargs}

        Returns
        -------
        {drawn}

        Examples
        --------
        {validated_model}
        >>> len(fm.RocCurveDisplay.from_cv_results(results, X, y).line_)
        5
        """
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
