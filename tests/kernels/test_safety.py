"""Memory, threads, forks and other rough use."""

import gc
import os
import subprocess
import sys
import textwrap
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

import numpy as np
import pytest

import fastmetrics as fm
from _fastmetrics import constants, pool
from support.awkward import SCORES
from support.kernel_cases import rough

ROWS = 1_000_000
CURVE_SCORES = {
    **{kind: SCORES[kind] for kind in ("uniform", "float32", "few values", "one heavy tie")},
    "int32": lambda rng, size: rng.integers(-(2**31), 2**31, size, np.int32),
    "separated": lambda rng, size: rng.random(size),
}
VARIABLES = ("FASTMETRICS_NUM_THREADS", "OMP_NUM_THREADS")


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    return *rng.integers(2, size=(2, ROWS)), rng.random(ROWS)


def peak_bytes(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def run_python(code, **variables):
    prelude = "import os, sys, numpy as np, fastmetrics as fm\n"
    command = [sys.executable, "-c", prelude + textwrap.dedent(code)]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, timeout=120)
    assert done.returncode == 0, done.stderr.decode()
    return done.stdout.decode().strip()


@pytest.mark.parametrize("dtype", ["?", "u1", "i8", ">i4", "f4"])
def test_counting_needs_no_memory_per_row(rows, dtype):
    y, p = (column.astype(dtype)[::-1] for column in rows[:2])
    for function in (fm.confusion_matrix, fm.f1_score, fm.matthews_corrcoef):
        for weights in (None, rows[2]):
            assert peak_bytes(partial(function, y, p, sample_weight=weights)) < ROWS / 10


@pytest.mark.parametrize("kind", [kind for kind in SCORES if kind != "unsampled"])
def test_ranking_needs_at_most_12_bytes_a_row(rows, kind):
    fm.set_num_threads(2)
    scores = SCORES[kind](np.random.default_rng(0), ROWS)
    for function in (fm.roc_auc_score, fm.average_precision_score):
        assert peak_bytes(partial(function, rows[0], scores)) <= 12 * ROWS


@pytest.mark.parametrize("kind", CURVE_SCORES)
@pytest.mark.parametrize("weighting", [None, "by row", "by class"])
def test_a_curve_needs_at_most_12_bytes_a_row_beside_itself(kind, weighting):
    fm.set_num_threads(2)
    size, rng = constants.FREED_KEYS_ROWS if weighting else ROWS, np.random.default_rng(1)
    scores = CURVE_SCORES[kind](rng, size)
    y = scores > 0.9 if kind == "separated" else rng.random(size) < 0.1
    weights = {None: None, "by row": rng.random(size), "by class": np.where(y, 1.7, 0.3)}[weighting]
    for function in [fm.confusion_matrix_at_thresholds] + [
        partial(curve, drop_intermediate=drops)
        for curve in (fm.roc_curve, fm.precision_recall_curve, fm.det_curve)
        for drops in (False, True)
    ]:
        call = partial(function, y, scores, sample_weight=weights)
        sizes = [column.nbytes for column in call()]
        # Where the curve is short, sorting the weighted rows is the peak.
        sorting = 20 * size + sizes[-1] if weighting else 0
        assert peak_bytes(call) <= max(sum(sizes) + 12 * size, sorting)


@pytest.mark.parametrize("table", [fm.ThresholdCurve, fm.Report])
def test_memory_grows_with_the_rows_and_not_with_max_bins(table):
    def stream():
        growing = table(max_bins=10**12)
        for _ in range(3):
            growing.update([0, 1], y_score=[0.1, 0.2])
            growing = fm.from_bytes(growing.to_bytes())
        assert (growing + growing).to_bytes()

    stream()
    assert peak_bytes(stream) < ROWS


def test_memory_grows_with_the_classes_and_not_their_square():
    ids = np.arange(200_000)
    for function in (
        fm.matthews_corrcoef,
        fm.balanced_accuracy_score,
        fm.cohen_kappa_score,
        partial(fm.cohen_kappa_score, labels=ids[1:]),
        partial(fm.f1_score, average="macro"),
    ):
        assert function(ids, ids) == 1
    assert peak_bytes(partial(fm.matthews_corrcoef, ids, ids)) < 200 * len(ids)


@pytest.mark.unchecked
def test_counts_pass_32_bits():
    size = 2**32 + 5
    y, p = (np.broadcast_to(np.int64(label), size) for label in (1, 0))
    assert fm.confusion_matrix(y, p).tolist() == [[0, 0], [size, 0]]


def test_many_callers_at_once(rows):
    y, p, scores = (column[:150_000] for column in rows)

    def measure(shift):
        return fm.roc_auc_score(y[shift:], scores[shift:]), fm.f1_score(y[shift:], p[shift:])

    fm.set_num_threads(4)
    with ThreadPoolExecutor(32) as threads:
        assert list(threads.map(measure, range(32))) == list(map(measure, range(32)))


