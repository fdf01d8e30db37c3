"""The rows behind each cell of a confusion matrix."""

from typing import Any

import numpy as np

from fastmetrics._engine.counting import NAMES
from fastmetrics._functions.tally import read_columns
from fastmetrics._inputs.columns import Array, factorize, share_classes
from fastmetrics._inputs.options import Data, check_integer


def examples(y_true: Data, y_pred: Data, *, per_cell: int = 6) -> dict[tuple[Any, Any], Array]:
    """Find some rows for each cell of the confusion matrix, to look at its mistakes.

    Parameters
    ----------
    y_true : array-like of shape (n,)
        The true class of each row.
    y_pred : array-like of shape (n,)
        The predicted class of each row.
    per_cell : int, default 6
        The most rows to give for a cell.

    Returns
    -------
    dict
        For each pair of a true and a predicted class that occurs, the positions of its first rows.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> fm.examples(["cat", "dog", "cat", "cat"], ["dog", "dog", "cat", "dog"])["cat", "dog"]
    array([0, 3])
    """
    per_cell = check_integer("per_cell", per_cell, 1)
    truth, predicted, classes = share_classes(*read_columns(y_true, y_pred), NAMES)
    codes, cells = factorize(truth.astype(np.int64) * len(classes) + predicted, "y_true")
    order = codes.astype(np.min_scalar_type(len(cells)), copy=False).argsort(kind="stable")
    sizes = np.bincount(codes)
    starts, labels = (sizes.cumsum() - sizes).tolist(), classes.tolist()
    found = {}
    for cell, start, size in zip(cells.tolist(), starts, sizes.tolist(), strict=True):
        row, column = divmod(cell, len(labels))
        found[labels[row], labels[column]] = order[start : start + min(size, per_cell)].copy()
    return found
