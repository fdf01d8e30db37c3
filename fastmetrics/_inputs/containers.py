"""One reader per kind of container. No library is imported: its objects show that it is loaded."""

import sys
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from numbers import Number
from typing import Any

import numpy as np
from numpy.typing import NDArray

from _fastmetrics.views import is_plain, view_tensor
from fastmetrics._inputs.arrow import UnknownFormatError, read_arrow
from fastmetrics._inputs.classes import BadRowError, Column, Labels, code_array, decode, refuse_any
from fastmetrics._inputs.float_formats import from_bfloat16
from fastmetrics._inputs.objects import BytesError, Reader, read_columns, read_flat, read_items


class UnreadableError(Exception):
    """The object is no array of labels or numbers. The argument says what it is instead."""


def is_sparse(data: object) -> bool:
    """Whether this is a SciPy sparse array or matrix."""
    return reader_for(type(data)) is _refuse_sparse


def read(data: Any, exact: bool) -> Labels:
    """Read numbers as they are and anything else as codes. Only `exact` keeps huge integers."""
    return reader_for(type(data))(data, exact)


def _choose_reader(cls: type) -> Reader:
    libraries = {base.__module__.partition(".")[0] for base in cls.__mro__}
    names = {base.__name__ for base in cls.__mro__}
    if cls is Column:
        return lambda column, _exact: column
    if issubclass(cls, np.ndarray):
        return _read_masked if "MaskedArray" in names else _read_array_like
    if issubclass(cls, list | tuple):
        return _read_list
    if "torch" in libraries and "DTensor" in names:
        return _refuse_sharded
    if "torch" in libraries and "Tensor" in names:
        return _read_tensor
    if "pandas" in libraries and "DataFrame" in names:
        return _read_pandas_frame
    if "pandas" in libraries and names & {"Series", "Index"}:
        return _read_pandas_series
    if "pandas" in libraries and "ExtensionArray" in names:
        return _read_pandas_array
    if "polars" in libraries and "DataFrame" in names:
        return _read_polars_frame
    if "polars" in libraries and "Series" in names:
        return _read_polars_series
    if "scipy" in libraries and names & {"sparray", "spmatrix"}:
        return _refuse_sparse
    if hasattr(cls, "__arrow_c_array__") or hasattr(cls, "__arrow_c_stream__"):
        return _read_arrow
    if issubclass(cls, str | bytes | bytearray | Mapping):
        return _refuse
    if issubclass(cls, memoryview) or ("array" in libraries and "array" in names):
        return _read_array_like
    if any(hasattr(cls, f"__array{protocol}__") for protocol in ("", "_interface", "_struct")):
        return _read_array_like
    return _read_range if cls is range else _read_sequence if issubclass(cls, Sequence) else _refuse


reader_for: Callable[[type], Reader] = lru_cache(256)(_choose_reader)


def _refuse(data: object, exact: bool) -> Labels:
    raise UnreadableError("None" if data is None else f"an object of type {type(data).__name__}")


def _refuse_sparse(data: object, exact: bool) -> Labels:
    raise UnreadableError(
        "a sparse matrix (pass multilabel=True where it applies, or call toarray())"
    )


def _refuse_sharded(data: object, exact: bool) -> Labels:
    raise UnreadableError("a DTensor (to_local() gives this rank's rows, and full_tensor() all)")


def _read_list(data: list[Any] | tuple[Any, ...], exact: bool) -> Labels:
    return read_items(data, exact, read)


def _read_sequence(data: Sequence[Any], exact: bool) -> Labels:
    return read_items(list(data), exact, read)


def _read_range(data: range, exact: bool) -> Labels:
    if max(abs(data.start), abs(data.stop), abs(data.step)) < 2**31:
        return np.arange(data.start, data.stop, data.step), None
    return _read_sequence(data, exact)


def _read_array_like(data: Any, exact: bool) -> Labels:
    try:
        values = np.asarray(data)
    except TypeError:
        if hasattr(data, "__cuda_array_interface__") or hasattr(data, "__dlpack_device__"):
            raise UnreadableError("an array on a device (copy it to the host first)") from None
        raise
    dtype = values.dtype
    if is_plain(values):
        return values, None
    if dtype.type.__module__ == "ml_dtypes" and "complex" not in dtype.name:
        if dtype.name == "bfloat16":
            return from_bfloat16(values), None
        return values.astype(np.int8 if "int" in dtype.name else np.float32), None
    if dtype.kind == "f" and not exact:
        return values, None
    if dtype.kind == "O":
        if not values.ndim and not isinstance(values.item(), str | Number):
            return _refuse(values.item(), exact)
        return read_flat(np.require(values, None, ["C", "A"]).ravel(), values.shape, exact, read)
    if dtype.kind in "UTfmM":
        codes, classes = code_array(np.atleast_1d(values))
        return codes.reshape(values.shape), classes
    if dtype.kind == "S":
        raise BytesError
    raise UnreadableError(f"an array of dtype {dtype}")


