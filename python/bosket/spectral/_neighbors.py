"""Each row's nearest other rows, exactly or approximately."""

from typing import NamedTuple, Protocol

import numpy as np
from scipy import sparse

from bosket import _core
from bosket._distance import Distance, MetricLike
from bosket._job import job
from bosket._memory import require_memory
from bosket._nearest import NeighborEngine
from bosket._parameters import BOOLEAN, N_JOBS, RANDOM_STATE, integer, one_of, real
from bosket._random import draw_seed
from bosket._typing import Data, Floats, Integers, RandomStateLike, Rows, Sparse, is_sparse

# These rise with the Euclidean distance between the rows, once scaled, centred or whitened.
_EUCLIDEAN = ("euclidean", "sqeuclidean", "cosine", "correlation", "mahalanobis", "seuclidean")


class Neighbors(NamedTuple):
    rows: Integers  # nearest first
    distances: Floats
    recall: float


class DescentEngine(NeighborEngine, Protocol):
    def descend(
        self, distance: Distance, rows: Rows, chosen: Integers, k: int, recall: float, seed: int
    ) -> Neighbors | None:
        """By NN-descent, or None where the exact search costs no more."""
        is_euclidean = distance.name in _EUCLIDEAN
        found = _core.approximate_neighbors(
            distance.metric(rows), chosen, k, recall, is_euclidean, seed
        )
        return None if found is None else Neighbors(*found)


class CoreDescent(DescentEngine): ...


def among(distance: Distance, rows: Rows, chosen: Integers) -> Rows:
    """Some of the rows, in ascending order, as a table of their own."""
    if len(chosen) == rows.shape[0]:
        return rows
    return rows[np.ix_(chosen, chosen)] if distance.precomputed else rows[chosen]


def nearest_others(
    engine: DescentEngine,
    distance: Distance,
    rows: Rows,
    chosen: Integers,
    k: int,
    recall: float,
    seed: int,
) -> Neighbors:
    """Among the chosen rows, numbered anew. A recall of 1 asks for the exact search."""
    n = len(chosen)
    if k >= n:
        raise ValueError(f"n_neighbors={k} needs more than {n:,} different rows. Lower it.")
    require_memory(60 * n * k, f"A graph of {n:,} rows by {k:,} neighbours", "Lower n_neighbors.")
    may_descend = recall < 1 and not distance.precomputed
    if may_descend and (found := engine.descend(distance, rows, chosen, k, recall, seed)):
        return found
    rows = among(distance, rows, chosen)
    nearest, distances = engine.search(distance, rows)(rows, k + 1)
    others = nearest != np.arange(n)[:, None]
    others[others.all(axis=1), -1] = False  # its copies have crowded the row itself out
    return Neighbors(nearest[others].reshape(n, k), distances[others].reshape(n, k), 1.0)


def neighbor_graph(
    X: Data,
    n_neighbors: int = 15,
    *,
    metric: MetricLike = "euclidean",
    mode: str = "distance",
    exact: bool = True,
    recall: float = 0.95,
    random_state: RandomStateLike = None,
    n_jobs: int | None = None,
) -> Sparse:
    """The distances from each row to its nearest other rows, as a sparse matrix.

    Parameters
    ----------
    X : a table, dense or sparse, or a dense matrix of distances
    n_neighbors : int, default=15
        Not counting the row itself. Of equally near rows, the exact search takes the lowest.
    metric : str or callable, default="euclidean"
        Any metric of `bosket.metrics.pairwise_distances`.
    mode : {"distance", "connectivity"}, default="distance"
        "connectivity" stores 1 in place of each distance.
    exact : bool, default=True
        False allows NN-descent (Dong, Charikar and Li 2011), which takes about n log n time. The
        stored distances are still exact. Where the exact search is as quick, it is used anyway.
    recall : float, default=0.95
        The share of the true neighbours that `exact=False` must find. It is measured on a sample
        of the rows, and the search goes on until it holds.
    random_state : int, RandomState or None, default=None
        With the same one, any number of threads gives the same graph.
    n_jobs : int, default=None
        The number of threads. None uses all cores.

    Returns
    -------
    scipy.sparse.csr_matrix of shape (n_samples, n_samples)
        Each row's entries are stored from near to far, and a copy of it is a stored 0. A row that
        has no distance, such as zeros under the cosine, has no entries.

    Examples
    --------
    >>> neighbor_graph([[0], [1], [3]], 1).toarray().tolist()
    [[0.0, 1.0, 0.0], [1.0, 0.0, 0.0], [0.0, 2.0, 0.0]]
    """
    integer(1).check("n_neighbors", n_neighbors)
    one_of("distance", "connectivity").check("mode", mode)
    BOOLEAN.check("exact", exact)
    real(0, 1, ends="(]").check("recall", recall)
    RANDOM_STATE.check("random_state", random_state)
    N_JOBS.check("n_jobs", n_jobs)
    with job("neighbor_graph", n_jobs, metric):
        distance, rows = Distance.of(metric).fitted_to(X)
        if distance.precomputed and is_sparse(rows):
            raise ValueError("X is a graph already. Pass the rows, or all their distances.")
        part = distance.measurable(rows).required()
        goal, seed = (1.0, 0) if exact else (recall, draw_seed(random_state))
        every = np.arange(part.rows.shape[0])
        found = nearest_others(CoreDescent(), distance, part.rows, every, n_neighbors, goal, seed)
    values = found.distances if mode == "distance" else np.ones_like(found.distances)
    starts = np.r_[0, part.spread(np.full(len(values), n_neighbors), 0).cumsum()]
    entries = values.ravel(), part.numbers(found.rows).ravel(), starts
    graph: Sparse = sparse.csr_matrix(entries, (part.size, part.size))
    return graph
