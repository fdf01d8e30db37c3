"""A slow and obvious twin of each kernel. Sums are in extended precision."""

from itertools import permutations

import numpy as np
from scipy.special import log_softmax

from fastmetrics._engine.losses import Loss
from fastmetrics._engine.sorting import Coordinates, Keep


def _weights(weights, rows):
    return np.ones(rows, np.longdouble) if weights is None else weights.astype(np.longdouble)


def _sum_by(index, weights, size):
    sums = np.zeros(size, np.longdouble)
    np.add.at(sums, index, weights)
    return sums


def ratio(numerator, denominator):
    with np.errstate(all="ignore"):
        return np.where(denominator == 0, np.nan, np.divide(numerator, denominator))


def mask_greater_label(labels):
    classes = np.unique(labels)
    return None if len(classes) > 2 else (labels == classes[-1], classes[0], classes[-1])


def count_pairs(truth, predicted, weights, dense):
    classes, codes = np.unique([truth, predicted], return_inverse=True)
    (a, b), size, weights = codes.reshape(2, -1), len(classes), _weights(weights, len(truth))
    if dense:
        return classes, _sum_by(a * size + b, weights, size * size).reshape(size, size)
    tp = _sum_by(a, weights * (a == b), size)
    fn, fp = (_sum_by(side, weights * (a != b), size) for side in (a, b))
    return classes, np.array([weights.sum() - tp - fn - fp, fp, fn, tp])


def count_indicators(truth, predicted, weights):
    cells = np.array([a & b for a in (~truth, truth) for b in (~predicted, predicted)])
    weights, exact = _weights(weights, len(truth)), (truth == predicted).all(axis=1)
    return weights @ cells, cells.sum(axis=2), weights[exact].sum(), weights[~exact].sum()


def tabulate_scores(is_positive, scores, weights):
    distinct, index = np.unique(scores, return_inverse=True)
    weights = _weights(weights, len(scores))
    sums = [_sum_by(index, weights * side, len(distinct)) for side in (is_positive, ~is_positive)]
    return [column[sums[0] + sums[1] > 0][::-1] for column in (distinct, *sums)]


def summarize_table(positive, negative, max_fpr):
    tp, fp = (np.append(0, column).cumsum(dtype=np.longdouble) for column in (positive, negative))
    fpr, tpr = ratio(fp, fp[-1]), ratio(tp, tp[-1])
    widths = np.diff(np.minimum(fpr, max_fpr))
    rises = np.diff(tpr) * np.nan_to_num(ratio(widths, np.diff(fpr)))
    area = (widths * (tpr[:-1] + rises / 2)).sum() if tp[-1] and fp[-1] else np.nan
    precisions = np.nan_to_num(ratio(tp, tp + fp))[1:]
    return area, (np.diff(tpr) * precisions).sum() if tp[-1] else np.nan, tp[-1], fp[-1]


def summarize_scores(is_positive, scores, weights, max_fpr):
    return summarize_table(*tabulate_scores(is_positive, scores, weights)[1:], max_fpr)


def trace_table(positive, negative, keep, coordinates):
    """The coordinates, and the rows that are kept."""
    tp, fp = positive.cumsum(), negative.cumsum()
    fn, tn = (np.append(side[::-1].cumsum()[::-1], 0) for side in (positive, negative))
    kept = np.ones(len(tp), bool)
    first = 0 if coordinates == Coordinates.DET else 1
    if keep == Keep.ROC_CORNERS:
        steps = np.diff([np.append(0, tp), np.append(0, fp)], 2)
        kept[first:-1] = steps.any(axis=0)[first:]
    elif keep == Keep.RECALL_CHANGES:
        kept[first:-1] = positive[first:-1] + positive[first + 1 :] > 0
    tp, fp = np.append(0, tp[kept]), np.append(0, fp[kept])
    fn, tn = fn[np.append(True, kept)], tn[np.append(True, kept)]
    positives, negatives = tp[-1] or 1, fp[-1] or 1
    columns = {
        Coordinates.COUNTS: (tp, fp),
        Coordinates.ROC: (tp / positives, fp / negatives),
        Coordinates.PRECISION: (tp / positives, np.append(1, ratio(tp, tp + fp)[1:])),
        Coordinates.DET: (fn / positives, fp / negatives),
        Coordinates.CONFUSION: (tp, fp, fn, tn),
    }[coordinates]
    return *columns, np.flatnonzero(kept)


def check_runs(is_positive, scores, counts, runs):
    """Runs fall with the score, and one that has a positive row is the whole of one score."""
    sides = [
        np.bincount(runs[side], minlength=counts.shape[1]) for side in (is_positive, ~is_positive)
    ]
    assert np.array_equal(counts, sides)
    order = scores.argsort()[::-1]
    steps, is_tied = np.diff(runs[order]), scores[order[1:]] == scores[order[:-1]]
    assert (steps >= 0).all()
    assert not steps[is_tied].any()
    assert not counts[0, runs[order[1:]][~is_tied & (steps == 0)]].any()


def row_losses(codes, scores, loss, parameter):
    scores = scores.astype(np.float64)
    if scores.ndim == 1:
        scores = np.column_stack([0 * scores if loss == Loss.HINGE else 1 - scores, scores])
    is_own = codes[:, None] == np.arange(scores.shape[1])
    if loss == Loss.LOG:
        return -np.log(scores[is_own].clip(parameter, 1 - parameter))
    if loss == Loss.BRIER:
        return parameter * ((scores.clip(0, 1) - is_own) ** 2).sum(axis=1)
    if loss == Loss.HINGE:
        return (1 - (scores[is_own] - np.where(is_own, -np.inf, scores).max(axis=1))).clip(0)
    best = scores.argsort(axis=1, kind="stable")[:, ::-1][:, :parameter]
    return (best == codes[:, None]).any(axis=1)


