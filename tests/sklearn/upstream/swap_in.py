"""A pytest plugin that runs scikit-learn's own metric tests against fastmetrics.

PYTHONPATH=tests/sklearn/upstream pytest -p swap_in
"""

import functools
import importlib
import re
import tomllib
from pathlib import Path

import pytest
import sklearn.exceptions
import sklearn.metrics

import fastmetrics

MODULES = ["test_classification", "test_ranking", "test_common"]
with Path(__file__).with_name("differences.toml").open("rb") as file:
    DIFFERENCES = tomllib.load(file)["difference"]
MOST_LISTED = 0.02

calling, listed = set(), set()
running = [None]


def counted(function):
    @functools.wraps(function)
    def call(*args, **kwargs):
        calling.add(running[0])
        return function(*args, **kwargs)

    return call


def any_wording(check):
    return lambda *args, match=None, **kwargs: check(*args, **kwargs)


def pytest_configure(config):
    homes = [sklearn.metrics, sklearn.metrics._classification, sklearn.metrics._ranking]
    for name in fastmetrics.__all__:
        if name.islower() and hasattr(sklearn.metrics, name):
            function = counted(getattr(fastmetrics, name))
            for home in homes:
                if hasattr(home, name):
                    setattr(home, name, function)
    for home in (sklearn.exceptions, *homes[1:]):
        home.UndefinedMetricWarning = fastmetrics.UndefinedMetricWarning
    pytest.raises, pytest.warns = any_wording(pytest.raises), any_wording(pytest.warns)
    config.args = [
        importlib.util.find_spec(f"sklearn.metrics.tests.{name}").origin for name in MODULES
    ]
    config.addinivalue_line("filterwarnings", "ignore")  # those tests leave many unchecked


def pytest_collection_modifyitems(items):
    items[:] = [item for item in items if "array_api" not in item.name]
    for item in items:
        for difference in DIFFERENCES:
            if any(re.fullmatch(case, item.name) for case in difference["cases"]):
                item.add_marker(pytest.mark.xfail(reason=difference["reason"], strict=True))
                listed.add(item.nodeid)


def pytest_runtest_setup(item):
    running[0] = item.nodeid


def pytest_sessionfinish(session):
    print(f"\n{len(calling)} cases call fastmetrics; {len(listed)} are listed as differences.")
    if len(listed) >= MOST_LISTED * len(calling):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED
