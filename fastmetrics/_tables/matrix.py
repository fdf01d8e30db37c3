"""The confusion matrix as a table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from fastmetrics._engine import device
from fastmetrics._engine.checks import has_fractions
from fastmetrics._engine.counting import check_matrix_size
from fastmetrics._engine.truth import find_classes
from fastmetrics._formulas.counts import Counts, normalize_matrix
from fastmetrics._inputs.batches import Arguments, count_one_hot, refuse_one_hot
from fastmetrics._inputs.columns import Array, Column, label_values, read_labels, read_named
from fastmetrics._inputs.containers import is_packed
from fastmetrics._inputs.cross_table import read_cross_table
from fastmetrics._inputs.docstrings import documented
from fastmetrics._inputs.errors import check_choice
from fastmetrics._inputs.gaps import read_padded
from fastmetrics._inputs.options import Data, check_integer, optional_classes
from fastmetrics._inputs.positive import is_conventional, unknown_pos_label
from fastmetrics._inputs.rows import check_range
from fastmetrics._metrics.of_counts import CLASS_COUNTS, COUNTS, Cells
from fastmetrics._predictions.averaging import Classes
from fastmetrics._predictions.predictions import Predictions
from fastmetrics._predictions.task import Form, Task, WeightType
from fastmetrics._render import html, plots, text
from fastmetrics._sums.base import Stored
from fastmetrics._sums.multilabel import MultilabelCells
from fastmetrics._sums.square import SquareCells
from fastmetrics._tables.base import Table
from fastmetrics._tables.compiling import opaque_to_compiler
from fastmetrics._tables.count_methods import CountMethods
from fastmetrics._tables.device_counts import CountCarrier
from fastmetrics._tables.matrix_steps import add_step
from fastmetrics._tables.state import State

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Normalize = Literal["true", "pred", "all"]


@documented
class ConfusionMatrix(Table, CountMethods):
    """The number of rows of each true class that were predicted as each class.

    A row of the matrix is a true class, and a column a predicted one. Build it from data, or start
    it empty and grow it with `update`, `+=` and `+`. Every count metric is a method, and an
    undefined value is NaN.

    Parameters
    ----------
    {y_true}
    {y_pred}
    y_score : array-like, optional
        In place of `y_pred`, a score for each class. The highest is the prediction.
    {labels}
    {names}
    {pos_label}
    {sample_weight}
    {weight_type}
    {ignore_label}
    {class_axis}
    multilabel : bool, optional
        If True, the truth and the predictions have an indicator for each label, and `counts` has a
        2 by 2 matrix for each.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> matrix = fm.ConfusionMatrix([0, 0, 1, 1], [0, 1, 1, 1])
    >>> matrix.counts
    array([[1, 1],
           [0, 2]])
    >>> matrix.accuracy(), matrix.recall()
    (0.75, 1.0)
    """

    _OPTIONS = ("labels", "names", "pos_label", "ignore_label", "multilabel", "weight_type")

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
        weight_type: WeightType = "sampling",
        ignore_label: object = None,
        class_axis: int | None = None,
        multilabel: bool | None = None,
    ) -> None:
        task = Task.read(
            labels=labels,
            names=names,
            pos_label=pos_label,
            ignore_label=ignore_label,
            score_type="raw",
            multilabel=multilabel,
            weight_type=weight_type,
        )
        super().__init__(task)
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
        """Make a table from a matrix that you have counted already.

        Parameters
        ----------
        counts : array-like
            A square matrix with a row for each true class.
        labels : array-like, optional
            The classes. By default they are the index and the columns of a pandas frame, or else
            0 to k-1.
        {names}
        {pos_label}

        Returns
        -------
        ConfusionMatrix

        Examples
        --------
        >>> import fastmetrics as fm
        >>> fm.ConfusionMatrix.from_counts([[8, 2], [1, 9]]).recall()
        0.9
        """
        values, labels = read_cross_table(counts, optional_classes(labels))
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
        values = values.astype(np.int64 if is_whole else np.float64, "C")
        cells = SquareCells.of_matrix(values, classes)
        matrix._state = State({COUNTS: cells}, has_fractions=has_fractions(values.reshape(-1)))
        return matrix

    @classmethod
    def _of_pair(cls, counts: Array, squares: Array | None, classes: Classes, table: Table) -> Self:
        """Wrap [[tn, fp], [fn, tp]] of a table, and the same of its squared weights.

        A third column has the rows predicted as an ignored label.
        """
        own, state = table._task, table._state
        labels, order, ignored = classes.labels, classes.places, None
        if len(counts) > 2:
            order, ignored = np.append(order, 2), own.ignore_label
            labels = own.with_ignored(labels)[:3]
        matrix = cls.__new__(cls)  # the options are checked already
        task = Task(
            classes.labels,
            classes.names_by_label,
            classes.pos_label,
            ignored,
            "raw",
            multilabel=False,
            weight_type=own.weight_type,
        )
        Table.__init__(matrix, task)

        def as_sums(cells: Array) -> dict[str, Any]:
            return {COUNTS: SquareCells.of_matrix(cells.take(order, 0).take(order, 1), labels)}

        matrix._state = State(
            as_sums(counts),
            has_fractions=state.has_fractions,
            has_cells=state.has_cells,
            squares={} if squares is None else as_sums(squares),
        )
        return matrix

    @opaque_to_compiler
    def update(
        self,
        y_true: Data,
        y_pred: Data = None,
        *,
        y_score: Data = None,
        sample_weight: Data = None,
        class_axis: int | None = None,
    ) -> None:
        """Add a batch of any shape, or raise and change nothing.

        CUDA tensors are reduced on their device without waiting for it. Bad values in them raise
        from a later read or update, and then only the bad batches are left out.

        Parameters
        ----------
        {y_true}
        {y_pred}
        y_score : array-like, optional
            In place of `y_pred`, a score for each class. The highest is the prediction.
        sample_weight : array-like, optional
            Weights in the truth's shape, or one for each item of its first axis.
        {class_axis}

        Examples
        --------
        >>> import fastmetrics as fm
        >>> matrix = fm.ConfusionMatrix()
        >>> matrix.update([0, 1], y_score=[[2.0, -1.0], [0.5, 0.1]])
        >>> matrix.accuracy()
        0.5
        """
        if (y_pred is None) == (y_score is None):
            raise ValueError("Pass either y_pred or y_score.")
        if device.is_on_device(y_score if y_pred is None else y_pred):
            given = Arguments(y_true, y_pred, y_score, sample_weight, class_axis, self._class_axis)
            with self._lock:
                is_doubtful = y_pred is not None and self._may_be_multilabel(np.shape(y_true))
                if not is_doubtful and self._queue.offer(given, self):
                    return
        elif (
            self._takes_steps
            and class_axis in (None, 1, -1)
            and (y_score is None or not is_packed(y_score))
        ):
            # For a small batch of plain labels, a fraction of the time of the full path.
            truth = read_labels(y_true, "y_true")
            data, name = (y_pred, "y_pred") if y_score is None else (y_score, "y_score")
            if self._task.ignore_label is not None:
                output = read_padded(data, name, as_labels=y_score is None)
            else:
                output = read_labels(data, name) if y_score is None else read_named(data, name)
            with self._lock:
                if add_step(self._state, self._task, truth, output, y_pred is None, sample_weight):
                    return
            y_true, read = Column.of(truth), Column.of(output)
            y_pred, y_score = (read, None) if y_score is None else (None, read)
        given = Arguments(y_true, y_pred, y_score, sample_weight, class_axis, self._class_axis)
        rows = Predictions(self._row_task, given)
        if rows.size and rows.form.columns < 2 and self._may_be_multilabel(rows.shape):
            self._refuse_indicators(rows)
        self._add(rows)
        self._took_masks |= len(rows.shape) > 1 and rows.size > 0

    def _may_be_multilabel(self, shape: tuple[int, ...]) -> bool:
        """Whether neither an option nor an earlier batch says that this shape is a mask."""
        if self._task.multilabel is not None or len(shape) != 2 or shape[1] < 2 or self._took_masks:
            return False
        if self._task.labels is not None:
            return len(self._task.labels) == shape[1]
        return is_conventional(self._state.sums[COUNTS].classes[:3].tolist())

    def _refuse_indicators(self, rows: Predictions) -> None:
        columns = [rows.truth, rows.predicted or rows.truth]
        with rows:
            found = [label for column in columns for label in find_classes(column)[:3].tolist()]
        if not is_conventional(found):
            return
        if rows.kept is None:
            refuse_one_hot(count_one_hot(label_values(rows.truth).reshape(rows.shape)))
        if rows.predicted:
            raise ValueError(
                f"y_true is a matrix of indicators with shape {rows.shape}. Pass multilabel=True "
                "if its columns are labels, or multilabel=False if it is a mask or has tokens."
            )

    def _add_state(self, more: State) -> None:
        # The cells know their own classes, and the option alone decides what is multilabel.
        labels = more.labels if self._task.multilabel else None
        super()._add_state(more._replace(labels=labels, one_hot_rows=0))

    def _join(self, state: State, more: State) -> State:
        joined = super()._join(state, more)
        for cells in joined.sums.values():
            self._check_size(cells.classes)
        return joined

    def _check_size(self, classes: Array) -> None:
        if not self._task.multilabel:
            check_matrix_size(len(classes))

    def _fill(self, rows: Predictions, at_once: bool) -> dict[str, Any]:
        if rows.form.is_cut and rows.form.multilabel:
            raise ValueError("A multilabel matrix needs y_pred, such as y_score >= threshold.")
        if rows.form.is_cut:
            raise ValueError(
                "y_score needs a class axis. For one score per row, pass y_pred=score >= threshold "
                "or use a ThresholdCurve."
            )
        return {COUNTS: CLASS_COUNTS.fill(rows, at_once)}

    def _fill_squares(self, rows: Predictions) -> dict[str, Any]:
        return self._fill(rows.with_squared_weights(), True)

    def _empty(self) -> State:
        task = self._task
        self._row_task = task if task.multilabel is not None else replace(task, multilabel=False)
        self._took_masks = False
        self._takes_steps = None not in task.ignored and not task.multilabel
        classes = np.empty(0, np.int64) if task.labels is None else task.labels
        self._check_size(classes)
        cells = MultilabelCells.empty(len(classes)) if task.multilabel else SquareCells(classes)
        return State({COUNTS: cells})

    def _carrier(self) -> CountCarrier:
        return CountCarrier(self._row_task)

    def _load_sums(
        self, stored: dict[str, Stored], form: Form | None, task: Task
    ) -> dict[str, Any]:
        form = Form(bool(self._task.multilabel), True, 0)
        cells = CLASS_COUNTS.load(stored[COUNTS], task, form)
        self._check_size(cells.classes)
        return {COUNTS: cells}

    def _cells(self) -> Cells:
        with self._lock:
            cells: Cells = self._read().sums[COUNTS]
            return cells

    def _classes(self) -> Classes:
        with self._lock:
            axis, task, state = self._cells().classes, self._task, self._state
        if task.multilabel:
            labels = task.column_labels(len(axis)) if state.labels is None else state.labels
            return Classes.of(labels, task, True)
        return Classes.of(axis, task, False, state.shown(axis, task.labels, task))

    def _meaning(self) -> Stored:
        return {**super()._meaning(), "multilabel": bool(self._task.multilabel)}

    @property
    def counts(self) -> Array:
        """A copy of the matrix: int64, or float64 once it holds weights."""
        with self._lock:
            return self._classes().square(self._cells().counts())

    @property
    def labels(self) -> Array:
        """The class of each row and column."""
        return self._classes().labels.copy()

    @property
    def names(self) -> list[str]:
        """The name of each row and column."""
        return self._classes().names

    @property
    def total(self) -> float:
        """The number of rows, or their weight."""
        with self._lock:
            return self._cells().total()

    @property
    def row_totals(self) -> Array:
        """How many rows truly are of each class, with those predicted as an ignored label."""
        with self._lock:
            return np.asarray(self._cells().counts().sum(axis=-1)[self._classes().places])

    @property
    def column_totals(self) -> Array:
        """How many rows are predicted as each class."""
        return np.asarray(self.counts.sum(axis=-2))

    def _cell(self, index: int) -> Any:
        """The positive class's count, or each class's if none stands out."""
        with self._lock:
            cells, classes = self._cells(), self._classes()
            counts, dtype = cells.class_counts(), cells.dtype()
        if classes.multilabel or (classes.pos_label is None and len(classes.labels) > 2):
            return counts[index].astype(dtype)[classes.places]
        return counts.of_class(classes.positive_place())[index].astype(dtype).item()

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

    def normalized(self, over: Normalize = "true") -> Array:
        """Return the matrix as shares. A share of no rows is NaN.

        Parameters
        ----------
        over : {"true", "pred", "all"}, default "true"
            Divide by the total of each true class, of each predicted class, or of all the rows.

        Returns
        -------
        ndarray

        Examples
        --------
        >>> import fastmetrics as fm
        >>> matrix = fm.ConfusionMatrix([0, 0, 1, 1], [0, 1, 1, 1])
        >>> matrix.normalized().tolist()
        [[0.5, 0.5], [0.0, 1.0]]
        """
        check_choice("over", over, ("true", "pred", "all"))
        with self._lock:
            return self._classes().square(normalize_matrix(self._cells().counts(), over))

    def _square(self, normalize: Normalize | None = None) -> tuple[Array, list[str]]:
        if self._task.multilabel:
            raise ValueError("A multilabel table has a matrix per label; see its counts.")
        with self._lock:
            return self.counts if normalize is None else self.normalized(normalize), self.names

    def most_confused(self, n: int = 5) -> list[tuple[Any, Any, float]]:
        """List the commonest mistakes.

        Parameters
        ----------
        n : int, default 5
            How many to list at most.

        Returns
        -------
        list of tuple
            The true label, the predicted label and the count of each, the largest first.

        Examples
        --------
        >>> import fastmetrics as fm
        >>> matrix = fm.ConfusionMatrix([0, 0, 1, 1], [0, 1, 1, 1])
        >>> matrix.most_confused()
        [(0, 1, 1)]
        """
        with self._lock:
            counts, labels = self._square()[0], self.labels.tolist()
        cells = text.worst_confusions(counts, check_integer("n", n, 0))
        return [(labels[row], labels[column], counts[row, column].item()) for row, column in cells]

    def to_pandas(self, *, normalize: Normalize | None = None) -> Any:
        """Return the matrix as a DataFrame, indexed by the classes' names or else their labels.

        Parameters
        ----------
        {normalize}

        Examples
        --------
        >>> import fastmetrics as fm
        >>> matrix = fm.ConfusionMatrix([0, 0, 1, 1], [0, 1, 1, 1])
        >>> matrix.to_pandas().loc[0].tolist()
        [1, 1]
        """
        import pandas as pd

        with self._lock:
            keys = self.names if self._task.names else self.labels
            if self._task.multilabel and normalize is None:
                return pd.DataFrame(self.counts.reshape(-1, 4), keys, Counts._fields)
            counts = self._square(normalize)[0]
        return pd.DataFrame(counts, pd.Index(keys, name="true"), pd.Index(keys, name="predicted"))

    def plot(
        self, *, normalize: Normalize | None = None, ax: "Axes | None" = None, **options: Any
    ) -> "Axes":
        """Draw the matrix as a heat map, and return the Axes.

        Parameters
        ----------
        {normalize}
        {ax}
        **options
            Any of `cmap`, `colorbar`, `include_values` and `values_format`.

        Examples
        --------
        >>> import fastmetrics as fm
        >>> matrix = fm.ConfusionMatrix([0, 0, 1, 1], [0, 1, 1, 1])
        >>> ax = matrix.plot(normalize="true")
        """
        return plots.draw_matrix(*self._square(normalize), ax=ax, **options).ax

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("A ConfusionMatrix gives its counts only as a copy.")
        return np.asarray(self.counts, dtype)

    def _per_label_table(self) -> tuple[list[str], list[list[str]]]:
        with self._lock:
            cells, names = text.format_counts(self.counts.reshape(-1, 4)), self.names
        return ["Label", *Counts._fields], [[n, *row] for n, row in zip(names, cells, strict=True)]

    def _note(self) -> str:
        """What the printed matrix lacks."""
        with self._lock:
            classes, counts = self._classes(), self._cells().counts()
        missed = 0 if classes.order is None else np.delete(counts, classes.places, 1).sum()
        return text.note_misses(missed)

    def __repr__(self) -> str:
        if self._task.multilabel:
            return text.format_table(*self._per_label_table())
        return f"{text.format_matrix(*self._square())}\n{self._note()}".rstrip("\n")

    def _repr_html_(self) -> str:
        if self._task.multilabel:
            return html.html_table(*self._per_label_table())
        note = self._note()
        return html.html_matrix(*self._square()) + (note and html.html_note(note))
