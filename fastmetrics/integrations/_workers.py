"""Merge the tables of several workers, so that all get the same result or the same error."""

from collections.abc import Callable
from typing import Any

from fastmetrics._tables.base import AnyTable, from_bytes


def merge_over_workers(
    make: Callable[[], AnyTable], gather: Callable[[Any], list[Any]], rank: int
) -> AnyTable:
    """`make` gives this worker's table, and `gather` lists what every worker passed to it."""
    own: bytes | str
    try:
        table = make()
        own = table.to_bytes()
    except Exception as error:  # raising here would leave the other workers waiting
        own = f"On rank {rank}: {error}"
    gathered = gather(own)
    if errors := [item for item in gathered if isinstance(item, str)]:
        raise ValueError("\n".join(errors))
    merged = table.empty_copy()  # it has the functions of a user's metrics, which bytes lack
    for stored in gathered:
        merged += from_bytes(stored)
    return merged
