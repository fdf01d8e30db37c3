"""What the three tables share: merging, copying and storing."""

import threading
from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self, TypeVar

import numpy as np

from fastmetrics._inputs.columns import Array
from fastmetrics._inputs.options import show_classes
from fastmetrics._tables import byte_format


class Table(ABC):
    """A summary of rows that grows by `update` and by adding other tables of its kind."""

    _kinds: ClassVar[dict[str, type["Table"]]] = {}
    __array_ufunc__ = None  # so that NumPy leaves `0 + table` to __radd__

    def __init_subclass__(cls) -> None:
        Table._kinds.setdefault(cls.__name__, cls)

    def __init__(self, **settings: Any) -> None:
        self._settings = settings  # the constructor's options, checked
        self._lock = threading.RLock()
        self.reset()

    @abstractmethod
    def _clear(self) -> None: ...

    @abstractmethod
    def _absorb(self, other: Self) -> None:
        """Add the rows of a table that nobody else holds, or raise and change nothing."""

    @abstractmethod
    def _dump(self) -> dict[str, Any]:
        """The contents as JSON values and arrays, none of which will be changed later."""

    @abstractmethod
    def _load(self, state: dict[str, Any]) -> None:
        """Take over what `_dump` gave, raising if it could not have come from there."""

    def _copy_rows(self, other: Self) -> None:
        self._load(other._dump())

    @classmethod
    def _restore(cls, settings: dict[str, Any], state: dict[str, Any]) -> Self:
        require(settings.keys() == cls()._settings.keys())  # options only, never rows
        table = cls(**settings)
        table._load(state)
        return table

    def _part(self, table: "AnyTable") -> "AnyTable":
        """Mark a table that was made from this one's rows."""
        table._has_fractions = self._has_fractions
        return table

    def empty_copy(self) -> Self:
        """Return a table with the same options and no rows."""
        return type(self)(**self._settings)

    def copy(self) -> Self:
        """Return a table with the same options and rows, which changes independently."""
        twin = self.empty_copy()
        with self._lock:
            twin._copy_rows(self)
            return self._part(twin)

    __copy__ = copy

    def reset(self) -> None:
        """Forget every row, and keep the options."""
        with self._lock:
            self._clear()
            self._has_fractions = False

    def _note_weights(self, weights: Array | None) -> None:
        """Remember weights that are no numbers of rows, as their sums may well look like some."""
        if weights is not None and weights.dtype.kind == "f" and not self._has_fractions:
            self._has_fractions = any((np.rint(w) != w).any() for w in (weights[:64], weights))

    def __iadd__(self, other: Self) -> Self:
        if not isinstance(other, Table):
            return NotImplemented
        self._check_match(other)
        rows = other.copy()  # one lock at a time, so `a += b` beside `b += a` cannot deadlock
        with self._lock:
            self._absorb(rows)
            self._has_fractions |= rows._has_fractions
        return self

    def __add__(self, other: Self) -> Self:
        return self.copy().__iadd__(other)

    def __radd__(self, other: int) -> Self:
        return self.copy() if isinstance(other, int) and other == 0 else NotImplemented  # for sum()

    def _check_match(self, other: "Table") -> None:
        if type(other) is not type(self):
            raise TypeError(f"A {type(other).__name__} cannot be added to a {type(self).__name__}.")
        for name, value in self._settings.items():
            pair = [
                x.tolist() if isinstance(x, np.ndarray) else x
                for x in (value, other._settings[name])
            ]
            if pair[0] != pair[1]:
                a, b = (show_classes(x) if isinstance(x, list) else repr(x) for x in pair)
                raise ValueError(
                    f"The tables cannot be merged: {name} is {a} in one and {b} in the other."
                )

    def to_bytes(self) -> bytes:
        """Return the table in a versioned format that `from_bytes` reads without running code."""
        settings = dict(self._settings)
        if settings.get("names") is not None:  # JSON keys can only be strings
            settings["names"] = list(settings["names"].items())
        with self._lock:
            stored: dict[str, Any] = {"kind": type(self).__name__, "settings": settings}
            stored["state"] = self._dump()
            if self._has_fractions:
                stored["fractional_weights"] = True
        return byte_format.pack(stored)

    def __reduce__(self) -> tuple[Any, ...]:
        return from_bytes, (self.to_bytes(),)


AnyTable = TypeVar("AnyTable", bound=Table)


def check_table(table: object) -> None:
    if not isinstance(table, Table):
        raise TypeError(f"table must be a fastmetrics table, not {type(table).__name__}.")


def from_bytes(data: bytes | bytearray | memoryview) -> Any:
    """Return the table that `to_bytes` stored. Damaged or newer bytes raise `ValueError`."""
    if not isinstance(data, (bytes, bytearray, memoryview)):
        raise TypeError(f"data must be bytes, not {type(data).__name__}.")
    with byte_format.unpacked(bytes(data)) as stored:
        settings = stored["settings"]
        if settings.get("names") is not None:
            settings["names"] = dict(settings["names"])
        table = Table._kinds[stored["kind"]]._restore(settings, stored["state"])
        table._has_fractions = "fractional_weights" in stored
    return table


from_bytes.__module__ = "fastmetrics"  # pickles name it, and must outlive any move of this file


def require(condition: object) -> None:
    if not condition:
        raise ValueError("its contents contradict each other")


def require_amounts(values: Array, *shape: int) -> Array:
    require(values.dtype in (np.int64, np.float64) and values.shape == shape)
    limit = 2.0**63 if values.dtype == np.int64 else np.inf
    with np.errstate(over="ignore"):
        require(values.min(initial=0) >= 0 and values.sum(dtype=np.float64) < limit)
    return values
