"""Match true labels to the columns of a score matrix, by scikit-learn's convention: sorted."""

import numpy as np

from fastmetrics._engine.truth import encode, find_classes, split_two_classes
from fastmetrics._inputs.columns import Array, Labels
from fastmetrics._inputs.frames import column_names, refuse_other_order
from fastmetrics._inputs.options import Data, optional_classes, show_classes
from fastmetrics._inputs.rows import classes_scored


def encode_for_scores(truth: Labels, scores: Array, given: Data, labels: Data, name: str) -> Array:
    """Return each row's column; beside 1-D scores, 1 for the greater of two classes.

    `given` is the scores as `read_once` gave them.
    """
    wanted = optional_classes(labels)
    columns = classes_scored(scores)
    if wanted is not None and (wanted[1:] < wanted[:-1]).any():
        if scores.ndim == 2:
            raise ValueError(
                f"labels {show_classes(wanted)} is not sorted, so the column order of {name} is "
                "ambiguous. Sort the labels and the columns, or use Report(labels=...), which "
                "names the columns in any order."
            )
        wanted = np.sort(wanted)
    if names := column_names(given):
        classes = find_classes(truth) if wanted is None else wanted
        refuse_other_order(names, classes.tolist(), name)
    split = split_two_classes(truth) if columns == 2 else None
    if split and len(split[1]) == 2 and (wanted is None or wanted.tolist() == split[1]):
        return split[0]
    codes, classes = encode(truth, wanted)
    if len(classes) != columns:
        has = "one score per row, for 2 classes" if scores.ndim == 1 else f"{columns} columns"
        source = "y_true" if labels is None else "labels"
        hint = " Pass labels to list them all." if labels is None and len(classes) < columns else ""
        raise ValueError(
            f"{name} has {has}, but the classes of {source} are {show_classes(classes)} "
            f"({len(classes)}).{hint}"
        )
    return codes
