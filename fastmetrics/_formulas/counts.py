"""Count metrics. The last axis is the class; any axes before it are a batch. Undefined is NaN."""

from typing import NamedTuple

import numpy as np

from fastmetrics._engine.counting import mend_true_negatives
from fastmetrics._engine.dispatch import kernels
from fastmetrics._inputs.columns import Array


def ratio(numerator: Array | float, denominator: Array | float) -> Array:
    quotient: Array = kernels.ratio(numerator, denominator)
    return quotient


def over_classes(values: Array) -> Array:
    total: Array = np.add.reduce(values, axis=-1)
    return total


class Counts(NamedTuple):
    """Each class against the rest, as float64."""

    tn: Array
    fp: Array
    fn: Array
    tp: Array

    @classmethod
    def of_matrix(cls, matrix: Array) -> "Counts":
        tp = matrix.diagonal(axis1=-2, axis2=-1)
        off_diagonal = ~np.eye(matrix.shape[-1], dtype=bool)
        fp, fn = (np.add.reduce(matrix, axis, where=off_diagonal) for axis in (-2, -1))
        rows = tp + fn
        tn = np.maximum(over_classes(rows)[..., None] - rows - fp, 0)
        counts = np.array([tn, fp, fn, tp], np.float64)
        if matrix.ndim == 2 and matrix.dtype.kind == "f":
            mend_true_negatives(
                counts, lambda c: matrix.sum(where=np.outer(off_diagonal[c], off_diagonal[c]))
            )
        return cls(*counts)

    @classmethod
    def of_pairs(cls, truth: Array, predicted: Array, weights: Array, size: int) -> "Counts":
        """From rows as class numbers below `size`."""
        weights = weights.astype(np.float64)
        is_right = truth == predicted
        tp, fn = (np.bincount(truth, weights * side, size) for side in (is_right, ~is_right))
        fp = np.bincount(predicted, weights * ~is_right, size)
        counts = np.array([np.maximum(weights.sum() - tp - fn - fp, 0), fp, fn, tp])
        mend_true_negatives(counts, lambda c: weights.sum(where=(truth != c) & (predicted != c)))
        return cls(*counts)

    def with_negative_class(self) -> "Counts":
        """From the positive class's counts, with no class axis, to those of both classes."""
        # The class axis is outermost in memory, where NumPy sums over it quickly.
        tn_tp, fn_fp = np.array([self.tn, self.tp]), np.array([self.fn, self.fp])
        cells = tn_tp[::-1], fn_fp, fn_fp[::-1], tn_tp
        return Counts(*(np.moveaxis(cell, 0, -1) for cell in cells))

    def of_class(self, index: int | Array | None) -> "Counts":
        """None stands for a class without rows."""
        if index is None:
            total = over_classes(self.tp + self.fn)
            return Counts(total, 0 * total, 0 * total, 0 * total)
        return Counts(*(cell[..., index] for cell in self))

    def pooled(self) -> "Counts":
        return Counts(*map(over_classes, self))

    def as_shares(self) -> "Counts":
        """Scale by a power of two to a total near 1, so that products stay in range."""
        total = over_classes(self.tp + self.fn)[..., None]
        scale = np.ldexp(1.0, -np.maximum(np.frexp(total)[1], -1000))
        return Counts(*(cell * scale for cell in self))


def mean_of_defined(values: Array, weights: Array | None = None) -> Array:
    """The mean over the last axis without NaNs; a plain one where the weights are all 0."""
    total = over_classes(values)
    if weights is None and total.ndim == 0 and total == total and values.size:
        return total / values.size
    defined = values == values
    values = np.where(defined, values, 0.0)
    plain = ratio(over_classes(values), over_classes(defined))
    if weights is None:
        return plain
    weights = weights * defined
    weight = np.add.reduce(weights, axis=-1, dtype=np.float64)
    return np.where(weight > 0, ratio(over_classes(values * weights), weight), plain)


# Per class.


def precision(c: Counts) -> Array:
    return ratio(c.tp, c.tp + c.fp)


