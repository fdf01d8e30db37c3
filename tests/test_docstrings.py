"""Run the examples in the docstrings, and check the parameters that they list."""

import doctest
import inspect
import pkgutil
import re
from importlib import import_module

import matplotlib.pyplot as plt
import pytest

import fastmetrics as fm
from fastmetrics._inputs.docstrings import sharing

PUBLIC = {name: getattr(fm, name) for name in fm.__all__ if name != "integrations"}
INTEGRATIONS = [m.name for m in pkgutil.iter_modules(fm.integrations.__path__) if m.name[0] != "_"]
PARAMETERS = re.compile(r"^Parameters\n-+\n(.*?)(?:\n\n[\w ]+\n-+\n|\Z)", re.M | re.S)


def documented_parts(name, item):
    yield name, item
    for member in dir(item) if inspect.isclass(item) else ():
        part = getattr(item, member)
        home = getattr(getattr(part, "fget", part), "__module__", None) or ""
        if member[0] != "_" and home.startswith("fastmetrics") and inspect.getdoc(part):
            yield f"{name}.{member}", part


def check(name, item):
    text = inspect.getdoc(item)
    assert text, f"{name} has no docstring"
    assert not re.search(r"^ *\{\w+\}$", text, re.M), f"{name} lacks the decorator that fills it"
    if section := PARAMETERS.search(text):
        entries = re.findall(r"^(\S[^:\n]*?)(?: :.*)?$", section[1], re.M)
        listed = [word.lstrip("*") for entry in entries for word in entry.split(", ")]
        taken = [word for word in inspect.signature(item).parameters if word != "self"]
        assert sorted(listed) == sorted(taken), name
    examples = doctest.DocTestParser().get_doctest(text, {}, name, None, 0)
    output = []
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE | doctest.ELLIPSIS)
    assert not runner.run(examples, out=output.append).failed, "".join(output)


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    plt.switch_backend("Agg")
    monkeypatch.chdir(tmp_path)
    yield
    plt.close("all")


@pytest.mark.parametrize("name", PUBLIC)
def test_public_names(name):
    for part in documented_parts(name, PUBLIC[name]):
        check(*part)


@pytest.mark.parametrize("library", INTEGRATIONS)
def test_integrations(library, request):
    if library == "spark":
        request.getfixturevalue("spark")  # the examples take up this session
    else:
        pytest.importorskip(library)
    module = import_module(f"fastmetrics.integrations.{library}")
    for name in module.__all__:
        for part in documented_parts(name, getattr(module, name)):
            check(*part)


def test_shared_text_takes_the_indentation_of_its_line():
    @sharing({"x": "\n    x : int\n        A number.\n    "})
    class Example:
        """Summary.

        {x}
        """

        @classmethod
        def make(cls):
            """Summary of {x}.

            {x}
            """

    assert inspect.getdoc(Example) == "Summary.\n\nx : int\n    A number."
    assert inspect.getdoc(Example.make) == "Summary of {x}.\n\nx : int\n    A number."
