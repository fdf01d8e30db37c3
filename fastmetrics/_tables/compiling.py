"""Keep `torch.compile` out of a table's `update`, without importing torch.

The compiler would trace the checks and the bookkeeping, break its graph at each kernel, and compile
again whenever the table's state changed. `torch.compiler.disable` prevents that, but it needs torch
when the class is defined, and costs more per call. This works in the same two steps: it marks the
function, and it takes the compiler's hook off Python's frames during the call.
"""

import inspect
import sys
from collections.abc import Callable
from functools import update_wrapper
from typing import Any, TypeVar, cast

Function = TypeVar("Function", bound=Callable[..., Any])

# It is written out for each function, as passing on *args and **kwargs would double its cost.
_WRAPPER = """
def wrap(function):
    def call{parameters}:
        if "torch._dynamo" not in sys.modules:
            return function({arguments})
        hook = None
        try:
            # No graph can resume inside a `try`, so here the compiler gives up on `call` for good.
            _find_hook()
            hook = _swap_hook(None)
            return function({arguments})
        finally:
            _swap_hook(hook)
    return call
"""
_swap_hook: Any = None  # torch's function that sets the hook and returns the one before


def _stops_tracing(function: Function) -> Function:
    """Mark a function so that the compiler breaks its graph at a call, and does not inline it."""
    vars(function)["_torchdynamo_disable"] = True
    return function


@_stops_tracing
def _find_hook() -> None:
    global _swap_hook
    if _swap_hook is None:
        _swap_hook = sys.modules["torch"]._C._dynamo.eval_frame.set_eval_frame


def opaque_to_compiler(function: Function) -> Function:
    """Make a compiled step break its graph once at this function, and compile nothing inside.

    The function may not take *args or **kwargs.
    """
    taken = inspect.signature(function).parameters.values()
    source = _WRAPPER.format(
        parameters=inspect.Signature([inspect.Parameter(p.name, p.kind) for p in taken]),
        arguments=", ".join(
            f"{p.name}={p.name}" if p.kind is p.KEYWORD_ONLY else p.name for p in taken
        ),
    )
    made: dict[str, Any] = {}
    # A warning skips the frames whose file is in the package, to point at the user's line.
    exec(compile(source, f"{__file__}:_WRAPPER", "exec"), globals(), made)
    call = made["wrap"](function)
    call.__defaults__, call.__kwdefaults__ = function.__defaults__, function.__kwdefaults__
    return cast(Function, _stops_tracing(update_wrapper(call, function)))
