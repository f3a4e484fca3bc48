"""A table of mixed columns as rows of floats, with the schema that says how.

Numbers stay as they are, times become microseconds, and a level becomes its code. Missing values
and identifiers become NaN.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any, overload

import numpy as np
from sklearn.base import BaseEstimator

from bosket import _core
from bosket._data._arrays import refuse_infinity, stored_values, with_stored_values
from bosket._data._columns import Levels, Numbers, as_levels
from bosket._data._encoding import all_missing, encode
from bosket._data._matching import match, record
from bosket._data._schema import IDENTIFIER, NUMERIC, Column, Schema, positions_of
from bosket._data._sources import BOOLEAN, FLOAT32, OTHER, Name, Source, gather, open_table
from bosket._data._survey import Survey, in_order, parsed
from bosket._data._weights import Frequencies
from bosket._parameters import choices
from bosket._typing import Booleans, Data, HandleUnknown, Reals, Rows, is_sparse

HANDLE_UNKNOWN = choices(HandleUnknown)


def read_table(
    X: Data,
    categorical_features: Data | None = None,
    estimator: BaseEstimator | None = None,
    *,
    frequencies: Frequencies | None = None,
    unused_levels: bool = True,
) -> tuple[Reals, Schema]:
    """The rows and the schema of a training table. An `estimator` keeps the schema.

    `frequencies` say how many rows each stands for, by which identifiers are told from levels.
    A source that was opened as sparse gives sparse rows.
    """
    source = open_table(X)
    schema = Schema.of_numbers(source)
    marked = _marked(source, categorical_features, schema)
    found, columns = {}, _dummies(source, schema)
    others = np.flatnonzero((source.storage == OTHER) | (source.storage == BOOLEAN)).tolist()
    for at in sorted(marked.union(others) - columns.keys()):
        found[at] = _training_column(source, at, at in marked, unused_levels)
        survey = Survey.of(found[at], frequencies, marked=at in marked)
        columns[at] = survey.judged(schema.names[at])
    for at in _declared_identifiers(source) - marked:
        found[at] = Numbers(all_missing(source.shape[0]))
        columns[at] = {**schema[at], "kind": "identifier"}
    schema = schema.describing(columns) if columns else schema
    in_array = source.names is None
    rows = gather(
        source, None, {at: encode(found[at], schema, at, in_array=in_array) for at in found}
    )
    if not np.isfinite(_core.largest_magnitude(stored_values(rows))):
        refuse_infinity(rows, schema.names)
        schema = _with_gaps_noted(schema, rows, judge_empty=not in_array)
    _require_a_column(schema)
    if estimator is not None:
        record(estimator, schema)
    return rows, schema


def survey_table(
    X: Data, categorical_features: Data | None, frequencies: Frequencies | None
) -> list[Survey]:
    """A summary of each column of one part of a training table."""
    source = open_table(X)
    marked = _marked(source, categorical_features, Schema.numeric(source.shape[1], source.names))
    surveys = []
    for at in range(source.shape[1]):
        found = _training_column(source, at, at in marked, unused_levels=True)
        surveys.append(Survey.of(found, frequencies, marked=at in marked))
    return surveys


def schema_from(surveys: list[Survey], names: list[Name] | None) -> Schema:
    """The schema of the table whose parts were surveyed."""
    schema = Schema.numeric(len(surveys), names)
    schema = schema.describing(
        {at: surveys[at].judged(schema.names[at]) for at in range(len(schema))}
    )
    _require_a_column(schema)
    return schema


@overload
def read_like(
    X: Data,
    schema: Schema,
    estimator: BaseEstimator | None = ...,
    *,
    must_know: Callable[[int], bool] | None = ...,
    name: str = ...,
) -> Reals: ...
@overload
def read_like(
    X: Data,
    schema: Schema,
    estimator: BaseEstimator | None = ...,
    *,
    accept_sparse: bool,
    for_thresholds: bool = ...,
    must_know: Callable[[int], bool] | None = ...,
    name: str = ...,
) -> Rows: ...
def read_like(
    X: Data,
    schema: Schema,
    estimator: BaseEstimator | None = None,
    *,
    accept_sparse: bool = False,
    must_know: Callable[[int], bool] | None = None,
    for_thresholds: bool = False,
    name: str = "X",
) -> Rows:
    """New rows under a stored schema: columns match by name, and levels by value.

    `must_know` tells the columns in which a batch of unseen levels is an error. `for_thresholds`
    makes a number compare with those of training alike in float32 and in float64.
    """
    rows: Rows
    if type(X) is dict and (row := _plain_record(X, schema)) is not None:
        rows, float32 = np.array([row], np.float64), np.zeros(len(row), bool)
    else:
        rows, float32 = _encoded(X, schema, estimator, accept_sparse, must_know, name)
        refuse_infinity(rows, schema.names)
    return _in_fitted_precision(rows, float32, schema) if for_thresholds else rows


def read_request(X: Data, schema: Schema) -> Reals | None:
    """A service's usual request in a microsecond: a plain dict, or an array like that of training.

    None for anything else. The array's shape and cells are yet to be checked.
    """
    if type(X) is np.ndarray:
        return X if X.dtype == schema.array_dtype else None
    if type(X) is dict and not schema.has_float32 and (row := _plain_record(X, schema)):
        return np.array([row], np.float64)
    return None


def read_more(
    X: Data, schema: Schema, categorical_features: Data | None, estimator: BaseEstimator
) -> Reals:
    """Further training rows. The estimator's schema gains their new levels, after the old ones.

    A column that has held no value so far takes its kind from these rows.
    """
    source = open_table(X)
    positions = match(source, schema, estimator)
    marked = positions_of(categorical_features, schema.names, "categorical_features")
    grown = {}
    for at, levels in schema.levels.items():
        position, is_nominal = at if positions is None else int(positions[at]), at in marked
        found = _training_column(source, position, is_nominal or bool(levels), False)
        if levels:
            grown[at] = _with_new_levels(schema, at, as_levels(found))
        else:
            grown[at] = Survey.of(found, None, marked=is_nominal).judged(schema.names[at])
    schema = schema.describing(grown)
    rows = read_like(source, schema)
    record(estimator, _with_gaps_noted(schema, rows, judge_empty=False))
    return rows


def read_without(
    X: Data,
    schema: Schema,
    hidden: int,
    estimator: BaseEstimator,
    must_know: Callable[[int], bool] | None,
) -> Reals:
    """New rows in which one column is missing. A frame need not have that column at all."""
    ignored: Column = {**schema[hidden], "kind": "identifier"}
    return read_like(X, schema.describing({hidden: ignored}), estimator, must_know=must_know)


def _require_a_column(schema: Schema) -> None:
    identifiers = np.flatnonzero(schema.kinds == IDENTIFIER).tolist()
    if identifiers and not ((schema.kinds == NUMERIC).any() or any(schema.levels.values())):
        raise ValueError(
            f"Column {schema.names[identifiers[0]]!r} has another text in nearly every row, so it "
            "is taken for an identifier, and no column is left. If this is a file read with the "
            "wrong separator, read it again. If these are categories, give the column a "
            "categorical type or list it in categorical_features."
        )


def _marked(source: Source, categorical_features: Data | None, schema: Schema) -> set[int]:
    marked = positions_of(categorical_features, schema.names, "categorical_features")
    if marked and source.is_sparse:
        raise ValueError("categorical_features needs a dense X; this one is sparse.")
    return marked


def _declared_identifiers(source: Source) -> set[int]:
    """Those that `read_spss`, or the user, listed in a pandas frame's `attrs`."""
    attrs = getattr(vars(source).get("native"), "attrs", None)
    listed = attrs.get("identifiers", ()) if isinstance(attrs, Mapping) else ()
    return {at for at, name in enumerate(source.names or ()) if name in listed} if listed else set()


