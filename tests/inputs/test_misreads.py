"""Ordinary inputs that are easy to misread, each with its right value or its refusal."""

import inspect
import warnings
from decimal import Decimal
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

import fastmetrics as fm
from support.containers import FRAMES, Stream
from support.tables import assert_same

every_frame = pytest.mark.parametrize("frame", FRAMES.values(), ids=FRAMES)
ONE_HOT = np.eye(10, dtype=int)[np.arange(100) % 10]
PETS = {"cat": [1, 0, 1, 0], "dog": [0, 1, 1, 1]}
PET_SCORES = {"dog": [0.1, 0.9, 0.8, 0.7], "cat": [0.9, 0.2, 0.7, 0.1]}


def test_one_hot_rows_are_refused_by_every_route():
    wrong = np.roll(ONE_HOT, 1, axis=1)
    for call in (
        partial(fm.ConfusionMatrix().update, ONE_HOT, wrong),
        partial(fm.ConfusionMatrix(names=list("abcdefghij")).update, ONE_HOT, wrong),
        partial(fm.Report().update, ONE_HOT, wrong),
        partial(fm.Report, sparse.csr_array(ONE_HOT), sparse.csr_array(wrong)),
        partial(fm.by_group, ONE_HOT, wrong, groups=range(100)),
        partial(fm.compare, ONE_HOT, {"a": wrong}, "accuracy"),
    ):
        with pytest.raises(ValueError, match="one-hot"):
            call()


def test_small_one_hot_batches_are_refused_when_read_unless_a_row_has_two_labels():
    report = fm.Report(score_type="logit")
    for rows in np.split(ONE_HOT[:64], 16):
        report += fm.from_bytes(fm.Report(rows, y_score=9.0 * rows, score_type="logit").to_bytes())
    for read in (str, fm.Report.scalars, lambda r: r.matrix, lambda r: fm.interval(r, "accuracy")):
        with pytest.raises(ValueError, match="one-hot"):
            read(report)
    report.update(np.ones((1, 10)), y_score=np.ones((1, 10)))
    assert report.to_dict()["task"] == "multilabel"


def test_a_matrix_of_indicators_must_say_what_it_is():
    y, p = [[1, 0], [0, 1], [1, 1]], [[1, 0], [1, 1], [1, 0]]
    with pytest.raises(ValueError, match=r"multilabel=True.*multilabel=False"):
        fm.ConfusionMatrix(y, p)
    assert fm.ConfusionMatrix(y, p, multilabel=False).accuracy() == pytest.approx(2 / 3)
    assert fm.ConfusionMatrix(y, p, multilabel=True).accuracy() == pytest.approx(1 / 3)
    tokens = fm.ConfusionMatrix([[0, 2]], [[0, 2]])
    for settled in (tokens, fm.from_bytes(tokens.to_bytes()), fm.ConfusionMatrix(labels=range(3))):
        settled.update(y, p)


def test_a_positive_class_that_never_comes_is_refused_when_read():
    curve = fm.ThresholdCurve(pos_label="Fraud")
    curve.update(["fraud", "ok"], [0.9, 0.1])
    for read in (str, fm.ThresholdCurve.roc_auc, lambda c: c.best_threshold("accuracy")):
        with pytest.raises(ValueError, match="not among the classes"):
            read(curve)


@pytest.mark.parametrize("make", [fm.ConfusionMatrix, fm.Report])
def test_a_class_axis_with_two_readings(make):
    y = np.array([[1, 2, 0]])
    scores, table = np.eye(3)[y], make()
    with pytest.raises(ValueError, match="class_axis"):
        table.update(y, y_score=scores)
    table.update(y[:, :2], y_score=scores[:, :2], class_axis=-1)
    table.update(y, y_score=scores)
    assert getattr(table, "matrix", table).accuracy() == 1


@every_frame
@pytest.mark.parametrize("names", [("True", "False"), ("1.0", "0.0"), ("p_1", "p_0")])
def test_names_are_compared_by_value(frame, names):
    y, columns = (
        [True, False, True],
        dict(zip(names, [[0.9, 0.2, 0.8], [0.1, 0.8, 0.2]], strict=True)),
    )
    assert fm.Report(y, y_score=frame(columns))["roc_auc"] == 1
    assert fm.ConfusionMatrix(y, y_score=frame(columns)).accuracy() == 1
    with pytest.raises(ValueError, match="Sort the columns"):
        fm.log_loss(y, frame(columns))


