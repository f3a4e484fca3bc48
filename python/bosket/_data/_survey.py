"""The kind of a training column, judged from a summary that the parts of a table can pool."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from bosket._data._columns import Levels, Numbers, as_levels, as_numbers, common_unit
from bosket._data._schema import Column, Kind
from bosket._data._sources import Name
from bosket._data._text import are_identifiers, refuse_disguised_numbers, warn_of_case
from bosket._data._values import in_unit, type_of
from bosket._data._weights import LARGEST_MEAN_FREQUENCY, Frequencies
from bosket._typing import Booleans, Floats


@dataclass(frozen=True)
class Survey:
    """A column's levels with their frequencies. One of its numbers stands for them all."""

    levels: list[Any] = field(default_factory=list)
    counts: Floats = field(default_factory=lambda: np.zeros(0))
    has_missing: bool = False
    spaced: str | None = None
    weighted_rows: int = 0  # that have a value, if their weights are assumed to be frequencies
    float32: bool = False
    categorical: bool = False
    declared: bool = False
    ordered: bool = False
    blanks: float = 0  # the frequency of the rows without a value

    @classmethod
    def of(
        cls, found: Numbers | Levels, frequencies: Frequencies | None, *, marked: bool
    ) -> "Survey":
        counts, are_assumed = frequencies or (None, False)

        def frequency(chosen: Booleans) -> float:
            return float(chosen.sum() if counts is None else counts[chosen].sum())

        if isinstance(found, Numbers) and not marked:
            known = ~np.isnan(found.values)
            if not known.any():
                return cls(has_missing=True, blanks=frequency(~known))
            single = found.values.dtype == np.float32
            return cls([in_unit(0, found.unit)], np.ones(1), not known.all(), float32=single)
        spelt = as_levels(found)
        tidy = spelt.canonical()
        return cls(
            tidy.levels,
            tidy.counts(counts).astype(np.float64),
            has_missing=bool((tidy.codes < 0).any()),
            spaced=_spaced(spelt, tidy),
            weighted_rows=int(np.count_nonzero(np.compress(tidy.codes >= 0, counts)))
            if are_assumed and counts is not None
            else 0,
            categorical=tidy.categorical or marked,
            declared=tidy.declared,
            ordered=tidy.ordered and not marked,
            blanks=frequency(tidy.codes < 0),
        )

    def pooled(self, other: "Survey") -> "Survey":
        counts = Counter(dict(zip(self.levels, self.counts.tolist(), strict=True)))
        counts.update(dict(zip(other.levels, other.counts.tolist(), strict=True)))
        return replace(
            self if self.levels else other,
            levels=list(counts),
            counts=np.array([*counts.values()], np.float64),
            has_missing=self.has_missing or other.has_missing,
            spaced=self.spaced or other.spaced,
            weighted_rows=self.weighted_rows + other.weighted_rows,
            blanks=self.blanks + other.blanks,
        )

    def judged(self, name: Name) -> Column:
        """The column's entry in the schema. Raises if its values do not say what it is."""
        types = set(map(type_of, self.levels))
        if "number" in types and not np.isfinite(self._floats).all():
            raise ValueError(f"Column {name!r} holds infinity. Drop or fill such values.")
        # A column without values has no levels, so whatever it holds later is unseen.
        if self.levels and not self.categorical and types != {"boolean"}:
            if unit := common_unit(self.levels):
                return self._column(name, "numeric", unit, [])
            if types != {"text"}:
                examples = {type_of(level): level for level in reversed(self.levels)}
                mixed = " and ".join(f"{each} ({examples[each]!r})" for each in sorted(types))
                raise TypeError(
                    f"Column {name!r} mixes {mixed}. Convert it to one type, with None or NaN "
                    "where a value is missing."
                )
            refuse_disguised_numbers(self.levels, self.counts, name, spaced=self.spaced)
            total = self.counts.sum()
            if are_identifiers(self.counts, total, total + self.blanks):
                return self._column(name, "identifier", "", [])
            rows = self.weighted_rows
            if are_identifiers(self.counts, rows, rows) and total > LARGEST_MEAN_FREQUENCY * rows:
                raise ValueError(
                    f"Column {name!r} has another value in nearly every row, and sample_weight "
                    "holds large whole numbers. Drop the column if it is an identifier. If these "
                    "are categories with their counts, give it a categorical type."
                )
        levels = self.levels if self.declared else in_order(self.levels)
        warn_of_case(levels, f"Column {name!r}")
        return self._column(name, "ordinal" if self.ordered else "nominal", "", levels)

    @property
    def _floats(self) -> list[float]:
        return [level for level in self.levels if isinstance(level, float)]

    def _column(self, name: Name, kind: Kind, unit: str, levels: list[Any]) -> Column:
        repeats = bool(levels) and (self.counts > 1).sum() > (self.counts > 0).sum() / 2
        return {
            "name": name,
            "title": str(name),
            "kind": kind,
            "unit": unit,
            "levels": levels,
            "has_missing": self.has_missing,
            "float32": self.float32,
            "repeats": bool(repeats),
        }


def _spaced(spelt: Levels, tidy: Levels) -> str | None:
    """A blank cell, as SPSS writes a missing number; or any, if a space follows each comma."""
    texts = (level for level in spelt.levels if isinstance(level, str))
    if spelt.levels and all(isinstance(each, str) and each[:1] == " " for each in spelt.levels):
        return next(texts)
    return next(filter(str.isspace, texts), None) if len(tidy.levels) < len(spelt.levels) else None


def in_order(levels: list[Any]) -> list[Any]:
    """Sorted, and by their type first if they have several."""
    with suppress(TypeError):
        return sorted(levels)
    return sorted(levels, key=lambda level: (type_of(level), str(level)))


def parsed(found: Numbers | Levels) -> Numbers | None:
    """The numbers of an array's column. Text may spell them there, as in scikit-learn."""
    if isinstance(found, Levels):
        with suppress(ValueError):
            found = found.renamed([*map(_number_spelt_by, found.levels)])
    return as_numbers(found)


def _number_spelt_by(value: Any) -> Any:
    if not isinstance(value, str | bytes):
        return value
    if "_" in str(value):  # Python alone takes "1_1" for 11
        raise ValueError(value)
    return float(value) if value.strip() else None
