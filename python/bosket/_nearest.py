"""The clusterers that take a metric, and `predict` for those that have no centres."""

from collections.abc import Callable
from contextlib import suppress
from typing import ClassVar, Protocol, TypeAlias

import numpy as np
from sklearn.utils import Tags

from bosket import _core
from bosket._bases import ClusterMixin
from bosket._distance import (
    Distance,
    GowerState,
    Measurable,
    Whitening,
    as_training_graph,
    tag_metric,
    with_zero_diagonal,
)
from bosket._estimator import Estimator, needs_fit
from bosket._state import learnt
from bosket._typing import Data, Floats, Integers, Rows, Sparse, is_sparse
from bosket._warn import warn

# For each of some rows, its k nearest targets and the distances to them.
Search: TypeAlias = Callable[[Rows, int], tuple[Integers, Floats]]


class NeighborEngine(Protocol):
    def search(self, distance: Distance, targets: Rows) -> Search:
        """Of equally near targets the lowest comes first."""
        index = _core.NearestNeighbors(view := distance.metric(targets))

        def find(rows: Rows, k: int) -> tuple[Integers, Floats]:
            if distance.precomputed and is_sparse(rows):
                return nearest_stored(rows, k)
            return index.find(view if rows is targets else distance.metric(rows), k)

        return find


class CoreNeighbors(NeighborEngine): ...


class MetricClusterer(ClusterMixin, Estimator):
    labels_: Integers = learnt()
    gower_: GowerState = learnt(optional=True, training_rows=True)
    _whitening_: Whitening = learnt(optional=True)

    @property
    def _distance(self) -> Distance:
        return Distance.for_estimator(self)

    def _check_parameters(self) -> None:
        super()._check_parameters()
        settings = vars(self)
        p, other = settings.get("p"), (settings.get("metric_params") or {}).get("p")
        if other is not None and p not in (other, getattr(type(self), "p", None)):
            warn(f"metric_params has p={other}, so p={p} is ignored.", SyntaxWarning)

    def _square_graph(self, rows: Rows) -> Sparse | None:
        """Sparse distances as `fit` would read them, if they have the shape of those it was given.

        Those may lack the diagonal or a triangle, so only `_was_fitted_on` can tell them from as
        many new rows.
        """
        if self._distance.precomputed and is_sparse(rows) and rows.shape[0] == rows.shape[1]:
            return as_training_graph(rows)
        return None

    def _was_fitted_on(self, graph: Sparse) -> bool:
        """Whether these sparse distances give what has been learnt, for a method that takes any."""
        return False

    def _training_rows(self) -> list[str]:
        """Gower's levels go where the rows do, as they serve only to compare with those."""
        marked = super()._training_rows()
        return [] if marked == ["gower_"] else marked

    def __sklearn_tags__(self) -> Tags:
        return tag_metric(super().__sklearn_tags__(), getattr(self, "metric", None))


class NearestRowClusterer(MetricClusterer):
    """A new row takes the label of the nearest training row.

    A subclass calls `_keep_rows` in `fit`.
    """

    _engine: ClassVar[NeighborEngine] = CoreNeighbors()

    _rows: Rows = learnt(training_rows=True, needed_by=["predict"])
    _measured: Integers | None = learnt()  # their numbers, if some rows have no distance

    @needs_fit
    def predict(self, X: Data) -> Integers:
        """Label each sample like its nearest training sample.

        Ties go to the lowest index. On the training data this gives `labels_`, unless duplicates
        have different labels. The model keeps a copy of the training samples, unless the distances
        were precomputed.

        Parameters
        ----------
        X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
            The samples or, with `metric="precomputed"`, their distances to the training samples.

        Returns
        -------
        labels : ndarray of shape (n_samples,)
            The cluster of each sample, or -1 if the metric is undefined for it.
        """
        return self._nearest_labels(self._read_new(X), self.labels_)

    def _keep_rows(self, part: Measurable) -> None:
        rows, self._measured = part.rows, part.kept
        self._rows = np.empty((rows.shape[0], 0)) if self._distance.precomputed else rows.copy()

    def _read_new(self, X: Data, *, finite: bool = True, open_edges: bool = False) -> Rows:
        rows = self._distance.read(
            X, self, reset=False, like=self._rows, finite=finite, open_edges=open_edges
        )
        if (graph := self._square_graph(rows)) is None:
            return rows
        whole = with_zero_diagonal(graph)
        with suppress(ValueError):  # a file may lack what tells, or a parameter have changed
            if whole.size > rows.size and self._was_fitted_on(graph):
                return whole
        return rows

    def _nearest_labels(
        self, rows: Rows, labels: Integers, reaches: Floats | None = None
    ) -> Integers:
        """The label of each row's nearest training row, or -1 beyond the reach of its cluster."""

        def label(measurable: Rows) -> Integers:
            nearest, distances = self._nearest_rows(measurable)
            found = labels[nearest if self._measured is None else self._measured[nearest]]
            return within_reach(found, distances, reaches)

        return self._distance.measurable(rows).labels(label)

    def _nearest_rows(self, rows: Rows) -> tuple[Integers, Floats]:
        """For each of some measurable rows, the nearest of `_rows` and the distance to it."""
        distance = self._distance
        search = self._native(lambda: self._engine.search(distance, self._rows), key=distance)
        nearest, distances = search(distance.toward(rows, self._measured), 1)
        return nearest[:, 0], distances[:, 0]


def within_reach(labels: Integers, distances: Floats, reaches: Floats | None) -> Integers:
    """-1 beyond the reach of a cluster, and for a row that is linked to none."""
    is_near = np.isfinite(distances)
    if reaches is not None:
        is_near &= distances <= reaches[labels]
    return np.where(is_near, labels, -1)


def nearest_stored(graph: Sparse, k: int) -> tuple[Integers, Floats]:
    """The k least entries of each row of a sparse matrix. Those it lacks are infinitely far."""
    sizes = np.diff(graph.indptr)
    by_distance = np.lexsort((graph.data, np.repeat(np.arange(len(sizes)), sizes)))
    stored = np.arange(k) < sizes[:, None]
    least = by_distance[(graph.indptr[:-1, None] + np.arange(k))[stored]]
    nearest, distances = np.zeros(stored.shape, np.int32), np.full(stored.shape, np.inf)
    nearest[stored], distances[stored] = graph.indices[least], graph.data[least]
    return nearest, distances
