"""Time epochs of CUDA batches against torchmetrics: python -m benchmarks.gpu

Each time covers the updates and the final read, so it includes the work that was deferred.
`--device cpu --quick` only shows that the script runs.
"""

import argparse
import time

import numpy as np
import torch
from torchmetrics import classification as tm

import fastmetrics as fm
from benchmarks.case import OURS
from benchmarks.data import SEED
from benchmarks.loops import BATCH, CURVES, USUAL, epoch

STEP_SECONDS = 3.5e-3


def matrix_epoch(shape, updates, device, feed=iter):
    """Mostly right predictions; masks are mostly background, the hard case for atomic additions."""
    y = torch.randint(shape[1], (shape[0], *shape[2:]), device=device)
    if y.ndim > 1:
        y[..., : y.shape[-1] * 3 // 4] = 0
    logits = torch.randn(shape, device=device)
    logits.scatter_add_(1, y[:, None], torch.full_like(logits[:, :1], 4))

    def ours():
        matrix = fm.ConfusionMatrix()
        for _ in feed(range(updates)):
            matrix.update(y, y_score=logits)
        return matrix.counts

    def theirs():
        matrix = tm.MulticlassConfusionMatrix(shape[1], validate_args=False).to(device)
        for _ in feed(range(updates)):
            matrix.update(logits, y)
        return matrix.compute().cpu().numpy()

    return {OURS: ours, "torchmetrics": theirs}


def auc_epoch(batch, updates, device):
    y = (torch.rand(updates, batch, device=device) < 0.1).long()
    batches = list(zip(y, (torch.randn(y.shape, device=device) + y).sigmoid(), strict=True))

    def ours():
        curve = fm.ThresholdCurve()
        for truth, scores in batches:
            curve.update(truth, scores)
        return curve.roc_auc()

    def theirs():
        metric = tm.BinaryAUROC(validate_args=False).to(device)
        for truth, scores in batches:
            metric.update(scores, truth)
        return float(metric.compute())

    return {OURS: ours, "torchmetrics": theirs}


def median_times(runs, device, repeats):
    wait = getattr(torch, device.type).synchronize
    times = np.empty((repeats, len(runs)))
    for repeat, index in np.ndindex(times.shape):  # in turns, so that drift affects all alike
        wait(device)
        start = time.perf_counter()
        runs[index]()
        wait(device)
        times[repeat, index] = time.perf_counter() - start
    return np.median(times, axis=0)


def make_step(device, width):
    """A real training step, with as many layers as bring it nearest to STEP_SECONDS."""

    def build(layers):
        blocks = [(torch.nn.Linear(width, width), torch.nn.ReLU()) for _ in range(layers)]
        model = torch.nn.Sequential(*sum(blocks, ())).to(device)
        optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)
        x = torch.randn(BATCH, width, device=device)

        def step():
            optimizer.zero_grad()
            model(x).square().mean().backward()
            optimizer.step()

        return step

    trial = build(8)
    seconds = median_times([lambda: [trial() for _ in range(10)]], device, 3)[0] / 10
    return build(max(1, round(8 * STEP_SECONDS / seconds)))


def small_batches(updates, device, feed=iter):
    """Yield (title, contenders, the least ratio that the project aims for)."""
    for classes in (10, 1000):
        matrices = matrix_epoch((BATCH, classes), updates, device, feed)
        yield f"A confusion matrix, {classes:,} classes", matrices, 2
        reports = epoch(classes, USUAL, device, feed)(BATCH * updates)
        yield f"Four metrics, {classes:,} classes", reports, 2


def epochs(updates, device, quick):
    yield from small_batches(updates, device)
    side, classes, large = (32, 10, 512) if quick else (512, 1000, 65_536)
    masks = matrix_epoch((8, 21, side, side), updates, device)
    yield f"A confusion matrix, 8 masks of {side} x {side} and 21 classes", masks, 1
    curves = epoch(classes, USUAL | CURVES, device)(BATCH * updates)
    yield f"Four metrics with AUC and average precision, {classes:,} classes", curves, 2
    for batch in (BATCH, large):
        yield f"Exact binary AUC, batches of {batch:,}", auc_epoch(batch, updates, device), 2


def time_epochs(updates, device, quick):
    print(f"| {updates} batches | Per batch | torchmetrics | Ratio | Aim |\n|---|--:|--:|--:|--:|")
    for title, contenders, aim in epochs(updates, device, quick):
        runs = list(contenders.values())
        np.testing.assert_allclose(*(run() for run in runs), atol=1e-3)
        ours, theirs = median_times(runs, device, 5) / updates * 1e6
        print(f"| {title} | {ours:,.0f} µs | {theirs:,.0f} µs | {theirs / ours:.1f}x | {aim}x |")


def time_steps(updates, device, quick):
    step = make_step(device, 128 if quick else 2048)

    def feed(batches):
        for batch in batches:
            step()
            yield batch

    print("\n| In a training step | The step | We add | torchmetrics adds |\n|---|--:|--:|--:|")
    for title, contenders, _ in small_batches(updates, device, feed):
        runs = [*contenders.values(), lambda: list(feed(range(updates)))]
        ours, theirs, alone = median_times(runs, device, 3) / updates
        added = f"{ours / alone - 1:.1%} | {theirs / alone - 1:.1%}"
        print(f"| {title} | {alone * 1e3:.2f} ms | {added} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", type=torch.device, default="cuda")
    parser.add_argument("--quick", action="store_true", help="tiny runs whose times mean nothing")
    options = parser.parse_args()
    if options.device.type == "cuda" and not torch.cuda.is_available():
        parser.error("PyTorch finds no GPU. To try the script, pass --device cpu --quick.")
    torch.manual_seed(SEED)
    print(torch.cuda.get_device_name(options.device) if options.device.type == "cuda" else "No GPU")
    for table in (time_epochs, time_steps):
        table(4 if options.quick else 256, options.device, options.quick)
