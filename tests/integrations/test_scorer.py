import pickle
import re
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification, make_multilabel_classification
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import check_scoring, get_scorer, get_scorer_names, make_scorer
from sklearn.model_selection import (
    GridSearchCV,
    LeaveOneOut,
    TunedThresholdClassifierCV,
    cross_val_predict,
    cross_val_score,
    cross_validate,
)
from sklearn.multiclass import OneVsRestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

import fastmetrics as fm
from fastmetrics.integrations.sklearn import scorer
from support.metrics import EVERY_METRIC

sklearn = pytest.importorskip("sklearn", minversion="1.9")

X, Y = make_classification(200, n_features=5, flip_y=0.3, weights=[0.7], random_state=0)
X3, CLASSES = make_classification(200, n_informative=5, n_classes=4, random_state=0)
X_TAGS, TAGS = make_multilabel_classification(200, allow_unlabeled=False, random_state=0)
WORDS = np.array(["ham", "spam"])[Y]
WEIGHTS = np.random.default_rng(0).uniform(0.5, 2, 200)
TASKS = {
    "binary": (LogisticRegression(), X, Y),
    "margins": (LinearSVC(), X, 2 * Y - 1),
    "probabilities": (GaussianNB(), X, Y == 1),
    "one and two": (LogisticRegression(), X, Y + 1),
    "words": (LogisticRegression(), X, pd.Series(WORDS)),
    "multiclass": (LogisticRegression(), X3, 2 * CLASSES + 3),
    "multilabel": (OneVsRestClassifier(LogisticRegression(max_iter=500)), X_TAGS, TAGS),
    "forest": (RandomForestClassifier(5, max_depth=3, random_state=0), X_TAGS, TAGS),
}
NAMES = [
    name
    for name in get_scorer_names()
    if get_scorer(name)._score_func.__module__.rpartition(".")[2]
    in ("_classification", "_ranking", "_scorer")
]


def differs_on_purpose(task, name):
    """docs/differences.md lists these."""
    if task in ("multilabel", "forest"):
        return name in ("neg_log_loss", "neg_brier_score")
    return task in ("one and two", "words") and name.endswith("likelihood_ratio")


@pytest.mark.parametrize("weights", [None, WEIGHTS])
@pytest.mark.parametrize("task", TASKS)
def test_scikit_learns_names_give_its_numbers(task, weights):
    model, features, y = TASKS[task]
    model.fit(features, y)
    compared = 0
    for name in NAMES:
        ours = pickle.loads(pickle.dumps(scorer(name)))
        with warnings.catch_warnings(action="ignore"):
            try:
                expected = get_scorer(name)(model, features, y, sample_weight=weights)
            except (ValueError, TypeError, AttributeError):
                continue
            found = ours(model, features, y, sample_weight=weights)
        if not differs_on_purpose(task, name):
            assert found == pytest.approx(expected), name
            compared += 1
    assert compared >= 15


@pytest.mark.parametrize("task", ["probabilities", "multiclass", "multilabel"])
@pytest.mark.parametrize("metric", EVERY_METRIC, ids=lambda metric: metric.name)
def test_a_scorer_agrees_with_a_report(metric, task):
    model, features, y = TASKS[task]
    model.fit(features, y)
    scores = model.predict_proba(features)
    options = {"labels": model.classes_} if task == "multiclass" else {}
    scores = scores[:, 1] if task == "probabilities" else scores
    try:
        expected = fm.Report(y, y_score=scores, metrics=metric, **options)[metric]
    except ValueError as error:
        with pytest.raises(ValueError, match=re.escape(str(error))):
            scorer(metric)(model, features, y)
        return
    if metric.target is not None:
        expected = min(expected, 1 / expected)
    sign = 1 if metric.higher_is_better else -1
    assert scorer(metric)(model, features, y) == pytest.approx(sign * expected)


@pytest.mark.parametrize("model", [LogisticRegression(), GaussianNB()])
def test_scorers_share_answers_only_for_one_positive_class(model):
    options = {"response_method": "predict_proba", "pos_label": "ham"}
    scorers = {"theirs": make_scorer(fm.average_precision_score, **options)}
    for name in ("average_precision", "recall", "calibration_error", "roc_auc"):
        scorers |= {f"{name} {word}": scorer(name, pos_label=word) for word in ("ham", "spam")}
    found = check_scoring(model, scorers)(model.fit(X, WORDS), X, WORDS)
    for column, word in enumerate(model.classes_):
        report = fm.Report(word == WORDS, y_score=model.predict_proba(X)[:, column])
        for name in ("average_precision", "recall", "calibration_error", "roc_auc"):
            assert abs(found[f"{name} {word}"]) == pytest.approx(report[name])


def test_each_method_is_called_once():
    calls = []

    class Counting(GaussianNB):
        def predict_proba(self, X):
            calls.append(len(X))
            return super().predict_proba(X)

    scorers = {name: scorer(name) for name in ("roc_auc", "log_loss", "ks")}
    check_scoring(Counting(), scorers)(Counting().fit(X, Y), X, Y)
    assert calls == [200]


