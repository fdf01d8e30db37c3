"""The test rows of each fold that scikit-learn's `cross_validate` made."""

from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from fastmetrics._functions.displays.estimators import positive_scores
from fastmetrics._inputs.rows import check_rows


class Fold(NamedTuple):
    estimator: Any
    X: Any
    y: Any
    sample_weight: Any


def _count_rows(data: Any) -> int:
    return int(data.shape[0]) if hasattr(data, "shape") else len(data)  # sparse X has no len


def read_folds(cv_results: Any, X: Any, y: Any, sample_weight: Any) -> Iterator[Fold]:
    from sklearn.utils import _safe_indexing as take  # public, despite its name

    if not (isinstance(cv_results, Mapping) and {"estimator", "indices"} <= cv_results.keys()):
        raise ValueError(
            "cv_results must come from cross_validate(..., return_estimator=True, "
            "return_indices=True)."
        )
    rows = _count_rows(X)
    for name, data in (("y", y), ("sample_weight", sample_weight)):
        if data is not None:
            check_rows(rows, _count_rows(data), ("X", name))
    _check_same_data(cv_results["indices"], rows)
    for estimator, test in zip(cv_results["estimator"], cv_results["indices"]["test"], strict=True):
        weights = None if sample_weight is None else take(sample_weight, test)
        yield Fold(estimator, take(X, test), take(y, test), weights)


def _check_same_data(indices: Mapping[str, Any], rows: int) -> None:
    splits = list(zip(indices["train"], indices["test"], strict=True))
    reached = 1 + max(max(train.max(), test.max()) for train, test in splits)
    # Splits that leave rows out, as a ShuffleSplit may, do not tell how many there were.
    is_whole = any(len(train) + len(test) == reached for train, test in splits)
    if reached > rows or (is_whole and reached < rows):
        raise ValueError(f"X has {rows} rows, but cv_results was made from {reached}.")


def score_folds(
    cv_results: Any, X: Any, y: Any, sample_weight: Any, response_method: str, pos_label: Any
) -> tuple[list[tuple[Any, Any, Any]], Any]:
    """Return each fold's (truth, scores, weights), and the positive class."""
    scored = []
    for fold in read_folds(cv_results, X, y, sample_weight):
        scores, pos_label = positive_scores(fold.estimator, fold.X, response_method, pos_label)
        scored.append((fold.y, scores, fold.sample_weight))
    return scored, pos_label
