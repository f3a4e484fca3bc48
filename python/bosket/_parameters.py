"""Rules for parameters. `a | b` allows what either allows."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from types import UnionType
from typing import Any, Literal, Union, get_args, get_origin

import numpy as np


@dataclass(frozen=True)
class Rule:
    description: str
    allows: Callable[[Any], bool]

    def __or__(self, other: "Rule") -> "Rule":
        return Rule(
            f"{self.description} or {other.description}",
            lambda value: self.allows(value) or other.allows(value),
        )

    def check(self, name: str, value: object) -> None:
        if not self.allows(value):
            raise ValueError(f"{name} must be {self.description}, not {value!r}.")


def integer(least: int) -> Rule:
    return Rule(
        f"an integer of at least {least}",
        lambda value: isinstance(value, Integral) and least <= int(value) < 2**63,
    )


def between(least: int, most: int) -> Rule:
    return Rule(
        f"an integer from {least} to {most}",
        lambda value: isinstance(value, Integral) and least <= int(value) <= most,
    )


def real(low: float, high: float = math.inf, *, ends: str = "[)") -> Rule:
    """Numbers in an interval whose `ends` are written as in mathematics."""

    def allows(value: Any) -> bool:
        if not isinstance(value, Real):
            return False
        at_end = (value == low and ends[0] == "[") or (value == high and ends[1] == "]")
        return bool(at_end or low < float(value) < high)

    return Rule(f"a number in {ends[0]}{low:g}, {high:g}{ends[1]}", allows)


def one_of(*names: str) -> Rule:
    listed = ", ".join(map(repr, names))
    return Rule(
        f"one of {listed}" if len(names) > 1 else listed,
        lambda value: isinstance(value, str) and value in names,
    )


def literals(annotation: Any) -> tuple[str, ...]:
    """The choices of a `Literal`, or of those in a union."""
    if get_origin(annotation) in (Union, UnionType):
        return sum(map(literals, get_args(annotation)), ())
    return get_args(annotation) if get_origin(annotation) is Literal else ()


def choices(annotation: Any) -> Rule:
    return one_of(*literals(annotation))


def with_choices(annotation: Any, rule: Rule) -> Rule:
    """A parameter takes the choices of its type, and whatever else its rule allows."""
    if rule is CHOICE:
        return choices(annotation)
    return rule if all(map(rule.allows, literals(annotation))) else choices(annotation) | rule


def instance(description: str, *types: type) -> Rule:
    return Rule(description, lambda value: isinstance(value, types))


CHOICE = Rule("nothing but the choices of its type", lambda value: False)
NONE = instance("None", type(None))
BOOLEAN = instance("True or False", bool, np.bool_)
DICT = instance("a dict", dict)
CALLABLE = Rule("a callable", callable)
ARRAY = Rule("an array", lambda value: hasattr(value, "shape") or isinstance(value, list | tuple))
N_JOBS = NONE | Rule("an integer other than 0", lambda n: isinstance(n, Integral) and n != 0)
RANDOM_STATE = NONE | integer(0) | instance("a RandomState", np.random.RandomState)
MEMORY = NONE | instance("a path", str) | Rule("a joblib.Memory", lambda m: hasattr(m, "cache"))
VERBOSE = integer(0) | BOOLEAN
