from typing import Any

from numpy.typing import NDArray

def recode(codes: NDArray[Any], mapping: NDArray[Any]) -> NDArray[Any]: ...
