"""ConfusionMatrixDisplay."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from fastmetrics._functions.counts import confusion_matrix
from fastmetrics._functions.displays.estimators import check_classifier
from fastmetrics._functions.displays.folds import read_folds
from fastmetrics._functions.displays.parameters import documented
from fastmetrics._functions.tally import tally_one_label
from fastmetrics._inputs.columns import read_numbers, read_once
from fastmetrics._inputs.errors import bad_option
from fastmetrics._render.plots import draw_matrix

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_COMPLETE = 100


@documented
class ConfusionMatrixDisplay:
    """A heat map of a confusion matrix, with the true classes down the side.

    `from_predictions`, `from_estimator` and `from_cv_results` count the matrix and draw it. The
    constructor takes a matrix that you already have, for `plot`. Beyond 100 classes, what is too
    small to read is left out, and the worst confusions are marked.

    Parameters
    ----------
    confusion_matrix : array-like of shape (k, k)
        The counts, with a row for each true class.
    {display_labels}

    Attributes
    ----------
    {artists}
    im_ : matplotlib.image.AxesImage
        The heat map.
    text_ : ndarray of matplotlib.text.Text, or None
        The text of each cell, if it was drawn.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> display = fm.ConfusionMatrixDisplay([[8, 2], [1, 9]], display_labels=["cat", "dog"])
    >>> display.plot().figure_.savefig("matrix.png")
    """

    def __init__(self, confusion_matrix: Any, *, display_labels: Any = None) -> None:
        self.confusion_matrix = confusion_matrix
        self.display_labels = display_labels

    def plot(
        self,
        *,
        include_values: bool = True,
        cmap: Any = "viridis",
        xticks_rotation: str | float = "horizontal",
        values_format: str | None = None,
        ax: "Axes | None" = None,
        colorbar: bool = True,
        im_kw: Mapping[str, Any] | None = None,
        text_kw: Mapping[str, Any] | None = None,
    ) -> Self:
        """Draw the matrix.

        Parameters
        ----------
        {ax}
        {heat_map}

        Returns
        -------
        {drawn}

        Examples
        --------
        >>> import fastmetrics as fm
        >>> display = fm.ConfusionMatrixDisplay([[0.8, 0.2], [0.1, 0.9]])
        >>> display.plot(values_format=".0%").text_[0, 0].get_text()
        '80%'
        """
        counts = read_numbers(self.confusion_matrix, "confusion_matrix")
        if counts.ndim != 2 or counts.shape[0] != counts.shape[1]:
            raise ValueError(f"confusion_matrix must be square, but has shape {counts.shape}.")
        labels = np.arange(len(counts)) if self.display_labels is None else self.display_labels
        names = list(map(str, labels.tolist() if hasattr(labels, "tolist") else labels))
        if len(names) != len(counts):
            raise ValueError(f"display_labels has {len(names)} names for {len(counts)} classes.")
        try:
            format(counts.dtype.type(0).item(), values_format or "")
        except (TypeError, ValueError):
            expected = f"a format specification for {counts.dtype} values, such as '.2f'"
            raise bad_option("values_format", values_format, expected) from None
        self.ax_, self.im_, self.text_ = draw_matrix(
            counts,
            names,
            complete=len(counts) <= _MAX_COMPLETE,
            include_values=include_values,
            xticks_rotation=xticks_rotation,
            values_format=values_format,
            cmap=cmap,
            ax=ax,
            colorbar=colorbar,
            im_kw=im_kw,
            text_kw=text_kw,
        )
        self.figure_ = self.ax_.figure
        return self

    @classmethod
    def from_predictions(
        cls,
        y_true: Any,
        y_pred: Any,
        *,
        labels: Any = None,
        sample_weight: Any = None,
        normalize: Any = None,
        display_labels: Any = None,
        include_values: bool = True,
        xticks_rotation: str | float = "horizontal",
        values_format: str | None = None,
        cmap: Any = "viridis",
        ax: "Axes | None" = None,
        colorbar: bool = True,
        im_kw: Mapping[str, Any] | None = None,
        text_kw: Mapping[str, Any] | None = None,
    ) -> Self:
        """Count the true classes against the predicted ones, and draw the matrix.

        Parameters
        ----------
        {one_label}
        {matrix_labels}
        {sample_weight}
        {normalize_matrix}
        {display_labels}
        {ax}
        {heat_map}

        Returns
        -------
        {drawn}

        Examples
        --------
        >>> import fastmetrics as fm
        >>> fm.ConfusionMatrixDisplay.from_predictions([0, 0, 1, 1], [0, 1, 1, 1]).confusion_matrix
        array([[1, 1],
               [0, 2]])
        """
        y_true, y_pred = read_once(y_true, "y_true"), read_once(y_pred, "y_pred")
        counts = confusion_matrix(
            y_true, y_pred, labels=labels, sample_weight=sample_weight, normalize=normalize
        )
        if display_labels is None:
            display_labels = labels
        if display_labels is None:
            display_labels = tally_one_label(y_true, y_pred, None, needs_tn=False).classes
        return cls(counts, display_labels=display_labels).plot(
            include_values=include_values,
            xticks_rotation=xticks_rotation,
            values_format=values_format,
            cmap=cmap,
            ax=ax,
            colorbar=colorbar,
            im_kw=im_kw,
            text_kw=text_kw,
        )

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: Any,
        *,
        labels: Any = None,
        sample_weight: Any = None,
        normalize: Any = None,
        display_labels: Any = None,
        include_values: bool = True,
        xticks_rotation: str | float = "horizontal",
        values_format: str | None = None,
        cmap: Any = "viridis",
        ax: "Axes | None" = None,
        colorbar: bool = True,
        im_kw: Mapping[str, Any] | None = None,
        text_kw: Mapping[str, Any] | None = None,
    ) -> Self:
        """Predict rows with a classifier, and draw the matrix.

        Parameters
        ----------
        {estimator}
        {matrix_labels}
        {sample_weight}
        {normalize_matrix}
        {display_labels}
        {ax}
        {heat_map}

        Returns
        -------
        {drawn}

        Examples
        --------
        {fitted_model}
        >>> display = fm.ConfusionMatrixDisplay.from_estimator(model, X[100:], y[100:])
        >>> display.confusion_matrix.shape
        (2, 2)
        """
        check_classifier(estimator)
        return cls.from_predictions(
            y,
            estimator.predict(X),
            labels=labels,
            sample_weight=sample_weight,
            normalize=normalize,
            display_labels=display_labels,
            include_values=include_values,
            xticks_rotation=xticks_rotation,
            values_format=values_format,
            cmap=cmap,
            ax=ax,
            colorbar=colorbar,
            im_kw=im_kw,
            text_kw=text_kw,
        )

    @classmethod
    def from_cv_results(
        cls, cv_results: Any, X: Any, y: Any, *, sample_weight: Any = None, **options: Any
    ) -> Self:
        """Draw one matrix of all the test rows of a cross-validation, each as its fold predicts it.

        Parameters
        ----------
        {cv_results}
        {sample_weight}
        **options
            Any other option of `from_predictions`, such as `normalize` or `ax`.

        Returns
        -------
        {drawn}

        Examples
        --------
        {validated_model}
        >>> display = fm.ConfusionMatrixDisplay.from_cv_results(results, X, y)
        >>> print(display.confusion_matrix.sum())
        200
        """
        folds = list(read_folds(cv_results, X, y, sample_weight))
        check_classifier(folds[0].estimator)
        if sample_weight is not None:
            sample_weight = np.concatenate([fold.sample_weight for fold in folds])
        return cls.from_predictions(
            np.concatenate([fold.y for fold in folds]),
            np.concatenate([fold.estimator.predict(fold.X) for fold in folds]),
            sample_weight=sample_weight,
            **options,
        )
