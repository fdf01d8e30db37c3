"""From a name and parameters to a Metric."""

import re
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import cache, partial
from inspect import Parameter, signature
from typing import Any

import numpy as np

from fastmetrics._inputs.errors import bad_option, check_choice
from fastmetrics._inputs.options import Data, check_flag, read_classes
from fastmetrics._metrics.built_in import ENTRIES
from fastmetrics._metrics.metric import SAFE_NAME, Direction, Metric, Origin
from fastmetrics._metrics.of_counts import COUNTS
from fastmetrics._metrics.of_images import ImageValues, image_values
from fastmetrics._metrics.of_rows import mean
from fastmetrics._metrics.users import unmet
from fastmetrics._predictions.averaging import AVERAGES, Average

BUILT_IN = {e.name if isinstance(e, Metric) else e.__name__: e for e in ENTRIES}


def metric_names() -> list[str]:
    """List the built-in metrics.

    Returns
    -------
    list of str
        Their names, sorted. `fastmetrics.metric` takes each, and so does any `metric=` or
        `metrics=` unless the metric needs a parameter.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> fm.metric_names()[:2]
    ['accuracy', 'average_precision']
    """
    return sorted(BUILT_IN)


def metric(
    base: str | Metric,
    /,
    *,
    name: str | None = None,
    average: Average = "auto",
    classes: Data = None,
    per_image: bool = False,
    **parameters: Any,
) -> Metric:
    """Give a metric its parameters, an average or a name.

    Parameters
    ----------
    base : str or Metric
        One of `metric_names()`. Or a `Metric`, of which to change the average, the classes or the
        name.
    name : str, optional
        The name of the results, made of letters, digits, "_", "." and "-". By default it spells out
        the parameters.
    average : {"auto", "binary", "macro", "weighted", "micro"} or None, default "auto"
        How the classes' values are combined. "binary" takes the positive class, "macro" the mean,
        "weighted" the mean by true rows, and "micro" pools the classes. None gives a value per
        class. "auto" leaves it to the call that gets the metric.
    classes : array-like, optional
        The only classes that the average takes. The default average is then "macro".
    per_image : bool, default False
        For a count metric of masks or sequences: measure each image alone, and take the mean over
        those in which it is defined. By default the cells of all the images are pooled.
    **parameters
        The metric's own, such as `beta` for "fbeta" or `k` for "top_k_accuracy".

    Returns
    -------
    Metric
        The metric, for any `metric=` or `metrics=`.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> f2 = fm.metric("fbeta", beta=2)
    >>> fm.Report([0, 0, 1, 1], [0, 1, 1, 1], metrics=f2).scalars()
    {'fbeta_beta_2': 0.909...}
    """
    check_choice("average", average, AVERAGES)
    if isinstance(base, Metric) and parameters:
        raise ValueError(f"{base.name} has its parameters already; give them with its name.")
    check_flag("per_image", per_image)
    if isinstance(base, Metric) and isinstance(base.source, ImageValues):
        options: Any = {"name": name or base.name, "average": average, "classes": classes}
        return metric(base.source.metric, per_image=True, **options)
    found = base if isinstance(base, Metric) else _make(base, parameters)
    words = [found.name]
    for key, value in () if found is base else found.origin.parameters:
        is_plain = isinstance(value, str) or key in found.name.split("_")
        text = value if isinstance(value, str) else f"{value:.15g}".replace("+", "")
        words.append(text if is_plain else f"{key}_{text}")
    if classes is not None:
        if average == "auto":
            average = "macro" if found.average == "auto" else found.average
        if not found.per_class or average == "binary":
            raise ValueError(f"classes needs an average over classes, which {found.name} has not.")
        found = replace(found, classes=tuple(read_classes(classes, "classes").tolist()))
    if average not in ("auto", found.average):
        if not found.per_class:
            raise ValueError(f"average does not apply to {found.name}.")
        found = replace(found, average=average)
        words.append(average or "per_class")
    if classes is not None and found.classes:
        listed = "_".join(map(str, found.classes))
        is_short = len(listed) <= 20 and SAFE_NAME.fullmatch(listed)
        words.append(f"of_{listed}" if is_short else f"of_{len(found.classes)}_classes")
    name = "_".join([*words, "per_image"] if per_image else words) if name is None else name
    found = found if name == found.name else replace(found, name=name, title="")
    return _per_image(found) if per_image else found


def _per_image(inner: Metric) -> Metric:
    if inner.source.key != COUNTS or inner.average is None:
        raise ValueError(
            f"per_image needs a count metric with one value, which {inner.name} is not. For one "
            "class's value, pass classes=."
        )
    plain: Any = {"per_class": False, "chance": None, "exact": None, "averages_classes": False}
    return replace(inner, source=image_values(inner), formula=mean, **plain)


