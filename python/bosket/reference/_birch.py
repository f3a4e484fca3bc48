import functools
import math
import statistics
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from bosket import hierarchy
from bosket._data import as_dense
from bosket._distance import Distance
from bosket._typing import Floats, Integers, Rows
from bosket.hierarchy._birch import Tree
from bosket.reference._kmeans import Observations
from bosket.reference._linkage import AgglomerativeClustering
from bosket.reference._twin import Twin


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


class Birch(Twin, hierarchy.Birch):
    """The tree of clustering features, as nested lists."""

    _compared = (
        "labels_",
        "subcluster_centers_",
        "subcluster_sizes_",
        "subcluster_labels_",
        "threshold_",
    )

    def _affordable_rows(self, n_columns: int) -> int:
        return min(1000, super()._affordable_rows(16 * n_columns))

    def _grow(self, tree: Tree, rows: Rows) -> Tree:
        sizes, counts, means, deviations, threshold = tree
        entries = [Feature(*entry) for entry in zip(counts, means, deviations, strict=True)]
        nodes = [entries[end - size : end] for size, end in zip(sizes, sizes.cumsum(), strict=True)]
        for entry, node in zip(entries, nodes[1:], strict=False):
            entry.parts.extend(node)
        subclusters = sum(not entry.parts for entry in entries)
        grown = FeatureTree(
            nodes[0] if nodes else [], threshold, self.branching_factor, subclusters
        )

        for row in as_dense(rows):
            grown.insert(Feature(1.0, row, 0.0))
            while grown.subclusters > (self.max_subclusters or math.inf):
                grown.rebuild()

        entries = [entry for node in grown.nodes() for entry in node]
        return (
            np.array([len(node) for node in grown.nodes()]),
            np.array([entry.count for entry in entries]),
            np.array([entry.mean for entry in entries]),
            np.array([entry.deviations for entry in entries]),
            grown.threshold,
        )

    def _ward(self, n_clusters: int) -> AgglomerativeClustering:
        return AgglomerativeClustering(n_clusters)

    def _observe(self, rows: Rows) -> Any:
        return Observations(Distance("sqeuclidean"), rows, None)

    def _nearest(self, rows: Rows) -> Integers:
        nearest: Integers = self._observe(rows).assign(self.subcluster_centers_)[0]
        return nearest
