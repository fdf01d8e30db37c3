"""Print the peak memory beyond the inputs of a few large jobs: python -m benchmarks.memory

It is what Python and NumPy have allocated, whether or not they have written to it.
"""

import tracemalloc

import numpy as np

import fastmetrics as fm
from benchmarks.data import SEED

PER_ROW = ["accuracy", fm.metric("top_k_accuracy", k=5), "f1", "log_loss"]


def peak_of(call):
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def stream(table, y, scores, batch, times=1):
    for start in [*range(0, len(y), batch)] * times:
        table.update(y[start : start + batch], y_score=scores[start : start + batch])
    return table


def main():
    rng = np.random.default_rng(SEED)
    y, logits = rng.integers(1000, size=50_000), rng.standard_normal((50_000, 1000), np.float32)
    peak = peak_of(lambda: fm.Report(y, y_score=logits, score_type="logit").to_dict())
    print(f"A default Report of 50,000 x 1,000 float32 logits: {peak / 1e6:.0f} MB")
    peak = peak_of(lambda: stream(fm.Report(score_type="logit"), y, logits, 256).to_dict())
    print(f"The same in batches of 256: {peak / 1e6:.0f} MB")

    y, logits = rng.integers(50_257, size=1024), rng.standard_normal((1024, 50_257), np.float32)
    report = fm.Report(metrics=PER_ROW, score_type="logit")
    peak = peak_of(lambda: stream(report, y, logits, 256, 20).scalars())
    print(f"Accuracy, top-5, F1 and log loss of 50,257 classes: {peak / 1e6:.0f} MB")

    for rows in (1_000_000, 2_200_000, 10_000_000):
        truth, scores = rng.random(rows) < 0.1, rng.random(rows, np.float32)
        peak = peak_of(lambda: stream(fm.ThresholdCurve(), truth, scores, 256).roc_auc())  # noqa: B023
        print(
            f"The AUC of a streamed curve of {rows:,} float32 scores: {peak / rows:.1f} bytes a row"
        )


if __name__ == "__main__":
    main()
