"""What a bounded curve leaves open, as the order of the rows within a bin is lost."""

import numpy as np

from fastmetrics._engine.binning import Bins
from fastmetrics._formulas.counts import ratio


def area_slack(bins: Bins, positives: float, negatives: float) -> float:
    """How far the exact AUC can be from that of the bins."""
    (lows, positive, negative), highs = bins
    return float(np.sum(positive / positives * (negative / negatives), where=lows < highs)) / 2


def precision_bounds(bins: Bins, least_weight: float = 1) -> tuple[float, float]:
    """The least and greatest average precision, if no row weighs less than `least_weight`."""
    (lows, positive, _), highs = bins
    tp, fp, _ = bins.table.accumulate()
    is_tie = lows == highs
    worst = np.where(is_tie, tp[1:], tp[:-1] + least_weight), fp[1:]
    best = tp[1:], np.where(is_tie, fp[1:], fp[:-1])
    bounds = []
    for true, false in (worst, best):
        precision = np.where(false > 0, ratio(true, true + false), 1)
        bounds.append(float(ratio(np.sum(positive * precision, where=positive > 0), tp[-1])))
    return bounds[0], bounds[1]
