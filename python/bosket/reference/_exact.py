"""Sums and means that are rounded once, so that the order of the rows cannot tip a tie."""

import math
from fractions import Fraction

import numpy as np

from bosket._typing import Floats


def weighted_sum(factors: Floats, rows: Floats) -> Floats:
    return np.array([math.fsum(column) for column in _products(factors, rows).T.tolist()])


def weighted_mean(factors: Floats, rows: Floats, weights: Floats) -> Floats:
    """The sum of factors times rows, over the sum of the weights."""
    total = _sum(weights)
    return np.array([float(_sum(column) / total) for column in _products(factors, rows).T])


def _sum(terms: Floats) -> Fraction:
    """To twice the precision of a float."""
    rounded = math.fsum(listed := terms.tolist())
    return Fraction(rounded) + Fraction(math.fsum([*listed, -rounded]))


def _products(factors: Floats, rows: Floats) -> Floats:
    """Terms whose sum is that of factors times rows. Halves of floats multiply exactly (Dekker)."""

    def halves(values: Floats) -> tuple[Floats, Floats]:
        split = values * (2**27 + 1)
        high = split - (split - values)
        return high, values - high

    return np.vstack([a * b for a in halves(factors[:, None]) for b in halves(rows)])
