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
from fastmetrics._functions.displays.parameters import documented

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@documented
class DetCurveDisplay(CurveDisplay):
    """A plot of the false negative rate against the false positive rate: the DET curve.

    The axes are in normal deviates, so normally distributed scores give a straight line.

    `from_predictions`, `from_estimator` and `from_cv_results` compute the curve and draw it. The
    constructor takes curves that you already have, for `plot`.

    Parameters
    ----------
    fpr : ndarray or list of ndarray
        The false positive rates of a curve, or of each of several.
    fnr : ndarray or list of ndarray
        The false negative rates.
    {name}
    {shown_pos_label}
    estimator_name : str, optional
        What scikit-learn 1.9 calls `name`.

    Attributes
    ----------
    {artists}
    {line}

    Examples
    --------
    >>> import fastmetrics as fm
    >>> display = fm.DetCurveDisplay(fpr=[0.4, 0.2, 0.1], fnr=[0.1, 0.2, 0.4])
    >>> display.plot().figure_.savefig("curve.png")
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
        """Draw the curve, or all the curves.

        Parameters
        ----------
        {ax}
        {name}
        {curve_kwargs}
        {line_kwargs}

        Returns
        -------
        {drawn}

        Examples
        --------
        >>> import fastmetrics as fm
        >>> display = fm.DetCurveDisplay(fpr=[0.4, 0.2, 0.1], fnr=[0.1, 0.2, 0.4])
        >>> display.plot(curve_kwargs={"color": "red"}).line_.get_color()
        'red'
        """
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
        """Compute the DET curve of true classes and scores, and draw it.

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
        {line_kwargs}

        Returns
        -------
        {drawn}

        Examples
        --------
        >>> import fastmetrics as fm
        >>> y_true, y_score = [0, 1, 0, 1], [0.2, 0.4, 0.6, 0.8]
        >>> display = fm.DetCurveDisplay.from_predictions(y_true, y_score)
        >>> display.fnr
        array([0. , 0.5, 0.5])
        """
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
        """Score rows with a binary classifier, and draw its DET curve.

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
        {line_kwargs}

        Returns
        -------
        {drawn}

        Examples
        --------
        {fitted_model}
        >>> fm.DetCurveDisplay.from_estimator(model, X[100:], y[100:]).name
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
        """Draw a DET curve for each fold of a cross-validation, from its test rows.

        Parameters
        ----------
        {cv_results}
        {sample_weight}
        {drop_intermediate}
        {response}
        {name}
        {ax}
        {curve_kwargs}

        Returns
        -------
        {drawn}

        Examples
        --------
        {validated_model}
        >>> len(fm.DetCurveDisplay.from_cv_results(results, X, y).line_)
        5
        """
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
