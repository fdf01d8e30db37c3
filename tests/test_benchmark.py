"""Every public call has a case in the benchmark, which runs. No test takes a time."""

import re
import runpy
from pathlib import Path

import pytest

import fastmetrics as fm

ROOT = Path(__file__).parents[1]
# These are plain results, a warning and a namespace.
RECORDS = {"Difference", "Gains", "Gap", "Interval", "OperatingPoint", "OperatingPoints"}
RECORDS |= {"UndefinedMetricWarning", "integrations"}


@pytest.fixture
def calls(monkeypatch):
    monkeypatch.syspath_prepend(ROOT)
    return runpy.run_path(str(ROOT / "benchmarks" / "calls.py"))


def test_no_public_name_lacks_a_case(calls):
    timed = {re.match(r"\w+", name)[0] for name in calls["CALLS"]}
    assert set(fm.__all__) - timed == RECORDS


def test_every_case_runs(calls):
    data = calls["Data"](2000)
    try:
        for call in calls["CALLS"].values():
            call(data)
    finally:
        fm.set_num_threads(None)
