"""HDBSCAN as Campello, Moulavi, Zimek and Sander give it."""

import math
from dataclasses import dataclass, field
from fractions import Fraction
from itertools import accumulate, pairwise

import numpy as np

from bosket import density
from bosket._distance import Distance
from bosket._typing import Floats, Integers, Rows
from bosket.density._engines import CondensedTree, Hierarchy, Selection
from bosket.reference._distances import distances_among
from bosket.reference._linkage import cut, leaf_order, linkage_matrix, numbered_by_first_row
from bosket.reference._nearest import search


@dataclass(eq=False)
class Cluster:
    positions: range  # in Prim's order
    size: float
    birth: float
    parent: "Cluster | None"
    children: list["Cluster"] = field(default_factory=list)
    death: float = 0
    stability: Fraction | float = Fraction(0)  # how long its rows stay, in 1 / distance; unrounded


@dataclass
class Chain:
    """The rows in Prim's order. One of weight w is w copies, linked at its core distance."""

    order: Integers
    links: Floats  # by position, like the next two
    weights: Floats
    cores: Floats

    def __post_init__(self) -> None:
        self.totals = [Fraction(0), *accumulate(map(Fraction, self.weights))]

    def size(self, positions: range) -> float:
        return float(self.totals[positions.stop] - self.totals[positions.start])


def core_distance(distances: Floats, weights: Floats | None, min_samples: int) -> float:
    """The least distance within which the rows weigh `min_samples`."""
    if weights is None:
        return float(np.partition(distances, min_samples - 1)[min_samples - 1])
    order = np.argsort(distances)
    totals = accumulate(map(Fraction, weights[order]))
    reached = (row for row, total in zip(order, totals, strict=True) if float(total) >= min_samples)
    return float(distances[next(reached)])


def prim(weights: Floats) -> tuple[Integers, Floats]:
    """An order of the rows in which every cluster is a run, and each row's link to those before."""
    order, links = [0], [math.inf]
    lightest, waiting = weights[0].copy(), np.arange(1, len(weights))
    while len(waiting):
        order.append(row := waiting[lightest[waiting].argmin()])
        links.append(lightest[row])
        lightest, waiting = np.minimum(lightest, weights[row]), waiting[waiting != row]
    return np.array(order), np.array(links)


def condense(chain: Chain, min_size: float) -> tuple[list[Cluster], Floats, dict[int, Cluster]]:
    """The clusters, parents first; and by position, the distance and the cluster that shed it."""
    links, everyone = chain.links, range(len(chain.links))
    clusters = [Cluster(everyone, chain.size(everyone), math.inf, None)]
    exits, shed_by = np.zeros(len(links)), {}
    for cluster in clusters:
        large = [cluster.positions]
        while len(large) == 1:
            positions = large[0]
            inner = links[positions.start + 1 : positions.stop]
            cluster.death = level = inner.max() if len(inner) else chain.cores[positions.start]
            starts = positions.start + 1 + np.flatnonzero(inner == level)
            parts = [range(*ends) for ends in pairwise([positions.start, *starts, positions.stop])]
            linked = [part for part in parts if len(part) > 1 or chain.cores[part.start] < level]
            large = [part for part in linked if chain.size(part) >= min_size]
            stay = (1 / level if level else math.inf) - 1 / cluster.birth
            for position in (at for part in parts if part not in large for at in part):
                exits[position], shed_by[position] = level, cluster
                cluster.stability += _exact(chain.weights[position]) * _exact(stay)
        cluster.children = [Cluster(part, chain.size(part), level, cluster) for part in large]
        cluster.stability += sum(_exact(child.size * stay) for child in cluster.children)
        clusters += cluster.children
    return clusters, exits, shed_by


def hdbscan(
    distance: Distance,
    rows: Rows,
    weights: Floats | None,
    min_samples: int,
    alpha: float,
    selection: Selection,
) -> Hierarchy:
    """The hierarchy of the full mutual reachability matrix, cut from the top."""
    between = distances_among(distance, rows)
    cores = alpha * np.array([core_distance(own, weights, min_samples) for own in between])
    mutual = np.maximum(np.minimum(between, between.T), np.maximum.outer(cores, cores))
    order, links = prim(mutual / alpha)
    by_height = np.argsort(links[1:], kind="stable") + 1
    hierarchy = linkage_matrix([(order[at - 1], order[at], links[at]) for at in by_height])
    cores = np.zeros(0) if weights is None else cores / alpha
    return Hierarchy(*extract(chain_of(hierarchy, weights, cores), selection), hierarchy, cores)


def chain_of(hierarchy: Floats, weights: Floats | None, cores: Floats) -> Chain:
    """A dendrogram's leaves are in such an order, and each merge links two neighbours."""
    order = np.array(leaf_order(hierarchy))
    links, starts = np.full(len(order), math.inf), np.argsort(order).tolist()
    for a, b, height, _ in hierarchy.tolist():
        start, gap = sorted([starts[int(a)], starts[int(b)]])
        links[gap] = height
        starts.append(start)
    if weights is None:
        return Chain(order, links, np.ones(len(order)), np.zeros(len(order)))
    return Chain(order, links, weights[order], cores[order])


