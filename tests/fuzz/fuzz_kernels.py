"""Fuzz the vector kernels: `python tests/fuzz/fuzz_kernels.py SECONDS SEED`.

Each case must match its twin, with the same bits on every instruction set and number of threads.
Random bytes and changing inputs may give any answer but must not crash; FASTMETRICS_CHECKED=1
builds see more.
"""

import sys
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1]))

from _fastmetrics.constants import BLOCK
from support.awkward import pick
from support.kernel_cases import CASES
from support.kernel_cases.counting import count_pairs
from support.kernel_cases.harness import SWITCHES
from support.kernel_cases.rough import changing_input, random_bytes
from support.kernel_cases.sorting import measure_queries, sort, tabulate_runs


def run_case(seed, index):
    rng = np.random.default_rng([seed, index])
    switch = pick(rng, [4, 32, 32, BLOCK, BLOCK, 1000, 1000, *SWITCHES])
    rows = switch + rng.integers(-2, 3) if rng.random() < 0.3 else rng.integers(2 * switch) + 1
    often = [count_pairs, measure_queries, random_bytes, tabulate_runs, changing_input]
    case = pick(rng, [*CASES, *[sort] * 8, *often * 2])
    case(rng, int(rows))


if __name__ == "__main__":
    from runner import fuzz

    fuzz(run_case)
