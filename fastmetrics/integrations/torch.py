"""Tables in distributed PyTorch. Tensors themselves need no adapter."""

from typing import Any

import torch
import torch.distributed as dist

from fastmetrics._tables.base import AnyTable, check_table
from fastmetrics.integrations._workers import merge_over_workers

__all__ = ["merged_across_ranks"]


def merged_across_ranks(table: AnyTable, *, group: Any = None) -> AnyTable:
    """Return a new table with the rows of every rank in `group`, by default all ranks.

    Every rank must call it, even one without rows, and all get the same result or the same error.
    `table` keeps only its own rows. Without a process group, the result is a copy.
    """

    def checked() -> AnyTable:
        check_table(table)
        return table

    def gather(own: Any) -> list[Any]:
        gathered: list[Any] = [None] * dist.get_world_size(group)
        with torch.inference_mode(False):  # gloo's threads cannot write to inference tensors
            dist.all_gather_object(gathered, own, group)
        return gathered

    if not (dist.is_available() and dist.is_initialized()):
        return checked().copy()
    if dist.get_rank(group) < 0:
        raise ValueError(f"Rank {dist.get_rank()} is not in group.")
    return merge_over_workers(checked, gather, dist.get_rank())
