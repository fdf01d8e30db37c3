"""Read a table of training runs."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from fastmetrics._analysis.board import Leaderboard, Standing
from fastmetrics._analysis.group_metrics import GroupMetrics
from fastmetrics._engine.checks import check_scores
from fastmetrics._inputs.classes import coded
from fastmetrics._inputs.columns import Array, read_numbers
from fastmetrics._inputs.errors import bad_option
from fastmetrics._inputs.frames import column_names
from fastmetrics._inputs.keys import read_keys
from fastmetrics._inputs.options import check_flag, check_number, show_classes
from fastmetrics._inputs.rows import as_column, check_rows
from fastmetrics._metrics.lookup import direction_of
from fastmetrics._metrics.metric import Direction, Metric
from fastmetrics._stats.resampling import read_plan


def leaderboard(
    runs: Any,
    *,
    model: str = "model",
    seed: str | None = None,
    fold: str | None = None,
    dataset: str | None = None,
    metrics: str | Metric | Iterable[str | Metric] | None = None,
    higher_is_better: Mapping[str, bool] | None = None,
    test_share: float | None = None,
    level: float = 0.95,
) -> Leaderboard:
    """Rank models over seeds or folds, and over data sets, from one row per training run.

    Runs with different seeds get Welch's test. Runs on the same folds get the corrected resampled
    t-test of Nadeau and Bengio. Both have Holm's correction over the pairs of models.

    Parameters
    ----------
    runs : data frame, mapping of columns, list of dicts or GroupMetrics
        A row for each run, with its keys and its metrics.
    model : str, default "model"
        The column of the models' names.
    seed, fold : str, optional
        The columns that tell a model's runs apart. With both, each seed is a repeat of the
        cross-validation. If neither is given, columns of these two names are used.
    dataset : str, optional
        The column of the data sets. Each is ranked and tested on its own.
    metrics : str, Metric or list of them, optional
        The columns to show. By default they are those that are named after a built-in metric, such
        as "accuracy" or "val/f1_macro", or in `higher_is_better`.
    higher_is_better : mapping, optional
        The direction of any other column, such as ``{"loss": False}``.
    test_share : float, optional
        The share of the rows that a fold tests on. The default is one over the number of folds, so
        give it for random splits.
    level : float, default 0.95
        The confidence level.

    Returns
    -------
    Leaderboard

    Examples
    --------
    >>> import fastmetrics as fm
    >>> runs = {"model": ["a", "a", "a", "b", "b", "b"], "seed": [0, 1, 2] * 2}
    >>> runs["accuracy"] = [0.91, 0.92, 0.93, 0.85, 0.86, 0.87]
    >>> board = fm.leaderboard(runs)
    >>> board.ranking, f"{board.difference('a', 'b'):.3f}"
    (['a', 'b'], '0.060 (0.037 to 0.083)')
    """
    level, columns = read_plan(level).level, _read_columns(runs)
    if seed is None and fold is None:
        seed, fold = (name if name in columns else None for name in ("seed", "fold"))
    if test_share is not None:
        check_number("test_share", test_share, 0, 1, open_low=True, open_high=True)
        if fold is None:
            raise ValueError("test_share needs fold, the column of the splits.")
    if not isinstance(higher_is_better, Mapping | None):
        raise bad_option("higher_is_better", higher_is_better, "a mapping such as {'loss': False}")
    named = {"dataset": dataset, "model": model, "seed": seed, "fold": fold}
    rows = len(columns[_find_column("model", model, columns)])
    keys = [_read_keys(argument, name, columns, rows) for argument, name in named.items()]
    others = [name for name in columns if name not in named.values()]
    directions = _find_directions(runs, others, metrics, higher_is_better or {})
    places: dict[Any, dict[Any, dict[tuple[Any, Any], int]]] = {}
    for row, (data, name, *run) in enumerate(zip(*keys, strict=True)):
        own_runs = places.setdefault(data, {}).setdefault(name, {})
        if own_runs.setdefault((run[0], run[1]), row) != row:
            raise ValueError(
                f"runs repeats a run of the model {name!r} in row {row}. Name the columns that "
                "tell them apart as seed, fold or dataset."
            )
    standings = {}
    for metric, direction in directions.items():
        values = _read_values(metric, columns, rows)
        for data, models in places.items():
            ratio = None if fold is None else _test_over_train(models, test_share)
            each = {name: values[_in_order(own, models, ratio)] for name, own in models.items()}
            own = direction or _direction_of_loss(metric, np.concatenate([*each.values()]))
            standings[data, metric] = Standing(each, own, ratio, level)
    left_out = [name for name in others if name not in directions and metrics is None]
    return Leaderboard(standings, level, left_out)


def _read_columns(runs: Any) -> dict[Any, Any]:
    if isinstance(runs, GroupMetrics):
        return {**runs._keys(), **runs._measured()}
    if isinstance(runs, list) and all(isinstance(run, Mapping) for run in runs):
        names = dict.fromkeys(name for run in runs for name in run)
        return {name: [run.get(name) for run in runs] for name in names}
    if any(getattr(getattr(runs, "index", None), "names", ())):  # the keys are a pandas index
        runs = runs.reset_index([name for name in runs.index.names if name not in runs.columns])
    listed = list(runs) if isinstance(runs, Mapping) else column_names(runs)
    if not listed or len(set(listed)) < len(listed):
        raise bad_option("runs", listed or type(runs), "a frame whose columns have distinct names")
    return {name: runs[name] for name in listed}


def _find_column(argument: str, name: Any, columns: Iterable[Any]) -> Any:
    if name not in list(columns):
        raise ValueError(f"{argument} names {name!r}, but runs has {show_classes(list(columns))}.")
    return name


def _read_keys(argument: str, name: Any, columns: dict[Any, Any], rows: int) -> list[Any]:
    if name is None:
        return [None] * rows
    if not rows:
        raise ValueError("runs is empty; at least one row is needed.")
    title = f"runs[{name!r}]"
    codes, keys = coded(
        read_keys(columns[_find_column(argument, name, columns)], title, rows), title
    )
    check_rows(rows, len(codes), ("runs", title))
    return list(keys[codes].tolist())


def _read_values(name: str, columns: dict[Any, Any], rows: int) -> Array:
    title = f"runs[{name!r}]"
    values = as_column(read_numbers(columns[name], title), title).astype(np.float64)
    check_rows(rows, len(values), ("runs", title))
    check_scores(values, title)  # to leave out a run that failed would flatter its model
    return values


def _find_directions(
    runs: Any, columns: list[Any], metrics: Any, given: Mapping[str, bool]
) -> dict[str, Direction | None]:
    """None stands for a loss that is known only by its name, so that its sign must decide."""
    guessed = {name: direction_of(str(name)) for name in columns}
    known = dict(runs._directions) if isinstance(runs, GroupMetrics) else {}
    wanted = [metrics] if isinstance(metrics, str | Metric) else list(metrics or ())
    known |= {m.name: m._direction for m in wanted if isinstance(m, Metric) and m.origin.function}
    guessed |= {m.name: m._direction for m in wanted if isinstance(m, Metric)}
    for name, is_higher in given.items():
        check_flag(f"higher_is_better[{name!r}]", is_higher)
        known[_find_column("higher_is_better", name, columns)] = Direction(bool(is_higher))
    names = [_find_column("metrics", getattr(m, "name", m), columns) for m in wanted]
    names = names or [name for name in columns if name in known or guessed[name]]
    if not (names or columns):
        raise ValueError("runs has no column of values beside those that name the runs.")
    unknown = [name for name in names or columns if not (name in known or guessed[name])]
    if unknown:
        raise ValueError(
            f"It is not known which way is better for {show_classes(unknown)}. Give runs a row for "
            "each run and a column that is named after a metric, or pass a direction, as in "
            f"higher_is_better={{{unknown[0]!r}: True}}."
        )
    guessed = {name: None if own == Direction(False) else own for name, own in guessed.items()}
    return {name: known.get(name, guessed[name]) for name in names}


def _direction_of_loss(name: Any, values: Array) -> Direction:
    """No built-in loss is below 0, unless a scikit-learn scorer has changed its sign."""
    if values.min() < 0 < values.max():
        raise ValueError(
            f"runs[{name!r}] is named after a loss, but has values on both sides of 0. Give them "
            f"one sign, or pass higher_is_better={{{name!r}: True}} or False."
        )
    return Direction(bool(values.min() < 0))


def _test_over_train(models: dict[Any, dict[Any, int]], test_share: float | None) -> float:
    folds = {fold for runs in models.values() for _, fold in runs}
    share = test_share or 1 / max(len(folds), 2)
    return share / (1 - share)


def _in_order(
    own: dict[Any, int], models: dict[Any, dict[Any, int]], ratio: float | None
) -> list[int]:
    """The rows of a model's runs. Folds are paired, so they follow the first model's."""
    if ratio is None:
        return list(own.values())
    name, first = next(iter(models.items()))
    if own.keys() != first.keys():
        other = next(key for key, runs in models.items() if runs is own)
        raise ValueError(f"fold pairs the runs, but {other!r} and {name!r} have different folds.")
    return [own[run] for run in first]
