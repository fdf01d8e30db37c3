"""Samplers that give each row of an evaluation to exactly one rank."""

import sys
from collections.abc import Iterator, Sized
from itertools import pairwise
from traceback import walk_stack
from typing import Any

import numpy as np
from torch.utils.data import DistributedSampler, Sampler

from fastmetrics._inputs.errors import bad_option
from fastmetrics.integrations._ranks import Ranks


class UnpaddedSampler(DistributedSampler):  # type: ignore[misc]
    """Give each row to exactly one rank, where `DistributedSampler` repeats or drops some.

    Lightning leaves this sampler in place. One rank may get a batch more than another, which is
    safe with `DistributedDataParallel` while gradients are off. If the ranks communicate in every
    step, as under FSDP, use `UnpaddedBatchSampler`. A loader that went through Accelerate's
    `prepare` raises `ValueError`, as that would split each rank's rows again.

    Parameters
    ----------
    dataset : Dataset
        Anything with a length. If it has some rows, but fewer than there are ranks, every rank
        raises `ValueError`.
    group : ProcessGroup, optional
        The ranks that share the rows, by default all. They are looked up when the sampler is used,
        and without a process group it gives every row.

    Examples
    --------
    >>> from torch.utils.data import DataLoader
    >>> from fastmetrics.integrations.torch import UnpaddedSampler
    >>> dataset = range(5)
    >>> list(DataLoader(dataset, batch_size=4, sampler=UnpaddedSampler(dataset)))
    [tensor([0, 1, 2, 3]), tensor([4])]
    """

    # Lightning replaces any sampler that is not a DistributedSampler. That class's own constructor
    # is left out, as it needs the process group at once.
    def __init__(self, dataset: Sized, *, group: Any = None) -> None:
        self.dataset, self._ranks = _checked(dataset), Ranks(group)

    def _rows(self) -> range:
        rank, ranks = _place(self._ranks)
        if 0 < len(self.dataset) < ranks:
            raise ValueError(
                f"dataset has fewer rows ({len(self.dataset)}) than there are ranks ({ranks}), so "
                "the others could wait forever for a rank without a batch."
            )
        return range(rank, len(self.dataset), ranks)

    def __iter__(self) -> Iterator[int]:
        return iter(self._rows())

    def __len__(self) -> int:
        return len(self._rows())


class UnpaddedBatchSampler(Sampler):  # type: ignore[misc]
    """Give each row to exactly one rank, and the same number of batches to every rank.

    No rank is then left waiting, even if the ranks communicate in every step. The batches are
    nearly equal in size. Pass this as the `batch_sampler` of a `DataLoader`. Lightning then needs
    `use_distributed_sampler=False`, and Accelerate must not `prepare` the loader.

    Parameters
    ----------
    dataset : Dataset
        Anything with a length.
    batch_size : int
        The most rows in a batch. If some batch would have to be empty, as with 3 rows, 2 ranks and
        a size of 1, every rank raises `ValueError`.
    group : ProcessGroup, optional
        The ranks that share the rows, by default all. They are looked up when the sampler is used,
        and without a process group it gives every row.

    Examples
    --------
    >>> from torch.utils.data import DataLoader
    >>> from fastmetrics.integrations.torch import UnpaddedBatchSampler
    >>> dataset = range(5)
    >>> list(DataLoader(dataset, batch_sampler=UnpaddedBatchSampler(dataset, 4)))
    [tensor([0, 1]), tensor([2, 3, 4])]
    """

    def __init__(self, dataset: Sized, batch_size: int, *, group: Any = None) -> None:
        if not isinstance(batch_size, (int, np.integer)) or batch_size < 1:
            raise bad_option("batch_size", batch_size, "a positive integer")
        self._dataset, self._batch_size, self._ranks = _checked(dataset), batch_size, Ranks(group)

    def __iter__(self) -> Iterator[list[int]]:
        rank, ranks = _place(self._ranks)
        rows, batches = range(rank, len(self._dataset), ranks), len(self)
        ends = [len(rows) * (batch + 1) // batches for batch in range(batches)]
        return (list(rows[start:end]) for start, end in pairwise([0, *ends]))

    def __len__(self) -> int:
        rows, ranks = len(self._dataset), self._ranks.place()[1]
        batches = -(-rows // (ranks * self._batch_size))  # rounded up
        if batches * ranks > rows:
            raise ValueError(
                f"The rows of dataset ({rows}) cannot give each of {ranks} ranks the same number "
                f"of batches with batch_size={self._batch_size}. Use larger batches or fewer ranks."
            )
        return batches


def _place(ranks: Ranks) -> tuple[int, int]:
    """A loader does not tell its sampler that Accelerate has wrapped it, but the stack does."""
    rank, count = ranks.place()
    callers = {frame.f_globals.get("__name__") for frame, _ in walk_stack(sys._getframe())}
    if count > 1 and "accelerate.data_loader" in callers:
        raise ValueError(
            "This sampler has shared out the rows already, so Accelerate would drop some. Do not "
            "pass its loader to prepare."
        )
    return rank, count


def _checked(dataset: Sized) -> Sized:
    if not isinstance(dataset, Sized):
        raise TypeError(f"dataset must have a length, which a {type(dataset).__name__} lacks.")
    return dataset
