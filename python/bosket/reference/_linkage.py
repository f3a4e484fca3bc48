"""Agglomerative clustering. A cluster is known by its first row."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components  # noqa: TID251, as this is a twin

from bosket import hierarchy
from bosket._data import as_dense
from bosket._distance import Distance, MetricLike
from bosket._typing import Booleans, Data, Floats, Integers, Rows, Sparse
from bosket.hierarchy._linkage import GEOMETRIC, read_observations, works_on_centers
from bosket.reference._distances import distances
from bosket.reference._nearest import search

# One row of each of the two clusters, and the height.
Merge: TypeAlias = tuple[int, int, float]


def linkage(
    y: Data,
    method: str = "single",
    metric: MetricLike = "euclidean",
    optimal_ordering: bool = False,
    *,
    n_jobs: int | None = None,
) -> Floats:
    """The twin of `bosket.linkage`."""
    if optimal_ordering:
        raise ValueError("The twin does not order leaves; use optimal_ordering=False.")
    distance, rows, n_rows = read_observations(y, method, metric)
    if rows.ndim == 1:
        rows, condensed = np.zeros((n_rows, n_rows)), rows
        rows[np.triu_indices(n_rows, 1)] = condensed
    return agglomerate(distance, rows, method, None)


def agglomerate(distance: Distance, rows: Rows, method: str, links: Sparse | None) -> Floats:
    merge: Callable[[int, int], Floats]
    if works_on_centers(distance, rows, method):
        centers = Centers(as_dense(rows), method)
        costs, merge = centers.all_costs(), centers.merge
    else:
        costs = distances(distance, rows, rows) ** (2 if method in GEOMETRIC else 1)
        merge = lance_williams(costs, method)
    if links is not None:
        costs[~connected(links.toarray() != 0, distances(distance, rows, rows))] = np.inf
    merges = kruskal(costs) if method == "single" else closest_first(costs, merge)
    if method in GEOMETRIC:
        return linkage_matrix([(a, b, max(cost, 0) ** 0.5) for a, b, cost in merges])
    return linkage_matrix(list(merges))


def kruskal(weights: Floats) -> Iterator[Merge]:
    """Single linkage: take the pairs of rows from near to far."""
    lows, highs = np.triu_indices(len(weights), 1)
    order = np.argsort(weights[lows, highs], kind="stable")
    cluster = list(range(len(weights)))
    for low, high in zip(lows[order].tolist(), highs[order].tolist(), strict=True):
        if (kept := cluster[low]) != (joined := cluster[high]):
            cluster = [kept if own == joined else own for own in cluster]
            yield low, high, weights[low, high]


def closest_first(costs: Floats, merge: Callable[[int, int], Floats]) -> Iterator[Merge]:
    """`merge(a, b)` gives the union's costs. An infinite cost stands for no link."""
    np.fill_diagonal(costs, np.inf)
    for _ in range(len(costs) - 1):
        a, b = divmod(int(costs.argmin()), len(costs))
        yield a, b, costs[a, b]
        costs[a] = costs[:, a] = np.where(
            np.minimum(costs[a], costs[b]) < np.inf, merge(a, b), np.inf
        )
        costs[a, a] = costs[b] = costs[:, b] = np.inf


def lance_williams(costs: Floats, method: str) -> Callable[[int, int], Floats]:
    sizes = np.ones(len(costs))

    @np.errstate(invalid="ignore")
    def merge(a: int, b: int) -> Floats:
        from_a, from_b, between = costs[a], costs[b], costs[a, b]
        size_a, size_b = sizes[a], sizes[b]
        share = size_b / (size_a + size_b)
        union: Floats = {
            "complete": np.maximum(from_a, from_b),
            "average": from_a + share * (from_b - from_a),
            "weighted": (from_a + from_b) / 2,
            "ward": ((size_a + sizes) * from_a + (size_b + sizes) * from_b - sizes * between)
            / (size_a + size_b + sizes),
            "centroid": from_a + share * (from_b - from_a) - share * (1 - share) * between,
            "median": (from_a + from_b) / 2 - between / 4,
        }[method]
        sizes[a] += size_b
        # A cluster that is linked to only one of the two keeps that link as it is.
        return np.where(np.isfinite(from_a + from_b), union, np.minimum(from_a, from_b))

    return merge


