"""Each column's spread among near rows, after Art, Gnanadesikan and Kettenring (1982)."""

import numpy as np

from bosket._distance import EUCLIDEAN
from bosket._nearest import CoreNeighbors
from bosket._typing import Floats

_MOST_RATIO = 8


def local_spreads(scores: Floats) -> Floats:
    """Divisors of standard scores, under which a row's nearest twentieth forms a round cloud.

    A standard deviation grows with the gaps between clusters, so it shrinks the very columns that
    show them. Near rows mostly share a cluster. Which rows are near depends on the divisors, so the
    two are found in turn. Among many columns that is stopped early, as a few would take over.
    """
    spreads, count = np.ones(scores.shape[1]), max(5, len(scores) // 20)
    for _ in range(10 if len(spreads) <= 3 else 3):
        scaled = scores / spreads
        nearest, _ = CoreNeighbors().search(EUCLIDEAN, scaled)(scaled, count + 1)
        squares = sum(((scores[column] - scores) ** 2).sum(axis=0) for column in nearest.T)
        spreads = np.sqrt(squares)
        spreads = np.maximum(spreads, spreads.max() / _MOST_RATIO or 1)
    return np.asarray(spreads * np.mean(1 / spreads))
