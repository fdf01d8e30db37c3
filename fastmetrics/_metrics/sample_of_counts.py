"""The error bars of count metrics."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from fastmetrics._engine.places import add_by_place
from fastmetrics._formulas.counts import Counts, ratio
from fastmetrics._inputs.caching import cached
from fastmetrics._inputs.columns import Array
from fastmetrics._metrics.decisions import Decisions
from fastmetrics._metrics.sample import Sample, harmonic_mean
from fastmetrics._stats.grouping import Grouping
from fastmetrics._stats.influence import Influence, Spread, gradient
from fastmetrics._stats.links import Links
from fastmetrics._stats.resampling import Statistic, Units, small_sample_factor
from fastmetrics._stats.sampling import Sampling, Worth


@dataclass
class CountSample(Sample):
    """For the average "binary", the decisions are masks of its class."""

    found: Decisions
    evaluate: Callable[..., Array]
    is_pooled: bool = False  # as right and wrong rows, whatever their class

    def _measure(self, tables: Array) -> Array:
        return self.evaluate(self.metric, self.found.read(tables), self.over._replace(place=1))

    @property
    def _is_binary(self) -> bool:
        return not self.is_pooled and self.found.truth.ndim == 1 and self.found.classes <= 2

    @cached
    def worth(self) -> Worth:
        return self.sampling.worth(self.found.truth if self._is_binary else None)

    @cached
    def sizes(self) -> Array:
        if not self._is_binary:
            return self.worth.sizes
        flagged = self.sampling.worth(self.found.predicted).sizes
        across = self.sampling.worth(self.found.truth, of_rows=True).sizes_across
        return np.hstack([self.worth.sizes, flagged, across])

    @cached
    def _class_sizes(self) -> Array | None:
        """(groups, classes), where the metric is a mean over more than two."""
        truth, _, classes, _ = self.found
        if not (self.metric.averages_classes or self.over.how == "macro"):
            return None
        if truth.ndim == 2:
            sizes = np.column_stack(
                [self.sampling.worth(x, of_rows=True).sizes[:, 1] for x in truth.T]
            )
        else:
            sizes = self.sampling.worth(truth, max(classes, 2), of_rows=True).sizes
        return sizes if sizes.shape[1] > 2 else None

    def class_size(self) -> Array | None:
        return None if self._class_sizes is None else harmonic_mean(self._class_sizes)

    def spread(self, least: float = 0) -> Spread | None:
        """Where the groups have few kinds of rows, one row stands for all of its kind."""
        (truth, predicted, classes, counted), sampling = self.found, self.sampling
        is_plain = sampling.weights is sampling.clusters is counted is None and truth.ndim == 1
        classes = max(classes, 2)
        shape = sampling.n_groups, classes * classes
        if not (is_plain and sampling.grouping and 4 * math.prod(shape) < sampling.rows):
            return super().spread(least)
        kinds = np.multiply(truth, classes, dtype=np.min_scalar_type(-shape[1]), casting="unsafe")
        np.add(kinds, predicted, out=kinds, casting="unsafe")
        counts = add_by_place(shape, sampling.groups, kinds)
        groups, kinds = counts.nonzero()
        few = Sampling(
            len(kinds), counts[groups, kinds], grouping=Grouping((groups, None), "groups")
        )
        own_truth, own_predicted = np.divmod(kinds, classes)
        found = self.found._replace(
            truth=own_truth.astype(truth.dtype), predicted=own_predicted.astype(predicted.dtype)
        )
        return replace(self, sampling=few, found=found).spread(least)

    def influence(self) -> Influence:
        is_mean = self.over.how == "macro" and self.metric.per_class and self.found.classes > 2
        slopes = self._slopes_of_mean if is_mean else partial(gradient, self._measure)
        found, (least, most) = self._influence_by_cells(self.found, slopes), self.metric.limits
        if self._class_sizes is None or most - least == np.inf:
            return found
        size, classes = harmonic_mean(self._class_sizes), (self._class_sizes > 0).sum(axis=1)
        # The classes' errors average out, but their biases, which go with 1 / size, do not.
        # With few classes, Student's t leaves room for that.
        step = (most - least) * 0.5 / np.maximum(size * classes, 2)
        return found._replace(step=step, is_biased=classes > 20 + 2 * size)

    def _slopes_of_mean(self, tables: Array) -> Array:
        """Each class's value rests on its own four counts, so all can be moved at once."""
        counts = self.found.read(tables)
        is_taken = (counts.tp + counts.fn + counts.fp > 0) & self.over.includes(self.found.classes)
        cells = np.stack(counts, axis=-1).reshape(-1, 4)
        slopes = gradient(lambda moved: self.metric.formula(Counts(*moved.T)), cells)
        shares = ratio(is_taken, is_taken.sum(axis=1, keepdims=True))
        tn, fp, fn, tp = slopes.T.reshape(4, *is_taken.shape) * shares
        others = tn.sum(axis=1, keepdims=True) - tn  # to each of which a row is a true negative
        return np.hstack([tp + others, fn + others, fp - tn])

    def patterns(self) -> tuple[Array, ...]:
        truth, predicted, _, counted = self.found
        return (truth, predicted) if truth.ndim == 1 and counted is None else ()

    def statistic(self, units: Units) -> Statistic:
        found, class_size = self.found, self.class_size()
        # Each class is a small sample of its own, and the smallest weigh most in the error.
        smallest = np.inf if class_size is None else max(2, class_size.item())
        return Statistic(
            found.links(units.rows, units.of_rows, units.amounts).compact(found.n_cells),
            found.n_cells,
            self._measure,
            *self._unseen(units),
            self.metric.limits,
            remove_bias=found.n_cells > 4,
            widening=small_sample_factor(smallest),
            is_discrete=True,
        )

    def _unseen(self, units: Units) -> tuple[Links, Array]:
        """A right and a wrong row of each class. None may add a class to an average."""
        found, truth = self.found, self.found.truth[units.rows]
        if truth.ndim == 2:
            own: Any = np.flatnonzero(truth.any(axis=0) | ~truth.any())
            cells = (4 * own[:, None] + np.arange(4)).ravel()
            weights = units.usual_weights().repeat(len(cells))
            return Links(np.arange(len(cells)), cells, weights), np.full(len(cells), 0.5 / len(own))
        own = np.unique(truth).astype(np.intp)
        if len(own) == 1 and not (self.is_pooled or self.metric.averages_classes):
            own = np.union1d(own, [int(own[0] == 0)])
        other = np.roll(own, 1) if len(own) > 1 else (own + 1) % max(found.classes, 2)
        rows = type(found)(np.tile(own, 2), np.concatenate([own, other]), found.classes)
        weights = units.usual_weights(truth, max(found.classes, 2))[rows.truth]
        links = rows.links(slice(None), np.arange(2 * len(own)), weights)
        return links, np.full(2 * len(own), 1 / max(len(own), 2))
