"""How a kind of sums reaches a formula by every route."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import TYPE_CHECKING, Generic, NamedTuple, TypeVar

from fastmetrics._engine.scanning import Reads
from fastmetrics._inputs.columns import Array
from fastmetrics._metrics.sample import Sample
from fastmetrics._predictions.averaging import Average, Averaging
from fastmetrics._predictions.predictions import Predictions
from fastmetrics._predictions.task import Form, Task
from fastmetrics._stats.grouping import Grouping
from fastmetrics._stats.sampling import Sampling
from fastmetrics._sums.base import Stored, Sums

if TYPE_CHECKING:
    from fastmetrics._metrics.metric import Metric

Kept = TypeVar("Kept", bound=Sums)
View = TypeVar("View")


class Held(NamedTuple, Generic[Kept, View]):
    """What a table has for a metric."""

    task: Task
    sums: Kept
    view: View
    squares: Kept | None  # the same sums of the squared weights, if any are sampling weights


class GroupView(NamedTuple, Generic[View]):
    groups: Array | slice
    view: View
    numbers: Array | None = None  # as in Averaging
    positives: Array | None = None  # of every group, where the view has counted them anyway


class Source(ABC, Generic[Kept, View]):
    """A table keeps sums of the type `Kept`. A `View` of them may have groups as a leading axis."""

    key: str  # the sums' name in a table and in its bytes; sources with one key share them
    tables: str  # which tables have them, in words
    decides = False  # it rests on predicted classes, which may be given or come from scores
    keeps_images_whole = False  # its rows are images or sequences, and not their cells
    keeps_squares = False  # its sums have those of the squared weights within them
    needs_order = False  # of the classes
    keeps_rows_whole = False  # a multilabel row has one value, and not one per cell

    @property
    def reads(self) -> Reads:
        return Reads.MATRIX

    @abstractmethod
    def refusal(self, task: Task, form: Form) -> str | None:
        """What a metric needs that rows of this form lack, if anything."""

    @abstractmethod
    def fill(self, rows: Predictions, at_once: bool) -> Kept:
        """The sums of a batch. `at_once` says that no other batch is expected."""

    @abstractmethod
    def load(self, stored: Stored, task: Task, form: Form) -> Kept:
        """Take over what `dump` gave, raising if it could not have come from there."""

    @abstractmethod
    def view(self, sums: Kept, task: Task) -> View: ...

    def view_rows(self, rows: Predictions) -> View:
        """The view of rows that no table keeps."""
        return self.view(self.fill(rows, True), rows.task)

    @abstractmethod
    def view_groups(
        self, rows: Predictions, grouping: Grouping, by_class: bool
    ) -> Iterator[GroupView[View]]:
        """Views of all the groups, in blocks. `by_class` asks for every class in its own place."""

    def evaluate(self, metric: "Metric", view: View, over: Averaging) -> Array:
        return metric.formula(view)

    def shown_averages(self, form: Form) -> tuple[Average, ...]:
        """Those that a report lists for a metric per class."""
        return ()

    def slack(self, metric: "Metric", view: View, over: Averaging) -> tuple[float, float]:
        """How far below and above its value the exact one may lie."""
        return 0.0, 0.0

    @abstractmethod
    def sample(
        self, metric: "Metric", rows: Predictions, over: Averaging, sampling: Sampling
    ) -> Sample: ...

    @abstractmethod
    def sample_sums(self, metric: "Metric", held: Held[Kept, View], over: Averaging) -> Sample:
        """A sample whose rows stand for the cells of a table."""

    def expect_interval(self, sums: Kept) -> None:
        """Told before a value is read whose interval will follow, so that the two share work."""

    @abstractmethod
    def check_interval(self, metric: "Metric", view: View, over: Averaging) -> None:
        """Raise if a table's sums cannot give the metric an interval."""
