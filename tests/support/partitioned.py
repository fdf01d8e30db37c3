"""Calls of by_group for the libraries that partition a frame. Most groups lack some class."""

import numpy as np
import pandas as pd

import fastmetrics as fm

_rng = np.random.default_rng(0)
_user = _rng.integers(0, 30, 600)
_y, _p = _rng.integers(0, 2, (2, 600))
_first = _user == 0
ROWS = pd.DataFrame(
    {
        "user": _user,
        "shop": np.array(["кит", "b", "A"])[_user % 3],
        "day": pd.Timestamp("2020-01-01", tz="UTC") + pd.to_timedelta(_user % 4, "D"),
        "size": pd.Categorical.from_codes(_user % 3, ["small", "medium", "large"], ordered=True),
        "y": _y,
        "p": _p,
        "s": _rng.random(600),
        "w": _rng.integers(1, 4, 600) * (_user % 3 > 0),
        "rare": _y + 2 * _first,
        "rarely_predicted": _p + 2 * _first,
        "word": np.where(_first & (_y == 1), "fraud", "ok"),
        "grade": np.where(_first, _y, 1 + _y + 0.5 * _p),
        "gaps": np.where((_user == 1) | (_p == 1), -100, _y),
        **dict(zip(["p.2", "p.0", "p.3", "p.1"], _rng.dirichlet(np.ones(4), 600).T, strict=True)),
    }
)
ROWS = ROWS.assign(ok=ROWS.s, fraud=1 - ROWS.s)
MAE = fm.Metric.from_rows("mae", lambda y, score: abs(y - score))
SCORES = {"y_true": "y", "y_score": "s", "groups": "user"}
CASES = {
    "weights": SCORES | {"groups": "shop", "sample_weight": "w", "metrics": ["roc_auc", MAE]},
    "two keys": SCORES | {"groups": ["shop", "user"], "y_pred": "p"},
    "a rare class": {"y_true": "rare", "y_pred": "p", "groups": "user", "metrics": "f1"},
    "per class": {
        "y_true": "y",
        "y_pred": "rarely_predicted",
        "groups": "user",
        "metrics": "recall",
        "average": None,
    },
    "intervals": SCORES
    | {"metrics": ["roc_auc", "f1", "log_loss", "ks"], "level": 0.9, "groups": "shop"},
    "intervals of counted rows": SCORES
    | {
        "metrics": "recall",
        "average": None,
        "level": 0.9,
        "sample_weight": "w",
        "weight_type": "count",
    },
    "a rare positive": SCORES | {"y_true": "word", "pos_label": "fraud", "groups": "user"},
    "grades": SCORES | {"y_true": "grade", "metrics": ["ndcg", "average_precision"]},
    "ignored": SCORES | {"y_true": "gaps", "ignore_label": -100},
    "named words": SCORES | {"y_true": "word", "y_score": ["ok", "fraud"], "metrics": "log_loss"},
    "named columns": SCORES | {"y_true": "rare", "y_score": ["p.2", "p.0", "p.3", "p.1"]},
}
OF_PANDAS = {
    "times": SCORES | {"groups": "day"},
    "categories": SCORES | {"groups": "size"},
    "ordered classes": {
        "y_true": "size",
        "y_pred": "size",
        "groups": "user",
        "metrics": fm.metric("cohen_kappa", weights="linear"),
    },
    "multilabel": {
        "y_true": ["y", "p"],
        "y_score": ["s", "p.0"],
        "groups": "user",
        "metrics": ["f1", "roc_auc"],
    },
}
REFUSED = [
    (SCORES | {"y_score": "nope"}, "y_score names the column 'nope'"),
    (SCORES | {"y_score": None}, "Pass y_pred, y_score or both"),
    (SCORES | {"groups": None}, "groups must be the name of a column"),
    (SCORES | {"metric": "f1"}, "unexpected keyword argument 'metric'"),
    (SCORES | {"y_true": "word"}, "pass pos_label"),
]


def assert_same_groups(found, arguments, rows=ROWS):
    columns = ("y_true", "y_pred", "y_score", "sample_weight", "groups")
    expected = fm.by_group(**{k: rows[v] if k in columns else v for k, v in arguments.items()})
    pd.testing.assert_frame_equal(found.to_pandas(), expected.to_pandas())
    assert repr(found) == repr(expected)
    assert found.undefined == expected.undefined
    for name in expected.metrics if expected.level else ():
        np.testing.assert_allclose(found.interval(name)[:4], expected.interval(name)[:4])
        assert found.interval(name).method == expected.interval(name).method
