"""Whether Gaussians would find classes in a numeric column, or only trace its shape.

A column is given as its distinct values, in ascending order, and the rows that hold each.
"""

import math

import numpy as np

from bosket._data import short_cut
from bosket._typing import Booleans, Floats
from bosket.model._scales import LEAST_REPEATS, MOST_POINTS

_BINS = 5
_MOST_BANDS, _BAND_REPEATS = 24, 20
_SPIKE_SHARE, _SPIKE_HEIGHT = 0.05, 5
_VALLEY_DEPTH, _VALLEY_ERRORS = 0.6, 4
_HISTOGRAMS = 5, 8, 13, 21, 34  # bars


def are_few(counts: Floats) -> bool:
    """Whether the values are few and repeated, as answers and the midpoints of bands are."""
    repeats = LEAST_REPEATS if len(counts) <= MOST_POINTS else _BAND_REPEATS
    return len(counts) == 1 or len(counts) <= min(_MOST_BANDS, counts.sum() / repeats)


def suit_gaussians(values: Floats, counts: Floats) -> bool:
    """One bell or several peaks do. A spike, or a single peak that is skewed or flat, does not."""
    return not _spikes(counts).any() and (_is_bell(values, counts) or _has_valley(values, counts))


def cuts(values: Floats, counts: Floats) -> Floats:
    """The limits between the bins: a bin for each spike, and quintiles of the rest."""
    spikes = np.flatnonzero(is_spike := _spikes(counts))
    reached = np.where(is_spike, 0, counts).cumsum()
    quintiles = np.searchsorted(reached, reached[-1] * (np.arange(1, _BINS) / _BINS - 1e-9))
    lasts = np.unique(np.concatenate([quintiles, spikes - 1, spikes]).clip(0, len(values) - 2))
    return np.array([short_cut(*values[at : at + 2].tolist()) for at in lasts])


def _spikes(counts: Floats) -> Booleans:
    neighbours = np.maximum(np.append(counts[1:], [0]), np.append([0], counts[:-1]))
    least = max(_SPIKE_SHARE * counts.sum(), LEAST_REPEATS)
    return np.asarray(counts >= np.maximum(least, _SPIKE_HEIGHT * neighbours))


@np.errstate(all="ignore")
def _is_bell(values: Floats, counts: Floats) -> bool:
    """Whether Jarque and Bera's statistic is below BIC's price for a skewness and a kurtosis."""
    offsets = (values - values[0]) / np.ptp(values)
    offsets -= np.average(offsets, weights=counts)
    second, third, fourth = (np.average(offsets**power, weights=counts) for power in (2, 3, 4))
    statistic = counts.sum() / 6 * (third**2 / second**3 + (fourth / second**2 - 3) ** 2 / 4)
    return not statistic > 2 * math.log(max(counts.sum(), 2))


def _has_valley(values: Floats, counts: Floats) -> bool:
    """Whether a bar of some histogram is clearly lower than a bar on either side of it."""
    # Each value's rows are spread to its neighbours, so that rounding leaves no empty bars.
    reached = counts.cumsum() - counts / 2
    low, high = np.interp(counts.sum() * np.array([0.01, 0.99]), reached, values)
    for count in _HISTOGRAMS:
        bars = np.diff(np.interp(np.linspace(low, high, count + 1), values, reached)).clip(0)
        rims = np.minimum(np.maximum.accumulate(bars), np.maximum.accumulate(bars[::-1])[::-1])
        errors = np.sqrt(2 * rims) - np.sqrt(2 * bars)  # a count's root has a variance of 1/4
        if ((errors > _VALLEY_ERRORS) & (bars < _VALLEY_DEPTH * rims)).any():
            return True
    return False
