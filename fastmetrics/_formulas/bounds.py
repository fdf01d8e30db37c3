"""What a bounded curve leaves open, as the order of the rows within a bin is lost."""

import numpy as np

from fastmetrics._engine.binning import Bins
from fastmetrics._formulas.counts import ratio


def area_bounds(bins: Bins, is_weighted: bool) -> tuple[float, float]:
    """The least and greatest that the exact AUC can be."""
    (lows, positive, negative), highs, _ = bins
    area, _, positives, negatives = bins.table.summarize()
    if not (positives and negatives):
        return area, area
    slack = float(np.sum(positive / positives * (negative / negatives), where=lows < highs)) / 2
    slack += 1e-12 if slack or is_weighted else 0  # room for rounding
    return max(area - slack, 0.0), min(area + slack, 1.0)


def precision_bounds(bins: Bins, is_weighted: bool) -> tuple[float, float]:
    """The least and greatest average precision."""
    least_weight = 0 if is_weighted else 1
    (lows, positive, _), highs, _ = bins
    tp, fp, _ = bins.table.accumulate()
    is_tie = lows == highs
    worst = np.where(is_tie, tp[1:], tp[:-1] + least_weight), fp[1:]
    best = tp[1:], np.where(is_tie, fp[1:], fp[:-1])
    bounds = []
    for true, false in (worst, best):
        precision = np.where(false > 0, ratio(true, true + false), 1)
        bounds.append(float(ratio(np.sum(positive * precision, where=positive > 0), tp[-1])))
    return bounds[0], bounds[1]
