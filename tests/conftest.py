import os
import sys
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
        pytest.skip("the sanitizers distort time, memory and forks")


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


@pytest.fixture(scope="session")
def spark(tmp_path_factory):
    """A local session that listens only on loopback."""
    builder = pytest.importorskip("pyspark.sql").SparkSession.builder
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", PYSPARK_PYTHON=sys.executable)
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": False,
        "spark.ui.showConsoleProgress": False,
        "spark.sql.warehouse.dir": tmp_path_factory.mktemp("warehouse").as_uri(),
        "spark.sql.shuffle.partitions": 3,
        "spark.sql.adaptive.enabled": False,  # it would join small partitions into one
        "spark.sql.execution.arrow.maxRecordsPerBatch": 100,
    }
    session = builder.master("local[2]").config(map=settings).getOrCreate()
    yield session
    session.stop()
