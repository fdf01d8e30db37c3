"""Classify sequences, then tokens, with the Hugging Face Trainer on two processes.

Needs `pip install transformers accelerate`. The models are tiny, and nothing is downloaded.
"""

import torch
import transformers
import two_ranks
from torch.utils.data import StackDataset

import fastmetrics as fm
from fastmetrics.integrations.torch import Metrics

METRICS = ["accuracy", "f1", "log_loss"]
CLASSES, LENGTH = 3, 8


def texts(rows, seed, per_token):
    """A word mostly decides its own tag, and the first word mostly decides the sequence's class."""
    torch.manual_seed(seed)
    words = torch.randint(1, 30, (rows, LENGTH))
    tags = (words + (torch.rand(rows, LENGTH) < 0.1)) % CLASSES
    is_word = torch.arange(LENGTH) < torch.randint(1, LENGTH + 1, (rows, 1))
    labels = tags.where(is_word, -100) if per_token else tags[:, 0]
    return StackDataset(input_ids=words * is_word, attention_mask=is_word.long(), labels=labels)


def train(model_class, folder, per_token, compute_metrics, **options):
    config = transformers.BertConfig(
        vocab_size=30,
        hidden_size=16,
        intermediate_size=16,
        num_hidden_layers=1,
        num_attention_heads=1,
        num_labels=CLASSES,
    )
    arguments = transformers.TrainingArguments(
        folder,
        use_cpu=True,
        max_steps=30,
        learning_rate=0.02,
        per_device_train_batch_size=32,
        per_device_eval_batch_size=64,
        disable_tqdm=True,
        report_to="none",
        **options,
    )
    torch.manual_seed(0)
    trainer = transformers.Trainer(
        model_class(config),
        arguments,
        train_dataset=texts(1024, 0, per_token),
        eval_dataset=texts(1001, 1, per_token),
        compute_metrics=compute_metrics,
    )
    trainer.train()
    trainer.save_model()
    return trainer.evaluate()


def classify_sequences(folder):
    def compute_metrics(batch):  # the Trainer passes every row at once, without its padding
        logits, y = batch
        return fm.Report(y, y_score=logits, metrics=METRICS, score_type="logit").scalars()

    return train(transformers.BertForSequenceClassification, folder, False, compute_metrics)


def classify_tokens(folder):
    # The Trainer gives each rank the rows of all, so there is nothing left to merge.
    metrics = Metrics(
        METRICS, score_type="logit", ignore_label=-100, class_axis=-1, sync_on_compute=False
    )

    def compute_metrics(batch, compute_result):  # batch by batch, so that no logits pile up
        metrics.update(batch.label_ids, y_score=batch.predictions)
        if compute_result:
            results = metrics.compute()
            metrics.reset()
            return results

    model_class = transformers.BertForTokenClassification
    return train(model_class, folder, True, compute_metrics, batch_eval_metrics=True)


def main(folder):
    sequences, tokens = classify_sequences(folder / "sequences"), classify_tokens(folder / "tokens")
    if torch.distributed.get_rank() == 0:
        print({"sequences": sequences, "tokens": tokens})


if __name__ == "__main__":
    two_ranks.run(main)
