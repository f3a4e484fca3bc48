"""The terms and the typical rows of clusters of sparse rows, from the stored values alone."""

from typing import NamedTuple

import numpy as np

from bosket._data import Clusters
from bosket._typing import Floats, Integers, Sparse


class Occurrences(NamedTuple):
    """An entry for each cluster and each column in which some of its rows are not zero."""

    clusters: Integers
    columns: Integers
    inside: Floats  # the share of the cluster's weight that has the term
    outside: Floats  # that of the other rows, noise included


class Terms:
    def __init__(self, rows: Sparse, clusters: Clusters) -> None:
        self._clusters, self._width = clusters, rows.shape[1]
        owners = np.repeat(np.arange(rows.shape[0]), np.diff(rows.indptr))
        counts = (rows.data != 0) & (clusters.weights[owners] > 0)
        self._rows, self._values = owners[counts], rows.data[counts].astype(np.float64)
        keys = (clusters.codes[self._rows] + 1) * np.int64(self._width) + rows.indices[counts]
        self._keys, self._cells = np.unique(keys, return_inverse=True)

    def occurrences(self) -> Occurrences:
        weights, sizes = self._clusters.weights, self._clusters.sizes
        groups, columns = np.divmod(self._keys, self._width)
        inside = np.bincount(self._cells, weights[self._rows])
        places = np.unique(columns, return_inverse=True)[1]
        outside = np.bincount(places, inside)[places] - inside
        kept = groups > 0
        own = groups[kept] - 1
        rest = weights.sum() - sizes[own]
        shares = inside[kept] / sizes[own], outside[kept] / np.where(rest > 0, rest, np.inf)
        return Occurrences(own, columns[kept], *np.clip(shares, 0, 1))

    def typical_rows(self, count: int) -> list[Integers]:
        """Those nearest to each cluster's mean direction under the cosine; of copies, the first."""
        codes, n_rows = self._clusters.codes, len(self._clusters.codes)
        lengths = np.sqrt(np.bincount(self._rows, self._values**2, n_rows))
        units = self._values / np.where(lengths > 0, lengths, np.inf)[self._rows]
        directions = np.bincount(self._cells, units * self._clusters.weights[self._rows])
        likeness = np.bincount(self._rows, units * directions[self._cells], n_rows)
        rows = np.flatnonzero((codes >= 0) & (lengths > 0))
        rows = rows[np.lexsort((-likeness[rows], codes[rows]))]
        ranked = np.split(rows, np.searchsorted(codes[rows], np.arange(len(self._clusters))))[1:]
        return [self._first_distinct(own, count) for own in ranked]

    def _first_distinct(self, rows: Integers, count: int) -> Integers:
        found: dict[tuple[bytes, bytes], int] = {}
        for row in rows:
            own = slice(*np.searchsorted(self._rows, [row, row + 1]))
            found.setdefault((self._cells[own].tobytes(), self._values[own].tobytes()), row)
            if len(found) == count:
                break
        return np.array([*found.values()], np.intp)