@pytest.mark.parametrize("names", [[True, False], [1.0, 0.0]])
def test_names_that_are_not_text(names):
    scores = pd.DataFrame([[0.9, 0.1], [0.2, 0.8]], columns=names)
    assert fm.Report([True, False], y_score=scores)["roc_auc"] == 1


@every_frame
def test_multilabel_columns_are_matched_by_name(frame):
    for labels in (None, ["dog", "cat"]):
        values = fm.Report(frame(PETS), y_score=frame(PET_SCORES), labels=labels).to_dict()
        assert (values["roc_auc"], values["accuracy"]) == (1, 1)
        assert values["labels"] == (labels or ["cat", "dog"])
    turned = dict(reversed(PETS.items()))
    matrix = fm.ConfusionMatrix(frame(PETS), frame(turned), multilabel=True)
    matrix += fm.ConfusionMatrix(frame(turned), frame(turned), multilabel=True)
    assert dict(zip(matrix.names, matrix.tp, strict=True)) == {"cat": 4, "dog": 6}
    for function, other in [
        (partial(fm.f1_score, average="macro"), turned),
        (fm.roc_auc_score, PET_SCORES),
        (fm.log_loss, PET_SCORES),
        (fm.ndcg_score, PET_SCORES),
        (fm.coverage_error, PET_SCORES),
    ]:
        with pytest.raises(ValueError, match="by position"):
            function(frame(PETS), frame(other))


def test_names_that_leave_a_doubt_are_refused():
    truth, partly = pd.DataFrame(PETS), pd.DataFrame(PET_SCORES).rename(columns={"cat": "cow"})
    for call in (fm.roc_auc_score, lambda y, s: fm.Report(y, y_score=s)):
        with pytest.raises(ValueError, match="only in part"):
            call(truth, partly)
    with pytest.raises(ValueError, match="could follow either"):
        fm.Report(truth, truth.to_numpy(), labels=["dog", "cat"])
    report = fm.Report(truth, truth)
    with pytest.raises(ValueError, match="these rows name"):
        report.update(*[truth.set_axis(["x", "y"], axis=1)] * 2)


def test_columns_without_names_go_by_position():
    scores = np.eye(3)[[0, 1, 2]]
    for frame in (
        pd.DataFrame(scores),
        pl.DataFrame(scores),
        pd.DataFrame(scores, columns=[*"xyz"]),
    ):
        assert fm.Report([1, 2, 3], y_score=frame, labels=[1, 2, 3])["accuracy"] == 1


@every_frame
@pytest.mark.parametrize("classes", [["VF", "F", "M"], [3, 1, 2]])
def test_score_columns_name_the_classes(frame, classes):
    columns = dict(zip(map(str, classes), np.eye(3).tolist(), strict=True))
    report = fm.Report(classes, y_score=frame(columns))
    report.update(classes[:1], y_score=frame({k: v[:1] for k, v in reversed(columns.items())}))
    assert report["accuracy"] == 1 and report.to_dict()["labels"] == sorted(classes)
    assert_same(fm.from_bytes(report.to_bytes()), report)


def test_display_names_match_columns_too():
    scores = pd.DataFrame({"dog": [0.1, 0.8], "cat": [0.9, 0.2]})
    assert fm.Report([0, 1], y_score=scores, names=["cat", "dog"])["accuracy"] == 1


def test_cross_tables():
    from_counts, counts = fm.ConfusionMatrix.from_counts, pd.DataFrame([[3, 0], [0, 1]])
    for turned in (counts.loc[[1, 0], [1, 0]], counts[[1, 0]], counts[[1, 0]].rename(columns=str)):
        assert (from_counts(turned).tp, from_counts(turned).fp) == (1, 0)
    y, p = pd.Series([*"aab"]), pd.Series([*"abb"])
    for options in ({}, {"margins_name": "Sum"}, {"normalize": "index"}):
        with pytest.raises(ValueError, match="margins"):
            from_counts(pd.crosstab(y, p, margins=True, **options))
    padded = from_counts(pd.crosstab(y, p), labels=[*"cba"])
    assert padded.counts.tolist() == [[0, 0, 0], [0, 1, 0], [0, 1, 1]]
    assert from_counts(pd.crosstab(y, p), labels=[0, 1]).fp == 1