def recall(c: Counts) -> Array:
    return ratio(c.tp, c.tp + c.fn)


def specificity(c: Counts) -> Array:
    return ratio(c.tn, c.tn + c.fp)


def npv(c: Counts) -> Array:
    return ratio(c.tn, c.tn + c.fn)


def false_positive_rate(c: Counts) -> Array:
    return ratio(c.fp, c.fp + c.tn)


def false_negative_rate(c: Counts) -> Array:
    return ratio(c.fn, c.fn + c.tp)


def false_discovery_rate(c: Counts) -> Array:
    return ratio(c.fp, c.tp + c.fp)


def selection_rate(c: Counts) -> Array:
    return ratio(c.tp + c.fp, c.tp + c.fp + c.fn + c.tn)


def jaccard(c: Counts) -> Array:
    return ratio(c.tp, c.tp + c.fp + c.fn)


def fbeta(c: Counts, beta: float = 1.0) -> Array:
    if beta == 1:
        hits = c.tp + c.tp
        return ratio(hits, hits + c.fn + c.fp)
    if beta == 0 or beta > 1e100:
        return recall(c) if beta else precision(c)
    return ratio(c.tp, c.tp + c.fn * (beta**2 / (1 + beta**2)) + c.fp / (1 + beta**2))


def youden_j(c: Counts) -> Array:
    return recall(c) - false_positive_rate(c)


def _rate_ratio(rate: Array, other: Array) -> Array:
    """Infinite where only the second is 0, so that the extreme case keeps its rank."""
    with np.errstate(all="ignore"):
        return np.asarray(rate / other)


def positive_likelihood_ratio(c: Counts) -> Array:
    return _rate_ratio(recall(c), false_positive_rate(c))


def negative_likelihood_ratio(c: Counts) -> Array:
    return _rate_ratio(false_negative_rate(c), specificity(c))


# Over all classes. None of these subtracts two large sums.


def accuracy(c: Counts) -> Array:
    return ratio(over_classes(c.tp), over_classes(c.tp + c.fn))


def error_rate(c: Counts) -> Array:
    return ratio(over_classes(c.fn), over_classes(c.tp + c.fn))


def balanced_accuracy(c: Counts) -> Array:
    return mean_of_defined(recall(c))


def _covariance(c: Counts) -> Array:
    return over_classes(c.tp * c.tn - c.fp * c.fn)


def mcc(c: Counts) -> Array:
    """By convention 0, not undefined, where one side holds a single class."""
    c = c.as_shares()
    true_spread = over_classes((c.tp + c.fn) * (c.tn + c.fp))
    predicted_spread = over_classes((c.tp + c.fp) * (c.tn + c.fn))
    larger = np.maximum(true_spread, predicted_spread)  # this form gives a perfect model exactly 1
    spread = larger * np.sqrt(ratio(np.minimum(true_spread, predicted_spread), larger))
    return np.where(spread > 0, np.clip(ratio(_covariance(c), spread), -1, 1), 0.0)


def cohen_kappa(c: Counts) -> Array:
    c = c.as_shares()
    return ratio(_covariance(c), over_classes((c.tp + c.fn) * (c.tn + c.fn)))


# Of a whole matrix.


def weighted_kappa(matrix: Array, power: int) -> Array:
    """Kappa where a mistake costs the distance between the two classes to this power."""
    shares = ratio(matrix, matrix.sum(axis=(-2, -1), keepdims=True))
    places = np.arange(matrix.shape[-1], dtype=np.float64)
    cost = np.abs(places[:, None] - places) ** power
    by_chance = over_classes((shares.sum(-1) @ cost) * shares.sum(-2))
    return 1 - ratio((shares * cost).sum(axis=(-2, -1)), by_chance)


def normalize_matrix(matrix: Array, over: str) -> Array:
    """Divide by the totals of each "true" class, each "pred" class or "all"."""
    axis = {"true": -1, "pred": -2, "all": (-2, -1)}[over]
    return ratio(matrix, matrix.sum(axis=axis, keepdims=True))  # type: ignore[call-overload]
