"""What spectral clustering asks of an engine, and the core's answers."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

from scipy import sparse

from bosket import _core
from bosket._data import native_rows, sparse_view
from bosket._distance import Distance
from bosket._job import job
from bosket._nearest import NeighborEngine
from bosket._typing import Floats, Integers, Rows, Sparse
from bosket.partition import KMeans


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


class SpectralEngine(NeighborEngine, Protocol):
    @property
    def kmeans(self) -> type[KMeans]:
        return KMeans

    def gaussian_graph(self, distance: Distance, rows: Rows, gamma: float) -> Floats:
        return _core.gaussian_affinities(distance.metric(rows), gamma)

    def called_graph(self, kernel: Distance, rows: Rows) -> Floats:
        with job("SpectralClustering", 1):
            return kernel.between(rows, rows)

    def neighbor_graph(self, neighbors: Integers, weights: Floats | None) -> Sparse:
        """The mean of the directed graph and its reverse."""
        shape = (len(neighbors),) * 2
        graph: Sparse = sparse.csr_matrix(_core.symmetrize(neighbors, weights), shape)
        return graph

    def shortest_links(
        self, distance: Distance, rows: Rows, graph: Sparse
    ) -> tuple[Integers, Integers, Floats]:
        """The two ends and the length of each link that connects the graph's components."""
        return _core.links_between_components(sparse_view(graph), distance.among(rows))

    def lowest_spectrum(
        self, graph: Rows, count: int, normalized: bool, iteration: Iteration
    ) -> Spectrum:
        view = native_rows(graph)
        return Spectrum(
            *_core.lowest_spectrum(view, normalized=normalized, count=count, **vars(iteration))
        )


class CoreSpectral(SpectralEngine): ...
