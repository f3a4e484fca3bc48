"""What spectral clustering and Leiden ask of an engine, and the core's answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
from scipy import sparse

from bosket import _core
from bosket._data import native_rows, sparse_view
from bosket._distance import EUCLIDEAN, Distance
from bosket._job import job
from bosket._nearest import NeighborEngine
from bosket._typing import Floats, Integers, Rows, Sparse
from bosket.partition import KMeans
from bosket.spectral._neighbors import DescentEngine


class Spectrum(NamedTuple):
    values: Floats
    vectors: Floats
    components: int
    converged: bool
    isolated: int  # the components of one row, if their eigenvalue is 1


@dataclass(frozen=True)
class Iteration:
    seed: int
    tolerance: float
    max_iter: int


def _as_graph(weights: Floats, neighbors: Integers, starts: Integers) -> Sparse:
    graph: Sparse = sparse.csr_matrix((weights, neighbors, starts), (len(starts) - 1,) * 2)
    return graph


class GraphEngine(NeighborEngine, Protocol):
    def neighbor_graph(self, neighbors: Integers, weights: Floats | None) -> Sparse:
        """The mean of the directed graph and its reverse."""
        return _as_graph(*_core.symmetrize(neighbors, weights))

    def shortest_links(
        self, distance: Distance, rows: Rows, graph: Sparse
    ) -> tuple[Integers, Integers, Floats]:
        """The two ends and the length of each link that connects the graph's components."""
        return _core.links_between_components(sparse_view(graph), distance.among(rows))


class SpectralEngine(GraphEngine, Protocol):
    @property
    def kmeans(self) -> type[KMeans]:
        return KMeans

    def gaussian_graph(self, distance: Distance, rows: Rows, gamma: float) -> Floats:
        return _core.gaussian_affinities(distance.metric(rows), gamma)

    def called_graph(self, kernel: Distance, rows: Rows) -> Floats:
        with job("SpectralClustering", 1):
            return kernel.between(rows, rows)

    def lowest_spectrum(
        self, graph: Rows, count: int, normalized: bool, iteration: Iteration
    ) -> Spectrum:
        view = native_rows(graph)
        return Spectrum(
            *_core.lowest_spectrum(view, normalized=normalized, count=count, **vars(iteration))
        )


class CoreSpectral(SpectralEngine): ...


class LeidenEngine(GraphEngine, DescentEngine, Protocol):
    """A graph's edges keep their order, on which sums and ties depend."""

    def fold_copies(self, rows: Rows) -> Integers:
        """For each row, the number of its set of equal rows, in the order of their first."""
        return _core.fold_copies(EUCLIDEAN.metric(rows))

    def leiden(
        self,
        graph: Sparse,
        start: Integers,
        resolutions: Sequence[float],
        iterations: int,
        seed: int,
    ) -> Integers:
        """A row of labels for each resolution."""
        return _core.leiden(sparse_view(graph), start, np.array(resolutions), iterations, seed)

    def aggregate(self, graph: Sparse, labels: Integers) -> Sparse:
        """The graph with a node for each label."""
        return _as_graph(*_core.aggregate(sparse_view(graph), labels))

    def confine(self, graph: Sparse, labels: Integers) -> Sparse:
        """The graph in which the edges that leave a community are loops."""
        return _as_graph(*_core.confine(sparse_view(graph), labels))

    def merge_in_order(self, n_nodes: int, pairs: Integers) -> Floats:
        """The linkage matrix in which each pair of nodes in turn is merged, unless it has been."""
        return _core.merge_in_order(n_nodes, pairs)

    def cut(self, linkage_matrix: Floats, merges: int) -> Integers:
        return _core.cut(linkage_matrix, merges)


class CoreLeiden(LeidenEngine): ...
