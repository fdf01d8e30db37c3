"""The 35 functions against scikit-learn: values, dtypes, shapes, warnings and exception types."""

import inspect
import warnings
from functools import partial

import numpy as np
import pytest
from scipy.sparse import issparse
from sklearn import datasets, linear_model, metrics, model_selection

import fastmetrics as fm
from support.calls import FUNCTIONS, OF_LABELS, OF_QUERIES, assert_same, draw, parameters

# Where y_true has weight in only one class, these differ on purpose; see test_traps.py.
NEED_TWO_CLASSES = {
    "average_precision_score",
    "class_likelihood_ratios",
    "d2_log_loss_score",
    "hinge_loss",
    "roc_auc_score",
    "top_k_accuracy_score",
}


def outcome(function, data, options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            return function(*data, **options), caught
        except (ValueError, TypeError, NotImplementedError) as error:
            return error, []


def is_comparable(name, truth, options):
    if name == "jaccard_score" and options.get("zero_division") is np.nan:
        return False  # only scikit-learn refuses this
    if truth.ndim == 2 and "y_proba" in parameters(name) and "labels" in options:
        return False  # and this
    if name not in NEED_TWO_CLASSES or issparse(truth):
        return name != "classification_report" or truth.ndim == 1 or truth.sum() > 0
    weighty = truth[np.asarray(options.get("sample_weight", np.ones(len(truth)))) > 0]
    return len(np.unique(weighty, axis=0)) > 1


def test_there_are_35_functions_with_the_same_signatures():
    def signature(function):
        listed = inspect.signature(function).parameters.values()
        return [
            (p.name, p.kind, repr(p.default) if p.name != "y_proba" else None)
            for p in listed
            if p.default != "deprecated"
        ]

    assert len(FUNCTIONS) == 35
    for name in FUNCTIONS:
        added = 1 if name == "roc_auc_score" else 0  # pos_label
        ours = signature(getattr(fm, name))
        theirs = [  # "warn" in 1.10 means None, with a warning that the default will change
            (p, kind, "None" if (p, default) == ("average", "'warn'") else default)
            for p, kind, default in signature(getattr(metrics, name))
        ]
        assert ours[: len(ours) - added] == theirs


@pytest.mark.parametrize("name", [name for name in FUNCTIONS if name != "metric_at_thresholds"])
def test_random_calls(name):
    answered = 0
    for seed in range(40 if name == "classification_report" else 120):
        data, options = draw(np.random.default_rng(seed), name)
        if not is_comparable(name, data[0], options):
            continue
        found, ours = outcome(getattr(fm, name), data, options)
        expected, theirs = outcome(getattr(metrics, name), data, options)
        if isinstance(expected, Exception):
            kinds = [
                k for k in (ValueError, TypeError, NotImplementedError) if isinstance(expected, k)
            ]
            assert all(isinstance(found, kind) for kind in kinds), (seed, found, expected)
            continue
        answered += 1
        # scikit-learn's counts turn to floats when no row is right.
        none_right = name in OF_LABELS and data[0].ndim == 1 and not (data[0] == data[1]).any()
        assert_same(found, expected, dtypes=not none_right, note=f"seed {seed}")
        if name != "confusion_matrix":  # its warning leaks out of others that call it
            theirs = [w for w in theirs if "single label" not in str(w.message)]
        assert bool(ours) == bool(theirs), (seed, [w.message for w in ours + theirs])
        assert all(issubclass(w.category, UserWarning) and w.filename == __file__ for w in ours)
        if any(w.category.__name__ == "UndefinedMetricWarning" for w in theirs):
            assert any(w.category is fm.UndefinedMetricWarning for w in ours), seed
    assert answered >= 20


@pytest.mark.parametrize("name", [name for name in OF_LABELS if "report" not in name])
@pytest.mark.filterwarnings("ignore::UserWarning", "ignore::RuntimeWarning")
def test_metric_at_thresholds(name):
    y, scores = np.array([0, 1, 1, 0, 1, 0]), np.array([0.1, 0.9, 0.4, 0.4, 0.3, 0.95])
    compared = 0
    for seed in range(20):
        options = draw(np.random.default_rng(seed), name)[1]
        options |= {
            key: value for key, value in [("labels", [1, 0]), ("pos_label", 0)] if key in options
        }
        weights = [1, 2, 0, 3, 1, 1] if options.pop("sample_weight", None) is not None else None
        ours = partial(getattr(fm, name), **options)
        # Behind a lambda the metric is called once per threshold, as in scikit-learn.
        expected, _ = outcome(
            metrics.metric_at_thresholds, (y, scores, ours), {"sample_weight": weights}
        )
        for metric in (ours, lambda *data, metric=ours, **more: metric(*data, **more)):
            found, _ = outcome(
                fm.metric_at_thresholds, (y, scores, metric), {"sample_weight": weights}
            )
            if isinstance(expected, Exception):
                assert isinstance(found, ValueError)
            elif expected[0].dtype != object:
                assert_same(found, expected, dtypes=weights is None, note=f"seed {seed}")
                compared += 1
    assert compared


@pytest.mark.parametrize("name", OF_QUERIES)
@pytest.mark.parametrize("shapes", [[(3, 1)] * 2, [(3,)] * 2, [(3, 2, 2)] * 2, [(3, 2), (3, 4)]])
def test_shapes_of_queries(name, shapes):
    data = [np.ones(shape) for shape in shapes]
    found, expected = (outcome(getattr(m, name), data, {})[0] for m in (fm, metrics))
    assert isinstance(found, ValueError) if isinstance(expected, ValueError) else found == expected


@pytest.mark.parametrize("true_type", [bool, int, float])
@pytest.mark.parametrize("predicted_type", [bool, int, float])
def test_report_names_classes_as_the_truth_spells_them(true_type, predicted_type):
    data = np.array([0, 1, 1], true_type), np.array([0, 1, 0], predicted_type)
    assert fm.classification_report(*data) == metrics.classification_report(*data)


@pytest.mark.parametrize("dtype", ["?", "u1", "i4", "f2", "f4"])
def test_result_dtypes_of_narrow_input(dtype):
    y, p, numbers = [0, 1, 1, 0, 1], [0, 1, 0, 0, 1], np.arange(5).astype(dtype)
    for name in (
        "roc_curve",
        "precision_recall_curve",
        "det_curve",
        "confusion_matrix_at_thresholds",
    ):
        *found, thresholds = getattr(fm, name)(y, numbers)
        assert_same(thresholds, getattr(metrics, name)(y, numbers)[-1])
        # From 1.10 on, scikit-learn rounds its counts to the dtype of float scores.
        assert_same(tuple(found), getattr(metrics, name)(y, numbers.astype(float))[:-1])
    for name in ("confusion_matrix", "multilabel_confusion_matrix"):
        assert_same(*(getattr(m, name)(y, p, sample_weight=numbers) for m in (fm, metrics)))


@pytest.mark.parametrize("weights", [None, np.arange(3000) % 3])
def test_kappa_among_many_labels(weights):
    a, b = np.arange(3000) % 1300, np.arange(3000) % 1299
    options = {"labels": np.arange(100, 1200), "sample_weight": weights}
    assert_same(fm.cohen_kappa_score(a, b, **options), metrics.cohen_kappa_score(a, b, **options))


@pytest.fixture(scope="module")
def task():
    return linear_model.LogisticRegression(), *datasets.make_classification(120, random_state=0)


SCORERS = {
    "f1_macro": metrics.make_scorer(fm.f1_score, average="macro"),
    "precision": metrics.make_scorer(fm.precision_score),
    "roc_auc": metrics.make_scorer(fm.roc_auc_score, response_method="decision_function"),
    "average_precision": metrics.make_scorer(
        fm.average_precision_score, response_method="predict_proba"
    ),
    "neg_log_loss": metrics.make_scorer(
        fm.log_loss, greater_is_better=False, response_method="predict_proba"
    ),
}


def test_cross_validate(task):
    found, expected = (
        model_selection.cross_validate(*task, scoring=s, cv=3) for s in (SCORERS, list(SCORERS))
    )
    for name in SCORERS:
        assert_same(found[f"test_{name}"], expected[f"test_{name}"])


def test_grid_search_in_two_processes(task):
    found, expected = (
        model_selection.GridSearchCV(
            task[0], {"fit_intercept": [False, True]}, scoring=scoring, cv=2, n_jobs=jobs
        )
        .fit(*task[1:])
        .cv_results_["mean_test_score"]
        for scoring, jobs in [(SCORERS["f1_macro"], 2), ("f1_macro", 1)]
    )
    assert_same(found, expected)


@pytest.mark.parametrize(
    ("name", "options"), [("f1_score", {"pos_label": "a"}), ("balanced_accuracy_score", {})]
)
def test_tuned_threshold_classifier(task, name, options):
    model, features, y = task
    found, expected = (
        model_selection.TunedThresholdClassifierCV(
            model,
            scoring=metrics.make_scorer(getattr(library, name), **options),
            thresholds=9,
            cv=2,
        ).fit(features, np.array(["a", "b"])[y])
        for library in (fm, metrics)
    )
    assert found.best_threshold_ == expected.best_threshold_
    assert found.best_score_ == pytest.approx(expected.best_score_)
