"""What a table knows of its rows."""

from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

from fastmetrics._inputs.columns import Array
from fastmetrics._inputs.frames import find_columns, is_shuffled
from fastmetrics._inputs.options import show_classes
from fastmetrics._predictions.task import Form, Task


class State(NamedTuple):
    """All that a table knows of its rows. It is replaced whole, so a batch is in it or is not."""

    sums: dict[str, Any]  # by the key of their source, which knows their type
    form: Form | None = None  # only a Report has to remember it
    seen: tuple[Any, ...] = ()  # the classes behind one score per row
    has_fractions: bool = False  # among weights that were to be numbers of rows
    labels: Array | None = None  # where the columns of frames stood in for the option
    one_hot_rows: int | None = 0  # while every row of a multilabel truth has had a single 1
    lists_ignored: bool = False  # an ignored label had a column of scores, so keeps its place
    header: tuple[str, ...] | None = None  # of the first columns that were taken by position
    has_cells: bool = False  # some rows were pixels or tokens, so are not independent
    # Once any row has a sampling weight, the sums again with each such weight squared.
    squares: Mapping[str, Any] = MappingProxyType({})

    def variances(self, key: str) -> Any:
        """The sums of the weights' variances, to be added to. A count is its own variance."""
        return self.squares[key] if key in self.squares else self.sums[key].copy()

    def shown(self, axis: Array, labels: Array | None, task: Task) -> Array | None:
        """The classes that are listed whatever the rows, given those of the counts."""
        return axis if labels is None and self.lists_ignored and task.ignored else labels

    def changed(self, change: Callable[[Any], Any]) -> "State":
        sums, squares = (
            {k: change(x) for k, x in own.items()} for own in (self.sums, self.squares)
        )
        return self._replace(sums=sums, squares=squares)

    def reordered(self, labels: Array | None) -> "State":
        """The state of a multilabel task, with the columns that it names in the order of these."""
        if labels is None or self.labels is None:
            return self
        order = find_columns(self.labels.tolist(), labels.tolist(), "these rows")
        if order is None:
            raise ValueError(
                f"The table has the labels {show_classes(labels)}, but these rows name "
                f"{show_classes(self.labels)}."
            )
        if not is_shuffled(order):
            return self
        return self.changed(lambda sums: sums.reordered(order))
