"""Run the examples of the README and of docs/, and follow their links.

A page's python blocks run in order in one namespace, in a temporary directory. A text block
directly after one must be what it printed.
"""

import re
import runpy
import sys
from pathlib import Path
from types import ModuleType

import matplotlib.pyplot as plt
import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
OPTIONAL = {"torch", "lightgbm", "xgboost", "dask", "distributed"}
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
    monkeypatch.chdir(tmp_path)
    # As in a script or a notebook, where pickle finds what the page defines.
    module = ModuleType("__main__")
    monkeypatch.setitem(sys.modules, "__main__", module)
    yield vars(module)
    plt.close("all")


@each_of([page for page in PAGES if EXAMPLE.search(page.read_text("utf-8"))])
def test_examples_print_what_the_page_shows(page, namespace, capsys):
    text = page.read_text("utf-8")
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


def test_the_api_reference_is_current():
    maker = runpy.run_path(str(ROOT / "docs/make_api.py"))
    assert maker["PAGE"].read_text("utf-8") == maker["render"](), "run python docs/make_api.py"
