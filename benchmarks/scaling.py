"""Time and memory from 10M to 100M rows, time by threads, and the time to import. Needs 10 GB.

Name the parts to run only those: `python -m benchmarks.scaling serial threads rows import`.
"""

import statistics
import subprocess
import sys
import time
import timeit
import tracemalloc
from functools import partial
from unittest.mock import patch

import fastmetrics as fm
from _fastmetrics import pool, tasks
from benchmarks.case import MILLION
from benchmarks.data import Binary

CALLS = {
    "confusion_matrix": "pred",
    "roc_auc_score": "score",
    "average_precision_score": "score",
    "roc_curve": "score",
    "log_loss": "score",
}
IMPORT = """
import time, numpy
start = time.perf_counter()
import fastmetrics
print(time.perf_counter() - start)
"""


def measure(call, rows):
    seconds = min(timeit.repeat(call, number=1, repeat=5))
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak / rows


def sorting_calls(d):
    narrow = d.score.astype("float32")
    return {
        "`roc_auc_score`": lambda: fm.roc_auc_score(d.y, d.score),
        "`average_precision_score`": lambda: fm.average_precision_score(d.y, d.score),
        "`roc_curve`": lambda: fm.roc_curve(d.y, d.score),
        "`roc_curve`, weighted": lambda: fm.roc_curve(d.y, d.score, sample_weight=d.weights),
        "`precision_recall_curve`": lambda: fm.precision_recall_curve(d.y, d.score),
        "`precision_recall_curve`, float32": lambda: fm.precision_recall_curve(d.y, narrow),
        "`det_curve`": lambda: fm.det_curve(d.y, d.score),
        "`confusion_matrix_at_thresholds`": lambda: fm.confusion_matrix_at_thresholds(d.y, d.score),
        "`best_threshold`": lambda: fm.best_threshold(d.y, d.score),
        "`ThresholdCurve`": lambda: fm.ThresholdCurve(d.y, d.score),
        "`Report`": lambda: fm.Report(d.y, y_score=d.score).to_dict(),
    }


def by_threads(d):
    models, weights = d.variants(2), 0.3 + 1.4 * d.y
    calls = {
        "`confusion_matrix`": lambda: fm.confusion_matrix(d.y, d.pred),
        "`log_loss`": lambda: fm.log_loss(d.y, d.score),
        **sorting_calls(d),
        "`roc_curve`, weighted by class": lambda: fm.roc_curve(d.y, d.score, sample_weight=weights),
        "`compare` by ROC AUC": lambda: fm.compare(d.y, models, "roc_auc"),
    }
    counts = [n for n in (1, 2, 4, 8, 16, 32, 64) if n <= fm.get_num_threads()]
    print(f"| {d.rows:,} rows | 1 thread | " + " | ".join(map(str, counts[1:])) + " |")
    print("|---|" + "--:|" * len(counts))
    for name, call in calls.items():
        times = []
        for threads in counts:
            fm.set_num_threads(threads)
            times.append(statistics.median(timeit.repeat(call, number=1, repeat=7)))
        gains = " | ".join(f"{times[0] / other:.1f}x" for other in times[1:])
        print(f"| {name} | {1e3 * times[0]:.3g} ms | {gains} |")
    fm.set_num_threads(None)
    print()


def profile(call):
    """Return the seconds of a call on one thread, and those outside the jobs that threads share."""
    shared, share = [], tasks.share

    def timed(work):
        start = time.perf_counter()
        work()
        shared.append(time.perf_counter() - start)
        return []

    with (
        patch.object(pool, "limit", 1),
        patch.object(tasks, "share", lambda queue: timed(partial(share, queue))),
        patch.object(pool, "recruit", lambda work, _count: timed(work)),
    ):
        start = time.perf_counter()
        _result = call()
        seconds = time.perf_counter() - start
    return seconds, seconds - sum(shared)


def serial_shares(d):
    print(f"| {d.rows:,} rows | 1 thread | Serial part | Share |")
    print("|---|--:|--:|--:|")
    for name, call in sorting_calls(d).items():
        whole, serial = map(min, zip(*(profile(call) for _ in range(9)), strict=True))
        print(f"| {name} | {1e3 * whole:.3g} ms | {1e3 * serial:.2g} ms | {serial / whole:.1%} |")
    print()


def by_rows():
    large = Binary(100 * MILLION)
    print("| Call | 10M rows | 100M rows | Ratio | Bytes a row at 10M | At 100M |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, output in CALLS.items():
        (short, few), (long, many) = (
            measure(partial(getattr(fm, name), large.y[:rows], getattr(large, output)[:rows]), rows)
            for rows in (10 * MILLION, 100 * MILLION)
        )
        times = f"{1e3 * short:.1f} ms | {1e3 * long:.0f} ms | {long / short:.1f}"
        print(f"| `{name}` | {times} | {few:.1f} | {many:.1f} |")


def import_time():
    imports = [float(subprocess.check_output([sys.executable, "-c", IMPORT])) for _ in range(9)]
    print(f"\n`import fastmetrics` after NumPy: {1e3 * sorted(imports)[4]:.0f} ms")


PARTS = {
    "serial": lambda: serial_shares(Binary(10 * MILLION)),
    "threads": lambda: [by_threads(Binary(rows)) for rows in (MILLION, 10 * MILLION)],
    "rows": by_rows,
    "import": import_time,
}

if __name__ == "__main__":
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
