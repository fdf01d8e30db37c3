"""What all sums can do, and the checks of stored ones."""

from abc import ABC, abstractmethod
from typing import Any, Self, TypeAlias

import numpy as np

from fastmetrics._inputs.columns import Array

Stored: TypeAlias = dict[str, Any]  # JSON values and arrays, as in docs/byte-format.md


class Sums(ABC):
    """A summary of rows.

    Adding makes new sums and leaves the old ones valid, so that a table takes a whole batch in one
    assignment, or none of it. The two may share memory, so only one of them may be added to again.
    """

    @abstractmethod
    def plus(self, other: Self) -> Self: ...

    @abstractmethod
    def total(self) -> float:
        """The number of rows, or their weight."""

    def kept(self) -> Self:
        """The sums of a batch, as a table that had none may keep them."""
        return self

    def reordered(self, order: list[int]) -> Self:
        """The sums of a multilabel task, with its labels in this order."""
        return self

    def is_filled_like(self, squares: Self) -> bool:
        """Whether stored sums of squared weights could be of the same rows."""
        return False

    def copy(self) -> Self:
        """Sums that can be added to apart from these."""
        return self

    @abstractmethod
    def dump(self) -> Stored:
        """The contents, none of which will be changed later."""


def require(condition: object) -> None:
    if not condition:
        raise ValueError("its contents contradict each other")


def require_amounts(values: Array, *shape: int) -> Array:
    require(values.dtype in (np.int64, np.float64) and values.shape == shape)
    limit = 2.0**63 if values.dtype == np.int64 else np.inf
    with np.errstate(over="ignore"):
        require(values.min(initial=0) >= 0 and values.sum(dtype=np.float64) < limit)
    return values
