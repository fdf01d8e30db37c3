"""The names that a data frame gives its columns, and the order that a categorical declares."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

from fastmetrics._inputs.options import Data, show_classes

_NUMBERED = re.compile(r"(column|field)_\d+")  # what polars calls columns that have no names


def column_names(data: Data) -> list[Any]:
    """Those of a pandas, polars or Arrow table, or of anything that was read already."""
    for attribute in ("column_names", "columns"):  # an Arrow table's `columns` are the data
        if hasattr(type(data), attribute):
            return list(getattr(data, attribute))
    return []


def value_of(name: Any) -> Any:
    """The number or bool that a file may have turned into text, else the text."""
    name = name.item() if isinstance(name, np.generic) else name
    if isinstance(name, (int, float)):
        return name
    text = str(name).strip().casefold()
    for parse in (int, float):
        with suppress(ValueError):
            return parse(text) if text != "nan" else text
    return {"true": True, "false": False}.get(text, text)


def are_default(names: Sequence[Any]) -> bool:
    """Whether these are the names of columns that nobody named."""
    is_range = [value_of(name) for name in names] == list(range(len(names)))
    return is_range or all(_NUMBERED.fullmatch(str(name)) for name in names)


def without_affixes(names: Sequence[Any]) -> list[str]:
    """Drop what all names share before and after a separator, as in "p_cat" and "p_dog"."""
    texts = [str(name) for name in names]
    if len(texts) < 2 or all(map(_NUMBERED.fullmatch, texts)):
        return texts
    for _ in range(2):  # each time from the other end
        shared = re.sub(r"[^\W_]*$", "", os.path.commonprefix(texts))  # noqa: RUF071
        texts = [text[len(shared) :][::-1] for text in texts]
    return texts


def find_columns(names: Sequence[Any], classes: Sequence[Any], argument: str) -> list[int] | None:
    """Each class's column, or None if the names are not those of the classes.

    Names that are the classes only in part are refused.
    """
    if len(names) != len(classes) or not len(names):
        return None
    if list(names) == list(classes):
        return list(range(len(names)))
    values, wanted = [*map(value_of, names)], [*map(value_of, classes)]
    bare, bare_wanted = ([*map(value_of, without_affixes(side))] for side in (names, classes))
    spellings = [(values, wanted), (bare, wanted), (bare, bare_wanted)]
    if not are_default(names):  # a prefix may have no separator, as in "p0" and "probcat"
        for start in range(1, len(os.path.commonprefix([*map(str, names)])) + 1):  # noqa: RUF071
            rests = [value_of(str(name)[start:]) for name in names]
            spellings += [(rests, wanted), (rests, bare_wanted)]
    for have, want in [(names, classes), *spellings]:
        places = {name: place for place, name in enumerate(have)}
        order = [places.get(label, -1) for label in want]
        if sorted(order) == list(range(len(names))):
            return order
    if set(values) & set(wanted) and not are_default(names):
        raise ValueError(
            f"The columns of {argument} are named {show_classes(list(names))}, which matches "
            f"{show_classes(list(classes))} only in part. Rename them, or pass an array to match "
            "them by position."
        )
    return None


def find_named(
    names: Sequence[Any], classes: Sequence[Any], shown: dict[Any, str] | None, argument: str
) -> list[int] | None:
    """`find_columns`, which first tries the names under which the classes are shown."""
    if shown and not are_default(names):
        titles = [shown.get(label, shown.get(str(label))) for label in classes]
        if None not in titles and (order := find_columns(names, titles, argument)) is not None:
            return order
    return find_columns(names, classes, argument)


def number_order(names: Sequence[Any]) -> list[int] | None:
    """Where 0, 1 and so on stand, if the names are those numbers in any order."""
    places = {value_of(name): place for place, name in enumerate(names)}
    order = [places.get(number, -1) for number in range(len(names))]
    return None if -1 in order else order


def refuse_reordering(first: Sequence[str] | None, second: Sequence[str] | None) -> None:
    """For two headers of columns that were taken by position."""
    if first and second and first != second and sorted(first) == sorted(second):
        raise ValueError(
            f"Some columns are in the order {show_classes(list(first))} and others in the order "
            f"{show_classes(list(second))}, and y_true does not say which is its own. Put them in "
            "one order."
        )


def is_shuffled(order: list[int] | None) -> bool:
    return order is not None and order != sorted(order)


def refuse_other_order(names: Sequence[Any], classes: Sequence[Any], argument: str) -> None:
    """For the functions, which go by position as scikit-learn's do."""
    if is_shuffled(find_columns(names, classes, argument)):
        raise ValueError(
            f"The columns of {argument} are named {show_classes(list(names))}, but this function "
            f"takes them by position, as {show_classes(list(classes))}. Sort the columns that way, "
            "or use a Report, which matches them by name."
        )


def declared_order(data: Data) -> list[Any] | None:
    """The categories of an ordered pandas categorical, a polars Enum or an ordered dictionary."""
    dtype = getattr(data, "dtype", None)
    if getattr(dtype, "ordered", False) or type(dtype).__name__ == "Enum":
        return list(dtype.categories)  # type: ignore[union-attr]
    if getattr(getattr(data, "type", None), "ordered", False):
        whole = data.combine_chunks() if hasattr(data, "chunks") else data
        return list(whole.dictionary.to_pylist())
    return None


def shared_order(a: Data, b: Data, names: tuple[str, str]) -> list[Any] | None:
    """The order that either of two columns declares."""
    first, second = declared_order(a), declared_order(b)
    if first and second and first != second:
        raise ValueError(
            f"{names[0]} orders its categories as {show_classes(first)} and {names[1]} as "
            f"{show_classes(second)}. Pass labels to say which order holds."
        )
    return first or second
