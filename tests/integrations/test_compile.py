"""`update` inside `torch.compile`, with a backend that counts graphs and builds nothing."""

import pytest

import fastmetrics as fm

torch = pytest.importorskip("torch")
Metrics = fm.integrations.torch.Metrics

# Each case makes a table, and turns logits and classes into the arguments of its update.
CASES = {
    "matrix": (fm.ConfusionMatrix, lambda s, y: (y, s)),
    "curve": (fm.ThresholdCurve, lambda s, y: (y == 1, s[:, 1])),
    "report": (lambda: fm.Report(score_type="logit"), lambda s, y: (y, s)),
    "multilabel": (lambda: fm.Report(score_type="logit"), lambda s, y: (s.flip(0) > 0, s)),
    "metrics": (lambda: Metrics(score_type="logit"), lambda s, y: (y, s)),
}


class Counter:
    graphs = 0

    def __call__(self, graph, inputs):
        self.graphs += 1
        return graph.forward


@pytest.fixture
def backend():
    torch.compiler.reset()
    return Counter()


def batches():
    generator = torch.Generator().manual_seed(0)
    for _ in range(12):  # more than the compiler's limit on recompiling
        yield torch.randn(32, 3, generator=generator), torch.randint(3, (32,), generator=generator)


def contents(table):
    return (table.report() if isinstance(table, Metrics) else table).to_bytes()


@pytest.mark.parametrize("case", CASES)
def test_update_breaks_the_graph_once_and_never_recompiles(case, backend):
    make, arguments = CASES[case]
    table, plain = make(), make()

    def step(table, x, y):
        truth, scores = arguments(2 * x, y)
        table.update(truth, y_score=scores)
        return scores.sum()

    compiled, frames = torch.compile(step, backend=backend), set()
    for batch in batches():
        assert compiled(table, *batch) == step(plain, *batch)
        frames.add(torch._dynamo.utils.counters["frames"]["total"])
    assert backend.graphs == 2  # before the update and after it
    assert len(frames) == 1
    assert contents(table) == contents(plain)


def test_metrics_in_a_compiled_module(backend):
    class Model(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.metrics = Metrics("accuracy", score_type="logit")

        def forward(self, x, y):
            self.metrics.update(y, y_score=2 * x)
            return x.sum()

    model = torch.compile(Model(), backend=backend)
    for batch in batches():
        model(*batch)
        assert model.metrics.report().matrix.total == 32
        model.metrics.reset()
    assert backend.graphs == 2


def test_nothing_is_compiled_where_the_compiler_gave_up_on_the_caller(backend):
    matrix = fm.ConfusionMatrix()

    @torch.compile(backend=backend)
    def step(x, y):
        for rows in (slice(5), slice(5, None)):  # no graph can resume in a loop
            matrix.update(y[rows], y_score=x[rows])

    for batch in batches():
        step(*batch)
    assert (backend.graphs, matrix.total) == (0, 12 * 32)


def test_an_error_reaches_the_caller_and_leaves_the_compiler_on(backend):
    matrix = fm.ConfusionMatrix()

    @torch.compile(backend=backend)
    def step(x, y):
        matrix.update(y, y_score=2 * x)
        return x.sum()

    x, y = next(batches())
    with pytest.raises(ValueError, match="NaN"):
        step(x * torch.nan, y)
    step(x, y)
    assert (backend.graphs, matrix.total) == (2, 32)