class Centers:
    """Each cluster's size and centre, the centre as a sum of two floats."""

    def __init__(self, rows: Floats, method: str) -> None:
        self.method, self.sizes = method, np.ones(len(rows))
        self.high, self.low = rows.copy(), np.zeros_like(rows)

    def offsets(self, a: int) -> Floats:
        return np.asarray((self.high - self.high[a]) + (self.low - self.low[a]))

    def costs(self, a: int) -> Floats:
        factor = 2 * self.sizes[a] * self.sizes / (self.sizes[a] + self.sizes)
        squares = np.cumsum(self.offsets(a) ** 2, axis=1)[:, -1]
        return squares * factor if self.method == "ward" else squares

    def all_costs(self) -> Floats:
        return np.array([self.costs(a) for a in range(len(self.sizes))])

    def merge(self, a: int, b: int) -> Floats:
        """The larger cluster moves towards the smaller, and the union takes a's place."""
        large, small = (b, a) if self.sizes[b] > self.sizes[a] else (a, b)
        total = self.sizes[a] + self.sizes[b]
        share = 0.5 if self.method == "median" else self.sizes[small] / total
        start, step = self.high[large].copy(), self.low[large] + share * self.offsets(large)[small]
        self.high[a], self.sizes[a] = start + step, total
        taken = self.high[a] - start
        self.low[a] = (start - (self.high[a] - taken)) + (step - taken)
        return self.costs(a)


def linkage_matrix(merges: list[Merge]) -> Floats:
    n_rows = len(merges) + 1
    cluster, matrix = np.arange(n_rows), []
    for step, (a, b, height) in enumerate(merges):
        parts = sorted(cluster[[a, b]])
        members = np.isin(cluster, parts)
        cluster[members] = n_rows + step
        matrix.append([*parts, height, members.sum()])
    return np.array(matrix, dtype=np.float64)


def cut(linkage_matrix: Floats, merges: int) -> Integers:
    cluster = np.arange(len(linkage_matrix) + 1)
    for step in range(merges):
        cluster[np.isin(cluster, linkage_matrix[step, :2])] = len(cluster) + step
    return numbered_by_first_row(cluster)


def leaf_order(linkage_matrix: Floats) -> list[int]:
    """The rows as a dendrogram draws them, so that every cluster is a run."""
    n_rows, children = len(linkage_matrix) + 1, linkage_matrix[:, :2].astype(int).tolist()
    order, waiting = [], [2 * n_rows - 2]
    while waiting:
        if (node := waiting.pop()) < n_rows:
            order.append(node)
        else:
            waiting += children[node - n_rows]
    return order


def numbered_by_first_row(labels: Integers) -> Integers:
    numbers = {-1: -1}
    return np.array([numbers.setdefault(label, len(numbers) - 1) for label in labels])


def parts_of(linked: Booleans | Sparse) -> Integers:
    """The connected components, numbered by their first row."""
    return numbered_by_first_row(connected_components(sparse.csr_array(linked), directed=False)[1])


def connected(linked: Booleans, between: Floats) -> Booleans:
    """With a link between the closest rows of every two parts."""
    parts = parts_of(linked)
    for later, earlier in zip(*np.tril_indices(parts.max() + 1, -1), strict=True):
        across = np.outer(parts == later, parts == earlier)
        linked.flat[np.where(across | across.T, between, np.inf).argmin()] = True
    return linked | linked.T


def count_parts(links: Sparse) -> int:
    return int(parts_of(links.toarray() != 0).max()) + 1


class Engine:
    agglomerate, count_parts = staticmethod(agglomerate), staticmethod(count_parts)
    cut, search = staticmethod(cut), staticmethod(search)


class AgglomerativeClustering(hierarchy.AgglomerativeClustering):
    """`bosket.AgglomerativeClustering`, computed by `agglomerate`."""

    _engine = Engine()
