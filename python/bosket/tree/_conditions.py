"""What a branch, or a whole path, asks of one column."""

import math
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from bosket._data import Column, canonical, in_unit


class Condition(NamedTuple):
    """A number in (low, high] or one of `levels`, as the column has it; or else a missing value."""

    column: int
    missing: bool
    low: float = -math.inf
    high: float = math.inf
    levels: frozenset[int] | None = None

    def __and__(self, other: "Condition") -> "Condition":
        low, high, levels = max(self.low, other.low), min(self.high, other.high), self.levels
        if levels is not None and other.levels is not None:
            levels &= other.levels
        return Condition(self.column, self.missing and other.missing, low, high, levels)

    @property
    def admits_values(self) -> bool:
        return self.low < self.high if self.levels is None else bool(self.levels)


def shown(value: Any) -> str:
    """A level, a label or a value on one line."""
    text = (
        repr(canonical(float(value))).removesuffix(".0") if isinstance(value, float) else str(value)
    )
    is_plain = text.isprintable() and text == text.strip() and not set(text) & set(",{}")
    return text if is_plain and text not in ("", "missing") else repr(text)


def _listed(column: Column, levels: Iterable[int]) -> str:
    return ", ".join(shown(column["levels"][level]) for level in sorted(levels))


def predicate(condition: Condition, column: Column, *, rounded: bool = False) -> str:
    """The condition without the column's name, such as "<= 3" or "in {ash, elm} or missing".

    Missing values are mentioned for the columns that had some in training.
    """
    if not condition.admits_values:
        return "is missing" if condition.missing else "has no possible value"
    if condition.levels is None:
        low, high = condition.low, condition.high
        above = "> " + _threshold(low, column, rounded) if low > -math.inf else ""
        below = "<= " + _threshold(high, column, rounded) if high < math.inf else ""
        text = f"{above} and {below}" if above and below else above or below
    else:
        text = _of_levels(condition.levels, column)
    if not text:
        return "is anything" if condition.missing else "is known"
    return f"{text} or missing" if condition.missing and column["has_missing"] else text


def _threshold(end: float, column: Column, rounded: bool) -> str:
    """A long one is cut off and says so: rounded, it would put some rows on the wrong side."""
    text = limit(end, column)
    if not rounded or column["unit"] != "number" or "." not in text:
        return text
    digits, e, exponent = text.partition("e")
    kept = max(digits.index(".") + 3, len(digits) - len(digits.lstrip("-0.")) + 6)
    return text if len(digits) <= kept + 2 else f"{digits[:kept]}…{e}{exponent}"


def limit(end: float, column: Column) -> str:
    """The shortest text that parts the column's values as the threshold does."""
    if column["unit"] != "number":
        return shown(in_unit(end, column["unit"]))
    return repr(in_unit(float(str(float32_below(end))) if column["float32"] else end, "number"))


def float32_below(threshold: float) -> np.float32:
    """The greatest float32 that is at most the threshold."""
    nearest = np.float32(threshold)
    return nearest if float(nearest) <= threshold else np.nextafter(nearest, np.float32(-np.inf))


def _of_levels(levels: frozenset[int], column: Column) -> str:
    count = len(column["levels"])
    if len(levels) == 1:
        return f"= {_listed(column, levels)}"
    if len(levels) == count:
        return ""
    first, last = min(levels), max(levels)
    if column["kind"] == "ordinal" and last - first + 1 == len(levels):
        ends = [(">= ", first, first > 0), ("<= ", last, last < count - 1)]
        return " and ".join(sign + _listed(column, [end]) for sign, end, binds in ends if binds)
    if len(levels) > max(5, count / 2):
        return f"not in {{{_listed(column, set(range(count)) - levels)}}}"
    return f"in {{{_listed(column, levels)}}}"


def in_words(condition: Condition, column: Column, name: str = "") -> str:
    """The condition as part of a sentence, such as "3 < age <= 7". `name` is the title as shown."""
    name = name or shown(column["title"])
    if condition.levels is None and -math.inf < condition.low < condition.high < math.inf:
        above = predicate(condition._replace(low=-math.inf), column)
        return f"{limit(condition.low, column)} < {name} {above}"
    return f"{name} {predicate(condition, column)}"
