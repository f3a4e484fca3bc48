"""The reader of mixed tables, for trees and whatever else takes columns of several kinds.

A table becomes a C-ordered float array, and a schema that says how. Numbers stay as they are, times
become microseconds, a nominal or ordinal value becomes the number of its level, and whatever is
missing becomes NaN.
"""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, Literal, TypeAlias, TypedDict

import narwhals.stable.v2 as nw
import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator
from sklearn.utils import check_array
from sklearn.utils.validation import validate_data

from bosket._data._columns import (
    Levels,
    Numbers,
    as_levels,
    as_numbers,
    fit_floats,
    read_column,
    sort_of,
)
from bosket._data._numbers import (
    MOST_ROWS,
    contiguous,
    locate,
    read_rows,
    refuse_moved_columns,
    stored_values,
)
from bosket._data._text import refuse_amounts_as_text
from bosket._parameters import ARRAY, NONE, Rule, one_of
from bosket._typing import Data, Reals, Rows

COLUMNS = NONE | one_of("from_dtype") | Rule("a list of names, places or booleans", ARRAY.allows)
CATEGORICAL_FEATURES = COLUMNS


class Column(TypedDict):
    name: str | int  # its place, in an array
    title: str  # what to call it in print and in SQL
    kind: Literal["numeric", "nominal", "ordinal"]
    unit: str  # of a numeric column: "number", or a sort of time
    levels: list[Any]
    has_missing: bool


Schema: TypeAlias = list[Column]


def read_table(
    X: Data,
    categorical_features: Data | None = None,
    estimator: BaseEstimator | None = None,
    *,
    accept_sparse: bool = False,
) -> tuple[Rows, Schema]:
    """The rows and the schema of a training table. An `estimator` records the columns.

    An array of floats is not copied, and a sparse matrix stays sparse.
    """
    table = _open(X, accept_sparse)
    names = _names(table)
    marked = places_of(categorical_features, names, "categorical_features")
    if marked and sparse.issparse(table):
        raise ValueError("categorical_features needs a dense X; this one is sparse.")
    if _is_numeric(table) and not marked:
        rows = table
        schema = [numeric_column(name) for name in names]
    else:
        columns = [_read(table, at, name) for at, name in enumerate(names)]
        schema = [_describe(columns[at], name, at in marked) for at, name in enumerate(names)]
        rows = _stack([_encode(*pair) for pair in zip(columns, schema, strict=True)])
    for column in schema if isinstance(table, nw.DataFrame) else []:
        column["title"] = str(column["name"])
    _refuse_infinity(rows, schema)
    for at in _with_missing(rows):
        schema[at]["has_missing"] = True
    if estimator is not None:
        named = all(isinstance(name, str) for name in names)
        validate_data(estimator, X if named else rows, skip_check_array=True)
    return rows, schema


def read_like(
    X: Data, schema: Schema, estimator: BaseEstimator | None = None, *, accept_sparse: bool = False
) -> Rows:
    """New rows under a stored schema: columns match by name, and levels by value.

    Further columns of a frame are ignored, and a level that the schema lacks counts as missing.
    """
    table = _open(X, accept_sparse)
    places = _match(table, schema, estimator)
    if _is_numeric(table) and all(column["unit"] == "number" for column in schema):
        rows = table
    elif sparse.issparse(table):
        raise ValueError("X is sparse, but the training table held more than numbers.")
    else:
        pairs = zip(places, schema, strict=True)
        rows = _stack([_encode(_read(table, at, column["name"]), column) for at, column in pairs])
    _refuse_infinity(rows, schema)
    return rows


def read_more(
    X: Data, schema: Schema, categorical_features: Data | None, estimator: BaseEstimator
) -> tuple[Rows, Schema]:
    """Further training rows, and the schema with their new levels after the old ones.

    A column that has held no value so far takes its kind from these rows.
    """
    table = _open(X, accept_sparse=False)
    places = _match(table, schema, estimator)
    names = [column["name"] for column in schema]
    marked = places_of(categorical_features, names, "categorical_features")
    grown, encoded = [], []
    for at, (place, old) in enumerate(zip(places, schema, strict=True)):
        found, column = _read(table, place, old["name"]), old.copy()
        if old["kind"] != "numeric":
            _encode(found, old)  # refuses values of another type
            new = _describe(found, old["name"], at in marked or bool(old["levels"]))
            column = column if old["levels"] else new | {"title": old["title"]}
            column["levels"] = list(dict.fromkeys(old["levels"] + new["levels"]))
        encoded.append(_encode(found, column))
        column["has_missing"] = old["has_missing"] or bool(np.isnan(encoded[-1]).any())
        grown.append(column)
    rows = _stack(encoded)
    _refuse_infinity(rows, grown)
    return rows, grown


