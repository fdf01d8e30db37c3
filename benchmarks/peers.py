"""The other ways to get each number, written for speed."""

import numpy as np
import scors
import torch
from torchmetrics import functional as tm


def numpy_matrix(y, pred, classes, weights=None):
    cells = np.bincount(y * classes + pred, weights, minlength=classes * classes)
    return cells.reshape(classes, classes)


def numpy_macro_f1(y, pred, classes):
    matrix = numpy_matrix(y, pred, classes)
    sizes = matrix.sum(axis=0) + matrix.sum(axis=1)
    return (2 * matrix.diagonal()[sizes > 0] / sizes[sizes > 0]).mean()


def numpy_auc(y, score):
    """Sort each class and rank one in the other, which is faster than an argsort."""
    is_positive = y == 1
    positives, negatives = np.sort(score[is_positive]), np.sort(score[~is_positive])
    below = sum(negatives.searchsorted(positives, side).sum() for side in ("left", "right"))
    return below / 2 / len(positives) / len(negatives)


def numpy_average_precision(y, score):
    positives, everything = np.sort(score[y == 1]), np.sort(score)
    found = len(positives) - positives.searchsorted(positives)
    return (found / (len(everything) - everything.searchsorted(positives))).mean()


def numpy_log_loss(y, score):
    own = np.where(y, score, 1 - score) if score.ndim == 1 else score[np.arange(len(y)), y]
    return -np.log(own.clip(2.0**-52, 1 - 2.0**-52)).mean()


def numpy_ndcg(gains, score, k):
    """Select the best k of each row before sorting. It checks nothing and ignores ties."""
    discounts = 1 / np.log2(np.arange(k, 0, -1) + 1)
    top = np.argpartition(score, -k, axis=1)[:, -k:]
    top = np.take_along_axis(top, np.take_along_axis(score, top, 1).argsort(axis=1), 1)
    ideal = np.sort(np.partition(gains, -k, axis=1)[:, -k:], axis=1) @ discounts
    return (np.take_along_axis(gains, top, 1) @ discounts / np.where(ideal, ideal, 1)).mean()


def for_matrix(y, pred, classes):
    tensors = torch.from_numpy(pred), torch.from_numpy(y)
    task = "binary" if classes == 2 else "multiclass"
    return {
        "NumPy": lambda: numpy_matrix(y, pred, classes),
        "torchmetrics": lambda: tm.confusion_matrix(
            *tensors, task, num_classes=classes, validate_args=False
        ),
    }


def for_macro_f1(y, pred, classes):
    tensors = torch.from_numpy(pred), torch.from_numpy(y)
    return {
        "NumPy": lambda: numpy_macro_f1(y, pred, classes),
        "torchmetrics": lambda: tm.f1_score(
            *tensors, "multiclass", num_classes=classes, average="macro", validate_args=False
        ),
    }


def for_ranking(name, y, score, weights=None):
    """scors gets its labels ready in the dtype that it is fastest with."""
    is_auc, narrow = name == "roc_auc_score", y.astype(np.uint8)
    peers = {}
    if score.dtype in (np.float32, np.float64):
        function = scors.roc_auc if is_auc else scors.average_precision
        peers["scors"] = lambda: function(narrow, score, weights=weights)
    if weights is None:
        peers["NumPy"] = lambda: (numpy_auc if is_auc else numpy_average_precision)(y, score)
    if weights is None and score.min() >= 0 and score.max() <= 1 and len(y) <= 10**6:
        tensors = torch.tensor(score), torch.from_numpy(y)
        sweep = tm.auroc if is_auc else tm.average_precision
        peers["torchmetrics"] = lambda: sweep(*tensors, "binary", validate_args=False)
    return peers
