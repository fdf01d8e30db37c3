"""Adapters for other libraries, each imported on first use."""

from importlib import import_module
from typing import TYPE_CHECKING

__all__ = ["dask", "lightgbm", "sklearn", "spark", "torch", "xgboost"]

if TYPE_CHECKING:
    from fastmetrics.integrations import dask, lightgbm, sklearn, spark, torch, xgboost
else:

    def __getattr__(name):
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return import_module(f"{__name__}.{name}")
