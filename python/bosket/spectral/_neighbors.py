"""Each row's nearest other rows, exactly or approximately."""

from typing import Literal, NamedTuple, Protocol, TypeAlias

import numpy as np
from scipy import sparse

from bosket import _core
from bosket._distance import Distance, MetricLike
from bosket._job import job
from bosket._memory import require_memory
from bosket._nearest import NeighborEngine
from bosket._parameters import BOOLEAN, N_JOBS, RANDOM_STATE, choices, integer, real
from bosket._random import draw_seed
from bosket._typing import Data, Floats, Integers, RandomStateLike, Rows, Sparse, is_sparse

# These rise with the Euclidean distance between the rows, once scaled, centred or whitened.
_EUCLIDEAN = ("euclidean", "sqeuclidean", "cosine", "correlation", "mahalanobis", "seuclidean")

Mode: TypeAlias = Literal["distance", "connectivity"]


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


def require_graph(n_rows: int, k: int) -> None:
    purpose = f"A graph of {n_rows:,} rows by {k:,} neighbours"
    require_memory(60 * n_rows * k, purpose, "Lower n_neighbors.")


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
    require_graph(n, k)
    may_descend = recall < 1 and not distance.precomputed
    if may_descend and (found := engine.descend(distance, rows, chosen, k, recall, seed)):
        return found
    rows = distance.subset(rows, chosen)
    nearest, distances = engine.search(distance, rows)(rows, k + 1)
    others = nearest != np.arange(n)[:, None]
    others[others.all(axis=1), -1] = False  # its copies have crowded the row itself out
    return Neighbors(nearest[others].reshape(n, k), distances[others].reshape(n, k), 1.0)


def neighbor_graph(
    X: Data,
    n_neighbors: int = 15,
    *,
    metric: MetricLike = "euclidean",
    mode: Mode = "distance",
    exact: bool = True,
    recall: float = 0.95,
    random_state: RandomStateLike = None,
    n_jobs: int | None = None,
) -> Sparse:
    """Compute the k-nearest-neighbour graph, exactly or approximately.

    Parameters
    ----------
    X : {array-like, data frame, sparse matrix} of shape (n_samples, n_features)
        The samples or, with `metric="precomputed"`, the square matrix of their distances. That
        matrix must be dense.
    n_neighbors : int, default=15
        The number of neighbours of a sample, not counting itself. In the exact search, ties go to
        the lowest index.
    metric : str, Gower or callable, default="euclidean"
        The distance: any metric of `bosket.metrics.pairwise_distances`. With "precomputed", X is a
        square matrix of distances.
    mode : {"distance", "connectivity"}, default="distance"
        Whether an edge stores its distance, or 1.
    exact : bool, default=True
        False allows NN-descent, which takes about O(n log n) time. The stored distances are still
        exact. Where the exact search is as fast, it is used anyway.
    recall : float, default=0.95
        The fraction of the true neighbours that `exact=False` must find. It is measured on a
        subsample, and the search continues until it is reached.
    random_state : int or RandomState, default=None
        Seeds the approximate search. With the same int, any number of threads gives the same graph.
    n_jobs : int, default=None
        The number of threads. None uses all cores.

    Returns
    -------
    graph : scipy.sparse.csr_matrix of shape (n_samples, n_samples)
        Each row is stored from near to far, and a duplicate is a stored 0. A sample for which the
        metric is undefined, such as zeros under the cosine, has no entries.

    See Also
    --------
    Leiden : Communities in the nearest-neighbour graph.

    References
    ----------
    Dong, W., Charikar, M. and Li, K. (2011). Efficient k-nearest neighbor graph construction for
    generic similarity measures. International Conference on World Wide Web (WWW).

    Examples
    --------
    >>> neighbor_graph([[0], [1], [3]], 1).toarray().tolist()
    [[0.0, 1.0, 0.0], [1.0, 0.0, 0.0], [0.0, 2.0, 0.0]]
    """
    integer(1).check("n_neighbors", n_neighbors)
    choices(Mode).check("mode", mode)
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
