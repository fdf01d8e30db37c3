"""PrecisionRecallDisplay."""

from typing import TYPE_CHECKING, Any, Self

from fastmetrics._functions.curves import precision_recall_curve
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
from fastmetrics._functions.ranking import average_precision_score
from fastmetrics._inputs.errors import bad_option

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@documented
class PrecisionRecallDisplay(CurveDisplay):
    """A plot of precision against recall.

    `from_predictions`, `from_estimator` and `from_cv_results` compute the curve and draw it. The
    constructor takes curves that you already have, for `plot`.

    Parameters
    ----------
    precision : ndarray or list of ndarray
        The precisions of a curve, or of each of several.
    recall : ndarray or list of ndarray
        The recalls.
    average_precision : float or list of float, optional
        The average precision of each curve, for the legend.
    {name}
    {shown_pos_label}
    prevalence_pos_label : float or list of float, optional
        The positive rows' share of the weight, which is the precision of chance.

    Attributes
    ----------
    {artists}
    {line}
    {chance_line}

    Examples
    --------
    >>> import fastmetrics as fm
    >>> display = fm.PrecisionRecallDisplay(precision=[0.5, 0.8, 1], recall=[1, 0.6, 0])
    >>> display.plot().figure_.savefig("curve.png")
    """

    def __init__(
        self,
        precision: Any,
        recall: Any,
        *,
        average_precision: Any = None,
        name: Names = None,
        pos_label: Any = None,
        prevalence_pos_label: Any = None,
    ) -> None:
        self.precision = precision
        self.recall = recall
        self.average_precision = average_precision
        self.name = name
        self.pos_label = pos_label
        self.prevalence_pos_label = prevalence_pos_label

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
        >>> display = fm.PrecisionRecallDisplay(precision=[0.5, 0.8, 1], recall=[1, 0.6, 0])
        >>> display.plot(curve_kwargs={"color": "red"}).line_.get_color()
        'red'
        """
        if plot_chance_level and self.prevalence_pos_label is None:
            raise bad_option("prevalence_pos_label", None, "a number to plot the chance level")
        self._draw(
            "precision_recall",
            ("recall", "precision"),
            ax,
            self.name if name is None else name,
            curve_kwargs,
            metric=("AP", "average_precision"),
            prevalence=self.prevalence_pos_label,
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
        drop_intermediate: bool = False,
        pos_label: Any = None,
        name: str | None = None,
        ax: "Axes | None" = None,
        curve_kwargs: Styles = None,
        plot_chance_level: bool = False,
        chance_level_kw: Style | None = None,
        despine: bool = False,
    ) -> Self:
        """Compute the precision-recall curve of true classes and scores, and draw it.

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
        >>> display = fm.PrecisionRecallDisplay.from_predictions(y_true, y_score)
        >>> display.average_precision
        0.833...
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
        drop_intermediate: bool = False,
        response_method: str = "auto",
        pos_label: Any = None,
        name: str | None = None,
        ax: "Axes | None" = None,
        curve_kwargs: Styles = None,
        plot_chance_level: bool = False,
        chance_level_kw: Style | None = None,
        despine: bool = False,
    ) -> Self:
        """Score rows with a binary classifier, and draw its precision-recall curve.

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
        >>> fm.PrecisionRecallDisplay.from_estimator(model, X[100:], y[100:]).name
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
        name: Names = None,
        ax: "Axes | None" = None,
        curve_kwargs: Styles = None,
        plot_chance_level: bool = False,
        chance_level_kwargs: Style | None = None,
        despine: bool = False,
    ) -> Self:
        """Draw a precision-recall curve for each fold of a cross-validation, from its test rows.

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
        >>> len(fm.PrecisionRecallDisplay.from_cv_results(results, X, y).line_)
        5
        """
        folds, pos_label = score_folds(cv_results, X, y, sample_weight, response_method, pos_label)
        each = [cls._of_rows(*fold, pos_label, drop_intermediate) for fold in folds]
        display = cls(
            precision=[one.precision for one in each],
            recall=[one.recall for one in each],
            average_precision=[one.average_precision for one in each],
            prevalence_pos_label=[one.prevalence_pos_label for one in each],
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
        precision, recall, _ = precision_recall_curve(
            y_true,
            y_score,
            pos_label=pos_label,
            sample_weight=sample_weight,
            drop_intermediate=drop_intermediate,
        )
        return cls(
            precision,
            recall,
            average_precision=average_precision_score(
                y_true, y_score, pos_label=positive, sample_weight=sample_weight
            ),
            pos_label=positive,
            prevalence_pos_label=float(precision[0]),  # The first point flags every row.
        )
