"""Which classes there are, which is positive, and how a metric is averaged over them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple, Self, TypeAlias

import numpy as np

from fastmetrics._inputs.columns import Array
from fastmetrics._inputs.options import read_classes, show_classes
from fastmetrics._inputs.positive import (
    ask_for_average,
    check_positive,
    find_positive,
    is_conventional,
    positive_or_default,
)
from fastmetrics._predictions.task import Task

Average: TypeAlias = Literal["auto", "binary", "micro", "macro", "weighted"] | None
AVERAGES = ("auto", "binary", "micro", "macro", "weighted", None)


@dataclass(frozen=True, eq=False)
class Classes:
    """The classes, in the order in which the user sees them."""

    labels: Array
    names_by_label: dict[Any, str] | None = None
    pos_label: Any = None
    multilabel: bool = False
    # Where each label lies on the class axis of the sums, if not in the same place. With one score
    # per row that axis is (negative, positive), as the negative label may not have been seen yet.
    order: Array | None = None
    skipped: tuple[int, ...] = ()  # places on that axis that no average takes, as of ignored labels
    is_against_rest: bool = False  # several classes are negative
    are_fixed: bool = False  # by the options or by the columns, so no other can arrive

    @classmethod
    def of(cls, axis: Array, task: Task, multilabel: bool, shown: Array | None = None) -> Self:
        """An ignored label is on the axis where it was predicted. It is listed only if `shown`."""
        if multilabel or task.ignore_label is None:
            are_fixed = multilabel or shown is not None
            return cls(axis, task.names, task.pos_label, multilabel, are_fixed=are_fixed)
        listed = [] if shown is None else shown.tolist()
        skipped = tuple(place for place, x in enumerate(axis.tolist()) if x in task.ignored)
        hidden = [place for place in skipped if axis.tolist()[place] not in listed]
        order = np.delete(np.arange(len(axis)), hidden) if hidden else None
        labels = axis if order is None else axis[order] if task.labels is None else task.labels
        return cls(
            labels, task.names, task.pos_label, False, order, skipped, False, shown is not None
        )

    @classmethod
    def of_one_score(cls, seen: Sequence[Any], task: Task, negative_first: bool = False) -> Self:
        """Two classes, under their own labels where the rows have one of each."""
        check_positive(list(seen), task.pos_label)
        positive = positive_or_default(task.pos_label)
        others = [label for label in seen if label != positive]
        positive = next((label for label in seen if label == positive), positive)
        order, skipped = np.arange(2), () if task.ignore_label is None else (2,)
        if len(others) == 1:
            pair = [others[0], positive]
            if positive in seen and not negative_first:
                pair = sorted(pair) if task.labels is None else task.labels.tolist()
            labels = np.array(pair) if is_conventional(pair) else read_classes(pair)
            order = order[::-1] if pair[0] == positive else order
            return cls(labels, task.names, task.pos_label, False, order, skipped)
        if task.pos_label is None:
            return cls(np.arange(2), task.names, None, False, order, skipped)
        name = (task.names or {}).get(positive, str(positive))
        return cls(
            np.arange(2), {0: f"not {name}", 1: name}, None, False, order, skipped, len(others) > 1
        )

    @property
    def names(self) -> list[str]:
        names = self.names_by_label or {}  # JSON turns integer keys into strings
        return [
            names.get(label, names.get(str(label), str(label))) for label in self.labels.tolist()
        ]

    @property
    def places(self) -> Array:
        """Where each label lies on the class axis of the sums."""
        return np.arange(len(self.labels)) if self.order is None else self.order

    def square(self, counts: Array) -> Array:
        """A copy of a matrix, with the labels' rows and columns."""
        return (
            counts.copy() if self.order is None else counts.take(self.order, 0).take(self.order, 1)
        )

    def positive_place(self) -> int | None:
        """Where the positive class lies in the sums, or None if all rows are of another."""
        place = find_positive(self.labels.tolist(), self.pos_label)
        return place if place is None or self.order is None else int(self.order[place])

    def only(self, wanted: Sequence[Any]) -> Self:
        """The same classes, of which all but the wanted are skipped."""
        labels = self.labels.tolist()
        absent = [label for label in wanted if label not in labels]
        if absent and (self.are_fixed or len(absent) == len(wanted)):
            raise ValueError(
                f"classes lists {absent[0]!r}, which is not in {show_classes(labels)}."
            )
        others = self.places[[label not in wanted for label in labels]].tolist()
        return replace(self, skipped=(*self.skipped, *others))

    def averaging(self, average: Average) -> "Averaging":
        is_pair = len(self.labels) <= 2 and not self.multilabel
        if average == "auto":
            is_plain = is_pair and (
                self.pos_label is not None or is_conventional(self.labels.tolist())
            )
            average = "binary" if is_plain else "macro"
        if average != "binary":
            return Averaging(self, average)
        if not is_pair:
            raise ask_for_average(self.labels, self.multilabel)
        return Averaging(self, average, self.positive_place())


class Averaging(NamedTuple):
    """How the classes' values become a result. `how` is never "auto"."""

    classes: Classes
    how: Average
    place: int | None = None  # of the one class that "binary" takes; None if it has no rows
    numbers: Array | None = None  # each cell's place, where every group has only its own classes

    def includes(self, size: int) -> Array | bool:
        """Which classes of an axis of this size count."""
        if not self.classes.skipped:
            return True
        places = np.arange(size) if self.numbers is None else self.numbers
        return ~np.isin(places, self.classes.skipped)
