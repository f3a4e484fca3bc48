"""Pieces of an expression that are alike in every dialect."""

from collections.abc import Iterable

NEVER = "1 = 0"

# A chain of operators is as deep as it is long, and parsers limit the depth.
_MOST_TERMS = 16


def joined(operator: str, terms: list[str]) -> str:
    while len(terms) > _MOST_TERMS:
        starts = range(0, len(terms), _MOST_TERMS)
        terms = [f"({operator.join(terms[start : start + _MOST_TERMS])})" for start in starts]
    return operator.join(terms)


def any_of(tests: Iterable[str]) -> str:
    possible = [test for test in tests if test != NEVER]
    if len(possible) > 1:
        return f"({joined(' OR ', possible)})"
    return possible[0] if possible else NEVER


def among(value: str, literals: Iterable[str]) -> str:
    distinct = list(dict.fromkeys(literals))
    if len(distinct) > 1:
        return f"{value} IN ({', '.join(distinct)})"
    return f"{value} = {distinct[0]}" if distinct else NEVER
