"""Write docs/metric-list.md from the built-in metrics and metrics.toml. A test checks the page."""

import inspect
import tomllib
from pathlib import Path

from fastmetrics._metrics.lookup import BUILT_IN
from fastmetrics._metrics.metric import Metric
from fastmetrics._metrics.of_counts import COUNTS
from fastmetrics._metrics.of_curves import SCORES

PAGE = Path(__file__).parents[1] / "metric-list.md"
FACTS = tomllib.loads(Path(__file__).with_name("metrics.toml").read_text("utf-8"))
# Any value will do for a parameter that has no default, as the list shows none.
STAND_INS = {"k": 1, "beta": 1, "fpr": 0.5, "recall": 0.5, "precision": 0.5}

HEAD = """\
# List of metrics

<!-- Written by `python docs/tools/list_metrics.py`. Edit that script or metrics.toml beside it. -->

Look here for a metric's definition, or for our name of one that you know from another library.
Pass a name to any `metric=` or `metrics=`. A metric with parameters goes through `fm.metric`, as in
`fm.metric("fbeta", beta=2)`. [Metrics](metrics.md) has the rules.

The other libraries measure the same quantity, but their default averages and their handling of ties
and undefined values can differ from ours.
"""
SECTIONS = {
    (COUNTS, False): (
        "Of predicted classes, for the whole task",
        "These need predictions, or scores and a threshold. They take no `average`.",
    ),
    (COUNTS, True): (
        "Of predicted classes, per class",
        "These measure one class against the rest, and take an `average`. tp, fp, fn and tn are "
        "the\nclass's true positives, false positives, false negatives and true negatives.",
    ),
    (SCORES, True): (
        "Of sorted scores, per class",
        "These depend only on the order of the scores, and take an `average`.",
    ),
    ("rows", False): (
        "Of each row's scores",
        "These need scores, and take no `average`. `ndcg`, `mrr` and `hit_rate` need\n"
        "[queries](metrics.md#ranking) too.",
    ),
}
COLUMNS = "| Name | Definition | Best | scikit-learn | torchmetrics |\n|---|---|---|---|---|"
TAIL = """\
## Other classes of torchmetrics

| torchmetrics | Here |
|---|---|
| `ConfusionMatrix`, `StatScores`, `ROC`, `PrecisionRecallCurve` | [The tables](tables.md) |
| `BinaryGroupStatRates`, `BinaryFairness` | `by_group` with `selection_rate` and the other rates |
| `HingeLoss` | The function `hinge_loss` |
| `MultilabelCoverageError` | The function `coverage_error` |
| `MultilabelRankingAveragePrecision` | The function `label_ranking_average_precision_score` |
| `MultilabelRankingLoss` | The function `label_ranking_loss` |
| `LogAUC` | There is none. |
"""


def read(entry):
    """Return an entry's metric and the names of its parameters."""
    if isinstance(entry, Metric):
        return entry, []
    names = list(inspect.signature(entry).parameters)
    return entry(**{name: STAND_INS[name] for name in names if name in STAND_INS}), names


def row(name, metric, parameters):
    best = "High" if metric.higher_is_better else "Low"
    facts = FACTS[name]
    cells = [
        f"`{name}`" + (f" ({', '.join(parameters)})" if parameters else ""),
        facts["definition"],
        best if metric.target is None else f"{metric.target:g}",
        facts.get("sklearn", ""),
        facts.get("torchmetrics", ""),
    ]
    return f"| {' | '.join(cells)} |"


def render():
    rows = {section: [] for section in SECTIONS}
    for name, entry in BUILT_IN.items():
        metric, parameters = read(entry)
        section = metric.source.key, metric.per_class
        rows[section if section in rows else ("rows", False)].append(row(name, metric, parameters))
    tables = [
        "\n".join([f"## {title}\n", f"{lead}\n", COLUMNS, *rows[section], ""])
        for section, (title, lead) in SECTIONS.items()
    ]
    return "\n".join([HEAD, *tables, TAIL])


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
