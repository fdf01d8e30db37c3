"""Reduce PyTorch tensors where they are. Only `fetch` makes the host wait for the device.

No other function may use an operation whose result the host must see, such as `item`, `nonzero`,
`bincount`, or indexing by a mask or a 0-d tensor. No index may come from the data unclamped, as a
failed assertion on a GPU ends the process's use of it.
"""

import math
import sys
from collections.abc import Callable
from functools import cache
from typing import Any, TypeAlias

import numpy as np

from fastmetrics._engine.scanning import Reads
from fastmetrics._inputs.columns import Array

Tensor: TypeAlias = Any
# By the names of the arguments, and of what `scan` finds. Some may be arrays.
Columns: TypeAlias = dict[str, Tensor]

_LOSS_OF_NOTHING = -math.log(sys.float_info.epsilon)  # of a true class that is masked
MOST_SCORES_AT_ONCE = 1 << 25
_MOST_LANES = 256
_MOST_LANE_CELLS = 1 << 20


def is_on_device(data: object) -> bool:
    return getattr(data, "is_cuda", False) is True


@cache
def _plain_dtypes() -> frozenset[Any]:
    names = "bool uint8 int8 int16 int32 int64 bfloat16 float16 float32 float64"
    return frozenset(getattr(sys.modules["torch"], name) for name in names.split())


def can_wait(data: Any) -> bool:
    """Whether this is a dense tensor on a device, of a dtype that every operation here takes."""
    return (
        is_on_device(data)
        and data.dtype in _plain_dtypes()
        and data.layout is sys.modules["torch"].strided
        and not data.is_nested
        and not hasattr(data, "to_local")  # a DTensor
    )


def refuse_graph_capture(data: Tensor) -> None:
    if data.is_cuda and sys.modules["torch"].cuda.is_current_stream_capturing():
        raise RuntimeError(
            "update cannot be captured in a CUDA graph, as its replays would not be counted. Call "
            "it after each replay instead."
        )


def _widen(values: Tensor) -> Tensor:
    """In a narrow dtype, a comparison with a label such as -100 or 2049 would wrap or round."""
    return values.double() if values.is_floating_point() else values.long()


def _find_places(values: Tensor, classes: Array) -> tuple[Tensor, Tensor]:
    """Return each value's place in the classes, any place for a stray, and which are no strays."""
    last = len(classes) - 1
    if np.array_equal(classes, np.arange(last + 1)):
        places = values.long().clamp(0, last)
        return places, places == values
    torch, order = sys.modules["torch"], classes.argsort()
    lookup = torch.from_numpy(np.stack([classes[order].astype(np.int64), order]))
    # From pinned memory the upload is only queued, and PyTorch keeps the source until it is done.
    lookup = lookup.pin_memory() if values.is_cuda else lookup
    ordered, places = lookup.to(values.device, non_blocking=True)
    ranks = torch.searchsorted(ordered, values.long().contiguous()).clamp_(max=last)
    return places.index_select(0, ranks), ordered.index_select(0, ranks) == values


def scan(scores: Tensor, axis: int, truth: Tensor, reads: Reads) -> Columns:
    """Each row's "best" score, and the fields of `Scan` with the rows as their first axis."""
    best, top = scores.max(axis, keepdim=bool(reads))
    found = {"best": best, "top": top}
    if reads:
        codes = truth.long().clamp(0, scores.shape[axis] - 1).reshape(top.shape)
    if Reads.RANKS in reads:
        found["ranks"] = _in_parts(_rank, axis, scores, codes)
    found = {name: column.reshape(-1) for name, column in found.items()}
    if Reads.SOFTMAX in reads:
        found["softmax"] = _in_parts(_read_softmax, axis, scores, codes, top).reshape(-1, 3)
    return found


def _in_parts(reduce: Callable[..., Tensor], axis: int, scores: Tensor, *more: Tensor) -> Tensor:
    """Bound the temporaries, which for a language model's logits would take many gigabytes."""
    count = math.ceil(scores.numel() / MOST_SCORES_AT_ONCE)
    if count == 1 or more[0].numel() == 1:
        return reduce(axis, scores, *more)
    longest = int(np.argmax(more[0].shape))  # of the axes that have rows
    parts = zip(*(tensor.chunk(count, longest) for tensor in (scores, *more)), strict=True)
    return sys.modules["torch"].cat([reduce(axis, *part) for part in parts], longest)


