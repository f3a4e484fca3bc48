"""`predict` for clusterers that have no centres."""

import numpy as np
from scipy import sparse
from sklearn.base import ClusterMixin
from sklearn.utils import Tags

from bosket import _core
from bosket._distance import Distance, Measurable, tag_metric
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
        X holds the distances to them. A row that has no distance gets -1.
        """
        return self._nearest_labels(self._read_new(X), self.labels_)

    def _keep_rows(self, part: Measurable) -> None:
        rows, self._measured = part.rows, part.kept
        self._rows = np.empty((rows.shape[0], 0)) if self._distance.precomputed else rows.copy()

    def _read_new(self, X: Data, *, finite: bool = True, open_edges: bool = False) -> Rows:
        return self._distance.read(
            X, self, reset=False, like=self._rows, finite=finite, open_edges=open_edges
        )

    def _nearest_labels(
        self, rows: Rows, labels: Integers, reaches: Floats | None = None
    ) -> Integers:
        """The label of each row's nearest training row, or -1 beyond the reach of its cluster."""
        kept = labels if self._measured is None else labels[self._measured]

        def label(measurable: Rows) -> Integers:
            nearest, distances = self._nearest(measurable)
            found = kept[nearest]
            return found if reaches is None else np.where(distances <= reaches[found], found, -1)

        return self._distance.measurable(rows).labels(label)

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
        return tag_metric(super().__sklearn_tags__(), getattr(self, "metric", None))


def nearest_stored(graph: Rows, k: int) -> tuple[Integers, Floats]:
    """The k least entries of each row of a sparse matrix. Those it lacks are infinitely far."""
    sizes = np.diff(graph.indptr)
    by_distance = np.lexsort((graph.data, np.repeat(np.arange(len(sizes)), sizes)))
    stored = np.arange(k) < sizes[:, None]
    least = by_distance[(graph.indptr[:-1, None] + np.arange(k))[stored]]
    nearest, distances = np.zeros(stored.shape, np.int32), np.full(stored.shape, np.inf)
    nearest[stored], distances[stored] = graph.indices[least], graph.data[least]
    return nearest, distances
