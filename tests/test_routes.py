"""The same rows and options give the same number, or the same refusal, by every route."""

import pickle
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fastmetrics as fm
from fastmetrics._stats.intervals import NoIntervalError
from fastmetrics.integrations import lightgbm, xgboost
from support.containers import FRAMES
from support.metrics import EVERY_METRIC, METRICS, QUERIES
from support.tables import softmax

ROWS = 60
TASKS = ["one score", "two columns", "multiclass", "predictions", "multilabel", "tokens", "masks"]
SERIES = [list, np.array, pd.Series, pl.Series, pa.array]
WORDS = np.array(["dog", "ant", "cat", "bee"])


class NotOfferedError(Exception):
    """The route has no way to be given this case."""


@dataclass
class Case:
    task: str
    metric: fm.Metric
    columns: dict  # the arguments that have rows
    options: dict
    class_axis: int = 1

    def rows(self, rows=slice(None)):
        return {k: v[rows] for k, v in self.columns.items()} | {"class_axis": self.class_axis}

    @property
    def output(self):
        return self.columns.get("y_score", self.columns.get("y_pred"))


def draw_case(metric, task, seed):
    rng = np.random.default_rng([seed, TASKS.index(task), *metric.name.encode()])

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    classes = 2 if task in ("one score", "two columns", "multilabel") else pick(2, 3, 4)
    shape = (ROWS, *{"multilabel": [3], "tokens": [3], "masks": [2, 2]}.get(task, []))
    y = rng.integers(classes, size=shape)
    logits = (rng.normal(size=(*shape, classes)) + np.eye(classes)[y]).round(pick(1, 9))
    options = {"score_type": pick("probability", "probability", "logit", "raw")}
    # Sometimes logits are passed as probabilities.
    is_scaled = options["score_type"] == "probability" and rng.random() < 0.85
    scores = softmax(logits.reshape(-1, classes)).reshape(logits.shape) if is_scaled else logits
    if task in ("one score", "multilabel"):
        scores = scores[..., 1]
        options["threshold"] = pick(None, 0.3) if metric.source.key == "counts" else None
    columns = {"y_true": y, "y_score": np.moveaxis(scores, -1, 1) if task == "masks" else scores}
    if task == "predictions":
        columns = {"y_true": y, "y_pred": logits.argmax(axis=-1)}
    if task != "multilabel" and rng.random() < 0.5:
        columns = {k: v if k == "y_score" else WORDS[v] for k, v in columns.items()}
        options |= {"labels": WORDS[:classes], "pos_label": pick(None, "dog", "ant")}
    elif task != "multilabel":
        options["pos_label"] = pick(None, None, 0, 1)
    if rng.random() < 0.3:
        options["ignore_label"] = "pad" if "labels" in options else -100
        skipped = rng.random(shape) < 0.2
        columns["y_true"] = np.where(skipped, options["ignore_label"], columns["y_true"])
    if weights := pick(None, "whole", "fractions"):
        whole = rng.integers(4, size=ROWS)
        columns["sample_weight"] = whole if weights == "whole" else whole * rng.random(ROWS)
    if metric.per_class:
        average = pick("auto", "auto", "binary", "macro", "weighted", "micro", None)
        some = options.get("labels", range(classes))[-2:] if average != "binary" else None
        metric = fm.metric(metric, average=average, classes=pick(None, None, None, some))
    return Case(task, metric, columns, options, -1 if task == "tokens" else 1)


def one_shot(case):
    return fm.Report(**case.rows(), **case.options, metrics=[case.metric])[case.metric]


def streamed_and_stored(case):
    shards = [fm.Report(**case.options, metrics=[case.metric]) for _ in range(2)]
    for index, rows in enumerate(np.split(np.arange(ROWS), [1, 2, 9, 30, 31])):
        shards[index % 2].update(**case.rows(rows))
    stored = fm.from_bytes(shards[0].to_bytes(), metrics=[case.metric])
    return (stored + fm.from_bytes(shards[1].to_bytes()))[case.metric.name]


def beside_other_metrics(case):
    others = ["roc_auc"] if "y_score" in case.columns and case.task == "one score" else []
    others = [name for name in others if name != case.metric.name]
    report = fm.Report(**case.rows(), **case.options, metrics=[case.metric, *others])
    values = report.scalars()
    return [value for name, value in values.items() if name not in others]


