"""Metrics of how candidates are ranked: within each group, or along each row of a score matrix."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from fastmetrics._engine.checks import check_scores
from fastmetrics._engine.queries import Ranked, rank_rows, rank_segments
from fastmetrics._inputs.columns import Array
from fastmetrics._inputs.errors import RowError
from fastmetrics._metrics.entries import Totals
from fastmetrics._metrics.of_rows import RowValues
from fastmetrics._metrics.source import GroupView
from fastmetrics._predictions.predictions import Predictions
from fastmetrics._stats.grouping import Grouping


def _values(measure: Callable[[Ranked], Array], ranked: Ranked) -> Array:
    """A query without a relevant row is undefined."""
    return np.where(ranked.relevant > 0, measure(ranked), np.nan)


def _of_matrix(measure: Callable[[Ranked], Array], k: int | None, rows: Predictions) -> Array:
    if rows.form.has_one_score:
        raise ValueError(
            "A ranking metric needs queries. Pass groups= to by_group or compare, or give "
            f"{rows.score_name} a row per query and a column per candidate."
        )
    gains, scores = rows.gains, rows.scores
    if rows.ignored_cells is not None:
        gains = np.where(rows.ignored_cells, 0, gains)
        # Ignored candidates go last, behind even those whose score is -inf.
        scores = np.where(rows.ignored_cells, -np.inf, np.maximum(scores, np.finfo(float).min))
    if gains.ndim == 1:
        gains = gains[:, None] == np.arange(rows.form.columns)
    return _values(measure, rank_rows(gains, scores, k, rows.score_name))


@dataclass(frozen=True, kw_only=True)
class QueryValues(RowValues):
    measure: Callable[[Ranked], Array]
    k: int | None
    keeps_rows_whole = True

    def view_groups(
        self, rows: Predictions, grouping: Grouping, by_class: bool
    ) -> Iterator[GroupView[Totals]]:
        if not rows.form.has_one_score:
            yield from super().view_groups(rows, grouping, by_class)
            return
        if rows.weights is not None:
            raise ValueError("sample_weight does not apply to the candidates within a query.")
        try:
            ordered = grouping.order(rows.gains), grouping.order(rows.scores)
            ranked = rank_segments(*ordered, grouping.starts, self.k)
        except RowError:
            check_scores(rows.scores, rows.score_name, masks=True)  # by the row that the user knows
            raise
        values = _values(self.measure, ranked)
        totals = Totals(np.ones(len(values)), values)
        yield GroupView(slice(None), totals, positives=ranked.relevant)


def query_values(name: str, measure: Callable[[Ranked], Array], k: int | None) -> QueryValues:
    key, values = name if k is None else f"{name}_{k}", partial(_of_matrix, measure, k)
    return QueryValues(key, values, takes_raw_scores=True, measure=measure, k=k)
