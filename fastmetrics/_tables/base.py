"""What the three tables share: taking rows, measuring, merging, copying and storing."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, ClassVar, Self, TypeVar

import numpy as np

from fastmetrics._inputs.errors import warn
from fastmetrics._inputs.frames import refuse_reordering
from fastmetrics._inputs.options import optional_classes, read_label, show_classes
from fastmetrics._inputs.positive import join_classes
from fastmetrics._metrics.lookup import find_metric
from fastmetrics._metrics.metric import Metric
from fastmetrics._metrics.source import Source
from fastmetrics._predictions.averaging import Average, Averaging, Classes
from fastmetrics._predictions.predictions import Predictions
from fastmetrics._predictions.task import Form, Task
from fastmetrics._sums.base import Stored, require
from fastmetrics._tables import byte_format
from fastmetrics._tables.device_queue import DeviceQueue
from fastmetrics._tables.device_rows import Carrier
from fastmetrics._tables.state import State

_WIDE_BOUNDS = 0.01


class Table(ABC):
    """A summary of rows that grows by `update` and by adding other tables of its kind."""

    _OPTIONS: ClassVar[tuple[str, ...]]  # the fields of Task that the constructor takes
    _state: State
    _kinds: ClassVar[dict[str, type["Table"]]] = {}
    __array_ufunc__ = None  # so that NumPy leaves `0 + table` to __radd__

    def __init_subclass__(cls) -> None:
        Table._kinds.setdefault(cls.__name__, cls)

    def __init__(self, task: Task) -> None:
        self._task, self._lock = task, threading.RLock()
        self._class_axis: int | None = None  # of the last batch whose scores had three axes or more
        self.reset()

    @abstractmethod
    def _empty(self) -> State: ...

    @abstractmethod
    def _fill(self, rows: Predictions, at_once: bool) -> dict[str, Any]:
        """The sums of a batch."""

    def _fill_squares(self, rows: Predictions) -> dict[str, Any]:
        """The sums of a batch with its weights squared, apart from those that keep their own."""
        return {}

    @abstractmethod
    def _load_sums(
        self, stored: dict[str, Stored], form: Form | None, task: Task
    ) -> dict[str, Any]: ...

    @abstractmethod
    def _classes(self) -> Classes: ...

    def _options(self) -> dict[str, Any]:
        return {name: getattr(self._task, name) for name in self._OPTIONS}

    def _read(self) -> State:
        """The state with every row in it. The caller holds the lock while it uses the sums."""
        if self._queue.batches:
            self._queue.flush(self)
        return self._state

    @abstractmethod
    def _carrier(self) -> Carrier:
        """How a batch waits on a GPU."""

    def _scratch(self) -> Self:
        """A table with this one's state, whose own can be taken back in one step."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), _queue=DeviceQueue())
        return twin

    # Taking rows.

    def _add(self, rows: Predictions, at_once: bool = False) -> None:
        if rows.size:
            with rows:
                sums, seen = self._fill(rows, at_once), tuple(rows.seen)
                squares = self._fill_squares(rows) if rows.is_sampled else {}
            known = rows.named_labels, rows.one_hot_rows, rows.lists_ignored, rows.header
            fractions = rows.has_fractional_counts
            self._add_state(
                State(sums, rows.form, seen, fractions, *known, rows.has_cells, squares)
            )
            if len(rows.shape) > 1 and rows.class_axis:
                self._class_axis = rows.class_axis

    def _add_state(self, more: State) -> None:
        with self._lock:
            self._state = self._join(self._state, more)

    def _join(self, state: State, more: State) -> State:
        refuse_reordering(state.header, more.header)
        seen, more = state.seen, more.reordered(state.labels)
        if more.seen != seen:
            seen = tuple(join_classes([*seen], [*more.seen], self._task.pos_label))
        squares = state.squares
        if more.sums and (squares or more.squares):
            squares = {
                key: state.variances(key).plus(more.variances(key)) if state.sums else part.kept()
                for key, part in {**squares, **more.squares}.items()
            }
        sums = {
            key: state.sums[key].plus(part) if key in state.sums else part.kept()
            for key, part in more.sums.items()
        }
        one_hot = state.one_hot_rows, more.one_hot_rows
        return State(
            sums or state.sums,
            state.form,
            seen,
            state.has_fractions or more.has_fractions,
            more.labels if state.labels is None else state.labels,
            None if one_hot[0] is None or one_hot[1] is None else one_hot[0] + one_hot[1],
            state.lists_ignored or more.lists_ignored,
            state.header or more.header,
            state.has_cells or more.has_cells,
            squares,
        )

    def reset(self) -> None:
        """Forget every row, and keep the options.

        Examples
        --------
        >>> import fastmetrics as fm
        >>> matrix = fm.ConfusionMatrix([0, 0, 1, 1], [0, 1, 1, 1])
        >>> matrix.reset()
        >>> matrix.total
        0
        """
        with self._lock:
            self._state, self._queue = self._empty(), DeviceQueue()

    # Measuring.

    def _sums_for(self, source: Source[Any, Any], name: str) -> Any:
        if (sums := self._read().sums.get(source.key)) is None:
            raise ValueError(f"{name} needs {source.tables}, not a {type(self).__name__}.")
        return sums

    def _squares_for(self, source: Source[Any, Any]) -> Any:
        return self._read().squares.get(source.key)

    def _find(self, metric: str | Metric, average: Average = "auto", beta: Any = None) -> Metric:
        return find_metric(metric, average, beta)

    def _view_for(self, metric: Metric) -> tuple[Any, Any, Averaging]:
        """Return (sums, view, averaging). The caller holds the lock."""
        sums, classes = self._sums_for(metric.source, metric.name), self._classes()
        metric._check_task(classes.multilabel)
        return sums, metric.source.view(sums, self._task), metric._averaging(classes)

    def _measure(self, metric: Metric) -> Any:
        with self._lock:
            _, view, over = self._view_for(metric)
        self._warn_if_rough(metric, view, over)
        values = metric._evaluate(view, over)
        return values if values.ndim else float(values)

    def _warn_if_rough(self, metric: Metric, view: Any, over: Averaging) -> tuple[float, float]:
        """Return how far below and above its value the exact one may lie."""
        slack = metric.source.slack(metric, view, over)
        if (width := sum(slack)) > _WIDE_BOUNDS:
            warn(
                f"With max_bins={self._task.max_bins}, {metric.name} is only known to a range of "
                f"{width:.2g}. Raise max_bins, or leave it out for the exact value.",
                UserWarning,
            )
        return slack

    # Copying and merging.

    def empty_copy(self) -> Self:
        """Return a table with the same options and no rows.

        Examples
        --------
        >>> import fastmetrics as fm
        >>> fm.ConfusionMatrix(["a"], ["b"], labels=["b", "a"]).empty_copy().names
        ['b', 'a']
        """
        return type(self)(**self._options())

    def _copy_state(self) -> State:
        with self._lock:
            return self._read().changed(lambda sums: sums.copy())

    def copy(self) -> Self:
        """Return a table with the same options and rows, which changes independently.

        Examples
        --------
        >>> import fastmetrics as fm
        >>> matrix = fm.ConfusionMatrix([0, 0, 1, 1], [0, 1, 1, 1])
        >>> matrix.copy().reset()
        >>> matrix.total
        4
        """
        twin = self.empty_copy()
        twin._state, twin._class_axis = self._copy_state(), self._class_axis
        return twin

    __copy__ = copy

    def __iadd__(self, other: Self) -> Self:
        if not isinstance(other, Table):
            return NotImplemented
        self._check_match(other)
        more = other._copy_state()  # one lock at a time, so `a += b` and `b += a` cannot deadlock
        with self._lock:
            self._read()
            self._add_state(more)
            self._meet(other._user_metrics())
        return self

    def __add__(self, other: Self) -> Self:
        return self.copy().__iadd__(other)

    def __radd__(self, other: int) -> Self:
        return self.copy() if isinstance(other, int) and other == 0 else NotImplemented  # for sum()

    def _check_match(self, other: "Table") -> None:
        if type(other) is not type(self):
            raise TypeError(f"A {type(other).__name__} cannot be added to a {type(self).__name__}.")
        ours, theirs = self._meaning(), other._meaning()
        for name in ours:
            pair = [
                x.tolist() if isinstance(x, np.ndarray) else x for x in (ours[name], theirs[name])
            ]
            if pair[0] != pair[1]:
                a, b = (show_classes(x) if isinstance(x, list) else repr(x) for x in pair)
                raise ValueError(
                    f"The tables cannot be merged: {name} is {a} in one and {b} in the other."
                )

    # Storing.

    def _settings(self) -> Stored:
        """The options as plain values."""
        return self._options()

    def _meaning(self) -> Stored:
        """What two tables must share to be merged. Each row keeps the type of its weight."""
        return {**self._settings(), "weight_type": None}

    @classmethod
    def _from_settings(cls, settings: Stored) -> Self:
        settings.setdefault("weight_type", "count")
        require(settings.keys() == set(cls._OPTIONS))  # options only, never rows
        return cls(**settings)

    def _user_metrics(self) -> list[Metric]:
        """Those whose functions the table has, and its bytes lack."""
        return []

    def _meet(self, metrics: list[Metric]) -> None:  # noqa: B027
        """Take the functions that the table lacks from these."""

    def to_bytes(self) -> bytes:
        """Return the table in a versioned format, which `from_bytes` reads without running code.

        Examples
        --------
        >>> import fastmetrics as fm
        >>> matrix = fm.ConfusionMatrix([0, 0, 1, 1], [0, 1, 1, 1])
        >>> fm.from_bytes(matrix.to_bytes()).accuracy()
        0.75
        """
        settings = self._settings()
        if settings.get("names") is not None:  # JSON keys can only be strings
            settings["names"] = list(settings["names"].items())
        with self._lock:
            state = self._read()
            stored = {
                "kind": type(self).__name__,
                "settings": settings,
                "form": state.form and state.form._asdict(),
                "classes": state.seen,
                "fractional_weights": state.has_fractions,
                "labels": state.labels,
                "one_hot_rows": state.one_hot_rows,
                "lists_ignored": state.lists_ignored,
                "header": state.header,
                "has_cells": state.has_cells,
                "sums": {key: state.sums[key].dump() for key in sorted(state.sums)},
                "squares": {key: state.squares[key].dump() for key in sorted(state.squares)},
            }
        return byte_format.pack(stored)

    def _load(self, stored: Stored) -> None:
        form = None if stored["form"] is None else Form(**stored["form"])
        require(form is None or [type(field) for field in form] == [bool, bool, int])
        fractions, lists_ignored = stored["fractional_weights"], stored["lists_ignored"]
        require(type(fractions) is type(lists_ignored) is bool)
        require(stored["one_hot_rows"] is None or type(stored["one_hot_rows"]) is int)
        seen = tuple(read_label("A class", label) for label in stored["classes"])
        header = stored["header"] and tuple(map(str, stored["header"]))
        labels = optional_classes(stored["labels"])
        task = self._task if labels is None else replace(self._task, labels=labels)
        if form and form.has_one_score and task.labels is not None:  # three classes stand for more
            require(set(seen) <= {*task.labels.tolist()} and len(seen) == min(len(task.labels), 3))
        sums = self._load_sums(stored["sums"], form, task)
        require(sums.keys() == stored["sums"].keys())
        # Joining checks the classes as it does those of any batch.
        _, form, seen, *_ = self._join(State({}), State({}, form, seen))
        known = labels, stored["one_hot_rows"], lists_ignored, header
        squares = {}
        if stored.get("squares"):
            twins = self._load_sums(stored["sums"] | stored["squares"], form, task)
            squares = {key: twins[key] for key in stored["squares"]}
            require(all(sums[key].is_filled_like(twin) for key, twin in squares.items()))
        has_cells = bool(stored.get("has_cells"))
        self._state = State(sums, form, seen, fractions, *known, has_cells, squares)

    def __reduce__(self) -> tuple[Any, ...]:
        return from_bytes, (self.to_bytes(), self._user_metrics())


