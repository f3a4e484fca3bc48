"""How each column of a training table was read."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from numbers import Integral
from typing import Any, Literal, TypeAlias, TypedDict, get_args

import numpy as np
from numpy.typing import NDArray

from bosket._data._sources import FLOAT32, Name, Source
from bosket._data._values import UNITS, LevelIndex, usual_spellings
from bosket._parameters import ARRAY, NONE, Rule, instance
from bosket._typing import Booleans, Integers

Kind: TypeAlias = Literal["numeric", "nominal", "ordinal", "identifier"]
KINDS: tuple[Kind, ...] = get_args(Kind)
NUMERIC, NOMINAL, ORDINAL, IDENTIFIER = range(4)

COLUMNS = CATEGORICAL_FEATURES = (
    NONE | instance("a name", str) | Rule("a list of names, positions or booleans", ARRAY.allows)
)


class Column(TypedDict):
    name: Name  # its position, in an array
    title: str  # what to call it in print and in SQL
    kind: Kind
    unit: str  # of a numeric column: "number", or a type of time
    levels: list[Any]
    has_missing: bool
    float32: bool  # it held numbers of that precision
    repeats: bool  # most of its levels occurred more than once


class _NoLevels(dict[Any, float]):
    """The codes of a column without levels, in which every value is missing."""

    def __missing__(self, value: object) -> float:
        return np.nan


@dataclass(frozen=True, eq=False, repr=False)
class Schema:
    """A sequence of `Column`s, kept in arrays: a million numeric columns take five megabytes."""

    names: Sequence[Name]
    labelled: bool  # the names are the table's own, and not positions
    kinds: NDArray[np.uint8]  # positions in KINDS
    units: NDArray[np.uint8]  # positions in UNITS
    has_missing: Booleans
    float32: Booleans
    repeats: Booleans
    levels: dict[int, list[Any]]  # of each nominal and ordinal column

    @classmethod
    def numeric(cls, width: int, names: Sequence[Name] | None = None) -> "Schema":
        kinds, units = (np.zeros(width, np.uint8) for _ in range(2))
        has_missing, float32, repeats = (np.zeros(width, bool) for _ in range(3))
        own = range(width) if names is None else list(names)
        return cls(own, names is not None, kinds, units, has_missing, float32, repeats, {})

    @classmethod
    def of_numbers(cls, source: Source) -> "Schema":
        schema = cls.numeric(source.shape[1], source.names)
        schema.float32[:] = source.storage == FLOAT32
        return schema

    def describing(self, columns: dict[int, Column]) -> "Schema":
        """A copy with other entries for some columns. Their names stay."""
        schema = self._copy(self.names, np.arange(len(self)))
        for at, column in columns.items():
            schema.kinds[at] = KINDS.index(column["kind"])
            schema.units[at] = UNITS.index(column["unit"] or "number")
            schema.has_missing[at], schema.float32[at] = column["has_missing"], column["float32"]
            schema.repeats[at] = column["repeats"]
            schema.levels.pop(at, None)
            if column["kind"] in ("nominal", "ordinal"):
                schema.levels[at] = column["levels"]
        return schema

    def take(self, positions: Integers | None) -> "Schema":
        """The schema of some columns, or of all if None."""
        if positions is None or np.array_equal(positions, np.arange(len(self))):
            return self
        return self._copy([self.names[at] for at in positions.tolist()], positions)

    def named(self, feature_names: Sequence[str] | None) -> "Schema":
        """With the names under which an export shows the columns; None keeps them."""
        if feature_names is None:
            return self
        if isinstance(feature_names, str) or len(feature_names) != len(self):
            raise ValueError(f"feature_names must list a name for each of {len(self)} features.")
        return replace(self, names=[*map(str, feature_names)], labelled=True)

    def codes_by_spelling(self, at: int) -> dict[str, int]:
        """The usual spellings of a column's text levels, and the code of each; -1 for none."""
        texts = (each.decode() if isinstance(each, bytes) else each for each in self.levels[at])
        spellings = (spelling for text in texts for spelling in usual_spellings(text))
        return {spelling: self.indexes[at].find(spelling) for spelling in spellings}

    def keeping_levels_of(self, used: Integers) -> "Schema":
        """Without the levels of the other columns, dummies aside."""
        kept = {*used.tolist(), *np.flatnonzero(self.dummies).tolist()}
        return self.without_levels_of(self.levels.keys() - kept)

    def without_levels_of(self, columns: Iterable[int]) -> "Schema":
        """Their values then read as missing."""
        emptied: dict[int, list[Any]] = {at: [] for at in columns if self.levels[at]}
        return replace(self, levels=self.levels | emptied) if emptied else self

    def _copy(self, names: Sequence[Name], positions: Integers) -> "Schema":
        kinds, units = self.kinds[positions], self.units[positions]
        flags = self.has_missing[positions], self.float32[positions], self.repeats[positions]
        nominal = np.flatnonzero((kinds == NOMINAL) | (kinds == ORDINAL)).tolist()
        levels = {at: self.levels[int(positions[at])] for at in nominal}
        return Schema(names, self.labelled, kinds, units, *flags, levels)

    def __len__(self) -> int:
        return len(self.kinds)

    def __getitem__(self, at: int) -> Column:
        name, kind = self.names[at], KINDS[self.kinds[at]]
        return {
            "name": name,
            "title": str(name) if self.labelled else f"x{name}",
            "kind": kind,
            "unit": UNITS[self.units[at]] if kind == "numeric" else "",
            "levels": self.levels.get(at % len(self), []),
            "has_missing": bool(self.has_missing[at]),
            "float32": bool(self.float32[at]),
            "repeats": bool(self.repeats[at]),
        }

    def __iter__(self) -> Iterator[Column]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        return repr(self.columns)

    def __getstate__(self) -> dict[str, Any]:
        """The fields, without what is cached."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def check(self) -> None:
        """Raise unless the fields, which may have come from a file, fit together."""
        arrays = self.kinds, self.units, self.has_missing, self.float32, self.repeats
        nominal = np.flatnonzero((self.kinds == NOMINAL) | (self.kinds == ORDINAL)).tolist()
        if {array.shape for array in arrays} != {(len(self.names),)} or not (
            self.kinds.max() < len(KINDS)
            and self.units.max() < len(UNITS)
            and sorted(self.levels) == nominal
        ):
            raise ValueError("The schema is corrupt")

    @cached_property
    def columns(self) -> list[Column]:
        return list(self)

    @cached_property
    def has_text_names(self) -> bool:
        return self.labelled and str in set(map(type, self.names))

    @cached_property
    def feature_names(self) -> NDArray[np.object_] | None:
        """scikit-learn's `feature_names_in_`, which needs every name to be a string."""
        named = self.labelled and set(map(type, self.names)) == {str}
        return np.array(self.names, object) if named else None

    @cached_property
    def holds_numbers(self) -> Booleans:
        """Which columns hold neither levels nor times."""
        return np.asarray((self.kinds == NUMERIC) & (self.units == 0))

    @cached_property
    def array_dtype(self) -> np.dtype[Any]:
        """That of an array whose cells need no conversion; void if there is none."""
        if (
            self.labelled
            or not self.holds_numbers.all()
            or self.float32.any() != self.float32.all()
        ):
            return np.dtype(np.void)
        return np.dtype(np.float32 if self.float32.all() else np.float64)

    @cached_property
    def has_float32(self) -> bool:
        return bool(self.float32.any())

    @cached_property
    def dummies(self) -> Booleans:
        """Which columns have the levels False and True, whose codes they equal."""
        mask = np.zeros(len(self), bool)
        mask[[at for at, levels in self.levels.items() if levels == [False, True]]] = True
        return mask

    @cached_property
    def usable(self) -> Integers:
        """The positions of all columns but the identifiers."""
        return np.flatnonzero(self.kinds != IDENTIFIER)

    @cached_property
    def indexes(self) -> dict[int, LevelIndex]:
        return {at: LevelIndex(levels) for at, levels in self.levels.items()}

    @cached_property
    def record_fields(self) -> list[tuple[int, Name, Mapping[Any, float] | None]] | None:
        """For a dict of one row: each usable column's position, name and codes, if it has levels.

        None if the names cannot be keys.
        """
        if not self.has_text_names or len(set(self.names)) < len(self):
            return None
        codes = {at: index.exact or _NoLevels() for at, index in self.indexes.items()}
        return [
            (at, self.names[at], None if self.holds_numbers[at] else codes.get(at, {}))
            for at in self.usable.tolist()
        ]

    def level_counts(self) -> Integers:
        counts = np.zeros(len(self), np.intp)
        counts[list(self.levels)] = [*map(len, self.levels.values())]
        return counts


