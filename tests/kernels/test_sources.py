"""The rules for the kernels' sources that neither Cython nor cython-lint checks."""

import re
from pathlib import Path

import pytest

KERNELS = Path(__file__).parents[2] / "src" / "_fastmetrics"
FOLDERS = ["common", "rows", "count", "sort", "queries", "stats", "strings"]
SOURCES = sorted(KERNELS.glob("*/*.px[di]"))
CIMPORT = re.compile(r"^from (\S+) cimport (\([^)]*\)|.*)", re.MULTILINE)

every_source = pytest.mark.parametrize("path", SOURCES, ids=lambda p: f"{p.parent.name}/{p.name}")


def names_in(text):
    """The words of some code, without its comments, docstrings and attributes."""
    code = re.sub(r'(?s:""".*?""")|#.*', "", text)
    return set(re.findall(r"(?<![.\w])\w+", code))


def cimported_names(path):
    cimports = CIMPORT.findall(path.read_text("utf-8"))
    return {name for _, names in cimports for name in names_in(names)}


def used_names(path):
    return names_in(CIMPORT.sub("", path.read_text("utf-8")))


@every_source
def test_a_folder_cimports_only_from_those_before_it(path):
    allowed = ["tasks", *FOLDERS[: FOLDERS.index(path.parent.name) + 1]]
    for folder in re.findall(r"^from _fastmetrics\.(\w+)", path.read_text("utf-8"), re.MULTILINE):
        assert folder in allowed


@every_source
def test_every_cimported_name_is_used(path):
    assert cimported_names(path) <= used_names(path)


def test_no_include_relies_on_the_cimports_of_another():
    includes = [path for path in SOURCES if path.suffix == ".pxi"]
    shared = set().union(*map(cimported_names, includes))
    for path in includes:
        assert used_names(path) & shared <= cimported_names(path), path


def test_only_one_header_uses_the_extensions_of_a_compiler():
    extension = re.compile(r"__(builtin|attribute|atomic|asm|declspec|u?int128)")
    paths = [path for pattern in ("*.px[di]", "*.pyx", "*.h") for path in KERNELS.rglob(pattern)]
    users = [path.name for path in paths if extension.search(path.read_text("utf-8"))]
    assert users == ["compiler.h"]
