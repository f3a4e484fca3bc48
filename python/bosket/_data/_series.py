"""A column of any library's type, as `Numbers` or `Levels`."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from narwhals.dependencies import is_pandas_like_series, is_polars_series
from numpy.typing import NDArray

from bosket._data._columns import Levels, Numbers, factorize
from bosket._data._values import plain
from bosket._typing import Integers

# From here on float64 merges integers, so they stay as they are, in case they are codes.
LONG_INTEGER = 2**53
# A query of polars takes as long as hashing so many values in Python.
FEW_ROWS = 500


def read_series(values: Any, *, unused_levels: bool = False) -> Numbers | Levels:
    """A list, an array, or a column of pandas, polars or Arrow. Odd values raise TypeError.

    Without `unused_levels`, the time does not grow with the levels that a dtype declares.
    """
    if isinstance(values, list):
        found = _of_objects(values)
    elif isinstance(values, np.ndarray):
        found = _of_array(values)
    elif is_pandas_like_series(values):
        found = _of_pandas(values, unused_levels)
    elif is_polars_series(values):
        found = _of_polars(values, unused_levels)
    elif type(values).__module__.startswith("pyarrow"):
        found = _of_arrow(values, unused_levels)
    else:
        found = _of_array(np.asarray(values))
    if isinstance(found, Numbers) or set(map(type, found.levels)) <= {str, int, float, bool}:
        return found
    return found.renamed([*map(plain, found.levels)])


def _of_objects(values: list[Any]) -> Numbers | Levels:
    types = set(map(type, values)) - {type(None)}
    if types == {np.float32}:
        return Numbers(np.array(values, np.float32))
    if types <= {float, int, np.float64}:
        return _unless_long(np.array(values, np.float64), lambda: values)
    return factorize(values)


def _unless_long(numbers: NDArray[Any], integers: Callable[[], Any]) -> Numbers | Levels:
    if (np.abs(numbers) >= LONG_INTEGER).any():
        return factorize(integers())
    return Numbers(numbers)


def _of_array(values: NDArray[Any]) -> Numbers | Levels:
    if isinstance(values, np.ma.MaskedArray):
        found, mask = _of_array(values.data), np.ma.getmaskarray(values)
        if isinstance(found, Numbers):
            return replace(found, values=np.where(mask, np.nan, found.values))
        return replace(found, codes=np.where(mask, -1, found.codes)).occurring()
    match values.dtype.kind:
        case "f":
            return Numbers(np.asarray(values, np.float32 if values.itemsize == 4 else np.float64))
        case "i" | "u":
            return _unless_long(values.astype(np.float64), lambda: values)
        case "m" | "M":
            return _of_times(values)
        case "b":
            return Levels(values.astype(np.int8), [False, True]).occurring()
        case "O":
            return _of_objects(values.tolist())
        case "U" | "S" | "T":
            return factorize(values)
    raise TypeError(f"it holds {values.dtype}")


def _of_times(values: NDArray[Any], *, zoned: bool = False) -> Numbers:
    unit = "datetime with time zone" if zoned else "datetime"
    if values.dtype.kind == "m" or values.dtype == "datetime64[D]":
        unit = "duration" if values.dtype.kind == "m" else "date"
    microseconds = values.astype(f"{values.dtype.kind}8[us]").view(np.int64)
    return Numbers(np.where(np.isnat(values), np.nan, microseconds), unit)


def _of_dictionary(
    codes: Integers, size: int, take: Callable[[Integers], list[Any]], unused: bool, ordered: bool
) -> Levels:
    """A categorical column, of whose `size` declared levels `take` lists some."""
    kept = np.arange(size) if unused or size <= len(codes) else np.unique(codes[codes >= 0])
    if len(kept) < size:
        codes = np.where(codes < 0, -1, np.searchsorted(kept, codes))
    found = Levels(codes, take(kept), categorical=True, declared=True, ordered=bool(ordered))
    return (found if unused else found.occurring()).known()


def _of_pandas(series: Any, unused: bool) -> Numbers | Levels:
    dtype, array = series.dtype, series.array
    # pandas hashes text faster than a dict does.
    if isinstance(dtype, np.dtype) and not (dtype.kind == "O" and isinstance(array[0], str)):
        return _of_array(series.to_numpy())
    if dtype.name == "category":
        levels = dtype.categories
        return _of_dictionary(
            array.codes, len(levels), lambda kept: levels[kept].tolist(), unused, dtype.ordered
        )
    if hasattr(dtype, "pyarrow_dtype"):
        return _of_arrow(array.__arrow_array__(), unused)
    if dtype.kind == "f":
        return _of_array(series.to_numpy(dtype.type, na_value=np.nan))
    if dtype.kind in "iu":
        return _unless_long(series.to_numpy(np.float64, na_value=np.nan), series.tolist)
    if getattr(dtype, "tz", None):
        return _of_times(array.tz_convert(None).to_numpy(), zoned=True)
    codes, levels = series.factorize()
    return Levels(codes, levels.tolist()).known()


def _of_polars(series: Any, unused: bool) -> Numbers | Levels:
    import polars as pl

    def codes_of(enum: Any) -> Any:
        return enum.to_physical().cast(pl.Int64).fill_null(-1).to_numpy()

    dtype = series.dtype
    if dtype.is_float():
        return _of_array(series.to_numpy())
    if dtype.is_integer():
        return _unless_long(series.cast(pl.Float64).to_numpy(), series.to_list)
    if dtype.is_decimal():  # only the cast from text is correctly rounded
        return Numbers(series.cast(pl.String).cast(pl.Float64).to_numpy())
    if dtype in (pl.Date, pl.Datetime, pl.Duration):
        return _of_times(series.to_numpy(), zoned=bool(getattr(dtype, "time_zone", None)))
    if dtype == pl.Enum:
        levels = dtype.categories
        return _of_dictionary(
            codes_of(series), len(levels), lambda kept: levels[kept].to_list(), unused, True
        )
    if dtype in (pl.String, pl.Categorical) and len(series) > FEW_ROWS:
        text = series.cast(pl.String)
        levels = text.drop_nulls().unique(maintain_order=True)
        found = Levels(codes_of(text.cast(pl.Enum(levels))), levels.to_list())
    else:
        found = factorize(series.to_list())
    return replace(found, categorical=dtype == pl.Categorical)


def _of_arrow(array: Any, unused: bool) -> Numbers | Levels:
    import pyarrow as pa

    def codes_of(encoded: Any) -> Any:
        return encoded.indices.cast("int64").fill_null(-1).to_numpy()

    def of_chunk(chunk: Any) -> Levels:
        levels = chunk.dictionary
        return _of_dictionary(
            codes_of(chunk),
            len(levels),
            lambda kept: levels.take(kept).to_pylist(),
            unused,
            ordered,
        )

    array, kind = pa.chunked_array([array]) if isinstance(array, pa.Array) else array, array.type
    if pa.types.is_floating(kind):
        return _of_array(array.to_numpy())
    if pa.types.is_integer(kind):
        return _unless_long(array.to_numpy().astype(np.float64), array.to_pylist)
    if pa.types.is_decimal(kind):  # only the cast from text is correctly rounded
        return Numbers(array.cast("string").cast("float64").to_numpy())
    if pa.types.is_timestamp(kind) or pa.types.is_duration(kind) or pa.types.is_date32(kind):
        return _of_times(array.to_numpy(), zoned=bool(getattr(kind, "tz", None)))
    if pa.types.is_dictionary(kind):
        ordered = kind.ordered
        return _joined([*map(of_chunk, array.chunks)])
    if kind in (pa.string(), pa.large_string(), pa.bool_()):
        encoded = array.dictionary_encode().combine_chunks()
        return Levels(codes_of(encoded), encoded.dictionary.to_pylist())
    return factorize(array.to_pylist())


def _joined(chunks: list[Levels]) -> Levels:
    starts = np.cumsum([0, *(len(chunk.levels) for chunk in chunks[:-1])])
    pairs = zip(chunks, starts, strict=True)
    codes = np.concatenate([np.where(c.codes < 0, -1, c.codes + start) for c, start in pairs])
    levels = [level for chunk in chunks for level in chunk.levels]
    return replace(chunks[0], codes=codes, levels=levels).known()
