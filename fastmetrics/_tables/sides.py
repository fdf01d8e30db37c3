"""Which class is positive, when the classes arrive batch by batch."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fastmetrics._engine.truth import encode, split_two_classes
from fastmetrics._inputs.columns import Array, Labels
from fastmetrics._inputs.options import ask_for_pos_label, is_conventional, unknown_pos_label
from fastmetrics._tables.matrix import ConfusionMatrix


def split_sides(truth: Labels, pos_label: Any, name: str = "y_true") -> tuple[Array, list[Any]]:
    """Return a new mask of the positive class, 1 by default, and the classes that occur."""
    positive = 1 if pos_label is None else pos_label
    split = split_two_classes(truth, name)
    if split is None:
        codes, classes = encode(truth, None, name)
        present = classes.tolist()
        return codes == (present.index(positive) if positive in present else -1), present
    mask, present = split
    if positive == present[-1]:
        return split
    return ~mask if positive == present[0] else np.zeros_like(mask), present


def join_classes(known: list[Any], more: list[Any], pos_label: Any) -> list[Any]:
    """Check and join two lists of classes, keeping the positive and at most two others."""
    classes = list(dict.fromkeys(known + more))
    if pos_label is None:
        if not is_conventional(classes):
            raise ask_for_pos_label(classes)
        return classes
    if any(isinstance(label, str) != isinstance(pos_label, str) for label in classes):
        raise unknown_pos_label(pos_label, classes)
    return [c for c in classes if c != pos_label][:2] + [c for c in classes if c == pos_label]


def binary_matrix(
    counts: Array, classes: list[Any], pos_label: Any, names: Any = None, order: Sequence[Any] = ()
) -> ConfusionMatrix:
    """Wrap [[tn, fp], [fn, tp]], by the classes' own labels where there is one of each.

    The negative class comes first, unless `order` lists the positive first.
    """
    positive = 1 if pos_label is None else pos_label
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
