"""Two real processes over gloo. Run as a script, this file is one of them."""

import copy
import pickle
import subprocess
import sys
import warnings
from datetime import timedelta

import numpy as np
import pytest

import fastmetrics as fm
from fastmetrics._engine import device

torch = pytest.importorskip("torch")
merged_across_ranks = fm.integrations.torch.merged_across_ranks
Metrics = fm.integrations.torch.Metrics
UnpaddedSampler = fm.integrations.torch.UnpaddedSampler
UnpaddedBatchSampler = fm.integrations.torch.UnpaddedBatchSampler


def test_two_ranks(tmp_path, monkeypatch):
    if sys.platform != "win32":
        monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo0" if sys.platform == "darwin" else "lo")
    ranks = [
        subprocess.Popen([sys.executable, __file__, rank, tmp_path / "store"]) for rank in "01"
    ]
    try:
        assert [rank.wait(120) for rank in ranks] == [0, 0]
    finally:
        for rank in ranks:
            rank.kill()


def test_without_a_process_group_it_copies():
    matrix = fm.ConfusionMatrix([0, 1], [1, 1])
    merged = merged_across_ranks(matrix)
    matrix.reset()
    assert merged.counts.tolist() == [[0, 1], [0, 1]]


def check_shards(rank):
    rng = np.random.default_rng(0)
    y, logits = torch.tensor(np.sort(rng.integers(0, 3, 101))), torch.tensor(rng.random((101, 3)))
    for cut in (7, 0, 101):  # uneven, with one class on rank 0; then an empty shard on either rank
        rows = slice(cut, None) if rank else slice(cut)
        matrix = fm.ConfusionMatrix(y[rows], y[rows])
        with torch.inference_mode():
            merged = merged_across_ranks(matrix)
        np.testing.assert_array_equal(merged.counts, np.diag(np.bincount(y)))
        assert matrix.total == len(y[rows])
        curve = merged_across_ranks(fm.ThresholdCurve(y[rows] == 2, logits[rows, 2]))
        assert curve.roc_auc() == pytest.approx(fm.roc_auc_score(y == 2, logits[:, 2]))
        report = merged_across_ranks(fm.Report(y[rows], y_score=logits[rows], score_type="logit"))
        assert report.to_dict()["log_loss"] == pytest.approx(fm.log_loss(y, logits.softmax(1)))


def check_groups(rank):
    group, matrix = torch.distributed.new_group([1]), fm.ConfusionMatrix([rank], [rank])
    if rank:
        assert merged_across_ranks(matrix, group=group).labels.tolist() == [1]
    else:
        with pytest.raises(ValueError, match="not in group"):
            merged_across_ranks(matrix, group=group)


def metrics_of(rows, **options):
    metrics = Metrics("accuracy", **options)
    metrics.update([0] * rows, [0] * rows)
    return metrics


def total(metrics):
    return metrics.report().matrix.total


def loaded(state, **options):
    metrics = metrics_of(99, **options)  # rows that loading replaces
    metrics.load_state_dict(state)
    return metrics


def of_rank_0(own):
    box = [own]
    torch.distributed.broadcast_object_list(box)
    return box[0]


def check_metrics(rank):
    metrics = Metrics("accuracy")
    assert metrics.compute() == {}
    if rank:
        metrics.update([0, 1, 1, 1], [0, 1, 1, 0])
    with torch.inference_mode():
        assert metrics.compute() == metrics.compute() == {"accuracy": 0.75}
    assert total(metrics_of(3)) == 6  # equal rows are not copies
    if rank:
        assert total(metrics_of(3, sync_on_compute=False)) == 3  # without the other rank
    group = torch.distributed.new_group([1])
    in_group = copy.deepcopy(Metrics("accuracy", group=group))
    in_group.update([0], [0])
    if rank:
        assert total(in_group) == 1
    else:
        with pytest.raises(ValueError, match="not in group"):
            in_group.compute()


