"""Two real processes over gloo. Run as a script, this file is one of them."""

import subprocess
import sys
from datetime import timedelta

import numpy as np
import pytest

import fastmetrics as fm
from fastmetrics._engine import device

torch = pytest.importorskip("torch")
merged_across_ranks = fm.integrations.torch.merged_across_ranks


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
    device.is_on_device = torch.is_tensor
    matrix = fm.ConfusionMatrix(torch.tensor([0]), y_score=torch.eye(1, 2))
    matrix.update(torch.tensor([5 * rank]), y_score=torch.eye(1, 2))
    with pytest.raises(ValueError, match="On rank 1: Batch 1"):
        merged_across_ranks(matrix)
    assert merged_across_ranks(matrix).total == 3


if __name__ == "__main__":
    own_rank, store = int(sys.argv[1]), f"file://{sys.argv[2]}"
    torch.distributed.init_process_group(
        "gloo", store, timedelta(seconds=90), world_size=2, rank=own_rank
    )
    check_shards(own_rank)
    check_groups(own_rank)
    check_that_errors_reach_every_rank(own_rank)
    check_that_a_dtensor_is_refused_at_once()
    torch.distributed.destroy_process_group()
