"""Read each row of a score matrix once, for all that metrics need of it."""

from enum import Flag, auto
from typing import NamedTuple

import numpy as np

from fastmetrics._engine import dispatch
from fastmetrics._engine.losses import comparable
from fastmetrics._inputs.columns import Array
from fastmetrics._inputs.errors import NAN, bad_row
from fastmetrics._inputs.rows import changed_input


class Reads(Flag):
    """What a metric needs of a score matrix, beyond each row's best class."""

    NOTHING = 0
    RANKS = auto()
    SOFTMAX = auto()  # of logits; of probabilities, it needs the matrix
    MATRIX = auto()


class Scan(NamedTuple):
    """A value per row. What was not asked for is None."""

    top: Array  # the first best class
    ranks: Array | None = None  # how many classes come before the true one
    softmax: Array | None = None  # the top probability, the log loss and the Brier score

    def has(self, reads: Reads) -> bool:
        lacks_ranks = self.ranks is None and Reads.RANKS in reads
        return not (lacks_ranks or (self.softmax is None and Reads.SOFTMAX in reads))

    def take(self, rows: Array) -> "Scan":
        top, ranks, softmax = (None if x is None else x.take(rows, axis=-1) for x in self)
        assert top is not None
        return Scan(top, ranks, softmax)


def scan_rows(scores: Array, codes: Array | None, reads: Reads, is_bfloat16: bool) -> Scan | None:
    """Of (rows, classes) or (outer, classes, inner) scores. None means bad data.

    `codes` are the true classes, and -1 for a row that is ignored.
    """
    with_softmax = Reads.SOFTMAX in reads
    scores = scores if is_bfloat16 or with_softmax else comparable(scores)
    found = dispatch.kernels.scan_rows(
        scores, codes, Reads.RANKS in reads, with_softmax, is_bfloat16
    )
    return found and Scan(*found)


def refuse_best(best: Array, name: str) -> None:
    """A row's greatest score is NaN if any is."""
    for row in np.flatnonzero(~np.isfinite(best))[:1].tolist():
        raise bad_row(name, row, NAN if np.isnan(best[row]) else "an infinite best score")


def class_log_odds(logits: Array) -> Array:
    """Each class against the rest, of checked rows. They rank as the softmax does."""
    found = dispatch.kernels.class_log_odds(logits)
    if found is None:
        raise changed_input()
    return found
