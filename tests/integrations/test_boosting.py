import inspect
import pickle
import re
import subprocess
import sys

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn import metrics as sk
from sklearn.base import clone
from sklearn.datasets import make_classification

import fastmetrics as fm
from fastmetrics.integrations.lightgbm import metric as lightgbm_metric
from fastmetrics.integrations.xgboost import metric as xgboost_metric
from support.metrics import METRICS, OF_COUNTS, OF_ONE_SCORE

ROUNDS, PATIENCE = 60, 5
WITH_DIRECTION = [name for name in OF_ONE_SCORE if METRICS[name].target is None]


def make_data(classes):
    """Training and validation (features, labels, weights)."""
    X, y = make_classification(
        1000, 8, n_informative=5, n_classes=classes, flip_y=0.1, random_state=0
    )
    w = np.random.default_rng(0).integers(1, 4, 1000).astype(float)
    return (X[:600], y[:600], w[:600]), (X[600:], y[600:], w[600:])


def expected(name, y, proba, w, average=None):
    is_binary = proba.ndim == 1
    average = average or ("binary" if is_binary else "macro")
    if name in OF_COUNTS:
        matrix = fm.ConfusionMatrix(
            y, proba >= 0.5 if is_binary else proba.argmax(1), sample_weight=w
        )
        return matrix.metric(name, average=average, beta=2 if name == "fbeta" else None)
    if name == "brier_score" and not is_binary:  # scikit-learn has this only from 1.7
        return np.average(((np.eye(proba.shape[1])[y] - proba) ** 2).sum(1), weights=w)
    if name in ("log_loss", "brier_score"):
        return (sk.log_loss if name == "log_loss" else sk.brier_score_loss)(
            y, proba, sample_weight=w
        )
    if name not in ("roc_auc", "average_precision"):
        metric = METRICS[name]
        metric = fm.metric(metric, average=average) if metric.per_class else metric
        return fm.Report(y, y_score=proba, sample_weight=w, metrics=metric)[metric]
    score = getattr(sk, f"{name}_score")
    if average == "binary":
        return score(y, proba, sample_weight=w)
    proba = np.column_stack([1 - proba, proba]) if is_binary else proba
    return score(np.eye(proba.shape[1])[y], proba, average=average, sample_weight=w)


def make_scores(classes):
    _, y, w = make_data(classes)[1]
    logits = np.random.default_rng(1).normal(size=(len(y), classes)) + np.eye(classes)[y]
    if classes == 2:
        return y, logits[:, 1] - 0.5, expit(logits[:, 1] - 0.5), w
    return y, np.asfortranarray(logits), np.asfortranarray(softmax(logits, axis=1)), w


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize("name", WITH_DIRECTION)
def test_every_metric_on_probabilities_and_margins(name, classes):
    y, logits, proba, w = make_scores(classes)
    for average in [None, "macro", "weighted", "micro"] if METRICS[name].per_class else [None]:
        if average is None and classes > 2 and name.endswith("_at_k"):
            continue  # the top of a matrix needs an average
        for scores, kind, weights in [(proba, "probability", w), (logits, "logit", None)]:
            measure = lightgbm_metric(METRICS[name], average=average, score_type=kind)
            _, value, higher = measure(y.astype(np.float32), scores, weights)
            assert value == pytest.approx(expected(name, y, proba, weights, average))
            assert higher == (not re.search("error|loss|^f[pnd]r|brier|eer|entropy|^neg", name))


def test_a_query_at_a_time_is_refused():
    with pytest.raises(ValueError, match=r"xgboost\.train"):
        xgboost_metric("ndcg")([0, 2, 1], [0.1, 0.5, 0.3])


def test_threshold_and_positive_class():
    y, _, proba, _ = make_scores(2)
    f1 = xgboost_metric("f1", threshold=0.3, pos_label=0)
    assert f1(y, proba) == pytest.approx(sk.f1_score(y, proba >= 0.3, pos_label=0))
    assert f1.__name__ == "prefer_high_f1_threshold=0.3_pos_label=0"
    for pos_label, own in enumerate([1 - proba, proba]):
        precision = xgboost_metric("average_precision", pos_label=pos_label)
        for scores in (proba, np.column_stack([1 - proba, proba])):
            right = sk.average_precision_score(y == pos_label, own)
            assert precision(y, scores) == pytest.approx(right)


def test_a_round_that_flags_nothing_can_be_beaten():
    assert xgboost_metric("precision")([0, 1], [0.1, 0.2]) == 0