@cache
def _parameters_of(name: str) -> dict[str, Parameter]:
    entry = BUILT_IN[name]
    return {} if isinstance(entry, Metric) else dict(signature(entry).parameters)


@cache
def _plain(name: str) -> Metric:
    entry = BUILT_IN[name]
    return replace(entry if isinstance(entry, Metric) else entry(), origin=Origin(name))


def _make(name: Any, given: dict[str, Any]) -> Metric:
    if not (isinstance(name, str) and name in BUILT_IN):
        raise bad_option("metric", name, f"one of {', '.join(metric_names())}, or a Metric")
    taken = _parameters_of(name)
    for key in given.keys() - taken.keys():
        raise ValueError(f"{key} does not apply to {name}, which takes {list(taken) or 'nothing'}.")
    for key in taken.keys() - given.keys():
        if taken[key].default is Parameter.empty:
            raise ValueError(f'{key} must be given with {name}: pass metric("{name}", {key}=...).')
    entry = BUILT_IN[name]
    if not given or isinstance(entry, Metric):
        return _plain(name)
    found = entry(**given)
    values = {key: np.asarray(given[key]).tolist() for key in taken if key in given}
    changed = tuple((key, value) for key, value in values.items() if value != taken[key].default)
    return replace(found, name=name, origin=Origin(name, changed))


def find_metrics(
    metrics: str | Metric | Iterable[str | Metric],
    average: Average = "auto",
    beta: float | None = None,
) -> list[Metric]:
    """Read a call's metrics. Its own `average` and `beta` fill in, and change no name."""
    check_choice("average", average, AVERAGES)
    many: Any = [metrics] if isinstance(metrics, str) or not np.iterable(metrics) else metrics
    found: dict[str, Metric] = {}
    uses_beta = False
    for given in many:
        if isinstance(given, str) and given in BUILT_IN and "beta" in _parameters_of(given):
            one, uses_beta = _make(given, {} if beta is None else {"beta": beta}), True
        else:
            one = given if isinstance(given, Metric) else _make(given, {})
        if one.per_class and one.average == "auto" and average != "auto":
            one = replace(one, average=average)
        elif one.source.keeps_images_whole and one.average == "auto" and average != "auto":
            raise ValueError(f"Give {one.name} its average where you make it, with metric().")
        if found.setdefault(one.name, one) != one:
            raise ValueError(f"Two metrics are called {one.name}; give one another name=.")
    if not found:
        raise bad_option("metrics", metrics, "at least one name")
    if beta is not None and not uses_beta:
        raise ValueError('beta must be given with the name "fbeta", and with no other metric.')
    return list(found.values())


def find_metric(one: str | Metric, average: Average = "auto", beta: float | None = None) -> Metric:
    if isinstance(one, str) and isinstance(average, str | None) and beta is None:
        return _find_by_name(one, average)
    return find_metrics([one], average, beta)[0]


@cache  # a search takes longer than the formula of a small matrix
def _find_by_name(name: str, average: Average) -> Metric:
    return find_metrics([name], average)[0]


_OTHER_WORDS = "score|l2|max|linear|quadratic|quantile|of|per_image|samples|ovr|ovo"


def direction_of(column: str) -> Direction | None:
    """That of the built-in metric that a column is named after, such as "val/f1_macro"."""
    name = re.sub(r"^(.*/)?((train|val|valid|eval|test)_)?", "", column.lower())
    name = name.replace("matthews_corrcoef", "mcc")
    if name.startswith(("neg_", "d2_")):  # scikit-learn's ways of turning a loss into a score
        of_loss = direction_of(name.partition("_")[2])
        # Only the values show whether "neg_" is a sign, so it has the loss's own direction here.
        return Direction(name.startswith("d2_")) if of_loss == Direction(False) else None
    for base in sorted(BUILT_IN, key=len, reverse=True):
        taken = _parameters_of(base)
        words = "|".join([*taken, *filter(None, AVERAGES), _OTHER_WORDS])
        if re.fullmatch(rf"{base}(_({words}|[0-9.e-]+))*", name):
            needed = [key for key in taken if taken[key].default is Parameter.empty or key == "k"]
            return _make(base, dict.fromkeys(needed, 1))._direction
    return None


def restore(description: dict[str, Any], function: Callable[..., Any] | None) -> Metric:
    """Make a metric again. A user's metric without its function raises where it would call it."""
    maker, parameters = description["maker"], description["parameters"]
    makers: dict[str, Any] = {"from_counts": Metric.from_counts, "from_rows": Metric.from_rows}
    if maker not in makers:
        found = _make(maker, parameters)
    elif function is not None:
        found = makers[maker](function=function, **parameters)
    else:
        found = makers[maker](function=partial(unmet, description["name"]), **parameters)
        found = replace(found, origin=found.origin._replace(function=None))
    options = {key: description[key] for key in ("name", "average", "classes")}
    return metric(found, per_image=description.get("per_image", False), **options)
