"""The box, the resolution and the threshold of a grid, derived from the data.

Each rule looks at ratios alone, so it gives the same cells in any unit of a column or of the
weights, and the same for a weight as for repeating the row.
"""

import math
from collections.abc import Callable

import numpy as np

from bosket._typing import Booleans, Floats, Integers, Reals

MOST_CELLS = 2**24  # along an axis of the box

_AMPLE_SITES = 2**16

# In standard deviations. Irrational, so that no table of round numbers has a value on the fence.
_FENCE = 2 * math.pi


def bulk(summarize: Callable[[float, float], tuple[float, ...]]) -> tuple[float, float]:
    """The range of a column without its far outliers, which would stretch every cell.

    `summarize(low, high)` is the minimum, maximum, mean and deviation of the values in that range.
    """
    low, high, mean, deviation = summarize(-math.inf, math.inf)
    for _ in range(8):
        fences = mean - _FENCE * deviation, mean + _FENCE * deviation
        if fences[0] <= low and high <= fences[1]:
            break
        inner = summarize(max(low, fences[0]), min(high, fences[1]))
        if not inner[0] < inner[1]:
            break
        low, high, mean, deviation = inner
    return low, high


def resolution(
    dimensions: int,
    sites_at: Callable[[int], tuple[Integers, Floats]],
    cells_of: Callable[[Reals, int, int], Integers],
) -> int:
    """The most cells along an axis at which the typical row's cell still holds enough sites.

    Sites are the occupied cells of a far finer grid, which `sites_at(fine)` gives with their
    weights. They stand for the distinct rows, so that rounded or repeated values do not get cells
    smaller than the gaps between them. `cells_of(sites, fine, n)` places them in a grid of n.
    """
    fine, before = 1024 if dimensions <= 2 else 128, 0
    while (count := len((found := sites_at(fine))[0])) < _AMPLE_SITES and fine < MOST_CELLS:
        # Sites beyond the ample cost time. Once they hardly multiply, a long step is safe.
        doublings = math.ceil(math.log2(_AMPLE_SITES / max(count, 1)) / max(dimensions, 1))
        fine, before = min(fine << (doublings if count > 1.5 * before else 6), MOST_CELLS), count
    sites = found[0].astype(np.float32)
    # A few piles of equal rows must not be the typical row.
    weights = np.minimum(found[1], np.quantile(found[1], 0.99, method="lower"))
    # On a line a single thin cell breaks a cluster, so it needs more.
    enough = len(sites) ** 0.5 if dimensions == 1 else min(len(sites) ** (1 / 3), 32)
    good, bad = 8 if dimensions <= 3 else 6, fine // 2
    while bad > max(good + 1, 1.05 * good):
        middle = max(math.isqrt(good * bad), good + 1)
        cells = cells_of(sites, fine, middle)
        if typical(np.bincount(cells), np.bincount(cells, weights)) >= enough:
            good = middle
        else:
            bad = middle
    return good


def typical(values: Floats | Integers, weights: Floats | Integers) -> float:
    """The value of the median row's cell."""
    return quantile(values, weights, 0.5)


def quantile(values: Floats | Integers, weights: Floats | Integers, share: float) -> float:
    order = np.argsort(values)
    running = weights[order].cumsum()
    return float(values[order[np.argmax(at_least(running, running[-1] * share))]])


def is_outgrown(weights: Floats, in_box: Booleans) -> bool:
    """Whether most of the weight lies beyond the box, in cells of quite the wrong size for it.

    Cells that are far lighter there break clusters up, and a few far heavier ones hide them.
    """
    inner, outer = weights[in_box], weights[~in_box]
    if not 0 < inner.sum() < outer.sum():
        return False
    suited, found = typical(inner, inner), typical(outer, outer)
    return bool(found < suited / 10 or found > max(10 * suited, outer.sum() / 20))


def threshold(values: Floats, weights: Floats, in_box: Floats, n_box: int) -> float:
    """A value that the thin edges of clusters and uniform background noise stay below.

    `in_box` are the values of the occupied cells of the box, which has `n_box` cells in all. The
    background is the median cell, or else a low one, provided that clusters stand clear of it.
    """
    floor = typical(values, weights) / 5
    ordered = np.sort(in_box)

    def percentile(percent: int) -> float:
        position = percent * n_box // 100 - (n_box - len(ordered))
        return max(float(ordered[position]), 0) if position >= 0 else 0

    # Of normal noise, each difference of quantiles times its factor is about the deviation.
    for middle, low, factor in ((50, 16, 1), (10, 2, 2)):
        background = percentile(middle)
        spread = max(factor * (background - percentile(low)), background / 30)
        ceiling = background + 3 * spread
        if ceiling <= floor:
            break
        above = at_least(values, ceiling)
        heavy = at_least(weights[above].sum(), weights.sum() / 100)
        if heavy and at_least(typical(values[above], weights[above]), ceiling + 2 * spread):
            return ceiling
    return floor


def border_floor(in_box: Floats, n_box: int) -> float:
    """Twice the median weight of the box's `n_box` cells outside clusters; `in_box` omits zeros."""
    position = n_box // 2 - (n_box - len(in_box))
    return 2 * float(np.sort(in_box)[position]) if 0 <= position < len(in_box) else 0


def least_cluster(values: Floats, weights: Floats, cut: float) -> float:
    """The weight of more barely dense cells than chance puts side by side in a cluster's fringe."""
    cells = max(4, np.count_nonzero(at_least(values, cut)) ** (1 / 3))
    usual = typical(values, weights)
    per_cell = typical(weights, weights) * (cut / usual if usual > 0 else 1)
    return float(min(cells * per_cell, weights.sum() / 20))


def at_least(values: Floats | float, limit: Floats | float) -> Booleans:
    """Sums of real weights that miss a limit only by their rounding reach it."""
    return np.asarray(values) >= limit * (1 - 1e-12)