# Unlike the C library, GCC 12's AddressSanitizer does not free its allocator's locks in a child. If
# any other thread was allocating at the fork, the child waits for ever in malloc.
@pytest.mark.unchecked
@pytest.mark.skipif(not hasattr(os, "fork"), reason="Windows has no fork")
def test_calls_work_after_a_fork():
    code = """
        import signal, threading
        from _fastmetrics.pool import map_in_threads

        def kernels_have_helpers():  # only Linux lists these threads
            return sys.platform != "linux" or len(os.listdir("/proc/self/task")) > 1

        def python_has_helpers():
            return map_in_threads(abs, [-1, -2]) == [1, 2] and threading.active_count() > 1

        fm.set_num_threads(4)
        scores = np.random.default_rng(0).random(300_000)
        measure = lambda: fm.roc_auc_score(scores > 0.3, scores)
        assert measure() == 1 and python_has_helpers()
        busy = threading.Thread(target=lambda: [measure() for _ in range(20)])
        busy.start()
        for _ in range(5):
            if not os.fork():
                signal.alarm(60)
                works = measure() == 1 and kernels_have_helpers() and python_has_helpers()
                os._exit(0 if works else 1)
            print(os.wait()[1], end="", flush=True)
    """
    assert run_python(code) == "00000"


def test_tracing_memory_may_stop_during_a_call():
    code = """
        import threading, time, tracemalloc
        fm.set_num_threads(4)
        scores, found = np.random.default_rng(0).random(40_000), set()
        measure = lambda: found.update(fm.roc_auc_score(scores > 0.3, scores) for _ in range(500))
        measure()
        busy = [threading.Thread(target=measure) for _ in range(2)]
        for thread in busy:
            thread.start()
        while any(thread.is_alive() for thread in busy):
            tracemalloc.start()
            time.sleep(1e-4)
            sum(range(20_000))  # long enough for an allocation to queue for the GIL
            tracemalloc.stop()
            time.sleep(1e-4)
        print(found)
    """
    assert run_python(code) == "{1.0}"


def test_calls_work_at_exit():
    code = """
        import atexit
        fm.set_num_threads(4)
        scores = np.random.default_rng(0).random(300_000)
        measure = lambda: fm.roc_auc_score(scores > 0.3, scores)
        assert measure() == 1
        atexit.register(lambda: print(measure()))
    """
    assert run_python(code) == "1.0"


def test_a_changing_input_crashes_no_kernel():
    for seed in range(20):
        rough.changing_input(np.random.default_rng(seed), [300, 40_000][seed % 2])


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_changing_input_gives_an_answer_or_a_value_error(rows):
    y, p, scores = (column[:50_000].copy() for column in rows)
    done = threading.Event()

    def change():
        while not done.is_set():
            for label, score in (2**40, np.nan), (1, 0.5):
                y[::999], scores[::999] = label, score

    thread = threading.Thread(target=change)
    thread.start()
    try:
        for _ in range(5):
            for function, other in (fm.accuracy_score, p), (fm.roc_auc_score, scores):
                with suppress(ValueError):
                    assert 0 <= function(y, other) <= 1
    finally:
        done.set()
        thread.join()


@pytest.mark.unchecked
@pytest.mark.skipif(sys.platform != "linux", reason="limits the address space")
def test_a_failed_allocation_is_a_memory_error():
    code = """
        import resource
        scores = np.random.default_rng(0).random(500_000)
        y, ids = scores > 0.5, np.arange(2000)
        calls = [
            lambda: fm.roc_auc_score(y, scores, sample_weight=scores),
            lambda: fm.roc_curve(y, scores)[1].sum(),
            lambda: fm.confusion_matrix(ids, ids).sum(),
        ]
        expected, seen = [call() for call in calls], set()
        for room in range(0, 80 << 20, 2 << 20):
            with open("/proc/self/statm") as sizes:
                used = int(sizes.read().split()[0]) * resource.getpagesize()
            resource.setrlimit(resource.RLIMIT_AS, (used + room, -1))
            for call, value in zip(calls, expected):
                try:
                    seen.add(str(call() == value))
                except MemoryError:
                    seen.add("MemoryError")
            resource.setrlimit(resource.RLIMIT_AS, (-1, -1))
        print(sorted(seen))
    """
    # Otherwise malloc would serve the calls from address space that it already holds.
    settings = {"MALLOC_MMAP_THRESHOLD_": "65536", "MALLOC_ARENA_MAX": "1"}
    assert run_python(code, **settings) == "['MemoryError', 'True']"


