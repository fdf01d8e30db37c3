"""Laws of update and merge, over every kind of table."""

import copy
import sys
import warnings
import weakref
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics as sk

import fastmetrics as fm
from support.tables import (
    assert_same,
    binary_rows,
    class_rows,
    contents,
    weights_for,
)
from support.tasks import TASKS, Curve, Matrix, Report, every_task, rows_of


@every_task
@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("seed", range(3))
def test_any_split_merged_in_any_order_equals_one_shot(name, weighted, seed):
    make, columns, _ = TASKS[name]
    rng = np.random.default_rng(seed)
    # Sorted by class, batches hold one class and the others come late.
    order = columns["y_true"].reshape(240, -1)[:, 0].argsort() if seed else rng.permutation(240)
    batches = np.split(order[:: (-1) ** seed], np.sort([0, 1, 2, 240, *rng.integers(240, size=8)]))
    streamed, shards = make(), [make() for _ in range(5)]
    for rows in batches:
        streamed.update(**rows_of(name, rows, weighted))
        shards[rng.integers(4)].update(**rows_of(name, rows, weighted))
        if rng.random() < 0.3:
            contents(streamed)
    whole = make(**rows_of(name, weighted=weighted))
    assert_same(streamed, whole)
    assert_same(sum(shards), whole)
    while len(shards) > 1:
        shard = shards.pop(rng.integers(len(shards)))
        shards[rng.integers(len(shards))] += fm.from_bytes(shard.to_bytes())
    assert_same(shards[0], whole)


@every_task
def test_whole_weights_equal_repeats_and_mix_with_no_weights(name):
    make, first, second = TASKS[name][0], rows_of(name, slice(100)), rows_of(name, slice(100, None))
    mixed = make(**first)
    mixed.update(**second, sample_weight=np.full(140, 2, np.uint8))
    mixed.update(**first)
    doubled = make(**rows_of(name), sample_weight=np.ones(240))
    doubled += doubled
    assert_same(mixed, doubled)


@every_task
def test_a_batch_that_raises_changes_nothing(name):
    make, good = TASKS[name][0], rows_of(name)
    bad_batches = [good | {"sample_weight": np.linspace(1, -1, 240)}]
    bad_batches.append(good | {"sample_weight": np.full(240, 1e308)})
    for key in TASKS[name][1]:
        spoiled = good[key].astype(object if good[key].dtype.kind == "U" else float)
        spoiled[-1] = np.nan
        bad_batches += [good | {key: spoiled}, good | {key: good[key][:-1]}]
    for table in (make(), make(**rows_of(name, slice(3))), make(**rows_of(name, weighted=True))):
        before = table.to_bytes()
        for batch in bad_batches:
            with pytest.raises(ValueError):
                table.update(**batch)
            assert table.to_bytes() == before


def test_a_warning_raised_as_an_error_changes_nothing():
    report = Report([0, 1], y_score=np.eye(2))
    before = report.to_bytes()
    with warnings.catch_warnings(action="error"), pytest.raises(UserWarning, match="sum to 1"):
        report.update([0], y_score=[[0.2, 0.2]])
    assert report.to_bytes() == before


@every_task
@pytest.mark.parametrize("at_once", [False, True])
def test_inputs_are_neither_changed_nor_kept(name, at_once):
    make, batch = TASKS[name][0], rows_of(name, weighted=True)
    table = make(**batch) if at_once else make()
    if not at_once:
        table.update(**batch)
    references = []
    for key, original in rows_of(name, weighted=True).items():
        if isinstance(original, np.ndarray):
            assert batch[key].tobytes() == original.tobytes()
            batch[key][...] = batch[key][0]
            references.append(weakref.ref(batch.pop(key)))
    assert not any(reference() is not None for reference in references)
    assert_same(table, make(**rows_of(name, weighted=True)))


def arrays_from(table):
    if isinstance(table, Matrix):
        return [table.counts, table.labels, np.asarray(table), table.recall(average=None)]
    if isinstance(table, Curve):
        curves = table.roc(), table.precision_recall(), table.det(), table.gain(), table.lift()
        return [table.thresholds, *(column for curve in curves for column in curve)]
    return arrays_from(table.matrix)


@every_task
def test_tables_share_nothing(name):
    make, batch = TASKS[name][0], rows_of(name)
    table, absorber = make(), make()
    table.update(**batch)
    before = make(**batch).to_bytes()
    absorber += table
    others = [absorber, table + make(), make() + table, sum([table]), table.copy()]
    others += [copy.copy(table), copy.deepcopy(table)]
    for other in others:
        other.update(**batch)
    for array in arrays_from(table):
        array[...] = array.flat[0]
    assert table.to_bytes() == before
    table.reset()
    assert table.to_bytes() == make().to_bytes()
    for other in others:
        assert_same(other, make(**batch) + make(**batch))


