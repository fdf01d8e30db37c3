"""Simulate how often intervals cover, tests reject and confident thresholds hold.

    python -m benchmarks.coverage [--trials 2000] [--scores FILE] [--labels FILE] [STUDY ...]

Each file is a CSV of real predictions with a header, which serves as one more population: the 0/1
truth and a probability for --scores, the true and the predicted class number for --labels. The
output is Markdown, and the same for the same arguments.
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path
from statistics import NormalDist

import numpy as np

import fastmetrics as fm
from benchmarks.populations import Binary, Multiclass, classes_of, population, shift_for
from fastmetrics._metrics.of_counts import COUNTS
from fastmetrics._render.text import format_markdown

RESAMPLES = 399  # fewer than the default, for time; more change the coverage little
SMOOTH = ["roc_auc", "average_precision", "accuracy", "precision", "f1", "mcc", "log_loss"]
AT_A_CUT = [
    fm.metric("recall_at_fpr", fpr=0.1),
    fm.metric("precision_at_recall", recall=0.7),
    fm.metric("precision_at_k", share=0.2),
    "ks",
    "eer",
]
OF_CLASSES = ["balanced_accuracy", "f1", "mcc"]


def truth_of(setting, metrics):
    """Return the population's values, and the cut that flags as many rows as are positive."""
    y, scores, _ = population(setting._replace(rows=0))
    cut = np.quantile(scores[0], 1 - y.mean())
    report = fm.Report(y, y_score=scores[0], threshold=cut, metrics=metrics)
    return {metric: report[metric] for metric in metrics}, cut


def cut_for(metric, cut):
    return {"threshold": cut} if fm.metric(metric).source.key == COUNTS else {}


def share(outcomes):
    return f"{100 * np.mean(outcomes):.1f}" if len(outcomes) else "refused"


def summarize(found, truth):
    """Coverage, then that of the value plus and minus 1.96 errors, then our width over that one's.

    A refusal claims nothing, and is left out.
    """
    value, low, high, error = found[:, ~np.isnan(found[1])]
    plain = share(abs(value - truth) <= 1.96 * error)
    ratio = (high - low).mean() / (3.92 * error.mean())
    return f"{share((low <= truth) & (truth <= high))} / {plain} / {ratio:.2f}"


def intervals(metrics, setting, trials, seed):
    truth, cut = truth_of(setting, metrics)
    found = np.full((len(metrics), 4, trials), np.nan)
    for trial in range(trials):
        y, (score, _, _), options = setting.draw(np.random.default_rng([seed, trial]))
        plan = {"n_resamples": RESAMPLES, "seed": trial}
        if not setting.clusters:
            report = fm.Report(y, y_score=score, threshold=cut, metrics=metrics, **options)
        for metric, out in zip(metrics, found, strict=True):
            with suppress(ValueError):
                if setting.clusters:
                    result = fm.compare(
                        y, {0: score}, metric, **options, **plan, **cut_for(metric, cut)
                    )
                    out[:, trial] = result.estimates[0][:4]
                else:
                    out[:, trial] = fm.interval(report, metric, **plan)[:4]
    return [summarize(own, truth[metric]) for metric, own in zip(metrics, found, strict=True)]


def groups(metrics, setting, trials, seed):
    """Every trial is a group of one call."""
    (truth, cut), rng = truth_of(setting, metrics), np.random.default_rng(seed)
    y, (score, _, _), options = setting._replace(rows=setting.rows * trials).draw(rng)
    keys = np.arange(trials).repeat(setting.rows)
    found = fm.by_group(
        y, y_score=score, groups=keys, metrics=metrics, threshold=cut, level=0.95, **options
    )
    return [summarize(np.array(found.interval(m)[:4]), truth[m]) for m in metrics]


