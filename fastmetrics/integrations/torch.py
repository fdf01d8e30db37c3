"""Tables in distributed PyTorch. Tensors themselves need no adapter."""

from typing import Any

import torch
import torch.distributed as dist

from fastmetrics._tables.base import AnyTable, check_table, from_bytes

__all__ = ["merged_across_ranks"]


def merged_across_ranks(table: AnyTable, *, group: Any = None) -> AnyTable:
    """Return a new table with the rows of every rank in `group`, by default all ranks.

    Every rank must call it, even one without rows, and all get the same result or the same error.
    `table` keeps only its own rows. Without a process group, the result is a copy.
    """
    check_table(table)
    if not (dist.is_available() and dist.is_initialized()):
        return table.copy()
    if dist.get_rank(group) < 0:
        raise ValueError(f"Rank {dist.get_rank()} is not in group.")
    own: bytes | str
    try:
        own = table.to_bytes()
    except ValueError as error:  # a bad batch found late; raising here would hang the other ranks
        own = f"On rank {dist.get_rank()}: {error}"
    gathered: list[Any] = [None] * dist.get_world_size(group)
    with torch.inference_mode(False):  # gloo's threads cannot write to inference tensors
        dist.all_gather_object(gathered, own, group)
    if errors := [item for item in gathered if isinstance(item, str)]:
        raise ValueError("\n".join(errors))
    merged = table.empty_copy()  # it has the functions of a user's metrics, which bytes lack
    for stored in gathered:
        merged += from_bytes(stored)
    return merged
