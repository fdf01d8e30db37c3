"""The count metrics as methods."""

from abc import ABC, abstractmethod
from typing import Any

from fastmetrics._metrics.lookup import find_metric
from fastmetrics._metrics.metric import Metric
from fastmetrics._predictions.averaging import Average


class CountMethods(ABC):
    @abstractmethod
    def _measure(self, metric: Metric) -> Any: ...

    def metric(self, name: str | Metric, *, average: Average = "auto", beta: Any = None) -> Any:
        """Any count metric. `average` defaults to "binary" for a name, and to a `Metric`'s own."""
        is_default = average == "auto" and isinstance(name, str)
        return self._measure(find_metric(name, "binary" if is_default else average, beta))

    def accuracy(self) -> float:
        """The share of rows predicted rightly; in a multilabel task, with every label right."""
        return float(self.metric("accuracy"))

    def error_rate(self) -> float:
        """The share of rows predicted wrongly."""
        return float(self.metric("error_rate"))

    def balanced_accuracy(self) -> float:
        """The mean recall of the classes that occur in the truth."""
        return float(self.metric("balanced_accuracy"))

    def mcc(self) -> float:
        """Matthews' correlation; 0 if truth or prediction holds one class."""
        return float(self.metric("mcc"))

    def cohen_kappa(self) -> float:
        """The agreement beyond chance."""
        return float(self.metric("cohen_kappa"))

    def precision(self, *, average: Average = "binary") -> Any:
        """tp / (tp + fp).

        `average` is "binary" for the positive class, None for each class, or "macro", "weighted" or
        "micro". An undefined value is NaN by itself, but counts as 0 in an average (1 for an error
        rate); a class absent from both truth and prediction is left out.
        """
        return self.metric("precision", average=average)

    def recall(self, *, average: Average = "binary") -> Any:
        """tp / (tp + fn), also called sensitivity."""
        return self.metric("recall", average=average)

    def specificity(self, *, average: Average = "binary") -> Any:
        """tn / (tn + fp)."""
        return self.metric("specificity", average=average)

    def npv(self, *, average: Average = "binary") -> Any:
        """The negative predictive value: tn / (tn + fn)."""
        return self.metric("npv", average=average)

    def fpr(self, *, average: Average = "binary") -> Any:
        """The false positive rate: fp / (fp + tn)."""
        return self.metric("fpr", average=average)

    def fnr(self, *, average: Average = "binary") -> Any:
        """The false negative rate: fn / (fn + tp)."""
        return self.metric("fnr", average=average)

    def f1(self, *, average: Average = "binary") -> Any:
        """The harmonic mean of precision and recall."""
        return self.metric("f1", average=average)

    def jaccard(self, *, average: Average = "binary") -> Any:
        """Intersection over union: tp / (tp + fp + fn)."""
        return self.metric("jaccard", average=average)

    def iou(self, *, average: Average = "binary") -> Any:
        """Another name for `jaccard`."""
        return self.metric("iou", average=average)

    def youden_j(self, *, average: Average = "binary") -> Any:
        """Recall minus the false positive rate."""
        return self.metric("youden_j", average=average)

    def fbeta(self, beta: float, *, average: Average = "binary") -> Any:
        """The F-score in which recall matters `beta` times as much as precision."""
        return self.metric("fbeta", average=average, beta=beta)
