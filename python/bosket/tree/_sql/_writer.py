"""A tree as one expression: nested CASEs, and a weighted sum for rows that C4.5 shares out."""

import math
from collections.abc import Callable
from typing import Any

from bosket.tree._flat import EVERY_BRANCH, depth, shares_rows, tested_columns
from bosket.tree._outline import Outline, Visit
from bosket.tree._sql._dialects import double
from bosket.tree._sql._predicates import Predicates
from bosket.tree._sql._syntax import joined

# Parsers give up on deep nesting, so a deep tree takes several levels to each CASE.
_MOST_NESTED = 6


def bound(
    values: list[str], body: Callable[[list[str]], str], label: str, predicates: Predicates
) -> str:
    """An expression of some values, each of which is written only once if the dialect allows."""
    if not predicates.dialect.correlates:
        return body(values)
    prefix = f"bosket_{label}"
    while any(title.startswith(prefix) for title in predicates.titles):
        prefix += "_"
    names = [f"{prefix}{at}" for at in range(len(values))]
    selected = ",\n".join(f"{value} AS {name}" for value, name in zip(values, names, strict=True))
    # DISTINCT keeps the planner from copying each value to every place that uses it.
    return f"(SELECT {body(names)}\nFROM (SELECT DISTINCT {selected}) AS {prefix})"


def likeliest(shares: list[str], classes: list[Any], slack: float, predicates: Predicates) -> str:
    """The first class whose share is within `slack` of the largest."""

    def choice(names: list[str]) -> str:
        # A class that was passed over lies below a later one, so the largest is still to come.
        lines = ["CASE"]
        for place, label in enumerate(classes):
            later = names[place + 1 :]
            if len(later) > 1 and not predicates.dialect.correlates:
                later = [f"GREATEST({', '.join(later)})"]
            leads = [f"{names[place]} >= {other} - {double(slack)}" for other in later]
            lines.append(f"  {_when(leads)} {predicates.dialect.literal(label)}")
        return "\n".join([*lines, "END"])

    return bound(shares, choice, "share", predicates)


def _when(tests: list[str]) -> str:
    return f"WHEN {joined(' AND ', tests)} THEN" if tests else "ELSE"


class TreeWriter:
    def __init__(self, outline: Outline, predicates: Predicates) -> None:
        self.outline, self.predicates = outline, predicates
        self.stride = max(math.ceil(depth(outline.tree) / _MOST_NESTED), 1)
        self.shares_rows = shares_rows(outline.tree)

    def prediction(self) -> str:
        plain = self._case(0, self.outline.prediction)
        if not self.shares_rows:
            return plain
        classes = self.outline.classes[0]

        def shared(known: dict[int, str]) -> str:
            shares = [self._mixture(0, place, known) or "0e0" for place in range(len(classes))]
            return likeliest(shares, classes, self.outline.slack, self.predicates)

        return f"COALESCE({plain},\n{self._with_known(shared)})"

    def value(self, place: int) -> str:
        """A column of the leaves' values: the probability of a class, or a mean."""
        plain = self._case(0, lambda node: float(self.outline.values[node, place]))
        if not self.shares_rows:
            return plain
        shared = self._with_known(lambda known: self._mixture(0, place, known) or "0e0")
        return f"COALESCE({plain},\n{shared})"

    def _branches(self, node: int) -> list[tuple[int, list[str]]]:
        """Each child with its test. The one for missing values comes last, and takes the rest."""
        children, rest = self.outline.children(node), self.outline.tree["missing"][node]
        tested = [branch for branch in range(len(children)) if branch != rest]
        pairs = zip(tested, self.outline.tests(node, tested), strict=True)
        found = [(children[branch], [self.predicates.test(test)]) for branch, test in pairs]
        return found if rest == EVERY_BRANCH else [*found, (children[rest], [])]

    def _case(self, node: int, answer: Callable[[int], Any], indent: str = "") -> str:
        """The answer of the row's leaf; NULL for a row that is shared out on the way."""
        if self.outline.column(node) < 0:
            return self.predicates.dialect.literal(answer(node))
        lines = ["CASE"]
        waiting: list[tuple[int, list[str], int]] = [(node, [], 0)]
        while waiting:
            below, tests, level = waiting.pop()
            if level < self.stride and self.outline.column(below) >= 0:
                waiting += [(at, tests + own, level + 1) for at, own in self._branches(below)[::-1]]
            else:
                lines.append(f"  {_when(tests)} {self._case(below, answer, indent + '  ')}")
        return f"\n{indent}".join([*lines, "END"])

    def _with_known(self, body: Callable[[dict[int, str]], str]) -> str:
        """An expression of flags, by column, that are 1 where the row has a usable value."""
        tested = tested_columns(self.outline.tree).tolist()
        flags = [f"CASE WHEN {self.predicates.known(at)} THEN 1 ELSE 0 END" for at in tested]
        return bound(
            flags,
            lambda names: body(dict(zip(tested, names, strict=True))),
            "known",
            self.predicates,
        )

    def _mixture(self, node: int, place: int, known: dict[int, str]) -> str | None:
        """The sum over the leaves of a class's share times the row's; None where that is zero."""
        if self.outline.column(node) < 0:
            share = float(self.outline.values[node, place])
            return double(share) if share else None
        factors: dict[int, list[str]] = {-1: []}
        terms = []
        for visit in self.outline.walk(self.stride, node):
            factors[visit.node] = factors[visit.parent] + self._factor(visit, known)
            if visit.is_end and (below := self._mixture(visit.node, place, known)):
                terms.append(" * ".join([*factors[visit.node], below]))
        return f"({joined(' + ', terms)})" if terms else None

    def _factor(self, visit: Visit, known: dict[int, str]) -> list[str]:
        if visit.test is None:
            return []
        share = double(self.outline.weight(visit.node) / self.outline.weight(visit.parent))
        test, flag = self.predicates.test(visit.test), known[visit.test.column]
        return [f"CASE WHEN {test} THEN 1 WHEN {flag} = 1 THEN 0 ELSE {share} END"]
