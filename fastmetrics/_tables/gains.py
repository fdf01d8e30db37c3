"""The gains table: the rows in equal parts, from the highest scores down."""

from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from fastmetrics._formulas.counts import ratio
from fastmetrics._inputs.columns import Array
from fastmetrics._render.html import html_table
from fastmetrics._render.text import format_amount, format_number, format_table
from fastmetrics._sums.score_table import ScoreTable

_HEADER = [
    "Bin",
    "From score",
    "Rows",
    "Positives",
    "Capture",
    "Lift",
    "KS",
    "Predicted",
    "Observed",
]


@dataclass(frozen=True, eq=False, repr=False)
class Gains:
    """A gains table, as `ThresholdCurve.gains` returns it.

    The rows are cut into bins of equal size. Each attribute is an array with an entry for each bin,
    from the highest scores down. Tied rows that straddle an edge are shared out, so a count can be
    a fraction.

    Attributes
    ----------
    threshold : ndarray
        The bin's least score.
    rows : ndarray
        The bin's rows, or their weight.
    positives : ndarray
        The bin's positive rows.
    capture : ndarray
        The share of all positives that is in this bin or above it.
    lift : ndarray
        `capture`, divided by the share of all rows that is in this bin or above it.
    ks : ndarray
        `capture`, minus the share of all negatives that is in this bin or above it.
    predicted : ndarray
        The bin's mean probability. It is NaN if the scores give no probabilities.
    observed : ndarray
        The share of the bin's rows that are positive.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> curve = fm.ThresholdCurve([0, 1, 0, 1], [0.2, 0.4, 0.6, 0.8])
    >>> curve.gains(2).predicted
    array([0.7, 0.3])
    """

    threshold: Array
    rows: Array
    positives: Array
    capture: Array
    lift: Array
    ks: Array
    predicted: Array
    observed: Array

    def to_pandas(self) -> Any:
        """Convert the table to a data frame.

        Returns
        -------
        pandas.DataFrame
            A row for each bin, numbered from 1, and a column for each attribute.

        Examples
        --------
        >>> import fastmetrics as fm
        >>> curve = fm.ThresholdCurve([0, 1, 0, 1], [0.2, 0.4, 0.6, 0.8])
        >>> curve.gains(2).to_pandas()["positives"].tolist()
        [1.0, 1.0]
        """
        import pandas as pd

        columns = {field.name: getattr(self, field.name) for field in fields(self)}
        return pd.DataFrame(columns, pd.RangeIndex(1, len(self.rows) + 1, name="bin"))

    def _grid(self) -> tuple[list[str], list[list[str]]]:
        columns = [getattr(self, field.name).tolist() for field in fields(self)]
        return _HEADER, [
            [
                str(place),
                f"{score:.4g}",
                format_amount(rows, 1),
                format_amount(found, 1),
                *map(format_number, rates),
            ]
            for place, (score, rows, found, *rates) in enumerate(zip(*columns, strict=True), 1)
        ]

    def __repr__(self) -> str:
        return format_table(*self._grid())

    def _repr_html_(self) -> str:
        return html_table(*self._grid())


def find_gains(scores: ScoreTable, bins: int, score_type: str) -> Gains:
    """Tied rows that straddle an edge are shared out, so the order of the rows never matters."""
    thresholds, positive, negative = scores.table
    if not len(thresholds):
        raise ValueError("The curve has no rows to make a gains table of.")
    tp, fp, _ = scores.table.accumulate()
    flagged = tp + fp
    edges = np.arange(bins + 1) * flagged[-1] / bins
    expected = np.append(0, (scores.probabilities(score_type) * (positive + negative)).cumsum())
    found, missed, promised = (np.interp(edges, flagged, sums) for sums in (tp, fp, expected))
    rows, capture = np.diff(edges), ratio(found[1:], tp[-1])
    return Gains(
        thresholds.take(flagged.searchsorted(edges[1:] * (1 - 1e-12)) - 1, mode="clip"),
        rows,
        np.diff(found),
        capture,
        capture * flagged[-1] / edges[1:],
        capture - ratio(missed[1:], fp[-1]),
        np.diff(promised) / rows,
        np.diff(found) / rows,
    )
