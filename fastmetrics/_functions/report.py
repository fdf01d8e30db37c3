"""scikit-learn's classification report, as the same text and dict."""

from typing import Any, Literal, TypeAlias, overload

from fastmetrics._formulas import counts as formulas
from fastmetrics._functions.averaging import arrange
from fastmetrics._functions.parameters import documented
from fastmetrics._functions.signatures import ZeroDivision
from fastmetrics._functions.tally import Tally, tally
from fastmetrics._inputs.columns import Array
from fastmetrics._inputs.errors import bad_option, warn
from fastmetrics._inputs.options import Data, check_flag, check_integer, optional_classes

_COLUMNS = ("precision", "recall", "f1-score", "support")
_FORMULAS = {"precision": formulas.precision, "recall": formulas.recall, "f-score": formulas.fbeta}
_Row: TypeAlias = tuple[str, float, float, float, float]  # the name, then the columns


@overload
def classification_report(
    y_true: Data,
    y_pred: Data,
    *,
    labels: Data = None,
    target_names: Data = None,
    sample_weight: Data = None,
    digits: int = 2,
    output_dict: Literal[False] = False,
    zero_division: ZeroDivision = "warn",
) -> str: ...
@overload
def classification_report(
    y_true: Data,
    y_pred: Data,
    *,
    labels: Data = None,
    target_names: Data = None,
    sample_weight: Data = None,
    digits: int = 2,
    output_dict: Literal[True],
    zero_division: ZeroDivision = "warn",
) -> dict[str, Any]: ...
@documented
def classification_report(
    y_true: Data,
    y_pred: Data,
    *,
    labels: Data = None,
    target_names: Data = None,
    sample_weight: Data = None,
    digits: int = 2,
    output_dict: bool = False,
    zero_division: ZeroDivision = "warn",
) -> str | dict[str, Any]:
    """A table of each class's precision, recall, F1 and true rows, with their averages.

    Parameters
    ----------
    {any_labels}
    {chosen_labels}
    target_names : list of str, optional
        The names to show for the classes, in their order.
    {sample_weight}
    digits : int, default 2
        The decimal places in the text.
    output_dict : bool, default False
        Whether to return a dict of unrounded numbers in place of text.
    {zero_division}

    Returns
    -------
    str or dict
        The table. A dict has a key for each class and each average, whose value is a dict with
        "precision", "recall", "f1-score" and "support". The value of "accuracy" is one number.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> print(fm.classification_report(["cat", "cat", "dog", "dog"], ["cat", "dog", "dog", "dog"]))
                  precision    recall  f1-score   support
    <BLANKLINE>
             cat       1.00      0.50      0.67         2
             dog       0.67      1.00      0.80         2
    <BLANKLINE>
        accuracy                           0.75         4
       macro avg       0.83      0.75      0.73         4
    weighted avg       0.83      0.75      0.73         4
    """
    check_integer("digits", digits, 0)
    check_flag("output_dict", output_dict)
    wanted = optional_classes(labels)
    found = tally(y_true, y_pred, sample_weight, wanted, per_row=True)
    classes = (_spell_as_truth(found) if wanted is None else wanted).tolist()
    names = _read_names(target_names, classes, wanted is not None)

    def measure(average: str | None) -> list[Any]:
        chosen = arrange(found, wanted, average)
        warns = average in (None, "samples")
        return [chosen.average(f, name, zero_division, warns) for name, f in _FORMULAS.items()]

    support = arrange(found, wanted, None).support()
    if found.multilabel is None and not found.counts.tp.any():
        support = support.astype(float)  # scikit-learn prints "2.0" when no row is right
    columns = [column.tolist() for column in (*measure(None), support)]
    per_class: list[Any] = list(zip(names, *columns, strict=False))
    covers_all = found.multilabel is None and set(classes) >= set(found.classes.tolist())
    averages = {"micro": "accuracy" if covers_all else "micro avg", "macro": "macro avg"}
    averages["weighted"] = "weighted avg"
    if found.multilabel:
        averages["samples"] = "samples avg"
    total = support.sum().item()
    summary: list[Any] = [(title, *measure(how), total) for how, title in averages.items()]
    if output_dict:
        return _as_dict(per_class, summary)
    return _as_text(per_class, summary, max(digits, *map(len, map(str, names)), 12), digits)


def _spell_as_truth(found: Tally) -> Array:
    """Beside predictions of 1.0, a true 1 is still named "1", unless truth lacks a class."""
    if found.truth is None or found.truth[1] is not None:
        return found.classes
    has_all = (found.counts.tp + found.counts.fn).all()
    return found.classes.astype(found.truth[0].dtype) if has_all else found.classes


def _read_names(target_names: Data, classes: list[Any], labels_given: bool) -> list[Any]:
    if target_names is None:
        return list(map(str, classes))
    if isinstance(target_names, str) or not hasattr(target_names, "__len__"):
        raise bad_option("target_names", target_names, "a list of names")
    if len(target_names) != len(classes):
        message = f"target_names has {len(target_names)} names for {len(classes)} classes."
        if not labels_given:
            raise ValueError(f"{message} Pass labels to say which classes they name.")
        warn(message, UserWarning)
    return list(target_names)


def _as_dict(per_class: list[_Row], summary: list[_Row]) -> dict[str, Any]:
    report: dict[str, Any] = {}
    for name, *values in per_class + summary:
        if name in report:
            raise ValueError(
                f"Two rows of the report are named {name!r}, so a dict would lose one. Pass "
                "target_names with other names."
            )
        report[name] = dict(zip(_COLUMNS, map(float, values), strict=True))
    if summary[0][0] == "accuracy":
        report["accuracy"] = summary[0][1]
    return report


def _as_text(per_class: list[_Row], summary: list[_Row], width: int, digits: int) -> str:
    def line(name: object, *cells: object) -> str:
        return f"{name!s:>{width}} " + "".join(f" {cell:>9}" for cell in cells) + "\n"

    def numbers(row: _Row, blank: int = 0) -> str:
        return line(row[0], *[""] * blank, *(f"{x:.{digits}f}" for x in row[1 + blank : 4]), row[4])

    totals = [numbers(row, 2 if row[0] == "accuracy" else 0) for row in summary]
    return "\n".join([line("", *_COLUMNS), "".join(map(numbers, per_class)), "".join(totals)])
