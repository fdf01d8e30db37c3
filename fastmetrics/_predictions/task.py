"""The checked options of a call, and the form of its arguments."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self, TypeAlias

import numpy as np

from fastmetrics._inputs.columns import Array
from fastmetrics._inputs.errors import bad_option, check_choice
from fastmetrics._inputs.frames import are_default, find_named, number_order
from fastmetrics._inputs.options import (
    Data,
    check_flag,
    check_integer,
    optional_classes,
    read_classes,
    read_ignored,
    read_label,
    read_threshold,
    show_classes,
)

ScoreType: TypeAlias = Literal["probability", "logit", "raw"]
WeightType: TypeAlias = Literal["sampling", "count"]
Threshold: TypeAlias = Any  # a number or an OperatingPoint, or a sequence or mapping of them
_DEFAULT_CUTS = {"probability": 0.5, "logit": 0.0, "raw": None}


@dataclass(frozen=True, eq=False)
class Task:
    """How rows are to be read. Options from a user go through `read`."""

    labels: Array | None = None
    names: dict[Any, str] | None = None
    pos_label: Any = None
    ignore_label: Any = None
    score_type: ScoreType = "probability"
    threshold: float | tuple[float, ...] | None = None  # several are one per label
    multilabel: bool | None = None  # None leaves it to the shapes
    max_bins: int | None = None
    weight_type: WeightType = "sampling"

    @classmethod
    def read(
        cls,
        *,
        labels: Data = None,
        names: Any = None,
        pos_label: object = None,
        ignore_label: object = None,
        score_type: ScoreType = "probability",
        threshold: Threshold = None,
        multilabel: bool | None = None,
        max_bins: int | None = None,
        weight_type: WeightType = "sampling",
    ) -> Self:
        check_choice("weight_type", weight_type, ("sampling", "count"))
        check_choice("score_type", score_type, _DEFAULT_CUTS)
        if multilabel is not None:
            check_flag("multilabel", multilabel)
        classes, names = _read_names(names, optional_classes(labels))
        if threshold is not None:
            classes, threshold = _read_thresholds(threshold, classes, names)
        pos_label = read_label("pos_label", pos_label)
        if classes is not None and pos_label is not None and pos_label not in classes.tolist():
            raise ValueError(f"pos_label={pos_label!r} is not in labels {show_classes(classes)}.")
        return cls(
            classes,
            names,
            pos_label,
            None if ignore_label is None else read_ignored(ignore_label),
            score_type,
            threshold,
            None if multilabel is None else bool(multilabel),
            None if max_bins is None else check_integer("max_bins", max_bins, 2),
            weight_type,
        )

    @property
    def cut(self) -> Any:
        """The least score that is flagged. Raw scores have no default."""
        return _DEFAULT_CUTS[self.score_type] if self.threshold is None else self.threshold

    @property
    def ignored(self) -> tuple[Any, ...]:
        """The ignored labels. None stands for missing values."""
        label = self.ignore_label
        return () if label is None else label if isinstance(label, tuple) else (label,)

    def with_ignored(self, labels: Array) -> Array:
        """The labels, and behind them the ignored ones that a model may predict all the same."""
        listed = labels.tolist()
        more = [x for x in self.ignored if x is not None and x not in listed]
        more = [x for x in more if isinstance(x, str) == isinstance(listed[0], str)]
        return read_classes(listed + more, "labels with ignore_label") if more else labels

    def column_labels(self, columns: int) -> Array:
        return np.arange(columns) if self.labels is None else self.labels


def _read_thresholds(
    given: Threshold, classes: Array | None, names: dict[Any, str] | None
) -> tuple[Array | None, Any]:
    """Return the classes and the threshold. Thresholds that are named fix the classes."""

    def read_one(one: Any) -> Any:
        return read_threshold(getattr(one, "threshold", one), np.dtype(np.int64))

    is_point = isinstance(given, tuple) and hasattr(given, "threshold")
    if is_point or isinstance(given, str) or not np.iterable(given):
        return classes, read_one(given)
    pairs = list(given.items()) if hasattr(given, "items") else list(enumerate(given))
    labels = getattr(given, "labels", None)  # of the points that `best_threshold` found
    keys = [key for key, _ in pairs] if labels is None else labels.tolist()
    cuts = [read_one(cut) for _, cut in pairs]
    if are_default(keys) and not isinstance(given, Mapping):
        return classes, tuple(cuts)
    if classes is None and (order := number_order(keys)) is not None:
        return None, tuple(cuts[place] for place in order)
    classes = read_classes(keys, "threshold") if classes is None else classes
    order = find_named(keys, classes.tolist(), names, "threshold")
    if order is None:
        raise ValueError(f"threshold is for {show_classes(keys)}, not for {show_classes(classes)}.")
    return classes, tuple(cuts[place] for place in order)


def _read_names(names: Any, classes: Array | None) -> tuple[Array | None, dict[Any, str] | None]:
    """Return the classes and their names. A sequence of names fixes the classes that it names."""
    if names is None:
        return classes, None
    if isinstance(names, Mapping):
        if names and all(isinstance(k, str) and isinstance(v, int) for k, v in names.items()):
            raise ValueError("names must map each label to its name, but it maps names to numbers.")
        return classes, {read_label("A key of names", k): str(name) for k, name in names.items()}
    if isinstance(names, (str, set)) or not hasattr(names, "__len__") or not len(names):
        raise bad_option("names", names, "a mapping or a sequence of names")
    classes = np.arange(len(names)) if classes is None else classes
    if len(names) != len(classes):
        raise ValueError(f"names has {len(names)} names for {len(classes)} labels.")
    labels = [read_label("A label with a name", label) for label in classes.tolist()]
    return classes, dict(zip(labels, map(str, names), strict=True))


class Form(NamedTuple):
    """Which arguments a batch has. All the batches of a Report have one form."""

    multilabel: bool
    has_predictions: bool
    columns: int  # of the scores: 0 without any, 1 for one score per row

    @property
    def has_one_score(self) -> bool:
        return self.columns == 1 and not self.multilabel

    @property
    def is_cut(self) -> bool:
        """Whether a threshold decides what is predicted."""
        return not self.has_predictions and (self.columns == 1 or self.multilabel)

    def __str__(self) -> str:
        parts = ["y_pred"] if self.has_predictions else []
        if self.columns:
            parts.append(f"y_score with {self.columns} per row")
        return ("multilabel " if self.multilabel else "") + " and ".join(parts)
