"""Time matrix updates on a GPU against torchmetrics: python benchmarks/gpu.py

Each time covers a run of updates and the final read, so it includes the work that was deferred.
`--device cpu --quick` only shows that the script runs.
"""

import argparse
import time

import numpy as np
import torch
from torchmetrics.classification import MulticlassConfusionMatrix

import fastmetrics as fm

# The logits' shape, updates per run, and the least ratio to torchmetrics.
JOBS = [((256, 10), 2048, 2.0), ((256, 1000), 2048, 2.0), ((8, 21, 512, 512), 256, 1.0)]
STEP_SECONDS = 3.5e-3
MOST_ADDED = 0.03


def make_batch(shape, device):
    """Mostly right predictions; masks are mostly background, the hard case for atomic additions."""
    y = torch.randint(shape[1], (shape[0], *shape[2:]), device=device)
    if y.ndim > 1:
        y[..., : y.shape[-1] * 3 // 4] = 0
    logits = torch.randn(shape, device=device)
    return y, logits.scatter_add_(1, y[:, None], torch.full_like(logits[:, :1], 4))


def contenders(y, logits, updates, step=lambda: None):
    """Runs that return their counts."""

    def ours():
        matrix = fm.ConfusionMatrix()
        for _ in range(updates):
            step()
            matrix.update(y, y_score=logits)
        return matrix.counts

    def theirs():
        matrix = MulticlassConfusionMatrix(logits.shape[1], validate_args=False).to(y.device)
        for _ in range(updates):
            step()
            matrix.update(logits, y)
        return matrix.compute().cpu().numpy()

    return [ours, theirs]


def least_times(runs, device, repeats):
    wait = getattr(torch, device.type).synchronize
    times = np.empty((repeats, len(runs)))
    for repeat, index in np.ndindex(times.shape):  # in turns, so that drift affects all alike
        wait(device)
        start = time.perf_counter()
        runs[index]()
        wait(device)
        times[repeat, index] = time.perf_counter() - start
    return times.min(axis=0)


def make_step(device, width):
    """A real training step, with as many layers as bring it nearest to STEP_SECONDS."""

    def build(layers):
        blocks = [(torch.nn.Linear(width, width), torch.nn.ReLU()) for _ in range(layers)]
        model = torch.nn.Sequential(*sum(blocks, ())).to(device)
        optimizer = torch.optim.SGD(model.parameters(), lr=1e-3)
        x = torch.randn(256, width, device=device)

        def step():
            optimizer.zero_grad()
            model(x).square().mean().backward()
            optimizer.step()

        return step

    trial = build(8)
    seconds = least_times([lambda: [trial() for _ in range(10)]], device, 3)[0] / 10
    return build(max(1, round(8 * STEP_SECONDS / seconds)))


def time_updates(device, quick):
    for shape, updates, floor in JOBS:
        shape, updates = (
            (tuple(min(n, 32) if len(shape) > 2 else n for n in shape), 2)
            if quick
            else (shape, updates)
        )
        runs = contenders(*make_batch(shape, device), updates)
        np.testing.assert_array_equal(*(run() for run in runs))
        ours, theirs = least_times(runs, device, 5) / updates * 1e6
        print(
            f"{'x'.join(map(str, shape))} logits: {ours:.1f} us per update, torchmetrics "
            f"{theirs:.1f} us, ratio {theirs / ours:.2f} (floor {floor})"
        )


def time_steps(device, quick):
    step, updates = make_step(device, 128 if quick else 2048), 2 if quick else 512
    for shape, _, _ in JOBS[:2]:
        runs = contenders(*make_batch(shape, device), updates, step)
        runs.append(lambda: [step() for _ in range(updates)])
        ours, theirs, alone = least_times(runs, device, 5) / updates
        print(
            f"{'x'.join(map(str, shape))} logits in a {alone * 1e3:.2f} ms step: adds "
            f"{ours / alone - 1:.1%} (at most {MOST_ADDED:.0%}), "
            f"torchmetrics {theirs / alone - 1:.1%}"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", type=torch.device, default="cuda")
    parser.add_argument("--quick", action="store_true", help="tiny runs whose times mean nothing")
    options = parser.parse_args()
    if options.device.type == "cuda" and not torch.cuda.is_available():
        parser.error("PyTorch finds no GPU. To try the script, pass --device cpu --quick.")
    torch.manual_seed(0)
    print(torch.cuda.get_device_name(options.device) if options.device.type == "cuda" else "No GPU")
    time_updates(options.device, options.quick)
    time_steps(options.device, options.quick)
