"""Train and evaluate with Accelerate on two processes. Needs `pip install accelerate`."""

import torch
import two_ranks
from accelerate import Accelerator
from torch.utils.data import DataLoader, TensorDataset

from fastmetrics.integrations.torch import Metrics

METRICS = ["accuracy", "f1", "roc_auc", "log_loss"]


def points(rows, seed):
    torch.manual_seed(seed)
    y = torch.randint(4, (rows,))
    return TensorDataset(torch.randn(rows, 4) + 2 * torch.eye(4)[y], y)


def network():
    return torch.nn.Sequential(torch.nn.BatchNorm1d(4), torch.nn.Linear(4, 4))


def main(folder):
    accelerator, model = Accelerator(cpu=True), network()
    model, optimizer, training, validation = accelerator.prepare(
        model,
        torch.optim.SGD(model.parameters(), lr=0.1),
        DataLoader(points(1024, seed=0), batch_size=64, shuffle=True),
        DataLoader(points(1001, seed=1), batch_size=100),
    )
    # gather_for_metrics drops the repeated rows and gives each rank all others, so none are merged.
    metrics = Metrics(METRICS, score_type="logit", sync_on_compute=False)

    for _ in range(3):
        model.train()
        for x, y in training:
            optimizer.zero_grad()
            accelerator.backward(torch.nn.functional.cross_entropy(model(x), y))
            optimizer.step()

        model.eval()
        with torch.no_grad():
            for x, y in validation:
                y, logits = accelerator.gather_for_metrics((y, model(x)))
                metrics.update(y, y_score=logits)
        accelerator.print(metrics.compute())
        metrics.reset()

    accelerator.save(accelerator.unwrap_model(model).state_dict(), folder / "model.pt")


if __name__ == "__main__":
    two_ranks.run(main)
