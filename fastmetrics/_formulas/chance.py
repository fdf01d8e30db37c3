"""The best that a model which ignores its input can expect. None is no such level."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from fastmetrics._formulas.counts import mean_of_defined, over_classes, ratio
from fastmetrics._inputs.columns import Array


class Support(NamedTuple):
    """What is known of the classes without the model."""

    rows: Array  # the weight of each class
    totals: Array  # that of all the rows that count for it
    is_present: Array  # whether an average of counts includes it
    multilabel: bool

    @property
    def shares(self) -> Array:
        return ratio(self.rows, self.totals)


# The flag says whether classes are averaged. A metric per class gives a level per class.
Chance: TypeAlias = Callable[[Support, bool], Array | float | None]


def constant(level: float) -> Chance:
    return lambda _support, _is_averaged: level


def commonest_class(s: Support, _is_averaged: bool) -> Array | None:
    return None if s.multilabel else s.shares.max(initial=0)


def commonest_classes(k: int) -> Chance:
    return lambda support, _is_averaged: float(np.sort(support.shares)[-k:].sum())


def rarer_answer(s: Support, _is_averaged: bool) -> Array:
    if s.multilabel:
        return mean_of_defined(np.minimum(s.shares, 1 - s.shares), s.totals)
    return np.asarray(1 - s.shares.max(initial=0))


def one_in_true_classes(s: Support, _is_averaged: bool) -> Array:
    return ratio(1, int(np.count_nonzero(s.rows)))


def one_in_present_classes(s: Support, is_averaged: bool) -> Array | None:
    return ratio(1, int(s.is_present.sum())) if is_averaged and not s.multilabel else None


def share_if_present(s: Support, _is_averaged: bool) -> Array:
    return np.where(s.is_present, s.shares, np.nan)


def share_if_true(s: Support, _is_averaged: bool) -> Array:
    return np.where(s.rows > 0, s.shares, np.nan)


def of_top(k: int | None, level: Callable[[Support, bool], Any]) -> Chance:
    """Where there are fewer than `k` rows, the top's empty places count as negatives."""
    if k is None:
        return level
    return lambda s, is_averaged: level(s, is_averaged) * np.minimum(s.totals / k, 1)


def f1_of_flagging_all(s: Support, is_averaged: bool) -> Array | None:
    shares = share_if_present(s, is_averaged)
    return None if is_averaged and not s.multilabel else 2 * shares / (1 + shares)


def log_loss_of_shares(s: Support, _is_averaged: bool) -> Array:
    return _over_labels(chance_log_loss, s) if s.multilabel else chance_log_loss(s.shares)


def brier_of_shares(s: Support, _is_averaged: bool) -> Array:
    loss = _over_labels(chance_brier, s) if s.multilabel else chance_brier(s.shares)
    return loss / 2 if s.multilabel or len(s.rows) == 2 else loss


def _over_labels(loss: Callable[[Array], Array], s: Support) -> Array:
    return mean_of_defined(loss(np.column_stack([s.shares, 1 - s.shares])), s.totals)


# The losses of always predicting the classes' shares, which are on the last axis.


def chance_log_loss(shares: Array) -> Array:
    return over_classes(shares * np.log(1 / np.where(shares > 0, shares, 1)))


def chance_brier(shares: Array) -> Array:
    # 1 - share would lose the others beside a share near 1. Indicators' shares need not sum to 1.
    is_whole = abs(over_classes(shares)[..., None] - 1) < 1e-12
    small = over_classes(np.where(shares > 0.75, 0, shares))[..., None]
    return over_classes(shares * np.where(is_whole & (shares > 0.75), small, 1 - shares))
