"""The losses of a model that always predicts the classes' shares, which are on the last axis."""

import numpy as np

from fastmetrics._formulas.counts import over_classes
from fastmetrics._inputs.columns import Array


def chance_log_loss(shares: Array) -> Array:
    return over_classes(shares * np.log(1 / np.where(shares > 0, shares, 1)))


def chance_brier(shares: Array) -> Array:
    return over_classes(shares * (1 - shares))
