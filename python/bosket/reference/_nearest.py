import numpy as np

from bosket._distance import Distance
from bosket._nearest import NearestRowClusterer, Search
from bosket._typing import Floats, Integers, Rows
from bosket.reference._distances import distances
from bosket.reference._twin import Twin


def search(distance: Distance, targets: Rows) -> Search:
    """Nearest neighbours by sorting all distances."""

    def find(rows: Rows, k: int) -> tuple[Integers, Floats]:
        between = distances(distance, rows, targets)
        between[np.isnan(between)] = np.inf  # absent from a sparse matrix
        nearest = np.argsort(between, axis=1, kind="stable")[:, :k]
        return nearest, np.take_along_axis(between, nearest, axis=1)

    return find


class NearestRowTwin(Twin, NearestRowClusterer):
    def _nearest(self, rows: Rows) -> tuple[Integers, Floats]:
        nearest, between = search(self._distance, self._rows)(rows, 1)
        return nearest[:, 0], between[:, 0]
