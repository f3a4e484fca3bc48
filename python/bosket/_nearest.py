"""`predict` for clusterers that have no centres."""

import numpy as np
from scipy import sparse
from sklearn.base import ClusterMixin
from sklearn.utils import Tags

from bosket import _core
from bosket._distance import Distance
from bosket._estimator import Estimator, needs_fit
from bosket._typing import Data, Floats, Integers, Rows


class NearestRowClusterer(ClusterMixin, Estimator):
    """A new row takes the label of the nearest training row.

    A subclass calls `_keep_rows` in `fit`.
    """

    labels_: Integers

    @property
    def _distance(self) -> Distance:
        return Distance.for_estimator(self)

    @needs_fit
    def predict(self, X: Data) -> Integers:
        """The label of each row's nearest training row, and of equally near ones the lowest.

        On the training rows this is `labels_`, unless copies of one row have different labels.
        The model keeps a copy of the training rows. With precomputed distances it keeps none, and
        X holds the distances to them.
        """
        return self.labels_[self._nearest(self._read_new(X))[0]]

    def _keep_rows(self, rows: Rows) -> None:
        self._rows = np.empty((rows.shape[0], 0)) if self._distance.precomputed else rows.copy()

    def _read_new(self, X: Data) -> Rows:
        return self._distance.read(X, self, reset=False, like=self._rows)

    def _nearest(self, rows: Rows) -> tuple[Integers, Floats]:
        """The nearest training row of each row, and the distance to it."""
        distance = self._distance
        if distance.precomputed and sparse.issparse(rows):
            nearest, distances = nearest_stored(rows, 1)
        else:
            index = self._native(
                lambda: _core.NearestNeighbors(distance.metric(self._rows)), key=distance
            )
            nearest, distances = index.find(distance.metric(rows), 1)
        return nearest[:, 0], distances[:, 0]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        precomputed = getattr(self, "metric", None) == "precomputed"
        tags.input_tags.pairwise = tags.input_tags.positive_only = precomputed
        return tags


def nearest_stored(graph: Rows, k: int) -> tuple[Integers, Floats]:
    """The k least entries of each row of a sparse matrix. Those it lacks are infinitely far."""
    sizes = np.diff(graph.indptr)
    by_distance = np.lexsort((graph.data, np.repeat(np.arange(len(sizes)), sizes)))
    stored = np.arange(k) < sizes[:, None]
    least = by_distance[(graph.indptr[:-1, None] + np.arange(k))[stored]]
    nearest, distances = np.zeros(stored.shape, np.int32), np.full(stored.shape, np.inf)
    nearest[stored], distances[stored] = graph.indices[least], graph.data[least]
    return nearest, distances
