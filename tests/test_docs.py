"""Run the examples of the README and of docs/, and follow their links.

A page's python blocks run in order in one namespace, in a temporary directory. A text block
directly after one must be what it printed.
"""

import importlib.util
import re
import runpy
import shutil
import sys
from pathlib import Path
from types import ModuleType

import matplotlib.pyplot as plt
import pytest

import fastmetrics as fm

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/**/*.md"))]
OPTIONAL = {"torch", "lightgbm", "xgboost", "dask", "distributed", "pyspark"}
FENCED = re.compile(r"^```.*?^```$", re.M | re.S)
EXAMPLE = re.compile(r"^```python\n(.*?)^```$(?:\s*^```text\n(.*?)^```$)?", re.M | re.S)
LINK = re.compile(r"""\]\(([^)\s]+)[^)]*\)|(?:src|href)="([^"]+)"|^\[[^]]+\]: *(\S+)""", re.M)


def each_of(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda p: p.relative_to(ROOT).as_posix())


def lines_of(text):
    return [line.rstrip() for line in text.strip("\n").split("\n")]


@pytest.fixture
def namespace(tmp_path, monkeypatch):
    plt.switch_backend("Agg")
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    # As in a script or a notebook, where pickle finds what the page defines.
    module = ModuleType("__main__")
    monkeypatch.setitem(sys.modules, "__main__", module)
    yield vars(module)
    plt.close("all")


@each_of([page for page in PAGES if EXAMPLE.search(page.read_text("utf-8"))])
def test_examples_print_what_the_page_shows(page, namespace, capsys, request):
    text = page.read_text("utf-8")
    if "SparkSession" in text and importlib.util.find_spec("pyspark"):
        request.getfixturevalue("spark")  # the page takes up this session
    for example in EXAMPLE.finditer(text):
        code, shown = example.groups()
        line = text.count("\n", 0, example.start(1))
        try:
            exec(compile("\n" * line + code, page, "exec"), namespace)
        except ModuleNotFoundError as error:
            if (error.name or "").partition(".")[0] not in OPTIONAL:
                raise
            pytest.skip(f"the rest from line {line} needs {error.name}")
        printed = capsys.readouterr().out
        if shown is not None:
            assert lines_of(printed) == lines_of(shown), f"the block at line {line}"


def prose_of(page):
    return FENCED.sub("", page.read_text("utf-8"))


def anchors_of(page):
    headings = re.findall(r"^#+ +(.*)", prose_of(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_of(PAGES)
def test_relative_links_resolve(page):
    for found in LINK.findall(re.sub(r"`[^`\n]*`", "", prose_of(page))):
        link = "".join(found)
        if not re.match(r"[a-z]+:", link):
            path, _, anchor = link.partition("#")
            target = page.parent / path if path else page
            assert target.exists(), link
            assert not anchor or target.suffix != ".md" or anchor in anchors_of(target), link


def test_the_api_reference_lists_every_public_name():
    text = "".join(page.read_text("utf-8") for page in ROOT.glob("docs/api/*.md"))
    public = [name for name in fm.__all__ if name != "integrations"]
    public += [f"integrations.{name}" for name in fm.integrations.__all__]
    assert sorted(re.findall(r"^::: fastmetrics\.(\S+)", text, re.M)) == sorted(public)


@pytest.fixture
def lister():
    return runpy.run_path(str(ROOT / "docs/tools/list_metrics.py"))


def test_the_list_of_metrics_is_current(lister):
    assert sorted(lister["FACTS"]) == fm.metric_names(), "edit docs/tools/metrics.toml"
    assert lister["PAGE"].read_text("utf-8") == lister["render"](), "run docs/tools/list_metrics.py"


@pytest.mark.parametrize(
    ("library", "homes"),
    [("sklearn", ["metrics"]), ("torchmetrics", ["classification", "retrieval"])],
)
def test_the_other_libraries_have_the_listed_names(lister, library, homes):
    modules = [pytest.importorskip(f"{library}.{home}") for home in homes]
    cells = " ".join(facts.get(library, "") for facts in lister["FACTS"].values())
    names = re.findall(r"`(\w+)[^`]*`", cells)
    assert len(names) > 20
    assert not [name for name in names if not any(hasattr(module, name) for module in modules)]
