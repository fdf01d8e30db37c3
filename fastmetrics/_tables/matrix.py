"""The confusion matrix as a table."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from fastmetrics._engine import device
from fastmetrics._formulas.counts import Counts, normalize_matrix
from fastmetrics._formulas.registry import AVERAGES, Metric, average_counts
from fastmetrics._inputs.batches import (
    Batch,
    read_batch,
    read_multilabel_batch,
    refuse_one_hot,
    without_ignored,
)
from fastmetrics._inputs.columns import Array, read_labels, read_numbers
from fastmetrics._inputs.errors import check_choice
from fastmetrics._inputs.frames import match_columns, read_cross_table
from fastmetrics._inputs.options import (
    Data,
    check_flag,
    check_integer,
    optional_classes,
    read_class_options,
)
from fastmetrics._inputs.positive import unknown_pos_label
from fastmetrics._inputs.rows import check_range
from fastmetrics._render import html, plots, text
from fastmetrics._tables.base import Table, require
from fastmetrics._tables.cells import MultilabelCells, SquareCells, predict_before_dropping
from fastmetrics._tables.count_methods import CountMethods
from fastmetrics._tables.device_queue import WaitingBatches

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Normalize = Literal["true", "pred", "all"]


class ConfusionMatrix(CountMethods, Table):
    """Counts of true class (row) against predicted class (column).

    Build it from data, or empty and grow it with `update`, `+=` and `+`. Classes are sorted unless
    `labels` fixes and orders them; a value outside `labels` raises. `names` is a mapping from label
    to name, or a sequence matched to `labels`, else to 0..k-1. `pos_label` is the positive class,
    needed unless the classes are bool, 0/1 or -1/+1. Rows whose truth is `ignore_label` are
    dropped. With `multilabel=True`, inputs are indicators and `counts` is 2 by 2 per label.
    """

    def __init__(
        self,
        y_true: Data = None,
        y_pred: Data = None,
        *,
        y_score: Data = None,
        labels: Data = None,
        names: Mapping[Any, str] | Sequence[str] | None = None,
        pos_label: object = None,
        sample_weight: Data = None,
        ignore_label: object = None,
        class_axis: int = 1,
        multilabel: bool | None = None,
    ) -> None:
        if multilabel is not None:
            check_flag("multilabel", multilabel)
        elif y_true is not None:
            refuse_one_hot(y_true)
        options = read_class_options(labels, names, pos_label, ignore_label)
        super().__init__(**options, multilabel=bool(multilabel))
        self._takes_steps = ignore_label is None and not multilabel
        if not (y_true is None and y_pred is None and y_score is None and sample_weight is None):
            self.update(
                y_true, y_pred, y_score=y_score, sample_weight=sample_weight, class_axis=class_axis
            )

    @classmethod
    def from_counts(
        cls,
        counts: Data,
        *,
        labels: Data = None,
        names: Mapping[Any, str] | Sequence[str] | None = None,
        pos_label: object = None,
    ) -> Self:
        """Wrap a square matrix whose rows are truth. Its classes are `labels`.

        By default they are the index and columns of a pandas frame, or else 0..k-1.
        """
        labels = optional_classes(labels)
        values, own_labels = read_cross_table(counts, labels)
        labels = own_labels if labels is None else labels
        if values.ndim != 2 or values.shape[0] != values.shape[1] or not values.size:
            raise ValueError(f"counts must be a square matrix, but its shape is {values.shape}.")
        check_range(values, "counts", (0, 1e300), "a negative or too large value")
        is_whole = values.dtype.kind != "f" and values.sum(dtype=np.float64) < 2.0**63
        matrix = cls(labels=labels, names=names, pos_label=pos_label)
        classes = matrix.labels if len(matrix.labels) else np.arange(len(values))
        if len(classes) != len(values):
            name = "names" if labels is None else "labels"
            raise ValueError(f"{name} has {len(classes)} classes, but counts has {len(values)}.")
        if pos_label is not None and pos_label not in classes.tolist():
            raise unknown_pos_label(pos_label, classes.tolist())
        matrix._cells.replace(classes, values.astype(np.int64 if is_whole else np.float64, "C"))
        return matrix

    def update(
        self,
        y_true: Data,
        y_pred: Data = None,
        *,
        y_score: Data = None,
        sample_weight: Data = None,
        class_axis: int = 1,
    ) -> None:
        """Add a batch of any shape, or raise and change nothing.

        Instead of `y_pred`, `y_score` may give a score per class along `class_axis`; the best wins.
        `sample_weight` has the truth's shape, or one weight per item of its first axis.

        CUDA tensors are reduced on their device without waiting for it. Bad values in them raise
        from a later read or update, and then only the bad batches are left out.
        """
        if (y_pred is None) == (y_score is None):
            raise ValueError("Pass either y_pred or y_score.")
        if device.is_on_device(y_score if y_pred is None else y_pred):
            with self._lock:
                if self._waiting.offer((y_true, y_pred, y_score, sample_weight), class_axis):
                    return
        if hasattr(y_score, "columns"):  # a tensor is spared the call
            y_score = match_columns(y_score, self._settings["labels"], "y_score")
        if self._takes_steps and y_pred is None and sample_weight is None and class_axis in (1, -1):
            truth, classes = read_labels(y_true, "y_true")
            y_true = y_true if classes is not None else truth
            y_score = read_numbers(y_score, "y_score")
            with self._lock:  # for a small batch, half the time of the full path
                if classes is None and self._host_cells.add_step(truth, y_score):
                    return
        read = read_multilabel_batch if self._settings["multilabel"] else read_batch
        batch = read(y_true, y_pred, y_score, sample_weight, class_axis)
        ignore_label = self._settings["ignore_label"]
        if ignore_label is not None and batch.scores is not None and read is read_batch:
            batch = predict_before_dropping(batch)
        without_ignored(batch, ignore_label, self._add_batch)

    def _add_batch(self, batch: Batch) -> None:
        with self._lock:
            self._host_cells.add_batch(batch, self._settings["ignore_label"])
            self._note_weights(batch.weights)

    def _clear(self) -> None:
        kind = MultilabelCells if self._settings["multilabel"] else SquareCells
        self._host_cells: Any = kind(self._settings["labels"])
        self._waiting = WaitingBatches(self._host_cells, self._settings)

    @property
    def _cells(self) -> Any:
        """The cells, once the batches that waited on a device are in them."""
        with self._lock:
            if self._waiting.batches:
                self._waiting.flush()
            return self._host_cells

    def _absorb(self, other: Self) -> None:
        self._cells.absorb(other._cells)

    def _dump(self) -> dict[str, Any]:
        return dict(self._cells.dump())

    def _load(self, state: dict[str, Any]) -> None:
        self._cells.load(state)

    @classmethod
    def _restore(cls, settings: dict[str, Any], state: dict[str, Any]) -> Self:
        # A few stored labels must not get to allocate their square unless it is stored too.
        if settings["labels"] is not None and not settings["multilabel"]:
            require(state["counts"].size == len(settings["labels"]) ** 2)
        return super()._restore(settings, state)

    @property
    def counts(self) -> Array:
        """A copy of the matrix: int64, or float64 once it holds weights."""
        with self._lock:
            return np.array(self._cells.counts)

    @property
    def labels(self) -> Array:
        """The class of each row and column."""
        with self._lock:
            return np.array(self._cells.classes)

    @property
    def names(self) -> list[str]:
        """The name of each row and column."""
        names = self._settings["names"] or {}  # JSON turns integer keys into strings
        return [
            names.get(label, names.get(str(label), str(label))) for label in self.labels.tolist()
        ]

    @property
    def total(self) -> float:
        """The number of rows, or their weight."""
        with self._lock:
            total: float = self._as_counts(self._cells.total())
        return total

    @property
    def row_totals(self) -> Array:
        """How many rows truly are of each class."""
        return np.asarray(self.counts.sum(axis=-1))

    @property
    def column_totals(self) -> Array:
        """How many rows are predicted as each class."""
        return np.asarray(self.counts.sum(axis=-2))

    def _as_counts(self, values: Any) -> Any:
        values = values.astype(self._cells.counts.dtype)
        return values if values.ndim else values.item()

    def _cell(self, index: int) -> Any:
        with self._lock:
            return self._as_counts(self._cells.outcomes(self._settings["pos_label"])[index])

    @property
    def tn(self) -> Any:
        """True negatives. Beyond two classes and without `pos_label`, an array, one per class."""
        return self._cell(0)

    @property
    def fp(self) -> Any:
        """False positives; see `tn`."""
        return self._cell(1)

    @property
    def fn(self) -> Any:
        """False negatives; see `tn`."""
        return self._cell(2)

    @property
    def tp(self) -> Any:
        """True positives; see `tn`."""
        return self._cell(3)

    def _counts_for(self, metric: Metric, average: str | None) -> Counts:
        """The counts that `average_counts` needs: for "binary", the positive class comes last."""
        check_choice("average", average, AVERAGES)
        counts: Counts = self._cells.counts_for(metric, average, self._settings["pos_label"])
        return counts

    def _measure(self, metric: Metric, average: str | None) -> Any:
        with self._lock:
            counts = self._counts_for(metric, average)
        values = average_counts(metric, counts, average, keep_absent=self._settings["multilabel"])
        return values if values.ndim else float(values)

    def normalized(self, over: Normalize = "true") -> Array:
        """Divide by the total of each "true" class, each "pred" class or "all"; 0 / 0 is NaN."""
        check_choice("over", over, ("true", "pred", "all"))
        return normalize_matrix(self.counts, over)

    def _square(self, normalize: Normalize | None = None) -> tuple[Array, list[str]]:
        if self._settings["multilabel"]:
            raise ValueError("A multilabel table has a matrix per label; see its counts.")
        with self._lock:
            return self.counts if normalize is None else self.normalized(normalize), self.names

    def most_confused(self, n: int = 5) -> list[tuple[Any, Any, float]]:
        """The `n` largest mistakes as (true label, predicted label, count)."""
        with self._lock:
            counts, labels = self._square()[0], self.labels.tolist()
        cells = text.worst_confusions(counts, check_integer("n", n, 0))
        return [(labels[row], labels[column], counts[row, column].item()) for row, column in cells]

    def to_pandas(self, *, normalize: Normalize | None = None) -> Any:
        """A DataFrame indexed by the names if there are any, else by the labels."""
        import pandas as pd

        with self._lock:
            keys = self.names if self._settings["names"] else self.labels
            if self._settings["multilabel"] and normalize is None:
                return pd.DataFrame(self.counts.reshape(-1, 4), keys, Counts._fields)
            counts = self._square(normalize)[0]
        return pd.DataFrame(counts, pd.Index(keys, name="true"), pd.Index(keys, name="predicted"))

    def plot(
        self, *, normalize: Normalize | None = None, ax: "Axes | None" = None, **options: Any
    ) -> "Axes":
        """Draw the matrix. `options`: `cmap`, `colorbar`, `include_values`, `values_format`."""
        return plots.draw_matrix(*self._square(normalize), ax=ax, **options).ax

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("A ConfusionMatrix gives its counts only as a copy.")
        return np.asarray(self.counts, dtype)

    def _per_label_table(self) -> tuple[list[str], list[list[str]]]:
        with self._lock:
            cells, names = text.format_counts(self.counts.reshape(-1, 4)), self.names
        return ["Label", *Counts._fields], [[n, *row] for n, row in zip(names, cells, strict=True)]

    def __repr__(self) -> str:
        if self._settings["multilabel"]:
            return text.format_table(*self._per_label_table())
        return text.format_matrix(*self._square())

    def _repr_html_(self) -> str:
        if self._settings["multilabel"]:
            return html.html_table(*self._per_label_table())
        return html.html_matrix(*self._square())