@every_task
def test_threads_lose_nothing(name):
    make = TASKS[name][0]
    table = make()

    def work(start):
        batch = rows_of(name, slice(start, start + 2))
        if start % 3:
            table.update(**batch)
        else:
            shard = make()
            shard.update(**batch)
            table.__iadd__(shard)
            table.to_bytes()

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(6) as pool:
            list(pool.map(work, range(0, 240, 2)))
    finally:
        sys.setswitchinterval(interval)
    assert_same(table, make(**rows_of(name)))


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("labels", [None, range(120), range(119, -1, -1)])
def test_batches_of_every_size_and_label_dtype(labels, weighted):
    rng, table, seen = np.random.default_rng(0), Matrix(labels=labels), []
    for rows, classes, code in [
        (5, 2, lambda x: x.astype(bool)),
        (20_000, 2, lambda x: x.astype(bool)),
        (9000, 3, lambda x: x.astype(">i2")),
        (50, 100, lambda x: x.astype(np.float32)),
        (9000, 110, lambda x: x.astype(np.uint64)),
        (60, 5, lambda x: pd.Categorical(x, range(300))),
        (30_000, 120, lambda x: x.astype(np.uint8)),
        (300, 120, np.ndarray.tolist),
    ]:
        y, p, w = *rng.integers(classes, size=(2, rows)), weights_for(rows) if weighted else None
        table.update(code(y), code(p), sample_weight=w)
        seen.append((y, p, w if weighted else np.ones(rows)))
        y, p, w = map(np.concatenate, zip(*seen, strict=True))
        assert_allclose(table.counts, sk.confusion_matrix(y, p, labels=labels, sample_weight=w))


@pytest.mark.parametrize("dtypes", [("f4", "f8"), ("f2", "f4"), ("?", "f4"), ("f8", ">f4")])
def test_score_dtypes_promote_as_in_concatenate(dtypes):
    y, s = binary_rows(decimals=1)
    parts = [s.astype(dtype) for dtype in dtypes]
    whole = np.tile(y, 2), np.concatenate(parts)
    streamed = Curve()
    for part in parts:
        streamed.update(y, part)
    for curve in (streamed, Curve(y, parts[1]) + Curve(y, parts[0])):
        assert_same(curve, Curve(*whole))
        assert_same(curve.at(0.7), Curve(*whole).at(0.7))
    report = sum(Report(y, y_score=part, threshold=0.7) for part in parts)
    assert_same(report.matrix, Report(whole[0], y_score=whole[1], threshold=0.7).matrix)


def test_masks_tokens_and_ignored_rows_equal_their_flat_rows():
    y, logits = class_rows(240 * 6)
    kept, w = np.arange(len(y)) % 5 != 0, weights_for(240).repeat(6)
    for kind, make in [("matrix", Matrix), ("report", partial(Report, score_type="logit"))]:
        for shape, rows in [("masks", slice(None)), ("tokens", kept)]:
            name = f"{kind} of {shape}"
            flat = make(y[rows], y_score=logits[rows], sample_weight=w[rows])
            assert_same(TASKS[name][0](**rows_of(name, weighted=True)), flat)


def test_an_ignored_cell_leaves_the_other_labels_of_its_row():
    batch = rows_of("report multilabel ignoring")
    report = Report(**batch, ignore_label=-1)
    for label, (y, s) in enumerate(zip(batch["y_true"].T, batch["y_score"].T, strict=True)):
        alone = Report(y, y_score=s, ignore_label=-1)
        assert report.matrix.counts[label].tolist() == alone.matrix.counts.tolist()
        assert_same(report.curve(label), alone.curve())
    flat = Report(**batch, ignore_label=-1, multilabel=False).to_dict()
    assert report.to_dict()["log_loss"] == pytest.approx(flat["log_loss"])


@pytest.mark.parametrize("make", [Matrix, Curve, Report])
def test_every_row_ignored(make):
    table = make(ignore_label=-1)
    table.update([-1, -1], [0, 1])
    assert table.to_bytes() == make(ignore_label=-1).to_bytes()


def test_an_error_names_the_row_of_the_batch_as_it_was_given():
    with pytest.raises(ValueError, match=r"NaN.* row 2"):
        Curve([-1, 0, 1], [np.nan, 0.5, np.nan], ignore_label=-1)


def test_scores_are_ranked_across_batches():
    assert (Curve([0], [0.9]) + Curve([1], [1.5])).roc_auc() == 1
    assert (Curve([0, 1], [0.1, 0.2]) + Curve([0, 1], [0.3, 0.4])).roc_auc() == 0.75


