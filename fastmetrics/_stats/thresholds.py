"""Search a threshold table for its best point under constraints."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from fastmetrics._formulas.counts import Counts, ratio
from fastmetrics._formulas.curves import for_each_part
from fastmetrics._inputs.columns import Array
from fastmetrics._stats.distributions import normal_quantile
from fastmetrics._stats.proportions import lower_bound, tally

_CLEAR_PASS = 1.3  # set by simulation; benchmarks/coverage.py checks it


class Constraint(NamedTuple):
    """A floor or a ceiling on the share that some cells have of themselves and some others."""

    name: str
    limit: float
    hits: str  # names of cells, with spaces between them
    misses: str
    in_rows: bool = False  # the limit is on the hits themselves
    rounding: float = 0  # of weighted sums, which must not fail a point that is on the limit

    @property
    def is_floor(self) -> bool:
        return self.name.startswith("min")

    def reached(self, counts: Counts, squares: Counts | None = None, z: float = 0) -> Array:
        """The value at each point, or with z > 0 its confidence bound on the unfavourable side."""
        hits, misses = (tally(counts, squares, cells) for cells in (self.hits, self.misses))
        whole = hits.weight + misses.weight
        if not z:
            return np.asarray(hits.weight if self.in_rows else ratio(hits.weight, whole))
        if self.is_floor:
            return lower_bound(hits, misses, z)
        bound = 1 - lower_bound(misses, hits, z)
        bound[0] = 0  # flagging nothing is certain to flag nothing
        return bound * whole if self.in_rows else bound

    def holds(self, values: Array) -> Array:
        slack = self.rounding * self.limit
        return values >= self.limit - slack if self.is_floor else values <= self.limit + slack


def _z(risk: float) -> float:
    return -normal_quantile(risk)


def _confident_run(
    constraint: Constraint, counts: Counts, squares: Counts | None, risk: float
) -> tuple[Array, Array]:
    """Return (values, where they hold) for precision, which can pass by luck at any threshold.

    The search starts at the safest point, which must pass a test corrected for that choice, and
    stops on each side at the first threshold that fails. Going too far then needs a false pass at
    the true boundary, whose chance is the stated risk.

    Where the start only just passes, the samples that get an answer at all are the lucky ones, and
    up to a fifth of their answers would miss. There every step takes the corrected test.
    """
    reached = partial(constraint.reached, counts, squares)
    looks = 2 * math.log2(2 + tally(counts, squares, "tp").rows[-1])
    strict_z = _z(risk / looks)
    strict = np.nan_to_num(reached(strict_z))
    start = int(strict.argmax())
    is_clear = constraint.holds(reached(_CLEAR_PASS * strict_z)).any()
    passes = constraint.holds(reached(_z(risk)) if is_clear else strict)
    failures = np.cumsum(~passes)
    return strict, passes & (failures == failures[start]) & (strict[start] >= constraint.limit)


def feasible_points(
    counts: Counts, squares: Counts | None, constraints: list[Constraint], confidence: float | None
) -> Array:
    """The mask of the points that meet every constraint. Raises if there is none."""
    risk = (1 - confidence) / len(constraints) if confidence else 0
    feasible = np.ones(len(counts.tp), bool)
    met: list[str] = []
    for constraint in constraints:
        if risk and constraint.name == "min_precision":
            values, holds = _confident_run(constraint, counts, squares, risk)
        else:
            values = constraint.reached(counts, squares, _z(risk) if risk else 0)
            holds = constraint.holds(values)
        holds &= feasible
        if not holds.any():
            raise _unreachable(constraint, values[feasible], met, confidence)
        feasible = holds
        met.append(f"{constraint.name}={constraint.limit:g}")
    return feasible


def _unreachable(
    constraint: Constraint, values: Array, met: list[str], confidence: float | None
) -> ValueError:
    best = (np.fmax if constraint.is_floor else np.fmin).reduce(values)
    beside = f" together with {' and '.join(met)}" if met else ""
    beside += f" at confidence {confidence:g}" if confidence else ""
    found = f"the best that any reaches is {constraint.name}={best:.6g}"
    found = found if best == best else "it is undefined here"
    return ValueError(
        f"No threshold meets {constraint.name}={constraint.limit:g}{beside}; {found}."
    )


def constraints_of(
    min_precision: float | None,
    min_recall: float | None,
    max_fpr: float | None,
    max_flagged: float | None,
) -> list[Constraint]:
    """Ceilings come first: flagging nothing meets them, so an error is always about a floor."""
    in_rows = max_flagged is not None and (isinstance(max_flagged, int) or max_flagged > 1)
    candidates = [
        ("max_flagged", max_flagged, "tp fp", "fn tn"),
        ("max_fpr", max_fpr, "fp", "tn"),
        ("min_recall", min_recall, "tp", "fn"),
        ("min_precision", min_precision, "tp", "fp"),
    ]
    return [
        Constraint(name, limit, hits, misses, name == "max_flagged" and in_rows)
        for name, limit, hits, misses in candidates
        if limit is not None
    ]


def evaluate(objective: Callable[[Counts], Array], counts: Counts) -> Array:
    """Apply one of our formulas to every point."""
    values = np.empty(len(counts.tp))

    def fill(part: slice) -> None:
        values[part] = objective(Counts(*(cell[part] for cell in counts)))

    for_each_part(fill, len(values))
    return values


def best_point(
    values: Array, higher_is_better: bool, feasible: Array | None, rounding: float
) -> int:
    """The first best point, so the highest of those equal within `rounding`. NaN never wins."""
    better = np.fmax if higher_is_better else np.fmin

    def candidates(part: slice) -> Array:
        return values[part] if feasible is None else np.where(feasible[part], values[part], np.nan)

    def first_at_best(found: Array) -> int:
        is_best = found >= best - rounding if higher_is_better else found <= best + rounding
        return int(is_best.argmax())

    parts, bests = zip(
        *for_each_part(lambda part: (part, better.reduce(candidates(part))), len(values)),
        strict=True,
    )
    best = better.reduce(bests)
    if best != best:
        raise ValueError("The metric is undefined at every threshold that meets the constraints.")
    part: slice = parts[first_at_best(np.array(bests))]
    return int(part.start) + first_at_best(candidates(part))
