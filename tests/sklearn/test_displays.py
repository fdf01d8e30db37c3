import inspect

import matplotlib
import numpy as np
import pandas as pd
import pytest
import sklearn
from matplotlib import pyplot as plt
from scipy.sparse import csr_array
from sklearn import metrics as sk
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.model_selection import ShuffleSplit, TimeSeriesSplit, cross_val_predict, cross_validate
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC

from fastmetrics._functions.displays import (
    ConfusionMatrixDisplay,
    DetCurveDisplay,
    PrecisionRecallDisplay,
    RocCurveDisplay,
)

matplotlib.use("agg")

CURVES = [RocCurveDisplay, PrecisionRecallDisplay, DetCurveDisplay]
RNG = np.random.default_rng(0)
X = RNG.normal(size=(200, 2))
Y = (X[:, 0] + RNG.normal(size=200) > 0.5).astype(int)
WORDS = np.array(["ham", "spam"])[Y]
WEIGHTS = RNG.uniform(0.5, 2, 200)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def strings(texts):
    return [text.get_text() for text in np.ravel(texts)]


def legend(display):
    return strings(display.ax_.get_legend().get_texts())


def assert_same_curve(ours, theirs):
    # Rates of 0 and 1 lie far outside a DET plot, where rounding moves them a long way.
    points = [display.line_.get_xydata().clip(-5, 5) for display in (ours, theirs)]
    np.testing.assert_allclose(*points, atol=1e-9)
    assert ours.line_.get_drawstyle() == theirs.line_.get_drawstyle()
    for axis in ("xaxis", "yaxis"):
        found, expected = (getattr(d.ax_, axis).get_label_text() for d in (ours, theirs))
        is_old = ours.pos_label is True and sklearn.__version__.startswith("1.9.")
        assert found == (expected.replace(": 1)", ": True)") if is_old else expected)
    assert legend(ours) == legend(theirs)
    assert ours.pos_label == theirs.pos_label
    assert all(hasattr(ours, name) for name in vars(theirs))


@pytest.mark.parametrize(
    ("display", "method"),
    [
        (display, method)
        for display in (ConfusionMatrixDisplay, *CURVES)
        for method in ("__init__", "plot", "from_predictions", "from_estimator", "from_cv_results")
        if hasattr(getattr(sk, display.__name__), method)
    ],
)
def test_arguments_are_scikit_learns(display, method):
    def arguments(cls):
        return [
            (p.name, p.kind, p.empty if p.name == "y_score" else p.default)
            for p in inspect.signature(getattr(cls, method)).parameters.values()
            if p.default != "deprecated"
            and (p.name, cls.__name__) != ("kwargs", "PrecisionRecallDisplay")
        ]

    ours, theirs = arguments(display), arguments(getattr(sk, display.__name__))
    if display is DetCurveDisplay:  # which takes the arguments of both 1.9 and 1.10
        assert set(theirs) <= set(ours)
    else:
        assert ours == theirs


def test_det_takes_the_old_and_the_new_arguments():
    rates = {"fpr": [0.1, 0.2], "fnr": [0.2, 0.1]}
    old = DetCurveDisplay(**rates, estimator_name="a").plot(color="red")
    new = DetCurveDisplay(**rates, name="a").plot(curve_kwargs={"color": "red"})
    for display in (old, new):
        assert (display.name, display.estimator_name, legend(display)) == ("a", "a", ["a"])
        assert display.line_.get_color() == "red"
    with pytest.raises(ValueError, match="only name"):
        DetCurveDisplay(**rates, name="a", estimator_name="b")
    with pytest.raises(ValueError, match="color inside curve_kwargs"):
        new.plot(curve_kwargs={"lw": 1}, color="red")


def validate(features=X, y=WORDS, cv=3):
    options = {"cv": cv, "return_estimator": True, "return_indices": True}
    return cross_validate(LogisticRegression(), features, y, **options)


