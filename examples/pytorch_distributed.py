"""Evaluate on two processes, counting each row once. Needs the torch extra."""

import torch
import torch.distributed as dist
import two_ranks
from torch.utils.data import DataLoader, TensorDataset

import fastmetrics as fm
from fastmetrics.integrations.torch import Metrics, UnpaddedSampler, merged_across_ranks

METRICS = ["accuracy", "f1", "roc_auc", "log_loss"]


def predictions():
    torch.manual_seed(0)
    y = torch.randint(3, (1001,))
    return TensorDataset(torch.randn(1001, 3) + 2 * torch.eye(3)[y], y)


def main(folder):
    dataset = predictions()
    # DistributedSampler would repeat a row to give both ranks 501.
    loader = DataLoader(dataset, batch_size=100, sampler=UnpaddedSampler(dataset))
    metrics = Metrics(METRICS, score_type="logit")
    matrix = fm.ConfusionMatrix()  # any table can be merged too
    for logits, y in loader:
        metrics.update(y, y_score=logits)
        matrix.update(y, y_score=logits)

    results, merged = metrics.compute(), merged_across_ranks(matrix)  # on every rank
    if dist.get_rank() == 0:
        print(f"Rank 0 saw {matrix.total} of {merged.total} rows.\n{merged}\n{results}")


if __name__ == "__main__":
    two_ranks.run(main)
