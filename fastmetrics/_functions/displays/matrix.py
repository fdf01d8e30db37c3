"""ConfusionMatrixDisplay."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from fastmetrics._functions.counts import confusion_matrix
from fastmetrics._functions.displays.estimators import check_classifier
from fastmetrics._functions.displays.folds import read_folds
from fastmetrics._functions.tally import tally_one_label
from fastmetrics._inputs.columns import read_numbers, read_once
from fastmetrics._inputs.errors import bad_option
from fastmetrics._render.plots import draw_matrix

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_COMPLETE = 100


class ConfusionMatrixDisplay:
    """A heat map of a confusion matrix, with truth down the side.

    Drawing sets `ax_`, `figure_`, `im_` and `text_`, the array of the cells' texts or None.
    Beyond 100 classes, what is too small to read is left out and the worst confusions are marked.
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
        """Draw on `ax`, or on a new figure.

        `values_format` is a format specification such as ".1%". `im_kw` goes to matplotlib's
        `imshow`, and `text_kw` to the text of each cell.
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
        """Count truth against predictions as `confusion_matrix` does, and draw the result."""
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
        """Predict `X` with a fitted classifier, and draw the matrix."""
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
        """x"""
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
