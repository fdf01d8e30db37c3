"""Resume Lightning on two ranks from the third of eight steps. Run by test_loop_examples.py."""

import warnings

import lightning_module as example
import two_ranks
from lightning.pytorch.callbacks import ModelCheckpoint

from fastmetrics.integrations.torch import Metrics


class Measured(example.Classifier):
    def __init__(self, sync_on_save):
        super().__init__()
        self.trained = Metrics("accuracy", sync_on_save=sync_on_save)

    def training_step(self, batch):
        self.trained.update(batch[1], batch[1])
        return super().training_step(batch)

    def on_train_epoch_end(self):
        with warnings.catch_warnings(record=True, action="always") as caught:
            rows = self.trained.report().matrix.total
        self.summary = f"{rows} rows, {len(caught)} warnings"
        self.trained.reset()


def main(folder):
    for sync_on_save in (True, False):
        own = folder / str(sync_on_save)
        saver = ModelCheckpoint(own, "{step}", every_n_train_steps=3, save_top_k=-1)
        example.fit(Measured(sync_on_save), own, max_epochs=1, callbacks=saver).strategy.barrier()
        model = Measured(sync_on_save)
        example.fit(model, own, own / "step=3.ckpt", max_epochs=1)
        model.print(f"{sync_on_save=}: {model.summary}")


if __name__ == "__main__":
    two_ranks.run(main)
