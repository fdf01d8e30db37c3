"""Stop XGBoost on a metric by name. Needs the xgboost and example extras."""

import numpy as np
import xgboost as xgb

from fastmetrics.integrations.xgboost import metric

rng = np.random.default_rng(0)
X = rng.normal(size=(6000, 8))
y = (X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(size=6000) > 1.5).astype(int)
train, valid = slice(4000), slice(4000, None)

booster = xgb.train(
    {"objective": "binary:logistic"},
    xgb.DMatrix(X[train], y[train]),
    num_boost_round=200,
    evals=[(xgb.DMatrix(X[valid], y[valid]), "valid")],
    custom_metric=metric("mcc"),
    early_stopping_rounds=10,
    verbose_eval=False,
)
print(f"Native API: MCC {booster.best_score:.3f} in round {booster.best_iteration}")

model = xgb.XGBClassifier(n_estimators=200, eval_metric=metric("f1"), early_stopping_rounds=10)
model.fit(X[train], y[train], eval_set=[(X[valid], y[valid])], verbose=False)
print(f"Estimator: F1 {model.best_score:.3f} in round {model.best_iteration}")
