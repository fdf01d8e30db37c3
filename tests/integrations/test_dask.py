import numpy as np
import pandas as pd
import pytest

import fastmetrics as fm
from support import partitioned

distributed = pytest.importorskip("dask.distributed")
da = pytest.importorskip("dask.array")
dd = pytest.importorskip("dask.dataframe")
accumulate = fm.integrations.dask.accumulate

rng = np.random.default_rng(0)
Y, P, W = rng.integers(0, 3, 1200), rng.integers(0, 3, 1200), rng.integers(1, 4, 1200)
PROBA = rng.dirichlet(np.ones(3), 1200)
WORDS = np.array(["cat", "dog", "кит"])
FRAME = pd.DataFrame({"y": WORDS[Y], "p": WORDS[P], "s": PROBA[:, 0], "w": W})


@pytest.fixture(scope="module", autouse=True)
def client():
    with (
        distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            processes=True,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def assert_same(table, expected):
    assert table.to_bytes() == expected.to_bytes()


def test_rows_that_the_table_held_count_once():
    held = fm.ConfusionMatrix(Y[:5], P[:5])
    result = accumulate(held, da.from_array(Y, 60), da.from_array(P, 60))
    assert_same(result, held + fm.ConfusionMatrix(Y, P))
    assert held.total == 5


def test_only_one_table_reaches_the_client(client, monkeypatch):
    received, gather = [], client.gather
    monkeypatch.setattr(
        client, "gather", lambda *a, **k: received.append(gather(*a, **k)) or received[-1]
    )
    accumulate(fm.ConfusionMatrix(), da.from_array(Y, 60), da.from_array(P, 60))
    [[[table]]] = received
    assert table.total == len(Y)


def test_unlike_and_empty_chunks():
    report = accumulate(
        fm.Report(),
        da.from_array(Y, ((700, 0, 1, 499),)),
        y_score=da.from_array(PROBA, (500, 2)),
        sample_weight=W,
    ).to_dict()
    expected = fm.Report(Y, y_score=PROBA, sample_weight=W).to_dict()
    assert report["confusion_matrix"] == expected["confusion_matrix"]
    for name in ("roc_auc", "log_loss"):
        assert report[name] == pytest.approx(expected[name])


def test_masks_with_options():
    y, scores, empty = (
        Y.reshape(12, 10, 10),
        PROBA.reshape(12, 10, 10, 3),
        fm.ConfusionMatrix(ignore_label=0),
    )
    result = accumulate(
        empty, da.from_array(y, 5), y_score=da.from_array(scores, (4, 10, 5, 2)), class_axis=-1
    )
    assert_same(result, fm.ConfusionMatrix(y, y_score=scores, class_axis=-1, ignore_label=0))


def test_chunks_of_unknown_size():
    y, p = da.from_array(Y, 400), da.from_array(P, 400)
    expected = fm.ConfusionMatrix(Y[Y > 0], P[Y > 0])
    for predicted in (p[y > 0], P[Y > 0]):
        assert_same(accumulate(fm.ConfusionMatrix(), y[y > 0], predicted), expected)


def test_filtered_and_shuffled_parquet(tmp_path):
    dd.from_pandas(FRAME, npartitions=6).to_parquet(tmp_path)
    frame = dd.read_parquet(tmp_path)
    kept = FRAME[FRAME.s > 0.1]
    for rows in (frame[frame.s > 0.1], frame[frame.s > 0.1].shuffle("w")):
        curve = accumulate(fm.ThresholdCurve(pos_label="cat"), rows.y, rows.s, sample_weight=rows.w)
        expected = fm.roc_auc_score(kept.y == "cat", kept.s, sample_weight=kept.w)
        assert curve.roc_auc() == pytest.approx(expected)
    mixed = accumulate(fm.ConfusionMatrix(), frame.y, da.from_array(WORDS[P], 500))
    np.testing.assert_array_equal(mixed.counts, fm.confusion_matrix(Y, P))


def test_parquet_datasets_of_unlike_width(tmp_path):
    """Dask joins partitions when it reads few of the columns, and differently in each dataset."""
    dd.from_pandas(FRAME, npartitions=6).to_parquet(tmp_path / "wide")
    dd.from_pandas(FRAME[["p"]], npartitions=6).to_parquet(tmp_path / "narrow")
    wide, narrow = dd.read_parquet(tmp_path / "wide"), dd.read_parquet(tmp_path / "narrow")
    expected = fm.confusion_matrix(Y, P)
    np.testing.assert_array_equal(accumulate(fm.ConfusionMatrix(), wide.y, narrow.p), expected)
    np.testing.assert_array_equal(accumulate(fm.ConfusionMatrix(), narrow.p, wide.y), expected.T)
    result = accumulate(fm.ConfusionMatrix(), wide.y == "cat", wide.s * wide.w > 1)
    assert_same(result, fm.ConfusionMatrix(Y == 0, FRAME.s * W > 1))


@pytest.mark.parametrize("partitions", [4, 7])
def test_series_match_by_position_not_index(partitions):
    y = dd.from_pandas(FRAME.y.astype("category"), npartitions=4)
    p = dd.from_pandas(FRAME.p.set_axis(FRAME.index[::-1]), npartitions=partitions, sort=False)
    result = accumulate(fm.ConfusionMatrix(), y, p)
    np.testing.assert_array_equal(result.counts, fm.confusion_matrix(Y, P))
    assert result.labels.tolist() == WORDS.tolist()


def test_frame_of_scores():
    frame = dd.from_pandas(pd.DataFrame(PROBA, columns=list("abc")).assign(y=Y), npartitions=3)
    result = accumulate(fm.ConfusionMatrix(), frame.y, y_score=frame[list("abc")])
    assert_same(result, fm.ConfusionMatrix(Y, y_score=pd.DataFrame(PROBA, columns=list("abc"))))


def test_refusals():
    y, matrix = da.from_array(Y, 600), fm.ConfusionMatrix(labels=[0, 1])
    with pytest.raises(ValueError, match="not in labels"):
        accumulate(matrix, y, y)
    with pytest.raises(ValueError, match="1200 rows but y_pred has 600"):
        accumulate(matrix, y, y[:600])
    with pytest.raises(ValueError, match="first axis"):
        accumulate(matrix, y, y_score=PROBA.T, class_axis=0)
    with pytest.raises(ValueError, match="sample_weight must be an array"):
        accumulate(matrix, y, y, sample_weight=2)
    with pytest.raises(TypeError, match="fastmetrics table"):
        accumulate(fm.ConfusionMatrix, y, y)
    assert matrix.total == 0


def test_one_hot_rows_are_refused():
    rows = da.from_array(np.eye(10)[np.arange(100) % 10], chunks=(20, 10))
    for table in (fm.ConfusionMatrix(), fm.Report()):
        with pytest.raises(ValueError, match="one-hot"):
            accumulate(table, rows, rows)


def test_a_users_metric_reaches_the_workers():
    mae = fm.Metric.from_rows("mae", lambda y, s: abs(y - s))
    columns = da.from_array(np.array([0, 1, 1, 0]), 2), da.full(4, 0.25, chunks=2)
    assert accumulate(fm.Report(metrics=mae), columns[0], y_score=columns[1])[mae] == 0.5


@pytest.mark.parametrize("case", partitioned.CASES | partitioned.OF_PANDAS)
def test_groups_match_those_in_memory(case):
    frame = dd.from_pandas(partitioned.ROWS, npartitions=5)
    arguments = (partitioned.CASES | partitioned.OF_PANDAS)[case]
    partitioned.assert_same_groups(fm.integrations.dask.by_group(frame, **arguments), arguments)


def test_groups_of_parquet_with_empty_partitions(tmp_path):
    dd.from_pandas(partitioned.ROWS.sort_values("s"), 6, sort=False).to_parquet(tmp_path)
    frame, arguments = dd.read_parquet(tmp_path), {"y_true": "y", "y_score": "s", "groups": "y"}
    found = fm.integrations.dask.by_group(frame[frame.s > 0.5], **arguments, metrics="log_loss")
    kept = partitioned.ROWS[partitioned.ROWS.s > 0.5]
    partitioned.assert_same_groups(found, arguments | {"metrics": "log_loss"}, kept)
    with pytest.raises(ValueError, match="at least one row"):
        fm.integrations.dask.by_group(frame[frame.s > 2], **arguments)


@pytest.mark.parametrize(("arguments", "message"), partitioned.REFUSED)
def test_refusals_of_groups(arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        fm.integrations.dask.by_group(dd.from_pandas(partitioned.ROWS, 2), **arguments)
