"""One column of a mixed table, from whichever library, as numbers or as numbered levels."""

import datetime as dt
from dataclasses import dataclass, replace
from decimal import Decimal
from numbers import Real
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from bosket._typing import Integers, Reals

_MICROSECOND = dt.timedelta(microseconds=1)
_EPOCH = dt.datetime(1970, 1, 1)


@dataclass(frozen=True)
class Numbers:
    """Values with NaN for missing. Times are microseconds, from 1970 unless they are durations."""

    values: Reals
    unit: str = "number"  # or "date", "time", "datetime", "datetime with time zone", "duration"


@dataclass(frozen=True)
class Levels:
    """For each row its place in `levels`, or -1 for missing."""

    codes: Integers
    levels: list[Any]
    declared: bool = False  # by a categorical type, which also fixes their order
    ordered: bool = False

    def recoded(self, by_level: Any) -> NDArray[Any]:
        """For each row the entry of its level, and NaN for missing."""
        return np.append(np.asarray(by_level, np.float64), np.nan)[self.codes]


def read_column(column: NDArray[Any] | nw.Series[Any], name: object) -> Numbers | Levels:
    try:
        found = _of_array(column) if isinstance(column, np.ndarray) else _of_series(column)
        return found if isinstance(found, Numbers) else _with_plain_levels(found)
    except TypeError as error:
        raise TypeError(
            f"Column {name!r} cannot be used ({error}): the argument must be a table of strings, "
            "booleans, categories, dates and numbers. Convert or drop the column."
        ) from None


def _with_plain_levels(found: Levels) -> Levels:
    if set(map(type, found.levels)) <= {str, int, float}:
        return found
    return replace(found, levels=[*map(_plain, found.levels)])


def _plain(level: Any) -> Any:
    """A value of Python's own types. Intervals and the like go by their text."""
    if isinstance(level, np.datetime64 | np.timedelta64):
        level = level.astype(f"{level.dtype.kind}8[us]")
    level = getattr(level, "start_time", level)  # of a period
    level = level.item() if isinstance(level, np.generic) else level
    if isinstance(level, dt.datetime | dt.timedelta | Decimal):
        found = as_numbers(Levels(np.zeros(1, int), [level]))
        return in_unit(found.values[0], found.unit) if found else level
    if isinstance(level, str | bytes | int | float | dt.date | dt.time):
        return level
    if isinstance(level, complex) or repr(level) == object.__repr__(level):
        raise TypeError(f"it holds {type(level).__name__}")
    return str(level)


def _of_array(values: NDArray[Any]) -> Numbers | Levels:
    if np.ma.isMaskedArray(values):
        masked: Any = values
        plain = _of_array(masked.data)
        if isinstance(plain, Numbers):
            return Numbers(np.where(masked.mask, np.nan, plain.values), plain.unit)
        return _without(plain, np.ma.getmaskarray(values))
    kind = values.dtype.kind
    if kind == "f" or (kind in "iu" and fit_floats(values.min(), values.max())):
        return Numbers(values if kind == "f" else values.astype(np.float64))
    if kind in "mM":
        return _of_times(values, "duration" if kind == "m" else "datetime")
    if kind == "b":
        return _present(Levels(values.astype(np.int8), [False, True]))
    if kind not in "OUSTiu":
        raise TypeError(f"it holds {values.dtype}")
    return factorize(values)


def fit_floats(*integers: Any) -> bool:
    """Larger integers are kept as they are, in case they are codes and not amounts."""
    return all(is_missing(each) or abs(int(each)) < 2**53 for each in integers)


def _of_times(values: NDArray[Any], unit: str) -> Numbers:
    if values.dtype == "datetime64[D]":
        unit = "date"
    microseconds = values.astype(f"{values.dtype.kind}8[us]")
    return Numbers(np.where(np.isnat(values), np.nan, microseconds.view(np.int64)), unit)


def _of_series(series: nw.Series[Any]) -> Numbers | Levels:
    dtype, native = series.dtype, series.to_native()
    if dtype.is_integer() and not fit_floats(series.min(), series.max()):
        return factorize(series.to_list())
    if dtype.is_numeric():
        return Numbers((series if dtype == nw.Float32 else series.cast(nw.Float64)).to_numpy())
    if isinstance(dtype, nw.Datetime) and dtype.time_zone:
        universal = series.dt.convert_time_zone("UTC").dt.replace_time_zone(None)
        return _of_times(_times_of(universal, "M"), "datetime with time zone")
    if dtype in (nw.Datetime, nw.Date):
        return _of_times(_times_of(series, "M"), "date" if dtype == nw.Date else "datetime")
    if dtype == nw.Duration:
        return _of_times(_times_of(series, "m"), "duration")
    if dtype.is_nested():
        raise TypeError(f"it holds {dtype}")

    if series.implementation.is_pandas_like():
        if native.dtype.name == "category":
            codes, levels = native.cat.codes.to_numpy(), native.cat.categories.tolist()
            return Levels(codes, levels, declared=True, ordered=native.cat.ordered)
        if dtype != nw.Categorical:
            codes, levels = native.factorize()
            return Levels(codes, levels.tolist())
        native = series.to_arrow()
    elif series.implementation.is_polars():
        return _of_polars(series)
    return _of_arrow(native, declared=dtype == nw.Categorical)


