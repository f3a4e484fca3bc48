"""From rows to the weights of a graph."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from scipy import sparse

from bosket import _core
from bosket._data import check_cluster_count, read_rows, stored_values
from bosket._distance import Distance, as_pairs
from bosket._estimator import Estimator
from bosket._memory import require_memory
from bosket._nearest import nearest_stored
from bosket._parameters import literals
from bosket._typing import Data, Floats, Integers, Rows, Sparse, is_sparse
from bosket._warn import warn
from bosket.spectral._engines import SpectralEngine
from bosket.spectral._neighbors import require_graph

NeighborGraph: TypeAlias = Literal[
    "nearest_neighbors", "self_tuning", "precomputed_nearest_neighbors"
]
NEIGHBOR_GRAPHS = literals(NeighborGraph)
_SCALE_NEIGHBOR = 7  # Zelnik-Manor and Perona's choice


@dataclass(frozen=True)
class Affinity:
    engine: SpectralEngine
    distance: Distance
    kind: str | Callable[..., float]
    gamma: float
    n_neighbors: int
    kernel_params: dict[str, Any]

    def graph(self, rows: Rows) -> Rows:
        """The symmetric matrix of affinities, dense or sparse."""
        given = self.kind == "precomputed"
        if self.kind in NEIGHBOR_GRAPHS:
            return self._neighbor_graph(rows)
        if not (given and is_sparse(rows)):
            require_memory(
                20 * rows.shape[0] ** 2,  # the matrix, and the solver's list of its entries
                f"A dense graph on {rows.shape[0]:,} rows",
                "Use affinity='nearest_neighbors' or 'self_tuning'.",
            )
        if given:
            return _symmetric(rows)
        if self.kind == "rbf":
            return self.engine.gaussian_graph(self.distance, rows, self.gamma)
        return self.engine.called_graph(self._kernel(), rows)

    def _neighbor_graph(self, rows: Rows) -> Rows:
        n, k = rows.shape[0], self.n_neighbors
        check_cluster_count(k, n, "n_neighbors")
        require_graph(n, k)
        if self.distance.precomputed and is_sparse(rows):
            neighbors, distances = _stored_neighbors(rows, k)
        else:
            neighbors, distances = self.engine.search(self.distance, rows)(rows, k)
        weights = _locally_scaled(neighbors, distances) if self.kind == "self_tuning" else None
        return self.engine.neighbor_graph(neighbors, weights)

    def joined(self, graph: Sparse, rows: Rows) -> Sparse:
        """A neighbour graph with the shortest links that connect its components.

        A link's weight is inverse to its length, so that the long ones are the cheapest to cut. The
        shortest weighs as much as a one-sided neighbour.
        """
        low, high, lengths = self.engine.shortest_links(self.distance, rows, graph)
        shortest = lengths.min(where=lengths > 0, initial=np.finfo(float).max)
        weights = shortest / np.maximum(lengths, shortest) / 2
        links: Sparse = sparse.csr_matrix((weights, (low, high)), shape=graph.shape)
        joined: Sparse = graph + links + links.T
        return joined

    def _kernel(self) -> Distance:
        function, params = self.kind, self.kernel_params
        assert callable(function)

        def checked(row: Data, other: Data) -> float:
            value = float(function(row, other, **params))
            if not value >= 0:
                raise ValueError(f"affinity returned {value}, but it must be 0 or more.")
            return value

        return Distance.of(checked)


def _locally_scaled(neighbors: Integers, distances: Floats) -> Floats:
    """exp(-d^2 / (s s')), where a row's scale s is the distance to its seventh neighbour."""
    scales = distances[:, min(_SCALE_NEIGHBOR, distances.shape[1] - 1)]
    exponents = np.ones_like(distances)
    with np.errstate(over="ignore"):
        for scale in (scales[:, None], scales[neighbors]):
            # A row with that many copies has no scale, and takes the length of each edge instead.
            exponents *= np.divide(distances, scale, out=np.sign(distances), where=scale > 0)
    return np.exp(-exponents)


def _stored_neighbors(graph: Sparse, k: int) -> tuple[Integers, Floats]:
    sizes = np.diff(graph.indptr)
    if sizes.min() < k:
        raise ValueError(
            f"Row {sizes.argmin()} of X stores {sizes.min()} distances, fewer than n_neighbors={k}."
        )
    return nearest_stored(graph, k)


def read_affinities(X: Data, model: Estimator, *, reset: bool) -> Rows:
    rows = read_rows(X, model, reset=reset, finite=False)
    return as_pairs(rows, "X", "affinities", square=reset)[0]


def _symmetric(matrix: Rows) -> Rows:
    """The mean of the matrix and its transpose, with a warning if they differ beyond rounding."""
    tolerance = 1e-6 * _core.largest_magnitude(stored_values(matrix))
    transpose: Any = matrix.T
    if is_sparse(matrix):
        gap = abs(transpose - matrix).max()
        uneven, lopsided = gap > 0, gap > tolerance
    else:
        uneven, lopsided = (_core.find_asymmetry(matrix, gap) for gap in (0, tolerance))
    if lopsided:
        warn("X is not symmetric, so (X + X.T) / 2 is used.", UserWarning)
    return read_rows((transpose + matrix) / 2, finite=False) if uneven else matrix
