"""What bosket's trees add to the textbook's CART: random cuts, constraints, and many levels."""

import math
from dataclasses import replace

import numpy as np

from bosket._typing import Booleans, Floats, Integers
from bosket.reference._impurity import Cases
from bosket.reference._random import Random
from bosket.tree._engines import Cart

# With more than two classes, so many levels are tried in all sets, and more in so many orders.
MOST_TRIED = 8


def random_cuts(x: Floats, is_nominal: bool, random: Random) -> list[tuple[Booleans, float]]:
    """One drawn cut, as in Geurts's extremely randomised trees. Missing values try both sides."""
    missing, known = np.isnan(x), x[~np.isnan(x)]
    if is_nominal and len(levels := np.unique(x)) > 1:
        order = np.argsort([random.uniform() for _ in levels], kind="stable")
        side, codes = order[: random.below(len(levels) - 1) + 1], np.searchsorted(levels, x)
        return [(np.isin(codes, side) == (0 in side), math.nan)]
    if is_nominal or len(np.unique(known)) < 2:
        return [(~missing, math.inf)] if missing.any() and not is_nominal else []
    share, low, high = random.uniform(), float(known.min()), float(known.max())
    drawn = low * (1 - share) + high * share
    threshold = drawn if low <= drawn < high else low
    return [(x <= threshold, threshold), (missing | (x <= threshold), threshold)]


def ordering_targets(Y: Floats, cases: Cases, n_levels: int) -> Floats | None:
    """The columns of Y by which to order levels that are too many for all sets; else None."""
    if n_levels <= MOST_TRIED:
        return None
    has_many_classes = cases.of_classes and Y.shape[1] > MOST_TRIED
    return Y[:, ascending(-(cases.w @ Y))[:MOST_TRIED]] if has_many_classes else Y


def ascending(values: Floats, scale: float = 0) -> Integers:
    """The order of values, in which those that differ only by rounding are tied."""
    order = np.argsort(values)
    ranks = np.cumsum(np.diff(values[order], prepend=0) > 1e-12 * (scale or abs(values).max()))
    return order[np.lexsort((order, ranks))]


def category_penalty(x: Floats, cases: Cases, settings: Cart) -> float:
    """What chance would give the levels beyond the second."""
    impurity = cases.risk() / cases.w.sum()
    if cases.measure == "entropy":
        impurity = max(impurity, (cases.Y.any(axis=0).sum() - cases.outputs) / (2 * math.log(2)))
    chance = impurity if settings.frequencies else impurity * (cases.w @ cases.w) / cases.w.sum()
    return float(settings.category_penalty * (len(np.unique(x)) - 2) * chance)


def is_monotone(left: Booleans, cases: Cases, direction: int) -> bool:
    """Whether the sides' predictions follow the direction, and lie within the node's bounds."""
    one, other = cases[left].centers()[-1], cases[~left].centers()[-1]
    margin = 1e-12 * (1 if cases.of_classes else abs(cases.centers()[0]) + cases.Y.std())
    low, high = cases.bounds[0] - margin, cases.bounds[1] + margin
    return bool(
        (other - one) * direction >= -margin and low <= min(one, other) <= max(one, other) <= high
    )


def children_of(left: Booleans, cases: Cases, direction: int) -> list[Cases]:
    """Under a constraint, the midpoint of their predictions bounds all that lies below them."""
    sides, (low, high) = [cases[left], cases[~left]], cases.bounds
    if not direction:
        return sides
    middle = float(np.clip(np.mean([side.centers()[-1] for side in sides]), low, high))
    bounds = [(low, middle), (middle, high)][::direction]
    return [replace(side, bounds=own) for side, own in zip(sides, bounds, strict=True)]
