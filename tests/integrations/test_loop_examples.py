"""Each example on two ranks gives what one process finds for its weights on all 1,001 rows."""

import ast
import os
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

import fastmetrics as fm

torch = pytest.importorskip("torch")
EXAMPLES = Path(__file__).parents[2] / "examples"
pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::FutureWarning")


@pytest.fixture(autouse=True)
def environment(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    monkeypatch.setenv("PYTHONPATH", str(EXAMPLES), prepend=os.pathsep)
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")


def output_of(script, folder):
    done = subprocess.run(
        [sys.executable, script, folder], capture_output=True, encoding="utf-8", timeout=170
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def results_of(example, folder):
    return ast.literal_eval(output_of(example.__file__, folder).splitlines()[-1])


def in_one_process(example, y, logits, prefix="", **options):
    """A row counted twice or left out would move these values by a hundred times the tolerance."""
    assert len(y) == 1001
    report = fm.Report(y, y_score=logits, metrics=example.METRICS, score_type="logit", **options)
    return pytest.approx(report.scalars(prefix), rel=0, abs=2e-7)  # the rounding of float32


def test_plain_pytorch(tmp_path):
    example = import_module("pytorch_distributed")
    logits, y = example.predictions().tensors
    output = output_of(example.__file__, tmp_path)
    assert f"501 of 1001 rows.\n{fm.ConfusionMatrix(y, y_score=logits)}" in output
    assert ast.literal_eval(output.splitlines()[-1]) == in_one_process(example, y, logits)


def test_lightning(tmp_path):
    pytest.importorskip("lightning")
    example = import_module("lightning_module")
    results = results_of(example, tmp_path)
    checkpoint, model = torch.load(tmp_path / "model.ckpt"), example.Classifier().eval()
    assert checkpoint["global_step"] == 3 * 8
    model.load_state_dict(checkpoint["state_dict"])
    x, y = example.points(1001, seed=1).tensors
    assert results == in_one_process(example, y, model.network(x), "val/")


def test_lightning_resumes_in_the_middle_of_an_epoch(tmp_path):
    pytest.importorskip("lightning")
    output = output_of(Path(__file__).with_name("resume_lightning.py"), tmp_path)
    assert "sync_on_save=True: 1024 rows, 0 warnings" in output
    assert f"sync_on_save=False: {1024 - 3 * 64} rows, 1 warnings" in output


def test_hugging_face(tmp_path):
    transformers = pytest.importorskip("transformers")
    pytest.importorskip("accelerate")
    example = import_module("huggingface_trainer")
    results = results_of(example, tmp_path)
    for task, model_class in [
        ("sequences", transformers.BertForSequenceClassification),
        ("tokens", transformers.BertForTokenClassification),
    ]:
        inputs = dict(example.texts(1001, 1, per_token=task == "tokens").datasets)
        y = inputs.pop("labels")
        logits = model_class.from_pretrained(tmp_path / task)(**inputs).logits
        assert (y == -100).any() == (task == "tokens")
        ours = {f"eval_{name}": results[task][f"eval_{name}"] for name in example.METRICS}
        assert ours == in_one_process(example, y, logits, "eval_", ignore_label=-100, class_axis=-1)


def test_accelerate(tmp_path):
    pytest.importorskip("accelerate")
    example = import_module("accelerate_loop")
    results, model = results_of(example, tmp_path), example.network().eval()
    model.load_state_dict(torch.load(tmp_path / "model.pt"))
    x, y = example.points(1001, seed=1).tensors
    assert results == in_one_process(example, y, model(x))


def test_the_samplers_refuse_to_be_split_again_by_accelerate(monkeypatch):
    prepare = pytest.importorskip("accelerate.data_loader").prepare_data_loader
    integration, rows = fm.integrations.torch, range(11)
    monkeypatch.setattr(integration.Ranks, "place", lambda _: (0, 2))
    for options in (
        {"sampler": integration.UnpaddedSampler(rows), "batch_size": 2},
        {"batch_sampler": integration.UnpaddedBatchSampler(rows, 2)},
    ):
        loader = torch.utils.data.DataLoader(rows, **options)
        assert torch.cat(list(loader)).tolist() == list(rows[::2])
        with pytest.raises(ValueError, match="Do not pass its loader to prepare"):
            list(prepare(loader, num_processes=2, process_index=0))
