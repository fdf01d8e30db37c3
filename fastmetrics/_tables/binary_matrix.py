"""The ConfusionMatrix of a task that was counted as negative against positive."""

from collections.abc import Sequence
from typing import Any

from fastmetrics._inputs.columns import Array
from fastmetrics._inputs.positive import positive_or_default
from fastmetrics._tables.matrix import ConfusionMatrix


def binary_matrix(
    counts: Array, classes: list[Any], pos_label: Any, names: Any = None, order: Sequence[Any] = ()
) -> ConfusionMatrix:
    """Wrap [[tn, fp], [fn, tp]], by the classes' own labels where there is one of each.

    The negative class comes first, unless `order` lists the positive first.
    """
    positive = positive_or_default(pos_label)
    others = [label for label in classes if label != positive]
    positive = next((label for label in classes if label == positive), positive)
    if len(others) == 1:
        step = -1 if order and order[0] == positive else 1
        labels = [*others, positive][::step]
        return ConfusionMatrix.from_counts(
            counts[::step, ::step], labels=labels, names=names, pos_label=pos_label
        )
    if pos_label is None:
        return ConfusionMatrix.from_counts(counts, names=names)
    name = (names or {}).get(positive, str(positive))
    return ConfusionMatrix.from_counts(counts, names=[f"not {name}", name])