def _dummies(source: Source, schema: Schema) -> dict[int, Column]:
    """The boolean columns that hold both values. Being their own codes, they join the block."""
    if not len(positions := np.flatnonzero(source.storage == BOOLEAN)):
        return {}
    values = source.block(positions)
    counts = np.stack([(values == 0).sum(axis=0), (values == 1).sum(axis=0)], axis=1)
    return {
        at: Survey([False, True], own).judged(schema.names[at])
        for at, own in zip(positions.tolist(), counts, strict=True)
        if own.all()
    }


def _training_column(source: Source, at: int, marked: bool, unused_levels: bool) -> Any:
    found = source.column(at, unused_levels=unused_levels)
    if isinstance(found, Numbers) or marked or source.names is not None:
        return found
    has_text = any(isinstance(level, str | bytes) for level in found.levels)
    return (has_text and parsed(found)) or found


def _with_new_levels(schema: Schema, at: int, found: Levels) -> Column:
    column, index = schema[at], schema.indexes[at]
    encode(found, schema, at, in_array=False)  # refuses values of another type
    new = [level for level in found.canonical().levels if index.find(level) < 0]
    return {**column, "levels": column["levels"] + (new if found.declared else in_order(new))}


def _encoded(
    X: Data,
    schema: Schema,
    estimator: BaseEstimator | None,
    accept_sparse: bool,
    must_know: Callable[[int], bool] | None,
    name: str,
) -> tuple[Rows, Booleans]:
    """The rows, and which columns came as float32."""
    source = open_table(X, accept_sparse=accept_sparse, name=name)
    positions = match(source, schema, estimator, name)
    storage = source.storage if positions is None else source.storage[positions]
    float32 = storage == FLOAT32
    converted: dict[int, Reals] = {}
    as_given = ((storage != OTHER) & schema.holds_numbers) | ((storage == BOOLEAN) & schema.dummies)
    for at in np.flatnonzero(~as_given).tolist():
        if source.is_sparse:
            raise ValueError(f"{name} is sparse, but the training table held more than numbers.")
        if schema.kinds[at] == IDENTIFIER:
            converted[at] = all_missing(source.shape[0])
            continue
        found = source.values(at if positions is None else int(positions[at]))
        in_array = source.names is None
        converted[at] = encode(found, schema, at, in_array=in_array, must_know=must_know)
        float32[at] = converted[at].dtype == np.float32
    return gather(source, positions, converted), float32


