import functools
import math
import statistics
from dataclasses import dataclass, field, replace

import numpy as np

from bosket import hierarchy
from bosket._data import as_dense
from bosket._typing import Floats, Rows
from bosket.hierarchy._engines import Tree
from bosket.reference import _linkage
from bosket.reference._distances import euclidean_distances
from bosket.reference._kmeans import Observations


@dataclass(frozen=True, eq=False)
class Feature:
    """Some rows: their count, mean and squared deviations, and above the leaves their parts."""

    count: float
    mean: Floats
    deviations: float
    parts: list["Feature"] = field(default_factory=list)

    def __add__(self, other: "Feature") -> "Feature":
        share = other.count / (self.count + other.count)
        apart = self.count * share * squared_distances([self], other)[0]
        mean = self.mean + share * (other.mean - self.mean)
        return Feature(self.count + other.count, mean, self.deviations + other.deviations + apart)

    @property
    def squared_radius(self) -> float:
        return self.deviations / self.count


def squared_distances(node: list[Feature], to: Feature) -> Floats:
    return np.cumsum((np.array([entry.mean for entry in node]) - to.mean) ** 2, axis=1)[:, -1]


def halves(node: list[Feature]) -> list[Feature]:
    """The two entries farthest apart each gather those nearer to them."""
    between = np.array([squared_distances(node, entry) for entry in node])
    first, second = divmod(int(between.argmax()), len(node))
    stays = (between[first] < between[second]) | (np.arange(len(node)) == first)
    groups = [
        [entry for entry, own in zip(node, stays, strict=True) if own == side]
        for side in (True, False)
    ]
    return [replace(functools.reduce(Feature.__add__, group), parts=group) for group in groups]


@dataclass
class FeatureTree:
    root: list[Feature]
    threshold: float
    branching_factor: int
    subclusters: int = 0

    def insert(self, feature: Feature) -> None:
        self._insert_below(self.root, feature)
        if len(self.root) > self.branching_factor:
            self.root = halves(self.root)

    def _insert_below(self, node: list[Feature], feature: Feature) -> None:
        if node:
            at = int(squared_distances(node, feature).argmin())
            parts, joint = node[at].parts, node[at] + feature
            if parts or joint.squared_radius <= self.threshold * self.threshold:
                node[at] = replace(joint, parts=parts)
                if parts:
                    self._insert_below(parts, feature)
                if len(parts) > self.branching_factor:
                    node[at], second = halves(parts)
                    node.append(second)
                return
        node.append(feature)
        self.subclusters += 1

    def nodes(self) -> list[list[Feature]]:
        """Level by level."""
        found = [self.root]
        for node in found:
            found += [entry.parts for entry in node if entry.parts]
        return found

    def rebuild(self) -> None:
        leaves = [node for node in self.nodes() if not node[0].parts]
        radii = [
            min((other + own).squared_radius for other in leaf if other is not own)
            for leaf in leaves
            for own in leaf
            if len(leaf) > 1
        ]
        self.threshold = max(1.1 * self.threshold, math.sqrt(statistics.median_low(radii)), 2**-511)
        self.root, self.subclusters = [], 0
        for leaf in leaves:
            for feature in leaf:
                self.insert(feature)


def grow(tree: Tree, rows: Rows, branching_factor: int, max_subclusters: int) -> Tree:
    sizes, counts, means, deviations, threshold = tree
    entries = [Feature(*entry) for entry in zip(counts, means, deviations, strict=True)]
    nodes = [entries[end - size : end] for size, end in zip(sizes, sizes.cumsum(), strict=True)]
    for entry, node in zip(entries, nodes[1:], strict=False):
        entry.parts.extend(node)
    subclusters = sum(not entry.parts for entry in entries)
    grown = FeatureTree(nodes[0] if nodes else [], threshold, branching_factor, subclusters)

    for row in as_dense(rows):
        grown.insert(Feature(1.0, row, 0.0))
        while grown.subclusters > max_subclusters:
            grown.rebuild()

    entries = [entry for node in grown.nodes() for entry in node]
    return (
        np.array([len(node) for node in grown.nodes()]),
        np.array([entry.count for entry in entries]),
        np.array([entry.mean for entry in entries]),
        np.array([entry.deviations for entry in entries]),
        grown.threshold,
    )


class Engine(_linkage.Engine):
    grow, observe = staticmethod(grow), Observations
    euclidean_distances = staticmethod(euclidean_distances)


class Birch(hierarchy.Birch):
    """`bosket.Birch`, computed by `grow`."""

    _engine = Engine()