@pytest.mark.parametrize(
    ("name", "options", "y", "scores", "message"),
    [
        ("f2", {}, None, None, "metric must be one of"),
        ("mcc", {"average": "macro"}, None, None, "average does not apply"),
        ("roc_auc", {"threshold": 0.2}, None, None, "threshold does not apply"),
        ("f1", {"pos_label": "fraud"}, None, None, "0 or 1"),
        ("f1", {}, [0, 1], [-0.3, 0.2], 'score_type="logit"'),
        ("log_loss", {}, [0, 1], [-0.3, 0.2], 'score_type="logit"'),
        ("roc_auc", {}, [0, 1], [[2, 0, 1], [0, 3, 1]], 'score_type="logit"'),
        ("accuracy", {}, [0, 1, 2], [0, 1, 2], "multi:softprob"),
        ("roc_auc", {}, [1, 1], [0.1, 0.2], "only one class"),
        ("f1", {"average": "binary"}, [0, 1, 2], np.eye(3), "two classes"),
        ("f1", {"threshold": 0.2}, [0, 1, 2], np.eye(3), "threshold needs one score per row"),
    ],
)
def test_refusals(name, options, y, scores, message):
    with pytest.raises(ValueError, match=message):
        xgboost_metric(name, **options)(y, scores)


@pytest.mark.parametrize("score_type", ["probability", "logit"])
@pytest.mark.parametrize("weights", [[1, -3], [0, 0], [1, np.nan]])
def test_losses_refuse_bad_weights(weights, score_type):
    with pytest.raises(ValueError, match="sample_weight"):
        xgboost_metric("log_loss", score_type=score_type)([0, 1], [0.2, 0.3], weights)


def gradients(y, margins, w):
    """The log loss, as a custom objective."""
    if margins.ndim == 1:
        p = expit(margins)
        return w * (p - y), w * p * (1 - p)
    p = softmax(margins, axis=1)
    return w[:, None] * (p - np.eye(p.shape[1])[y.astype(int)]), w[:, None] * 2 * p * (1 - p)


def native_objective(margins, data):
    return gradients(data.get_label(), margins, data.get_weight())


def lightgbm_objective(y, margins, weight):
    return gradients(y, margins, weight)


def xgboost_objective(y, margins, sample_weight):
    return gradients(y, margins, sample_weight)


def lightgbm_native(name, options, classes, train, valid, custom):
    lgb = pytest.importorskip("lightgbm")
    params = {"metric": "None", "verbose": -1, "num_threads": 1, "learning_rate": 0.3}
    params["objective"] = native_objective if custom else "binary" if classes == 2 else "multiclass"
    params["num_class"] = 1 if classes == 2 else classes
    log, data = {}, lgb.Dataset(*train[:2], weight=train[2])
    model = lgb.train(
        params,
        data,
        ROUNDS,
        [data.create_valid(*valid[:2], weight=valid[2])],
        feval=lightgbm_metric(name, **options),
        callbacks=[lgb.early_stopping(PATIENCE, verbose=False), lgb.record_evaluation(log)],
    )
    return log, model.best_iteration - 1, model.predict(valid[0], raw_score=True)


def lightgbm_estimator(name, options, classes, train, valid, custom):
    lgb = pytest.importorskip("lightgbm")
    model = lgb.LGBMClassifier(
        n_estimators=ROUNDS, learning_rate=0.3, metric="None", verbose=-1, n_jobs=1
    ).set_params(objective=lightgbm_objective if custom else None)
    if "eval_X" in inspect.signature(model.fit).parameters:  # LightGBM 4.7 deprecates eval_set
        evaluation = {"eval_X": valid[0], "eval_y": valid[1]}
    else:
        evaluation = {"eval_set": [valid[:2]]}
    model.fit(
        train[0],
        train[1],
        sample_weight=train[2],
        **evaluation,
        eval_sample_weight=[valid[2]],
        eval_metric=lightgbm_metric(name, **options),
        callbacks=[lgb.early_stopping(PATIENCE, verbose=False)],
    )
    model = pickle.loads(pickle.dumps(model))
    margins = model.booster_.predict(valid[0], raw_score=True)
    return model.evals_result_, model.best_iteration_ - 1, margins


