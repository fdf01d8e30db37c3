"""Describe a parameter once, and show it in every docstring that takes it.

In a docstring, a line that holds only `{name}` stands for the text of that name. `documented` knows
the parameters of the tables and the analyses. A layer with others calls `sharing` for a decorator
of its own.
"""

import re
from collections.abc import Callable, Mapping
from inspect import cleandoc
from textwrap import indent
from typing import Any, TypeVar

Item = TypeVar("Item")

_PLACEHOLDER = re.compile(r"^( *)\{(\w+)\}$", re.MULTILINE)


def sharing(texts: Mapping[str, str]) -> Callable[[Item], Item]:
    """Return a decorator that fills the docstring of a function, or of a class and its methods."""

    def fill(item: Any) -> None:
        text = item.__doc__  # None under `python -OO`
        if text and _PLACEHOLDER.search(text):
            item.__doc__ = _PLACEHOLDER.sub(lambda at: indent(cleandoc(texts[at[2]]), at[1]), text)

    def decorate(item: Item) -> Item:
        fill(item)
        if isinstance(item, type):
            for member in vars(item).values():
                fill(getattr(member, "__func__", member))  # a classmethod wraps its function
        return item

    return decorate


PARAMETERS = {
    "y_true": """
        y_true : array-like
            The true class of each row. It may also be a matrix of multilabel indicators, or masks
            or tokens with a class in each cell.
    """,
    "y_pred": """
        y_pred : array-like, optional
            The predicted classes, in the shape of `y_true`.
    """,
    "y_score": """
        y_score : array-like, optional
            One score per row for the positive class, or a score for each class or label.
    """,
    "labels": """
        labels : array-like, optional
            The classes, in the order of the score columns and of the results. Any other class
            raises. By default they are those that occur, sorted, or 0 to k-1 beside k columns.
    """,
    "names": """
        names : mapping or sequence of str, optional
            The classes' names for display: a mapping from label to name, or a name for each label.
    """,
    "pos_label": """
        pos_label : label, optional
            The positive class. It may be left out where the classes are bool, 0/1 or -1/+1.
    """,
    "sample_weight": """
        sample_weight : array-like, optional
            A weight for each row. No weight may be negative.
    """,
    "weight_type": """
        weight_type : {"sampling", "count"}, default "sampling"
            What the weights mean for error bars. With "sampling", each row is one observation
            whatever its weight. With "count", a row of weight 3 stands for three equal rows.
    """,
    "resampling": """
        n_resamples : int, default 2000
            How many resamples the bootstrap draws, where it is used.
        seed : int, default 0
            The bootstrap's result depends on this, and not on the number of threads.
        progress : bool or callable, default False
            True counts the resamples on stderr. A function is called with (done, total).
    """,
    "search": """
        metric : str, Metric or callable, default "f1"
            A metric of confusion counts. It may also be a function to maximise, which takes the
            arrays `tn`, `fp`, `fn` and `tp` by keyword.
        beta : float, optional
            The parameter of the metric "fbeta".
        cost : mapping, optional
            In place of a metric, the price of any of "fp", "fn", "tp" and "tn". The total is
            minimised.
        min_precision, min_recall, max_fpr : float, optional
            Constraints that the threshold must meet. If none can, the call raises.
        max_flagged : int or float, optional
            The most rows that may be flagged. A float up to 1 is a share of the rows.
        confidence : float, optional
            With a value such as 0.95, the constraints hold that surely for the population that the
            rows were drawn from, and not only for these rows.
    """,
    "ax": """
        ax : matplotlib Axes, optional
            Where to draw. By default a new figure is made.
    """,
    "level": """
        level : float, optional
            A confidence level such as 0.95, which adds each metric's interval.
    """,
    "path": """
        path : str or path, optional
            A file to write the page to.
    """,
    "digits": """
        digits : int, default 4
            The number of decimals.
    """,
    "normalize": """
        normalize : {"true", "pred", "all"}, optional
            Divide by the total of each true class, of each predicted class, or of all the rows.
    """,
    "beta": """
        beta : float, optional
            Goes with the name "fbeta": how many times as much recall counts as precision.
    """,
    "score_type": """
        score_type : {"probability", "logit", "raw"}, default "probability"
            The scale of the scores. Raw scores only rank the rows, so they give no loss and have
            no default threshold.
    """,
    "threshold": """
        threshold : float, optional
            A row is predicted positive if its score is at least this. The default is 0.5 for
            probabilities and 0 for logits. A multilabel task also takes one threshold per label.
    """,
    "ignore_label": """
        ignore_label : label or list of labels, optional
            Rows with this true label are left out. None in a list stands for a missing label.
    """,
    "class_axis": """
        class_axis : int, optional
            The axis of the scores along which the classes lie. By default it is 1.
    """,
    "multilabel": """
        multilabel : bool, optional
            Whether a 2-D truth holds an indicator per label, and not a class in each cell. By
            default the shapes decide.
    """,
    "metric": """
        metric : str or Metric
            One of `metric_names()`, or a `Metric`.
    """,
    "metrics": """
        metrics : str, Metric or list of them
            Each is one of `metric_names()`, or a `Metric`.
    """,
    "average": """
        average : {"auto", "binary", "macro", "weighted", "micro"} or None, default "auto"
            How the classes' values are combined. "binary" takes the positive class, "macro" the
            mean, "weighted" the mean by true rows, and "micro" pools the classes. None gives a
            value per class. "auto" is "binary" for two classes of which one is known to be
            positive, and otherwise "macro".
    """,
}

documented = sharing(PARAMETERS)
