"""to_bytes, from_bytes and pickle. The files in data/ are version 1 and must never be rewritten."""

import json
import pickle
import struct
from pathlib import Path

import numpy as np
import pytest

import fastmetrics as fm
from fuzz.fuzz_bytes import put_together, run_case, take_apart
from support.tables import SCORE_DTYPES, as_dtype, assert_same, binary_rows
from support.tasks import TASKS, rows_of

DATA = Path(__file__).parents[1] / "data"
Y, S, W = [0, 0, 1, 1], [0.125, 0.5, 0.375, 0.75], [1, 0.5, 2, 1]
TAGS, TAG_SCORES = (
    [[1, 0, 1], [0, 1, 1], [0, -1, 0]],
    [[0.75, 0.5, 1], [0, 0.75, 0.25], [0, 0, 0.5]],
)
LOGITS = [[2, 0, 0], [0, 2, 0], [0, 2, 1]]
STORED = {
    "matrix": lambda: fm.ConfusionMatrix(Y, [0, 0, 0, 1], names=["бульдог", "спаниель"]),
    "matrix-weighted": lambda: fm.ConfusionMatrix(list("aabc"), list("abbb"), sample_weight=W),
    "matrix-multilabel": lambda: fm.ConfusionMatrix(
        TAGS, np.eye(3), multilabel=True, ignore_label=-1
    ),
    "curve": lambda: fm.ThresholdCurve(Y, np.float32(S)),
    "curve-weighted": lambda: fm.ThresholdCurve(list("aabb"), S, pos_label="b", sample_weight=W),
    "curve-binned": lambda: fm.ThresholdCurve([0, 1, 0, 1], [1, 1.0625, 8, 64], max_bins=3),
    "report-binary": lambda: fm.Report(Y, y_score=S, threshold=0.25),
    "report-predictions": lambda: fm.Report(list("aabc"), list("abbb"), sample_weight=W),
    "report-multiclass": lambda: fm.Report(
        [0, 1, 2], y_score=LOGITS, score_type="logit", max_bins=8
    ),
    "report-multilabel": lambda: fm.Report(TAGS, y_score=TAG_SCORES, ignore_label=-1),
}


def load(name):
    return fm.from_bytes((DATA / f"v1-{name}.fm").read_bytes())


def check_round_trip(table):
    data = table.to_bytes()
    for twin in (fm.from_bytes(memoryview(data)), pickle.loads(pickle.dumps(table))):
        assert_same(twin, table)
        assert twin.to_bytes() == data and repr(twin) == repr(table)
    return twin


@pytest.mark.parametrize("name", TASKS)
@pytest.mark.parametrize("weighted", [False, True])
def test_every_state_survives_and_goes_on(name, weighted):
    table = check_round_trip(TASKS[name][0]())
    for rows in (slice(1), slice(1, None)):
        table.update(**rows_of(name, rows, weighted))
        table = check_round_trip(table)
    assert_same(table, TASKS[name][0](**rows_of(name, weighted=weighted)))


@pytest.mark.parametrize(
    "labels",
    [
        [False, True],
        np.array([3, -3], ">i2"),
        np.array([1, 2**64 - 1], np.uint64),
        [-1, 2**70],
        np.float32([1, 2]),
        ["", "a\0"],
        ["$items", "$dtype"],
        ["猫🐈", "\ud800"],
        np.array(["b", "a"], "T"),
        np.array(["2020-01-01", "1960-01-01"], "M8[D]"),
        np.array([1, 2], "m8[25ms]"),
    ],
    ids=ascii,
)
def test_every_kind_of_label_survives(labels):
    for options in ({}, {"labels": labels}):
        table = fm.ConfusionMatrix(labels, labels[::-1], **options)
        assert check_round_trip(table).labels.dtype == table.labels.dtype
    if table.labels.dtype.kind not in "mM":
        first = table.labels.tolist()[0]
        check_round_trip(
            fm.Report(labels, y_score=[0, 1], pos_label=first, names={first: "$items"})
        )