def xgboost_native(name, options, classes, train, valid, custom, **more):
    xgb = pytest.importorskip("xgboost")
    params = {"objective": "binary:logistic", "nthread": 1}
    params |= {} if classes == 2 else {"objective": "multi:softprob", "num_class": classes}
    log, data = {}, xgb.DMatrix(*valid[:2], weight=valid[2])
    model = xgb.train(
        params,
        xgb.DMatrix(*train[:2], weight=train[2]),
        ROUNDS,
        evals=[(data, "valid")],
        obj=native_objective if custom else None,
        custom_metric=xgboost_metric(name, **options),
        early_stopping_rounds=PATIENCE,
        evals_result=log,
        verbose_eval=False,
        **more,
    )
    best = model.best_iteration
    return log, best, model.predict(data, output_margin=True, iteration_range=(0, best + 1))


def xgboost_estimator(name, options, classes, train, valid, custom):
    xgb = pytest.importorskip("xgboost")
    model = xgb.XGBClassifier(
        n_estimators=ROUNDS,
        objective=xgboost_objective if custom else "binary:logistic",
        eval_metric=xgboost_metric(name, **options),
        early_stopping_rounds=PATIENCE,
        n_jobs=1,
    )
    model = clone(model).fit(
        *train[:2],
        sample_weight=train[2],
        eval_set=[valid[:2]],
        sample_weight_eval_set=None if valid[2] is None else [valid[2]],
        verbose=False,
    )
    model = pickle.loads(pickle.dumps(model))
    return model.evals_result(), model.best_iteration, model.predict(valid[0], output_margin=True)


def check_training(name, valid, log, best, margins):
    *_, history = next(iter(log.values())).values()
    assert len(history) == min(best + 1 + PATIENCE, ROUNDS)
    assert history[best] == (max if METRICS[name].higher_is_better else min)(history)
    assert len(set(history)) > 1
    margins = margins.astype(float)
    proba = expit(margins) if margins.ndim == 1 else softmax(margins, axis=1)
    assert history[best] == pytest.approx(expected(name, valid[1], proba, valid[2]), abs=1e-4)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(
    ("name", "custom", "weighted"),
    [
        ("f1", False, True),
        ("roc_auc", False, False),
        ("mcc", True, False),
        ("log_loss", True, True),
    ],
)
@pytest.mark.parametrize(
    "fit", [lightgbm_native, lightgbm_estimator, xgboost_native, xgboost_estimator]
)
def test_early_stopping_keeps_the_best_round(fit, name, custom, weighted, classes):
    train, valid = make_data(classes)
    valid = valid if weighted else (*valid[:2], None)
    options = {"score_type": "logit"} if custom else {}
    check_training(name, valid, *fit(name, options, classes, train, valid, custom))


@pytest.mark.parametrize("name", WITH_DIRECTION)
def test_xgboost_goes_the_right_way_for_every_name(name):
    train, valid = make_data(2)
    check_training(name, valid, *xgboost_native(METRICS[name], {}, 2, train, valid, False))


def test_xgboost_with_a_direction_given_too():
    train, valid = make_data(2)
    check_training("f1", valid, *xgboost_native("f1", {}, 2, train, valid, False, maximize=True))


def test_cross_validation():
    lgb, xgb = pytest.importorskip("lightgbm"), pytest.importorskip("xgboost")
    X, y, _ = make_data(2)[0]
    params = {"objective": "binary", "metric": "None", "verbose": -1, "num_threads": 1}
    both = [lightgbm_metric("f1"), lightgbm_metric("f1", average="macro")]
    log = lgb.cv(params, lgb.Dataset(X, y), 5, nfold=2, feval=both)
    assert min(log["valid f1-mean"][-1], log["valid f1_macro-mean"][-1]) > 0.6
    params, auc = {"objective": "binary:logistic", "nthread": 1}, xgboost_metric("roc_auc")
    log = xgb.cv(params, xgb.DMatrix(X, y), ROUNDS, custom_metric=auc, early_stopping_rounds=3)
    history = log[f"test-{auc.__name__}-mean"]
    assert history.iloc[-1] == history.max() > history.iloc[0]


def test_xgboost_model_saves_in_its_own_format(tmp_path):
    xgb = pytest.importorskip("xgboost")
    X, y, _ = make_data(2)[0]
    model = xgb.XGBClassifier(n_estimators=2, eval_metric=xgboost_metric("f1"), n_jobs=1)
    model.fit(X, y, eval_set=[(X, y)], verbose=False).save_model(tmp_path / "model.json")
    loaded = xgb.XGBClassifier(n_jobs=1)
    loaded.load_model(tmp_path / "model.json")
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))
    assert "metric('f1')" in repr(model)


