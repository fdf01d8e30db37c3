import pickle

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from matplotlib.figure import Figure
from scipy import stats
from sklearn.datasets import make_classification
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import cross_validate
from sklearn.naive_bayes import GaussianNB

import fastmetrics as fm
from fastmetrics._stats.distributions import holm
from fastmetrics.integrations.sklearn import scorer

RNG = np.random.default_rng(0)
RUNS = pd.DataFrame(
    {"data": data, "model": model, "seed": seed, "lr": 0.1}
    | {"accuracy": skill + RNG.normal(0, spread), "val/log_loss": 1 - skill + RNG.normal(0, 0.01)}
    for data, skills in {"x": [0.7, 0.9, 0.8], "y": [0.6, 0.8, 0.9]}.items()
    for model, skill, spread in zip(["a", "<b>", "$c_"], skills, [0.01, 0.03, 0.02], strict=True)
    for seed in range(5)
)
ONE = RUNS[RUNS.data == "x"].drop(columns="data")
SKLEARN_NAMES = ["neg_log_loss", "d2_brier_score", "matthews_corrcoef", "roc_auc_ovo_weighted"]


def values(model):
    return ONE.accuracy[ONE.model == model].to_numpy()


def test_seeds_get_welchs_test():
    board = fm.leaderboard(ONE.iloc[1:])
    expected = stats.ttest_ind(values("a")[1:], values("<b>"), equal_var=False)
    gap = board.difference("a", "<b>", "accuracy")
    assert gap.p_value == pytest.approx(expected.pvalue, rel=1e-9)
    assert gap[1:3] == pytest.approx(expected.confidence_interval())
    gaps = [
        board.difference(a, b, "accuracy") for a, b in [("a", "<b>"), ("a", "$c_"), ("$c_", "<b>")]
    ]
    assert [gap.p_adjusted for gap in gaps] == holm([gap.p_value for gap in gaps])


@pytest.mark.parametrize(("test_share", "ratio"), [(None, 1 / 4), (0.1, 1 / 9)])
def test_folds_get_the_corrected_t(test_share, ratio):
    board = fm.leaderboard(ONE.sample(frac=1, random_state=0), fold="seed", test_share=test_share)
    gaps = values("a") - values("$c_")
    statistic = gaps.mean() / np.sqrt((1 / 5 + ratio) * gaps.var(ddof=1))
    p_value = board.difference("a", "$c_", "accuracy").p_value
    assert (board.method, p_value) == ("corrected_t", pytest.approx(2 * stats.t.sf(-statistic, 4)))


def test_ranks_follow_each_metrics_direction():
    board = fm.leaderboard(RUNS, dataset="data")
    assert board.mean_rank == {"<b>": 1.5, "$c_": 1.5, "a": 3}
    assert board.metrics == ["accuracy", "val/log_loss"] and "['lr']" in repr(board)
    row = board.to_pandas().loc["x", "accuracy", "a"]
    assert row.tolist() == pytest.approx([values("a").mean(), values("a").std(ddof=1), 5, 3])
    assert (
        fm.leaderboard(ONE, metrics="accuracy", higher_is_better={"accuracy": False}).ranking[0]
        == "a"
    )
    with pytest.raises(ValueError, match="dataset must be"):
        board.difference("a", "<b>", "accuracy")


@pytest.mark.parametrize(
    "make",
    [
        pl.DataFrame,
        pa.table,
        dict,
        lambda runs: pd.DataFrame(runs).to_dict("records"),
        lambda runs: pd.DataFrame(runs).set_index(["model", "seed"]),
    ],
)
def test_any_frame(make):
    assert repr(fm.leaderboard(make(ONE.to_dict("list")))) == repr(fm.leaderboard(ONE))