def _read_masked(data: Any, exact: bool) -> Labels:
    if data.dtype.names is None:
        refuse_any(np.atleast_1d(data.mask))
    return _read_array_like(data.data, exact)


def _read_tensor(data: Any, exact: bool) -> Labels:
    if (values := view_tensor(data)) is not None:
        return values, None
    torch, data, dtype = sys.modules["torch"], data.detach(), data.dtype
    if dtype.is_complex or data.is_meta or data.is_nested:
        raise UnreadableError("a complex, nested or meta tensor")
    data = (data.dequantize() if data.is_quantized else data).cpu().to_dense().resolve_neg()
    if dtype is torch.bfloat16:
        return from_bfloat16(data.view(torch.int16).numpy()), None
    is_float8 = dtype.is_floating_point and dtype.itemsize == 1
    return (data.float() if is_float8 else data).numpy(force=True), None


def is_packed(data: Any) -> bool:
    """Whether this is a plain bfloat16 tensor, so large that widening it would cost much."""
    torch = sys.modules.get("torch")
    if torch is None or type(data) is not torch.Tensor or data.dtype is not torch.bfloat16:
        return False
    is_dense = data.layout is torch.strided and not (data.is_meta or data.is_nested)
    return bool(is_dense and data.ndim > 1 and data.numel() > 1 << 15)


def read_packed(data: Any) -> NDArray[np.int16] | None:
    """The bits of such a tensor."""
    if not is_packed(data):
        return None
    bits: NDArray[np.int16] = (
        data.detach().cpu().resolve_neg().view(sys.modules["torch"].int16).numpy()
    )
    return bits


def _read_arrow(data: Any, exact: bool) -> Labels:
    try:
        return read_arrow(data, exact, read)
    except UnknownFormatError as error:  # run-end encoding, for one
        if hasattr(data, "column_names"):
            return Column.of(_read_table(data.columns, exact), data.column_names)
        if hasattr(data, "to_pylist"):
            return read_items(data.to_pylist(), exact, read)
        raise UnreadableError(f"Arrow data of format {error}") from None


def _read_table(columns: Sequence[Any], exact: bool) -> Labels:
    return read_columns(columns, lambda column: read(column, exact), exact, read)


def _read_pandas_frame(data: Any, exact: bool) -> Labels:
    dtypes = set(data.dtypes.tolist())
    if len(dtypes) == 1 and isinstance(dtypes.pop(), np.dtype):
        labels = _read_array_like(data.to_numpy(), exact)
    else:
        labels = _read_table([column for _, column in data.items()], exact)
    return Column.of(labels, data.columns.tolist())


def _read_pandas_series(data: Any, exact: bool) -> Labels:
    if isinstance(data.dtype, np.dtype):
        return _read_array_like(data.values, exact)
    return _read_pandas_array(data.array, exact)


def _read_pandas_array(data: Any, exact: bool) -> Labels:
    pandas = sys.modules["pandas"]
    if isinstance(data, pandas.arrays.ArrowExtensionArray):
        return _read_arrow(data.__arrow_array__(), exact)
    if isinstance(data, pandas.Categorical):
        return _read_categorical(data, exact)
    if isinstance(data, pandas.arrays.StringArray | pandas.arrays.NumpyExtensionArray):
        return _read_array_like(data, exact)
    refuse_any(np.asarray(data.isna()))
    if isinstance(data.dtype, pandas.DatetimeTZDtype):
        return _read_array_like(data.tz_convert(None), exact)
    return _read_array_like(data.to_numpy(getattr(data.dtype, "numpy_dtype", None)), exact)


def _read_categorical(data: Any, exact: bool) -> Labels:
    codes = data.codes
    if codes.size and codes.min() < 0:
        refuse_any(codes < 0)
    try:
        categories = read(data.categories, exact)
    except BadRowError:  # a bad category matters only where a row has it
        return _read_array_like(data.astype(object), exact)
    if not is_plain(categories[0]):
        return categories[0][codes], None
    return decode(codes, categories)


def _read_polars_frame(data: Any, exact: bool) -> Labels:
    return Column.of(_read_table(data.get_columns(), exact), data.columns)


def _read_polars_series(data: Any, exact: bool) -> Labels:
    polars = sys.modules["polars"]
    # Through Arrow, polars would export the addresses of its Python objects.
    if not isinstance(data.dtype, polars.Object):
        try:
            return read_arrow(_PolarsStream(data), exact, read)
        except UnknownFormatError:  # decimals and 128-bit integers
            pass
        except BufferError:  # before 1.33, polars cannot export categories, times or decimals
            if isinstance(data.dtype, polars.Categorical | polars.Enum):
                return _read_polars_series(data.cast(polars.String), exact)
            if data.dtype.is_temporal():
                return _read_array_like(data.to_numpy(), exact)
    return read_items(data.to_list(), exact, read)


class _PolarsStream:
    """Early polars has no default for the protocol's optional argument."""

    def __init__(self, series: Any) -> None:
        self.series = series

    def __arrow_c_stream__(self) -> object:
        return self.series.__arrow_c_stream__(None)
