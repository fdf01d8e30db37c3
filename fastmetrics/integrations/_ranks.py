"""The processes of distributed PyTorch that share an evaluation."""

from dataclasses import dataclass
from typing import Any, Self

import torch
import torch.distributed as dist


@dataclass(frozen=True)
class Ranks:
    """Looked up at each use, as models and loaders are often made before the process group."""

    group: Any = None
    is_alone: bool = False  # whatever other processes there are

    @property
    def are_joined(self) -> bool:
        return not self.is_alone and bool(dist.is_available() and dist.is_initialized())

    @property
    def is_outside(self) -> bool:
        return self.are_joined and bool(dist.get_rank(self.group) < 0)

    def place(self) -> tuple[int, int]:
        """Return this process's rank in the group, and the number of ranks."""
        if not self.are_joined:
            return 0, 1
        if self.is_outside:
            raise ValueError(f"Rank {dist.get_rank()} is not in group.")
        return dist.get_rank(self.group), dist.get_world_size(self.group)

    def gather(self, own: Any) -> list[Any]:
        """Return what each rank passed, once all have called."""
        gathered: list[Any] = [None] * self.place()[1]
        with torch.inference_mode(False):  # gloo's threads cannot write to inference tensors
            dist.all_gather_object(gathered, own, self.group)
        return gathered

    def __deepcopy__(self, memo: Any) -> Self:
        return self  # a process group cannot be copied
