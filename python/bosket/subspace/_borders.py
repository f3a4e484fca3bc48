"""A CLIQUE cluster together with the thinner units around it."""

import math
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from bosket.subspace._peaks import above_chance

Intervals: TypeAlias = NDArray[np.uint8]


def with_border(cells: Intervals, units: Intervals, n_intervals: int) -> Intervals:
    """Some units together with those that lie downhill from them.

    `cells` has the rows' intervals in the units' columns. A border is at most one interval wide,
    and ends where chance explains a unit's count.
    """
    low = np.maximum(units.min(axis=0).astype(int) - 1, 0)
    high = np.minimum(units.max(axis=0).astype(int) + 1, n_intervals - 1)
    near = np.ones(cells.shape[1], bool)
    for column, first, last in zip(cells, low.tolist(), high.tolist(), strict=True):
        near &= (first <= column) & (column <= last)
    keys = np.ascontiguousarray(cells[:, near].T).view(f"V{len(cells)}")
    found, sizes = np.unique(keys, return_counts=True)
    counts = dict(zip(map(tuple, found.tolist()), sizes.tolist(), strict=True))

    floor = above_chance(_background(cells, n_intervals))
    members = list(map(tuple, units.tolist()))
    seen = set(members)
    for unit in members:
        for at, interval in enumerate(unit):
            for step in (-1, 1):
                other = (*unit[:at], interval + step, *unit[at + 1 :])
                if other not in seen and floor < counts.get(other, 0) <= counts[unit]:
                    seen.add(other)
                    members.append(other)
    return np.array(sorted(members), np.uint8)


def log_likelihood_ratio(size: int, n_rows: int, volume: float) -> float:
    """The log-likelihood ratio of so many rows in that share of a subspace, against chance."""
    expected, rest = n_rows * volume, n_rows - size
    if size <= expected:
        return 0
    return size * math.log(size / expected) + rest * math.log(rest / (n_rows - expected) or 1)


def _background(cells: Intervals, n_intervals: int) -> float:
    """The count of a thin unit of the subspace, or the mean if there are more units than rows."""
    n_units = n_intervals ** len(cells)
    if n_units > cells.shape[1]:
        return float(cells.shape[1] / n_units)
    positions = np.ravel_multi_index(tuple(cells), [n_intervals] * len(cells), mode="clip")
    return float(np.median(np.bincount(positions, minlength=n_units)))
