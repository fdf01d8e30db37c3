"""The count metrics as methods."""

from abc import ABC, abstractmethod
from typing import Any

from fastmetrics._inputs.docstrings import sharing
from fastmetrics._metrics.lookup import find_metric
from fastmetrics._metrics.metric import Metric
from fastmetrics._predictions.averaging import Average

documented = sharing(
    {
        "average": """
            average : {"binary", "macro", "weighted", "micro"} or None, default "binary"
                "binary" measures the positive class, and None each class. "macro" is the mean over
                the classes, and "weighted" their mean by true rows. "micro" adds up their counts
                first. An average leaves out a class that is in neither the truth nor the
                predictions.
        """,
        "per_class": """
            float or ndarray
                The value, or with `average=None` one for each class. An undefined value is NaN. In
                an average it counts as 0, or as 1 if lower is better.
        """,
        "matrix": """
            >>> import fastmetrics as fm
            >>> matrix = fm.ConfusionMatrix.from_counts([[2, 1], [2, 3]])
        """,
    }
)


@documented
class CountMethods(ABC):
    @abstractmethod
    def _measure(self, metric: Metric) -> Any: ...

    def metric(self, name: str | Metric, *, average: Average = "auto", beta: Any = None) -> Any:
        """Measure any metric of confusion counts.

        Parameters
        ----------
        name : str or Metric
            The metric, such as "fdr".
        average : {"auto", "binary", "macro", "weighted", "micro"} or None, default "auto"
            How the classes' values are combined, as in `precision`. "auto" is "binary" for a name,
            and leaves a `Metric` its own average.
        beta : float, optional
            The parameter of the metric "fbeta".

        Returns
        -------
        {per_class}

        Examples
        --------
        {matrix}
        >>> matrix.metric("fdr")
        0.25
        """
        is_default = average == "auto" and isinstance(name, str)
        return self._measure(find_metric(name, "binary" if is_default else average, beta))

    def accuracy(self) -> float:
        """The share of the rows that are predicted correctly.

        Returns
        -------
        float
            The share. A multilabel row is correct only if all its labels are.

        Examples
        --------
        {matrix}
        >>> matrix.accuracy()
        0.625
        """
        return float(self.metric("accuracy"))

    def error_rate(self) -> float:
        """The share of the rows that are predicted wrongly.

        Returns
        -------
        float
            The share. A multilabel row is wrong if any of its labels is.

        Examples
        --------
        {matrix}
        >>> matrix.error_rate()
        0.375
        """
        return float(self.metric("error_rate"))

    def balanced_accuracy(self) -> float:
        """The mean recall of the classes that occur in the truth.

        Returns
        -------
        float
            The mean, from 0 to 1.

        Examples
        --------
        {matrix}
        >>> matrix.balanced_accuracy()
        0.633...
        """
        return float(self.metric("balanced_accuracy"))

    def mcc(self) -> float:
        """Matthews' correlation between the true and the predicted classes.

        Returns
        -------
        float
            The correlation, from -1 to 1. It is 0 if either side holds only one class.

        Examples
        --------
        {matrix}
        >>> matrix.mcc()
        0.258...
        """
        return float(self.metric("mcc"))

    def cohen_kappa(self) -> float:
        """Cohen's kappa: how far truth and prediction agree beyond chance.

        Returns
        -------
        float
            Kappa, which is 1 for full agreement and 0 for that of chance.

        Examples
        --------
        {matrix}
        >>> matrix.cohen_kappa()
        0.25
        """
        return float(self.metric("cohen_kappa"))

    def precision(self, *, average: Average = "binary") -> Any:
        """The share of the rows predicted positive that are truly positive: tp / (tp + fp).

        Parameters
        ----------
        {average}

        Returns
        -------
        {per_class}

        Examples
        --------
        {matrix}
        >>> matrix.precision()
        0.75
        >>> matrix.precision(average=None)
        array([0.5 , 0.75])
        """
        return self.metric("precision", average=average)

    def recall(self, *, average: Average = "binary") -> Any:
        """The share of the positive rows that are found, or sensitivity: tp / (tp + fn).

        Parameters
        ----------
        {average}

        Returns
        -------
        {per_class}

        Examples
        --------
        {matrix}
        >>> matrix.recall()
        0.6
        """
        return self.metric("recall", average=average)

    def specificity(self, *, average: Average = "binary") -> Any:
        """The share of the negative rows that are predicted negative: tn / (tn + fp).

        Parameters
        ----------
        {average}

        Returns
        -------
        {per_class}

        Examples
        --------
        {matrix}
        >>> matrix.specificity()
        0.666...
        """
        return self.metric("specificity", average=average)

    def npv(self, *, average: Average = "binary") -> Any:
        """The negative predictive value: tn / (tn + fn).

        Parameters
        ----------
        {average}

        Returns
        -------
        {per_class}

        Examples
        --------
        {matrix}
        >>> matrix.npv()
        0.5
        """
        return self.metric("npv", average=average)

    def fpr(self, *, average: Average = "binary") -> Any:
        """The false positive rate: fp / (fp + tn).

        Parameters
        ----------
        {average}

        Returns
        -------
        {per_class}

        Examples
        --------
        {matrix}
        >>> matrix.fpr()
        0.333...
        """
        return self.metric("fpr", average=average)

    def fnr(self, *, average: Average = "binary") -> Any:
        """The false negative rate: fn / (fn + tp).

        Parameters
        ----------
        {average}

        Returns
        -------
        {per_class}

        Examples
        --------
        {matrix}
        >>> matrix.fnr()
        0.4
        """
        return self.metric("fnr", average=average)

    def f1(self, *, average: Average = "binary") -> Any:
        """The harmonic mean of precision and recall: 2 tp / (2 tp + fp + fn).

        Parameters
        ----------
        {average}

        Returns
        -------
        {per_class}

        Examples
        --------
        {matrix}
        >>> matrix.f1()
        0.666...
        """
        return self.metric("f1", average=average)

    def jaccard(self, *, average: Average = "binary") -> Any:
        """Intersection over union: tp / (tp + fp + fn).

        Parameters
        ----------
        {average}

        Returns
        -------
        {per_class}

        Examples
        --------
        {matrix}
        >>> matrix.jaccard()
        0.5
        """
        return self.metric("jaccard", average=average)

    def iou(self, *, average: Average = "binary") -> Any:
        """Intersection over union, which is another name for `jaccard`: tp / (tp + fp + fn).

        Parameters
        ----------
        {average}

        Returns
        -------
        {per_class}

        Examples
        --------
        {matrix}
        >>> matrix.iou()
        0.5
        """
        return self.metric("iou", average=average)

    def youden_j(self, *, average: Average = "binary") -> Any:
        """Youden's J: recall minus the false positive rate.

        Parameters
        ----------
        {average}

        Returns
        -------
        {per_class}

        Examples
        --------
        {matrix}
        >>> matrix.youden_j()
        0.266...
        """
        return self.metric("youden_j", average=average)

    def fbeta(self, beta: float, *, average: Average = "binary") -> Any:
        """The F-score in which recall matters `beta` times as much as precision.

        Parameters
        ----------
        beta : float
            The weight of recall, from 0 to infinity.
        {average}

        Returns
        -------
        {per_class}

        Examples
        --------
        {matrix}
        >>> matrix.fbeta(2)
        0.625
        """
        return self.metric("fbeta", average=average, beta=beta)
