"""Small batches of a Report, which are checked at once and measured together later.

One look at many batches costs little more than a look at each.
"""

import numpy as np

from fastmetrics._engine import dispatch
from fastmetrics._engine.truth import are_places
from fastmetrics._inputs.batches import Arguments
from fastmetrics._inputs.columns import Array, Column, Labels, is_bfloat16
from fastmetrics._inputs.rows import FINITE
from fastmetrics._predictions.predictions import Predictions
from fastmetrics._predictions.task import Task
from fastmetrics._tables.base import Table
from fastmetrics._tables.state import State

_MOST_SCORES, _MOST_ROWS = 1 << 18, 1 << 15  # that wait, and stay in cache


def has_plain_rows(task: Task, state: State) -> bool:
    """Whether a table's batches are class numbers with scores, so that a range checks them."""
    form = state.form
    if form is None or form.multilabel or form.has_predictions or None in task.ignored:
        return False
    if form.has_one_score:
        return set(state.seen) == {0, 1} and task.pos_label in (None, 1)
    return state.labels is None and (task.labels is None or are_places(task.labels))


class Steps:
    """For a table that `has_plain_rows`. The caller holds its lock."""

    def __init__(self, task: Task, columns: int) -> None:
        self._bounds = (0.0, 1.0) if task.score_type == "probability" else FINITE
        self._shape, self._last_class = (columns,) if columns > 1 else (), max(columns, 2) - 1
        self._room, self.size = min(_MOST_SCORES // columns, _MOST_ROWS), 0
        self._truth = self._scores = np.empty(0)

    def offer(self, labels: Labels, output: Labels, table: Table) -> bool:
        """Take a batch, or return False if it needs a closer look."""
        (truth, classes), scores = labels, output[0]
        is_plain = classes is None and type(output) is not Column and truth.dtype.kind in "biu"
        if not (is_plain and truth.ndim == 1 and scores.shape == truth.shape + self._shape):
            return False
        if 4 * len(truth) > self._room or not self._holds(scores):
            return False
        if self.size + len(truth) > self._room:
            self.flush(table)
        rows, is_within = slice(self.size, self.size + len(truth)), dispatch.kernels.is_within
        self._truth[rows], self._scores[rows] = truth, scores
        is_valid = is_within(self._scores[rows].ravel(), *self._bounds)
        if not (is_valid and is_within(self._truth[rows], 0, self._last_class)):
            return False
        self.size = rows.stop
        return True

    def _holds(self, scores: Array) -> bool:
        """The first batch decides the dtype."""
        if not len(self._truth):
            self._scores = np.empty((self._room, *self._shape), scores.dtype)
            self._truth = np.empty(self._room, np.int64)
        dtype = self._scores.dtype
        return scores.dtype == dtype and is_bfloat16(scores.dtype) == is_bfloat16(dtype)

    def flush(self, table: Table) -> None:
        scratch, rows = table._scratch(), slice(self.size)
        scratch._add(
            Predictions(table._task, Arguments(self._truth[rows], None, self._scores[rows]))
        )
        table._state, self.size = scratch._state, 0  # in one step, so that Ctrl-C repeats nothing