@pytest.mark.parametrize("display", CURVES[:2])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"name": "model", "pos_label": "ham", "plot_chance_level": True},
        {"name": list("abc"), "curve_kwargs": [{}] * 3, "response_method": "decision_function"},
    ],
)
def test_curves_from_cv_results(display, options):
    ours, theirs = (
        cls.from_cv_results(validate(), X, WORDS, **options)
        for cls in (display, getattr(sk, display.__name__))
    )
    for line, expected in zip(ours.line_, theirs.line_, strict=True):
        np.testing.assert_allclose(line.get_xydata(), expected.get_xydata())
    assert legend(ours) == legend(theirs)
    assert ours.pos_label == theirs.pos_label


@pytest.mark.parametrize("display", CURVES)
@pytest.mark.parametrize("wrap", [np.asarray, np.ndarray.tolist, csr_array, pd.DataFrame])
def test_each_fold_is_its_estimators_curve(display, wrap):
    y, weights = (pd.Series(column, index=range(200, 0, -1)) for column in (WORDS, WEIGHTS))
    results, options = validate(), {"drop_intermediate": True}
    folds = display.from_cv_results(results, wrap(X), y, sample_weight=weights, **options)
    for line, model, rows in zip(
        folds.line_, results["estimator"], results["indices"]["test"], strict=True
    ):
        one = display.from_estimator(
            model, X[rows], WORDS[rows], sample_weight=WEIGHTS[rows], **options
        )
        np.testing.assert_allclose(line.get_xydata(), one.line_.get_xydata())


def test_matrix_from_cv_results():
    options = {"sample_weight": WEIGHTS, "normalize": "true"}
    display = ConfusionMatrixDisplay.from_cv_results(validate(), X, WORDS, **options)
    predicted = cross_val_predict(LogisticRegression(), X, WORDS, cv=3)
    expected = sk.confusion_matrix(WORDS, predicted, **options)
    np.testing.assert_allclose(display.confusion_matrix, expected)
    assert list(display.display_labels) == ["ham", "spam"]


@pytest.mark.parametrize(
    "cv", [TimeSeriesSplit(3), ShuffleSplit(3, train_size=40, test_size=30, random_state=0)]
)
def test_splits_that_leave_rows_out(cv):
    assert len(RocCurveDisplay.from_cv_results(validate(cv=cv), X, WORDS).line_) == 3


@pytest.mark.parametrize("display", [ConfusionMatrixDisplay, *CURVES])
def test_cv_results_of_other_rows_are_refused(display):
    with pytest.raises(ValueError, match="return_indices=True"):
        display.from_cv_results({"estimator": []}, X, WORDS)
    with pytest.raises(ValueError, match="X has 100 rows, but cv_results was made from 200"):
        display.from_cv_results(validate(), X[:100], WORDS[:100])
    with pytest.raises(ValueError, match="X has 200 rows, but cv_results was made from 100"):
        display.from_cv_results(validate(X[:100], WORDS[:100]), X, WORDS)
    with pytest.raises(ValueError, match="200 rows but y has 100"):
        display.from_cv_results(validate(), X, WORDS[:100])


@pytest.mark.parametrize("display", CURVES)
@pytest.mark.parametrize(
    ("y", "options"),
    [
        (Y, {}),
        (2 * Y - 1, {"drop_intermediate": False, "name": "model"}),
        (Y == 1, {"sample_weight": WEIGHTS}),
        (pd.Series(WORDS), {"pos_label": "ham"}),
    ],
)
def test_curve_from_predictions(display, y, options):
    both = (display, getattr(sk, display.__name__))
    assert_same_curve(*(cls.from_predictions(y, X[:, 0], **options) for cls in both))


@pytest.mark.parametrize("display", CURVES)
@pytest.mark.parametrize("pos_label", [None, "ham"])
@pytest.mark.parametrize("model", [make_pipeline(LogisticRegression()), LinearSVC(random_state=0)])
def test_curve_from_estimator(display, pos_label, model):
    model.fit(X, WORDS)
    both = (display, getattr(sk, display.__name__))
    assert_same_curve(*(cls.from_estimator(model, X, WORDS, pos_label=pos_label) for cls in both))


