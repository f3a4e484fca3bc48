"""HDBSCAN as Campello, Moulavi, Zimek and Sander give it."""

import math
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from bosket import density
from bosket._distance import Distance
from bosket._typing import Floats, Integers, Rows
from bosket.density._engines import Hierarchy, Selection
from bosket.reference._distances import distances_among
from bosket.reference._linkage import cut, linkage_matrix, numbered_by_first_row
from bosket.reference._nearest import search


@dataclass(eq=False)
class Cluster:
    positions: range  # in Prim's order
    birth: float
    parent: "Cluster | None"
    children: list["Cluster"] = field(default_factory=list)
    death: float = 0
    stays: list[float] = field(default_factory=list)  # how long its rows stay, in 1 / distance


def prim(weights: Floats) -> tuple[Integers, Floats]:
    """An order of the rows in which every cluster is a run, and each row's link to those before."""
    order, links = [0], [math.inf]
    lightest, waiting = weights[0].copy(), np.arange(1, len(weights))
    while len(waiting):
        order.append(row := waiting[lightest[waiting].argmin()])
        links.append(lightest[row])
        lightest, waiting = np.minimum(lightest, weights[row]), waiting[waiting != row]
    return np.array(order), np.array(links)


def condense(links: Floats, min_size: int) -> tuple[list[Cluster], Floats, dict[int, Cluster]]:
    """The clusters, parents first; and by position, the distance and the cluster that shed it."""
    clusters = [Cluster(range(len(links)), math.inf, None)]
    exits, shed_by = np.zeros(len(links)), {}
    for cluster in clusters:
        large = [cluster.positions]
        while len(large) == 1:
            positions = large[0]
            inner = links[positions.start + 1 : positions.stop]
            cluster.death = level = inner.max()
            starts = positions.start + 1 + np.flatnonzero(inner == level)
            parts = [range(*ends) for ends in pairwise([positions.start, *starts, positions.stop])]
            large = [part for part in parts if len(part) >= min_size]
            stay = (1 / level if level else math.inf) - 1 / cluster.birth
            for position in (at for part in parts if len(part) < min_size for at in part):
                exits[position], shed_by[position] = level, cluster
                cluster.stays.append(stay)
        cluster.stays += [len(part) * stay for part in large]
        cluster.children = [Cluster(part, level, cluster) for part in large]
        clusters += cluster.children
    return clusters, exits, shed_by


def hdbscan(
    distance: Distance, rows: Rows, min_samples: int, alpha: float, selection: Selection
) -> Hierarchy:
    """The hierarchy of the full mutual reachability matrix, cut from the top."""
    between = distances_among(distance, rows)
    cores = alpha * np.sort(between, axis=1)[:, min_samples - 1]
    mutual = np.maximum(np.minimum(between, between.T), np.maximum.outer(cores, cores))
    order, links = prim(mutual / alpha)
    by_height = np.argsort(links[1:], kind="stable") + 1
    hierarchy = linkage_matrix([(order[at - 1], order[at], links[at]) for at in by_height])
    return Hierarchy(*extract(order, links, selection), hierarchy)


def extract(
    order: Integers, links: Floats, selection: Selection
) -> tuple[Integers, Floats, Floats, Floats]:
    """The labels, the probabilities, GLOSH's outlier scores, and each cluster's reach."""
    labels, strengths, scores = np.full(len(order), -1), *np.zeros((2, len(order)))
    if len(order) < selection.min_cluster_size:
        return labels, strengths, scores, np.zeros(0)
    clusters, exits, shed_by = condense(links, selection.min_cluster_size)
    pile = links[links > 0].min() / 2  # how far apart duplicates count as being
    densest = {each: exits[each.positions.start : each.positions.stop].min() for each in clusters}
    for position, row in enumerate(order):
        scores[row] = 1 - _ratio(densest[shed_by[position]] or pile, exits[position])

    reaches: dict[int, float] = {}
    for label, cluster in enumerate(select(clusters, selection)):
        farthest = math.inf if cluster.parent else selection.epsilon or cluster.death
        for position in (at for at in cluster.positions if exits[at] <= farthest):
            labels[order[position]] = label
            strengths[order[position]] = _ratio(cluster.death, exits[position])
            reaches[label] = max(reaches.get(label, cluster.death), exits[position])
    in_order = [reaches[label] for label in dict.fromkeys(labels) if label >= 0]
    return numbered_by_first_row(labels), strengths, scores, np.array(in_order)


def select(clusters: list[Cluster], selection: Selection) -> list[Cluster]:
    """The clusters of greatest excess of mass, or the leaves, raised to epsilon."""
    eligible = clusters if selection.allow_single_cluster else clusters[1:]
    best: dict[Cluster, tuple[float, list[Cluster]]] = {}
    for cluster in reversed(clusters):
        own = math.fsum(cluster.stays)
        below = math.fsum(best[child][0] for child in cluster.children)
        if selection.select_leaves:
            wins = not cluster.children
        else:
            wins = own >= below and len(cluster.positions) <= selection.max_cluster_size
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


def _ratio(least: float, exit: float) -> float:
    return 1 if exit <= least else least / exit


class Engine:
    hdbscan, cut, search = staticmethod(hdbscan), staticmethod(cut), staticmethod(search)


class HDBSCAN(density.HDBSCAN):
    """`bosket.HDBSCAN`, computed by `hdbscan`."""

    _engine = Engine()
