"""Two-sided tests between all pairs of clusters. Arrays have a column for each cluster or pair."""

import numpy as np
from scipy import special

from bosket._typing import Booleans, Floats, Integers


@np.errstate(divide="ignore", invalid="ignore")
def of_shares(shares: Floats, bases: Floats, a: Integers, b: Integers) -> Floats:
    """The p-values of the z test with a pooled share."""
    pooled = (shares[:, a] * bases[a] + shares[:, b] * bases[b]) / (bases[a] + bases[b])
    variances = pooled * (1 - pooled) * (1 / bases[a] + 1 / bases[b])
    scores = np.where(variances > 0, abs(shares[:, a] - shares[:, b]) / np.sqrt(variances), 0)
    return np.asarray(2 * special.ndtr(-scores))


@np.errstate(divide="ignore", invalid="ignore")
def of_means(means: Floats, variances: Floats, bases: Floats, a: Integers, b: Integers) -> Floats:
    """The p-values of Welch's t test. `variances` are mean squared deviations."""
    errors = variances / (bases - 1)
    both, gaps = errors[a] + errors[b], abs(means[a] - means[b])
    freedom = 1 / (
        (errors[a] / both) ** 2 / (bases[a] - 1) + (errors[b] / both) ** 2 / (bases[b] - 1)
    )
    p_values = 2 * special.stdtr(freedom, -gaps / np.sqrt(both))
    return np.asarray(np.where(both > 0, p_values, 1))


def holm(p_values: Floats, alpha: float) -> Booleans:
    """Which tests Holm's (1979) procedure rejects, with each row as a family. NaN is no test."""
    order = np.argsort(p_values, axis=1)
    remaining = np.isfinite(p_values).sum(axis=1, keepdims=True) - np.arange(p_values.shape[1])
    passes = np.take_along_axis(p_values, order, 1) * remaining <= alpha
    rejected = np.empty(p_values.shape, bool)
    np.put_along_axis(rejected, order, np.logical_and.accumulate(passes, axis=1), 1)
    return rejected
