import numpy as np

from bosket._distance import Distance
from bosket._nearest import Search
from bosket._typing import Floats, Integers, Rows
from bosket.reference._distances import distances


def search(distance: Distance, targets: Rows) -> Search:
    """Nearest neighbours by sorting all distances."""

    def find(rows: Rows, k: int) -> tuple[Integers, Floats]:
        between = distances(distance, rows, targets)
        between[np.isnan(between)] = np.inf  # absent from a sparse matrix
        nearest = np.argsort(between, axis=1, kind="stable")[:, :k]
        return nearest, np.take_along_axis(between, nearest, axis=1)

    return find
