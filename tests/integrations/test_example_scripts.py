import os
import re
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("command", "library", "output"),
    [
        ("examples/pytorch_training.py", "torch", r"Accuracy +0\.8"),
        ("examples/lightgbm_early_stopping.py", "lightgbm", r"Estimator: F1 0\.[56]"),
        ("examples/xgboost_early_stopping.py", "xgboost", r"Estimator: F1 0\.[56]"),
        ("examples/dask_cluster.py", "distributed", r"between 0\.85\d+ and 0\.85"),
        ("-m benchmarks.gpu --device cpu --quick", "torchmetrics", "1,000 classes .*%"),
    ],
)
def test_script_runs(command, library, output):
    if not find_spec(library):
        pytest.skip(f"needs {library}")
    result = subprocess.run(
        [sys.executable, *command.split()],
        cwd=ROOT,
        env=os.environ | {"OMP_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        timeout=180,
    )
    assert result.returncode == 0, result.stderr
    assert re.search(output, result.stdout)
