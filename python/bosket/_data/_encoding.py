"""A column's values as the numbers that the schema gives them."""

import datetime as dt
from collections.abc import Callable

import numpy as np

from bosket._data._columns import Levels, Numbers, as_levels, as_numbers
from bosket._data._schema import IDENTIFIER, NUMERIC, Schema
from bosket._data._sources import Name
from bosket._data._survey import parsed
from bosket._data._values import UNITS, LevelIndex, canonical, comparable, in_unit, plain, type_of
from bosket._typing import Reals

# Stray new values are missing. So many of them mean that the column has other codes now.
_LEAST_BATCH, _UNSEEN_SHARE = 20, 0.9

_FROM_ISO: dict[str, Callable[[str], object]] = {
    "datetime": dt.datetime.fromisoformat,
    "datetime with time zone": dt.datetime.fromisoformat,
    "time": dt.time.fromisoformat,
}


def encode(
    found: Numbers | Levels,
    schema: Schema,
    at: int,
    *,
    in_array: bool,
    must_know: Callable[[int], bool] | None = None,
) -> Reals:
    """Numbers, or the codes of levels, with NaN for missing values and unseen levels.

    `must_know` tells the columns in which a batch of unseen levels is an error.
    """
    name = schema.names[at]
    if schema.kinds[at] == NUMERIC:
        return _numbers(found, UNITS[schema.units[at]], name, in_array)
    if schema.kinds[at] == IDENTIFIER or not schema.levels[at]:
        return all_missing(len(found.values if isinstance(found, Numbers) else found.codes))
    index = schema.indexes[at]
    found = _of_fitted_type(as_levels(found), index, name)
    codes = [index.find(level) for level in found.levels]
    if must_know and len(found.codes) >= _LEAST_BATCH and -1 in codes and schema.repeats[at]:
        _refuse_other_codes(found, codes, schema, at, must_know)
    dtype = np.float32 if len(index.exact) <= 2**24 else np.float64
    return found.recoded([np.nan if code < 0 else code for code in codes], dtype)


def all_missing(n_rows: int) -> Reals:
    return np.full(n_rows, np.nan, np.float32)


def _numbers(found: Numbers | Levels, unit: str, name: Name, in_array: bool) -> Reals:
    if isinstance(found, Levels) and comparable(unit) in _FROM_ISO:
        found = _times_from_text(found, unit, name)
    numbers = parsed(found) if in_array else as_numbers(found)
    if numbers is None:
        assert isinstance(found, Levels)
        odd = next(each for each in found.canonical().levels[::-1] if type_of(each) != unit)
        raise _changed_type(name, unit, f"{type_of(odd)} ({odd!r})")
    if comparable(numbers.unit) != comparable(unit) and not np.isnan(numbers.values).all():
        raise _changed_type(name, unit, numbers.unit)
    return numbers.values


def _times_from_text(found: Levels, unit: str, name: Name) -> Levels:
    def time_of(level: object) -> object:
        if not isinstance(level, str | bytes) or (level := canonical(level)) is None:
            return level
        try:
            return plain(_FROM_ISO[comparable(unit)](str(level)))
        except ValueError:
            raise _changed_type(name, unit, f"text that is not ISO 8601 ({level!r})") from None

    return found.renamed([*map(time_of, found.levels)])


def _of_fitted_type(found: Levels, index: LevelIndex, name: Name) -> Levels:
    """Values that can be compared with the levels, and raise if there are none."""
    if all(level in index.exact for level in found.levels):
        return found
    found = found.renamed(
        [each if each in index.exact else canonical(each) for each in found.levels]
    )
    fitted = min(index.types)
    if {*map(comparable, index.types)} <= _FROM_ISO.keys():
        found = _times_from_text(found, fitted, name)
        if index.types == {"date"}:
            found = found.renamed([*map(_as_date, found.levels)])
        elif index.types == {"datetime"}:
            found = found.renamed([*map(_as_datetime, found.levels)])
    types = set(map(type_of, found.levels))
    if index.types == {"boolean"} and types <= {"number", "boolean"}:
        # Imputers and explainers put fractions into dummies, which scikit-learn's trees round.
        if odd := [level for level in found.levels if not 0 <= level <= 1]:
            raise _changed_type(name, "boolean", f"the number {odd[0]!r}")
        return found.renamed([level > 0.5 for level in found.levels])
    if types == {"number"} and index.has_numerals_among_codes:
        return found.renamed([str(in_unit(level, "number")) for level in found.levels])
    if types and {*map(comparable, index.types)}.isdisjoint(map(comparable, types)):
        raise _changed_type(name, fitted, f"{min(types)} ({found.levels[0]!r})")
    return found


def _as_date(value: object) -> object:
    is_midnight = isinstance(value, dt.datetime) and not value.tzinfo and value.time() == dt.time()
    return value.date() if isinstance(value, dt.datetime) and is_midnight else value


def _as_datetime(value: object) -> object:
    return dt.datetime.combine(value, dt.time()) if type(value) is dt.date else value


def _changed_type(name: Name, fitted: str, given: str) -> TypeError:
    return TypeError(
        f"Column {name!r} held values of type {fitted} in training, and now holds {given}. "
        "Convert it to the same type."
    )


def _refuse_other_codes(
    found: Levels, codes: list[int], schema: Schema, at: int, must_know: Callable[[int], bool]
) -> None:
    counts = found.counts()
    unseen = np.where(np.array(codes) < 0, counts, 0)
    if unseen.sum() >= _UNSEEN_SHARE * max(counts.sum(), _LEAST_BATCH) and must_know(at):
        examples = [found.levels[code] for code in np.argsort(-unseen)[:3] if unseen[code]]
        raise ValueError(
            f"Column {schema.names[at]!r} has unseen categories, such as {examples}, in "
            f"{unseen.sum():,} of {len(found.codes):,} rows; in training it had categories such as "
            f"{schema.levels[at][:3]}. Use the codes of training, or set handle_unknown='missing' "
            "to take these as missing."
        )
