"""Choose classes and average a per-class metric by scikit-learn's conventions."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastmetrics._formulas.counts import Counts, mean_of_defined, over_classes
from fastmetrics._functions.signatures import ZeroDivision
from fastmetrics._functions.tally import Tally, plain, tally
from fastmetrics._inputs.columns import Array
from fastmetrics._inputs.errors import bad_option, check_choice, warn
from fastmetrics._inputs.options import Data, read_classes, read_label
from fastmetrics._inputs.positive import ask_for_average, unknown_pos_label

_AVERAGES = ("binary", "micro", "macro", "weighted", "samples", None)
_WHERE: dict[str | None, str] = {"samples": " for some rows", "binary": "", "micro": ""}
_CAUSES = {
    "precision": "nothing is predicted positive",
    "recall": "nothing is truly positive",
    "f-score": "nothing is positive in truth or prediction",
    "jaccard": "nothing is positive in truth or prediction",
}


@dataclass(slots=True)
class Chosen:
    """The counts that a metric is computed on, and how its values are then averaged."""

    counts: Counts
    how: str | None
    weights: Array | None  # of the rows

    def support(self) -> Array:
        support: Array = self.counts.tp + self.counts.fn
        return support.astype(np.int64) if self.weights is None else support

    def average(
        self,
        formula: Callable[[Counts], Array],
        name: str,
        zero_division: ZeroDivision,
        warns: bool = True,
    ) -> Any:
        stand_in = 0.0 if zero_division == "warn" else _read_zero_division(zero_division)
        values = formula(self.counts)
        total = values if not values.ndim else np.add.reduce(values, axis=None)
        if total != total:
            if warns and zero_division == "warn":
                where = _WHERE.get(self.how, " for some classes")
                warn(
                    f"{name.capitalize()} is undefined{where}, as {_CAUSES[name]}; using 0. "
                    "Pass zero_division to choose the value."
                )
            values = np.where(values == values, values, stand_in)
        elif self.how == "macro" and values.ndim == 1:
            return float(total) / len(values)
        if self.how is None:
            return values
        if self.how == "macro":
            values = mean_of_defined(values)
        elif self.how == "weighted":
            values = mean_of_defined(values, self.counts.tp + self.counts.fn)
        elif self.how == "samples":
            values = mean_of_defined(values, self.weights)
        return plain(values)


def _read_zero_division(value: Any) -> float:
    if not (isinstance(value, (int, float, np.number)) and (value in (0, 1) or value != value)):
        raise bad_option("zero_division", value, '"warn", 0, 1 or NaN')
    return float(value)


def _positive_class(found: Tally, pos_label: object) -> Counts:
    if found.multilabel or len(found.classes) > 2:
        raise ask_for_average(found.classes, bool(found.multilabel))
    classes = found.classes.tolist()
    if pos_label in classes:
        index, (tn, fp, fn, tp) = classes.index(pos_label), found.counts
        if tp.ndim == 1:  # scalars are quicker than arrays of no dimension
            return Counts(tn[index], fp[index], fn[index], tp[index])
        return found.counts.of_class(index)
    if len(classes) == 2:
        raise unknown_pos_label(pos_label, classes)
    nothing = np.zeros(())
    return Counts(over_classes(found.counts.tp), nothing, nothing, nothing)


def arrange(found: Tally, labels: Array | None, average: str | None) -> Chosen:
    """Prepare any average but "binary"."""
    if average != "samples":
        counts = found.counts if labels is None else found.select(labels)
        return Chosen(counts.pooled() if average == "micro" else counts, average, found.weights)
    if found.multilabel is None or found.multilabel.per_row is None:
        raise ValueError(
            'average="samples" needs multilabel input, but there is one label per row.'
        )
    return Chosen(Counts(*found.multilabel.per_row), average, found.weights)


def choose(
    y_true: Data,
    y_pred: Data,
    labels: Data,
    pos_label: object,
    average: str | None,
    sample_weight: Data,
) -> Chosen:
    check_choice("average", average, _AVERAGES)
    pos_label = pos_label if type(pos_label) is int else read_label("pos_label", pos_label)
    wanted = None if labels is None else read_classes(labels)
    found = tally(y_true, y_pred, sample_weight, wanted, average == "samples")
    if average == "binary":
        return Chosen(_positive_class(found, pos_label), average, found.weights)
    if pos_label not in (1, None):
        warn(
            f"pos_label={pos_label!r} has no effect with average={average!r}. To measure one "
            f"class, pass labels=[{pos_label!r}].",
            UserWarning,
        )
    return arrange(found, wanted, average)
