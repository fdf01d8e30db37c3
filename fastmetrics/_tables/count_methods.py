"""The count metrics as methods."""

from abc import ABC, abstractmethod
from typing import Any, Literal, TypeAlias

from fastmetrics._formulas.registry import METRICS, Metric, find_metric

Average: TypeAlias = Literal["binary", "micro", "macro", "weighted"] | None


class CountMethods(ABC):
    @abstractmethod
    def _measure(self, metric: Metric, average: str | None) -> Any: ...

    def metric(self, name: str, *, average: Average = "binary", beta: float | None = None) -> Any:
        """Any count metric by name."""
        return self._measure(find_metric(name, table="matrix", beta=beta), average)

    def accuracy(self) -> float:
        """The share of rows predicted rightly; in a multilabel task, with every label right."""
        return float(self._measure(METRICS["accuracy"], None))

    def error_rate(self) -> float:
        """The share of rows predicted wrongly."""
        return float(self._measure(METRICS["error_rate"], None))

    def balanced_accuracy(self) -> float:
        """The mean recall of the classes that occur in the truth."""
        return float(self._measure(METRICS["balanced_accuracy"], None))

    def mcc(self) -> float:
        """Matthews' correlation; 0 if truth or prediction holds one class."""
        return float(self._measure(METRICS["mcc"], None))

    def cohen_kappa(self) -> float:
        """The agreement beyond chance."""
        return float(self._measure(METRICS["cohen_kappa"], None))

    def precision(self, *, average: Average = "binary") -> Any:
        """tp / (tp + fp).

        `average` is "binary" for the positive class, None for each class, or "macro", "weighted" or
        "micro". An undefined value is NaN by itself, but counts as 0 in an average (1 for an error
        rate); a class absent from both truth and prediction is left out.
        """
        return self._measure(METRICS["precision"], average)

    def recall(self, *, average: Average = "binary") -> Any:
        """tp / (tp + fn), also called sensitivity."""
        return self._measure(METRICS["recall"], average)

    def specificity(self, *, average: Average = "binary") -> Any:
        """tn / (tn + fp)."""
        return self._measure(METRICS["specificity"], average)

    def npv(self, *, average: Average = "binary") -> Any:
        """The negative predictive value: tn / (tn + fn)."""
        return self._measure(METRICS["npv"], average)

    def fpr(self, *, average: Average = "binary") -> Any:
        """The false positive rate: fp / (fp + tn)."""
        return self._measure(METRICS["fpr"], average)

    def fnr(self, *, average: Average = "binary") -> Any:
        """The false negative rate: fn / (fn + tp)."""
        return self._measure(METRICS["fnr"], average)

    def f1(self, *, average: Average = "binary") -> Any:
        """The harmonic mean of precision and recall."""
        return self._measure(METRICS["f1"], average)

    def jaccard(self, *, average: Average = "binary") -> Any:
        """Intersection over union: tp / (tp + fp + fn)."""
        return self._measure(METRICS["jaccard"], average)

    def iou(self, *, average: Average = "binary") -> Any:
        """Another name for `jaccard`."""
        return self._measure(METRICS["iou"], average)

    def youden_j(self, *, average: Average = "binary") -> Any:
        """Recall minus the false positive rate."""
        return self._measure(METRICS["youden_j"], average)

    def fbeta(self, beta: float, *, average: Average = "binary") -> Any:
        """The F-score in which recall matters `beta` times as much as precision."""
        return self.metric("fbeta", average=average, beta=beta)