def in_containers(case):
    """Batches of any size, each in its own container and with its columns in its own order."""
    rng = np.random.default_rng(ROWS)
    report, labels = fm.Report(**case.options, metrics=[case.metric]), case.options.get("labels")
    for index, rows in enumerate(np.split(np.arange(ROWS), np.sort(rng.integers(1, ROWS, 6)))):
        batch = case.rows(rows)
        for name in case.columns if len(rows) else ():
            values = batch[name]
            if values.ndim == 1:
                batch[name] = SERIES[rng.integers(len(SERIES))](values.tolist())
            elif values.ndim == 2 and case.task != "tokens":
                width = values.shape[1]
                names = range(width) if labels is None else labels
                if case.task == "multilabel" and not case.metric.classes:
                    names = WORDS
                order = rng.permutation(width) if index else range(width)
                frame = [*FRAMES.values()][rng.integers(len(FRAMES))]
                batch[name] = frame({str(names[i]): values[:, i] for i in order})
        report.update(**batch)
    return report[case.metric]


def own_table(case):
    options = dict(case.options)
    kind, cut = options.pop("score_type"), options.pop("threshold", None)
    if case.metric.source.key == "counts" and case.task not in ("one score", "multilabel"):
        return fm.ConfusionMatrix(**case.rows(), **options).metric(case.metric)
    is_binary = case.metric.average in ("auto", "binary")
    if case.metric.source.key == "scores" and case.task == "one score" and is_binary:
        options.pop("labels", None)
        return fm.ThresholdCurve(**case.columns, **options).metric(case.metric)
    raise NotOfferedError(kind, cut)


def by_group(case):
    """Beside another group, of the same rows in another order."""
    if case.task == "one score" and case.metric.origin.maker in QUERIES:
        raise NotOfferedError  # only groups make queries of such rows
    rows = case.rows(np.concatenate([np.arange(ROWS), np.arange(ROWS)[::-1]]))
    keys = np.repeat(["b", "a"], ROWS)
    values = fm.by_group(**rows, **case.options, groups=keys, metrics=case.metric)[case.metric]
    np.testing.assert_allclose(values[0], values[1], atol=1e-12)
    return values[1]


def by_compare(case):
    if case.metric.average is None or (
        "y_pred" in case.columns and case.metric.source.key != "counts"
    ):
        raise NotOfferedError
    weights = case.columns.get("sample_weight")
    found = fm.compare(
        case.columns["y_true"],
        {"a": case.output},
        case.metric,
        sample_weight=weights,
        clusters=None if weights is None or weights.dtype.kind == "i" else range(ROWS),
        class_axis=case.class_axis,
        n_resamples=39,
        **case.options,
    ).estimates["a"]
    assert found.low <= found.value <= found.high
    return found.value


def by_interval(case):
    report = fm.Report(**case.rows(), **case.options, metrics=[case.metric])
    if case.columns.get("sample_weight", np.ones(1, int)).dtype.kind == "f":
        raise NotOfferedError
    try:
        found = fm.interval(report, case.metric, n_resamples=39)
    except NoIntervalError:
        raise NotOfferedError from None
    assert not np.any((found.low > found.value) | (found.value > found.high))
    return found.value


def by_boosting(case):
    options = {"pos_label": None, **case.options}
    pos_label, y = options.pop("pos_label"), case.columns["y_true"]
    is_flat = case.task in ("one score", "two columns", "multiclass")
    if (
        not is_flat
        or case.metric.average is None
        or case.metric.target
        or options.keys() & {"labels", "ignore_label"}
    ):
        raise NotOfferedError
    if pos_label == 0 and (case.task == "one score" or y.max() > 1):
        raise NotOfferedError  # a booster's one score is always that of class 1
    if (
        options.get("threshold")
        and options["score_type"] == "probability"
        and case.output.min() < 0
    ):
        raise NotOfferedError  # only a booster refuses to cut margins that are not declared
    options["pos_label"] = 1 if pos_label is None else pos_label
    arguments = y.astype(np.float32), case.output, case.columns.get("sample_weight")
    value = lightgbm.metric(case.metric, **options)(*arguments)[1]
    assert xgboost.metric(case.metric, **options)(*arguments) == value
    return value


def as_two_columns(case):
    differs = case.metric.origin.maker in ("calibration_error", *QUERIES)
    options = case.options
    if case.task != "one score" or differs or options.get("threshold"):
        raise NotOfferedError
    scores, labels = case.output, list(options.get("labels", [0, 1]))
    is_scaled = options["score_type"] == "probability" and 0 <= scores.min() <= scores.max() <= 1
    positive = 1 if options["pos_label"] is None else options["pos_label"]
    if not (is_scaled or options["score_type"] == "logit") or positive not in labels:
        raise NotOfferedError
    if (scores == (0.5 if is_scaled else 0)).any():
        raise NotOfferedError  # a tie at the cut
    pair = [1 - scores if is_scaled else 0 * scores, scores]
    both = np.column_stack(pair if labels[1] == positive else pair[::-1])
    return one_shot(replace(case, columns=case.columns | {"y_score": both}))


