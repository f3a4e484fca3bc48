"""The graph in which Leiden finds communities, and which a map lays out."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from bosket._data import with_stored_values
from bosket._distance import Distance, as_pairs
from bosket._typing import Floats, Integers, Rows, Sparse, is_sparse
from bosket.spectral._engines import LeidenEngine
from bosket.spectral._neighbors import nearest_others

_LIGHTEST = 1e-100  # as a share of the heaviest edge; products of two must not underflow


class Nodes(NamedTuple):
    """The different rows. Copies would fill each other's lists, and be cut off from the rest."""

    firsts: Integers  # each node's first row
    of_rows: Integers  # each row's node

    @classmethod
    def of(cls, engine: LeidenEngine, rows: Rows) -> "Nodes":
        of_rows = engine.fold_copies(rows)
        return cls(first_members(of_rows), of_rows)


def first_members(labels: Integers) -> Integers:
    """Of labels that are numbered by their first member."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(labels), prepend=-1))


def usual_neighbors(n_nodes: int) -> int:
    return min(20, math.isqrt(n_nodes))


def linked_to_neighbors(
    engine: LeidenEngine,
    distance: Distance,
    rows: Rows,
    chosen: Integers,
    k: int | None,
    recall: float,
    seed: int,
) -> tuple[Sparse, float]:
    """The graph of the chosen rows' nearest neighbours, and the recall of the search.

    An edge weighs 1 between mutual neighbours, and otherwise 1/2, over the geometric mean of its
    ends' degrees. That weakens the hubs, which in many dimensions are near to everything.
    """
    n = len(chosen)
    if n == 1:
        return sparse.csr_matrix((1, 1)), 1.0
    k = k or usual_neighbors(n)
    neighbors, _, recall = nearest_others(engine, distance, rows, chosen, k, recall, seed)
    graph = engine.neighbor_graph(neighbors, None)
    roots = np.sqrt(graph @ np.ones(n))
    graph.data /= np.repeat(roots, np.diff(graph.indptr)) * roots[graph.indices]
    return graph, recall


def is_flat(graph: Sparse, k: int | None) -> bool:
    """Whether most neighbours are mutual, as they are in up to some three dimensions."""
    n = graph.shape[0]
    edges = graph.size - int(np.count_nonzero(graph.diagonal()))
    return 2 - edges / (n * (k or usual_neighbors(n))) > 0.78


def weighted(graph: Sparse, masses: Floats) -> Sparse:
    """Each edge times the harmonic mean of its ends' masses.

    A region then weighs as much as its rows do, yet one heavy node cannot capture its neighbours.
    """
    if masses.min() == masses.max():
        return graph
    inverses = 1 / np.maximum(masses / masses.max(), math.sqrt(_LIGHTEST))
    shares = np.repeat(inverses, np.diff(graph.indptr))
    shares += inverses[graph.indices]
    np.divide(graph.data, shares, out=shares)
    found = with_stored_values(graph, shares)
    assert is_sparse(found)
    return found


def with_loops(graph: Sparse, copies: Floats, k: int | None) -> Sparse:
    """Where most rows have copies, those are their nearest neighbours, each worth one of k edges.

    No node counts more than the median row has, or one pile would outweigh all other structure.
    """
    ascending = np.sort(copies)
    if (usual := ascending[np.searchsorted(ascending.cumsum(), copies.sum() / 2)]) <= 1:
        return graph
    shares = (np.minimum(copies, usual) - 1) / (k or usual_neighbors(len(copies)))
    found: Sparse = graph + sparse.diags(shares * (graph @ np.ones(len(copies))), format="csr")
    return found


def read_graph(rows: Sparse) -> Sparse:
    """A matrix of edge weights, as a symmetric graph whose heaviest edge weighs about 1."""
    given, largest = as_pairs(rows, "X", "edge weights", square=True)
    graph: Any = sparse.csr_matrix(given, dtype=np.float64, copy=True)
    graph.eliminate_zeros()
    graph.data = np.ldexp(graph.data, -math.frexp(largest)[1])
    is_unweighted = graph.data.min(initial=1) >= graph.data.max(initial=0)
    if not is_unweighted and abs(graph - graph.T).max() > 1e-6:
        raise ValueError(
            "Edge weights must be symmetric, and X is not. If it holds the distances to "
            "neighbours, use neighbor_graph(..., mode='connectivity'); if weights, pass X + X.T."
        )
    graph = (graph + graph.T) / 2
    graph.data[graph.data < _LIGHTEST] = 0
    graph.eliminate_zeros()
    found: Sparse = graph
    return found
