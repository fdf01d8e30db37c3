"""Data frames whose names mean something, and the keys that groups really have."""

import datetime
import uuid

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import fastmetrics as fm

TRUTH = ["b", "a", "c", "c"]
COLUMNS = {"c": [0.1, 0.1, 0.8, 0.8], "a": [0.1, 0.8, 0.1, 0.1], "b": [0.8, 0.1, 0.1, 0.1]}
FRAMES = pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])


@FRAMES
def test_named_score_columns_are_matched_by_name(frame):
    scores, labels = frame(COLUMNS), ["a", "b", "c"]
    assert fm.Report(TRUTH, y_score=scores, labels=labels).to_dict()["accuracy"] == 1
    assert fm.ConfusionMatrix(TRUTH, y_score=scores, labels=labels).accuracy() == 1
    assert fm.calibration_error(TRUTH, scores, labels=labels) == pytest.approx(0.2)
    groups = fm.by_group(TRUTH, y_score=scores, groups=[0] * 4, metrics="accuracy", labels=labels)
    assert groups["accuracy"].tolist() == [1]
    with pytest.raises(ValueError, match="Pass labels="):
        fm.Report(TRUTH, y_score=np.eye(3)[[0, 1, 2, 2]])


@FRAMES
@pytest.mark.parametrize("name", ["log_loss", "hinge_loss", "average_precision_score"])
def test_functions_refuse_named_columns_out_of_order(frame, name):
    function, ordered = getattr(fm, name), dict(sorted(COLUMNS.items()))
    with pytest.raises(ValueError, match="Sort the columns"):
        function(TRUTH, frame(COLUMNS))
    assert function(TRUTH, frame(ordered)) == function(TRUTH, np.array([*ordered.values()]).T)


def test_from_counts_reads_the_axes_of_a_cross_table():
    crossed = pd.crosstab(pd.Series(list("aab")), pd.Series(list("bbc")))
    matrix = fm.ConfusionMatrix.from_counts(crossed)
    assert matrix.labels.tolist() == ["a", "b", "c"]
    assert matrix.counts.tolist() == [[0, 2, 0], [0, 0, 1], [0, 0, 0]]
    turned = fm.ConfusionMatrix.from_counts(matrix.to_pandas(), labels=["c", "b", "a"])
    assert turned.counts.tolist() == [[0, 0, 0], [1, 0, 0], [0, 2, 0]]


@pytest.mark.parametrize("table", [fm.ConfusionMatrix, fm.Report])
def test_one_hot_truth_must_say_what_it_is(table):
    truth = np.eye(3, dtype=int)[np.arange(9) % 3]
    for form in (truth, truth.tolist(), pd.DataFrame(truth == 1)):
        with pytest.raises(ValueError, match="one-hot"):
            table(form, truth[::-1])
    found = table(truth, truth[::-1], multilabel=True)
    assert getattr(found, "matrix", found).accuracy() == pytest.approx(1 / 3)


def test_names_from_json_match_and_a_reversed_mapping_is_refused():
    assert fm.ConfusionMatrix([0, 1], [0, 1], names={"0": "cat", "1": "dog"}).names == [
        "cat",
        "dog",
    ]
    with pytest.raises(ValueError, match="names to numbers"):
        fm.ConfusionMatrix(names={"cat": 0, "dog": 1})


DAYS = [datetime.date(2024, 1, 21), datetime.date(2024, 1, 22)]
TOKYO = pd.to_datetime(DAYS).tz_localize("Asia/Tokyo")
BINS = pd.IntervalIndex.from_breaks([0, 5, 10])
ROWS = [1, 0, 1]


@pytest.mark.parametrize(
    ("keys", "ids"),
    [
        (pd.cut(pd.Series([7, 2, 8]), BINS), list(BINS)),
        (pd.Series(TOKYO[ROWS]), list(TOKYO)),
        (pl.Series(pd.Series(TOKYO[ROWS])), list(TOKYO)),
        (pa.array(TOKYO[ROWS]), list(TOKYO)),
        (pa.table({"at": TOKYO[ROWS]}), list(TOKYO)),
        ([DAYS[row] for row in ROWS], DAYS),
        (pd.Series(pd.PeriodIndex(DAYS, freq="D")[ROWS]), list(pd.PeriodIndex(DAYS, freq="D"))),
        ([uuid.UUID(int=row) for row in ROWS], [uuid.UUID(int=0), uuid.UUID(int=1)]),
        (np.array([1.5, 0.5, 1.5]), [0.5, 1.5]),
        (pd.Categorical(["old", "young", "old"], ["young", "old"], True), ["young", "old"]),
        (pd.DataFrame({"a": ["x", "x", "x"], "b": ROWS}), [("x", 0), ("x", 1)]),
        (pl.DataFrame({"a": ["x", "x", "x"], "b": ROWS}), [("x", 0), ("x", 1)]),
        (pl.DataFrame({"a": ["x", "x", "x"], "b": ROWS}).to_struct(), [("x", 0), ("x", 1)]),
        (pd.MultiIndex.from_arrays([["x"] * 3, ROWS]), [("x", 0), ("x", 1)]),
        ([(3, row) for row in ROWS], [(3, 0), (3, 1)]),
        ([[row] for row in ROWS], [0, 1]),
    ],
)
def test_groups_take_any_keys_that_sort(keys, ids):
    groups = fm.by_group([1, 1, 0], [1, 0, 0], groups=keys)
    assert list(groups.ids) == ids
    assert groups["accuracy"].tolist() == [0, 1]
    assert len(groups.to_pandas()) == len(groups.to_polars()) == 2
    assert str(ids[0]) in str(groups)


