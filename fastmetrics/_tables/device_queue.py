"""Batches that wait on a GPU, so that `update` need not wait for it."""

from itertools import groupby
from typing import TYPE_CHECKING, Any

import numpy as np

from fastmetrics._engine import device
from fastmetrics._inputs.batches import Arguments
from fastmetrics._inputs.columns import Array, read_numbers
from fastmetrics._inputs.options import show_classes
from fastmetrics._tables.device_rows import Carrier, Waiting

if TYPE_CHECKING:
    from fastmetrics._tables.base import Table

MOST_BATCHES = 256
MOST_BYTES = 64 << 20


class DeviceQueue:
    """The queue in front of a table's sums. The caller holds the table's lock."""

    def __init__(self) -> None:
        self.batches: list[Waiting] = []
        self._offered = self._bytes = 0
        self._faults: dict[int, Exception] = {}

    def offer(self, given: Arguments, table: "Table") -> bool:
        """Take the arguments of an update, or return False to have them read on the host."""
        number, self._offered = self._offered, self._offered + 1
        outputs = [output for output in given[1:3] if output is not None]
        has_axis = isinstance(given.class_axis, int | np.integer | None)
        if not (has_axis and all(map(device.can_wait, outputs))):
            return False
        device.refuse_graph_capture(outputs[0])
        batch = table._carrier().pack(given, number)
        if batch is None:
            return False
        self.batches.append(batch)
        if given.y_score is not None and given.y_score.ndim > 2:
            table._class_axis = batch.layout.class_axis
        self._bytes += sum([column.nbytes for column in batch.columns.values()])
        if len(self.batches) >= MOST_BATCHES or self._bytes >= MOST_BYTES:
            self.flush(table)
        return True

    def flush(self, table: "Table") -> None:
        """Add every good batch to the table, and then raise once if there were bad ones."""
        for group in [list(group) for _, group in groupby(self.batches, Waiting.form)]:
            fetched = device.fetch([batch.columns for batch in group])
            columns = {name: _to_array(name, column) for name, column in fetched.items()}
            scratch = table._scratch()
            self._add_group(scratch, group, columns)
            # In one step, so that a failed copy or Ctrl-C loses nothing and repeats nothing.
            table._state, self.batches = scratch._state, self.batches[len(group) :]
        faults, self._faults, self._bytes = self._faults, {}, 0
        if faults:
            number, error = next(iter(faults.items()))
            others = f" Also bad and left out: {show_classes(list(faults)[1:])}."
            others = others if len(faults) > 1 else ""
            raise ValueError(
                f"Batch {number} from the device (counting from 0) was left out: {error}"
                f"{others} The table holds every other batch, up to the latest."
            ) from error

    def _add_group(self, table: "Table", group: list[Waiting], columns: dict[str, Array]) -> None:
        carrier, is_counted, start = table._carrier(), "counts" in columns, 0
        if not is_counted and not _fault_of(carrier, table, group[0], columns):
            return
        # Nothing has been added, so find any bad batches one by one.
        for batch in group:
            stop = start + (1 if is_counted else batch.layout.rows)
            part, start = {name: column[start:stop] for name, column in columns.items()}, stop
            if fault := _fault_of(carrier, table, batch, part):
                self._faults[batch.number] = fault


def _fault_of(
    carrier: Carrier, table: "Table", batch: Waiting, columns: dict[str, Array]
) -> Exception | None:
    """Add rows that are laid out as the batch is, or return why they are refused."""
    try:
        carrier.unpack(table, batch.layout, columns)
    except MemoryError:
        raise  # the rows are not to blame, so they go on waiting
    except Exception as error:  # a user's metric may raise anything
        return error
    return None


def _to_array(name: str, column: Any) -> Array:
    return column if isinstance(column, np.ndarray) else read_numbers(column, name)
