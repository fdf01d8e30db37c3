"""Turn a column of true labels into a mask of positives, or into columns of a score matrix."""

from typing import Any

import numpy as np

from fastmetrics._engine import dispatch
from fastmetrics._engine.checks import is_within
from fastmetrics._engine.counting import count_labels
from fastmetrics._inputs.columns import Array, Labels, factorize, kind_of, recode
from fastmetrics._inputs.errors import bad_row, warn
from fastmetrics._inputs.options import locate, show_classes
from fastmetrics._inputs.positive import (
    check_batch_classes,
    find_positive,
    positive_or_default,
    unknown_pos_label,
)


def split_two_classes(truth: Labels, name: str = "y_true") -> tuple[Array, list[Any]] | None:
    """Return (mask of the greater class, the one or two classes), or None if there are more."""
    values, classes = truth
    found = dispatch.kernels.mask_greater_label(values)
    if found is None and classes is None and values.dtype.char in "efdLQ":
        # Either bad labels, which this reports, or ones too large for the kernel.
        values, classes = factorize(values, name)
        found = dispatch.kernels.mask_greater_label(values) if len(classes) <= 2 else None
    if found is None:
        return None
    mask, low, high = found
    present = [high] if low == high else [low, high]
    return mask, present if classes is None else classes[present].tolist()


def find_classes(truth: Labels, name: str = "y_true") -> Array:
    return count_labels(truth, truth, None, False, (name, name))[0]


def orient(split: tuple[Array, list[Any]], pos_label: object) -> Array:
    """Turn the result of `split_two_classes` into a mask of `pos_label`."""
    mask, classes = split
    return mask if find_positive(classes, pos_label) == len(classes) - 1 else ~mask


def split_sides(truth: Labels, pos_label: Any, name: str = "y_true") -> tuple[Array, list[Any]]:
    """Return a new mask of the positive class, 1 by default, and the classes that occur."""
    positive = positive_or_default(pos_label)
    split = split_two_classes(truth, name)
    if split is None:
        codes, classes = encode(truth, None, name)
        present = classes.tolist()
        return codes == (present.index(positive) if positive in present else -1), present
    mask, present = split
    if positive == present[-1]:
        return split
    return ~mask if positive == present[0] else np.zeros_like(mask), present


def mask_positives(truth: Labels, pos_label: object) -> Array:
    """Mark the rows of `pos_label`. Given one, any number of other classes are negative."""
    split = split_two_classes(truth)
    if split is not None and (pos_label is None or pos_label in split[1] or len(split[1]) == 1):
        return orient(split, pos_label)
    codes, classes = encode(truth)
    listed = classes.tolist()
    check_batch_classes(listed, pos_label)
    if pos_label in listed:
        mask: Array = codes == listed.index(pos_label)
        return mask
    # Only a warning, as a fold may well lack a class.
    warn(f"{unknown_pos_label(pos_label, listed)} Every row counts as negative.")
    return np.zeros(len(codes), bool)


def are_places(labels: Array) -> bool:
    """Whether the classes are 0 to k - 1 in order, so that a label is its own position."""
    return labels.dtype.kind in "biuf" and bool((labels == np.arange(len(labels))).all())


def encode(truth: Labels, labels: Array | None = None, name: str = "y_true") -> tuple[Array, Array]:
    """Return (each row's position in the classes, the classes): `labels`, else those that occur."""
    values, classes = truth
    is_plain = classes is None and values.dtype.kind in "biu"
    if (
        is_plain
        and labels is not None
        and are_places(labels)
        and is_within(values, (0, len(labels) - 1))
    ):
        return values, labels
    present = find_classes(truth, name)
    if labels is None and classes is None and present[0] == 0 and present[-1] == len(present) - 1:
        return values, present  # sorted whole numbers, so each is its own position
    labels = present if labels is None else labels
    if kind_of(present) == "strings" and np.array_equal(labels, np.arange(len(labels))):
        raise ValueError(
            f"{name} holds strings, but the classes are 0 to {len(labels) - 1}, as is the default "
            "for columns of scores and for a sequence of names. Pass labels= to list them."
        )
    positions = locate(present, labels, (name, "labels"))
    if classes is None and np.array_equal(positions, present) and positions[0] >= 0:
        return values, labels
    if classes is None:
        values, classes = factorize(values, name)
    codes = recode(values, locate(classes, labels, (name, "labels")).astype(np.int32))
    if positions.min() < 0:
        row = int(codes.argmin())
        stray = classes[values[row : row + 1]].tolist()[0]
        raise bad_row(name, row, f"{stray!r}, which is not in labels {show_classes(labels)},")
    return codes, labels
