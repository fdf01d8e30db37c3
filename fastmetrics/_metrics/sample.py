"""What an error bar needs of one model's rows."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

import numpy as np

from fastmetrics._engine.places import add_by_place, look_up
from fastmetrics._formulas.counts import ratio
from fastmetrics._inputs.caching import cached
from fastmetrics._inputs.columns import Array
from fastmetrics._predictions.averaging import Averaging
from fastmetrics._stats.influence import Influence, Spread
from fastmetrics._stats.links import Links
from fastmetrics._stats.resampling import Statistic, Units
from fastmetrics._stats.sampling import Sampling, Worth

if TYPE_CHECKING:
    from fastmetrics._metrics.metric import Metric


def harmonic_mean(sizes: Array) -> Array:
    """Over the classes that have rows, as the smallest weigh most in the error of their mean."""
    return np.nan_to_num(ratio((sizes > 0).sum(axis=1), np.nansum(ratio(1.0, sizes), axis=1)))


class Linked(Protocol):
    """Rows that add to the cells of a table."""

    @property
    def n_cells(self) -> int: ...

    def links(self, rows: Array | slice, units: Array, weights: Array | None) -> Links: ...


@dataclass
class Sample(ABC):
    """The rows may be real ones, or stand for the cells of a table."""

    metric: "Metric"
    over: Averaging
    sampling: Sampling

    @property
    def needs_both_classes(self) -> bool:
        return False

    @cached
    def worth(self) -> Worth:
        """Of the negative and the positive rows, where the rarer limits the precision."""
        return self.sampling.worth()

    @cached
    def sizes(self) -> Array:
        """For each group, how many independent rows it has of each kind that may be scarce."""
        return self.worth.sizes

    def class_size(self) -> Array | None:
        """Where the metric is a mean over classes, the harmonic mean of their sizes."""
        return None

    @abstractmethod
    def influence(self) -> Influence | None:
        """None where the metric is not smooth enough to have one."""

    def patterns(self) -> tuple[Array, ...]:
        """If there are any, rows that agree in all of these are interchangeable."""
        return ()

    def units(self) -> Units:
        return Units.of(self.sampling, self.patterns())

    @abstractmethod
    def statistic(self, units: Units) -> Statistic: ...

    def assess(self, least: float = 0) -> tuple[Influence, Spread] | None:
        """The influences of the rows or clusters, unless some size is below `least`.

        The spread lacks its variance, which is found for all the models in one pass.
        """
        if least == np.inf:
            return None
        sizes, of_classes = self.sizes, self.class_size()
        sizes = sizes if of_classes is None else np.column_stack([sizes, of_classes])
        influence = None if sizes.min() < least else self.influence()
        if influence is None:
            return None
        spread = self._spread_of(np.empty(0))._replace(
            sizes=sizes, step=influence.step, is_biased=influence.is_biased
        )
        return self.sampling.of_clusters(influence), spread

    def _spread_of(self, variance: Array) -> Spread:
        return Spread(variance, self.sizes, evenness=self.worth.evenness)

    def spread(self, least: float = 0) -> Spread | None:
        found = self.assess(least)
        return found and found[1]._replace(variance=self.sampling.variance(found[0]))

    def _influence_by_cells(self, rows: Linked, slopes_of: Callable[[Array], Array]) -> Influence:
        """`slopes_of` gives the metric's slopes by the cells of tables, one for each group."""
        weights, terms = self.sampling.weights, np.empty(self.sampling.rows)
        for block in self.sampling.blocks(rows.n_cells):
            own = None if weights is None else weights[block.rows]
            links = rows.links(block.rows, block.groups, own)
            slopes = slopes_of(block.add_up(links, rows.n_cells))
            if len(links.cells) == len(block.groups) and links.amounts is own:  # a cell per row
                terms[block.rows] = look_up(slopes, links.units, links.cells)
                continue
            units, cells, amounts = rows.links(block.rows, np.arange(len(block.groups)), None)
            parts = look_up(slopes, block.groups.take(units), cells)
            terms[block.rows] = add_by_place((1, len(block.groups)), None, units, parts, amounts)[0]
        return Influence(terms)
