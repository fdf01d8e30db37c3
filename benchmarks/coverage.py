"""Simulate how often intervals cover, tests reject and confident thresholds hold.

    python benchmarks/coverage.py [--trials 2000] [intervals] [tests] [thresholds]

Every population is a large fixed set of rows whose metrics count as the truth. A trial draws rows
from it with replacement. The output is Markdown, and the same for the same arguments.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from statistics import NormalDist

import numpy as np

import fastmetrics as fm
from fastmetrics._render.text import format_markdown

POPULATION = 2_000_000
RESAMPLES = 399  # fewer than the default, for time; more change the coverage little


def shift_for(auc):
    return 2**0.5 * NormalDist().inv_cdf(auc)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


@cache
def population(prevalence, auc, hard=0.0):
    """Binormal scores as calibrated probabilities. A share `hard` of positives looks negative."""
    rng, shift = np.random.default_rng(0), shift_for(auc)
    y = rng.random(POPULATION) < prevalence
    x = rng.normal(size=POPULATION) + shift * (y & (rng.random(POPULATION) >= hard))
    return y, sigmoid(shift * x - shift**2 / 2 + np.log(prevalence / (1 - prevalence)))


def binary_trials(rows, prevalence, auc, hard, trials):
    y, p = population(prevalence, auc, hard)
    cut = np.quantile(p, 1 - prevalence)
    truth = fm.Report(y, y_score=p, threshold=cut).to_dict()
    for trial in range(trials):
        drawn = np.random.default_rng([1, trial]).integers(POPULATION, size=rows)
        yield truth, fm.Report(y[drawn], y_score=p[drawn], threshold=cut)


def multiclass_trials(rows, classes, skew, accuracy, trials):
    """Class sizes fall as a power `skew` of their rank."""
    rng, shares = np.random.default_rng(0), np.arange(1, classes + 1) ** -skew
    y = rng.choice(classes, POPULATION, p=shares / shares.sum())
    predicted = np.where(rng.random(POPULATION) < accuracy, y, rng.permutation(y))
    truth = fm.Report(y, predicted).to_dict()
    for _ in range(trials):
        drawn = rng.integers(POPULATION, size=rows)
        yield truth, fm.Report(y[drawn], predicted[drawn])


def share(outcomes):
    """A refusal, which is None, claims nothing and is left out."""
    answered = [outcome for outcome in outcomes if outcome is not None]
    return f"{100 * np.mean(answered):.1f}" if answered else "refused"


def coverage(make_trials, columns, case, trials):
    hits = {column: [] for column in columns}
    for seed, (truth, report) in enumerate(make_trials(*case, trials)):
        for column in columns:
            metric, _, method = column.partition(" ")
            try:
                found = fm.interval(
                    report, metric, method=method or None, n_resamples=RESAMPLES, seed=seed
                )
            except ValueError:
                continue
            hits[column].append(found.low <= truth[metric] <= found.high)
    return [share(outcomes) for outcomes in hits.values()]


def two_models(rng, rows, prevalence, auc, clusters):
    """Equally good, correlated models. Each cluster shifts each model's positives its own way."""
    y, shift = rng.random(rows) < prevalence, shift_for(auc)
    keys = rng.integers(clusters, size=rows) if clusters else None
    noise = 0.8 * rng.normal(size=rows) + 0.6 * rng.normal(size=(2, rows))
    x = noise + y * (shift + (0.5 * rng.normal(size=(2, clusters))[:, keys] if clusters else 0))
    return y, sigmoid(shift * x - shift**2 / 2 + np.log(prevalence / (1 - prevalence))), keys


def rejections(columns, case, trials):
    _, prevalence, auc, _ = case
    cut = np.quantile(population(prevalence, auc)[1], 1 - prevalence)
    outcomes = {column: [] for column in columns}
    for seed in range(trials):
        y, (a, b), keys = two_models(np.random.default_rng([2, seed]), *case)
        for column in columns:
            metric, _, method = column.partition(" ")
            options = {"threshold": cut} if metric in ("accuracy", "f1", "mcc") else {}
            options |= {"method": method or None, "clusters": keys, "n_resamples": 199}
            try:
                result = fm.compare(y, {"a": a, "b": b}, metric, seed=seed, **options)
            except ValueError:
                continue
            outcomes[column].append(result.difference("a", "b").p_value < 0.05)
    return [share(found) for found in outcomes.values()]


def cluster_coverage(columns, case, trials):
    _, prevalence, auc, _ = case
    cut = np.quantile(population(prevalence, auc)[1], 1 - prevalence)
    y, (p, _), _ = two_models(np.random.default_rng(0), POPULATION, prevalence, auc, POPULATION)
    truth = fm.Report(y, y_score=p, threshold=cut).to_dict()
    hits = {column: [] for column in columns}
    for seed in range(trials):
        y, (p, _), keys = two_models(np.random.default_rng([3, seed]), *case)
        for metric in columns:
            options = {"threshold": cut} if metric in ("accuracy", "f1") else {}
            options |= {"clusters": keys, "n_resamples": RESAMPLES, "seed": seed}
            found = fm.compare(y, {"a": p}, metric, **options).estimates["a"]
            hits[metric].append(found.low <= truth[metric] <= found.high)
    return [share(outcomes) for outcomes in hits.values()]