def tests(metrics, setting, trials, seed):
    cut, rejected = truth_of(setting, metrics)[1], {metric: [] for metric in metrics}
    for trial in range(trials):
        y, (_, a, b), options = setting.draw(np.random.default_rng([seed, trial]))
        for metric in metrics:
            plan = {"n_resamples": 199, "seed": trial, **cut_for(metric, cut)}
            with suppress(ValueError):
                result = fm.compare(y, {"a": a, "b": b}, metric, **options, **plan)
                rejected[metric].append(result.difference("a", "b").p_value < 0.05)
    return list(map(share, rejected.values()))


def few_flagged(_metrics, setting, trials, seed):
    """Two models are equally precise, and flag unequal numbers of rows."""
    (few, many, precision), rejected = setting, []
    for trial in range(trials):
        rng = np.random.default_rng([seed, trial])
        a, b = (rng.random(2000) < flagged / 2000 for flagged in (few, many))
        y = rng.random(2000) < np.where(a | b, precision, 0.2)
        with suppress(ValueError):
            result = fm.compare(y, {"a": a, "b": b}, "precision")
            rejected.append(result.difference("a", "b").p_value < 0.05)
    return [share(rejected)]


def classes(metrics, setting, trials, seed):
    y, predicted, weights = classes_of(setting._replace(rows=0))
    truth, chances = fm.Report(y, predicted, sample_weight=weights), weights.cumsum()
    found = np.empty((len(metrics), 4, trials))
    for trial in range(trials):
        rng = np.random.default_rng([seed, trial])
        drawn = chances.searchsorted(rng.random(setting.rows) * chances[-1])
        matrix = fm.ConfusionMatrix(y[drawn], predicted[drawn])
        for metric, out in zip(metrics, found, strict=True):
            out[:, trial] = fm.interval(matrix, metric, n_resamples=199, seed=trial)[:4]
    return [summarize(own, truth[metric]) for metric, own in zip(metrics, found, strict=True)]


def gaps(metrics, setting, trials, seed):
    """How often equal groups are said to differ."""
    (count, rows), rejected = setting, {metric: [] for metric in metrics}
    whole, keys = Binary(count * rows, 0.35, 0.84), np.arange(count).repeat(rows)
    for trial in range(trials):
        y, (score, _, _), _ = whole.draw(np.random.default_rng([seed, trial]))
        found = fm.by_group(y, y_score=score, groups=keys, metrics=metrics, level=0.95)
        for metric in metrics:
            rejected[metric].append(found.gap(metric).low > 0)
    return list(map(share, rejected.values()))


def thresholds(_columns, setting, trials, seed):
    """How often a constraint holds for normal scores, whose rates are known exactly."""
    (rows, kept, name, limit), prevalence = setting, 0.1
    shift, cdf, held = shift_for(0.95), NormalDist().cdf, {None: [], 0.95: []}
    objective = "precision" if name == "min_recall" else "recall"
    for trial in range(trials):
        rng = np.random.default_rng([seed, trial])
        y = rng.random(rows) < prevalence / (prevalence + kept * (1 - prevalence))
        weights = None if kept == 1 else np.where(y, 1, 1 / kept)
        curve = fm.ThresholdCurve(y, rng.normal(size=rows) + shift * y, sample_weight=weights)
        for confidence, outcomes in held.items():
            with suppress(ValueError):
                point = curve.best_threshold(objective, confidence=confidence, **{name: limit})
                recall, fpr = cdf(shift - point.threshold), cdf(-point.threshold)
                tp, fp = recall * prevalence, fpr * (1 - prevalence)
                holds = tp >= limit * (tp + fp), recall >= limit, fpr <= limit
                outcomes.append(holds[["min_precision", "min_recall", "max_fpr"].index(name)])
    return [*map(share, held.values()), f"{100 - 100 * len(held[0.95]) / trials:.1f}"]