def test_from_groups():
    rng = np.random.default_rng(0)
    y, keys = rng.random(4000) < 0.5, {"model": np.arange(4000) % 2, "fold": np.arange(4000) // 800}
    score = rng.normal(size=4000) + y * (1 + keys["model"])
    misses = fm.Metric.from_counts("misses", lambda c: c.fn, higher_is_better=False)
    groups = fm.by_group(y, y_score=score, groups=pd.DataFrame(keys), metrics=misses, threshold=0.5)
    board = fm.leaderboard(groups)
    assert (board.ranking, board.method) == ([1, 0], "corrected_t")


def test_one_run_has_no_test():
    board = fm.leaderboard(ONE[ONE.seed == 0], metrics="accuracy")
    assert np.isnan(board.difference("a", "<b>")[1:]).all() and "†" not in repr(board)


def test_views_keep_names_as_text():
    board = pickle.loads(pickle.dumps(fm.leaderboard(RUNS.iloc[:-5], dataset="data")))
    best = f"{values('<b>').mean():.2f} ± {values('<b>').std(ddof=1):.2f}"
    assert f"**{best}**" in board.to_markdown(digits=2) and r"\<b\>" in board.to_markdown()
    assert rf"\textbf{{{best}}}".replace("±", r"$\pm$") in board.to_latex(digits=2)
    assert r"\$c\_ & \dag{}" in board.to_latex() and "<b>" not in board.to_html()
    for options in ({}, {"metric": "accuracy", "dataset": "x"}):
        ax = board.plot(ax=Figure().subplots(), **options)
        ax.figure.draw_without_rendering()
        assert [label.get_text() for label in ax.get_yticklabels()] == ["<b>", "$c_", "a"]


@pytest.mark.parametrize(
    ("runs", "options", "message"),
    [
        (RUNS, {}, "repeats a run of the model 'a' in row 15"),
        (ONE, {"model": "method"}, "model names 'method'"),
        (ONE, {"metrics": "lr"}, "which way is better for .'lr'"),
        (ONE[["model", "seed", "lr"]], {}, "which way is better for .'lr'"),
        (ONE.assign(accuracy=[np.nan] + [1] * 14), {}, r"runs\['accuracy'\] has a missing.* row 0"),
        (ONE.iloc[1:], {"fold": "seed"}, "different folds"),
        (ONE, {"test_share": 0.2}, "needs fold"),
        (ONE.iloc[:0], {}, "empty"),
        (np.ones((2, 2)), {}, "runs must be"),
    ],
)
def test_refusals(runs, options, message):
    with pytest.raises(ValueError, match=message):
        fm.leaderboard(runs, **options)


@pytest.mark.parametrize("values", [[0.91] * 13, [0.8, 0.9, 0.85] + [0.85] * 10])
def test_equal_means_tie_whatever_their_rounding(values):
    runs = {"model": ["a"] * 3 + ["b"] * 10, "seed": [*range(3), *range(10)], "accuracy": values}
    board = fm.leaderboard(runs)
    assert board.mean_rank == {"a": 1.5, "b": 1.5}
    assert board.difference("a", "b").p_value == 1


def test_an_index_that_repeats_a_column_and_our_own_names():
    runs = pd.DataFrame(
        {"model": ["a", "b"], "dice_per_image": [0.1, 0.2], "f1_macro_of_1_2": [0, 1]}
    )
    board = fm.leaderboard(runs.set_index("model", drop=False))
    assert (board.ranking, len(board.metrics)) == (["b", "a"], 2)
    with pytest.raises(ValueError, match="no column of values"):
        fm.leaderboard(runs[["model"]])
    with pytest.raises(TypeError, match="higher_is_better"):
        fm.leaderboard(runs, higher_is_better=True)


@pytest.mark.parametrize("scoring", ["log_loss", "brier_score", "fpr", *SKLEARN_NAMES])
def test_the_columns_of_cross_validate_rank_the_better_model_first(scoring):
    x, y = make_classification(120, 4, n_clusters_per_class=1, class_sep=2, random_state=0)
    models = {"dummy": DummyClassifier(strategy="stratified", random_state=0), "real": GaussianNB()}
    runs = pd.concat(
        pd.DataFrame(cross_validate(model, x, y, cv=3, scoring={scoring: scorer(scoring)})).assign(
            model=name, fold=range(3)
        )
        for name, model in models.items()
    )
    board = fm.leaderboard(runs)
    assert (board.metrics, board.ranking) == ([f"test_{scoring}"], ["real", "dummy"])


def test_a_given_direction_holds_for_a_negative_loss():
    runs = {"model": [*"aabb"], "seed": [0, 1, 0, 1], "log_loss": [-1, -2, -3, -4]}
    assert fm.leaderboard(runs, higher_is_better={"log_loss": False}).ranking == ["b", "a"]


@pytest.mark.parametrize("name", ["log_loss", "neg_log_loss", "neg_fpr"])
def test_the_sign_of_a_loss_decides_its_direction_in_each_data_set(name):
    runs = {"model": [*"aabb"] * 2, "seed": [0, 1] * 4, "data": [*"xxxxyyyy"]}
    runs[name] = [0.1, 0.2, 0.5, 0.6, -0.1, -0.2, -0.5, -0.6]
    board = fm.leaderboard(runs, dataset="data")
    assert board.ranking == ["a", "b"]
    assert "1.00" in str(board)  # the mean rank of a model that wins both
    with pytest.raises(ValueError, match="both sides of 0"):
        fm.leaderboard(runs, seed="seed", fold="data")


def test_your_own_metric_keeps_its_direction_under_the_name_of_a_loss():
    bias = fm.Metric.from_rows("calibration_error", np.subtract, higher_is_better=False)
    runs = {"model": [*"aabb"], "seed": [0, 1, 0, 1], bias.name: [-5, -6, -1, -2]}
    assert fm.leaderboard(runs, metrics=bias).ranking == ["a", "b"]


def test_models_may_be_a_pandas_column_of_parameters():
    runs = pd.DataFrame({"model": [{"C": 1}, {"C": 2}], "f1": [0.1, 0.2]})
    assert fm.leaderboard(runs).ranking == [(2,), (1,)]
