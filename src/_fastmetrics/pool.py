"""How many threads a call may use, and a pool for work in Python. Kernels use tasks.pyx.

OpenMP is avoided: libgomp hangs after `fork`, and a second runtime beside PyTorch's can crash.
"""

import math
import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

Item = TypeVar("Item")
Result = TypeVar("Result")

limit: int | None = None


def _read_words(path: str) -> list[str]:
    try:
        with open(path, encoding="ascii") as file:
            return file.read().split()
    except OSError:
        return []


def _quota_cores(root: str = "/sys/fs/cgroup") -> int | None:
    """The cores that a container's CPU quota is worth, from version 2 or 1 of Linux's cgroups."""
    words = _read_words(f"{root}/cpu.max") or [
        word
        for name in ("quota", "period")
        for word in _read_words(f"{root}/cpu/cpu.cfs_{name}_us")
    ]
    if len(words) != 2 or not all(word.isdecimal() and int(word) for word in words):
        return None  # no quota is written "max" or "-1"
    return math.ceil(int(words[0]) / int(words[1]))


@cache
def _usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


@cache
def _default_threads() -> int:
    cores = _usable_cores()
    for variable in ("FASTMETRICS_NUM_THREADS", "OMP_NUM_THREADS"):
        # OpenMP allows one number per level of nesting.
        text = os.environ.get(variable, "").split(",")[0].strip()
        if text.isdecimal() and int(text) > 0:
            return min(int(text), cores)
        if text and variable == "FASTMETRICS_NUM_THREADS":
            raise ValueError(f"{variable} must be a positive integer, not {text!r}.")
    return min(cores, _quota_cores() or cores)


def num_threads() -> int:
    return limit or _default_threads()


def _most_helpers() -> int:
    return max(_usable_cores(), 8)


def count_helpers(tasks: int) -> int:
    """How many threads should work on so many tasks, beside the caller."""
    return max(0, min(tasks - 1, num_threads() - 1, _most_helpers()))


@cache
def _executor() -> "ThreadPoolExecutor":
    from concurrent.futures import ThreadPoolExecutor  # slow to import

    return ThreadPoolExecutor(_most_helpers(), "fastmetrics")  # threads start on demand


def recruit(work: Callable[[], None], tasks: int) -> "list[Future[None]]":
    """Offer `work` to other threads. The caller must run it too, as they may never start."""
    helpers = []
    with suppress(RuntimeError):  # no thread can start, as at interpreter exit
        for _ in range(count_helpers(tasks)):
            helpers.append(_executor().submit(work))
    return helpers


def map_in_threads(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Apply a function that releases the GIL. Of several errors, the first item's is raised."""
    results: dict[int, Result] = {}
    errors: dict[int, BaseException] = {}
    waiting = iter(range(len(items)))

    def work() -> None:
        for index in waiting:
            try:
                results[index] = function(items[index])
            except BaseException as error:  # Ctrl-C must stop the helpers too
                errors[index] = error
            if errors:
                return

    helpers = recruit(work, len(items))
    work()
    for helper in helpers:
        if not helper.cancel():
            helper.result()
    if errors:
        raise errors[min(errors)]
    return [results[index] for index in range(len(items))]


def call_after_fork(function: Callable[[], None]) -> None:
    if hasattr(os, "register_at_fork"):  # Windows has no fork
        os.register_at_fork(after_in_child=function)


for _cached in (_executor, _default_threads, _usable_cores):
    call_after_fork(_cached.cache_clear)