def test_integrations_load_on_demand():
    code = (
        "import sys, fastmetrics as fm\n"
        "assert 'fastmetrics.integrations.xgboost' not in sys.modules\n"
        "assert fm.integrations.xgboost.metric and not hasattr(fm.integrations, 'other')\n"
        "assert not {'torch', 'dask', 'xgboost', 'lightgbm'} & sys.modules.keys()"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_classes_absent_from_an_evaluation_set():
    assert xgboost_metric("f1")([0, 2], np.eye(3)[[0, 2]]) == 1
    assert xgboost_metric("accuracy")([0, 2], np.eye(3)[[0, 0]]) == 0.5
    assert xgboost_metric("specificity")([0, 0], [0.1, 0.2]) == 1
    assert xgboost_metric("recall", pos_label=0)([1, 1], [0.8, 0.9]) == 0


def test_predicted_classes_are_no_scores():
    xgb = pytest.importorskip("xgboost")
    X, y, _ = make_data(2)[0]
    data, params = xgb.DMatrix(X, y), {"objective": "multi:softmax", "num_class": 2, "nthread": 1}
    options = {"evals": [(data, "train")], "verbose_eval": False}
    with pytest.raises(ValueError, match="multi:softprob"):
        xgb.train(params, data, 2, custom_metric=xgboost_metric("roc_auc"), **options)
    xgb.train(params, data, 2, custom_metric=xgboost_metric("f1"), **options)


@pytest.mark.filterwarnings("ignore")
def test_xgboost_on_two_workers_measures_all_the_rows():
    distributed, da = pytest.importorskip("distributed"), pytest.importorskip("dask.array")
    dask_xgboost = pytest.importorskip("xgboost.dask")
    X, y, _ = make_data(2)[0]
    X, y = X[X[:, 0].argsort()], y[X[:, 0].argsort()]  # so that the shards differ
    options = {"threads_per_worker": 1, "dashboard_address": None, "host": "127.0.0.1"}
    with (
        distributed.LocalCluster(n_workers=2, **options) as cluster,
        cluster.get_client() as client,
    ):
        workers = list(client.scheduler_info()["workers"])
        shards = [
            da.concatenate(
                [
                    client.persist(da.from_array(half), workers=worker)
                    for half, worker in zip(np.split(column, 2), workers, strict=True)
                ]
            )
            for column in (X, y)
        ]
        metric = xgboost_metric("roc_auc")
        model = dask_xgboost.DaskXGBClassifier(n_estimators=2, max_depth=2, eval_metric=metric)
        model.fit(*shards, eval_set=[tuple(shards)], verbose=False)
        scores = model.get_booster().inplace_predict(X)
    logged = model.evals_result()["validation_0"][metric.__name__][-1]
    assert logged == pytest.approx(sk.roc_auc_score(y, scores), abs=1e-5)


def test_rankers_stop_on_the_mean_over_their_queries():
    lgb, xgb = pytest.importorskip("lightgbm"), pytest.importorskip("xgboost")
    X, y, _ = make_data(3)[0]
    sizes, metric, logs = [10] * 60, fm.metric("ndcg", k=3), ({}, {})

    def by_query(scores):
        return fm.by_group(y, y_score=scores, groups=np.arange(600) // 10, metrics=metric).mean(
            metric
        )

    data, params = lgb.Dataset(X, y, group=sizes), {"objective": "lambdarank", "verbose": -1}
    record = [lgb.record_evaluation(logs[0])]
    model = lgb.train(params, data, 3, [data], feval=lightgbm_metric(metric), callbacks=record)
    assert logs[0]["training"][metric.name][-1] == pytest.approx(by_query(model.predict(X)))
    data, own = xgb.DMatrix(X, y, group=sizes), xgboost_metric(metric)
    options = {"evals": [(data, "train")], "evals_result": logs[1], "verbose_eval": False}
    model = xgb.train({"objective": "rank:ndcg"}, data, 3, custom_metric=own, **options)
    assert logs[1]["train"][own.__name__][-1] == pytest.approx(
        by_query(model.predict(data)), abs=1e-5
    )


def test_an_option_that_is_set_later_takes_effect():
    y, scores, metric = np.array([0, 1]), np.array([0.2, 0.8]), lightgbm_metric("f1", threshold=0.5)
    assert metric(y, scores)[:2] == ("f1_threshold=0.5", 1)
    metric.threshold = 0.9
    assert metric(y, scores)[:2] == ("f1_threshold=0.9", 0)