def read_without(X: Data, schema: Schema, hidden: int, estimator: BaseEstimator) -> Rows:
    """New rows in which one column is missing. A frame need not have that column at all."""
    table = _open(X, accept_sparse=False)
    if isinstance(table, nw.DataFrame) and isinstance(schema[hidden]["name"], str):
        others = schema[:hidden] + schema[hidden + 1 :]
        if all(column["name"] in _names(table) for column in others) and others:
            return np.insert(read_like(X, others, estimator), hidden, np.nan, axis=1)
    rows = read_like(X, schema, estimator).copy()
    rows[:, hidden] = np.nan
    return rows


def _open(X: Data, accept_sparse: bool) -> Any:
    """X as a data frame, or as a two-dimensional array that holds floats if it holds numbers."""
    table: Any
    if type(X) is np.ndarray and X.dtype in (np.float64, np.float32) and X.ndim == 2 and X.size:
        table = contiguous(X)
    elif isinstance(frame := nw.from_native(X, pass_through=True), nw.DataFrame):
        table = frame
    elif isinstance(frame, nw.LazyFrame):
        raise TypeError("X is a lazy frame. Collect it first.")
    elif sparse.issparse(X):
        table = read_rows(X, accept_sparse=accept_sparse, finite=False)
    else:
        table = _as_array(X)
    if 0 in table.shape:
        check_array(np.empty(table.shape))
    if max(table.shape) > MOST_ROWS:
        raise ValueError(f"X has shape {table.shape}; the limit is {MOST_ROWS:,} either way.")
    return table


def _as_array(X: Data) -> Any:
    array = X if isinstance(X, np.ndarray) else np.asarray(X)
    if array.dtype.kind in "US" and array is not X:
        array = np.asarray(X, dtype=object)  # numbers beside text have been made text
    kind = array.dtype.kind
    if kind in "fc" or (kind in "iu" and (not array.size or fit_floats(array.min(), array.max()))):
        return read_rows(array, finite=False)
    if array.ndim != 2:
        raise ValueError(
            f"X must be a table of two dimensions, but has shape {array.shape}. Reshape your data "
            "with reshape(-1, 1) if it is one column, or with reshape(1, -1) if it is one row."
        )
    return array


def _is_numeric(table: Any) -> bool:
    return not isinstance(table, nw.DataFrame) and table.dtype.kind == "f"


def _names(table: Any) -> list[str | int]:
    if not isinstance(table, nw.DataFrame):
        return list(range(table.shape[1]))
    return [int(name) if isinstance(name, Integral) else str(name) for name in table.columns]


def _read(table: Any, at: int, name: object) -> Numbers | Levels:
    is_frame = isinstance(table, nw.DataFrame)
    return read_column(table.get_column(table.columns[at]) if is_frame else table[:, at], name)


def places_of(columns: Data | None, names: Sequence[str | int], parameter: str) -> set[int]:
    """The places of the columns given by name, by place or by a mask."""
    by_dtype = isinstance(columns, str) and columns == "from_dtype"  # which always counts
    given = [] if columns is None or by_dtype else list(columns)
    if given and all(isinstance(entry, bool | np.bool_) for entry in given):
        if len(given) != len(names):
            raise ValueError(
                f"{parameter} is a mask of {len(given)}, but X has {len(names)} columns."
            )
        return set(np.flatnonzero(given).tolist())
    places = set()
    for entry in given:
        if isinstance(entry, str) and entry in names:
            places.add(names.index(entry))
        elif isinstance(entry, Integral) and -len(names) <= int(entry) < len(names):
            places.add(int(entry) % len(names))
        else:
            raise ValueError(f"{parameter} lists {entry!r}, which is not a column of X.")
    return places


def _match(table: Any, schema: Schema, estimator: BaseEstimator | None) -> Sequence[int]:
    """The place in the table of each column of the schema."""
    has_names = isinstance(table, nw.DataFrame) and any(
        isinstance(each["name"], str) for each in schema
    )
    if isinstance(table, nw.DataFrame):
        places = {name: at for at, name in enumerate(_names(table))}
        absent = [column["name"] for column in schema if column["name"] not in places]
        if not absent and (has_names or len(places) == len(schema)):
            return [places[column["name"]] for column in schema]
        if has_names and any(isinstance(name, str) for name in places):
            raise ValueError(f"X lacks columns that the model was fitted on: {absent[:10]}.")
        refuse_moved_columns([column["name"] for column in schema], _names(table))
    if table.shape[1] != len(schema):
        owner = "the model" if estimator is None else type(estimator).__name__
        raise ValueError(
            f"X has {table.shape[1]} features, but {owner} is expecting {len(schema)} features "
            "as input."
        )
    return range(len(schema))


