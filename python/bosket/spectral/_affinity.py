"""From rows to the weights of a graph."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import Tags

from bosket import _core
from bosket._data import read_rows, sparse_view, stored_values
from bosket._distance import Distance, Measurable, MetricLike, as_pairs
from bosket._estimator import needs_fit
from bosket._job import job
from bosket._memory import require_memory
from bosket._nearest import NearestRowClusterer, nearest_stored
from bosket._typing import Data, Floats, Integers, Rows, is_sparse
from bosket._warn import warn

NEIGHBOR_GRAPHS = ("nearest_neighbors", "self_tuning", "precomputed_nearest_neighbors")
_SCALE_NEIGHBOR = 7  # Zelnik-Manor and Perona's choice


class GraphClusterer(NearestRowClusterer):
    affinity: str | Callable[..., float]
    gamma: float
    n_neighbors: int
    kernel_params: dict[str, Any] | None
    metric: MetricLike

    @needs_fit
    def predict(self, X: Data) -> Integers:
        """The label of each row's nearest training row, and of equally near ones the lowest.

        On the training rows this is `labels_`, unless copies of one row have different labels. The
        model keeps a copy of them. With "precomputed", X holds the affinities to the training
        rows, the highest counts as nearest, and a row without any gets -1; that gives `labels_` if
        each row's highest affinity is to itself.
        """
        if self.affinity != "precomputed":
            return super().predict(X)
        affinities = _read_affinities(X, self, reset=False)
        closest = np.asarray(affinities.argmax(axis=1)).ravel()
        return np.where(np.asarray(affinities.sum(axis=1)).ravel() > 0, self.labels_[closest], -1)

    @property
    def _distance(self) -> Distance:
        return Distance("precomputed") if self._given_a_matrix else Distance.for_estimator(self)

    @property
    def _given_a_matrix(self) -> bool:
        return self.affinity in ("precomputed", "precomputed_nearest_neighbors")

    def _read_nodes(self, X: Data) -> Measurable:
        if self.kernel_params and not callable(self.affinity):
            raise ValueError("kernel_params is for a callable affinity. For 'rbf', set gamma.")
        given = self.affinity == "precomputed"
        rows = _read_affinities(X, self, reset=True) if given else self._distance.read(X, self)
        part = self._distance.measurable(rows).required()
        if part.rows.shape[0] < 2:
            raise ValueError("X has 1 sample, but a graph needs at least 2.")
        self._keep_rows(part)
        return part

    def _graph(self, rows: Rows) -> Rows:
        """The symmetric matrix of affinities, dense or sparse."""
        given = self.affinity == "precomputed"
        if self.affinity in NEIGHBOR_GRAPHS:
            return self._neighbor_graph(rows)
        if not (given and is_sparse(rows)):
            require_memory(
                20 * rows.shape[0] ** 2,  # the matrix, and the solver's list of its entries
                f"A dense graph on {rows.shape[0]:,} rows",
                "Use affinity='nearest_neighbors' or 'self_tuning'.",
            )
        if given:
            return _symmetric(rows)
        return self._gaussian_graph(rows) if self.affinity == "rbf" else self._called_graph(rows)

    def _neighbor_graph(self, rows: Rows) -> Rows:
        n, k = rows.shape[0], self.n_neighbors
        if k > n:
            raise ValueError(f"n_samples={n} should be >= n_neighbors={k}.")
        require_memory(
            60 * n * k, f"A graph of {n:,} rows by {k:,} neighbours", "Lower n_neighbors."
        )
        if self._distance.precomputed and is_sparse(rows):
            neighbors, distances = _stored_neighbors(rows, k)
        else:
            neighbors, distances = self._neighbors(rows, rows, k)
        tuned = self.affinity == "self_tuning"
        return self._link(neighbors, _locally_scaled(neighbors, distances) if tuned else None)

    def _joined(self, graph: Rows, rows: Rows) -> Rows:
        """A neighbour graph with the shortest links that connect its components.

        A link's weight is inverse to its length, so that the long ones are the cheapest to cut. The
        shortest weighs as much as a one-sided neighbour.
        """
        low, high, lengths = self._shortest_links(graph, rows)
        shortest = lengths.min(where=lengths > 0, initial=np.finfo(float).max)
        weights = shortest / np.maximum(lengths, shortest) / 2
        links = sparse.csr_matrix((weights, (low, high)), shape=graph.shape)
        return graph + links + links.T

    def _kernel(self) -> Distance:
        function, params = self.affinity, self.kernel_params or {}
        assert callable(function)

        def checked(row: Data, other: Data) -> float:
            value = float(function(row, other, **params))
            if not value >= 0:
                raise ValueError(f"affinity returned {value}, but it must be 0 or more.")
            return value

        return Distance.of(checked)

    def _called_graph(self, rows: Rows) -> Floats:
        with job(type(self).__name__, 1):
            return self._kernel().between(rows, rows)

    def _gaussian_graph(self, rows: Rows) -> Floats:
        return _core.gaussian_affinities(self._distance.metric(rows), self.gamma)

    def _neighbors(self, rows: Rows, among: Rows, k: int) -> tuple[Integers, Floats]:
        targets = self._distance.metric(among)
        queries = targets if rows is among else self._distance.metric(rows)
        return _core.NearestNeighbors(targets).find(queries, k)

    def _shortest_links(self, graph: Rows, rows: Rows) -> tuple[Integers, Integers, Floats]:
        return _core.links_between_components(sparse_view(graph), self._distance.among(rows))

    def _link(self, neighbors: Integers, weights: Floats | None) -> Rows:
        """The mean of the directed graph and its reverse."""
        values, columns, starts = _core.symmetrize(neighbors, weights)
        return sparse.csr_matrix((values, columns, starts), shape=(len(neighbors),) * 2)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if self._given_a_matrix:
            tags.input_tags.pairwise = tags.input_tags.positive_only = True
        return tags


def _locally_scaled(neighbors: Integers, distances: Floats) -> Floats:
    """exp(-d^2 / (s s')), where a row's scale s is the distance to its seventh neighbour."""
    scales = distances[:, min(_SCALE_NEIGHBOR, distances.shape[1] - 1)]
    exponents = np.ones_like(distances)
    with np.errstate(over="ignore"):
        for scale in (scales[:, None], scales[neighbors]):
            # A row with that many copies has no scale, and takes the length of each edge instead.
            exponents *= np.divide(distances, scale, out=np.sign(distances), where=scale > 0)
    return np.exp(-exponents)


def _stored_neighbors(graph: Rows, k: int) -> tuple[Integers, Floats]:
    sizes = np.diff(graph.indptr)
    if sizes.min() < k:
        raise ValueError(
            f"Row {sizes.argmin()} of X stores {sizes.min()} distances, fewer than n_neighbors={k}."
        )
    return nearest_stored(graph, k)


def _read_affinities(X: Data, model: GraphClusterer, *, reset: bool) -> Rows:
    rows = read_rows(X, model, reset=reset, finite=False)
    return as_pairs(rows, "X", "affinities", square=reset)[0]


def _symmetric(matrix: Rows) -> Rows:
    """The mean of the matrix and its transpose, with a warning if they differ beyond rounding."""
    tolerance = 1e-6 * _core.largest_magnitude(stored_values(matrix))
    if is_sparse(matrix):
        gap = abs(matrix - matrix.T).max()
        uneven, lopsided = gap > 0, gap > tolerance
    else:
        uneven, lopsided = (_core.find_asymmetry(matrix, gap) for gap in (0, tolerance))
    if lopsided:
        warn("X is not symmetric, so (X + X.T) / 2 is used.", UserWarning)
    return read_rows((matrix + matrix.T) / 2, finite=False) if uneven else matrix
