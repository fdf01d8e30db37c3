"""Train with Lightning on two processes, stop, and resume. Needs `pip install lightning`."""

import lightning
import torch
import two_ranks
from torch.utils.data import DataLoader, TensorDataset

import fastmetrics as fm
from fastmetrics.integrations.torch import Metrics, UnpaddedSampler

METRICS = ["accuracy", fm.metric("top_k_accuracy", k=2), "f1", "roc_auc", "log_loss"]


def points(rows, seed):
    torch.manual_seed(seed)
    y = torch.randint(4, (rows,))
    return TensorDataset(torch.randn(rows, 4) + 2 * torch.eye(4)[y], y)


class Classifier(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.network = torch.nn.Sequential(torch.nn.BatchNorm1d(4), torch.nn.Linear(4, 4))
        # With sync_on_save, a checkpoint in the middle of an epoch has the rows of both ranks.
        self.metrics = Metrics(METRICS, score_type="logit", prefix="val/", sync_on_save=True)

    def training_step(self, batch):
        x, y = batch
        return torch.nn.functional.cross_entropy(self.network(x), y)

    def validation_step(self, batch):
        x, y = batch
        self.metrics.update(y, y_score=self.network(x))

    def on_validation_epoch_end(self):
        # The ranks already agree, but without sync_dist Lightning warns that they might not.
        self.log_dict(self.metrics.compute(), sync_dist=True)
        self.metrics.reset()

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.1)


def fit(model, folder, resume_from=None, **options):
    trainer = lightning.Trainer(
        accelerator="cpu",
        devices=two_ranks.RANKS,
        strategy="ddp",
        default_root_dir=folder,
        logger=False,
        enable_progress_bar=False,
        **options,
    )
    held_out = points(1001, seed=1)
    trainer.fit(
        model,
        DataLoader(points(1024, seed=0), batch_size=64, shuffle=True),
        # Lightning's own sampler would repeat a row to give both ranks 501.
        DataLoader(held_out, batch_size=100, sampler=UnpaddedSampler(held_out)),
        ckpt_path=resume_from,
    )
    return trainer


def main(folder):
    checkpoint = folder / "model.ckpt"
    fit(Classifier(), folder, max_epochs=1).save_checkpoint(checkpoint)
    trainer = fit(Classifier(), folder, resume_from=checkpoint, max_epochs=3)
    trainer.save_checkpoint(checkpoint)
    trainer.print({name: value.item() for name, value in trainer.callback_metrics.items()})


if __name__ == "__main__":
    two_ranks.run(main)
