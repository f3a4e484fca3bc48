"""A tree as one expression of standard SQL."""

import datetime as dt
import math
from collections.abc import Callable, Iterable
from decimal import Decimal
from typing import Any

from bosket._columns import in_unit
from bosket._schema import title
from bosket.tree._conditions import Condition
from bosket.tree._flat import EVERY_BRANCH, depth
from bosket.tree._outline import Outline, Visit

# Parsers give up on deep nesting, so a deep tree takes several levels to each CASE.
_MOST_NESTED = 6
_MOST_TERMS = 16


def literal(value: Any) -> str:
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if isinstance(value, int | Decimal):
        return str(value)
    if isinstance(value, float):  # without an exponent it would be read as a decimal
        return repr(value) if "e" in repr(value) else f"{value!r}e0"
    if isinstance(value, dt.timedelta):
        return f"INTERVAL '{value // dt.timedelta(microseconds=1)} microseconds'"
    if isinstance(value, bytes):
        raise ValueError(f"to_sql cannot write the bytes {value!r}. Fit on strings instead.")
    return _quoted(str(value), "'")


def _quoted(text: str, quote: str) -> str:
    if "\0" in text:
        raise ValueError(f"SQL cannot hold the NUL character in {text!r}.")
    return quote + text.replace(quote, 2 * quote) + quote


def _sum(terms: list[str]) -> str:
    while len(terms) > _MOST_TERMS:
        starts = range(0, len(terms), _MOST_TERMS)
        terms = [_sum(terms[start : start + _MOST_TERMS]) for start in starts]
    return f"({' + '.join(terms) or '0e0'})"


class _Writer:
    def __init__(self, outline: Outline) -> None:
        self.outline = outline
        self.stride = max(math.ceil(depth(outline.tree) / _MOST_NESTED), 1)
        self.names = [_quoted(title(column), '"') for column in outline.schema]
        self.shares_rows = bool((outline.tree["missing"] == EVERY_BRANCH).any())
        self.prefix = "bosket_"
        while any(title(column).lower().startswith(self.prefix) for column in outline.schema):
            self.prefix += "_"

    def among(self, name: str, at: int, levels: Iterable[int]) -> str:
        values = [literal(self.outline.schema[at]["levels"][level]) for level in sorted(levels)]
        if len(values) > 1:
            return f"{name} IN ({', '.join(values)})"
        return f"{name} = {values[0]}" if values else "FALSE"

    def test(self, condition: Condition, name: str) -> str:
        column = self.outline.schema[condition.column]
        if condition.levels is not None:
            if not condition.missing:
                return self.among(name, condition.column, condition.levels)
            others = set(range(len(column["levels"]))) - condition.levels
            return f"({name} IS NULL OR NOT {self.among(name, condition.column, others)})"
        if not condition.admits_values:
            return f"{name} IS NULL" if condition.missing else "FALSE"
        bounds = " AND ".join(
            f"{name} {sign} {literal(in_unit(end, column['unit']))}"
            for sign, end in ((">", condition.low), ("<=", condition.high))
            if math.isfinite(end)
        )
        bounds = bounds or f"{name} IS NOT NULL"
        return f"({name} IS NULL OR {bounds})" if condition.missing else bounds

    def case(self, node: int, answer: Callable[[int], Any], indent: str = "") -> str:
        """The answer of the row's leaf; NULL for a row that is shared out on the way."""
        if self.outline.column(node) < 0:
            return literal(answer(node))
        ends = [visit for visit in self.outline.walk(self.stride, node) if visit.is_end]
        lines = ["CASE"]
        for visit in ends:
            then = self.case(visit.node, answer, indent + "  ")
            if visit is ends[-1] and not self.shares_rows:
                lines.append(f"  ELSE {then}")
            else:
                tests = (self.test(each, self.names[at]) for at, each in visit.path.items())
                lines.append(f"  WHEN {' AND '.join(tests)} THEN {then}")
        return f"\n{indent}".join([*lines, "END"])

    def mixture(self, node: int, place: int) -> str | None:
        """The sum over the leaves of a class's share times the row's; None where that is zero."""
        if self.outline.column(node) < 0:
            share = float(self.outline.values[node, place])
            return literal(share) if share else None
        factors: dict[int, list[str]] = {-1: []}
        terms = []
        for visit in self.outline.walk(self.stride, node):
            factors[visit.node] = factors[visit.parent] + self.factor(visit)
            if visit.is_end and (below := self.mixture(visit.node, place)):
                terms.append(" * ".join([*factors[visit.node], below]))
        return _sum(terms) if terms else None

    def factor(self, visit: Visit) -> list[str]:
        if visit.test is None:
            return []
        name = f"{self.prefix}x{visit.test.column}"
        share = literal(self.outline.weight(visit.node) / self.outline.weight(visit.parent))
        test = self.test(visit.test, name)
        return [f"CASE WHEN {name} IS NULL THEN {share} WHEN {test} THEN 1 ELSE 0 END"]

    def known_values(self) -> str:
        """A one-row table of the columns that the tree tests, with NULL for unseen levels."""
        selected = []
        for at in sorted(set(self.outline.tree["nodes"]["column"].tolist()) - {-1}):
            value, levels = self.names[at], self.outline.schema[at]["levels"]
            if levels:
                value = f"CASE WHEN {self.among(value, at, range(len(levels)))} THEN {value} END"
            selected.append(f"{value} AS {self.prefix}x{at}")
        return f"(SELECT {', '.join(selected)}) AS {self.prefix}row"

    def shared_probability(self, place: int) -> str:
        return f"(SELECT {self.mixture(0, place) or '0e0'}\nFROM {self.known_values()})"

    def shared_class(self) -> str:
        classes, slack = self.outline.classes[0], literal(self.outline.slack)
        names = [f"{self.prefix}p{place}" for place in range(len(classes))]
        # Had an earlier class been within the slack of the largest, it would have been taken.
        choices = []
        for name, label in zip(names, classes, strict=True):
            leads = (f"{name} >= {other} - {slack}" for other in names if other != name)
            choices.append(f"  WHEN {' AND '.join(leads)} THEN {literal(label)}")
        shares = [f"{self.mixture(0, at) or '0e0'} AS {name}" for at, name in enumerate(names)]
        inner = "SELECT " + ",\n".join(shares) + f"\nFROM {self.known_values()}"
        return "\n".join(["(SELECT CASE", *choices, f"END FROM ({inner}) AS {self.prefix}shares)"])


def to_sql(outline: Outline, probability_of: Any) -> str:
    writer = _Writer(outline)
    if probability_of is None:
        plain = writer.case(0, outline.prediction)
        return f"COALESCE({plain},\n{writer.shared_class()})" if writer.shares_rows else plain
    place = outline.place_of(probability_of)
    plain = writer.case(0, lambda node: float(outline.values[node, place]))
    return (
        f"COALESCE({plain},\n{writer.shared_probability(place)})" if writer.shares_rows else plain
    )
