"""The overloads that the averaged functions share: a float, or an array for `average=None`."""

from collections.abc import Callable
from typing import Any, Literal, Protocol, TypeAlias, overload

from fastmetrics._inputs.columns import Array
from fastmetrics._inputs.options import Data, Label

Average: TypeAlias = Literal["binary", "micro", "macro", "weighted", "samples"]
ZeroDivision: TypeAlias = Literal["warn"] | float


class Averaged(Protocol):
    @overload
    def __call__(
        self,
        y_true: Data,
        y_pred: Data,
        *,
        labels: Data = None,
        pos_label: Label | None = 1,
        average: Average = "binary",
        sample_weight: Data = None,
        zero_division: ZeroDivision = "warn",
    ) -> float: ...
    @overload
    def __call__(
        self,
        y_true: Data,
        y_pred: Data,
        *,
        labels: Data = None,
        pos_label: Label | None = 1,
        average: None,
        sample_weight: Data = None,
        zero_division: ZeroDivision = "warn",
    ) -> Array: ...


class AveragedWithBeta(Protocol):
    @overload
    def __call__(
        self,
        y_true: Data,
        y_pred: Data,
        *,
        beta: float,
        labels: Data = None,
        pos_label: Label | None = 1,
        average: Average = "binary",
        sample_weight: Data = None,
        zero_division: ZeroDivision = "warn",
    ) -> float: ...
    @overload
    def __call__(
        self,
        y_true: Data,
        y_pred: Data,
        *,
        beta: float,
        labels: Data = None,
        pos_label: Label | None = 1,
        average: None,
        sample_weight: Data = None,
        zero_division: ZeroDivision = "warn",
    ) -> Array: ...


def averaged(function: Callable[..., Any]) -> Averaged:
    return function


def averaged_with_beta(function: Callable[..., Any]) -> AveragedWithBeta:
    return function