@pytest.mark.parametrize("dtype", [*SCORE_DTYPES, "float128"])
@pytest.mark.parametrize("max_bins", [None, 2000])
def test_every_score_dtype_survives(dtype, max_bins):
    if dtype == "float128" and not hasattr(np, dtype):
        pytest.skip("no extended precision here")
    y, s = binary_rows(3000, decimals=6)
    curve = fm.ThresholdCurve(y, as_dtype(s, dtype), max_bins=max_bins)
    assert check_round_trip(curve).thresholds.dtype == curve.thresholds.dtype


@pytest.mark.parametrize("name", STORED)
@pytest.mark.filterwarnings("ignore:With max_bins")
def test_version_1_merges_with_a_table_of_today(name):
    assert_same(load(name), STORED[name]())
    assert_same(load(name) + STORED[name](), STORED[name]() + STORED[name]())


def test_the_values_of_version_1():
    for matrix in (load("matrix"), pickle.loads((DATA / "v1-matrix.pickle").read_bytes())):
        assert (matrix.counts.tolist(), matrix.names) == ([[2, 0], [1, 1]], ["бульдог", "спаниель"])
    for matrix in (load("matrix-weighted"), load("report-predictions").matrix):
        assert matrix.counts.tolist() == [[1, 0.5, 0], [0, 2, 0], [0, 1, 0]]
    assert load("matrix-multilabel").tp.tolist() == [1, 1, 0]
    assert (load("curve").roc_auc(), load("curve").thresholds.dtype) == (0.75, np.float32)
    assert load("curve-weighted").roc_auc() == pytest.approx(7 / 9)
    assert load("curve-binned").roc_auc_bounds() == pytest.approx((0.5, 0.75))
    binary, multiclass, multilabel = (
        load(f"report-{task}").to_dict() for task in ("binary", "multiclass", "multilabel")
    )
    assert (binary["confusion_matrix"], binary["brier_score"]) == ([[1, 1], [0, 2]], 0.1796875)
    assert (multiclass["accuracy"], multiclass["roc_auc"]) == (2 / 3, 1)
    assert multilabel["per_class"]["roc_auc"] == [1, 1, 0.5]


@pytest.mark.parametrize("name", ["matrix", "curve-binned", "report-binary"])
def test_every_truncation_and_flipped_bit_is_refused(name):
    data = (DATA / f"v1-{name}.fm").read_bytes()
    for place in range(len(data)):
        flips = [
            data[:place] + bytes([data[place] ^ 1 << bit]) + data[place + 1 :] for bit in range(8)
        ]
        for damaged in (data[:place], data + b"\0", *flips):
            with pytest.raises(ValueError, match=r"damaged|cut short"):
                fm.from_bytes(damaged)


def test_newer_and_foreign_data():
    data = fm.ConfusionMatrix().to_bytes()
    with pytest.raises(ValueError, match="version 3, newer"):
        fm.from_bytes(data[:8] + struct.pack("<I", 3) + data[12:])
    with pytest.raises(ValueError, match="not a table"):
        fm.from_bytes(pickle.dumps(fm.ConfusionMatrix()))
    with pytest.raises(TypeError, match="must be bytes"):
        fm.from_bytes("table.fm")


@pytest.mark.parametrize(
    ("part", "change"),
    [
        ("settings", {"y_true": [0], "y_pred": [0]}),
        ("settings", {"labels": list(range(30_000))}),
        ("state", {"counts": {"$dtype": "|O", "shape": [3, 3]}}),
        ("state", {"counts": {"$dtype": "<f8", "shape": ["a", 10**12]}}),
        ("state", {"classes": {"$items": ["b", "a", "c"]}}),
    ],
)
def test_a_right_checksum_does_not_excuse_wrong_contents(part, change):
    document, blocks = take_apart(load("matrix-weighted").to_bytes())
    (document["sums"]["counts"] if part == "state" else document[part]).update(change)
    with pytest.raises(ValueError, match="damaged"):
        fm.from_bytes(put_together(json.dumps(document).encode(), blocks))


def test_mutants_load_or_raise_value_error():
    assert 50 < sum(run_case(0, index) for index in range(500)) < 450