# None of these settings was used to choose a constant. Pairs lie on both sides of a switch.
BINARY = [
    Binary(64, 0.5, 0.82),
    Binary(400, 0.08, 0.93),
    Binary(340, 0.25, 0.78),
    Binary(460, 0.25, 0.78),
    Binary(500, 0.4, 0.985),
    Binary(6000, 0.15, 0.87),
    Binary(1200, 0.12, 0.98, "hard"),
    Binary(700, 0.3, 0.8, "ties"),
    Binary(120, 0.03, 0.88, design="class"),
    Binary(3000, 0.03, 0.88, design="class"),
    Binary(650, 0.04, 0.83, design="class"),
    Binary(900, 0.1, 0.86, design="score"),
    Binary(1800, 0.06, 0.91, design="score"),
    Binary(800, 0.3, 0.83, design="random"),
]
CLUSTERED = [Binary(900, 0.3, 0.81, clusters=25), Binary(4000, 0.3, 0.81, clusters=450)]
LARGE = [Binary(12_000, 0.3, 0.85), Binary(12_000, 0.03, 0.85, design="class")]
MULTICLASS = [
    Multiclass(130, 4, 0.0, 0.75),
    Multiclass(640, 8, 0.0, 0.9),
    Multiclass(1000, 8, 0.0, 0.9),
    Multiclass(2400, 60, 0.0, 0.65),
    Multiclass(1500, 120, 1.0, 0.65),
]
FLOORS = [("min_precision", 0.7), ("min_recall", 0.85), ("max_fpr", 0.04)]


def list_studies(score_files, label_files):
    """By name: the title, what to run, the columns and the settings."""
    real = [Binary(rows, file=file) for file in score_files for rows in (400, 2500)]
    binary, at_a_cut = [*BINARY, *real], [*BINARY[0:4:2], *LARGE, *real[1::2]]
    multiclass = [Multiclass(10_000, skew=x, file=file) for file in label_files for x in (0.0, 1.0)]
    floors = [(rows, kept, *x) for x in FLOORS for rows, kept in [(4000, 1), (1500, 0.1)]]
    return {
        "intervals": ("Intervals", intervals, SMOOTH, [*binary, *CLUSTERED]),
        "cuts": ("Intervals at a cut", intervals, AT_A_CUT, at_a_cut),
        "groups": ("Intervals of by_group", groups, SMOOTH, binary),
        "classes": ("Intervals of many classes", classes, OF_CLASSES, [*MULTICLASS, *multiclass]),
        "tests": ("Rejections of equal models", tests, SMOOTH, [*binary, *CLUSTERED]),
        "cut_tests": ("Rejections at a cut", tests, AT_A_CUT, at_a_cut),
        "flagged": (
            "Rejections at (few flagged, many flagged, precision)",
            few_flagged,
            ["precision"],
            [(3, 30, 0.6), (25, 250, 0.9), (25, 250, 0.97)],
        ),
        "gaps": (
            "Gaps between (groups, rows) that are equal",
            gaps,
            ["roc_auc", "fpr", "log_loss"],
            [(2, 300), (6, 90), (40, 120)],
        ),
        "thresholds": (
            "Thresholds that hold, at (rows, negatives kept, constraint, limit)",
            thresholds,
            ["No confidence", "confidence=0.95", "Refused"],
            floors,
        ),
    }


def describe(setting):
    if not hasattr(setting, "_asdict"):
        return ", ".join(map(str, setting))
    given = setting._asdict() | {"file": Path(setting.file).stem}
    return ", ".join(x if isinstance(x, str) else f"{key} {x:g}" for key, x in given.items() if x)


def run(studies, trials, seed):
    with ProcessPoolExecutor(initializer=fm.set_num_threads, initargs=(1,)) as pool:
        for title, study, columns, settings in studies:
            results = pool.map(partial(study, columns, trials=trials, seed=seed), settings)
            rows = [[describe(own), *row] for own, row in zip(settings, results, strict=True)]
            header = ["Setting", *(getattr(column, "name", column) for column in columns)]
            print(f"{title} (%)\n\n{format_markdown(header, rows)}\n", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", help=f"of {', '.join(list_studies([], []))}")
    parser.add_argument("--trials", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=2029)
    parser.add_argument("--scores", action="append", default=[])
    parser.add_argument("--labels", action="append", default=[])
    given = parser.parse_args()
    studies = list_studies(given.scores, given.labels)
    run([studies[name] for name in given.studies or studies], given.trials, given.seed)


if __name__ == "__main__":
    main()
