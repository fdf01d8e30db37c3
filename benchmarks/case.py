"""What a benchmark case is, and the list that the suites add to."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
import sklearn.metrics

import fastmetrics as fm

OURS, SKLEARN = "fastmetrics", "scikit-learn"
# Yardsticks are no peers, so they have no answer to check. Reading is summing the inputs.
READING, ONE_AUC, NO_LEVEL, TWO_MODELS = (
    "reading",
    "one AUC",
    "the call without level",
    "two models",
)
YARDSTICKS = READING, ONE_AUC, NO_LEVEL, TWO_MODELS
MILLION = 10**6


class Case(NamedTuple):
    suite: str
    name: str
    rows: int
    build: Callable[[], dict[str, Callable[[], object]]]  # the contenders, on fresh data
    floors: dict[str, float]  # the least ratio to each peer
    tolerance: float  # of the answers; peers that work in float32 need the default

    @property
    def id(self):
        size = f"{self.rows // MILLION}M" if self.rows % MILLION == 0 else f"{self.rows:,}"
        return f"{self.name}, {size}"


CASES = []


def add(suite, name, rows, build, floors=None, tolerance=1e-5):
    CASES.append(Case(suite, name, rows, partial(build, rows), floors or {}, tolerance))


def drop_in(name, *arguments, **options):
    """The same call in both libraries."""
    libraries = {OURS: fm, SKLEARN: sklearn.metrics}
    return {
        title: partial(getattr(library, name), *arguments, **options)
        for title, library in libraries.items()
    }


def assert_same(ours, theirs, tolerance):
    if isinstance(ours, str):
        assert ours == theirs
    elif isinstance(ours, (tuple, list)):
        for part, other in zip(ours, theirs, strict=True):
            assert_same(part, other, tolerance)
    elif ours is not None:
        np.testing.assert_allclose(ours, np.asarray(theirs), rtol=tolerance, atol=1e-9)
