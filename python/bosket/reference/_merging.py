"""CHAID's merging of one column's categories, and the price of having searched."""

import math
from collections.abc import Callable, Sequence
from itertools import combinations, pairwise
from typing import TypeVar

import numpy as np

from bosket.reference._significance import Group, Predictor, stirling
from bosket.tree._engines import Chaid

Choice = TypeVar("Choice")
MISSING = math.inf


def merge(predictor: Predictor, nominal: bool, settings: Chaid) -> list[Group]:
    groups = [[category] for category in np.unique(predictor.x).tolist()]
    floats = not nominal and len(groups) > 1 and groups[-1] == [MISSING]
    groups = kept = groups[:-1] if floats else groups
    while len(groups) > 2:
        pair = likeliest(
            [*(combinations(groups, 2) if nominal else pairwise(groups))], predictor.log_p
        )
        if not settings.exhaustive and predictor.log_p(pair) <= math.log(settings.alpha_merge):
            break
        groups = joined(groups, pair)
        if not settings.exhaustive or clearly_below(predictor.log_p(groups), predictor.log_p(kept)):
            kept = groups
    groups = kept

    if floats:
        apart = [*groups, [MISSING]]
        together = joined(apart, likeliest([(each, [MISSING]) for each in groups], predictor.log_p))
        groups = (
            apart if clearly_below(predictor.log_p(apart), predictor.log_p(together)) else together
        )

    while len(groups) > 1:
        sizes = np.array([predictor.size(group) for group in groups])
        position = int(np.argmax(sizes * (1 - 1e-12) <= sizes.min()))
        if sizes[position] >= settings.min_leaf_weight * (1 - 1e-12):
            break
        pairs = [
            (groups[position], other)
            for at, other in enumerate(groups)
            if at != position
            and (nominal or abs(at - position) == 1 or [MISSING] in (groups[position], other))
        ]
        groups = joined(groups, likeliest(pairs, predictor.log_p))
    return groups


def bonferroni(groups: list[Group], nominal: bool, settings: Chaid) -> int:
    """How many groupings the search could have come to."""
    n, r = sum(map(len, groups)), len(groups)
    if settings.exhaustive:
        return n * (n * n - 1) // 2 if nominal else n * (n - 1) // 2
    if nominal:
        return stirling(n, r)
    if any(MISSING in group for group in groups):
        return math.comb(n - 2, r - 2) + r * math.comb(n - 2, r - 1)
    return math.comb(n - 1, r - 1)


def joined(groups: list[Group], pair: Sequence[Group]) -> list[Group]:
    return sorted([*(group for group in groups if group not in pair), sorted(pair[0] + pair[1])])


def likeliest(choices: Sequence[Choice], log_p_of: Callable[[Choice], float]) -> Choice:
    """The first choice whose p-value is the largest but for rounding."""
    logs = [log_p_of(choice) for choice in choices]
    return choices[[clearly_below(each, max(logs)) for each in logs].index(False)]


def clearly_below(log_p: float, other: float) -> bool:
    return log_p < other - 1e-9 * max(1, -other)
