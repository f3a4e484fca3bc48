import numpy as np

from bosket._nearest import NearestRowClusterer
from bosket._typing import Floats, Integers, Rows
from bosket.reference._distances import distances
from bosket.reference._twin import Twin


class NearestRowTwin(Twin, NearestRowClusterer):
    def _nearest(self, rows: Rows) -> tuple[Integers, Floats]:
        between = distances(self._distance, rows, self._rows)
        between[np.isnan(between)] = np.inf  # absent from a sparse matrix
        return between.argmin(axis=1), between.min(axis=1)
