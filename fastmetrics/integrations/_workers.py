"""Merge the tables of several workers, so that all get the same result or the same error."""

from collections.abc import Callable
from typing import Any, TypeVar

from fastmetrics._tables.base import AnyTable, from_bytes

Item = TypeVar("Item")
Gather = Callable[[Any], list[Any]]  # lists what every worker passed to it


def gather_or_raise(make: Callable[[], Item], gather: Gather, rank: int) -> list[Item]:
    """List what `make` gives on every worker. If it raises on any, this raises on all."""
    item, failure = None, None
    try:
        item = make()
    except Exception as error:  # raising here would leave the other workers waiting
        failure = f"On rank {rank}: {error}"
    items, failures = zip(*gather((item, failure)), strict=True)
    if any(failures):
        raise ValueError("\n".join(filter(None, failures)))
    return list(items)


def merge_over_workers(make: Callable[[], AnyTable], gather: Gather, rank: int) -> AnyTable:
    """`make` gives this worker's table."""
    own: list[AnyTable] = []

    def store() -> bytes:
        own.append(make())
        return own[0].to_bytes()

    gathered = gather_or_raise(store, gather, rank)
    return merge_stored(gathered, like=own[0])


def merge_stored(tables: list[bytes], like: AnyTable) -> AnyTable:
    merged = like.empty_copy()  # it has the functions of a user's metrics, which bytes lack
    for stored in tables:
        merged += from_bytes(stored)
    return merged
