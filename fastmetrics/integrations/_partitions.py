"""`by_group` on a frame that lies in partitions, for any library that can shuffle one.

After a shuffle on the key, each partition holds whole groups and measures them alone. But which
classes there are decides what a metric means, and a partition may lack some. So a first pass finds
an example row of each class, and every partition gets those as one more group, which is dropped.
"""

import copy
import math
from collections.abc import Callable, Sequence
from dataclasses import fields
from functools import partial
from inspect import signature
from typing import Any, NamedTuple, Protocol, TypeAlias

import numpy as np
import pyarrow as pa

from fastmetrics._analysis.groups import GroupMetrics, by_group
from fastmetrics._inputs.batches import Arguments
from fastmetrics._inputs.columns import Array
from fastmetrics._inputs.docstrings import PARAMETERS, sharing
from fastmetrics._inputs.errors import bad_option
from fastmetrics._inputs.keys import read_keys, some_rows
from fastmetrics._predictions.predictions import Predictions
from fastmetrics._predictions.task import Task
from fastmetrics._stats.grouping import Grouping
from fastmetrics._stats.intervals import join_methods

Columns: TypeAlias = str | Sequence[str]  # one, or those of a matrix
Part: TypeAlias = Any  # an Arrow table with a column for each argument, and a struct for several
_EXAMPLES = -1  # the number of their group

documented = sharing(
    PARAMETERS
    | {
        "columns": """
            y_true : str or list of str
                The column of true classes, or the columns of multilabel indicators.
            y_pred : str or list of str, optional
                The column or columns of predicted classes.
            y_score : str or list of str, optional
                The column of scores, or a column for each class or label.
            sample_weight : str, optional
                The column of weights.
        """,
        "group_options": """
            groups : str or list of str
                The column or columns whose values say which group a row is in.
            **options
                Any other option of `fastmetrics.by_group`, such as `metrics` or `pos_label`.
        """,
    }
)


class Mapper(Protocol):
    def __call__(self, function: Callable[[Part], Any], shuffle: bool) -> list[Any]:
        """Call it on each partition that has rows; after a shuffle, no group lies in two."""


class Measured(NamedTuple):
    found: GroupMetrics  # whose ids are _EXAMPLES, and then numbers
    keys: Part  # a row for each of those numbers


def read_columns(known: Sequence[Any], **given: Any) -> dict[str, Any]:
    """Check the names of columns, and leave out the arguments that are None."""
    if given.get("y_pred") is None and given.get("y_score") is None:
        raise ValueError("Pass y_pred, y_score or both.")
    columns: dict[str, Any] = {}
    for argument, value in given.items():
        if value is None and argument not in ("y_true", "groups"):
            continue
        is_several = isinstance(value, (list, tuple))
        names = list(value) if is_several else [value]
        if not names or not all(isinstance(name, str) for name in names):
            raise bad_option(argument, value, "the name of a column, or a list of names")
        for name in names:
            if name not in known:
                raise ValueError(f"{argument} names the column {name!r}, which the frame lacks.")
        columns[argument] = names if is_several or argument == "groups" else value
    return columns


def by_group_in_partitions(map_parts: Mapper, options: dict[str, Any]) -> GroupMetrics:
    signature(by_group).bind(None, groups=None, **options)  # a misspelt option costs no pass
    if "metrics" in options and np.iterable(options["metrics"]):  # a generator would be used up
        metrics = options["metrics"]
        options = options | {"metrics": metrics if isinstance(metrics, str) else list(metrics)}
    task = Task.read(**{f.name: options[f.name] for f in fields(Task) if f.name in options})
    find = partial(_find_examples, task, options.get("class_axis"))
    found = [part for part in map_parts(find, shuffle=False) if len(part)]
    if not found:
        raise ValueError("y_true is empty, or all ignored; at least one row is needed.")
    examples = _with_unit_weights(find(_stack(found)))
    _measure(examples, options, examples)  # refuses bad options here, before the shuffle
    return _join(map_parts(partial(_measure, examples, options), shuffle=True))


def _stack(parts: list[Part]) -> Part:
    return pa.concat_tables(parts, promote_options="permissive")


def _find_examples(task: Task, class_axis: int | None, part: Part) -> Part:
    """A row for each true class and for each predicted one."""
    given = dict(zip(part.column_names, part.columns, strict=True))
    outputs = given.get("y_pred"), given.get("y_score")
    rows = Predictions(task, Arguments(given["y_true"], *outputs, None, class_axis))
    if rows.form.multilabel or not rows.size:  # then the columns are the classes
        cells = np.arange(min(rows.size, 1))
    else:
        sides = [rows.truth[0], *(rows.predicted or ())[:1]]
        cells = np.concatenate([_first_of_each(values) for values in sides])
    cells = cells if rows.kept is None else rows.kept[cells]
    return part.take(np.unique(cells // math.prod(rows.shape[1:])))


def _first_of_each(values: Array) -> Array:
    # Fractions are grades and no classes, and could be as many as the rows.
    classes = np.ceil(values) if values.dtype.kind == "f" else values
    return np.unique(classes, return_index=True)[1]


def _with_unit_weights(examples: Part) -> Part:
    """So that a partition whose rows have no weight is still measured."""
    if "sample_weight" not in examples.column_names:
        return examples
    place = examples.column_names.index("sample_weight")
    ones = pa.array(np.ones(len(examples), np.int8)).cast(examples.field(place).type)
    return examples.set_column(place, examples.field(place), ones)


def _group(keys: Part) -> tuple[Grouping, Sequence[Any]]:
    """Return the grouping, and the names of its keys."""
    columns = pa.Table.from_struct_array(keys["groups"]).to_pandas()  # which keeps time zones
    found = read_keys(columns, "groups", len(keys))
    return Grouping(found, "groups"), found.column_names


def _measure(examples: Part, options: dict[str, Any], part: Part) -> Measured:
    grouping, _ = _group(part)
    numbers = grouping.of_rows(slice(None))
    rows = _stack([part, examples]).drop_columns("groups")
    found = by_group(
        **dict(zip(rows.column_names, rows.columns, strict=True)),
        groups=np.append(numbers, np.full(len(examples), _EXAMPLES)),
        **options,
    )
    some_row = some_rows(numbers, len(grouping.ids))
    return Measured(found, part.select(["groups"]).take(some_row[found.ids[1:]]))


def _join(parts: list[Measured]) -> GroupMetrics:
    """One result with the groups of all. Only this function knows what a result holds."""
    grouping, key_names = _group(_stack([part.keys for part in parts]))
    if grouping.sizes.max() > 1:
        raise ValueError("The shuffle split a group; give groups one dtype in all partitions.")
    results = [part.found for part in parts]

    def joined(columns: list[Any]) -> Any:
        if isinstance(columns[0], dict):
            return {name: joined([column[name] for column in columns]) for name in columns[0]}
        if columns[0] is None:
            return None
        return grouping.order(np.concatenate([column[1:] for column in columns]))

    whole = copy.copy(results[0])
    per_group = (
        joined([getattr(found, name) for found in results])
        for name in ("sizes", "positives", "_values")
    )
    GroupMetrics.__init__(whole, grouping.ids, *per_group)
    if whole.level is not None:
        whole._errors = joined([found._errors for found in results])
        whole._methods = {m: join_methods(x._methods[m] for x in results) for m in whole.metrics}
    whole._key_names = [str(name) for name in key_names]
    return whole
