"""Every kind of container that has names for its columns."""

import pandas as pd
import polars as pl
import pyarrow as pa


class Stream:
    """Arrow data of no known library, which can be read once."""

    def __init__(self, data):
        self.sources = [data]

    def __arrow_c_stream__(self, requested_schema=None):
        return self.sources.pop().__arrow_c_stream__()


FRAMES = {
    "pandas": pd.DataFrame,
    "polars": pl.DataFrame,
    "arrow": pa.table,
    "arrow struct": lambda columns: pa.table(columns).to_struct_array(),
    "polars struct": lambda columns: pl.DataFrame(columns).to_struct(),
    "reader": lambda columns: pa.table(columns).to_reader(),
    "stream": lambda columns: Stream(pa.table(columns)),
}