def test_chance_level_follows_the_weights():
    display = PrecisionRecallDisplay.from_predictions(
        [0, 1], [0.1, 0.9], sample_weight=[3, 1], plot_chance_level=True
    )
    assert display.prevalence_pos_label == 0.25
    assert list(display.chance_level_.get_ydata()) == [0.25, 0.25]


@pytest.mark.parametrize("display", CURVES[:2])
def test_curve_styles(display):
    first = display.from_predictions(Y, X[:, 0], curve_kwargs={"c": "red", "label": "mine"})
    assert (first.line_.get_color(), first.chance_level_, legend(first)) == ("red", None, ["mine"])
    for name in "ab":
        options = {"plot_chance_level": True, "chance_level_kw": {"lw": 3}, "despine": True}
        last = display.from_predictions(Y, X[:, 1], name=name, ax=first.ax_, **options)
    assert last.figure_ is first.figure_
    assert len(last.ax_.lines) == 4
    assert last.chance_level_.get_linewidth() == 3
    assert not last.ax_.spines["top"].get_visible()


def test_several_curves():
    rates = [np.array([0, 0.5, 1]), np.array([0, 1])]
    display = RocCurveDisplay(fpr=rates, tpr=rates, roc_auc=[0.6, 0.8], name="folds")
    assert legend(display.plot()) == ["folds (AUC = 0.70 +/- 0.10)"]
    display.plot(name=["a", "b"], curve_kwargs=[{"color": "red"}, {}])
    assert legend(display) == ["a (AUC = 0.60)", "b (AUC = 0.80)"]
    assert display.line_[0].get_color() == "red"
    display = PrecisionRecallDisplay(rates, rates, prevalence_pos_label=[0.1, 0.3])
    assert legend(display.plot(plot_chance_level=True)) == ["Chance level (AP = 0.20 +/- 0.10)"]
    assert [line.get_ydata()[0] for line in display.chance_level_] == [0.1, 0.3]


def test_a_list_of_numbers_is_one_curve():
    display = RocCurveDisplay(fpr=[0, 0, 1], tpr=[0, 1, 1]).plot()
    assert display.line_.get_xydata().tolist() == [[0, 0], [0, 1], [1, 1]]
    assert display.ax_.get_legend() is None


def test_undefined_curves_and_cells_draw():
    display = RocCurveDisplay(fpr=np.array([0, 1]), tpr=np.full(2, np.nan)).plot()
    assert np.isnan(display.line_.get_ydata()).all()
    display = ConfusionMatrixDisplay(np.array([[1, 0], [np.nan, np.nan]])).plot()
    assert strings(display.text_) == ["1", "0", "nan", "nan"]


@pytest.mark.parametrize("display", CURVES)
def test_names_stay_text(display):
    y = np.array(["$a^$", "b"])[Y]
    drawn = display.from_predictions(y, X[:, 0], pos_label="$a^$", name="_$b^$")
    drawn.figure_.canvas.draw()
    assert legend(drawn)[0].startswith("_$b^$")
    assert drawn.ax_.get_xlabel().endswith("(Positive label: $a^$)")


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"normalize": "true", "cmap": "Reds", "colorbar": False},
        {"labels": ["spam", "ham"], "xticks_rotation": 30},
        {"display_labels": ["no", "yes"], "sample_weight": WEIGHTS, "values_format": ".1f"},
    ],
)
def test_confusion_matrix_display(options):
    model = LogisticRegression().fit(X, WORDS)
    theirs = sk.ConfusionMatrixDisplay.from_estimator(model, X, WORDS, **options)
    for ours in (
        ConfusionMatrixDisplay.from_estimator(model, X, WORDS, **options),
        ConfusionMatrixDisplay.from_predictions(WORDS, model.predict(X), **options),
    ):
        np.testing.assert_allclose(ours.im_.get_array(), theirs.confusion_matrix)
        assert list(ours.display_labels) == list(theirs.display_labels)
        assert strings(ours.text_) == strings(theirs.text_)
        assert strings(ours.ax_.get_yticklabels()) == strings(theirs.ax_.get_yticklabels())
        assert ours.im_.get_cmap().name == theirs.im_.get_cmap().name
        assert len(ours.figure_.axes) == len(theirs.figure_.axes)
        assert len({d.ax_.get_xticklabels()[0].get_rotation() for d in (ours, theirs)}) == 1


