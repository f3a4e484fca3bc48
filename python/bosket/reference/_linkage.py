"""Agglomerative clustering. A cluster is known by its first row."""

import math
from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np

from bosket import hierarchy
from bosket._data import as_dense
from bosket._distance import Distance, MetricLike
from bosket._typing import Booleans, Data, Floats, Integers, Rows
from bosket.hierarchy._linkage import GEOMETRIC, read_observations, works_on_centers
from bosket.reference._distances import distances
from bosket.reference._nearest import NearestRowTwin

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
    return _agglomerate(distance, rows, method)


def _agglomerate(
    distance: Distance, rows: Rows, method: str, linked: Booleans | None = None
) -> Floats:
    merge: Callable[[int, int], Floats]
    if works_on_centers(distance, rows, method):
        centers = Centers(as_dense(rows), method)
        if method == "ward" and linked is None:
            return linkage_matrix(in_rounds(centers))
        costs, merge = centers.all_costs(), centers.merge
    else:
        costs = distances(distance, rows, rows) ** (2 if method in GEOMETRIC else 1)
        merge = lance_williams(costs, method)
    if linked is not None:
        costs[~linked] = np.inf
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


def in_rounds(centers: Centers) -> list[Merge]:
    """Ward's method by reciprocal nearest neighbours: all that choose each other merge at once.

    Who chooses in which round follows the core, as it decides ties that only rounding tells apart.
    """
    made_by = dict.fromkeys(range(len(centers.sizes)), (-1.0, 0, 0))
    merges = []

    def merge(a: int, b: int) -> None:
        cost, last = centers.costs(a)[b], max(made_by[a], made_by.pop(b))
        made_by[a] = (cost if (cost, a, b) > last else math.nextafter(last[0], math.inf), a, b)
        merges.append(made_by[a])
        centers.merge(a, b)

    def choose(a: int) -> int:
        others = [other for other in made_by if other != a]
        return others[centers.costs(a)[others].argmin()]

    for a in list(made_by):  # copies come first
        while a in made_by and len(made_by) > 1 and centers.costs(a)[copy := choose(a)] == 0:
            merge(a, copy)
    choices: dict[int, int] = {}
    asking, credit = set(made_by), 0
    while len(made_by) > 1:
        choices |= {a: choose(a) for a in asking}
        pairs = [(a, b) for a, b in choices.items() if a < b and choices.get(b) == a]
        for pair in pairs:
            merge(*pair)
        merged = {cluster for pair in pairs for cluster in pair}
        choices = {a: b for a, b in choices.items() if b not in merged}

        undecided = made_by.keys() - choices.keys()
        asking, credit = undecided & (merged | set(choices.values())), credit + 4 * len(pairs)
        if credit >= len(undecided):
            asking, credit = undecided, 0
        asking = asking or set(made_by)
    return [(a, b, cost**0.5) for cost, a, b in sorted(merges)]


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


def parts_of(linked: Booleans) -> Integers:
    parts = np.arange(len(linked))
    for a, b in np.argwhere(linked):
        parts[parts == parts[b]] = parts[a]
    return numbered_by_first_row(parts)


class AgglomerativeClustering(NearestRowTwin, hierarchy.AgglomerativeClustering):
    """The closest two clusters merge, with a full matrix searched at every step."""

    _compared = ("labels_", "children_", "linkage_matrix_")
    _cut = staticmethod(cut)

    def _affordable_rows(self, n_columns: int) -> int:
        return min(1000, super()._affordable_rows(16 * n_columns))

    def _merge(self, distance: Distance, rows: Rows) -> Floats:
        return _agglomerate(distance, rows, self.linkage)

    def _count_parts(self, links: Rows) -> int:
        return int(parts_of(links.toarray() != 0).max()) + 1

    def _merge_along(self, distance: Distance, rows: Rows, links: Rows) -> Floats:
        linked = links.toarray() != 0
        parts, between = parts_of(linked), distances(distance, rows, rows)
        for later, earlier in zip(*np.tril_indices(parts.max() + 1, -1), strict=True):
            across = np.outer(parts == later, parts == earlier)
            linked.flat[np.where(across | across.T, between, np.inf).argmin()] = True
        return _agglomerate(distance, rows, self.linkage, linked | linked.T)
