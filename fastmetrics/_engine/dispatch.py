"""Choose the build of the kernels for this processor, and the number of threads."""

import os
from importlib import import_module
from typing import TYPE_CHECKING

from _fastmetrics import pool
from _fastmetrics.cpu import instruction_sets
from fastmetrics._inputs.errors import check_choice
from fastmetrics._inputs.options import check_integer

if TYPE_CHECKING:
    from _fastmetrics import baseline as kernels
else:
    _name = os.environ.get("FASTMETRICS_INSTRUCTION_SET") or instruction_sets()[-1]
    check_choice("FASTMETRICS_INSTRUCTION_SET", _name, instruction_sets())
    kernels = import_module(f"_fastmetrics.{_name}")

__all__ = ["get_num_threads", "kernels", "set_num_threads"]


def set_num_threads(n: int | None) -> None:
    """Limit the threads of each call in this process.

    Results have the same bits on any number of threads.

    Parameters
    ----------
    n : int or None
        The most threads. None restores the default, which is `FASTMETRICS_NUM_THREADS`, else
        `OMP_NUM_THREADS`, else every core that the process may use, up to a container's CPU quota.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> fm.set_num_threads(1)
    >>> fm.get_num_threads()
    1
    >>> fm.set_num_threads(None)
    """
    pool.limit = None if n is None else check_integer("n", n, 1)


def get_num_threads() -> int:
    """Return the most threads that a call will use.

    Examples
    --------
    >>> import fastmetrics as fm
    >>> fm.get_num_threads() >= 1
    True
    """
    return pool.num_threads()