AnyTable = TypeVar("AnyTable", bound=Table)


def check_table(table: object) -> None:
    if not isinstance(table, Table):
        raise TypeError(f"table must be a fastmetrics table, not {type(table).__name__}.")


def from_bytes(data: bytes | bytearray | memoryview, metrics: Iterable[Any] = ()) -> Any:
    """Load a table that `to_bytes` stored. It runs no code, unlike pickle.

    Parameters
    ----------
    data : bytes
        What `to_bytes` returned, in this release or an earlier one.
    metrics : list of Metric, optional
        Your own metrics, if a `Report` has any, as bytes hold no functions. They are matched by
        name. Adding the loaded table to one that has them works too.

    Returns
    -------
    ConfusionMatrix, ThresholdCurve or Report

    Raises
    ------
    ValueError
        If the bytes are damaged, or come from a newer release.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> matrix = fm.ConfusionMatrix([0, 0, 1, 1], [0, 1, 1, 1])
    >>> fm.from_bytes(matrix.to_bytes()).accuracy()
    0.75
    """
    if not isinstance(data, (bytes, bytearray, memoryview)):
        raise TypeError(f"data must be bytes, not {type(data).__name__}.")
    with byte_format.unpacked(bytes(data)) as stored:
        settings = stored["settings"]
        if settings.get("names") is not None:
            settings["names"] = dict(settings["names"])
        table = Table._kinds[stored["kind"]]._from_settings(settings)
        table._load(stored)
    given = [metrics] if isinstance(metrics, Metric) else metrics
    table._meet([metric for metric in given if isinstance(metric, Metric)])
    return table
