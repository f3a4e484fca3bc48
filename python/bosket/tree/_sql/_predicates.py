"""Tests of one column that hold for the values for which `predict` finds them true.

None holds for NULL, NaN or an unseen level.
"""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from fractions import Fraction
from functools import cached_property

import numpy as np

from bosket._data import Schema, as_number, comparable, in_unit
from bosket.tree._conditions import Condition, float32_below
from bosket.tree._sql._dialects import DIALECTS, PORTABLE, Dialect, double
from bosket.tree._sql._quoting import NILADIC
from bosket.tree._sql._spellings import Spellings
from bosket.tree._sql._syntax import NEVER, among, any_of

_SECOND, _MILLISECOND = 10**6, 10**3


class Predicates:
    """Those of a whole table, which the trees of an ensemble can share."""

    def __init__(self, schema: Schema, dialect: Dialect) -> None:
        self.schema, self.dialect = schema, dialect
        self.titles = Counter(column["title"].casefold() for column in schema)
        # Within a subquery, DuckDB prefers such a function to the outer row's column.
        if dialect is DIALECTS["duckdb"] and any(map(NILADIC.fullmatch, self.titles)):
            self.dialect = replace(dialect, correlates=False)
        self._columns: dict[int, _Column] = {}

    def test(self, condition: Condition) -> str:
        """That the value is known, and meets the condition."""
        if not condition.admits_values:
            return NEVER
        column = self._column(condition.column)
        if condition.levels is None:
            return column.between(condition.low, condition.high)
        return column.among(sorted(condition.levels))

    def known(self, at: int) -> str:
        count = len(self.schema[at]["levels"])
        return self.test(Condition(at, False, levels=frozenset(range(count)) if count else None))

    def _column(self, at: int) -> "_Column":
        if at not in self._columns:
            if self.titles[(title := self.schema[at]["title"]).casefold()] > 1:
                raise ValueError(
                    f"SQL cannot name column {title!r}: another has the same name, or one that "
                    "differs only by case. Rename one of them, and fit again."
                )
            self._columns[at] = _Column(self.schema, at, self.dialect)
        return self._columns[at]


class _Column:
    def __init__(self, schema: Schema, at: int, dialect: Dialect) -> None:
        column, self.dialect = schema[at], dialect
        self.name = dialect.identifier(column["title"])
        self.levels, self.float32 = column["levels"], column["float32"]
        self.index = schema.indexes.get(at)
        types = sorted(self.index.types) if self.index else [column["unit"]]
        if len(types) > 1:
            raise ValueError(
                f"The categories of column {column['title']!r} mix {' and '.join(types)}, while a "
                "column in SQL has one type. Convert them to one type, and fit again."
            )
        self.unit = comparable(types[0])
        self.is_boolean = types == ["boolean"]
        if self.unit not in ("text", "number", *dialect.clocks):
            raise ValueError(
                f"Column {column['title']!r} is of type {self.unit}, which this dialect lacks. "
                "Convert it to numbers, and fit again."
            )

    def between(self, low: float, high: float) -> str:
        """That the value lies in (low, high]."""
        tests = [f"NOT ({self._at_most(low)})"] if math.isfinite(low) else []
        if math.isfinite(high):
            tests.append(self._at_most(high))
        elif self.unit == "number":
            value = self.dialect.number.format(self.name)
            tests.append(f"{value} - {value} = 0")  # NaN would pass for a large number
        return " AND ".join(tests) or f"{self._time} IS NOT NULL"

    def among(self, codes: list[int]) -> str:
        if self.unit == "text":
            return self._spellings.among(codes)
        levels = [self.levels[code] for code in codes]
        if self.is_boolean:
            value = (self.dialect.truth or self.dialect.number).format(self.name)
            return any_of(
                f"ABS({value} - 1) < 0.5" if each else f"{value} <= 0.5" for each in levels
            )
        if self.unit == "number":
            whole = [str(level) for level in levels if isinstance(level, int)]
            value = self.dialect.number.format(self.name)
            if self.dialect is PORTABLE:  # ClickHouse would convert the list to a decimal instead
                value += " + 0e0"
            return any_of([among(self.name, whole), among(value, self._fractions(codes))])
        ends = map(as_number, levels)
        return any_of(self.between(math.nextafter(end, -math.inf), end) for end in ends)

    @cached_property
    def _spellings(self) -> Spellings:
        assert self.index
        return Spellings(self.name, self.levels, self.index, self.dialect)

    def _fractions(self, codes: list[int]) -> Iterable[str]:
        """Each level that is no integer, and its float32 if that is taken for it."""
        assert self.index
        for code in codes:
            if isinstance(level := self.levels[code], int):
                continue
            for number in float(level), _single(level):
                if self.index.find(number) == code:
                    yield double(number)
                    if self.dialect is PORTABLE:  # for a decimal column, which is not converted
                        yield f"{number!r}{'' if 'e' in repr(number) else 'e0'}"

    def _at_most(self, end: float) -> str:
        if self.unit != "number":
            return self._not_after(_last_integer(end))
        if self.float32:
            return self._not_above(_last_double(float32_below(end)))
        test, single = self._not_above(end), _single(end)
        if end < single < math.inf and self.dialect.is_float32:
            is_float32 = self.dialect.is_float32.format(self.name)
            return f"({test} OR {self.name} = {double(single)} AND {is_float32})"
        return test

    def _not_above(self, end: float) -> str:
        if abs(end) <= 2**24 and end.is_integer():  # beyond, it might be cast to a column's float32
            return f"{self.dialect.number.format(self.name)} <= {in_unit(end, 'number')}"
        if self.dialect is not PORTABLE:
            return f"{self.dialect.number.format(self.name)} <= {double(end)}"
        # Without a cast, integers and decimals may be compared exactly, and not as float64.
        if abs(end) >= 2**53:
            return f"{DIALECTS['postgres'].number.format(self.name)} <= {double(end)}"
        if Fraction(double(end)) < Fraction(repr(end)):
            return f"{self.name} < {double(math.nextafter(end, math.inf))}"
        return f"{self.name} <= {double(end)}"

    @property
    def _time(self) -> str:
        return self.dialect.clocks[self.unit].value.format(self.name)

    def _not_after(self, last: int) -> str:
        def compared(operator: str, microseconds: int) -> str:
            return f"{self._time} {operator} {self.dialect.time(microseconds, self.unit)}"

        # Before the next microsecond, since nanoseconds are rounded down.
        test = compared("<", last + 1)
        if self.dialect is PORTABLE and self.unit == "datetime":
            # A literal without a type is cut or rounded to the column's days, seconds or
            # milliseconds, so each of those is decided by a bound that survives this.
            second, millisecond = last - last % _SECOND, last - last % _MILLISECOND
            if last > second:
                test = any_of([compared("<=", millisecond), test])
                test = f"{compared('<', second + _SECOND)} AND {test}"
            return any_of([compared("<=", second), test])
        return test


def _single(number: float) -> float:
    with np.errstate(over="ignore"):
        return float(np.float32(number))


def _last_double(single: np.float32) -> float:
    """The greatest float64 that rounds to this float32."""
    halfway = (float(single) + float(np.nextafter(single, np.float32(np.inf)))) / 2
    return halfway if _single(halfway) == single else math.nextafter(halfway, -math.inf)


def _last_integer(end: float) -> int:
    """The greatest integer that is at most `end` once it is rounded to float64."""
    last = math.floor((Fraction(end) + Fraction(math.nextafter(end, math.inf))) / 2)
    return last if float(last) <= end else last - 1
