"""The Leiden algorithm (Traag, Waltman and van Eck 2019), with a greedy refinement."""

from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from itertools import accumulate
from typing import TypeAlias

import numpy as np
from scipy import sparse

from bosket import spectral
from bosket._data import as_dense
from bosket._distance import Distance
from bosket._typing import Floats, Integers, Rows, Sparse
from bosket.reference._linkage import cut, linkage_matrix, numbered_by_first_row
from bosket.reference._nearest import search
from bosket.reference._random import Random
from bosket.reference._spectral import neighbor_graph, shortest_links

# For each node, the weight of its edge to each neighbour. Of equal gains, the first met wins.
Graph: TypeAlias = list[dict[int, float]]


def leiden(graph: Graph, communities: list[int], resolution: float, random: Random) -> list[int]:
    """One iteration: move, refine and aggregate, until no two nodes merge."""
    node_of = list(range(len(graph)))
    while True:
        degrees = [add(edges.values()) for edges in graph]
        price = resolution / add(degrees) if any(degrees) else 0
        communities = move_nodes(graph, degrees, price, communities, random)
        parts = refine(graph, degrees, price, communities, random)
        if max(parts) + 1 == len(graph):
            return node_of
        communities = list(dict(zip(parts, communities, strict=True)).values())
        node_of = [parts[node] for node in node_of]
        graph = aggregate(graph, parts)


def move_nodes(
    graph: Graph, degrees: list[float], price: float, communities: list[int], random: Random
) -> list[int]:
    """Move each node to its best community, and again whenever a neighbour has left it.

    Joining two sets gains their link, less `price` times both their volumes.
    """
    communities, volumes = communities.copy(), totals(communities, degrees)
    queue = deque(random.sample(len(graph), len(graph)))
    waiting = set(queue)
    while queue:
        waiting.remove(node := queue.popleft())
        own, degree = communities[node], degrees[node]
        others = [other for other in graph[node] if other != node]
        links = totals([communities[at] for at in others], [graph[node][at] for at in others])
        # A move must gain more than rounding can.
        best, most = own, links.get(own, 0) - price * degree * (volumes[own] - degree)
        most += 1e-12 * degree
        for community, link in links.items():
            if (gain := link - price * degree * volumes[community]) > most:
                best, most = community, gain
        if most < 0 and communities.count(own) > 1:
            best = max(volumes) + 1  # it is better off alone
        if best != own:
            communities[node] = best
            volumes[own] -= degree
            volumes[best] += degree
            left = [other for other in others if communities[other] != best]
            queue.extend(other for other in left if other not in waiting)
            waiting.update(left)
    return numbered(communities)


def refine(
    graph: Graph, degrees: list[float], price: float, communities: list[int], random: Random
) -> list[int]:
    """Connected parts of the communities: each node that is still alone joins the best one."""
    inside = [
        {at: link for at, link in edges.items() if at != node and communities[at] == own}
        for node, (edges, own) in enumerate(zip(graph, communities, strict=True))
    ]
    wholes, volumes = totals(communities, degrees), degrees.copy()
    parts, alone = list(range(len(graph))), [True] * len(graph)
    outward = [add(edges.values()) for edges in inside]

    def is_well_connected(part: int) -> bool:
        return outward[part] >= price * volumes[part] * (wholes[communities[part]] - volumes[part])

    for node in random.sample(len(graph), len(graph)):
        if not (alone[node] and is_well_connected(node)):
            continue
        links = totals([parts[other] for other in inside[node]], [*inside[node].values()])
        best, most = node, 0.0
        for part, link in links.items():
            gain = link - price * degrees[node] * volumes[part]
            if gain > most and is_well_connected(part):
                best, most = part, gain
        if best != node:
            parts[node], alone[best] = best, False
            volumes[best] += degrees[node]
            outward[best] += outward[node] - 2 * links[best]
    return numbered(parts)


def aggregate(graph: Graph, labels: list[int]) -> Graph:
    merged: Graph = [defaultdict(float) for _ in range(max(labels) + 1)]
    for node, edges in enumerate(graph):
        for other, weight in edges.items():
            merged[labels[node]][labels[other]] += weight
    return merged


def confine(graph: Graph, labels: list[int]) -> Graph:
    """The edges that leave a community become loops."""
    confined = []
    for node, edges in enumerate(graph):
        kept = {at: link for at, link in edges.items() if at != node and labels[at] == labels[node]}
        loop = add([link for at, link in edges.items() if at not in kept])
        confined.append(kept | ({node: loop} if loop else {}))
    return confined


def add(terms: Iterable[float]) -> float:
    """From left to right, which `sum` no longer does."""
    return [*accumulate(terms, initial=0.0)][-1]


def totals(labels: list[int], weights: list[float]) -> dict[int, float]:
    sums: dict[int, float] = defaultdict(float)
    for label, weight in zip(labels, weights, strict=True):
        sums[label] += weight
    return sums


def numbered(labels: list[int]) -> list[int]:
    return [*map(int, numbered_by_first_row(np.array(labels)))]


def as_graph(matrix: Sparse) -> Graph:
    neighbors, weights = matrix.indices.tolist(), matrix.data.tolist()
    spans = map(slice, matrix.indptr[:-1], matrix.indptr[1:])
    return [dict(zip(neighbors[span], weights[span], strict=True)) for span in spans]


def as_matrix(graph: Graph) -> Sparse:
    weights = np.array([weight for edges in graph for weight in edges.values()])
    neighbors = np.array([other for edges in graph for other in edges], int)
    starts = np.cumsum([0, *map(len, graph)])
    matrix: Sparse = sparse.csr_matrix((weights, neighbors, starts), (len(graph), len(graph)))
    return matrix


class Engine:
    search, neighbor_graph = staticmethod(search), staticmethod(neighbor_graph)
    shortest_links, cut = staticmethod(shortest_links), staticmethod(cut)

    def descend(
        self, distance: Distance, rows: Rows, chosen: Integers, k: int, recall: float, seed: int
    ) -> None:
        """The twin's neighbours are always exact."""

    def fold_copies(self, rows: Rows) -> Integers:
        nodes: dict[bytes, int] = {}
        return np.array([nodes.setdefault(row.tobytes(), len(nodes)) for row in as_dense(rows) + 0])

    def leiden(
        self,
        graph: Sparse,
        start: Integers,
        resolutions: Sequence[float],
        iterations: int,
        seed: int,
    ) -> Integers:
        edges, found = as_graph(graph), []
        for resolution in resolutions:
            communities, random = start.tolist(), Random(seed)
            for _ in range(iterations):
                communities = leiden(edges, communities, resolution, random)
            found.append(communities)
        return np.array(found)

    def aggregate(self, graph: Sparse, labels: Integers) -> Sparse:
        return as_matrix(aggregate(as_graph(graph), labels.tolist()))

    def confine(self, graph: Sparse, labels: Integers) -> Sparse:
        return as_matrix(confine(as_graph(graph), labels.tolist()))

    def merge_in_order(self, n_nodes: int, pairs: Integers) -> Floats:
        cluster, merges = np.arange(n_nodes), list[tuple[int, int, float]]()
        for a, b in pairs.tolist():
            if cluster[a] != cluster[b]:
                cluster[cluster == cluster[b]] = cluster[a]
                merges.append((a, b, len(merges)))
        return linkage_matrix(merges).reshape(-1, 4)


class Leiden(spectral.Leiden):
    """`bosket.Leiden`, computed by `leiden`."""

    _engine = Engine()
