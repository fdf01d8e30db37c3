"""The device path must equal the host's. Without a GPU, it is made to take CPU tensors."""

import copy
import pickle
import threading

import numpy as np
import pytest

import fastmetrics as fm
from fastmetrics._engine import device as engine
from fastmetrics._tables import device_queue, device_rows

torch = pytest.importorskip("torch")
TorchDispatchMode = pytest.importorskip("torch.utils._python_dispatch").TorchDispatchMode

needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=needs_gpu)])
def device(request, monkeypatch):
    if request.param == "cpu":
        monkeypatch.setattr(engine, "is_on_device", torch.is_tensor)
    return request.param


@pytest.fixture(params=["rows", "counts"], autouse=True)
def waits_as(request, monkeypatch):
    monkeypatch.setattr(device_rows, "MANY_ROWS", 1 if request.param == "counts" else 1 << 60)
    return request.param


def make_cases():
    """Name -> (options of the table, arguments of an update)."""
    rng = np.random.default_rng(0)
    y, p, w = rng.integers(0, 3, 600), rng.integers(0, 3, 600), rng.random(600)
    s = rng.integers(-3, 3, (600, 3)).astype(np.float32)  # with many ties
    flat = {"y_true": y, "y_score": s}
    masks = {"y_true": y.reshape(4, 10, 15), "y_score": s.reshape(4, 3, 10, 15)}
    tokens = {"y_true": y.reshape(4, 150), "y_score": s.reshape(4, 150, 3), "class_axis": -1}
    gap, spaced = rng.random(600) < 0.2, np.array([30, -5, 7])
    padded = {
        "y_true": np.where(gap, -100, y),
        "y_score": np.where(gap[:, None], np.nan, s),
        "sample_weight": np.where(gap, np.nan, w),
    }
    indicators = {"y_true": (y > 0).reshape(10, 3, 20), "y_pred": (p > 0).reshape(10, 3, 20)}
    return {
        "logits": ({}, flat),
        "one row": ({}, {"y_true": y[:1], "y_score": s[:1]}),
        "column of truth": ({}, {**flat, "y_true": y[:, None]}),
        "classes first": ({}, {**flat, "y_score": s.T, "class_axis": 0}),
        "float16": ({}, {**flat, "y_score": s.astype(np.float16)}),
        "integer scores": ({}, {**flat, "y_score": s.astype(np.int8)}),
        "masked class": ({}, {**flat, "y_score": s + np.array([0, -np.inf, 0])}),
        "float truth": ({}, {**flat, "y_true": y.astype(np.float32)}),
        "uint16 truth": ({}, {**flat, "y_true": y.astype(np.uint16)}),
        "uint8 and -100": ({"ignore_label": -100}, {**flat, "y_true": y.astype(np.uint8)}),
        "weights": ({}, {**flat, "sample_weight": w.astype(np.float32)}),
        "zero weights": ({"ignore_label": 9}, {**flat, "sample_weight": 0 * w}),
        "masks": ({}, masks),
        "weight per image": ({}, {**masks, "sample_weight": w[:4]}),
        "weight per pixel": ({}, {**masks, "sample_weight": w.reshape(4, 10, 15)}),
        "tokens": ({"ignore_label": 0}, tokens),
        "NaN in padding": ({"ignore_label": -100}, padded),
        "all ignored": ({"ignore_label": -100}, {**padded, "y_true": np.full(600, -100)}),
        "ordered labels": ({"labels": [2, 0, 1]}, flat),
        "spaced labels": ({"labels": spaced}, {**flat, "y_true": spaced[y]}),
        "strings": ({"labels": list("cab")}, {**flat, "y_true": np.array(list("abc"))[y]}),
        "list of truth": ({}, {**flat, "y_true": y.tolist(), "sample_weight": w.tolist()}),
        "y_pred": ({}, {"y_true": spaced[y], "y_pred": spaced[p]}),
        "y_pred and labels": ({"labels": spaced}, {"y_true": spaced[y], "y_pred": spaced[p]}),
        "y_pred ignored": (
            {"labels": range(3), "ignore_label": 255},
            {"y_true": np.where(gap, 255, y).astype(np.uint8), "y_pred": np.where(gap, 77, p)},
        ),
        "bool": ({"labels": [False, True]}, {"y_true": y > 0, "y_pred": p > 0}),
        "multilabel": ({"multilabel": True}, {**indicators, "sample_weight": w[:10]}),
    }


