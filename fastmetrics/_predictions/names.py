"""Line up the columns of data frames with the classes that they are named after."""

from typing import Any

from fastmetrics._engine.truth import find_classes
from fastmetrics._inputs.columns import Array, Labels, kind_of
from fastmetrics._inputs.frames import (
    are_default,
    find_columns,
    find_named,
    is_shuffled,
    number_order,
    value_of,
    without_affixes,
)
from fastmetrics._inputs.options import read_classes, show_classes
from fastmetrics._predictions.task import Task

Order = list[int] | None  # the column of each class; None leaves the columns as they are


def classes_named(names: list[Any], truth: Labels) -> Array | None:
    """The sorted classes that score columns name, if the truth's are among them and not 0..k-1."""
    present = find_classes(truth)
    if kind_of(present) == "strings":
        spellings: list[list[Any]] = [[str(name) for name in names], without_affixes(names)]
    else:
        numbers = [value_of(name) for name in names]
        if any(isinstance(number, str) for number in numbers):
            numbers = [value_of(name) for name in without_affixes(names)]
        are_whole = all(not isinstance(x, str) and x % 1 == 0 for x in numbers)
        is_other = are_whole and not are_default(sorted(numbers))
        spellings = [[int(number) for number in numbers]] if is_other else []
    for classes in spellings:
        if set(classes) & set(present.tolist()):
            return read_classes(sorted(classes), "The header of the scores")
    return None


def refuse_negative_column(name: Any, truth: Labels, pos_label: object, argument: str) -> None:
    """For a frame of one column. A number may be its default name, so only text counts."""
    is_other = isinstance(name, str) and isinstance(pos_label, str) and name != pos_label
    if is_other and name in find_classes(truth).tolist():
        raise ValueError(
            f"The column of {argument} is named after the class {name!r}, but pos_label is "
            f"{pos_label!r}. Pass that class's scores, or an array if these are they."
        )


def order_by_labels(names: list[Any], task: Task, argument: str) -> Order:
    """Match columns with the task's labels, or else with the names that it gives them."""
    return find_named(names, task.column_labels(len(names)).tolist(), task.names, argument)


def labels_named(headers: list[list[Any]], task: Task) -> Array | None:
    """The labels of a multilabel task, from the first of its arguments that names them."""
    names = next((names for names in headers if names and not are_default(names)), [])
    if task.labels is not None or task.names or not names or len(set(map(str, names))) < len(names):
        return None
    are_numbers = all(isinstance(name, int) for name in names)
    if number_order(names) is not None and (not headers[0] or all(headers)):
        return None  # they number the columns, unless an array has to follow a shuffled truth
    return read_classes(names if are_numbers else [str(name) for name in names])


def order_multilabel(truth: list[Any], outputs: dict[str, list[Any]], task: Task) -> list[Order]:
    """The order of the truth's columns, and then of each output's."""
    own = order_by_labels(truth, task, "y_true") if truth else None
    truth = truth if own is None else [truth[place] for place in own]
    orders = [own]
    for argument, names in outputs.items():
        order = find_columns(names, truth, argument)
        order = order_by_labels(names, task, argument) if order is None and names else order
        if order is None and is_shuffled(own):
            raise ValueError(
                f"The columns of y_true are not in the order {show_classes(truth)} of the labels, "
                f"so those of {argument} could follow either. Name them, or put y_true in order."
            )
        orders.append(order)
    return orders
