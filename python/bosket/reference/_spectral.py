import math

import numpy as np
from scipy import sparse

from bosket import spectral
from bosket._data import as_dense
from bosket._typing import Floats, Integers, Rows
from bosket.reference._distances import distances
from bosket.reference._kmeans import KMeans
from bosket.reference._nearest import NearestRowTwin
from bosket.spectral._spectral import Spectrum, next_is_equal


def edges(graph: Rows) -> Floats:
    """The affinities that count: none of a row to itself, and none that has all but underflowed."""
    weights = as_dense(graph)
    weights = np.where(weights < max(1e-250 * weights.max(), 1e-300), 0, weights)
    np.fill_diagonal(weights, 0)
    return weights


def connected_components(weights: Floats) -> list[Integers]:
    """The larger first, and then that of the lower row."""
    unreached, parts = np.ones(len(weights), bool), []
    while unreached.any():
        part = [int(unreached.argmax())]
        unreached[part] = False
        for node in part:
            found = np.flatnonzero(unreached & (weights[node] > 0))
            unreached[found] = False
            part.extend(found)
        parts.append(np.array(part))
    return sorted(parts, key=len, reverse=True)


def eigenpairs(weights: Floats, normalized: bool) -> tuple[Floats, Floats]:
    """The solutions of L u = lambda M u on a connected graph, the constant one first."""
    if len(weights) == 1:
        return np.full(1, float(normalized)), np.ones((1, 1))  # the limit as its edges fade
    degrees = weights.sum(axis=1)
    masses = degrees if normalized else np.ones(len(weights))
    roots, norm = np.sqrt(masses), 2 * (degrees / masses).max()
    constant = 1 / math.sqrt(math.fsum(masses))
    symmetric = (np.diag(degrees) - weights) / roots / roots[:, None]
    # Lowered, the constant's eigenvalue cannot mix with those that are zero to within rounding.
    values, vectors = np.linalg.eigh(symmetric - norm * np.outer(*[constant * roots] * 2))
    values[values <= 2**-47 * norm] = 0

    # At a node of tiny degree the entry is lost in rounding, and is taken from the neighbours.
    lost = normalized & (degrees < 1e-16 * degrees.max())[:, None] & (abs(vectors) < 1e-6)
    vectors = np.where(lost, 0, vectors / roots[:, None])
    for _ in range(4 * lost.any()):
        means = weights @ vectors / degrees[:, None]
        np.divide(means, 1 - values, out=vectors, where=lost & (abs(1 - values) > 0.01))
    vectors[:, 0] = constant
    return values, vectors


class SpectralClustering(NearestRowTwin, spectral.SpectralClustering):
    """The whole Laplacian of each component, and all its eigenvectors by LAPACK."""

    _compared = ("labels_", "eigenvalues_", "n_clusters_", "n_connected_components_")
    _kmeans = KMeans

    def _gaussian_graph(self, rows: Rows) -> Floats:
        return np.exp(-self.gamma * distances(self._distance, rows, rows) ** 2)

    def _called_graph(self, rows: Rows) -> Floats:
        return distances(self._kernel(), rows, rows)

    def _neighbors(self, rows: Rows, among: Rows, k: int) -> tuple[Integers, Floats]:
        between = distances(self._distance, rows, among)
        neighbors = between.argsort(axis=1, kind="stable")[:, :k]
        return neighbors, np.take_along_axis(between, neighbors, axis=1)

    def _shortest_links(self, graph: Rows, rows: Rows) -> tuple[Integers, Integers, Floats]:
        """Kruskal's algorithm, which starts from the components."""
        between = distances(self._distance, rows, rows)
        between = np.fmin(between, between.T)  # a sparse matrix may store a pair on one side
        part_of = np.empty(len(between), int)
        for number, part in enumerate(connected_components(edges(graph))):
            part_of[part] = number
        links = []
        while (apart := np.isfinite(between) & (part_of[:, None] != part_of)).any():
            low, high = divmod(np.where(apart, between, np.inf).argmin(), len(between))
            part_of[part_of == part_of[high]] = part_of[low]
            links.append((low, high))
        lows, highs = np.array(links, int).reshape(-1, 2).T
        return lows, highs, between[lows, highs]

    def _link(self, neighbors: Integers, weights: Floats | None) -> Rows:
        directed = np.zeros((len(neighbors), len(neighbors)))
        np.put_along_axis(directed, neighbors, 1 if weights is None else weights, axis=1)
        return sparse.csr_matrix((directed + directed.T) / 2)

    def _solve(self, graph: Rows, count: int, seed: int) -> Spectrum:
        weights = edges(graph)
        parts, pairs = connected_components(weights), []
        normalized = self.laplacian != "unnormalized"
        for part in parts:
            values, vectors = eigenpairs(weights[np.ix_(part, part)], normalized)
            for at, value in enumerate(values[:count]):
                vector = np.zeros(len(weights))
                vector[part] = vectors[:, at]
                pairs.append((at > 0 or value > 0, value, vector))
        _, lowest, columns = zip(*sorted(pairs, key=lambda pair: pair[:2])[:count], strict=True)
        isolated = sum(normalized and len(part) == 1 for part in parts)
        return Spectrum(np.array(lowest), np.column_stack(columns), len(parts), True, isolated)

    def _left_open(self) -> tuple[str, ...]:
        """Any rotation within a repeated eigenvalue's space is as good as another."""
        values, used = self.eigenvalues_, self.embedding_.shape[1]
        is_cut_through = next_is_equal(values, used) and values[used] > 0
        return ("labels_", "predict(X)") if is_cut_through else ()

    def _shows_nothing(self) -> str | None:
        return "equal eigenvalues leave the clusters open" if self._left_open() else None

    def _affordable_rows(self, n_columns: int) -> int:
        return min(2000, super()._affordable_rows(n_columns))