CASES = make_cases()


def to_device(arguments, device):
    return {
        name: torch.tensor(value.copy()).to(device)
        if isinstance(value, np.ndarray) and value.dtype.kind != "U"
        else value
        for name, value in arguments.items()
    }


def good_batch(device):
    return to_device(CASES["logits"][1], device)


def bad_batch(device):
    batch = good_batch(device)
    batch["y_score"][5, 1] = np.nan
    return batch


@pytest.mark.parametrize("case", CASES)
def test_equals_the_host_though_buffers_are_reused(device, case):
    options, arguments = CASES[case]
    expected, matrix = fm.ConfusionMatrix(**options), fm.ConfusionMatrix(**options)
    for _ in range(3):
        expected.update(**arguments)
        tensors = to_device(arguments, device)
        matrix.update(**tensors)
        for tensor in filter(torch.is_tensor, tensors.values()):
            tensor.zero_()
    assert len(matrix._queue.batches) == 3
    np.testing.assert_array_equal(matrix.labels, expected.labels, strict=True)
    np.testing.assert_allclose(matrix.counts, expected.counts, rtol=1e-12, strict=True)


def make_report_cases():
    rng = np.random.default_rng(0)
    y, s = rng.integers(20, size=600), rng.normal(size=(600, 20)).round(1).astype(np.float32)
    s[:, 3] = -np.inf
    per_row = ["accuracy", fm.metric("top_k_accuracy", k=3), "log_loss", "brier_score"]
    logits = {"score_type": "logit", "metrics": [*per_row, "calibration_error"]}
    flat, gap = {"y_true": y, "y_score": s}, rng.random(600) < 0.2
    tokens = {"y_true": np.where(gap, -100, y), "y_score": np.where(gap[:, None], np.nan, s)}
    tokens = {name: x.reshape(4, 150, *x.shape[1:]) for name, x in tokens.items()}
    masks = {
        "y_true": y.reshape(4, 10, 15),
        "y_score": s.reshape(4, 10, 15, 20).transpose(0, 3, 1, 2),
    }
    binary = {"y_true": y % 2, "y_score": s[:, 0]}
    return {
        "logits": (logits, flat),
        "weights": (logits, {**flat, "sample_weight": rng.random(600)}),
        "tokens": ({**logits, "ignore_label": -100}, {**tokens, "class_axis": -1}),
        "masks": ({**logits, "metrics": [*per_row, fm.metric("iou", per_image=True)]}, masks),
        "counts alone": ({"metrics": "f1"}, flat),
        "reordered labels": ({**logits, "labels": np.arange(20)[::-1]}, flat),
        "curves": ({"score_type": "logit"}, flat),
        "probabilities": ({"metrics": per_row}, {**flat, "y_score": rng.dirichlet([1] * 20, 600)}),
        "binary": ({"score_type": "logit"}, binary),
        "one channel": (
            {"score_type": "logit"},
            {"y_true": masks["y_true"] % 2, "y_score": masks["y_score"][:, :1]},
        ),
        "multilabel": ({"score_type": "logit"}, {"y_true": s[::-1] > 0, "y_score": s}),
        "y_pred": ({}, {"y_true": y, "y_pred": y // 2}),
        "both": (logits, {**flat, "y_pred": y // 2}),
    }


REPORT_CASES = make_report_cases()
REDUCED = {"logits", "weights", "tokens", "masks", "counts alone", "both"}


@pytest.mark.parametrize("case", REPORT_CASES)
def test_a_report_equals_the_hosts(device, case):
    options, arguments = REPORT_CASES[case]
    expected, report = fm.Report(**options), fm.Report(**options)
    for _ in range(3):
        expected.update(**arguments)
        tensors = to_device(arguments, device)
        report.update(**tensors)
        for tensor in filter(torch.is_tensor, tensors.values()):
            tensor.zero_()
    assert len(report._queue.batches) == 3
    assert ("top" in report._queue.batches[0].columns) == (case in REDUCED)
    assert report.scalars() == pytest.approx(expected.scalars(), rel=1e-5)
    assert report._state.has_cells == expected._state.has_cells


@pytest.mark.parametrize("case", REPORT_CASES)
def test_a_report_needs_no_value_from_the_device(case, monkeypatch):
    monkeypatch.setattr(engine, "is_on_device", torch.is_tensor)
    options, arguments = REPORT_CASES[case]
    report = fm.Report(**options)
    report.update(**to_device(arguments, "meta"))
    assert len(report._queue.batches) == 1


@pytest.mark.parametrize(("name", "value"), [("y_score", np.nan), ("y_true", 20)])
def test_a_report_names_a_bad_batch(device, name, value):
    options, good = REPORT_CASES["logits"]
    bad, report = {**good, name: good[name].copy()}, fm.Report(**options)
    bad[name][7] = value
    for arguments in (good, bad, good):
        report.update(**to_device(arguments, device))
    with pytest.raises(ValueError, match=rf"Batch 1 .*{name} has .* row 7"):
        report["accuracy"]
    assert report.to_dict()["total"] == 1200


def test_a_curves_scores_wait(device):
    arguments, curve = REPORT_CASES["binary"][1], fm.ThresholdCurve()
    y, scores = to_device(arguments, device).values()
    curve.update(y, scores.bfloat16())
    assert len(curve._queue.batches) == 1
    assert curve.roc_auc() == fm.roc_auc_score(y.cpu(), scores.bfloat16().cpu())
    assert curve._scores().is_bfloat16
    with pytest.raises(ValueError, match="a column per class"):
        curve.update(*good_batch(device).values())


def test_large_batches_wait_as_counts(device, waits_as):
    matrix = fm.ConfusionMatrix(**good_batch(device))
    assert ("counts" in matrix._queue.batches[0].columns) == (waits_as == "counts")


def test_unlike_batches_and_modes_mix(device):
    arguments = CASES["masks"][1]
    y, logits = to_device(arguments, device).values()
    matrix = fm.ConfusionMatrix()
    matrix.update(y, y_score=logits.bfloat16().requires_grad_())
    assert not any(column.requires_grad for column in matrix._queue.batches[0].columns.values())
    matrix.update(y.byte(), y_score=logits.contiguous(memory_format=torch.channels_last))
    matrix.update(**arguments)
    matrix.update(y[:0], y_score=logits[:0])
    with torch.inference_mode(), torch.autocast(device, torch.bfloat16):
        matrix.update(y.mT, y_score=logits.mT, sample_weight=torch.ones(4, device=device))
    matrix.update(y, logits.argmax(1))
    np.testing.assert_array_equal(matrix.counts, 5 * fm.ConfusionMatrix(**arguments).counts)


def test_deterministic_mode(device):
    arguments = CASES["logits"][1]
    torch.use_deterministic_algorithms(True)
    try:
        counts = fm.ConfusionMatrix(**to_device(arguments, device)).counts
    finally:
        torch.use_deterministic_algorithms(False)
    np.testing.assert_array_equal(counts, fm.ConfusionMatrix(**arguments).counts)


def test_a_large_batch_of_odd_size(device):
    rng = np.random.default_rng(0)
    y = rng.choice([*range(150), 255], (3, 131, 131)).astype(np.uint8)
    arguments = {"y_true": y, "y_score": rng.random((3, 150, 131, 131), np.float32)}
    matrix = fm.ConfusionMatrix(**to_device(arguments, device), ignore_label=255)
    np.testing.assert_array_equal(matrix, fm.ConfusionMatrix(**arguments, ignore_label=255))


class Recorder(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.kernels = []

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **kwargs or {})
        if not operation.is_view:
            self.kernels.append((operation.overloadpacket.__name__, result))
        return result


@pytest.mark.parametrize("case", sorted(CASES.keys() - {"uint16 truth"}))
def test_update_needs_no_value_from_the_device(case, monkeypatch):
    """Meta tensors have no values, so any operation that would make the host wait fails on them."""
    monkeypatch.setattr(engine, "is_on_device", torch.is_tensor)
    options, arguments = CASES[case]
    matrix, tensors = fm.ConfusionMatrix(**options), to_device(arguments, "meta")
    with Recorder() as recorder:
        matrix.update(**tensors)
    assert len(matrix._queue.batches) == 1
    assert not {name for name, _ in recorder.kernels} & {"index", "index_put_", "bincount"}


def test_logits_are_not_copied_and_few_kernels_run(device, waits_as):
    y = torch.zeros((2, 64, 64), dtype=torch.int64, device=device)
    logits = torch.zeros((2, 64, 64, 5), device=device).permute(0, 3, 1, 2)
    with Recorder() as recorder:
        fm.ConfusionMatrix().update(y, y_score=logits)
    names = [name for name, _ in recorder.kernels]
    assert names == ["max", "clone"] if waits_as == "rows" else len(names) <= 14
    assert all(r.numel() <= y.numel() for _, r in recorder.kernels if torch.is_tensor(r))


@pytest.mark.parametrize("case", ["logits", "tokens", "masks"])
def test_large_logits_are_widened_a_part_at_a_time(device, case, monkeypatch):
    monkeypatch.setattr(engine, "MOST_SCORES_AT_ONCE", 2000)
    options, arguments = REPORT_CASES[case]
    report, tensors = fm.Report(**options), to_device(arguments, device)
    with Recorder() as recorder:
        report.update(**tensors)
    assert all(r.numel() <= 2400 for _, r in recorder.kernels if torch.is_tensor(r))
    assert report.scalars() == pytest.approx(fm.Report(**options, **arguments).scalars(), rel=1e-5)


@pytest.mark.parametrize(
    ("case", "name", "value"),
    [
        ("logits", "y_score", np.nan),
        ("logits", "y_score", np.inf),
        ("logits", "y_score", -np.inf),
        ("logits", "y_true", 3),
        ("logits", "y_true", -(2**62)),
        ("float truth", "y_true", 0.5),
        ("float truth", "y_true", np.nan),
        ("weights", "sample_weight", -1),
        ("weights", "sample_weight", np.inf),
        ("masks", "y_true", 255),
        ("spaced labels", "y_true", 8),
        ("spaced labels", "y_true", 31),
        ("y_pred and labels", "y_pred", 0),
        ("strings", "y_true", "z"),
    ],
)
def test_bad_batch_is_named_and_good_ones_are_kept(device, case, name, value):
    options, good = CASES[case]
    bad = {**good, name: good[name].copy()}
    bad[name][[2, 3]] = value
    with pytest.raises(ValueError, match="at row") as on_host:
        fm.ConfusionMatrix(**options, **bad)
    matrix = fm.ConfusionMatrix(**options)
    for arguments in (good, bad, good, bad):
        matrix.update(**to_device(arguments, device))
    with pytest.raises(ValueError, match=r"Batch 1 .* left out: \[3\]") as late:
        matrix.accuracy()
    assert str(on_host.value) in str(late.value)
    np.testing.assert_allclose(matrix.counts, 2 * fm.ConfusionMatrix(**options, **good).counts)


def test_wrong_shapes_raise_at_once(device):
    y, logits = good_batch(device).values()
    matrix = fm.ConfusionMatrix(labels=range(3))
    for arguments, message in [
        ({"y_score": logits[1:]}, r"y_score has shape \(599, 3\)"),
        ({"y_score": logits[:, :2]}, "2 columns"),
        ({"y_score": logits[:, 0]}, "class axis"),
        ({"y_score": logits, "class_axis": 2}, "class_axis"),
        ({"y_score": logits, "sample_weight": y[:5]}, "sample_weight has shape"),
        ({"y_pred": logits}, "pass scores as y_score"),
    ]:
        with pytest.raises(ValueError, match=message):
            matrix.update(y, **arguments)
    assert matrix.total == 0


@pytest.mark.parametrize(("limit", "value"), [("MOST_BATCHES", 3), ("MOST_BYTES", 250)])
def test_the_update_that_finds_a_bad_batch_is_kept(device, waits_as, monkeypatch, limit, value):
    scale = 100 if (limit, waits_as) == ("MOST_BYTES", "rows") else 1
    monkeypatch.setattr(device_queue, limit, value * scale)
    matrix = fm.ConfusionMatrix(**bad_batch(device))
    matrix.update(**good_batch(device))
    with pytest.raises(ValueError, match=r"Batch 0 .*\(NaN\) at row 5"):
        matrix.update(**good_batch(device))
    for _ in range(10):
        assert len(matrix._queue.batches) < 3
        matrix.update(**good_batch(device))
    assert matrix.total == 12 * 600


@pytest.mark.parametrize(
    "read",
    [
        copy.copy,
        copy.deepcopy,
        lambda matrix: pickle.loads(pickle.dumps(matrix)),
        lambda matrix: fm.from_bytes(matrix.to_bytes()),
        lambda matrix: matrix + fm.ConfusionMatrix(),
        lambda matrix: fm.ConfusionMatrix() + matrix,
        lambda matrix: matrix.__iadd__(fm.ConfusionMatrix()),
        np.asarray,
    ],
)
def test_copies_and_merges_hold_what_waited(device, read):
    expected = fm.ConfusionMatrix(**CASES["logits"][1]).counts
    np.testing.assert_array_equal(read(fm.ConfusionMatrix(**good_batch(device))), expected)
    with pytest.raises(ValueError, match="Batch 0"):
        read(fm.ConfusionMatrix(**bad_batch(device)))


def test_fractional_weights_are_remembered_though_their_sums_are_whole(device):
    arguments = {"y_true": np.arange(8) % 2, "y_score": np.eye(2)[np.arange(8) % 2]}
    for weight in (0.5, 2.0):
        tensors = to_device(arguments | {"sample_weight": np.full(8, weight)}, device)
        plain = fm.interval(fm.ConfusionMatrix(**arguments), "recall")
        assert fm.interval(fm.ConfusionMatrix(**tensors), "recall") == pytest.approx(plain)
        matrix = fm.ConfusionMatrix(**tensors, weight_type="count")
        if weight == 2:
            assert fm.interval(matrix, "recall").value == 1
            continue
        with pytest.raises(ValueError, match="numbers of rows"):
            fm.interval(matrix, "recall")


def test_reset_drops_what_waits(device):
    matrix = fm.ConfusionMatrix(**bad_batch(device))
    matrix.reset()
    matrix.update(**good_batch(device))
    assert matrix.total == 600


def test_failed_copy_loses_nothing(device, monkeypatch):
    matrix = fm.ConfusionMatrix(**good_batch(device))
    with monkeypatch.context() as patch:
        patch.setattr(engine, "fetch", lambda batches: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            matrix.accuracy()
    assert matrix.total == 600


def test_threads_lose_nothing(device, monkeypatch):
    monkeypatch.setattr(device_queue, "MOST_BATCHES", 7)
    matrix, batch = fm.ConfusionMatrix(), good_batch(device)
    threads = [
        threading.Thread(target=lambda: [matrix.update(**batch) for _ in range(25)])
        for _ in range(4)
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert matrix.total == 100 * 600


@needs_gpu
@pytest.mark.filterwarnings("ignore:Synchronization debug mode")
def test_streams_and_devices_without_synchronizing():
    matrix, gpus = fm.ConfusionMatrix(), range(torch.cuda.device_count())
    for index in [*gpus, *gpus]:
        y, logits = good_batch(index).values()
        busy = torch.ones((4096, 4096), device=index)
        torch.cuda.synchronize(index)
        with torch.cuda.stream(torch.cuda.Stream(index)):
            late = logits + (0 * busy @ busy)[0, 0]
            torch.cuda.set_sync_debug_mode("error")
            try:
                matrix.update(y, y_score=late)
            finally:
                torch.cuda.set_sync_debug_mode("default")
        assert matrix.accuracy() == fm.ConfusionMatrix(**CASES["logits"][1]).accuracy()


@needs_gpu
@pytest.mark.filterwarnings("ignore:The CUDA Graph is empty")
def test_graph_capture_is_refused():
    batch = good_batch("cuda")
    with torch.cuda.graph(torch.cuda.CUDAGraph()), pytest.raises(RuntimeError, match="replay"):
        fm.ConfusionMatrix(**batch)


def test_a_users_metric_that_raises_costs_only_its_own_batch(device):
    def picky(y_true, y_score):
        assert y_score.max() < 0.9
        return y_score

    report = fm.Report(metrics=[fm.Metric.from_rows("picky", picky)])
    for score in (0.25, 0.95, 0.75):
        report.update(
            torch.tensor([1], device=device), y_score=torch.tensor([score], device=device)
        )
    with pytest.raises(ValueError, match="Batch 1 "):
        report.scalars()
    assert report.scalars() == {"picky": 0.5}
