import os
from importlib import import_module

import pytest
from hypothesis import HealthCheck, settings

import fastmetrics
from _fastmetrics.cpu import instruction_sets
from fastmetrics._engine import dispatch

pytest.register_assert_rewrite("support")

# `pytest --hypothesis-profile thorough` tries many more examples, and new ones each time.
settings.register_profile(
    "thorough", max_examples=500, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.register_profile(
    "quick", settings.get_profile("thorough"), max_examples=25, derandomize=True, database=None
)
settings.load_profile("quick")


def pytest_runtest_setup(item):
    if item.get_closest_marker("unchecked") and os.environ.get("FASTMETRICS_CHECKED") == "1":
        pytest.skip("the sanitizers distort time and memory")


@pytest.fixture(params=instruction_sets())
def kernels(request, monkeypatch):
    """Run a test once on each instruction set that this processor has."""
    module = import_module(f"_fastmetrics.{request.param}")
    monkeypatch.setattr(dispatch, "kernels", module)
    return module


@pytest.fixture(autouse=True)
def default_threads():
    yield
    fastmetrics.set_num_threads(None)