@pytest.mark.parametrize(
    ("a", "b", "message"),
    [
        (Matrix(labels=[0, 1]), Matrix(labels=[1, 0]), r"labels is \[0, 1\] in one and \[1, 0\]"),
        (Matrix(names={0: "a"}), Matrix(names={0: "b"}), "names"),
        (Matrix(ignore_label=255), Matrix(), "ignore_label is 255"),
        (Matrix(multilabel=True), Matrix(), "multilabel"),
        (Matrix([0], [0]), Matrix(["a"], ["a"]), "strings"),
        (*(Matrix(np.eye(n), np.eye(n), multilabel=True) for n in (2, 3)), "3 columns"),
        (Curve(pos_label="a"), Curve(pos_label="b"), "pos_label"),
        (Curve(max_bins=8), Curve(), "max_bins"),
        (Curve([0], [1]), Curve([-1], [1]), "pass pos_label"),
        (Report(score_type="logit"), Report(), "score_type"),
        (Report(threshold=0.3), Report(), "threshold"),
        (Report([0], [0]), Report([0], y_score=[0.5]), "holds y_pred, but the other has y_score"),
        (Report([0], y_score=[[1, 0]]), Report([0], y_score=[[1, 0, 0]]), "3 per row"),
        (*(Report([y, "x"], y_score=[0, 1], pos_label="x") for y in "ab"), "the classes"),
        (Matrix(), Curve(), "cannot be added"),
    ],
)
def test_tables_that_do_not_match_refuse_to_merge(a, b, message):
    before = a.to_bytes()
    with pytest.raises(ValueError if type(a) is type(b) else TypeError, match=message):
        a += b
    assert a.to_bytes() == before


@pytest.mark.parametrize("ignored", [-100, 2, [-100, 0]])
def test_small_steps_skip_ignored_rows(ignored):
    rng = np.random.default_rng(0)
    y, scores = rng.integers(4, size=400), rng.normal(size=(400, 4))
    y[rng.random(400) < 0.3] = y[40:60] = np.ravel(ignored)[0]
    scores[np.isin(y, ignored)] = np.nan
    steps = fm.ConfusionMatrix(ignore_label=ignored)
    for rows in np.split(np.arange(400), 20):
        steps.update(y[rows], y_score=scores[rows])
    with pytest.raises(ValueError, match="row 1"):
        steps.update(np.array([np.ravel(ignored)[0], 1]), y_score=np.full((2, 4), np.nan))
    whole = fm.ConfusionMatrix(y, y_score=scores, ignore_label=ignored)
    assert steps.to_bytes() == whole.to_bytes()


@pytest.mark.parametrize("rows", [300, 40_000])
@pytest.mark.parametrize("dtype", ["f8", "f2", "i8"])
def test_rows_at_hand_give_the_bits_of_their_stored_table(rows, dtype):
    rng = np.random.default_rng(rows)
    y = rng.random(rows) < 0.2
    scores = (100 * (rng.normal(size=rows) + y)).astype(dtype)
    at_a_cut = [fm.metric("recall_at_fpr", fpr=0.1), fm.metric("precision_at_k", k=50), "eer"]
    metrics = ["roc_auc", "average_precision", "f1", "ks", *at_a_cut]
    report = fm.Report(y, y_score=scores, metrics=metrics, score_type="raw", threshold=30.5)
    found = report.to_dict(level=0.9)
    assert found["average_precision"] == fm.average_precision_score(y, scores)
    scores[:] = 0  # the report has its own copy
    assert fm.from_bytes(report.to_bytes()).to_dict(level=0.9) == found
    assert report.to_dict(level=0.9) == found


def test_a_curve_that_is_read_between_small_steps_sees_each():
    rng = np.random.default_rng(0)
    y, scores, weights = rng.integers(2, size=(6, 50)), *rng.random((2, 6, 50))
    for weighed in (False, True):
        curve = fm.ThresholdCurve()
        for step in range(6):
            curve.update(y[step], scores[step], sample_weight=weights[step] if weighed else None)
            if step > 2:
                seen = [x[: step + 1].ravel() for x in (y, scores, weights)]
                whole = fm.ThresholdCurve(*seen[:2], sample_weight=seen[2] if weighed else None)
                found = (fm.interval(x, "average_precision")[:4] for x in (curve, whole))
                np.testing.assert_allclose(*found)


def test_a_long_report_counts_every_block_of_its_unsorted_rows():
    rng = np.random.default_rng(0)
    y, scores = rng.random(600_000) < 0.3, rng.random(600_000)
    found = fm.Report(y, y_score=scores).to_dict()["confusion_matrix"]
    assert found == fm.confusion_matrix(y, scores >= 0.5).tolist()