@pytest.mark.parametrize(
    "keys", [["a", None], [0.5, np.nan], [DAYS[0], None], pd.cut(pd.Series([1, 99]), BINS)]
)
def test_a_missing_key_names_its_row(keys):
    with pytest.raises(ValueError, match=r"groups has a missing value.* at row 1\. Fill"):
        fm.by_group([0, 1], [0, 1], groups=keys)


def test_one_column_named_after_a_negative_class_is_refused():
    y, frame = ["cat", "dog", "dog", "cat"], pd.DataFrame({"cat": [0.9, 0.2, 0.3, 0.6]})
    routes = [
        lambda label: fm.Report(y, y_score=frame, pos_label=label)["roc_auc"],
        lambda label: fm.ThresholdCurve(y, frame, pos_label=label).roc_auc(),
        lambda label: fm.compare(y, {0: frame}, pos_label=label).estimates[0].value,
    ]
    for route in routes:
        assert route("cat") == 1
        with pytest.raises(ValueError, match="named after the class 'cat', but pos_label is 'dog'"):
            route("dog")


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_compare_does_not_take_class_probabilities_for_models(frame):
    y, cat = ["cat", "dog"] * 3, np.array([0.9, 0.2, 0.3, 0.6, 0.7, 0.1])
    probabilities = frame({"dog": 1 - cat, "cat": cat})
    with pytest.raises(ValueError, match="one model's probabilities"):
        fm.compare(y, probabilities, pos_label="cat")
    found = fm.compare(y, {"model": probabilities}, pos_label="cat")
    assert found.estimates["model"].value == pytest.approx(8 / 9)
    for models in [{"good": cat, "bad": 1 - cat}, {"cat": cat, "dog": cat / 2}]:
        assert len(fm.compare(y, frame(models), pos_label="cat").estimates) == 2


def test_class_probabilities_are_told_beside_ignored_and_absent_classes():
    p = np.linspace(0.1, 0.4, 70)
    y, frame = np.r_[-1, np.arange(69) % 2], pd.DataFrame({0: 1 - 2 * p, 1: p, 2: p})
    with pytest.raises(ValueError, match="one model's probabilities"):
        fm.compare(y, frame, ignore_label=-1)
    late = np.r_[[0.5] * 64, p[:6]]
    models = pd.DataFrame({"model_0": late, "model_1": late})
    assert len(fm.compare(y, models, ignore_label=-1).estimates) == 2


@pytest.mark.parametrize("column", [list, pl.Series, pa.array, pd.array])
def test_ignored_rows_may_have_nulls(column):
    y, scores = [-100, 0, 1, 1, 0], column([None, 0.2, 0.8, 0.4, 0.3])
    predicted, weights = column([None, 0, 1, 0, 0]), column([None, 1, 1, 1, 1])
    options = {"ignore_label": -100, "sample_weight": weights}
    report, matrix = fm.Report(ignore_label=-100), fm.ConfusionMatrix(ignore_label=-100)
    for _ in range(2):  # the second is a step
        report.update(y, y_score=scores)
        matrix.update(y, predicted)
    found = [report["accuracy"], matrix.accuracy(), fm.Report(y, predicted, **options)["accuracy"]]
    groups = fm.by_group(y, y_score=scores, groups=[0] * 5, metrics="accuracy", **options)
    found.append(groups["accuracy"][0])
    both = fm.compare(y, {0: scores, 1: predicted}, "accuracy", **options)
    assert [*found, both.estimates[0].value, both.estimates[1].value] == [0.75] * 6
    with pytest.raises(ValueError, match=r"y_score has a missing value.* at row 0"):
        report.update([0, *y[1:]], y_score=scores)
    with pytest.raises(ValueError, match=r"y_pred has a missing value.* at row 0"):
        matrix.update([0, *y[1:]], predicted)


def test_a_fault_behind_a_null_names_its_own_row():
    with pytest.raises(ValueError, match=r"the text 'a'.* at row 2"):
        fm.Report([-100, 0, 1], y_score=[None, 0.5, "a"], ignore_label=-100)


def test_a_missing_truth_may_lie_in_an_arrow_dictionary():
    y = pa.array([None, "a", "b"]).dictionary_encode(null_encoding="encode")
    assert fm.ConfusionMatrix(y, ["a", "a", "a"], ignore_label=[None]).accuracy() == 0.5
