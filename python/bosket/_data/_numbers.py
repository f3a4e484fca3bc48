"""A table for the methods that take only numbers, and the guards on its values."""

import math
from collections.abc import Sequence
from typing import Literal, overload

import numpy as np
from sklearn.base import BaseEstimator

from bosket import _core
from bosket._data._arrays import locate, stored_values
from bosket._data._columns import Levels, Numbers, as_numbers
from bosket._data._matching import match, record
from bosket._data._schema import Schema
from bosket._data._series import LONG_INTEGER
from bosket._data._sources import INTEGER, OTHER, Name, Source, gather, open_table
from bosket._data._survey import parsed
from bosket._data._values import canonical, type_of
from bosket._parameters import integer
from bosket._typing import Data, Reals, Rows

_LARGEST = float(np.finfo(np.float64).max)


@overload
def read_rows(
    X: Data,
    estimator: BaseEstimator | None = ...,
    *,
    accept_sparse: Literal[False],
    reset: bool = ...,
    name: str = ...,
    finite: bool = ...,
) -> Reals: ...
@overload
def read_rows(
    X: Data,
    estimator: BaseEstimator | None = ...,
    *,
    like: Schema | None = ...,
    reset: bool = ...,
    name: str = ...,
    finite: bool = ...,
) -> Rows: ...
def read_rows(
    X: Data,
    estimator: BaseEstimator | None = None,
    *,
    reset: bool = True,
    name: str = "X",
    accept_sparse: bool = True,
    finite: bool = True,
    like: Schema | None = None,
) -> Rows:
    """A table of numbers as C-ordered float32 or float64, or as canonical CSR.

    Nothing is copied that is already in that form. If `reset` is true, an `estimator` keeps the
    table's schema. Otherwise the columns are matched with the estimator's, or with `like`.
    """
    source = open_table(X, accept_sparse=accept_sparse, name=name)
    schema = None if reset else like or getattr(estimator, "_schema_", None)
    positions = None if schema is None else match(source, schema, estimator, name)
    taken = range(source.shape[1]) if positions is None else positions.tolist()
    storage = source.storage if positions is None else source.storage[positions]
    others = np.flatnonzero(storage == OTHER).tolist()
    rows: Rows = gather(source, positions, {at: _numbers(source, taken[at], name) for at in others})

    largest = _core.largest_magnitude(stored_values(rows))
    if not largest < LONG_INTEGER:
        for at in np.flatnonzero(storage == INTEGER).tolist():
            _numbers(source, taken[at], name)
    names = (source.names or ()) if schema is None or positions is None else schema.names
    _check_values(rows, largest, name, names, finite=finite, refuse_tiny=reset)
    if reset and estimator is not None:
        record(estimator, Schema.of_numbers(source))
    return rows


def check_columns_of_start(start: Data, estimator: BaseEstimator, name: str) -> None:
    """A frame of centres must have the columns of X in their order, if that has names too."""
    if hasattr(start, "columns") and estimator._schema_.labelled:
        positions = match(open_table(start, name=name), estimator._schema_, estimator, name)
        if positions is not None:
            raise ValueError(f"{name} must have the columns of X, in the same order.")


def check_cluster_count(count: int, n_rows: int, name: str = "n_clusters") -> None:
    integer(1).check(name, count)
    if count > n_rows:
        raise ValueError(f"n_samples={n_rows} should be >= {name}={count}.")


def _numbers(source: Source, at: int, name: str) -> Reals:
    found, where = source.column(at), f"Column {source.name_of(at)!r} of {name}"
    numbers = parsed(found) if source.names is None else as_numbers(found)
    if numbers is None:
        assert isinstance(found, Levels)
        raise ValueError(
            f"{where} does not hold numbers, but {_example(found)}. Convert, encode or drop it, "
            "as bosket.Prepare does, or use a method that takes metric='gower', such as KMedoids."
        )
    if numbers.unit != "number":
        raise ValueError(
            f"{where} holds dates or times. Convert it to a number in the unit that distances "
            "should have, such as seconds."
        )
    if not isinstance(found, Numbers):
        long = {each for each in found.levels if type(each) is int and abs(each) >= LONG_INTEGER}
        if len(set(map(float, long))) < len(long):
            raise ValueError(
                f"{where} has integers so large that float64 cannot tell them all apart. Subtract "
                "their minimum first."
            )
    return numbers.values


def _example(found: Levels) -> str:
    """The value that most needs mending: one that spells no number, if there is any."""
    odd = [level for level in found.levels if type_of(level) not in ("number", "boolean")]
    unparsed = (level for level in odd if not _spells_a_number(level))
    value = next(unparsed, odd[0])
    return f"{type_of(value)} such as {value!r}"


def _spells_a_number(level: object) -> bool:
    try:
        float(canonical(level) or 0)
    except (TypeError, ValueError):
        return False
    return True


def _check_values(
    rows: Rows,
    largest: float,
    name: str,
    columns: Sequence[Name],
    *,
    finite: bool,
    refuse_tiny: bool,
) -> None:
    values = stored_values(rows)
    if not math.isfinite(largest) and not finite:
        largest = _core.largest_magnitude(values[np.isfinite(values)])
    if not math.isfinite(largest):
        where = locate(rows, ~np.isfinite(values), columns)
        raise ValueError(
            f"{name} has {where}. Drop or fill missing and infinite values; bosket.Prepare imputes "
            "missing ones."
        )
    # Squared differences, summed over the whole table, must stay within float64.
    if largest > math.sqrt(_LARGEST / 4 / max(values.size, 1)):
        where = locate(rows, np.abs(values) == largest, columns)
        raise ValueError(f"{name} has {where}, which is too large to square. Rescale the data.")
    if refuse_tiny and 0 < largest < 1e-153:
        raise ValueError(f"The values of {name} are too small to square. Rescale the data.")