@pytest.mark.parametrize("series", [pd.Series, pl.Series, pa.array])
def test_a_column_of_lists_is_multilabel(series):
    report = fm.Report(series([[1, 0], [0, 1], [1, 1]]), series([[1, 0], [1, 1], [1, 0]]))
    assert report["f1"] == pytest.approx(11 / 15)


@pytest.mark.parametrize("labels", [None, [1, 2], [2, 1]])
def test_a_predicted_ignored_label_is_a_miss_and_no_class(labels):
    y, p, options = [1, 1, 2, 2, 0], [1, 0, 2, 2, 1], {"ignore_label": 0, "labels": labels}
    iou, streamed = fm.metric("iou", average="macro"), fm.ConfusionMatrix(**options)
    for row in range(5):
        streamed.update(y[row : row + 1], p[row : row + 1])
    report = fm.Report(y, p, **options)
    for matrix in (fm.from_bytes(streamed.to_bytes()), report.matrix):
        assert (matrix.metric(iou), matrix.accuracy(), matrix.total) == (0.75, 0.75, 4)
        assert matrix.labels.tolist() == (labels or [1, 2]) and matrix.counts.sum() == 3
        assert matrix.row_totals.tolist() == [2, 2] and "Not shown: 1 " in str(matrix)
        assert (
            sorted(matrix.recall(average=None))
            == [0.5, 1]
            == sorted(matrix.normalized().diagonal())
        )
    assert report[iou] == fm.interval(report, iou).value == 0.75 and "Not shown" in str(report)
    assert fm.by_group(y, p, groups=[0] * 5, metrics=iou, **options)[iou] == [0.75]
    assert fm.compare(y, {"a": p}, iou, **options).estimates["a"].value == 0.75


def test_an_ignored_column_of_scores_keeps_its_place_and_has_no_value():
    matrix = fm.ConfusionMatrix([1, 1, 2, 2, 0], y_score=np.eye(3)[[1, 0, 2, 2, 1]], ignore_label=0)
    np.testing.assert_equal(matrix.iou(average=None), [np.nan, 0.5, 1])
    assert matrix.iou(average="macro") == 0.75


def test_a_binary_task_stays_binary_when_an_ignored_label_is_predicted():
    y, p = [0, 0, 1, 1, 255], [0, 255, 1, 255, 0]
    for scores in (None, [0.1, 0.2, 0.3, 0.4, 0.5]):
        report = fm.from_bytes(fm.Report(y, p, scores, ignore_label=255).to_bytes())
        values = report.to_dict()
        assert [values[name] for name in ("accuracy", "precision", "recall")] == [0.5, 1, 0.5]
        assert (report.matrix.tn, report.matrix.fn, report.matrix.total) == (2, 1, 4)


@pytest.mark.parametrize(
    ("y", "ignored"),
    [
        ([0, 255, 1, -1], [255, -1]),
        ([0, np.nan, 1, np.nan], np.nan),
        ([0, None, 1, 9], {None, 9}),
        (pd.Series([0, None, 1, None], dtype="Int64"), [None]),
        (pl.Series([0, None, 1, np.nan], strict=False), np.nan),
        (pa.array([0, None, 1, None]), pd.NA),
        (np.ma.array([0, 1, 1, 0], mask=[0, 1, 0, 1]), [None]),
        (pd.Categorical([0, None, 1, None]), np.nan),
    ],
)
def test_several_ignored_labels_and_missing_ones(y, ignored):
    scores, options = [0.1, np.nan, 0.9, 0.0], {"ignore_label": ignored}
    report = fm.from_bytes(fm.Report(y, y_score=scores, **options).to_bytes())
    assert (report + report.empty_copy()).to_dict()["total"] == 2 and report["accuracy"] == 1
    assert fm.ThresholdCurve(y, scores, **options).roc_auc() == 1
    assert fm.by_group(y, y_score=scores, groups=[0] * 4, **options)["roc_auc"] == [1]
    assert fm.compare(y, {"a": [0, 0, 1, 0]}, "accuracy", **options).estimates["a"].value == 1


