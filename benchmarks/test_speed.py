"""Time every contender of every case with pytest-benchmark, after checking its answer."""

import os
import re
from functools import lru_cache

import pytest

import benchmarks.analysis
import benchmarks.calls
import benchmarks.functions
import benchmarks.loops
import benchmarks.tables  # noqa: F401
from benchmarks.case import CASES, OURS, SKLEARN, YARDSTICKS, assert_same

CHOSEN = [c for c in CASES if re.search(os.environ.get("BENCHMARK_CASES", ""), f"{c.suite} {c.id}")]
# scikit-learn's metrics use one thread whatever the setting, so one timing is enough.
SKIPPED = {SKLEARN} if os.environ.get("FASTMETRICS_NUM_THREADS") == "1" else set()
MOST_CONTENDERS = 5


@lru_cache(1)
def prepare(index):
    contenders = CHOSEN[index].build()
    return [item for item in contenders.items() if item[0] not in SKIPPED], contenders[OURS]()


# The contenders are known only once the data is built, which is too large to do at collection.
@pytest.mark.parametrize("place", range(MOST_CONTENDERS))
@pytest.mark.parametrize("index", range(len(CHOSEN)), ids=[case.id for case in CHOSEN])
def test_speed(benchmark, index, place):
    case, (contenders, answer) = CHOSEN[index], prepare(index)
    assert len(contenders) <= MOST_CONTENDERS
    if place >= len(contenders):
        pytest.skip("no further contender")
    name, call = contenders[place]
    result = call()
    if name not in (OURS, *YARDSTICKS):
        assert_same(answer, result, case.tolerance)
    del result
    benchmark.group = case.id
    benchmark.extra_info.update(suite=case.suite, contender=name, floor=case.floors.get(name))
    benchmark(call)
