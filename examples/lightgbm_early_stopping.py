"""Stop LightGBM on a metric by name. Needs the lightgbm and example extras."""

from inspect import signature

import lightgbm as lgb
import numpy as np

from fastmetrics.integrations.lightgbm import metric

rng = np.random.default_rng(0)
X = rng.normal(size=(6000, 8))
y = (X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(size=6000) > 1.5).astype(int)
train, valid = slice(4000), slice(4000, None)

# "None" turns off LightGBM's own log loss, which would stop the training too.
params = {"objective": "binary", "metric": "None", "verbose": -1}
booster = lgb.train(
    params,
    lgb.Dataset(X[train], y[train]),
    num_boost_round=200,
    valid_sets=[lgb.Dataset(X[valid], y[valid])],
    feval=metric("mcc"),
    callbacks=[lgb.early_stopping(10, verbose=False)],
)
print(
    f"Native API: MCC {booster.best_score['valid_0']['mcc']:.3f} in round {booster.best_iteration}"
)

if "eval_X" in signature(lgb.LGBMClassifier.fit).parameters:  # LightGBM 4.7 deprecates eval_set
    evaluation = {"eval_X": X[valid], "eval_y": y[valid]}
else:
    evaluation = {"eval_set": [(X[valid], y[valid])]}
model = lgb.LGBMClassifier(n_estimators=200, **params).fit(
    X[train],
    y[train],
    **evaluation,
    eval_metric=metric("f1"),
    callbacks=[lgb.early_stopping(10, verbose=False)],
)
print(f"Estimator: F1 {model.best_score_['valid_0']['f1']:.3f} in round {model.best_iteration_}")
