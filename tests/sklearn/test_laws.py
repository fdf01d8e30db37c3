"""Laws that hold for every function, and the errors that every function gives."""

import numpy as np
import pytest

import fastmetrics as fm
from support.awkward import awkward
from support.calls import FUNCTIONS, OF_GAINS, OF_LABELS, OF_QUERIES, assert_same, parameters

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
ROWS = 300
IGNORE_BINARY_LABELS = ("roc_auc_score", "brier_score_loss", "d2_brier_score")
OPTIONS = {
    "average": "weighted",
    "beta": 2,
    "multi_class": "ovr",
    "output_dict": True,
    "metric_func": fm.matthews_corrcoef,
}
BINARY_ONLY = ("curve", "thresholds", "ratios")
NOT_MULTILABEL = (
    "balanced_accuracy_score",
    "cohen_kappa_score",
    "confusion_matrix",
    "hinge_loss",
    "matthews_corrcoef",
    "top_k_accuracy_score",
)
TASKS = [
    (name, target)
    for name in FUNCTIONS
    for target in ["binary", "multiclass", "multilabel"][
        : 1 if name.endswith(BINARY_ONLY) else 2 if name in NOT_MULTILABEL else 3
    ]
    if name != "auc" and (name not in OF_QUERIES or target == "multilabel")
]


class Task:
    def __init__(self, name, target):
        self.name, self.rng = name, np.random.default_rng(0)
        self.names = list(parameters(name))[:2]
        self.options = {key: OPTIONS[key] for key in OPTIONS.keys() & parameters(name).keys()}
        shape = (2, ROWS, 3) if target == "multilabel" else (2, ROWS)
        self.truth, self.other = self.rng.integers(3 if target == "multiclass" else 2, size=shape)
        if name not in OF_LABELS:
            scores = self.rng.multinomial(16, [0.3, 0.3, 0.4], ROWS) / 16
            self.other = scores[:, 0] if target == "binary" else scores
        self.weights = self.rng.integers(4, size=ROWS)
        if name == "top_k_accuracy_score":
            self.options["k"] = 1

    def __call__(self, truth, other, weights=None, /, **options):
        function = getattr(fm, self.name)
        return function(truth, other, sample_weight=weights, **self.options | options)


@pytest.fixture(params=TASKS, ids="-".join)
def task(request):
    return Task(*request.param)


def test_order_is_irrelevant_and_integer_weights_are_repeats(task):
    rows = task.rng.permutation(np.arange(ROWS).repeat(task.weights))
    weighted = task(task.truth, task.other, task.weights)
    assert_same(task(task.truth[rows], task.other[rows]), weighted, dtypes=False)


def test_layout_and_dtype_are_irrelevant_and_inputs_are_untouched(task):
    expected = task(task.truth, task.other, task.weights)
    spelled = task.name == "classification_report"
    for _ in range(4):
        data = [
            awkward(task.rng, task.truth, not spelled),
            awkward(task.rng, task.other, task.name in OF_LABELS),
            awkward(task.rng, task.weights),
        ]
        before = [column.tobytes() for column in data]
        assert_same(task(*data), expected, dtypes=False)
        assert [column.tobytes() for column in data] == before


def test_the_scale_of_weights_is_irrelevant(task):
    if "confusion" in task.name or task.name.endswith("report"):
        return_counts = task(task.truth, task.other, task.weights * 1.0)
        assert_same(task(task.truth, task.other, task.weights), return_counts, dtypes=False)
        return
    expected = task(task.truth, task.other, task.weights)
    for scale in (1e-290, 1e-90, 1e290):
        assert_same(task(task.truth, task.other, task.weights * scale), expected)


def test_renaming_classes_in_order_changes_nothing(task):
    if task.name in OF_GAINS:
        return  # gains are amounts, not names
    expected = task(task.truth, task.other)
    renamings = [
        [-1, 1, 9],
        np.array([3, 2**63, 2**64 - 1], ">u8"),
        [-1e300, 0, 1e300],
        ["a", "b", "猫"],
    ]
    for names in map(np.asarray, renamings[: 1 if task.truth.ndim == 2 else 4]):
        options, is_binary = {}, task.truth.ndim == 1 and task.truth.max() == 1
        if is_binary and "pos_label" in parameters(task.name) and task.name not in OF_LABELS:
            options["pos_label"] = names[1]
        if "target_names" in parameters(task.name):
            options["target_names"] = ["0", "1", "2"][: 3 - is_binary]
        other = names[task.other] if task.name in OF_LABELS else task.other
        assert_same(task(names[task.truth], other, **options), expected)


def test_bad_data_is_named_with_its_cause_and_first_row(task):
    labels = {np.nan: "missing", np.inf: "infinite", 0.5: "continuous"}
    scores = {np.nan: "missing", np.inf: "infinite", -np.inf: "infinite"}
    if task.name in OF_GAINS:
        labels = scores | ({-1: "negative"} if task.name == "ndcg_score" else {})
    if task.names[1] == "y_proba":
        scores |= {1.001: "outside 0 to 1", -0.001: "outside 0 to 1"}
    faults = [
        labels,
        labels if task.name in OF_LABELS else scores,
        {np.nan: "missing", np.inf: "infinite", -1: "negative"},
    ]
    for index, argument in enumerate([*task.names, "sample_weight"]):
        for value, cause in faults[index].items():
            data = [task.truth, task.other, task.weights]
            data[index] = data[index].astype(float)
            data[index].reshape(ROWS, -1)[[270, 299], [-1, 0]] = value
            with pytest.raises(ValueError, match=f"^{argument} has .*{cause}.* at row 270"):
                task(*data)


def test_bad_shapes_and_totals_are_named(task):
    a, b = task.names
    for data, message in [
        ((task.truth, task.other[:-1]), f"{a} has 300 rows but {b} has 299"),
        ((task.truth, task.other, task.weights[:-1]), "300 rows but sample_weight has 299"),
        ((task.truth[:0], task.other[:0]), "empty"),
        ((task.truth, task.other, np.zeros(ROWS)), "sample_weight is 0 in every row"),
        ((task.truth, task.other, np.full(ROWS, 1e308)), "sample_weight adds up to more"),
    ]:
        with pytest.raises(ValueError, match=message):
            task(*data)


@pytest.mark.parametrize("name", [name for name in FUNCTIONS if name != "auc"])
def test_a_bad_option_is_a_value_error_and_a_type_error(name):
    task = Task(name, "multilabel" if name in OF_QUERIES else "binary")
    for option in [*parameters(name)][2:]:
        if option != "sample_weight" and not (option == "labels" and name in IGNORE_BINARY_LABELS):
            with pytest.raises(ValueError, match=option) as caught:
                task(task.truth, task.other, **{option: object()})
            assert isinstance(caught.value, TypeError)