def densest_levels(chain: Chain, clusters: list[Cluster], exits: Floats) -> dict[Cluster, float]:
    """The last exit from each cluster or any below it. A pile counts as half the shortest link."""
    links = np.append(chain.links[1:], chain.cores[chain.weights > 1])
    pile = min(links[links > 0], default=0) / 2
    return {
        each: exits[each.positions.start : each.positions.stop].min() or pile for each in clusters
    }


def extract(chain: Chain, selection: Selection) -> tuple[Integers, Floats, Floats, Floats]:
    """The labels, the probabilities, GLOSH's outlier scores, and each cluster's reach."""
    order = chain.order
    labels, strengths, scores = np.full(len(order), -1), *np.zeros((2, len(order)))
    if math.fsum(chain.weights) < selection.min_cluster_size:
        return labels, strengths, scores, np.zeros(0)
    clusters, exits, shed_by = condense(chain, selection.min_cluster_size)
    densest = densest_levels(chain, clusters, exits)
    for position, row in enumerate(order):
        scores[row] = 1 - _ratio(densest[shed_by[position]], exits[position])

    reaches: dict[int, float] = {}
    for label, cluster in enumerate(select(clusters, selection)):
        farthest = math.inf if cluster.parent else selection.epsilon or cluster.death
        for position in (at for at in cluster.positions if exits[at] <= farthest):
            labels[order[position]] = label
            strengths[order[position]] = _ratio(cluster.death, exits[position])
            reaches[label] = max(reaches.get(label, cluster.death), exits[position])
    in_order = [reaches[label] for label in dict.fromkeys(labels) if label >= 0]
    return numbered_by_first_row(labels), strengths, scores, np.array(in_order)


def condensed_tree(
    linkage_matrix: Floats, weights: Floats | None, cores: Floats, selection: Selection
) -> CondensedTree:
    """The clusters of `condense`, and those that `select` takes, as arrays."""
    chain = chain_of(linkage_matrix, weights, cores)
    labels = extract(chain, selection)[0]
    if math.fsum(chain.weights) < selection.min_cluster_size:
        none, empty = np.zeros(0, np.intp), np.zeros(0)
        return CondensedTree(none, empty, empty, empty, empty, none, none, empty, labels)
    clusters, exits, shed_by = condense(chain, selection.min_cluster_size)
    numbers = {None: -1} | {cluster: number for number, cluster in enumerate(clusters)}
    selected = select(clusters, selection)
    owners: dict[Cluster | None, int] = {None: -1}
    for cluster in clusters:
        owners[cluster] = numbers[cluster] if cluster in selected else owners[cluster.parent]
    positions = np.argsort(chain.order)
    return CondensedTree(
        parents=np.array([numbers[each.parent] for each in clusters]),
        births=np.array([each.birth for each in clusters]),
        deaths=np.array([each.death for each in clusters]),
        sizes=np.array([each.size for each in clusters]),
        densest=np.array([*densest_levels(chain, clusters, exits).values()]),
        owners=np.array([owners[each] for each in clusters]),
        last_clusters=np.array([numbers[shed_by[position]] for position in positions]),
        exits=exits[positions],
        labels=labels,
    )


def select(clusters: list[Cluster], selection: Selection) -> list[Cluster]:
    """The clusters of greatest excess of mass, or the leaves, raised to epsilon."""
    eligible = clusters if selection.allow_single_cluster else clusters[1:]
    best: dict[Cluster, tuple[float, list[Cluster]]] = {}
    for cluster in reversed(clusters):
        own = float(cluster.stability)
        below = math.fsum(best[child][0] for child in cluster.children)
        if selection.select_leaves:
            wins = not cluster.children
        else:
            wins = own >= below and cluster.size <= selection.max_cluster_size
        parts = [part for child in cluster.children for part in best[child][1]]
        best[cluster] = (own, [cluster]) if wins and cluster in eligible else (below, parts)

    epsilon, selected = selection.epsilon, set()
    for cluster in best[clusters[0]][1]:
        if cluster.birth < epsilon:
            while cluster.birth <= epsilon and cluster.parent and cluster.parent in eligible:
                cluster = cluster.parent
        selected.add(cluster)
    return [
        cluster
        for cluster in selected
        if not any(
            cluster.positions[0] in other.positions
            and len(other.positions) > len(cluster.positions)
            for other in selected
        )
    ]


def _exact(number: float) -> Fraction | float:
    return Fraction(number) if math.isfinite(number) else number


def _ratio(least: float, exit: float) -> float:
    return 1 if exit <= least else least / exit


class Engine:
    hdbscan, cut, search = staticmethod(hdbscan), staticmethod(cut), staticmethod(search)
    condensed_tree = staticmethod(condensed_tree)


class HDBSCAN(density.HDBSCAN):
    """`bosket.HDBSCAN`, computed by `hdbscan`."""

    _engine = Engine()