def _plain_record(record: Mapping[Any, Any], schema: Schema) -> list[float] | None:
    """A service's usual request, without an array for each column. None for any other."""
    if schema.record_fields is None:
        return None
    row = [np.nan] * len(schema)
    try:
        for at, name, codes in schema.record_fields:
            value = record[name]
            if value is None or (type(value) is float and value != value):
                continue
            if codes is not None:
                row[at] = codes[value]
            elif (type(value) is float or type(value) is int) and -1e308 < value < 1e308:
                row[at] = float(value)
            else:
                return None
    except (KeyError, TypeError):
        return None
    return row


def _in_fitted_precision(rows: Rows, float32: Booleans, schema: Schema) -> Rows:
    """Rows that fall on the same side of a threshold whether they came as float32 or not.

    A column that was float32 in training is rounded to that. In one that was not, a float32 value
    stands for all numbers that round to it. It becomes the least of them, so that it is at most a
    threshold if it is at most that threshold in float32.
    """
    changed = (float32 != schema.float32) & schema.holds_numbers
    if not changed.any():
        return rows
    narrowed, widened = changed & schema.float32, changed & ~schema.float32
    values = stored_values(rows).astype(np.float64)
    step = 2**15 // math.prod(values.shape[1:]) + 1  # so many stay in the cache
    for first in range(0, len(values), step):
        part = values[first : first + step]
        columns = rows.indices[first : first + step] if is_sparse(rows) else slice(None)
        if narrowed.any():
            with np.errstate(over="ignore"):
                np.copyto(part, part.astype(np.float32), where=narrowed[columns])
        # Half a step of float32 is 2**28 steps of float64.
        signs = ((part > 0).view(np.int8) - (part < 0).view(np.int8)) * widened[columns]
        part.view(np.int64)[...] -= signs * np.int32(2**28 - 1)
    return with_stored_values(rows, values)


def _with_gaps_noted(schema: Schema, rows: Rows, *, judge_empty: bool) -> Schema:
    absent = np.isnan(stored_values(rows))
    if is_sparse(rows):
        gaps = rows.indices[absent]
    else:
        gaps = absent.any(axis=0) & (schema.kinds != IDENTIFIER)
    empty: Iterable[int] = ()
    if judge_empty and not is_sparse(rows):
        empty = np.flatnonzero(absent.all(axis=0) & (schema.kinds == NUMERIC)).tolist()
    schema = schema.describing({at: Survey().judged(schema.names[at]) for at in empty})
    schema.has_missing[gaps] = True
    return schema
