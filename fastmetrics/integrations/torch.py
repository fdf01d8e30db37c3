"""Metrics for PyTorch loops, on one process or many. Tensors themselves need no adapter."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import torch

from fastmetrics._inputs.errors import bad_option
from fastmetrics._inputs.options import Data
from fastmetrics._metrics.metric import Metric
from fastmetrics._tables.base import AnyTable, check_table
from fastmetrics._tables.compiling import opaque_to_compiler
from fastmetrics._tables.report import Report
from fastmetrics.integrations import _shares
from fastmetrics.integrations._ranks import Ranks
from fastmetrics.integrations._samplers import UnpaddedBatchSampler, UnpaddedSampler
from fastmetrics.integrations._shares import Share
from fastmetrics.integrations._workers import gather_or_raise, merge_over_workers, merge_stored

__all__ = ["Metrics", "UnpaddedBatchSampler", "UnpaddedSampler", "merged_across_ranks"]

UnpaddedBatchSampler.__module__ = UnpaddedSampler.__module__ = __name__  # for pickles


class Metrics(torch.nn.Module):  # type: ignore[misc]
    """Several metrics over the batches of an epoch, and over all ranks.

    This is a module without parameters around a `Report`. As an attribute of a model it is part of
    the model's `state_dict`, as one tensor of bytes. It takes tensors from any device, and `.to()`
    changes nothing. Rows that were loaded, copied or pickled count once, however many ranks hold
    them, and `compute` warns if a checkpoint lacked the rows of some ranks.

    Parameters
    ----------
    metrics : str, Metric or a list of them, optional
        The metrics to give. By default they are the usual ones of a `Report`.
    prefix : str, default ""
        Goes before each name in the result of `compute`.
    class_axis : int, optional
        The axis of `y_score` that has the classes, in every batch. Pass -1 for tokens.
    sync_on_compute : bool, default True
        Whether `compute` merges the ranks. Pass False if each rank is given every row, as by the
        Hugging Face `Trainer`, or if only one rank evaluates.
    sync_on_save : bool, default False
        Whether `state_dict` holds the rows of all ranks, and not only this one's. Every rank must
        then call it, as Lightning does.
    group : ProcessGroup, optional
        The ranks to merge, by default all. A process group cannot be pickled.
    **options
        The options of `Report`, such as `score_type`, `threshold` and `ignore_label`.

    Examples
    --------
    >>> import torch
    >>> from fastmetrics.integrations.torch import Metrics
    >>> metrics = Metrics(["accuracy", "roc_auc"], score_type="logit", prefix="val/")
    >>> metrics.update(torch.tensor([0, 1]), y_score=torch.tensor([-2.0, 3.0]))
    >>> metrics.update(torch.tensor([0, 1]), y_score=torch.tensor([0.5, 1.0]))
    >>> metrics.compute()
    {'val/accuracy': 0.75, 'val/roc_auc': 1.0}
    >>> metrics.reset()
    """

    def __init__(
        self,
        metrics: str | Metric | Iterable[str | Metric] | None = None,
        *,
        prefix: str = "",
        class_axis: int | None = None,
        sync_on_compute: bool = True,
        sync_on_save: bool = False,
        group: Any = None,
        **options: Any,
    ) -> None:
        super().__init__()
        if not isinstance(prefix, str):
            raise bad_option("prefix", prefix, "a string")
        if rows := options.keys() & {"y_true", "y_pred", "y_score", "sample_weight"}:
            raise TypeError(f"Pass {min(rows)} to update, not to Metrics.")
        self.prefix, self._class_axis, self._sync_on_save = prefix, class_axis, sync_on_save
        self._ranks = Ranks(group, is_alone=not sync_on_compute)
        self._report = Report(metrics=metrics, **options)  # the rows that this object was given
        self._loaded: list[Share] = []  # earlier rows, which other ranks may hold too

    @opaque_to_compiler
    def update(
        self,
        y_true: Data,
        y_pred: Data = None,
        y_score: Data = None,
        *,
        sample_weight: Data = None,
        class_axis: int | None = None,
    ) -> None:
        """Add a batch on this rank. The truth comes first, unlike in torchmetrics.

        Parameters
        ----------
        y_true : tensor or array-like
            The true classes, in any shape.
        y_pred : tensor or array-like, optional
            The predicted classes. Give these, `y_score` or both, and the same in every batch.
        y_score : tensor or array-like, optional
            Scores of the kind that `score_type` names: one per row, or one per class.
        sample_weight : tensor or array-like, optional
            A weight per row, or per image or sequence.
        class_axis : int, optional
            The axis of `y_score` that has the classes, by default the constructor's.
        """
        axis = self._class_axis if class_axis is None else class_axis
        self._report.update(y_true, y_pred, y_score, sample_weight=sample_weight, class_axis=axis)

    def compute(self) -> dict[str, float]:
        """Measure the rows of all ranks since the last `reset`, and keep them.

        Every rank must call it, even one without rows, and all get the same result or error.

        Returns
        -------
        dict
            From `prefix` and each metric's name to its value, which is NaN if undefined. A metric
            with `average=None` has an entry per class. Without any rows, there are no entries.
        """
        is_whole = not (self._loaded or self._ranks.are_joined)
        return (self._report if is_whole else self.report()).scalars(self.prefix)

    def report(self) -> Report:
        """Return a new `Report` of the rows of all ranks, for its matrix, intervals and plots.

        Every rank must call it, as with `compute`.

        Examples
        --------
        >>> from fastmetrics.integrations.torch import Metrics
        >>> metrics = Metrics()
        >>> metrics.update([0, 1, 1], [0, 1, 0])
        >>> metrics.report().matrix.counts.tolist()
        [[1, 0], [1, 1]]
        """
        return merge_stored(_shares.distinct_tables(self._all_shares()), like=self._report)

    def reset(self) -> None:
        """Forget this rank's rows, and those that were loaded. Call it on every rank."""
        self._report.reset()
        self._loaded = []

    def forward(self, *args: Any, **kwargs: Any) -> None:
        raise TypeError("Metrics cannot be called. Use update(y_true, y_score=...) and compute().")

    # Storing. A module's `state_dict` and `load_state_dict` call the next three methods.

    def get_extra_state(self) -> Any:
        shares = self._all_shares() if self._sync_on_save else self._own_shares()
        # Any checkpoint format takes a tensor, and some take nothing else.
        return torch.tensor(np.frombuffer(_shares.pack(sorted(set(shares))), np.uint8))

    def set_extra_state(self, state: Any) -> None:
        if not (torch.is_tensor(state) and state.dtype == torch.uint8):
            raise TypeError("The stored state of Metrics must be a tensor of uint8, as it was.")
        shares = _shares.unpack(state.cpu().numpy().tobytes())
        merge_stored([s.table for s in shares if s.table], like=self._report)  # checks the options
        self._report.reset()
        self._loaded = shares

    def _load_from_state_dict(self, state_dict: Any, prefix: str, *args: Any) -> None:
        if prefix + "_extra_state" in state_dict:
            super()._load_from_state_dict(state_dict, prefix, *args)
        else:  # weights from before the model had these metrics
            self.reset()

    def __getstate__(self) -> dict[str, Any]:
        # Launchers pickle a model to send the same copy to every rank.
        stored = {"_report": self._report.empty_copy(), "_loaded": _shares.pack(self._own_shares())}
        return {**super().__getstate__(), **stored}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__({**state, "_loaded": _shares.unpack(state["_loaded"])})

    def _own_shares(self) -> list[Share]:
        table = self._report.to_bytes()
        if table == self._report.empty_copy().to_bytes():
            table = b""  # so that a checkpoint between epochs also loads with other metrics
        rank, ranks = (0, 1) if self._ranks.is_outside else self._ranks.place()
        return [*self._loaded, Share(_shares.next_run(self._loaded), rank, ranks, table)]

    def _all_shares(self) -> list[Share]:
        if not self._ranks.are_joined:
            return self._own_shares()
        rank = torch.distributed.get_rank()
        gathered = gather_or_raise(self._own_shares, self._ranks.gather, rank)
        # One rank may have loaded or been copied more often than another.
        loaded = [share for *earlier, _ in gathered for share in earlier]
        run = _shares.next_run(loaded)
        return loaded + [newest._replace(run=run) for *_, newest in gathered]


def merged_across_ranks(table: AnyTable, *, group: Any = None) -> AnyTable:
    """Return a new table with the rows of every rank.

    Every rank must call it, even one without rows, and all get the same result or the same error.

    Parameters
    ----------
    table : ConfusionMatrix, ThresholdCurve or Report
        This rank's table, which keeps only its own rows.
    group : ProcessGroup, optional
        The ranks to merge, by default all.

    Returns
    -------
    ConfusionMatrix, ThresholdCurve or Report
        A table of the same kind. Without a process group, it is a copy.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> from fastmetrics.integrations.torch import merged_across_ranks
    >>> merged_across_ranks(fm.ConfusionMatrix([0, 1], [1, 1])).accuracy()
    0.5
    """

    def checked() -> AnyTable:
        check_table(table)
        return table

    ranks = Ranks(group)
    if not ranks.are_joined:
        return checked().copy()
    return merge_over_workers(checked, ranks.gather, torch.distributed.get_rank())
