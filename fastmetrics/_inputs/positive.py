"""Which class is positive: `pos_label`, else 1 where the classes make that plain."""

from collections.abc import Sequence
from typing import Any

from fastmetrics._inputs.columns import Array
from fastmetrics._inputs.options import show_classes


def is_conventional(classes: Sequence[object]) -> bool:
    """Whether 1 is plainly the positive class: bool, 0/1 or -1/+1."""
    return set(classes) <= {0, 1} or set(classes) <= {-1, 1}


def positive_or_default(pos_label: object) -> Any:
    return 1 if pos_label is None else pos_label


def check_batch_classes(classes: list[Any], pos_label: object) -> None:
    """Refuse classes that no further rows could give a positive one."""
    if pos_label is None:
        if not is_conventional(classes):
            raise ask_for_pos_label(classes)
    elif any(isinstance(label, str) != isinstance(pos_label, str) for label in classes):
        raise unknown_pos_label(pos_label, classes)


def check_positive(classes: list[Any], pos_label: object) -> None:
    """Refuse classes without a positive one, unless the rows are all of one negative class."""
    check_batch_classes(classes, pos_label)
    if pos_label is not None and len(classes) > 1 and pos_label not in classes:
        raise unknown_pos_label(pos_label, classes)


def find_positive(classes: list[Any], pos_label: object) -> int | None:
    """Return the positive class's place, or None if the rows are all of one negative class."""
    if pos_label in classes:
        return classes.index(pos_label)
    check_positive(classes, pos_label)
    return classes.index(1) if pos_label is None and 1 in classes else None


def join_classes(known: list[Any], more: list[Any], pos_label: object) -> list[Any]:
    """Check and join two lists of classes, keeping the positive and at most two others."""
    classes = list(dict.fromkeys(known + more))
    check_batch_classes(classes, pos_label)
    if pos_label is None:
        return classes
    return [c for c in classes if c != pos_label][:2] + [c for c in classes if c == pos_label]


def check_two_classes(classes: list[Any], pos_label: object, name: str = "y_score") -> None:
    """Refuse classes that one score per row cannot stand for."""
    if len(classes) > 2:
        raise ValueError(
            f"{name} has one score per row, but the classes include {show_classes(classes)}. "
            "Pass a column of scores per class."
        )
    check_positive(classes, pos_label)


def ask_for_pos_label(classes: Sequence[object]) -> ValueError:
    may_be_grades = len(classes) > 2 and not isinstance(classes[0], str)
    grades = " Grades of relevance need groups, and ndcg or another ranking metric in the call."
    return ValueError(
        f"The classes are {show_classes(classes)}, so pass pos_label to say which is positive. "
        f"Only bool, 0/1 and -1/+1 go without it.{grades if may_be_grades else ''}"
    )


def unknown_pos_label(pos_label: object, classes: Sequence[object]) -> ValueError:
    """With one score per row, only the first few classes are known."""
    return ValueError(
        f"pos_label={pos_label!r} is not among the classes, which include {show_classes(classes)}."
    )


def ask_for_average(classes: Array, multilabel: bool = False) -> ValueError:
    found = "the task is multilabel" if multilabel else f"there are {show_classes(classes)}"
    return ValueError(
        f'average="binary" needs two classes, but {found}. Pass another average, such as "macro".'
    )