@pytest.mark.parametrize("series", [list, pd.Series, pl.Series, pa.array])
def test_missing_names_and_missing_cells(series):
    matrix = fm.ConfusionMatrix(series(["a", None]), ["a", "b"], ignore_label=[None, "pad"])
    matrix.update(series([None, None]), ["a", "b"])
    assert matrix.counts.tolist() == [[1]]
    with pytest.raises(ValueError, match="y_pred has a missing value"):
        matrix.update(["a"], series([None]))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table, FRAMES["reader"]])
def test_missing_cells_of_a_multilabel_frame(frame):
    truth = frame({"cat": [1, None, 1, 0], "dog": [0, 1, 1, 1]})
    report = fm.Report(truth, y_score=pd.DataFrame(PET_SCORES), ignore_label=np.nan)
    assert report.matrix.counts.sum(axis=(1, 2)).tolist() == [3, 4] and report["accuracy"] == 1


def ordered(kind, codes):
    order = ["low", "mid", "high"]
    if kind == "polars":
        return pl.Series([order[code] for code in codes], dtype=pl.Enum(order))
    values = pd.Categorical.from_codes(codes, order, ordered=True)
    return values if kind == "pandas" else pa.array(values)


@pytest.mark.parametrize("kind", ["pandas", "polars", "arrow"])
def test_a_declared_order_holds(kind):
    y, p = ordered(kind, [0, 0, 1, 1, 2, 2]), ordered(kind, [0, 1, 1, 2, 2, 1])
    assert fm.cohen_kappa_score(y, p, weights="quadratic") == pytest.approx(4 / 7)
    assert list(fm.by_group([1] * 6, [1] * 6, groups=y).ids) == ["low", "mid", "high"]


@pytest.mark.skipif(not hasattr(pa, "bool8"), reason="needs pyarrow 18")
def test_arrow_extension_types():
    flags = pa.ExtensionArray.from_storage(pa.bool8(), pa.array([0, 2], pa.int8()))
    assert fm.accuracy_score(flags, [False, True]) == 1
    tensors, masks = pa.FixedShapeTensorArray.from_numpy_ndarray, np.arange(48).reshape(2, 2, 3, 4)
    for turned in (masks, masks.transpose(0, 1, 3, 2)):
        assert fm.ConfusionMatrix(tensors(turned), turned).accuracy() == 1
    turned = masks.transpose(0, 2, 3, 1)
    with pytest.raises(ValueError, match="fixed_shape_tensor"):
        fm.ConfusionMatrix(tensors(turned), turned)


@pytest.mark.parametrize("kind", [pa.decimal128(5, 2), pa.decimal128(38, 30), pa.decimal256(50, 2)])
def test_decimals_are_numbers(kind):
    values = pa.array([Decimal(x) for x in ("9", "0.70", "-0.15", "0.29")], kind)[1:]
    scores = Stream(pa.chunked_array([values]))
    assert fm.ThresholdCurve([1, 0, 1], scores).thresholds.tolist() == [0.7, 0.29, -0.15]
    assert fm.accuracy_score(pa.array([Decimal(3)], kind), [3]) == 1


@pytest.mark.parametrize("name", fm.__all__)
def test_every_function_reads_a_stream_once(name):
    item = getattr(fm, name)
    function = getattr(item, "from_predictions", item)
    parameters = (
        list(inspect.signature(function).parameters)
        if callable(function) and name[0] != "U"
        else []
    )
    if parameters[:1] not in (["y_true"], ["y1"]) or name in ("compare", "by_group"):
        pytest.skip("it takes no such rows")
    columns = [[0, 1, 1, 0], [0, 1, 0, 0]]
    if name.startswith(("ndcg", "dcg", "label_", "coverage")):
        columns = [np.eye(3, dtype=int).tolist()] * 2
    options = {"beta": 1} if name == "fbeta_score" else {"k": 1} if "top_k" in name else {}
    options |= {"metric_func": fm.f1_score} if "metric_func" in parameters else {}
    if "ax" in parameters:
        options["ax"] = pytest.importorskip("matplotlib.figure").Figure().add_subplot()
    streams = [Stream(pa.chunked_array([column])) for column in columns]
    with warnings.catch_warnings(action="ignore", category=fm.UndefinedMetricWarning):
        found, expected = function(*streams, **options), function(*columns, **options)
    assert "ax" in options or repr(found) == repr(expected)


