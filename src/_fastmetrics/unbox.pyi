from typing import Any

from numpy.typing import NDArray

def unbox(values: list[Any] | tuple[Any, ...] | NDArray[Any]) -> NDArray[Any] | None: ...