ROUTES = [streamed_and_stored, beside_other_metrics, own_table, by_group, by_compare, by_interval]
ROUTES += [in_containers, by_boosting, as_two_columns]


@pytest.mark.filterwarnings("ignore:Some rows")  # a lone row of logits may lie within 0 to 1
@pytest.mark.parametrize("task", TASKS)
@pytest.mark.parametrize("metric", EVERY_METRIC, ids=lambda metric: metric.name)
def test_one_number_or_one_refusal(metric, task):
    for seed in range(6):
        case = draw_case(metric, task, seed)
        try:
            expected = one_shot(case)
        except ValueError:
            expected = None
        for route in ROUTES:
            where = f"{route.__name__}, seed {seed}: {case.metric} {case.options}"
            try:
                found = route(case)
            except NotOfferedError:
                continue
            except ValueError as error:
                assert expected is None, f"{where}: {error}"
                continue
            assert expected is not None, where
            np.testing.assert_allclose(
                np.ravel(found), np.ravel(expected), 1e-9, 1e-12, err_msg=where
            )


def test_the_cases_are_not_all_refused():
    numbers = 0
    for task in TASKS:
        for metric in EVERY_METRIC:
            try:
                numbers += np.isfinite(one_shot(draw_case(metric, task, 0))).all()
            except ValueError:
                continue
    assert numbers > 0.6 * len(TASKS) * len(EVERY_METRIC)


def test_a_matrix_of_logits_is_never_ranked_as_probabilities():
    y, logits = np.arange(30) % 3, np.random.default_rng(0).normal(size=(30, 3))
    for call in (
        lambda: fm.Report(y, y_score=logits, metrics="roc_auc"),
        lambda: fm.compare(y, {"a": logits}, average="macro"),
        lambda: fm.by_group(y, y_score=logits, groups=y % 2, average="macro"),
        lambda: xgboost.metric("roc_auc")(y, logits),
    ):
        with pytest.raises(ValueError, match='score_type="logit"'):
            call()


def test_accuracy_needs_no_positive_class():
    groups = fm.by_group([0, 1, 0, 1], [0, 1, 2, 1], groups=[0, 0, 1, 1], labels=[0, 1, 2])
    assert groups["accuracy"].tolist() == [1, 0.5]


@pytest.mark.parametrize("heavy", [(0, 0), (0, 1)])
def test_true_negatives_survive_beside_a_huge_weight(heavy):
    y, p = np.array([[*heavy], [1, 1], [2, 2], [2, 0], [1, 2], [2, 1]]).T
    weights, specificity = [1e20, 1, 1, 1, 1, 1], fm.metric("specificity", average="macro")
    by_hand = [
        np.sum(weights, where=(y != c) & (p != c)) / np.sum(weights, where=y != c) for c in range(3)
    ]
    options = {"sample_weight": weights}
    found = [
        fm.ConfusionMatrix(y, p, **options).metric(specificity),
        fm.by_group(y, p, groups=[0] * 6, metrics=specificity, **options)[specificity][0],
        fm.compare(y, {0: p}, specificity, weight_type="count", **options).estimates[0].value,
    ]
    assert found == pytest.approx([np.mean(by_hand)] * 3)


@pytest.mark.parametrize("name", METRICS)
def test_a_built_in_metric_pickles_by_its_name(name):
    data = pickle.dumps(METRICS[name])
    assert pickle.loads(data) == METRICS[name] and b"_metrics" not in data


@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.longdouble])
@pytest.mark.parametrize("metric", EVERY_METRIC, ids=lambda metric: metric.name)
def test_any_float_dtype_gives_the_same_number(metric, dtype):
    rng = np.random.default_rng(0)
    for shape in [(ROWS,), (ROWS, 3)]:
        y, scores = rng.integers(2, size=shape), rng.integers(1, 16, shape) / 16
        task = "one score" if len(shape) == 1 else "multilabel"
        plain = Case(task, metric, {"y_true": y, "y_score": scores}, {})
        try:
            expected = one_shot(plain)
        except ValueError:
            continue
        case = replace(plain, columns={"y_true": y, "y_score": scores.astype(dtype)})
        for route in (one_shot, streamed_and_stored, by_group, by_compare):
            assert route(case) == pytest.approx(expected, rel=1e-6), route.__name__