def test_key_columns_keep_their_names():
    keys = pd.DataFrame({"week": [1, 1, 2], "site": [*"aab"]})
    for groups in (keys, pl.from_dict(keys.to_dict("list")), [keys.week, keys.site]):
        found = fm.by_group([0, 1, 1], [0, 1, 0], groups=groups)
        assert found.to_pandas().index.names == ["week", "site"] == found.to_polars().columns[:2]
        assert list(found.ids) == [(1, "a"), (2, "b")]
    assert fm.by_group([0, 1, 1], [0, 1, 0], groups=keys.week).to_pandas().index.name == "week"
    with pytest.raises(ValueError, match="two columns called 'k'"):
        fm.by_group([0, 1, 1], [0, 1, 0], groups=keys.set_axis(["k", "k"], axis=1))


@pytest.mark.parametrize(
    "scores", [[0.1, "0,85"], pd.Series(["0.1", "0,85"]), [["1", "0"], ["0", "0,85"]]]
)
def test_text_among_scores_is_named_with_its_row(scores):
    with pytest.raises(ValueError, match=r"y_score has the text '0,85'.* row 1"):
        fm.Report([0, 1], y_score=scores)


def test_an_array_on_a_device_is_refused_in_our_words():
    class DeviceArray:
        __cuda_array_interface__ = None

        def __array__(self, *arguments, **options):
            raise TypeError("no implicit copy")

    with pytest.raises(TypeError, match=r"y_score .* on a device"):
        fm.roc_auc_score([0, 1], DeviceArray())


@pytest.mark.parametrize("library", ["numpy", "torch"])
def test_a_threshold_or_a_label_may_be_one_item_of_a_tensor(library):
    wrap = pytest.importorskip(library).asarray
    y, scores = [0, 1, 1, 0], np.array([0.1, 0.3, 0.8, 0.9], np.float32)
    cut, zero = wrap(scores[1]), wrap(0)
    assert fm.Report(y, y_score=scores, threshold=cut).matrix.counts.tolist() == [[1, 1], [0, 2]]
    assert fm.ThresholdCurve(y, scores).at(cut).counts.tolist() == [[1, 1], [0, 2]]
    assert fm.recall_score(y, [0, 1, 1, 1], pos_label=zero) == 0.5
    assert fm.ConfusionMatrix(y, y, ignore_label=zero).total == 2


def test_a_threshold_needs_a_positive_row():
    with pytest.raises(ValueError, match="no positive row"):
        fm.best_threshold([0, 0, 0], [2, 5, 7])


def test_a_prefix_needs_no_separator():
    scores = pd.DataFrame({"probcow": [0.1, 0.9], "probcat": [0.9, 0.1]})
    assert fm.Report(["cat", "cow"], y_score=scores, labels=["cat", "cow"])["accuracy"] == 1


def test_thresholds_go_by_their_keys():
    y, scores = [[1, 0], [0, 1]], [[0.3, 0.6], [0.1, 0.9]]
    for options in (
        {"threshold": {1: 0.8, 0: 0.2}},
        {"threshold": pd.Series({1: 0.8, 0: 0.2})},
        {"threshold": {"b": 0.8, "a": 0.2}, "names": ["a", "b"]},
    ):
        assert fm.Report(y, y_score=scores, **options)["accuracy"] == 1


@pytest.mark.parametrize("y", [[0, 1] * 5, [[1, 0], [1, 1]] * 5])
def test_columns_taken_by_position_cannot_change_their_order(y):
    a = pd.DataFrame({"cat": [0.9, 0.1] * 5, "dog": [0.1, 0.9] * 5})
    b, report = a[["dog", "cat"]], fm.Report(y, y_score=a)
    for call in (
        lambda: report.update(y, y_score=b),
        lambda: fm.from_bytes(report.to_bytes()) + fm.Report(y, y_score=b),
        lambda: fm.compare(y, {"a": a, "b": b}, "accuracy"),
    ):
        with pytest.raises(ValueError, match="one order"):
            call()
    assert (report + report)["accuracy"] == report["accuracy"]


@pytest.mark.parametrize(("y", "names"), [([2, 2], ["p_2", "p_1"]), ([1, 1], ["p1", "p0"])])
def test_numbered_classes_behind_a_prefix(y, names):
    for step in (1, -1):
        scores = pd.DataFrame([[0.9, 0.1]] * 2, columns=names).iloc[:, ::step]
        assert fm.Report(y, y_score=scores)["accuracy"] == 1
