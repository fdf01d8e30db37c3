"""Evaluate on two processes, counting each row once. Needs the torch extra."""

import os
import sys
import tempfile
from pathlib import Path

import torch
import torch.distributed as dist
from torch.utils.data import DataLoader, TensorDataset

import fastmetrics as fm
from fastmetrics.integrations.torch import merged_across_ranks

RANKS = 2


def evaluate(rank, store):
    dist.init_process_group("gloo", store, world_size=RANKS, rank=rank)
    torch.manual_seed(0)
    y = torch.randint(3, (1001,))
    dataset = TensorDataset(torch.randn(1001, 3) + 2 * torch.eye(3)[y], y)

    # DistributedSampler would repeat a row to give both ranks 501.
    shard = range(rank, len(dataset), RANKS)
    matrix = fm.ConfusionMatrix()
    for logits, y in DataLoader(dataset, batch_size=64, sampler=shard):
        matrix.update(y, y_score=logits)

    merged = merged_across_ranks(matrix)
    if rank == 0:
        print(f"Rank 0 saw {matrix.total} of {merged.total} rows.\n{merged}")
    dist.destroy_process_group()


if __name__ == "__main__":
    if sys.platform != "win32":  # use the loopback interface; Windows has no fixed name for it
        os.environ["GLOO_SOCKET_IFNAME"] = "lo0" if sys.platform == "darwin" else "lo"
    with tempfile.TemporaryDirectory() as folder:
        torch.multiprocessing.spawn(evaluate, (Path(folder, "store").as_uri(),), RANKS)