def macro_curve_coverage(columns, case, trials):
    rows, classes, shift = case
    rng, size = np.random.default_rng(0), POPULATION // 4
    y = rng.integers(classes, size=size)
    logits = shift * (rng.normal(size=(size, classes)) + shift * np.eye(classes)[y])
    truth = fm.Report(y, y_score=logits, score_type="logit").to_dict()
    hits = {column: [] for column in columns}
    for seed in range(trials):
        drawn = rng.integers(size, size=rows)
        options = {"average": "macro", "score_type": "logit", "n_resamples": 199, "seed": seed}
        for metric in columns:
            found = fm.compare(y[drawn], {"a": logits[drawn]}, metric, **options).estimates["a"]
            hits[metric].append(found.low <= truth[metric] <= found.high)
    return [share(outcomes) for outcomes in hits.values()]


def floors(_columns, case, trials):
    """How often a constraint holds for the binormal population, whose rates are known exactly."""
    rows, prevalence, auc, name, limit = case
    shift, cdf = shift_for(auc), NormalDist().cdf
    objective = "precision" if name == "min_recall" else "recall"
    outcomes = {None: [], 0.95: []}
    for seed in range(trials):
        rng = np.random.default_rng([4, seed])
        y = rng.random(rows) < prevalence
        curve = fm.ThresholdCurve(y, rng.normal(size=rows) + shift * y)
        for confidence, held in outcomes.items():
            try:
                point = curve.best_threshold(objective, confidence=confidence, **{name: limit})
            except ValueError:
                held.append(None)
                continue
            recall, fpr = cdf(shift - point.threshold), cdf(-point.threshold)
            tp, fp = recall * prevalence, fpr * (1 - prevalence)
            holds = {
                "min_precision": tp >= limit * (tp + fp),
                "min_recall": recall >= limit,
                "max_fpr": fpr <= limit,
            }
            held.append(holds[name])
    refused = share([held is None for held in outcomes[0.95]])
    missed = share([held is False for held in outcomes[0.95]])
    return [*map(share, outcomes.values()), refused, missed]


BINARY = ["roc_auc", "roc_auc bootstrap", "average_precision", "accuracy", "recall", "f1", "mcc"]
BINARY += ["log_loss", "brier_score"]
MULTICLASS = ["accuracy", "balanced_accuracy", "precision", "f1", "mcc", "cohen_kappa"]
TESTED = ["roc_auc", "roc_auc bootstrap", "average_precision", "accuracy", "f1", "log_loss"]
STUDIES = [
    (
        "intervals",
        "Coverage of 95% intervals, binary (%)",
        partial(coverage, binary_trials),
        ["Rows", "Positive", "AUC", "Hard"],
        BINARY,
        [
            (100, 0.03, 0.85, 0.0),
            (300, 0.03, 0.85, 0.0),
            (300, 0.1, 0.7, 0.0),
            (300, 0.1, 0.95, 0.0),
            (300, 0.5, 0.8, 0.0),
            (300, 0.5, 0.99, 0.0),
            (1000, 0.1, 0.9, 0.0),
            (1000, 0.1, 0.99, 0.05),
            (3000, 0.01, 0.9, 0.0),
            (5000, 0.2, 0.85, 0.0),
        ],
    ),
    (
        "intervals",
        "Coverage of 95% intervals, multiclass with macro averages (%)",
        partial(coverage, multiclass_trials),
        ["Rows", "Classes", "Skew", "Skill"],
        MULTICLASS,
        [
            (300, 3, 1.0, 0.7),
            (300, 10, 0.0, 0.95),
            (500, 10, 1.0, 0.7),
            (2000, 50, 0.0, 0.9),
            (1000, 100, 1.0, 0.7),
            (1000, 200, 0.0, 0.7),
        ],
    ),
    (
        "intervals",
        "Coverage of 95% intervals, multiclass scores through compare (%)",
        macro_curve_coverage,
        ["Rows", "Classes", "Shift"],
        ["roc_auc", "average_precision", "log_loss"],
        [(300, 3, 1.5), (300, 6, 3.0)],
    ),
    (
        "intervals",
        "Coverage of 95% intervals with clusters (%)",
        cluster_coverage,
        ["Rows", "Positive", "AUC", "Clusters"],
        ["roc_auc", "average_precision", "accuracy", "f1", "log_loss"],
        [(600, 0.3, 0.8, 15), (600, 0.3, 0.8, 100)],
    ),
    (
        "tests",
        "Rejections at 5% of two equally good models (%)",
        rejections,
        ["Rows", "Positive", "AUC", "Clusters"],
        TESTED,
        [
            (300, 0.03, 0.85, 0),
            (300, 0.1, 0.95, 0),
            (300, 0.5, 0.8, 0),
            (2000, 0.1, 0.85, 0),
            (600, 0.3, 0.8, 15),
            (600, 0.3, 0.8, 100),
        ],
    ),
    (
        "thresholds",
        "Thresholds whose constraint holds in the population (%)",
        floors,
        ["Rows", "Positive", "AUC", "Constraint", "Limit"],
        ["No confidence", "confidence=0.95", "Refused", "Missed, of all trials"],
        [
            (rows, 0.1, auc, *constraint)
            for constraint in [("min_precision", 0.8), ("min_recall", 0.9), ("max_fpr", 0.05)]
            for rows, auc in [(500, 0.97), (2000, 0.97), (5000, 0.9), (20000, 0.9)]
        ],
    ),
]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="intervals, tests or thresholds; by default all")
    parser.add_argument("--trials", type=int, default=2000)
    arguments = parser.parse_args()
    with ProcessPoolExecutor(initializer=fm.set_num_threads, initargs=(1,)) as pool:
        for part, title, run, settings, columns, cases in STUDIES:
            if part in (arguments.parts or [part]):
                results = pool.map(partial(run, columns, trials=arguments.trials), cases)
                rows = [[*map(str, c), *row] for c, row in zip(cases, results, strict=True)]
                print(f"{title}\n\n{format_markdown([*settings, *columns], rows, 0)}\n", flush=True)


if __name__ == "__main__":
    main()