def numeric_column(name: str | int, unit: str = "number") -> Column:
    return _column(name, "numeric", unit, [])


def _column(
    name: str | int, kind: Literal["numeric", "nominal", "ordinal"], unit: str, levels: list[Any]
) -> Column:
    return {
        "name": name,
        "title": name if isinstance(name, str) else f"x{name}",
        "kind": kind,
        "unit": unit,
        "levels": levels,
        "has_missing": False,
    }


def _describe(found: Numbers | Levels, name: str | int, marked: bool) -> Column:
    if np.isnan(found.values).all() if isinstance(found, Numbers) else not found.levels:
        found = Levels(np.empty(0, int), [], declared=True)  # whatever it holds later is unseen
    if isinstance(found, Numbers):
        if not marked:
            return numeric_column(name, found.unit)
        if np.isinf(found.values).any():
            raise ValueError(f"Column {name!r} holds infinity. Drop or fill such values.")
        found = as_levels(found)
    levels = found.levels
    if not found.declared:
        sorts = sorted(set(map(sort_of, levels)))
        if not marked and sorts != ["boolean"] and (numbers := as_numbers(found)):
            return numeric_column(name, numbers.unit)
        if len(sorts) > 1 and not marked:
            examples = {sort_of(level): level for level in reversed(levels)}
            raise TypeError(
                f"Column {name!r} mixes {' and '.join(f'{s} ({examples[s]!r})' for s in sorts)}. "
                "Convert it to one type, with None or NaN where a value is missing."
            )
        if not marked and sorts == ["text"]:
            refuse_amounts_as_text(levels, name)
        try:
            levels = sorted(levels)
        except TypeError:
            levels = sorted(levels, key=lambda level: (sort_of(level), str(level)))
    return _column(name, "ordinal" if found.ordered and not marked else "nominal", "", levels)


def _family(sort: str) -> str:
    return {"boolean": "number", "date": "datetime"}.get(sort, sort)


def _encode(found: Numbers | Levels, column: Column) -> Reals:
    if column["kind"] == "numeric":
        numbers = found if isinstance(found, Numbers) else as_numbers(found)
        if numbers is None:
            assert isinstance(found, Levels)
            odd = next(each for each in found.levels[::-1] if sort_of(each) != column["unit"])
            raise _mismatch(column, column["unit"], f"{sort_of(odd)} ({odd!r})")
        if _family(numbers.unit) != _family(column["unit"]) and not np.isnan(numbers.values).all():
            raise _mismatch(column, column["unit"], numbers.unit)
        return numbers.values

    found = as_levels(found) if isinstance(found, Numbers) else found
    ours, theirs = ({*map(sort_of, levels)} for levels in (column["levels"], found.levels))
    if ours and theirs and {*map(_family, ours)}.isdisjoint(map(_family, theirs)):
        raise _mismatch(column, min(ours), min(theirs))
    codes = {level: code for code, level in enumerate(column["levels"])}
    recoded = found.recoded([codes.get(level, np.nan) for level in found.levels])
    return recoded.astype(np.float32) if len(codes) <= 2**24 else recoded


def _mismatch(column: Column, expected: str, found: str) -> TypeError:
    return TypeError(
        f"Column {column['name']!r} held values of type {expected} in training, and now holds "
        f"{found}. Convert it to the same type."
    )


def _stack(columns: Sequence[Reals]) -> Reals:
    single = all(column.dtype == np.float32 for column in columns)
    rows = np.empty((len(columns[0]), len(columns)), np.float32 if single else np.float64)
    block = 4096  # of rows, which stay in the cache while their columns are filled in
    for first in range(0, len(rows), block):
        for at, column in enumerate(columns):
            rows[first : first + block, at] = column[first : first + block]
    return rows


def _refuse_infinity(rows: Rows, schema: Schema) -> None:
    if (infinite := np.isinf(stored_values(rows))).any():
        where = locate(rows, infinite, [column["name"] for column in schema])
        raise ValueError(f"X has {where}. Replace infinity by a number, or by NaN for missing.")


def _with_missing(rows: Rows) -> list[int]:
    absent = np.isnan(stored_values(rows))
    if not absent.any():
        return []
    places = (
        np.unique(rows.indices[absent]) if sparse.issparse(rows) else absent.any(0).nonzero()[0]
    )
    return [int(place) for place in places]
