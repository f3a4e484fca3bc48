"""One column, as numbers or as numbered levels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bosket._data._values import (
    UNITS,
    as_number,
    canonical,
    canonical_text,
    in_unit,
    is_missing,
    type_of,
)
from bosket._passes import bincount, take
from bosket._typing import Floats, Integers, Reals


@dataclass(frozen=True)
class Numbers:
    """Values in one of the `UNITS`, with NaN for missing."""

    values: Reals
    unit: str = "number"


@dataclass(frozen=True)
class Levels:
    """For each row its position in `levels`, or -1 for missing."""

    codes: Integers
    levels: list[Any]
    categorical: bool = False  # by its dtype, and so never numbers or identifiers
    declared: bool = False  # the dtype fixes the order of the levels
    ordered: bool = False

    def recoded(self, by_level: Any, dtype: type = np.float64) -> NDArray[Any]:
        """For each row the entry of its level, and NaN for missing."""
        return take(np.array([*by_level, np.nan], dtype), self.codes)

    def counts(self, frequencies: Floats | None = None) -> NDArray[Any]:
        """Of each level."""
        return bincount(self.codes, frequencies, -1, len(self.levels) + 1)[1:]

    def renamed(self, names: Sequence[Any]) -> "Levels":
        """With a new name for each level. Equal names merge, and None is missing."""
        merged = {name: code for code, name in enumerate(dict.fromkeys([None, *names]), -1)}
        if len(merged) > len(names):
            return replace(self, levels=list(names))
        codes = np.array([*map(merged.__getitem__, names), -1])[self.codes]
        return replace(self, codes=codes, levels=list(merged)[1:])

    def known(self) -> "Levels":
        """Without NaN and the like among the levels, and with each level once."""
        if set(map(type, self.levels)) <= {str, int, bool, type(None)}:
            return self.renamed(self.levels)
        return self.renamed([None if is_missing(level) else level for level in self.levels])

    def canonical(self) -> "Levels":
        return self.renamed([*map(canonical, self.levels)])

    def occurring(self) -> "Levels":
        pairs = zip(self.levels, self.counts().tolist(), strict=True)
        return self.renamed([level if count else None for level, count in pairs])


def factorize(values: Any) -> Levels:
    """The distinct values of a sequence, in order of appearance."""
    items = values.tolist() if isinstance(values, np.ndarray) else values
    positions = {value: position for position, value in enumerate(dict.fromkeys(items))}
    codes = np.fromiter(map(positions.__getitem__, items), np.intp, len(items))
    return Levels(codes, list(positions)).known()


def common_unit(levels: Sequence[Any]) -> str | None:
    """The unit of levels that are all numbers, or all times of one type."""
    types = set(map(type_of, levels))
    if types <= {"number", "boolean"}:
        return "number"
    if types == {"date", "datetime"}:
        return "datetime"
    return next((unit for unit in UNITS if types == {unit}), None)


def as_numbers(found: Numbers | Levels) -> Numbers | None:
    """The column as numbers, if it holds nothing else but blanks."""
    if isinstance(found, Numbers):
        return found
    if set(map(type, found.levels)) <= {int, float}:
        return Numbers(found.recoded(found.levels))
    found = found.renamed([*map(canonical_text, found.levels)])
    unit = common_unit(found.levels)
    return None if unit is None else Numbers(found.recoded(map(as_number, found.levels)), unit)


def as_levels(found: Numbers | Levels) -> Levels:
    """The distinct numbers as levels, with whole ones as integers."""
    if isinstance(found, Levels):
        return found
    known = ~np.isnan(found.values)
    distinct = np.unique(found.values[known])
    codes = np.where(known, np.searchsorted(distinct, found.values), -1)
    return Levels(codes, [in_unit(number, found.unit) for number in distinct.tolist()])
