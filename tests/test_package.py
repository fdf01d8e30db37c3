"""What the package imports, and the types that it promises."""

import ast
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import fastmetrics

PACKAGE = Path(fastmetrics.__file__).parent
LAYERS = [
    "_inputs",
    "_engine",
    "_formulas",
    "_predictions",
    "_stats",
    "_sums",
    "_metrics",
    "_render",
    "_tables",
    "_functions",
    "_analysis",
    "integrations",
]
FOR_SCIKIT_LEARN = {"folds.py", "sklearn.py"}  # which work on its objects


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert not node.level, path
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def test_imports_point_one_way_and_never_at_scikit_learn_or_scipy():
    for path in PACKAGE.glob("*/**/*.py"):
        allowed = LAYERS[: LAYERS.index(path.relative_to(PACKAGE).parts[0]) + 1]
        for library, *inside in imports_of(path):
            assert library != "scipy", path
            assert library != "sklearn" or path.name in FOR_SCIKIT_LEARN, path
            if library == "fastmetrics" and "integrations" not in allowed:
                assert inside[0] in allowed, path


def test_numpy_is_the_only_library_that_gets_loaded():
    code = """if True:
        import sys, numpy
        before = set(sys.modules)
        import fastmetrics as fm
        fm.classification_report(["a", "b"], ["a", "b"]), fm.roc_auc_score([0, 1], [0.1, 0.2])
        loaded = {name.split(".")[0] for name in set(sys.modules) - before}
        print(*sorted(loaded - sys.stdlib_module_names))
    """
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert {name for name in loaded if "cython" not in name} <= {
        "_fastmetrics",
        "fastmetrics",
        "numpy",
    }


@pytest.mark.unchecked
def test_result_types(tmp_path):
    (tmp_path / "use.py").write_text(
        """
from typing import Any, assert_type

from numpy.typing import NDArray

import fastmetrics as fm

Array = NDArray[Any]
y, s = [0, 1], [0.1, 0.9]
assert_type(fm.f1_score(y, y), float)
assert_type(fm.f1_score(y, y, average="macro"), float)
assert_type(fm.f1_score(y, y, average=None), Array)
assert_type(fm.fbeta_score(y, y, beta=2, average=None), Array)
assert_type(fm.precision_recall_fscore_support(y, y), tuple[Array, Array, Array, Array])
assert_type(fm.precision_recall_fscore_support(y, y, average="micro")[0], float)
assert_type(fm.classification_report(y, y), str)
assert_type(fm.classification_report(y, y, output_dict=True), dict[str, Any])
assert_type(fm.confusion_matrix(y, y), Array)
assert_type(fm.roc_auc_score(y, s), float)
assert_type(fm.average_precision_score(y, s), float)
assert_type(fm.roc_curve(y, s), tuple[Array, Array, Array])
assert_type(fm.log_loss(y, s), float)
fm.f1_score(y, y, average="mean")  # type: ignore[call-overload]
"""
    )
    shutil.copytree(PACKAGE, tmp_path / "fastmetrics")  # on Windows, a link needs privileges
    # Without following optional libraries, the check takes seconds instead of a minute.
    (tmp_path / "mypy.ini").write_text(
        "[mypy]\nstrict = True\nfollow_imports = skip\n"
        "[mypy-fastmetrics.*,numpy.*]\nfollow_imports = silent\n"
    )
    command = [sys.executable, "-m", "mypy", "use.py"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
