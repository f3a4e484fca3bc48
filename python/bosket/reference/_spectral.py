import math

import numpy as np
from scipy import sparse

from bosket import spectral
from bosket._data import as_dense
from bosket._distance import Distance
from bosket._typing import Floats, Integers, Rows, Sparse
from bosket.reference._distances import distances
from bosket.reference._kmeans import KMeans
from bosket.reference._linkage import parts_of
from bosket.reference._nearest import search
from bosket.spectral._engines import Iteration, Spectrum


def edges(graph: Rows) -> Floats:
    """The affinities that count: none of a row to itself, and none that has all but underflowed."""
    weights = as_dense(graph)
    weights = np.where(weights < max(1e-250 * weights.max(), 1e-300), 0, weights)
    np.fill_diagonal(weights, 0)
    return weights


def connected_components(weights: Floats) -> list[Integers]:
    """The larger first, and then that of the lower row."""
    parts = parts_of(weights > 0)
    return sorted((np.flatnonzero(parts == at) for at in np.unique(parts)), key=len, reverse=True)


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


def gaussian_graph(distance: Distance, rows: Rows, gamma: float) -> Floats:
    return np.exp(-gamma * distances(distance, rows, rows) ** 2)


def called_graph(kernel: Distance, rows: Rows) -> Floats:
    return distances(kernel, rows, rows)


def shortest_links(
    distance: Distance, rows: Rows, graph: Sparse
) -> tuple[Integers, Integers, Floats]:
    """Kruskal's algorithm, which starts from the components."""
    between = distances(distance, rows, rows)
    between = np.fmin(between, between.T)  # a sparse matrix may store a pair on one side
    part_of, links = parts_of(edges(graph) > 0), []
    while (apart := np.isfinite(between) & (part_of[:, None] != part_of)).any():
        low, high = divmod(np.where(apart, between, np.inf).argmin(), len(between))
        part_of[part_of == part_of[high]] = part_of[low]
        links.append((low, high))
    lows, highs = np.array(links, int).reshape(-1, 2).T
    return lows, highs, between[lows, highs]


def neighbor_graph(neighbors: Integers, weights: Floats | None) -> Sparse:
    directed = np.zeros((len(neighbors), len(neighbors)))
    np.put_along_axis(directed, neighbors, 1 if weights is None else weights, axis=1)
    graph: Sparse = sparse.csr_matrix((directed + directed.T) / 2)
    return graph


def lowest_spectrum(graph: Rows, count: int, normalized: bool, iteration: Iteration) -> Spectrum:
    """From all eigenvectors of each component, which need no iteration."""
    weights = edges(graph)
    parts, pairs = connected_components(weights), []
    for part in parts:
        values, vectors = eigenpairs(weights[np.ix_(part, part)], normalized)
        for at, value in enumerate(values[:count]):
            vector = np.zeros(len(weights))
            vector[part] = vectors[:, at]
            pairs.append((at > 0 or value > 0, value, vector))
    _, lowest, columns = zip(*sorted(pairs, key=lambda pair: pair[:2])[:count], strict=True)
    isolated = sum(normalized and len(part) == 1 for part in parts)
    return Spectrum(np.array(lowest), np.column_stack(columns), len(parts), True, isolated)


class Engine:
    gaussian_graph, called_graph = staticmethod(gaussian_graph), staticmethod(called_graph)
    neighbor_graph, shortest_links = staticmethod(neighbor_graph), staticmethod(shortest_links)
    lowest_spectrum, search, kmeans = staticmethod(lowest_spectrum), staticmethod(search), KMeans


class SpectralClustering(spectral.SpectralClustering):
    """`bosket.SpectralClustering`, computed by `lowest_spectrum`."""

    _engine = Engine()