def test_folds_that_lack_classes():
    features, y = X3[:40], np.array(list("abcd"))[CLASSES[:40]]
    scores = cross_val_predict(GaussianNB(), features, y, cv=LeaveOneOut(), method="predict_proba")
    found = cross_val_score(GaussianNB(), features, y, cv=LeaveOneOut(), scoring=scorer("log_loss"))
    assert -found.mean() == pytest.approx(fm.log_loss(y, scores))

    model = GaussianNB().fit(X3, CLASSES)
    rows = (CLASSES < 2) & (model.predict(X3) < 2)
    expected = fm.f1_score(CLASSES[rows], model.predict(X3[rows]), average="macro")
    assert scorer("f1")(model, X3[rows], CLASSES[rows]) == pytest.approx(expected)


def test_undefined_values_warn():
    model, rows = GaussianNB().fit(X, Y), Y == 0
    with pytest.warns(fm.UndefinedMetricWarning, match="recall is undefined.*using 0"):
        assert scorer("recall")(model, X[rows], Y[rows]) == 0
    with pytest.warns(fm.UndefinedMetricWarning, match="roc_auc is undefined"):
        assert np.isnan(scorer("roc_auc")(model, X[rows], Y[rows]))


@pytest.mark.parametrize("name", ["f1", "neg_log_loss", "d2_brier_score"])
def test_weights_reach_the_scorer(name):
    def search(scoring):
        grid = GridSearchCV(GaussianNB(), {"var_smoothing": [1e-9, 1]}, scoring={name: scoring})
        return grid.set_params(refit=False).fit(X, Y, sample_weight=WEIGHTS).cv_results_

    def validate(scoring):
        with sklearn.config_context(enable_metadata_routing=True):
            model = GaussianNB().set_fit_request(sample_weight=False)
            scoring = pickle.loads(pickle.dumps(scoring.set_score_request(sample_weight="w")))
            return cross_validate(model, X, Y, scoring=scoring, params={"w": WEIGHTS})

    for run, key in [(search, f"mean_test_{name}"), (validate, "test_score")]:
        np.testing.assert_allclose(run(scorer(name))[key], run(get_scorer(name))[key])


def test_a_users_metric_in_two_processes():
    mae = fm.Metric.from_rows("mae", lambda y, score: abs(y - score), higher_is_better=False)
    found = cross_val_score(GaussianNB(), X, Y, scoring=scorer(mae), cv=2, n_jobs=2)
    scores = cross_val_predict(GaussianNB(), X, Y, cv=2, method="predict_proba")[:, 1]
    assert -found.mean() == pytest.approx(abs(Y - scores).mean())
    with pytest.raises(AttributeError, match="mae needs predict_proba, which LinearSVC lacks"):
        scorer(mae)(LinearSVC().fit(X, Y), X, Y)


@pytest.mark.parametrize(("y", "pos_label"), [(Y, 1), (Y + 1, 1), (WORDS, "ham")])
def test_tuned_threshold_classifier(y, pos_label):
    ours = scorer("f1", pos_label=None if pos_label == 1 else pos_label)
    found, expected = (
        TunedThresholdClassifierCV(GaussianNB(), scoring=scoring, thresholds=9, cv=2).fit(X, y)
        for scoring in (ours, make_scorer(fm.f1_score, pos_label=pos_label))
    )
    assert found.best_score_ == pytest.approx(expected.best_score_)
    np.testing.assert_array_equal(found.predict(X), expected.predict(X))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: scorer("r2"), "classification scorer"),
        (lambda: scorer(fm.f1_score), "metric must be"),
        (lambda: scorer("fbeta"), "beta must be given"),
        (lambda: scorer(fm.metric("f1", average=None)), "needs one number"),
        (lambda: scorer("f1_samples", pos_label=1), "does not apply"),
        (lambda: scorer("f1")(LinearRegression().fit(X, Y), X, Y), "a classifier"),
        (lambda: scorer("f1")(GaussianNB(), X, Y), "not fitted"),
        (lambda: scorer("f1", pos_label=2)(GaussianNB().fit(X, Y), X, Y), "pos_label=2"),
        (lambda: scorer("f1", pos_label=2)(GaussianNB().fit(X3, CLASSES), X3, CLASSES), "two"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_two_labels():
    model = OneVsRestClassifier(GaussianNB()).fit(X_TAGS, TAGS[:, :2])
    expected = fm.roc_auc_score(TAGS[:, :2], model.predict_proba(X_TAGS))
    assert scorer("roc_auc")(model, X_TAGS, TAGS[:, :2]) == pytest.approx(expected)


@pytest.mark.parametrize("name", ["f1", "roc_auc", "neg_log_loss"])
@pytest.mark.parametrize("wrap", [list, pd.Categorical, pd.DataFrame])
def test_wrapped_estimators_and_truths(name, wrap):
    search = GridSearchCV(make_pipeline(GaussianNB()), {}, cv=2).fit(X, WORDS)
    expected = get_scorer(name)(GaussianNB().fit(X, Y), X, Y)
    assert scorer(name, pos_label="spam")(search, X, wrap(WORDS)) == pytest.approx(expected)
