"""Everything about a classifier in one table."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np

from fastmetrics._engine import device
from fastmetrics._engine.scanning import Reads
from fastmetrics._inputs.batches import Arguments, refuse_one_hot
from fastmetrics._inputs.columns import Column, read_labels, read_named
from fastmetrics._inputs.containers import is_packed
from fastmetrics._inputs.docstrings import documented
from fastmetrics._inputs.errors import check_choice
from fastmetrics._inputs.gaps import read_padded
from fastmetrics._inputs.options import Data, show_classes
from fastmetrics._inputs.positive import check_two_classes, join_classes, positive_or_default
from fastmetrics._metrics.lookup import find_metric, find_metrics, restore
from fastmetrics._metrics.metric import Metric
from fastmetrics._metrics.of_counts import CLASS_COUNTS, COUNTS
from fastmetrics._metrics.of_curves import SCORES, THRESHOLD_TABLES
from fastmetrics._metrics.preparing import prepare, reads_of
from fastmetrics._metrics.source import Source
from fastmetrics._predictions.averaging import Average, Classes
from fastmetrics._predictions.predictions import Predictions
from fastmetrics._predictions.task import Form, ScoreType, Task, Threshold, WeightType
from fastmetrics._render import html
from fastmetrics._render import report as layout
from fastmetrics._render.text import MAX_CLASSES
from fastmetrics._stats.bands import has_band
from fastmetrics._sums.base import Stored
from fastmetrics._sums.square import SquareCells
from fastmetrics._tables import report_values as values
from fastmetrics._tables.base import Table
from fastmetrics._tables.compiling import opaque_to_compiler
from fastmetrics._tables.curve import ThresholdCurve
from fastmetrics._tables.device_rows import Carrier
from fastmetrics._tables.matrix import ConfusionMatrix
from fastmetrics._tables.report_contents import Contents
from fastmetrics._tables.report_plots import CURVES, FIGURES, draw, plot_kinds
from fastmetrics._tables.report_steps import Steps, has_plain_rows
from fastmetrics._tables.state import State

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Kind = Literal["matrix", "roc", "precision_recall", "calibration"]


@documented
class Report(Table):
    """Many metrics of one classifier, each beside its chance level.

    By default it has the confusion matrix, the metrics of each class, ROC AUC, average precision
    and the losses. Build it from data, or start it empty and grow it with `update`, `+=` and `+`.
    `report[metric]` is the value of any metric that its sums can give.

    Parameters
    ----------
    {y_true}
    {y_pred}
    {y_score}
    metrics : str, Metric or list of them, optional
        The metrics to report in place of the usual ones. Only the sums that they need are kept.
    {score_type}
    {threshold}
    {labels}
    {names}
    {pos_label}
    {sample_weight}
    {weight_type}
    {ignore_label}
    {class_axis}
    multilabel : bool, optional
        Whether a 2-D truth holds an indicator for each label. By default it does, unless `y_score`
        adds a class axis to it.
    max_bins : int, optional
        Keep each curve in at most this many bins, so that the memory is fixed. By default the
        curves are exact.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> report = fm.Report([0, 0, 1, 1], y_score=[0.1, 0.6, 0.4, 0.9])
    >>> report["roc_auc"], report["accuracy"]
    (0.75, 0.5)
    """

    _OPTIONS = tuple(Task.__dataclass_fields__)
    _steps: Steps | None
    __iter__ = None  # or Python would try report[0], report[1] and so on

    def __init__(
        self,
        y_true: Data = None,
        y_pred: Data = None,
        y_score: Data = None,
        *,
        metrics: str | Metric | Iterable[str | Metric] | None = None,
        score_type: ScoreType = "probability",
        threshold: Threshold = None,
        labels: Data = None,
        names: Mapping[Any, str] | Sequence[str] | None = None,
        pos_label: object = None,
        sample_weight: Data = None,
        weight_type: WeightType = "sampling",
        ignore_label: object = None,
        class_axis: int | None = None,
        multilabel: bool | None = None,
        max_bins: int | None = None,
    ) -> None:
        task = Task.read(
            labels=labels,
            names=names,
            pos_label=pos_label,
            ignore_label=ignore_label,
            score_type=score_type,
            threshold=threshold,
            multilabel=multilabel,
            max_bins=max_bins,
            weight_type=weight_type,
        )
        self._choose(None if metrics is None else find_metrics(metrics))
        super().__init__(task)
        if not (y_true is None and y_pred is None and y_score is None and sample_weight is None):
            given = Arguments(y_true, y_pred, y_score, sample_weight, class_axis)
            self._add(Predictions(task, given), at_once=True)

    @opaque_to_compiler
    def update(
        self,
        y_true: Data,
        y_pred: Data = None,
        y_score: Data = None,
        *,
        sample_weight: Data = None,
        class_axis: int | None = None,
    ) -> None:
        """Add a batch, or raise and change nothing. Every batch must pass the same arguments.

        CUDA tensors wait on their device. Bad values in them raise from a later read or update, and
        then only the bad batches are left out.

        Parameters
        ----------
        {y_true}
        {y_pred}
        {y_score}
        {sample_weight}
        {class_axis}

        Examples
        --------
        >>> import fastmetrics as fm
        >>> report = fm.Report(metrics="accuracy", score_type="logit")
        >>> report.update([0, 1], y_score=[[2.0, -1.0], [0.5, 0.1]])
        >>> report.scalars()
        {'accuracy': 0.5}
        """
        is_on_device = device.is_on_device(y_score if y_pred is None else y_pred)
        has_usual_axis = class_axis is None or (type(class_axis) is int and abs(class_axis) == 1)
        is_step = y_pred is None and sample_weight is None and has_usual_axis
        if is_step and self._steps and not (is_on_device or y_score is None or is_packed(y_score)):
            labels = read_labels(y_true, "y_true")
            if self._task.ignore_label is None:
                output = read_named(y_score, "y_score")
            else:
                output = read_padded(y_score, "y_score", as_labels=False)
            with self._lock:
                if self._steps and self._steps.offer(labels, output, self):
                    return
            y_true, y_score = Column.of(labels), Column.of(output)
        given = Arguments(y_true, y_pred, y_score, sample_weight, class_axis, self._class_axis)
        if is_on_device:
            with self._lock:
                if self._queue.offer(given, self):
                    return
        self._add(Predictions(self._row_task(), given))

    def _row_task(self) -> Task:
        task, labels = self._task, self._state.labels
        has_cuts = labels is not None and isinstance(task.threshold, tuple)  # in the labels' order
        return replace(task, labels=labels) if has_cuts else task

    def _carrier(self) -> Carrier:
        reads = Reads.MATRIX if self._metrics is None else reads_of(self._metrics)
        return Carrier(self._row_task(), reads, lambda _layout: True)

    def _add_state(self, more: State) -> None:
        with self._lock:
            super()._add_state(more)
            form = self._state.form
            if self._steps is None and form and self._contents(form).can_wait:
                is_plain = has_plain_rows(self._task, self._state)
                self._steps = Steps(self._task, form.columns) if is_plain else None

    def _scratch(self) -> Self:
        scratch = super()._scratch()
        scratch._steps = None
        return scratch

    def _read(self) -> State:
        if self._steps is not None and self._steps.size:
            self._steps.flush(self)
        return super()._read()

    # Which metrics are shown, and which sums are kept.

    def _choose(self, metrics: list[Metric] | None) -> None:
        functions: dict[str, Any] = {}
        for metric in metrics or ():
            if metric.name in values.RESERVED:
                raise ValueError(
                    f"A report has its own {metric.name}; give the metric another name."
                )
            key, function = metric.source.key, metric.origin.function
            if key != COUNTS and functions.setdefault(key, function) != function:
                raise ValueError(f"{metric.name} was made under the name of another metric.")
        self._metrics = metrics
        self._contents_by_form: dict[Form, Contents] = {}

    def _contents(self, form: Form | None = None) -> Contents:
        """For rows of this form, by default the report's own."""
        form = form or self._read().form
        if form is None:
            raise ValueError("The report has no rows yet.")
        if form not in self._contents_by_form:
            self._contents_by_form[form] = Contents(self._metrics, self._task, form)
        return self._contents_by_form[form]

    def _fill(self, rows: Predictions, at_once: bool) -> dict[str, Any]:
        self._check_form(self._state.form, rows.form, "this batch")
        prepare(rows, self._metrics or [])
        if self._state.form is None:  # later, the rows may yet turn out to be multilabel
            refuse_one_hot(rows.one_hot_rows)
        return self._contents(rows.form).fill(rows, at_once)

    def _fill_squares(self, rows: Predictions) -> dict[str, Any]:
        return self._contents(rows.form).fill_squares(rows)

    def _check_form(self, own: Form | None, form: Form | None, other: str) -> None:
        if own and form and own != form:
            raise ValueError(f"The report holds {own}, but {other} has {form}.")

    def _join(self, state: State, more: State) -> State:
        self._check_form(state.form, more.form, "the other")
        form = state.form or more.form
        has_cuts = (
            isinstance(self._task.threshold, tuple)
            and more.labels is not None
            and state.labels is not None
        )
        if state.form and more.form and (has_cuts or not more.form.multilabel):
            pair = [None if x.labels is None else x.labels.tolist() for x in (state, more)]
            if pair[0] != pair[1]:
                a, b = ("0..k-1" if labels is None else show_classes(labels) for labels in pair)
                raise ValueError(f"The report's scores are of the classes {a}, but these of {b}.")
        if form and more.seen != state.seen and self._contents(form).sources.keys() != {SCORES}:
            check_two_classes(list(dict.fromkeys(state.seen + more.seen)), self._task.pos_label)
        return super()._join(state if state.form else state._replace(form=form), more)

    def _empty(self) -> State:
        self._steps = None
        return State({})

    def _load_sums(
        self, stored: dict[str, Stored], form: Form | None, task: Task
    ) -> dict[str, Any]:
        return self._contents(form).load(stored, task) if form else {}

    def _options(self) -> dict[str, Any]:
        return {**super()._options(), "metrics": self._metrics}

    def _settings(self) -> Stored:
        described = [metric._describe() for metric in self._metrics or ()] or None
        return {**self._options(), "metrics": described}

    @classmethod
    def _from_settings(cls, settings: Stored) -> Self:
        described = settings.pop("metrics")
        report = super()._from_settings(settings)
        if described is not None:
            report._choose(find_metrics(restore(description, None) for description in described))
        return report

    def _user_metrics(self) -> list[Metric]:
        return [metric for metric in self._metrics or () if metric.origin.function]

    def _meet(self, metrics: list[Metric]) -> None:
        offered, met = {metric.name: metric for metric in metrics}, []
        for own in self._metrics or ():
            other = own if own.origin.function else offered.get(own.name, own)
            if other._describe() != own._describe():
                raise ValueError(
                    f"The stored metric is {own._describe()}, not {other._describe()}."
                )
            met.append(other)
        self._choose(met or None)

    # Reading.

    def _classes(self) -> Classes:
        form, task, state = self._contents().form, self._task, self._state
        refuse_one_hot(state.one_hot_rows)
        if form.has_one_score:
            return Classes.of_one_score(state.seen, task)
        labels = task.labels if state.labels is None else state.labels
        labels = np.arange(form.columns) if labels is None and form.columns else labels
        if COUNTS in state.sums and (labels is None or not form.multilabel):
            axis = state.sums[COUNTS].classes
            return Classes.of(axis, task, form.multilabel, state.shown(axis, labels, task))
        assert labels is not None
        return Classes.of(labels, task, form.multilabel, labels)

    def _sums_for(self, source: Source[Any, Any], name: str) -> Any:
        form, sums = self._contents().form, self._state.sums
        if lack := source.refusal(self._task, form):
            raise ValueError(f"{name} needs {lack}.")
        if source.key == COUNTS and self._contents().cuts_when_read:
            return SquareCells.of_matrix(sums[SCORES].columns()[0].counts_at(self._task.cut))
        if source.key not in sums:
            raise ValueError(f"{name} needs sums that the report lacks; add to its metrics=.")
        return sums[source.key]

    def _squares_for(self, source: Source[Any, Any]) -> Any:
        if source.key == COUNTS and self._contents().cuts_when_read:
            table = self._state.sums[SCORES].columns()[0]
            squares = table.squares and table.squared_counts(table.bins_from(self._task.cut))
            return None if squares is None else SquareCells.of_matrix(squares)
        return super()._squares_for(source)

    def _find(self, metric: str | Metric, average: Average = "auto", beta: Any = None) -> Metric:
        """A name is first that of one of the report's own metrics."""
        with self._lock:
            shown = self._contents().metrics if self._read().form else ()
        if isinstance(metric, Metric):
            for other in shown:
                metric._refuse_namesake(other)
        own = (m for m in shown if metric in (m.name, m))
        return find_metric(next(own, metric), average, beta)

    def __getitem__(self, metric: str | Metric) -> Any:
        return self._measure(self._find(metric))

    @property
    def matrix(self) -> ConfusionMatrix:
        """A copy of the confusion matrix."""
        with self._lock:
            form, task = self._read().form, self._task
            options = {name: getattr(task, name) for name in ConfusionMatrix._OPTIONS}
            if form is None:
                return ConfusionMatrix(**options)
            cells, classes = self._sums_for(CLASS_COUNTS, "The matrix").copy(), self._classes()
            squares = self._squares_for(CLASS_COUNTS)
            if form.has_one_score:
                pair = cells.counts(), squares and squares.counts()
                return ConfusionMatrix._of_pair(*pair, classes, self)
            is_fixed = form.columns > 0 and not (form.multilabel and self._state.labels is not None)
            options.update(labels=classes.labels if is_fixed else task.labels)
            matrix = ConfusionMatrix(**{**options, "multilabel": form.multilabel})
            labels = self._state.labels if form.multilabel else None
            own = {COUNTS: squares.copy()} if squares else {}
            matrix._state = self._state._replace(
                sums={COUNTS: cells}, form=None, labels=labels, squares=own
            )
            return matrix

    def curve(self, label: object = None) -> ThresholdCurve:
        """Return a copy of one class's `ThresholdCurve`.

        Parameters
        ----------
        label : label, optional
            The class to take against all the others. By default it is the positive class.

        Examples
        --------
        >>> import fastmetrics as fm
        >>> report = fm.Report([0, 0, 1, 1], y_score=[0.1, 0.6, 0.4, 0.9])
        >>> report.curve().best_threshold().threshold
        0.4
        """
        with self._lock:
            sums, state = self._sums_for(THRESHOLD_TABLES, "A curve"), self._state
            column, pos_label, seen = self._find_curve(label)
            curve = ThresholdCurve(
                pos_label=pos_label,
                max_bins=self._task.max_bins,
                weight_type=self._task.weight_type,
            )
            curve._state = State(
                {SCORES: sums.column(column)},
                None,
                seen,
                state.has_fractions,
                has_cells=state.has_cells,
            )
            return curve

    def _find_curve(self, label: object) -> tuple[int, object, tuple[Any, ...]]:
        """Return the curve's column, its `pos_label` and its classes."""
        if self._contents().form.has_one_score:
            positive = positive_or_default(self._task.pos_label)
            if label not in (None, positive):
                raise ValueError(
                    f"Only the positive class {positive!r} has a curve, not {label!r}."
                )
            return 0, self._task.pos_label, self._state.seen
        classes = self._classes()
        labels = classes.labels.tolist()
        if label is None and (place := classes.averaging("auto").place) is not None:
            label = labels[place]
        if label not in labels:
            raise ValueError(f"label must be one of {show_classes(labels)}, not {label!r}.")
        if classes.multilabel:  # a column of indicators, in which 1 is positive
            return labels.index(label), None, ()
        return labels.index(label), label, tuple(join_classes([], labels, label))

    def _findings(
        self, level: float | None = None, with_matrix: bool = True
    ) -> layout.Findings | None:
        with self._lock:
            return values.find(self, level, with_matrix)

    def to_dict(self, *, level: float | None = None) -> dict[str, Any]:
        """Return every number, ready for JSON. An undefined value is None.

        Parameters
        ----------
        {level}

        Returns
        -------
        dict
            The metrics by their names. "average" says how the averaged ones were taken, "chance"
            has their chance levels, and "per_class" has lists in the order of "labels". With a
            `level`, "intervals" has [low, high] for each metric.

        Examples
        --------
        >>> import fastmetrics as fm
        >>> report = fm.Report([0, 0, 1, 1], y_score=[0.1, 0.6, 0.4, 0.9])
        >>> report.to_dict()["chance"]["roc_auc"]
        0.5
        """
        found = self._findings(level)
        return values.as_dict(found) if found else {"total": 0}

    def scalars(self, prefix: str = "") -> dict[str, float]:
        """Return a flat dict of floats for a logger.

        Parameters
        ----------
        prefix : str, default ""
            Goes before each metric's name.

        Returns
        -------
        dict
            Each metric's value, or NaN. A metric with `average=None` has an entry for each class. A
            report without rows gives no entries.

        Examples
        --------
        >>> import fastmetrics as fm
        >>> fm.Report([0, 1], [1, 1], metrics=["accuracy", "recall"]).scalars("val/")
        {'val/accuracy': 0.5, 'val/recall': 1.0}
        """
        found = self._findings(with_matrix=False)
        flat = values.flat_results(found) if found else {}
        return {prefix + name: numbers[0] for name, numbers in flat.items()}

    def to_pandas(self, *, level: float | None = None) -> Any:
        """Return a DataFrame with each metric's value and chance level.

        Parameters
        ----------
        {level}

        Examples
        --------
        >>> import fastmetrics as fm
        >>> report = fm.Report([0, 0, 1, 1], y_score=[0.1, 0.6, 0.4, 0.9])
        >>> report.to_pandas().loc["roc_auc"].tolist()
        [0.75, 0.5]
        """
        import pandas as pd

        found = self._findings(level, with_matrix=False)
        flat = values.flat_results(found) if found else {}
        columns = ["value", "chance", "low", "high"]
        frame = pd.DataFrame(flat.values(), pd.Index(list(flat), name="metric"), columns, float)
        return frame if level is not None else frame[columns[:2]]

    def to_text(self, *, level: float | None = None) -> str:
        """Return what `print` shows.

        Parameters
        ----------
        {level}

        Examples
        --------
        >>> import fastmetrics as fm
        >>> report = fm.Report([0, 0, 1, 1], y_score=[0.1, 0.6, 0.4, 0.9])
        >>> report.to_text().splitlines()[0]
        'Binary task, 4 rows, positive class "1", threshold 0.5'
        """
        return layout.format_report(self._findings(level))

    def __repr__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        return "".join(body for _, body in layout.html_sections(self._findings()))

    def to_html(
        self,
        path: str | os.PathLike[str] | None = None,
        *,
        title: str = "Classification report",
        level: float | None = None,
    ) -> str:
        """Return a self-contained page with the tables and the plots. It needs matplotlib.

        Parameters
        ----------
        {path}
        title : str, default "Classification report"
            The page's heading.
        {level}

        Examples
        --------
        >>> import fastmetrics as fm
        >>> report = fm.Report([0, 0, 1, 1], y_score=[0.1, 0.6, 0.4, 0.9])
        >>> page = report.to_html("report.html")
        """
        report = self.copy()
        sections, form = layout.html_sections(report._findings(level)), report._state.form
        for kind in plot_kinds(report._contents(), len(report._classes().labels)) if form else ():
            if kind == "matrix" and len(report._classes().labels) <= MAX_CLASSES:
                continue  # the page has it in full, as a shaded table
            figure = html.html_figure(
                partial(draw, report, kind, level=report._band_level(kind, level)), FIGURES[kind]
            )
            sections.append((FIGURES[kind], figure))
        return html.write_page(html.html_page(title, sections), path)

    def _band_level(self, kind: str, level: float | None) -> float | None:
        """A page has a band wherever one can be drawn."""
        is_binary = kind in CURVES and self._classes().averaging("auto").how == "binary"
        is_wanted = level is not None and is_binary and not self._state.has_cells
        return level if is_wanted and has_band(self.curve()._scores().bins) else None

    def plot(
        self, kind: Kind | None = None, *, level: float | None = None, ax: "Axes | None" = None
    ) -> "Axes":
        """Draw one of the report's plots, and return the Axes.

        Parameters
        ----------
        kind : {"matrix", "roc", "precision_recall", "calibration"}, optional
            By default it is the first of these that the report has. Of more than ten classes, the
            ten with the lowest AUC get a curve.
        level : float, optional
            A confidence level such as 0.95, which gives each ROC or precision-recall curve a
            pointwise band.
        {ax}

        Examples
        --------
        >>> import fastmetrics as fm
        >>> report = fm.Report([0, 0, 1, 1], y_score=[0.1, 0.6, 0.4, 0.9])
        >>> ax = report.plot("roc")
        """
        with self._lock:
            kinds = plot_kinds(self._contents(), len(self._classes().labels))
            if not kinds:
                raise ValueError(
                    "The report keeps no square matrix, curves or calibration to draw."
                )
            check_choice("kind", kind or kinds[0], kinds)
            return draw(self, kind or kinds[0], ax, level)