def _rank(axis: int, scores: Tensor, codes: Tensor) -> Tensor:
    torch, own, shape = sys.modules["torch"], scores.gather(axis, codes), [1] * scores.ndim
    shape[axis] = classes = scores.shape[axis]
    is_earlier = torch.arange(classes, device=scores.device).reshape(shape) < codes
    return torch.where(is_earlier, scores >= own, scores > own).sum(axis, keepdim=True)


def _read_softmax(axis: int, scores: Tensor, codes: Tensor, top: Tensor) -> Tensor:
    """The top probability, the log loss and the squared error, along a new last axis."""
    torch = sys.modules["torch"]
    logs = scores.log_softmax(axis, dtype=torch.promote_types(scores.dtype, torch.float32))
    losses = logs.gather(axis, codes).neg_().nan_to_num_(posinf=_LOSS_OF_NOTHING)
    shares = logs.exp_()
    confidence = shares.gather(axis, top)
    errors = shares.scatter_(axis, codes, losses.neg().expm1_()).square_().sum(axis, keepdim=True)
    return torch.stack([confidence, losses, errors], -1)


def _sum_by_cell(cells: Tensor, amounts: Tensor, size: int) -> Tensor:
    # Neighbouring pixels mostly share a cell, and atomic additions to one address would queue up,
    # so neighbours add to different lanes.
    lanes = max(1, min(_MOST_LANES, _MOST_LANE_CELLS // size))
    sums, whole = amounts.new_zeros((size, lanes)), len(cells) // lanes * lanes
    for rows, width in ((slice(whole), lanes), (slice(whole, None), len(cells) - whole)):
        if width:
            sums.scatter_add_(0, cells[rows].reshape(-1, width), amounts[rows].reshape(-1, width))
    return sums.sum(1)


def count(columns: Columns, classes: Array, ignore_label: int | None) -> Columns:
    """Count flat columns of one device over integer classes, into columns of one row.

    "counts" is the flat matrix and then the number of ignored rows. Unless "good", it means
    nothing, and the other columns hold the first bad row, whose number is in "row".
    """
    size, top, best = len(classes), columns.get("top"), columns.get("best")
    shown: Columns = {n: _widen(columns[n]) for n in ("y_true", "y_pred") if n in columns}
    places, good = _find_places(shown["y_true"], classes)
    if top is None:
        top, known = _find_places(shown["y_pred"], classes)
        good &= known
    elif best is not None:  # a row's maximum is NaN if any score is
        shown["best"] = best
        good &= best.abs() < math.inf if best.is_floating_point() else True
    cells = top.add(places, alpha=size)
    weighted = "sample_weight" in columns
    if weighted:
        shown["sample_weight"] = amounts = columns["sample_weight"].double()
        good &= (amounts >= 0) & (amounts < math.inf)
    else:
        amounts = cells.new_ones(1).expand(len(cells))
    if ignore_label is not None:
        ignored = shown["y_true"] == ignore_label
        good |= ignored
        cells.masked_fill_(ignored, size * size)
        amounts = amounts.masked_fill(ignored, 1) if weighted else amounts
    all_good, row = good.min(0, keepdim=True)
    more = {}
    if weighted:
        squares = amounts.clamp(1e-140, 1e140).square_().masked_fill_(amounts == 0, 0)
        more["squares"] = _sum_by_cell(cells, squares, size * size + 1)[None]
        more["has_fractions"] = amounts.frac().ne(0).any()[None]
    return {
        **{name: column.index_select(0, row) for name, column in shown.items()},
        **more,
        "counts": _sum_by_cell(cells, amounts, size * size + 1)[None],
        "good": all_good,
        "row": row,
    }


def fetch(batches: list[Columns]) -> Columns:
    """Join batches of like columns on the host, with one copy per column."""
    torch, joined = sys.modules["torch"], {}
    # Waiting for the whole device covers every stream that a batch was queued on, so an update
    # need not record one. The copies block, so nothing still reads the batches when they are freed.
    for device in {part.device for part in batches[0].values() if isinstance(part, torch.Tensor)}:
        getattr(torch, device.type).synchronize(device)
    for name, first in batches[0].items():
        parts = [batch[name] for batch in batches]
        is_tensor = isinstance(first, torch.Tensor)
        joined[name] = torch.cat(parts).cpu() if is_tensor else np.concatenate(parts)
    return joined