def trapezoids(x, y):
    x, y = x.astype(np.longdouble), y.astype(np.longdouble)
    return np.trapezoid(y, x), (np.diff(x) > 0).any(), (np.diff(x) < 0).any()


def sum_bins(values, others, weights, edges):
    index, weights = edges.searchsorted(values), _weights(weights, len(values))
    terms = [weights, weights * values, weights * others, weights * values * others]
    return np.column_stack([_sum_by(index, term, len(edges)) for term in terms])


def weigh_boundaries(lows, highs, above):
    def key(score):
        bits = int(np.float64(abs(score)).view(np.int64))
        return (bits if score < 0 else -bits) % 2**64

    levels = [(key(a) ^ key(b)).bit_length() for a, b in zip(lows[:-1], highs[1:], strict=True)]
    weights = []
    for i, level in enumerate(levels):
        first = max((j for j in range(i) if levels[j] > level), default=-1)
        last = min(
            (j for j in range(i + 1, len(levels)) if levels[j] >= level), default=len(levels)
        )
        weights.append(above[last + 1] - above[first + 1])
    return weights


def draw_weights(centres, slopes, quantiles, seed, first, count):
    def split_mix(key, counters):
        bits = np.uint64(key) + counters.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
        for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
            bits = (bits ^ bits >> shift) * np.uint64(factor)
        return bits ^ bits >> 31

    keys, units = split_mix(seed, first + np.arange(count)), len(centres)
    picks = np.array([split_mix(key, np.arange(units)).view(np.uint16)[:units] for key in keys])
    return (centres + slopes * quantiles[1 * (centres == 0), picks % quantiles.shape[1]]) ** 3


def add_to_cells(size, weights, units, cells, amounts):
    return [_sum_by(cells, draw[units] * _weights(amounts, len(units)), size) for draw in weights]


def softmax(logits, codes):
    """Each row's top probability, log loss and Brier score."""
    logs = log_softmax(logits.astype(np.float64), axis=1)
    is_true = np.arange(logits.shape[1]) == codes[:, None]
    losses = np.nan_to_num(-logs[is_true], posinf=-np.log(np.finfo(float).eps))
    return np.exp(logs.max(axis=1)), losses, ((np.exp(logs) - is_true) ** 2).sum(axis=1)


def class_log_odds(logits):
    wide = np.maximum(logits.astype(np.float64), -1e300)
    others = [np.logaddexp.reduce(np.delete(wide, c, 1), axis=1) for c in range(wide.shape[1])]
    return wide - np.column_stack(others)


def slopes(table, of_precision, max_fpr):
    """A table's summary, and its slopes times the factor that makes their variance unbiased."""

    def measure(moved):
        return float(summarize_table(*moved, max_fpr)[of_precision])

    found = np.zeros(table.shape)
    for cell in zip(*table.nonzero(), strict=True):
        step = np.zeros(table.shape)
        step[cell] = 1e-7
        found[cell] = (measure(table + step) - measure(table - step)) / 2e-7
    rows = table.sum(axis=1, keepdims=True)
    return measure(table), found * np.sqrt(rows / (rows - 1))


def _gains_in_order(gains, k):
    discounts = 1 / np.log2(np.arange(len(gains[:k]), dtype=np.longdouble) + 2)
    hits = np.flatnonzero(gains[:k] > 0)
    dcg, ideal = gains[:k] @ discounts, np.sort(gains)[::-1][:k] @ discounts
    return dcg, ideal, 1 / (hits[0] + 1) if len(hits) else 0, len(hits) > 0, len(hits)


def rank_by_brute_force(gains, scores, k):
    """The fields of `Ranked`, as their mean over every order that a few scores allow."""
    orders = np.array(list(permutations(range(len(gains)))))
    orders = orders[(scores[orders[:, :-1]] >= scores[orders[:, 1:]]).all(axis=1)]
    fields = [_gains_in_order(gains[order], k) for order in orders]
    return *np.mean(fields, axis=0), (gains > 0).sum()


def rank_query(gains, scores, k):
    """The same for any size: each rank holds the mean of its tie."""
    index = np.unique(scores, return_inverse=True)[1]
    sizes = np.bincount(index)[::-1]
    gain, relevant = (_sum_by(index, x, len(sizes))[::-1] for x in (gains, gains > 0))
    dcg, ideal = _gains_in_order((gain / sizes).repeat(sizes), k)[0], _gains_in_order(gains, k)[1]
    # The chance that a rank is relevant if none above it is.
    left = sizes.cumsum().repeat(sizes) - np.arange(len(gains))
    chances = np.minimum(relevant.repeat(sizes) / left, 1)[:k]
    firsts = chances * np.append(1, 1 - chances).cumprod()[:-1]
    reciprocal = (firsts / np.arange(1, len(firsts) + 1)).sum()
    found = (relevant / sizes).repeat(sizes)[:k].sum()
    return dcg, ideal, reciprocal, firsts.sum(), found, relevant.sum()


def rank_labels(is_true, scores):
    """Label-ranking average precision, ranking loss and coverage."""
    if scores.itemsize == 2:  # NumPy 2.4 can misplace a tiny float16
        scores = scores.astype(np.float64)
    own = np.sort(scores[is_true])
    ranks, trues = (len(x) - x.searchsorted(own) for x in (np.sort(scores), own))
    pairs = len(own) * (len(scores) - len(own))
    if not pairs:
        return 1, 0, len(own)
    return (trues / ranks).mean(), (ranks - trues).sum() / pairs, ranks.max()
