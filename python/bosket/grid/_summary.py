"""STING's statistics of each column in each cell."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bosket._typing import Floats, Integers

_LEAST_TESTED = 20  # rows; fewer would pass for any distribution
_CHI_SQUARED = -2 * math.log(0.01)  # exceeded once in a hundred, with two degrees of freedom


class Summary(NamedTuple):
    """Arrays with an entry for each cell, or for each cell and column."""

    minimum: Floats
    maximum: Floats
    rise: Floats  # the mean less the minimum, which keeps its digits beside a large offset
    # Central moments in units of maximum - minimum, which neither overflow nor vanish.
    second: Floats
    third: Floats
    fourth: Floats

    @property
    def mean(self) -> Floats:
        return self.minimum + self.rise

    @property
    def deviation(self) -> Floats:
        return np.sqrt(self.second) * (self.maximum - self.minimum)

    def at(self, cells: Integers | slice, column: int) -> "Summary":
        return Summary(*(field[cells, column] for field in self))

    def pooled(self, weights: Floats, groups: Integers) -> "Summary":
        """The summary of each group of cells, from theirs alone. No group is empty."""
        order = np.argsort(groups, kind="stable")
        starts = np.flatnonzero(np.diff(groups[order], prepend=-1))
        shares = (weights / np.bincount(groups, weights)[groups])[:, None]

        def average(values: Floats) -> Floats:
            return np.add.reduceat((shares * values)[order], starts)

        minimum = np.minimum.reduceat(self.minimum[order], starts)
        maximum = np.maximum.reduceat(self.maximum[order], starts)
        rises = self.minimum - minimum[groups] + self.rise
        rise = average(rises)
        unit = np.where(maximum > minimum, maximum - minimum, 1)[groups]
        shift, scale = (rises - rise[groups]) / unit, (self.maximum - self.minimum) / unit
        second, third = self.second * scale**2, self.third * scale**2 * scale
        fourth = self.fourth * (scale**2) ** 2
        return Summary(
            minimum,
            maximum,
            rise,
            average(second + shift**2),
            average(third + shift * (3 * second + shift**2)),
            average(fourth + shift * (4 * third + shift * (6 * second + shift**2))),
        )

    @np.errstate(all="ignore")
    def distribution(self, weights: Floats) -> NDArray[np.str_]:
        """The type whose skewness and kurtosis are nearer, unless a test rejects it as well."""
        skewness, kurtosis = self.third / self.second**1.5, self.fourth / self.second**2
        # Each denominator is n times the variance of that statistic under that distribution.
        normal = weights * (skewness**2 / 6 + (kurtosis - 3) ** 2 / 24)
        uniform = weights * (skewness**2 / (72 / 35) + (kurtosis - 1.8) ** 2 / (1152 / 875))
        fits = (weights >= _LEAST_TESTED) & (np.minimum(normal, uniform) <= _CHI_SQUARED)
        return np.where(fits, np.where(normal <= uniform, "normal", "uniform"), "none")

    @np.errstate(all="ignore")
    def highest_share(self, weights: Floats, low: float, high: float, confidence: float) -> Floats:
        """An upper bound on the share of each cell's rows that lie in [low, high]."""
        below, above = ((end - self.minimum - self.rise) / self.deviation for end in (low, high))
        kind = self.distribution(weights)
        erf = np.vectorize(math.erf, otypes=[float])
        normal = (erf(above / math.sqrt(2)) - erf(below / math.sqrt(2))) / 2
        overlap = np.minimum(high, self.maximum) - np.maximum(low, self.minimum)
        share = np.where(kind == "normal", normal, overlap / (self.maximum - self.minimum))
        error = NormalDist().inv_cdf((1 + confidence) / 2) * np.sqrt(share * (1 - share) / weights)
        cantelli = 1 / (1 + np.maximum(np.maximum(below, -above), 0) ** 2)
        return np.select(
            [overlap < 0, (low <= self.minimum) & (self.maximum <= high), kind == "none"],
            [0, 1, cantelli],
            np.minimum(share + error, cantelli),
        )


class Layer(NamedTuple):
    """One level of the hierarchy."""

    cells: Integers
    weights: Floats
    summary: Summary
    # The children of cell i are below[starts[i] : starts[i + 1]], in the layer below.
    starts: Integers
    below: Integers

    def children(self, parents: Integers) -> Integers:
        first, counts = self.starts[parents], self.starts[parents + 1] - self.starts[parents]
        ends = counts.cumsum()
        positions: Integers = np.repeat(first - ends + counts, counts) + np.arange(counts.sum())
        return self.below[positions]