def check_that_stored_rows_count_once(rank, from_one_process):
    own = metrics_of(10 + rank)
    assert total(loaded(own.state_dict())) == 21  # a file per rank
    assert total(loaded(metrics_of(5 * rank).state_dict())) == 5
    assert total(copy.deepcopy(own)) == total(pickle.loads(pickle.dumps(own))) == 21
    assert total(own if rank else copy.deepcopy(from_one_process[0])) == 11 + 7

    for metrics in from_one_process:  # loaded or unpickled before there were ranks
        metrics.update([0], [0])
        assert total(metrics) == 7 + 2

    metrics = metrics_of(0, sync_on_save=True)
    for run in (1, 2, 3):  # one file for all ranks, and the same rows in every run
        metrics.update([0] * (10 + rank), [0] * (10 + rank))
        metrics = loaded(of_rank_0(metrics.state_dict()), sync_on_save=True)
        assert total(metrics) == 21 * run
    assert total(loaded(metrics.state_dict(), sync_on_compute=False)) == 63  # on fewer ranks


def check_that_lost_rows_are_reported(rank):
    metrics = loaded(of_rank_0(metrics_of(10 + rank).state_dict()))
    with pytest.warns(UserWarning, match="only 1 of 2 ranks"):
        assert total(metrics) == 10
    metrics.reset()
    assert loaded(of_rank_0(metrics.state_dict())).compute() == {}  # nothing is lost between epochs


def check_that_uneven_batches_do_not_hang():
    y = torch.arange(129) % 2  # in batches of 64, rank 0 has two and rank 1 has one
    dataset = torch.utils.data.TensorDataset(torch.eye(2)[y], y)
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.BatchNorm1d(2)).eval()
    for communicates, options in [
        (False, {"batch_size": 64, "sampler": UnpaddedSampler(dataset)}),
        (True, {"batch_sampler": UnpaddedBatchSampler(dataset, 64)}),
    ]:
        metrics = Metrics("accuracy", score_type="logit")
        model(torch.eye(2)).sum().backward()  # so that the next call broadcasts the buffers
        with torch.no_grad():
            for x, y in torch.utils.data.DataLoader(dataset, **options):
                metrics.update(y, y_score=model(x))
                if communicates:
                    torch.distributed.barrier()
        assert total(metrics) == 129


def check_that_a_dtensor_is_refused_at_once():
    tensors = pytest.importorskip("torch.distributed.tensor")
    mesh = torch.distributed.device_mesh.init_device_mesh("cpu", (2,))
    logits, matrix = tensors.DTensor.from_local(torch.eye(2), mesh), fm.ConfusionMatrix()
    with pytest.raises(TypeError, match=r"y_score .* DTensor"):
        matrix.update(torch.arange(2), y_score=logits)
    assert matrix.total == 0


def check_that_errors_reach_every_rank(rank):
    with pytest.raises(ValueError, match="ignore_label"):
        merged_across_ranks(fm.ConfusionMatrix(ignore_label=rank))
    with pytest.raises(ValueError, match="On rank 1: table must be"):
        merged_across_ranks(None if rank else fm.ConfusionMatrix())
    with pytest.raises(ValueError, match="ignore_label"):
        metrics_of(1, ignore_label=5 + rank).compute()
    device.is_on_device = torch.is_tensor
    matrix = fm.ConfusionMatrix(torch.tensor([0]), y_score=torch.eye(1, 2))
    matrix.update(torch.tensor([5 * rank]), y_score=torch.eye(1, 2))
    with pytest.raises(ValueError, match="On rank 1: Batch 1"):
        merged_across_ranks(matrix)
    assert merged_across_ranks(matrix).total == 3


if __name__ == "__main__":
    own_rank, store = int(sys.argv[1]), f"file://{sys.argv[2]}"
    early = [loaded(metrics_of(7).state_dict()), pickle.loads(pickle.dumps(metrics_of(7)))]
    torch.distributed.init_process_group(
        "gloo", store, timedelta(seconds=90), world_size=2, rank=own_rank
    )
    check_shards(own_rank)
    check_groups(own_rank)
    with warnings.catch_warnings():
        warnings.filterwarnings("error", "The metrics were restored")
        check_metrics(own_rank)
        check_that_stored_rows_count_once(own_rank, early)
        check_that_lost_rows_are_reported(own_rank)
    check_that_uneven_batches_do_not_hang()
    check_that_errors_reach_every_rank(own_rank)
    check_that_a_dtensor_is_refused_at_once()
    torch.distributed.destroy_process_group()
