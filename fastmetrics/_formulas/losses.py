"""The losses of a model that always predicts the classes' shares, which are on the last axis."""

import numpy as np

from fastmetrics._formulas.counts import over_classes
from fastmetrics._inputs.columns import Array


def chance_log_loss(shares: Array) -> Array:
    return over_classes(shares * np.log(1 / np.where(shares > 0, shares, 1)))


def chance_brier(shares: Array) -> Array:
    # 1 - share would lose the others beside a share near 1. Indicators' shares need not sum to 1.
    is_whole = abs(over_classes(shares)[..., None] - 1) < 1e-12
    small = over_classes(np.where(shares > 0.75, 0, shares))[..., None]
    return over_classes(shares * np.where(is_whole & (shares > 0.75), small, 1 - shares))