def test_matrix_options():
    display = ConfusionMatrixDisplay([[12_345_678, 0], [1, 2]])
    assert display.plot(include_values=False).text_ is None
    display.plot(im_kw={"vmax": 5}, text_kw={"size": 20, "c": "red", "ha": "left"})
    text = display.text_[0, 0]
    assert (text.get_text(), text.get_fontsize(), text.get_color()) == ("12345678", 20, "red")
    assert display.im_.get_clim() == (0, 5)
    display.figure_.tight_layout()


def test_matrix_names_classes_that_are_only_predicted():
    display = ConfusionMatrixDisplay.from_predictions(["b", "b"], ["$a^$", "c"])
    display.figure_.canvas.draw()
    assert strings(display.ax_.get_xticklabels()) == ["$a^$", "b", "c"]


def test_unused_categories_are_not_classes():
    y = pd.Categorical(["b", "a", "a"], ["unused", "b", "a"])
    display = ConfusionMatrixDisplay.from_predictions(y, y, sample_weight=[0, 1, 1])
    assert list(display.display_labels) == ["a", "b"]
    assert RocCurveDisplay.from_predictions(y, [0.9, 0.1, 0.2], pos_label="b").roc_auc == 1


def test_a_thousand_classes_draw_without_a_million_texts():
    display = ConfusionMatrixDisplay(np.eye(1000, dtype=int)).plot()
    assert display.text_ is None
    assert display.im_.get_array().shape == (1000, 1000)


def from_model(model, **options):
    return RocCurveDisplay.from_estimator(model, X, Y, **options)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: from_model(LogisticRegression()), NotFittedError, "not fitted"),
        (lambda: from_model(LinearRegression().fit(X, Y)), ValueError, "a classifier"),
        (lambda: from_model(LinearSVC().fit(X, np.arange(200) % 3)), ValueError, "3 classes"),
        (lambda: from_model(LinearSVC().fit(X, Y), pos_label=2), ValueError, "pos_label"),
        (lambda: from_model(LinearSVC(), response_method="x"), ValueError, "response_method"),
        (
            lambda: from_model(LinearSVC(), response_method="predict_proba"),
            AttributeError,
            "no predict_proba",
        ),
        (lambda: RocCurveDisplay.from_predictions(WORDS, X[:, 0]), ValueError, "pos_label"),
        (
            lambda: RocCurveDisplay.from_predictions([0, 1, 2], [1, 2, 3], pos_label=1),
            ValueError,
            "binary",
        ),
        (lambda: RocCurveDisplay(fpr=[0, 1], tpr=[0]).plot(), ValueError, "fpr and tpr"),
        (lambda: RocCurveDisplay(fpr=Y, tpr=Y, roc_auc=[1, 1]).plot(), ValueError, "roc_auc"),
        (lambda: RocCurveDisplay(fpr=Y, tpr=Y).plot(curve_kwargs="r"), ValueError, "curve_kwargs"),
        (
            lambda: PrecisionRecallDisplay(Y, Y).plot(plot_chance_level=True),
            ValueError,
            "prevalence_pos_label",
        ),
        (lambda: ConfusionMatrixDisplay([[1, 2]]).plot(), ValueError, "square"),
        (lambda: ConfusionMatrixDisplay([[1]]).plot(values_format="%d"), ValueError, "values_form"),
        (
            lambda: ConfusionMatrixDisplay([[1]], display_labels=["a", "b"]).plot(),
            ValueError,
            "display_labels",
        ),
    ],
)
def test_bad_input_is_refused_before_a_figure_opens(call, error, message):
    with pytest.raises(error, match=message):
        call()
    assert not plt.get_fignums()