@pytest.mark.parametrize(("size", "calls"), [(64, 300), (20_000, 30)])
def test_calls_leak_nothing(rows, size, calls):
    y, p, scores = (column[:size].copy() for column in rows)
    bad = np.append(scores[1:], np.nan)
    fm.set_num_threads(2)

    def held_after(repeats):
        for _ in range(repeats):
            fm.confusion_matrix(y, p), fm.f1_score(y, p, sample_weight=scores)
            fm.roc_auc_score(y, scores), fm.roc_curve(y, scores), fm.log_loss(y, scores)
            with suppress(ValueError):
                fm.roc_auc_score(y, bad)
        gc.collect()
        return tracemalloc.get_traced_memory()[0], [sys.getrefcount(a) for a in (y, p, scores, bad)]

    tracemalloc.start()
    try:
        (before, references), (after, references_after) = held_after(calls), held_after(calls)
    finally:
        tracemalloc.stop()
    assert after - before < 2000
    assert references_after == references


@pytest.mark.parametrize(
    ("values", "expected"),
    [(("", ""), 6), (("3", "2"), 3), (("", "2,1"), 2), (("", "many"), 6), (("99", ""), 6)],
)
def test_thread_settings(monkeypatch, values, expected):
    monkeypatch.setattr(pool, "_usable_cores", lambda: 6)
    monkeypatch.setattr(pool, "_quota_cores", lambda: None)
    monkeypatch.setattr(pool, "_default_threads", pool._default_threads.__wrapped__)
    for variable, value in zip(VARIABLES, values, strict=True):
        monkeypatch.setenv(variable, value)
    assert fm.get_num_threads() == expected
    fm.set_num_threads(5)
    assert fm.get_num_threads() == 5
    fm.set_num_threads(None)
    monkeypatch.setenv(VARIABLES[0], "0")
    with pytest.raises(ValueError, match=VARIABLES[0]):
        fm.get_num_threads()
    with pytest.raises(ValueError, match="at least 1"):
        fm.set_num_threads(0)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ({}, 6),
        ({"cpu.max": "max 100000\n"}, 6),
        ({"cpu.max": "250000 100000\n"}, 3),
        ({"cpu.max": "5000 100000\n"}, 1),
        ({"cpu.max": "900000 100000\n"}, 6),
        ({"cpu.max": "100000 0\n"}, 6),
        ({"cpu/cpu.cfs_quota_us": "200000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 2),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 6),
        ({"cpu/cpu.cfs_quota_us": "200000\n"}, 6),
    ],
)
def test_default_threads_stay_within_a_cpu_quota(monkeypatch, tmp_path, files, expected):
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(pool, "_usable_cores", lambda: 6)
    monkeypatch.setattr(pool, "_quota_cores", partial(pool._quota_cores, str(tmp_path)))
    for variable in VARIABLES:
        monkeypatch.delenv(variable, raising=False)
    assert pool._default_threads.__wrapped__() == expected
    monkeypatch.setenv(VARIABLES[0], "5")
    assert pool._default_threads.__wrapped__() == 5


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
def test_threads_start_only_for_large_input_and_when_allowed():
    code = """
        before = len(os.listdir("/proc/self/task"))
        for threads, rows in (None, 10**6), (4, 1000), (4, 10**6), (2, 10**6):
            fm.set_num_threads(threads)
            fm.roc_auc_score(np.arange(rows) % 2, np.arange(rows))
            print(len(os.listdir("/proc/self/task")) - before, end=" ")
    """
    assert run_python(code, FASTMETRICS_NUM_THREADS="1") == "0 0 3 3"


@pytest.mark.skipif(sys.platform != "linux", reason="reads the threads' states in /proc")
def test_helpers_fall_asleep_and_wake_again():
    code = """
        import re, time
        from pathlib import Path
        tasks = Path("/proc/self/task")
        before, scores = set(tasks.iterdir()), np.random.default_rng(0).random(300_000)
        fm.set_num_threads(4)

        def count_sleeps():
            fm.roc_auc_score(scores > 0.3, scores)
            while True:
                states = [(task / "status").read_text() for task in set(tasks.iterdir()) - before]
                if all("(sleeping)" in state for state in states):
                    return sum(int(re.search(r"\\bvoluntary.*?(\\d+)", s)[1]) for s in states)
                time.sleep(0.01)

        print(count_sleeps() < count_sleeps())
    """
    assert run_python(code) == "True"


def test_an_interrupt_stops_the_helpers():
    done = []

    def step(index):
        if threading.current_thread() is threading.main_thread():
            raise KeyboardInterrupt
        time.sleep(0.001)
        done.append(index)

    fm.set_num_threads(2)
    with pytest.raises(KeyboardInterrupt):
        pool.map_in_threads(step, range(10_000))
    finished = len(done)
    time.sleep(0.05)
    assert len(done) == finished < 10_000


def test_the_pool_raises_the_first_items_error():
    fm.set_num_threads(3)
    assert pool.map_in_threads(str, range(50)) == [str(i) for i in range(50)]
    with pytest.raises(ValueError, match="'a'"):
        pool.map_in_threads(int, ["1", "a", "b", "2"])