def positions_of(columns: Any, names: Sequence[Name], parameter: str) -> set[int]:
    """The positions of the columns given by name, by position or by a mask."""
    if isinstance(columns, str):  # scikit-learn's "from_dtype" always holds
        columns = [] if columns == "from_dtype" else [columns]
    given = [] if columns is None else list(columns)
    if given and all(isinstance(entry, bool | np.bool_) for entry in given):
        if len(given) != len(names):
            raise ValueError(
                f"{parameter} is a mask of {len(given)}, but X has {len(names)} columns."
            )
        return set(np.flatnonzero(given).tolist())
    by_name = name_positions(names) if any(isinstance(entry, str) for entry in given) else {}
    positions = set()
    for entry in given:
        if isinstance(entry, str) and entry in by_name:
            positions.add(only_position(by_name, entry, "X"))
        elif isinstance(entry, Integral) and -len(names) <= int(entry) < len(names):
            positions.add(int(entry) % len(names))
        else:
            raise ValueError(f"{parameter} lists {entry!r}, which is not a column of X.")
    return positions


def name_positions(names: Sequence[Name]) -> dict[Name, int]:
    """The position of each name; -1 for one that occurs twice."""
    positions: dict[Name, int] = {}
    for at, name in enumerate(names):
        positions[name] = -1 if name in positions else at
    return positions


def only_position(positions: dict[Name, int], name: Name, table: str) -> int:
    if positions[name] < 0:
        raise ValueError(f"{table} has several columns named {name!r}. Give each its own name.")
    return positions[name]
