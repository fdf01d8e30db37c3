"""Asking a fitted classifier for its scores."""

from typing import Any

import numpy as np

from fastmetrics._inputs.columns import read_numbers
from fastmetrics._inputs.errors import bad_option, check_choice

_METHODS = ("predict_proba", "decision_function")


def check_classifier(estimator: Any) -> None:
    """Refuse what declares itself a regressor, a clusterer or the like."""
    if hasattr(estimator, "__sklearn_tags__") and (
        estimator.__sklearn_tags__().estimator_type != "classifier"
    ):
        raise bad_option("estimator", type(estimator).__name__, "a classifier")


def positive_scores(
    estimator: Any, X: Any, response_method: str, pos_label: Any
) -> tuple[Any, Any]:
    """Return (scores that rise with the positive class, that class)."""
    check_choice("response_method", response_method, ("auto", *_METHODS))
    check_classifier(estimator)
    wanted = _METHODS if response_method == "auto" else (response_method,)
    method = next((name for name in wanted if hasattr(estimator, name)), None)
    if method is None:
        raise AttributeError(f"{type(estimator).__name__} has no {' or '.join(wanted)} method.")
    # Scoring comes first so that an unfitted estimator raises its own error.
    scores = read_numbers(getattr(estimator, method)(X), f"the result of {method}")
    classes = np.asarray(estimator.classes_, object).tolist()
    if len(classes) != 2 or scores.ndim > 2 or scores.shape[1:] > (2,):
        raise ValueError(f"estimator must be a binary classifier, but has {len(classes)} classes.")
    if pos_label is None:
        pos_label = classes[1]
    elif pos_label not in classes:
        raise bad_option("pos_label", pos_label, f"one of the estimator's classes {classes}")
    index = classes.index(pos_label)
    if scores.shape[1:] == (2,):
        return scores[:, index], pos_label
    # A single column belongs to the second class.
    return scores if index else np.negative(scores, dtype=float), pos_label
