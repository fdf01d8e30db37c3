"""Compare models on the same rows."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any, Literal

from fastmetrics._analysis.comparison import Comparison
from fastmetrics._analysis.pairing import by_bootstrap, by_delong, by_mcnemar
from fastmetrics._analysis.rows import Rows
from fastmetrics._formulas.registry import Metric, find_metric
from fastmetrics._inputs.columns import read_labels
from fastmetrics._inputs.errors import RowError, bad_option, bad_row
from fastmetrics._inputs.frames import column_names
from fastmetrics._inputs.options import Data
from fastmetrics._inputs.rows import is_matrix
from fastmetrics._stats.measures import limits_of
from fastmetrics._stats.resampling import Progress, read_plan
from fastmetrics._tables.intervals import choose_method, require_rows


def compare(
    y_true: Data,
    predictions: Mapping[Any, Data],
    metric: str = "roc_auc",
    *,
    level: float = 0.95,
    method: Literal["delong", "mcnemar", "bootstrap"] | None = None,
    clusters: Data = None,
    average: Literal["binary", "micro", "macro", "weighted"] = "binary",
    beta: float | None = None,
    labels: Data = None,
    pos_label: object = None,
    sample_weight: Data = None,
    score_type: Literal["probability", "logit", "raw"] = "probability",
    threshold: float | None = None,
    n_resamples: int = 2000,
    seed: int = 0,
    progress: Progress = False,
) -> Comparison:
    """Estimate a metric for each model, and test the difference of every pair.

    `predictions` maps names, or a data frame's columns, to scores. For a count metric they are
    labels, a score matrix, or scores to cut at `threshold`. The default `method` is paired DeLong
    for a binary "roc_auc", McNemar for "accuracy" and "error_rate", and else the paired bootstrap.

    `clusters` has a key per row, such as a patient, and resamples whole clusters. Without it,
    `sample_weight` must count repeated rows. See `interval` and `Report` for the other options.
    """
    found = find_metric(metric, beta=beta)
    plan = read_plan(level, n_resamples, seed, progress)
    rows = Rows(y_true, sample_weight, average, labels, pos_label, score_type, threshold)
    if threshold is not None and found.table != "matrix":
        raise ValueError(f"threshold applies to count metrics, not to {metric}.")
    keys = _names_of(predictions)
    names = [f"predictions[{key!r}]" for key in keys]
    models = [_read(rows, found, predictions[key], n) for key, n in zip(keys, names, strict=True)]

    exact = None
    if clusters is None:
        if rows.weights is not None:
            require_rows(rows.weights)
        if metric == "roc_auc" and all(len(curves) == 1 for curves in models):
            exact = "delong"
        elif found.proportion and not found.per_class:
            exact = "mcnemar"
    method_used = choose_method(method, exact, found)
    if method_used == "delong":
        estimates, test = by_delong(rows, found, models, names, plan.level)
    elif method_used == "mcnemar":
        estimates, test = by_mcnemar(rows, found, models, plan.level)
    else:
        estimates, test = by_bootstrap(rows, found, models, names, clusters, plan)
    least, most = limits_of(found)
    pairs = {
        (keys[a], keys[b]): test(a, b).within(most - least)
        for a, b in combinations(range(len(keys)), 2)
    }
    return Comparison(found, method_used, dict(zip(keys, estimates, strict=True)), pairs)


def _names_of(predictions: Any) -> list[Any]:
    keys = list(predictions) if isinstance(predictions, Mapping) else column_names(predictions)
    if not keys or len(set(keys)) < len(keys):
        expected = "a mapping or a data frame with one or more distinct names"
        raise bad_option("predictions", keys or type(predictions), expected)
    return keys


def _read(rows: Rows, metric: Metric, data: Data, name: str) -> Any:
    if metric.table == "curve":
        return rows.curves(metric, rows.read_scores(data, name), name)
    if metric.table == "loss":
        return rows.losses(metric, rows.read_scores(data, name), name)
    if rows.threshold is not None or is_matrix(read_labels(data, name)[0]):
        return rows.decided(metric, rows.read_scores(data, name), name)
    try:
        return rows.coded(metric, rows.read_labels(data, name), name)
    except RowError as error:
        argument, row, cause = error.args
        hint = " which needs threshold=," * (argument == name and "continuous" in cause)
        raise bad_row(argument, row, cause + hint) from None
