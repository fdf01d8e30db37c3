"""`Metrics` and the samplers in one process. test_ranks.py has them on two."""

import copy
import io
import pickle
from itertools import product
from pathlib import Path

import pytest

import fastmetrics as fm

torch = pytest.importorskip("torch")
integration = fm.integrations.torch
Metrics = integration.Metrics

DOUBT = fm.Metric.from_rows("doubt", lambda y_true, y_score: 1 / (1 + abs(y_score).max(axis=1)))
CHOSEN = ["accuracy", fm.metric("top_k_accuracy", k=2), fm.metric("f1", average=None), "roc_auc"]
GENERATOR = torch.Generator().manual_seed(0)
Y, LOGITS = torch.randint(3, (90,), generator=GENERATOR), torch.randn(90, 3, generator=GENERATOR)


def model_with(metrics):
    return torch.nn.ModuleDict({"layer": torch.nn.Linear(1, 1), "metrics": metrics})


def through_a_checkpoint(model, metrics=CHOSEN):
    file, fresh = io.BytesIO(), model_with(Metrics(metrics, score_type="logit"))
    torch.save(model.state_dict(), file)
    fresh.metrics.update(Y, y_score=LOGITS)  # rows that loading replaces
    fresh.load_state_dict(torch.load(io.BytesIO(file.getvalue()), weights_only=True))
    return fresh


def expected(metrics=CHOSEN, rows=slice(None), prefix=""):
    report = fm.Report(Y[rows], y_score=LOGITS[rows], metrics=metrics, score_type="logit")
    return pytest.approx(report.scalars(prefix))


@pytest.mark.parametrize("chosen", [CHOSEN, None, "log_loss"])
def test_an_epoch_gives_the_values_of_a_report(chosen):
    metrics = Metrics(chosen, score_type="logit", prefix="val/")
    for _ in range(2):
        assert metrics.compute() == {}
        for y, logits in zip(Y.split(32), LOGITS.split(32), strict=True):
            metrics.update(y, y_score=logits.clone().requires_grad_())
        metrics.report().reset()  # a copy
        assert metrics.compute() == expected(chosen, prefix="val/")
        metrics.reset()


def test_options_and_weights_reach_the_report():
    metrics = Metrics("accuracy", score_type="logit", ignore_label=-100, class_axis=-1)
    tags, logits = torch.tensor([[0, -100], [1, 1]]), torch.tensor([[[1.0, 0], [1, 0]]] * 2)
    metrics.update(tags, y_score=logits, sample_weight=[6, 1])
    assert metrics.compute() == {"accuracy": 0.75}
    metrics.reset()
    metrics.update(tags, y_score=logits.transpose(1, 2), class_axis=1)
    assert metrics.compute() == {"accuracy": 1 / 3}


@pytest.mark.parametrize(
    "move",
    [
        through_a_checkpoint,
        copy.deepcopy,
        lambda model: pickle.loads(pickle.dumps(model)),
        lambda model: model.to("meta", torch.float16),
    ],
)
def test_rows_survive_and_go_on(move):
    model = model_with(Metrics(CHOSEN, score_type="logit"))
    for y, logits in zip(Y.split(30), LOGITS.split(30), strict=True):
        model = move(model)
        model.metrics.update(y, y_score=logits)
    model = move(model)
    assert model.metrics.compute() == expected()
    assert model.metrics.report().matrix.total == 90
    model.metrics.reset()
    assert move(model).metrics.compute() == {}


def test_a_copy_is_independent_and_equal_batches_are_not_taken_for_copies():
    metrics = Metrics("accuracy")
    metrics.update([0], [0])
    twin = copy.deepcopy(metrics)
    twin.update([0], [0])
    assert [copy.deepcopy(m).report().matrix.total for m in (metrics, twin)] == [1, 2]


