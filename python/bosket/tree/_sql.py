"""A tree as one expression of standard SQL."""

import datetime as dt
import math
from collections.abc import Callable, Iterable
from decimal import Decimal
from fractions import Fraction
from typing import Any

from bosket._data import in_unit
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
    if isinstance(value, float):
        return _double(value)
    if isinstance(value, dt.timedelta):
        return f"INTERVAL '{value // dt.timedelta(microseconds=1)} microseconds'"
    if isinstance(value, bytes):
        raise ValueError(f"to_sql cannot write the bytes {value!r}. Fit on strings instead.")
    return _quoted(str(value), "'")


def _quoted(text: str, quote: str) -> str:
    if "\0" in text:
        raise ValueError(f"SQL cannot hold the NUL character in {text!r}.")
    return quote + text.replace(quote, 2 * quote) + quote


def _double(value: float) -> str:
    """With an exponent, or it would be read as a decimal. A short form that lies nearly halfway to
    the next float is spelled out, since SQLite rounds twice."""
    text = repr(value)
    if abs(Fraction(text) - Fraction(value)) > Fraction(math.ulp(value)) * 2 / 5:
        return f"{value:.18e}"
    return text if "e" in text else f"{text}e0"


def _bounds(name: str, end: float, unit: str) -> tuple[str, str]:
    """That a value is at most `end`, and that it is above."""
    if unit in ("number", "date"):
        # An integer would be cast to the type of a float32 column.
        limit = literal(end if unit == "number" and abs(end) > 2**24 else in_unit(end, unit))
        return f"{name} <= {limit}", f"{name} > {limit}"
    # The next microsecond holds for nanoseconds too, and for text with or without decimals.
    limit = literal(in_unit(math.floor(end) + 1, unit))
    return f"{name} < {limit}", f"{name} >= {limit}"


def _joined(operator: str, terms: list[str]) -> str:
    while len(terms) > _MOST_TERMS:
        starts = range(0, len(terms), _MOST_TERMS)
        terms = [f"({operator.join(terms[start : start + _MOST_TERMS])})" for start in starts]
    return operator.join(terms)


class _Writer:
    def __init__(self, outline: Outline) -> None:
        self.outline = outline
        self.stride = max(math.ceil(depth(outline.tree) / _MOST_NESTED), 1)
        self.names = [_quoted(column["title"], '"') for column in outline.schema]
        self.shares_rows = bool((outline.tree["missing"] == EVERY_BRANCH).any())
        self.prefix = "bosket_"
        while any(column["title"].lower().startswith(self.prefix) for column in outline.schema):
            self.prefix += "_"

    def among(self, name: str, at: int, levels: Iterable[int]) -> str:
        values = [literal(self.outline.schema[at]["levels"][level]) for level in sorted(levels)]
        if len(values) > 1:
            return f"{name} IN ({', '.join(values)})"
        return f"{name} = {values[0]}" if values else "FALSE"

    def test(self, condition: Condition, name: str) -> str:
        """That the value is known, and meets the condition."""
        if condition.levels is not None:
            return self.among(name, condition.column, condition.levels)
        unit = self.outline.schema[condition.column]["unit"]
        ends = ((condition.low, 1), (condition.high, 0))
        bounds = [_bounds(name, end, unit)[side] for end, side in ends if math.isfinite(end)]
        return (
            (" AND ".join(bounds) or f"{name} IS NOT NULL") if condition.admits_values else "FALSE"
        )

    def branches(self, node: int) -> list[tuple[int, list[str]]]:
        """Each child with its test. The one for missing values comes last, and takes the rest."""
        children, rest = self.outline.children(node), self.outline.tree["missing"][node]
        tested = [branch for branch in range(len(children)) if branch != rest]
        name = self.names[self.outline.column(node)]
        pairs = zip(tested, self.outline.tests(node, tested), strict=True)
        found = [(children[branch], [self.test(test, name)]) for branch, test in pairs]
        return found if rest == EVERY_BRANCH else [*found, (children[rest], [])]

    def case(self, node: int, answer: Callable[[int], Any], indent: str = "") -> str:
        """The answer of the row's leaf; NULL for a row that is shared out on the way."""
        if self.outline.column(node) < 0:
            return literal(answer(node))
        lines = ["CASE"]
        waiting: list[tuple[int, list[str], int]] = [(node, [], 0)]
        while waiting:
            below, tests, level = waiting.pop()
            if level < self.stride and self.outline.column(below) >= 0:
                waiting += [(at, tests + own, level + 1) for at, own in self.branches(below)[::-1]]
            else:
                when = f"WHEN {_joined(' AND ', tests)} THEN" if tests else "ELSE"
                lines.append(f"  {when} {self.case(below, answer, indent + '  ')}")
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
        return f"({_joined(' + ', terms)})" if terms else None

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
        # A class that was passed over lies below a later one, so the largest is still to come.
        choices = []
        for place, label in enumerate(classes):
            leads = [f"{names[place]} >= {other} - {slack}" for other in names[place + 1 :]]
            when = f"WHEN {_joined(' AND ', leads)} THEN" if leads else "ELSE"
            choices.append(f"  {when} {literal(label)}")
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
