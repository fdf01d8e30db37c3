"""Populations whose metrics count as the truth, and the ways in which a trial samples them."""

from functools import cache
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

SIZE = 1_000_000


def shift_for(auc):
    return 2**0.5 * NormalDist().inv_cdf(auc)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def read_columns(path):
    return np.loadtxt(path, delimiter=",", skiprows=1, unpack=True)


class Binary(NamedTuple):
    """Scores are normal within each class, or those of a file with the columns truth and score."""

    rows: int
    positive: float = 0.0
    auc: float = 0.0
    # "hard": one positive in twenty scores like a negative. "ties": scores fall on few values.
    scores: str = ""
    # "class": negatives are kept at one in twenty. "score": high scores are kept ten times as
    # often. "random": weights are lognormal.
    design: str = ""
    clusters: int = 0  # of lognormal sizes; each shifts its positives' scores its own way
    file: str = ""

    def make(self, rng, y, effects=0.0):
        """Two equally good, correlated models, as calibrated probabilities."""
        shift = shift_for(self.auc)
        is_easy = y & (rng.random(len(y)) >= 0.05) if self.scores == "hard" else y
        x = 0.8 * rng.normal(size=len(y)) + 0.6 * rng.normal(size=(2, len(y)))
        x += is_easy * (shift + effects)
        x = x.round() if self.scores == "ties" else x
        return sigmoid(shift * x - shift**2 / 2 + np.log(self.positive / (1 - self.positive)))

    def draw(self, rng):
        """Return (truth, scores, options). After the population's model come two equal ones."""
        if self.clusters:
            sizes = rng.lognormal(0, 1, self.clusters)
            keys = rng.choice(self.clusters, self.rows, p=sizes / sizes.sum())
            y = rng.random(self.rows) < self.positive
            effects = 0.5 * rng.normal(size=(2, self.clusters))[:, keys]
            a, b = self.make(rng, y, effects)
            return y, (a, a, b), {"clusters": keys}
        y, scores, chances = population(self._replace(rows=0))
        drawn = chances.searchsorted(rng.random(self.rows) * chances[-1])
        weights = 1 / (chances[drawn] - np.where(drawn, chances[drawn - 1], 0))
        weights = rng.lognormal(0, 0.8, self.rows) if self.design == "random" else weights
        # Exchanging the two models' scores at random makes them exactly as good as each other.
        pair = scores[:, drawn]
        swapped = np.where(rng.random(self.rows) < 0.5, pair, pair[::-1])
        return y[drawn], (pair[0], *swapped), {"sample_weight": weights} if self.design else {}


@cache
def population(setting):
    """Return (truth, two models' scores, the running chance of each row to be drawn)."""
    rng = np.random.default_rng(0)
    if setting.file:
        y, score = read_columns(setting.file)
        y, score = y > 0, score.clip(1e-7, 1 - 1e-7)
        noisy = sigmoid(np.log(score / (1 - score)) + rng.normal(size=len(y)))
        scores = np.array([score, noisy])
    else:
        y = rng.random(SIZE) < setting.positive
        effects = 0.5 * rng.normal(size=(2, SIZE)) if setting.clusters else 0.0
        scores = setting.make(rng, y, effects)
    chances = np.ones(len(y))
    if setting.design == "class":
        chances[~y] = 0.05
    elif setting.design == "score":
        chances[scores[0] < np.quantile(scores[0], 0.9)] = 0.1
    return y, scores, chances.cumsum()


class Multiclass(NamedTuple):
    """Class sizes fall as the power `skew` of their rank, or a file has truth and prediction."""

    rows: int
    classes: int = 0
    skew: float = 0.0
    skill: float = 0.0  # the share of predictions that are not guesses
    file: str = ""


@cache
def classes_of(setting):
    """Return (truth, prediction, a weight for each row that gives the classes their sizes)."""
    rng = np.random.default_rng(0)
    if setting.file:
        y, predicted = read_columns(setting.file).astype(int)
        return y, predicted, (rng.permutation(y.max() + 1)[y] + 1.0) ** -setting.skew
    shares = np.arange(1, setting.classes + 1) ** -setting.skew
    y = rng.choice(setting.classes, SIZE, p=shares / shares.sum())
    return y, np.where(rng.random(SIZE) < setting.skill, y, rng.permutation(y)), np.ones(SIZE)