def _times_of(series: nw.Series[Any], kind: str) -> NDArray[Any]:
    values = series.to_numpy()
    if values.dtype == object:  # Arrow's types within pandas
        values = series.to_arrow().to_numpy(zero_copy_only=False)
    return values.astype(f"{kind}8[us]")


def _of_polars(series: nw.Series[Any]) -> Levels:
    if isinstance(series.dtype, nw.Enum):
        codes = series.to_native().to_physical().cast(int).fill_null(-1).to_numpy()
        return Levels(codes, list(series.dtype.categories), declared=True, ordered=True)
    if series.dtype not in (nw.String, nw.Categorical):
        return factorize(series.to_native().to_list())
    text = series.cast(nw.String)
    levels = text.drop_nulls().unique().to_list()
    codes = text.cast(nw.Enum(levels)).to_native().to_physical().cast(int).fill_null(-1)
    return Levels(codes.to_numpy(), levels, declared=False)


def _of_arrow(array: Any, *, declared: bool) -> Levels:
    if str(array.type) == "null":
        return Levels(np.full(len(array), -1), [])
    encoded = array.dictionary_encode()
    if hasattr(encoded, "combine_chunks"):
        encoded = encoded.unify_dictionaries().combine_chunks()
    codes = encoded.indices.cast("int64").fill_null(-1).to_numpy()
    found = Levels(codes, encoded.dictionary.to_pylist(), declared, encoded.type.ordered)
    return _known(found)


def is_missing(value: Any) -> bool:
    """None, NaN, NaT or pandas' NA."""
    return value is None or type(value).__name__ == "NAType" or bool(value != value)


def factorize(values: Any) -> Levels:
    """The distinct values of a sequence, in order of appearance."""
    items = values.tolist() if isinstance(values, np.ndarray) else values
    places = {value: place for place, value in enumerate(dict.fromkeys(items))}
    codes = np.fromiter(map(places.__getitem__, items), np.intp, len(items))
    return _known(Levels(codes, list(places)))


def _keeping(found: Levels, kept: NDArray[np.bool_]) -> Levels:
    if kept.all():
        return found
    places = np.append(np.where(kept, np.cumsum(kept) - 1, -1), -1)
    levels = [level for level, keep in zip(found.levels, kept, strict=True) if keep]
    return Levels(places[found.codes], levels, found.declared, found.ordered)


def _known(found: Levels) -> Levels:
    return _keeping(found, np.array([not is_missing(level) for level in found.levels], bool))


def _present(found: Levels) -> Levels:
    return _keeping(found, np.bincount(found.codes + 1, minlength=len(found.levels) + 1)[1:] > 0)


def _without(found: Levels, absent: NDArray[np.bool_]) -> Levels:
    return _present(Levels(np.where(absent, -1, found.codes), found.levels))


def sort_of(value: Any) -> str:
    """What kind of thing a level is. Values of different sorts never match."""
    if isinstance(value, str | bytes):
        return "text"
    if isinstance(value, bool | np.bool_):
        return "boolean"
    if isinstance(value, Real | Decimal):
        return "number"
    if isinstance(value, dt.datetime):
        return "datetime with time zone" if value.tzinfo else "datetime"
    if isinstance(value, dt.date):
        return "date"
    if isinstance(value, dt.timedelta):
        return "duration"
    return type(value).__name__


def as_numbers(found: Levels) -> Numbers | None:
    """The column as numbers, if its levels are all numbers or all times of one sort."""
    sorts = set(map(sort_of, found.levels))
    if sorts <= {"number", "boolean"}:
        return Numbers(found.recoded(found.levels))
    if sorts == {"duration"}:
        return Numbers(found.recoded([each / _MICROSECOND for each in found.levels]), "duration")
    if sorts == {"time"}:
        moments = [dt.datetime.combine(_EPOCH, each, None) for each in found.levels]
        return Numbers(found.recoded([*map(_microseconds, moments)]), "time")
    if sorts <= {"date", "datetime"} or sorts == {"datetime with time zone"}:
        return Numbers(found.recoded([*map(_microseconds, found.levels)]), max(sorts))
    return None


def _microseconds(moment: Any) -> float:
    if not isinstance(moment, dt.datetime):
        moment = dt.datetime.combine(moment, dt.time())
    epoch = _EPOCH.replace(tzinfo=dt.UTC) if moment.tzinfo else _EPOCH
    return float((moment - epoch) // _MICROSECOND)


def as_levels(found: Numbers) -> Levels:
    """The distinct numbers as levels, with whole ones as integers."""
    known = ~np.isnan(found.values)
    distinct = np.unique(found.values[known])
    codes = np.where(known, np.searchsorted(distinct, found.values), -1)
    return Levels(codes, [in_unit(number, found.unit) for number in distinct.tolist()])


def in_unit(number: float, unit: str) -> Any:
    """The value that a number stands for. A time is rounded down."""
    if unit == "number":
        return int(number) if float(number).is_integer() and abs(number) < 2**53 else float(number)
    elapsed = int(np.floor(number)) * _MICROSECOND
    if unit == "duration":
        return elapsed
    moment = _EPOCH + elapsed
    if unit == "date":
        return moment.date()
    if unit == "time":
        return moment.time()
    return moment if unit == "datetime" else moment.replace(tzinfo=dt.UTC)
