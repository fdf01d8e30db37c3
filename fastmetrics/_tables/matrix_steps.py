"""Small batches of a ConfusionMatrix, which one kernel call checks and adds in place."""

from typing import Any

import numpy as np

from fastmetrics._engine.checks import has_fractions
from fastmetrics._inputs.columns import Array, Column, Labels
from fastmetrics._inputs.ignoring import find_ignored
from fastmetrics._inputs.options import Data
from fastmetrics._metrics.of_counts import COUNTS
from fastmetrics._predictions.task import Task
from fastmetrics._sums.square import FEW_ROWS
from fastmetrics._tables.state import State


def add_step(
    state: State, task: Task, truth: Labels, output: Labels, is_scores: bool, weights: Data
) -> bool:
    """False leaves the batch to the full path. The caller holds the table's lock."""
    cells, squares = state.sums[COUNTS], state.squares.get(COUNTS)
    if truth[1] is not None or type(output) is Column:  # whose names may order its columns
        return False
    if is_scores:
        if squares or weights is not None:
            return False
        if task.ignore_label is not None:
            return _add_ignoring(state, task.ignored, truth[0], output[0])
        return bool(cells.add_scores(truth[0], output[0]))
    if task.ignore_label is not None or output[1] is not None:
        return False
    if weights is not None:
        is_plain = type(weights) is np.ndarray and weights.dtype == np.float64
        # The full path notes the first sampling weight, and any fraction among counts.
        is_noted = squares if task.weight_type == "sampling" else not squares
        if not (is_plain and is_noted and (squares or not has_fractions(weights))):
            return False
    return bool(cells.add_rows(truth[0], output[0], weights, task.labels is not None, squares))


def _add_ignoring(state: State, labels: tuple[Any, ...], truth: Array, scores: Array) -> bool:
    if scores.ndim != 2 or not truth.shape == scores.shape[:1] <= (FEW_ROWS,):
        return False
    if not state.lists_ignored and any(label in range(scores.shape[1]) for label in labels):
        return False  # the full path has to note that it has a column
    if (ignored := find_ignored((truth, None), labels)) is not None:
        kept = np.flatnonzero(~ignored)
        truth, scores = truth.take(kept), scores.take(kept, axis=0)
    return bool(len(truth) and state.sums[COUNTS].add_scores(truth, scores))
