"""Stored rows that know which rank saw them.

A checkpoint is often written by one rank and read by all, even before they know their ranks. So
loaded rows stay apart from new ones until the ranks meet. There, copies of a share count once, and
a share that no rank has is noticed.
"""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from fastmetrics._inputs.errors import warn
from fastmetrics._tables import byte_format


class Share(NamedTuple):
    """The rows that one rank added between loading and storing."""

    run: int  # 0 until rows were first loaded, and one more after each resumption
    rank: int
    ranks: int
    table: bytes  # empty if there were no rows


def next_run(shares: Iterable[Share]) -> int:
    return max((share.run + 1 for share in shares), default=0)


def pack(shares: Iterable[Share]) -> bytes:
    stored = [{**s._asdict(), "table": np.frombuffer(s.table, np.uint8)} for s in shares]
    return byte_format.pack({"kind": "Metrics", "shares": stored})


def unpack(data: bytes) -> list[Share]:
    with byte_format.unpacked(data) as stored:
        return [Share(**{**s, "table": s["table"].tobytes()}) for s in stored["shares"]]


def distinct_tables(shares: Iterable[Share]) -> list[bytes]:
    """Return each share's table once, and warn if the shares of some ranks are missing."""
    distinct = sorted(set(shares))
    for run, ranks in sorted({(share.run, share.ranks) for share in distinct if share.table}):
        present = {share.rank for share in distinct if (share.run, share.ranks) == (run, ranks)}
        if len(present) < ranks:
            warn(
                f"The metrics were restored with the rows of only {len(present)} of {ranks} ranks, "
                "so results lack the others' earlier rows until the next reset. To store them all, "
                "pass sync_on_save=True and call state_dict on every rank, as Lightning does.",
                UserWarning,
            )
    return [share.table for share in distinct if share.table]