def test_a_metric_of_your_own_goes_on_after_loading():
    model = model_with(Metrics([DOUBT], score_type="logit"))
    model.metrics.update(Y[:30], y_score=LOGITS[:30])
    model = copy.deepcopy(through_a_checkpoint(model, [DOUBT]))
    model.metrics.update(Y[30:], y_score=LOGITS[30:])
    assert model.metrics.compute() == expected([DOUBT])


def test_weights_load_if_they_have_no_metrics_or_no_rows():
    model = model_with(Metrics("accuracy"))
    assert through_a_checkpoint(model, "f1").metrics.compute() == {}
    del model["metrics"]
    assert through_a_checkpoint(model).metrics.compute() == {}


def test_a_stored_state_still_loads():
    stored = (Path(__file__).parent / "metrics-state.bin").read_bytes()
    metrics = Metrics("accuracy")
    metrics.load_state_dict({"_extra_state": torch.tensor(list(stored), dtype=torch.uint8)})
    assert metrics.compute() == {"accuracy": 0.75}


def test_a_bad_state_is_refused_and_changes_nothing():
    metrics, other = Metrics("accuracy"), Metrics("accuracy", ignore_label=9)
    metrics.update([0, 1], [0, 0])
    other.update([0], [0])
    with pytest.raises(ValueError, match="ignore_label"):
        metrics.load_state_dict(other.state_dict())
    [(key, state)] = metrics.state_dict().items()
    with pytest.raises(ValueError, match="damaged"):
        metrics.load_state_dict({key: state[:-1]})
    with pytest.raises(TypeError, match="uint8"):
        metrics.load_state_dict({key: state.half()})
    assert metrics.compute() == {"accuracy": 0.5}


def test_bad_arguments():
    with pytest.raises(TypeError, match="prefix"):
        Metrics(prefix=None)
    with pytest.raises(TypeError, match="sample_weight to update"):
        Metrics(sample_weight=[1])
    with pytest.raises(TypeError, match="num_classes"):
        Metrics(num_classes=3)
    with pytest.raises(TypeError, match="Use update"):
        Metrics()(LOGITS, Y)
    with pytest.raises(ValueError, match="true classes come first"):
        Metrics().update(LOGITS[:, 0], Y)
    with pytest.raises(TypeError, match="dataset must have a length"):
        integration.UnpaddedSampler(iter([]))
    with pytest.raises(ValueError, match="batch_size"):
        integration.UnpaddedBatchSampler([], 0)


@pytest.fixture
def on_each_rank(monkeypatch):
    def items(sampler, ranks):
        for rank in range(ranks):
            monkeypatch.setattr(integration.Ranks, "place", lambda _, rank=rank: (rank, ranks))
            assert len(list(sampler)) == len(sampler)
            yield list(sampler)

    return lambda *args: list(items(*args))


def test_the_sampler_gives_every_row_once(on_each_rank):
    for rows, ranks in product(range(12), range(1, 5)):
        sampler = integration.UnpaddedSampler(range(rows))
        sampler.set_epoch(1)
        if 0 < rows < ranks:
            with pytest.raises(ValueError, match="fewer rows"):
                on_each_rank(sampler, ranks)
        else:
            given = [row for own in on_each_rank(sampler, ranks) for row in own]
            assert sorted(given) == [*range(rows)]


def test_the_batch_sampler_also_gives_every_rank_as_many_batches(on_each_rank):
    for rows, ranks, size in product(range(30), range(1, 5), range(1, 6)):
        sampler = integration.UnpaddedBatchSampler(range(rows), size)
        if not any(count * ranks <= rows <= count * ranks * size for count in range(rows + 1)):
            with pytest.raises(ValueError, match="same number of batches"):
                on_each_rank(sampler, ranks)
            continue
        given = on_each_rank(sampler, ranks)
        batches = [batch for own in given for batch in own]
        assert len({len(own) for own in given}) == 1
        assert all(0 < len(batch) <= size for batch in batches)
        assert sorted(row for batch in batches for row in batch) == [*range(rows)]
